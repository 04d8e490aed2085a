"""What the order of a file's rows means: time, groups, or only a sort."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import spoken
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.syntax import names_in
from featreport.numerics.hashing import digest
lazy from featreport.models.fit import Fit

_TIME_WORDS = frozenset(
    {"t", "time", "timestamp", "datetime", "date", "year", "yr", "quarter", "qtr", "month"}
    | {"week", "day", "hour", "minute", "period", "wave", "visit"}
)
_MOST_COLUMNS = 200
_MOSTLY = 0.7  # of the steps; a year's quarters rise in three of four
_SORTED, _SORTED_WITHIN = 0.85, 0.9
_MOST_ROWS_AT_ONE_TIME = 13  # on average, as when monthly rows give only their year
_SHORTEST_RUN = 3  # on average


@dataclass(frozen=True, eq=False)
class RowOrder:
    time: str | None  # a column that the rows follow, if one is a time
    by_response: str  # how the rows follow the response, as a clause; empty if they do not
    group: str | None  # the finest column whose every value is one run of rows
    group_breaks: Bools  # between neighbours, wherever that column changes
    in_runs: tuple[str, ...]  # the columns whose values come in runs
    breaks: Bools  # between neighbours, wherever a column that comes in runs changes

    @property
    def groups(self) -> int:
        return int(self.group_breaks.sum()) + 1


def _columns(frame: ModelFrame) -> dict[str, pd.Series]:
    """Those of the data that are not the response, and an index of dates."""
    data, table, responses = frame.data, frame.data.table, set(names_in(frame.terms.left))
    named = zip(data.names[:_MOST_COLUMNS], table.items(), strict=False)
    columns = {name: column for name, (_, column) in named}
    if isinstance(data.index, pd.DatetimeIndex | pd.PeriodIndex):
        columns = {"the index": data.index.to_series(), **columns}
    return {name: column for name, column in columns.items() if name not in responses}


def time_column(frame: ModelFrame, positions: Ints) -> str | None:
    """A column that these rows follow, if one is a time."""
    return layout_of(frame, positions).time


def row_order(fit: Fit, positions: Ints) -> RowOrder:
    order, y = layout_of(fit.frame, positions), fit.response.y[positions]
    by_response = _by_response(y, fit.frame.terms.response, order.breaks, list(order.in_runs))
    return replace(order, by_response=by_response)


def layout_of(frame: ModelFrame, positions: Ints) -> RowOrder:
    """What all the columns but the response say of the order. It holds none of their values."""
    rows = frame.rows[positions]
    key = "layout", frozenset(names_in(frame.terms.left)), digest(rows)
    return frame.data.remember(key, lambda: _layout(_columns(frame), rows))


def _layout(columns: dict[str, pd.Series], rows: Ints) -> RowOrder:
    time, group, groups = None, None, 1
    breaks = np.zeros(len(rows) - 1, bool)
    in_runs, group_breaks = [], breaks.copy()
    for name, column in columns.items():
        may_be_time = time is None and _is_time(name, column)
        if (values := _as_numbers(column, rows, may_be_time)) is None:
            continue
        time = name if may_be_time and _advances(values) else time
        changes = values[1:] != values[:-1]
        runs = int(changes.sum()) + 1
        if 1 < runs <= len(rows) / _SHORTEST_RUN and runs < _changes_by_chance(values) / 2:
            breaks |= changes
            in_runs.append(name)
            if name != time and groups < runs == len(np.unique(values)):
                group, groups, group_breaks = name, runs, changes
    return RowOrder(time, "", group, group_breaks, tuple(in_runs), breaks)


def _by_response(y: Floats, name: str, breaks: Bools, in_runs: list[str]) -> str:
    steps = np.diff(y)
    if _is_one_way(steps, 1):
        return f"the rows are sorted by {name}"
    if breaks.any() and _is_one_way(steps[~breaks], _SORTED_WITHIN):
        runs = f"within each run of rows that share {spoken(in_runs, 4)}"
        return f"{name} {_trend(steps[~breaks])} {runs}"
    if _is_one_way(steps):
        return f"{name} {_trend(steps)} from one row to the next"
    if np.count_nonzero(steps) < _changes_by_chance(y) / 10:
        return f"rows with the same {name} come together"
    return ""


def _trend(steps: Floats) -> str:
    way = "rises" if np.sign(steps).sum() > 0 else "falls"
    return way if _is_one_way(steps, 1) else f"mostly {way}"


def _as_numbers(column: pd.Series, rows: Ints, in_order: bool) -> Floats | None:
    """Numbers that are equal where the values are, or None for what cannot be compared."""
    if column.dtype.kind in "iufb":
        return np.nan_to_num(column.to_numpy(float, na_value=np.nan)[rows], copy=False)
    try:
        return np.asarray(pd.factorize(column.iloc[rows], sort=in_order)[0], float)
    except TypeError, NotImplementedError:  # lists and the like
        return None


def _is_time(name: str, column: pd.Series) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W\d_]+", " ", name).lower().split()
    is_named = any(word in _TIME_WORDS for word in words) and (words == ["t"] or "t" not in words)
    return is_named or column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)


def _advances(times: Floats) -> bool:
    """Forwards or backwards, as a whole or within each unit of a panel."""
    steps = np.diff(times)
    moving = np.count_nonzero(steps)
    return bool(moving >= len(times) / _MOST_ROWS_AT_ONE_TIME) and _is_one_way(steps, _MOSTLY)


def _is_one_way(steps: Floats, least: float = _SORTED) -> bool:
    up, down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(up + down and max(up, down) >= least * (up + down))


def _changes_by_chance(values: Floats) -> float:
    """How often neighbours would differ if the rows were shuffled."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    return float(len(values) * (1 - shares @ shares))
