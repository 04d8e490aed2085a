"""Grouped data gives the effects of the same cases one to a row."""

import json

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES, relative_error

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
EXACT = {"epsilon": 1e-15, "maxit": 100}
RIGHT = "arm * x + I(x^2) + d"


def people(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "arm": rng.choice([*"abc"], 600, p=[0.6, 0.3, 0.1]),
            "x": rng.choice([1.0, 2, 4, 7], 600, p=[0.5, 0.3, 0.1, 0.1]),
            "d": (rng.random(600) < 0.3).astype(int),
        }
    )
    eta = np.where(data["arm"] == "b", 0.3, -0.2) * (data["x"] - 3)
    return data.assign(y=rng.binomial(1, 1 / (1 + np.exp(-eta))), k=rng.poisson(np.exp(eta)))


def one_and_grouped(way, data):
    left, family = ("k", "poisson") if way == "counts" else ("y", "binomial")
    cells = data.groupby(["arm", "x", "d"], as_index=False)["y"].agg(hits="sum", N="size")
    table = data.groupby(["arm", "x", "d", left], as_index=False).size()
    empty = table.head(2).assign(x=50.0, size=0)
    response, rows, weights = {
        "cbind": ("cbind(hits, N - hits)", cells, None),
        "shares": ("hits/N", cells, "N"),
        "frequencies": ("y", table, "size"),
        "empty cells": ("y", pd.concat([table, empty], ignore_index=True), "size"),
        "both": ("cbind(y, 1 - y)", table, "size"),
        "counts": ("k", table, "size"),
    }[way]
    return (
        fr.glm(f"{left} ~ {RIGHT}", data, family, offset="x/9", **EXACT),
        fr.glm(f"{response} ~ {RIGHT}", rows, family, weights=weights, offset="x/9", **EXACT),
    )


WAYS = ["cbind", "shares", "frequencies", "empty cells", "both", "counts"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", WAYS)
def test_grouping_changes_nothing(way, seed):
    one, grouped = one_and_grouped(way, people(seed))
    for effects in (fr.Fit.avg_slopes, lambda fit: fit.emmeans("arm", type="response")):
        pd.testing.assert_frame_equal(effects(grouped).table, effects(one).table, rtol=1e-5)
    slopes = grouped.avg_slopes()
    assert slopes.units == pytest.approx(one.avg_slopes().units)
    for text in (str(slopes), fr.report(slopes).html()):
        assert "The averages are over the 600 cases" in text
        assert "counts once" not in text
    assert "The means of x and the offset are over the 600 cases" in str(grouped.emmeans("arm"))


def esoph_fit():
    data = fr.load_dataset("esoph")
    data = data.assign(age=data["agegp"].cat.codes + 1, years=data["tobgp"].cat.codes + 1)
    formula = "cbind(ncases, ncontrols) ~ alcgp + age"
    return fr.glm(formula, data, "binomial(cloglog)", offset="log(years)", **EXACT)


def test_means_of_cells_are_those_that_r_gives_for_the_people():
    theirs = json.loads((FIXTURES / "expected/scales.json").read_bytes())["grouped"]
    means = esoph_fit().emmeans("alcgp", type="response")
    # The two fits take different paths, and a deviance fixes the estimates to half its digits.
    assert relative_error(means.table.iloc[:, 1:], theirs["means"]) < 1e-6


@pytest.mark.live_r
def test_the_check_against_r_counts_cases_too():
    fits = [one_and_grouped(way, people(0))[1] for way in WAYS]
    fits.append(fits[0].update(family="quasibinomial", weights="1/x"))
    results = [each for fit in fits for each in (fit.avg_slopes("arm"), fit.emmeans("arm"))]
    results += [esoph_fit().avg_slopes("age", weights=each) for each in (False, True, "years")]
    check = fr.check_against_r(*results)
    assert check.ok, str(check)


def test_weights_of_precision_count_no_cases():
    fit = fr.lm("mpg ~ wt * hp", fr.load_dataset("mtcars"), weights="carb")
    assert fit.avg_slopes().table.equals(fit.avg_slopes(weights=False).table)
    assert "each row counts once" in fr.report(fit.avg_slopes()).html()
    assert "counts once" not in fr.report(fit.avg_slopes(weights=True)).html()


def test_weights_line_up_with_the_data_where_rows_were_dropped():
    air = fr.load_dataset("airquality")
    fit = fr.lm("Ozone ~ Wind * Temp", air)
    given = air["Ozone"][::-1]  # missing just where the fit has no row
    assert fit.avg_slopes(weights=given).table.equals(fit.avg_slopes(weights="Ozone").table)
    for weights, message in [
        ("Solar.R", "finite number for row 5"),
        ("-Day", "cannot be negative"),
        ("0 * Day", "zero in every row"),
        ("Dya", "Did you mean 'Day'"),
        ([1, 2], "153 rows"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            fit.avg_slopes(weights=weights)
