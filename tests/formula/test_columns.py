"""However the same values are held, the fit is the same."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import featreport as fr

FORMULA = "Ozone ~ Wind + hot + month"


@pytest.fixture
def plain(air):
    months = air["Month"].map({5: "may", 6: "June", 7: "july", 8: "August", 9: "September"})
    return air.assign(hot=air["Temp"] > 80, month=months)


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.convert_dtypes(),
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype(object).where(d.notna(), None),
        lambda d: d.astype(object).where(d.notna(), pd.NA),
        lambda d: d.assign(Wind=[Decimal(str(value)) for value in d["Wind"]]),
        lambda d: d.set_axis([0] * len(d)),
        lambda d: d.set_index(["Month", "Day"]),
        lambda d: {name: column.tolist() for name, column in d.items()},
        pa.Table.from_pandas,
        pl.from_pandas,
        lambda d: pl.from_pandas(d).with_columns(pl.col("month").cast(pl.Categorical)),
    ],
    ids=range(11),
)
def test_same_fit(plain, convert):
    fit, expected = fr.lm(FORMULA, convert(plain)), fr.lm(FORMULA, plain)
    assert list(fit.coef.index[2:]) == [
        *("hotTRUE", "monthjuly", "monthJune", "monthmay", "monthSeptember")
    ]
    assert fit.nobs == 116
    pd.testing.assert_series_equal(fit.coef, expected.coef)
    np.testing.assert_allclose(fit.predict(convert(plain)), expected.predict(plain))


def test_categoricals_keep_their_order_and_lose_unused_levels(plain):
    levels = ["may", "never", "June", "july", "August", "September"]
    fit = fr.lm("Wind ~ month", plain.assign(month=pd.Categorical(plain["month"], levels)))
    assert list(fit.coef.index[1:]) == ["monthJune", "monthjuly", "monthAugust", "monthSeptember"]
    numbered = fr.lm("Wind ~ Month", plain.astype({"Month": float}).astype({"Month": "category"}))
    assert list(numbered.coef.index[1:]) == ["Month6", "Month7", "Month8", "Month9"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda c: c,
        lambda c: c.dt.date,
        lambda c: c.dt.tz_localize("Asia/Tokyo"),
        lambda c: c.astype("date32[pyarrow]"),
    ],
)
def test_dates_count_days_since_1970(air, convert):
    days = pd.Series(pd.date_range("1973-05-01", periods=153))
    fit = fr.lm("Temp ~ day", air.assign(day=convert(days)))
    assert fit.model_matrix["day"].tolist() == list(range(1216, 1369))


def test_times_count_seconds_even_when_new_rows_fall_at_midnight(air):
    data = air.assign(moment=pd.date_range("1973-05-01", periods=153, freq="12h"))
    fit = fr.lm("Temp ~ moment", data)
    assert fit.model_matrix["moment"].iloc[1] == 1216.5 * 86_400
    np.testing.assert_allclose(fit.predict(data.iloc[::2]), fit.fitted.iloc[::2])


def test_a_series_argument_is_matched_by_its_index(mtcars):
    shuffled = mtcars["carb"].sample(frac=1, random_state=0)
    by_name = fr.lm("mpg ~ wt", mtcars, weights="carb")
    assert fr.lm("mpg ~ wt", mtcars, weights=shuffled).coef.equals(by_name.coef)


def test_patsy_habits(mtcars):
    data = mtcars.rename(columns={"wt": "a b"})
    ours = fr.lm('np.log(mpg) ~ C(cyl) + Q("a b") + I(hp**2)', data)
    theirs = fr.lm("log(mpg) ~ factor(cyl) + `a b` + I(hp^2)", data)
    assert ours.coef.tolist() == theirs.coef.tolist()
    assert list(ours.coef.index[1:]) == ["C(cyl)6", "C(cyl)8", "`a b`", "I(hp^2)"]


def test_the_callers_functions_get_copies(mtcars):
    def shifted(x, by):
        x -= by
        return x

    fit = fr.lm("mpg ~ shifted(wt, by = 3) + I(wt^2)", mtcars, functions={"shifted": shifted})
    assert fit.coef.tolist() == fr.lm("mpg ~ I(wt - 3) + I(wt^2)", mtcars).coef.tolist()


def test_long_codes_stay_apart():
    codes = [10**17 + 1, 10**17 + 2, 10**17 + 3]
    fit = fr.lm("y ~ g", {"y": [1.0, 3, 2, 5, 4, 7], "g": pd.Categorical(codes * 2)})
    assert list(fit.coef.index[1:]) == [f"g{code}" for code in codes[1:]]


def test_a_wide_table_of_mixed_dtypes_is_read_as_a_narrow_one_is():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(9, size=(700, 300)), dtype=float).add_prefix("x")
    expected = fr.lm("x0 ~ .", data).coef
    kinds = {"x3": "Float64", "x255": int, "x256": "float64[pyarrow]", "x299": np.float32}
    pd.testing.assert_series_equal(fr.lm("x0 ~ .", data.astype(kinds)).coef, expected)
    np.testing.assert_array_equal(fr.lm("x0 ~ .", data).model_matrix.iloc[:, 1:], data.iloc[:, 1:])


def test_gaps_and_infinities_are_seen_in_a_wide_table():
    data = pd.DataFrame(np.random.default_rng(0).random((100, 70))).add_prefix("x")
    data.loc[4, "x9"] = np.nan
    assert fr.lm("x0 ~ .", data).nobs == 99
    data.loc[7, "x69"] = np.inf
    with pytest.raises(fr.FeatreportError, match="x69 is infinite in 1 row, first in row 7"):
        fr.lm("x0 ~ .", data)
