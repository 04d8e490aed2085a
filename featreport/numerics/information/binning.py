"""Columns as small whole-number codes, ready for counting.

A numeric column is cut by rank into equal-frequency bins, and each bin into a few slices. Bins
make the contingency table; slices carry the normal scores that follow a trend within the bins.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.blocks import map_blocks
from featreport.numerics.kernels import helper, kernel

FEW_VALUES = 10
_LEAST_SLICES = 15
_BLOCK_CELLS = 2**16  # a block and its sorted copy stay in the processor's cache
_CELLS_PER_TASK = 2**20


class Coded(NamedTuple):
    """Coded columns, one to a row of `codes`. A missing value has the code `levels[j]`."""

    codes: Ints
    levels: Ints
    slices: Ints  # consecutive levels that make one bin
    scored: Bools  # whether order counts, and ties leave the scores near normal
    scores: Floats  # the normal score of each level of a scored column

    def bins(self, column: int) -> Ints:
        """The bin of each row, or -1 where it is missing."""
        codes = self.codes[column].astype(np.int64)
        return np.where(codes == self.levels[column], -1, codes // self.slices[column])


def default_bins(rows: Ints) -> Ints:
    """The number of bins for so many values, as chosen by benchmarks/mrmr_simulation.py."""
    return np.maximum(np.rint(0.8 * np.cbrt(rows)), 3).astype(np.int64)


def encode(columns: Sequence[Floats | Ints], bins: int | None = None) -> Coded:
    """Code float columns (NaN is missing) by rank, and integer ones (-1 is missing) as classes."""
    rows, count = len(columns[0]), len(columns)
    numeric = [j for j, column in enumerate(columns) if column.dtype.kind == "f"]
    classes = {j: int(c.max()) + 1 for j, c in enumerate(columns) if c.dtype.kind != "f"}
    width = (min(bins, rows) if bins else int(default_bins(np.array(rows)))) + _LEAST_SLICES
    coded = Coded(
        codes=np.empty((count, rows), np.uint8 if max([width, *classes.values()]) < 256 else "u4"),
        levels=np.zeros(count, np.int64),
        slices=np.ones(count, np.int64),
        scored=np.zeros(count, bool),
        scores=np.zeros((count, width)),
    )
    for j, levels in classes.items():
        coded.codes[j], coded.levels[j] = np.where(columns[j] < 0, levels, columns[j]), levels

    def cut(start: int, stop: int) -> None:
        step = max(1, _BLOCK_CELLS // rows)
        for first in range(start, stop, step):
            places = numeric[first : min(first + step, stop)]
            values = np.array([columns[j] for j in places], np.float64)
            _cut_block(values, np.array(places), bins, coded)

    across_threads(cut, len(numeric), rows)
    sizes = coded.scores  # until here, the number of rows at each level
    totals = np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    coded.scored[:] = sizes.any(axis=1) & (2 * sizes <= totals).all(axis=1)
    middles = (sizes.cumsum(axis=1) - sizes / 2) / totals
    coded.scores[:] = ndtri(np.where(sizes > 0, middles, 0.5))
    return coded


def across_threads(work: Callable[[int, int], None], columns: int, rows: int) -> None:
    """Call `work(start, stop)` on shares of the columns, in threads if there are many."""
    share = max(1, _CELLS_PER_TASK // rows)
    map_blocks(lambda part: work(part.start, min(part.stop, columns)), columns, share)


def _cut_block(values: Floats, places: Ints, bins: int | None, coded: Coded) -> None:
    ordered = np.sort(values, axis=1)  # NumPy's sort is vectorised; numba's is not
    present = np.full(len(values), values.shape[1])
    gappy = np.isnan(ordered[:, -1])
    present[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    if bins is None:
        wanted = default_bins(present)
        few = np.maximum(wanted, np.minimum(FEW_VALUES, present // 2))
    else:
        wanted = few = np.full(len(values), min(bins, values.shape[1]))
    _cut(values, ordered, present, wanted, few, places, coded)


@kernel
def _cut(
    values: Floats,
    ordered: Floats,
    present: Ints,
    bins: Ints,
    few: Ints,
    places: Ints,
    coded: Coded,
) -> None:
    edges = np.empty(coded.scores.shape[1] + 1)
    for k in range(len(places)):
        j, known = places[k], ordered[k, : present[k]]
        levels = _distinct_values(known, few[k], edges)
        is_cut = levels > few[k]
        if is_cut:
            coded.slices[j] = (_LEAST_SLICES + bins[k] - 1) // bins[k]
            levels = bins[k] * coded.slices[j]
            _rank_edges(known, levels, edges, coded.scores[j])
        coded.levels[j] = levels
        column, codes = values[k], coded.codes[j]
        for i in range(len(column)):
            codes[i] = levels if np.isnan(column[i]) else 0
        # A pass for each edge is vectorised, which a search for each value is not.
        for level in range(1, levels):
            edge = edges[level]
            for i in range(len(column)):
                codes[i] += column[i] >= edge
        # Values that stay as they are count as classes, unless the rows are too few to fill a
        # table of them. Then their order has to help.
        if not is_cut and levels > 2 and len(known) < 5 * levels * levels:
            for code in codes:
                coded.scores[j, code] += code < levels


@helper
def _distinct_values(ordered: Floats, most: int, found: Floats) -> int:
    """Count distinct values into `found`, giving up at one more than `most`."""
    count = 0
    for value in ordered:
        if count == 0 or value != found[count - 1]:
            found[count] = value
            count += 1
            if count > most:
                break
    return count


@helper
def _rank_edges(ordered: Floats, levels: int, edges: Floats, sizes: Floats) -> None:
    """The least value and the size of each level. Tied values go where their mid-rank falls."""
    rows, start, low, high = len(ordered), 0, 0, 0
    for level in range(1, levels):
        at = level * rows // levels
        if at >= high:
            low, high = at, at + 1
            while low > 0 and ordered[low - 1] == ordered[at]:
                low -= 1
            while high < rows and ordered[high] == ordered[at]:
                high += 1
        # A mid-rank on the boundary goes towards the centre, so that -x is cut as x is.
        beyond = (low + high) * levels - 2 * level * rows
        stop = low if beyond > 0 or (beyond == 0 and 2 * level <= levels) else high
        edges[level] = ordered[stop] if stop < rows else np.nan
        sizes[level - 1], start = stop - start, stop
    sizes[levels - 1] = rows - start
