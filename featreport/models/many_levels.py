"""What a reader must know of a factor that has many levels, each with few rows."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.coding import term_width
from featreport.formula.design.levels import has_many_levels, label
from featreport.formula.values import storage

if TYPE_CHECKING:
    from featreport.models.fit import Fit

_FEWEST_TRIALS = 20  # in a level, on average. The bias is about one part in this many.


class Groups(NamedTuple):
    """The rows of a fit, by the levels of its largest term of factors."""

    label: str
    codes: Ints
    levels: int  # how many have rows

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.codes, values, self.levels)


def largest_factor(fit: "Fit") -> Groups | None:
    """None unless it has many levels."""
    if not (many := [coding for coding in fit.design.codings if has_many_levels(coding)]):
        return None
    coding = max(many, key=term_width)
    parts = [storage(fit.frame.values[part.label]) for part in coding]
    cells = np.ravel_multi_index(parts, [part.size for part in coding])
    is_used = np.bincount(cells) > 0
    return Groups(label(coding), (is_used.cumsum() - 1)[cells], int(is_used.sum()))


def cautions_of_levels(fit: "Fit") -> list[str]:
    if fit.classes or not fit.family.is_bounded or not (groups := largest_factor(fit)):
        return []
    response, cautions, is_binomial = fit.response, [], fit.family.is_binomial
    weights = response.full_weights
    sizes, is_low = groups.totals(weights), groups.totals(weights * response.y) == 0
    is_high = is_binomial & (groups.totals(weights * (1 - response.y)) == 0)
    is_stuck = (sizes > 0) & (is_low | is_high)
    if fit.is_separated and is_stuck.any():
        what = "the outcome never varies" if is_binomial else "every count is zero"
        cautions.append(
            f"In {is_stuck.sum():,} of the {groups.levels:,} levels of {groups.label}, {what}, so "
            "their effects are really infinite. Their rows add nothing to the slopes, which are "
            "those of the other levels. Without those rows, the model can be checked and tested."
        )
    varying = (sizes > 0) & ~is_stuck
    has_slopes = ((fit.design.assign > 0) & ~fit.design.is_many_levels).any()
    if not has_slopes or not varying.any():
        return cautions
    each = max(sizes[varying].mean(), groups.totals(weights > 0)[varying].mean())
    opening = f"With a coefficient for each level of {groups.label}, and only about {each:.0f}"
    if each < _FEWEST_TRIALS and is_binomial:
        cautions.append(
            f"{opening} trials in each, the slopes are biased away from zero, however many levels "
            "there are. Conditional logistic regression avoids that."
        )
    elif each < _FEWEST_TRIALS and fit.kind.estimates_shape:
        cautions.append(
            f"{opening} rows in each, theta tends to be too large, and the model's own standard "
            "errors too small. A Poisson model, clustered by those levels, avoids that."
        )
    return cautions
