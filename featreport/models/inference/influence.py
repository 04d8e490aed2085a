"""Residuals, and the influence of each row on the fit."""

from functools import cached_property

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import check_choice
from featreport.models.inference.covariance import check_one_equation
from featreport.numerics.distributions import ratio
lazy from featreport.models.fit import Fit


def residuals(fit: Fit, kind: str) -> Floats:
    check_choice("type", kind, ("response", "working", "pearson", "deviance", "partial"))
    family, y, weights = fit.family, fit.response.y, fit.response.weights
    values = y - fit.mu if fit.exact_residuals is None else fit.exact_residuals
    if kind == "response":
        return values
    check_one_equation(fit, f'A residual of type "{kind}"')
    if kind == "working":
        return values if family.is_linear else values / family.slope(fit.eta, fit.mu)
    if kind == "deviance":
        if not family.is_linear:
            values = np.copysign(np.sqrt(np.maximum(family.unit_deviance(y, fit.mu), 0)), values)
        values = values * (fit.df_residual > 0)
    elif not family.is_linear:
        values = values / np.sqrt(family.variance(fit.mu))
    return values if weights is None else values * np.sqrt(weights)


def _working_squares(fit: Fit) -> Floats:
    weights = fit.working_weights
    return residuals(fit, "working") ** 2 * (1 if weights is None else weights)


def working_rss(fit: Fit) -> float:
    return float(_working_squares(fit)[fit.influence.rows].sum())


class Influence:
    """Leave-one-out measures. As in R, they pass over rows of zero weight."""

    def __init__(self, fit: Fit) -> None:
        self.fit = fit
        weights = fit.response.weights
        self.rows = slice(None) if weights is None else np.flatnonzero(weights)

    def labelled(self, values: Floats, fill: float = np.nan) -> pd.Series:
        return pd.Series(*self.fit.frame.padded(values, self.rows, fill), copy=False)

    @cached_property
    def leverage(self) -> Floats:
        return self.fit.leverages[self.rows]

    @cached_property
    def _room(self) -> Floats:
        """One less the leverage; NaN for a row without which the model cannot be fitted."""
        return np.where(self.leverage < 1, 1 - self.leverage, np.nan)

    def _residuals(self, kind: str) -> Floats:
        check_one_equation(self.fit, "A row's influence")
        return residuals(self.fit, kind)[self.rows]

    def deleted_sigma(self) -> Floats:
        """The residual standard error of the last weighted regression, without each row."""
        check_one_equation(self.fit, "A row's influence")
        return self._without_each_row(_working_squares(self.fit)[self.rows], self.fit.working_rss)

    def _without_each_row(self, squares: Floats, total: float) -> Floats:
        rest = np.maximum(total - np.nan_to_num(squares / self._room), 0)
        df = self.fit.df_residual - 1
        return np.asarray(np.sqrt(rest / (df if df > 0 else np.nan)))

    def standardised(self, kind: str = "pearson") -> Floats:
        values = self._residuals(check_choice("type", kind, ("pearson", "deviance")))
        return np.asarray(ratio(values, np.sqrt(self.fit.dispersion * self._room)))

    def studentised(self) -> Floats:
        """R's `rstudent`, which scales all but binomial and Poisson fits."""
        scale = 1 if self.fit.family.has_quasi_form else self.deleted_sigma()
        return np.asarray(ratio(self._residuals("pearson"), scale * np.sqrt(self._room)))

    def likelihood_residuals(self) -> Floats:
        """The signed root of about what the deviance loses without each row.

        These are nearly normal where Pearson's are skewed. R's `rstudent` gave them before 4.6.
        """
        deviance, pearson = self._residuals("deviance"), self._residuals("pearson")
        values = np.sign(deviance) * np.sqrt(deviance**2 + self.leverage * pearson**2 / self._room)
        if self.fit.family.has_quasi_form:
            return np.asarray(values)
        return np.asarray(ratio(values, self._without_each_row(deviance**2, self.fit.deviance)))

    def cooks_distance(self) -> Floats:
        moved = (self._residuals("pearson") / self._room) ** 2 * self.leverage
        return np.asarray(ratio(moved, self.fit.dispersion * self.fit.rank))
