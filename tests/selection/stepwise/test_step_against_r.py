"""`step` against R's recorded traces and paths."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import featreport as fr
from featreport.selection.stepwise import moves as step_moves

CASES = json.loads((Path(__file__).parents[3] / "fixtures/expected/search.json").read_bytes())[
    "step"
]
pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def run(case):
    def given(*names):
        return {name: case[name] for name in names if name in case}

    options = given("family", "link", "weights", "subset", "offset")
    fit = (fr.glm if "family" in case else fr.lm)(
        case["formula"], fr.load_dataset(case["data"]), **options
    )
    return fr.step(fit, **given("scope", "direction", "k", "criterion", "steps"))


def nudged_trace(result, share):
    rounds = [
        one if one.figures is None else replace(one, figures=one.figures * [1, 1 + share, 1, 1])
        for one in result.rounds
    ]
    return str(replace(result, rounds=rounds)).split("\n")


def check_path(result, case, tolerance):
    assert list(result.table) == list(case["path"])
    assert result.table["Step"].tolist() == case["path"]["Step"]
    for name in list(case["path"])[1:]:
        expected = np.array(case["path"][name], float)
        scale = case["path"]["Resid. Dev"][0] * (name == "Deviance")
        # A separated fit's deviance is a sum of terms that are each known only to 1e-16.
        np.testing.assert_allclose(
            result.table[name], expected, tolerance, tolerance * scale + 1e-14
        )
    assert result.selected == case["selected"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_trace_path_and_final_fit_are_rs(case):
    result = run(case)
    # npk has a sum of squares of exactly 343.295, which only the last bit rounds up or down.
    readings = zip(nudged_trace(result, -1e-13), nudged_trace(result, 1e-13), strict=True)
    lines = zip(str(result).split("\n"), case["trace"], readings, strict=True)
    assert [(ours, rs) for ours, rs, either in lines if ours != rs and rs not in either] == []
    check_path(result, case, 1e-9)
    np.testing.assert_allclose(result.fit.coef, np.array(case["coef"], float), 1e-6)


@pytest.mark.parametrize("case", [c for c in CASES if "family" in c], ids=lambda c: c["formula"])
def test_candidates_fitted_together_give_rs_path(case, monkeypatch):
    monkeypatch.setattr(step_moves, "_MOST_ROWS_FITTED_ALONE", 0)
    check_path(run(case), case, 1e-8)  # R itself stops at a change of 1e-8
