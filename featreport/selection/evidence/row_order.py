"""Whether a response carries on from row to row, and whether sorting the file explains that."""

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.distributions import binomial_tail, ratio
from featreport.selection.paths.training import Training

_MOST_BATCHES = 3  # each sorted by class, as training and test rows may be
_FEWEST_ROWS_OF_CLASSES = 50  # a small table often lists like cases together


def drifts(values: Floats) -> bool:
    return _autocorrelation(values) >= max(0.15, 2.5 / np.sqrt(len(values)))


def is_merely_sorted(training: Training, chosen: Ints) -> bool:
    y = training.response.y.reshape(len(training.rows), -1)
    y = y @ np.arange(1, y.shape[1] + 1)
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
    return is_key and _autocorrelation(np.diff(training.residual.residuals[0])) < -0.25


def _is_sorted_in_groups(values: Floats) -> bool:
    """Many small steps one way, and a few large ones back."""
    steps = np.diff(values)
    along, back = sorted((steps[steps > 0], -steps[steps < 0]), key=len, reverse=True)
    is_lopsided = binomial_tail(len(along), len(along) + len(back), 0.5) < 1e-3
    return bool(is_lopsided and len(along) >= 3 * len(back) and 2 * back.sum() >= along.sum())


def _autocorrelation(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.nan_to_num(ratio(centred[1:] @ centred[:-1], centred @ centred)))


def _is_monotone(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 0).all() or (steps <= 0).all())
