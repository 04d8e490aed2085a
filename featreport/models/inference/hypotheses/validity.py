"""Wald tests that R computes, but that mean nothing."""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.models.coefficients import coefficients_of
from featreport.models.inference.hypotheses.wald import Rows
from featreport.models.inference.robust.lone_rows import LONE_ROW, rest_on_lone_rows
lazy from featreport.models.fit import Fit

_INFINITE = "Some of the model's estimates are not finite, so their Wald tests mean nothing."
_VAST = 10
_CANCELLED = 0.05  # of an infinite estimate's error. What is left of a contrast is far less.


def are_infinite(fit: Fit, rows: Floats) -> Bools:
    """Which combinations separation leaves unbounded. Two infinite estimates may cancel."""
    if not fit.is_separated:
        return np.zeros(len(rows), bool)
    errors = fit.solution.spread(np.sqrt(fit.solution.unscaled_variances))
    multiples = abs(rows) * coefficients_of(fit).is_unbounded
    parts = np.nan_to_num(multiples * errors).max(axis=1, initial=0)
    least = np.min(multiples, axis=1, initial=np.inf, where=multiples > 0)
    # Near the boundary they nearly cancel, but the error is still vast on the link's scale.
    limits = np.minimum(_CANCELLED * parts, _VAST * least)
    return np.asarray((parts > 0) & (fit.solution.quadratic_forms(rows) > limits**2))


def why_void(fit: Fit, rows: Rows) -> str:
    """Empty if the joint test of these combinations holds."""
    if not isinstance(rows, np.ndarray):  # so many levels that every lone row is among them
        return _INFINITE if fit.is_separated else LONE_ROW * bool(rest_on_lone_rows(fit).any())
    if are_infinite(fit, rows).any():
        return _INFINITE
    return LONE_ROW if rest_on_lone_rows(fit, rows).any() else ""
