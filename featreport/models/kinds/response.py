"""The response as a kind of model reads it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.frame import LOGICAL_LEVELS, ModelFrame
from featreport.formula.values import Factor, Matrix
from featreport.models.kinds.events import Event
from featreport.models.kinds.families import Family

if TYPE_CHECKING:
    from featreport.models.kinds.kind import Kind


@dataclass(frozen=True, eq=False)
class Response:
    """Binomial counts become proportions, weighted by their trials."""

    kind: "Kind"
    y: Floats
    weights: Floats | None
    offset: Floats | None
    trials: Floats | None = None
    event: Event | None = None
    classes: tuple[str, ...] = ()  # if there are any, `y` has a column for each

    @property
    def family(self) -> Family:
        return self.kind.family

    @property
    def has_likelihood(self) -> bool:
        """Whether AIC is finite, which takes a family with a likelihood and data that suit it."""
        return bool(np.isfinite(self.kind.log_likelihood(self, 1.0)))

    @property
    def nobs(self) -> int:
        return len(self.y) if self.weights is None else int(np.count_nonzero(self.weights))

    @property
    def equations(self) -> int:
        """How many linear predictors a row has, and so how many coefficients a column has."""
        return max(len(self.classes) - 1, 1)

    @property
    def df(self) -> int:
        """The rank of a model that fits every row exactly."""
        return self.nobs * self.equations

    @property
    def full_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def less_offset(self) -> Floats:
        return self.y if self.offset is None else self.y - self.offset

    def same_as(self, other: "Response") -> bool:
        """Whether the deviances of models of the two are on one scale."""
        return (
            self.family.name == other.family.name
            and self.family.variance_name == other.family.variance_name
            and np.array_equal(self.y, other.y)
            and np.array_equal(self.full_weights, other.full_weights)
        )

    def take(self, rows: Ints | Bools | slice) -> "Response":
        optional = {name: getattr(self, name) for name in ("weights", "offset", "trials")}
        taken = {name: values[rows] for name, values in optional.items() if values is not None}
        return replace(self, y=self.y[rows], **taken)

    @cached_property
    def exact_deviance(self) -> float:
        """The deviance below which only rounding, or an iteration's last steps, tell fits apart."""
        family, weights = self.family, self.full_weights
        if self.classes:
            return 1e-7 * (self.kind.null_deviance(self, True) + 0.1)
        y = self.less_offset if family.is_linear else self.y
        level = np.full(len(y), weights @ y / weights.sum())
        spread = np.nan_to_num(family.deviance(y, level, self.weights))
        if not family.estimates_dispersion:
            return float(1e-7 * (spread + 0.1))
        if not family.is_linear:
            return float(1e-14 * spread + 1e-30)
        return float(max(1e-20 * spread, 1e-27 * (weights @ y**2), 1e-290))


def numeric_response(frame: ModelFrame) -> Floats:
    value, label = frame.response, frame.terms.response
    if isinstance(value, Matrix):
        raise FeatreportError(
            f"The response {label} has {len(value.names)} columns. Only a binomial glm takes "
            "more than one, as cbind(successes, failures), or a multinomial one, as each class's "
            "counts. Fit each response by itself."
        )
    if isinstance(value, Factor) and value.levels != LOGICAL_LEVELS:
        raise FeatreportError(
            f"The response {label} holds categories ({listing(value.levels, 4)}), not numbers. "
            'For two outcomes, fit a glm with family "binomial"; for more, "multinomial".'
        )
    return value.codes.astype(float) if isinstance(value, Factor) else value
