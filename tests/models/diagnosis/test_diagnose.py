"""`fit.diagnose()`. R's statistics are from fixtures/record_diagnosis.R."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES
from scipy import signal
from sections import verdict

import featreport as fr
from featreport.models.diagnosis import curvature
from featreport.models.diagnosis.working import WorkingRegression
from featreport.reporting.content import Gallery, Tabulation, walk
from featreport.reporting.presentation import section_of

R = json.loads((FIXTURES / "expected/diagnosis.json").read_bytes())
BOSTON, QUINE, CARS = map(fr.load_dataset, ("Boston", "quine", "mtcars"))
DAYS = "Days ~ Eth + Sex + Age + Lrn"


def sound(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "z", "e"])
    return data.assign(y=data["x"] + data["e"])


@pytest.mark.parametrize("case", R["models"], ids=lambda case: case["data"])
def test_statistics_are_rs(case):
    model, family = (case["formula"], fr.load_dataset(case["data"])), case.get("family")
    tests = (fr.glm(*model, family) if family else fr.lm(*model)).diagnose().tests.set_index("test")
    form = "deviance" if family else "t"
    expected = {f"Square of {term} ({form})": pair for term, pair in case["squares"].items()}
    expected.pop("Square of chas (t)", None)  # it is aliased, so car's figure tests no square
    # Under R 4.5, which recorded these, car tests a glm's likelihood residuals.
    kind = "likelihood" if family else "studentised"
    expected[f"Largest {kind} residual (Bonferroni)"] = case["outlier"]
    if not family:
        expected |= {
            "RESET (F)": case["reset"],
            "Breusch-Pagan": case["bp"],
            "Breusch-Godfrey": case["bg"],
        }
    for name, pair in expected.items():
        assert tests.loc[name, ["statistic", "p_value"]].tolist() == pytest.approx(
            pair, rel=1e-6
        ), name
    figures = {f"GVIF of {term}": value for term, value in (case["vif"] or {}).items()}
    figures["Largest Cook's distance"] = case["cook"]
    assert tests["statistic"][list(figures)].to_dict() == pytest.approx(figures, rel=1e-8)


def test_boston_bends():
    found = fr.lm("medv ~ .", BOSTON).diagnose()
    assert found.problems == ["curvature", "unequal variance", "serial correlation"]
    assert "runs of rows that share zn" in found.table["finding"]["serial correlation"]  # towns
    assert "I(rm^2)" in found.table["advice"]["curvature"]
    assert "lstat" in found.table["finding"]["curvature"]


@pytest.mark.parametrize(
    ("name", "formula", "change", "mended"),
    [
        ("ToothGrowth", "len ~ supp * dose", "factor(dose)", "len ~ supp * factor(dose)"),
        ("hills", "time ~ dist + climb", "I(climb^2)", "time ~ dist + climb + I(climb^2)"),
        ("women", "weight ~ height", "I(height^2)", "weight ~ height + I(height^2)"),
        ("faithful", "eruptions ~ waiting", "ns(waiting, 3)", "eruptions ~ ns(waiting, 3)"),
        (
            "CO2",
            "uptake ~ Type + Treatment + conc",
            "log(conc)",
            "uptake ~ Type + Treatment + log(conc)",
        ),
    ],
)
def test_the_advice_for_a_curve_suits_the_term(name, formula, change, mended):
    data = fr.load_dataset(name)
    fit = fr.lm(formula, data)
    assert change in fit.diagnose().table["advice"]["curvature"]
    assert fr.BIC(fr.lm(mended, data)) < fr.BIC(fit)


def test_the_gain_of_a_logarithm_is_that_of_a_refit():
    fit, logged = (
        fr.lm(f"medv ~ rm + {x}", BOSTON, weights="rad") for x in ("lstat", "log(lstat)")
    )
    gain = curvature._gain_of_log(WorkingRegression(fit), 2)
    assert gain == pytest.approx(1 - logged.deviance / fit.deviance)


def test_the_evidence_is_about_the_row_that_is_named():
    found = fr.lm("time ~ .", fr.load_dataset("hills")).diagnose().table.loc["influence"]
    assert "Knock Hill" in found["finding"]  # Bens of Jura has the largest Cook's distance
    assert found["statistic"] == pytest.approx(7.610845)  # car::outlierTest


def test_counts():
    found = fr.glm(DAYS, QUINE, "poisson").diagnose()
    assert found.problems == ["overdispersion", "excess zeros"]
    figures = found.table["statistic"]
    assert figures["overdispersion"] == pytest.approx(R["quine"]["pearson"])
    assert figures["excess zeros"] == pytest.approx(9 - R["quine"]["zeros"])
    quasi = fr.glm(DAYS, QUINE, "quasipoisson").diagnose()
    assert (quasi.problems, quasi.table["status"]["overdispersion"]) == ([], "allowed for")


def test_the_negative_binomial_mends_those_counts():
    found = fr.glm(DAYS, QUINE, "negbin").diagnose()
    assert (found.problems, found.table["status"]["overdispersion"]) == ([], "allowed for")
    zeros = found.table["statistic"]["excess zeros"]
    assert zeros == pytest.approx(9 - R["quine"]["negbin_zeros"], rel=1e-6)


def test_a_multinomial_model_is_not_passed_as_sound():
    found = fr.glm("Age ~ Days", QUINE, "multinomial").diagnose()
    assert found.verdict.startswith("Nothing could be checked.")
    assert set(found.table["status"]) == {"not tested"}


def test_slight_flaws_in_many_rows_are_no_problem():
    data = sound(200_000)
    noise = signal.lfilter([1], [1, -0.05], data["e"]) * np.exp(0.03 * data["x"])
    found = fr.lm("y ~ x", data.assign(y=data["x"] + 0.03 * data["x"] ** 2 + noise)).diagnose()
    assert (
        found.table["p_value"][["curvature", "unequal variance", "serial correlation"]] < 1e-9
    ).all()
    assert found.problems == []


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_quick_pass_over_many_rows_gives_the_same_statistics(family, monkeypatch):
    data = sound(30_000).assign(
        y=lambda d: np.floor(np.exp(d["y"] / 3)), w=lambda d: 1 + d.index % 3
    )
    fit = fr.glm("y ~ x + I(z + 50) + I(as.numeric(z > 1))", data, family, weights="w")
    quick = fit.diagnose().tests
    monkeypatch.setattr(curvature, "_MOST_ROWS_IN_FULL", len(data))
    pd.testing.assert_frame_equal(quick, fit.diagnose().tests, rtol=1e-8)


def test_sound_models_seldom_fail():
    assert (
        sum(bool(fr.lm("y ~ x + z", sound(80, seed)).diagnose().problems) for seed in range(100))
        <= 5
    )


def test_unequal_variance_is_not_taken_for_a_curve():
    fits = (fr.lm("I(x + e * exp(x)) ~ x", sound(seed=seed)) for seed in range(30))
    assert sum("curvature" in fit.diagnose().problems for fit in fits) <= 1


@pytest.mark.parametrize("keys", [["y"], ["x"], ["e"], ["g", "y"], ["near"], ["level"]])
@pytest.mark.parametrize("keeps_key", [True, False])
def test_sorting_raises_no_alarm(keys, keeps_key):
    data = sound(600).assign(g=np.arange(600) % 5, near=lambda d: d["e"] + d["z"] / 2)
    data = data.assign(level=(data["near"] * 4).round()).sort_values(keys)
    assert fr.lm("y ~ x", data if keeps_key else data[["x", "y"]]).diagnose().problems == []


def test_a_curve_in_a_sorted_predictor_is_not_serial_correlation():
    problems = fr.lm("I(y + x^2) ~ x", sound().sort_values("x")).diagnose().problems
    assert "curvature" in problems
    assert "serial correlation" not in problems


@pytest.mark.parametrize("time", [{}, {"when": pd.date_range("2020", periods=300)}])
def test_a_series_is_found_and_the_remedy_accepted(time):
    data = sound().assign(y=lambda d: d["x"] + signal.lfilter([1], [1, -0.6], d["e"]), **time)
    fit = fr.lm("y ~ x", data)
    assert fit.diagnose().problems == ["serial correlation"]
    assert fit.with_vcov("HC3").diagnose().problems == ["serial correlation"]
    assert fit.with_vcov("NeweyWest").diagnose().problems == []


@pytest.mark.parametrize("size", [5, 60])
def test_clusters_are_named(size):
    data = sound(30 * size).assign(site=np.arange(30 * size) // size)
    fit = fr.lm("y ~ x", data.assign(y=data["y"] + data["z"].to_numpy()[data["site"]]))
    assert 'cluster="site"' in fit.diagnose().table["advice"]["serial correlation"]


def test_a_slight_likeness_matters_in_large_groups():
    data = sound(6_000).assign(site=np.arange(6_000) // 200)
    effect, treated = (data[name].to_numpy()[data["site"]] for name in ("z", "x"))
    fit = fr.lm("y ~ treated", data.assign(y=data["e"] + effect / 3, treated=treated))
    found = fit.diagnose().table.loc["serial correlation"]
    assert found["size"] < 0.15
    assert (found["status"], 'cluster="site"' in found["advice"]) == ("problem", True)


def test_one_covariance_is_advised_for_two_problems():
    noise = signal.lfilter([1], [1, -0.7], sound(600)["e"])
    data = sound(600).assign(y=lambda d: noise * 1.5 ** d["x"], day=np.arange(600))
    found = fr.lm("y ~ x", data).diagnose()
    assert found.problems == ["unequal variance", "serial correlation"]
    assert str(found).count("with_vcov") == 1


def test_a_level_with_one_event_is_told_of_but_is_no_problem():
    data = sound().assign(g=lambda d: d.index < 12, y=lambda d: d["y"] > 0)
    data.loc[:11, "y"] = data.index[:12] == 0
    found = fr.glm("y ~ g", data, "binomial").diagnose().table.loc["influence"]
    assert (found["status"], "keeps the estimates finite" in found["finding"]) == ("minor", True)


def test_powers_and_interactions_are_not_collinearity():
    data = sound().assign(x=lambda d: d["x"] + 100)
    assert fr.lm("y ~ x * z + I(x^2)", data).diagnose().table["size"]["collinearity"] < 1.1
    assert "collinearity" in fr.lm("Employed ~ .", fr.load_dataset("longley")).diagnose().problems
    assert "collinearity" in fr.lm("y ~ x + I(2 * x)", data).diagnose().problems


class TestHeadline:
    def test_one_row_that_makes_the_slope(self):
        data = sound(40)[["z", "e"]]
        data.loc["slip"] = [12, 12]
        fit = fr.lm("e ~ z", data)
        assert fit.tidy()["p_value"][1] < 1e-6
        assert "One row, slip, changes the conclusions" in verdict(fit)
        assert "Without it, its slope does not differ" in verdict(fit)

    def test_a_row_that_alone_sets_the_slope(self):
        fit = fr.lm("y ~ x", {"x": [8] * 10 + [19], "y": [*np.sin(np.arange(10)), 9]})
        assert "Without it, no slope can be tested" in verdict(fit)

    def test_a_small_noisy_group(self):
        data = sound(400).assign(g=lambda d: d.index < 40)
        noise = data["e"] - data.groupby("g")["e"].transform("mean")
        fit = fr.lm("y ~ g", data.assign(y=np.where(data["g"], 6 * noise + 1.2, noise)))
        assert fit.tidy()["p_value"][1] < 0.01
        assert "Allowing for unequal variance, its slope does not differ" in verdict(fit)
        assert "change the conclusion for these slopes" in fr.report(fit).markdown()

    def test_unrelated_series_are_seldom_called_related(self):
        claims = naive = 0
        for seed in range(30):
            data = sound(seed=seed).apply(lambda column: signal.lfilter([1], [1, -0.85], column))
            fit = fr.lm("e ~ z", data.assign(day=np.arange(300)))
            naive += fit.tidy()["p_value"][1] < 0.05
            claims += "slope differs" in verdict(fit)
        assert claims <= 5 < 10 <= naive

    def test_slopes_that_are_clear_only_together(self):
        plants = fr.lm("weight ~ group", fr.load_dataset("PlantGrowth"))  # R's F has p = 0.016
        assert "at the 5% level. Tested together, they do." in verdict(plants)
        assert "together" not in verdict(fr.lm("e ~ x + z", sound()))

    def test_a_report_shows_the_checks(self):
        section = section_of(fr.lm("medv ~ .", BOSTON))
        blocks = list(walk(section.blocks))
        assert "a missed curve" in section.verdict.text
        assert any(
            b.table.rows[0][:2] == ("Curvature", "Problem")
            for b in blocks
            if isinstance(b, Tabulation)
        )
        captions = [chart.caption for b in blocks if isinstance(b, Gallery) for chart in b.charts]
        assert any(caption.startswith("The checks find a bend") for caption in captions)


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ 1", {}),
        ("mpg ~ 0", {}),
        ("mpg ~ 0 + offset(wt)", {}),
        ("mpg ~ 0 + factor(cyl) + wt", {}),
        ("mpg ~ factor(carb) * wt", {}),
        ("mpg ~ wt", {"subset": "1:3"}),
        ("mpg ~ wt", {"subset": "1:2"}),
        ("I(2 * wt) ~ wt", {}),
        ("mpg ~ wt + hp", {"weights": "am"}),
        ("am ~ factor(gear)", {"family": "binomial"}),
        ("cbind(carb, gear) ~ wt", {"family": "binomial", "weights": "am * 2"}),
        ("carb ~ wt + offset(log(hp))", {"family": "poisson", "weights": "qsec"}),
        ("mpg ~ wt", {"family": "inverse.gaussian"}),
        ("I(0 * am) ~ wt", {"family": "poisson"}),
    ],
)
def test_odd_models_get_every_row_and_no_nonsense(formula, options):
    fit = (fr.glm if "family" in options else fr.lm)(formula, CARS, **options)
    found = fit.diagnose()
    assert len(json.loads(found.to_json())["table"]) == 7
    assert "nan" not in str(found).lower()
    assert found.tests["statistic"].notna().all()
    assert section_of(found).verdict.text == found.verdict
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
