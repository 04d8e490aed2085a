"""Whatever is asked of a fit, its answer is the same with codes as with dummies."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featreport as fr
from featreport.models.coefficients import coefficients_of
from featreport.numerics.levels import middle

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
TERMS = ["x", "z", "poly(u, 2)", "size", "sector", "year", "market", "age", "a", "x:a", "a:year"]


def panel(seed, rows=700):
    random = np.random.default_rng(seed)
    g, year = random.integers(45, size=rows), random.integers(10, size=rows)
    data = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "z", "u"])
    return data.assign(
        g=[f"g{level}" for level in g],
        year=pd.Categorical(year),
        size=random.normal(size=45)[g],
        sector=pd.Categorical(random.integers(10, size=45)[g]),
        market=pd.Categorical(g % 3 * 4 + random.integers(4, size=rows)),
        age=year + random.integers(20, 60, 45)[g],
        a=random.choice(["p", "q"], rows),
        home=random.integers(300, size=rows),
        w=random.uniform(0.5, 2, rows) * (random.random(rows) > 0.05),
        y=data["x"] + random.normal(size=45)[g] + random.normal(size=rows),
        count=random.poisson(np.exp(1.5 + 0.2 * data["x"])),
        z=data["z"].mask(random.random(rows) < 0.03),
    )


def on_both(route, make, ask):
    """Asserts that the figures agree."""
    answers = []
    for is_coded in (True, False):
        route(is_coded)
        fit = make()
        assert bool(fit.design.coded) == is_coded
        answers.append([np.asarray(each, float) for each in ask(fit)])
    for coded, dense in zip(*answers, strict=True):
        assert_allclose(coded, dense, 1e-9, 1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_random_models(seed, route):
    random, data = np.random.default_rng(seed), panel(seed)
    terms = random.permutation(["g", *random.choice(TERMS, random.integers(1, 5), False)])
    right = " + ".join([*terms, random.choice(["1", "1", "0"])])
    options = {"weights": random.choice([None, "w"]), "offset": random.choice([None, "u / 9"])}

    def make():
        if seed % 3:
            return fr.lm(f"y ~ {right}", data, **options)
        return fr.glm(f"count ~ {right}", data, "quasipoisson", **options)

    def ask(fit):
        summary, new = fit.summary(), data[::9].assign(x=1.5)
        yield from (summary.table, [summary.r_squared, fit.deviance, fit.iterations], fit.vcov)
        yield from (fit.residuals, fit.hatvalues(), fit.cooks_distance(), fit.model_matrix)
        yield from (fit.predict(new, interval="confidence"), fit.predict(new, type="terms"))
        yield from (fr.anova(fit).table, fr.drop1(fit, test="F").table, fr.anova(fit, type=2).table)
        yield fr.cross_validate(fit, folds=3).predictions
        for choice in ({"type": "HC3"}, {"cluster": "home"}, {"cluster": ["home", "year"]}):
            robust = fit.with_vcov(**choice)
            yield from (robust.standard_errors, robust.predict(new, se_fit=True), robust.vcov)

    on_both(route, make, ask)


@pytest.mark.parametrize("choice", [{"type": "HC1"}, {"cluster": "home"}, {"cluster": "g"}])
@pytest.mark.parametrize("right", ["x + a + g", "size + x + g + year", "g + x + size + market"])
def test_wald_tests(route, right, choice):
    data = panel(1)

    def ask(fit):
        fit = fit.with_vcov(**choice)
        yield fit.summary().fstatistic
        yield from (fr.drop1(fit, test="F").table, fr.anova(fit, type=2).table)
        for change in (". ~ . - x", ". ~ . - g"):
            yield fr.anova(fit.update(change), fit).table
        yield fit.hypothesis("x = 1", "gg3 = gg4").table

    on_both(route, lambda: fr.lm(f"y ~ {right}", data, weights="w"), ask)


def test_a_wald_test_refuses_models_that_are_not_nested(route):
    data = panel(1)
    larger = fr.lm("y ~ x + a + g", data).with_vcov("HC1")
    with pytest.raises(fr.FeatreportError, match="nested"):
        fr.anova(fr.lm("y ~ u + g", data), larger)


def test_a_sandwich_too_large_to_keep_gives_the_same(route, monkeypatch):
    monkeypatch.setattr(middle, "_MOST_KEPT_CELLS", 0)

    def ask(fit):
        fit = fit.with_vcov(cluster="home")
        return fit.standard_errors, fit.hypothesis("x = 1").table, fit.predict(se_fit=True)

    on_both(route, lambda: fr.lm("y ~ x + g + year", panel(2)), ask)


@pytest.mark.parametrize("cluster", ["g", "year", "sector", ["g", "year"]])
def test_the_slopes_jackknife_is_that_of_the_whole_model(route, cluster):
    def ask(fit):
        fit = fit.with_vcov(cluster=cluster)
        return fit.trusted_covariance.standard_errors[1:3], coefficients_of(fit).statistic[1:3]

    on_both(route, lambda: fr.lm("y ~ x + u + g", panel(3), weights="w"), ask)


def test_the_rest_of_a_linear_fits_methods(route):
    data = panel(4)

    def ask(fit):
        yield from (fit.vif(), fit.statsmodels.bse, fit.confint(), fit.rstudent())
        yield from (fit.emmeans("a").table["std_error"], fit.avg_slopes().table["std_error"])
        yield fit.with_vcov("NeweyWest").standard_errors
        yield fit.with_vcov("HC2", cluster="home").standard_errors
        yield fr.add1(fit, "~ . + u + sector + market", test="F").table
        yield fr.cross_validate(fit, folds="loo").predictions
        yield fr.cross_validate(fit, folds=3, groups="g").predictions
        yield fr.compare([fit, fit.update(". ~ . - a")]).table.select_dtypes("number")
        yield fr.step(fit).fit.coef
        yield pickle.loads(pickle.dumps(fit)).predict(data[:5], se_fit=True)
        findings = fit.diagnose().findings
        yield [findings[check].size for check in ("curvature", "unequal variance", "influence")]

    on_both(route, lambda: fr.lm("y ~ x + a + g + year", data), ask)


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_the_rest_of_a_glms_methods(route, family):
    data = panel(5)
    data["count"] *= np.random.default_rng(0).integers(1, 3, len(data))

    def ask(fit):
        yield from (fit.summary().table, [fit.loglik, fit.null_deviance, fit.theta or 0])
        yield fr.drop1(fit, test="Rao" if family == "poisson" else "LRT").table
        yield fit.confint()[:3] if family == "poisson" else []

    on_both(route, lambda: fr.glm("count ~ x + g", data[:400], family), ask)


def test_a_prediction_that_the_data_do_not_determine_is_named(route):
    data = panel(6)
    fit, new = fr.lm("y ~ size + g + market", data), data[:3].copy()
    new.loc[1, "size"] += 1
    with pytest.warns(fr.FeatreportWarning, match="for 1 row, first row 1"):
        fit.predict(new)
