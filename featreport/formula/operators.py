"""R's operators on vectors, with its rules for NA."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.formula.collation import collation_key
from featreport.formula.columns import read_dates
from featreport.formula.values import (
    MAX_LABELS,
    Dates,
    Factor,
    Logical,
    LongIntegers,
    Matrix,
    Value,
    as_factor,
    exact_operands,
    integers,
    is_missing,
    logical,
    numbers,
    ranks,
    storage,
    take_rows,
)

_ARITHMETIC: dict[str, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda x, y: x * x if y.size == 1 and y.item() == 2 else np.power(x, y),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def apply_prefix(symbol: str, value: Value) -> Value:
    if symbol == "!":
        return logical(numbers(value) == 0, is_missing(value))
    if isinstance(value, LongIntegers):
        return apply_binary(symbol, np.zeros(1), value, 0)
    return elementwise(np.negative if symbol == "-" else np.positive, value)


def apply_binary(symbol: str, left: Value, right: Value, longest: int) -> Value:
    """`longest` is the most values that `:` may make."""
    if symbol in ("+", "-", "%%", "%/%") and (exact := _exactly(symbol, left, right)) is not None:
        return exact
    if symbol in _ARITHMETIC:
        result = elementwise(_ARITHMETIC[symbol], left, right)
        if isinstance(left, Dates) and isinstance(right, Dates) and left.unit != right.unit:
            raise FeatreportError("Dates and date-times cannot be mixed. Use as.Date() on both.")
        if symbol in "+-" and isinstance(left, Dates) and not isinstance(right, Dates):
            return Dates(numbers(result), left.unit)
        return result
    if symbol == "%in%":
        return _is_in(left, right)
    if symbol == ":":
        return _colon(left, right, longest)
    left, right = recycle(left, right)
    if symbol in _COMPARISONS:
        return _compare(symbol, left, right)
    # TRUE | NA is TRUE and FALSE & NA is FALSE: a decisive operand settles the answer.
    x, y = numbers(left), numbers(right)
    decided = (abs(x) > 0) | (abs(y) > 0) if symbol == "|" else (x == 0) | (y == 0)
    return logical(decided == (symbol == "|"), ~decided & (np.isnan(x) | np.isnan(y)))


def _exactly(symbol: str, left: Value, right: Value) -> Value | None:
    """Arithmetic on long integers, with every digit; or None if floats must do."""
    left, right = recycle(left, right)
    operands = exact_operands([left, right])
    if operands is None or (symbol[0] == "%" and (storage(right) == 0).any()):
        return None
    missing = is_missing(left) | is_missing(right)
    return integers(_ARITHMETIC[symbol](operands[0], np.where(missing, 1, operands[1])), missing)


def recycle(*values: Value) -> list[Value]:
    """Repeat short vectors to the longest one's length, as R does. Constants stay as they are."""
    lengths = [len(storage(value)) for value in values]
    longest = max(lengths)
    if any(length != longest and (not length or longest % length) for length in lengths):
        raise FeatreportError(
            f"Vectors of {min(lengths)} and {longest} values cannot be paired. "
            "To test for one of several values, use %in%."
        )
    return [
        value if length in (1, longest) else take_rows(value, np.arange(longest) % length)
        for value, length in zip(values, lengths, strict=True)
    ]


def elementwise(function: Callable[..., Floats], *values: Value) -> Value:
    """Apply a numeric function. A matrix stays a matrix."""
    values = tuple(recycle(*values))
    matrices = [value for value in values if isinstance(value, Matrix) and len(value.names) > 1]
    if not matrices:
        return function(*map(numbers, values))
    if len({matrix.values.shape for matrix in matrices}) > 1:
        raise FeatreportError("The matrices have different shapes.")
    arrays = (v.values if isinstance(v, Matrix) else numbers(v)[:, None] for v in values)
    return Matrix(function(*arrays), matrices[0].names)


def parse_dates(text: Factor) -> Dates:
    try:
        texts = pd.Series([*text.settled().levels, None], dtype=object)
        dates = read_dates(pd.to_datetime(texts, format="ISO8601"))
    except ValueError:
        raise FeatreportError('Dates must be written as "2020-12-31".') from None
    return Dates(dates.values[text.codes], dates.unit)


