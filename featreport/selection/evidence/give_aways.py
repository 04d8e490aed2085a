"""Chosen terms that are the response in another form, and so predict nothing."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from featreport.core.arrays import Floats, Ints
from featreport.formula.values import Factor, is_missing, storage
from featreport.numerics.linear.least_squares import solve_in_order, triangular_factor
from featreport.selection.paths.pool import Pool

_MOST_ROWS, _MOST_TERMS = 5_000, 60
_CHANCE = 1e-6  # of so neat an order, among unrelated values
_ROUNDING = 1e-5  # of the response's variance: about what three digits leave
_FEWEST_VALUES, _ROWS_PER_COLUMN = 10, 3


class GiveAway(NamedTuple):
    how: Literal["copy", "formula", "lookup"]
    terms: tuple[str, ...]


def find_give_away(pool: Pool, chosen: Ints) -> GiveAway | None:
    response, chosen = pool.response, chosen[~pool.is_forced[chosen]]
    is_share = response.family.mean_range[1] == 1 and not response.is_binary
    if is_share or len(chosen) > _MOST_TERMS:  # shares of many trials often rise without a fault
        return None
    rows = np.flatnonzero(response.full_weights > 0)[:: -(-response.nobs // _MOST_ROWS)]
    y = response.y[rows].argmax(axis=1) if response.classes else response.y[rows]
    lookups = []
    for term in (pool.terms[at] for at in chosen if len(pool.terms[at].variables) == 1):
        value = pool.frame.values[term.variables[0]]
        if storage(value).ndim > 1:
            continue
        known = ~is_missing(value)[rows]
        x, own = storage(value)[rows][known].astype(float), y[known].astype(float)
        if _is_copy(x, own, isinstance(value, Factor), bool(response.classes)):
            return GiveAway("copy", (term.label,))
        if _is_lookup(x, own):
            lookups.append(term.label)
    # A total that includes the response gives it away, even if its other parts were not chosen.
    every = np.arange(len(pool.terms))
    wider = [*np.setdiff1d(every, chosen), *chosen] if len(every) <= _MOST_TERMS else []
    for some in () if response.classes else ([*chosen], wider):
        if np.isin(terms := _in_formula(pool, some, rows, y), chosen).any():
            return GiveAway("formula", tuple(pool.labels_of(sorted(terms))))
    return GiveAway("lookup", (lookups[0],)) if lookups else None


def _by_means(classes: Floats, values: Floats) -> Floats:
    """Classes have no order of their own, so each takes its mean value's."""
    codes = np.unique(classes, return_inverse=True)[1]
    means = np.bincount(codes, values) / np.bincount(codes)
    return np.argsort(np.argsort(means, kind="stable"))[codes].astype(float)


def _is_copy(x: Floats, y: Floats, x_is_classes: bool, y_is_classes: bool) -> bool:
    """Whether one is a rising or falling function of the other: a recoding, a log, or a cut."""
    x_count, y_count = len(np.unique(x)), len(np.unique(y))
    if x_is_classes and x_count >= _FEWEST_VALUES:
        return False  # any groups that fix the response can be put in its order
    if x_is_classes:
        x = _by_means(x, y)
    elif y_is_classes:
        y = _by_means(y, x)
    fine, coarse = (x, y) if x_count >= y_count else (y, x)
    sizes = np.unique(coarse, return_counts=True)[1]
    log_orders = special.gammaln(len(x) + 1) - special.gammaln(sizes + 1).sum()
    if log_orders < -np.log(_CHANCE) or not _fixes(fine, coarse):
        return False
    if len(sizes) >= _FEWEST_VALUES and _is_one_way(np.diff(coarse)):
        return False  # any two series that only grow keep one order
    order = np.argsort(fine, kind="stable")
    gaps, steps = np.diff(fine[order]), np.diff(coarse[order])
    # A rule cuts through a run of values, where classes that really differ stand apart.
    inner = gaps[(steps == 0) & (gaps > 0)]
    stands_apart = len(inner) > 0 and gaps[steps != 0].min() > 1.001 * inner.max()
    return _is_one_way(steps) and not (stands_apart and len(sizes) < _FEWEST_VALUES)


def _is_one_way(steps: Floats) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _fixes(x: Floats, y: Floats) -> bool:
    """Whether rows that share x share y."""
    order = np.argsort(x, kind="stable")
    return not np.diff(y[order])[np.diff(x[order]) == 0].any()


def _is_lookup(x: Floats, y: Floats) -> bool:
    return _FEWEST_VALUES <= len(np.unique(x)) <= len(x) / 2 and np.ptp(y) > 0 and _fixes(x, y)


def _in_formula(pool: Pool, terms: list[int], rows: Ints, y: Floats) -> list[int]:
    """The fewest of these of which y is a sum, a product, a ratio or a power; or none."""
    parts = {term: pool.raw(pool.columns_of([term]))[:, rows] for term in terms}
    parts = {
        term: np.vstack([part, np.log(part[~(part <= 0).any(axis=1)])])
        for term, part in parts.items()
        if len(part) == 1
    }
    targets = [y, np.log(y)] if y.min() > 0 else [y]

    def is_exact(some: list[int]) -> bool:
        columns = np.vstack([np.empty((0, len(y))), *(parts[term] for term in some)])
        known = ~np.isnan(columns).any(axis=0)
        if not some or known.sum() < _FEWEST_VALUES + _ROWS_PER_COLUMN * len(columns):
            return False
        matrix = (columns[:, known] - columns[:, known].mean(axis=1, keepdims=True)).T
        for target in (each[known] - each[known].mean() for each in targets):
            left = target - matrix @ solve_in_order(triangular_factor(matrix, target), 1e-9).coef
            if left @ left < _ROUNDING * (target @ target):
                return True
        return False

    needed = list(parts)
    if not is_exact(needed):
        return []
    for term in parts:
        if is_exact(rest := [other for other in needed if other != term]):
            needed = rest
    return needed
