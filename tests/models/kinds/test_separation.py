"""Separation is found where it is, and only there."""

import pandas as pd
import pytest
from sections import verdict

import featreport as fr

BIRTHS = fr.load_dataset("birthwt")
CARS = fr.load_dataset("mtcars")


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
