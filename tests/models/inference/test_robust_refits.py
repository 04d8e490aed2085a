"""Whatever starts from a robust fit keeps its covariance and clusters, or says why not."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from parity import FIXTURES, relative_error

import featreport as fr
from featreport.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
R = json.loads((FIXTURES / "expected/refits.json").read_bytes())
BOSTON, CO2 = fr.load_dataset("Boston"), fr.load_dataset("CO2")
PLANTS = fr.lm("uptake ~ log(conc) + Type * Treatment", CO2).with_vcov(cluster="Plant")
COVARIANCES = [
    {"cluster": "firm"},
    {"cluster": ["firm", "year"]},
    {"type": "HC3"},
    {"type": "NeweyWest", "lag": 2},
]


def panel(seed, firms=150):
    rng = np.random.default_rng(seed)
    firm = rng.permutation(np.repeat(np.arange(firms), 5))
    data = pd.DataFrame(rng.normal(size=(len(firm), 2)), columns=["x", "u"])
    data = data.assign(firm=firm, year=rng.integers(70, size=len(firm)))
    data = data.assign(z=rng.normal(size=firms)[firm], g=rng.choice([*"abc"], len(firm)))
    noise = rng.normal(size=firms)[firm] + rng.normal(size=len(firm))
    data["y"] = 0.4 * data["x"] + 0.15 * data["z"] + 0.3 * (data["g"] == "a") + noise
    data.loc[rng.random(len(firm)) < 0.03, "u"] = np.nan
    return data.assign(w=np.where(rng.random(len(firm)) < 0.05, 0, 1))


def robust_fit(seed):
    right, data = "x + u + z + g", panel(seed)
    fit = fr.glm(f"y > 0 ~ {right}", data, "binomial") if seed % 3 else fr.lm(f"y ~ {right}", data)
    return fit.with_vcov(**COVARIANCES[seed % 4])


def test_step_keeps_the_covariance_and_says_that_aic_ignores_it():
    fit = fr.lm("medv ~ rm + lstat + age + indus + ptratio", BOSTON).with_vcov(cluster="tax")
    with pytest.warns(fr.FeatreportWarning, match="search by AIC takes no account"):
        search = fr.step(fit)
    assert search.selected == R["step"]["terms"]
    assert relative_error(search.fit.standard_errors, R["step"]["errors"]) < 1e-9
    assert "takes no account" in fr.report(search).html()


@pytest.mark.parametrize(("family", "test"), [(None, "F"), ("Gamma(log)", "Chisq")])
def test_add1_gives_the_wald_tests_of_lmtest(family, test):
    formula = "medv ~ rm + lstat"
    fit = fr.glm(formula, BOSTON, family) if family else fr.lm(formula, BOSTON)
    table = fr.add1(fit.with_vcov(cluster="tax"), R["add1"]["terms"], test=test).table
    assert list(table.index) == R["add1"]["terms"]
    assert relative_error(table.iloc[:, -1], R["add1"]["glm" if family else "lm"]) < 1e-9


@pytest.mark.parametrize("seed", range(8))
def test_every_refit_has_the_covariance_of_its_own_model(seed):
    fit = robust_fit(seed)
    refits = [
        fr.step(fit).fit,
        fr.step(fit, p_enter=0.05).fit,
        fr.step(fit.update(". ~ 1"), scope=fit).fit,
        fit.update(". ~ . - z"),
        *fr.univariable(fit).fits.values(),
        *fr.compare([fit, fit.update(". ~ x"), fit.update(". ~ z").formula]).fits.values(),
    ]
    for refit in refits:
        own = refit.with_vcov(**COVARIANCES[seed % 4])
        assert refit.standard_errors == pytest.approx(own.standard_errors, nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("firms", [12, 150])
def test_a_search_by_p_value_goes_by_the_verdict_of_drop1(seed, firms):
    fit = fr.lm("y ~ x + u + z + g", panel(seed, firms)).with_vcov(cluster="firm")
    search = fr.step(fit, p_remove=1e-99, steps=1)
    table = fr.drop1(fit, test="F")
    p_values = np.array(table.corrected or table.table["Pr(>F)"])
    assert search.table["p_value"][1] == pytest.approx(p_values.max())
    assert ("leaving out each cluster" in search.verdict) == (table.corrected is not None)


def test_a_term_that_the_clusters_cannot_test_is_named():
    fit = PLANTS.update(". ~ log(conc) + Plant")
    assert "too little to test Plant" in str(fr.step(fit, p_remove=0.1))


def test_cross_validation_holds_out_whole_clusters():
    validation = fr.cross_validate(PLANTS, folds=20)
    assert validation.mse == pytest.approx(R["mse_without_each_plant"], rel=1e-9)
    assert validation.description == "12-fold cross-validation of whole clusters of Plant"
    comparison = fr.compare([PLANTS.with_vcov("model"), PLANTS.update(". ~ conc")], folds=12)
    assert comparison.table["cv_error"].iloc[0] == pytest.approx(validation.mse)
    arguments = ["compare", "CO2", PLANTS.formula, "uptake ~ conc", "--cluster=Plant", "--folds=12"]
    assert "hold out whole clusters of Plant" in CliRunner().invoke(main, arguments).output


@pytest.mark.parametrize("seed", range(5))
def test_those_folds_are_the_ones_that_groups_gives(seed):
    data = panel(seed).sample(frac=1, random_state=seed)
    fit = fr.lm("y ~ x + u", data, subset="year > 5")
    with warnings.catch_warnings(action="error"):
        found = fr.cross_validate(fit.with_vcov(cluster="firm"), repeats=2, seed=seed)
    expected = fr.cross_validate(fit, groups="firm", repeats=2, seed=seed)
    assert np.array_equal(found.assignments, expected.assignments)


def test_the_gap_between_models_gets_its_error_from_the_clusters():
    def gap_error(copies):
        data = pd.concat([CO2] * copies, ignore_index=True)
        fits = [PLANTS.update(each, data) for each in (". ~ .", ". ~ log(conc)")]
        return fr.compare(fits, criterion="cv").table["delta_se"].max()

    assert gap_error(4) == pytest.approx(gap_error(1))


def test_of_nested_clusters_the_larger_are_held_out():
    fit = PLANTS.update(". ~ log(conc)").with_vcov(cluster=["Plant", "Type"])
    validation = fr.cross_validate(fit)
    assert (validation.cluster, validation.n_folds, validation.notes) == ("Type", 2, ())


def test_a_row_without_weight_needs_no_cluster():
    data = panel(0).assign(firm=lambda d: d["firm"].where(d["w"] > 0))
    fit = fr.lm("y ~ x", data, weights="w").with_vcov(cluster="firm")
    assert not fr.cross_validate(fit).notes


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        (PLANTS, {"folds": "loo"}, "the folds split those clusters"),
        (PLANTS, {"folds": 3, "groups": "conc"}, "the folds split those clusters"),
        (PLANTS.with_vcov(cluster=["Plant", "conc"]), {}, "clustered by conc, but"),
        (PLANTS.with_vcov("NeweyWest", lag=2), {}, "the folds ignore their order"),
        (PLANTS.update(". ~ conc + Plant"), {}, "gets the average effect"),
    ],
)
def test_folds_that_cannot_follow_the_covariance_say_so(fit, options, message):
    with pytest.warns(fr.FeatreportWarning, match=message):
        validation = fr.cross_validate(fit, **options)
    for text in (str(validation), validation.to_json(), fr.report(validation).html()):
        assert message in text
    if "groups" not in options:
        assert message in str(fr.compare([fit], folds=options.get("folds", 5)))


@pytest.mark.live_r
def test_the_check_against_r_passes():
    fits = [robust_fit(seed) for seed in range(8)]
    fits.append(fr.lm("y ~ x + u + z", panel(0), weights="w").with_vcov(cluster="firm"))
    results = [
        result
        for fit in fits
        for result in (fr.step(fit), fr.step(fit, p_enter=0.2), fr.cross_validate(fit))
    ]
    check = fr.check_against_r(*results)
    assert check.ok, str(check)
    assert sum(not search.doubt for search in results[1::3]) >= 6  # so R made those searches too
