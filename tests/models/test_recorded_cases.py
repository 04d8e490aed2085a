"""Every call in fixtures/cases.tsv against R's recorded answers."""

import json

import pytest
from parity import FIXTURES, differences, recorded_cases

import featreport as fr

EXPECTED = json.loads((FIXTURES / "expected/models.json").read_bytes())["cases"]
CASES = recorded_cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_matches_r(case):
    found = differences(case["call"], case["data"], EXPECTED[case["id"]])
    assert not found, "\n".join(found)


def test_the_comparison_notices_a_small_change():
    cars = fr.load_dataset("mtcars")
    cars.loc["Valiant", "mpg"] += 1e-5
    found = differences(CASES[0]["call"], cars, EXPECTED["lm_basic"])
    assert any(line.startswith("coef") for line in found)
    cars.loc["Valiant", "mpg"] += 0.1
    found = differences(CASES[0]["call"], cars, EXPECTED["lm_basic"])
    assert any(line.startswith("printed summary") for line in found)
