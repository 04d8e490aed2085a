"""The covariance of the estimates: the one value behind every test, interval and prediction."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, spoken
from featreport.numerics.distributions import critical_value
from featreport.numerics.levels.matrix import LevelMatrix, Matrix, as_array
from featreport.numerics.levels.middle import LevelMiddle
from featreport.numerics.linear.least_squares import Solution
lazy from featreport.models.fit import Fit

if TYPE_CHECKING:
    from featreport.models.inference.robust.sandwich import Sandwich


@dataclass(frozen=True, eq=False)
class Covariance:
    """R⁻¹ `middle` R⁻ᵀ, where R is the solution's triangle. That form loses the fewest digits."""

    solution: Solution
    middle: float | Floats | LevelMiddle  # the model's own is its dispersion
    df: float  # of t; infinite for z
    name: str = ""  # as a sentence ends "Standard errors are ..."; the model's own has none
    recipe: Sandwich | None = None  # what the user chose, to apply again to a refit
    most_tested: float = np.inf  # the restrictions that it can test at once
    safer: Covariance | None = None  # what our verdicts go by, if not this
    doubt: str = ""  # in a safer one: what is wrong with the one that it stands in for
    noise: float = 0.0  # the size of rounding error in `middle`

    @property
    def brief_name(self) -> str:
        """One that holds for it and for any that is safer."""
        is_doubted = self.safer and self.recipe
        return (
            f"clustered by {spoken(self.recipe.cluster)}"
            if self.recipe and is_doubted
            else self.name
        )

    @property
    def trusted_name(self) -> str:
        """That of the covariance behind our verdicts."""
        return f"{self.brief_name}, jackknife" if self.safer else self.name

    @cached_property
    def matrix(self) -> Floats:
        """Of the columns that are not aliased."""
        if isinstance(self.middle, float):
            return self.solution.unscaled_covariance * self.middle
        return self.solution.inverse @ (self.middle @ self.solution.inverse.T)

    @cached_property
    def diagonal(self) -> Floats:
        if isinstance(self.middle, float):
            return self.solution.unscaled_variances * self.middle
        if isinstance(self.middle, LevelMiddle):
            return self.middle.variances(lambda coef: coef, 0)[self.solution.kept]
        return self.matrix.diagonal()

    @cached_property
    def is_zero(self) -> Bools:
        """Which of the diagonal's variances are nothing but rounding error, of either sign."""
        if not self.noise:
            return np.zeros(self.solution.rank, bool)
        return np.asarray(abs(self.diagonal) < self.noise * self.solution.unscaled_variances)

    @property
    def standard_errors(self) -> Floats:
        floors = self.noise and self.noise * self.solution.unscaled_variances
        return self.solution.spread(np.sqrt(_unless_below(self.diagonal, floors)))

    def variances(self, rows: Matrix) -> Floats:
        """Of the linear combination of the estimates that each row gives."""
        if isinstance(self.middle, float):
            return self.solution.quadratic_forms(rows) * self.middle
        if isinstance(self.middle, LevelMiddle) and isinstance(rows, LevelMatrix):
            found = self.middle.variances(rows.__matmul__, len(rows))
            return _unless_below(found, self.noise * self.solution.quadratic_forms(rows))
        whitened = self.solution.whiten(rows)
        found = np.einsum("ji,ij->i", self.middle @ whitened.T, whitened)
        return _unless_below(found, self.noise * np.einsum("ij,ij->i", whitened, whitened))

    def df_of(self, rows: Floats) -> Floats:
        """The degrees of freedom of each row's combination; NaN if it cannot be tested."""
        return np.full(len(rows), float(self.df))

    def coefficient_dfs(self) -> Floats:
        """Likewise of each coefficient."""
        return self.df_of(np.eye(len(self.solution.coef)))

    def reaches(self, rows: Floats, level: float) -> Floats:
        """The half-width of each combination's interval, by its own degrees of freedom."""
        dfs, which = np.unique(self.df_of(rows), return_inverse=True)
        critical = np.array([critical_value(level, df) for df in dfs])
        return np.asarray(critical[which] * np.sqrt(self.variances(rows)))

    def intervals(self, estimates: Floats, level: float, df: float | None = None) -> Floats:
        """Wald's, by default from the same distribution as the p-values."""
        reach = critical_value(level, self.df if df is None else df)
        return estimates[:, None] + np.outer(self.standard_errors, [-reach, reach])


@dataclass(frozen=True, eq=False, kw_only=True)
class Partial(Covariance):
    """Known only for some columns. A combination that takes in any other gets NaN."""

    part: Covariance
    columns: Ints

    @cached_property
    def diagonal(self) -> Floats:
        return self._for_all(self.part.diagonal)[self.solution.kept]

    def coefficient_dfs(self) -> Floats:
        return self._for_all(self.part.coefficient_dfs())

    def _for_all(self, values: Floats) -> Floats:
        full = np.full(len(self.solution.coef), np.nan)
        full[self.columns] = values
        return full

    def covers(self, rows: Floats) -> Bools:
        rest = rows.copy()
        rest[:, self.columns] = 0
        outside, whole = (self.solution.quadratic_forms(each) for each in (rest, rows))
        return np.asarray(outside <= 1e-12 * whole)

    def variances(self, rows: Matrix) -> Floats:
        rows = as_array(rows)
        return np.where(self.covers(rows), self.part.variances(rows[:, self.columns]), np.nan)

    def df_of(self, rows: Floats) -> Floats:
        return np.where(self.covers(rows), self.part.df_of(rows[:, self.columns]), np.nan)


def _unless_below(variances: Floats, floors: Floats | float) -> Floats:
    """A sandwich can be zero in some directions, and two-way clustering can be negative."""
    return np.where(variances < floors, np.nan, variances)


def check_one_equation(fit: Fit, subject: str) -> None:
    """Refuse a model that has several linear predictors."""
    if fit.classes:
        raise FeatreportError(
            f"{subject} is not available for a {fit.kind.title}, which has an equation for each "
            "class. Fit a binomial model to the two classes that you want to compare."
        )
