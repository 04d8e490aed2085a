from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr

QUICK = {"folds": 5, "repeats": 1}


@pytest.mark.parametrize(
    ("rows", "columns", "family"), [(200, 25, None), (40, 100, None), (100, 8, "binomial")]
)
def test_noise_is_not_established(noise, rows, columns, family):
    formula, gains = "I(y > 0) ~ ." if family else "y ~ .", []
    for seed in range(4):
        study = fr.select(formula, noise(seed, rows, columns), family=family, **QUICK)
        assert not study.established
        assert study.verdict.startswith(("Nothing beats the intercept", "This could be luck"))
        errors = study.curve.groupby("method")["cv_error"].last()
        gains.append(1 - errors[study.methods] / errors["intercept"])
    # One table can be lucky. A leak of held-out rows into a method would show in the average.
    assert np.mean(gains, axis=0).max() < 0.01


def test_a_model_that_was_asked_for_on_noise_is_called_luck(noise):
    study = fr.select("y ~ .", noise(0, 60, 10), rule=3, **QUICK)
    assert len(study.selected) == 3
    assert study.verdict.startswith("This could be luck")


@pytest.mark.parametrize("seed", range(5))
def test_a_weak_but_sure_signal_is_established(noise, seed):
    data = noise(seed, 2000, 5)
    study = fr.select("y ~ .", data.assign(y=data["y"] + 0.16 * data["x0"]), methods="lasso")
    assert study.established and "x0" in study.selected


def test_the_p_value_is_no_less_than_the_least_corrected_f_test(mtcars):
    names = ["drat", "qsec", "carb"]
    data = mtcars.sample(frac=1, random_state=0)
    null, corrected = fr.lm("mpg ~ 1", data), []
    for k in (1, 2, 3):
        for terms in combinations(names, k):
            p = fr.anova(null, fr.lm("mpg ~ " + " + ".join(terms), data)).table.iloc[1, -1]
            corrected.append(p * (3 if k == 3 else k * (k + 1) * comb(3, k)))
    found = fr.select("mpg ~ " + " + ".join(names), data, **QUICK).signal_p_value
    assert min(corrected) * (1 - 1e-8) <= found < 1e-3


@pytest.mark.parametrize("options", [{}, {"time": np.arange(150)}])
def test_random_walks_are_not_established(noise, options):
    for seed in range(4):
        study = fr.select("y ~ .", noise(seed, 150, 8).cumsum(), methods="lasso", **options)
        assert not study.established
        assert not (study.evidence["p_value"] < 0.05).any()


def test_walks_that_do_move_together_are_established(noise):
    data = noise(0, 200, 5).cumsum()
    study = fr.select("y ~ .", data.assign(y=data["y"] + 3 * data["x0"]), **QUICK)
    assert study.established
    assert "give time=" in study.verdict


@pytest.mark.parametrize("keys", [["y"], ["x1"], ["site", "y"], ["site", "x4"]])
def test_a_sorted_file_raises_no_alarm(signal, keys):
    data = signal(200, 5).assign(site=np.arange(200) % 4).sort_values(keys)
    verdict = fr.select("y ~ . - site", data, methods="lasso", **QUICK).verdict
    assert verdict.startswith("Use x1")
    assert "time=" not in verdict


def test_a_file_sorted_by_class_raises_no_alarm(signal, mtcars):
    data = signal(200, 5).sort_values("y")
    data["y"] = np.repeat(["b", "c", "a", "d"], 50)
    study = fr.select("y ~ .", data, family="multinomial", methods="stepwise", **QUICK)
    assert study.verdict.startswith("Use x1")
    assert fr.select("am ~ wt + hp", mtcars, family="binomial", **QUICK).verdict.startswith("Use")


def test_overdispersion_leads():
    quine = fr.load_dataset("quine")
    study = fr.select("Days ~ Eth + Sex + Age + Lrn", quine, family="poisson", **QUICK)
    assert study.verdict.startswith("The counts are overdispersed")
    assert "time=" not in study.verdict
    # R's Poisson fit has every term at p < 0.001. Its quasi-Poisson fit clears Sex and Lrn.
    assert set(study.evidence.query("p_value < 0.05").index) <= {"Eth", "Age"}


@pytest.mark.parametrize("events", [1, 2, 4])
def test_too_few_events_are_named(noise, events):
    data = noise(0, 100, 4)
    y = (data["x0"].rank() <= events).astype(int)
    study = fr.select("y ~ .", data.assign(y=y), family="binomial", **QUICK)
    assert study.verdict.startswith(f"The data has only {events} case")
    assert not study.established


def test_a_term_that_gives_the_answer_away_is_pointed_out(noise):
    data = noise(0, 60, 3)
    study = fr.select("y ~ .", data.assign(copy=2 * data["y"] + 1), **QUICK)
    assert study.selected == ["copy"]
    assert "computed from y" in study.verdict


def test_a_wild_value_is_named(signal):
    data = signal(100, 5)
    data.loc[17, "x1"] = 5555
    assert "x1 is 5555 in row 17" in fr.select("y ~ .", data, **QUICK).verdict
    assert "in row" not in fr.select("y ~ .", signal(100, 5), **QUICK).verdict


