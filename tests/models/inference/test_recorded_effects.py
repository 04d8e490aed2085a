"""Tables of terms, hypotheses, means, pairs and slopes, against fixtures/record_effects.R."""

import json
import re

import numpy as np
import pytest
from parity import FIXTURES, r_numbers, relative_error, run_call

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
R = json.loads((FIXTURES / "expected/effects.json").read_bytes())


def cases(kind):
    names = [f"{case['call']} {case['arguments']} {case.get('adjust', '')}" for case in R[kind]]
    return pytest.mark.parametrize("case", R[kind], ids=names)


def fit_of(case):
    call = re.sub(r"^glm.nb(.*)\)", r'glm\1, family = "negbin", epsilon = 1e-13)', case["call"])
    call = re.sub(r"^multinom(.*)\)", r'glm\1, family = "multinomial")', call)
    fit = run_call(call, fr.load_dataset(case["data"]))
    return fit.with_vcov(case["vcov"]) if "vcov" in case else fit


def assert_prints_as_r(result, case):
    """We add a line that names a robust covariance, and do not advise emmeans' regrid()."""
    ours = re.sub(r"\nStandard errors are robust \(HC\d\)\. ?$", "", str(result))
    assert (ours != str(result)) == ("vcov" in case)
    if getattr(result, "weights", None) is not None:  # and one on how the rows count
        assert ours.endswith(result.averaging)
        ours = ours.removesuffix(result.averaging)
    assert ours.rstrip() == re.sub(r" Consider using\n.*estimates\.", "", case["printed"]).rstrip()


def labels_of(table, count):
    cell = "{:.15g}".format
    rows = table.iloc[:, :count].to_numpy()
    return ["|".join(each if isinstance(each, str) else cell(each) for each in row) for row in rows]


@cases("anova")
def test_anova(case):
    result = fr.anova(fit_of(case), **case["arguments"])
    assert list(result.table.index) == case["labels"]
    assert list(result.table.columns) == case["columns"]
    # nnet's quasi-Newton search stops about 1e-6 short of the least deviance, whatever its reltol.
    allowed = 1e-6 if case["call"].startswith("multinom") else 1e-8
    assert relative_error(result.table, case["numbers"]) < allowed
    assert_prints_as_r(result, case)


@cases("hypothesis")
def test_hypothesis(case):
    equations, test = case["arguments"]["equations"], case["arguments"].get("test")
    result = fit_of(case).hypothesis(*equations, test=test)
    assert list(result.table.columns) == case["columns"]
    assert relative_error(result.table, case["numbers"]) < 1e-9
    sides = result.estimates
    gaps = np.column_stack([sides["estimate"] - sides["null"], sides["std_error"]])
    assert relative_error(gaps, case["estimates"]) < 1e-9
    assert_prints_as_r(result, case)


@cases("means")
def test_means(case):
    result = fit_of(case).emmeans(**case["arguments"])
    assert list(result.table.columns[-5:]) == [
        "estimate",
        "std_error",
        "df",
        "conf_low",
        "conf_high",
    ]
    assert labels_of(result.table, -5) == case["labels"]
    assert relative_error(result.table.iloc[:, -5:], case["numbers"]) < 1e-9
    assert_prints_as_r(result, case)


@cases("pairs")
def test_pairs(case):
    result = fit_of(case).emmeans(**case["arguments"]).pairs(case["adjust"])
    table, theirs = result.table, r_numbers(case["numbers"]).reshape(4, -1)
    assert list(table.columns[-4:]) == ["estimate", "std_error", "statistic", "p_value"]
    assert labels_of(table, -4) == case["labels"]
    assert relative_error(table.iloc[:, -4:-1], theirs[:3].ravel()) < 1e-9
    # R's ptukey promises eight decimal places, and its qtukey four.
    is_tukey = case["adjust"] == "tukey"
    np.testing.assert_allclose(table["p_value"], theirs[3], 1e-9, 1e-8 if is_tukey else 0)
    ends = result.confint().iloc[:, -2:]
    assert relative_error(ends, case["intervals"], 1) < (1e-4 if is_tukey else 1e-9)
    assert_prints_as_r(result, case)


@cases("slopes")
def test_slopes(case):
    result = fit_of(case).avg_slopes(**case["arguments"])
    table, theirs = result.table, r_numbers(case["numbers"]).reshape(6, -1).T
    assert list(table.columns) == [
        "term",
        "contrast",
        *(c.replace(".", "_") for c in case["columns"]),
    ]
    assert labels_of(table, 2) == case["labels"]
    # R's slopes are differences over a ten-thousandth of the range, which costs them digits.
    for name, column in zip(table.columns[2:], theirs.T, strict=True):
        scale = (
            theirs[:, 1] + abs(theirs[:, 0]) if name.startswith(("est", "conf")) else abs(column)
        )
        allowed = 1e-6 * (scale if name != "p_value" else column * (1 + theirs[:, 2] ** 2))
        assert (abs(table[name] - column) <= allowed).all(), name
    assert_prints_as_r(result, case)
