"""Scanned rows dealt into lots, by a rule that needs nothing but each row itself."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.folds import are_labels
from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, check_integer, suggestion
from featreport.core.inputs import Folds, PerRow
from featreport.core.unloaded import needs_memory
from featreport.formula.design.frame import ModelFrame
from featreport.formula.scanned.frame import ScannedFrame
from featreport.numerics.hashing import dealt

MOST_FOLDS = 100
_LOTS_OF_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Lots:
    """Random rows, a fold's or a group's rows, or a stretch of time. A fold is some whole lots."""

    count: int
    n_folds: int
    seed: int
    column: str | None = None
    argument: str = "folds"  # that named the column
    labels: pd.Index | None = None  # of the user's folds; or the times that end each lot
    rows: int | None = None  # of the data, if its order stands for time

    @classmethod
    def plan(
        cls, frame: ModelFrame, folds: Folds, groups: PerRow | None, seed: int, fewest: int = 0
    ) -> Lots:
        seed = check_integer("seed", seed)
        if groups is not None and not isinstance(folds, Integral):
            raise FeatreportError("repeats and groups need random folds: give folds as a number.")
        if isinstance(folds, str) and not are_labels(folds):
            raise needs_memory("Leaving out one row at a time", "Give a number of folds.")
        if are_labels(folds):
            assert isinstance(frame, ScannedFrame)
            column = _column(frame, "folds", folds)
            found = frame.fold(partial(_distinct, column), _union, (), columns=[column])
            if len(labels := found.sort_values()) < 2:
                raise FeatreportError("folds needs at least two different labels.")
            return cls(_rounded_up(fewest, len(labels)), len(labels), seed, column, labels=labels)
        n_folds = check_integer("folds", folds, 2, MOST_FOLDS)
        if groups is None:
            return cls(_rounded_up(fewest, n_folds), n_folds, seed)
        column = _column(frame, "groups", groups)
        return cls(max(fewest or _LOTS_OF_GROUPS, n_folds), n_folds, seed, column, "groups")

    @classmethod
    def in_time(cls, frame: ModelFrame, time: PerRow | None, count: int, seed: int) -> Lots:
        """Lots of about one size, in order. With no `time`, that is the order of the rows."""
        assert isinstance(frame, ScannedFrame)
        if time is None:
            return cls(count, count, seed, argument="time", rows=len(frame.data))
        column = _column(frame, "time", time)
        times = _times(frame.sample_with([column]), column).sort_values()
        ends = times[np.arange(1, count) * len(times) // count].unique()
        return cls(len(ends) + 1, count, seed, column, "time", ends)

    @property
    def columns(self) -> list[str]:
        return [] if self.column is None else [self.column]

    @property
    def are_groups(self) -> bool:
        return self.argument == "groups"

    def of(self, block: ModelFrame) -> Ints:
        places = block.data.positions[block.rows]  # type: ignore[attr-defined]
        if self.rows is not None:
            return np.asarray(places * self.count // self.rows)
        if self.column is None:
            return dealt(places, self.count, self.seed)
        if self.labels is None:
            groups = _values(block, self.column, "groups")
            # One block may hold as whole numbers what another holds as floats.
            groups = groups.astype(float) if groups.dtype.kind in "iufb" else groups
            keys = pd.util.hash_pandas_object(groups, index=False)
            return dealt(keys.to_numpy(), self.count, self.seed)
        if self.argument == "time":
            return np.asarray(self.labels.searchsorted(_times(block, self.column)))
        folds = self.labels.get_indexer(pd.Index(_values(block, self.column, "folds")))
        return np.asarray(
            folds + self.n_folds * dealt(places, self.count // self.n_folds, self.seed)
        )

    def times(self, block: ModelFrame) -> pd.Index:
        return block.index if self.column is None else _times(block, self.column)

    def folds_of(self, used: Ints) -> Ints:
        """The fold of each lot, given those that have rows."""
        if self.are_groups and len(used) < self.n_folds:
            raise FeatreportError(f"folds is {self.n_folds}, but the groups fill only {len(used)}.")
        folds = np.zeros(self.count, np.intp)
        folds[used] = np.arange(len(used)) if self.are_groups else used
        folds[used] = np.unique(folds[used] % self.n_folds, return_inverse=True)[1]
        if not folds.any():
            raise FeatreportError("A fold holds all the rows whose weight is not zero.")
        return folds


def _rounded_up(fewest: int, n_folds: int) -> int:
    return max(-(-fewest // n_folds), 1) * n_folds


def _column(frame: ModelFrame, argument: str, given: object) -> str:
    if not isinstance(given, str):
        raise needs_memory(f"An array of {argument}", "Name a column.")
    if given not in frame.data:
        hint = suggestion(given, frame.data.names)
        raise FeatreportError(
            f"{argument} names {given!r}, which is not a column of the data.{hint}"
        )
    return given


def _values(block: ModelFrame, column: str, argument: str) -> pd.Series:
    data: Any = block.data
    values: pd.Series = data.series(column).iloc[block.rows]
    if values.hasnans:
        raise FeatreportError(f"{argument} has no label for row {values.isna().idxmax()}.")
    return values.infer_objects()  # a gap in an unused row makes objects of whole numbers


def _times(block: ModelFrame, column: str) -> pd.Index:
    times = pd.Index(_values(block, column, "time"))
    if times.dtype.kind not in "fiuM":
        raise FeatreportError(f"On scanned data, time must be numbers or dates; {column} is not.")
    return times


def _distinct(column: str, block: ModelFrame) -> pd.Index:
    return _checked(pd.Index(_values(block, column, "folds").unique()))


def _union(first: pd.Index, second: pd.Index) -> pd.Index:
    return _checked(first.append(second).unique())


def _checked(labels: pd.Index) -> pd.Index:
    if len(labels) > MOST_FOLDS:
        raise FeatreportError(
            f"folds has over {MOST_FOLDS} labels, the most for scanned data. Give it as groups=."
        )
    return labels
