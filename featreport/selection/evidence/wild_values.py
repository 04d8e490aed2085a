"""A value so far out that any model with its term fails wherever its row is held out."""

from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Ints
from featreport.selection.paths.pool import Pool

_FAR = 10  # times the range of all the other values
_FEWEST_VALUES = 10


class WildValue(NamedTuple):
    term: str
    row: str
    value: float


def find_wild_value(pool: Pool, terms: Ints) -> WildValue | None:
    for term in terms[pool.widths[terms] == 1]:
        column = pool.raw(at := pool.columns_of([term]))[0]
        row = int(np.nan_to_num(abs(column - pool.whole.problem.origin[at])).argmax())
        others = np.delete(column, row)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        is_far = max(column[row] - high, low - column[row]) > _FAR * (high - low)
        if is_far and len(np.unique(others)) >= _FEWEST_VALUES:
            return WildValue(pool.terms[term].label, pool.frame.row_name(row), float(column[row]))
    return None
