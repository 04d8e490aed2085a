"""Robust covariances, against fixtures/record_robust.R, and all that must honour them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from parity import FIXTURES, r_numbers, relative_error, run_call
from statsmodels.stats.anova import anova_lm

import featreport as fr
from featreport.cli import main
from featreport.models.coefficients import coefficients_of

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
R = json.loads((FIXTURES / "expected/robust.json").read_bytes())
CARS, BREAKS = fr.load_dataset("mtcars"), fr.load_dataset("warpbreaks")
LARGE = fr.lm("mpg ~ wt + hp + qsec", CARS)


@pytest.mark.parametrize("call", dict.fromkeys(case["call"] for case in R["cases"]))
def test_every_covariance_is_sandwichs(call):
    cases = [case for case in R["cases"] if case["call"] == call]
    data = fr.load_dataset(cases[0]["data"])
    plain = run_call(call, data)
    for case in cases:
        fit, names = plain.with_vcov(**case["choice"]), case["names"]
        ours = {
            "vcov": fit.vcov.loc[names, names],
            "tests": fit.summary().coefficients.loc[names],
            "intervals": fit.confint().loc[names],
            "se_fit": fit.predict(se_fit=True)["se_fit"][:2],
        }
        assert list(ours["tests"].columns) == case["headers"]
        for name, values in ours.items():
            assert relative_error(values, case[name]) < 1e-8, (case["choice"], name)


def test_the_summary_prints_coeftests_table_and_names_the_covariance():
    summary = LARGE.with_vcov("HC3").summary()
    rows = [line.split()[:4] for line in R["coeftest"].splitlines() if line.startswith("wt")]
    ours = next(line.split() for line in str(summary).splitlines() if line.startswith("wt"))
    assert list(map(float, ours[1:4])) == pytest.approx(list(map(float, rows[0][1:])), rel=1e-3)
    assert summary.fstatistic[0] == pytest.approx(R["overall_f"], rel=1e-10)
    assert "Standard errors and tests are robust (HC3)." in str(summary)


def test_nested_fits_get_waldtests_table():
    counts = fr.glm("breaks ~ wool + tension", BREAKS, "poisson").with_vcov("HC3")
    tables = {
        "waldtest_lm": fr.anova(fr.lm("mpg ~ wt", CARS), LARGE.with_vcov("HC3")),
        "waldtest_glm": fr.anova(counts.update(". ~ wool"), counts),
    }
    for name, table in tables.items():
        assert str(table) == f"{R[name]}\nStandard errors are robust (HC3)."
    dropped = fr.drop1(counts, test="Chisq").table
    assert dropped.loc["tension", "Pr(>Chisq)"] == pytest.approx(R["tension_p"], rel=1e-9)


def test_a_comparison_tests_with_the_covariance():
    result = fr.compare({"small": fr.lm("mpg ~ wt", CARS), "large": LARGE.with_vcov("HC3")})
    assert result.table.loc["large", "p_value"] == pytest.approx(R["nested_p"], rel=1e-9)
    assert "robust (HC3)" in str(result)


def test_refits_and_pickles_keep_the_choice_and_the_original_is_untouched():
    fit = LARGE.with_vcov(cluster="carb")
    smaller = fr.lm("mpg ~ wt", CARS).with_vcov(cluster="carb")
    pd.testing.assert_frame_equal(fit.update(". ~ wt").vcov, smaller.vcov)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).vcov, fit.vcov)
    pd.testing.assert_frame_equal(fit.with_vcov("model").vcov, LARGE.vcov)
    assert LARGE.to_dict()["covariance"] is None


def test_reports_and_records_name_the_covariance(tmp_path):
    fit, name = LARGE.with_vcov(cluster="carb"), "clustered by carb (6 clusters), HC1"
    fr.report(fit).save(tmp_path / "fit.md")
    text = (tmp_path / "fit.md").read_text("utf-8").replace("\\", "")
    assert name in text
    assert "sandwich::vcovCL" in text
    assert "carb has only 6 clusters" in text
    assert fit.to_dict()["covariance"] == fit.glance()["covariance"][0] == name


def test_the_command_line_takes_the_covariance():
    def run(*options):
        result = CliRunner().invoke(main, ["fit", "mtcars", LARGE.formula, "--json", *options])
        return [row["std_error"] for row in json.loads(result.stdout)["coefficients"]]

    assert run("--vcov", "HC1") == list(LARGE.with_vcov("HC1").standard_errors)
    both = LARGE.with_vcov(cluster=["carb", "gear"])
    found = np.array(run("--cluster", "carb", "--cluster", "gear"), float)
    np.testing.assert_array_equal(found, both.standard_errors)
    lagged = LARGE.with_vcov("NeweyWest", lag=0)
    assert run("--vcov", "NeweyWest", "--lag", "0") == list(lagged.standard_errors)
    arguments = ["compare", "mtcars", "mpg ~ wt", LARGE.formula, "--vcov", "HC3"]
    assert "robust (HC3)" in CliRunner().invoke(main, arguments).stdout


def test_rows_of_zero_weight_count_for_nothing():
    data = CARS.assign(w=np.where(CARS["carb"] == 8, 0, CARS["cyl"]))
    fits = [fr.lm("mpg ~ wt", rows, weights="w") for rows in (data, data.query("w > 0"))]
    for choice in ({"type": "HC1"}, {"cluster": "carb"}, {"type": "NeweyWest", "lag": 2}):
        np.testing.assert_allclose(*(fit.with_vcov(**choice).vcov for fit in fits), rtol=1e-10)


def test_the_jackknife_is_that_of_refitting_without_each_cluster():
    moves = [
        fr.lm(LARGE.formula, CARS[CARS["carb"] != left]).coef - LARGE.coef
        for left in CARS["carb"].unique()
    ]
    safer = LARGE.with_vcov(cluster="carb").trusted_covariance
    np.testing.assert_allclose(safer.standard_errors, np.linalg.norm(moves, axis=0), rtol=1e-8)


def test_verdicts_keep_their_level_with_few_clusters_where_rs_tests_do_not():
    rng, alarms = np.random.default_rng(5), []
    groups = np.repeat(np.arange(8), [4, 6, 8, 10, 12, 16, 24, 40])
    for _ in range(300):
        x, y = rng.normal(size=(2, 8))[:, groups] + rng.normal(size=(2, len(groups)))
        fit = fr.lm("y ~ x", {"y": y, "x": x, "g": groups}).with_vcov(cluster="g")
        alarms.append([fit.summary().table[1, 3] < 0.05, coefficients_of(fit).p_value[1] < 0.05])
    usual, ours = np.mean(alarms, axis=0)
    assert ours < 0.07 < 0.12 < usual


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"type": "hc3"}, "Did you mean 'HC3'"),
        ({"cluster": "carbs"}, "Did you mean 'carb'"),
        ({"cluster": "~carb + gear"}, "for two ways a list"),
        ({"cluster": ["carb", "gear", "am"]}, "a list of two"),
        ({"cluster": "gaps"}, "gaps is missing in 1 row"),
        ({"cluster": "same"}, "clusters need two"),
        ({"type": "HC3", "cluster": "am"}, "one cluster alone sets a coefficient"),
        ({"type": "NeweyWest", "cluster": "carb"}, "With clusters"),
        ({"type": "HC1", "lag": 2}, "go with the type"),
        ({"type": "NeweyWest", "lag": -1}, "lag must be a whole number"),
    ],
)
def test_a_bad_choice_is_refused(choice, message):
    fit = fr.lm("mpg ~ wt + am", CARS.assign(gaps=[None, *range(31)], same=1))
    with pytest.raises(fr.FeatreportError, match=message):
        fit.with_vcov(**choice)


def test_tables_that_cannot_use_the_covariance_refuse_it():
    fit = LARGE.with_vcov("HC3")
    with pytest.raises(fr.FeatreportError, match="type=2"):
        fr.anova(fit)
    with pytest.raises(fr.FeatreportError, match="nested"):
        fr.anova(fr.lm("mpg ~ am", CARS), fit)


def test_prediction_intervals_take_the_new_rows_weights():
    fit, new = fr.lm("mpg ~ wt", CARS, weights="cyl"), CARS[:3]
    for weights, name in [("cyl", "by_weights"), ([6, 6, 4], "by_weights"), (2.5, "by_one_weight")]:
        found = fit.predict(new, interval="prediction", weights=weights)
        np.testing.assert_allclose(found.to_numpy().ravel("F"), r_numbers(R[name]), rtol=1e-10)
    gappy = fit.predict(
        new.assign(wt=[np.nan, *new["wt"][1:]]), interval="prediction", weights="cyl"
    )
    assert gappy["lwr"].iloc[2] == pytest.approx(R["by_weights"][5])
    with pytest.raises(fr.FeatreportError, match="negative"):
        fit.predict(new, interval="prediction", weights="-cyl")
    with pytest.raises(fr.FeatreportError, match="go with"):
        fit.predict(new, weights="cyl")


@pytest.mark.parametrize("seed", range(8))
def test_a_variance_of_zero_gives_no_standard_error_whichever_way_it_rounds(seed):
    """Each plant has the same doses, so its level's scores sum to zero within every plant."""
    plants = fr.load_dataset("CO2").sample(frac=1, random_state=seed)
    with pytest.warns(fr.FeatreportWarning) as heard:
        fit = fr.lm("uptake ~ conc + Plant", plants).with_vcov(cluster="Plant")
    (message,) = (str(each.message) for each in heard)
    assert message.startswith("Clustering gives a variance of zero, so no standard error, for")
    # From fixtures/printed/clusters-console.txt.
    assert fit.standard_errors[:2] == pytest.approx([9.9393e-01, 2.2849e-03], rel=1e-4)
    assert fit.tidy().iloc[2:, 2:].isna().all(axis=None)


