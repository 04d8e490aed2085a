import pickle

import numpy as np
import pytest

import featreport as fr
from featreport.models.inference.anova import nested_test

PAIR = ["Temp ~ Wind", "Temp ~ Wind + log(Ozone)"]


def test_formulas_go_on_common_rows_and_the_column_is_named(air):
    result = fr.compare(PAIR, air)
    assert result.table["nobs"].tolist() == [116, 116]
    assert "37 rows were dropped for missing values (Ozone: 37)" in str(result)
    assert result.table["aic"].iloc[0] == fr.AIC(fr.lm(PAIR[0], air.dropna(subset="Ozone")))
    assert pickle.loads(pickle.dumps(result)).best == PAIR[1]


@pytest.mark.parametrize("second_table", [lambda d: d, lambda d: d.dropna(subset="Ozone")])
def test_fits_on_different_rows_are_refitted(air, second_table):
    fits = {"small": fr.lm(PAIR[0], air), "large": fr.lm(PAIR[1], second_table(air))}
    with pytest.warns(fr.FeatreportWarning, match="116 rows"):
        result = fr.compare(fits)
    assert result.best == "large"
    np.testing.assert_allclose(result.table["aic"], fr.compare(PAIR, air).table["aic"])


def test_fits_whose_rows_cannot_be_matched_are_refused(air):
    renumbered = air.dropna().reset_index(drop=True)
    with pytest.raises(fr.FeatreportError, match="different data"):
        fr.compare([fr.lm(PAIR[0], air), fr.lm(PAIR[1], renumbered)])


@pytest.mark.parametrize(
    ("make", "criterion", "reason"),
    [
        (lambda d: fr.lm("log(carb) ~ hp", d), "aic", "different responses"),
        (lambda d: fr.lm("carb ~ hp", d.assign(carb=d["carb"] * 2)), "aic", "different responses"),
        (lambda d: fr.glm("carb ~ hp", d, "poisson"), "bic", "density"),
        (lambda d: fr.glm("carb ~ hp", d, "quasipoisson"), "aic", "no likelihood"),
        (lambda d: fr.glm("carb ~ hp", d, "Gamma"), "adj_r_squared", "deviance"),
        (lambda d: fr.lm("carb ~ hp - 1", d), "adj_r_squared", "intercept"),
        (lambda d: fr.lm("carb ~ wt", d, weights="gear"), "mallows_cp", "weights"),
    ],
)
def test_no_winner_where_a_ranking_would_mislead(mtcars, make, criterion, reason):
    result = fr.compare([fr.lm("carb ~ hp", mtcars), make(mtcars)], criterion=criterion)
    assert result.best is None
    assert reason in result.verdict
    assert result.table["delta"].isna().all()
    assert result.table["r_squared"].notna().all()


def test_densities_of_one_response_are_ranked(mtcars):
    fits = {name: fr.glm("mpg ~ wt", mtcars, name) for name in ("gaussian", "Gamma")}
    assert fr.compare(fits).best == min(fits, key=lambda name: fr.AIC(fits[name]))


def test_cp_uses_the_union_of_terms_unless_told(mtcars):
    formulas = ["mpg ~ wt + factor(cyl)", "mpg ~ hp"]
    small = fr.lm(formulas[0], mtcars)
    for given, full in ((None, "mpg ~ wt + factor(cyl) + hp"), ("mpg ~ .", "mpg ~ .")):
        expected = small.deviance / fr.lm(full, mtcars).summary().sigma ** 2 - 32 + 2 * 4
        assert fr.compare(formulas, mtcars, full=given).table["mallows_cp"].iloc[
            0
        ] == pytest.approx(expected)


def test_halds_cement_has_the_published_cp():
    cement = fr.load_dataset("cement")
    assert round(fr.mallows_cp(fr.lm("y ~ x1 + x2", cement), fr.lm("y ~ .", cement)), 2) == 2.68


def test_deltas_weights_and_nested_tests(mtcars, r_says):
    formulas = ["mpg ~ wt", "mpg ~ poly(wt, 2)", "mpg ~ wt + hp + factor(cyl)", "mpg ~ qsec + drat"]
    table = fr.compare(formulas, mtcars, criterion="bic").table
    np.testing.assert_allclose(table["delta"], table["bic"] - table["bic"].min())
    np.testing.assert_allclose(table["weight"] / table["weight"].max(), np.exp(-table["delta"] / 2))
    assert table["weight"].sum() == pytest.approx(1)
    assert table["versus"].fillna("").tolist() == ["", "mpg ~ wt", "mpg ~ wt", ""]
    counts = fr.compare(
        ["breaks ~ wool", "breaks ~ ."], fr.load_dataset("warpbreaks"), family="poisson"
    )
    ours = [table["p_value"].iloc[2], nested_test(*counts.fits.values())[2]]
    np.testing.assert_allclose(ours, r_says["nested"], rtol=1e-9)


