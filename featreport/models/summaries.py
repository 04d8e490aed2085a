"""The figures of R's `summary()`."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.results import Result
from featreport.models.criteria import adjust_r_squared, fit_information
from featreport.models.inference.hypotheses.wald import values_of, wald_statistic, zero_together
from featreport.models.printing import printouts
from featreport.numerics.distributions import f_p, ratio, two_sided_p

if TYPE_CHECKING:
    from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """`str()` is R's print-out, followed by any warnings and cautions.

    Attributes
    ----------
    r_squared : float
        R². For a glm, the share of the null deviance that the model explains.
    adj_r_squared : float
        R², adjusted for the number of coefficients.
    fstatistic : tuple or None
        Of an lm with terms: F and its two degrees of freedom.
    """

    fit: Fit
    table: Floats  # estimate, standard error, statistic and p-value, a row for each coefficient
    r_squared: float
    adj_r_squared: float
    fstatistic: tuple[float, int, int] | None  # of an lm with terms: value and degrees of freedom
    is_short: bool = False  # whether `printout` is the short one

    def __str__(self) -> str:
        warnings, cautions = self.warnings, self.fit.cautions
        return (
            self.short_printout
            + printouts.print_warnings(warnings)
            + printouts.print_notes(cautions)
        )

    @property
    def printout(self) -> str:
        """R's print-out alone, with a last line that names a robust covariance."""
        return self.fit.kind.print_summary(self) + printouts.covariance_line(self.fit)

    @property
    def short_printout(self) -> str:
        """Likewise, with one line in place of the levels of any factor that has over 1,000."""
        return replace(self, is_short=True).printout

    @property
    def warnings(self) -> tuple[str, ...]:
        """The fit's warnings."""
        return self.fit.warnings

    @property
    def headers(self) -> list[str]:
        """R's names for the columns of `coefficients`."""
        letter = "z" if self.fit.covariance.df == np.inf else "t"
        return ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]

    @property
    def coefficients(self) -> pd.DataFrame:
        """R's `coef(summary(fit))`, with aliased coefficients kept as NaN rows."""
        return pd.DataFrame(self.table, list(self.fit.coefficient_names), self.headers, copy=True)

    @property
    def f_p_value(self) -> float:
        """The p-value of `fstatistic`, or NaN if there is none."""
        return float(f_p(*self.fstatistic)) if self.fstatistic else np.nan

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self.fit.sigma

    @property
    def dispersion(self) -> float:
        """The fit's dispersion."""
        return self.fit.dispersion

    @property
    def aic(self) -> float:
        """Akaike's criterion. NaN for a quasi family."""
        return fit_information("aic", self.fit)

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return self.fit.deviance

    @property
    def null_deviance(self) -> float:
        """The deviance of the model with no terms."""
        return self.fit.null_deviance

    @property
    def iterations(self) -> int:
        """The number of iterations that the fit took."""
        return self.fit.iterations

    def _record(self) -> dict[str, Any]:
        return self.fit._record()


def summarise(fit: Fit) -> Summary:
    table = np.empty((len(fit.estimates), 4))
    table[:, 0], table[:, 1] = fit.estimates, fit.standard_errors
    table[:, 2] = ratio(table[:, 0], table[:, 1])
    table[:, 3] = two_sided_p(table[:, 2], fit.covariance.df)
    df_model = fit.df_null - fit.df_residual
    if not df_model:
        return Summary(fit, table, 0.0, 0.0, None)
    explained, fstatistic = fit.kind.explained(fit), None
    if fit.family.is_linear:
        chi_squared = float(ratio(explained, fit.dispersion))
        if fit.other_covariance:
            slopes = zero_together(fit, fit.design.assign > 0)
            chi_squared = wald_statistic(fit.covariance, slopes, values_of(fit, slopes))
        fstatistic = (chi_squared / df_model, df_model, fit.df_residual)
    r_squared = float(ratio(explained, explained + fit.deviance))
    adjusted = adjust_r_squared(r_squared, fit.df_null, fit.df_residual or np.nan)
    return Summary(fit, table, r_squared, float(adjusted), fstatistic)
