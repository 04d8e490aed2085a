"""Fits of some of a design's columns, for every table of terms and every search."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.response import Response
from featreport.numerics.blocks import one_blas_thread
from featreport.numerics.linear.submodels import LinearSubmodels

if TYPE_CHECKING:
    from featreport.models.kinds.kind import Estimate

_FEWEST_THREADED_CELLS = 2**21


class Submodel(NamedTuple):
    """`deviance` is on one scale for all submodels of a response.

    So its kind gives the log-likelihood from that alone, and the parameter count from the rank. A
    kind that estimates a shape anew for each submodel must measure it from one fixed model.
    """

    columns: Ints
    deviance: float
    rank: int
    coef: Floats | None = None
    is_minimum: bool = True
    converged: bool = True
    dispersion: float = np.nan  # known only for a model fitted alone


class Spread(NamedTuple):
    """How much counts vary, against what a family with a fixed dispersion allows."""

    pearson: float = 1.0
    is_excessive: bool = False  # large enough to matter, and more than chance would give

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
    def of(cls, estimate: "Estimate") -> "FullModel":
        response, dispersion = estimate.response, estimate.dispersion
        if response.family.estimates_dispersion:
            is_exact = estimate.deviance <= response.exact_deviance
            dispersion = np.nan if is_exact else dispersion
        spread = response.kind.spread_of_counts(estimate)
        return cls(estimate.deviance, estimate.solution.rank, spread.excess or dispersion, spread)


class Submodels:
    """Fits each model by itself. A kind that knows a quicker way overrides these methods."""

    def __init__(self, response: Response, matrix: Floats, whole: "Estimate | None") -> None:
        self.response, self.matrix, self.whole = response, matrix, whole
        self.work = 0  # so far, in units of roughly one multiply-add
        self.may_share = True  # if not, every model gets R's very digits
        self._neighbours: dict[bytes, Submodel] = {}

    @property
    def least_squares(self) -> LinearSubmodels | None:
        """The problem as one triangular factor, where it has that form."""
        return None

    @staticmethod
    def threads_for(matrix: Floats) -> AbstractContextManager[object]:
        """Threads only slow small products down, and by a lot on a busy machine."""
        return one_blas_thread() if matrix.size < _FEWEST_THREADED_CELLS else nullcontext()

    def threads(self) -> AbstractContextManager[object]:
        return self.threads_for(self.least_squares.factor if self.least_squares else self.matrix)

    def estimate(self, columns: Ints) -> "Estimate":
        if self.whole and np.array_equal(columns, np.arange(self.matrix.shape[1])):
            return self.whole
        # R refits from the proportions, which changes its starting values.
        response = replace(self.response, trials=None)
        found = response.kind.solve(response, self.matrix[:, columns])
        each = 600_000 + len(self.matrix) * (150 + len(columns) ** 2)
        self.work += max(found.iterations, 1) * each
        return replace(found, response=self.response)

    def fit(self, columns: Ints) -> Submodel:
        found = self.estimate(columns)
        return Submodel(
            columns,
            found.deviance,
            found.solution.rank,
            np.nan_to_num(found.estimates),
            found.is_minimum,
            found.converged,
            found.dispersion,
        )

    def full(self, columns: Ints) -> FullModel:
        if len(columns) < self.response.nobs:
            return FullModel.of(self.estimate(columns))
        is_known = not self.response.family.estimates_dispersion
        return FullModel(0.0, self.response.nobs, 1.0 if is_known else np.nan)

    def predictor(self, model: Submodel) -> Floats:
        coef, offset = np.zeros(self.matrix.shape[1]), self.response.offset
        coef[model.columns] = model.coef
        return self.matrix @ coef + (0 if offset is None else offset)

    def log_likelihood(self, model: Submodel) -> float:
        response = self.response
        # Only fractional binomial counts, which R rounds, need the means too.
        is_enough = model.coef is None or response.weights is None
        mu = None if is_enough else response.family.mean(self.predictor(model))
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
