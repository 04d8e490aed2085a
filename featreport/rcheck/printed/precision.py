"""How far our value may lie from a figure: half its last digit, and what R leaves unsettled."""

import math
from copy import copy

import numpy as np

from featreport.models.fit import Fit
from featreport.rcheck.live.session import Answer
from featreport.rcheck.margins import Problem, iteration_rounding, p_value_scale
from featreport.rcheck.printed.counterparts import coefficient_names
from featreport.rcheck.printed.reading.outputs import Figure, Output

_LEAST_ROUNDING = 1e-11
_COUNTS = ("aliased", "rank", "rows_dropped", "iterations", "nobs", "f_df_residual")
# Of a perfect fit, these are ratios of rounding errors.
_RESIDUAL_RATIOS = ("std_error", "statistic", "p_value", "f_statistic", "f_p_value", "aic")
_LIKELIHOODS = ("aic", "AIC", "BIC", "logLik", "twice_loglik", "2 x log-lik.")
_RESIDUAL_TESTS = ("F", "Pr(", "AIC", "BIC", "logLik", "scaled")


class Precision:
    def __init__(self, output: Output, fit: Fit, tolerance: float) -> None:
        self.fit, self.tolerance = fit, tolerance
        self.is_ratio = False  # whether the estimates are being read as exponentiated
        self.rounding = max(_LEAST_ROUNDING, Problem.of(fit).rounding)
        iterations = output.value("iterations") if "iterations" in output.columns else None
        answer = Answer({"iterations": iterations or fit.iterations}, (), "")
        self.unsettled = iteration_rounding(answer)
        self.shortfall = _shortfall(output, fit)
        errors = np.nan_to_num(fit.standard_errors.ravel(), posinf=0)
        if fit.is_exact:
            errors = np.full(len(errors), np.nanmax(abs(fit.estimates), initial=0))
        self._errors = dict(zip(coefficient_names(fit), errors.tolist(), strict=True))

    def of_ratios(self) -> Precision:
        ratios = copy(self)
        ratios.is_ratio = True
        return ratios

    def negligible(self, column: str, row: str) -> float:
        """A size below which a figure is zero but for rounding."""
        if column == "estimate" or column.startswith("conf_") or column.endswith("%"):
            return 1e-10 * self._errors.get(row, 0)
        if column in ("statistic", "f_statistic", "r_squared", "adj_r_squared", "F", "F value"):
            return 1e-10
        if column == "std_error" or _is_p_value(column) or is_count(column):
            return 0
        if column in _LIKELIHOODS:
            return 0
        if column in ("LRT", "LR Chisq", "Rao score") or column.startswith("scaled"):
            return 1e-12 * self.fit.nobs
        if self.fit.is_exact:
            return max(self.fit.response.exact_deviance, self.fit.response.exact_deviance**0.5)
        if column in ("residual", "sigma"):
            # A glm's residual is the root of a difference, so it has half the digits.
            share = 1e-10 if self.fit.family.is_linear else 1e-6
            return share * math.sqrt((self.fit.deviance + 0.1 * (share > 1e-9)) / self.fit.nobs)
        return 1e-12 * float(np.nan_to_num(self.fit.null_deviance)) if column != "dispersion" else 0

    def is_lost(self, column: str) -> bool:
        rests_on_residuals = column in _RESIDUAL_RATIOS or column.startswith(_RESIDUAL_TESTS)
        return self.fit.is_exact and rests_on_residuals

    def allowed(self, figure: Figure, row: str) -> tuple[float, bool]:
        """The largest difference, and whether R's iteration has made that more than a digit."""
        if is_count(figure.column) or not math.isfinite(figure.value):
            return 0.0, False
        scale = abs(figure.value)
        scale = p_value_scale(min(scale, 1)) if _is_p_value(figure.column) else scale
        usual = max(
            figure.unit / 2 + self.rounding * scale,
            self.tolerance * scale,
            self.negligible(figure.column, row),
        )
        slack = max(self.unsettled * scale, self._short_by(figure, row, scale))
        if figure.unit / 2 + slack <= usual:
            return usual, False
        return figure.unit / 2 + slack, slack > figure.unit / 2

    def _short_by(self, figure: Figure, row: str, scale: float) -> float:
        """What it does to a figure that R's estimates are `shortfall` standard errors off."""
        column, short = figure.column, self.shortfall
        if column == "estimate" or figure.is_interval:
            error = self._errors.get(row, 0) * (scale if self.is_ratio else 1)
            return short * error * (1 if column == "estimate" else 2)
        if column == "theta_std_error":  # R's is from the step before its last
            return 1e-3 * scale
        if column == "statistic":
            return short * (1 + scale / 4)
        if column == "std_error":
            return short * scale / 4
        if column == "residual" or _is_p_value(column):
            return short * scale
        # A deviance is at its least, but for one that is measured at R's own theta.
        return short**2 + (short * scale / 10 if self.fit.kind.estimates_shape else 0)


def _shortfall(output: Output, fit: Fit) -> float:
    """How many standard errors R's estimates may stop short of the maximum, which ours reach."""
    if fit.classes or (output.call and output.call.function == "multinom"):
        # nnet stops once a step gains less than 1e-8 of the deviance, and a few such steps remain.
        return 3 * math.sqrt(1e-8 * fit.deviance)
    if fit.kind.estimates_shape:  # glm.nb's scoring slows as theta falls
        return min(2e-6 / min(fit.theta or 1, 1) ** 2, 1e-3)
    return 0.0


def _is_p_value(column: str) -> bool:
    return column.endswith("p_value") or column.startswith("Pr(")


def is_count(column: str) -> bool:
    return column in _COUNTS or column.lower().endswith("df") or column.startswith("df_")
