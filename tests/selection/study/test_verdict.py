from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.formula.design.frame import model_frame
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.study.chance import signal_p_value


def noise(seed, rows, columns):
    rng = np.random.default_rng([seed, rows, columns])
    data = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return data.assign(y=rng.normal(size=rows))


def test_noise_that_is_lucky_on_held_out_rows_is_not_recommended():
    study = fr.select("y ~ .", noise(2, 40, 100), repeats=1)
    assert study.table["cv_error"].iloc[-1] > study.threshold
    assert study.selected == []
    assert study.verdict.startswith("Nothing beats the intercept")
    assert "could be luck" in study.verdict
    assert "can agree on noise" in fr.report(study).markdown()


@pytest.mark.parametrize("options", [{}, {"weights": "gear", "offset": "am"}])
def test_the_p_value_is_the_least_corrected_f_test(mtcars, options):
    names = ["drat", "qsec", "carb"]
    null, corrected = fr.lm("mpg ~ 1", mtcars, **options), []
    for k in (1, 2, 3):
        for terms in combinations(names, k):
            fit = fr.lm("mpg ~ " + " + ".join(terms), mtcars, **options)
            p = fr.anova(null, fit).table.iloc[1, -1]
            corrected.append(p * (3 if k == 3 else k * (k + 1) * comb(3, k)))
    frame = model_frame("mpg ~ " + " + ".join(names), mtcars, **options)
    models = [terms for k in (1, 2, 3) for terms in combinations(frame.terms.terms, k)]
    assert signal_p_value(frame, resolve_kind(), models) == pytest.approx(min(corrected), rel=1e-8)


@pytest.mark.parametrize(("response", "family"), [("y", None), ("I(y > 0.5)", "binomial")])
def test_the_p_value_allows_for_a_search_of_every_subset(response, family):
    p_values = []
    for seed in range(100):
        frame = model_frame(f"{response} ~ x0 + x1 + x2", noise(seed, 25, 3))
        models = [terms for k in (1, 2, 3) for terms in combinations(frame.terms.terms, k)]
        p_values.append(signal_p_value(frame, resolve_kind(family), models))
    assert 0 < np.mean(np.array(p_values) < 0.2) <= 0.2


def test_a_weak_but_real_effect_is_mentioned():
    data = noise(0, 2000, 2)
    study = fr.select("y ~ .", data.assign(y=data["y"] + 0.1 * data["x0"]), methods="stepwise")
    assert study.selected == []
    assert "Some term is related to y" in study.verdict


def test_separation_is_printed_and_does_not_swamp_the_errors(mtcars):
    study = fr.select("am ~ wt + gear + qsec + cyl", mtcars, family="binomial", repeats=1)
    with pytest.warns(fr.FeatreportWarning):
        assert "Warning: separation" in str(study)
    assert study.to_dict()["warnings"] == list(study.fit.warnings)
    assert (study.table["cv_r_squared"].iloc[:-1] > 0).all()


def test_a_prediction_outside_the_range_does_not_hide_the_signal():
    data = noise(1, 80, 2)
    data["y"] = np.exp(data["x0"] + data["y"] / 2)
    study = fr.select("y ~ .", data, family="Gamma", folds=4, repeats=1)
    assert np.isfinite(study.table["cv_error"]).all()
    assert "x0" in study.selected
    with pytest.warns(fr.FeatreportWarning, match="boundary"):
        assert study.fit.converged
    assert fr.cross_validate(study.fit, folds=4).deviance == np.inf


def test_without_an_intercept_the_baseline_is_named_as_it_is():
    study = fr.select("y ~ 0 + .", noise(0, 60, 2), repeats=1)
    assert study.verdict.startswith("Nothing beats the empty model")
    assert "no intercept" in study.notes[0]
