"""What every fit can do, however degenerate."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import featreport as fr
from featreport.numerics.linear.least_squares import solve_in_order, triangular_factor

MAKERS = {
    "plain": lambda d: fr.lm("mpg ~ wt + factor(cyl)", d),
    "intercept only": lambda d: fr.lm("mpg ~ 1", d),
    "empty": lambda d: fr.lm("mpg ~ 0", d),
    "zero weights": lambda d: fr.lm("mpg ~ wt", d, weights="carb - 1"),
    "aliased": lambda d: fr.lm("mpg ~ wt + I(2 * wt) + hp", d),
    "saturated": lambda d: fr.lm("mpg ~ wt + hp", d, subset="c(1, 3, 5)"),
    "glm": lambda d: fr.glm("carb ~ hp + I(2 * hp)", d, "poisson", offset="log(wt)"),
    "quasi": lambda d: fr.glm("carb ~ hp", d, "quasipoisson", weights="gear - 3"),
}


@pytest.mark.parametrize("name", MAKERS)
def test_tables_json_and_pickle(mtcars, name):
    fit = MAKERS[name](mtcars)
    assert list(fit.tidy()) == ["term", "estimate", "std_error", "statistic", "p_value"]
    assert fit.tidy()["term"].tolist() == list(fit.coef.index) == list(fit.vcov)
    assert fit.glance().at[0, "nobs"] == fit.nobs
    assert fit.augment().index.equals(fit.fitted.index)
    assert len(json.loads(fit.to_json())["coefficients"]) == len(fit.coef)
    assert str(pickle.loads(pickle.dumps(fit)).summary()) == str(fit.summary())
    np.testing.assert_allclose(fit.predict(mtcars).loc[fit.fitted.index], fit.predict(), atol=1e-12)
    np.testing.assert_array_equal(fit.statsmodels.params, fit.coef.dropna())


def test_nothing_reaches_a_result_after_it_is_made(mtcars):
    before, weights = mtcars.copy(), np.arange(1.0, 33)
    fit = fr.lm("mpg ~ wt", mtcars, weights=weights)
    pd.testing.assert_frame_equal(mtcars, before)
    printed, wider = str(fit.summary()), fit.update(". ~ . + hp").coef
    mtcars.loc[:, ["mpg", "wt", "hp"]] = 0
    weights[:] = 1
    for values in (
        fit.coef,
        fit.residuals,
        fit.fitted,
        fit.vcov,
        fit.model_matrix,
        fit.statsmodels.params,
    ):
        values.iloc[0] = 0
    assert str(fit.summary()) == printed
    assert fit.update(". ~ . + hp").coef.equals(wider)
    with pytest.raises(AttributeError):
        fit.deviance = 0


def test_statsmodels_results_work_as_statsmodels_own(mtcars):
    fit = fr.lm("mpg ~ wt + hp", mtcars, weights="carb")
    ours, own = fit.statsmodels, sm.WLS(mtcars["mpg"], fit.model_matrix, mtcars["carb"]).fit()
    assert isinstance(ours.model, sm.WLS)
    for name in ("bse", "rsquared_adj", "fvalue", "llf", "HC3_se", "resid"):
        np.testing.assert_allclose(getattr(ours, name), getattr(own, name))
    assert ours.t_test("wt = -3").pvalue == pytest.approx(own.t_test("wt = -3").pvalue)
    logistic = fr.glm("am ~ wt", mtcars, "binomial")
    assert isinstance(logistic.statsmodels.model, sm.GLM)
    np.testing.assert_allclose(logistic.statsmodels.bse, logistic.tidy()["std_error"])
    assert "wt" in str(logistic.statsmodels.summary())
    assert len(logistic.statsmodels.get_influence().cooks_distance[0]) == 32


def test_prediction_on_awkward_rows(mtcars):
    fit = fr.lm("mpg ~ wt + factor(cyl)", mtcars)
    assert fit.predict({"wt": [3, None], "cyl": [4, 4]}).isna().tolist() == [False, True]
    assert fit.predict(mtcars.iloc[:0]).empty
    with pytest.raises(fr.FeatreportError, match=r"factor\(cyl\) has a level .* '5'"):
        fit.predict({"wt": [3], "cyl": [5]})
    with pytest.raises(fr.FeatreportError, match="was numbers in the fit"):
        fit.predict({"wt": ["3"], "cyl": [4]})
    with pytest.warns(fr.FeatreportWarning, match="do not determine"):
        fr.lm("mpg ~ factor(cyl) * factor(gear)", mtcars).predict({"cyl": [8], "gear": [4]})


def test_update_changes_data_and_options(mtcars):
    fit = fr.lm("carb ~ wt", mtcars, subset="cyl > 4")
    expected = fr.glm("carb ~ wt + hp", mtcars.head(20), "poisson", subset="cyl > 4")
    assert fit.update(". ~ . + hp", mtcars.head(20), family="poisson").coef.equals(expected.coef)


@pytest.mark.parametrize("shift", [0, 1e4])
@pytest.mark.parametrize("seed", range(3))
def test_tall_problems_agree_with_an_svd(seed, shift):
    """Many blocks, by normal equations when well conditioned and by reflections when not."""
    rng = np.random.default_rng(seed)
    matrix = np.asfortranarray(np.c_[np.ones(150_000), rng.normal(shift, 1, (150_000, 29))])
    response, weights = matrix @ rng.normal(size=30) + rng.normal(size=150_000), rng.random(150_000)
    ours = solve_in_order(triangular_factor(matrix, response, weights))
    root, centred = np.sqrt(weights), matrix - np.r_[0, np.full(29, shift)]
    expected, rss, *_ = np.linalg.lstsq(centred * root[:, None], response * root)
    np.testing.assert_allclose(ours.coef[1:], expected[1:], rtol=1e-9)
    assert ours.rss == pytest.approx(rss[0], rel=1e-10)


def test_a_tall_fit_equals_the_weighted_fit_of_its_distinct_rows():
    births = fr.load_dataset("birthwt")
    formula = "low ~ poly(lwt, 2, raw = TRUE) + factor(race) * smoke"
    tall = fr.glm(formula, pd.concat([births] * 800), "binomial", epsilon=1e-12)
    short = fr.glm(formula, births, "binomial", weights=[800] * 189, start=[0] * 8, epsilon=1e-12)
    np.testing.assert_allclose(tall.coef, short.coef, rtol=1e-9)
    assert tall.deviance == pytest.approx(short.deviance, rel=1e-12)
