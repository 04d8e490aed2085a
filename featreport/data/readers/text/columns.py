"""Decide what each column of text cells holds. One that leaves a doubt stays text."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError
from featreport.data.notes import Note
from featreport.data.readers.settings import NOT_AVAILABLE, Settings
from featreport.data.readers.text.cells import (
    HEAD,
    MANY,
    Column,
    blanked,
    joined,
    matching,
    trimmed,
)
from featreport.data.readers.text.dates import as_times, iso_times
from featreport.data.readers.text.numerals import NUMERAL, Marks, Numerals, as_floats, undecorated

_MEASURE = r"^[-+<>~]?\p{Sc}? ?\d[\d.,]* ?[\pL°%/²³\p{Sc}]*$"
_AS_NUMBERS = "For numbers, write as.numeric() round it in the formula."
_FEW_LEVELS = 20
_LONG = 20_000
_MOST_TOGETHER = 64  # since one column of text sends its whole batch the slow way


def convert_columns(
    columns: list[Column], settings: Settings, marks: Marks | None = None
) -> tuple[list[Any], dict[str, Note], Marks]:
    """Each column's values, a note on each that is text, and what they show of the decimal mark."""
    questions: dict[str, str] = {}

    def guarded(column: Column, step: Any, *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except FeatreportError as question:
            questions[column.name] = str(question)

    def classified(batch: list[Column]) -> list[Any]:
        together = _all_plain(batch, settings) if len(batch) > 1 else None
        return together or [guarded(column, _classified, column, settings) for column in batch]

    rows = len(columns[0].cells)
    size = min(max(_LONG // rows, 1), _MOST_TOGETHER)
    batches = [columns[start : start + size] for start in range(0, len(columns), size)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if rows > _LONG else map
        values = [value for batch in each(classified, batches) for value in batch]
    marks = marks or Marks([v for v in values if isinstance(v, Numerals)], settings)
    notes: dict[str, Note] = {}
    for j, column in enumerate(columns):
        if isinstance(values[j], Numerals):
            values[j] = guarded(column, _numbers, values[j], marks, settings.numeric_codes)
        if values[j] is None:
            cells = present(column, settings).cells
            values[j], notes[column.name] = cells.to_pandas().array, {}
            if question := questions.get(column.name):
                sample = cells.unique().drop_null()[:_FEW_LEVELS].to_pylist()
                notes[column.name] = {"question": question, "levels": sample}
    return values, notes, marks


def present(column: Column, settings: Settings) -> Column:
    return column.holding(blanked(trimmed(column.cells), "NA", "#N/A", *settings.na_values))


def _plain(cells: pa.ChunkedArray, settings: Settings) -> tuple[pa.ChunkedArray, np.ndarray | None]:
    """The usual case: nothing but digits, one decimal mark and NA."""
    bare = blanked(cells, "NA", *settings.na_values)
    return bare, as_floats(bare)


def _all_plain(batch: list[Column], settings: Settings) -> list[Any] | None:
    """As `_classified` would give, if every column is the usual case."""
    rows = len(batch[0].cells)
    if any(column.name in settings.text or len(column.cells) != rows for column in batch):
        return None
    cells, floats = _plain(joined(column.cells for column in batch), settings)
    if floats is None:
        return None
    padded = padded_cells(cells)
    is_counted = padded is not None and not pc.any(padded).as_py()
    return [
        Numerals(column.holding(cells.slice(j * rows, rows)), values, True, is_counted)
        for j, (column, values) in enumerate(zip(batch, floats.reshape(-1, rows), strict=True))
    ]


def padded_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Which have a leading zero; or None unless all are whole numbers."""
    digits = pc.ascii_ltrim(cells, "+-")
    if not pc.all(pc.ascii_is_decimal(digits)).as_py():
        return None
    return pc.and_(pc.starts_with(digits, "0"), pc.not_equal(digits, "0"))


def _classified(column: Column, settings: Settings) -> Any:
    """Values; or numerals whose decimal mark is yet to be settled; or None for text."""
    if column.name in settings.text:
        return None
    bare, values = _plain(column.cells, settings)
    if values is not None:
        return Numerals(column.holding(bare), values, plain=True)
    if (times := iso_times(bare)) is not None:
        return times
    column = present(column, settings)
    if (values := as_floats(column.cells, ",")) is not None:
        return Numerals(column, values, plain=not column.has(","))
    distinct = column.cells.unique().drop_null()
    absent = matching(distinct, NOT_AVAILABLE)
    column = column.holding(blanked(column.cells, "NA", *distinct.filter(absent).to_pylist()))
    if not len(distinct := distinct.filter(pc.invert(absent))):
        return np.full(len(column.cells), np.nan)
    if (booleans := _booleans(column, distinct)) is not None:
        return booleans
    if (times := as_times(column, distinct, settings)) is not None:
        return times
    digits = undecorated(distinct)
    if pc.all(numeric := matching(digits, NUMERAL)).as_py():
        cells = digits.take(pc.index_in(column.cells, distinct))
        return Numerals(column.holding(cells), None, plain=False)
    _check_labels(column, distinct, numeric)
    return None


def _booleans(column: Column, distinct: pa.Array) -> Any:
    known = matching(distinct, r"^((?i:true|false)|T|F)$")
    # A column of F alone is more often a sex or a grade.
    if not pc.any(known).as_py() or distinct[:2].to_pylist() in (["F"], ["T"]):
        return None
    if len(strays := distinct.filter(pc.invert(known))):
        is_mostly = _share(column, distinct.filter(known)) > 0.5
        unlike = r"\pL" if is_mostly else r"[\pL\d]"
        if column.has("(?i)^(true|false)$") and not pc.any(matching(strays, unlike)).as_py():
            raise column.stray_question(strays, "TRUE and FALSE")
        return None
    truth = matching(column.cells, "^[Tt]")
    return pd.array(truth.to_pandas(), "boolean") if truth.null_count else truth.to_numpy()


def _share(column: Column, some: pa.Array) -> float:
    """Of the cells that are not missing."""
    masks = (pc.is_in(column.cells, some), column.cells.is_valid())
    return float(np.divide(*(column.weights[np.asarray(mask)].sum() for mask in masks)))


def _check_labels(column: Column, distinct: pa.Array, numeric: pa.Array) -> None:
    """Ask about text that may be meant as numbers, each of which would be a level."""
    numbers, others = distinct.filter(numeric), distinct.filter(pc.invert(numeric))
    # Counts with an open top class or ranges are labels: 0, 1, 2, 3-5, 6+.
    classes = pc.all(matching(distinct, r"^\d+ ?(\+|(or )?more|[-–] ?\d+)?$")).as_py()
    if len(numbers) and not (classes and len(numbers) <= 10):
        share = _share(column, numbers)
        wordy = pc.any(matching(others, r"\pL")).as_py()
        if share >= 0.5 or len(numbers) > min(len(others), _FEW_LEVELS) or not wordy:
            raise column.stray_question(others, "numbers")
    many = len(distinct) > min(_FEW_LEVELS, max(4, column.weights.sum() / 2))
    if many and pc.all(matching(distinct := distinct[:MANY], _MEASURE)).as_py():
        units = pc.replace_substring_regex(distinct, r"[-+<>~\d., ]", "").unique()
        if len(units) <= 2 and pc.any(matching(distinct, r"[., \p{Sc}]|\pL\pL")).as_py():
            rest = ", a number with a unit. Move the unit to the header."
            raise column.question(matching(column.cells, r"[^-+0-9.,]"), rest)


def _numbers(numerals: Numerals, marks: Marks, missing_codes: list[float]) -> Any:
    """Floats or integers; or None where the digits are codes that numbers would merge."""
    column, values = marks.resolve(numerals)
    if missing_codes:
        values = np.where(np.isin(values, missing_codes), np.nan, values)
    padded = None
    if not numerals.is_counted:
        has_fraction = (values[:HEAD] > np.floor(values[:HEAD])).any()
        if has_fraction or (padded := padded_cells(column.cells)) is None:
            return values
    is_padded = padded is not None and pc.any(padded).as_py()
    missing, largest = np.isnan(values), np.fmax.reduce(np.abs(values), initial=0)
    if is_padded or largest >= 2**63:
        # Whether numbers would merge any two can be known only of a few, on a scan.
        count = len(column.cells.filter(~missing).unique())
        if len(np.unique(values[~missing])) < count <= MANY:
            return None
        if count > MANY and not is_padded:
            rest = f", too long to keep every digit. {_AS_NUMBERS}"
            raise column.question(pa.chunked_array([abs(values) >= 2**63]), rest)
        if is_padded:
            rest = f", with a leading zero. {_AS_NUMBERS}"
            raise column.question(padded, rest)
        return values
    if largest < 2**53:
        return values if missing.any() else values.astype(np.int64)
    whole = pc.ascii_ltrim(column.cells, "+").fill_null("0").cast(pa.int64()).to_numpy()
    return pd.arrays.IntegerArray(whole, missing, copy=True) if missing.any() else whole
