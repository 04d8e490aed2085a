"""What a reader must know of a factor that has many levels, each with few rows."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.coding import TermCoding, term_width
from featreport.formula.design.levels import MANY_COLUMNS, label
from featreport.formula.values import storage
lazy from featreport.models.fit import Fit

_FEWEST_TRIALS = 20  # in a level, on average. The bias is about one part in this many.
_FEWEST_SETS = 8  # with fewer, the slopes' errors dwarf their bias


class Groups(NamedTuple):
    """The rows of a fit, by the levels of its largest term of factors."""

    label: str
    codes: Ints
    levels: int  # how many have rows

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values, self.levels)


def largest_factor(fit: Fit) -> Groups | None:
    """None unless it has many levels."""
    if (coding := _largest_coding(fit)) is None:
        return None
    cells = _cells(coding, fit)
    is_used = np.bincount(cells) > 0
    return Groups(label(coding), (is_used.cumsum() - 1)[cells], int(is_used.sum()))


def _largest_coding(fit: Fit, fewest: int = MANY_COLUMNS + 1) -> TermCoding | None:
    """The widest term of factors, if it has so many columns."""
    factors = (coding for coding in fit.design.codings if all(part.contrast for part in coding))
    widest = max(factors, key=term_width, default=None)
    return widest if widest and term_width(widest) >= fewest else None


def _cells(coding: TermCoding, fit: Fit) -> Ints:
    parts = [storage(fit.frame.values[part.label]) for part in coding]
    return np.asarray(np.ravel_multi_index(parts, [part.size for part in coding]))


def _sums_by_level(coding: TermCoding, fit: Fit) -> Floats:
    """Of the rows, those with weight, the weights, the events and the non-events."""
    cells, weights, y = _cells(coding, fit), fit.response.full_weights, fit.response.y
    count = math.prod(part.size for part in coding)
    each = (None, weights > 0, weights, weights * y, weights * (1 - y))
    return np.array([np.bincount(cells, values, count) for values in each])


def cautions_of_levels(fit: Fit) -> list[str]:
    coding = _largest_coding(fit, _FEWEST_SETS - 1)
    if fit.classes or not fit.family.is_bounded or not coding:
        return []
    cautions, is_binomial, name = [], fit.family.is_binomial, label(coding)
    rows, with_weight, sizes, events, others = fit.total(partial(_sums_by_level, coding))
    is_low, is_high = events == 0, is_binomial & (others == 0)
    is_stuck = (sizes > 0) & (is_low | is_high)
    is_many = term_width(coding) > MANY_COLUMNS
    if fit.is_separated and is_stuck.any() and is_many:
        what = "the outcome never varies" if is_binomial else "every count is zero"
        cautions.append(
            f"In {is_stuck.sum():,} of the {np.count_nonzero(rows):,} levels of {name}, {what}, "
            "so their effects are really infinite. Their rows add nothing to the slopes, which are "
            "those of the other levels. Without those rows, the model can be checked and tested."
        )
    varying = (sizes > 0) & ~is_stuck
    own = fit.design.codings.index(coding) + (not fit.frame.terms.intercept)
    has_slopes = (~np.isin(fit.design.assign, (0, own)) & ~fit.design.is_many_levels).any()
    if not has_slopes or not varying.any():
        return cautions
    each = max(sizes[varying].mean(), with_weight[varying].mean())
    opening = f"With a coefficient for each level of {name}, and only about {each:.0f}"
    # The bias is the same with few levels, but their slopes are so uncertain that less matters.
    is_short = each < min(_FEWEST_TRIALS, varying.sum()) or (is_many and each < _FEWEST_TRIALS)
    if is_short and is_binomial:
        cautions.append(
            f"{opening} trials in each, the slopes are biased away from zero, however many levels "
            "there are. Conditional logistic regression avoids that."
        )
    elif is_short and fit.kind.estimates_shape:
        cautions.append(
            f"{opening} rows in each, theta tends to be too large, and the model's own standard "
            "errors too small. A Poisson model, clustered by those levels, avoids that."
        )
    return cautions
