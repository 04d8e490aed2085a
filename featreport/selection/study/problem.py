"""The user's call as a pool of candidate terms, or an error that says why it cannot be one."""

from dataclasses import replace

import numpy as np

from featreport.comparison.cross_validation.held_out import refuse_leaks
from featreport.core.errors import FeatreportError
from featreport.core.inputs import TermList
from featreport.formula.design.frame import ModelFrame
from featreport.formula.values import is_missing
from featreport.models.frequencies import frame_of_cases
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response
from featreport.selection.paths.pool import Pool
from featreport.selection.predictors import included
from featreport.selection.shape import with_pilot_shape

WAYS_WITH_GAPS = ("auto", "drop", "impute")
_FEWEST_ROWS = 10
_MOST_DROPPED = 0.1


def pool_of(
    frame: ModelFrame, kind: Kind, include: TermList | None, missing: str, seed: int
) -> Pool:
    """Unless `missing` is "drop", `frame` still has the rows that lack a predictor."""
    if missing == "impute":
        frame.check_in_memory("Filling gaps", 'Give missing="drop".')
    lost = incomplete_rows(frame)
    if missing == "auto" and 0 < lost <= _MOST_DROPPED * len(frame):
        frame, lost = frame.complete_for(frame.terms), 0
    response = kind.read_response(frame)
    _check_problem(frame, response)
    refuse_leaks(frame)
    labels = frame.terms.labels
    named = np.flatnonzero(included(frame, include, labels, np.arange(len(labels))))
    pool = Pool(frame, kind, response, named, lost > 0, seed)
    forced = np.sort(np.array(pool.with_margins(named), np.intp))
    if len(forced) == len(labels):
        raise FeatreportError("include names every term, which leaves none to choose among.")
    notes: tuple[str, ...] = ()
    if kind.estimates_shape:
        response, notes = with_pilot_shape(response, pool.whole.columns.T, frame.terms.intercept)
    return replace(pool, forced=forced, response=response, notes=notes)


def as_cases(pool: Pool) -> Pool:
    """The pool itself, unless its rows are the cells of a table of frequencies."""
    frame = None if pool.has_gaps else frame_of_cases(pool.frame, pool.response, pool.seed)
    if frame is None:
        return pool
    count = pool.response.full_weights.sum()
    notes = (
        *pool.notes,
        f"The rows are cells of a table, so its {count:,.0f} cases were held out.",
    )
    return replace(
        pool, frame=frame, response=pool.kind.read_response(frame), notes=notes, cells=pool
    )


def check_rows(pool: Pool) -> None:
    if pool.response.nobs < _FEWEST_ROWS:
        raise FeatreportError(
            f"select() needs at least {_FEWEST_ROWS} usable rows to hold some out, and has "
            f"{pool.response.nobs}. {pool.frame.dropped}"
        )


def incomplete_rows(frame: ModelFrame) -> int:
    if frame.is_scanned:  # it has dropped them
        return 0
    is_incomplete = np.zeros(len(frame), bool)
    for label in frame.terms.predictors:
        is_incomplete |= is_missing(frame.values[label])
    return int(is_incomplete.sum())


def _check_problem(frame: ModelFrame, response: Response) -> None:
    label = frame.terms.response
    if not frame.terms.terms:
        raise FeatreportError(f"The formula {frame.terms.text} has no terms to choose among.")
    if not response.varies:
        raise FeatreportError(f"The response {label} is the same in every row.")
    with np.errstate(over="ignore"):  # of the variance of squared errors
        if not np.isfinite(np.sum(response.range**4) * len(frame)):
            raise FeatreportError(f"{label} is too large to square. Rescale it.")
    intercept = frame.terms.intercept
    if response.family.is_linear and not response.kind.null_deviance(response, intercept):
        raise FeatreportError(f"The offset leaves nothing of {label} to predict.")
