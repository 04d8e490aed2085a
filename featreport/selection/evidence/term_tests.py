"""Each term's test and interval in one model, on rows that had no say in its terms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.kind import Estimate
from featreport.numerics.distributions import critical_value, f_p, ratio
from featreport.selection.evidence.jackknife import cluster_moves
from featreport.selection.paths.training import Training


class TermTest(NamedTuple):
    p_value: float = np.nan
    estimate: float = np.nan  # for a term of one column
    reach: float = np.nan  # half the width of its interval


def tests_of_terms(
    training: Training, terms: Sequence[int], clusters: Ints | None, levels: Mapping[int, float]
) -> dict[int, TermTest]:
    """A term is tested after all that do not contain it. Of aliased terms, the first is kept."""
    pool, containing = training.pool, dict[int, list[int]]()
    for term in terms:
        for within in pool.needs.get(term, np.empty(0, int)).tolist():
            containing.setdefault(within, []).append(term)
    by_model: dict[tuple[int, ...], list[int]] = {}
    for term in terms:
        by_model.setdefault(tuple(containing.get(term, ())), []).append(term)
    values = training.values(pool.columns_of(terms))
    owners = np.repeat(terms, pool.widths[list(terms)])
    if training.intercept:
        values, owners = np.vstack([np.ones(values.shape[1]), values]), np.append(-1, owners)
    tests: dict[int, TermTest] = {}
    for absent, tested in by_model.items():
        kept = ~np.isin(owners, absent)
        tests |= _test_in_model(training, values[kept].T, owners[kept], tested, clusters, levels)
    return tests


def _test_in_model(
    training: Training,
    matrix: Floats,
    owners: Ints,
    tested: list[int],
    clusters: Ints | None,
    levels: Mapping[int, float],
) -> dict[int, TermTest]:
    response, kind = training.response, training.response.kind
    fit = kind.solve(response, matrix)
    solution, left = fit.solution, response.nobs - fit.solution.rank
    if left <= 0:
        return {}
    groups = [np.flatnonzero(owners == term) for term in tested]
    lowest, highest = response.family.mean_range
    is_separated = (
        response.family.is_bounded and np.minimum(fit.mu - lowest, highest - fit.mu).min() < 1e-6
    )
    if response.y.ndim > 1 or is_separated or not fit.is_minimum:
        return dict(
            zip(tested, map(TermTest, _likelihood_ratios(fit, matrix, groups)), strict=True)
        )

    dispersion = max(fit.dispersion, kind.spread_of_counts(fit).excess or 0)
    own_clusters = None if clusters is None else clusters[training.rows]
    robust, df = _robust_covariance(fit, matrix, own_clusters)
    covariances = (solution.unscaled_covariance * dispersion, robust)
    places = np.full(len(owners), -1)
    places[solution.kept] = np.arange(solution.rank)
    tests, df = {}, min(df, left)
    for term, group in zip(tested, groups, strict=True):
        if not len(own := places[group][places[group] >= 0]):
            continue
        coef = fit.estimates[solution.kept[own]]
        parts = [each[np.ix_(own, own)] for each in covariances]
        # The weaker of the two tests holds if either covariance is right.
        sizes = (coef @ np.linalg.pinv(part, hermitian=True) @ coef for part in parts if part.any())
        tests[term] = TermTest(float(f_p(min(sizes, default=np.inf) / len(own), len(own), df)))
        if len(group) == 1:
            unit = training.prepared.problem.unit[training.pool.columns_of([term])[0]]
            reach = critical_value(levels[term], df) * np.sqrt(max(part.item() for part in parts))
            tests[term] = tests[term]._replace(estimate=coef[0] / unit, reach=reach / unit)
    return tests


def _robust_covariance(
    fit: Estimate, matrix: Floats, clusters: Ints | None
) -> tuple[Floats, float]:
    """HC3, or its like for clusters, and the degrees of freedom."""
    response, solution = fit.response, fit.solution
    roots = np.sqrt(np.ones(len(matrix)) if fit.working_weights is None else fit.working_weights)
    basis = solution.whiten(matrix) * roots[:, None]
    residuals = roots * (response.y - fit.mu) / response.family.slope(fit.eta, fit.mu)
    if clusters is None:
        room = np.maximum(1 - np.einsum("ij,ij->i", basis, basis), 1e-6)
        moves, df = basis * (residuals / room)[:, None], np.inf
    else:
        moves, df = cluster_moves(basis, residuals, clusters)
    moves = moves @ solution.inverse.T
    return moves.T @ moves, df


def _likelihood_ratios(fit: Estimate, matrix: Floats, groups: list[Ints]) -> list[float]:
    """Wald's test fails where estimates run to infinity, and this one does not."""
    response = fit.response
    models = response.kind.submodels(response, matrix, fit)
    whole = models.fit(np.arange(matrix.shape[1]))
    deviances, ranks = models.drop_each(whole, groups)
    dispersion = max(fit.dispersion, response.kind.spread_of_counts(fit).excess or 0)
    df = whole.rank - ranks
    statistics = ratio(np.maximum(deviances - whole.deviance, 0), df * dispersion)
    return list(
        np.where(df > 0, f_p(statistics, df, max(response.nobs - matrix.shape[1], 1)), np.nan)
    )
