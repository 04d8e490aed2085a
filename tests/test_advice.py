"""What we say about a fit is true. R's figures are from fixtures/record_advice.R."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main
from featreport.reporting.content import Tabulation, walk
from featreport.reporting.presentation import section_of

R = json.loads((Path(__file__).parents[1] / "fixtures/expected/advice.json").read_bytes())
QUINE, BIRTHS, CARS = map(fr.load_dataset, ("quine", "birthwt", "mtcars"))
DAYS = "Days ~ Eth + Sex + Age + Lrn"
LEAD = "The counts are overdispersed: they vary 13 times as much as a Poisson model allows."


def verdict(result):
    return section_of(result).verdict.text


def tables(result):
    return [block for block in walk(section_of(result).blocks) if isinstance(block, Tabulation)]


def column(result, header):
    table = next(each.table for each in tables(result) if header in each.table.headers)
    return {row[0]: row[table.headers.index(header)] for row in table.rows}


class TestOverdispersion:
    fit = fr.glm(DAYS, QUINE, "poisson")

    def test_a_fit_leads_with_it_and_counts_the_slopes_that_hold(self):
        assert self.fit.overdispersion == pytest.approx(R["quine"]["dispersion"])
        assert sum(p < 0.05 for p in R["quine"]["p"][1:]) == 1
        assert verdict(self.fit).startswith(f"{LEAD} Allowing for that, 1 of 6 slopes differs")
        shown = list(map(float, column(self.fit, "Std. error").values()))
        assert shown == pytest.approx(R["quine"]["se"], abs=5e-4)
        assert "overdispersed" in str(self.fit.summary()).removeprefix(self.fit.summary().printout)

    def test_tables_of_tests_use_the_quasi_family_and_warn(self):
        with pytest.warns(fr.FeatreportWarning, match="overdispersed"):
            table = fr.anova(self.fit)
        # R's quasi fit takes its dispersion from the last iteration's weights.
        assert table.corrected[1:] == pytest.approx(R["quine"]["anova"], rel=1e-3)
        assert verdict(table).startswith(f"{LEAD} Allowing for that, significant at the 5% level")
        for call in (fr.drop1, lambda fit: fr.add1(fit, "~ . + Eth:Sex")):
            with pytest.warns(fr.FeatreportWarning, match="overdispersed"):
                assert call(self.fit).verdict.startswith("The counts are overdispersed")

    @pytest.mark.parametrize("criterion", ["qaic", "qaicc"])
    def test_the_quasi_criteria_are_mumins(self, criterion):
        found = fr.best_subsets(DAYS, QUINE, family="poisson", criterion=criterion)
        row, expected = found.table.iloc[found.best], R["quine"][criterion]
        assert set(found.selected) == set(expected["terms"])
        assert [row[criterion], row["weight"]] == pytest.approx(
            [expected["value"], expected["weight"]]
        )

    def test_searches_allow_for_it_or_say_what_would(self):
        default = fr.best_subsets(DAYS, QUINE, family="poisson")
        assert default.criterion == "qbic"
        assert str(default).startswith(LEAD)
        with pytest.warns(fr.FeatreportWarning, match="overdispersed"):
            asked = fr.best_subsets(DAYS, QUINE, family="poisson", criterion="bic")
        assert len(asked.selected) == 4
        assert list(asked.allowing[1]) == default.selected
        with pytest.warns(fr.FeatreportWarning, match="overdispersed"):
            path = fr.step(self.fit)
        assert len(path.selected) == 4  # as in R
        assert set(path.allowing[1]) == set(R["quine"]["qaic"]["terms"])
        assert verdict(path).startswith(LEAD)

    def test_compare_ranks_and_tests_allowing_for_it(self):
        models = {"race": "Days ~ Eth", "sex": "Days ~ Eth + Sex", "all": DAYS}
        result = fr.compare(models, QUINE, family="poisson")
        assert (result.criterion, str(result)[: len(LEAD)]) == ("qaic", LEAD)
        assert result.table["aic"]["sex"] < result.table["aic"]["race"]
        assert result.table["qaic"]["sex"] > result.table["qaic"]["race"]
        pair = fr.compare(["Days ~ Eth", DAYS], QUINE, family="poisson")
        assert pair.table["p_value"].iloc[1] == pytest.approx(R["quine"]["eth_within_full"], 1e-3)

    @pytest.mark.parametrize("design", ["dense", "sparse", "grouped", "repeated rows", "rates"])
    def test_it_is_found_where_it_is_and_seldom_elsewhere(self, design):
        def alarms(spread, runs):
            found = 0
            for seed in range(runs):
                rng = np.random.default_rng(seed)
                x, size = rng.normal(size=150), rng.integers(2, 20, 150)
                mean = np.exp(0.5 * x + (-1 if design == "sparse" else 1))
                mean *= rng.gamma(1 / spread, spread, 150) if spread else 1
                data = {"x": x, "size": size, "y": rng.poisson(mean)}
                if design == "grouped":
                    data["y"] = rng.binomial(size, mean / (3 + mean))
                    fit = fr.glm("cbind(y, size - y) ~ x", data, "binomial")
                elif design == "rates":
                    data["y"] = rng.poisson(mean * size) / size
                    with warnings.catch_warnings(action="ignore"):
                        fit = fr.glm("y ~ x", data, "poisson", weights="size")
                elif design == "repeated rows":
                    table = pd.DataFrame({"x": x > 0, "y": data["y"]}).value_counts().reset_index()
                    if not spread:
                        table = pd.DataFrame({"x": x > 0, "y": rng.poisson(3, 150)})
                        table = table.value_counts().reset_index()
                    fit = fr.glm("y ~ x", table, "poisson", weights="count")
                else:
                    fit = fr.glm("y ~ x", data, "poisson")
                found += fit.overdispersion is not None
            return found / runs

        assert alarms(0, 250) <= 0.05
        assert alarms(2, 40) >= 0.9


class TestEvent:
    data = BIRTHS.assign(status=np.where(BIRTHS["low"] == 1, "case", "control"))

    @pytest.mark.parametrize(
        "labels",
        [
            ("case", "control"),
            ("Diseased", "Healthy"),
            ("died", "survived"),
            ("Diabetic", "Non-diabetic"),
            ("default", "no default"),
            ("abnormal", "normal"),
        ],
    )
    def test_it_asks_where_sorting_would_pick_the_non_event(self, labels):
        data = BIRTHS.assign(y=np.where(BIRTHS["low"] == 1, *labels))
        with pytest.raises(fr.FeatreportError, match=f"event='{labels[0]}'"):
            fr.glm("y ~ smoke", data, "binomial")
        fit = fr.glm("y ~ smoke", data, "binomial", event=labels[0])
        assert fit.coef.tolist() == pytest.approx(R["event"])

    @pytest.mark.parametrize("labels", [("yes", "no"), ("dead", "alive"), ("north", "east")])
    def test_otherwise_it_sorts_as_r_would_and_says_so(self, labels):
        fit = fr.glm("y ~ smoke", BIRTHS.assign(y=np.where(BIRTHS["low"], *labels)), "binomial")
        assert fit.event == labels[0]
        assert f'The event is "{labels[0]}"' in str(fit.summary())

    @pytest.mark.parametrize(
        ("left", "event"),
        [("low", 1), ("I(2 - low)", 1), ("I(1 - low)", "0"), ("I(low < 1)", False)],
    )
    def test_numbers_and_booleans_name_a_class_too(self, left, event):
        fit = fr.glm(f"{left} ~ smoke", BIRTHS, "binomial", event=event)
        assert fit.coef.tolist() == pytest.approx(R["event"])
        assert fit.update(". ~ . + age").event == fit.event

    def test_every_result_names_it(self):
        options = {"family": "binomial", "event": "case"}
        fit = fr.glm("status ~ smoke + lwt", self.data, **options)
        results = [
            fit,
            fr.anova(fit),
            fr.cross_validate(fit),
            fr.step(fit),
            fr.compare(["status ~ smoke", "status ~ lwt"], self.data, **options),
            fr.best_subsets("status ~ smoke + lwt", self.data, **options),
            fr.select("status ~ smoke + lwt", self.data, **options),
        ]
        for result in results:
            assert result.to_dict()["event"] == "case"
            assert 'The event is "case"' in section_of(result).answer.__repr__()
        assert "The event is status = case" in fr.report(fit).latex()
        assert 'I(status == "case") ~ smoke' in fr.report(fit).to_dict()["results"][0]["r_code"]

    def test_the_command_line_takes_it(self, tmp_path):
        self.data.to_csv(tmp_path / "d.csv", index=False)
        command = ["fit", str(tmp_path / "d.csv"), "status ~ smoke", "--family", "binomial"]
        assert "--event" in CliRunner().invoke(main, command).stderr
        assert (
            'The event is "case"' in CliRunner().invoke(main, [*command, "--event", "case"]).stdout
        )

    def test_three_classes(self):
        iris = fr.load_dataset("iris")
        with pytest.warns(fr.FeatreportWarning, match="all but the first are merged"):
            merged = fr.glm("Species ~ Sepal.Width", iris, "binomial")
        assert merged.event == "versicolor or virginica"
        assert "merged" in str(merged.summary())
        text = iris.astype({"Species": str})
        with pytest.raises(fr.FeatreportError, match="has 3 classes"):
            fr.glm("Species ~ Sepal.Width", text, "binomial")
        one = fr.glm("Species ~ Sepal.Width", text, "binomial", event="versicolor")
        assert one.coef.tolist() == pytest.approx(R["one_against_rest"])

    @pytest.mark.parametrize(
        ("formula", "family", "message"),
        [
            ("status ~ smoke", "binomial", "Did you mean 'case'"),
            ("low ~ smoke", "poisson", "applies to binomial"),
            ("cbind(low, 1 - low) ~ smoke", "binomial", "holds counts"),
        ],
    )
    def test_an_event_that_cannot_be(self, formula, family, message):
        with pytest.raises(fr.FeatreportError, match=message):
            fr.glm(formula, self.data, family, event="Case")


@pytest.mark.parametrize(
    ("name", "formula", "data", "options"),
    [
        ("lm", "mpg ~ hp * wt + factor(cyl) + qsec", CARS, {"criterion": "aicc"}),
        (
            "glm",
            "low ~ age + lwt + factor(race) + smoke + ht",
            BIRTHS,
            {"criterion": "aic", "family": "binomial"},
        ),
    ],
)
@pytest.mark.parametrize("best_only", [False, True])
def test_akaike_weights_are_dredges(name, formula, data, options, best_only):
    expected = dict(zip(*R["weights"][name].values(), strict=True))
    table = fr.best_subsets(formula, data, best_only=best_only, nbest=2, **options).table
    listed = [expected[" ".join(sorted(terms))] for terms in table["terms"]]
    assert table["weight"].tolist() == pytest.approx(listed, rel=1e-6)


def test_there_are_no_weights_where_the_subsets_are_too_many_to_sum():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(99, 26))).add_prefix("x")
    assert "weight" not in fr.best_subsets("x0 ~ .", data, best_only=True).table


def test_a_glms_cp_is_its_rank_for_the_full_model():
    full = fr.glm("low ~ age + lwt + factor(race) + smoke + ht + ui", BIRTHS, "binomial")
    assert fr.mallows_cp(full, full) == pytest.approx(8)
    assert fr.mallows_cp(full.update(". ~ lwt + ht"), full) == pytest.approx(R["cp"])
    for family in ("poisson", "Gamma", "quasipoisson"):
        table = fr.best_subsets("carb ~ wt + hp", CARS, family=family, criterion="cp").table
        assert table["mallows_cp"].iloc[-1] == pytest.approx(3)


@pytest.mark.parametrize(
    ("right", "with_ratio"),
    [
        ("smoke + factor(race)", ["smoke", "factor(race)2", "factor(race)3"]),
        ("smoke + ordered(race)", ["smoke"]),
        ("smoke + C(factor(race), contr.sum)", ["smoke"]),
        ("smoke + ns(lwt, 2) + poly(age, 2)", ["smoke"]),
        ("smoke + age + I(age^2)", ["smoke"]),
        ("0 + factor(race) + smoke", ["smoke"]),
        ("smoke * ui", ["smoke", "ui"]),
    ],
)
def test_only_a_comparison_has_an_odds_ratio(right, with_ratio):
    ratios = column(fr.glm(f"low ~ {right}", BIRTHS, "binomial"), "Odds ratio")
    assert [name for name, cell in ratios.items() if cell] == with_ratio


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("function", [fr.lm, fr.glm])
def test_a_report_gives_a_model_one_aic(function, criterion):
    path = fr.step(function("mpg ~ .", CARS), criterion=criterion)
    expected = getattr(fr, criterion.upper())(path.fit)
    assert float([*column(path, criterion.upper()).values()][-1]) == pytest.approx(expected, 1e-5)
    assert "AIC" not in tables(fr.drop1(fr.lm("mpg ~ wt", CARS)))[0].table.headers


def test_only_a_searched_model_is_said_to_be_and_it_shows_no_tests():
    assert "also chose" not in fr.report(fr.compare(["mpg ~ wt", "mpg ~ hp"], CARS)).markdown()
    path = fr.step(fr.lm("mpg ~ .", CARS))
    for result in (path, path.fit, fr.best_subsets("mpg ~ .", CARS)):
        assert column(result, "Estimate")
        assert not any("Std. error" in each.table.headers for each in tables(result))
    assert "also chose" in verdict(path.fit)


def test_features_in_random_order_are_not_called_ranked():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 6))).add_prefix("x")
    with pytest.warns(fr.FeatreportWarning):
        ranking = fr.mrmr("I(x0 + 2 * x1) ~ x1 + x2 + x3 + x4", data, n_features=3)
    assert "In rank order: x1. Picked at random:" in verdict(ranking)
    assert list(column(ranking, "Feature")) == ["1", "–"]
    assert [text.get_text() for text in ranking.plot().axes[0].texts] == ["x1"]


def test_an_interaction_has_one_row_however_it_is_written():
    result = fr.compare(["mpg ~ wt * factor(cyl)", "mpg ~ factor(cyl) * wt + hp"], CARS)
    rows = [row for each in tables(result) for row in each.table.rows if ":" in row[0][:15]]
    assert [row[0] for row in rows] == ["wt:factor(cyl)6", "wt:factor(cyl)8"]
    assert not any("–" in row for row in rows)


@pytest.mark.parametrize(
    "control", [{}, {"epsilon": 1e-15, "maxit": 50}, {"epsilon": 1e-20, "maxit": 200}]
)
@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("am ~ factor(gear)", "binomial"),
        ("am ~ wt + qsec", "binomial"),
        ("I(am * carb) ~ factor(gear)", "poisson"),
    ],
)
def test_separation_is_found_however_long_the_iteration_runs(formula, family, control):
    with pytest.warns(fr.FeatreportWarning):
        fit = fr.glm(formula, CARS, family, **control)
    assert fit.is_separated
    assert verdict(fit).startswith("Some rows are predicted perfectly")


def test_a_far_outlier_is_not_separation():
    data = pd.concat([BIRTHS, BIRTHS.iloc[:1].assign(lwt=1e4)])
    with pytest.warns(fr.FeatreportWarning, match="numerically 0 or 1"):
        assert not fr.glm("low ~ lwt", data, "binomial").is_separated


def test_close_calls_are_judged_by_paired_differences():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, 3)), columns=["x", "z", "e"])
    data["y"] = 0.16 * data["x"] + data["e"]
    result = fr.compare(["y ~ 1", "y ~ x"], data, criterion="cv")
    null = result.table.loc["y ~ 1"]
    assert null["delta_se"] < null["cv_se"] / 3
    losses = [(data["y"] - fr.cross_validate(fit).predictions) ** 2 for fit in result.fits.values()]
    assert null["delta_se"] == pytest.approx((losses[0] - losses[1]).sem())
    assert "too close" not in result.verdict
    assert "too close" not in fr.compare(["y ~ 1", "y ~ x"], data, criterion="adjr2").verdict
    close = fr.compare(["y ~ x", "y ~ x + z"], data).verdict
    assert close.endswith("too close to call. Use y ~ x, which is no larger.")


def test_a_timestamp_is_chosen_by_subsets_and_explained_by_lm():
    seconds = np.arange(300)
    noise = np.random.default_rng(0).normal(size=(2, 300))
    data = {"t": 1.7e9 + seconds, "z": noise[0], "y": 0.05 * seconds + noise[1]}
    found = fr.best_subsets("y ~ t + z", data)
    assert found.selected == ["t"]
    assert found.fit.coef["t"] == pytest.approx(np.polyfit(seconds, data["y"], 1)[0], 1e-6)
    assert verdict(fr.lm("y ~ t + z", data)).startswith("As in R, t gets no estimate")
    with pytest.warns(fr.FeatreportWarning, match="passes for a constant"):
        fr.step(fr.lm("y ~ t + z", data))


@pytest.mark.parametrize("noise", [0, 1e-13, 3e-11, 1e-9, 1e-6])
def test_everything_agrees_on_what_fits_exactly(noise):
    x = np.random.default_rng(0).normal(size=(3, 50))
    data = {"a": x[0], "b": x[1], "y": x[0] + x[1] + noise * x[2]}
    with warnings.catch_warnings(action="ignore"):
        full = fr.lm("y ~ a + b", data)
    calls = [
        lambda: fr.mallows_cp(full, full),
        lambda: fr.best_subsets("y ~ a + b", data, criterion="cp"),
        lambda: fr.step(full, criterion="cp"),
    ]
    assert full.is_exact == bool(full.warnings) == (noise < 1e-10)
    for call in calls:
        if full.is_exact:
            with pytest.raises(fr.FeatreportError, match="fits exactly"):
                call()
        else:
            call()
