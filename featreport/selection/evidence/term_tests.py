"""Each term's test and interval in one model, on rows that had no say in its terms."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.kind import Estimate
from featreport.numerics.distributions import critical_value, f_p, ratio
from featreport.selection.paths.training import Training

_IMPUTATION_ROUNDS = 10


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
    values, owners = (
        _filled(training, pool.columns_of(terms)),
        np.repeat(terms, pool.widths[list(terms)]),
    )
    if training.intercept:
        values, owners = np.vstack([np.ones(values.shape[1]), values]), np.append(-1, owners)
    tests: dict[int, TermTest] = {}
    for absent, tested in by_model.items():
        kept = ~np.isin(owners, absent)
        tests |= _test_in_model(training, values[kept].T, owners[kept], tested, clusters, levels)
    return tests


def _filled(training: Training, columns: Ints) -> Floats:
    """Gaps filled from the other columns. A mean would let a neighbour pass for the true term."""
    values = training.values(columns)
    if not training.pool.has_gaps or len(columns) < 2:
        return values
    gaps = np.isnan(training.pool.raw(columns))[:, training.rows]
    centre, spread = values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True)
    standard = (values - centre) / np.where(spread > 0, spread, 1)
    for _ in range(_IMPUTATION_ROUNDS):
        precision = np.linalg.inv(standard @ standard.T + np.eye(len(columns)))
        for row in np.flatnonzero(gaps.any(axis=1)):
            at = np.flatnonzero(gaps[row])
            standard[row, at] -= precision[row] @ standard[:, at] / precision[row, row]
    return np.asarray(standard * spread + centre)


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
    robust, df = _robust_covariance(
        fit, matrix, None if clusters is None else clusters[training.rows]
    )
    covariances, places = (
        (solution.unscaled_covariance * dispersion, robust),
        np.full(len(owners), -1),
    )
    places[solution.kept] = np.arange(solution.rank)
    tests, df = {}, min(df, left)
    for term, group in zip(tested, groups, strict=True):
        if not len(own := places[group][places[group] >= 0]):
            continue
        coef, parts = (
            fit.estimates[solution.kept[own]],
            [each[np.ix_(own, own)] for each in covariances],
        )
        # The weaker of the two tests holds if either covariance is right.
        statistic = (
            min(coef @ np.linalg.pinv(part, hermitian=True) @ coef for part in parts if part.any())
            if parts[0].any()
            else np.inf
        )
        test = TermTest(float(f_p(statistic / len(own), len(own), df)))
        if len(group) == 1:
            error = np.sqrt(max(part.item() for part in parts))
            unit = training.prepared.problem.unit[training.pool.columns_of([term])[0]]
            test = test._replace(
                estimate=coef[0] / unit, reach=critical_value(levels[term], df) * error / unit
            )
        tests[term] = test
    return tests


def _robust_covariance(fit: Estimate, matrix: Floats, clusters: Ints | None) -> tuple[Floats, int]:
    """HC3, or its like for clusters, and the degrees of freedom."""
    response, solution = fit.response, fit.solution
    weights = np.ones(len(matrix)) if fit.working_weights is None else fit.working_weights
    moves = solution.whiten(matrix)
    room = 1 - weights * np.einsum("ij,ij->i", moves, moves)
    working = (response.y - fit.mu) / response.family.slope(fit.eta, fit.mu)
    moves *= (weights * working / np.maximum(room, 1e-6))[:, None]
    if clusters is not None:
        names, places = np.unique(clusters, return_inverse=True)
        summed = np.zeros((len(names), solution.rank))
        np.add.at(summed, places, moves)
        moves = summed * len(names) / max(len(names) - 1, 1)
    moves = moves @ solution.inverse.T
    return moves.T @ moves, len(moves) - 1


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
