"""`fit.statsmodels` where statsmodels has no fit of its own to compare with, or a wrong one.

Figures are R's, from the call in the comment beside them.
"""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
ALIASED = "wt + I(2 * wt) + hp"


@pytest.fixture
def gappy(mtcars):
    return mtcars.assign(hp=mtcars["hp"].mask(np.isin(np.arange(32), [2, 8])))


def fitted(formula, data, family, **options):
    return fr.glm(formula, data, family, **options) if family else fr.lm(formula, data, **options)


def test_marginal_effects_are_those_of_r(mtcars):
    table = fr.glm("am ~ wt + hp", mtcars, "binomial").statsmodels.get_margeff().summary_frame()
    # marginaleffects::avg_slopes, which takes finite differences and R's last weights
    assert_allclose(table.loc["wt"].iloc[:2], [-0.3595962261, 0.05714563155], rtol=1e-4)


@pytest.mark.parametrize(
    ("left", "weights", "log_lik"),
    [
        ("cbind(carb, 8 - carb)", None, -56.16348268),
        ("cbind(carb, 8 - carb)", "gear", -217.6733191),
        ("carb / 8", "8 + 0 * wt", -56.16348268),
    ],
)
def test_binomial_counts_keep_their_trials(mtcars, left, weights, log_lik):
    results = fr.glm(f"{left} ~ wt", mtcars, "binomial", weights=weights).statsmodels
    assert results.llf == pytest.approx(log_lik, rel=1e-9)  # logLik


def test_the_dispersion_of_counts_allows_for_their_trials(mtcars):
    formula, dispersion = "cbind(carb, 8 - carb) ~ wt", 1.239760299  # summary of quasibinomial
    quasi = fr.glm(formula, mtcars, "quasibinomial", epsilon=1e-14).statsmodels
    rescaled = fr.glm(formula, mtcars, "binomial").statsmodels.model.fit(scale="X2")
    for results in (quasi, rescaled, quasi.model.fit(method="newton")):
        assert results.scale == pytest.approx(dispersion, rel=1e-7)
        assert_allclose(results.bse, quasi.bse, rtol=1e-6)


def test_a_row_of_no_trials_is_left_out(mtcars):
    formula = "cbind(carb - 1, 2 * am) ~ wt"
    fit = fr.glm(formula, mtcars, "binomial")
    assert fit.statsmodels.nobs == fit.nobs < 32
    assert fit.statsmodels.llf == pytest.approx(fit.loglik)


@pytest.mark.parametrize(
    ("left", "family", "errors"),
    [
        ("mpg", None, [1.697324488, 0.565055597, 0.003395204774]),
        ("cyl", "poisson", [0.177679667, 0.03547700761, 0.0002909941159]),
    ],
)
def test_clusters_are_given_for_the_data_or_for_the_rows_used(gappy, left, family, errors):
    # sandwich::vcovCL(cluster = ~gear, type = "HC1") of the fit to the rows that have weight
    fit = fitted(f"{left} ~ {ALIASED}", gappy, family, weights="carb - 1")
    gear = gappy["gear"]
    for groups in (
        gear,
        gear.tolist(),
        gear.astype(str).astype("category"),
        gear.sort_index(),
        gear[fit.fitted.index],
        gear[fit.statsmodels.fittedvalues.index].to_numpy(),
        gear.where(gappy["hp"].notna()),
        gappy[["gear", "gear"]],
        [gear, gear],
    ):
        results = fit.statsmodels.model.fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert_allclose(results.bse, errors, rtol=1e-6)


def test_clusters_follow_a_subset_that_reorders_the_rows(mtcars):
    plain, reversed_ = (
        fr.lm("mpg ~ wt", mtcars, subset=rows).statsmodels.get_robustcov_results(
            "cluster", groups=mtcars["gear"]
        )
        for rows in (None, "32:1")
    )
    assert_allclose(reversed_.bse, plain.bse)


def test_bad_clusters_are_refused(gappy):
    results = fr.lm("mpg ~ hp", gappy).statsmodels
    with pytest.raises(fr.FeatreportError, match=r"data's 32 rows, or for each of the 30 .* got 5"):
        results.get_robustcov_results("cluster", groups=np.arange(5))
    with pytest.raises(fr.FeatreportError, match="groups is missing"):
        results.get_robustcov_results("cluster", groups=gappy["gear"].replace(5, np.nan))