def _comparable(left: Value, right: Value, ordering: bool) -> tuple[Floats, Floats]:
    """Numbers that compare as the two vectors do."""
    pair = (left, right)
    if any(isinstance(value, Dates) for value in pair):
        dated = (parse_dates(v) if isinstance(v, Factor) else v for v in pair)
        unit = next(value.unit for value in pair if isinstance(value, Dates))
        x, y = (numbers(v) * (v.unit if isinstance(v, Dates) else unit) for v in dated)
        return x, y
    if exact := exact_operands(pair):
        both = ranks(np.concatenate(exact), np.concatenate([is_missing(left), is_missing(right)]))
        return both[: len(exact[0])], both[len(exact[0]) :]
    factors = [value for value in pair if isinstance(value, Factor)]
    if not factors:
        return numbers(left), numbers(right)
    if ordering or len(factors) == 1:  # as text, "10" < "9" and "05" != 5
        factors = [factor.settled() for factor in factors]
    first, second = map(as_factor, pair)
    levels = list(dict.fromkeys(first.levels + second.levels))
    if ordering:
        ranked = [factor for factor in factors if not factor.is_text]
        if not all(factor.ordered for factor in ranked):
            raise FeatreportError("An unordered factor has no '<' or '>'. Use ==, != or %in%.")
        levels = list(ranked[0].levels) if ranked else sorted(levels, key=collation_key)
    codes = (factor.with_levels(levels).codes for factor in (first, second))
    x, y = (np.where(code < 0, np.nan, code) for code in codes)
    return x, y


def _compare(symbol: str, left: Value, right: Value) -> Logical:
    x, y = _comparable(left, right, ordering=symbol not in ("==", "!="))
    return logical(_COMPARISONS[symbol](x, y), np.isnan(x) | np.isnan(y))


def _is_in(left: Value, right: Value) -> Logical:
    x, y = _comparable(left, right, ordering=False)
    return logical(np.isin(x, y) | (np.isnan(x) & np.isnan(y).any()))


def _colon(left: Value, right: Value, longest: int) -> Value:
    if isinstance(left, Factor) and isinstance(right, Factor):
        return cross_factors([left, right], ":", first_fastest=False, drop=False)
    if len(numbers(left)) != 1 or len(numbers(right)) != 1:
        raise FeatreportError(
            "Inside a function, a:b counts from one number to another. For a product write a * b."
        )
    return count_from(numbers(left)[0], numbers(right)[0], None, longest)


def count_from(start: float, stop: float, stride: float | None, longest: int) -> Floats:
    """Equal steps, of 1 or -1 by default, that do not pass `stop`."""
    step = (1.0 if stop >= start else -1.0) if stride is None else stride
    if not step or not 0 <= (stop - start) / step < longest:
        raise FeatreportError(f"A sequence must reach its end in at most {longest:,} values.")
    values = start + step * np.arange(int((stop - start) / step + 1e-10) + 1)
    return np.clip(values, min(start, stop), max(start, stop))


def cross_factors(factors: list[Factor], separator: str, first_fastest: bool, drop: bool) -> Factor:
    """A factor with a level for each combination; with `drop`, for each that occurs."""
    if len({len(factor.codes) for factor in factors}) != 1:
        raise FeatreportError("The factors to combine have different lengths.")
    combined, *others = factors
    for other in others:
        slow, fast = (other, combined) if first_fastest else (combined, other)
        present = (slow.codes >= 0) & (fast.codes >= 0)
        codes = np.where(present, slow.codes * len(fast.levels) + fast.codes, -1)
        cells: Any = range(len(slow.levels) * len(fast.levels))
        if drop:
            cells, codes[present] = np.unique(codes[present], return_inverse=True)
        if len(cells) > MAX_LABELS:
            advice = (
                "" if drop else " For just those that occur, use interaction(..., drop = TRUE)."
            )
            raise FeatreportError(f"{len(cells):,} combinations are too many for levels.{advice}")
        pairs = (divmod(cell, len(fast.levels)) for cell in cells)
        names = ((slow.levels[i], fast.levels[j]) for i, j in pairs)
        labels = [separator.join(pair[::-1] if first_fastest else pair) for pair in names]
        combined = Factor(codes, ()).relabel(labels)
    combined = Factor(combined.codes, combined.levels)
    return combined.without_unused_levels() if drop else combined
