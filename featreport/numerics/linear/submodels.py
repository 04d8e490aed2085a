"""Least-squares fits of some of a design's columns, from its triangular factor alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.linear.least_squares import solve_columns

# A column this many tolerances clear of being aliased is not aliased in any order of the columns.
_CLEAR = 100


class LinearSubmodel(NamedTuple):
    columns: Ints
    deviance: float
    rank: int


class Fitted(Protocol):
    @property
    def columns(self) -> Ints: ...
    @property
    def deviance(self) -> float: ...
    @property
    def rank(self) -> int: ...


@dataclass(frozen=True, eq=False)
class LinearSubmodels:
    factor: Floats  # of the weighted design, with the response as its last column
    tolerance: float

    def fit(self, columns: Ints) -> LinearSubmodel:
        solution = solve_columns(self.factor, columns, self.tolerance)
        return LinearSubmodel(columns, solution.rss, solution.rank)

    def drop_each(self, base: Fitted, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank without each group of the base's columns in turn."""
        size = len(base.columns)
        if 0 < size == base.rank:
            solution = solve_columns(self.factor, base.columns, self.tolerance)
            root = solution.inverse * np.linalg.norm(solution.triangle, axis=0)[:, None]
            if abs(root).max() * self.tolerance * _CLEAR < 1:
                # The rows of the inverse span what their columns alone contribute.
                effects = solution.effects
                single = (root @ effects) ** 2 / np.einsum("ij,ij->i", root, root)
                place = np.zeros(self.factor.shape[1], np.intp)
                place[base.columns] = np.arange(size)
                costs = [
                    single[place[group[0]]]
                    if len(group) == 1
                    else np.sum((effects @ np.linalg.qr(root[place[group]].T)[0]) ** 2)
                    for group in groups
                ]
                return base.deviance + np.array(costs), size - np.array([*map(len, groups)])
        fits = [self.fit(base.columns[~np.isin(base.columns, group)]) for group in groups]
        return np.array([fit.deviance for fit in fits]), np.array([fit.rank for fit in fits])

    def add_each(self, base: Fitted, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank with each group of further columns in turn."""
        deviances, ranks = np.zeros(len(groups)), np.full(len(groups), base.rank + 1)
        sound = len(base.columns) == base.rank < len(self.factor) - 1
        quick = np.array([sound and len(group) == 1 for group in groups])
        if quick.any():
            block = self.factor[:, np.concatenate([*compress(groups, quick), [-1]])]
            basis = np.linalg.qr(self.factor[:, base.columns])[0]
            rest = block - basis @ (basis.T @ block)
            squares = np.einsum("ij,ij->j", rest, rest)[:-1]
            clear = squares > (self.tolerance * _CLEAR * np.linalg.norm(block[:, :-1], axis=0)) ** 2
            new, residual = rest[:, :-1][:, clear], rest[:, -1:]
            quick[quick] = clear
            left = residual - new * (residual.T @ new / squares[clear])
            deviances[quick] = np.einsum("ij,ij->j", left, left)
        for at in np.flatnonzero(~quick).tolist():
            _, deviances[at], ranks[at] = self.fit(np.concatenate([base.columns, groups[at]]))
        return deviances, ranks
