"""Every result allows for overdispersed counts. R's figures are from fixtures/record_advice.R."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES
from sections import column, verdict

import featreport as fr

R = json.loads((FIXTURES / "expected/advice.json").read_bytes())
QUINE = fr.load_dataset("quine")
DAYS = "Days ~ Eth + Sex + Age + Lrn"
LEAD = "The counts are overdispersed: they vary 13 times as much as a Poisson model allows."


class TestOverdispersion:
    fit = fr.glm(DAYS, QUINE, "poisson")

    def test_a_fit_leads_with_it_and_counts_the_slopes_that_hold(self):
        assert self.fit.overdispersion == pytest.approx(R["quine"]["dispersion"])
        assert sum(p < 0.05 for p in R["quine"]["p"][1:]) == 1
        assert verdict(self.fit).startswith(f"{LEAD} Allowing for that, 1 of 6 slopes differs")
        shown = [float(cell) for cell in column(self.fit, "Std. error").values() if cell]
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
