"""From a rectangle of text cells to a DataFrame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.data.notes import KEY, as_attrs
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import Grid, matching, trimmed
from featreport.data.readers.text.survey import Survey

_WIDE = 100
_NUMBERS = (np.float64, np.int64)


def columns_of(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in columns]


def to_frame(
    header: Sequence[str], header_row: int, grid: Grid, settings: Settings
) -> pd.DataFrame:
    survey = Survey(header, header_row, lambda: [grid], settings, is_whole=True)
    index = None if survey.row_names is None else _row_names(survey.columns[survey.row_names].cells)
    frame = _assembled({name: survey.values[j] for j, name in survey.names.items()}, index)
    frame.attrs = as_attrs({KEY: survey.notes})
    return frame


def _assembled(values: dict[str, Any], index: pd.Index | None) -> pd.DataFrame:
    """pandas is slow to take thousands of arrays, so it gets a matrix for each type of number."""
    numeric = sum(each.dtype in _NUMBERS for each in values.values())
    # Reordering takes time as the square of the other columns, which each stay an array.
    if numeric < _WIDE or len(values) - numeric > _WIDE:
        return pd.DataFrame(values, index)
    parts, others = [], dict(values)
    for dtype in _NUMBERS:
        if names := [name for name, each in values.items() if each.dtype == dtype]:
            matrix = np.array([others.pop(name) for name in names]).T
            parts.append(pd.DataFrame(matrix, columns=names, copy=False))
    frame = pd.concat([*parts, pd.DataFrame(others)] if others else parts, axis=1)[list(values)]
    return frame if index is None else frame.set_axis(index)


def _row_names(cells: pa.ChunkedArray) -> pd.Index:
    labels = trimmed(cells)
    if not labels.null_count and pc.all(matching(labels, r"^(0|-?[1-9]\d{0,17})$")).as_py():
        labels = labels.cast(pa.int64())
    return pd.Index(labels.to_pandas()).rename(None)
