"""Checks against a file of format version 1, which every release must still read. It came from:

featreport check survey "Pulse ~ Sex * Age + Exer" --weights Height --record check-v1.json
"""

import json

import pytest
from click.testing import CliRunner
from parity import FIXTURES

import featreport as fr
from featreport.cli import main

RECORD = FIXTURES / "expected/check-v1.json"
FORMULA = "Pulse ~ Sex * Age + Exer"
COMMAND = ["check", "survey", FORMULA, "--weights", "Height"]


@pytest.fixture
def fit():
    return fr.lm(FORMULA, fr.load_dataset("survey"), weights="Height")


def edited(tmp_path, change):
    record = json.loads(RECORD.read_bytes())
    change(record)
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(record))
    return str(path)


def test_version_1_opens_and_agrees(fit):
    check = fr.check_against_r(fit, against=RECORD)
    assert check.ok
    assert len(check.table) == 34
    assert CliRunner().invoke(main, [*COMMAND, "--against", str(RECORD)]).exit_code == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda values: values.update(aic=str(float(values["aic"]) + 1e-4)),
        lambda values: values.update(sigma="nan"),
        lambda values: values.pop("estimate: Age"),
        lambda values: values.update({"estimate: Age": values.pop("estimate: Age")}),
    ],
)
def test_a_difference_fails_the_check(fit, tmp_path, change):
    path = edited(tmp_path, lambda record: change(record["checks"][0]["values"]))
    with pytest.raises(AssertionError, match="differs"):
        fr.assert_matches_r(fit, against=path)
    assert CliRunner().invoke(main, [*COMMAND, "--against", path]).exit_code == 1


def test_a_record_of_something_else_is_refused(fit, tmp_path):
    data = fr.load_dataset("survey")
    data.loc[0, "Age"] += 1
    for result, path, message in [
        (fit.update(data=data), RECORD, "different data"),
        (fit.update(". ~ . - Exer"), RECORD, "no answer"),
        (fit, edited(tmp_path, lambda record: record.update(version=2)), "version 2"),
        (fit, FIXTURES / "cases.tsv", "not a file that"),
        (fit, tmp_path / "absent.json", "Cannot read"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            fr.check_against_r(result, against=path)


def test_without_r_the_command_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("R_HOME", str(tmp_path))
    result = CliRunner().invoke(main, COMMAND)
    assert result.exit_code == 3
    assert "Install R" in result.stderr