def test_no_test_rests_on_a_covariance_that_is_all_rounding_error():
    fit = fr.lm("mpg ~ factor(cyl)", CARS).with_vcov(cluster="cyl")
    assert np.isnan(fit.standard_errors).all()
    assert np.isnan(fit.summary().fstatistic[0])
    assert fit.predict(CARS[:3], se_fit=True).iloc[:, 1].isna().all()


def test_a_row_that_is_fitted_exactly_has_no_robust_variance():
    with pytest.warns(fr.FeatreportWarning, match=r"is zero.*carb\)6.*carb\)8.*fits exactly"):
        fit = fr.lm("mpg ~ 0 + factor(carb)", CARS).with_vcov("HC1")
    assert np.isnan(fit.standard_errors).tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize("call", dict.fromkeys(case["call"] for case in R["cases"]))
def test_statsmodels_results_have_the_fits_covariance(call):
    """The first test of this file holds each of these fits to R."""
    cases = [case for case in R["cases"] if case["call"] == call]
    plain = run_call(call, fr.load_dataset(cases[0]["data"]))
    usual = plain.statsmodels.bse.copy()
    for fit in [plain.allowing_for_dispersion(), *(plain.with_vcov(**c["choice"]) for c in cases)]:
        results, names = fit.statsmodels, fit.coef.dropna().index
        table = fit.tidy().set_index("term").loc[names]
        rows, at = fit.design.matrix[:3], np.nanargmax(table["p_value"])
        one = np.eye(len(names))[[at]]
        prediction = results.get_prediction(rows, transform=False)
        pairs = [
            (results.cov_params(), fit.vcov.loc[names, names]),
            (results.bse, table["std_error"]),
            (pickle.loads(pickle.dumps(results)).bse, table["std_error"]),
            (results.tvalues, table["statistic"]),
            (results.pvalues, table["p_value"]),
            (results.t_test(one).pvalue, table["p_value"].iloc[at]),
            (results.wald_test(one, scalar=True).pvalue, table["p_value"].iloc[at]),
            (
                getattr(prediction, "linpred", prediction).var_pred_mean,
                np.diag(rows @ fit.vcov.fillna(0).to_numpy() @ rows.T),
            ),
        ]
        if fit.other_covariance:
            pairs.append((results.conf_int(0.1), fit.confint(0.9).loc[names]))
            assert results.cov_type != "nonrobust"
            assert results.cov_type in str(results.summary())
            if call.startswith("lm") and (overall := fit.summary()).fstatistic:
                pairs.append((results.fvalue, overall.fstatistic[0]))
                pairs.append((results.f_pvalue, overall.f_p_value))
        for ours, expected in pairs:
            np.testing.assert_allclose(ours, expected, rtol=1e-9)
    assert plain.statsmodels.bse.equals(usual)


def test_statsmodels_results_invent_no_test_that_the_fit_lacks():
    results = fr.lm("mpg ~ wt + hp + qsec", CARS).with_vcov(cluster="am").statsmodels
    assert np.isnan([results.fvalue, results.f_pvalue]).all()
    with pytest.raises(fr.FeatreportError, match="anova"):
        results.compare_lm_test(fr.lm("mpg ~ wt", CARS).statsmodels)
    zero = fr.lm("mpg ~ factor(cyl)", CARS).with_vcov(cluster="cyl").statsmodels
    assert zero.pvalues.isna().all()


def test_statsmodels_margins_and_tables_follow_the_covariance():
    fit = fr.glm("am ~ wt", CARS, "binomial").with_vcov(cluster="carb")
    margins = fit.statsmodels.get_margeff().margeff_se
    assert margins == pytest.approx(fit.avg_slopes().table["std_error"].to_numpy(), rel=1e-5)
    robust = LARGE.with_vcov("HC3")
    theirs, ours = anova_lm(robust.statsmodels, typ=2), fr.anova(robust, type=2).table
    assert theirs["F"][:3].tolist() == pytest.approx(ours["F"][:3].tolist())
