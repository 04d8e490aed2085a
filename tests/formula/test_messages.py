"""Bad input gets an error that names its cause."""

import numpy as np
import pandas as pd
import pytest

import featreport as fr


def test_an_unknown_column_is_marked_and_the_nearest_offered(air):
    with pytest.raises(fr.FeatreportError) as caught:
        fr.lm("Temp ~ Wind + solar.r", air)
    assert str(caught.value).splitlines() == [
        "The data has no column 'solar.r'. Did you mean 'Solar.R'?",
        "  Temp ~ Wind + solar.r",
        "                ^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "empty"),
        (None, "must be text"),
        ("Temp", "needs a '~'"),
        ("~ Wind", "needs a response"),
        ("Temp = Wind", "Write '~'"),
        ("Temp ~ Wind +", "ends too soon"),
        ("Temp ~ log(Wind", "never closed"),
        ("Temp ~ Wind Day", "operator is missing"),
        ("Temp ~ Wind ~ Day", "Unexpected '~'"),
        ("Temp ~ air$Wind", "without the data frame"),
        ("Temp ~ Wind + 2", "inside I"),
        ("Temp ~ Wind^0.5", "crosses terms"),
        ("Temp ~ Wind + (1 | Month)", "Random effects"),
        ("Temp ~ lgo(Wind)", "Did you mean 'log'"),
        ("Temp ~ __import__('os')", "Unknown function"),
        ("Temp ~ poly(Wind, dgree = 2)", "Did you mean 'degree'"),
        ("Temp ~ poly(Ozone, 2)", "no missing"),
        ("Temp ~ poly(Month, 5)", "distinct values"),
        ("Temp ~ mean(Wind)", "length 1"),
        ("Temp ~ I(Ozone - mean(Ozone))", "na.rm = TRUE"),
        ("Temp ~ log(Day - 1)", "infinite in 5 rows, first in row 0"),
        ("Temp ~ log(factor(Month))", "Numbers are needed"),
        ("Temp ~ factor(Month > 0)", "only one level"),
        ("Temp ~ relevel(factor(Month), 'May')", "not among the levels"),
        ("factor(Month) ~ Wind", "holds categories"),
        ("cbind(Temp, Day) ~ Wind", "has 2 columns"),
        ("Temp ~ I(Wind * 1e200)", "Rescale"),
        ("Temp ~ I(Wind * 1e-200)", "Rescale"),
        ("I(Temp * 1e-200) ~ Wind", "Rescale"),
        ("I(Temp * 1e100) ~ I(Wind * 1e-100)", "Rescale"),
        ("Temp ~ I(Wind + 1e308)", "Rescale"),
        ("Temp ~ I(1:99999999)", "at most 1,000,000 values"),
        ("Temp ~ rep(Wind, 1e6)", "more than 1,000,000 values"),
        ("Temp ~ factor(1:999999)", "has length 999,999"),
        ("Temp ~ factor(Day):factor(Wind):factor(Temp):Month", "coefficients; the limit"),
        ("Temp ~ interaction(Day, Wind, Ozone, Solar.R)", "drop = TRUE"),
        ("Temp ~ ns(Day, knots = 31)", "upper boundary"),
        ("Temp ~ bs(Day, knots = 20, Boundary.knots = c(1, 20))", "cannot go beyond"),
        ("Temp ~ cut(as.Date(Day), 3)", "not dates"),
        ("Temp ~ addNA(ifelse(Ozone > 30, 'NA', 'EU'))", "beside the text"),
        ("Temp ~ C(factor(Month), contr.sum(3))", "has 3 rows"),
        ("Temp ~ ave(Wind, Month, fun = max)", "Did you mean 'FUN'"),
        ("Temp ~ cut(Day, 3, include_lowest = TRUE)", "Did you mean 'include.lowest'"),
        ("Temp ~ C(Month, Sum, 1)", "R's names"),
        ("Temp ~ ave(Wind, Month, FUN = exp)", "FUN must be"),
        ("Temp ~ I(Day %in% which(Wind < 0))", "has no values"),
    ],
)
def test_bad_formulas(air, formula, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.lm(formula, air)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "Wind - 10"}, "cannot be negative, but row 0"),
        ({"weights": "0 * Wind"}, "all weights are zero"),
        ({"weights": [1, 2]}, "153 rows"),
        ({"weights": [[1], [1, 2]]}, "153 rows"),
        ({"weights": pd.Series(1.0, range(500, 653))}, "index of weights"),
        ({"subset": "Wind > 99"}, "selects none"),
        ({"subset": np.arange(153) % 2}, "TRUE or FALSE"),
        ({"subset": "Day %% 2"}, "as row numbers"),
        ({"subset": "1:200"}, "from 1 to 153"),
        ({"contrasts": {"Wind": "contr.sum"}}, "apply to factors"),
        ({"contrasts": {"Wnd": "contr.sum"}}, "Did you mean 'Wind'"),
        ({"family": "gamma"}, "Did you mean 'Gamma'"),
        ({"link": "logistic"}, "Did you mean 'logit'"),
        ({"family": "binomial"}, "from 0 to 1, but Temp is 67 in row 0"),
        ({"family": "poisson", "variance": "mu"}, "only to the quasi"),
        ({"start": [1]}, "a number for each"),
        ({"maxit": 0}, "at least 1"),
    ],
)
def test_bad_options(air, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.glm("Temp ~ Wind", air, **options)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (np.nan, "every value of extra is missing"),
        (None, "every value of extra is missing"),
        (np.inf, "extra is infinite"),
        ("same", "only one level"),
        ([f"id{row}" for row in range(153)], "like an ID"),
        ([*map(str, range(76)), *map(str, range(76)), "1O.5"], "row 152 holds '1O.5'"),
        ([*range(152), "?"], "row 152 holds '\\?'"),
        (1j, "no model can use"),
    ],
    ids=range(8),
)
def test_bad_columns(air, column, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.lm("Temp ~ .", air[["Temp", "Wind"]].assign(extra=column))


def test_bad_tables(air):
    for data, message in [
        (air.iloc[:0], "data is empty"),
        ("air.csv", "read_table"),
        ({"Temp": [1, 2], "Wind": [1]}, "not a table"),
        (air[["Temp", "Wind", "Wind"]], "more than one column named 'Wind'"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            fr.lm("Temp ~ Wind", data)


def test_a_vast_design_is_refused_before_it_is_built():
    rows = np.arange(50_000)
    data = {"y": rows * 1.0, "a": rows % 999, "b": rows % 1000, "x": rows % 7}
    with pytest.raises(fr.FeatreportError, match="limits are"):
        fr.lm("y ~ factor(a) * factor(b) * x", data)


def test_the_log_of_a_negative_warns_and_drops_the_row(air):
    with pytest.warns(
        fr.FeatreportWarning, match=f"NaNs produced in {(air['Wind'] < 5).sum()} rows"
    ) as caught:
        fit = fr.lm("Temp ~ log(Wind - 5)", air)
    assert fit.nobs == (air["Wind"] > 5).sum()
    assert caught[0].filename == __file__
