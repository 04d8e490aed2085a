"""Decide what each column of text cells holds: numbers, booleans, dates or levels."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, counted, warn
from featreport.data.readers.settings import Settings, option, shown
from featreport.data.readers.text.cells import HEAD, Column, blanked, matching, trimmed
from featreport.data.readers.text.dates import as_dates
from featreport.data.readers.text.numerals import (
    NUMERAL,
    Clues,
    Marks,
    Numerals,
    as_floats,
    numeric_codes,
    undecorated,
    with_decimal_point,
)

# These mean missing among numbers, booleans and dates. Among text they may be levels.
_NOT_AVAILABLE = r"(?i)^(#?n/a|n\.?a\.?|nan|nat|<na>)$"
_BOOLEAN = r"^((?i:true|false)|T|F)$"
_NA = pa.scalar("NA")
_FEW_LEVELS = 20
_MOST_PROBLEMS = 5
_LONG = 20_000


def convert_columns(columns: list[Column], settings: Settings, clues: Clues) -> list[Any]:
    """Each column's values. One error tells of several faulty columns, to save repeated tries."""
    problems: list[FeatreportError] = []

    def quick(column: Column) -> Numerals | np.ndarray | None:
        if column.cells.type == pa.float64():
            return np.asarray(column.cells.to_numpy())
        return None if column.name in settings.text else _bare_numerals(column, settings)

    if columns and len(columns[0].cells) > _LONG:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            values: list[Any] = list(pool.map(quick, columns))
    else:
        values = list(map(quick, columns))
    for j, column in enumerate(columns):
        if values[j] is None:
            try:
                values[j] = _classified(column, settings)
            except FeatreportError as problem:
                problems.append(problem)
    marks = Marks([v for v in values if isinstance(v, Numerals)], settings.decimal, clues)
    codes = numeric_codes(settings.na_values)
    for j, value in enumerate(values):
        if isinstance(value, Numerals):
            try:
                values[j] = _numbers_or_codes(*marks.resolve(value), codes)
            except FeatreportError as problem:
                problems.append(problem)
    if problems:
        lines = [str(problem) for problem in problems[:_MOST_PROBLEMS]]
        if more := len(problems) - len(lines):
            lines.append(f"The same goes for {counted(more, 'more column')}.")
        raise FeatreportError("\n".join(lines))
    return values


def _bare_numerals(column: Column, settings: Settings) -> Numerals | None:
    """The usual case: nothing but digits, one decimal mark and NA."""
    if settings.na_values:
        column = column.holding(_without(column.cells, settings.na_values))
    if len(column.cells) <= HEAD and (values := as_floats(column.cells)) is not None:
        return Numerals(column, values, plain=True)
    column = column.holding(blanked(column.cells, pc.equal(column.cells, _NA)))
    if (values := as_floats(column.cells)) is not None:
        return Numerals(column, values, plain=True)
    if (values := as_floats(with_decimal_point(column.cells))) is not None:
        return Numerals(column, values, plain=False)
    return None


def _without(cells: pa.ChunkedArray, missing: Iterable[str]) -> pa.ChunkedArray:
    return blanked(cells, pc.is_in(cells, pa.array(missing, pa.string())))


def _classified(column: Column, settings: Settings) -> Any:
    column = column.holding(_without(trimmed(column.cells), ["NA", "#N/A", *settings.na_values]))
    if column.name in settings.text:
        return _levels(column)
    if (numerals := _bare_numerals(column, settings)) is not None:
        return numerals
    distinct = column.cells.unique().drop_null()
    absent = matching(distinct, _NOT_AVAILABLE)
    present = column.holding(_without(column.cells, distinct.filter(absent).to_pylist()))
    distinct = distinct.filter(pc.invert(absent))
    if not len(distinct):
        return np.full(len(column.cells), np.nan)
    if (booleans := _booleans(present, distinct)) is not None:
        return booleans
    if (dates := as_dates(present, distinct, settings.dates)) is not None:
        return dates
    bare, unit = undecorated(distinct)
    numeric = matching(bare, NUMERAL)
    if pc.all(numeric).as_py():
        if unit == "%":
            warn(f"Column {column.name!r} was read in per cent: 5% is 5, not 0.05.")
        return Numerals(
            present.holding(bare.take(pc.index_in(present.cells, distinct))), None, False
        )
    if _meant_as_numbers(present, distinct, numeric):
        raise present.stray_error(distinct.filter(pc.invert(numeric)), "numbers")
    _check_units(column, distinct)
    return _levels(column)


