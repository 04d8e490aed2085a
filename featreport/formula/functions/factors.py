"""Functions that make factors and set their contrasts."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from featreport.arrays import Floats
from featreport.errors import FeatreportError, listing
from featreport.formatting import format_general
from featreport.formula.contrasts import Contrast, resolve_contrast
from featreport.formula.functions.calling import CallSite, Function, flag, string, strings, whole
from featreport.formula.operators import cross_factors
from featreport.formula.syntax import Call, Name, Node, Text
from featreport.formula.values import Factor, Logical, Value, as_factor, numbers

_MAX_INTERVALS = 10_000
_PATSY_CONTRASTS = {"Treatment": "treatment", "Sum": "sum", "Helmert": "helmert", "Poly": "poly"}


def _factor(
    site: CallSite,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    exclude: Value | None = None,
    ordered: Value | None = None,
) -> Factor:
    if "exclude" in site.node.keywords and exclude is None:
        raise FeatreportError('NA cannot be a level. Use ifelse(is.na(x), "none", ...) instead.')
    given = as_factor(x)
    names = list(given.without_unused_levels().levels) if levels is None else strings(levels)
    if len(set(names)) < len(names):
        raise FeatreportError("A level is listed twice.")
    if exclude is not None:
        excluded = strings(exclude)
        names = [name for name in names if name not in excluded]
    # New data may hold fewer levels, yet labels and level numbers must mean what they did.
    known = site.learn(lambda: names)
    names = list(dict.fromkeys(known + names))
    result = Factor(given.with_levels(names).codes, tuple(names))
    if labels is not None:
        texts = strings(labels)
        if len(texts) == 1 and len(known) > 1:
            texts = [f"{texts[0]}{position + 1}" for position in range(len(known))]
        if len(texts) != len(known):
            raise FeatreportError(f"There are {len(texts)} labels for {len(known)} levels.")
        result = _relabel(result, texts + names[len(known) :])
    return replace(result, ordered=flag(ordered, "ordered", given.ordered))


def _relabel(factor: Factor, labels: list[str]) -> Factor:
    """Rename the levels. Those given the same name merge."""
    return replace(factor, levels=tuple(labels)).with_levels(list(dict.fromkeys(labels)))


def _ordered(
    site: CallSite, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Value:
    return replace(_factor(site, x, levels, labels), ordered=True)


def _as_factor(site: CallSite, x: Value) -> Value:
    return replace(as_factor(x), is_text=False)


def _droplevels(site: CallSite, x: Value) -> Value:
    return _factor(site, x)


def _position_of(level: Value, factor: Factor, first: int) -> int:
    """The position of a level given by name, or by its number counted from `first`."""
    if not isinstance(level, Factor):
        return whole(level, "The level's number", 0, first, len(factor.levels) + first - 1) - first
    name = string(level, "ref")
    if name not in factor.levels:
        raise FeatreportError(f"{name!r} is not among the levels: {listing(factor.levels)}.")
    return factor.levels.index(name)


def _relevel(site: CallSite, x: Value, ref: Value) -> Value:
    if not isinstance(x, Factor) or x.ordered:
        raise FeatreportError("relevel() needs an unordered factor: relevel(factor(x), ref = ...).")
    baseline = site.learn(lambda: x.levels[_position_of(ref, x, first=1)])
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
    flag(drop, "drop")  # a model drops unused levels either way
    separator = "." if sep is None else string(sep, "sep")
    return cross_factors(list(map(as_factor, parts)), separator, not flag(lex_order, "lex.order"))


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
    values = numbers(x)
    edges = site.learn(lambda: _edges(values, breaks))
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
    return _relabel(Factor(codes, (), flag(ordered_result, "ordered_result")), names)


def _edges(values: Floats, breaks: Value) -> Floats:
    edges = np.sort(numbers(breaks))
    if len(edges) == 1:
        count = whole(breaks, "The number of intervals", 0, 2, _MAX_INTERVALS)
        present = values[~np.isnan(values)]
        if not len(present) or not np.isfinite(present).all():
            raise FeatreportError("cut() needs finite values to find its intervals.")
        low, high = present.min(), present.max()
        margin = ((high - low) or abs(low) or 1) / 1000
        if low == high:
            return np.linspace(low - margin, high + margin, count + 1)
        edges = np.linspace(low, high, count + 1)
        edges[[0, -1]] = low - margin, high + margin
    if not 1 < len(edges) <= _MAX_INTERVALS + 1 or not (edges[1:] > edges[:-1]).all():
        raise FeatreportError(f"breaks must be distinct numbers, {_MAX_INTERVALS:,} at most.")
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


def _with_contrast(
    site: CallSite, object_: Value, contr: Node | None = None, *, base: Value | None = None
) -> Value:
    """R's `C()`. As in patsy, it also makes a factor of any column."""
    factor = replace(as_factor(object_), is_text=False)
    if contr is None and base is None:
        return factor
    return replace(factor, contrast=site.learn(lambda: _contrast(site, factor, contr, base)))


def _contrast(site: CallSite, factor: Factor, spec: Node | None, base: Value | None) -> Contrast:
    first = 1
    match spec:
        case None:
            contrast = Contrast("treatment")
        case Name(name=name) | Text(value=name):
            contrast = resolve_contrast(_PATSY_CONTRASTS.get(name, name))
        case Call(function="Treatment", arguments=(reference,)):
            contrast, base, first = Contrast("treatment"), site.evaluate(reference), 0
        case Call(function=name, arguments=()) if name in _PATSY_CONTRASTS:
            contrast = Contrast(_PATSY_CONTRASTS[name])
        case _:
            raise FeatreportError(
                "C() takes a contrast's name, as in C(x, sum). Pass a matrix through contrasts=."
            )
    if base is None:
        return contrast
    if contrast.kind != "treatment":
        raise FeatreportError("Only treatment contrasts have a base.")
    return replace(contrast, base=_position_of(base, factor, first))


FUNCTIONS: dict[str, Function] = {
    "factor": _factor,
    "ordered": _ordered,
    "as.ordered": _ordered,
    "as.factor": _as_factor,
    "droplevels": _droplevels,
    "relevel": _relevel,
    "interaction": _interaction,
    "cut": _cut,
    "C": _with_contrast,
}
