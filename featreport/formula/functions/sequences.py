"""Functions of the order of a vector's elements: counting, repeating, sorting and ranking."""

from collections.abc import Callable
from typing import Literal, cast, get_args

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError, check_choice
from featreport.formula.functions.calling import CallSite, Function, flag, number, string, whole
from featreport.formula.operators import count_from
from featreport.formula.values import (
    Factor,
    Logical,
    LongIntegers,
    Matrix,
    Value,
    is_missing,
    kind_of,
    logical,
    numbers,
    ranks,
    storage,
    take_rows,
)

type _Ties = Literal["average", "first", "min", "max"]


def _length(site: CallSite, x: Value) -> Value:
    return np.array([float(storage(x).size)])


def _seq_along(site: CallSite, along_with: Value) -> Value:
    return np.arange(storage(along_with).size) + 1.0


def _seq_len(site: CallSite, length_out: Value) -> Value:
    return np.arange(whole(length_out, "length.out", 1, 1, site.longest)) + 1.0


def _seq(
    site: CallSite,
    from_: Value,
    to: Value | None = None,
    by: Value | None = None,
    length_out: Value | None = None,
) -> Value:
    if to is None and by is None and length_out is None:
        if storage(from_).size > 1:
            return _seq_along(site, from_)
        return count_from(1, number(from_, "from"), None, site.longest)
    start, stride = number(from_, "from"), None if by is None else number(by, "by")
    if to is not None and length_out is None:
        return count_from(start, number(to, "to"), stride, site.longest)
    if length_out is None or (to is not None and by is not None):
        raise FeatreportError("seq() takes from, and at most two of to, by and length.out.")
    count = whole(length_out, "length.out", 1, 1, site.longest)
    if to is None:
        return start + np.arange(count) * (1.0 if stride is None else stride)
    return np.linspace(start, number(to, "to"), count)


def _rep(
    site: CallSite,
    x: Value,
    times: Value | None = None,
    length_out: Value | None = None,
    each: Value | None = None,
) -> Value:
    size = len(_elements(x))
    rows = np.arange(size).repeat(whole(each, "each", 1, 1, site.longest // max(size, 1)))
    if length_out is not None and size:
        return take_rows(x, np.resize(rows, whole(length_out, "length.out", 1, 1, site.longest)))
    counts = np.ones(1) if times is None else numbers(times)
    if len(counts) not in (1, len(rows)) or not (counts >= 0).all():
        raise FeatreportError("times must be one count, or a count for each value.")
    if np.broadcast_to(counts, len(rows)).sum() > site.longest or counts.sum() > site.longest:
        raise FeatreportError(f"rep() would make more than {site.longest:,} values.")
    repeats = counts.astype(np.intp)
    return take_rows(x, np.tile(rows, repeats[0]) if len(counts) == 1 else rows.repeat(repeats))


def _elements(x: Value) -> Floats:
    """Numbers that sort as the vector does."""
    if isinstance(x, Matrix) and len(x.names) > 1:
        raise FeatreportError("A vector is needed here, not a matrix.")
    if isinstance(x, LongIntegers):
        return ranks(x.exact, is_missing(x))
    return np.where(x.codes < 0, np.nan, x.codes) if isinstance(x, Factor) else numbers(x)


def _rev(site: CallSite, x: Value) -> Value:
    return take_rows(x, np.arange(len(_elements(x)))[::-1])


def _sort(site: CallSite, x: Value, decreasing: Value | None = None) -> Value:
    keys = _elements(x) * (-1 if flag(decreasing, "decreasing") else 1)
    return take_rows(x, np.argsort(keys)[: (~is_missing(x)).sum()])


def _repeats(x: Value) -> Bools:
    return np.asarray(pd.Index(_elements(x)).duplicated())


def _unique(site: CallSite, x: Value) -> Value:
    return site.learn(lambda: take_rows(x, ~_repeats(x)))


def _duplicated(site: CallSite, x: Value) -> Value:
    return logical(_repeats(x))


def _rank(
    site: CallSite, x: Value, na_last: Value | None = None, ties_method: Value | None = None
) -> Value:
    method = "average" if ties_method is None else string(ties_method, "ties.method")
    ties = cast(_Ties, check_choice("ties.method", method, get_args(_Ties.__value__)))
    x = x.settled() if isinstance(x, Factor) else x
    places = np.array(pd.Series(_elements(x)).rank(method=ties))
    if isinstance(na_last, Factor) and string(na_last, "na.last") == "keep":
        return places
    if not flag(na_last, "na.last", True):
        raise FeatreportError('na.last must be TRUE or "keep".')
    missing = is_missing(x)
    places[missing] = np.arange((~missing).sum(), len(places)) + 1
    return places


def _cumsum(site: CallSite, x: Value) -> Value:
    return np.cumsum(numbers(x), dtype=np.longdouble).astype(float)


def _which(site: CallSite, x: Value) -> Value:
    if not isinstance(x, Logical):
        raise FeatreportError(f"which() needs TRUE/FALSE, not {kind_of(x)}.")
    return np.flatnonzero(x.values == 1) + 1.0


def _which_extreme(extreme: Callable[..., float], start: float) -> Function:
    def apply(site: CallSite, x: Value) -> Value:
        keys = _elements(x) if isinstance(x, LongIntegers) else numbers(x)
        return np.flatnonzero(keys == extreme(keys, initial=start))[:1] + 1.0

    return apply


FUNCTIONS: dict[str, Function] = {
    "length": _length,
    "seq": _seq,
    "seq_along": _seq_along,
    "seq_len": _seq_len,
    "rep": _rep,
    "rev": _rev,
    "sort": _sort,
    "unique": _unique,
    "duplicated": _duplicated,
    "rank": _rank,
    "cumsum": _cumsum,
    "which": _which,
    "which.min": _which_extreme(np.fmin.reduce, np.inf),
    "which.max": _which_extreme(np.fmax.reduce, -np.inf),
}
