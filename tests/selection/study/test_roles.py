"""What `select` makes of columns that keep the books, and of terms that give the answer away."""

import numpy as np
import pandas as pd
import pytest

import featreport as fr

QUICK = {"folds": 5, "repeats": 1, "methods": ["lasso", "stepwise"]}
ROWS = np.arange(120)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rownames", ROWS + 1),
        ("Unnamed: 0", ROWS),
        ("studyid", ROWS + 500),
        ("caseID", ROWS * 37 % 1009),
        ("name", [f"n{row}" for row in ROWS]),
        ("title", [f"n{row % 90}" for row in ROWS]),
        ("country", "Chile"),
    ],
)
def test_a_dot_leaves_out_what_only_labels_the_rows(signal, name, values):
    data = signal(120, 5).sort_values("y")
    study = fr.select("y ~ .", data.assign(**{name: values}), **QUICK)
    assert study.coef.equals(fr.select("y ~ .", data, **QUICK).coef)
    assert study.notes[0].startswith("Not a candidate") and name in study.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [("year", ROWS + 1900), ("t", ROWS), ("paid", ROWS * 37 % 1009), ("party_id", ROWS % 7)],
)
def test_a_number_that_only_resembles_an_id_stays(noise, name, values):
    data = noise(0, 120, 2).assign(**{name: values})
    assert name in fr.select("y ~ .", data, **QUICK).stability.index


def test_an_id_that_is_asked_for_stays(noise):
    data = noise(0, 120, 2).assign(id=ROWS // 4)
    for study in (
        fr.select("y ~ . + id", data, **QUICK),
        fr.select("y ~ .", data, include="id", **QUICK),
    ):
        assert "id" in study.stability.index and not study.notes


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ . - Subject", "y ~ x0 + x1 + x2"])
def test_repeated_measures_are_held_out_together(noise, formula):
    """Twenty visits of each subject make noise look real, if they count as independent."""
    subjects = noise(2, 15, 3).assign(Subject=np.arange(15))
    data = subjects.loc[np.arange(300) % 15].reset_index(drop=True).sample(frac=1, random_state=0)
    data["y"] += noise(0, 300, 1)["y"] / 3
    assert fr.select("y ~ .", data.drop(columns="Subject"), **QUICK).established
    study = fr.select(formula, data, **QUICK)
    assert not study.established
    assert study.cv_error == fr.select(formula, data, groups="Subject", **QUICK).cv_error
    assert 'groups="Subject"' in study.notes[-1]


def test_a_column_of_frequencies_counts_the_cases(signal):
    cells = (signal(600, 5)[["y", "x0", "x1"]] > 0).value_counts().reset_index(name="Freq")
    found, told = (
        fr.select(formula, cells, family="binomial", weights=weights, **QUICK)
        for formula, weights in [("y ~ .", None), ("y ~ x0 + x1", "Freq")]
    )
    assert found.established and found.coef.equals(told.coef)
    assert found.fit.deviance == told.fit.deviance


@pytest.mark.parametrize(
    ("leak", "claim"),
    [
        (lambda d: {"z": np.exp(d.y)}, "z and y go together without exception"),
        (lambda d: {"z": pd.cut(d.y, 4).astype(str)}, "z and y go together without exception"),
        (lambda d: {"z": d.y - d.x0}, "y follows almost exactly from x0 and z"),
        (
            lambda d: {
                "y": np.exp(d.y / 9),
                "w": np.exp(d.x0 / 3),
                "z": np.exp(d.y / 9 + d.x0 / 3),
            },
            "y follows almost exactly from w and z",
        ),
        (
            lambda d: {"y": d.y.to_numpy()[ROWS % 20], "z": (ROWS % 20).astype(str)},
            "Rows that share z always share y",
        ),
    ],
)
def test_a_term_that_gives_the_answer_away_leads_the_verdict(noise, leak, claim):
    data = noise(0, 120, 2)
    data = data.assign(**leak(data))
    verdict = fr.select("y ~ . - x0" if "w" in data else "y ~ .", data, **QUICK).verdict
    assert verdict.startswith(claim) and "Otherwise use" in verdict


def test_a_class_cut_from_a_number_is_named_and_brings_no_other_term():
    study = fr.select("low ~ .", fr.load_dataset("birthwt"), family="binomial", **QUICK)
    assert study.verdict.startswith("bwt and low go together without exception")
    births = fr.load_dataset("birthwt").eval("smoker = smoke > 0").iloc[np.arange(1000) % 189]
    assert fr.select("smoker ~ .", births, family="binomial", **QUICK).selected == ["smoke"]


def test_a_strong_effect_is_not_called_a_copy(noise):
    data = noise(0, 120, 2).assign(treated=ROWS % 2)
    for term in ("treated", "x0"):
        study = fr.select("y ~ .", data.assign(y=data["y"] + 12 * data[term]), **QUICK)
        assert study.verdict.startswith(f"Use {term}")


@pytest.mark.parametrize(
    ("response", "advice"),
    [("exp(y / 2)", "Gamma"), ("pmax(y, 0)", "quasipoisson"), ("as.numeric(y > 0)", "binomial")],
)
def test_impossible_predictions_name_the_family_that_prevents_them(signal, response, advice):
    data, formula = signal(200, 5), f"{response} ~ x1 + x4"
    study = fr.select(formula, data, **QUICK)
    assert (study.predict() < 0).any() and f'give family="{advice}"' in study.verdict
    assert "family=" not in fr.select("y ~ x1 + x4", data, **QUICK).verdict


def test_no_standard_error_exceeds_its_error(noise):
    data = noise(3, 60, 3)
    table = fr.select("exp(2 * y + 2 * x0) ~ exp(2 * x0) + exp(3 * x1) + x2", data).table
    assert (table["cv_se"] <= table["cv_error"]).all()


def test_a_total_that_holds_the_response_is_named_with_its_other_parts(noise):
    data = noise(0, 120, 3)
    data["total"] = data["y"] + data["x0"] + data["x1"]
    verdict = fr.select("y ~ .", data, rule=1, **QUICK).verdict
    assert verdict.startswith("y follows almost exactly from x0, x1 and total.")
