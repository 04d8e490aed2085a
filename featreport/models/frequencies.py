"""Rows that stand for several cases.

In a table of frequencies the rows are cells, and holding one out would hide a whole outcome.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.syntax import names_in
from featreport.models.kinds.response import Response
from featreport.numerics.hashing import digest

_MOST_CELLS, _MOST_COLUMNS = 20_000, 50
_MOST_ROWS, _FEWEST_PARTS = 50_000, 20


def case_counts(response: Response) -> Floats | None:
    """How many cases each row stands for, or None if each is one.

    Whole weights are frequencies wherever the fit reads them so: as binomial trials, or as copies
    of a count. Other weights, such as an lm's, say how precise a row is.
    """
    weights, family = response.weights, response.family
    counts = response.trials
    if weights is not None and _are_whole(weights):
        is_share = family.mean_range[1] == 1
        if is_share or (family.is_discrete and _are_whole(response.y)):
            counts = weights
    return None if counts is None or (counts == 1).all() else counts


def _are_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.rint(values), 1e-12, 0))


def mean_over(values: Floats, weights: Floats | None) -> float:
    """Of the values that are not missing."""
    if weights is None:
        return float(np.nanmean(values))
    is_known = ~np.isnan(values)
    return float(np.average(values[is_known], weights=weights[is_known]))


def sd_over(values: Floats, counts: Floats | None) -> float:
    """The standard deviation that the values would have, written out with a row for each case."""
    cases = np.sum(~np.isnan(values) * (1 if counts is None else counts))
    variance = mean_over((values - mean_over(values, counts)) ** 2, counts)
    return float(np.sqrt(variance * cases / (cases - 1) if cases > 1 else variance))


def is_table_of_frequencies(frame: ModelFrame, response: Response) -> bool:
    """Each kind of case has a row for each outcome. A survey's weighted rows have no such order."""
    counts = frame.weights
    if counts is None or frame.is_scanned or frame.data.is_block:
        return False
    if len(frame) > _MOST_CELLS or len(frame.data.names) > _MOST_COLUMNS:
        return False
    is_classes = response.family.mean_range[1] == 1 and response.is_binary
    if not is_classes or (counts % 1).any() or counts.max() <= 1:
        return False
    outcome = frozenset(names_in(frame.terms.left))
    key = "cells", outcome, digest(frame.rows, counts, response.y)
    return frame.data.remember(key, lambda: _has_cells(frame, response, counts, outcome))


def _has_cells(
    frame: ModelFrame, response: Response, counts: Floats, outcome: frozenset[str]
) -> bool:
    table = frame.data.table.iloc[frame.rows]
    traits = [
        pd.factorize(text)[0]
        for name, (_, column) in zip(frame.data.names, table.items(), strict=True)
        if name not in outcome and not np.array_equal(column, counts)
        if not (text := column.astype(str)).is_unique
    ]
    is_filled = counts > 0  # the response of an empty cell is read as 0, whatever it was
    traits = [each for each in traits if not _is_recoding(each[is_filled], response.y[is_filled])]
    patterns = np.column_stack([0 * counts, *traits])
    kinds = np.unique(patterns, axis=0, return_inverse=True)[1].ravel()
    cells = np.unique(np.column_stack([kinds, response.y])[is_filled], axis=0)
    return bool(len(cells) == is_filled.sum() and len(frame) >= 1.5 * (kinds.max() + 1))


def _is_recoding(codes: Ints, y: Floats) -> bool:
    """Whether a column is the response under other names, and so no trait of a case."""
    both = np.column_stack([codes, y])
    return len({len(np.unique(each, axis=0)) for each in (codes, y, both)}) == 1


def case_rows(counts: Floats, seed: int) -> tuple[Ints, Floats]:
    """Each case's cell, in random order, and its weight. A vast cell has parts of several cases."""
    parts = np.ceil(counts / max(counts.sum() / _MOST_ROWS, 1)).astype(np.intp)
    parts = np.maximum(parts, np.minimum(counts, _FEWEST_PARTS).astype(np.intp))
    rows = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), parts))
    return rows, counts[rows] / parts[rows]


def frame_of_cases(frame: ModelFrame, response: Response, seed: int = 0) -> ModelFrame | None:
    """A row for each case, if the frame is a table of frequencies."""
    if not is_table_of_frequencies(frame, response):
        return None
    rows, weights = case_rows(response.full_weights, seed)
    return replace(frame.take(rows), weights=weights)


def count_of_cases(frame: ModelFrame, response: Response) -> int | None:
    """None unless the frame is a table of frequencies."""
    return int(response.full_weights.sum()) if is_table_of_frequencies(frame, response) else None
