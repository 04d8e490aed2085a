"""Whether a response carries on from row to row, and whether sorting the file explains that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.models.diagnosis.row_order import time_column
from featreport.numerics.distributions import binomial_tail, ratio
from featreport.selection.paths.training import Training

_FEWEST_UNITS = 20  # for their own spread to be a measure
_MOST_BATCHES = 3  # each sorted by class, as training and test rows may be
_FEWEST_ROWS_OF_CLASSES = 50  # a small table often lists like cases together


@dataclass(frozen=True, eq=False)
class RowOrder:
    """The rows as series: one, or in a panel one for each unit."""

    places: Ints
    follows: Bools  # whether each, in this order, comes next after the one before it
    clusters: Ints | None

    @classmethod
    def of(cls, rows: Ints, groups: Ints | None, times: Ints | None) -> RowOrder:
        if times is None:
            follows = (np.arange(len(rows)) > 0) & (groups is None)
            return cls(np.arange(len(rows)), follows, None if groups is None else groups[rows])
        # Whether a panel is sorted by unit or by date, each date lists its units in one order.
        times = times[rows]
        turns = pd.Series(times).groupby(times).cumcount().to_numpy()
        units = turns if groups is None else groups[rows]
        places = np.lexsort((times, units))
        clusters = times[places] if turns.any() else None  # what a date's rows share
        is_many = groups is not None and len(np.unique(units)) >= _FEWEST_UNITS
        return cls(
            places,
            np.append(False, np.diff(units[places]) == 0),
            units[places] if is_many else clusters,
        )

    def take(self, some: Ints) -> RowOrder:
        clusters = None if self.clusters is None else self.clusters[some]
        return RowOrder(self.places[some], self.follows[some], clusters)


def drifts(values: Floats) -> bool:
    return autocorrelation(values) >= max(0.15, 2.5 / np.sqrt(len(values)))


def is_merely_sorted(training: Training, chosen: Ints) -> bool:
    y = training.response.y.reshape(len(training.rows), -1)
    y = y @ np.arange(1, y.shape[1] + 1)
    has_classes = training.response.family.mean_range[1] == 1
    if not has_classes and time_column(training.pool.frame, training.rows):
        return False  # what only rises as the years go by is a trend
    if _is_monotone(y) or _is_sorted_in_groups(y):
        return True
    if training.response.family.is_bounded and (classes := len(np.unique(y))) <= len(y) / 10:
        is_in_batches = np.count_nonzero(np.diff(y)) < _MOST_BATCHES * classes
        if is_in_batches or len(y) < _FEWEST_ROWS_OF_CLASSES:
            return True
    # Sorted by a predictor, a response is a curve plus fresh noise, so its steps alternate. Steps
    # in that predictor are uneven, unless it is a clock.
    columns = training.values(training.pool.columns_of(chosen))
    steps = (np.diff(column) for column in columns if _is_monotone(column))
    is_key = any(each.std() > 0.5 * abs(each.mean()) for each in steps)
    if is_key and training.response.family.is_bounded:
        return True  # a table of doses, whose counts have little noise
    return is_key and autocorrelation(np.diff(training.residual.residuals[0])) < -0.25


def _is_sorted_in_groups(values: Floats) -> bool:
    """Many small steps one way, and a few large ones back."""
    steps = np.diff(values)
    along, back = sorted((steps[steps > 0], -steps[steps < 0]), key=len, reverse=True)
    is_lopsided = binomial_tail(len(along), len(along) + len(back), 0.5) < 1e-3
    return bool(is_lopsided and len(along) >= 3 * len(back) and 2 * back.sum() >= along.sum())


def autocorrelation(values: Floats, lag: int = 1) -> float:
    centred = values - values.mean()
    return float(np.nan_to_num(ratio(centred[lag:] @ centred[:-lag], centred @ centred)))


def _is_monotone(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
