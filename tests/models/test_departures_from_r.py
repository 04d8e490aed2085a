"""The deliberate differences that docs/coming-from-r.md lists."""

import numpy as np
import pytest

import featreport as fr


@pytest.mark.parametrize(
    "term",
    [
        "as.numeric(factor(carb))",
        "I((hp - mean(hp))^2)",
        "cut(hp, 3)",
        "as.numeric(interaction(gear, cyl))",
        "polym(wt, hp, degree = 2)",
        "I(wt / IQR(wt))",
        "I(scale(wt)^2)",
        "as.numeric(reorder(factor(carb), qsec))",
        "factor(am, labels = c('a', 'm'))",
    ],
)
def test_new_rows_are_transformed_as_the_old_were(mtcars, term):
    fit = fr.lm(f"mpg ~ {term}", mtcars)
    np.testing.assert_allclose(fit.predict(mtcars.tail(2)), fit.fitted.tail(2))


def test_robust_covariance_ignores_rows_of_zero_weight(mtcars, r_says):
    fit = fr.lm("mpg ~ wt + factor(cyl)", mtcars, weights="carb - 1")
    np.testing.assert_allclose(np.ravel(fit.vcov_hc()), r_says["robust_without_zeros"], rtol=1e-9)


def test_a_row_of_leverage_one_has_no_influence_measures(mtcars):
    fit = fr.lm("mpg ~ wt + factor(carb)", mtcars)
    for values in (fit.rstandard(), fit.rstudent(), fit.cooks_distance()):
        assert values.index[values.isna()].tolist() == ["Ferrari Dino", "Maserati Bora"]
    with pytest.raises(fr.FeatreportError, match="Ferrari Dino"):
        fit.vcov_hc("HC3")


def test_dropping_the_last_column_keeps_the_offset(mtcars, r_says):
    table = fr.drop1(fr.lm("mpg ~ 0 + wt + offset(qsec)", mtcars)).table
    assert table.at["wt", "RSS"] == pytest.approx(r_says["offset_only_rss"], rel=1e-12)


def test_add1_keeps_an_interaction_whose_label_is_reordered(mtcars):
    fit = fr.lm("mpg ~ wt:hp + hp + wt", mtcars)
    wider = fr.lm("mpg ~ wt * hp + qsec", mtcars)
    assert fr.add1(fit, "~ . + qsec").table.at["qsec", "RSS"] == pytest.approx(wider.deviance)


@pytest.mark.parametrize("rows", [4, 5])
def test_aicc_is_infinite_with_too_few_rows(mtcars, rows):
    # MuMIn gives Inf for five rows, but -31.3 for four: its correction turns negative.
    assert fr.AICc(fr.lm("mpg ~ wt + hp", mtcars.iloc[[0, 2, 4, 5, 7][:rows]])) == np.inf


def test_glm_explains_its_order_of_arguments(mtcars):
    with pytest.raises(fr.FeatreportError, match=r"glm\(formula, data, 'binomial'\)"):
        fr.glm("am ~ wt", "binomial", mtcars)


def test_integers_do_not_overflow():
    data = {"y": [1.0, 2.0, 4.0], "k": np.array([60_000, 70_000, 90_000], dtype=np.int32)}
    assert fr.lm("y ~ I(k * k)", data).model_matrix.iloc[0, 1] == 3.6e9


def test_separation_that_r_passes_over_is_reported():
    with pytest.warns(fr.FeatreportWarning, match="separation"):
        fit = fr.glm("low ~ factor(ptl)", fr.load_dataset("birthwt"), "binomial")
    assert "separation" in str(fit.summary())
    assert "separation" not in fit.summary().printout


@pytest.mark.parametrize("family", ["binomial", "quasibinomial"])
def test_an_iteration_that_runs_away_is_reported(family):
    """Large weights put R's starting values so far out that its steps overshoot without end."""
    births = fr.load_dataset("birthwt")
    formula, weights = "low ~ poly(lwt, 2, raw = TRUE) + factor(race) * smoke", [800] * 189
    with pytest.warns(fr.FeatreportWarning):
        wild = fr.glm(formula, births, family, weights=weights)
    assert "diverged" in str(wild.summary())
    sound = fr.glm(formula, births, family, weights=weights, start=[0] * 8)
    assert sound.deviance < wild.deviance
    assert not sound.warnings


def test_a_fit_that_the_user_cannot_start_does_not_run_away():
    births, formula = fr.load_dataset("birthwt"), "low ~ lwt + factor(race) * smoke"
    options = {"family": "binomial", "weights": [5000] * 189}
    plain = fr.glm(formula, births, "binomial")
    refit = fr.lasso(formula, births, rule=0, **options).fit
    np.testing.assert_allclose(refit.coef, plain.coef, rtol=1e-6)
    heavy = fr.glm(formula, births, start=[0] * 7, **options)
    errors = [fr.cross_validate(fit, folds=np.arange(189) % 3).overall for fit in (heavy, plain)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-6)


def test_a_refit_that_does_not_converge_is_reported(mtcars):
    fit = fr.glm("am ~ wt + hp", mtcars, "binomial", start=[18.8663, -8.08348, 0.03626], maxit=2)
    for work in (fr.anova, fr.drop1, type(fit).confint):
        with pytest.warns(fr.FeatreportWarning, match="did not converge"):
            work(fit)
