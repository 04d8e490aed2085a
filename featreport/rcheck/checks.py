"""`check_against_r`: our numbers beside R's."""

import math
import os
from collections.abc import Iterator
from typing import Any

import pandas as pd

from featreport.comparison.cross_validation.cross_validate import CrossValidation
from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError, check_number
from featreport.models.fit import Fit
from featreport.models.summaries import Summary
from featreport.rcheck.questions import Quantity, Question, ask_comparison, ask_fit
from featreport.rcheck.records import read_record, write_record
from featreport.rcheck.result import RCheck
from featreport.rcheck.selector_questions import ask_cross_validation, ask_selection
from featreport.rcheck.session import Answer, ask_r
from featreport.selection.result import Selection

FilePath = str | os.PathLike[str]


def check_against_r(
    *results: Any,
    tolerance: float = 1e-8,
    record: FilePath | None = None,
    against: FilePath | None = None,
) -> RCheck:
    """Compute the results again in R, and compare each quantity.

    `tolerance` is relative, and widens only as far as a fit's conditioning requires. `record`
    also stores R's answers in a file. `against` reads them from one, and needs no R.
    """
    tolerance = check_number("tolerance", tolerance, 0, 1)
    if record is not None and against is not None:
        raise FeatreportError("Give record or against, not both.")
    questions = [question for result in results or (None,) for question in _questions(result)]
    if against is None:
        got = ask_r([question.request for question in questions])
    else:
        got = read_record(against, questions)
    if record is not None:
        write_record(record, questions, got)
    is_old = got.r_version.startswith(("3.", "4.0.", "4.1.", "4.2."))
    rows = [
        row
        for question, answer in zip(questions, got.answers, strict=True)
        for row in _compare(question, answer, tolerance)
        if not (is_old and row[1] in question.outdated)
    ]
    columns = ["model", "quantity", "ours", "r", "difference", "tolerance", "ok"]
    return RCheck(pd.DataFrame(rows, columns=columns), got.r_version, against is not None)


def assert_matches_r(
    *results: Any, tolerance: float = 1e-8, against: FilePath | None = None
) -> None:
    """Raise `AssertionError`, with a table of the differences, unless R agrees."""
    __tracebackhide__ = True
    check = check_against_r(*results, tolerance=tolerance, against=against)
    if not check.ok:
        raise AssertionError(str(check))


def _questions(result: Any) -> Iterator[Question]:
    if isinstance(result, Summary):
        result = result.fit
    if isinstance(result, Fit):
        yield ask_fit(result, result.formula)
    elif isinstance(result, Comparison):
        yield from ask_comparison(result)
    elif isinstance(result, CrossValidation):
        yield ask_cross_validation(result)
    elif isinstance(result, Selection):
        yield from ask_selection(result)
    else:
        raise FeatreportError(
            "check_against_r() needs a fit, a comparison or a selection; "
            f"got {type(result).__name__}."
        )


def _compare(question: Question, answer: Answer, tolerance: float) -> Iterator[tuple[Any, ...]]:
    tolerance = max(tolerance, question.least_tolerance)
    for name in {**question.ours, **answer}:
        ours, theirs = question.ours.get(name, Quantity(math.nan, 0)), answer.get(name, math.nan)
        value, allowed = float(ours.value), float(ours.scale) * tolerance
        same = value == theirs or (math.isnan(value) and math.isnan(theirs))
        difference = 0.0 if same else value - theirs
        # An infinite scale marks a figure that is rounding error through and through.
        close = ours.scale == math.inf or abs(difference) <= allowed
        ok = name in question.ours and name in answer and (same or close)
        yield question.model, name, value, theirs, difference, allowed, ok
    if set(question.ours) == set(answer) and list(question.ours) != list(answer):
        yield question.model, "order of the quantities", *(math.nan,) * 4, False
