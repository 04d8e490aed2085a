"""Centred cross-products of sets of rows, which are all that least squares needs of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """Weighted moments of p columns, followed by the response less its offset."""

    rows: int  # of positive weight
    weight: float  # their total
    means: Floats  # p + 1
    sums: Floats  # p + 1 by p + 1, of weight times the product of deviations from `means`

    @classmethod
    def of(cls, variables: Floats, weights: Floats) -> CrossProducts:
        """From a matrix with a row for each variable, which is overwritten."""
        weight = float(weights.sum())
        means = variables @ weights / (weight or 1)
        variables -= means[:, None]
        if (weights != 1).any():
            variables *= np.sqrt(weights)
        return cls(len(weights), weight, means, variables @ variables.T)


def combine(parts: Sequence[CrossProducts]) -> CrossProducts:
    """The cross-products of disjoint sets of rows, taken together.

    Nothing is subtracted from a total, so an outlier leaves no trace in a set that lacks it.
    """
    weights = np.array([part.weight for part in parts])
    between = CrossProducts.of(np.column_stack([part.means for part in parts]), weights)
    for part in parts:
        np.add(between.sums, part.sums, out=between.sums)
    rows = sum(part.rows for part in parts)
    return CrossProducts(rows, between.weight, between.means, between.sums)
