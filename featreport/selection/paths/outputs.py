"""Linear predictors laid out as candidates by outputs by rows, against a response."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.kinds.response import Response


def observed(response: Response) -> Floats:
    """Outputs by rows."""
    return np.atleast_2d(response.y.T)


def typical_means(response: Response) -> Floats:
    """For each output, the response's mean, kept off the edges of the family's range."""
    weights, (lowest, highest) = response.full_weights, response.family.mean_range
    means = observed(response) @ weights / weights.sum()
    margin = 0.5 / max(weights.sum(), response.nobs, 2)
    return np.where(
        means <= lowest, lowest + margin, np.where(means >= highest, highest - margin, means)
    )


def deviances_at(response: Response, means: Floats) -> Floats:
    """Candidates by rows, unweighted."""
    return np.asarray(response.family.unit_deviance(observed(response), means).sum(axis=1))


def pulls_at(response: Response, eta: Floats, means: Floats) -> Floats:
    """The slope of the unweighted log-likelihood in each linear predictor."""
    family, gaps = response.family, observed(response) - means
    return gaps if family.is_canonical else gaps * family.slope(eta, means) / family.variance(means)


def is_allowed(response: Response, eta: Floats, means: Floats) -> Floats:
    family = response.family
    lowest, highest = family.mean_range
    # Two links give a mean for a negative predictor, but not the one that they were fitted to.
    with np.errstate(all="ignore"):
        is_monotone = family.slope(eta, means) * family.slope(abs(eta), family.mean(abs(eta))) > 0
    return np.asarray((lowest < means) & (means < highest) & is_monotone)


def usable_means(response: Response, eta: Floats, seen: tuple[float, float]) -> Floats:
    """Means that the family allows. Where the link gives none, the nearest value `seen`."""
    family, means = response.family, response.family.mean(eta)
    if family.is_linear or family.is_canonical:
        return means
    ends = np.sort(family.predictor(np.array(seen)))
    return np.where(is_allowed(response, eta, means), means, family.mean(np.clip(eta, *ends)))


def range_seen(response: Response) -> tuple[float, float]:
    """The least and greatest response, each drawn a little towards the mean."""
    y, centre = observed(response)[0, response.full_weights > 0], typical_means(response)[0]
    share = 1 / (len(y) + 1)
    return y.min() + share * (centre - y.min()), y.max() + share * (centre - y.max())
