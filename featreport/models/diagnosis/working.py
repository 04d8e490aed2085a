"""The weighted regression that ends every fit, against which further columns are tested."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.inference.influence import residuals

if TYPE_CHECKING:
    from featreport.models.fit import Fit

_ALIASED = 1e-12  # the share of a column's squared length that must be its own
_WORST_INFLATION = 1e3  # beyond this, one projection leaves too much rounding error


class WorkingRegression:
    """Only rows of positive weight take part. For an lm this is the model itself."""

    def __init__(self, fit: "Fit") -> None:
        self.fit, self.rows = fit, fit.influence.rows
        self.matrix, self.eta = fit.design.matrix[self.rows], fit.eta[self.rows]
        weights = fit.working_weights
        self.root = None if weights is None else np.sqrt(weights[self.rows])
        self.pearson = residuals(fit, "pearson")[self.rows]

    def __len__(self) -> int:
        return len(self.eta)

    @cached_property
    def positions(self) -> Ints:
        """Of these rows in the model's frame."""
        return np.arange(len(self.fit.frame))[self.rows]

    @cached_property
    def residuals(self) -> Floats:
        """Pearson's, less the trace of the model's columns that an iteration leaves in them."""
        if self.fit.exact_residuals is not None:
            return self.pearson
        return self.unexplained(self.weighted(residuals(self.fit, "working")[None, self.rows]))[0]

    @cached_property
    def total(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def is_well_conditioned(self) -> bool:
        solution = self.fit.solution
        inflation = abs(solution.inverse * np.linalg.norm(solution.triangle, axis=0)[:, None])
        return bool(inflation.max(initial=0) < _WORST_INFLATION)

    @cached_property
    def may_be_loose(self) -> bool:
        """Whether the residuals could vary more than a known dispersion says."""
        return self.fit.kind.can_be_overdispersed(self.fit.response)

    def weighted(self, columns: Floats) -> Floats:
        return columns if self.root is None else columns * self.root

    def unexplained(self, columns: Floats) -> Floats:
        """What the model leaves of some weighted columns, each given as a row; 0 if nothing."""
        solution, rest = self.fit.solution, columns
        inverse = np.zeros((self.matrix.shape[1], solution.rank))
        inverse[solution.kept] = solution.inverse
        for _ in range(1 if self.is_well_conditioned else 2):
            coefs = self.weighted(rest) @ self.matrix @ inverse @ inverse.T
            rest = rest - self.weighted(coefs @ self.matrix.T)
        rest[is_spent(rest, columns)] = 0
        return rest


def is_spent(rest: Floats, whole: Floats) -> Floats:
    """Whether only rounding error is left of each column."""
    left, before = (np.einsum("...i,...i->...", each, each) for each in (rest, whole))
    return np.asarray(left <= _ALIASED * before)
