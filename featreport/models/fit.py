"""A fitted model. The work behind each method lives in a module of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.results import Result
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design
from featreport.models import broom, prediction
from featreport.models.inference import covariance, influence, intervals
from featreport.models.kinds.engines import statsmodels_result
from featreport.models.kinds.families import Family
from featreport.models.kinds.response import Response
from featreport.models.printing import printouts
from featreport.models.summaries import Summary, summarise
from featreport.numerics.distributions import ratio
from featreport.numerics.irls import Control
from featreport.numerics.linear.least_squares import Solution, leverages


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The result of `lm` or `glm`. An lm has no `family`, and otherwise acts as a Gaussian glm."""

    frame: ModelFrame
    design: Design
    response: Response
    solution: Solution  # of the last regression, in a glm
    estimates: Floats  # NaN where aliased
    eta: Floats
    mu: Floats
    working_weights: Floats | None
    deviance: float
    dispersion: float
    warnings: tuple[str, ...]  # about the fit itself: separation, no convergence, a boundary
    tol: float
    control: Control
    start: Floats | None = None
    iterations: int = 0
    converged: bool = True
    outcome: Any = None
    factor: Any = None
    raw_residuals: Any = None

    def __str__(self) -> str:
        return printouts.print_fit(self)

    @property
    def family(self) -> Family | None:
        return self.response.family

    @property
    def distribution(self) -> Family:
        return self.response.distribution

    @property
    def formula(self) -> str:
        return self.frame.terms.text

    @property
    def nobs(self) -> int:
        return self.response.nobs

    @property
    def rank(self) -> int:
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        return self.nobs - self.rank

    @property
    def df_null(self) -> int:
        return self.nobs - self.frame.terms.intercept

    @property
    def df_reference(self) -> float:
        """The degrees of freedom of the dispersion: infinite where it is known."""
        return self.df_residual if self.distribution.estimates_dispersion else np.inf

    @cached_property
    def null_deviance(self) -> float:
        return self.response.null_deviance(self.frame.terms.intercept, self.control, self.eta)

    @cached_property
    def loglik(self) -> float:
        return float(self.response.log_likelihood(self.deviance, self.mu))

    @property
    def n_parameters(self) -> int:
        return int(self.response.parameters(self.rank))

    @property
    def is_exact(self) -> bool:
        """Whether the noise that the fit estimates is nothing but rounding error."""
        return (
            self.distribution.estimates_dispersion and self.deviance <= 1e-22 * self.null_deviance
        )

    @property
    def sigma(self) -> float:
        return float(np.sqrt(ratio(self.deviance, self.df_residual)))

    @property
    def standard_errors(self) -> Floats:
        variances = self.solution.unscaled_covariance.diagonal() * self.dispersion
        return self.solution.spread(np.sqrt(variances))

    @property
    def coef(self) -> pd.Series:
        return pd.Series(self.estimates, list(self.design.columns), copy=True)

    @property
    def vcov(self) -> pd.DataFrame:
        return self.by_coefficients(self.solution.unscaled_covariance * self.dispersion)

    @property
    def fitted(self) -> pd.Series:
        return self.by_row(self.mu)

    @property
    def residuals(self) -> pd.Series:
        """R's default: observed less fitted for an lm, deviance residuals for a glm."""
        return self.resid("response" if self.family is None else "deviance")

    @property
    def model_matrix(self) -> pd.DataFrame:
        return pd.DataFrame(self.design.matrix, self.frame.index, self.design.columns, copy=True)

    @cached_property
    def statsmodels(self) -> Any:
        """statsmodels' results for this fit. There an aliased coefficient is 0."""
        return statsmodels_result(self)

    def summary(self) -> Summary:
        return summarise(self)

    def tidy(self, *, conf_int: bool = False, level: float = 0.95) -> pd.DataFrame:
        """A row for each coefficient."""
        return broom.tidy(self, conf_int, level)

    def glance(self) -> pd.DataFrame:
        """One row of figures for the whole model."""
        return broom.glance(self)

    def augment(self) -> pd.DataFrame:
        """The rows used, with fitted values, residuals and influence."""
        return broom.augment(self)

    def predict(
        self,
        new: Any = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        offset: Any = None,
    ) -> Any:
        """As in R, a glm predicts on the link's scale unless `type="response"`."""
        return prediction.predict(self, new, type, interval, level, se_fit, offset)

    def confint(self, level: float = 0.95, *, method: str = "profile") -> pd.DataFrame:
        """R's `confint`, which profiles a glm; `method="wald"` is R's `confint.default`."""
        return intervals.confidence_intervals(self, level, method)

    def update(self, formula: str | None = None, data: Any = None, **changes: Any) -> "Fit":
        """Refit with a changed formula, other data, or other arguments of `lm` or `glm`."""
        from featreport.models.fitting import refit

        return refit(self, formula, data, changes)

    def resid(self, type: str) -> Any:
        """Residuals of a type: response, working, pearson, deviance or partial."""
        if type == "partial":
            return self.predict(type="terms") + influence.residuals(self, "working")[:, None]
        return self.by_row(influence.residuals(self, type))

    @cached_property
    def leverages(self) -> Floats:
        values = leverages(self.solution, self.design.matrix, self.working_weights)
        values[values > 1 - 1e-11] = 1  # the row alone sets a coefficient
        values.flags.writeable = False
        return values

    @property
    def influence(self) -> "influence.Influence":
        # Kept here, it would form a cycle, and a dropped fit would hold its matrix until collected.
        return influence.Influence(self)

    def hatvalues(self) -> pd.Series:
        return self.influence.labelled(self.influence.leverage)

    def cooks_distance(self) -> pd.Series:
        return self.influence.labelled(self.influence.cooks_distance())

    def rstandard(self, type: str = "deviance") -> pd.Series:
        return self.influence.labelled(self.influence.standardised(type))

    def rstudent(self) -> pd.Series:
        return self.influence.labelled(self.influence.studentised())

    def vif(self) -> Any:
        """Variance inflation as in `car`: a Series, or a table of GVIFs if a term is wider."""
        return covariance.variance_inflation(self)

    def vcov_hc(self, type: str = "HC3") -> pd.DataFrame:
        """A covariance robust to unequal variances, as `sandwich::vcovHC` gives."""
        return self.by_coefficients(covariance.robust_covariance(self, type))

    def by_row(self, values: Floats) -> pd.Series:
        return pd.Series(values, self.frame.index.copy(), copy=True)

    def by_coefficients(self, matrix: Floats) -> pd.DataFrame:
        names = list(self.design.columns)
        return pd.DataFrame(self.solution.spread(matrix), names, names, copy=True)

    def _record(self) -> dict[str, Any]:
        return {
            "model": "lm" if self.family is None else "glm",
            "formula": self.formula,
            "family": self.distribution.name,
            "link": self.distribution.link,
            **self.glance().to_dict("records")[0],
            "rows_dropped": self.frame.dropped.count,
            "coefficients": self.tidy(),
            "warnings": self.frame.warnings + self.warnings,
        }
