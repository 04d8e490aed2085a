"""What the rest of the package may ask of a kind of model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from featreport.core.arrays import Floats
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.syntax import Node
from featreport.models.kinds.families import Family
from featreport.models.kinds.response import Response
from featreport.models.submodels import Spread, Submodels
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.linear.least_squares import Solution
lazy from featreport.models.summaries import Summary

if TYPE_CHECKING:
    from featreport.models.fit import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate:
    """A response fitted to the columns of a matrix."""

    response: Response
    solution: Solution  # of the last regression
    estimates: Floats  # NaN where aliased
    eta: Floats
    mu: Floats
    working_weights: Floats | None
    deviance: float
    dispersion: float
    warnings: tuple[str, ...] = ()  # about the fit itself: separation, no convergence, a boundary
    iterations: int = 0
    converged: bool = True
    is_minimum: bool = True  # whether the iteration reached the least deviance
    start: Floats | None = None
    # Least squares keeps what it would be slow, or inexact, to derive.
    factor: Floats | None = None
    exact_residuals: Floats | None = None
    shared_columns: Solution | None = None  # where several equations have the same columns

    @property
    def column_solution(self) -> Solution:
        """A regression on the matrix's columns, under `working_weights`."""
        return self.shared_columns or self.solution

    @property
    def common_deviance(self) -> float:
        """The deviance on the scale that every model of this response shares."""
        return self.response.kind.common_deviance(self)

    def with_shape_held(self) -> Self:
        """This estimate, as that of a model whose shape (such as theta) is known.

        Returns
        -------
        Estimate
        """
        kind = self.response.kind
        if not kind.estimates_shape:
            return self
        return replace(self, response=replace(self.response, kind=kind.with_shape_of(self)))


class Headings(NamedTuple):
    """R's words in the tables of `anova`, `drop1` and `step`."""

    analysis: str
    df_left: str
    left: str
    gain: str
    lists_gain: bool  # whether a table of single terms has a column for it
    chi_squared: str | None  # and for that test's statistic
    p_value: str = "Pr(>Chi)"
    # As MASS names the models, if its tables are used: `dropterm`, `stepAIC` and its own `anova`.
    mass_name: str | None = None
    ratio_df: str = "Df"  # in that `anova`

    @property
    def lists_deviance(self) -> bool:
        return self.mass_name is None

    def of_mass(self, name: str, ratio_df: str = "Df") -> Headings:
        return self._replace(p_value="Pr(Chi)", mass_name=name, ratio_df=ratio_df)


