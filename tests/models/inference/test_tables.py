"""anova, drop1 and add1 print as in R, and other figures that R recorded."""

import numpy as np
import pytest
from parity import r_numbers

import featreport as fr


@pytest.fixture
def fits(mtcars):
    return (
        fr.lm("mpg ~ wt", mtcars),
        fr.lm("mpg ~ wt + hp + factor(cyl)", mtcars),
        fr.glm("breaks ~ wool + tension", fr.load_dataset("warpbreaks"), "poisson"),
        fr.glm("Volume ~ Girth + Height", fr.load_dataset("trees"), "Gamma", link="log"),
    )


def test_printed_tables(fits, r_says):
    small, large, counts, gamma = fits
    tables = {
        "lm_pair": fr.anova(small, large),
        "lm_three": fr.anova(small, large, small.update(". ~ hp")),
        "lm_chisq": fr.anova(small, large, test="Chisq"),
        "lm_drop": fr.drop1(large),
        "lm_drop_chisq": fr.drop1(large, test="Chisq", k=np.log(32)),
        "lm_drop_scope": fr.drop1(large, ["hp"], test="F"),
        "lm_add": fr.add1(small, "~ .*hp + qsec", test="F"),
        "lm_add_chisq": fr.add1(large, "~ .^2", test="Chisq"),
        "glm_pair": fr.anova(counts.update(". ~ wool"), counts),
        "glm_rao": fr.anova(counts, test="Rao"),
        "glm_pair_rao": fr.anova(counts.update(". ~ wool"), counts, test="Rao"),
        "glm_drop": fr.drop1(counts),
        "glm_drop_bic": fr.drop1(counts, k=np.log(54)),
        "glm_drop_rao": fr.drop1(counts, test="Rao"),
        "glm_add": fr.add1(counts, "~ .^2", test="LRT"),
        "gamma_pair": fr.anova(gamma.update(". ~ Girth"), gamma),
        "gamma_chisq": fr.anova(gamma, test="Chisq"),
        "gamma_drop": fr.drop1(gamma, test="Chisq"),
        "gamma_add": fr.add1(gamma, "~ .^2", test="F"),
        "gamma_add_rao": fr.add1(gamma, "~ .^2", test="Rao"),
    }
    assert {name: str(table) for name, table in tables.items()} == r_says["tables"]


def test_other_figures(fits, mtcars, r_says):
    _, large, counts, gamma = fits
    faithful = fr.lm("eruptions ~ waiting", fr.load_dataset("faithful"))
    ours = {
        "aicc": [fr.AICc(fit) for fit in (large, counts, gamma)],
        "tail": [*faithful.tidy()["p_value"], *counts.tidy()["p_value"][1:]],
        "wald": counts.confint(0.9, method="wald"),
        "partial": counts.resid("partial").head(3),
        "mean_interval": large.predict(mtcars.head(3), interval="confidence", level=0.9),
    }
    assert min(r_says["tail"]) < 1e-99
    for name, values in ours.items():
        np.testing.assert_allclose(np.ravel(values, order="F"), r_says[name], rtol=1e-9)


def test_anova_refuses_fits_that_cannot_be_compared(air):
    first = fr.lm("Temp ~ Wind", air)
    for other, message in [
        (fr.lm("Temp ~ Ozone", air), "different rows"),
        (fr.lm("log(Temp) ~ Wind", air), "different responses"),
        (fr.glm("Temp ~ Wind", air, "poisson"), "one kind"),
        (fr.lm("Temp ~ Wind", air, weights="Day"), "different weights"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            fr.anova(first, other)


def test_the_names_of_far_tails_are_not_rounded_to_100(mtcars, r_says):
    assert list(fr.lm("mpg ~ wt", mtcars).confint(0.9999)) == r_says["interval_names"]


def test_augment_with_zero_weights_is_brooms(mtcars, r_says):
    table = fr.lm("mpg ~ wt + factor(cyl)", mtcars, weights="carb - 1").augment()
    for name, values in r_says["augmented"].items():
        ours = table[name.replace("std.", "std_")]
        np.testing.assert_allclose(ours, r_numbers(values), rtol=1e-9)


def test_statsmodels_results_of_an_lm_have_influence(mtcars, r_says):
    weighted = fr.lm("mpg ~ wt + factor(cyl)", mtcars, weights="carb - 1")
    cooks = weighted.statsmodels.get_influence().summary_frame()["cooks_d"]
    np.testing.assert_allclose(cooks, r_says["cooks"], rtol=1e-9)
    outliers = fr.lm("mpg ~ wt + hp + factor(cyl)", mtcars).statsmodels.outlier_test()
    assert outliers["bonf(p)"].min() == pytest.approx(r_says["outlier"], rel=1e-9)


def test_the_arrays_of_a_fit_are_read_only(mtcars):
    fit = fr.lm("mpg ~ wt", mtcars)
    for array in (fit.estimates, fit.eta, fit.mu):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_wald_intervals_of_an_lm_are_confint_default(mtcars, r_says):
    ends = fr.lm("mpg ~ wt", mtcars).confint(method="wald")
    np.testing.assert_allclose(np.ravel(ends, order="F"), r_says["wald_lm"], rtol=1e-9)


def test_a_glm_with_no_noise_has_no_profile():
    with pytest.warns(fr.FeatreportWarning, match="no bound"):
        assert fr.glm("y ~ 1", {"y": [0.0] * 5}).confint().isna().all(axis=None)
