"""Writing to the array behind a DataFrame changes no earlier fit."""

import pickle

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.formula import snapshot

USES = {
    "residuals": lambda fit: fit.residuals.to_numpy(),
    "summary": lambda fit: str(fit.summary()),
    "augment": lambda fit: fit.augment().to_numpy(),
    "cross_validate": lambda fit: fr.cross_validate(fit).to_json(),
    "step": lambda fit: str(fr.step(fit)),
    "step forward": lambda fit: str(fr.step(fit, scope="~ . + d")),
    "update": lambda fit: fit.update(". ~ . + d").coef.to_numpy(),
    "pickle": lambda fit: pickle.loads(pickle.dumps(fit)).augment().to_numpy(),
}
WRITES = {
    "shuffle": lambda array: np.random.default_rng(1).shuffle(array[:, 0]),
    "signs": lambda array: np.negative(array[7, :4], out=array[7, :4]),
    "unused cell": lambda array: array.__setitem__((-1, 4), 9),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
@pytest.mark.parametrize("layout", ["C", "F", "strided"])
@pytest.mark.parametrize("is_large", [False, True])
def test_a_fit_is_unchanged_or_says_why_it_cannot_go_on(monkeypatch, is_large, layout, write):
    if is_large:
        monkeypatch.setattr(snapshot, "_MOST_COPIED_CELLS", 0)
    array = np.random.default_rng(0).uniform(1, 2, size=(2200, 6))
    array = array[::2] if layout == "strided" else np.asarray(array, order=layout)
    data = pd.DataFrame(array, columns=list("yabcdw"), copy=False)
    fit, kept = (fr.lm("y ~ a + b + a:c", d, weights="w") for d in (data, data.copy()))
    write(array)
    refused = set()
    for name, use in USES.items():
        try:
            np.testing.assert_array_equal(use(fit), use(kept), err_msg=name)
        except fr.FeatreportError as error:
            assert "written to since the fit" in str(error)
            refused.add(name)
    assert not refused & {"residuals", "cross_validate"}
    assert bool(refused) == fit.frame.data.is_shared


def test_changes_through_pandas_are_no_reason_to_refuse(monkeypatch, mtcars):
    monkeypatch.setattr(snapshot, "_MOST_COPIED_CELLS", 0)
    data = mtcars.astype({"cyl": "category", "hp": "Int64"})
    fit = fr.lm("mpg ~ wt", data)
    expected = fit.update(". ~ . + cyl + hp + qsec").coef
    data.iloc[:5] = data.iloc[5:10].to_numpy()
    data["hp"].array[9] = 1
    assert fit.update(". ~ . + cyl + hp + qsec").coef.equals(expected)


def test_a_small_table_comes_back_as_it_was_given():
    data = pd.DataFrame(
        {
            "y": [1.0, 3, 2, 5],
            "text": list("abab"),
            "x": [1, 2, 3, 4],
            "when": pd.date_range("2024-01-01", periods=4, tz="UTC"),
            "words": pd.Series(list("wxyz"), dtype=object),
            "z": [4.0, 1, 2, 2],
            "kind": pd.Categorical(list("ppqq")),
            "gappy": pd.array([1, None, 3, 4], "Int64"),
        }
    ).rename_axis("row")
    data.attrs["source"] = ["survey"]
    before, fit = data.copy(), fr.lm("y ~ x", data)
    data.iloc[0] = data.iloc[3]
    data.index.name = "changed"
    data.attrs["source"].append("changed")
    pd.testing.assert_frame_equal(fit.frame.data.table, before)
    assert fit.frame.data.table.attrs == {"source": ["survey"]}
