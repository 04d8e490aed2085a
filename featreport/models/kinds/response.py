"""The response as a kind of model reads it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, listing
from featreport.formula.design.frame import LOGICAL_LEVELS, ModelFrame
from featreport.formula.values import Factor, Matrix
from featreport.models.kinds.events import Event
from featreport.models.kinds.families import Family
from featreport.numerics.levels.matrix import Matrix as AnyMatrix
from featreport.numerics.levels.regression import inestimable_rows, regress
from featreport.numerics.linear.least_squares import Solution

if TYPE_CHECKING:
    from featreport.models.kinds.kind import Kind


@dataclass(frozen=True, eq=False)
class Response:
    """Binomial counts become proportions, weighted by their trials."""

    kind: Kind
    y: Floats
    weights: Floats | None
    offset: Floats | None
    trials: Floats | None = None
    event: Event | None = None
    classes: tuple[str, ...] = ()  # if there are any, `y` has a column for each

    @property
    def family(self) -> Family:
        return self.kind.family

    def total(
        self, work: Callable[..., Any], *given: Any, merge: Callable[..., Any] = np.add
    ) -> Any:
        """`work(response, *given)`. On scanned data it runs on each block, with that block's part
        of each array, and `merge` joins the answers."""
        return work(self, *given)

    def each(self, work: Callable[..., Floats], *given: Any) -> Floats:
        """Likewise, where `work` gives a value for each row. Scanned data puts it off."""
        return work(self, *given)

    def regress(
        self, matrix: AnyMatrix, target: Floats, weights: Floats | None, tol: float
    ) -> Solution:
        return regress(matrix, target, weights, tol)

    def inestimable(self, matrix: AnyMatrix, new: AnyMatrix, tol: float) -> Bools:
        """Which rows of `new` break a dependency among the columns of `matrix`."""
        return inestimable_rows(matrix, self.weights, new, tol)

    @property
    def constant(self) -> Floats:
        """The matrix of an intercept alone."""
        return np.ones((len(self.y), 1))

    @property
    def has_likelihood(self) -> bool:
        """Whether AIC is finite, which takes a family with a likelihood and data that suit it."""
        return bool(np.isfinite(self.kind.log_likelihood(self, 1.0)))

    @property
    def nobs(self) -> int:
        return len(self.y) if self.weights is None else int(self.total(_with_weight))

    @property
    def range(self) -> Floats:
        """The least and the greatest, among the rows that have weight."""
        low, negated_high = self.total(_response_ends, merge=np.minimum)
        return np.array([low, -negated_high])

    @property
    def varies(self) -> bool:
        return bool(np.less(*self.range).any())

    @property
    def is_binary(self) -> bool:
        return bool(self.total(_is_binary, merge=min))

    @property
    def has_unequal_weights(self) -> bool:
        return self.weights is not None and bool(self.total(_weight_ends, merge=np.minimum).sum())

    @cached_property
    def has_several_trials(self) -> bool:
        return self.trials is not None and bool(self.total(_several_trials, merge=max))

    @property
    def mean(self) -> float:
        return float(np.divide(*self.total(_sum_and_weight, False)))

    def sum_of_squares(self, about_mean: bool) -> float:
        """Of the response less its offset."""
        centre = np.divide(*self.total(_sum_and_weight, True)) if about_mean else 0.0
        return float(self.total(_squares, centre))

    def deviance_at(self, mean: float) -> float:
        """Of one mean for every row."""
        return float(self.total(_deviance_at, mean))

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
    def counts(self) -> Floats:
        """How many of the data's rows each stands for."""
        return np.ones(len(self.y))

    @property
    def less_offset(self) -> Floats:
        return self.y if self.offset is None else self.y - self.offset

    def same_as(self, other: Response) -> bool:
        """Whether the deviances of models of the two are on one scale."""
        return (
            self.family.name == other.family.name
            and self.family.variance_name == other.family.variance_name
            and np.array_equal(self.y, other.y)
            and np.array_equal(self.full_weights, other.full_weights)
        )

    def take(self, rows: Ints | Bools | slice) -> Response:
        optional = {name: getattr(self, name) for name in ("weights", "offset", "trials")}
        taken = {name: values[rows] for name, values in optional.items() if values is not None}
        return replace(self, y=self.y[rows], **taken)

    @cached_property
    def exact_deviance(self) -> float:
        """The deviance below which only rounding, or an iteration's last steps, tell fits apart."""
        family = self.family
        if self.classes:
            return 1e-7 * (self.kind.null_deviance(self, True) + 0.1)
        if family.is_linear:
            return max(
                1e-20 * self.sum_of_squares(True), 1e-27 * self.sum_of_squares(False), 1e-290
            )
        spread = np.nan_to_num(self.deviance_at(self.mean))
        return float(
            1e-14 * spread + 1e-30 if family.estimates_dispersion else 1e-7 * (spread + 0.1)
        )


def _with_weight(response: Response) -> int:
    return int(np.count_nonzero(response.full_weights))


def _response_ends(response: Response) -> Floats:
    y = response.y if response.weights is None else response.y[response.weights > 0]
    return np.array([y.min(axis=0, initial=np.inf), -y.max(axis=0, initial=-np.inf)])


def _is_binary(response: Response) -> bool:
    return bool(np.isin(response.y, (0, 1)).all())


def _weight_ends(response: Response) -> Floats:
    return np.array([response.full_weights.min(), -response.full_weights.max()])


def _several_trials(response: Response) -> bool:
    return bool(np.max(response.trials) > 1)  # type: ignore[arg-type]


def _sum_and_weight(response: Response, less_offset: bool) -> Floats:
    y, weights = response.less_offset if less_offset else response.y, response.weights
    return np.array([y.sum(), len(y)] if weights is None else [(y * weights).sum(), weights.sum()])


def _squares(response: Response, centre: float) -> float:
    centred, weights = response.less_offset - centre, response.weights
    return float(centred @ (centred if weights is None else centred * weights))


def _deviance_at(response: Response, mean: float) -> float:
    return response.family.deviance(response.y, np.full(len(response.y), mean), response.weights)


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
