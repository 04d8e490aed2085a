"""A fitted model. The work behind each method lives in a module of its own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.results import Result
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design
from featreport.models import broom, prediction
from featreport.models.cautions import cautions_of
from featreport.models.inference import influence, intervals
from featreport.models.inference.collinearity import variance_inflation
from featreport.models.inference.covariance import Covariance, robust_covariance
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Estimate, Kind
from featreport.models.summaries import Summary, summarise
from featreport.numerics.distributions import ratio
from featreport.numerics.linear.least_squares import leverages


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimate, Result):
    """The result of `lm` or `glm`."""

    frame: ModelFrame
    design: Design
    other_covariance: Covariance | None = None  # in place of the model's own
    was_searched: bool = False  # whether these rows also chose the terms

    def __str__(self) -> str:
        return self.kind.print_fit(self)

    @property
    def kind(self) -> Kind:
        return self.response.kind

    @property
    def family(self) -> Family:
        return self.kind.family

    @property
    def event(self) -> str | None:
        """The class that a binomial model predicts."""
        return None if self.response.event is None else self.response.event.label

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
    def df_dispersion(self) -> float:
        """The degrees of freedom of the dispersion: infinite where it is known."""
        return self.df_residual if self.family.estimates_dispersion else np.inf

    @cached_property
    def covariance(self) -> Covariance:
        own = Covariance(self.solution, self.dispersion, self.df_dispersion)
        return self.other_covariance or own

    @cached_property
    def overdispersion(self) -> float | None:
        """How many times as much as the family allows the counts vary, if that is clearly more."""
        return self.kind.spread_of_counts(self).excess

    def allowing_for_dispersion(self) -> "Fit":
        """This fit, with its quasi family's standard errors if the counts are overdispersed."""
        if self.other_covariance or not self.overdispersion:
            return self
        name = "corrected for overdispersion"
        scaled = Covariance(self.solution, self.overdispersion, self.df_residual, name)
        return replace(self, other_covariance=scaled)

    @property
    def cautions(self) -> tuple[str, ...]:
        """What a reader of R's print-out must know, and R does not say."""
        return cautions_of(self)

    @cached_property
    def null_deviance(self) -> float:
        return self.kind.null_deviance(self.response, self.frame.terms.intercept, self.eta)

    @cached_property
    def loglik(self) -> float:
        return float(self.kind.log_likelihood(self.response, self.deviance, self.mu))

    @property
    def n_parameters(self) -> int:
        return int(self.kind.parameters(self.rank))

    @property
    def is_separated(self) -> bool:
        return any(message.startswith("separation") for message in self.warnings)

    @property
    def has_diverged(self) -> bool:
        """Whether a better fit exists than the iteration found. Under separation none does."""
        ran_away = any("diverged" in message for message in self.warnings)
        return ran_away or not (self.converged or self.is_separated)

    @property
    def is_exact(self) -> bool:
        """Whether the noise that the fit estimates is nothing but rounding error."""
        floor = self.response.exact_deviance
        return self.family.estimates_dispersion and self.deviance <= floor

    @property
    def sigma(self) -> float:
        return float(np.sqrt(ratio(self.deviance, self.df_residual)))

    @property
    def standard_errors(self) -> Floats:
        return self.covariance.standard_errors

    @property
    def coef(self) -> pd.Series:
        return pd.Series(self.estimates, list(self.design.columns), copy=True)

    @property
    def vcov(self) -> pd.DataFrame:
        return self.by_coefficients(self.covariance.matrix)

    @property
    def fitted(self) -> pd.Series:
        return self.by_row(self.mu)

    @property
    def residuals(self) -> pd.Series:
        """R's default: observed less fitted for an lm, deviance residuals for a glm."""
        return self.resid(self.kind.residual_type)

    @property
    def model_matrix(self) -> pd.DataFrame:
        return pd.DataFrame(self.design.matrix, self.frame.index, self.design.columns, copy=True)

    @cached_property
    def statsmodels(self) -> Any:
        """statsmodels' results for this fit, without aliased columns and rows of zero weight."""
        return self.kind.statsmodels(self)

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
        return variance_inflation(self)

    def vcov_hc(self, type: str = "HC3") -> pd.DataFrame:
        """A covariance robust to unequal variances, as `sandwich::vcovHC` gives."""
        return self.by_coefficients(robust_covariance(self, type).matrix)

    def by_row(self, values: Floats) -> pd.Series:
        return pd.Series(values, self.frame.index.copy(), copy=True)

    def by_coefficients(self, matrix: Floats) -> pd.DataFrame:
        names = list(self.design.columns)
        return pd.DataFrame(self.solution.spread(matrix), names, names, copy=True)

    def _record(self) -> dict[str, Any]:
        return {
            "model": self.kind.function,
            "formula": self.formula,
            "family": self.family.name,
            "link": self.family.link,
            "event": self.event,
            "overdispersion": self.overdispersion,
            **self.glance().to_dict("records")[0],
            "rows_dropped": self.frame.dropped.count,
            "coefficients": self.tidy(),
            "warnings": self.frame.warnings + self.warnings,
            "cautions": self.cautions,
        }
