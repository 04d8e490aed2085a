"""Filling each gap from the row's other predictors, as the training rows relate them.

A plain mean would leave part of a confounder out of the model, for its neighbours to pick up.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from featreport.core.arrays import Bools, Floats, Ints

_MOST_DONORS, _MOST_WEIGHED = 12, 1_000
_CLEAR = 3  # standard errors of a correlation


@dataclass(frozen=True, eq=False)
class Imputer:
    means: Floats
    slopes: sparse.csr_array  # for each column, on the others

    @classmethod
    def of(cls, columns: Floats, weights: Floats, owners: Ints, is_forced: Bools) -> Imputer:
        """`columns` has a row for each. Of very many, only the forced ones can be donors."""
        is_known = ~np.isnan(columns)
        totals = is_known @ weights
        means = np.nan_to_num(columns) @ weights / np.where(totals, totals, 1)
        centred = np.nan_to_num(columns - means[:, None]) * np.sqrt(weights)
        lengths = np.sqrt(np.einsum("ji,ji->j", centred, centred))
        lengths[lengths == 0] = 1
        centred /= lengths[:, None]
        offered = np.flatnonzero(is_forced | (len(columns) <= _MOST_WEIGHED))
        gappy = np.flatnonzero(~is_known.all(axis=1))
        slopes = sparse.lil_array((len(columns), len(columns)))
        for j, likeness in zip(gappy, abs(centred[gappy] @ centred[offered].T), strict=True):
            rows = np.flatnonzero(is_known[j])
            likeness[owners[offered] == owners[j]] = 0  # they share the gap
            best = np.argsort(-likeness, kind="stable")[:_MOST_DONORS]
            if len(donors := offered[best[likeness[best] * np.sqrt(len(rows)) > _CLEAR]]):
                given = centred[np.ix_(donors, rows)]
                gram = given @ given.T + np.eye(len(donors)) / len(rows)
                found = np.linalg.solve(gram, given @ centred[j, rows])
                slopes[[j], donors] = found * lengths[j] / lengths[donors]
        return cls(means, slopes.tocsr())

    def donors(self, columns: Ints) -> Ints:
        return np.unique(self.slopes[columns].indices)

    def fill(self, values: Floats, columns: Ints | slice = slice(None)) -> Floats:
        """`values` are those of these columns. A donor with a gap, or not given, has no say."""
        means = self.means[columns, None]
        guesses = means + self.slopes[columns][:, columns] @ np.nan_to_num(values - means)
        return np.where(np.isnan(values), guesses, values)
