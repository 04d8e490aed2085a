"""Numbers as people write them, and which of point and comma is the decimal mark."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.data.readers.settings import OTHER_MARK, Settings, option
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


def proof(mark: str) -> str:
    """Numerals that are numbers only if this is the decimal mark."""
    m = f"[{mark}]"
    grouped = rf"[{OTHER_MARK[mark]}]\d+[.,]|{_GAP}\d{{3}}{m}"
    return rf"^[+-]?((0\d*|\d{{4,}})?{m}|\d*{m}(\d{{0,2}}$|\d{{4,}}$|\d*[eE]))|{grouped}"


class Numerals(NamedTuple):
    """A column in which every cell is a number under one decimal mark or the other."""

    column: Column
    floats: np.ndarray | None  # with any point or comma as the decimal mark, if that can be so
    plain: bool  # whether the cells are as Python writes numbers
    is_counted: bool = False  # whether each is known to be a whole number with no leading zero


def as_floats(cells: pa.ChunkedArray, mark: str = ".") -> np.ndarray | None:
    """Correctly rounded values, or None unless every cell is a plain number."""
    try:
        # Arrow is slow to fail on a long column.
        for part in (cells[:HEAD], cells) if len(cells) > HEAD else (cells,):
            floats = (part if mark == "." else pc.replace_substring(part, mark, ".")).cast("f8")
        return np.asarray(floats.to_numpy())
    except pa.ArrowInvalid:
        return None


def undecorated(cells: pa.Array) -> pa.Array:
    """Cells with plain minus signs, and without the one currency or per cent sign they share."""
    full_width = matching(cells, r"^[\x{ff01}-\x{ff19}]+$")
    cells = pc.if_else(full_width, pc.utf8_normalize(cells, "NFKC"), cells)
    cells = pc.replace_substring_regex(cells, "^[−–]", "-")
    # Ledgers put the minus last; among whole numbers, "2-" is more likely a grade.
    if pc.any(matching(cells, r"\d[.,]\d")).as_py():
        cells = pc.replace_substring_regex(cells, r"^(\d[\d.,]*)-$", r"-\1")
    units = pc.extract_regex(cells, f"(?P<unit>{_UNIT})").drop_null().field(0).unique().to_pylist()
    # 5% beside 0.05 may or may not be the same number.
    if len(units) == 1 and (units != ["%"] or pc.all(matching(cells, r"%|^[^1-9]*$")).as_py()):
        sign = f"{_GAP}?{_UNIT}{_GAP}?"
        cells = pc.replace_substring_regex(cells, rf"^([-+(]?){sign}([-(\d.])", r"\1\2")
        cells = pc.replace_substring_regex(cells, rf"(\d){sign}(\)?)$", r"\1\2")
    # Accountants' brackets, unless all cells have them, as the labels (1), (2), (3) do.
    if not pc.all(pc.starts_with(cells, "(")).as_py():
        cells = pc.replace_substring_regex(cells, r"^\((\d[\d.,]*)\)$", r"-\1")
    return cells


@dataclass(frozen=True)
class Marks:
    """A file has one decimal mark. A column that does not bear it out is asked about."""

    columns: list[Numerals]
    settings: Settings

    @cached_property
    def _proved(self) -> set[str]:
        proofs = [{m for m in ".," if each.column.has(proof(m))} for each in self.columns]
        proved = {min(marks) for marks in proofs if len(marks) == 1}
        return proved or ({","} if self.settings.from_csv2 else set())

    @property
    def usual(self) -> str:
        return self.settings.decimal or ("," if self._proved == {","} else ".")

    @cached_property
    def _are_plain(self) -> bool:
        return all(each.plain for each in self.columns)

    def _is_decimal(self, mark: str, column: Column) -> bool:
        sep = self.settings.sep
        if self.settings.decimal:
            return mark == self.settings.decimal
        if mark == ".":
            if (sep != ";" and self._are_plain) or column.has(proof(".")):
                return True
            if "." in self._proved:
                return sep == "," or "," not in self._proved
            return sep != ";" and not self._proved
        if sep == "," and not column.has(","):  # one slip, such as 1.234.567, must not decide
            return False
        if self._proved != {","}:  # Beside decimal points, "1,2" may be a list.
            return column.has(r"\.\d{3}," if "." in self._proved else r"\.\d{3}[.,]")
        return sep != "," or column.has(proof(","))

    def resolve(self, numerals: Numerals) -> tuple[Column, np.ndarray]:
        """The column without thousands marks, and its values."""
        (column, floats, plain, _), given = numerals, self.settings.decimal
        if plain and floats is not None and self._is_decimal(".", column):
            return column, floats
        used = [mark for mark in ",." if pc.any(pc.match_substring(column.cells, mark)).as_py()]
        for mark in (mark for mark in ".," if not used or self._is_decimal(mark, column)):
            other = OTHER_MARK[mark]
            if floats is not None and other not in used:
                return column, floats
            # Nor is 1,234 taken for 1234 unless some cell proves that the file groups digits.
            groups = (each.column.has(rf"[{other}]\d+[.,]") for each in self.columns)
            fits = pc.all(matching(column.cells, _numeral(mark))).as_py()
            if fits and (given or other not in used or any(groups)):
                digits = pc.replace_substring_regex(column.cells, f"[{other}]|{_GAP}", "")
                return column.holding(digits), np.asarray(as_floats(digits, ","))
        mark = self.usual
        if pc.any(misfit := pc.invert(matching(column.cells, _numeral(mark)))).as_py():
            rest = f", which is no number if {mark!r} is the decimal mark. Correct it, or give"
            raise column.question(
                misfit, f"{rest} {option('decimal', OTHER_MARK[mark])} for the other."
            )
        mark = OTHER_MARK[mark] if len(used) > 1 else used[0]
        raise column.question(
            pc.match_substring(column.cells, mark),
            f", which can be read in two ways. Give {option('decimal', mark)} if that is a decimal "
            f"mark, or {option('thousands', mark)} if it groups digits.",
        )
