"""What `step` adds to R's: other criteria, fixed rows, errors and the result."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.formula.design.frame import model_frame
from featreport.models.kinds.linear import Linear
from featreport.selection.stepwise import moves as step_moves
from featreport.selection.stepwise.step import step_frame

CARS = fr.load_dataset("mtcars")
AIR = fr.load_dataset("airquality")


@pytest.mark.parametrize(
    ("criterion", "family"),
    [("aicc", None), ("adj_r_squared", None), ("aicc", "Gamma"), ("mallows_cp", "quasipoisson")],
)
def test_other_criteria_follow_a_greedy_search_by_separate_fits(criterion, family):
    names = ["cyl", "disp", "hp", "drat", "wt", "qsec", "am"]

    def fit(terms):
        formula = " + ".join(["mpg ~ 1", *terms])
        return fr.glm(formula, CARS, family) if family else fr.lm(formula, CARS)

    def loss(terms):
        if criterion == "adj_r_squared":
            return -fit(terms).summary().adj_r_squared
        return fr.AICc(fit(terms)) if criterion == "aicc" else fr.mallows_cp(fit(terms), fit(names))

    path = [{"disp", "drat"}]
    while (best := min([path[-1], *(path[-1] ^ {name} for name in names)], key=loss)) != path[-1]:
        path.append(best)
    result = fr.step(fit(sorted(path[0])), scope="~ " + " + ".join(names), criterion=criterion)
    assert len(path) > 2 and set(result.selected) == path[-1]
    assert abs(result.table.iloc[:, -1]).tolist() == pytest.approx([abs(loss(t)) for t in path])
    assert str(result).count("Step:") == len(path) - 1


def test_rows_are_fixed_once_for_the_whole_scope():
    scope = "~ Solar.R + Wind + Temp + Day"
    with pytest.warns(fr.FeatreportWarning, match="111 of the fit's 116 rows"):
        result = fr.step(fr.lm("Ozone ~ Day", AIR), scope=scope)
    assert str(result) == str(fr.step(fr.lm("Ozone ~ Day", AIR.dropna()), scope=scope))
    assert (result.fit.nobs, result.frame.dropped.count) == (111, 42)


def test_dropping_the_only_term_with_nas_keeps_the_rows():
    data = AIR.assign(Day=AIR["Day"].where(AIR.index % 3 > 0))
    start = fr.lm("Ozone ~ Wind + Temp + Day", data)
    result = fr.step(start, criterion="bic")
    assert (result.selected, result.fit.nobs) == (["Wind", "Temp"], start.nobs)


def test_a_tie_goes_to_the_earlier_move():
    data = CARS.assign(pounds=CARS["wt"] * 1000)
    for first, second in (("wt", "pounds"), ("pounds", "wt")):
        assert fr.step(fr.lm("mpg ~ 1", data), scope=f"~ {first} + {second}").selected == [first]


def test_the_result_keeps_its_options_and_survives_pickling():
    result = fr.step(fr.lm("mpg ~ wt", CARS), scope=("~ wt", "~ . + hp + qsec"), criterion="bic")
    assert (result.criterion, result.k, result.direction) == ("bic", np.log(32), "both")
    assert (result.start, result.lower, result.upper) == (
        "mpg ~ wt",
        "mpg ~ wt",
        "mpg ~ wt + hp + qsec",
    )
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert json.loads(result.to_json())["selected"] == result.selected


def test_the_fits_settings_carry_over():
    options = {"weights": CARS["gear"].to_numpy(), "functions": {"half": lambda x: x / 2}}
    start = fr.lm("mpg ~ factor(cyl)", CARS, contrasts={"factor(cyl)": "contr.sum"}, **options)
    result = fr.step(start, scope="~ . + half(wt)")
    pd.testing.assert_series_equal(result.fit.coef, start.update("~ . + half(wt)").coef)


def test_a_frame_alone_is_enough():
    frame = model_frame("mpg ~ .", CARS)
    assert str(step_frame(frame, Linear())) == str(
        fr.step(fr.lm("mpg ~ .", CARS), direction="both")
    )
    scope = "~ " + " + ".join(frame.terms.labels)
    assert str(step_frame(frame, Linear(), start=())) == str(
        fr.step(fr.lm("mpg ~ 1", CARS), scope=scope)
    )


@pytest.mark.parametrize("family", ["binomial", 'binomial("cloglog")', "poisson", 'Gamma("log")'])
def test_fitting_candidates_together_changes_no_figure(family, monkeypatch):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((3000, 6)), columns=list("abcdef"))
    data = data.assign(g=rng.choice(list("pqr"), 3000), w=rng.integers(1, 3, 3000), twin=data["a"])
    mean = np.exp(0.8 * data["a"] + 0.1 * data["b"] - 0.2 * (data["g"] == "q") - 1)
    counts = rng.gamma(5, mean / 5) if "Gamma" in family else rng.poisson(mean)
    data["y"] = counts > 0 if "binomial" in family else counts
    fit = fr.glm("y ~ c + d + e + offset(f / 10)", data, family, weights="w")
    together = fr.step(fit, scope="~ . + (a + b + g)^2 + twin")
    monkeypatch.setattr(step_moves, "_MOST_ROWS_FITTED_ALONE", np.inf)
    alone = fr.step(fit, scope="~ . + (a + b + g)^2 + twin")
    for ours, reference in zip(together.rounds, alone.rounds, strict=True):
        assert ours.moves == reference.moves
        np.testing.assert_allclose(ours.figures[:, 2:], reference.figures[:, 2:], rtol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fit": "mpg ~ wt"}, "needs a fit"),
        ({"direction": "backwards"}, "Did you mean 'backward'"),
        ({"k": -1}, "k must be"),
        ({"k": 3, "criterion": "bic"}, "cannot go with 'bic'"),
        ({"scope": ["qsec", "drat"]}, "scope must be"),
        ({"scope": {"top": "~ ."}}, "key of scope"),
        ({"scope": "~ wt + qsec"}, "upper scope lacks terms of the model: hp"),
        ({"scope": {"lower": "~ qsec"}}, "model lacks: qsec"),
        ({"scope": "~ . + nothing"}, "nothing"),
        ({"fit": fr.glm("carb ~ hp", CARS, "quasipoisson")}, "AIC is not defined"),
        ({"fit": fr.lm("mpg ~ .", CARS.head(6))}, "fits exactly"),
        ({"fit": fr.lm("mpg ~ wt + hp + qsec", CARS.head(5)), "criterion": "aicc"}, "infinite"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.step(**{"fit": fr.lm("mpg ~ wt + hp", CARS)} | options)