def test_a_spectrum_is_named_by_its_bands():
    study = fr.select("octane ~ .", pd.read_csv(FIXTURES / "spectra/gasoline.csv"), folds=5)
    bands = study.bands.set_index("first").query("share > 0.9")
    # The second overtone of the C-H stretch, which is what sets octane apart.
    assert any(first <= "nm1208" <= last for first, last in bands["last"].items())
    assert all(first in study.verdict for first in bands.index)
    assert study.bands["size"].sum() == len(study.selected)


def test_a_close_copy_is_named_as_a_stand_in(signal):
    data = signal(200, 5)
    data["twin"] = data["x1"] + 0.1 * data.pop("x0")
    study = fr.select("y ~ .", data, rule=2, **QUICK)
    assert "could stand in: twin for x1" in study.verdict
    assert study.evidence["stand_ins"]["x1"] == ("twin",)


def test_separation_is_printed_and_does_not_swamp_the_errors(mtcars):
    study = fr.select("am ~ wt + gear + qsec + cyl", mtcars, family="binomial", rule=4, repeats=1)
    assert "the plain refit: separation" in str(study)
    assert study.to_dict()["warnings"] == list(study.fit.warnings)
    assert (study.table["cv_r_squared"].iloc[:-1] > 0).all()


def test_a_prediction_outside_the_range_does_not_hide_the_signal(noise):
    data = noise(1, 80, 2)
    data["y"] = np.exp(data["x0"] + data["y"] / 2)
    study = fr.select("y ~ .", data, family="Gamma", folds=4, repeats=1)
    assert np.isfinite(study.table["cv_error"]).all()
    assert "x0" in study.selected
    assert (study.predict({"x0": [-9, 9], "x1": [0, 0]}) > 0).all()


def test_without_an_intercept_the_baseline_is_named_as_it_is(noise):
    study = fr.select("y ~ 0 + .", noise(0, 60, 2), repeats=1)
    assert study.verdict.startswith("Nothing beats the empty model")
    assert "no intercept" in study.notes[0]


def walks(noise, seed, shape):
    steps = noise(seed, 240, 5)
    if shape == "drifting":
        return (steps + 0.5).cumsum().assign(t=np.arange(240))
    if shape == "noisy":
        return (steps.cumsum() + 2 * noise(seed + 100, 240, 5)).assign(t=np.arange(240))
    if shape == "tied":
        return (
            steps[:48].cumsum().loc[np.arange(240) // 5].reset_index(drop=True) + steps / 4
        ).assign(t=np.arange(240) // 5)
    panel = steps.groupby(np.arange(240) // 60).cumsum().assign(t=np.arange(240) % 60)
    return panel.sort_values("t", kind="stable") if shape == "panel by date" else panel


@pytest.mark.parametrize("shape", ["drifting", "noisy", "tied", "panel", "panel by date"])
def test_nor_are_other_kinds_of_walk(noise, shape):
    for seed in range(4):
        study = fr.select("y ~ . - t", walks(noise, seed, shape), time="t", methods="stepwise")
        assert not study.established


def test_a_real_effect_in_a_panel_is_established(noise):
    data = walks(noise, 0, "panel").assign(unit=np.arange(240) // 60)
    data["y"] += 3 * data["x0"]
    shuffled = data.sample(frac=1, random_state=0)
    assert fr.select("y ~ . - t", shuffled, time="t", groups="unit", methods="lasso").established


def test_selecting_has_no_cost_if_every_term_is_kept():
    study = fr.select("len ~ supp * dose", fr.load_dataset("ToothGrowth"), rule=3, **QUICK)
    assert "cost" not in study.verdict


def test_small_classic_tables_raise_no_alarm():
    doses = fr.select(
        "cbind(Menarche, Total - Menarche) ~ Age", fr.load_dataset("menarche"), family="binomial"
    )
    assert doses.verdict.startswith("Use the one term, Age.") and "time=" not in doses.verdict
    assert fr.select("stack.loss ~ .", fr.load_dataset("stackloss"), **QUICK).established


def test_series_that_only_grow_are_not_established_beside_a_column_of_years(noise):
    for seed in range(4):
        data = np.exp(noise(seed, 80, 4) / 2).cumsum().assign(year=np.arange(1940, 2020))
        assert not fr.select("y ~ . - year", data, **QUICK).established
    data["y"] += 5 * data["x0"]
    assert fr.select("y ~ . - year", data, **QUICK).established


def test_a_candidate_that_one_row_ruins_does_not_hide_the_others(noise):
    """Two columns differ in one row only, so a plain fit without that row is wild on it."""
    for seed in range(3):
        data = noise(seed, 150, 4)
        data["y"] += 0.7 * data["x0"] + data["x3"] / 3
        data["twin"] = data["x1"] + 1e-4 * data.pop("x3") + (data.index == 7)
        study = fr.select("y ~ .", data, **QUICK)
        assert "x0" in study.selected and study.established
