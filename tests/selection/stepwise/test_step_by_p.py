"""`step` by p-value. olsrr's paths are from fixtures/record_step_by_p.R."""

import json

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr

SEARCHES = json.loads((FIXTURES / "expected/step_by_p.json").read_bytes())["searches"]


@pytest.mark.parametrize(
    "case", SEARCHES, ids=lambda c: f"{c['data']}-{c['direction']}-{c['p_enter']}"
)
def test_the_path_is_olsrrs(case):
    fit = fr.lm(case["formula"], fr.load_dataset(case["data"]))
    found = fr.step(fit, **{key: case[key] for key in ("direction", "p_enter", "p_remove")})
    assert found.table["step"].tolist()[1:] == case["steps"]
    assert 1 - found.table["rss"][1:].to_numpy() / fit.null_deviance == pytest.approx(
        case["r_squared"]
    )


def test_directions_follow_the_thresholds_given(mtcars):
    fit = fr.lm("mpg ~ .", mtcars)
    assert fr.step(fit, p_enter=0.05).direction == "both"
    assert fr.step(fit, p_enter=0.05).start == "mpg ~ 1"
    backward = fr.step(fit, criterion="p")
    assert (backward.direction, backward.p_remove, backward.start) == ("backward", 0.1, fit.formula)


def test_a_scope_is_kept_to(mtcars):
    found = fr.step(fr.lm("mpg ~ drat", mtcars), scope=("~ drat", "~ drat + wt * hp"), p_enter=0.05)
    assert found.table["step"].tolist() == ["Start", "+ wt", "+ hp", "+ wt:hp"]


@pytest.mark.parametrize("seed", range(10))
def test_the_search_ends_where_nothing_can_enter_or_leave(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(60, 5)) + rng.normal(size=(60, 1)), columns=[*"abcde"])
    data["g"] = rng.choice([*"uvw"], 60)
    data["y"] = rng.poisson(np.exp(0.2 * data["a"] - 0.2 * data["b"] + 0.4 * (data["g"] == "u")))
    full = fr.lm("y ~ a + b + c + d + e + g", data)
    chosen = fr.step(full, p_enter=0.2, p_remove=0.25).fit
    assert (fr.drop1(chosen, test="F").table["Pr(>F)"].dropna() <= 0.25).all()
    assert (fr.add1(chosen, full.formula, test="F").table["Pr(>F)"].dropna() >= 0.2).all()


def test_overdispersed_counts_are_allowed_for():
    found = fr.step(fr.glm("Days ~ .", fr.load_dataset("quine"), "poisson"), p_remove=0.1)
    assert found.verdict.startswith("The counts are overdispersed")
    assert found.test == "F"
    assert "Sex" not in found.selected


def test_an_aliased_term_leaves_first(mtcars):
    found = fr.step(fr.lm("mpg ~ wt + hp + I(2 * wt)", mtcars), p_remove=0.1)
    assert found.table["step"].tolist() == ["Start", "- I(2 * wt)"]


def test_it_prints_and_reports(mtcars):
    found = fr.step(fr.lm("mpg ~ .", mtcars), p_enter=0.05)
    assert "enter below 0.05 and leave above 0.1" in str(found)
    assert json.loads(found.to_json())["selected"] == ["wt", "cyl"]
    assert "+ cyl" in fr.report(found).markdown()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p_enter": 0.2, "p_remove": 0.1}, "must not exceed"),
        ({"p_enter": 5}, "between 0 and 1"),
        ({"p_enter": 0.05, "criterion": "bic"}, "no other criterion"),
    ],
)
def test_bad_options(mtcars, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.step(fr.lm("mpg ~ wt", mtcars), **options)
