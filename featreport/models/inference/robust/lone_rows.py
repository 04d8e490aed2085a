"""Rows of leverage 1. Their residuals are 0 by force, so a robust error takes them for exact."""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import spoken
lazy from featreport.models.fit import Fit

LONE_ROW = "Some robust errors are far too small, as a row has leverage 1."
_MOST_SOLVES = 32
_LEAST_SHARE = 0.01  # of an estimate's variance


def rest_on_lone_rows(fit: Fit, rows: Floats | None = None) -> Bools:
    """For each combination of the estimates, or else each coefficient.

    With clusters, the jackknife finds these.
    """
    recipe, solution = fit.covariance.recipe, fit.solution
    pulls = [] if recipe is None or recipe.cluster else fit.total(_pulls, list.__add__)
    if not pulls:
        return np.zeros(len(fit.estimates if rows is None else rows), bool)
    if rows is None:
        own, whole = np.square(pulls).sum(axis=0), solution.spread(solution.unscaled_variances)
    else:
        own, whole = (
            np.square(rows @ np.transpose(pulls)).sum(axis=1),
            solution.quadratic_forms(rows),
        )
    return np.asarray(own > _LEAST_SHARE * whole)


def _pulls(fit: Fit) -> list[Floats]:
    """How such rows move the estimates. Past a few, sums with random signs stand for them."""
    rows = np.flatnonzero(fit.leverages == 1)
    weights = np.random.default_rng(0).choice([-1.0, 1.0], len(rows))
    if fit.working_weights is not None:
        weights *= np.sqrt(fit.working_weights[rows])
    parts = (slice(first, None, _MOST_SOLVES) for first in range(min(len(rows), _MOST_SOLVES)))
    sums = (weights[part] @ fit.design.stored[rows[part]] for part in parts)
    return [fit.solution.solve(each[None])[0] for each in sums]


def caution_of_lone_rows(fit: Fit) -> list[str]:
    is_slope = (fit.coefficient_terms > 0) & ~np.resize(
        fit.design.is_many_levels, len(fit.estimates)
    )
    if not (lone := np.flatnonzero(rest_on_lone_rows(fit) & is_slope)).size:
        return []
    names = spoken([fit.design.columns[column] for column in lone], 4)
    return [f"A row has leverage 1, so the robust errors and tests of {names} are far too bold."]
