"""Whole numbers that floats would round keep every digit."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import featreport as fr

A, B, C = IDS = [2**53, 2**53 + 1, 2**53 + 2]
Y = [1.0, 10, 100, 3, 12, 104]
DATA = pd.DataFrame({"y": Y, "id": IDS * 2, "g": "k"})
MEANS = [2, 11, 102] * 2


@pytest.mark.parametrize(
    "term",
    [
        *("factor(id)", "as.factor(id)", "C(id)", "C(id, sum)", "ordered(id)", "addNA(id)"),
        *(
            "interaction(id, g)",
            "as.character(id)",
            "paste(g, id)",
            "factor(-id)",
            "factor(id + 1)",
        ),
        "factor(id %% 10)",
        "factor(id - min(id))",
        "factor(ifelse(y > 0, id, NA))",
        f"factor(id, levels = c({C}, {B}, {A}))",
        f"relevel(factor(id), ref = '{B}')",
        f"I(id == {A}) + I(id == {B})",
        f"I(id > {A}) + I(id %in% c(1, {B}))",
        f"I(id == '{B}') + I(id == max(id))",
    ],
)
def test_each_id_gets_its_own_mean(term):
    fit = fr.lm(f"y ~ {term}", DATA)
    np.testing.assert_allclose(fit.fitted, MEANS)
    np.testing.assert_allclose(fit.predict(DATA.iloc[[1]]), [11])


def test_functions_of_order_and_groups():
    matrix = fr.lm("y ~ ave(y, id) + rank(id) + duplicated(id)", DATA).model_matrix
    assert matrix.iloc[:, 1:].T.to_numpy().tolist() == [
        MEANS,
        [1.5, 3.5, 5.5] * 2,
        [0, 0, 0, 1, 1, 1],
    ]


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d | {"id": pd.array(d["id"], "Int64")},
        lambda d: d | {"id": pd.array(d["id"], "UInt64")},
        lambda d: d | {"id": pd.array(d["id"], "int64[pyarrow]")},
        lambda d: d | {"id": np.array(d["id"], object)},
        lambda d: d | {"id": [x and Decimal(x) for x in d["id"]]},
        lambda d: d | {"id": pd.Categorical(pd.array(d["id"], "Int64"))},
        lambda d: d,
        pa.table,
        pl.DataFrame,
    ],
    ids=range(9),
)
def test_beside_a_missing_value(convert):
    fit = fr.lm("y ~ factor(id)", convert({"y": [*Y, 5.0], "id": [*IDS, *IDS, None]}))
    assert list(fit.coef.index[1:]) == [f"factor(id){B}", f"factor(id){C}"]
    np.testing.assert_allclose(fit.fitted, MEANS)


def test_new_data():
    fit = fr.lm("y ~ id", DATA.assign(id=pd.Categorical([100_000, B, C] * 2)))
    np.testing.assert_allclose(fit.predict({"id": [100_000]}), [2])
    np.testing.assert_allclose(fit.predict({"id": [B]}), [11])
    with pytest.raises(fr.FeatreportError, match=f"never saw: '{A}'"):
        fit.predict({"id": [A]})


def test_subset_and_slope():
    assert fr.lm("y ~ 1", DATA, subset=f"id == {B}").coef.iloc[0] == pytest.approx(11)
    wide = DATA.assign(id=np.arange(6) * 10**17)
    assert fr.lm("y ~ id", wide).coef.equals(fr.lm("y ~ id", wide.astype({"id": float})).coef)


@pytest.mark.live_r
def test_r_gets_the_levels():
    assert fr.check_against_r(fr.lm("y ~ factor(id)", DATA)).ok
