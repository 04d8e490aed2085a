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

_SUMMARIES: dict[str, Callable[[Floats], float]] = {
    "mean": lambda x: float(x.mean(dtype=np.longdouble)),  # R sums in extended precision
    "median": lambda x: float(np.median(x)),
    "IQR": lambda x: float(np.ptp(np.quantile(x, [0.25, 0.75]))),
    "sd": lambda x: x.std(ddof=1) if len(x) > 1 else np.nan,
    "var": lambda x: x.var(ddof=1) if len(x) > 1 else np.nan,
}
# These take any number of vectors, and so na.rm only by name.
_POOLED_SUMMARIES: dict[str, Callable[[Floats], Floats | float]] = {
    "range": lambda x: np.array([x.min(), x.max()]),
    "min": np.min,
    "max": np.max,
    "sum": lambda x: float(x.sum(dtype=np.longdouble)),
}
_GROUP_SUMMARIES = _SUMMARIES | {k: _POOLED_SUMMARIES[k] for k in ("min", "max", "sum")}
_GROUP_SUMMARIES["length"] = len


def _summary(name: str) -> Function:
    summary = (_SUMMARIES | _POOLED_SUMMARIES)[name]

    def apply(site: CallSite, x: Value, *more: Value, na_rm: Value | None = None) -> Value:
        if more and name not in _POOLED_SUMMARIES:
            raise FeatreportError(f"{name}() takes one vector, and na.rm by name.")

        def compute() -> Value:
            values = np.concatenate([numbers(part) for part in (x, *more)])
            values = values[~np.isnan(values)] if flag(na_rm, "na.rm") else values
            is_extreme = name in ("min", "max", "range") and not more
            if is_extreme and isinstance(x, LongIntegers) and np.isfinite(values).all():
                return integers(np.array(summary(x.exact[~np.isnan(x.values)]), ndmin=1))
            result = np.array(summary(values) if len(values) else np.nan, ndmin=1)
            if isinstance(x, Dates) and name not in ("sd", "var", "sum", "IQR"):
                return Dates(result, x.unit)
            return result

        return site.learn(compute)

    return apply


def _quantile(
    site: CallSite, x: Value, probs: Value | None = None, na_rm: Value | None = None
) -> Value:
    values = numbers(x)
    shares = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise FeatreportError("probs must lie between 0 and 1.")

    def compute() -> Floats:
        present = values[~np.isnan(values)]
        if not len(present) or (len(present) < len(values) and not flag(na_rm, "na.rm")):
            raise FeatreportError("quantile() met missing values. Add na.rm = TRUE.")
        return np.quantile(present, shares)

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
    return np.array(
        [_GROUP_SUMMARIES[name](part) if len(part) else np.nan for part in parts], float
    )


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
