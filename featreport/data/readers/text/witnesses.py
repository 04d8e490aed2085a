"""The few cells of a long column that decide what it holds.

The rules ask whether any cell, or every cell, has some form. So they give the same answer for the
first cell of each form as for the whole column, and a scan need keep no more than those.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.arrays import Floats, Ints
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import MANY, Column, blanked, matching, trimmed
from featreport.data.readers.text.columns import padded_cells
from featreport.data.readers.text.dates import DATE, DURATION, MIDNIGHT, date_traits, iso_times
from featreport.data.readers.text.numerals import NUMERAL, as_floats, proof

_KEPT = MANY + 24  # distinct cells of each broad kind, since rules count them up to MANY
_FIGURE = r"^[^\pL]{0,40}([eE][+-]?\d+\PL?)?$"  # what could be a number, with its signs
_KINDS = (NUMERAL, DATE, DURATION, _FIGURE)
_MAY_BE_FIGURE = r"^(\PL|$|(?i:inf|nan|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|e))"
_ALL_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_LEAST_LONG = ("9007199254740992", "9223372036854775296")  # as floats, 2**53 and 2**63


@dataclass(frozen=True, eq=False)
class Witnesses:
    column: Column
    settings: Settings

    def learn(self, block: Column) -> tuple[Witnesses, Floats | None]:
        """With these later cells; and their values, if they are plain numbers."""
        known = self
        if not len(self.column.cells):  # the rest of a plain column then adds nothing
            known, rest = (
                self._with(block.part(slice(2 * _KEPT))),
                block.part(slice(2 * _KEPT, None)),
            )
        else:
            rest = block
        floats = known.floats(block.cells)
        return (known if known._covers(rest.cells, floats) else known._with(rest)), floats

    def floats(self, cells: pa.ChunkedArray) -> Floats | None:
        """If every cell is digits with the column's decimal mark, or plainly missing."""
        cells = blanked(cells, "NA", *self.settings.na_values)
        if self._mark == "," and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        floats = as_floats(cells, self._mark or ".")
        codes = self.settings.numeric_codes
        return (
            np.where(np.isin(floats, codes), np.nan, floats)
            if codes and floats is not None
            else floats
        )

    @cached_property
    def _mark(self) -> str | None:
        return next((mark for mark in ".," if self.column.has(proof(mark))), None)

    @cached_property
    def _has_many(self) -> dict[str, bool]:
        cells, kinds = self.column.cells, (NUMERAL, DATE)
        return {kind: len(cells) >= MANY <= pc.sum(matching(cells, kind)).as_py() for kind in kinds}

    def _covers(self, cells: pa.ChunkedArray, floats: Floats | None) -> bool:
        """A quick test of whether these cells could change nothing."""
        if not len(cells):
            return True
        cells = blanked(cells, "NA", *self.settings.na_values)
        if floats is None:
            if not self._has_many[DATE] or iso_times(cells) is None:
                return False
            own = self.column.cells.filter(matching(self.column.cells, DATE))
            return (
                not pc.all(matching(own, MIDNIGHT)).as_py()
                or pc.all(matching(cells, MIDNIGHT)).as_py()
            )
        if self._mark or not self._has_many[NUMERAL]:
            return self._has_many[NUMERAL]
        padded, own = padded_cells(cells), self.floats(self.column.cells)
        is_counted = padded is not None and not pc.any(padded).as_py()
        is_new_gap = np.isnan(floats).any() and (own is None or not np.isnan(own).any())
        return is_counted and not is_new_gap and not (abs(floats) >= 2**53).any()

    def _with(self, block: Column) -> Witnesses:
        known = self.column
        both = known + block.holding(trimmed(block.cells))
        encoded = both.cells.fill_null("").dictionary_encode()
        distinct = encoded.chunks[-1].dictionary
        codes = np.concatenate([part.indices for part in encoded.chunks])
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        counts, kept = np.bincount(codes, both.counts), np.arange(len(distinct))
        if len(distinct) > _KEPT:
            kinds, forms = _forms(distinct, self.settings)
            leaders = np.unique(forms, return_index=True)[1][forms]
            is_kept = (leaders == kept) | (pd.Series(kinds).groupby(kinds).cumcount() < _KEPT)
            counts = np.bincount(np.where(is_kept, kept, leaders), counts, len(kept))
            kept = kept[is_kept]
        cells = blanked(pa.chunked_array([distinct.take(kept)]), "")
        column = known._replace(cells=cells, rows=both.rows[firsts[kept]], counts=counts[kept])
        return Witnesses(column, self.settings)


def _forms(distinct: pa.Array, settings: Settings) -> tuple[Ints, Ints]:
    """Each cell's broad kind, and a number for its form."""

    def has(pattern: str, cells: pa.Array = distinct) -> np.ndarray:
        return np.asarray(matching(cells, pattern))

    kinds = np.zeros(len(distinct), np.int64)
    if (may_be := has(_MAY_BE_FIGURE)).any():  # one search spares four, for a column of words
        cells = distinct.filter(may_be)
        kinds[may_be] = np.select([has(kind, cells) for kind in _KINDS], range(1, len(_KINDS) + 1))
    codes = ["NA", "#N/A", *settings.na_values, *(f"{code:.0f}" for code in settings.numeric_codes)]
    traits = np.asarray(pc.is_in(distinct, pa.array(codes)), np.int64)
    if (is_figure := kinds > 0).any():
        cells = distinct.filter(is_figure)
        _, offsets, text = cells.buffers()
        nines = pa.py_buffer(text.to_pybytes().translate(_ALL_NINES))
        shapes = pa.StringArray.from_buffers(len(cells), offsets, nines).dictionary_encode().indices
        digits = pc.replace_substring_regex(cells, r"\D+", "")
        flags = [has(r"^\D*0", cells), has("[1-9]", cells), *date_traits(cells, settings)]
        flags += [np.asarray(pc.greater_equal(digits, least)) for least in _LEAST_LONG]
        own = np.asarray(shapes, np.int64) + 1
        for flag in flags:
            own = 2 * own + flag
        traits[is_figure] += 2 * own
    return kinds, pd.factorize(5 * traits + kinds)[0]
