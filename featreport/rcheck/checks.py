"""`check_against_r`: our numbers beside R's."""

import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.cross_validate import CrossValidation
from featreport.comparison.result import Comparison
from featreport.core.errors import FeatreportError, check_number, counted
from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.models.identifiers import Identifiers
from featreport.models.summaries import Summary
from featreport.rcheck.live.session import Answer, ask_r
from featreport.rcheck.margins import Margin, iteration_rounding
from featreport.rcheck.printed.check import check_printout, load_printout
from featreport.rcheck.questions.averaging import ask_average
from featreport.rcheck.questions.diagnosis import ask_diagnosis
from featreport.rcheck.questions.fits import Quantity, Question, Unasked, ask_comparison, ask_fit
from featreport.rcheck.questions.inference import Inference, ask_inference
from featreport.rcheck.questions.selection import ask_cross_validation, ask_selection
from featreport.rcheck.questions.tables import ask_tables
from featreport.rcheck.records import answers_to_keep, read_record, write_record
from featreport.rcheck.result import RCheck
from featreport.selection.averaging.result import Average
from featreport.selection.result import Selection

type FilePath = str | os.PathLike[str]
type Checkable = (
    Fit | Summary | Inference | Diagnosis | Average | Comparison | CrossValidation | Selection
)

_MOST_ROUNDING = 1e-3  # agreement to fewer digits than this would prove nothing
_OLD_VERSIONS = ("3.", "4.0.", "4.1.", "4.2.")


class _Row(NamedTuple):
    model: str
    quantity: str
    ours: float
    r: float
    difference: float
    tolerance: float
    ok: bool
    rounding: float = 0.0


def check_against_r(
    *results: Checkable,
    tolerance: float = 1e-8,
    record: FilePath | None = None,
    against: FilePath | None = None,
) -> RCheck:
    """Compare the results with R's, quantity by quantity.

    Against what R printed for your own script, this checks a whole port, and says why it differs.
    Otherwise R gets our call and the columns as featreport read them, which checks the arithmetic
    but not how a file was read or whether the model is the one you meant.

    Parameters
    ----------
    *results : Fit, Summary, Comparison, CrossValidation or Selection
        One or more results, such as those of `lm`, `glm`, `compare`, `step` and `select`.
    tolerance : float, default 1e-8
        The relative tolerance. It widens only where the data or R's own answer shows that
        rounding error is larger, and the verdict then says so.
    record : str or path, optional
        A file to which R's answers are added. Its answers for other models or data are kept,
        and a file that is not a record is never overwritten.
    against : str or path, optional
        A file to use in place of R: what R printed (a console transcript, an `.Rout` file or
        knitr's Markdown), a CSV file from `broom::tidy`, or a record. Text of several lines is
        taken as R's output itself.

    Returns
    -------
    RCheck
        `.ok` tells whether all agree, `.table` has a row for each quantity compared, and
        `.unchecked` names what was not compared.

    Raises
    ------
    RUnavailableError
        If R, rpy2 or an R package is needed and missing.
    FeatreportError
        If R can compute no part of a result, or the record has no answer for this call and data.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.check_against_r(fr.lm("mpg ~ wt * factor(am)", cars)).ok  # doctest: +SKIP
    True
    """
    tolerance = check_number("tolerance", tolerance, 0, 1)
    if record is not None and against is not None:
        raise FeatreportError("Give record or against, not both.")
    if against is not None and (printout := load_printout(against)):
        return replace(check_printout(printout, results, tolerance), ids=Identifiers.of(results))
    for frame in filter(None, (getattr(result, "frame", None) for result in results)):
        frame.check_in_memory("check_against_r()", "Check a fit of scan(...).sample() instead.")
    if record is not None:
        answers_to_keep(record)  # so that a bad path is refused before R's work, not after
    parts = [part for result in results or (None,) for part in _with_ids(result)]
    questions = [part for part in parts if isinstance(part, Question)]
    unchecked = [part.part for part in parts if isinstance(part, Unasked)]
    reordered: set[str] = set()
    if against is None:
        answers = ask_r([question.request for question in questions])
    else:
        stored = read_record(against, questions)
        questions, answers, reordered = stored.questions, stored.answers, stored.reordered
        unchecked += [f"{part} (not in the record)" for part in stored.lacking]
    if record is not None:
        write_record(record, questions, answers)
    rows: list[_Row] = []
    for question, answer in zip(questions, answers, strict=True):
        compared, left_out = _compare(question, answer, tolerance)
        rows += compared
        unchecked += left_out
    if not rows:
        raise FeatreportError("Every figure is only rounding error, so none can be checked.")
    return RCheck(
        pd.DataFrame(rows).drop(columns="rounding"),
        " and ".join(sorted({answer.r_version for answer in answers})),
        recorded=against is not None,
        tolerance=tolerance,
        widened=tuple(
            row.rounding for row in rows if row.rounding > tolerance and row.tolerance > 0
        ),
        unchecked=tuple(dict.fromkeys(unchecked)),
        ids=Identifiers.of(results),
        is_reordered=any(not row.ok and row.model in reordered for row in rows),
    )


