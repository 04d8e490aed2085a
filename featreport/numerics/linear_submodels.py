"""Least-squares fits of some of a design's columns, from its triangular factor alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqrf, dtrtri

from featreport.arrays import Floats, Ints

# A column this many tolerances clear of being aliased is not aliased in any order of the columns.
_CLEAR = 100


class LinearSubmodel(NamedTuple):
    columns: Ints
    deviance: float
    rank: int


@dataclass(frozen=True, eq=False)
class LinearSubmodels:
    factor: Floats  # of the weighted design, with the response as its last column
    tolerance: float

    def fit(self, columns: Ints) -> LinearSubmodel:
        """As R fits them: in order, a column with almost nothing of its own left is passed over."""
        rest, rank = self.factor[:, np.append(columns, -1)], 0
        least = self.tolerance * np.linalg.norm(rest[:, :-1], axis=0)
        while len(rest) and len(least):
            packed = dgeqrf(rest)[0]
            diagonal = abs(packed.diagonal()[: len(least)])
            aliased = diagonal <= least[: len(diagonal)]
            sound = int(aliased.argmax()) if aliased.any() else len(diagonal)
            if sound == len(least):
                residual = packed[sound, sound] if sound < len(packed) else 0.0
                return LinearSubmodel(columns, float(residual**2), rank + sound)
            rest, least, rank = (
                np.triu(packed)[sound:, sound + 1 :],
                least[sound + 1 :],
                rank + sound,
            )
        return LinearSubmodel(columns, float(np.sum(rest[:, -1:] ** 2)), rank)

    def drop_each(self, base: LinearSubmodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank without each group of the base's columns in turn."""
        size = len(base.columns)
        if 0 < size == base.rank:
            triangle = np.triu(dgeqrf(self.factor[:, np.append(base.columns, -1)])[0][:size])
            root = dtrtri(triangle[:, :-1] / np.linalg.norm(triangle[:, :-1], axis=0))[0]
            if abs(root).max() * self.tolerance * _CLEAR < 1:
                # The rows of the inverse span what their columns alone contribute.
                effects = triangle[:, -1]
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

    def add_each(self, base: LinearSubmodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank with each group of further columns in turn."""
        deviances, ranks = np.zeros(len(groups)), np.full(len(groups), base.rank + 1)
        quick = np.array([len(group) == 1 and base.rank == len(base.columns) for group in groups])
        if quick.any():
            block = self.factor[:, [*(groups[at][0] for at in quick.nonzero()[0]), -1]]
            basis = np.linalg.qr(self.factor[:, base.columns])[0]
            rest = block - basis @ (basis.T @ block)
            squares = np.einsum("ij,ij->j", rest, rest)[:-1]
            clear = squares > (self.tolerance * _CLEAR * np.linalg.norm(block[:, :-1], axis=0)) ** 2
            new, residual = rest[:, :-1][:, clear], rest[:, -1:]
            quick[quick] = clear
            left = residual - new * (residual.T @ new / squares[clear])
            deviances[quick] = np.einsum("ij,ij->j", left, left)
        for at in (~quick).nonzero()[0]:
            _, deviances[at], ranks[at] = self.fit(np.concatenate([base.columns, groups[at]]))
        return deviances, ranks
