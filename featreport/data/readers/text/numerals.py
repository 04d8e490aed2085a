"""Numbers as people write them, and which of point and comma is the decimal mark."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError
from featreport.data.readers.settings import OTHER_MARK, option
from featreport.data.readers.text.cells import HEAD, Column, matching

_GAP = r"[ '’\x{a0}\x{202f}\x{2009}]"
_UNIT = r"[%\p{Sc}]"


def _numeral(decimal: str) -> str:
    group = f"[{OTHER_MARK[decimal]}]"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|({_GAP}\d{{3}})+){lakhs})"
    finite = rf"({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?"
    return rf"^[+-]?({finite}|(?i:inf|infinity|nan))$"


NUMERAL = f"{_numeral('.')}|{_numeral(',')}"


def _as_decimal(mark: str) -> str:
    """Numerals in which the mark cannot be grouping thousands."""
    m = f"[{mark}]"
    return (
        rf"^[+-]?(0\d*|\d{{4,}})?{m}|{m}(\d{{0,2}}|\d{{4,}})$|{m}\d*[eE]"
        rf"|([{OTHER_MARK[mark]}]|{_GAP})\d{{3}}{m}"
    )


def _as_thousands(mark: str) -> str:
    """Numerals in which the mark can only be grouping thousands."""
    return rf"[{mark}]\d+[.,]"


@dataclass(frozen=True)
class Numerals:
    """A column in which every cell is a number under one decimal mark or the other."""

    column: Column
    floats: np.ndarray | None  # with any point or comma as the decimal mark, if that can be so
    plain: bool  # whether the cells are as Python writes numbers


def as_floats(cells: pa.ChunkedArray) -> np.ndarray | None:
    """Correctly rounded values, or None unless every cell is a plain number."""
    try:
        if len(cells) > HEAD:
            cells[:HEAD].cast(pa.float64())  # Arrow is slow to fail on a long column.
        return np.asarray(cells.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None


def with_decimal_point(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(cells, ",", ".")


def numeric_codes(na_values: Iterable[str]) -> list[float]:
    """The missing-value codes that are numbers, so that -999 also stands for -999.0."""
    return [float(code) for code in na_values if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", code)]


def undecorated(cells: pa.Array) -> tuple[pa.Array, str]:
    """Cells with plain minus signs, and without the one currency or per cent sign they share."""
    full_width = matching(cells, r"^[\x{ff01}-\x{ff19}]+$")
    cells = pc.if_else(full_width, pc.utf8_normalize(cells, "NFKC"), cells)
    cells = pc.replace_substring_regex(cells, "^[−–]", "-")
    # Ledgers put the minus last; among whole numbers, "2-" is more likely a grade.
    if pc.any(matching(cells, r"\d[.,]\d")).as_py():
        cells = pc.replace_substring_regex(cells, r"^(\d[\d.,]*)-$", r"-\1")
    units = pc.extract_regex(cells, f"(?P<unit>{_UNIT})").drop_null().field(0).unique().to_pylist()
    unit = units[0] if len(units) == 1 else ""
    # 5% beside 0.05 may or may not be the same number.
    if unit == "%" and pc.any(matching(cells, r"^[^%]*[1-9][^%]*$")).as_py():
        unit = ""
    if unit:
        sign = f"{_GAP}?{_UNIT}{_GAP}?"
        cells = pc.replace_substring_regex(cells, rf"^([-+(]?){sign}([-(\d.])", r"\1\2")
        cells = pc.replace_substring_regex(cells, rf"(\d){sign}(\)?)$", r"\1\2")
    # Accountants' brackets, unless all cells have them, as the labels (1), (2), (3) do.
    if not pc.all(pc.starts_with(cells, "(")).as_py():
        cells = pc.replace_substring_regex(cells, r"^\((\d[\d.,]*)\)$", r"-\1")
    return cells, unit


@dataclass(frozen=True)
class Clues:
    """What a text file's layout says about its decimal mark."""

    sep: str | None = None
    from_csv2: bool = False  # quoted as `write.csv2` does it
    decimal: str | None = None  # the mark in the columns that are floats already


