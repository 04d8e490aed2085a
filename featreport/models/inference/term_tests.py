"""What `anova`, `drop1` and `add1` share: their table, and fits of some of a design's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import check_choice, warn
from featreport.core.results import Result
from featreport.models.fit import Fit
from featreport.models.kinds.response import Response
from featreport.models.printing.printouts import printed_names
from featreport.models.printing.starred_tables import Column, print_tests
from featreport.numerics.irls import IrlsFit
from featreport.numerics.linear.least_squares import (
    solve_columns,
    solve_in_order,
    triangular_factor,
)


@dataclass(frozen=True, eq=False, repr=False)
class AnovaTable(Result):
    """`str()` is R's print-out, and `table` has R's row and column names."""

    heading: tuple[str, ...]
    row_names: tuple[str, ...]
    columns: Mapping[str, Column]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.columns), list(self.row_names), dtype=float)

    def __str__(self) -> str:
        return "\n".join([*self.heading, *print_tests(printed_names(self.row_names), self.columns)])

    def _record(self) -> dict[str, Any]:
        return {"title": self.heading[0], "table": self.table.rename_axis("term")}


def where(condition: Any, values: Any) -> list[float | None]:
    """A column that is NA wherever the condition fails."""
    pairs = zip(np.broadcast_to(condition, len(values)), values, strict=True)
    return [float(value) if keep else None for keep, value in pairs]


def check_test(test: str | None, fit: Fit, default: str) -> str:
    """ "F", "Chisq", "Rao" or "none"."""
    allowed = ["F", "Chisq", "LRT", "none", *(["Rao"] if fit.family else [])]
    chosen = check_choice("test", default if test is None else test, allowed)
    return "Chisq" if chosen == "LRT" else chosen


@dataclass(frozen=True, eq=False)
class Submodel:
    deviance: float
    rank: int
    outcome: IrlsFit | None = None


@dataclass(frozen=True, eq=False)
class Submodels:
    """Fits a response, as `like` was fitted, on chosen columns of a matrix."""

    like: Fit
    response: Response
    matrix: Floats

    @cached_property
    def _factor(self) -> Floats:
        if self.like.family is None and self.matrix is self.like.design.matrix:
            return np.asarray(self.like.factor)
        return triangular_factor(self.matrix, self.response.less_offset, self.response.weights)

    def fit(self, columns: Bools) -> Submodel:
        if self.like.family is None:
            solution = solve_columns(self._factor, np.flatnonzero(columns), self.like.tol)
            return Submodel(solution.rss, solution.rank)
        if columns.all() and self.matrix is self.like.design.matrix:
            outcome = self.like.outcome
        else:
            # R refits from the proportions, which changes its starting values.
            proportions = replace(self.response, trials=None)
            outcome = proportions.fit(self.matrix[:, columns], self.like.control)
            if not outcome.converged:
                warn("glm.fit: algorithm did not converge for one of the table's models")
        return Submodel(outcome.deviance, outcome.solution.rank, outcome)


def score_statistic(smaller: IrlsFit | None, like: Fit, y: Floats, larger: Floats) -> float:
    """Rao's statistic: what the larger model's columns explain of the smaller's residuals."""
    assert smaller is not None
    working = (y - smaller.mu) / like.distribution.slope(smaller.eta, smaller.mu)
    factor = triangular_factor(larger, working, smaller.working_weights)
    effects = solve_in_order(factor, like.tol).effects[like.frame.terms.intercept :]
    return float(effects @ effects)
