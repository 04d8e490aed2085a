"""The linear model: R's `lm`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.formatting import format_general, format_p_values
from featreport.core.unloaded import Unloaded
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.syntax import Node, Number
from featreport.models.kinds import statsmodels_results
from featreport.models.kinds.engines import fit_linear
from featreport.models.kinds.families import GAUSSIAN, Family
from featreport.models.kinds.kind import Estimate, Headings, Kind
from featreport.models.kinds.response import Response, numeric_response
from featreport.models.printing import printouts
from featreport.models.submodels import FullModel, Submodel, Submodels
from featreport.numerics.distributions import normal_log_likelihood, ratio
from featreport.numerics.levels.matrix import LevelMatrix, Matrix
from featreport.numerics.linear.least_squares import triangular_factor
from featreport.numerics.linear.submodels import LinearSubmodels
lazy from featreport.models.fit import Fit
lazy from featreport.models.kinds.scanned import ScannedResponse
lazy from featreport.models.summaries import Summary

_USUAL_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Linear(Kind):
    family: Family = GAUSSIAN
    tol: float = _USUAL_TOLERANCE

    function: ClassVar = "lm"
    takes_codes: ClassVar = True
    residual_type: ClassVar = "response"
    deviance_key: ClassVar = "rss"
    loss_key: ClassVar = "mse"
    tests: ClassVar = ("F", "Chisq", "LRT", "none")
    profiles_intervals: ClassVar = False
    has_exact_tests: ClassVar = True
    title: ClassVar = "linear model"
    headings: ClassVar = Headings("Variance", "Res.Df", "RSS", "Sum of Sq", True, None)

    @property
    def rank_tolerance(self) -> float:
        return self.tol

    def resolving(self, tolerance: float) -> Self:
        return replace(self, tol=min(self.tol, tolerance))

    def read_response(self, frame: ModelFrame) -> Response:
        y = numeric_response(frame)
        if frame.is_scanned:
            return ScannedResponse.of(self, frame)
        return Response(self, y, frame.weights, frame.offset)

    def solve(
        self, response: Response, matrix: Matrix, start_eta: Floats | None = None
    ) -> Estimate:
        solution, residuals, factor = fit_linear(response, matrix, self.tol)
        fitted, df_residual = response.each(_fitted, residuals), response.nobs - solution.rank
        # The first test spares most fits the second, which takes a pass over the rows.
        size = solution.effects @ solution.effects
        is_exact = solution.rss < 1e-19 * size and solution.rss <= response.exact_deviance
        perfect = "essentially perfect fit: summary may be unreliable"
        return Estimate(
            response=response,
            solution=solution,
            estimates=solution.spread(solution.coef[solution.kept]),
            eta=fitted,
            mu=fitted,
            working_weights=response.weights,
            deviance=solution.rss,
            dispersion=float(ratio(solution.rss, df_residual)),
            warnings=(perfect,) if is_exact and df_residual else (),
            factor=factor,
            exact_residuals=residuals,
        )

    def submodels(
        self, response: Response, matrix: Matrix, whole: Estimate | None = None
    ) -> Submodels:
        if isinstance(matrix, LevelMatrix):
            return Submodels(response, matrix, whole)
        return LeastSquaresSubmodels(response, matrix, whole)

    def null_deviance(
        self, response: Response, intercept: bool, start_eta: Floats | None = None
    ) -> float:
        return response.sum_of_squares(intercept)

    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        logs = 0.0 if response.weights is None else response.total(_log_weights)
        return normal_log_likelihood(deviance, response.nobs, logs)

    def likelihood_nobs(self, response: Response) -> int:
        return response.nobs

    def extract_aic(self, response: Response, deviance: float, loglik: float, rank: int) -> float:
        return float(self.family.misfit(deviance, len(response.y), 1))

    def anchored(self, values: Floats, current: float) -> Floats:
        return values

    def explained(self, fit: Fit) -> float:
        effects = fit.solution.effects[fit.frame.terms.intercept :]
        return float(effects @ effects)

    def glance(self, summary: Summary) -> dict[str, float]:
        value, df, _ = summary.fstatistic or (np.nan, np.nan, 0)
        tested = {"statistic": value, "p_value": summary.f_p_value, "df": df}
        return {"r_squared": summary.r_squared, **self.figures(summary), **tested}

    def figures(self, summary: Summary) -> dict[str, float]:
        return {"adj_r_squared": summary.adj_r_squared, "sigma": summary.sigma}

    def statsmodels(self, fit: Fit) -> Any:
        return statsmodels_results.linear_result(fit)

    def print_fit(self, fit: Fit) -> str:
        estimates = printouts.estimates(fit) or ["No coefficients"]
        return "\n".join(["", "Call:", printouts.call(fit), "", *estimates, ""])

    def print_summary(self, summary: Summary) -> str:
        fit, sigma = summary.fit, printouts.short(summary.sigma)
        lines = [
            *("", "Call:", printouts.call(fit), ""),
            *(*printouts.residual_quartiles(fit), ""),
            *(*printouts.coefficients(summary), ""),
            f"Residual standard error: {sigma} on {fit.df_residual} degrees of freedom",
            *printouts.missingness(fit),
        ]
        if summary.fstatistic:
            value, df_model, df_residual = summary.fstatistic
            lines += [
                f"Multiple R-squared:  {format_general(summary.r_squared, 4)},\t"
                f"Adjusted R-squared:  {format_general(summary.adj_r_squared, 4)} ",
                f"F-statistic: {format_general(value, 4)} on {df_model} and {df_residual} DF,  "
                f"p-value: {format_p_values([summary.f_p_value], 4)[0]}",
            ]
        return "\n".join([*lines, ""])

    def r_arguments(self) -> tuple[dict[str, Node], dict[str, Node]]:
        return {}, {} if self.tol == _USUAL_TOLERANCE else {"tol": Number(self.tol)}

    def arguments(self) -> dict[str, object]:
        return {"tol": self.tol}


def _fitted(response: Response, residuals: Floats) -> Floats:
    return response.y - residuals


def _log_weights(response: Response) -> float:
    weights = response.full_weights
    return float(np.log(weights[weights > 0]).sum())


class LeastSquaresSubmodels(Submodels):
    """All from one triangular factor, with no further pass over the rows."""

    @cached_property
    def least_squares(self) -> LinearSubmodels:
        factor, response = self.whole.factor if self.whole else None, self.response
        if factor is None and isinstance(self.matrix, Unloaded):
            factor = self.matrix.factor
        if factor is None:
            with self.threads_for(self.matrix):
                factor = triangular_factor(self.matrix, response.less_offset, response.weights)
        return LinearSubmodels(factor, response.kind.rank_tolerance)

    def fit(self, columns: Ints) -> Submodel:
        return Submodel(*self.least_squares.fit(columns))

    def full(self, columns: Ints) -> FullModel:
        _, rss, rank = self.least_squares.fit(columns)
        left = self.response.nobs - rank
        has_noise = left > 0 and rss > self.response.exact_deviance
        return FullModel(rss, rank, rss / left if has_noise else np.nan)

    def drop_each(self, base: Submodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        return self.least_squares.drop_each(base, groups)

    def add_each(self, base: Submodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        return self.least_squares.add_each(base, groups)
