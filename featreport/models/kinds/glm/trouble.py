"""What can go wrong in a glm: separation, divergence, a boundary, overdispersion."""

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.glm.likelihood import has_fractional_counts, tries_of
from featreport.models.kinds.kind import Estimate
from featreport.models.kinds.links import EPSILON
from featreport.models.kinds.response import Response
from featreport.models.submodels import Spread
from featreport.numerics.distributions import chi_squared_p
from featreport.numerics.irls import IrlsFit
from featreport.numerics.levels.matrix import Matrix

_EDGE, _ARRIVED, _NEAR = 10 * EPSILON, 1e-9, 0.01  # gaps from the edge of the means' range
# The deviance of one trial whose fitted probability has been driven to the wrong end of its range.
_RUNAWAY = 70
# Less overdispersion than this moves a 5% test to under 6.2%.
LEAST_DISPERSION = 1.1
DISPERSION_LEVEL = 0.02  # the chi-squared tail is a little too thin, so this gives under 0.03


def is_minimum(response: Response, outcome: IrlsFit) -> bool:
    family = response.family
    if not outcome.converged or outcome.halved:
        return False
    if not family.is_bounded or _least_gap(response, outcome) > _EDGE:
        return True
    return not response.total(_count_runaways, outcome.mu)


def _count_runaways(response: Response, mu: Floats) -> int:
    losses = response.family.unit_deviance(response.y, mu)[response.full_weights > 0]
    return int(np.count_nonzero(~(losses < _RUNAWAY)))


def has_run_away(response: Response, outcome: IrlsFit) -> bool:
    """With every mean stuck at an edge, the deviance stops changing, which can pass for settled."""
    if not response.family.is_bounded or _least_gap(response, outcome) >= _EDGE:
        return False
    at_edge, wrong = response.total(_count_at_edge, outcome.mu)
    return bool(2 * at_edge > response.nobs and wrong)


def _count_at_edge(response: Response, mu: Floats) -> Ints:
    at_edge = (_gap(response, mu) < _EDGE) & (response.full_weights > 0)
    return np.array([at_edge.sum(), np.sum(abs(response.y - mu)[at_edge] > 1e-3)])


def _least_gap(response: Response, outcome: IrlsFit) -> float:
    return float(_gap(response, np.array([outcome.mu.min(), outcome.mu.max()])).min())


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
    least = _least_gap(response, outcome)
    if least < _EDGE:  # R says so only for binomial and poisson, not their quasi forms
        is_rate = family.mean_range[1] == np.inf
        what = "rates numerically 0" if is_rate else "probabilities numerically 0 or 1"
        messages.append(f"glm.fit: fitted {what} occurred")
    if has_run_away(response, outcome):
        return [
            *messages,
            "the iteration diverged, so these are not the best estimates; try start= with zeros",
        ]
    # R is silent when the deviance settles while means still race to the edge of their range.
    may_race = least < _NEAR and (outcome.converged or least < _EDGE)
    steps = (outcome.mu, outcome.previous_mu, outcome.working_weights)
    if (may_race and response.total(_count_racing, *steps)) or (
        least < _ARRIVED
        and not outcome.halved
        and _alone_set_a_coefficient(response, matrix, outcome)
    ):
        messages.append(
            "separation: some rows are predicted perfectly, so some estimates are really "
            "infinite, and their standard errors and p-values mean nothing"
        )
    return messages


def _count_racing(response: Response, mu: Floats, earlier: Floats, weights: Floats) -> int:
    gap = _gap(response, mu)
    return int(
        np.count_nonzero((gap < _NEAR) & (gap < 0.6 * _gap(response, earlier)) & (weights > 0))
    )


def _alone_set_a_coefficient(response: Response, matrix: Matrix, outcome: IrlsFit) -> bool:
    """Means that have reached the edge no longer race, however long the iteration runs."""
    weights = response.each(_yet_to_arrive, outcome.mu)
    if response.total(_count_set, weights) == response.nobs:
        return False
    return response.regress(matrix, weights, weights, 1e-11).rank < outcome.solution.rank


def _yet_to_arrive(response: Response, mu: Floats) -> Floats:
    arrived = (_gap(response, mu) < _ARRIVED) & (abs(response.y - mu) < _ARRIVED)
    return np.asarray((response.full_weights > 0) & ~arrived, float)


def _count_set(_: Response, marks: Floats) -> int:
    return int(np.count_nonzero(marks))


def spread_of_counts(estimate: Estimate) -> Spread:
    """Pearson's statistic is tested less its part that follows the residuals' sum.

    What is left has nearly a chi-squared variance, however sparse the counts.
    """
    response = estimate.response
    # The weights of whole counts repeat rows; those of rates are exposures.
    are_rates = not response.family.is_binomial and has_fractional_counts(response)
    *sums, fractions = response.total(_pearson_sums, estimate.mu, are_rates)
    # Weights under 1 count nothing, so only their ratios can matter.
    rows, pearson, skew, spread = np.divide(sums, sums[0] / response.nobs if fractions else 1)
    if (df := rows - estimate.solution.rank) <= 1e-9 * rows:
        return Spread()
    spread *= df / rows
    statistic = max(spread + pearson - skew - df, 0)
    p_value = chi_squared_p(statistic, spread)
    is_clear = pearson > LEAST_DISPERSION * df and p_value < DISPERSION_LEVEL
    return Spread(float(pearson / df), bool(is_clear), (statistic, spread, p_value))


def _pearson_sums(response: Response, mu: Floats, are_rates: bool) -> Floats:
    family, y, weights = response.family, response.y, response.full_weights
    sizes = tries_of(response) if family.is_binomial else weights if are_rates else np.ones(len(y))
    used = weights > 0
    y, mu, sizes, copies = y[used], mu[used], sizes[used], weights[used] / sizes[used]
    variance = family.variance(mu)
    pearson = copies @ (sizes * (y - mu) ** 2 / variance)
    skew = copies @ ((1 - 2 * mu * family.is_binomial) * (y - mu) / variance)
    spread = copies @ np.maximum(1 - family.is_binomial / sizes, 0)
    return np.array([copies.sum(), pearson, skew, spread, np.count_nonzero(copies < 1)])
