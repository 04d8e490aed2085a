"""R's kinds of vector, and the conversions between them.

A numeric vector is a plain float array, with NaN for NA. A constant is a vector of length one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.formatting import format_number
from featreport.formula.collation import collated
from featreport.formula.contrasts import Contrast

SECONDS_PER_DAY = 86_400
TIME_UNITS = {"secs": 1, "mins": 60, "hours": 3600, "days": SECONDS_PER_DAY, "weeks": 604_800}
MAX_LEVELS = 10_000  # in the rows that a model uses, if their dummies are written out
MAX_LABELS = 100_000  # pasted together by one call, before a subset is taken
MAX_DISTINCT = 5_000_000  # numbers that become levels
_FEWEST_COUNTED = 10_000
LONG = 10**15  # from here on, R's 15 digits no longer tell whole numbers apart


@dataclass(frozen=True, eq=False)
class Factor:
    codes: Ints  # -1 for NA
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False  # R's character vector, whose levels are its sorted values
    contrast: Contrast | None = None
    question: str | None = None  # what the file left open, such as a stray word among numbers

    def settled(self) -> Factor:
        """This vector, unless using it would answer the file's question by a guess."""
        if self.question:
            raise FeatreportError(self.question)
        return self

    def used_levels(self) -> Bools:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:] > 0

    def with_levels(self, levels: Sequence[str]) -> Factor:
        """The same values under other levels. A value that is not among them becomes NA."""
        if tuple(levels) == self.levels:
            return self
        positions = {level: position for position, level in enumerate(levels)}
        recode = np.array([*(positions.get(level, -1) for level in self.levels), -1])
        return replace(self, codes=recode[self.codes], levels=tuple(levels))

    def relabel(self, labels: Sequence[str]) -> Factor:
        """Rename the levels. Those given the same name merge."""
        return replace(self, levels=tuple(labels)).with_levels(list(dict.fromkeys(labels)))

    def with_na_as(self, label: str) -> Factor:
        if not (missing := self.codes < 0).any():
            return self
        filled = replace(self, codes=np.where(missing, len(self.levels), self.codes))
        return filled.relabel([*self.levels, label])

    def without_unused_levels(self) -> Factor:
        used = self.used_levels()
        return self if used.all() else self.with_levels([self.levels[i] for i in used.nonzero()[0]])

    def strings(self) -> list[str | None]:
        return [None if code < 0 else self.levels[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False)
class Logical:
    values: Floats  # 0, 1 or NaN


@dataclass(frozen=True, eq=False)
class Dates:
    values: Floats  # since 1970
    unit: int  # in seconds: a day for R's Date, 1 for POSIXct
    # The seconds that each row's zone is ahead of UTC, until a formula has settled the unit.
    ahead: Floats | None = None

    def in_unit(self, unit: int) -> Dates:
        """Days are counted by the local clock, and seconds by UTC."""
        if unit == self.unit:
            return Dates(self.values, unit)
        ahead = 0 if self.ahead is None else self.ahead if self.unit == 1 else -self.ahead
        return Dates((self.values * self.unit + ahead) / unit, unit)


@dataclass(frozen=True, eq=False)
class Matrix:
    values: Floats  # rows by columns
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class LongIntegers:
    """Whole numbers such as IDs, which as floats could round to one value."""

    values: Floats
    exact: np.ndarray  # of NumPy's or Python's integers; 0 for NA


type Value = Floats | Factor | Logical | Dates | Matrix | LongIntegers


def integers(exact: np.ndarray, missing: Bools | None = None) -> Floats | LongIntegers:
    """Whole numbers as a vector, which keeps their digits if any is long."""
    values = exact.astype(float)
    is_long = values.max(initial=0) >= LONG or values.min(initial=0) <= -LONG
    if missing is not None:
        values[missing] = np.nan
    return LongIntegers(values, exact) if is_long else values


def exact_operands(values: Sequence[Value]) -> list[np.ndarray] | None:
    """Each vector as Python's integers, if some are long and floats have rounded none."""
    if not any(isinstance(value, LongIntegers) for value in values):
        return None
    operands = []
    for value in values:
        if isinstance(value, LongIntegers):
            operands.append(value.exact.astype(object))
            continue
        if not isinstance(value, np.ndarray | Logical):
            return None
        known = np.where(is_missing(value), 0, storage(value))
        if not ((known == np.floor(known)) & (abs(known) < 2**53)).all():
            return None
        operands.append(known.astype(np.int64).astype(object))
    return operands


def ranks(exact: np.ndarray, missing: Bools) -> Floats:
    """Small numbers that compare as these long ones do."""
    return np.where(missing, np.nan, pd.factorize(exact, sort=True)[0])


def storage(value: Value) -> Floats:
    """The array that holds a value, a row for each element."""
    if isinstance(value, np.ndarray):
        return value
    return value.codes if isinstance(value, Factor) else value.values


def take_rows(value: Value, rows: Ints | Bools | slice) -> Value:
    if isinstance(value, np.ndarray):
        return value[rows]
    if isinstance(value, Factor):
        return replace(value, codes=value.codes[rows])
    if isinstance(value, LongIntegers):
        return LongIntegers(value.values[rows], value.exact[rows])
    return replace(value, values=value.values[rows])


def is_missing(value: Value) -> Bools:
    if isinstance(value, Factor):
        return value.codes < 0
    missing = np.isnan(storage(value))
    return np.asarray(missing.any(axis=1)) if missing.ndim == 2 else missing


def kind_of(value: Value) -> str:
    """The kind in a message's words."""
    if isinstance(value, Factor):
        return "text" if value.is_text else "a factor"
    return {Logical: "TRUE/FALSE", Dates: "dates", Matrix: "a matrix"}.get(type(value), "numbers")


def numbers(value: Value) -> Floats:
    """A vector as numbers, for arithmetic."""
    if isinstance(value, Matrix) and value.values.shape[1] == 1:
        return value.values[:, 0]
    if isinstance(value, Factor) and value.is_text:
        value.settled()
    if isinstance(value, Factor | Matrix):
        example = (
            f" ({value.levels[0]!r}, ...)" if isinstance(value, Factor) and value.levels else ""
        )
        raise FeatreportError(f"Numbers are needed here, not {kind_of(value)}{example}.")
    return storage(value)


def logical(truth: Bools, missing: Bools | None = None) -> Logical:
    return Logical(truth.astype(float) if missing is None else np.where(missing, np.nan, truth))


def text_vector(strings: Sequence[str | None] | pd.Series | pa.ChunkedArray) -> Factor:
    if isinstance(strings, pa.ChunkedArray):
        coded = strings.dictionary_encode().combine_chunks()
        indices = coded.indices.fill_null(-1) if coded.null_count else coded.indices
        codes, found = indices.to_numpy().astype(np.intp), coded.dictionary
    else:
        cells: Any = strings.values if isinstance(strings, pd.Series) else np.array(strings, "O")
        codes, found = pd.factorize(cells)
    unsorted = Factor(codes, tuple(map(str, found.tolist())), is_text=True)
    return unsorted.with_levels(collated(unsorted.levels))


def as_factor(value: Value) -> Factor:
    """R's `as.factor()`: the levels of numbers are their sorted values."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, LongIntegers):
        present, codes = ~is_missing(value), np.full(len(value.exact), -1)
        codes[present], found = pd.factorize(value.exact[present], sort=True)
    else:
        codes, found = _distinct(numbers(value))
    if len(found) > MAX_DISTINCT:
        raise FeatreportError(
            f"{len(found):,} distinct values are too many for levels; the limit is "
            f"{MAX_DISTINCT:,}."
        )
    if isinstance(value, Logical):
        labels = ["TRUE" if number else "FALSE" for number in found]
    elif isinstance(value, Dates):
        layout = "%Y-%m-%d" if value.unit == SECONDS_PER_DAY else "%Y-%m-%d %H:%M:%S"
        if not (abs(found) < 9e9 / value.unit).all():
            raise FeatreportError("Only dates from 1685 to 2255 can be levels.")
        labels = list(pd.to_datetime(found * value.unit, unit="s").strftime(layout))
    else:
        return _of_numbers(codes, found)
    return Factor(codes, ()).relabel(labels)


def _distinct(values: Floats) -> tuple[Ints, Floats]:
    """Codes, and the sorted values. IDs in a narrow range are counted, which beats hashing them."""
    if len(values) > _FEWEST_COUNTED and abs(values).max() < 4 * len(values):
        low = int(values.min())
        if ((whole := values.astype(np.intp)) == values).all():
            whole -= low
            is_used = np.bincount(whole) > 0
            return (is_used.cumsum() - 1).take(whole), np.flatnonzero(is_used) + float(low)
    codes, found = pd.factorize(values, sort=True)
    return codes, np.asarray(found)


def _of_numbers(codes: Ints, found: np.ndarray) -> Factor:
    if found.dtype == float and (abs(found) < LONG).all() and not (found % 1).any():
        labels = list(map(str, found.astype(np.int64).tolist()))
        for at in np.flatnonzero(found % 10_000 == 0).tolist():  # R may prefer an exponent
            labels[at] = _number_label(found[at])
        return Factor(codes, tuple(labels))
    # Numbers that print alike, such as 0.3 and 0.1 + 0.2, are one level.
    return Factor(codes, ()).relabel(list(map(_number_label, found.tolist())))


def _number_label(number: float) -> str:
    """R's 15 digits; but all those of a whole number that is known to be exact."""
    label = format_number(float(number), 15)
    is_exact = isinstance(number, int) or (LONG <= abs(number) <= 2**53 and number.is_integer())
    return str(int(number)) if is_exact and Decimal(label) != number else label


def as_text(value: Value) -> Factor:
    """R's `as.character()`."""
    factor = as_factor(value)
    return Factor(factor.codes, factor.levels, is_text=True).with_levels(collated(factor.levels))
