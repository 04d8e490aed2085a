"""A glm of scanned data: a pass gives one iteration's deviance, and the next one's regression."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.formula.design.frame import ModelFrame
from featreport.formula.scanned.frame import ScannedFrame, merged
from featreport.formula.values import Matrix, as_factor
from featreport.models.kinds.events import EventLabel, read_event
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response, numeric_response
from featreport.models.kinds.scanned import Deferred, ScannedResponse
from featreport.numerics.irls import Iterate, Rows
from featreport.numerics.linear.least_squares import Solution, solve_in_order, triangular_factor

_MOST_CLASSES = 1_000


def read_response(kind: Kind, frame: ModelFrame, asked: EventLabel | None) -> Response:
    """Which class is the event depends on all the rows, so it is settled before any block."""
    assert isinstance(frame, ScannedFrame)
    value = frame.response
    if not kind.family.is_binomial or (isinstance(value, Matrix) and len(value.names) != 2):
        numeric_response(frame)
        return ScannedResponse.of(kind, frame)
    if isinstance(value, Matrix) and asked is None:
        response = ScannedResponse.of(kind, frame)
        _ = response.has_several_trials  # which each block is then told
        return response
    levels: tuple[str, ...] = ()
    if isinstance(value, np.ndarray):
        value = frame.fold(_distinct, _union, ())
        if asked is not None and len(value) > _MOST_CLASSES:
            raise FeatreportError(
                f"event names a class, but the response has over {_MOST_CLASSES:,} values."
            )
        levels = () if asked is None else as_factor(value).levels
    event = read_event(replace(frame, values={frame.terms.response: value}), asked)[1]
    return ScannedResponse.of(kind, frame, event, levels)


def _distinct(block: ModelFrame) -> Floats:
    return np.unique(np.asarray(block.response))[: _MOST_CLASSES + 1]


def _union(first: Floats, second: Floats) -> Floats:
    return np.union1d(first, second)[: _MOST_CLASSES + 1]


class _Step(NamedTuple):
    deviance: float
    factor: Floats  # of the next regression, unless the deviance is not finite
    lowest: float  # of the means
    highest: float


@dataclass(frozen=True, eq=False)
class _Means(Deferred):
    """Their range is known, which spares most fits a further pass in search of trouble."""

    step: _Step

    __hash__ = object.__hash__

    def min(self) -> float:
        return self.step.lowest

    def max(self) -> float:
        return self.step.highest


@dataclass(frozen=True, eq=False)
class ScannedRows(Rows):
    response: Response

    def evaluate(self, coef: Floats | None) -> Iterate:
        response, start = self.response, self.start_eta if coef is None else None
        step = response.total(_step, self.matrix, start, coef, merge=_joined)
        here = response.each(_iterate, self.matrix, start, coef)
        eta, z, w = (
            response.each(_part, here, name)
            for name in ("eta", "working_response", "working_weights")
        )
        mu: Any = _Means(eta.shape, object(), _part, (here, "mu"), step)
        return Iterate(eta, mu, step.deviance, z, w)

    def solve(self, current: Iterate, tol: float) -> Solution:
        return solve_in_order(current.mu.step.factor, tol)  # type: ignore[attr-defined]


def rows_of(response: Response, matrix: Any, start_eta: Any) -> Rows:
    parts = (matrix, response.y, response.weights, response.offset, response.family, start_eta)
    return ScannedRows(*parts, response) if isinstance(response, ScannedResponse) else Rows(*parts)


def _iterate(response: Response, matrix: Floats, start: Floats | None, coef: Floats | None) -> Any:
    return rows_of(response, matrix, start).evaluate(coef)


def _part(_: Response, iterate: Iterate, name: str) -> Floats:
    return np.asarray(getattr(iterate, name))


def _step(response: Response, matrix: Floats, start: Floats | None, coef: Floats | None) -> _Step:
    here: Iterate = _iterate(response, matrix, start, coef)
    if not np.isfinite(here.deviance):
        return _Step(here.deviance, np.full((1, matrix.shape[1] + 1), np.nan), np.nan, np.nan)
    factor = triangular_factor(matrix, here.working_response, here.working_weights)
    return _Step(here.deviance, factor, here.mu.min(), here.mu.max())


def _joined(first: _Step, second: _Step) -> _Step:
    return _Step(
        first.deviance + second.deviance,
        merged(first.factor, second.factor),
        min(first.lowest, second.lowest),
        max(first.highest, second.highest),
    )
