"""The delta method: functions of the coefficients, with their errors, tests and intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import listing, warn
from featreport.core.results import Result
from featreport.models.cautions import doubt_about
from featreport.models.fit import Fit
from featreport.models.inference.covariance import Covariance
from featreport.models.inference.effects.scales import Scale
from featreport.models.inference.robust.lone_rows import LONE_ROW, rest_on_lone_rows
from featreport.models.many_levels import cautions_of_levels
from featreport.numerics.distributions import critical_value, ratio, two_sided_p
from featreport.numerics.levels.regression import inestimable_rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Effects(Result):
    """What marginal means, their pairs and average slopes share."""

    fit: Fit
    labels: Mapping[str, tuple[str | float, ...]]  # the columns that name the rows
    values: Floats  # before any back-transformation
    gradients: Floats  # of each value, with respect to the coefficients
    level: float
    df: float  # as R's package has it

    @property
    def table(self) -> pd.DataFrame:
        """The figures, as R gives them. What cannot be estimated is NaN."""
        return self._labelled(self.figures[list(self._columns)])

    @property
    def figures(self) -> pd.DataFrame:
        """Every figure of each row, whether or not `table` has it."""
        return self._as_in_r.copy()

    @property
    def trusted_figures(self) -> pd.DataFrame:
        """Those that the verdict and the plot go by: R's, unless there is a `doubt` about them."""
        figures = (self._safer if self.doubt else self._as_in_r).copy()
        if self.are_void:
            figures.loc[:, "std_error":] = np.nan
        return figures

    @property
    def row_names(self) -> list[str]:
        """Each row in a few words."""
        raise NotImplementedError

    @cached_property
    def is_estimable(self) -> Bools:
        """Which rows the data determine. The rest depend on which coefficients are aliased."""
        fit, is_known = self.fit, np.isfinite(self.values)
        if fit.rank < len(fit.estimates):
            rows = np.nan_to_num(self.gradients)
            matrix, tolerance = fit.design.stored, fit.kind.rank_tolerance
            is_known &= ~inestimable_rows(matrix, fit.response.weights, rows, tolerance)
        is_known.flags.writeable = False
        return is_known

    @cached_property
    def doubt(self) -> str:
        """What is wrong with R's tests and intervals here, if anything."""
        if doubt := doubt_about(self.fit):
            return doubt
        if self._is_lone.any():
            return LONE_ROW
        as_in_r, safer = (self._is_clear(each) for each in (self._as_in_r, self._safer))
        if "p_value" not in self._columns or as_in_r.equals(safer):
            return ""
        left = self.fit.df_residual
        return f"R's z tests overstate the evidence, with {left:,} residual degrees of freedom."

    @property
    def are_void(self) -> bool:
        """Whether the fit leaves the errors without meaning. The verdict then says why."""
        fit = self.fit
        return fit.is_separated or fit.has_diverged or fit.is_exact or fit.was_searched

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        fit = self.fit
        if fit.is_separated or fit.has_diverged:
            void = (
                "Some of the model's estimates are not finite, so R's errors may mean nothing, and "
                "a figure here may be only where the iteration stopped."
            )
            return " ".join([void, *cautions_of_levels(fit)])
        if fit.is_exact:
            return "The model fits exactly, so R's errors and tests mean nothing."
        if fit.was_searched:
            return "These rows also chose the model's terms, so R's errors are too small."
        found = self._finding() if self.is_estimable.any() else ""
        if self.doubt and found:
            found = f"{self.doubt} Allowing for that, {found[0].lower()}{found[1:]}"
        name = fit.covariance.trusted_name
        errors = [f"Standard errors are {name}."] if name else []
        return " ".join(filter(None, [*cautions_of_levels(fit), found, *self._gaps(), *errors]))

    def with_warning(self) -> Self:
        """Warn with the verdict, if R's print-out would mislead.

        Returns
        -------
        Effects
        """
        if self.are_void or self.doubt:
            warn(self.verdict)
        return self

    @property
    def _columns(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def _back(self) -> Scale | None:
        return None

    def _finding(self) -> str:
        raise NotImplementedError

    def _p_values(self, statistics: Floats, dfs: Floats) -> Floats:
        return np.array([two_sided_p(*row) for row in zip(statistics, dfs, strict=True)])

    def _critical_values(self, dfs: Floats) -> Floats:
        return np.array([critical_value(self.level, df) for df in dfs])

    def _is_clear(self, figures: pd.DataFrame) -> pd.Series:
        return figures["p_value"] < 1 - self.level

    @property
    def _at_level(self) -> str:
        return f"at the {100 * (1 - self.level):.4g}% level"

    @property
    def _prints_z(self) -> bool:
        return not np.isfinite(self._as_in_r["df"]).any()

    def _named(self, chosen: Bools) -> str:
        return listing(np.array(self.row_names)[chosen])

    def _gaps(self) -> list[str]:
        gaps, errors = [], self.trusted_figures["conf_low"].to_numpy()
        if (is_aliased := np.isfinite(self.values) & ~self.is_estimable).any():
            gaps.append(f"The data do not determine {self._named(is_aliased)}.")
        if (is_untested := self.is_estimable & np.isnan(errors)).any() and not self.are_void:
            gaps.append(f"Too little is left to measure the error of {self._named(is_untested)}.")
        return gaps

    @property
    def _covariance(self) -> list[str]:
        """For R's print-out, which has R's figures."""
        name = self.fit.covariance.name
        return [f"Standard errors are {name}."] if name else []

    @cached_property
    def _as_in_r(self) -> pd.DataFrame:
        return self._figures(self.fit.covariance, np.full(len(self.values), float(self.df)))

    @cached_property
    def _is_lone(self) -> Bools:
        return rest_on_lone_rows(self.fit, np.nan_to_num(self.gradients)) & self.is_estimable

    @cached_property
    def _safer(self) -> pd.DataFrame:
        covariance = self.fit.trusted_covariance
        dfs = np.minimum(covariance.df_of(np.nan_to_num(self.gradients)), self.df)
        dfs[self._is_lone] = np.nan
        if covariance is self.fit.covariance and (dfs == self.df).all():
            return self._as_in_r
        return self._figures(covariance, dfs)

    def _figures(self, covariance: Covariance, dfs: Floats) -> pd.DataFrame:
        errors = np.sqrt(covariance.variances(np.nan_to_num(self.gradients)))
        values, errors, dfs = np.where(self.is_estimable, [self.values, errors, dfs], np.nan)
        errors = np.where(np.isnan(dfs), np.nan, errors)
        statistics = ratio(values, errors)
        ends = values + np.outer([-1, 1], self._critical_values(dfs) * errors)
        if scale := self._back:
            values, errors, ends = scale.back(values, errors, ends)
        return pd.DataFrame(
            {
                "estimate": values,
                "std_error": errors,
                "df": dfs,
                "statistic": statistics,
                "p_value": self._p_values(statistics, dfs),
                "conf_low": ends[0],
                "conf_high": ends[1],
            }
        )

    def _labelled(self, figures: pd.DataFrame) -> pd.DataFrame:
        labels = {f"{k}_level" if k in figures else k: column for k, column in self.labels.items()}
        return pd.concat([pd.DataFrame(labels), figures], axis=1)

    def _record(self) -> dict[str, Any]:
        return {
            "formula": self.fit.formula,
            "verdict": self.verdict,
            "event": self.fit.event,
            "covariance": self.fit.covariance.name or None,
            "level": self.level,
            "table": self.table,
            "corrected": self._labelled(self.trusted_figures)
            if self.doubt or self.are_void
            else None,
        }
