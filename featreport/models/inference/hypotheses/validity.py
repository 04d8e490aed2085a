"""Wald tests that R computes, but that mean nothing."""

import numpy as np

from featreport.models.inference.hypotheses.wald import Rows
from featreport.models.inference.robust.lone_rows import LONE_ROW, rest_on_lone_rows
from featreport.models.inference.separation import is_infinite
lazy from featreport.models.fit import Fit

INFINITE = "Some of the model's estimates are not finite, so their Wald tests mean nothing."


def why_void(fit: Fit, rows: Rows, may_cancel: bool = True) -> str:
    """Empty if the joint test of these combinations holds."""
    if not isinstance(rows, np.ndarray):  # so many levels that every lone row is among them
        return INFINITE if fit.is_separated else LONE_ROW * bool(rest_on_lone_rows(fit).any())
    if is_infinite(fit, rows, may_cancel):
        return INFINITE
    return LONE_ROW if rest_on_lone_rows(fit, rows).any() else ""
