"""Summaries of a column, whole or by group."""

from collections.abc import Callable

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, listing
from featreport.formula.functions.calling import CallSite, Function, flag
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Node
from featreport.formula.operators import cross_factors
from featreport.formula.values import (
    Dates,
    Factor,
    LongIntegers,
    Value,
    as_factor,
    integers,
    numbers,
)
from featreport.formula.whole import Whole

_SUMMARIES: dict[str, Callable[[Whole], Floats | float]] = {
    "mean": lambda x: x.mean,
    "median": lambda x: x.quantiles(np.array([0.5]))[0],
    "IQR": lambda x: np.ptp(x.quantiles(np.array([0.25, 0.75]))),
    "sd": lambda x: np.sqrt(x.variance),
    "var": lambda x: x.variance,
}
# These take any number of vectors, and so na.rm only by name.
_POOLED_SUMMARIES: dict[str, Callable[[Whole], Floats | float]] = {
    "range": lambda x: x.range,
    "min": lambda x: x.range[0],
    "max": lambda x: x.range[1],
    "sum": lambda x: x.sum,
}
_GROUP_SUMMARIES = (*_SUMMARIES, "min", "max", "sum", "length")
NAMES = (*_SUMMARIES, *_POOLED_SUMMARIES, "quantile")  # each gives the same for every row


def _summarise(name: str, column: Whole, na_rm: bool) -> Floats:
    if not column.count or (column.has_gaps and not na_rm):
        return np.full(2 if name == "range" and column.has_gaps and not na_rm else 1, np.nan)
    return np.array((_SUMMARIES | _POOLED_SUMMARIES)[name](column), float, ndmin=1)


def _summary(name: str) -> Function:
    def apply(site: CallSite, x: Value, *more: Value, na_rm: Value | None = None) -> Value:
        if more and name not in _POOLED_SUMMARIES:
            raise FeatreportError(f"{name}() takes one vector, and na.rm by name.")

        def compute() -> Value:
            pooled = np.concatenate([numbers(part) for part in (x, *more)])
            result = _summarise(name, site.whole(pooled if more else x), flag(na_rm, "na.rm"))
            is_extreme = name in ("min", "max", "range") and not more
            if is_extreme and isinstance(x, LongIntegers) and np.isfinite(result).all():
                exact = x.exact[~np.isnan(site.whole(x).values)]
                ends = {"min": [exact.min()], "max": [exact.max()]}
                return integers(np.array(ends.get(name, ends["min"] + ends["max"])))
            if isinstance(x, Dates) and name not in ("sd", "var", "sum", "IQR"):
                return Dates(result, x.unit)
            return result

        return site.learn(compute)

    return apply


def _quantile(
    site: CallSite, x: Value, probs: Value | None = None, na_rm: Value | None = None
) -> Value:
    numbers(x)
    shares = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise FeatreportError("probs must lie between 0 and 1.")

    def compute() -> Floats:
        column = site.whole(x)
        if not column.count or (column.has_gaps and not flag(na_rm, "na.rm")):
            raise FeatreportError("quantile() met missing values. Add na.rm = TRUE.")
        return column.quantiles(shares)

    return site.learn(compute)


def _by_group(values: Floats, groups: Factor, function: Node | None, na_rm: bool = False) -> Floats:
    """A summary for each level; NA for one that has no rows."""
    name = "mean" if function is None else deparse(function)
    if name not in _GROUP_SUMMARIES:
        raise FeatreportError(f"FUN must be one of {listing(_GROUP_SUMMARIES, 12)}.")
    if len(values) != len(groups.codes):
        raise FeatreportError("The values and their groups have different lengths.")
    codes = np.where(np.isnan(values) & na_rm, -1, groups.codes)
    order = np.argsort(codes, kind="stable")
    parts = np.split(values[order], np.searchsorted(codes[order], range(len(groups.levels))))[1:]
    if name == "length":
        return np.array([len(part) or np.nan for part in parts], float)
    return np.array([_summarise(name, Whole(part), na_rm)[0] for part in parts])


def _ave(site: CallSite, x: Value, *by: Value, fun: Node | None = None) -> Value:
    values = numbers(x)
    factors = list(map(as_factor, by or [np.zeros(len(values))]))
    groups = cross_factors(factors, "\0", first_fastest=True, drop=True)
    summaries = np.append(_by_group(values, groups, fun), np.nan)
    return np.where(groups.codes < 0, values, summaries[groups.codes])


def _reorder(
    site: CallSite,
    x: Value,
    X: Value,  # R's name for the values that order the levels
    fun: Node | None = None,
    *,
    na_rm: Value | None = None,
    decreasing: Value | None = None,
) -> Value:
    factor = as_factor(x)

    def ranked() -> list[str]:
        scores = _by_group(numbers(X), factor, fun, flag(na_rm, "na.rm"))
        order = np.argsort(-scores if flag(decreasing, "decreasing") else scores, kind="stable")
        return [factor.levels[position] for position in order]

    levels = list(dict.fromkeys((*site.learn(ranked), *factor.levels)))
    return Factor(factor.codes, factor.levels, factor.ordered).with_levels(levels)


FUNCTIONS: dict[str, Function] = {
    **{name: _summary(name) for name in _SUMMARIES | _POOLED_SUMMARIES},
    "quantile": _quantile,
    "ave": _ave,
    "reorder": _reorder,
}
