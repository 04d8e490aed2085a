"""The studentised range, behind Tukey's comparisons.

SciPy's integrates each value adaptively, which is too slow for the hundreds of pairs that a few
dozen means make. Both integrands are smooth and die away, so evenly spaced points converge fast.
"""

import numpy as np
from scipy import special

from featreport.core.arrays import Floats

_Z = np.linspace(-8, 16, 193)  # the largest of the normal values
_BELOW = special.ndtr(_Z)
_DENSITY = np.exp(-(_Z**2) / 2) / np.sqrt(2 * np.pi) * (_Z[1] - _Z[0])


def _scales(df: float) -> tuple[Floats, Floats]:
    """Values of an estimated standard deviation, evenly spaced in its logarithm, and weights."""
    if df == np.inf:
        return np.ones(1), np.ones(1)
    spread = 1 / np.sqrt(2 * df)
    logs = np.arange(-10 * spread - 36 / df, min(10 * spread, 2.5), min(spread / 2, 0.05))
    weights = np.exp(df * (logs - np.expm1(2 * logs) / 2))
    return np.exp(logs), weights / weights.sum()


def range_p(statistic: float, means: float, df: float) -> float:
    """The chance that the range of so many means exceeds this many standard errors of one."""
    scales, weights = _scales(df)
    outside = np.minimum(special.ndtr(_Z - statistic * scales[:, None]) / _BELOW, 1)
    tails = -np.expm1(special.xlog1py(means - 1, -outside))
    return min(float(weights @ tails @ (means * _DENSITY * _BELOW ** (means - 1))), 1)
