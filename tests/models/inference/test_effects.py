"""What tables of terms, hypotheses, means and slopes say and refuse, beyond R's numbers."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
CARS, QUINE = fr.load_dataset("mtcars"), fr.load_dataset("quine")
FIT = fr.lm("mpg ~ wt * factor(cyl) + hp", CARS)


def test_type_three_says_what_it_tests_and_that_is_so():
    with pytest.warns(fr.FeatreportWarning, match=r"wt only where factor\(cyl\) is 4"):
        tests = fr.anova(FIT, type=3)
    assert "factor(cyl) only where wt is 0" in tests.verdict
    assert "(Intercept)" not in tests.verdict
    at_zero = fr.lm("mpg ~ wt * factor(am)", CARS)
    pair = at_zero.emmeans("am", at={"wt": 0}).pairs().table
    assert fr.anova(at_zero, type=3).table["Pr(>F)"]["factor(am)"] == pytest.approx(
        pair["p_value"][0]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "right", ["wt + factor(cyl)", "scale(wt) * C(cyl, sum)", "poly(wt, 2) * ordered(am)"]
)
def test_type_three_is_silent_where_it_tests_overall_effects(right):
    assert "only where" not in fr.anova(fr.lm(f"mpg ~ {right}", CARS), type="III").verdict


def test_equations_may_be_written_in_many_ways():
    spellings = [
        ["wt = hp", "hp = 2"],
        ["wt = hp = 2"],
        ["(wt + hp) / 2 == 2", "-`hp` + wt"],
        ["2(wt - 1) = 2", "hp*1e-3 = .002"],
    ]
    found = [FIT.hypothesis(each).table["F"]["2"] for each in spellings]
    assert found == pytest.approx([found[0]] * 4, rel=1e-9)


def test_levels_with_signs_and_spaces_are_read_as_names():
    data = {"y": [1, 3, 2, 8, 5, 4, 9, 7.5], "g": ["a", "b", "b - 1", "c=2"] * 2}
    fit = fr.lm("y ~ g", data)
    found = fit.hypothesis("gb - 1 = gc=2").estimates["estimate"][0]
    assert found == pytest.approx(fit.coef["gb - 1"] - fit.coef["gc=2"])


def test_a_slope_goes_through_every_term_and_is_the_true_derivative():
    rng = np.random.default_rng(0)
    x = np.append(0, rng.lognormal(6, 3, 199))  # far too skewed for one step to suit every row
    fit = fr.lm("y ~ log(x + 1) + I(x^2)", {"x": x, "y": np.log1p(x) + rng.normal(size=200)})
    row = np.array([0, np.mean(1 / (x + 1)), np.mean(2 * x)])
    found = fit.avg_slopes().table.iloc[0]
    assert found["estimate"] == pytest.approx(row @ fit.coef, rel=1e-6)
    assert found["std_error"] == pytest.approx(np.sqrt(row @ fit.vcov @ row), rel=1e-6)


def test_dates_count_in_days():
    data = CARS.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(CARS["hp"], "D"))
    by_date, by_number = (fr.lm(f"mpg ~ {name} + factor(am)", data) for name in ("day", "hp"))
    assert by_date.avg_slopes("day").table["estimate"][0] == pytest.approx(by_number.coef["hp"])
    for date, number in [(None, None), ({"day": "2020-01-11"}, {"hp": 10})]:
        means = by_date.emmeans("am", at=date), by_number.emmeans("am", at=number)
        np.testing.assert_allclose(*(each.table["estimate"] for each in means))


def test_what_has_no_estimate_is_marked():
    with pytest.warns(fr.FeatreportWarning, match="no slope for hp, qsec"):
        table = fr.lm("mpg ~ wt + cut(hp, 3) + I(qsec > 18)", CARS).avg_slopes().table
    assert table["estimate"].isna().tolist() == [True, True, False]
    gappy = fr.lm("mpg ~ factor(cyl) * factor(gear)", CARS)
    assert "do not determine cyl 8 - 4, gear 4 - 3" in gappy.avg_slopes().verdict
    assert "do not determine cyl = 8" in gappy.emmeans("cyl").verdict


def test_means_that_pass_over_an_interaction_say_how_to_see_it():
    with pytest.warns(fr.FeatreportWarning, match="by='wt' with values in at="):
        FIT.emmeans("cyl")
    assert not FIT.emmeans("cyl", by="wt", at={"wt": [2, 3]}).interplay


def test_many_factors_make_no_vast_grid():
    rng = np.random.default_rng(1)
    data = {f"f{j}": rng.choice(list("abcde"), 300) for j in range(20)} | {"y": rng.random(300)}
    fit = fr.lm("y ~ .", data)
    others = fit.coef[~fit.coef.index.str.match(r"f0|\(")].sum() / 5
    assert fit.emmeans("f0").table["estimate"][0] == pytest.approx(fit.coef.iloc[0] + others)


def test_verdicts_allow_for_overdispersion():
    counts, quasi = (
        fr.glm("Days ~ Eth + Sex + Lrn", QUINE, f) for f in ("poisson", "quasipoisson")
    )
    with pytest.warns(fr.FeatreportWarning, match="overdispersed.*show no difference"):
        pairs = counts.emmeans("Sex").pairs()
    assert pairs.table["p_value"][0] < 0.001
    expected = quasi.summary().coefficients.iloc[2, 3]
    assert pairs.trusted_figures["p_value"][0] == pytest.approx(expected, rel=1e-4)
    assert "of 3 average effects on Days, 1 differs" in counts.avg_slopes().verdict
    assert "do not reject" in counts.hypothesis("SexM").verdict
    assert "significant at the 5% level: Eth." in fr.anova(counts, type=2).verdict


def test_a_verdict_on_slopes_agrees_with_the_t_test_where_rs_z_test_does_not():
    slopes = fr.lm("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 4]}).avg_slopes()
    assert slopes.table["p_value"][0] < 0.05 < slopes.fit.tidy()["p_value"][1]
    assert "no average effect" in slopes.verdict


def test_only_a_weak_lone_finding_is_put_down_to_chance():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(200, 9)), columns=list("abcdefghy"))
    noise = fr.lm("y ~ .", data).residuals
    for size, is_weak in [(0.16, True), (2, False)]:
        fit = fr.lm("y ~ .", data.assign(y=noise + size * data["a"]))
        assert (fit.tidy()["p_value"] < 0.05).sum() == 1
        assert ("chance alone" in fit.avg_slopes().verdict) == is_weak
        assert ("chance alone" in fr.report(fit).markdown()) == is_weak


def test_a_separated_or_searched_fit_gets_no_finding():
    separated = fr.glm("y ~ g", {"y": [0, 0, 0, 1, 0, 1], "g": list("aaabbb")}, "binomial")
    assert "mean nothing" in separated.emmeans("g").pairs().verdict
    assert "mean nothing" in separated.hypothesis("gb").verdict
    exact = fr.lm("y ~ g", {"y": [1, 2, 1, 2], "g": list("abab")})
    assert "mean nothing" in exact.avg_slopes().verdict
    assert "also chose" in fr.step(FIT).fit.avg_slopes().verdict


def test_an_interval_across_the_pole_of_an_inverse_link_is_open():
    fit = fr.glm("y ~ g", {"y": [1, 30, 2, 50], "g": list("aabb")}, "Gamma")
    table = fit.emmeans("g", type="response").table
    assert (table["conf_high"] == np.inf).all()
    assert ((table["conf_low"] > 0) & (table["conf_low"] < table["estimate"])).all()


def test_every_result_reports_plots_and_pickles():
    data = CARS.assign(g=np.array(["<b>x</b>", "$a_b^", "c"])[np.arange(32) % 3])
    fit = fr.glm("am ~ g + qsec", data, "binomial").with_vcov(cluster="carb")
    means = fit.emmeans("g", type="response")
    effects = [means, means.pairs(), fit.avg_slopes()]
    for result in [*effects, fit.hypothesis("g$a_b^ = gc"), fr.anova(fit, type=2)]:
        page = fr.report(result).html()
        assert "clustered by carb" in page
        assert "only 6 clusters" in page
        assert "<b>x" not in page
        assert json.loads(result.to_json())["verdict"] == result.verdict
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
    for result in effects:
        drawn = np.concatenate([line.get_xdata() for line in result.plot().axes[0].lines])
        assert np.isclose(drawn, result.trusted_figures["conf_high"][0]).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fr.anova(FIT, type=4), "type must be one of"),
        (lambda: fr.anova(FIT, FIT, type=2), "terms of one fit"),
        (lambda: fr.anova(FIT.update(". ~ . + I(2 * hp)"), type=3), "aliased"),
        (lambda: fr.anova(FIT.with_vcov(), type=2, test="LR"), "only a Wald test"),
        (lambda: FIT.hypothesis(), "needs equations"),
        (lambda: FIT.hypothesis("wtt = hp"), "Did you mean 'wt'"),
        (lambda: FIT.hypothesis("wt * hp = 1"), "must be linear"),
        (lambda: FIT.hypothesis("wt > hp"), "is an equation"),
        (lambda: FIT.hypothesis("wt ="), "term is missing"),
        (lambda: FIT.hypothesis("wt = wt"), "cancel out"),
        (lambda: FIT.hypothesis("wt = 1", "2 wt = 3"), "contradicts"),
        (lambda: FIT.update(". ~ . + I(2 * hp)").hypothesis("I(2 * hp)"), "Aliased"),
        (lambda: FIT.emmeans("cyls"), "Did you mean 'cyl'"),
        (lambda: FIT.emmeans("cyl", by="cyl"), "besides those of by"),
        (lambda: FIT.emmeans("cyl", at={"cyl": 5}), "never saw"),
        (lambda: FIT.emmeans("cyl", at={"wt": "heavy"}), "finite numbers"),
        (lambda: FIT.emmeans("wt").pairs(), "only one mean"),
        (lambda: FIT.emmeans("cyl").pairs("Tukey"), "Did you mean 'tukey'"),
        (lambda: FIT.update(". ~ log(wt)").emmeans("wt", at={"wt": -1}), "no finite value"),
        (lambda: FIT.update(". ~ hp + rank(wt)").avg_slopes(), r"rank\(wt\) depends on the other"),
        (lambda: FIT.update(". ~ 1").avg_slopes(), "needs a variable"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(fr.FeatreportError, match=message):
        call()


def test_a_multinomial_model_is_refused_clearly():
    fit = fr.glm("Age ~ Eth + Days", QUINE, "multinomial")
    calls = [
        fit.with_vcov,
        fit.avg_slopes,
        lambda: fit.emmeans("Eth"),
        lambda: fit.hypothesis("Days"),
    ]
    for call in calls:
        with pytest.raises(fr.FeatreportError, match="an equation for each class"):
            call()
