"""statsmodels' WLS and GLM, solved by R's rules.

Their constructors scan the matrix for a constant and for its rank. The formula tells us the first
and the solve the second, so both scans are left out.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.data import PandasData
from statsmodels.genmod.generalized_linear_model import GLM, GLMResults, GLMResultsWrapper
from statsmodels.regression.linear_model import (
    OLS,
    WLS,
    RegressionResults,
    RegressionResultsWrapper,
)
from statsmodels.tools.sm_exceptions import DomainWarning

from featreport.core.arrays import Floats
from featreport.models.kinds.response import Response
from featreport.numerics.irls import Control, IrlsFit
from featreport.numerics.linear.least_squares import Solution, least_squares


class LinearModel(WLS):
    """After `fit()` it holds the `solution`, the `residuals` and the triangular `factor`."""

    def __init__(self, response: Response, matrix: Floats, intercept: bool, tol: float) -> None:
        self.response, self.tol = response, tol
        super().__init__(response.less_offset, matrix, response.full_weights, hasconst=False)
        self.k_constant = int(intercept)
        del self.pinv_wexog

    def initialize(self) -> None:
        self.nobs = float(self.response.nobs)

    def fit(self, **options: Any) -> Any:
        self.solution, self.residuals, self.factor = least_squares(
            self.exog, self.endog, self.response.weights, self.tol
        )
        _set_rank(self, self.solution, self.k_constant)
        covariance = self.normalized_cov_params
        return _LinearResults(self, self.solution.coef.copy(), covariance, **options)

    def loglike(self, params: Floats) -> float:
        residuals = self.endog - self.exog @ params
        return float(self.response.log_likelihood(self.weights @ residuals**2))

    # statsmodels' results need these copies of the data only for some of their figures.

    @cached_property
    def wexog(self) -> Floats:
        return np.asarray(self.exog if self.response.weights is None else self.whiten(self.exog))

    @cached_property
    def wendog(self) -> Floats:
        return np.asarray(self.whiten(self.endog))

    @cached_property
    def pinv_wexog(self) -> Floats:
        return np.asarray(self.normalized_cov_params @ self.wexog.T)


class _LinearResults(RegressionResults):
    @property
    def nobs(self) -> float:
        return float(self.model.nobs)

    # statsmodels has these for OLS alone, and refits by calling the model's class with two arrays.

    def get_influence(self) -> Any:
        return self._as_ols().get_influence()

    def outlier_test(self, *arguments: Any, **options: Any) -> Any:
        return self._as_ols().outlier_test(*arguments, **options)

    def _as_ols(self) -> Any:
        model = self.model
        used, kept = model.weights > 0, model.solution.kept
        matrix = pd.DataFrame(model.wexog, model.data.row_labels, model.exog_names).iloc[used, kept]
        return OLS(model.wendog[used], matrix).fit(method="qr")


class GeneralizedModel(GLM):
    """After `fit()` it holds the `outcome` of the iteration."""

    def __init__(self, response: Response, matrix: Floats, control: Control) -> None:
        assert response.family is not None
        self.response, self.control = response, control
        self.estimates_dispersion = response.family.estimates_dispersion
        with warnings.catch_warnings(action="ignore", category=DomainWarning):  # we halve steps
            super().__init__(
                response.y,
                matrix[:, :0],  # the constructor allocates scratch space as large as this
                response.family.statsmodels,
                offset=response.offset,
                var_weights=response.weights,
                hasconst=False,
            )
        self.exog = self.data.exog = self.data.orig_exog = matrix
        self.__dict__.pop("_tmp_like_exog", None)

    def initialize(self) -> None:
        self.wnobs = self.response.nobs

    def fit(self, start_params: Floats | None = None, **options: Any) -> Any:
        self.outcome = outcome = self.response.fit(self.exog, self.control, start=start_params)
        outcome.solution.check_range()
        _set_rank(self, outcome.solution, 1)
        self.mu, self.weights = outcome.mu, outcome.working_weights
        self.scale = self.response.dispersion(outcome)
        options.setdefault("use_t", self.estimates_dispersion)
        covariance = self.normalized_cov_params
        results = GLMResults(self, outcome.coef.copy(), covariance, self.scale, **options)
        results.method, results.converged = "IRLS", outcome.converged
        results.fit_history = {"iteration": outcome.iterations}
        return results

    @cached_property
    def _tmp_like_exog(self) -> Floats:
        return np.empty(self.exog.shape)


def _set_rank(model: Any, solution: Solution, constants: int) -> None:
    model.rank = solution.rank
    model.df_model = float(solution.rank - constants)
    model.df_resid = float(model.response.nobs - solution.rank)
    model.normalized_cov_params = solution.spread(solution.unscaled_covariance, 0.0).copy()


def fit_linear(response: Response, matrix: Floats, tol: float) -> tuple[Solution, Floats, Floats]:
    """The solution, the residuals, and the triangular factor of [X y]."""
    model = LinearModel(response, matrix, False, tol)
    model.fit()
    return model.solution, model.residuals, model.factor


def fit_generalized(
    response: Response, matrix: Floats, control: Control, start: Floats | None
) -> IrlsFit:
    model = GeneralizedModel(response, matrix, control)
    model.fit(start)
    return model.outcome


def statsmodels_result(fit: Any) -> Any:
    """The results as statsmodels hands them out, with pandas labels."""
    intercept, matrix = fit.frame.terms.intercept, fit.design.matrix
    if fit.family is None:
        results = LinearModel(fit.response, matrix, intercept, fit.tol).fit()
    else:
        results = GeneralizedModel(fit.response, matrix, fit.control).fit(fit.start)
    response = fit.by_row(results.model.endog).rename(fit.frame.terms.response)
    results.model.data = PandasData(response, fit.model_matrix, hasconst=intercept)
    wrapper = GLMResultsWrapper if isinstance(results, GLMResults) else RegressionResultsWrapper
    return wrapper(results)