def test_the_sequential_table_allows_for_weights_and_aliased_columns(gappy):
    fit = fr.lm("mpg ~ wt + I(2 * wt) + factor(cyl) * factor(vs)", gappy, weights="carb - 1")
    table = sm.stats.anova_lm(fit.statsmodels)
    labels = ["wt", "factor(cyl)", "factor(vs)", "factor(cyl):factor(vs)", "Residual"]
    assert list(table.index) == labels
    assert list(table["df"]) == [1, 2, 1, 1, 19]  # anova
    sums = [761.2443313, 190.4855392, 0.1608825, 0.6109264, 134.4445274]
    assert_allclose(table["sum_sq"], sums, atol=1e-7)


def test_pairwise_tests_name_the_levels_and_need_them_all(mtcars):
    table = fr.lm("mpg ~ factor(cyl)", mtcars).statsmodels.t_test_pairwise("factor(cyl)")
    means = mtcars.groupby("cyl")["mpg"].mean()
    assert table.result_frame.at["8-6", "coef"] == pytest.approx(means[8] - means[6])
    results = fr.lm("mpg ~ cyl + factor(cyl)", mtcars).statsmodels
    for term in ("factor(cyl)", "cyl", "gear"):
        with pytest.raises(fr.FeatreportError, match="needs a factor"):
            results.t_test_pairwise(term)


def test_constraints_take_the_names_of_r(mtcars):
    results = fr.glm("carb ~ factor(cyl) + log(wt)", mtcars, "poisson").statsmodels
    for name in results.params.index:
        assert results.t_test(f"{name} = 0").pvalue == pytest.approx(results.pvalues[name])
        assert results.f_test([name]).fvalue == pytest.approx(results.tvalues[name] ** 2)
        assert results.model.fit_constrained(f"{name} = 1").params[name] == pytest.approx(1)


def test_repeated_names_are_told_apart(mtcars):
    data = mtcars.assign(a=mtcars["am"].map({0: "a", 1: "b1"}), ab=mtcars["vs"].astype(str))
    results = fr.lm("mpg ~ a + ab", data).statsmodels
    assert list(results.params.index) == ["(Intercept)", "ab1", "ab1'"]
    assert list(results.wald_test_terms(scalar=True).table.index) == ["Intercept", "a", "ab"]


@pytest.mark.parametrize("family", [None, "Gamma", "quasipoisson"])
@pytest.mark.filterwarnings("ignore:divide by zero")  # statsmodels tries the inverse link at 0
def test_predictions_follow_the_formula_without_eval(gappy, family, monkeypatch):
    monkeypatch.delattr(patsy.EvalEnvironment, "eval")
    formula = "mpg ~ poly(wt, 2) + factor(cyl) * scale(disp) + half(hp) + offset(qsec / 900)"
    fit = fitted(formula, gappy, family, offset="drat / 900", functions={"half": np.sqrt})
    results, new = fit.statsmodels, gappy.iloc[[4, 2, 0]]
    expected = fit.predict(new, type="response", se_fit=True)
    for each in (results, pickle.loads(pickle.dumps(results)), results.model.fit(cov_type="HC0")):
        pd.testing.assert_series_equal(each.predict(new), expected["fit"].rename(None))
    table = results.get_prediction(new).summary_frame()
    assert_allclose(table[["mean", "mean_se"]], expected)
    assert_allclose(results.get_prediction().predicted_mean, fit.fitted)
    assert_allclose(results.fittedvalues, fit.fitted)
    for row in (new.iloc[0], new.iloc[0].to_dict(), new.iloc[:1].to_dict("list")):
        assert_allclose(results.predict(row), expected["fit"].iloc[:1])


def test_a_transformed_column_is_not_taken_for_a_raw_one(mtcars):
    results = fr.lm("mpg ~ log(wt) + hp - 1", mtcars).statsmodels
    assert_allclose(results.predict(pd.DataFrame({"wt": [3], "hp": [150]})), 16.67518514)  # predict
    with pytest.raises(fr.FeatreportError, match="wt"):
        results.predict(mtcars[["disp", "hp"]])