@dataclass(frozen=True)
class Kind(ABC):
    """A kind of model, with its settings."""

    family: Family

    function: ClassVar[str]  # R's
    package: ClassVar[str | None] = None  # that R needs for the call
    takes_offset: ClassVar[bool] = True  # as an argument of that call, and not only as a term
    result_type: ClassVar[type[Fit] | None] = None  # if a plain `Fit` will not do
    takes_codes: ClassVar[bool] = False  # whether its matrix may be a `LevelMatrix`
    estimates_shape: ClassVar[bool] = False  # so that each model's deviance has its own scale
    residual_type: ClassVar[str]  # R's default
    deviance_key: ClassVar[str]  # in the glossary
    loss_key: ClassVar[str] = "deviance"  # likewise, of its own kind of held-out error
    tests: ClassVar[tuple[str, ...]]
    profiles_intervals: ClassVar[bool]
    has_exact_tests: ClassVar[bool] = False  # if so, R's packages use t and F, not z and χ²

    @property
    @abstractmethod
    def title(self) -> str:
        """As a sentence names it: "logistic model"."""

    @property
    @abstractmethod
    def headings(self) -> Headings: ...

    @property
    @abstractmethod
    def rank_tolerance(self) -> float:
        """A column is aliased if earlier ones leave less than this share of its norm."""

    def is_like(self, other: Kind) -> bool:
        """Whether the two measure deviance in one way, so that a test can compare their fits."""
        return (type(self), self.family.name) == (type(other), other.family.name)

    def resolving(self, tolerance: float) -> Self:
        """This kind with a rank tolerance no higher than that, where it has such a setting."""
        return self

    def with_shape_of(self, estimate: Estimate) -> Kind:
        """This kind with its shape, such as theta, fixed at the estimate's."""
        return self

    def common_deviance(self, estimate: Estimate) -> float:
        """What tests and criteria compare, and `log_likelihood` takes."""
        return estimate.deviance

    @property
    def common_key(self) -> str:
        """The glossary's entry for that."""
        return self.deviance_key

    @abstractmethod
    def read_response(self, frame: ModelFrame) -> Response: ...

    def predictor(self, response: Response, matrix: Matrix, coef: Floats) -> Floats:
        """The linear predictor of these rows, without the offset."""
        return matrix @ coef

    def means(self, eta: Floats) -> Floats:
        """The means of such a predictor, laid out as the response is."""
        return self.family.mean(eta)

    @abstractmethod
    def solve(
        self, response: Response, matrix: Matrix, start_eta: Floats | None = None
    ) -> Estimate:
        """One of the many fits behind a table, a search or a fold."""

    def fit(
        self, response: Response, matrix: Matrix, start: Floats | None = None, rescue: bool = False
    ) -> Estimate:
        """The fit that the user gets, with its warnings. `rescue` may look for a better start."""
        return self.solve(response, matrix)

    def submodels(
        self, response: Response, matrix: Matrix, whole: Estimate | None = None
    ) -> Submodels:
        """Fits of some of the matrix's columns. `whole` is that of them all, if it is known."""
        return Submodels(response, matrix, whole)

    @abstractmethod
    def null_deviance(
        self, response: Response, intercept: bool, start_eta: Floats | None = None
    ) -> float:
        """The deviance of the model with no terms, but the same intercept and offset."""

    def losses(self, response: Response, means: Floats) -> Floats:
        """Each row's weighted deviance. A mean outside the family's range is infinitely bad."""
        units, weights = self.family.unit_deviance(response.y, means), response.full_weights
        lowest, highest = self.family.mean_range
        units = np.where((means < lowest) | (means > highest) | np.isnan(units), np.inf, units)
        return np.asarray(np.where(weights > 0, units, 0) * weights)

    @abstractmethod
    def log_likelihood(
        self, response: Response, deviance: Floats | float, mu: Floats | None = None
    ) -> Floats:
        """R's `logLik` of models with these common deviances. NaN if there is no likelihood."""

    def parameters(self, rank: Floats | int) -> Floats:
        """The `df` of AIC: the coefficients, and the dispersion where a likelihood estimates it."""
        return np.add(rank, self.family.has_likelihood and self.family.estimates_dispersion)

    @abstractmethod
    def likelihood_nobs(self, response: Response) -> float:
        """The N of BIC and AICc."""

    @abstractmethod
    def extract_aic(self, response: Response, deviance: float, loglik: float, rank: int) -> float:
        """R's `extractAIC` with no penalty."""

    def anchored(self, values: Floats, current: float) -> Floats:
        """The AIC column of a table of single terms, whose first row is the current model."""
        with np.errstate(invalid="ignore"):
            return np.append(0, values[1:] - values[0]) + current

    def can_be_overdispersed(self, response: Response) -> bool:
        return False

    def spread_of_counts(self, estimate: Estimate) -> Spread:
        return Spread()

    def cautions(self, fit: Fit) -> tuple[str, ...]:
        """What a reader must know of this fit, for this kind alone."""
        return ()

    def nested_figures(self, fit: Fit) -> dict[str, float]:
        """A model's row in MASS's table of likelihood ratio tests."""
        return {"Resid. df": fit.df_residual, "Resid. Dev": fit.deviance}

    @abstractmethod
    def explained(self, fit: Fit) -> float:
        """The part of the null deviance that the terms account for."""

    @abstractmethod
    def glance(self, summary: Summary) -> dict[str, float]:
        """The figures of `broom::glance` that are particular to this kind."""

    @abstractmethod
    def figures(self, summary: Summary) -> dict[str, float]:
        """Likewise for a report, by their keys in the glossary."""

    @abstractmethod
    def statsmodels(self, fit: Fit) -> Any:
        """statsmodels' own result, holding our estimates."""

    @abstractmethod
    def print_fit(self, fit: Fit) -> str: ...

    @abstractmethod
    def print_summary(self, summary: Summary) -> str: ...

    @abstractmethod
    def r_arguments(self) -> tuple[dict[str, Node], dict[str, Node]]:
        """The settings as arguments of R's call: those before `data`, and those at the end."""

    @abstractmethod
    def arguments(self) -> dict[str, object]:
        """The settings as arguments of `lm` or `glm`."""
