"""What a function such as `scale` or `ns` learns of a whole column. Missing values are left out."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.numerics.polynomials import OrthogonalPolynomials


class Whole:
    """A column in memory. Sums go by column, if it is a matrix."""

    def __init__(self, values: Floats) -> None:
        self.values = values

    def total(self, work: Callable[[Floats], Any], merge: Callable[..., Any] = np.add) -> Any:
        """`work` on all the values. A scanned column does it by blocks, and merges the answers."""
        return work(self.values)

    @cached_property
    def _sums(self) -> Floats:
        return np.asarray(self.total(_sums))

    @property
    def count(self) -> Any:
        return self._sums[0].astype(int)

    @property
    def has_gaps(self) -> bool:
        return bool(self._sums[1].any())

    @property
    def sum(self) -> Any:
        return self._sums[2].astype(float)

    @property
    def mean(self) -> Any:
        return (self._sums[2] / self._sums[0]).astype(float)

    @property
    def variance(self) -> float:
        return float(self.squares(self.mean) / (self.count - 1)) if self.count > 1 else np.nan

    def squares(self, centre: Floats | float) -> Any:
        return self.total(partial(_squares, centre))

    @cached_property
    def range(self) -> Floats:
        """Infinite if there are no values."""
        return np.asarray(self.total(_lowest_and_negated_highest, np.fmin) * [1, -1])

    def between(self, low: float, high: float) -> Whole:
        return Whole(within(low, high, self.values))

    def quantiles(self, shares: Floats) -> Floats:
        return np.asarray(np.quantile(self.values[~np.isnan(self.values)], shares))

    def has_more_values_than(self, count: int) -> bool:
        """Distinct ones."""
        found = self.total(partial(_some_distinct, count + 1), partial(_union, count + 1))
        return len(found) > count

    def polynomials(self, degree: int) -> OrthogonalPolynomials:
        return OrthogonalPolynomials.on(self.values, degree)


def within(low: float, high: float, values: Floats) -> Floats:
    return values[(values >= low) & (values <= high)]


def _sums(values: Floats) -> Floats:
    gaps = np.isnan(values).sum(axis=0)
    total = np.nansum(values, axis=0, dtype=np.longdouble)  # R sums in extended precision
    return np.array([len(values) - gaps, gaps, total], np.longdouble)


def _squares(centre: Floats | float, values: Floats) -> Any:
    return np.sum(np.where(np.isnan(values), 0, values - centre) ** 2, axis=0)


def _lowest_and_negated_highest(values: Floats) -> Floats:
    return np.array([np.fmin.reduce(each, axis=None, initial=np.inf) for each in (values, -values)])


def _some_distinct(most: int, values: Floats) -> Floats:
    found = np.unique(values[:1000])
    return (found if len(found) >= most else np.unique(values))[:most]


def _union(most: int, first: Floats, second: Floats) -> Floats:
    return np.union1d(first, second)[:most]
