"""What a file says of a column and its dtype cannot, kept in the DataFrame's `attrs`."""

from collections.abc import Sequence
from typing import TypedDict

import pandas as pd

KEY = "featreport"
LABELS = "featreport_labels"  # by column
SOURCE = "featreport_source"  # the file's name, and its number of rows


class Note(TypedDict, total=False):
    """Plain data, since pandas saves `attrs` as JSON. Each text or factor column has one."""

    levels: list[str]  # a factor's, or a few cells of text; they tell the column if it is renamed
    question: str  # what must be settled before a formula can use this text
    contrast: str | list[list[float]]  # R's name for a factor's contrasts, or their rows
    names: list[str]  # of those rows' columns


def note_for(table: pd.DataFrame, name: str, levels: Sequence[str]) -> Note | None:
    """The note on the column that has these levels, or None if no file gave the column."""
    notes: dict[str, Note] = table.attrs.get(KEY, {})
    if name in notes:
        return notes[name]
    lost = (note for old, note in notes.items() if note and old not in table.columns)
    return next((note for note in lost if set(note["levels"]) <= set(levels)), None)


def variable_labels(table: pd.DataFrame) -> dict[str, str]:
    """What a Stata, SPSS or R file calls each column."""
    return dict(table.attrs.get(LABELS, {}))
