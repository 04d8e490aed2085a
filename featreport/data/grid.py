"""From a rectangle of text cells to a DataFrame: names, empty rows, row names and totals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.data.cells import Column, trimmed
from featreport.data.columns import convert_columns
from featreport.data.settings import Settings, option, shown
from featreport.errors import FeatreportError, suggestion, warn

# What pandas and readr call a column of row names that they read and then saved again.
_ROW_NAME_HEADERS = ("", "Unnamed: 0", "...1")
_SUMMARY = re.compile(r"(grand )?(totals?|sums?|summe|gesamt|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]  # of text, with null for an empty cell
    first_row: int  # the file's number, from 1, for the first row of cells
    sep: str | None = None
    from_csv2: bool = False


def columns_of(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in columns]


def without_notes(rows: list[list[str]], first_row: int, width: int) -> list[list[str]]:
    """Rows without the footnotes, such as "Source: ...", that follow the table."""
    end = len(rows)
    while end and (not any(rows[end - 1]) or (len(rows[end - 1]) == 1 < width)):
        end -= 1
    for i in range(end, len(rows)):
        if any(rows[i]) and _is_note(rows[i][0], after_gap=i > end):
            _warn_of_note(first_row + i, rows[i][0])
            return rows[:i]
    return rows


def _is_note(cell: str, after_gap: bool) -> bool:
    if re.match(r"[#*] |(source|note)s?:|\(\d+ rows?\b", cell, re.IGNORECASE):
        return True
    return after_gap and re.search(r"[^\W\d]{2}.* ", cell) is not None


def _warn_of_note(row: int, cell: str) -> None:
    warn(f"The table was read as far as the note in row {row:,}, {shown(cell)}.")


def to_frame(grid: Grid, settings: Settings) -> pd.DataFrame:
    kept = [
        j
        for j, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True))
        if name or trimmed(cells).null_count < len(cells)
    ]
    columns = [grid.columns[j] for j in kept]
    rows = _data_rows(columns, grid.first_row)
    if not len(rows):
        raise FeatreportError("The table has a header but no rows of data.")
    if len(rows) < len(columns[0]):
        columns = [cells.take(rows) for cells in columns]
    index = None
    if len(kept) > 1 and grid.names[kept[0]] in _ROW_NAME_HEADERS:
        index, kept = _row_names(columns.pop(0)), kept[1:]
    for j in kept:
        if not grid.names[j]:
            warn(f"Column {j + 1} has no name in row {grid.first_row - 1}, so is named V{j + 1}.")
    names = [grid.names[j] or f"V{j + 1}" for j in kept]
    names = checked_names(names, settings, kept, f" in row {grid.first_row - 1}")
    numbers = rows + grid.first_row
    named = [Column(name, cells, numbers) for name, cells in zip(names, columns, strict=True)]
    total = _summary_label(named)
    if total is None:
        values = convert_columns(named, settings, grid.sep, grid.from_csv2)
    else:
        values = _without_total(named, total, grid, settings)
    frame = pd.DataFrame(dict(zip(names, values, strict=True)))
    return frame if index is None else frame.set_axis(index[: len(frame)])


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
            name = next(
                f"{name}.{k}" for k in range(1, len(names) + 1) if f"{name}.{k}" not in taken
            )
            taken.add(name)
        unique.append(name)
    for name in settings.text:
        if name not in taken:
            raise FeatreportError(
                f"{option('text', name)} names no column.{suggestion(name, unique)}"
            )
    return unique


def _data_rows(columns: list[pa.ChunkedArray], first_row: int) -> np.ndarray:
    """The positions of the rows that are neither empty nor footnotes."""
    if not columns:
        return np.arange(0)
    bare = np.arange(len(columns[0]))  # rows that have nothing beyond the first column
    for cells in columns[1:]:
        if len(bare):
            rest = cells if len(bare) == len(cells) else cells.take(bare)
            bare = bare[trimmed(rest).is_null().to_numpy()]
    filled = np.ones(len(columns[0]), bool)
    labels = trimmed(columns[0].take(bare))
    filled[bare] = labels.is_valid().to_numpy()
    full = np.ones(len(filled), bool)
    full[bare] = False
    if full.any():
        end = np.flatnonzero(full)[-1] + 1
        for i, label in zip(bare[bare >= end], labels.filter(bare >= end).to_pylist(), strict=True):
            if label and _is_note(label, after_gap=not filled[end:i].all()):
                _warn_of_note(first_row + i, label)
                filled[i:] = False
                break
    return np.flatnonzero(filled)


def _row_names(cells: pa.ChunkedArray) -> pd.Index:
    labels = trimmed(cells)
    whole = pc.match_substring_regex(labels, r"^(0|-?[1-9]\d{0,17})$")
    if not labels.null_count and pc.all(whole).as_py():
        labels = labels.cast(pa.int64())
    return pd.Index(labels.to_pandas()).rename(None)


def _summary_label(columns: list[Column]) -> tuple[Column, str] | None:
    """The column and cell that label the last row as a total or mean, if no other row is so."""
    for column in columns[:3]:
        last = column.cells[-1].as_py() or ""
        if _SUMMARY.fullmatch(last.strip()) and len(column.cells) > 2:
            return (column, last) if pc.sum(pc.equal(column.cells, last)).as_py() == 1 else None
    return None


def _without_total(
    columns: list[Column], total: tuple[Column, str], grid: Grid, settings: Settings
) -> list[Any]:
    """Leave out a last row that sums up the others: it would dominate any fit."""
    labelled, label = total
    last = len(labelled.cells) - 1
    others = [column for column in columns if column is not labelled]
    values = convert_columns(others, settings, grid.sep, grid.from_csv2)
    numeric = [v for v in values if isinstance(v, np.ndarray) and v.dtype.kind in "if"]
    sums_up = any(
        np.isclose(v[-1], np.nansum(v[:-1]) / count, rtol=0.005, atol=0)
        for v in numeric
        for count in (1, max(1, np.count_nonzero(v[:-1] == v[:-1])))
    )
    where = f"Row {labelled.rows[last]:,}, {shown(label)} in column {labelled.name!r},"
    if sums_up:
        warn(f"{where} sums up the rows above it, and was left out.")
        columns = [Column(c.name, c.cells[:last], c.rows) for c in columns]
    else:
        warn(f"{where} was read as data. Delete it if it sums up the rows above it.")
    return convert_columns(columns, settings, grid.sep, grid.from_csv2)
