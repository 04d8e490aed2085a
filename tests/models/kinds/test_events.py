"""The class that a binomial model predicts. R's figures are from fixtures/record_advice.R."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from parity import FIXTURES

import featreport as fr
from featreport.cli import main
from featreport.reporting.presentation import section_of

R = json.loads((FIXTURES / "expected/advice.json").read_bytes())
BIRTHS = fr.load_dataset("birthwt")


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
