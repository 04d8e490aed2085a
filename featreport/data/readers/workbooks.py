"""Read a sheet of an Excel or OpenDocument workbook."""

import datetime
import io
import re
from typing import Any

import numpy as np
import pandas as pd
import python_calamine as calamine

from featreport.core.errors import FeatreportError, listing, warn
from featreport.data.readers.settings import SAMPLE_ROWS, Settings, named_part, option
from featreport.data.readers.text.cells import Grid
from featreport.data.readers.text.grid import columns_of, to_frame
from featreport.data.readers.text.layout import check_header, find_layout
from featreport.data.readers.text.margins import data_rows
from featreport.data.readers.xlsx import inspect_xlsx

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_workbook(content: bytes, settings: Settings) -> pd.DataFrame:
    content, faults, numbering = inspect_xlsx(content)
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    if settings.sheet is None:
        name = _first_table(book, faults)
    else:
        name = named_part(settings.sheet, book.sheet_names, "sheet")
    if name in faults:
        raise FeatreportError(f"In sheet {name!r}, {faults[name]}")
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except calamine.MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_as_text(cell, settings.decimal or ".") for cell in row] for row in cells]
    # A cell merged down several rows holds for each of them.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    sample = rows[: (settings.skip or 0) + SAMPLE_ROWS + (sheet.start or (0, 0))[0]]
    layout = find_layout(sample, settings)
    typed_as_text = all(isinstance(cell, str) for cell in cells[layout.start])
    numbers_below = any(isinstance(cell, float) for cell in cells[-1])
    check_header(sample, layout, settings, quoted=typed_as_text and numbers_below)
    first = layout.start + (settings.header is not False)
    names, columns = rows[layout.start], columns_of(rows[first:], layout.width)
    if settings.header is False:
        columns = [column for column in columns if column.null_count < len(column)]
        names = [f"V{j + 1}" for j in range(len(columns))]
    numbers = np.array(numbering.get(name) or range(1, len(rows) + 1))[first : len(rows)]
    grid = Grid(columns, numbers)
    grid = grid.where(data_rows(names, grid, settings))
    return to_frame(names, numbers[0] - 1 if len(numbers) else first, grid, settings)


def _first_table(book: calamine.CalamineWorkbook, faults: dict[str, str]) -> str:
    """The first visible sheet that holds more than a column of notes."""
    usual = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
    sizes = {x.name: (2, 2) for x in book.sheets_metadata if (x.typ, x.visible) == usual}
    for name in sizes.keys() - faults:  # one with a fault may be too large to load
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        sizes[name] = sheet.height, sheet.width
    if not (filled := [name for name in sizes if sizes[name][0] > 1]):
        raise FeatreportError("No visible sheet of the workbook holds a table.")
    first, *others = [name for name in filled if sizes[name][1] > 1] or filled
    if others:
        warn(
            f"Sheet {first!r} was read. The workbook also has {listing(map(repr, others))}; "
            f"choose one as in {option('sheet', others[0])}."
        )
    return first


def _as_text(cell: Any, decimal: str) -> str:
    """A cell as text that reads back exactly, so that sheets and CSV files share all rules."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # The extra zero keeps a true 1.234 from being taken for a grouped 1234.
        return (text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", decimal)
    if isinstance(cell, datetime.time | datetime.timedelta):
        return str(pd.Timedelta(str(cell) if isinstance(cell, datetime.time) else cell))
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.value if isinstance(cell, calamine.CellError) else str(cell).strip()
