"""The jackknife of a fit whose factors have too many levels to write out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import rq, solve_triangular

from featreport.core.arrays import Floats, Ints
from featreport.models.inference.covariance import Partial
from featreport.models.inference.robust.clusters import (
    ENOUGH_EFFECTIVE_CLUSTERS,
    jackknife,
    why_too_few,
)
from featreport.numerics.levels.matrix import LevelMatrix
from featreport.numerics.levels.solution import LevelSolution
from featreport.numerics.linear.least_squares import Solution
lazy from featreport.models.fit import Fit

_MOST_BASIS_CELLS = 2**26


@dataclass(frozen=True, eq=False)
class _Cells:
    """The rows that share a cluster and a level of the largest factor."""

    codes: Ints
    levels: Ints  # each cell's, counted from 1; 0 where the level has no coefficient
    sizes: Floats
    shares: Floats  # of its level's weight

    @classmethod
    def of(cls, levels: Ints, clusters: Ints, root: Floats) -> _Cells:
        codes, found = pd.factorize(levels * (clusters.max() + 1) + clusters)
        owners, sizes = found // (clusters.max() + 1), np.bincount(codes, root**2)
        return cls(codes, owners, sizes, sizes / np.bincount(owners, sizes)[owners])

    @property
    def fewest_clusters(self) -> float:
        """That any level rests on, counted as clusters of equal weight."""
        return float(1 / np.bincount(self.levels, self.shares**2).max())

    def without_levels(self, columns: Floats, root: Floats) -> Floats:
        """Weighted columns times (I - H)^-½, where H is the levels' part of each cluster's hat
        matrix. Leaving a cluster out of these is then leaving it out of the whole model."""
        is_shared = (self.levels > 0) & (self.shares < 1 - 1e-8)
        if not is_shared.any():
            return columns
        growth = ((1 - self.shares * is_shared) ** -0.5 - 1) / self.sizes
        means = [np.bincount(self.codes, root * each) * growth for each in columns.T]
        return np.asarray(columns + np.transpose(means)[self.codes] * root[:, None])


def partial_jackknife(
    fit: Fit, matrix: LevelMatrix, root: Floats, errors: Floats, groupings: Mapping[str, Ints]
) -> Partial | None:
    """For the coefficients outside the largest factor. None if the usual tests are sound.

    If other factors are large too, they are held fixed while a cluster is left out.
    """
    solution = fit.solution
    assert isinstance(solution, LevelSolution)
    chosen = np.ones(len(solution.others), bool)
    if len(matrix) * len(chosen) > _MOST_BASIS_CELLS:
        chosen = np.isin(solution.others, matrix.places)
    inverse, axes = np.empty((0, 0)), np.empty((0, len(chosen)))
    if chosen.any():
        inverse, axes = rq(solution.inner.inverse[chosen], mode="economic")
    directions = np.zeros((solution.rank, len(axes)))
    directions[solution.at_others] = axes.T
    basis = matrix @ solution.unwhiten(directions)
    basis *= root[:, None]
    columns = solution.others[chosen]
    triangle = solve_triangular(inverse, np.eye(len(axes)))
    coef = solution.coef[columns]
    part = Solution(coef, np.arange(len(coef)), triangle, triangle @ coef, solution.rss)

    levels = (matrix @ solution.of_levels(np.arange(len(solution.levels)) + 1.0)).astype(np.intp)
    cells = {name: _Cells.of(levels, codes, root) for name, codes in groupings.items()}
    # With the levels in the model, the intercept is only the first of them.
    doubt = why_too_few(basis, inverse[fit.design.assign[columns] > 0], groupings)
    for name, each in cells.items():
        if not doubt and each.fewest_clusters < ENOUGH_EFFECTIVE_CLUSTERS:
            doubt = (
                f"The clustered standard errors of the levels of {matrix.name} may be too small: "
                f"some levels rest on few clusters of {name}."
            )
    if not doubt:
        return None
    ways = (
        (each.without_levels(basis, root), each.without_levels(errors[:, None], root)[:, 0], codes)
        for each, codes in zip(cells.values(), groupings.values(), strict=True)
    )
    found = jackknife(part, ways, doubt)
    return Partial(solution, np.nan, found.df, found.name, doubt=doubt, part=found, columns=columns)
