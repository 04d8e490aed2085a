"""Held-out error, and the standard errors of one model's and of the gap between two."""

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.response import Response
from featreport.numerics.distributions import ratio


def mean_and_se(losses: Floats, weights: Floats, units: Ints) -> tuple[float, float]:
    """The mean of weighted losses, and its standard error over units such as folds.

    `losses` and `units` have a row for each repeat. Repeats reuse the same data, so they steady
    the standard error but do not shrink it.
    """
    variances = []
    for loss, unit in zip(losses, units, strict=True):
        sizes = np.bincount(unit, weights)
        shares, used = sizes / sizes.sum(), sizes > 0
        errors = np.bincount(unit, loss)[used] / sizes[used]
        with np.errstate(invalid="ignore"):
            spread = shares[used] @ (errors - shares[used] @ errors) ** 2
        variances.append(ratio(spread, used.sum() - 1))
    return float(losses.sum(axis=1).mean() / weights.sum()), float(np.sqrt(np.mean(variances)))


def paired_se(first: Floats, second: Floats, weights: Floats, units: Ints) -> float:
    """The standard error of the gap between two models' errors, over independent units.

    Most of an error's own variation is noise that all models share, and that cancels here.
    """
    with np.errstate(invalid="ignore"):
        gaps = np.bincount(units, first - second)
        sizes = np.bincount(units, weights)
        squares = np.sum((gaps - sizes * gaps.sum() / sizes.sum()) ** 2)
    count = np.count_nonzero(sizes)
    return float(np.sqrt(ratio(squares * count, count - 1)) / sizes.sum())


def fold_sums(
    response: Response, means: Floats, losses: Floats, folds: Ints, count: int, centre: float
) -> Floats:
    """By fold: the rows that have weight; their errors' squares and sizes; their squares about
    `centre`; the losses; and the weights."""
    weights, errors = response.full_weights, response.y - means
    unweighted = (1, errors**2, abs(errors), (response.y - centre) ** 2)
    each = (*(np.where(weights > 0, part, 0) for part in unweighted), losses, weights)
    return np.array([np.bincount(folds, part, count) for part in each])
