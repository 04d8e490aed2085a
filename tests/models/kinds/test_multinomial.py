"""Multinomial models, against nnet run until it can go no further, which is to about 1e-6."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import featreport as fr
from featreport.sklearn import BestSubsetSelector

NEAR = 2e-6
FULL = "race ~ smoke + ht + ui + low"


@pytest.fixture(scope="module")
def births():
    return fr.load_dataset("birthwt")


@pytest.fixture(scope="module")
def full(births):
    return fr.glm(FULL, births, "multinomial")


@pytest.mark.parametrize("number", range(6))
def test_recorded_fits(recorded, prints_like, number):
    r = recorded["classes"][number]
    data = fr.load_dataset(r["call"]["dataset"])
    fit = fr.glm(r["call"]["formula"], data, "multinomial", weights=r["call"]["weights"])
    assert list(fit.vcov) == r["names"]
    assert list(fit.coef.index) == list(fit.classes[1:])
    assert_allclose(fit.coef.to_numpy().ravel(), r["estimates"], NEAR, NEAR)
    assert_allclose(fit.vcov, r["vcov"], 10 * NEAR, 1e-7)
    assert_allclose([fit.deviance, fr.AIC(fit), fr.BIC(fit)], [r["deviance"], r["aic"], r["bic"]])
    new = data.iloc[[0, 4, 8]]
    probs, expected = fit.predict(new, type="probs"), np.array(r["probs"], float).reshape(3, -1)
    assert_allclose(probs.iloc[:, -expected.shape[1] :], expected, atol=NEAR)
    assert [None if pd.isna(each) else each for each in fit.predict(new)] == r["class"]
    prints_like(fit, r["print"])
    prints_like(fit.summary(), r["summary"])
    prints_like(fr.drop1(fit, test="Chisq"), r["drop1"])


def test_tables_and_searches(recorded, prints_like, full, births):
    r = recorded["birthwt"]
    prints_like(fr.anova(full, full.update(". ~ smoke")), r["anova"])
    prints_like(fr.step(full), r["step"])
    table = fr.anova(full).table
    assert list(table["Df"][1:]) == [2] * 4
    assert table["Resid. Dev"].iloc[0] == pytest.approx(r["null_deviance"], rel=1e-9)
    search = fr.best_subsets(FULL, births, family="multinomial")
    assert search.selected == r["best"]
    assert search.table["bic"].min() == pytest.approx(r["bic"], rel=1e-9)
    row = search.table.loc[search.best]
    assert row["adj_r_squared"] == pytest.approx(search.fit.summary().adj_r_squared)


def test_tidy(recorded, full):
    table = full.tidy(conf_int=True, exponentiate=True)
    assert list(table["y_level"]) == ["2"] * 5 + ["3"] * 5
    assert list(table["term"]) == list(full.coef) * 2
    assert_allclose(np.log(table["conf_low"]), recorded["birthwt"]["tidy"], 10 * NEAR)


def test_cross_validation(recorded, full, births):
    result = fr.cross_validate(full, folds=np.arange(len(births)) % 4)
    assert result.overall == pytest.approx(recorded["birthwt"]["held_out"], rel=10 * NEAR)
    assert np.average(result.table["brier"], weights=result.table["nobs"]) == pytest.approx(
        result.brier
    )
    assert list(result.predictions) == ["1", "2", "3"]
    dealt = pd.crosstab(fr.cross_validate(full, folds=5).folds, births["race"])
    assert (dealt.max() - dealt.min() <= 1).all()


def test_nested_columns_are_tested_in_a_comparison(births):
    table = fr.compare(["race ~ age", "race ~ poly(age, 2)"], births, family="multinomial").table
    assert table["statistic"].iloc[1] == pytest.approx(table["aic"].diff().iloc[1] * -1 + 4)


def test_the_baseline_changes_no_probability(full, births):
    other = fr.glm(FULL.replace("race", 'relevel(factor(race), "3")'), births, "multinomial")
    assert other.classes == ("3", "1", "2")
    assert_allclose(other.fitted[list(full.classes)], full.fitted, atol=1e-10)
    assert_allclose(np.exp(full.predict(type="link")).T * full.fitted["1"], full.fitted.T[1:])


def test_aliased_columns_and_missing_rows(births):
    gaps = births.assign(age=births["age"].mask(births.index == births.index[1]))
    fit = fr.glm("race ~ age + I(2 * age)", gaps, "multinomial", na_action="exclude")
    assert fit.coef["I(2 * age)"].isna().all()
    assert fr.AIC(fit) == pytest.approx(fr.AIC(fit.update(". ~ age")))
    for values in (fit.fitted["2"], fit.residuals["2"], fit.predict()):
        assert np.flatnonzero(values.isna()).tolist() == [1]


def test_separation_names_the_class(recorded):
    with pytest.warns(fr.FeatreportWarning, match="tell setosa from the other classes"):
        fit = fr.glm("Species ~ .", fr.load_dataset("iris"), "multinomial")
    assert fit.is_separated
    assert fit.deviance == pytest.approx(recorded["iris_deviance"], rel=1e-8)


def is_separable(matrix, codes, count):
    """Albert and Anderson: whether some direction harms no row's own class, and helps one."""
    gaps = np.eye(count)[codes][:, None] - np.eye(count)
    rows = np.einsum("ikc,ij->ikcj", gaps, matrix).reshape(len(codes) * count, -1)
    return -linprog(-rows.sum(axis=0), -rows, np.zeros(len(rows)), bounds=(-1, 1)).fun > 1e-6


