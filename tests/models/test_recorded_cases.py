"""Every call in fixtures/cases.tsv against R's recorded answers."""

import csv
import json
from pathlib import Path

import pytest
from parity import differences

import featreport as fr

FIXTURES = Path(__file__).parents[2] / "fixtures"
EXPECTED = json.loads((FIXTURES / "expected/models.json").read_bytes())["cases"]
with (FIXTURES / "cases.tsv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_matches_r(case):
    data = fr.load_dataset(case["dataset"].partition("::")[2])
    found = differences(case["call"], data, EXPECTED[case["id"]])
    assert not found, "\n".join(found)


def test_the_comparison_notices_a_small_change():
    cars = fr.load_dataset("mtcars")
    cars.loc["Valiant", "mpg"] += 1e-5
    found = differences(CASES[0]["call"], cars, EXPECTED["lm_basic"])
    assert any(line.startswith("coef") for line in found)
    cars.loc["Valiant", "mpg"] += 0.1
    found = differences(CASES[0]["call"], cars, EXPECTED["lm_basic"])
    assert any(line.startswith("printed summary") for line in found)
