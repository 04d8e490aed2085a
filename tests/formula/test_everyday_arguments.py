"""`na_action`, empty arguments and `grepl`. R's answers are from fixtures/record_diagnosis.R."""

import json

import numpy as np
import pandas as pd
import pytest
from parity import FIXTURES

import featreport as fr
from featreport.formula.columns import Columns
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.deparse import quote_text
from featreport.formula.language.parser import parse

R = json.loads((FIXTURES / "expected/diagnosis.json").read_bytes())


@pytest.mark.parametrize("name", R["excluded"])
def test_excluded_rows_come_back_as_in_r(air, name):
    fit = fr.lm("Ozone ~ Wind", air.head(12), subset="Solar.R > 100", na_action="exclude")
    ours = getattr(fit, name)
    ours = ours() if callable(ours) else ours
    np.testing.assert_allclose(ours, np.array(R["excluded"][name], float), rtol=1e-9)


def test_exclude_lines_up_with_the_data_and_changes_no_estimate(air):
    formula, weights = "Ozone ~ Wind + Solar.R", "as.numeric(Day > 1)"
    omitted = fr.glm(formula, air, "poisson", weights=weights)
    fit = omitted.update(na_action="na.exclude").update(". ~ .")
    assert fit.tidy().equals(omitted.tidy())
    assert "na.action = na.exclude" in str(fit)
    for read in (lambda f: f.resid("partial"), lambda f: f.predict(interval="confidence")):
        pd.testing.assert_frame_equal(
            read(fit), read(omitted).reindex(air.index), check_index_type=False
        )
    assert fit.rstudent().dropna().equals(omitted.rstudent())
    assert fit.diagnose().table.equals(omitted.diagnose().table)
    assert fr.cross_validate(fit).rmse == fr.cross_validate(omitted).rmse
    assert "na.action = na.exclude" in fr.report(fit).markdown()


@pytest.mark.parametrize(
    ("subset", "gaps"),  # R: colSums(is.na(subset(airquality, ...)))
    [(None, {"Ozone": 37, "Solar.R": 7}), ("Month == 5", {"Ozone": 5, "Solar.R": 4})],
)
def test_gaps_are_counted_alike_when_rows_are_dropped_in_stages(air, subset, gaps):
    at_once = fr.lm("Ozone ~ Wind + Solar.R", air, subset=subset).frame
    staged = fr.lm("Ozone ~ Wind", air, subset=subset).frame.complete_for(at_once.terms)
    assert staged.dropped.by_variable == gaps
    assert staged.dropped == at_once.dropped == staged.complete_for(at_once.terms).dropped


def test_fail_names_the_columns(air):
    with pytest.raises(fr.FeatreportError, match=r"42 rows \(Ozone: 37, Solar.R: 7\)"):
        fr.lm("Ozone ~ Solar.R", air, na_action="fail")
    assert fr.lm("Temp ~ Wind", air, na_action="fail").nobs == len(air)
    with pytest.raises(fr.FeatreportError, match="na_action must be one of"):
        fr.lm("Temp ~ Wind", air, na_action="pass")


def test_an_empty_argument_takes_its_default(mtcars):
    fit = fr.lm("mpg ~ C(factor(cyl), , 1) + log(wt, )", mtcars)
    assert fit.coef.to_dict() == pytest.approx(R["empty"], rel=1e-9)
    assert fit.update(". ~ .").coef.equals(fit.coef)


@pytest.mark.parametrize(
    ("formula", "message"),
    [("mpg ~ pmax(wt, , 2)", "argument is empty"), ("mpg ~ log(, 2)", "needs the argument 'x'")],
)
def test_an_empty_argument_that_has_no_default(mtcars, formula, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.lm(formula, mtcars)


def grepl(pattern, texts, more=""):
    call = parse(f"grepl({quote_text(pattern)}, x{more})")
    return Evaluator(Columns.of({"x": texts})).evaluate(call).values.astype(bool).tolist()


@pytest.mark.parametrize("mode", ["plain", "perl", "fixed", "ignore_case"])
def test_grepl_matches_as_in_r(mode):
    theirs, more = R["grepl"], "" if mode == "plain" else f", {mode.replace('_', '.')} = TRUE"
    patterns = [pattern for pattern in theirs["patterns"] if pattern or mode != "fixed"]
    ours = {pattern: grepl(pattern, theirs["texts"], more) for pattern in patterns}
    assert ours == dict(zip(patterns, theirs[mode], strict=True))


def test_grepl_in_a_formula():
    fit = fr.lm('breaks ~ grepl("^[LM]", tension)', fr.load_dataset("warpbreaks"))
    assert fit.coef.to_dict() == pytest.approx(R["grepl"]["coef"])


def test_a_pattern_that_would_backtrack_for_ever_just_answers():
    assert grepl("^(a+)+$", ["a" * 5000 + "b", "aa"]) == [False, True]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(a", "cannot be used"),
        (r"(a)\1", "Back-references"),
        ("(a{100}){100}", "too long"),
        ("[" * 5000, "too long"),
        (r"\<a", "edge of a word"),
        (r"\ba", "only ASCII"),
    ],
)
def test_patterns_that_are_refused(pattern, message):
    with pytest.raises(fr.FeatreportError, match=message):
        grepl(pattern, ["éa", "b"])
