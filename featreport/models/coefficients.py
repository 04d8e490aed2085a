"""A fit's one table of coefficients. Our tables, charts and sentences are views of it.

It has R's figures, except where those mislead. Overdispersed counts get their quasi family's
errors, and an estimate that rests on few clusters gets the jackknife's. An estimate that aliasing
makes arbitrary is left out.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import silenced
from featreport.models.inference.robust.clusters import rests_on_few
from featreport.models.inference.robust.lone_rows import rest_on_lone_rows
from featreport.models.inference.separation import are_unbounded
from featreport.numerics.distributions import critical_value, f_p, ratio, two_sided_p
lazy from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False)
class Coefficients:
    """Each array has a value for every coefficient, and NaN where there is none."""

    fit: Fit  # with the covariance that is shown, but for `is_jackknifed`
    level: float
    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_low: Floats
    conf_high: Floats
    is_jackknifed: Bools
    is_unbounded: Bools  # by separation: the estimate is only where the iteration stopped
    is_lone: Bools  # it rests on a row whose residual is 0 by force, so has no robust error
    is_profiled: bool = False

    @property
    def is_slope(self) -> Bools:
        """A factor's many levels are not counted: by chance, some would differ from its first."""
        is_many = np.resize(self.fit.design.is_many_levels, len(self.estimate))
        is_known = ~np.isnan(self.estimate) & ~self.is_unbounded
        return np.asarray((self.fit.coefficient_terms > 0) & is_known & ~is_many)

    @property
    def is_clear(self) -> Bools:
        """Whether the interval excludes zero. Every mark and sentence of ours goes by this."""
        return np.asarray((self.conf_low > 0) | (self.conf_high < 0))

    @property
    def is_disputed(self) -> Bools:
        """Where Wald's p-value and the profile interval, which is the better guide, disagree."""
        return np.asarray((self.is_clear != (self.p_value < 1 - self.level)) & self.is_profiled)

    @property
    def can_profile(self) -> bool:
        fit = self.fit
        return fit.kind.profiles_intervals and not (
            fit.other_covariance or fit.was_searched or fit.frame.is_scanned
        )

    @property
    def is_corrected(self) -> bool:
        """Whether any figure differs from R's."""
        is_scaled = self.fit.other_covariance and not self.fit.covariance.recipe
        return bool(
            is_scaled
            or (self.is_jackknifed | self.is_unbounded | self.is_lone).any()
            or self.fit.aliasing.is_arbitrary.any()
        )

    def frame(self) -> pd.DataFrame:
        names = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")
        figures = {name: getattr(self, name) for name in names}
        return pd.DataFrame({"term": list(self.fit.coefficient_names), **figures})

    def profiled(self) -> Self:
        """With the intervals of `confint`. A side on which the profile sets no bound is NaN."""
        with silenced():
            ends = self.fit.confint(self.level).to_numpy().T
        low, high = np.where(np.isnan(self.estimate) | self.is_unbounded, np.nan, ends)
        return replace(self, conf_low=low, conf_high=high, is_profiled=True)

    def untested(self, which: list[int] | slice = slice(None)) -> Self:
        """Without these tests and intervals. The errors stay, to set the digits and the order."""
        p_values, low, high = figures = np.array([self.p_value, self.conf_low, self.conf_high])
        figures[:, which] = np.nan
        return replace(self, p_value=p_values, conf_low=low, conf_high=high)


def coefficients_of(fit: Fit, level: float = 0.95, *, corrected: bool = True) -> Coefficients:
    """With Wald's intervals. Unless `corrected`, the errors are those of the fit's `summary`."""
    is_arbitrary = np.resize(fit.aliasing.is_arbitrary, len(fit.estimates))
    fit = fit.allowing_for_dispersion() if corrected else fit
    estimates, errors = np.where(is_arbitrary, np.nan, [fit.estimates, fit.standard_errors])
    is_unbounded = are_unbounded(fit) & ~is_arbitrary
    is_lone = rest_on_lone_rows(fit) & corrected
    errors[is_unbounded | is_lone] = np.nan
    statistics = ratio(estimates, errors)
    p_values = two_sided_p(statistics, fit.covariance.df)
    half_widths = critical_value(level, fit.covariance.df) * errors
    is_few = np.zeros(len(estimates), bool)
    if corrected and (jackknife := fit.covariance.safer):
        dfs = jackknife.coefficient_dfs()
        is_few = rests_on_few(jackknife, dfs) & ~np.isnan(estimates) & ~is_unbounded
        errors[is_few] = np.where(np.isnan(dfs), np.nan, jackknife.standard_errors)[is_few]
        statistics = ratio(estimates, errors)
        p_values[is_few] = f_p(statistics[is_few] ** 2, 1, dfs[is_few])
        distinct, which = np.unique(dfs[is_few], return_inverse=True)
        critical = np.array([critical_value(level, df) for df in distinct])
        half_widths[is_few] = critical[which] * errors[is_few]
    low, high = estimates - half_widths, estimates + half_widths
    return Coefficients(
        fit,
        level,
        estimates,
        errors,
        statistics,
        p_values,
        low,
        high,
        is_few,
        is_unbounded,
        is_lone,
    )
