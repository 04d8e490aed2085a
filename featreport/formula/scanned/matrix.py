"""The design matrix of scanned data, which exists only a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.unloaded import Unloaded, needs_memory
from featreport.formula.design.coding import term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.scanned.frame import (
    MOST_COLUMNS,
    Codings,
    ScannedFrame,
    block_matrix,
    width_of,
)
from featreport.numerics.linear.least_squares import triangularise


@dataclass(frozen=True, eq=False)
class ScannedMatrix(Unloaded):
    """As of an array, one may take some of its columns, join two, or ask for means and spreads."""

    frame: ScannedFrame
    codings: Codings
    columns: Ints  # among those of `codings`

    __hash__ = object.__hash__

    @classmethod
    def of(cls, frame: ModelFrame, codings: Codings) -> ScannedMatrix:
        assert isinstance(frame, ScannedFrame)
        if (width := width_of(codings)) > MOST_COLUMNS:
            widest = max(codings, key=term_width)
            raise FeatreportError(
                f"The model has {width:,} columns, {term_width(widest):,} of them from "
                f"{':'.join(part.label for part in widest)}; on scanned data the limit is "
                f"{MOST_COLUMNS:,}. In memory, a factor may have far more levels."
            )
        return cls((len(frame), width), object(), frame, codings, np.arange(width))

    @property
    def size(self) -> int:
        return self.shape[0] * len(self.columns)

    def __getitem__(self, places: Any) -> ScannedMatrix:
        if not isinstance(places, tuple) or not _is_all(places[0]):
            raise needs_memory()
        chosen = self.columns[places[1]]
        return replace(self, shape=(len(self), *chosen.shape), columns=np.atleast_1d(chosen))

    def __array_function__(self, function: Callable[..., Any], _: Any, given: Any, __: Any) -> Any:
        if function is not np.hstack:
            raise needs_memory()
        first, second = given[0]
        columns = np.append(first.columns, second.columns + width_of(first.codings))
        return ScannedMatrix.of(first.frame, first.codings + second.codings)[:, columns]

    @property
    def labels(self) -> list[str]:
        """The variables that its columns need."""
        return list(dict.fromkeys(part.label for coding in self._in_use[0] for part in coding))

    @cached_property
    def _in_use(self) -> tuple[Codings, Ints]:
        """The codings that have one of its columns, and the columns' places among theirs."""
        owners = np.arange(len(self.codings)).repeat([term_width(each) for each in self.codings])
        used = np.unique(owners[self.columns])
        places = np.flatnonzero(np.isin(owners, used)).searchsorted(self.columns)
        return tuple(self.codings[at] for at in used), places

    def of_block(self, block: ModelFrame) -> Floats:
        codings, places = self._in_use
        matrix = block_matrix(codings, block)
        return matrix if np.array_equal(places, np.arange(matrix.shape[1])) else matrix[:, places]

    @property
    def factor(self) -> Floats:
        """The weighted triangular factor of [X y], where y is the response less any offset."""
        codings, places = self._in_use
        return triangularise(self.frame.factor(codings)[:, [*(places + 1), -1]])

    @cached_property
    def _moments(self) -> Floats:
        """Each column's mean and standard deviation, which as of an array ignore the weights."""
        codings, places = self._in_use
        frame = self.frame
        if frame.weights is not None:
            frame = replace(frame, options=replace(frame.options, weights=None), factors={})
        factor = frame.factor(codings)[:, [0, *(places + 1)]]
        spreads = np.hypot.reduce(factor[1:, 1:], axis=0, initial=0.0) / abs(factor[0, 0])
        return np.array([factor[0, 1:] / factor[0, 0], spreads]).reshape(2, *self.shape[1:])

    def mean(self, axis: int = 0) -> Floats:
        return self._moments[0]

    def std(self, axis: int = 0) -> Floats:
        return self._moments[1]


def _is_all(rows: object) -> bool:
    return isinstance(rows, slice) and rows == slice(None)
