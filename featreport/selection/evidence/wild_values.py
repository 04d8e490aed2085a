"""A value so far out that any model with its term fails wherever its row is held out."""

from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.selection.paths.pool import Pool

_FAR = 10  # times the range of all the other values
_FEWEST_VALUES = 10
_CLEAR = 3  # standard errors of a correlation


class WildValue(NamedTuple):
    term: str
    row: str
    value: float


def find_wild_value(pool: Pool, terms: Ints, errors: Floats | None = None) -> WildValue | None:
    """Given a model's `errors`, only in a term that goes with them in the other rows."""
    for term in terms[pool.widths[terms] == 1]:
        column = pool.raw(at := pool.columns_of([term]))[0]
        row = int(np.nan_to_num(abs(column - pool.whole.problem.origin[at])).argmax())
        others = np.delete(column, row)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        is_far = max(column[row] - high, low - column[row]) > _FAR * (high - low)
        if not is_far or len(np.unique(others)) < _FEWEST_VALUES:
            continue
        if errors is None or _go_together(others, np.delete(errors, row)):
            return WildValue(pool.terms[term].label, pool.frame.row_name(row), float(column[row]))
    return None


def _go_together(x: Floats, y: Floats) -> bool:
    known = np.isfinite(x + y)
    x, y = (each[known] - each[known].mean() for each in (x, y))
    return bool(len(x) * (x @ y) ** 2 > _CLEAR**2 * (x @ x) * (y @ y))
