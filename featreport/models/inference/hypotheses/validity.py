"""Wald tests that R computes, but that mean nothing."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.coefficients import coefficients_of
from featreport.models.inference.hypotheses.wald import Rows
from featreport.models.inference.robust.lone_rows import LONE_ROW, rest_on_lone_rows
lazy from featreport.models.fit import Fit

_INFINITE = "Some of the model's estimates are not finite, so their Wald tests mean nothing."
# Of a variance over that of least squares: rows that are predicted perfectly have no weight left.
_VAST = 1e4


def is_infinite(fit: Fit, rows: Floats) -> bool:
    """Whether separation leaves any mixture of these combinations unbounded.

    Two infinite estimates may cancel, so their coefficients alone do not tell.
    """
    if not (fit.is_separated and rows[:, coefficients_of(fit).is_unbounded].any()):
        return False
    if fit.classes:
        return True
    response = fit.response
    plain = response.regress(fit.design.stored, fit.eta, response.weights, fit.kind.rank_tolerance)
    inflation = np.linalg.pinv(plain.whiten(rows)) @ fit.solution.whiten(rows)
    return bool(np.linalg.norm(inflation, 2) ** 2 > _VAST)


def why_void(fit: Fit, rows: Rows) -> str:
    """Empty if the joint test of these combinations holds."""
    if not isinstance(rows, np.ndarray):  # so many levels that every lone row is among them
        return _INFINITE if fit.is_separated else LONE_ROW * bool(rest_on_lone_rows(fit).any())
    if is_infinite(fit, rows):
        return _INFINITE
    return LONE_ROW if rest_on_lone_rows(fit, rows).any() else ""
