"""Mutual information between coded columns, in nats, on the rows where both are present.

The plain estimate comes from the contingency table of the bins. The tested estimate is the
largest, less its bias, among the views of the pair in which a likelihood-ratio (G) test rejects
independence. Any pair has the view of the whole table. A numeric column adds regressions of its
normal scores, which spend few degrees of freedom, and so find what the table would lose in noise:

- steps: the scores' mean in each bin or class of the other column;
- bend: the squared scores against the other's scores or classes (a U, or a change of spread);
- trend: scores against scores.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri, xlogy

from featreport.core.arrays import Floats, Ints
from featreport.numerics.information.bias import chance_moments
from featreport.numerics.information.binning import Coded, across_threads
from featreport.numerics.information.contingency import Margins, count_pair, empty_margins
from featreport.numerics.kernels import helper, kernel

_ROUNDING = 1e-13  # what is left of an exact zero after sums of k log k
_TABULATED_DF = 40
_RARE_CLASS = 5
_TABLE, _STEPS, _BEND, _TREND = range(4)
# Each view's share of alpha, by the number of scored columns. With two, steps and bend run twice.
_SHARES = np.array([[1, 0, 0, 0], [0.2, 0.5, 0.3, 0], [0.05, 0.125, 0.2, 0.3]])


class Estimator(NamedTuple):
    tested: bool
    # Laid out as the shares: the normal quantile, then chi-squared's for each tabulated df.
    critical: Floats
    k_log_k: Floats


def default_alpha(rows: int) -> float:
    """Lenient where power is scarce and strict where it is not; see mrmr_simulation.py."""
    return min(0.1, max(0.001, 0.05 * (50 / rows) ** 1.5))


def estimator(rows: int, alpha: float | None) -> Estimator:
    counts = np.arange(rows + 1.0)
    return Estimator(alpha is not None, _critical_values(alpha or 1.0), xlogy(counts, counts))


@lru_cache(maxsize=32)
def _critical_values(alpha: float) -> Floats:
    levels = alpha * _SHARES[:, :, None]
    return np.dstack([-ndtri(levels), chdtri(np.arange(1, _TABULATED_DF + 1), levels)])


def information_with_last(coded: Coded, method: Estimator) -> Floats:
    """The mutual information of each other column with the last."""
    columns, rows = coded.codes.shape
    found = np.empty(columns - 1)

    def fill(start: int, stop: int) -> None:
        _fill(coded, method, empty_margins(coded), start, stop, found)

    across_threads(fill, columns - 1, rows)
    return found


@kernel
def _fill(
    coded: Coded, method: Estimator, margins: Margins, start: int, stop: int, found: Floats
) -> None:
    for j in range(start, stop):
        found[j] = pair_information(coded, j, len(found), method, margins)


@helper(lean=True)
def pair_information(coded: Coded, x: int, y: int, method: Estimator, margins: Margins) -> float:
    k_log_k = method.k_log_k
    with_scores = method.tested and (coded.scored[x] or coded.scored[y])
    total = count_pair(coded, x, y, k_log_k, margins, with_scores)
    x_sizes = margins.bin_sizes[0, : coded.levels[x] // coded.slices[x]]
    y_sizes = margins.bin_sizes[1, : coded.levels[y] // coded.slices[y]]
    rows = x_used = y_used = np.int64(0)  # numba would compile callees twice for a literal
    for size in x_sizes:
        rows, x_used, total = rows + size, x_used + (size > 0), total - k_log_k[size]
    for size in y_sizes:
        y_used, total = y_used + (size > 0), total - k_log_k[size]
    plain = (total + k_log_k[rows]) / rows
    if x_used < 2 or y_used < 2 or plain < _ROUNDING:
        return 0.0
    if not method.tested:
        return plain

    # G is held against the chi-squared of the same mean and variance. In a well-filled table
    # that is the usual test, with Williams' correction.
    critical = method.critical[int(coded.scored[x]) + int(coded.scored[y])]
    mean, variance = chance_moments(x_sizes, y_sizes, rows)
    df = max(1, int(2 * mean * mean / variance + 1e-6))
    excess = 2 * rows * plain - mean
    needed = max(_quantile(critical[_TABLE], df) - df, 1e-6)
    best = excess / (2 * rows) if excess * math.sqrt(2 * df / variance) > needed else 0.0

    for side in range(2):
        own, other = (y, x) if side else (x, y)
        if not coded.scored[own]:
            continue
        scores, sizes = coded.scores[own, : coded.levels[own]], margins.level_sizes[side]
        groups, steps_df = (x_sizes, x_used - 1) if side else (y_sizes, y_used - 1)
        for power in range(2):
            centre, spread = _centre_and_spread(scores, sizes, power, rows)
            sums = margins.sums[1 - side, power]
            if power == 0 or not (coded.scored[other] or _has_rare_class(groups)):
                share = _between(sums, groups, coded.slices[other], centre) / spread
                view = _BEND if power else _STEPS
                best = max(best, _regression(share, steps_df, rows, plain, critical[view]))
            if coded.scored[other] and (power or side):  # the trend is the same from either side
                theirs = coded.scores[other, : coded.levels[other]]
                share = _along(sums, theirs, margins.level_sizes[1 - side], rows) / spread
                view = _BEND if power else _TREND
                best = max(best, _regression(share, np.int64(1), rows, plain, critical[view]))
    return best if best >= _ROUNDING else 0.0


@helper
def _has_rare_class(sizes: Ints) -> bool:
    """Squared scores are skewed, so their mean over a few rows is far from normal."""
    rare = False
    for size in sizes:
        rare |= 0 < size < _RARE_CLASS
    return rare


@helper
def _centre_and_spread(scores: Floats, sizes: Ints, squared: int, rows: int) -> tuple[float, float]:
    """The mean and the centred sum of squares; infinite for a constant, which explains nothing."""
    total = squares = 0.0
    for level in range(len(scores)):
        value = scores[level] * scores[level] if squared else scores[level]
        total += sizes[level] * value
        squares += sizes[level] * value * value
    spread = squares - total * total / rows
    return total / rows, spread if spread > 1e-9 * rows else math.inf


@helper
def _between(sums: Floats, bin_sizes: Ints, slices: int, centre: float) -> float:
    """The sum of squares between the bins' means."""
    between = 0.0
    for k in range(len(bin_sizes)):
        excess = -centre * bin_sizes[k]
        for level in range(k * slices, (k + 1) * slices):
            excess += sums[level]
        between += excess * excess / max(bin_sizes[k], 1)
    return between


@helper
def _along(sums: Floats, scores: Floats, sizes: Ints, rows: int) -> float:
    """The sum of squares along a line in the other column's scores."""
    centre, spread = _centre_and_spread(scores, sizes, np.int64(0), rows)
    product = 0.0
    for level in range(len(scores)):
        product += sums[level] * (scores[level] - centre)
    return product * product / spread


@helper
def _regression(share: float, df: int, rows: int, plain: float, critical: Floats) -> float:
    """The tested information of a regression that explains `share` of a sum of squares."""
    if rows < 2 * df + 4:
        return 0.0
    information = -0.5 * math.log(max(1 - share, 1e-300))
    bias = 0.5 * math.log((rows - 2) / (rows - df - 2))
    if df * information <= bias * _quantile(critical, df):
        return 0.0
    # The normal model gives a copy infinite information; the table says how much there can be.
    return min(information, plain) - bias


@helper
def _quantile(critical: Floats, df: int) -> float:
    if df <= _TABULATED_DF:
        return critical[df]
    variance = 2 / (9 * df)  # of the cube root, which is near normal (Wilson and Hilferty)
    root = 1 - variance + critical[0] * math.sqrt(variance)
    return df * root * root * root
