"""New rows are read as the rows of the fit were."""

import numpy as np
import pandas as pd
import pytest

import featreport as fr

SIZES = ["small", "medium", "large"]
DATA = pd.DataFrame(
    {
        "y": [1.0, 3, 2, 5, 4, 7, 6, 9, 11],
        "x": [2.5, 1, 4, 3, 7, 6, 9, 5, 8],
        "size": pd.Categorical(SIZES * 3, SIZES, ordered=True),
        "day": pd.date_range("2020-01-01", periods=9),
    }
)


@pytest.mark.parametrize(
    "term",
    [
        'I(size > "small")',
        "ifelse(x > 2, size, 0)",
        "day",
        "poly(x, as.numeric(size))",
        "reorder(size, -x)",
        "rounded(x, 0)",
    ],
)
def test_one_row_of_plain_values_gets_its_fitted_value(term):
    fit = fr.lm(f"y ~ {term}", DATA, functions={"rounded": np.round})
    for row, fitted in zip(DATA.itertuples(), fit.fitted, strict=True):
        new = {"x": row.x, "size": row.size, "day": f"{row.day:%Y-%m-%d}"}
        assert fit.predict(new).tolist() == pytest.approx([fitted])


def test_an_infinite_predictor_gives_an_infinite_prediction():
    predicted = fr.lm("y ~ x", DATA).predict({"x": np.inf}, interval="confidence")
    assert predicted["fit"].tolist() == [np.inf]


def times(seconds):
    start = pd.Timestamp("2020-01-01 08:00")
    return {"y": [1.0, 2.0], "start": start, "end": start + pd.to_timedelta(seconds, unit="s")}


def test_a_difference_of_date_times_has_the_unit_that_r_picks(r_says):
    for case in r_says["durations"]:
        fit = fr.lm("y ~ 0 + as.numeric(end - start)", times(case["seconds"]))
        np.testing.assert_allclose(fit.model_matrix.iloc[:, 0], case["shown"])
        assert fit.predict(times([1, case["seconds"][1]]))[1] == pytest.approx(fit.fitted[1])


def test_difftime(r_says):
    data = times(r_says["durations"][3]["seconds"])
    fit = fr.lm('y ~ 0 + difftime(end, start, units = "weeks")', data)
    np.testing.assert_allclose(fit.model_matrix.iloc[:, 0], r_says["weeks"])
