"""What can go wrong in a glm: separation, divergence, a boundary, overdispersion."""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.models.kinds.glm.likelihood import has_fractional_counts, tries_of
from featreport.models.kinds.kind import Estimate
from featreport.models.kinds.links import EPSILON
from featreport.models.kinds.response import Response
from featreport.models.submodels import Spread
from featreport.numerics.distributions import chi_squared_p
from featreport.numerics.irls import IrlsFit
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.regression import regress

_EDGE = 10 * EPSILON
# The deviance of one trial whose fitted probability has been driven to the wrong end of its range.
_RUNAWAY = 70
# Less overdispersion than this moves a 5% test to under 6.2%.
LEAST_DISPERSION = 1.1
DISPERSION_LEVEL = 0.02  # the chi-squared tail is a little too thin, so this gives under 0.03


def is_minimum(response: Response, outcome: IrlsFit) -> bool:
    family = response.family
    if not outcome.converged or outcome.halved:
        return False
    if not family.is_bounded or _gap(response, outcome.mu).min() > _EDGE:
        return True
    losses = family.unit_deviance(response.y, outcome.mu)[response.full_weights > 0]
    return bool(losses.max() < _RUNAWAY)


def has_run_away(response: Response, outcome: IrlsFit) -> bool:
    """With every mean stuck at an edge, the deviance stops changing, which can pass for settled."""
    if not response.family.is_bounded:
        return False
    at_edge = (_gap(response, outcome.mu) < _EDGE) & (response.full_weights > 0)
    is_wrong = abs(response.y - outcome.mu)[at_edge] > 1e-3
    return bool(2 * at_edge.sum() > response.nobs and is_wrong.any())


def _gap(response: Response, mu: Floats) -> Floats:
    """From each mean to the edge of its range."""
    return np.minimum(mu, response.family.mean_range[1] - mu)


def warnings_of(response: Response, matrix: Matrix, outcome: IrlsFit) -> list[str]:
    family, messages = response.family, []
    if has_fractional_counts(response):
        quasi = "quasibinomial" if family.is_binomial else "quasipoisson"
        messages.append(f"non-integer counts in a {family.name} glm; consider {quasi}")
    if not outcome.converged:
        messages.append("glm.fit: algorithm did not converge")
    if outcome.halved:
        messages.append("glm.fit: algorithm stopped at boundary value")
    if not family.is_bounded:
        return messages
    gap, used = _gap(response, outcome.mu), response.full_weights > 0
    if gap.min() < _EDGE:  # R says so only for binomial and poisson, not their quasi forms
        is_rate = family.mean_range[1] == np.inf
        what = "rates numerically 0" if is_rate else "probabilities numerically 0 or 1"
        messages.append(f"glm.fit: fitted {what} occurred")
    if has_run_away(response, outcome):
        return [
            *messages,
            "the iteration diverged, so these are not the best estimates; try start= with zeros",
        ]
    # R is silent when the deviance settles while means still race to the edge of their range.
    earlier_gap = _gap(response, outcome.previous_mu)
    racing = (gap < 0.01) & (gap < 0.6 * earlier_gap) & (outcome.working_weights > 0)
    arrived = used & (gap < 1e-9) & (abs(response.y - outcome.mu) < 1e-9)
    if (racing.any() and (outcome.converged or gap.min() < _EDGE)) or (
        not outcome.halved and _alone_set_a_coefficient(arrived, used, matrix, outcome)
    ):
        messages.append(
            "separation: some rows are predicted perfectly, so some estimates are really "
            "infinite, and their standard errors and p-values mean nothing"
        )
    return messages


def _alone_set_a_coefficient(rows: Bools, used: Bools, matrix: Matrix, outcome: IrlsFit) -> bool:
    """Means that have reached the edge no longer race, however long the iteration runs."""
    if not rows.any():
        return False
    rest = regress(matrix, np.zeros(len(matrix)), (used & ~rows).astype(float), 1e-11)
    return rest.rank < outcome.solution.rank


def spread_of_counts(estimate: Estimate) -> Spread:
    """Pearson's statistic is tested less its part that follows the residuals' sum.

    What is left has nearly a chi-squared variance, however sparse the counts.
    """
    response, family = estimate.response, estimate.response.family
    y, mu, weights = response.y, estimate.mu, response.full_weights
    if family.is_binomial:
        sizes = tries_of(response)
    else:  # the weights of whole counts repeat rows; those of rates are exposures
        sizes = weights if has_fractional_counts(response) else np.ones(len(y))
    used = weights > 0
    y, mu, sizes, copies = y[used], mu[used], sizes[used], weights[used] / sizes[used]
    if copies.min() < 1:  # such weights count nothing, so only their ratios can matter
        copies = copies / copies.mean()
    rows, variance = copies.sum(), family.variance(mu)
    if (df := rows - estimate.solution.rank) <= 0:
        return Spread()
    pearson = copies @ (sizes * (y - mu) ** 2 / variance)
    skew = copies @ ((1 - 2 * mu * family.is_binomial) * (y - mu) / variance)
    spread = copies @ np.maximum(1 - family.is_binomial / sizes, 0) * df / rows
    p_value = chi_squared_p(max(spread + pearson - skew - df, 0), spread)
    is_clear = pearson > LEAST_DISPERSION * df and p_value < DISPERSION_LEVEL
    return Spread(float(pearson / df), bool(is_clear))
