"""Mutual information between coded columns, in nats, on the rows where both are present.

The plain estimate comes from the contingency table of the bins. The tested estimate is the
largest that survives a likelihood-ratio (G) test, less its bias, among up to four views of the
pair: the whole table; either column's normal scores against the other's bins; and scores against
scores. The narrow views spend few degrees of freedom, so they find a trend or a curve that the
whole table would lose in noise. The views share `alpha` equally.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable
from scipy.special import chdtri, ndtri, xlogy

from featreport.arrays import Floats, Ints
from featreport.numerics.binning import Coded, across_threads
from featreport.numerics.information_bias import chance_moments

ROUNDING = 1e-13  # what is left of an exact zero after sums of k log k
_TABULATED_DF = 100
_TABLE_CELLS = 2**16  # larger tables are mostly empty, and are counted a row at a time


class Estimator(NamedTuple):
    tested: bool
    # A row for 1 to 4 views: the normal quantile, then chi-squared's for each tabulated df.
    critical: Floats
    k_log_k: Floats


class Workspace(NamedTuple):
    """Room for one pair's counts. Row 0 of `sizes` and `sums` is for x, and row 1 for y."""

    cells: Ints
    merged: Ints
    sizes: Ints  # rows in each bin
    sums: Floats  # the other column's scores, summed in each bin
    moments: Floats  # the sum of scores, of their squares, and of their products
    links: Ints


def default_alpha(rows: int) -> float:
    """Lenient where power is scarce and strict where it is not; see mrmr_simulation.py."""
    return min(0.1, max(0.001, 0.05 * (50 / rows) ** 1.5))


def estimator(rows: int, alpha: float | None) -> Estimator:
    counts = np.arange(rows + 1.0)
    return Estimator(alpha is not None, _critical_values(alpha or 1.0), xlogy(counts, counts))


@lru_cache(maxsize=32)
def _critical_values(alpha: float) -> Floats:
    shares = alpha / np.arange(1, 5)[:, None]
    return np.hstack([-ndtri(shares), chdtri(np.arange(1, _TABULATED_DF + 1), shares)])


def workspace(coded: Coded) -> Workspace:
    side = int(coded.levels.max()) + 1
    cells = min(side * side, max(_TABLE_CELLS, side * (coded.scores.shape[1] + 1)))
    return Workspace(
        cells=np.zeros(cells, np.uint32),
        merged=np.zeros(side, np.int64),
        sizes=np.zeros((2, side), np.int64),
        sums=np.zeros((2, side)),
        moments=np.zeros((2, 3)),
        links=np.zeros(side + coded.codes.shape[1], np.int64),
    )


def information_with_last(coded: Coded, method: Estimator) -> Floats:
    """The mutual information of each other column with the last."""
    columns, rows = coded.codes.shape
    found = np.empty(columns - 1)

    def fill(start: int, stop: int) -> None:
        _fill(coded, method, workspace(coded), start, stop, found)

    across_threads(fill, columns - 1, rows)
    return found


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fill(
    coded: Coded, method: Estimator, room: Workspace, start: int, stop: int, found: Floats
) -> None:
    for j in range(start, stop):
        found[j] = pair_information(coded, j, len(found), method, room)


