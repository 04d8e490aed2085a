"""Transformed responses turned back, against fixtures/record_scales.R."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES, relative_error

import featreport as fr

pytestmark = pytest.mark.filterwarnings("error::featreport.FeatreportWarning")
R = json.loads((FIXTURES / "expected/scales.json").read_bytes())
SPRAYS = fr.load_dataset("InsectSprays").assign(
    y=lambda d: d["count"] + 1, p=lambda d: d["y"] / 30, n=30 + np.arange(1, 73) % 5
)


def means_of(left, family=None, **options):
    formula = f"{left} ~ spray"
    fit = fr.glm(formula, SPRAYS, family) if family else fr.lm(formula, SPRAYS, **options)
    return fit.emmeans("spray", type="response")


@pytest.mark.parametrize("case", R["forms"], ids=lambda c: f"{c['left']} {c.get('family', '')}")
def test_means_and_pairs_are_those_of_emmeans(case):
    means = means_of(case["left"], case.get("family"))
    pairs = means.pairs("none")
    assert relative_error(means.table.iloc[:, 1:], case["means"]) < 1e-9
    assert relative_error(pairs.table.iloc[:, 1:], case["pairs"]) < 1e-9
    assert "back-transformed mean" in means.verdict
    assert str(pickle.loads(pickle.dumps(means))) == str(means)
    if "printed" in case:
        assert str(means) == case["printed"]
        theirs = re.sub(r" Consider using\n.*estimates\.", "", case["printed_pairs"])
        assert str(pairs).rstrip() == theirs.rstrip()


@pytest.mark.live_r
def test_the_check_against_r_passes_for_every_form():
    means = [means_of(case["left"], case.get("family")) for case in R["forms"]]
    means += [means_of(left) for left in ("(y - 9)^3", "1/y", "y^2", "log(1/y)", "log(y^2, 3)")]
    check = fr.check_against_r(*means, *(each.pairs("holm") for each in means))
    assert check.ok, str(check)
    assert not check.unchecked


LAYERS = [
    *("log({} + 1)", "sqrt({})", "3 * sqrt(0.5 + {})", "({})^1.5", "7/({})", "log1p({})"),
    *("asinh({})", "log10(2 + {})", "I(({})^-0.5)", "np.sqrt({})", "exp(-({})/99)"),
    *("log(1000 + -log({}), 3)", "(scale(sqrt({})) + 9)"),
]


@pytest.mark.parametrize("seed", range(40))
def test_any_nest_of_steps_gives_back_the_value_of_a_group_that_does_not_vary(seed):
    rng, left = np.random.default_rng(seed), "y"
    for layer in rng.choice(LAYERS, rng.integers(1, 4)):
        left = layer.format(left)
    value = rng.uniform(2, 9)
    data = pd.DataFrame({"y": [value] * 5 + [*rng.uniform(2, 9, 15)], "g": np.repeat([*"abcd"], 5)})
    table = fr.lm(f"{left} ~ g", data).emmeans("g", type="response").table
    assert table["estimate"][0] == pytest.approx(value, rel=1e-6), left
    assert (
        (table["conf_low"] < table["estimate"]) & (table["estimate"] < table["conf_high"])
    ).all()


@pytest.mark.parametrize(
    "left", ["rank(y)", "abs(y - 5)", "sqrt(y) + sqrt(y + 1)", "(y - 5)^2", "1/(y - 5.5)", "log(y)"]
)
def test_what_cannot_be_turned_back_says_so(left):
    with pytest.warns(fr.FeatreportWarning, match="cannot be turned back"):
        means = means_of(left, functions={"log": np.cbrt})
    assert means.table.equals(means.fit.emmeans("spray").table)
    for text in (str(means), str(means.pairs()), means.verdict):
        assert f"{left} cannot be turned back" in text
        assert "back-transformed" not in text


def test_what_goes_back_part_of_the_way_says_how_far():
    with pytest.warns(fr.FeatreportWarning, match=r"rank\(y\) cannot be turned back"):
        means_of("log(rank(y))")
    assert "The units are those of y/10." in means_of("log(y/10)").verdict


@pytest.mark.parametrize("left", ["I(y/1000)", "I((y - 32) * 5/9)", "I(y/n)", "I(y > 9)"])
def test_a_response_in_other_units_stays_in_them(left):
    means = means_of(left)
    assert means.table.equals(means.fit.emmeans("spray").table)
    assert "back" not in str(means) + means.verdict


def test_a_binomial_outcome_coded_by_arithmetic_stays_a_probability():
    data = SPRAYS.assign(k=np.arange(72) % 3 // 2 - 1)
    means = fr.glm("I(k + 1) ~ spray", data, "binomial").emmeans("spray", type="response")
    assert means.table["estimate"].to_numpy() == pytest.approx(1 / 3)


def test_an_interval_stops_at_the_edge_of_what_the_response_can_be():
    assert means_of("1/y").table["conf_high"][0] == np.inf
    assert means_of("y^2").table["conf_low"][2] == 0
    fit = fr.lm("sqrt(dist) ~ speed", fr.load_dataset("cars"))
    means = fit.emmeans("speed", at={"speed": [-9, 9]}, type="response")
    assert "At speed = -9 the model predicts a value that sqrt(dist) cannot take" in means.verdict
