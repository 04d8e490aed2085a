"""Which estimates separation leaves infinite: those that only perfectly predicted rows bear on.

Such an estimate's variance falls in step if those rows get more weight. Any other's hardly moves.
"""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.models.kinds.response import Response
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.linear.least_squares import Solution
lazy from featreport.models.fit import Fit

_BOOST, _LEAST_FALL = 100, 10
_FLAT = 20  # a standard error in log odds, which spans every probability


def are_unbounded(fit: Fit) -> Bools:
    """For each coefficient."""
    if not fit.is_separated:
        return np.zeros(len(fit.estimates), bool)
    variances = fit.solution.spread(fit.solution.unscaled_variances)
    if fit.classes:  # a row has a weight for each pair of classes, so the errors must tell
        ranges = np.resize(np.ptp(fit.design.matrix, axis=0), len(variances))
        is_flat = np.sqrt(variances) * np.where(ranges > 0, ranges, 1) > _FLAT
        return np.asarray(is_flat & (fit.estimates**2 < variances))
    boosted = _boosted(fit)
    return np.asarray(variances > _LEAST_FALL * boosted.spread(boosted.unscaled_variances))


def is_infinite(fit: Fit, rows: Floats, may_cancel: bool = True) -> bool:
    """Whether any mixture of these combinations is unbounded. Two infinite estimates may cancel."""
    if not rows[:, are_unbounded(fit)].any():
        return False
    if fit.classes or not may_cancel:
        return True
    fall = np.linalg.pinv(_boosted(fit).whiten(rows)) @ fit.solution.whiten(rows)
    return bool(np.linalg.norm(fall, 2) ** 2 > _LEAST_FALL)


def _boosted(fit: Fit) -> Solution:
    response, given = fit.response, (fit.design.stored, fit.eta, fit.mu, fit.working_weights)
    step = fit.solution.solve(response.total(_score, *given)[None])[0]
    weights = response.each(_boosted_weights, *given, step)
    return response.regress(fit.design.stored, fit.eta, weights, fit.kind.rank_tolerance)


def _working_residuals(response: Response, eta: Floats, mu: Floats) -> Floats:
    return np.asarray((response.y - mu) / response.family.slope(eta, mu))


def _score(response: Response, matrix: Matrix, eta: Floats, mu: Floats, weights: Floats) -> Floats:
    return np.asarray((weights * _working_residuals(response, eta, mu)) @ matrix)


def _boosted_weights(
    response: Response, matrix: Matrix, eta: Floats, mu: Floats, weights: Floats, step: Floats
) -> Floats:
    """One more iteration would move the separated rows on, and leave the others where they are."""
    residuals = _working_residuals(response, eta, mu)
    is_moving = (matrix @ step) * np.sign(residuals) > 0.1 * abs(residuals)
    is_separated = is_moving & np.isin(response.y, response.family.mean_range)
    return np.where(is_separated, _BOOST * weights, weights)
