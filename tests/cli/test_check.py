"""`featreport check` against what R printed, and what it leaves for CI."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from parity import FIXTURES
from printed_study import STUDY, births

from featreport.cli import main

OUTPUT = str(STUDY / "console.txt")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    births().to_parquet("births.parquet")
    births().to_csv("births.csv", index=False)  # which loses the order of the levels


def run(*words):
    return CliRunner().invoke(main, ["check", *words])


def outcomes():
    suite = ElementTree.parse("out.xml").find("testsuite")
    cases = {case.get("name"): [each.tag for each in case] for case in suite}
    assert int(suite.get("tests")) == len(cases)
    return suite, cases


def test_with_no_formula_every_call_is_checked():
    result = run("births.parquet", "--against", OUTPUT, "--junit", "out.xml")
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("All 304 figures compared agree with what R 4.")
    suite, cases = outcomes()
    assert cases["low ~ lwt + race + smoke + age + I(age^2) + ht"] == []
    assert [suite.get(count) for count in ("tests", "failures", "skipped")] == ["6", "0", "3"]


def test_the_scripts_own_recoding_is_not_taken_on_trust():
    result = run("births.csv", "--against", OUTPUT, "--junit", "out.xml")
    assert result.exit_code == 1
    suite, cases = outcomes()
    assert cases["low ~ lwt + race"] == ["failure"]
    failure = suite.find("testcase/failure")
    assert 'R\'s baseline of race is "white", and yours is "black".' in failure.get("message")
    assert "Refitted like this, every figure agrees" in failure.text


def test_a_call_that_cannot_be_fitted_is_an_error():
    births().drop(columns="ht").to_parquet("births.parquet")
    result = run("births.parquet", "--against", OUTPUT, "--junit", "out.xml")
    assert result.exit_code == 2
    assert "The data has no column 'ht'" in result.stderr
    assert outcomes()[1] == {"input": ["error"]}


def test_a_call_shows_no_covariance_so_it_is_held_to_none():
    text = (STUDY / "robust-console.txt").read_text("utf-8")
    with open("jobs.txt", "w", encoding="utf-8") as file:
        file.write(text[text.index("> jobs <-") : text.index("> counts <-")])
    assert run("longley", "--against", "jobs.txt").exit_code == 0
    assert run("longley", "--against", "jobs.txt", "--vcov", "HC1").exit_code == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give a formula"),
        (["--against", str(FIXTURES / "expected/check-v1.json")], "Give a formula"),
        (["--against", str(STUDY / "tidy.csv")], "shows no call"),
        (["--against", OUTPUT, "--record", "r.json"], "not both"),
        (["--against", OUTPUT, "--junit", "births.csv"], "is the input file"),
        (["--against", OUTPUT, "--junit", "out.txt"], "ends in .xml"),
        (["--against", OUTPUT, "--junit", "absent/out.xml"], "no folder"),
    ],
)
def test_bad_input(words, message):
    result = run("births.csv", *words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_junit_of_a_record():
    record = str(FIXTURES / "expected/check-v1.json")
    formula = "Pulse ~ Sex * Age + Exer"
    run("survey", formula, "--weights", "Height", "--against", record, "--junit", "out.xml")
    assert outcomes()[1] == {formula: []}


def test_a_failure_in_pytest_shows_the_users_line_and_the_cause(tmp_path):
    (tmp_path / "test_port.py").write_text(
        "import featreport as fr\n"
        "def test_port():\n"
        f"    fit = fr.glm('low ~ lwt + race', fr.read_table({str(tmp_path / 'births.csv')!r}), "
        "'binomial')\n"
        f"    fr.assert_matches_r(fit, against={OUTPUT!r})\n"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--rootdir",
        tmp_path,
        tmp_path / "test_port.py",
    ]
    shown = subprocess.run(command, capture_output=True, text=True, cwd=FIXTURES.parent).stdout
    assert '- R\'s baseline of race is "white", and yours is "black".' in shown
    assert "test_port.py:4: AssertionError" in shown
    assert "checks.py" not in shown
