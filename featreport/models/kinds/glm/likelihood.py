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
    working = (response.y - outcome.mu) / family.slope(outcome.eta, outcome.mu)
    df_residual = response.nobs - outcome.solution.rank
    return float(outcome.working_weights @ working**2 / df_residual) if df_residual else np.nan


@np.errstate(all="ignore")
def log_likelihood(response: Response, deviance: Floats, mu: Floats | None) -> Floats:
    """Any dispersion is taken as deviance / n.

    R rounds fractional binomial counts, and only then does the answer depend on `mu` too.
    """
    name, y, w = response.family.name, response.y, response.full_weights
    if name == "gaussian":
        return normal_log_likelihood(deviance, len(y), response.weights)
    if name == "binomial":
        if mu is not None and has_fractional_counts(response):
            return np.asarray(_binomial(response, mu))
        return _binomial(response, None) - deviance / 2
    if name == "poisson":
        perfect = w @ (special.xlogy(y, y) - y - special.gammaln(y + 1))
        return np.asarray((-np.inf if has_fractional_counts(response) else perfect) - deviance / 2)
    if name == "Gamma":
        shape = w.sum() / deviance
        constant = shape * (np.log(shape) - 1) - special.gammaln(shape) - 0.5
        return np.asarray(w.sum() * constant - w @ np.log(y))
    if name == "inverse.gaussian":
        spread = w.sum() * (np.log(2 * np.pi * deviance / w.sum()) + 1)
        return np.asarray(-(spread + 3 * w @ np.log(y)) / 2)
    return deviance * np.nan


def has_fractional_counts(response: Response) -> bool:
    if response.family.estimates_dispersion:
        return False
    counts = response.y
    if response.family.is_binomial and response.weights is not None:
        counts = np.concatenate([tries_of(response) * response.y, tries_of(response)])
    return bool((abs(counts - np.rint(counts)) > 1e-7 * np.maximum(1, counts)).any())


def tries_of(response: Response) -> Floats:
    trials = response.trials
    return trials if trials is not None and trials.max() > 1 else response.full_weights


def _binomial(response: Response, mu: Floats | None) -> float:
    """At `mu`, or at a perfect fit."""
    if mu is None and response.weights is None:
        return 0.0
    used = (exact := tries_of(response)) > 0
    tries, hits = np.rint(exact[used]), np.rint((exact * response.y)[used])
    chance = hits / np.maximum(tries, 1) if mu is None else mu[used]
    ways = -np.log1p(tries) - special.betaln(hits + 1, tries - hits + 1)
    each = ways + special.xlogy(hits, chance) + special.xlog1py(tries - hits, -chance)
    return float(response.full_weights[used] / exact[used] @ each)