def assert_matches_r(
    *results: Checkable, tolerance: float = 1e-8, against: FilePath | None = None
) -> None:
    """Fail a test unless R agrees with every quantity that `check_against_r` compares.

    Parameters
    ----------
    *results : Fit, Summary, Comparison, CrossValidation or Selection
        One or more results, such as those of `lm`, `glm`, `compare`, `step` and `select`.
    tolerance : float, default 1e-8
        The relative tolerance. It widens only where the data or R's own answer shows that
        rounding error is larger, and the verdict then says so.
    against : str or path, optional
        What R printed, or a record, as for `check_against_r`.

    Raises
    ------
    AssertionError
        With the differences and, against printed output, their cause.
    RUnavailableError
        If R, rpy2 or an R package is needed and missing.
    FeatreportError
        If R can compute no part of a result, or the record has no answer for this call and data.

    Examples
    --------
    >>> import featreport as fr
    >>> fit = fr.lm("mpg ~ wt + hp", fr.load_dataset("mtcars"))
    >>> fr.assert_matches_r(fit, against="r-answers.json")  # doctest: +SKIP
    """
    __tracebackhide__ = True
    check = check_against_r(*results, tolerance=tolerance, against=against)
    if not check.ok:
        raise AssertionError(str(check))


def _with_ids(result: Checkable | None) -> list[Question | Unasked]:
    ids = Identifiers.of(result)
    return [replace(p, ids=ids) if isinstance(p, Question) else p for p in _parts(result)]


def _parts(result: Checkable | None) -> list[Question | Unasked]:
    if isinstance(result, Summary):
        result = result.fit
    if isinstance(result, Fit):
        asked = ask_fit(result, result.formula)
        return [asked, *ask_tables(result, asked)]
    if isinstance(result, Inference.__value__):
        return list(ask_inference(result))
    if isinstance(result, Comparison):
        return list(ask_comparison(result))
    if isinstance(result, Diagnosis):
        return list(ask_diagnosis(result))
    if isinstance(result, Average):
        return list(ask_average(result))
    if isinstance(result, CrossValidation):
        return [ask_cross_validation(result)]
    if not isinstance(result, Selection):
        raise FeatreportError(
            "check_against_r() needs a fit, a comparison or a selection; "
            f"got {type(result).__name__}."
        )
    parts = list(ask_selection(result))
    if not any(isinstance(part, Question) for part in parts):
        raise FeatreportError(
            f"R can repeat neither this search ({result.method}) nor its fit, so there is nothing "
            "to check. Fit a formula with lm() or glm(), and check that."
        )
    return parts


def _compare(question: Question, answer: Answer, tolerance: float) -> tuple[list[_Row], list[str]]:
    """The quantities that were compared, and phrases for those that could not be."""
    if question.optional and not answer.values:
        return [], [f"{question.optional} (R's refits failed)"]
    rows = list(_rows(question, answer, tolerance))
    is_old = answer.r_version.startswith(_OLD_VERSIONS)
    outdated = {row.quantity for row in rows if is_old and row.quantity in question.outdated}
    noise = {row.quantity for row in rows if row.rounding > max(tolerance, _MOST_ROUNDING)}
    reasons = {
        "lost in rounding error": noise,
        "defined differently before R 4.3": outdated - noise,
    }
    left_out = [
        f"{counted(len(names), 'figure')} of {question.model} ({reason})"
        for reason, names in reasons.items()
        if names
    ]
    skipped = noise | outdated
    return [row for row in rows if row.quantity not in skipped], left_out


def _rows(question: Question, answer: Answer, tolerance: float) -> Iterator[_Row]:
    margins = question.margins(answer) if question.margins else {}
    least = max(question.least_tolerance, iteration_rounding(answer))
    for name in {**question.ours, **answer.values}:
        ours = question.ours.get(name, Quantity(math.nan))
        theirs = answer.values.get(name, math.nan)
        if name not in question.ours or name not in answer.values:
            yield _Row(question.model, name, ours.value, theirs, math.nan, 0.0, False)
            continue
        margin = margins.get(name, Margin(float(np.fmax(abs(theirs), ours.floor))))
        # Counts, NAs and infinities must match exactly, however the rest is rounded.
        is_exact = not margin.scale or not math.isfinite(theirs)
        rounding = margin.rounding if is_exact else max(least, margin.rounding)
        allowed = 0.0 if is_exact else margin.scale * max(tolerance, rounding)
        same = ours.value == theirs or (math.isnan(ours.value) and math.isnan(theirs))
        difference = 0.0 if same else ours.value - theirs
        ok = bool(abs(difference) <= allowed)
        yield _Row(question.model, name, ours.value, theirs, difference, allowed, ok, rounding)
    if set(question.ours) == set(answer.values) and list(question.ours) != list(answer.values):
        nan = math.nan
        yield _Row(question.model, "order of the quantities", nan, nan, nan, nan, False)
