"""One pass over a pair of coded columns, which gathers all that their information needs."""

from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.information.binning import Coded
from featreport.numerics.kernels import helper

_TABLE_CELLS = 2**16  # larger tables are mostly empty, and are counted a row at a time


class Margins(NamedTuple):
    """What a pair leaves behind, on the rows where both are present. Side 0 is x, and 1 is y."""

    level_sizes: Ints
    bin_sizes: Ints
    sums: Floats  # [side, power - 1, level]: the other column's scores, or their squares, summed
    # Room to count in.
    cells: Ints
    merged: Ints
    links: Ints


def empty_margins(coded: Coded) -> Margins:
    side = int(coded.levels.max()) + 1
    cells = min(side * side, max(_TABLE_CELLS, side * (coded.scores.shape[1] + 1)))
    return Margins(
        level_sizes=np.zeros((2, side), np.int64),
        bin_sizes=np.zeros((2, side), np.int64),
        sums=np.zeros((2, 2, side)),
        cells=np.zeros(cells, np.uint32),
        merged=np.zeros(side, np.int64),
        links=np.zeros(side + coded.codes.shape[1], np.int64),
    )


@helper(lean=True)
def count_pair(
    coded: Coded, x: int, y: int, k_log_k: Floats, margins: Margins, with_scores: bool
) -> float:
    """Fill the margins, and return the sum of k log k over the table of bins.

    Only the sizes of the bins are sure to be filled, unless `with_scores`.
    """
    level_sizes, bin_sizes, sums, cells, merged, links = margins
    x_codes, y_codes = coded.codes[x], coded.codes[y]
    x_levels, y_levels = coded.levels[x], coded.levels[y]
    for side in range(2):
        for k in range(y_levels if side else x_levels):
            level_sizes[side, k] = bin_sizes[side, k] = sums[side, 0, k] = sums[side, 1, k] = 0
    stride = y_levels + 1
    if (x_levels + 1) * stride > len(cells):
        return _count_sparsely(
            x_codes, y_codes, x_levels, y_levels, k_log_k, bin_sizes, merged, links
        )

    for k in range((x_levels + 1) * stride):
        cells[k] = 0
    for i in range(len(x_codes)):
        # An unsigned index spares numba's test for a negative one.
        cells[np.uint64(x_codes[i] * stride + y_codes[i])] += np.uint32(1)

    scores, x_scored, y_scored = coded.scores, coded.scored[x], coded.scored[y]
    x_slices, y_slices = coded.slices[x], coded.slices[y]
    total = 0.0
    if x_slices * y_slices == 1 and not with_scores:
        for row in range(np.uint64(x_levels)):
            row_size, row_total = 0, 0.0
            for column in range(np.uint64(y_levels)):
                cell = cells[row * np.uint64(stride) + column]
                row_size += cell
                row_total += k_log_k[cell]
                bin_sizes[1, column] += cell
            bin_sizes[0, row] = row_size
            total += row_total
        return total

    y_bins = y_levels // y_slices
    for x_bin in range(x_levels // x_slices):
        for level in range(x_bin * x_slices, (x_bin + 1) * x_slices):
            x_score = scores[x, level] if x_scored else 0.0
            level_size, level_sum, level_squares = 0, 0.0, 0.0
            for y_bin in range(y_bins):
                size = 0
                for k in range(np.uint64(y_bin * y_slices), np.uint64((y_bin + 1) * y_slices)):
                    count = cells[np.uint64(level * stride) + k]
                    y_score = scores[y, k] if y_scored else 0.0
                    size += count
                    level_sum += count * y_score
                    level_squares += count * y_score * y_score
                    level_sizes[1, k] += count
                    sums[1, 0, k] += count * x_score
                    sums[1, 1, k] += count * x_score * x_score
                merged[y_bin] += size
                level_size += size
            level_sizes[0, level] = level_size
            sums[0, 0, level], sums[0, 1, level] = level_sum, level_squares
        for y_bin in range(y_bins):
            size, merged[y_bin] = merged[y_bin], 0
            bin_sizes[0, x_bin] += size
            bin_sizes[1, y_bin] += size
            total += k_log_k[size]
    return total


@helper
def _count_sparsely(
    x_codes: Ints,
    y_codes: Ints,
    x_levels: int,
    y_levels: int,
    k_log_k: Floats,
    sizes: Ints,
    counts: Ints,
    links: Ints,
) -> float:
    """For two factors with very many levels: chain the rows of each level of x, and walk them."""
    last, previous = links[:x_levels], links[x_levels:]
    for level in range(x_levels):
        last[level] = -1
    for i in range(len(x_codes)):
        if x_codes[i] < x_levels and y_codes[i] < y_levels:
            previous[i], last[x_codes[i]] = last[x_codes[i]], i
            sizes[0, x_codes[i]] += 1
            sizes[1, y_codes[i]] += 1
    total = 0.0
    for level in range(x_levels):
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
