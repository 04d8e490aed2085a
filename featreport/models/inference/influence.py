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
        """The residual standard error without each row."""
        squares = self._residuals("deviance") ** 2
        rest = np.maximum(self._deviance(squares) - np.nan_to_num(squares / self._room), 0)
        return np.asarray(
            np.sqrt(rest / (self.fit.df_residual - 1 if self.fit.df_residual > 1 else np.nan))
        )

    def _deviance(self, squares: Floats) -> float:
        return self.fit.deviance if self.fit.frame.data.is_block else float(squares.sum())

    def standardised(self, kind: str = "deviance") -> Floats:
        values = self._residuals(check_choice("type", kind, ("deviance", "pearson")))
        return np.asarray(ratio(values, np.sqrt(self.fit.dispersion * self._room)))

    def studentised(self) -> Floats:
        deviance, pearson = self._residuals("deviance"), self._residuals("pearson")
        values = np.sign(deviance) * np.sqrt(deviance**2 + self.leverage * pearson**2 / self._room)
        if not self.fit.family.has_quasi_form:  # R scales all but binomial and Poisson fits
            return np.asarray(ratio(values, self.deleted_sigma()))
        return np.asarray(values)

    def cooks_distance(self) -> Floats:
        moved = (self._residuals("pearson") / self._room) ** 2 * self.leverage
        return np.asarray(ratio(moved, self.fit.dispersion * self.fit.rank))
