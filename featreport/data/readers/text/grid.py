"""From a rectangle of text cells to a DataFrame: names, row names and typed columns."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, suggestion, warn
from featreport.data.notes import KEY, as_attrs
from featreport.data.readers.settings import Settings, option
from featreport.data.readers.text.cells import HEAD, Column, joined, matching, trimmed
from featreport.data.readers.text.columns import convert_columns
from featreport.data.readers.text.margins import data_rows, summary_rows

_WIDE = 100
_NUMBERS = (np.float64, np.int64)


def columns_of(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in columns]


def to_frame(
    header: list[str], grid: list[pa.ChunkedArray], numbering: np.ndarray, settings: Settings
) -> pd.DataFrame:
    """The table of columns of text, null where empty. `numbering` has the file's row numbers."""
    kept = [j for j, name in enumerate(header) if name or pc.count(trimmed(grid[j])).as_py()]
    chosen = data_rows([grid[j] for j in kept], numbering, settings) if kept else ()
    if not len(chosen):
        raise FeatreportError("The table has a header but no rows of data.")
    # Row names have no name, or that which pandas or readr gave them on an earlier reading.
    named = kept[len(kept) > 1 and header[kept[0]] in ("", "Unnamed: 0", "...1") :]
    where = f" in row {numbering[0] - 1}"
    for j in named:
        if not header[j]:
            warn(f"Column {j + 1} has no name{where}, so is named V{j + 1}.")
    names = checked_names([header[j] or f"V{j + 1}" for j in named], settings, named, where)
    for is_final in (settings.keep_rows, True):
        whole, rows = len(chosen) == len(numbering), numbering[chosen]
        cells = {j: grid[j] if whole else grid[j].take(chosen) for j in kept}
        columns = [Column(name, cells[j], rows) for name, j in zip(names, named, strict=True)]
        values, notes = convert_columns(columns, settings)
        if is_final:
            break
        texts = [column.cells for column in columns if column.name in notes]
        texts += [cells[j] for j in kept if j < named[0]]
        numbers = [np.asarray(each, float) for each in values if each.dtype.kind in "if"]
        if not (summaries := summary_rows(texts, numbers, rows)):
            break
        chosen = np.delete(chosen, summaries)
    _warn_of_per_cent([c for c, v in zip(columns, values, strict=True) if v.dtype.kind in "if"])
    index = _row_names(cells[kept[0]]) if kept[0] < named[0] else None
    frame = _assembled(dict(zip(names, values, strict=True)), index)
    frame.attrs = as_attrs({KEY: notes})
    return frame


def _warn_of_per_cent(numeric: list[Column]) -> None:
    if numeric:
        heads = joined(column.cells.slice(0, HEAD) for column in numeric)
        signs = pc.indices_nonzero(pc.match_substring(heads, "%")).to_numpy()
        for j in np.unique(signs // (len(heads) // len(numeric))):
            warn(f"Column {numeric[j].name!r} was read in per cent: 5% is 5, not 0.05.")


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


def checked_names(
    names: list[str], settings: Settings, positions: Sequence[int], where: str = ""
) -> list[str]:
    """Distinct names, among which are all that the `text` option gives."""
    taken, first_use, unique = set(names), dict[str, int](), []
    for position, name in zip(positions, names, strict=True):
        if first_use.setdefault(name, position) != position:
            if not settings.make_unique:
                raise FeatreportError(
                    f"Columns {first_use[name] + 1} and {position + 1} are both named {name!r}"
                    f"{where}. Rename one, or give {option('make_unique', True)} to call the "
                    f"second {name + '.1'!r}."
                )
            name = next(f"{name}.{k}" for k in count(1) if f"{name}.{k}" not in taken)
            taken.add(name)
        unique.append(name)
    for name in set(settings.text) - taken:
        raise FeatreportError(f"{option('text', name)} names no column.{suggestion(name, unique)}")
    return unique


def _row_names(cells: pa.ChunkedArray) -> pd.Index:
    labels = trimmed(cells)
    if not labels.null_count and pc.all(matching(labels, r"^(0|-?[1-9]\d{0,17})$")).as_py():
        labels = labels.cast(pa.int64())
    return pd.Index(labels.to_pandas()).rename(None)
