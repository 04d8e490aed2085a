"""What a file says of a column, and the column's values cannot."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypedDict

import pandas as pd

# The keys of a DataFrame's `attrs`.
KEY = "featreport"  # a `Note` on each column of text
LABELS = "featreport_labels"  # by column
CONTRASTS = "featreport_contrasts"  # the levels of each factor that came with contrasts
SOURCE = "featreport_source"  # the file's name, and its number of rows
QUESTION = b"featreport_question"  # a scan keeps it in the metadata of the column's field
_STORED = "contrasts: "


class Note(TypedDict, total=False):
    """Plain data, since pandas saves `attrs` as JSON."""

    question: str  # what must be settled before a formula can use this column
    levels: list[str]  # a few of the cells that raise the question


class StoredContrasts(TypedDict):
    levels: list[str]
    contrast: str | list[list[float]]  # R's name for them, or their rows
    names: list[str]  # of those rows' columns


class Shared[Value](dict[str, Value]):
    """Never changed once made, and so spared the deep copy that pandas makes in every step."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # so that a pickled DataFrame opens without featreport


def as_attrs(given: Mapping[str, Mapping[str, Any]]) -> dict[Any, Any]:
    return {key: Shared(by_column) for key, by_column in given.items() if by_column}


def note_for(table: pd.DataFrame, name: str, levels: Sequence[str]) -> Note | None:
    """The note on this column. A question is about cells, so it follows them to a new name."""
    notes: dict[str, Note] = table.attrs.get(KEY, {})
    if name in notes:
        return notes[name]
    lost = (note for old, note in notes.items() if note.get("levels") and old not in table.columns)
    return next((note for note in lost if set(note["levels"]) <= set(levels)), None)


def with_contrasts(stored: StoredContrasts) -> pd.Index:
    """Categories that carry contrasts in their name, which goes wherever the column does."""
    return pd.Index(stored["levels"], name=_STORED + json.dumps(stored))


def contrasts_of(categories: pd.Index) -> StoredContrasts | None:
    if not (isinstance(name := categories.name, str) and name.startswith(_STORED)):
        return None
    stored: StoredContrasts = json.loads(name.removeprefix(_STORED))
    return stored


def variable_labels(attrs: Mapping[Any, Any]) -> dict[str, str]:
    """What a Stata, SPSS or R file calls each column."""
    return dict(attrs.get(LABELS, {}))
