"""A glm's log-likelihood and dispersion, as R has them."""

import numpy as np
from scipy import special

from featreport.core.arrays import Floats
from featreport.models.kinds.response import Response
from featreport.numerics.distributions import normal_log_likelihood
from featreport.numerics.irls import IrlsFit


def dispersion(response: Response, outcome: IrlsFit) -> float:
    """Pearson's estimate, with the last iteration's weights as in R; 1 where it is known."""
    family = response.family
    if not family.estimates_dispersion:
        return 1.0
    if not (df_residual := response.nobs - outcome.solution.rank):
        return np.nan
    squares = response.total(_working_squares, outcome.eta, outcome.mu, outcome.working_weights)
    return float(squares / df_residual)


def _working_squares(response: Response, eta: Floats, mu: Floats, weights: Floats) -> float:
    return float(weights @ ((response.y - mu) / response.family.slope(eta, mu)) ** 2)


@np.errstate(all="ignore")
def log_likelihood(response: Response, deviance: Floats, mu: Floats | None) -> Floats:
    """Any dispersion is taken as deviance / n.

    R rounds fractional binomial counts, and only then does the answer depend on `mu` too.
    """
    name = response.family.name
    if name == "gaussian":
        return normal_log_likelihood(deviance, len(response.y), response.total(_log_weights))
    if name == "binomial":
        if mu is not None and has_fractional_counts(response):
            return np.asarray(response.total(_binomial, mu))
        return (0.0 if response.weights is None else response.total(_binomial)) - deviance / 2
    if name == "poisson":
        perfect = -np.inf if has_fractional_counts(response) else response.total(_perfect_poisson)
        return np.asarray(perfect - deviance / 2)
    if name not in ("Gamma", "inverse.gaussian"):
        return deviance * np.nan
    weight, logs = response.total(_weight_and_logs)
    if name == "Gamma":
        shape = weight / deviance
        constant = shape * (np.log(shape) - 1) - special.gammaln(shape) - 0.5
        return np.asarray(weight * constant - logs)
    return np.asarray(-(weight * (np.log(2 * np.pi * deviance / weight) + 1) + 3 * logs) / 2)


def _log_weights(response: Response) -> float:
    return 0.0 if response.weights is None else float(np.log(response.weights).sum())


def _perfect_poisson(response: Response) -> float:
    y = response.y
    return float(response.full_weights @ (special.xlogy(y, y) - y - special.gammaln(y + 1)))


def _weight_and_logs(response: Response) -> Floats:
    return np.array([response.full_weights.sum(), response.full_weights @ np.log(response.y)])


def has_fractional_counts(response: Response) -> bool:
    return not response.family.estimates_dispersion and bool(response.total(_count_fractions))


def _count_fractions(response: Response) -> int:
    counts = response.y
    if response.family.is_binomial and response.weights is not None:
        counts = np.concatenate([tries_of(response) * response.y, tries_of(response)])
    return int(np.count_nonzero(abs(counts - np.rint(counts)) > 1e-7 * np.maximum(1, counts)))


def tries_of(response: Response) -> Floats:
    return np.asarray(response.trials if response.has_several_trials else response.full_weights)


def _binomial(response: Response, mu: Floats | None = None) -> float:
    """At `mu`, or at a perfect fit."""
    used = (exact := tries_of(response)) > 0
    tries, hits = np.rint(exact[used]), np.rint((exact * response.y)[used])
    chance = hits / np.maximum(tries, 1) if mu is None else mu[used]
    ways = -np.log1p(tries) - special.betaln(hits + 1, tries - hits + 1)
    each = ways + special.xlogy(hits, chance) + special.xlog1py(tries - hits, -chance)
    return float(response.full_weights[used] / exact[used] @ each)
