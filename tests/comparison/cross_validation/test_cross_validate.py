import numpy as np
import pytest

import featreport as fr

FORMULA = "mpg ~ wt + hp + factor(cyl)"
LABELS = np.arange(1, 33) % 4


@pytest.fixture
def logistic():
    return fr.glm("low ~ lwt + smoke + ht", fr.load_dataset("birthwt"), "binomial")


def test_figures_are_rs(mtcars, logistic, r_says):
    fit, classes = fr.lm(FORMULA, mtcars), fr.cross_validate(logistic, folds=np.arange(1, 190) % 5)
    ours = {
        "loo": fr.cross_validate(fit, folds="loo").mse,
        "loo_glm": fr.cross_validate(logistic, folds="loo").mse,
        "labelled": fr.cross_validate(fit, folds=LABELS).predictions,
        "spline": fr.cross_validate(fit.update(". ~ ns(hp, 3) + wt"), folds=LABELS).predictions,
        "brier": classes.brier,
        "deviance": classes.deviance,
        "auc": classes.auc,
    }
    for name, expected in r_says["validation"].items():
        np.testing.assert_allclose(ours[name], expected, rtol=1e-9, err_msg=name)


def test_closed_form_equals_refitting_with_weights_and_an_offset(mtcars):
    fit = fr.lm("mpg ~ wt + offset(qsec)", mtcars, weights="carb - 1")
    refits = [fit.update(data=mtcars.drop(car)).predict(mtcars)[car] for car in mtcars.index]
    np.testing.assert_allclose(fr.cross_validate(fit, folds="loo").predictions, refits)


def test_random_folds_are_seeded_stratified_and_repeated(logistic):
    result = fr.cross_validate(logistic, folds=5, repeats=3, seed=1)
    assert len(result.table) == 15
    assert result.table.equals(fr.cross_validate(logistic, folds=5, repeats=3, seed=1).table)
    assert result.mse != fr.cross_validate(logistic, folds=5, repeats=3, seed=2).mse
    assert np.ptp(np.bincount(result.assignments[2], logistic.response.y)) <= 1
    assert result.mse == pytest.approx(
        np.average(result.table["mse"], weights=result.table["nobs"])
    )


def test_groups_stay_whole(air):
    fit = fr.lm("Ozone ~ Wind", air)
    folds = fr.cross_validate(fit, folds=4, groups="Day").folds
    assert (folds.groupby(air["Day"]).nunique() == 1).all()
    assert fr.cross_validate(fit, folds=air["Month"]).table["fold"].tolist() == [5, 6, 7, 8, 9]


@pytest.mark.parametrize("folds", [4, "loo"])
def test_a_level_seen_in_one_fold_gets_the_average_effect_under_any_coding(mtcars, folds):
    terms = ("factor(carb)", "relevel(factor(carb), '8')", "ordered(carb)")
    first, *others = (
        fr.cross_validate(fr.lm(f"mpg ~ wt + {t}", mtcars), folds=folds) for t in terms
    )
    assert first.predictions.between(5, 35).all()
    for other in others:
        np.testing.assert_allclose(other.predictions, first.predictions)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 33}, "only 32 rows"),
        ({"folds": "LOO"}, "Did you mean 'loo'"),
        ({"folds": [1, 2]}, "32 rows"),
        ({"folds": np.ones(32)}, "two different"),
        ({"folds": "loo", "repeats": 2}, "random folds"),
        ({"groups": "cyl"}, "only 3 groups"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(mtcars, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.cross_validate(fr.lm(FORMULA, mtcars), **options)


@pytest.mark.parametrize("term", ["ave(mpg, carb)", "as.numeric(reorder(factor(carb), mpg))"])
def test_a_term_made_from_the_response_cannot_be_held_out(mtcars, term):
    with pytest.raises(fr.FeatreportError, match="computed from the response"):
        fr.cross_validate(fr.lm(f"mpg ~ {term}", mtcars))


@pytest.mark.parametrize(("response", "family"), [("low", "binomial"), ("race", "multinomial")])
def test_a_table_of_frequencies_scores_as_its_cases_do(response, family):
    cases = fr.load_dataset("birthwt")[["low", "race", "smoke", "ui"]]
    cases = cases.loc[cases.index.repeat(8)].reset_index(drop=True)
    cells, formula = (
        cases.groupby(list(cases)).size().reset_index(name="n"),
        f"{response} ~ smoke + ui",
    )
    by_cell = fr.cross_validate(fr.glm(formula, cells, family, weights="n"))
    by_case = fr.cross_validate(fr.glm(formula, cases, family))
    assert by_cell.overall == pytest.approx(by_case.overall, abs=0.02)
    assert "Held-out" in fr.report(by_cell).markdown()
    both = fr.compare(
        [f"{response} ~ 1", formula], cells, family=family, weights="n", criterion="cv"
    )
    assert both.best == formula
