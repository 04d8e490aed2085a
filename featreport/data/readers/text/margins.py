"""Rows at a table's edges that are not data: units, totals and footnotes. Each gets a warning."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import listing, warn
from featreport.data.readers.settings import shown
from featreport.data.readers.text.cells import HEAD, matching, trimmed
from featreport.data.readers.text.numerals import NUMERAL

_SUMMARY = re.compile(r"(grand )?(totals?|sums?|summe|gesamt|mean|average):?", re.IGNORECASE)
_WORD = re.compile(r"(?!(na|nan|n/a|inf|null|none)$)[(\[]?[^\W\d]|[%°]", re.IGNORECASE)


def without_notes(rows: list[list[str]], first_row: int, width: int) -> list[list[str]]:
    """Rows without the one-cell footnotes, such as "Source: ...", that follow the table."""
    end = len(rows)
    while end and (not any(rows[end - 1]) or (len(rows[end - 1]) == 1 < width)):
        end -= 1
    note = _first_note(("".join(row) for row in rows[end:]), first_row + end)
    return rows if note is None else rows[: end + note]


def _first_note(tail: Iterable[str | None], first_row: int) -> int | None:
    """Where notes start among the last rows, which have nothing beyond their first cell."""
    after_gap = False
    for i, cell in enumerate(tail):
        if not cell:
            after_gap = True
        elif re.match(r"[#*] |(source|note)s?:|\(\d+ rows?\b", cell, re.IGNORECASE) or (
            after_gap and re.search(r"[^\W\d]{2}.* ", cell)
        ):
            warn(f"The table was read as far as the note in row {first_row + i:,}, {shown(cell)}.")
            return i
    return None


def data_rows(columns: list[pa.ChunkedArray], first_row: int) -> np.ndarray:
    """The positions of the rows that are not empty, footnotes or units."""
    bare = np.arange(len(columns[0]))  # rows that have nothing beyond the first column
    for cells in columns[1:]:
        if len(bare):
            rest = cells if len(bare) == len(cells) else cells.take(bare)
            bare = bare[trimmed(rest).is_null().to_numpy()]
    filled = np.ones(len(columns[0]), bool)
    filled[bare] = False
    end = np.flatnonzero(filled)[-1] + 1 if filled.any() else len(filled)
    filled[bare] = trimmed(columns[0].take(bare)).is_valid().to_numpy()
    note = _first_note(trimmed(columns[0][end:].cast(pa.string())).to_pylist(), first_row + end)
    if note is not None:
        filled[end + note :] = False
    rows = np.flatnonzero(filled)
    if len(rows) > 2 and (units := _units(columns, rows[0])):
        warn(f"Row {first_row + rows[0]} ({listing(units, 4)}) was taken as units, and left out.")
        return rows[1:]
    return rows


def _units(columns: list[pa.ChunkedArray], row: int) -> list[str]:
    """The row's cells above numbers, if several are words and none is a number."""
    above_numbers = []
    for cells in columns:
        if cells.type != pa.string():
            return []
        cell = (cells[row].as_py() or "").strip()
        if re.match(r"[-+]?[.,]?\d(?!/[^\W\d])", cell):
            return []
        below = trimmed(cells[row + 1 : row + HEAD])
        if cell and 2 * (pc.sum(matching(below, NUMERAL)).as_py() or 0) > len(below):
            above_numbers.append(cell)
    is_units = len(above_numbers) > 1 and any(map(_WORD.match, above_numbers))
    return above_numbers if is_units else []


def summary_label(columns: list[pa.ChunkedArray]) -> int | None:
    """The column that labels the last row, and no other, as a total or mean."""
    for j, cells in enumerate(columns[:3]):
        last = str(cells[-1].as_py())
        if _SUMMARY.fullmatch(last.strip()) and len(cells) > 2:
            return j if pc.sum(pc.equal(cells, last)).as_py() == 1 else None
    return None


def sums_up(values: np.ndarray) -> bool:
    """Whether the last number is the sum or mean of the rest, give or take their rounding."""
    total, count = np.nansum(values[:-1]), np.count_nonzero(~np.isnan(values[:-1]))
    return bool(np.isclose(values[-1], [total, total / max(count, 1)], rtol=0.005, atol=0).any())
