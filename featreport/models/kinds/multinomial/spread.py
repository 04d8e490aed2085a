"""Whether rows of counts vary more than a multinomial model allows."""

import numpy as np

from featreport.models.kinds.glm.trouble import DISPERSION_LEVEL, LEAST_DISPERSION
from featreport.models.kinds.kind import Estimate
from featreport.models.submodels import Spread
from featreport.numerics.distributions import chi_squared_p


def spread_of_counts(estimate: Estimate) -> Spread:
    """As for a glm, Pearson's statistic is tested less its part that is linear in the residuals.

    What is left comes from pairs of cases, and has a known variance however sparse the counts.
    """
    response = estimate.response
    assert response.trials is not None
    used = response.full_weights > 0
    y, mu, sizes = response.y[used], estimate.mu[used], response.trials[used]
    copies = response.full_weights[used] / sizes
    if copies.min() < 1:  # such weights count nothing, so only their ratios can matter
        copies = copies / copies.mean()
    cells = copies.sum() * response.equations
    if (df := cells - estimate.solution.rank) <= 0:
        return Spread()
    mu = np.maximum(mu, 1e-100)
    pearson = copies @ (sizes * ((y - mu) ** 2 / mu).sum(axis=1))
    skew = copies @ ((y - mu) / mu).sum(axis=1)
    spread = response.equations * copies @ np.maximum(1 - 1 / sizes, 0) * df / cells
    p_value = chi_squared_p(max(spread + pearson - skew - df, 0), spread)
    is_clear = pearson > LEAST_DISPERSION * df and p_value < DISPERSION_LEVEL
    return Spread(float(pearson / df), bool(is_clear))
