"""The weighted regression that ends every fit, against which further columns are tested."""

from functools import cached_property

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.diagnosis.panels import short_groups
from featreport.models.inference.influence import residuals
from featreport.models.many_levels import Groups
lazy from featreport.models.fit import Fit

_ALIASED = 1e-12  # the share of a column's squared length that must be its own
_WORST_INFLATION = 1e3  # beyond this, one projection leaves too much rounding error


class WorkingRegression:
    """Only rows of positive weight take part. For an lm this is the model itself."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.rows = fit, fit.influence.rows
        self.matrix, self.eta = fit.design.stored[self.rows], fit.eta[self.rows]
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
        if self.fit.design.coded:  # which is not worth finding out
            return False
        solution = self.fit.solution
        inflation = abs(solution.inverse * np.linalg.norm(solution.triangle, axis=0)[:, None])
        return bool(inflation.max(initial=0) < _WORST_INFLATION)

    @cached_property
    def may_be_loose(self) -> bool:
        """Whether the residuals could vary more than a known dispersion says."""
        return self.fit.kind.can_be_overdispersed(self.fit.response)

    @cached_property
    def short_groups(self) -> Groups | None:
        return short_groups(self.fit)

    @cached_property
    def slopes(self) -> Ints:
        """The columns that have estimates, but for the intercept and any factor of many levels."""
        design, kept = self.fit.design, self.fit.solution.kept
        return kept[((design.assign > 0) & ~design.is_many_levels)[kept]]

    def pulls(self, rows: Ints | slice = slice(None)) -> Floats:
        """How far each row's weighted residual moves each of the slopes, for each unit of it."""
        pulls = self.matrix[rows] @ self.fit.solution.unscaled_covariances(self.slopes).T
        return np.asarray(pulls if self.root is None else pulls * self.root[rows, None])

    def weighted(self, columns: Floats) -> Floats:
        return columns if self.root is None else columns * self.root

    def unexplained(self, columns: Floats) -> Floats:
        """What the model leaves of some weighted columns, each given as a row; 0 if nothing."""
        matrix, rest = self.matrix, columns
        for _ in range(1 if self.is_well_conditioned else 2):
            coefs = self.fit.solution.solve(self.weighted(rest) @ matrix)
            fitted = coefs @ matrix.T if isinstance(matrix, np.ndarray) else (matrix @ coefs.T).T
            rest = rest - self.weighted(fitted)
        rest[is_spent(rest, columns)] = 0
        return rest


def is_spent(rest: Floats, whole: Floats) -> Floats:
    """Whether only rounding error is left of each column."""
    left, before = (np.einsum("...i,...i->...", each, each) for each in (rest, whole))
    return np.asarray(left <= _ALIASED * before)