@pytest.mark.parametrize("family", [None, "poisson"])
def test_a_design_matrix_is_taken_as_it_is(mtcars, family):
    fit = fitted(f"carb ~ {ALIASED} + factor(am)", mtcars, family)
    results, matrix = fit.statsmodels, fit.model_matrix
    for given in (matrix, matrix.to_numpy(), matrix[results.params.index], results.model.exog):
        assert_allclose(results.predict(given), fit.fitted)
        assert_allclose(results.predict(given, transform=False), fit.fitted)
    assert_allclose(results.predict(matrix.iloc[0]), fit.fitted.iloc[0])


@pytest.mark.parametrize("family", [None, "poisson"])
def test_an_offset_that_is_given_replaces_that_of_the_fit(mtcars, family):
    logs = np.log(mtcars["hp"].to_numpy())
    for fit in (
        fitted("carb ~ wt + offset(log(hp))", mtcars, family),
        fitted("carb ~ wt", mtcars, family, offset=logs),
    ):
        results = fit.statsmodels
        assert_allclose(results.predict(mtcars[["wt"]], offset=logs), fit.fitted)
        assert_allclose(results.get_prediction(mtcars, offset=logs).predicted_mean, fit.fitted)
        if family:
            assert_allclose(results.predict(mtcars, exposure=mtcars["hp"]), fit.fitted)
    with pytest.raises(fr.FeatreportError, match="needs offset="):
        results.predict(mtcars)


def test_predictions_that_the_data_do_not_determine_are_flagged(mtcars):
    data = mtcars.assign(twice=2 * mtcars["wt"])
    results = fr.lm("mpg ~ wt + twice", data).statsmodels
    with warnings.catch_warnings(action="error"):
        results.predict(data)
    with pytest.warns(fr.FeatreportWarning, match="do not determine the prediction for 1 row"):
        results.predict({"wt": 3, "twice": 1})


@pytest.mark.parametrize("family", [None, "poisson"])
@pytest.mark.parametrize("weights", [None, "gear"])
def test_saving_without_data_leaves_the_fit_whole(mtcars, family, weights):
    data = pd.concat([mtcars] * 200).assign(secret="private")
    fit = fitted("carb ~ wt + factor(cyl) + offset(am)", data, family, weights=weights)
    printed, residuals, file = str(fit.summary()), fit.statsmodels.resid_pearson, io.BytesIO()
    fit.statsmodels.summary()
    fit.statsmodels.save(file, remove_data=True)
    assert str(fit.summary()) == printed
    assert_allclose(fit.statsmodels.resid_pearson, residuals)
    assert b"private" not in file.getvalue() and b"Mazda" not in file.getvalue()
    loaded = pickle.loads(file.getvalue())
    assert_allclose(loaded.predict(mtcars), fit.predict(mtcars, type="response"))
    assert_allclose(loaded.params, fit.coef)


@pytest.mark.parametrize("family", [None, "gaussian"])
def test_columns_of_very_different_sizes_keep_the_estimates_of_the_fit(mtcars, family):
    fit = fitted("mpg ~ I(wt * 1e-9) + I(hp * 1e9)", mtcars, family)
    for results in (fit.statsmodels, fit.statsmodels.model.fit(cov_type="HC0")):
        assert results.params.equals(fit.coef)
        assert results.df_resid == 29
    assert_allclose(results.bse, np.sqrt(np.diag(fit.vcov_hc("HC0"))))


@pytest.mark.parametrize("right", ["1", "0", "0 + offset(wt / 4)"])
@pytest.mark.parametrize("family", [None, "poisson"])
def test_models_with_no_terms(mtcars, right, family):
    fit = fitted(f"carb ~ {right}", mtcars, family)
    assert fit.statsmodels.llf == pytest.approx(fit.loglik)
    assert_allclose(fit.statsmodels.predict(mtcars), fit.fitted)


def test_a_fit_leaves_the_warning_filters_alone(mtcars, monkeypatch):
    """Changing them, even for a moment, is not safe with threads."""
    fr.glm("mpg ~ wt", mtcars, "Gamma")  # imports
    with warnings.catch_warnings(action="error"), monkeypatch.context() as patch:
        patch.setattr(warnings, "catch_warnings", None)
        fit = fr.glm("mpg ~ wt", mtcars, "Gamma", link="identity")
    assert fit.converged


def test_removing_a_glms_data_removes_its_residuals(mtcars):
    results = fr.glm("carb ~ wt", mtcars, "poisson").statsmodels
    assert len(results.resid_pearson) == 32
    results.remove_data()
    assert results._cache["resid_pearson"] is None
