"""Verdicts that were once false, each on data of the kind that showed it."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sections import verdict

import featreport as fr
from featreport.reporting.charts.model_charts import coefficient_charts
from featreport.reporting.presentation import section_of

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")

BIRTHS = fr.load_dataset("birthwt")


def panel():
    rng = np.random.default_rng(0)
    firm = np.repeat(np.arange(120), 8)
    x, e = rng.normal(size=(2, 120))[:, firm] + rng.normal(size=(2, 960))
    columns = {"firm": firm, "year": np.tile(np.arange(8), 120), "row": np.arange(960)}
    return pd.DataFrame(
        {**columns, "trade": firm % 4, "x": x, "z": rng.normal(size=960), "y": x + e}
    )


@pytest.mark.parametrize(
    ("choice", "status"),
    [
        ({"cluster": "firm"}, "allowed for"),
        ({"cluster": "trade"}, "allowed for"),
        ({"cluster": ["year", "firm"]}, "allowed for"),
        ({"type": "NeweyWest"}, "allowed for"),
        ({"cluster": "year"}, "problem"),
        ({"cluster": "row"}, "problem"),
        ({"type": "NeweyWest", "order_by": "year"}, "problem"),
        ({"type": "NeweyWest", "lag": 0, "prewhite": False}, "problem"),
    ],
)
def test_a_covariance_must_cover_the_groups(choice, status):
    found = fr.lm("y ~ x", panel()).with_vcov(**choice).diagnose().findings["serial correlation"]
    assert found.status == status
    assert ("do not allow" in found.text) == (status == "problem")


@pytest.mark.parametrize(("cluster", "status"), [("block", "allowed for"), ("slot", "problem")])
def test_clusters_cover_a_series_only_as_long_stretches(cluster, status):
    x, e = np.random.default_rng(0).normal(size=(2, 400))
    day = np.arange(400)
    data = {"day": day, "block": day // 50, "slot": day % 50, "x": x}
    fit = fr.lm("y ~ x", {**data, "y": signal.lfilter([1], [1, -0.7], e)})
    assert fit.with_vcov(cluster=cluster).diagnose().findings["serial correlation"].status == status


def test_an_average_goes_by_the_tests_that_its_models_do():
    fit = fr.lm("y ~ x + z", panel()).with_vcov(cluster="trade")
    smaller = fit.update(". ~ . - x")
    average = fr.average(fr.compare([fit, smaller]), delta=1)
    assert "only 4 clusters" in average.verdict
    assert "clustered by trade" in average.verdict
    reach = fit.trusted_covariance.reaches(np.eye(3), 0.95)
    assert average.table["conf_high"].to_numpy() == pytest.approx(fit.estimates + reach)
    with pytest.raises(fr.FeatreportError, match="different kinds of standard error"):
        fr.average(fr.compare([fit, smaller.with_vcov("HC3")]))


@pytest.mark.parametrize("scale", [1, 100])
def test_a_table_of_frequencies_is_judged_by_its_cases(scale):
    cells = pd.MultiIndex.from_product([[0, 1], list("abc"), list("uv")], names=["y", "g", "h"])
    counts = np.array([300, 20, 150, 90, 400, 7, 100, 60, 50, 200, 130, 0]) * scale
    fit = fr.glm("y ~ g + h", cells.to_frame(index=False).assign(n=counts), "binomial", weights="n")
    assert fit.diagnose().findings["influence"].status == "ok"
    assert "outlier" not in verdict(fit)
    assert any(f"{counts.sum():,} cases" in block.text for block in section_of(fit).answer)


def test_chance_is_not_blamed_where_the_joint_test_is_clear():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(25):
        shared, noise = rng.normal(size=(2, 60))
        data = pd.DataFrame(rng.normal(size=(60, 8)) + shared[:, None], columns=list("abcdefgh"))
        fit = fr.lm("y ~ .", data.assign(y=noise + rng.choice([0, 0.8]) * shared))
        if (fit.tidy()["p_value"][1:] < 0.05).sum() == 1:
            is_clear = fit.glance()["p_value"].item() < 0.05
            for text in (verdict(fit), fit.avg_slopes().verdict):
                seen.add((is_clear, "chance alone" in text))
    assert {(True, False), (False, True)} <= seen
    assert (True, True) not in seen


def test_counts_whose_excess_a_negative_binomial_cannot_take():
    data = {"g": ["few"] * 40 + ["many"] * 10, "y": [0, 0, 0, 4] * 10 + [99, 101] * 5}
    poisson, negbin = (fr.glm("y ~ g", data, family) for family in ("poisson", "negbin"))
    assert negbin.theta == np.inf
    for fit in (poisson, negbin):
        assert "Refit with the quasipoisson" in verdict(fit)
        assert "vary no more" not in verdict(fit)
        assert "overdispersion" in fit.diagnose().problems
    assert "overdispersed" in fr.average(fr.compare([negbin, negbin.update(". ~ 1")])).verdict
    assert fr.best_subsets("y ~ g", data, family="negbin").criterion == "bic"


def test_means_name_their_exposure_and_take_another():
    given = fr.glm("ftv ~ factor(race)", BIRTHS, "poisson", offset="log(lwt)")
    written = fr.glm("ftv ~ factor(race) + offset(log(lwt))", BIRTHS, "poisson")
    totals = BIRTHS.groupby("race")[["ftv", "lwt"]].sum()
    for fit, usual in (
        (given, np.exp(np.log(BIRTHS["lwt"]).mean())),
        (written, BIRTHS["lwt"].mean()),
    ):
        assert f"lwt = {usual:.5g}" in fit.emmeans("race").verdict
        means = fit.emmeans("race", at={"lwt": 1000}, type="response")
        assert "lwt = 1000" in means.verdict
        rates = (totals["ftv"] / totals["lwt"]).to_numpy()
        assert means.table["estimate"].to_numpy() == pytest.approx(1000 * rates)


def test_robust_tests_of_underdispersed_counts_are_not_called_cautious():
    fit = fr.glm("I(1 - low) ~ lwt", BIRTHS, "poisson")
    assert "caution" in fit.diagnose().findings["overdispersion"].text
    assert "caution" not in fit.with_vcov("HC0").diagnose().findings["overdispersion"].text


def test_the_chart_counts_slopes_that_it_does_not_draw():
    x = np.random.default_rng(0).normal(size=(200, 31))
    fit = fr.lm("y ~ .", pd.DataFrame(x[:, :30]).add_prefix("x").assign(y=x.sum(axis=1)))
    assert coefficient_charts(fit)[0].finding.endswith("and 24 more.")


def test_the_chart_has_the_tables_profile_intervals():
    data = {"x": [0] * 10 + [1] * 10, "y": [1] + [0] * 9 + [1] * 5 + [0] * 5}
    fit = fr.glm("y ~ x", data, "binomial")
    assert fit.confint(method="wald").iloc[1, 0] < 0 < fit.confint().iloc[1, 0]
    assert coefficient_charts(fit)[0].finding == "Intervals that exclude zero: x."


@pytest.mark.parametrize("term", ["factor(pmin(ftv, 2))", "ftv + factor(pmin(ftv, 1))"])
def test_a_number_that_makes_levels_has_no_slope(term):
    with pytest.warns(UserWarning, match="no slope for ftv"):
        slopes = fr.glm(f"low ~ lwt + {term}", BIRTHS, "binomial").avg_slopes()
    assert slopes.table.set_index("term")["estimate"].isna().to_dict() == {
        "ftv": True,
        "lwt": False,
    }
