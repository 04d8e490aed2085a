"""The middle of a sandwich covariance, kept as the totals that it is the cross-product of."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.levels.matrix import LevelMatrix, indicators
from featreport.numerics.levels.solution import LevelSolution

_MOST_KEPT_CELLS = 2**25
_MOST_LINKED_LEVELS = 3_000  # for which a dense square is quick to factorise
SINGULAR = 1e-13  # a variance below this share of the largest is none


class _Way(NamedTuple):
    """The total of each cluster's scores, for the columns of numbers and for the coded ones."""

    scale: float
    numbers: Floats
    dummies: Any  # sparse, and as wide as the matrix


@dataclass(frozen=True, eq=False)
class LevelMiddle:
    """Stands for a square matrix over the solution's whitened coordinates."""

    solution: LevelSolution
    places: Ints  # of the columns of numbers
    ways: tuple[_Way, ...]

    @classmethod
    def of(
        cls,
        solution: LevelSolution,
        matrix: LevelMatrix,
        pulls: Floats,
        clusters: list[tuple[float, Ints]],
    ) -> LevelMiddle:
        """A row's score is its pull times its columns. Each way to cluster has a multiple."""
        ways, dummies = [], matrix.dummies()
        for scale, codes in clusters:
            count = int(codes.max()) + 1
            numbers = [np.bincount(codes, column * pulls, count) for column in matrix.numbers.T]
            members = indicators(codes, count, pulls).T.tocsr()
            ways.append(_Way(scale, np.reshape(numbers, (-1, count)).T, members @ dummies))
        return cls(solution, matrix.places, tuple(ways))

    def _applied(self, coef: Floats) -> Floats:
        """This matrix times the whitened directions that have these coefficients."""
        products = np.zeros_like(coef)
        for scale, numbers, dummies in self.ways:
            totals = dummies @ coef
            totals += numbers @ coef[self.places]
            totals *= scale
            products += dummies.T @ totals
            products[self.places] += numbers.T @ totals
        return self.solution.whiten(products.T).T

    @property
    def _clusters(self) -> int:
        return max(len(way.numbers) for way in self.ways)

    @cached_property
    def _border(self) -> Floats | None:
        """The columns for the coordinates that are not levels', if they are few enough to keep."""
        solution = self.solution
        if solution.rank * len(solution.others) > _MOST_KEPT_CELLS:
            return None
        blocks = (self._applied(coef) for _, coef in solution.axes(self._clusters))
        return np.hstack([np.empty((solution.rank, 0)), *blocks])

    def _border_blocks(self, rows: int) -> Iterator[tuple[Floats, Floats]]:
        for some, coef in self.solution.axes(max(rows, self._clusters)):
            yield coef, self._applied(coef) if self._border is None else self._border[:, some]

    @cached_property
    def _level_totals(self) -> list[tuple[float, Any]]:
        levels, roots = self.solution.levels, self.solution.roots
        return [(way.scale, (way.dummies[:, levels] / roots).tocsr()) for way in self.ways]

    @cached_property
    def _level_diagonal(self) -> Floats:
        return np.sum([scale * (each**2).sum(axis=0) for scale, each in self._level_totals], axis=0)

    @property
    def largest(self) -> float:
        """The size of its largest element, or at least of the levels'."""
        border = 0 if self._border is None else abs(self._border).max(initial=0)
        return float(max(abs(self._level_diagonal).max(), border))

    def __matmul__(self, directions: Floats) -> Floats:
        solution = self.solution
        if self._border is None:
            parts = np.array_split(directions, directions.shape[1] // 8 + 1, axis=1)
            return np.hstack([self._applied(solution.unwhiten(part)) for part in parts])
        own, product = directions[solution.at_levels], self._border @ directions[solution.at_others]
        product[solution.at_others] += self._border[solution.at_levels].T @ own
        for scale, each in self._level_totals:
            is_tall = each.shape[0] > each.shape[1]  # the order with the smaller intermediate
            found = (each.T @ each) @ own if is_tall else each.T @ (each @ own)
            product[solution.at_levels] += scale * found
        return product

    def variances(self, combine: Callable[[Floats], Floats], rows: int) -> Floats:
        """Of the combinations of coefficients that `combine` makes. Each may take in just one level
        of the largest factor, so the levels' covariances with each other are never needed."""
        solution = self.solution
        found = combine(solution.of_levels(self._level_diagonal / solution.roots**2))
        twice = np.ones((solution.rank, 1))
        twice[solution.at_levels] = 2
        for coef, block in self._border_blocks(rows):
            found += np.einsum("ij,ij->i", combine(coef), combine(solution.unwhiten(block * twice)))
        # With nothing subtracted, only rounding can be negative.
        return found if any(way.scale < 0 for way in self.ways) else np.maximum(found, 0)

    def standardised(self, directions: Floats) -> Floats | None:
        """Directions times an inverse root of this matrix. None if it is singular or too large."""
        solution, floor = self.solution, SINGULAR * self.largest
        if self._border is None or not self._level_diagonal.min() > floor:
            return None
        both = np.hstack([self._border, directions])
        top: Floats | None
        if all(np.diff(each.indptr).max() <= 1 for _, each in self._level_totals):
            top = both[solution.at_levels] / np.sqrt(self._level_diagonal)[:, None]
        elif len(solution.levels) <= _MOST_LINKED_LEVELS:
            square = np.sum([s * (each.T @ each).toarray() for s, each in self._level_totals], 0)
            top = _over_root(square, both[solution.at_levels], floor)
        else:
            top = None
        if top is None:
            return None
        count = len(solution.others)
        rest = both[solution.at_others] - top[:, :count].T @ top
        bottom = _over_root(rest[:, :count], rest[:, count:], floor)
        return None if bottom is None else np.vstack([top[:, count:], bottom])


def _over_root(square: Floats, columns: Floats, floor: float) -> Floats | None:
    variances, axes = np.linalg.eigh(square)
    return (axes / np.sqrt(variances)).T @ columns if (variances > floor).all() else None
