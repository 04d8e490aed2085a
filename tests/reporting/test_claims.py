"""A report claims no more than its result shows."""

import json

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES
from sections import column, tables, verdict

import featreport as fr

R = json.loads((FIXTURES / "expected/advice.json").read_bytes())
BIRTHS = fr.load_dataset("birthwt")
CARS = fr.load_dataset("mtcars")


@pytest.mark.parametrize(
    ("right", "with_ratio"),
    [
        ("smoke + factor(race)", ["smoke", "2", "3"]),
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
    both = fr.compare(["mpg ~ wt * factor(cyl)", "mpg ~ factor(cyl) * wt + hp"], CARS)
    rows = next(each for each in tables(both) if each.table.headers[0] == "Term").table.rows
    [at] = [at for at, row in enumerate(rows) if "×" in row[0]]
    assert [row[0] for row in rows[at : at + 4]] == ["wt × cyl", "6", "8", "hp"]
    assert "–" not in rows[at + 1] + rows[at + 2]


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
