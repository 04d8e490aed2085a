"""Functions that build, test and convert vectors."""

from functools import reduce

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, check_choice
from featreport.formula.functions.calling import CallSite, Function, string
from featreport.formula.language.syntax import Name
from featreport.formula.operators import parse_dates, recycle
from featreport.formula.values import (
    SECONDS_PER_DAY,
    TIME_UNITS,
    Dates,
    Factor,
    Logical,
    Matrix,
    Value,
    as_text,
    exact_operands,
    integers,
    is_missing,
    logical,
    numbers,
    storage,
    take_rows,
    text_vector,
)


def _identity(site: CallSite, x: Value) -> Value:
    return x


def _as_numeric(site: CallSite, x: Value) -> Value:
    if isinstance(x, Matrix):
        return x.values.ravel(order="F")
    if not isinstance(x, Factor):
        return storage(x)
    if not x.is_text or site.node in site.state:
        # A factor gives its levels' numbers, which new data must count the same way.
        codes = x.with_levels(site.learn(lambda: x.levels)).codes
        if (unseen := (codes < 0) & (x.codes >= 0)).any():
            raise FeatreportError(f"The level {x.levels[x.codes[unseen][0]]!r} is new.")
        return np.where(codes < 0, np.nan, codes + 1.0)
    parsed = pd.to_numeric(pd.Series([*x.levels, None], dtype=object), errors="coerce")
    result = parsed.to_numpy(np.float64)[x.codes]
    if (np.isnan(result) & (x.codes >= 0)).any():
        site.warn("NAs introduced by coercion.")
    return result


def _as_integer(site: CallSite, x: Value) -> Value:
    return np.trunc(numbers(_as_numeric(site, x)))


def _as_logical(site: CallSite, x: Value) -> Value:
    return logical(numbers(x) != 0, is_missing(x))


def _as_character(site: CallSite, x: Value) -> Value:
    return as_text(x)


def _as_date(site: CallSite, x: Value) -> Value:
    dates = parse_dates(x) if isinstance(x, Factor) else x
    unit = dates.unit if isinstance(dates, Dates) else SECONDS_PER_DAY
    return Dates(np.floor(numbers(dates) * unit / SECONDS_PER_DAY), SECONDS_PER_DAY)


def _difftime(site: CallSite, time1: Value, time2: Value, *, units: Value) -> Value:
    unit = TIME_UNITS[check_choice("units", string(units, "units"), TIME_UNITS)]
    ends = [parse_dates(end) if isinstance(end, Factor) else end for end in recycle(time1, time2)]
    seconds = [end.values * end.unit for end in ends if isinstance(end, Dates)]
    if len(seconds) < 2:
        raise FeatreportError("difftime() needs two dates or date-times.")
    return (seconds[0] - seconds[1]) / unit


def _is_na(site: CallSite, x: Value) -> Value:
    return logical(is_missing(x))


def _complete_cases(site: CallSite, x: Value, *more: Value) -> Value:
    return logical(~reduce(np.logical_or, map(is_missing, recycle(x, *more))))


def _xor(site: CallSite, x: Value, y: Value) -> Value:
    x, y = recycle(x, y)
    return logical((numbers(x) != 0) != (numbers(y) != 0), is_missing(x) | is_missing(y))


def _plain(value: Value) -> Value:
    """What is left of a factor in `c()`, `ifelse()` and `cbind()`: its levels' numbers."""
    if isinstance(value, Factor) and not value.is_text:
        return np.where(value.codes < 0, np.nan, value.codes + 1.0)
    return value


def _concatenate(parts: list[Value]) -> Value:
    """Join vectors under the most general of their kinds."""
    if any(isinstance(part, Factor) for part in parts):
        texts = [as_text(part) for part in parts]
        levels = text_vector([level for text in texts for level in text.levels]).levels
        codes = np.concatenate([text.with_levels(levels).codes for text in texts])
        return Factor(codes, levels, is_text=True)
    joined = np.concatenate([storage(part).ravel(order="F") for part in parts])
    if exact := exact_operands(parts):
        return integers(np.concatenate(exact), np.isnan(joined))
    return Logical(joined) if all(isinstance(part, Logical) for part in parts) else joined


def _c(site: CallSite, *parts: Value) -> Value:
    if not parts:
        raise FeatreportError("c() needs at least one value.")
    factors = [part for part in parts if isinstance(part, Factor) and not part.is_text]
    if len(factors) < len(parts):
        return _concatenate([_plain(part) for part in parts])
    levels = tuple(dict.fromkeys(level for factor in factors for level in factor.levels))
    codes = np.concatenate([factor.with_levels(levels).codes for factor in factors])
    return Factor(codes, levels, all(each.ordered and each.levels == levels for each in factors))


def _ifelse(site: CallSite, test: Value, yes: Value, no: Value) -> Value:
    condition = numbers(test)
    _, yes, no = recycle(test, _plain(yes), _plain(no))
    rows, yes_count, no_count = np.arange(len(condition)), len(storage(yes)), len(storage(no))
    picks = np.where(condition != 0, rows % yes_count, yes_count + rows % no_count)
    picks[np.isnan(condition)] = -1
    return take_rows(_concatenate([yes, no, Logical(np.array([np.nan]))]), picks)


def _cbind(site: CallSite, *parts: Value) -> Value:
    if not parts:
        raise FeatreportError("cbind() needs at least one column.")
    parts = tuple(recycle(*map(_plain, parts)))
    rows = max(len(storage(part)) for part in parts)
    columns, names = [], list[str]()
    for part, keyword, node in zip(parts, site.node.keywords, site.node.arguments, strict=True):
        if isinstance(part, Matrix):
            columns.append(np.broadcast_to(part.values, (rows, len(part.names))))
            names += part.names
        else:
            columns.append(np.broadcast_to(numbers(part), rows))
            names.append(keyword or (node.name if isinstance(node, Name) else ""))
    if not any(names):
        names = [str(position + 1) for position in range(len(names))]
    return Matrix(np.column_stack(columns), tuple(names))


FUNCTIONS: dict[str, Function] = {
    "I": _identity,
    "offset": _identity,
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": _as_logical,
    "as.character": _as_character,
    "as.Date": _as_date,
    "difftime": _difftime,
    "is.na": _is_na,
    "complete.cases": _complete_cases,
    "xor": _xor,
    "c": _c,
    "ifelse": _ifelse,
    "cbind": _cbind,
}
