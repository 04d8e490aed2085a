"""Tail areas and quantiles. Tails are computed directly, never as one minus a probability."""

from typing import Any

import numpy as np
from scipy import special

from featreport.arrays import Floats


def ratio(numerator: Any, denominator: Any) -> Any:
    """Division that gives Inf or NaN quietly, as it does in R."""
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def two_sided_p(statistic: Floats, df: float) -> Floats:
    """For a t statistic, or a z statistic if `df` is infinite."""
    low = -abs(statistic)
    return np.asarray(2 * (special.ndtr(low) if df == np.inf else special.stdtr(df, low)))


def critical_value(level: float, df: float) -> float:
    """The half-width, in standard errors, of an interval from Student's t or the normal."""
    tail = (1 - level) / 2
    return -float(special.ndtri(tail) if df == np.inf else special.stdtrit(df, tail))


def chi_squared_p(statistic: Any, df: Any) -> Any:
    return special.chdtrc(df, statistic)


def f_p(statistic: Any, df: Any, df_residual: Any) -> Any:
    if np.all(df_residual == np.inf):
        return chi_squared_p(statistic * df, df)
    return special.fdtrc(df, df_residual, statistic)