def test_cross_validated_error_is_on_shared_folds(mtcars):
    result = fr.compare(["mpg ~ wt", "mpg ~ wt + hp"], mtcars, criterion="cv", folds=4, seed=3)
    alone = [fr.cross_validate(fit, folds=4, seed=3).mse for fit in result.fits.values()]
    np.testing.assert_allclose(result.table["cv_error"], alone)
    assert result.best == "mpg ~ wt + hp"


def test_rounding_error_does_not_break_a_tie(mtcars):
    formulas = ["mpg ~ wt", "mpg ~ I(3 * wt + 1)", "mpg ~ I(wt / 7)", "mpg ~ wt + I(0 * hp + 1)"]
    for criterion in ("aic", "cv", "adj_r_squared", "mallows_cp"):
        for order in (formulas, formulas[::-1]):
            result = fr.compare(order, mtcars, criterion=criterion)
            assert result.best == order[0]
            assert "ties with it" in result.verdict


def test_terms_of_one_name_but_other_values_are_not_nested(mtcars):
    other = mtcars.assign(wt=mtcars["qsec"])
    result = fr.compare([fr.lm("mpg ~ log(wt)", mtcars), fr.lm("mpg ~ log(wt) + am", other)])
    assert "p_value" not in result.table
    assert "Cp may mislead" in str(result)


@pytest.mark.parametrize(
    ("make", "options", "note"),
    [
        (lambda d: fr.lm("mpg ~ 0 + wt", d), {}, "R² values do not compare"),
        (lambda d: fr.lm("mpg ~ hp", d, weights="gear"), {}, "different weights"),
        (lambda d: fr.glm("mpg ~ hp", d, "Gamma"), {"folds": 4}, "mean squared error for all"),
        (lambda d: fr.lm("mpg ~ hp", d), {"full": "mpg ~ qsec"}, "does not contain every model"),
    ],
)
def test_columns_that_do_not_compare_are_pointed_out(mtcars, make, options, note):
    result = fr.compare([fr.lm("mpg ~ wt", mtcars), make(mtcars)], **options)
    assert result.best is not None
    assert note in " ".join(result.notes)


def test_rows_outside_a_subset_are_counted(mtcars):
    fits = [fr.lm("mpg ~ wt", mtcars, subset=rows) for rows in ("1:20", "13:32")]
    with pytest.warns(fr.FeatreportWarning, match="8 rows that all share. 12 rows .* outside"):
        fr.compare(fits)


def test_too_few_rows_give_no_test_and_no_infinite_margin(mtcars):
    formulas = ["mpg ~ wt", "mpg ~ wt + hp + qsec"]
    assert "p_value" not in fr.compare(formulas, mtcars.head(4)).table
    assert "No other model has" in fr.compare(formulas, mtcars.head(5), criterion="aicc").verdict


def test_no_model_is_lost_to_a_repeated_name(mtcars):
    with pytest.raises(fr.FeatreportError, match="names must differ"):
        fr.compare({1: "mpg ~ wt", "1": "mpg ~ hp"}, mtcars)


def test_it_prints_in_the_code_page_of_windows(air):
    assert str(fr.compare(PAIR, air, folds=3)).encode("cp1252")


def test_overdispersed_counts_are_pointed_out(mtcars):
    breaks = fr.load_dataset("warpbreaks")
    formulas = ["breaks ~ wool", "breaks ~ wool + tension"]
    # R's summary of the larger quasipoisson fit gives a dispersion of 4.26.
    assert "vary 4.3 times" in str(fr.compare(formulas, breaks, family="poisson"))
    assert not fr.compare(formulas, breaks, family="quasipoisson", criterion="cp").overdispersion
    assert not fr.compare(["carb ~ 1", "carb ~ hp"], mtcars, family="poisson").overdispersion
    assert not fr.compare(
        ["am ~ 1", "am ~ hp"], mtcars, family="binomial", weights="gear"
    ).overdispersion


def test_a_constant_response_has_no_winner(mtcars):
    with pytest.warns(fr.FeatreportWarning, match="perfect fit"):
        result = fr.compare(["k ~ wt", "k ~ hp"], mtcars.assign(k=0.1), criterion="cv")
    assert result.best is None
