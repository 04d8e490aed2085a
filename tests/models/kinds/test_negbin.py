"""Negative binomial models, against MASS. It stops about 1e-7 short of the maximum."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import featreport as fr

NEAR = 1e-6
FULL = "Days ~ Eth + Sex + Age + Lrn"


@pytest.fixture(scope="module")
def quine():
    return fr.load_dataset("quine")


@pytest.fixture(scope="module")
def full(quine):
    return fr.glm(FULL, quine, "negbin")


@pytest.mark.parametrize("number", range(7))
def test_recorded_fits(recorded, prints_like, number):
    r = recorded["counts"][number]
    options = dict(r["call"])
    data = fr.load_dataset(options.pop("dataset"))
    fit = fr.glm(options.pop("formula"), data, "negbin", **options)
    assert list(fit.coef.index) == r["names"]
    assert_allclose(fit.summary().coefficients.dropna(), r["coefficients"], 10 * NEAR)
    figures = fit.glance().iloc[0]
    for name in ("theta", "deviance", "null_deviance", "aic", "bic"):
        assert figures[name] == pytest.approx(r[name], rel=NEAR)
    assert fit.theta == figures["theta"]
    # MASS takes this error at the theta of one step before its last.
    assert figures["theta_se"] == pytest.approx(r["theta_se"], rel=2e-4)
    assert_allclose(fit.confint(), np.array(r["confint"], float), 1e-5)
    predicted = fit.predict(data.iloc[[0, 4, 8]], type="response", se_fit=True)
    assert_allclose(predicted.T, np.array([r["predicted"], r["se_fit"]], float), NEAR)
    assert_allclose(fit.residuals, r["residuals"], atol=NEAR)
    # R 4.5 recorded these. test_influence.py holds rstudent() of the same fits to R 4.6.
    assert_allclose(fit.influence.likelihood_residuals(), np.array(r["rstudent"], float), atol=NEAR)
    assert_allclose(fit.cooks_distance(), np.array(r["cooks"], float), atol=NEAR)
    prints_like(fit, r["print"])
    prints_like(fit.summary(), r["summary"])
    prints_like(fr.anova(fit), r["anova"])
    prints_like(fr.drop1(fit, test="Chisq"), r["drop1"])


def test_tables_estimate_theta_anew(recorded, prints_like, full):
    r, small = recorded["quine"], full.update(". ~ Eth")
    prints_like(fr.anova(full, small, full.update(". ~ Eth + Age")), r["anova"])
    prints_like(fr.add1(small, "~ . + Age + Sex", test="Chisq"), r["add1"])
    tested = fr.compare([small, full]).table["statistic"].iloc[1]
    assert tested == pytest.approx(2 * (full.loglik - small.loglik))


def test_step_is_stepaic(recorded, prints_like, full):
    search = fr.step(full, scope="~ .^2")
    prints_like(search, recorded["quine"]["step"])
    for name, values in recorded["quine"]["path"].items():
        assert_allclose(search.table[name], values, NEAR)
    assert search.values[-1] == pytest.approx(fr.AIC(search.fit))


def test_best_subsets(recorded, quine):
    table = fr.best_subsets(FULL, quine, family="negbin").table
    for (_, row), r in zip(table.iterrows(), recorded["quine"]["subsets"], strict=True):
        assert list(row["terms"]) == r["terms"]
        assert_allclose([row["aic"], row["bic"]], [r["aic"], r["bic"]], 1e-9)


def test_each_fold_has_its_own_theta(recorded, full):
    folds = np.arange(full.nobs) % 4
    held_out = recorded["quine"]["held_out"]
    assert fr.cross_validate(full, folds=folds).deviance == pytest.approx(held_out, rel=NEAR)
    models = {"negbin": full, "poisson": full.update(family="poisson")}
    result = fr.compare(models, criterion="cv", folds=folds)
    assert result.best == "negbin"
    assert result.table["cv_error"].iloc[0] == pytest.approx(held_out, rel=NEAR)


def test_it_is_the_advice_for_overdispersed_counts_and_beats_poisson(recorded, full, quine):
    poisson = full.update(family="poisson")
    assert '"negbin"' in poisson.cautions[0]
    assert full.cautions == ()
    result, r = fr.compare({"poisson": poisson, "negbin": full}), recorded["quine"]
    assert (result.best, result.criterion) == ("negbin", "aic")
    assert_allclose(result.table["aic"], [r["aic_of_poisson"], r["aic"]], 1e-9)
    with pytest.warns(fr.FeatreportWarning, match="non-integer"):
        rates = fr.glm("I(Days / 7) ~ Eth", quine, "poisson", weights="Days * 0 + 7")
    assert "negbin" not in rates.cautions[0]


def test_a_known_theta(recorded, prints_like, quine):
    fit, r = fr.glm("Days ~ Sex + Age", quine, "negative.binomial(2)"), recorded["quine"]["known"]
    assert fit.theta == fit.update(". ~ Sex").theta == 2
    prints_like(fit.summary(), r["summary"])
    prints_like(fr.drop1(fit, test="Chisq"), r["drop1"])
    prints_like(fr.anova(fit, test="F"), r["anova"])
    assert fr.BIC(fit) == pytest.approx(r["bic"], rel=1e-9)
    assert_allclose(fit.confint(), r["confint"], 1e-8)
    other = fit.update(". ~ Sex", family="negative.binomial(theta = 1)")
    with pytest.raises(fr.FeatreportError, match="one family"):
        fr.anova(other, fit)
    assert fr.compare([other, fit, fit.update(family="poisson")]).reason is None


def test_theta_is_infinite_where_counts_are_not_overdispersed(recorded, mtcars):
    fit, r = fr.glm("cyl ~ wt", mtcars, "negbin"), recorded["poisson_limit"]
    assert (fit.theta, fit.warnings) == (np.inf, ())
    assert_allclose(fit.summary().coefficients, r["coefficients"], NEAR)
    assert fit.loglik == pytest.approx(r["loglik"], rel=1e-9)
    assert "Theta is infinite" in str(fit.summary())
    assert "Theta is infinite" in fit._repr_html_()
    assert fit.to_dict()["theta"] == "Inf"
    assert fit.statsmodels.llf == pytest.approx(r["loglik"], rel=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_no_nearby_point_is_likelier(seed):
    rng = np.random.default_rng(seed)
    x, theta, level = rng.normal(size=200), [0.05, 1, 50, 1e4][seed % 4], [0, 4, 12][seed % 3]
    y = rng.poisson(np.exp(level + x) * rng.gamma(theta, 1 / theta, 200))
    fit = fr.glm("y ~ x", {"x": x, "y": y}, "negbin")

    def loglik(intercept, slope, log_theta):
        mu, size = np.exp(intercept + slope * x), np.exp(log_theta)
        return stats.nbinom.logpmf(y, size, size / (size + mu)).sum()

    best = np.array([*fit.coef, np.log(min(fit.theta, 1e7))])
    assert fit.converged
    assert fit.loglik == pytest.approx(loglik(*best), abs=1e-3)
    steps = np.diag([*fit.standard_errors / 10, 0.1])
    assert all(loglik(*best + step) < fit.loglik + 1e-5 for step in (*steps, *-steps))


def test_a_group_of_zeros_is_separation():
    data = pd.DataFrame({"g": [*"aaaabbbbcccc"], "y": [0, 0, 0, 0, 1, 9, 0, 20, 3, 0, 14, 2]})
    with pytest.warns(fr.FeatreportWarning) as raised:
        fit = fr.glm("y ~ g", data, "negbin")
    assert any("separation" in str(each.message) for each in raised)
    assert fit.converged
    assert fit.theta == pytest.approx(fr.glm("y ~ g", data[4:], "negbin").theta, rel=NEAR)


def test_statsmodels(full, quine):
    result = full.statsmodels
    again = (
        type(result.model)
        .__mro__[2](result.model.endog, result.model.exog, result.model.family)
        .fit(tol=1e-13)
    )
    assert_allclose(again.params, full.coef, 1e-5)
    assert_allclose(result.bse, full.standard_errors)
    assert (result.llf, result.family.alpha) == pytest.approx((full.loglik, 1 / full.theta))
    assert_allclose(result.predict(quine[:3]), full.fitted[:3])


def test_the_lasso_holds_theta_at_the_full_models(full, quine):
    result = fr.lasso(FULL, quine, family="negbin", folds=4)
    held = fr.lasso(FULL, quine, family=f"negative.binomial({full.theta!r})", folds=4)
    assert_allclose(result.coef, held.coef, atol=NEAR)
    assert f"Theta is held at {full.theta:.4g}" in str(result)
    assert result.fit.kind.function == "glm.nb"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: fr.glm("Days ~ Eth", d, "negative.binomial"), 'Write "negbin"'),
        (lambda d: fr.glm("Days ~ Eth", d, "negative binomial"), "negative.binomial"),
        (lambda d: fr.glm("Days ~ Eth", d, "negative.binomial(0)"), "theta must"),
        (lambda d: fr.glm("Days ~ Eth", d, "negbin(theta = 2)"), "to fix it"),
        (lambda d: fr.glm("Days ~ Eth", d, "negbin(2)"), "to fix it"),
        (lambda d: fr.glm("Days ~ Eth", d, "negbin", link="logit"), "link must"),
        (lambda d: fr.glm("I(Days - 1) ~ Eth", d, "negbin"), "not negative"),
        (lambda d: fr.glm("I(0 * Days) ~ Eth", d, "negbin"), "0 in every row"),
        (lambda d: fr.best_subsets(FULL, d, family="negbin", criterion="qaic"), "and Poisson"),
        (lambda d: fr.best_subsets(FULL, d, family="negbin", criterion="adjr2"), "own theta"),
    ],
)
def test_refusals(quine, call, message):
    with pytest.raises(fr.FeatreportError, match=message):
        call(quine)
