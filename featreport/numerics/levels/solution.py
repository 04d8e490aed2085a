"""The solution of a regression whose levels were eliminated."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.blocks import map_blocks
from featreport.numerics.levels.matrix import LevelMatrix, Matrix, as_array
from featreport.numerics.linear.least_squares import (
    MAX_COEFFICIENTS,
    Solution,
    triangularise,
)

_BLOCK_CELLS = 2**22
_FEWEST_BLOCK_COLUMNS = 4


class LevelSolution(Solution):
    """With the levels' dummies put first, the factor R is

        [ √sizes   √sizes means ]
        [   0      inner's own  ]

    and that R, in the columns' true order, is what whitens here. `effects` are in R's order, but
    only each term's sum of their squares is R's. Nothing as large as the levels squared is formed,
    unless `triangle`, `inverse` or `unscaled_covariance` is asked for.
    """

    levels: Ints  # the columns of the largest factor that are not aliased
    others: Ints  # the rest that are not
    roots: Floats  # of those levels' weights
    means: Any  # of the others, in those levels
    inner: Solution  # of the others, within those levels
    name: str

    def __init__(self, **parts: object) -> None:
        vars(self).update(parts)

    def __repr__(self) -> str:
        return f"<LevelSolution of rank {self.rank}>"

    @cached_property
    def at_levels(self) -> Ints:
        """Their places among the kept columns."""
        return np.searchsorted(self.kept, self.levels)

    @cached_property
    def at_others(self) -> Ints:
        return np.searchsorted(self.kept, self.others)

    @property
    def pivots(self) -> Floats:
        extremes = [self.roots.min(), self.roots.max()] if len(self.roots) else []
        return np.concatenate([self.inner.pivots, extremes])

    def whiten(self, matrix: Matrix) -> Floats:
        rows = as_array(matrix)
        whitened, own = np.empty((len(rows), self.rank)), rows[:, self.levels]
        whitened[:, self.at_levels] = own / self.roots
        whitened[:, self.at_others] = (rows[:, self.others] - own @ self.means) @ self.inner.inverse
        return whitened

    def unwhiten(self, directions: Floats) -> Floats:
        own = (directions[self.at_levels].T / self.roots).T
        return self._coefficients(self.inner.inverse @ directions[self.at_others], own)

    def _coefficients(self, others: Floats, level_means: Floats | float = 0.0) -> Floats:
        coef = np.zeros((len(self.coef), *others.shape[1:]))
        coef[self.others], coef[self.levels] = others, level_means - self.means @ others
        return coef

    def axes(self, rows: int) -> Iterator[tuple[slice, Floats]]:
        """The whitened coordinates of the other columns, so few at a time that this many rows of
        them stay small: which ones, and the coefficients that give them."""
        step = max(_FEWEST_BLOCK_COLUMNS, _BLOCK_CELLS // max(rows, len(self.coef)))
        for start in range(0, len(self.others), step):
            some = slice(start, start + step)
            yield some, self._coefficients(self.inner.inverse[:, some])

    def of_levels(self, values: Floats) -> Floats:
        """Coefficients that are these for the levels, and 0 for the other columns."""
        coef = np.zeros(len(self.coef))
        coef[self.levels] = values
        return coef

    def quadratic_forms(self, matrix: Matrix) -> Floats:
        if not isinstance(matrix, LevelMatrix):
            return super().quadratic_forms(matrix)
        forms = matrix @ self.of_levels(self.roots**-2.0)
        for _, coef in self.axes(len(matrix)):
            whitened = matrix @ coef
            forms += np.einsum("ij,ij->i", whitened, whitened)
        return forms

    @cached_property
    def unscaled_variances(self) -> Floats:
        inverse = np.ascontiguousarray(self.inner.inverse)

        def work(levels: slice) -> Floats:
            whitened = self.means[levels] @ inverse
            return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

        blocks = map_blocks(work, len(self.levels), _BLOCK_CELLS // 8 // (len(inverse) + 1))
        variances = self.of_levels(self.roots**-2.0 + np.concatenate([np.empty(0), *blocks]))
        variances[self.others] = np.einsum("ij,ij->i", inverse, inverse)
        return variances[self.kept]

    def check_square(self) -> None:
        if self.rank > MAX_COEFFICIENTS:
            raise FeatreportError(
                f"This needs the covariance of every pair of coefficients. With the levels of "
                f"{self.name} there are {self.rank:,} coefficients, and the limit for that is "
                f"{MAX_COEFFICIENTS:,}. Standard errors, predict() and hypothesis() do without it."
            )

    @cached_property
    def triangle(self) -> Floats:
        self.check_square()
        factor = np.zeros((self.rank, self.rank))
        factor[self.at_levels, self.at_levels] = self.roots
        means = self.means @ np.eye(len(self.others))
        factor[np.ix_(self.at_levels, self.at_others)] = means * self.roots[:, None]
        factor[np.ix_(self.at_others, self.at_others)] = self.inner.triangle
        return factor

    @cached_property
    def inverse(self) -> Floats:
        self.check_square()
        return self.unwhiten(np.eye(self.rank))[self.kept]

    def in_order(self) -> Solution:
        triangle = triangularise(self.triangle.copy())
        return Solution(self.coef, self.kept, triangle, triangle @ self.coef[self.kept], self.rss)
