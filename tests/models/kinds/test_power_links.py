"""`power()` links. R's answers are from fixtures/record_links.R."""

import json

import pytest
from numpy.testing import assert_allclose
from parity import FIXTURES

import featreport as fr

CASES = json.loads((FIXTURES / "expected/links.json").read_bytes())["cases"]
pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def fit_of(case):
    return fr.glm(case["formula"], fr.load_dataset(case["data"]), case["family"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["family"])
def test_the_fit_is_rs(case):
    fit = fit_of(case)
    assert fit.family.link == case["link"]
    assert_allclose(fit.summary().coefficients, case["coefficients"], rtol=1e-9)
    assert_allclose(fit.deviance, case["deviance"], rtol=1e-9)
    assert_allclose(fit.fitted, case["fitted"], rtol=1e-9)
    assert_allclose(fit.statsmodels.fittedvalues, case["fitted"], rtol=1e-9)


def test_the_exponent_is_not_rounded_as_its_name_is():
    trees = fr.load_dataset("trees")
    fit = fr.glm("Volume ~ Girth + Height", trees, "quasi", link="power(1/3)", variance="mu^2")
    for family, variance in ((str(fit.family), None), (fit.family, "mu^2")):
        again = fr.glm(fit.formula, trees, family, variance=variance)
        assert_allclose(again.coef, fit.coef, rtol=1e-12)  # R code has 15 digits


@pytest.mark.parametrize("link", ["power", "power(x)", "power(-1)", "power(1/0)", "power(1e999)"])
def test_a_bad_power_is_refused(link, mtcars):
    with pytest.raises(fr.FeatreportError, match=r"as in power\(1/3\)"):
        fr.glm("mpg ~ wt", mtcars, "Gamma", link=link)


@pytest.mark.live_r
def test_against_live_r():
    fits = list(map(fit_of, CASES))
    fr.assert_matches_r(*fits, fr.step(fits[1]), fr.cross_validate(fits[4]))