@register_jitable(error_model="numpy")
def pair_information(coded: Coded, x: int, y: int, method: Estimator, room: Workspace) -> float:
    k_log_k, sizes, sums, moments = method.k_log_k, room.sizes, room.sums, room.moments
    bins = (coded.levels[x] // coded.slices[x], coded.levels[y] // coded.slices[y])
    for side in range(2):
        for k in range(bins[side]):
            sizes[side, k] = sums[side, k] = 0
    if (coded.levels[x] + 1) * (coded.levels[y] + 1) <= len(room.cells):
        total = _count_table(coded, x, y, k_log_k, room)
    else:
        total = _count_sparsely(coded, x, y, k_log_k, room)

    rows = x_used = y_used = np.int64(0)  # numba would compile callees twice for a literal
    for k in range(bins[0]):
        rows += sizes[0, k]
        x_used += sizes[0, k] > 0
        total -= k_log_k[sizes[0, k]]
    for k in range(bins[1]):
        y_used += sizes[1, k] > 0
        total -= k_log_k[sizes[1, k]]
    plain = (total + k_log_k[rows]) / rows
    if x_used < 2 or y_used < 2 or plain < ROUNDING:
        return 0.0
    if not method.tested:
        return plain

    scored, used = (coded.scored[x], coded.scored[y]), (x_used, y_used)
    critical = method.critical[(1 + scored[0]) * (1 + scored[1]) - 1]
    # G is held against the chi-squared of the same mean and variance. In a well-filled table
    # that is the usual test, with Williams' correction.
    mean, variance = chance_moments(sizes[0, : bins[0]], sizes[1, : bins[1]], rows)
    df = max(1, int(2 * mean * mean / variance + 1e-6))
    excess = 2 * rows * plain - mean
    passes = excess * math.sqrt(2 * df / variance) > max(_quantile(critical, df) - df, 1e-6)
    best = excess / (2 * rows) if passes else 0.0

    spreads = (
        moments[0, 1] - moments[0, 0] ** 2 / rows,
        moments[1, 1] - moments[1, 0] ** 2 / rows,
    )
    varies = (scored[0] and spreads[0] > 1e-9 * rows, scored[1] and spreads[1] > 1e-9 * rows)
    for side in range(2):
        other = 1 - side
        if varies[other]:
            between = -(moments[other, 0] ** 2) / rows
            for k in range(bins[side]):
                between += sums[side, k] ** 2 / max(sizes[side, k], 1)
            share = between / spreads[other]
            best = max(best, _score_view(share, used[side] - 1, rows, plain, critical))
    if varies[0] and varies[1]:
        covariance = moments[0, 2] - moments[0, 0] * moments[1, 0] / rows
        share = covariance**2 / (spreads[0] * spreads[1])
        best = max(best, _score_view(share, np.int64(1), rows, plain, critical))
    return best if best >= ROUNDING else 0.0


@register_jitable(error_model="numpy")
def _score_view(share: float, df: int, rows: int, plain: float, critical: Floats) -> float:
    """The tested information of a regression that explains `share` of the normal scores."""
    if rows < 2 * df + 4:
        return 0.0
    information = -0.5 * math.log(max(1 - share, 1e-300))
    bias = 0.5 * math.log((rows - 2) / (rows - df - 2))
    if df * information <= bias * _quantile(critical, df):
        return 0.0
    # The normal model gives a copy infinite information; the table says how much there can be.
    return min(information, plain) - bias


@register_jitable(error_model="numpy")
def _quantile(critical: Floats, df: int) -> float:
    if df <= _TABULATED_DF:
        return critical[df]
    variance = 2 / (9 * df)  # of the cube root, which is near normal (Wilson and Hilferty)
    root = 1 - variance + critical[0] * math.sqrt(variance)
    return df * root * root * root


@register_jitable(error_model="numpy")
def _count_table(coded: Coded, x: int, y: int, k_log_k: Floats, room: Workspace) -> float:
    """Fill the workspace's margins, and return the sum of k log k over the table of bins."""
    cells, merged, sizes, sums = room.cells, room.merged, room.sizes, room.sums
    x_codes, y_codes, stride = coded.codes[x], coded.codes[y], coded.levels[y] + 1
    for k in range((coded.levels[x] + 1) * stride):
        cells[k] = 0
    for i in range(len(x_codes)):
        # An unsigned index spares numba's test for a negative one.
        cells[np.uint64(x_codes[i] * stride + y_codes[i])] += np.uint32(1)

    scores, x_scored, y_scored = coded.scores, coded.scored[x], coded.scored[y]
    x_slices, y_slices = coded.slices[x], coded.slices[y]
    y_bins = coded.levels[y] // y_slices
    total = x_sum = y_sum = x_squares = y_squares = products = 0.0
    for x_bin in range(coded.levels[x] // x_slices):
        for level in range(x_bin * x_slices, (x_bin + 1) * x_slices):
            x_score = scores[x, level] if x_scored else 0.0
            level_size, level_sum = 0, 0.0
            for y_bin in range(y_bins):
                size = 0
                for y_level in range(y_bin * y_slices, (y_bin + 1) * y_slices):
                    count = cells[np.uint64(level * stride + y_level)]
                    y_score = scores[y, np.uint64(y_level)] if y_scored else 0.0
                    size += count
                    level_sum += count * y_score
                    y_squares += count * y_score * y_score
                merged[y_bin] += size
                sums[1, y_bin] += size * x_score
                level_size += size
            sums[0, x_bin] += level_sum
            y_sum += level_sum
            x_sum += level_size * x_score
            x_squares += level_size * x_score * x_score
            products += level_sum * x_score
        for y_bin in range(y_bins):
            size, merged[y_bin] = merged[y_bin], 0
            sizes[0, x_bin] += size
            sizes[1, y_bin] += size
            total += k_log_k[size]
    moments = room.moments
    moments[0, 0], moments[0, 1], moments[0, 2] = x_sum, x_squares, products
    moments[1, 0], moments[1, 1] = y_sum, y_squares
    return total


@register_jitable(error_model="numpy")
def _count_sparsely(coded: Coded, x: int, y: int, k_log_k: Floats, room: Workspace) -> float:
    """As `_count_table`, in time linear in the rows, for two factors with very many levels."""
    x_codes, y_codes, levels = coded.codes[x], coded.codes[y], coded.levels[x]
    last, previous, counts = room.links[:levels], room.links[levels:], room.merged
    for level in range(levels):
        last[level] = -1
    for i in range(len(x_codes)):
        if x_codes[i] < levels and y_codes[i] < coded.levels[y]:
            previous[i], last[x_codes[i]] = last[x_codes[i]], i
            room.sizes[0, x_codes[i]] += 1
            room.sizes[1, y_codes[i]] += 1
    total = 0.0
    for level in range(levels):
        i = last[level]
        while i >= 0:
            counts[y_codes[i]] += 1
            i = previous[i]
        i = last[level]
        while i >= 0:
            total += k_log_k[counts[y_codes[i]]]
            counts[y_codes[i]] = 0
            i = previous[i]
    return total
