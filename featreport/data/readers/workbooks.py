"""Read a sheet of an Excel or OpenDocument workbook."""

import io
import re
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from featreport.core.errors import FeatreportError, listing, suggestion, warn
from featreport.data.readers.settings import Settings, option
from featreport.data.readers.text.grid import Grid, columns_of, to_frame
from featreport.data.readers.text.layout import SAMPLE_ROWS, check_header, find_layout
from featreport.data.readers.text.numerals import Clues

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_workbook(content: bytes, settings: Settings) -> pd.DataFrame:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    if settings.sheet is None:
        sheet = _first_table(book)
    else:
        name = named_part(settings.sheet, book.sheet_names, "sheet")
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    cells = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_as_text(cell, settings.decimal or ".") for cell in row] for row in cells]
    # A cell merged down several rows holds for each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        if left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    sample = rows[: (settings.skip or 0) + SAMPLE_ROWS + (sheet.start or (0, 0))[0]]
    layout = find_layout(sample, settings)
    typed_as_text = all(isinstance(cell, str) for cell in cells[layout.start])
    numbers_below = any(isinstance(cell, float) for cell in cells[-1])
    check_header(sample, layout, settings, quoted=typed_as_text and numbers_below)
    first = layout.start + (settings.header is not False)
    columns = columns_of(rows[first:], layout.width)
    names = rows[layout.start]
    if settings.header is False:
        columns = [column for column in columns if column.null_count < len(column)]
        names = [f"V{j + 1}" for j in range(len(columns))]
    return to_frame(Grid(names, columns, first + 1, Clues()), settings)


def named_part(wanted: str | int, names: list[str], noun: str) -> str:
    """The name that the `sheet` option picks: itself, or else the one at that number from 1."""
    if isinstance(wanted, str) and wanted in names:
        return wanted
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise FeatreportError(
        f"The file has no {noun} {wanted!r}. Counting from 1, it has "
        f"{listing(map(repr, names), 12)}.{suggestion(str(wanted), names)}"
    )


def _first_table(book: CalamineWorkbook) -> Any:
    """The first visible sheet that holds more than a column of notes."""
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=True)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in sheets if sheet.height > 1]
    tables = [sheet for sheet in filled if sheet.width > 1] or filled
    if not tables:
        raise FeatreportError("No visible sheet of the workbook holds a table.")
    if len(tables) > 1:
        others = [sheet.name for sheet in tables[1:]]
        warn(
            f"Sheet {tables[0].name!r} was read. The workbook also has "
            f"{listing(map(repr, others))}; choose one as in {option('sheet', others[0])}."
        )
    return tables[0]


def _as_text(cell: Any, decimal: str) -> str:
    """A cell as text that reads back exactly, so that sheets and CSV files share all rules."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # The extra zero keeps a true 1.234 from being taken for a grouped 1234.
        return (text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
