"""The joint maximum of the likelihood in the coefficients and theta.

The two are nearly orthogonal, so a step in the coefficients alternates with the best theta for
their means.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.kinds.negbin.family import NegativeBinomialFamily
from featreport.models.kinds.negbin.likelihood import Counts
from featreport.models.kinds.response import Response
from featreport.numerics.irls import Control
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.regression import regress

_ROUNDS_PER_ITERATION = 8  # `maxit` counts R's iterations, each of which is a whole fit
_MOST_HALVINGS = 40


class Maximum(NamedTuple):
    family: NegativeBinomialFamily
    coef: Floats
    rounds: int
    converged: bool


@np.errstate(all="ignore")
def maximise(
    response: Response,
    matrix: Matrix,
    family: NegativeBinomialFamily,
    coef: Floats,
    control: Control,
) -> Maximum:
    """Climb from these coefficients, and from the family's theta."""
    y, weights = response.y, response.full_weights
    counts = Counts.of(y, weights)
    eta = matrix @ coef + (0 if response.offset is None else response.offset)
    most = _ROUNDS_PER_ITERATION * control.maxit
    for rounds in range(1, most + 1):
        mu = family.mean(eta)
        family = replace(family, theta=counts.best_theta(mu, family.theta))
        slope, deviance = family.slope(eta, mu), family.deviance(y, mu, weights)
        pull = (y - mu) * slope / family.variance(mu)
        curvature = slope * slope / family.variance(mu)
        if family.link == "log":  # Newton's step, since scoring crawls where theta is small
            curvature *= (1 + y / family.theta) / (1 + mu / family.theta)
        solution = regress(matrix, pull / curvature, curvature * weights, control.tol)
        step, move = solution.coef, matrix @ solution.coef
        size = deviance + weights.sum()
        for _ in range(_MOST_HALVINGS):
            tried = family.mean(eta + move)
            is_valid = family.is_valid(eta + move, tried)
            if is_valid and family.deviance(y, tried, weights) <= deviance + 1e-9 * size:
                break
            step, move = step / 2, move / 2
        else:
            return Maximum(family, coef, rounds, False)
        coef, eta = coef + step, eta + move
        if solution.effects @ solution.effects < max(10 * control.epsilon**2, 1e-15) * size:
            theta = counts.best_theta(tried, family.theta)
            return Maximum(replace(family, theta=theta), coef, rounds, True)
    return Maximum(family, coef, most, False)
