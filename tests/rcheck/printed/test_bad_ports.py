"""Ports with seeded slips, beside what R printed for the model that was meant."""

import json
import shlex

import pytest
from click.testing import CliRunner
from parity import FIXTURES

import featreport as fr
from featreport.cli import main

CASES = json.loads((FIXTURES / "printed/bad-ports.json").read_bytes())
WORDS = {
    "baseline": "baseline of {}",
    "contrasts": "gives {} the contrasts",
    "ordered": "{} as an ordered factor",
    "factor": "R has {} as a factor",
    "number": "R has {} as a number",
    "rows": "kept those where {}",
    "na.omit": "na.omit()",
    "event": "R's model predicts",
    "family": "R's family is",
    "link": "R's link is",
    "weights": "weights = {}",
    "offset": "offset = log({})",
    "scale": "R's {} is",
}

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def label(case):
    return "-".join([case["data"], *case["slips"]])


def port(case):
    data = fr.load_dataset(case["data"])
    if "family" in case:
        return fr.glm(case["formula"], data, case["family"])
    return fr.lm(case["formula"], data)


def mended(cause, data):
    """The fit that the user gets by pasting the advice."""
    *edits, call = cause.code.splitlines()
    names = {"fr": fr, "data": data}
    exec("\n".join([*edits, f"fit = {call}"]), names)
    return names["fit"]


@pytest.mark.parametrize("case", CASES, ids=label)
def test_each_slip_is_named_and_the_advice_mends_it(case):
    check = fr.check_against_r(port(case), against=case["summary"])
    assert not check.ok
    (cause,) = check.causes
    assert cause.is_confirmed, cause
    for slip, variable in zip(case["slips"], case["touched"], strict=True):
        assert any(WORDS[slip].format(variable) in reason for reason in cause.reasons), cause
    assert len([r for r in cause.reasons if "incomplete" not in r]) == len(case["slips"])
    fr.assert_matches_r(mended(cause, fr.load_dataset(case["data"])), against=case["summary"])


@pytest.mark.parametrize("case", [case for case in CASES if "csv" in case], ids=label)
def test_coefficients_alone_are_enough(case):
    check = fr.check_against_r(port(case), against=case["csv"])
    assert not check.ok
    (cause,), (slip,), (variable,) = check.causes, case["slips"], case["touched"]
    # A table of z tests does not show how many rows were used, so a threshold cannot be found.
    if slip == "rows" and case.get("family") == "binomial":
        assert not cause.is_confirmed
        assert not cause.code
        return
    assert cause.is_confirmed, cause
    (reason,) = cause.reasons
    assert WORDS[slip].format(variable) in reason


@pytest.mark.parametrize("case", CASES[::9], ids=label)
def test_the_advice_for_the_command_line_mends_it_too(case, tmp_path):
    (output := tmp_path / "script.Rout").write_text(case["summary"], "utf-8")
    family = ["--family", case["family"]] if "family" in case else []
    words = ["check", case["data"], case["formula"], *family, "--against", str(output)]
    failed = CliRunner().invoke(main, words)
    assert failed.exit_code == 1
    (advice,) = (line for line in failed.stdout.splitlines() if "featreport check" in line)
    assert CliRunner().invoke(main, shlex.split(advice)[1:]).exit_code == 0


@pytest.mark.parametrize("case", CASES[::3], ids=label)
def test_with_other_values_too_no_cause_is_confirmed_and_none_is_made_up(case):
    """Noise in a column is no usual cause. What is said beside that must still be true."""
    data = fr.load_dataset(case["data"])
    column = {"birthwt": "lwt", "quine": "Days", "mtcars": "mpg", "survey": "Pulse"}.get(
        case["data"], {"Pima.tr": "glu", "cabbages": "VitC"}.get(case["data"])
    )
    data[column] += data.reset_index().index.to_numpy() % 3
    (cause,) = fr.check_against_r(port(case).update(data=data), against=case["summary"]).causes
    assert not cause.is_confirmed
    said = {slip for slip, words in WORDS.items() if words.split("{}")[0] in "".join(cause.reasons)}
    assert said - {"ordered", "factor", "number", "scale"} <= set(case["slips"]), cause
