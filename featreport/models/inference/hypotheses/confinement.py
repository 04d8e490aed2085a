"""Restrictions on a fit with many levels, where a row for each would be too large to hold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.models.inference.covariance import Covariance
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.middle import SINGULAR, LevelMiddle
from featreport.numerics.levels.regression import regress
lazy from featreport.models.fit import Fit

NOT_NESTED = "A Wald test needs nested models: one must contain the other."
_MOST_CELLS = 2**24
_MOST_WORK = 10**9  # rows times directions
_AT_ONCE = 8


@dataclass(frozen=True, eq=False)
class Confinement:
    """`count` restrictions, given by the few directions that they leave free."""

    count: int
    directions: Floats | None  # whitened, with the estimate last; None if they too are many

    def __len__(self) -> int:
        return self.count

    def statistic(self, covariance: Covariance) -> float:
        """Wald's: the squared distance of the estimate from the free directions."""
        middle, found = covariance.middle, self.directions
        if found is not None and isinstance(middle, LevelMiddle):
            found = middle.standardised(found)
        elif found is not None and isinstance(middle, np.ndarray):
            variances, axes = np.linalg.eigh(middle)
            is_sound = variances[0] > SINGULAR * variances[-1]
            found = (axes / np.sqrt(variances)).T @ found if is_sound else None
        if found is None:
            return np.nan
        distance = np.float64(regress(found[:, :-1], found[:, -1], None, 0).rss)
        with np.errstate(all="ignore"):
            return float(distance / middle if isinstance(middle, float) else distance)


def confine(fit: Fit, smaller: Matrix) -> Floats | Confinement:
    """The restrictions that confine a fit to the span of other columns, none of them aliased."""
    matrix, solution, weights = fit.design.stored, fit.solution, fit.working_weights
    width, count = smaller.shape[1], fit.rank - smaller.shape[1]
    scale, random = 1 if weights is None else weights, np.random.default_rng(0)

    def products(columns: Callable[[slice], Floats], total: int) -> Floats:
        """X'W times some columns as long as the data, a few at a time; a row for each."""
        starts = range(0, total, _AT_ONCE)
        parts = ((columns(slice(at, at + _AT_ONCE)).T * scale) @ matrix for at in starts)
        return np.vstack([np.empty((0, matrix.shape[1])), *parts])

    # One arbitrary mixture of the smaller model's columns stands for them all.
    inner = regress(smaller, np.zeros(len(smaller)), weights, 0)
    probe = smaller @ inner.unwhiten(random.uniform(1, 2, inner.rank))
    if regress(matrix, probe, weights, fit.kind.rank_tolerance).rss > 1e-8:
        raise FeatreportError(NOT_NESTED)
    fewer = min(width, count)
    if fewer * fit.rank > _MOST_CELLS or fewer * len(matrix) > _MOST_WORK:
        return Confinement(count, None)
    if width < count:
        basis = inner.unwhiten(np.eye(inner.rank))
        free = products(lambda some: smaller @ basis[:, some], inner.rank)
        estimate = products(lambda _: matrix @ np.nan_to_num(fit.estimates)[:, None], 1)
        return Confinement(count, solution.whiten(np.vstack([free, estimate])).T)

    def beyond(coef: Floats) -> Floats:
        values = matrix @ coef
        return values - smaller @ inner.solve((values.T * scale) @ smaller).T

    # What the smaller model leaves of arbitrary mixtures spans all that it lacks.
    mixtures = solution.unwhiten(random.normal(size=(fit.rank, count)))
    return products(lambda some: beyond(mixtures[:, some]), count)
