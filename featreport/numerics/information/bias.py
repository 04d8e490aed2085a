"""The mutual information that a contingency table shows by chance alone."""

import math

import numpy as np

from featreport.core.arrays import Ints
from featreport.numerics.kernels import helper

_DENSE = 8  # expected rows in every cell, from which Williams' series is within one percent


@helper
def chance_moments(x_sizes: Ints, y_sizes: Ints, rows: int) -> tuple[float, float]:
    """The mean and variance of G = 2n I over all pairings of the rows, given the two margins.

    For a sparse table the mean is exact, so a column that names every row keeps no information.
    The variance is then an approximation that errs on the high side.
    """
    x_used, x_least, x_inverses = _describe(x_sizes)
    y_used, y_least, y_inverses = _describe(y_sizes)
    df = (x_used - 1) * (y_used - 1)
    if x_least * y_least >= _DENSE * rows:
        mean = df + (rows * x_inverses - 1) * (rows * y_inverses - 1) / (6 * rows)
        return mean, 2 * mean * mean / df

    # Equal margins give equal cells, and n rows allow fewer than sqrt(2n) different margins.
    x_tally, y_tally = _tally(x_sizes), _tally(y_sizes)
    mean = curved = straight = overall = 0.0
    column_slopes = np.zeros(len(y_tally))
    for i in range(len(x_tally)):
        x_share, row_slope = x_tally[i, 0] * x_tally[i, 1] / rows, 0.0
        for j in range(len(y_tally)):
            y_share = y_tally[j, 0] * y_tally[j, 1] / rows
            cell_mean, slope, rest = _cell_moments(x_tally[i, 0], y_tally[j, 0], rows)
            mean += x_tally[i, 1] * y_tally[j, 1] * cell_mean
            curved += x_tally[i, 1] * y_tally[j, 1] * rest
            straight += x_share * y_share * slope * slope
            row_slope += y_share * slope
            column_slopes[j] += x_share * slope
        straight -= x_share * row_slope * row_slope
        overall += x_share * row_slope
    # The margins are fixed, so only the interaction in the slopes varies. It is what makes G
    # swing when rare levels of one long-tailed factor meet those of another.
    for j in range(len(y_tally)):
        straight -= y_tally[j, 0] * y_tally[j, 1] / rows * (column_slopes[j] - overall) ** 2
    variance = curved + straight * rows * rows / (rows - 1)
    return mean, max(variance, 2.0, 2 * mean, 2 * mean * mean / df)


@helper
def _describe(sizes: Ints) -> tuple[int, float, float]:
    used, least, inverses = 0, math.inf, 0.0
    for size in sizes:
        if size:
            used, least, inverses = used + 1, min(least, size), inverses + 1 / size
    return used, least, inverses


@helper
def _tally(sizes: Ints) -> Ints:
    """Each different size above zero, and how often it comes."""
    tally, count = np.empty((len(sizes), 2), np.int64), 0
    for size in sizes:
        if size:
            k = 0
            while k < count and tally[k, 0] != size:
                k += 1
            if k == count:
                tally[k, 0], tally[k, 1], count = size, 0, count + 1
            tally[k, 1] += 1
    return tally[:count]


@helper
def _cell_moments(a: int, b: int, rows: int) -> tuple[float, float, float]:
    """A cell's part of G: its mean, its slope on the count, and its variance about that line.

    The count is hypergeometric, and is summed outwards from its mode.
    """
    expected, rest, mode = a * b / rows, rows - a - b, (a + 1) * (b + 1) // (rows + 2)
    mass = total = squares = products = spread = 0.0
    for step in range(-1, 2, 2):
        k, chance = mode, 1.0
        while chance > 1e-17:
            if k != mode or step > 0:
                g = 2 * k * math.log(k / expected) if k else 0.0
                mass += chance
                total += chance * g
                squares += chance * g * g
                products += chance * g * (k - expected)
                spread += chance * (k - expected) ** 2
            if step > 0:
                chance *= (a - k) * (b - k) / ((k + 1) * (rest + k + 1))
            else:
                chance *= k * (rest + k) / ((a - k + 1) * (b - k + 1))
            k += step
    mean, slope = total / mass, products / spread
    return mean, slope, (squares - slope * products) / mass - mean * mean
