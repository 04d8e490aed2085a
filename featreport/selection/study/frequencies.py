"""A table of frequencies as its cases. Holding out a whole cell would hide one outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.formula.language.syntax import names_in
from featreport.selection.paths.pool import Pool

_MOST_ROWS, _FEWEST_PARTS = 50_000, 20


def as_cases(pool: Pool) -> Pool:
    """The pool itself, unless its rows are cells. A vast cell becomes parts of several cases."""
    counts = pool.response.weights
    if counts is None or pool.has_gaps or not _is_table_of_frequencies(pool):
        return pool
    parts = np.ceil(counts / max(counts.sum() / _MOST_ROWS, 1)).astype(np.intp)
    parts = np.maximum(parts, np.minimum(counts, _FEWEST_PARTS).astype(np.intp))
    rows = np.random.default_rng(pool.seed).permutation(np.repeat(np.arange(len(counts)), parts))
    weights = counts[rows] / parts[rows]
    note = f"The rows are cells of a table, so its {counts.sum():,.0f} cases were held out singly."
    return replace(
        pool,
        frame=replace(pool.frame.take(rows), weights=weights),
        response=replace(pool.response.take(rows), weights=weights, trials=None),
        notes=(*pool.notes, note),
        cells=pool,
    )


def _is_table_of_frequencies(pool: Pool) -> bool:
    """Each kind of case has a row for each outcome. A survey's weighted rows have no such order."""
    frame, response, counts = pool.frame, pool.response, pool.response.full_weights
    is_classes = response.family.mean_range[1] == 1 and np.isin(response.y, (0, 1)).all()
    if not is_classes or (counts % 1).any() or counts.max() <= 1:
        return False
    table, outcome = frame.data.table.iloc[frame.rows], set(names_in(frame.terms.left))
    traits = [
        pd.factorize(column.astype(str))[0]
        for name, (_, column) in zip(frame.data.names, table.items(), strict=True)
        if name not in outcome
        and not column.astype(str).is_unique
        and not np.array_equal(column, counts)
    ]
    kinds = np.unique(np.column_stack([0 * counts, *traits]), axis=0, return_inverse=True)[1]
    cells = np.unique(np.column_stack([kinds, response.y]), axis=0)
    return len(cells) == len(frame) >= 1.5 * (kinds.max() + 1)
