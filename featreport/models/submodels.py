"""Fits of some of a design's columns, for every table of terms and every search."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.threads import one_blas_thread
from featreport.models.kinds.response import Response
from featreport.numerics.levels.matrix import Matrix, as_array
from featreport.numerics.linear.submodels import LinearSubmodels
lazy from featreport.models.kinds.kind import Estimate

_FEWEST_THREADED_CELLS = 2**21


class Submodel(NamedTuple):
    """`deviance` is the common deviance, on one scale for all submodels of a response.

    So its kind gives the log-likelihood from that alone, and the parameter count from the rank.
    """

    columns: Ints
    deviance: float
    rank: int
    coef: Floats | None = None
    is_minimum: bool = True
    converged: bool = True
    dispersion: float = np.nan  # known only for a model fitted alone
    own_deviance: float | None = None  # at its own shape, if it estimates one

    @property
    def printed_deviance(self) -> float:
        """R's `deviance()`."""
        return self.deviance if self.own_deviance is None else self.own_deviance


class Spread(NamedTuple):
    """How much counts vary, against what a family with a fixed dispersion allows."""

    pearson: float = 1.0
    is_excessive: bool = False  # large enough to matter, and more than chance would give
    test: tuple[float, float, float] = (np.nan, np.nan, np.nan)  # chi-squared, df and p-value

    @property
    def excess(self) -> float | None:
        return self.pearson if self.is_excessive else None


class FullModel(NamedTuple):
    """What Cp and the quasi-likelihood criteria take from the largest model."""

    deviance: float
    rank: int
    dispersion: float  # NaN if the model leaves no noise to measure
    spread: Spread = Spread()

    @classmethod
    def of(cls, estimate: Estimate) -> FullModel:
        response, dispersion = estimate.response, estimate.dispersion
        if response.family.estimates_dispersion:
            is_exact = estimate.deviance <= response.exact_deviance
            dispersion = np.nan if is_exact else dispersion
        has_quasi_criteria = response.kind.can_be_overdispersed(response)
        spread = response.kind.spread_of_counts(estimate) if has_quasi_criteria else Spread()
        rank = estimate.solution.rank
        return cls(estimate.common_deviance, rank, spread.excess or dispersion, spread)


class Submodels:
    """Fits each model by itself. A kind that knows a quicker way overrides these methods."""

    def __init__(self, response: Response, matrix: Matrix, whole: Estimate | None) -> None:
        self.response, self.stored, self.whole = response, matrix, whole
        self.work = 0  # so far, in units of roughly one multiply-add
        self.may_share = True  # if not, every model gets R's very digits
        self._neighbours: dict[bytes, Submodel] = {}

    @property
    def matrix(self) -> Floats:
        return as_array(self.stored)

    @property
    def least_squares(self) -> LinearSubmodels | None:
        """The problem as one triangular factor, where it has that form."""
        return None

    @staticmethod
    def threads_for(matrix: Matrix) -> AbstractContextManager[object]:
        """Threads only slow small products down, and by a lot on a busy machine."""
        return one_blas_thread() if matrix.size < _FEWEST_THREADED_CELLS else nullcontext()

    def threads(self) -> AbstractContextManager[object]:
        return self.threads_for(self.least_squares.factor if self.least_squares else self.stored)

    def estimate(self, columns: Ints) -> Estimate:
        if self.whole and np.array_equal(columns, np.arange(self.stored.shape[1])):
            return self.whole
        # R refits from the proportions, which changes its starting values.
        response = replace(self.response, trials=None)
        found = response.kind.solve(response, self.stored[:, columns])
        each = 600_000 + len(self.stored) * (150 * response.equations + len(found.estimates) ** 2)
        self.work += max(found.iterations, 1) * each
        return replace(found, response=replace(self.response, kind=found.response.kind))

    def fit(self, columns: Ints) -> Submodel:
        found = self.estimate(columns)
        return Submodel(
            columns,
            found.common_deviance,
            found.solution.rank,
            np.nan_to_num(found.estimates),
            found.is_minimum,
            found.converged,
            found.dispersion,
            found.deviance,
        )

    def full(self, columns: Ints) -> FullModel:
        if len(columns) < self.response.nobs:
            return FullModel.of(self.estimate(columns))
        # Such a model fits exactly, which is a deviance of 0 unless it has a scale of its own.
        is_known = not self.response.family.estimates_dispersion
        deviance = self.fit(columns).deviance if self.response.kind.estimates_shape else 0.0
        return FullModel(deviance, self.response.df, 1.0 if is_known else np.nan)

    def predictor(self, model: Submodel) -> Floats:
        response = self.response
        coef = np.zeros((response.equations, self.stored.shape[1]))
        coef[:, model.columns] = np.reshape(np.asarray(model.coef), (len(coef), -1))
        return response.each(_predictor, self.stored, coef.ravel())

    def log_likelihood(self, model: Submodel) -> float:
        response = self.response
        # Only fractional binomial counts, which R rounds, need the means too.
        is_enough = model.coef is None or response.weights is None
        mu = None if is_enough else response.each(_means, self.predictor(model))
        return float(response.kind.log_likelihood(response, model.deviance, mu))

    def fit_near(self, base: Submodel, column_sets: Sequence[Ints]) -> list[Submodel]:
        """Models that are close to `base`."""
        return [self.fit(columns) for columns in column_sets]

    def drop_each(self, base: Submodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank without each group of the base's columns in turn."""
        return self._each(base, [base.columns[~np.isin(base.columns, group)] for group in groups])

    def add_each(self, base: Submodel, groups: Sequence[Ints]) -> tuple[Floats, Ints]:
        """The deviance and rank with each group of further columns in turn."""
        return self._each(base, [np.concatenate([base.columns, group]) for group in groups])

    def move_to(self, columns: Ints) -> Submodel:
        """`fit`, unless the model was among the neighbours weighed since the last move."""
        known = self._neighbours.get(np.sort(columns).tobytes())
        self._neighbours.clear()
        return known or self.fit(columns)

    def _each(self, base: Submodel, column_sets: list[Ints]) -> tuple[Floats, Ints]:
        fits = self.fit_near(base, column_sets)
        if not self.response.family.estimates_dispersion:  # which only a lone fit has
            self._neighbours |= {np.sort(fit.columns).tobytes(): fit for fit in fits}
        return np.array([fit.deviance for fit in fits]), np.array([fit.rank for fit in fits])


def _predictor(response: Response, matrix: Matrix, coef: Floats) -> Floats:
    eta = response.kind.predictor(response, matrix, coef)
    return eta if response.offset is None else eta + response.offset


def _means(response: Response, eta: Floats) -> Floats:
    return response.kind.means(eta)
