"""Functions that make factors."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.core.formatting import format_general
from featreport.formula.functions.calling import (
    CallSite,
    Function,
    flag,
    level_position,
    string,
    strings,
    whole,
)
from featreport.formula.operators import cross_factors
from featreport.formula.values import (
    MAX_LEVELS,
    Dates,
    Factor,
    Logical,
    Value,
    as_factor,
    is_missing,
    numbers,
    text_vector,
)
from featreport.formula.whole import Whole


def _factor(
    site: CallSite,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = None,
    ordered: Value | None = None,
) -> Factor:
    given = as_factor(x)
    listed = None if levels is None else as_factor(levels)
    # R's default is exclude = NA. Any other leaves NA as a level.
    if "exclude" in site.node.keywords if exclude is None else not is_missing(exclude).any():
        given, listed = _with_na_level(given), listed and _with_na_level(listed)
    names = list(given.without_unused_levels().levels) if listed is None else strings(listed)
    if listed is not None and len(set(names)) < len(names):
        raise FeatreportError("A level is listed twice.")
    if exclude is not None:
        excluded = set(strings(exclude))
        names = [name for name in names if name not in excluded]
    # New data may hold fewer levels, yet labels and level numbers must mean what they did.
    known = site.learn(lambda: names)
    if known != names:
        names = list(dict.fromkeys(known + names))
    result = Factor(given.with_levels(names).codes, tuple(names))
    if labels is not None:
        texts = strings(labels)
        if len(texts) == 1 and len(known) > 1:
            texts = [f"{texts[0]}{position + 1}" for position in range(len(known))]
        if len(texts) != len(known):
            raise FeatreportError(f"There are {len(texts)} labels for {len(known)} levels.")
        result = result.relabel(texts + names[len(known) :])
    return replace(result, ordered=flag(ordered, "ordered", given.ordered))


def _with_na_level(factor: Factor) -> Factor:
    if "NA" in factor.levels and is_missing(factor).any():
        raise FeatreportError('NA cannot be a level beside the text "NA". Rename that level.')
    return factor.with_na_as("NA")


def _add_na(site: CallSite, x: Value, ifany: Value | None = None) -> Value:
    flag(ifany, "ifany")  # a model drops an unused level either way
    return replace(_with_na_level(as_factor(x)), is_text=False, contrast=None, question=None)


def _levels(site: CallSite, x: Value) -> Value:
    if not isinstance(x, Factor) or x.is_text:
        raise FeatreportError("levels() needs a factor: levels(factor(x)).")
    return site.learn(lambda: text_vector(x.levels))


def _gl(
    site: CallSite,
    n: Value,
    k: Value,
    length: Value | None = None,
    labels: Value | None = None,
    ordered: Value | None = None,
) -> Value:
    count = whole(n, "n", 1, 1, MAX_LEVELS)
    run = whole(k, "k", 1, 1, site.longest // count)
    rows = np.arange(whole(length, "length", count * run, 1, site.longest))
    return _factor(site, rows // run % count + 1.0, np.arange(count) + 1.0, labels, ordered=ordered)


def _ordered(
    site: CallSite, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Value:
    return replace(_factor(site, x, levels, labels), ordered=True)


def _as_factor(site: CallSite, x: Value) -> Value:
    factor = as_factor(x)
    return replace(factor, is_text=False, question=None) if factor.is_text else factor


def _droplevels(site: CallSite, x: Value) -> Value:
    return _factor(site, x)


def _relevel(site: CallSite, x: Value, ref: Value) -> Value:
    if not isinstance(x, Factor) or x.ordered:
        raise FeatreportError("relevel() needs an unordered factor: relevel(factor(x), ref = ...).")
    baseline = site.learn(lambda: x.levels[level_position(ref, x, first=1)])
    return Factor(x.codes, x.levels).with_levels(list(dict.fromkeys((baseline, *x.levels))))


def _interaction(
    site: CallSite,
    *parts: Value,
    drop: Value | None = None,
    sep: Value | None = None,
    lex_order: Value | None = None,
) -> Value:
    if not parts:
        raise FeatreportError("interaction() needs at least one factor.")
    separator = "." if sep is None else string(sep, "sep")
    factors = list(map(as_factor, parts))
    return cross_factors(factors, separator, not flag(lex_order, "lex.order"), flag(drop, "drop"))


def _cut(
    site: CallSite,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value | None = None,
    right: Value | None = None,
    dig_lab: Value | None = None,
    ordered_result: Value | None = None,
) -> Value:
    if isinstance(x, Dates):
        raise FeatreportError("cut() takes numbers, not dates. Write cut(as.numeric(x), ...).")
    values = numbers(x)
    edges = site.learn(lambda: _edges(site.whole(x), breaks))
    closed_right, lowest = flag(right, "right", True), flag(include_lowest, "include.lowest")
    codes = np.searchsorted(edges, values, side="left" if closed_right else "right") - 1
    if lowest:
        codes[values == edges[0 if closed_right else -1]] = 0 if closed_right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if isinstance(labels, Logical) and not flag(labels, "labels"):
        return np.where(codes < 0, np.nan, codes + 1.0)
    if labels is None:
        names = _interval_names(edges, whole(dig_lab, "dig.lab", 3, 1, 17), closed_right, lowest)
    elif len(names := strings(labels)) != len(edges) - 1:
        raise FeatreportError(f"There are {len(names)} labels for {len(edges) - 1} intervals.")
    return Factor(codes, (), flag(ordered_result, "ordered_result")).relabel(names)


def _find_interval(site: CallSite, x: Value, vec: Value) -> Value:
    edges = numbers(vec)
    if np.isnan(edges).any() or (edges[1:] < edges[:-1]).any():
        raise FeatreportError("vec must be in rising order, with no NA.")
    return np.where(is_missing(x), np.nan, np.searchsorted(edges, numbers(x), side="right"))


def _edges(column: Whole, breaks: Value) -> Floats:
    edges = np.sort(numbers(breaks))
    if len(edges) == 1:
        count = whole(breaks, "The number of intervals", 0, 2, MAX_LEVELS)
        if not np.isfinite(column.range).all():
            raise FeatreportError("cut() needs finite values to find its intervals.")
        low, high = column.range
        margin = ((high - low) or abs(low) or 1) / 1000
        if low == high:
            return np.linspace(low - margin, high + margin, count + 1)
        edges = np.linspace(low, high, count + 1)
        edges[[0, -1]] = low - margin, high + margin
    if not 1 < len(edges) <= MAX_LEVELS + 1 or not (edges[1:] > edges[:-1]).all():
        raise FeatreportError(f"breaks must be distinct numbers, {MAX_LEVELS:,} at most.")
    return edges


def _interval_names(edges: Floats, digits: int, closed_right: bool, lowest: bool) -> list[str]:
    for precision in range(digits, max(12, digits) + 1):
        ends = [format_general(edge, precision).strip() for edge in edges]
        # R pads Inf to the width of -Inf.
        ends = [" Inf" if end == "Inf" and "-Inf" in ends else end for end in ends]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{position}" for position in range(1, len(edges))]
    names = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(ends)]
    if lowest and closed_right:
        names[0] = "[" + names[0][1:]
    elif lowest:
        names[-1] = names[-1][:-1] + "]"
    return names


FUNCTIONS: dict[str, Function] = {
    "factor": _factor,
    "ordered": _ordered,
    "as.ordered": _ordered,
    "as.factor": _as_factor,
    "droplevels": _droplevels,
    "relevel": _relevel,
    "interaction": _interaction,
    "cut": _cut,
    "findInterval": _find_interval,
    "addNA": _add_na,
    "levels": _levels,
    "gl": _gl,
}
