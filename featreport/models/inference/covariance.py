"""The covariance of the estimates: the one value behind every test, interval and prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, listing
from featreport.models.inference.influence import residuals
from featreport.numerics.distributions import critical_value, ratio
from featreport.numerics.linear.least_squares import Solution, quadratic_forms

if TYPE_CHECKING:
    from featreport.models.fit import Fit

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


@dataclass(frozen=True, eq=False)
class Covariance:
    """R⁻¹ `middle` R⁻ᵀ, where R is the solution's triangle. That form loses the fewest digits."""

    solution: Solution
    middle: float | Floats  # the model's own is its dispersion
    df: float  # of t; infinite for z
    name: str = ""  # as a sentence ends "Standard errors are ..."; the model's own has none

    @cached_property
    def matrix(self) -> Floats:
        """Of the columns that are not aliased."""
        if isinstance(self.middle, float):
            return self.solution.unscaled_covariance * self.middle
        return self.solution.inverse @ self.middle @ self.solution.inverse.T

    @property
    def standard_errors(self) -> Floats:
        return self.solution.spread(np.sqrt(self.matrix.diagonal()))

    def variances(self, rows: Floats) -> Floats:
        """Of the linear combination of the estimates that each row gives."""
        if isinstance(self.middle, float):
            return quadratic_forms(self.solution, rows) * self.middle
        whitened = self.solution.whiten(rows)
        return np.asarray(np.einsum("ij,ij->i", whitened @ self.middle, whitened))

    def intervals(self, estimates: Floats, level: float, df: float | None = None) -> Floats:
        """Wald's, by default from the same distribution as the p-values."""
        reach = critical_value(level, self.df if df is None else df)
        return estimates[:, None] + np.outer(self.standard_errors, [-reach, reach])


def robust_covariance(fit: "Fit", kind: str) -> Covariance:
    power = _LEVERAGE_POWERS[check_choice("type", kind, _LEVERAGE_POWERS)]
    rows, weights = fit.influence.rows, fit.working_weights
    scores = (residuals(fit, "working") * (1 if weights is None else weights))[rows]
    if power:
        if (fit.influence.leverage == 1).any():
            alone = fit.frame.index[rows][fit.influence.leverage == 1]
            raise FeatreportError(
                f"{kind} is undefined, since rows have leverage 1: {listing(alone)}. Use HC1."
            )
        scores = scores / (1 - fit.influence.leverage) ** (power / 2)
    moves = fit.solution.whiten(fit.design.matrix[rows])
    moves *= scores[:, None]
    correction = ratio(fit.nobs, fit.df_residual or np.nan) if kind == "HC1" else 1
    middle = moves.T @ moves * correction
    return Covariance(fit.solution, middle, fit.df_dispersion, f"robust ({kind})")
