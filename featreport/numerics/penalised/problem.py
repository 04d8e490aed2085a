"""The data of a penalised regression, prepared once and shared by all its training sets."""

from typing import Protocol

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.penalised.cross_products import CrossProducts

UNPENALISED = -1
_MOST_CROSSED_COLUMNS = 2500  # the cross-products of each fold then take 50 MB
_LARGEST_EXPONENT = 300  # of two: squares of values within it neither overflow nor vanish


class Likelihood(Protocol):
    """A family and its link. All but `is_valid` work by element, and broadcast `y`."""

    @property
    def link(self) -> str: ...
    @property
    def variance_name(self) -> str: ...
    def predictor(self, mu: Floats) -> Floats: ...
    def mean(self, eta: Floats) -> Floats: ...
    def slope(self, eta: Floats, mu: Floats) -> Floats: ...
    def variance(self, mu: Floats) -> Floats: ...
    def unit_deviance(self, y: Floats, mu: Floats) -> Floats: ...
    def is_valid(self, eta: Floats, mu: Floats) -> bool: ...


class Problem:
    """A response and the columns that may predict it. Holds one copy of `x`.

    Parameters
    ----------
    x : array, n by p
        Without a column for the intercept. Column order is quickest.
    y : array of n
        Proportions for a binomial model, with the numbers of trials in `weights`.
    family : Likelihood, optional
        Least squares if None.
    weights, offset : arrays of n, optional
        A row of weight 0 is in no training set.
    groups : p integers, optional
        Columns with the same number enter and leave together, and those marked `UNPENALISED` are
        in every model. By default each column is its own group.
    intercept : bool
    overwrite : bool
        Use `x` itself, if it is in column order, in place of a copy.

    Attributes
    ----------
    columns : array, p by n
        `((x - origin) / unit).T`, of which the cross-products are taken.
    origin, unit : arrays of p
        A typical value of each column, or 0 without an intercept; and 1, unless the column's
        squares would overflow or vanish.
    """

    def __init__(
        self,
        x: Floats,
        y: Floats,
        family: Likelihood | None = None,
        *,
        weights: Floats | None = None,
        offset: Floats | None = None,
        groups: Ints | None = None,
        intercept: bool = True,
        overwrite: bool = False,
    ) -> None:
        n, p = x.shape
        self.y = _by_row("The response", y, n)
        self.weights = np.ones(n) if weights is None else _by_row("The weights", weights, n)
        self.offset = np.zeros(n) if offset is None else _by_row("The offset", offset, n)
        if (self.weights < 0).any() or not self.weights.any():
            raise FeatreportError("The weights must not be negative, nor all 0.")
        is_linear = family is None or (family.link, family.variance_name) == _LEAST_SQUARES
        self.family, self.intercept = None if is_linear else family, intercept

        self.columns = np.array(x.T, dtype=float, order="C", copy=None if overwrite else True)
        largest = np.maximum(self.columns.max(axis=1), -self.columns.min(axis=1))
        if not np.isfinite(largest).all():
            raise FeatreportError("The predictors must have no missing or infinite values.")
        exponent = np.frexp(largest)[1] - 1
        extreme = abs(exponent) > _LARGEST_EXPONENT
        self.unit = np.ldexp(1.0, exponent * extreme)
        self.columns[extreme] /= self.unit[extreme, None]
        # A median, unlike a mean, is not dragged away by an outlier that a training set lacks.
        sample = self.columns[:, self.used(None)[:: max(np.count_nonzero(self.weights) // 7, 1)]]
        typical = np.sort(sample)[:, sample.shape[1] // 2] * intercept
        self.columns -= typical[:, None]
        self.origin = typical * self.unit

        labels = np.arange(p) if groups is None else np.asarray(groups)
        if labels.shape != (p,) or (labels < UNPENALISED).any():
            raise FeatreportError(f"groups must have a number, -1 or more, for all {p} columns.")
        # Groups are numbered afresh, and 0 is the unpenalised one, even if that is empty.
        self.group_of = np.unique(np.append(labels, UNPENALISED), return_inverse=True)[1][:p]
        self.widths = np.bincount(self.group_of, minlength=1)
        self._by_group = np.argsort(self.group_of, kind="stable")
        self._ends = np.cumsum(self.widths)

    @property
    def suits_cross_products(self) -> bool:
        """Whether this is least squares, and tall enough that cross-products are the fast way."""
        p, n = self.columns.shape
        return self.family is None and p <= min(n, _MOST_CROSSED_COLUMNS)

    def cross_products(self, rows: Ints | None = None) -> CrossProducts:
        """Those of `columns` and `y - offset`, on the rows given or on all."""
        rows = self.used(rows)
        variables = np.empty((len(self.columns) + 1, len(rows)))
        self.columns.take(rows, axis=1, out=variables[:-1], mode="wrap")  # "raise" would buffer
        variables[-1] = self.y[rows] - self.offset[rows]
        return CrossProducts.of(variables, self.weights[rows])

    def used(self, rows: Ints | None) -> Ints:
        """The numbers of those `rows` (numbers, a mask, or None for all) that have weight."""
        numbers = np.arange(len(self.y))[slice(None) if rows is None else rows]
        return numbers[self.weights[numbers] > 0]

    def take(self, columns: Ints, rows: Ints) -> Floats:
        """A copy of part of `columns`."""
        if 2 * len(columns) > len(self.columns):
            return self.columns.take(rows, axis=1)[columns]
        return self.columns[columns].take(rows, axis=1)

    def members(self, groups: Ints) -> Ints:
        """The columns of these groups, one group after another. Groups must rise."""
        if len(groups) == len(self.widths):
            return self._by_group
        widths = self.widths[groups]
        shifts = np.repeat(self._ends[groups] - np.cumsum(widths), widths)
        return self._by_group[np.arange(len(shifts)) + shifts]


_LEAST_SQUARES = ("identity", "constant")


def _by_row(name: str, values: Floats, rows: int) -> Floats:
    values = np.asarray(values, dtype=float)
    if values.shape != (rows,) or not np.isfinite(values).all():
        raise FeatreportError(f"{name} must have a finite number for each of the {rows} rows.")
    return values
