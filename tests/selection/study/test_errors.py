"""The held-out errors are those of the predictor that the user gets, and allow for the choice."""

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.comparison.cross_validation.errors import paired_se
from featreport.selection.study.choice import Contest, bootstraps


def held_out(data, folds, fit):
    parts = (fit(data[folds != k]).predict(data[folds == k]) for k in np.unique(folds))
    return ((data["Ozone"] - pd.concat(parts)) ** 2).mean()


def test_errors_are_those_of_repeating_the_public_functions(air):
    data = air.dropna()
    folds = np.arange(len(data)) % 4
    curve = fr.select("Ozone ~ .", data, folds=folds).curve.set_index(["method", "size"])

    def best_pair(rows):
        return fr.best_subsets("Ozone ~ .", rows, max_size=2, criterion="aic").fit

    fits = {
        ("best_subsets", 2): best_pair,
        ("full", 5): lambda rows: fr.lm("Ozone ~ .", rows),
        ("intercept", 0): lambda rows: fr.lm("Ozone ~ 1", rows),
    }
    for place, fit in fits.items():
        assert curve.at[place, "cv_error"] == pytest.approx(held_out(data, folds, fit), rel=1e-8)


def test_knots_and_imputed_values_come_from_the_training_rows(air):
    data = air.dropna(subset="Ozone")  # sunshine is unrelated to wind, so its mean fills its gaps
    folds, formula = np.arange(len(data)) % 4, "Ozone ~ ns(Wind, 3) + Solar.R"
    table = fr.select(formula, data, folds=folds, missing="impute").table.set_index("method")
    errors = []
    for fold in range(4):
        filled = data.fillna(data[folds != fold].mean())
        fit = fr.lm(formula, filled[folds != fold])
        errors += list(data["Ozone"][folds == fold] - fit.predict(filled[folds == fold]))
    assert table.at["full", "cv_error"] == pytest.approx(np.mean(np.square(errors)), rel=1e-8)


def test_with_time_each_period_is_predicted_from_those_before(air):
    data = (
        air.dropna()
        .assign(when=lambda d: 31 * d["Month"] + d["Day"])
        .sample(frac=1, random_state=0)
    )
    study = fr.select("Ozone ~ Wind + Temp", data, time="when", folds=4)
    periods, errors = study.splits.assignments[0], []
    for period in range(4):
        held = data[periods == period]
        fit = fr.lm("Ozone ~ Wind + Temp", data[data["when"] < held["when"].min()])
        errors += list(held["Ozone"] - fit.predict(held))
    assert len(errors) == pytest.approx(0.7 * len(data), abs=1)
    table = study.table.set_index("method")
    assert table.at["full", "cv_error"] == pytest.approx(np.mean(np.square(errors)), rel=1e-8)


@pytest.mark.parametrize("method", ["lasso", "stepwise", "best_subsets", "mrmr", "pls_vip"])
def test_predictions_follow_from_the_coefficients(method):
    data = fr.load_dataset("quine").assign(term=np.linspace(1, 2, 146))
    formula = "Days ~ Eth * Age + Sex + offset(log(term))"
    study = fr.select(formula, data, family="poisson", methods=method, rule=2, folds=3, repeats=1)
    matrix = study.fit.model_matrix
    expected = np.exp(matrix @ study.coef[matrix.columns]) * data["term"]
    np.testing.assert_allclose(study.predict(data.drop(columns=["Days", "Lrn"])), expected)
    np.testing.assert_allclose(study.predict(), expected)


def test_under_separation_the_predictor_is_finite_and_as_good_as_reported(noise):
    reported, true = [], []
    for seed in range(6):
        data = noise(seed, 2060, 40)
        y = (data["x0"] + data["x1"] + 0.2 * data.pop("y") > 0).astype(int)
        study = fr.select("y ~ .", data.assign(y=y)[:60], family="binomial", folds=5)
        means = study.predict(data[60:])
        assert abs(study.coef).max() < 30
        reported.append(study.cv_error)
        true.append(-2 * np.log(np.where(y[60:], means, 1 - means)).mean())
    assert 0.7 < np.mean(reported) / np.mean(true) < 1.6


def test_the_best_of_many_equal_candidates_is_not_reported_as_better():
    rng, naive, honest = np.random.default_rng(0), [], []
    for seed in range(40):
        losses = rng.exponential(size=(80, 50))
        contest = Contest(
            np.arange(50), losses, np.ones(80), np.ones(50, int), np.ones(50, bool), True, 0, 9
        )
        naive.append(contest.errors.min())
        honest.append(contest.pick("min", bootstraps(80, seed)).error)
    assert np.mean(naive) < 0.8
    assert np.mean(honest) == pytest.approx(1, abs=0.03)


def test_standard_errors_of_gaps_are_paired():
    rng = np.random.default_rng(1)
    weights = rng.uniform(1, 3, 30)
    losses = np.exp(rng.normal(size=(30, 1)) + 0.1 * rng.normal(size=(30, 4)))
    contest = Contest(np.arange(4), losses, weights, np.arange(4), np.ones(4, bool), True, 0, 1)
    expected = [paired_se(each, losses[:, 2], weights, np.arange(30)) for each in losses.T]
    np.testing.assert_allclose(contest.gap_ses(2), expected, atol=1e-8)
