"""Recording and saving lose nothing that was on the disk. Made-up answers stand in for R's."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from parity import FIXTURES

import featreport as fr
from featreport.cli import main
from featreport.rcheck import checks
from featreport.rcheck.live.session import Answer

RECORD = FIXTURES / "expected/check-v1.json"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def record(monkeypatch, fit, path, aic, r_version="4.5.0"):
    monkeypatch.setattr(
        checks, "ask_r", lambda asked: [Answer({"aic": aic}, (), r_version)] * len(asked)
    )
    fr.check_against_r(fit, record=path)


def recorded(fit, path):
    check = fr.check_against_r(fit, against=path)
    return check.table.query("quantity == 'aic'")["r"].iloc[0], check.r_version


def test_a_record_keeps_other_models_and_other_data(monkeypatch, mtcars, home):
    (home / "r.json").write_bytes(RECORD.read_bytes())
    fits = [fr.lm("mpg ~ wt", mtcars), fr.lm("mpg ~ hp", mtcars), fr.lm("mpg ~ wt", mtcars[1:])]
    for aic, fit in enumerate(fits):
        record(monkeypatch, fit, "~/r.json", aic)
    record(monkeypatch, fits[1], "r.json", 7, "4.6.0")
    expected = [(0, "4.5.0"), (7, "4.6.0"), (2, "4.5.0")]
    assert [recorded(fit, "~/r.json") for fit in fits] == expected
    before, after = (json.loads(path.read_bytes()) for path in (RECORD, home / "r.json"))
    assert len(after["checks"]) == 1 + 3 * 2  # each fit, and its tables
    assert after | {"checks": after["checks"][:1], "version": 1} == before


def test_an_empty_file_may_become_a_record(monkeypatch, mtcars, home):
    (home / "r.json").touch()
    record(monkeypatch, fr.lm("mpg ~ wt", mtcars), "r.json", 3)
    assert recorded(fr.lm("mpg ~ wt", mtcars), "r.json") == (3, "4.5.0")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"y,x\n1,2\n", "not a record"),
        (b"PAR1\x15\xff\xfe", "not a record"),
        (b'[{"y": 1}]', "not a record"),
        (b'{"format": "featreport-check", "version": 3}', "version 3"),
        (b'{"format": "featreport-check", "version": 1, "checks": [{}]}', "not a file that"),
    ],
)
def test_recording_leaves_any_other_file_alone(monkeypatch, mtcars, home, content, message):
    (home / "other").write_bytes(content)
    with pytest.raises(fr.FeatreportError, match=message):
        record(monkeypatch, fr.lm("mpg ~ wt", mtcars), "other", 1)
    assert (home / "other").read_bytes() == content


@pytest.mark.parametrize(("data", "output"), [("~/t.md", "t.md"), ("t.md", "~/t.md")])
@pytest.mark.parametrize("words", ["fit -o", "compare -o", "select -o", "check --record"])
def test_no_name_for_the_input_lets_it_be_overwritten(mtcars, home, words, data, output):
    mtcars.to_csv("t.md", index=False)
    before, (command, option) = (home / "t.md").read_bytes(), words.split()
    result = CliRunner().invoke(main, [command, data, "mpg ~ wt", option, output])
    assert "is the input file" in result.stderr
    assert (home / "t.md").read_bytes() == before


def test_nor_does_standard_input(mtcars, home):
    mtcars.to_csv("t.md", index=False)
    command = [sys.executable, "-m", "featreport", "fit", "-", "mpg ~ wt", "-o", str(home / "t.md")]
    with open("t.md") as file:
        run = subprocess.run(
            command, stdin=file, capture_output=True, text=True, cwd=FIXTURES.parent
        )
    assert "is the input file" in run.stderr


def test_a_report_does_not_overwrite_a_record(home):
    (home / "r.json").write_bytes(RECORD.read_bytes())
    result = CliRunner().invoke(main, ["fit", "mtcars", "mpg ~ wt", "-o", "r.json"])
    assert result.exit_code == 2
    assert (home / "r.json").read_bytes() == RECORD.read_bytes()