@dataclass(frozen=True)
class Marks:
    """Settles each column's decimal mark from its own cells, then from the other columns."""

    columns: list[Numerals]
    decimal: str | None
    clues: Clues

    def resolve(self, numerals: Numerals) -> tuple[Column, np.ndarray]:
        """The column without thousands marks, and its values."""
        column = numerals.column
        if numerals.plain and self._points_are_decimal and numerals.floats is not None:
            return column, numerals.floats
        used = [mark for mark in ".," if pc.any(pc.match_substring(column.cells, mark)).as_py()]
        decimal = self.decimal or self._decimal_of(column, used)
        if numerals.floats is not None and OTHER_MARK[decimal] not in used:
            return column, numerals.floats
        misfit = pc.invert(matching(column.cells, _numeral(decimal)))
        if pc.any(misfit).as_py():
            raise FeatreportError(
                f"Column {column.name!r} has {column.first(misfit)}, which is no number under "
                f"{option('decimal', decimal)}. Correct it; or if the column holds labels, give "
                f"{option('text', column.name)}."
            )
        digits = pc.replace_substring_regex(column.cells, f"[{OTHER_MARK[decimal]}]|{_GAP}", "")
        return column.holding(digits), with_decimal_point(digits).cast(pa.float64()).to_numpy()

    @cached_property
    def _points_are_decimal(self) -> bool:
        if self.decimal:
            return self.decimal == "."
        commas = self.clues.decimal == "," or not all(numerals.plain for numerals in self.columns)
        return self.clues.sep != ";" and not commas

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return {
            m
            for m in ".,"
            if m == self.clues.decimal or any(n.column.has(_as_decimal(m)) for n in self.columns)
        }

    @cached_property
    def _thousands_marks(self) -> set[str]:
        grouped = [numerals.column for numerals in self.columns if numerals.floats is None]
        return {m for m in ".," if any(column.has(_as_thousands(m)) for column in grouped)}

    def _decimal_of(self, column: Column, used: list[str]) -> str:
        proofs = {m: f"{_as_decimal(m)}|{_as_thousands(OTHER_MARK[m])}" for m in ".,"}
        if len(used) == 2:
            proved = [mark for mark in used if column.has(proofs[mark])]
            if len(proved) == 1 and OTHER_MARK[proved[0]] in self._thousands_marks:
                return proved[0]
            if len(proved) < 2:
                raise _doubt(column, OTHER_MARK[proved[0]] if proved else ",")
            raise FeatreportError(
                f"Column {column.name!r} mixes decimal marks: {column.example(proofs['.'])} and "
                f"{column.example(proofs[','])}. Correct one; or if the column holds labels, give "
                f"{option('text', column.name)}."
            )
        if not used:
            return "."
        mark, other = used[0], OTHER_MARK[used[0]]
        if column.has(_as_decimal(mark)):
            return mark
        if mark in self._thousands_marks:
            if mark not in self._decimal_marks or column.has(_as_thousands(mark)):
                return other
        elif mark in self._decimal_marks or self._is_customary(mark):
            return mark
        raise _doubt(column, mark)

    def _is_customary(self, mark: str) -> bool:
        if mark == ",":
            return self.clues.from_csv2 and "." not in self._decimal_marks
        return self.clues.sep == "," or (self.clues.sep != ";" and "," not in self._decimal_marks)


def _doubt(column: Column, mark: str) -> FeatreportError:
    name = "comma" if mark == "," else "point"
    return FeatreportError(
        f"Column {column.name!r} has {column.example(f'[{mark}]')}, which can be read in two ways. "
        f"If the {name} is a decimal mark, give {option('decimal', mark)}; "
        f"if it groups thousands, {option('thousands', mark)}."
    )
