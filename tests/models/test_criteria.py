"""Akaike weights and Mallows' Cp. R's figures are from fixtures/record_advice.R."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr

R = json.loads((FIXTURES / "expected/advice.json").read_bytes())
BIRTHS = fr.load_dataset("birthwt")
CARS = fr.load_dataset("mtcars")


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
