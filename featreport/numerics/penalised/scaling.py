"""Coordinates in which each group is orthonormal on a training set."""

from collections.abc import Callable

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.penalised.cross_products import CrossProducts
from featreport.numerics.penalised.problem import Problem

_CONSTANT = 1e-15  # a spread this small beside the mean is rounding
_ALIASED = 1e-12  # an eigenvalue of a group's correlations


class Scaling:
    """A group keeps its number of columns: constant and aliased directions become zeros."""

    def __init__(
        self,
        problem: Problem,
        means: Floats,
        variances: Floats,
        covariance: Callable[[Ints], Floats],
    ) -> None:
        self._problem = problem
        self.centre = means * problem.intercept
        noise = _CONSTANT * (abs(means) + abs(problem.origin / problem.unit))
        variances = np.where(variances > noise**2, variances, 0)
        # glmnet scales a lone column by its spread about the mean, even without an intercept.
        is_block = problem.widths > 1
        is_block[0] = problem.widths[0] > 0
        uncentred = means - self.centre
        variances += is_block[problem.group_of] * uncentred**2
        self._scale = (variances > 0) / np.sqrt(np.where(variances > 0, variances, 1))
        self.ranks = np.bincount(problem.group_of, variances > 0, len(is_block)).astype(float)
        self._rotations: dict[int, Floats] = {}
        for group in np.flatnonzero(problem.widths > 1).tolist():
            columns = problem.members(np.array([group]))
            moments = covariance(columns) + np.outer(uncentred[columns], uncentred[columns])
            scale = self._scale[columns]
            values, vectors = np.linalg.eigh(moments * scale * scale[:, None])
            kept = values > _ALIASED
            self._rotations[group] = vectors * kept / np.sqrt(np.where(kept, values, 1))
            self.ranks[group] = kept.sum()

    @classmethod
    def from_products(cls, problem: Problem, products: CrossProducts) -> Scaling:
        def covariance(columns: Ints) -> Floats:
            return products.sums[np.ix_(columns, columns)] / products.weight

        variances = products.sums.diagonal()[:-1] / products.weight
        return cls(problem, products.means[:-1], variances, covariance)

    @classmethod
    def from_rows(cls, problem: Problem, rows: Ints, shares: Floats) -> Scaling:
        """`shares` are the weights of `rows`, and sum to 1."""
        x, spread = problem.columns, np.bincount(rows, shares, len(problem.y))
        means = x @ spread
        variances = np.einsum("ji,ji,i->j", x, x, spread) - means**2
        doubtful = np.flatnonzero(variances < 1e-3 * means**2)  # digits cancelled
        part = problem.take(doubtful, rows)
        part -= part[:, :1].copy()
        variances[doubtful] = (part - (part @ shares)[:, None]) ** 2 @ shares

        def covariance(columns: Ints) -> Floats:
            return CrossProducts.of(problem.take(columns, rows), shares).sums

        return cls(problem, means, variances, covariance)

    def standardise(self, values: Floats, groups: Ints) -> Floats:
        """In place, for a matrix with a row for each column of `groups`: data, or its products."""
        values *= self._scale[self._problem.members(groups), None]
        for place, rotation in self._blocks(groups):
            values[place] = rotation.T @ values[place]
        return values

    def restore(self, coefs: Floats, groups: Ints) -> Floats:
        """Rows of coefficients for the standardised columns, as those of `problem.columns`."""
        coefs = coefs.copy()
        for place, rotation in self._blocks(groups):
            coefs[:, place] = coefs[:, place] @ rotation.T
        return coefs * self._scale[self._problem.members(groups)]

    def _blocks(self, groups: Ints) -> list[tuple[slice, Floats]]:
        widths = self._problem.widths[groups]
        ends = np.cumsum(widths)
        return [
            (slice(ends[i] - widths[i], ends[i]), self._rotations[groups[i]])
            for i in np.flatnonzero(widths > 1)
        ]
