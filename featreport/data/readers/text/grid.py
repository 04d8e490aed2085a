"""From a rectangle of text cells to a DataFrame: names, row names and typed columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, suggestion, warn
from featreport.data.readers.settings import Settings, option, shown
from featreport.data.readers.text.cells import Column, trimmed
from featreport.data.readers.text.columns import convert_columns
from featreport.data.readers.text.margins import data_rows, summary_label, sums_up
from featreport.data.readers.text.numerals import Clues

# What pandas and readr call a column of row names that they read and then saved again.
ROW_NAME_HEADERS = ("", "Unnamed: 0", "...1")


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]  # of text, null where empty; or of floats already parsed
    first_row: int  # the file's number, from 1, for the first row of cells
    clues: Clues


def columns_of(rows: list[list[str]], width: int) -> list[pa.ChunkedArray]:
    columns = zip(*rows, strict=True) if rows else [()] * width
    return [pa.chunked_array([[cell or None for cell in cells]], pa.string()) for cells in columns]


def to_frame(grid: Grid, settings: Settings) -> pd.DataFrame:
    kept = [
        j
        for j, (name, cells) in enumerate(zip(grid.names, grid.columns, strict=True))
        if name or trimmed(cells).null_count < len(cells)
    ]
    rows = data_rows([grid.columns[j] for j in kept], grid.first_row) if kept else np.arange(0)
    if not len(rows):
        raise FeatreportError("The table has a header but no rows of data.")
    has_row_names = len(kept) > 1 and grid.names[kept[0]] in ROW_NAME_HEADERS
    named = kept[has_row_names:]
    header = f" in row {grid.first_row - 1}"
    for j in named:
        if not grid.names[j]:
            warn(f"Column {j + 1} has no name{header}, so is named V{j + 1}.")
    names = checked_names([grid.names[j] or f"V{j + 1}" for j in named], settings, named, header)
    cells = [grid.columns[j] for j in kept]
    if len(rows) < len(cells[0]):
        cells = [column.take(rows) for column in cells]
    numbers = rows + grid.first_row

    def converted(chosen: Iterable[int]) -> list[Any]:
        columns = [Column(names[j - has_row_names], cells[j], numbers) for j in chosen]
        return convert_columns(columns, settings, grid.clues)

    variables = range(has_row_names, len(cells))
    if (labels := summary_label(cells)) is not None:
        where = f"Row {numbers[-1]:,}, {shown(cells[labels][-1].as_py())},"
        others = converted(j for j in variables if j != labels)
        if any(sums_up(values) for values in others if values.dtype.kind in "if"):
            warn(f"{where} sums up the rows above it, and was left out.")
            cells = [column[:-1] for column in cells]
        else:
            warn(f"{where} was read as data. Delete it if it sums up the rows above it.")
    index = _row_names(cells[0]) if has_row_names else None
    return pd.DataFrame(dict(zip(names, converted(variables), strict=True)), index)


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


def _row_names(cells: pa.ChunkedArray) -> pd.Index:
    labels = trimmed(cells.cast(pa.string()))
    whole = pc.match_substring_regex(labels, r"^(0|-?[1-9]\d{0,17})$")
    if not labels.null_count and pc.all(whole).as_py():
        labels = labels.cast(pa.int64())
    return pd.Index(labels.to_pandas()).rename(None)
