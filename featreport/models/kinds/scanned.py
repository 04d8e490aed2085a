"""The response of scanned data. Its sums are passes, and its arrays are made block by block."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.unloaded import Unloaded, needs_memory, unloaded
from featreport.formula.design.frame import ModelFrame
from featreport.formula.scanned.frame import ScannedFrame, merged
from featreport.formula.scanned.matrix import ScannedMatrix
from featreport.formula.values import Matrix, as_factor
from featreport.models.kinds.events import Event
from featreport.models.kinds.response import Response
from featreport.numerics.linear.least_squares import (
    Solution,
    inestimable_rows,
    solve_in_order,
    triangular_factor,
)
lazy from featreport.models.kinds.kind import Kind


@dataclass(frozen=True, eq=False)
class Deferred(Unloaded):
    """`work(response, *given)` on each block."""

    work: Callable[..., Floats]
    given: tuple[Any, ...]

    __hash__ = object.__hash__


@dataclass(frozen=True, eq=False, kw_only=True)
class ScannedResponse(Response):
    frame: ScannedFrame
    levels: tuple[str, ...] = ()  # if a column of numbers is read as classes
    totals: dict[tuple[Any, ...], Any] = field(default_factory=dict)  # of the response alone

    @classmethod
    def of(
        cls,
        kind: Kind,
        frame: ModelFrame,
        event: Event | None = None,
        levels: tuple[str, ...] = (),
    ) -> ScannedResponse:
        assert isinstance(frame, ScannedFrame)
        rows, label = len(frame), frame.terms.response
        key = (frame.rows.key, label, event and event.label)  # type: ignore[attr-defined]
        trials = unloaded(rows, (key, "trials")) if isinstance(frame.response, Matrix) else None
        weights = frame.weights
        if trials is not None:
            weights = unloaded(rows, (key, getattr(weights, "key", None)))
        y = unloaded(rows, key)
        return cls(kind, y, weights, frame.offset, trials, event, frame=frame, levels=levels)

    def total(
        self, work: Callable[..., Any], *given: Any, merge: Callable[..., Any] = np.add
    ) -> Any:
        key = (work, *given) if all(map(np.isscalar, given)) else None
        if key is None or key not in self.totals:
            answer = self.fold(partial(_without_frame, work), *given, merge=merge)
            return answer if key is None else self.totals.setdefault(key, answer)
        return self.totals[key]

    def fold(
        self, work: Callable[..., Any], *given: Any, merge: Callable[..., Any], **options: Any
    ) -> Any:
        """As `total`, but `work` gets the block's frame first."""
        matrices = list(_matrices(given))
        labels = dict.fromkeys(label for matrix in matrices for label in matrix.labels)
        frame = self.frame.with_variables_of(each.frame for each in matrices)
        options.setdefault("width", max((len(each.columns) for each in matrices), default=0))
        options.setdefault("title", "Fitting" if matrices else "Reading")
        return frame.fold(partial(self.on_block, work, given), merge, labels, **options)

    def on_block(self, work: Callable[..., Any], given: tuple[Any, ...], block: ModelFrame) -> Any:
        response = replace(self.kind.read_response(self.as_classes(block)), event=self.event)
        if self.trials is None:
            response = replace(response, trials=None)
        elif "has_several_trials" in vars(self):
            vars(response)["has_several_trials"] = self.has_several_trials
        known: dict[int, Any] = {}
        return work(block, response, *(self._part(each, block, response, known) for each in given))

    def _part(
        self, whole: Any, block: ModelFrame, response: Response, known: dict[int, Any]
    ) -> Any:
        """The block's part of an argument. `known` has those that are already made."""
        if isinstance(whole, ScannedMatrix) and id(whole) not in known:
            known[id(whole)] = whole.of_block(block)
        elif isinstance(whole, Deferred) and id(whole) not in known:
            given = [self._part(each, block, response, known) for each in whole.given]
            known[id(whole)] = whole.work(response, *given)
        is_weights = whole is not None and whole is self.weights
        return response.weights if is_weights else known.get(id(whole), whole)

    def as_classes(self, block: ModelFrame) -> ModelFrame:
        if not self.levels:
            return block
        classes = as_factor(block.response).with_levels(self.levels)
        return replace(block, values={**block.values, block.terms.response: classes})

    def each(self, work: Callable[..., Floats], *given: Any) -> Any:
        return Deferred((len(self.y),), object(), work, given)

    def regress(self, matrix: Any, target: Floats, weights: Floats | None, tol: float) -> Solution:
        return solve_in_order(self.total(factor_of, matrix, target, weights, merge=merged), tol)

    def inestimable(self, matrix: Any, new: Any, tol: float) -> Bools:
        return inestimable_rows(matrix.factor[:, :-1] / len(matrix) ** 0.5, None, new, tol)

    @property
    def constant(self) -> Any:
        return ScannedMatrix.of(self.frame, ((),))

    @cached_property
    def full_weights(self) -> Floats:
        key = (self.frame.rows.key, 1)  # type: ignore[attr-defined]
        return unloaded(len(self.y), key) if self.weights is None else self.weights

    def sum_of_squares(self, about_mean: bool) -> float:
        """The frame's first pass has found it."""
        return float(np.sum(self.frame.factor(())[int(about_mean) :, -1] ** 2))

    def take(self, rows: Any) -> Response:
        raise needs_memory()


def factor_of(_: Response, matrix: Floats, target: Floats, weights: Floats | None) -> Floats:
    return triangular_factor(matrix, target, weights)


def _without_frame(work: Callable[..., Any], _: ModelFrame, *given: Any) -> Any:
    return work(*given)


def _matrices(given: tuple[Any, ...]) -> Iterator[ScannedMatrix]:
    for each in given:
        if isinstance(each, ScannedMatrix):
            yield each
        elif isinstance(each, Deferred):
            yield from _matrices(each.given)
