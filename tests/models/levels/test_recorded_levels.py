"""Fits whose levels stay as codes, against fixtures/record_levels.R."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from parity import FIXTURES, run_call

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
R = json.loads((FIXTURES / "expected/levels.json").read_bytes())
PANEL = pd.DataFrame(R["data"])


@pytest.mark.parametrize("case", R["cases"], ids=lambda case: case["call"])
def test_the_fit_is_rs(case, route):
    fit = run_call(case["call"], PANEL)
    assert fit.design.coded
    assert (fit.rank, fit.iterations) == (case["rank"], case["iterations"])
    assert fit.coef.index[-1] == case["last_name"]
    # A baseline that runs off to infinity has almost no weight, which magnifies R's rounding.
    tolerance = 1e-7 if "rare_first" in case["call"] else 1e-9
    assert_allclose(fit.coef, np.array(case["coef"], float), tolerance, 1e-11)
    assert_allclose(fit.standard_errors, np.array(case["se"], float), tolerance)
    assert_allclose(fit.deviance, case["deviance"], 1e-11)
    assert_allclose(fit.hatvalues()[:12], case["hat"], tolerance)
    if "sums" in case:
        assert_allclose(fr.anova(fit).table["Sum Sq"], case["sums"], 1e-9)
    for name, choice in {"by_year": {"cluster": "year"}, "hc1": {"type": "HC1"}}.items():
        if name in case:
            errors = fit.with_vcov(**choice).standard_errors[fit.solution.kept]
            # sandwich squares the condition number: it misses even a variance of 0 by 1e-9.
            theirs = np.array(case[name], float)
            assert_allclose(np.nan_to_num(errors) ** 2, np.nan_to_num(theirs) ** 2, 1e-9, 1e-8)
    assert "matrix" not in vars(fit.design)


def test_the_recorded_cases_alias_dummies_as_well_as_numbers(route):
    def aliased(formula):
        coef = fr.lm(formula, PANEL).coef
        return coef.index[coef.isna()].tolist()

    assert aliased("y ~ g + size + x") == ["size"]
    assert aliased("y ~ size + x + g") == ["gf50"]
    assert len(aliased("y ~ x + g + market")) == 2