def _booleans(column: Column, distinct: pa.Array) -> Any:
    known = matching(distinct, _BOOLEAN)
    # A column of F alone is more often a sex or a grade.
    if not pc.any(known).as_py() or distinct.to_pylist()[:2] in (["F"], ["T"]):
        return None
    strays = distinct.filter(pc.invert(known))
    if len(strays):
        if column.has("(?i)^(true|false)$") and not pc.any(matching(strays, r"[\pL\d]")).as_py():
            raise column.stray_error(strays, "TRUE and FALSE")
        return None
    truth = matching(column.cells, "^[Tt]")
    return pd.array(truth.to_pandas(), "boolean") if truth.null_count else truth.to_numpy()


def _meant_as_numbers(column: Column, distinct: pa.Array, numeric: pa.Array) -> bool:
    """Whether a mix of numbers and text is a numeric column with strays, and not levels."""
    numbers, others = distinct.filter(numeric), distinct.filter(pc.invert(numeric))
    if not len(numbers):
        return False
    # Counts with an open top class or ranges: 0, 1, 2, 3-5, 6+.
    classes = pc.all(matching(others, r"^\d+ ?(\+|(or )?more|[-–] ?\d+)$")).as_py()
    if classes and len(numbers) <= 10 and pc.all(matching(numbers, r"^\d+$")).as_py():
        return False
    # Reference numbers, many of which have letters in front.
    lettered = pc.sum(matching(others, r"^\pL.*\d")).as_py()
    if lettered > _FEW_LEVELS and 10 * lettered > len(numbers):
        return False
    if len(numbers) > _FEW_LEVELS or not pc.any(matching(others, r"\pL")).as_py():
        return True
    count = pc.sum(pc.is_in(column.cells, numbers)).as_py()
    return len(numbers) > len(others) or 2 * count >= len(column.cells) - column.cells.null_count


def _check_units(column: Column, distinct: pa.Array) -> None:
    """Refuse measurements such as "1.5 kg" or "$2" beside "€3", each of which would be a level."""
    pattern = r"^[-+<>~]?\p{Sc}? ?\d[\d.,]* ?[\pL°%/²³\p{Sc}]*$"
    many = len(distinct) > min(_FEW_LEVELS, max(4, len(column.cells) / 2))
    if many and pc.all(matching(distinct, pattern)).as_py():
        units = pc.replace_substring_regex(distinct, r"[-+<>~\d., ]", "").unique()
        if len(units) <= 2 and column.has(r"[., \p{Sc}]|\pL\pL"):
            raise FeatreportError(
                f"Column {column.name!r} holds numbers with units, such as "
                f"{column.example(r'[^-+0-9.,]')}. Move the unit to the header; or if the column "
                f"holds labels, give {option('text', column.name)}."
            )


def _numbers_or_codes(column: Column, values: np.ndarray, missing_codes: list[float]) -> Any:
    """Floats, integers, or text where the digits are codes that numbers would merge."""
    if missing_codes:
        values = np.where(np.isin(values, missing_codes), np.nan, values)
    if (values[:HEAD] > np.floor(values[:HEAD])).any():
        return values
    digits = pc.ascii_ltrim(column.cells, "+-")
    if not pc.all(pc.ascii_is_decimal(digits)).as_py():
        return values
    if pc.any(pc.and_(pc.starts_with(digits, "0"), pc.not_equal(digits, "0"))).as_py():
        if (count := pc.count_distinct(column.cells).as_py()) > _FEW_LEVELS:
            warn(
                f"Column {column.name!r} has leading zeros, as in {column.example('^[+-]?0.')}, "
                f"so was read as {count:,} codes, not as numbers."
            )
        return column.cells.to_pandas().array
    missing = np.isnan(values)
    if not (np.abs(values) >= 2**53).any():
        return values if missing.any() else values.astype(np.int64)
    if not missing.any() and np.abs(values).max() < 2**63:
        return pc.ascii_ltrim(column.cells, "+").cast(pa.int64()).to_numpy()
    merged = len(np.unique(values[~missing])) < pc.count_distinct(column.cells).as_py()
    return column.cells.to_pandas().array if merged else values


def _levels(column: Column) -> Any:
    warn_of_near_levels(column)
    return column.cells.to_pandas().array


def warn_of_near_levels(column: Column) -> None:
    """Point out levels that differ only in case or spacing. They stay apart, as in R."""
    distinct = column.cells.unique().drop_null()
    folded = pc.utf8_lower(pc.utf8_normalize(distinct, "NFKD"))
    keys = pc.replace_substring_regex(folded, r"\s+", "")
    if len(keys.unique()) == len(keys):
        return
    seen: dict[str, str] = {}
    for key, level in zip(keys.to_pylist(), distinct.to_pylist(), strict=True):
        if (earlier := seen.setdefault(key, level)) != level:
            first, second = (column.first(pc.equal(column.cells, x)) for x in (earlier, level))
            warn(
                f"Column {column.name!r} has levels that differ only in case or spacing: {first} "
                f"and {second}. They are separate levels; if {shown(level)} is a slip, correct it."
            )
            return
