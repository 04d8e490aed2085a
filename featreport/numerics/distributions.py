"""Tail areas and quantiles. Tails are computed directly, never as one minus a probability."""

from typing import Any

import numpy as np
from scipy import special

from featreport.core.arrays import Floats


def ratio(numerator: Any, denominator: Any) -> Any:
    """Division that gives Inf or NaN quietly, as it does in R."""
    if isinstance(numerator, float) and type(denominator) in (float, int) and denominator:
        return np.float64(float(numerator) / denominator)  # Python's is quiet, and far quicker
    with np.errstate(all="ignore"):
        return np.divide(numerator, denominator)


def two_sided_p(statistic: Floats, df: float) -> Floats:
    """For a t statistic, or a z statistic if `df` is infinite."""
    low = -abs(statistic)
    return np.asarray(2 * (special.ndtr(low) if df == np.inf else special.stdtr(df, low)))


def critical_value(level: float, df: float) -> float:
    """The half-width, in standard errors, of an interval from Student's t or the normal."""
    if df == np.inf:
        return -float(special.ndtri((1 - level) / 2))
    return -float(special.stdtrit(df, (1 - level) / 2))


def chi_squared_p(statistic: Any, df: Any) -> Any:
    return special.chdtrc(df, statistic)


def f_p(statistic: Any, df: Any, df_residual: Any) -> Any:
    if np.all(df_residual == np.inf):
        return chi_squared_p(statistic * df, df)
    return special.fdtrc(df, df_residual, statistic)


def binomial_tail(successes: int, trials: int, chance: float) -> float:
    """The probability of at least so many."""
    return float(special.bdtrc(successes - 1, trials, chance))


def could_be_chance(p_values: Floats, alpha: float = 0.05) -> bool:
    """Whether tests of nothing would often give as many below `alpha`, and one as small."""
    count = len(p_values)
    is_usual = binomial_tail(int((p_values < alpha).sum()), count, alpha) > 0.2
    return is_usual and bool(count * p_values.min() > alpha)


def normal_log_likelihood(deviance: Floats | float, rows: int, log_weights: float) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray((log_weights - rows * (np.log(2 * np.pi * deviance / rows) + 1)) / 2)
