"""The statsmodels model under a fit, solved by R's rules.

These models make no copy of the matrix and do not scan it for its rank, which the solve finds.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import WLS

from featreport.core.arrays import Floats
from featreport.core.unloaded import Unloaded
from featreport.models.kinds.response import Response
from featreport.numerics.irls import IrlsFit
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.regression import least_squares
from featreport.numerics.linear.least_squares import Solution, solve_in_order


class _LeanWLS(WLS):
    def initialize(self) -> None:
        """statsmodels would weight a copy of the matrix here."""


class _LeanGLM(GLM):
    def initialize(self) -> None:
        """statsmodels would take the matrix's singular values here."""


def fit_linear(
    response: Response, matrix: Matrix, tol: float
) -> tuple[Solution, Floats, Floats | None]:
    """The solution, the residuals, and the triangular factor of [X y]."""
    if isinstance(matrix, Unloaded):
        return _from_factor(response, matrix, tol)
    model = _LeanWLS(response.less_offset, matrix[:, :0], response.full_weights, hasconst=False)
    model.exog = matrix
    return least_squares(model.exog, model.endog, response.weights, tol)


def _from_factor(response: Response, matrix: Any, tol: float) -> tuple[Solution, Floats, Floats]:
    """Scanned data has no arrays to give statsmodels."""
    solution = solve_in_order(factor := matrix.factor, tol)
    solution.check_range()
    is_saturated = solution.rank == response.nobs
    residuals = response.each(_residuals, matrix, solution.coef, is_saturated)
    return replace(solution, rss=0.0) if is_saturated else solution, residuals, factor


def _residuals(response: Response, matrix: Floats, coef: Floats, is_saturated: bool) -> Floats:
    values = response.less_offset - matrix @ coef
    return np.where(response.full_weights > 0, 0, values) if is_saturated else values


def fit_generalized(
    response: Response, matrix: Matrix, iterate: Callable[[Response, Matrix], IrlsFit]
) -> IrlsFit:
    if isinstance(matrix, Unloaded):
        outcome = iterate(response, matrix)
        outcome.solution.check_range()
        return outcome
    # The constructor allocates scratch space as large as its matrix, and warns of links that can
    # leave the family's range, where we halve the step. So it is given neither.
    model = _LeanGLM(
        response.y,
        matrix[:, :0],
        offset=response.offset,
        var_weights=response.weights,
        hasconst=False,
    )
    model.exog, model.family = matrix, response.family.statsmodels
    outcome = iterate(response, model.exog)
    outcome.solution.check_range()
    return outcome
