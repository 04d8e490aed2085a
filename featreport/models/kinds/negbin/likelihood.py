"""The likelihood in theta, in forms that keep their digits however large theta grows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special
lazy from scipy.optimize import brentq

from featreport.core.arrays import Floats

_SERIES_FROM = 30  # above this, four terms of Stirling's series are exact
_LOG_RANGE = (-30.0, 30.0)  # of theta


def _stirling(x: Floats, order: int = 0) -> Floats:
    """What Stirling's formula leaves of log Γ(x), or its first or second derivative."""
    z = 1 / x
    if order == 0:
        series = z / 12 - z**3 / 360 + z**5 / 1260 - z**7 / 1680
        direct = special.gammaln(x) - (x - 0.5) * np.log(x) + x - np.log(2 * np.pi) / 2
    elif order == 1:
        series = -(z**2) / 12 + z**4 / 120 - z**6 / 252 + z**8 / 240
        direct = special.digamma(x) - np.log(x) + z / 2
    else:
        series = z**3 / 6 - z**5 / 30 + z**7 / 42 - z**9 / 30
        direct = special.polygamma(1, x) - z - z**2 / 2
    return np.where(x < _SERIES_FROM, direct, series)


def _rise(y: Floats, theta: float, order: int = 0) -> Floats:
    values = _stirling(np.append(y + theta, theta), order)
    return np.asarray(values[:-1] - values[-1])


def below_poisson(y: Floats, theta: float) -> Floats:
    """How far each perfectly fitted count's log-likelihood is below that of a Poisson count."""
    return np.zeros(len(y)) if theta == np.inf else np.log1p(y / theta) / 2 - _rise(y, theta)


def perfect_log_likelihood(y: Floats, weights: Floats, theta: float) -> float:
    poisson = special.xlogy(y, y) - y - special.gammaln(y + 1)
    return float(weights @ (poisson - below_poisson(y, theta)))


@dataclass(frozen=True, eq=False)
class Counts:
    """The gamma functions depend on the count alone, so each distinct count needs them once."""

    y: Floats
    weights: Floats
    distinct: Floats
    totals: Floats  # the weight of each distinct count

    @classmethod
    def of(cls, y: Floats, weights: Floats) -> Counts:
        distinct, places = np.unique(y, return_inverse=True)
        return cls(y, weights, distinct, np.bincount(places, weights).astype(float))

    def score(self, mu: Floats, theta: float) -> float:
        """The log-likelihood's slope in theta."""
        y, gap = self.distinct, (self.y - mu) / (mu + theta)
        perfect = _rise(y, theta, 1) + y / (2 * theta * (y + theta))
        with np.errstate(divide="ignore"):
            return float(self.totals @ perfect + self.weights @ (np.log1p(gap) - gap))

    def standard_error(self, mu: Floats, theta: float) -> float:
        """Of theta, with the means taken as known."""
        if theta == np.inf:
            return np.nan
        y, gap = self.distinct, (self.y - mu) / (mu + theta)
        perfect = _rise(y, theta, 2) - y * (y + 2 * theta) / (2 * (theta * (y + theta)) ** 2)
        curvature = self.totals @ perfect + self.weights @ (gap**2 / (self.y + theta))
        return float((-curvature) ** -0.5) if curvature < 0 else np.nan

    def best_theta(self, mu: Floats, near: float) -> float:
        """The nearest maximum for these means. It is infinite if they leave no excess variance."""
        if near == np.inf:
            excess = self.weights @ ((self.y - mu) ** 2 - self.y)
            if not excess > 0:
                return np.inf
            near = self.weights @ mu**2 / excess

        @cache  # brentq starts with the ends, which the search for a bracket has tried
        def slope(logarithm: float) -> float:
            return max(self.score(mu, np.exp(logarithm)) * np.exp(logarithm), -1e300)

        here = float(np.clip(np.log(near), *_LOG_RANGE))
        stride = 0.05 if slope(here) > 0 else -0.05
        while _LOG_RANGE[0] <= here <= _LOG_RANGE[1]:
            if slope(here + stride) * stride <= 0:
                return float(np.exp(brentq(slope, here, here + stride, xtol=1e-12)))
            here, stride = here + stride, float(np.clip(3 * stride, -3, 3))
        return np.inf if stride > 0 else float(np.exp(here))