def test_separation_is_reported_exactly_when_there_is_no_maximum():
    outcomes = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        rows, count = rng.integers(15, 80), rng.integers(2, 6)
        x = np.column_stack([rng.normal(size=(rows, 2)), rng.random(rows) < 0.4])
        scores = x @ rng.normal(size=(3, count)) * rng.choice([0.3, 1, 5])
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        if np.ptp(y):
            data = pd.DataFrame(x * 10.0 ** rng.integers(-3, 5, 3), columns=[*"abc"]).assign(y=y)
            with warnings.catch_warnings(action="ignore", category=fr.FeatreportWarning):
                fit = fr.glm("y ~ .", data, "multinomial")
            matrix = np.column_stack([np.ones(rows), x])
            outcomes.append(is_separable(matrix, fit.response.y.argmax(axis=1), len(fit.classes)))
            assert (fit.converged, fit.is_separated) == (True, outcomes[-1]), seed
    assert 0.2 < np.mean(outcomes) < 0.8


def test_statsmodels(births):
    fit = fr.glm(FULL, births, "multinomial", weights="1 + ftv")
    result = fit.statsmodels
    again = result.model.fit(disp=False)
    assert_allclose(again.params.T, fit.coef, atol=1e-8)
    assert_allclose(again.bse, result.bse, 1e-7)
    assert (result.llf, result.bic) == pytest.approx((fit.loglik, fr.BIC(fit)))
    assert_allclose(result.predict(births[:3]), fit.fitted[:3])
    assert "race=3" in str(result.summary())
    assert result.get_margeff().margeff.shape == (4, 3)


def test_reports(full, tmp_path):
    results = (full, fr.compare([full, full.update(". ~ smoke")]), fr.cross_validate(full))
    fr.report(*results).save(tmp_path / "report.md")
    text = (tmp_path / "report.md").read_text("utf-8")
    for words in ("3:smoke", "Each class is compared with 1.", "library(nnet)", "commonest"):
        assert words in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, d: f.update("bwt ~ ."), "too many to be classes"),
        (lambda f, d: f.update(subset="race == 1"), "has only 1"),
        (lambda f, d: f.update(". ~ . + offset(age)"), "no offset"),
        (lambda f, d: f.update(event=2), "relevel"),
        (lambda f, d: f.update(link="probit"), "only the logit"),
        (lambda f, d: f.update(start=[0] * 5), "no start"),
        (lambda f, d: f.update(weights="age / 7").statsmodels, "whole numbers"),
        (lambda f, d: f.predict(interval="confidence"), "no interval"),
        (lambda f, d: f.hatvalues(), "not available"),
        (lambda f, d: f.cooks_distance(), "not available"),
        (lambda f, d: f.resid("deviance"), "not available"),
        (lambda f, d: f.vif(), "not available"),
        (lambda f, d: fr.anova(f, test="F"), "test must"),
        (lambda f, d: fr.compare([f, fr.lm("race ~ low", d)]), "other multinomial"),
        (lambda f, d: fr.lasso(FULL, d, family="multinomial"), "cannot fit a multinomial"),
        (lambda f, d: fr.glm("factor(race) ~ low", d, "poisson"), '"multinomial"'),
    ],
)
def test_refusals(full, births, call, message):
    with pytest.raises(fr.FeatreportError, match=message):
        call(full, births)


def grouped_counts(seed, concentration):
    """Rows of counts, whose probabilities stray from the model's unless `concentration` is None."""
    rng = np.random.default_rng(seed)
    rows, count = rng.choice([20, 100]), rng.integers(3, 6)
    x, noise = rng.normal(size=(2, rows))
    odds = np.exp(rng.normal(size=count) + np.outer(x, rng.normal(size=count)) / 2)
    chances = odds / odds.sum(axis=1, keepdims=True)
    if concentration:
        chances = np.array([rng.dirichlet(concentration * row) for row in chances])
    # Only with equal totals is such overdispersion one factor for every row.
    sizes = np.full(rows, 15) if concentration else rng.integers(2, rng.choice([5, 30]), rows)
    data = pd.DataFrame(rng.multinomial(sizes, chances)).add_prefix("n")
    formula = f"cbind({', '.join(data)}) ~ x + noise"
    with warnings.catch_warnings(action="ignore", category=fr.FeatreportWarning):
        return fr.glm(formula, data.assign(x=x, noise=noise), "multinomial")


def test_sound_counts_are_seldom_called_overdispersed():
    assert np.mean([bool(grouped_counts(seed, None).overdispersion) for seed in range(300)]) < 0.05


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
def test_verdicts_allow_for_overdispersed_counts():
    fits = [grouped_counts(seed, 3) for seed in range(200)]
    tables = [fr.anova(fit.update(". ~ x"), fit) for fit in fits]
    assert np.mean([table.table["Pr(Chi)"].iloc[1] < 0.05 for table in tables]) > 0.5
    assert np.mean(["model 2" in table.verdict for table in tables]) < 0.09
    assert "overdispersed" in fits[0].cautions[0]
    assert fr.compare([fits[0].update(". ~ x"), fits[0]]).criterion == "qaic"


def test_a_fit_plots_its_coefficients_and_has_no_residual_plots(full):
    assert full.plot().axes
    with pytest.raises(fr.FeatreportError, match="not available"):
        full.summary().plot("qq")


def test_a_selector_takes_named_classes():
    iris = fr.load_dataset("iris")
    with pytest.warns(fr.FeatreportWarning, match="separation"):
        selector = BestSubsetSelector().fit(iris.iloc[:, :4], iris["Species"].astype(str))
    assert list(selector.get_feature_names_out()) == ["Petal.Length", "Petal.Width"]
