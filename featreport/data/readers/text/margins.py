"""Rows that are not data: empty ones and footnotes."""

import re
from collections.abc import Iterable

import numpy as np

from featreport.core.errors import warn
from featreport.data.readers.settings import Settings, option, shown
from featreport.data.readers.text.cells import Grid, trimmed

KEEP = option("keep_rows", True)


def first_note(tail: Iterable[str]) -> int | None:
    """Where notes start among the last rows, which have nothing beyond their first cell."""
    after_gap = False
    for i, cell in enumerate(tail):
        after_gap = after_gap or not cell
        marked = re.match(r"[#*] |(source|note)s?:|\(\d+ rows?\b", cell, re.IGNORECASE)
        if marked or (after_gap and re.search(r"[^\W\d]{2}.* ", cell)):
            return i
    return None


def data_rows(
    header: list[str], grid: Grid, settings: Settings, is_last: bool = True, file: str = ""
) -> np.ndarray:
    """Which rows are not empty, in `drop_rows`, or footnotes at the end of the last block."""
    pairs, rows = zip(header, grid.columns, strict=True), grid.rows
    columns = [cells for name, cells in pairs if name or trimmed(cells).null_count < len(cells)]
    if not columns:
        return np.zeros(len(rows), bool)
    bare = np.arange(len(rows))  # rows that have nothing beyond the first column
    for cells in columns[1:]:
        if len(bare):
            rest = cells if len(bare) == len(cells) else cells.take(bare)
            bare = bare[trimmed(rest).is_null().to_numpy()]
    filled = np.ones(len(rows), bool)
    filled[bare] = False
    end = np.flatnonzero(filled)[-1] + 1 if filled.any() else len(filled)
    filled[bare] = trimmed(columns[0].take(bare)).is_valid().to_numpy()
    filled &= ~np.isin(rows, settings.drop_rows)
    tail = np.where(filled[end:], columns[0][end:].to_numpy(), "").tolist()
    if is_last and (note := first_note(tail)) is not None and not settings.keep_rows:
        where = f"row {rows[end + note]:,}{file}, {shown(tail[note])}"
        warn(f"The table was read as far as the note in {where}. To read on, give {KEEP}.")
        filled[end + note :] = False
    return filled
