"""Least squares on scanned data: one pass gives each fold's factor, and another scores the rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.errors import fold_sums
from featreport.comparison.cross_validation.held_out import without_each
from featreport.comparison.cross_validation.lots import Lots
from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.inputs import Folds
from featreport.core.unloaded import needs_memory
from featreport.formula.design.frame import ModelFrame
from featreport.models.fit import Fit
from featreport.models.kinds.response import Response
from featreport.models.kinds.scanned import ScannedResponse
from featreport.numerics.blocks import take_matrix_rows
from featreport.numerics.linear.least_squares import (
    inestimable_rows,
    merge_factors,
    solve_in_order,
    triangular_factor,
    triangularise,
)

_PAIRED_LOTS = 2_000  # pooling rows at random changes no standard error


@dataclass(frozen=True, eq=False)
class ScannedFolds:
    """The fits of all the training sets."""

    fit: Fit
    lots: Lots
    folds: Ints  # of each lot
    factors: list[Floats]  # of [1 X y] without each fold

    @classmethod
    def of(cls, fit: Fit, lots: Lots) -> ScannedFolds:
        if not fit.family.is_linear:
            raise needs_memory(
                "Cross-validating a glm", "With so many rows, AIC ranks models alike."
            )
        # The fold of a group's lot is known only once the pass has shown which lots have rows.
        parts = lots.count if lots.are_groups else lots.n_folds
        own = _fold(fit, lots, partial(_factors_by_lot, lots, parts), _merged_by_lot)
        folds = lots.folds_of(np.array(sorted(own)))
        folds = np.resize(folds[:parts], lots.count)
        members = ([own[k] for k in sorted(own) if folds[k] == f] for f in range(folds.max() + 1))
        return cls(fit, lots, folds, list(without_each(list(map(merge_factors, members)))))

    @cached_property
    def _solutions(self) -> list[tuple[Floats, Bools]]:
        """Each fold's coefficients, and the columns of any term that lost one in that fold."""
        found, assign = [], self.fit.design.assign
        for factor in self.factors:
            solution = solve_in_order(
                triangularise(factor[:, 1:].copy()), self.fit.kind.rank_tolerance
            )
            lost = np.isin(assign, np.delete(assign, solution.kept)) & (
                solution.rank < self.fit.rank
            )
            found.append((solution.coef, lost))
        return found

    def predict(self, block: ModelFrame, response: Response, matrix: Floats) -> tuple[Floats, Ints]:
        """Each row's held-out prediction, and its lot."""
        lots = self.lots.of(block)
        folds, coefs = self.folds[lots], np.array([coef for coef, _ in self._solutions])
        means = np.take_along_axis(matrix @ coefs.T, folds[:, None], 1)[:, 0]
        for fold, (coef, lost) in enumerate(self._solutions):
            if lost.any() and len(rows := np.flatnonzero(folds == fold)):
                # A level that only the held-out rows have takes the average effect of the others.
                columns, new = self.factors[fold][:, 1:-1] / self.factors[fold][0, 0], matrix[rows]
                new[np.ix_(inestimable_rows(columns, None, new), lost)] = columns[0, lost]
                means[rows] = new @ coef
        return means if response.offset is None else means + response.offset, lots

    def over_rows(self, work: Any, merge: Any) -> Any:
        """`work(block, response, held-out means, lots)` in one pass."""
        _ = self._solutions
        return _fold(self.fit, self.lots, partial(self._on_block, work), merge)

    def _on_block(self, work: Any, block: ModelFrame, response: Response, matrix: Floats) -> Any:
        return work(block, response, *self.predict(block, response, matrix))

    @cached_property
    def sums(self) -> Floats:
        """`fold_sums` by lot."""
        count, total = self.fit.response.total(_count_and_sum)
        return np.asarray(self.over_rows(partial(_sums, total / count, self.lots.count), np.add))

    def by_row(self) -> pd.DataFrame:
        """Each row's held-out `mean`, and its `fold`."""
        return pd.concat(self.over_rows(partial(_table, self.folds), list.__add__))

    def on_sample(self) -> tuple[Fit, Floats, Ints]:
        """The fit on the rows of the sample, their held-out predictions, and their folds."""
        whole: Any = self.fit
        fit = whole.on_sample(whole.frame.sample_with(self.lots.columns))
        means, lots = self.predict(fit.frame, fit.response, fit.design.matrix)
        return fit, means, self.folds[lots]


def _fold(fit: Fit, lots: Lots, work: Any, merge: Any) -> Any:
    assert isinstance(fit.response, ScannedResponse)
    options = {"columns": lots.columns, "title": "Cross-validating"}
    return fit.response.fold(work, fit.design.stored, merge=merge, **options)


def _factors_by_lot(
    lots: Lots, parts: int, block: ModelFrame, response: Response, matrix: Floats
) -> dict[int, Floats]:
    own, factors = lots.of(block) % parts, {}
    order = np.argsort(own.astype(np.int16), kind="stable")
    for lot, rows in enumerate(np.split(order, np.bincount(own).cumsum()[:-1])):
        if (part := response.take(rows)).nobs:
            columns = np.vstack([np.ones(len(rows)), take_matrix_rows(matrix, rows).T]).T
            factors[lot] = triangular_factor(columns, part.less_offset, part.weights)
    return factors


def _merged_by_lot(first: dict[int, Floats], second: dict[int, Floats]) -> dict[int, Floats]:
    both = first.keys() & second.keys()
    return first | second | {lot: merge_factors([first[lot], second[lot]]) for lot in both}


def _count_and_sum(response: Response) -> Floats:
    return np.array([response.nobs, response.y[response.full_weights > 0].sum()])


def _sums(
    centre: float, count: int, _: ModelFrame, response: Response, means: Floats, lots: Ints
) -> Floats:
    return fold_sums(response, means, response.kind.losses(response, means), lots, count, centre)


def _table(
    folds: Ints, block: ModelFrame, _: Response, means: Floats, lots: Ints
) -> list[pd.DataFrame]:
    return [pd.DataFrame({"mean": means, "fold": folds[lots]}, block.index)]


def losses_by_lot(
    fits: list[Fit], folds: Folds, seed: int
) -> tuple[list[Floats], list[Floats], Ints]:
    """Each model's held-out losses and weights, summed in the same lots; and each lot's fold."""
    lots = Lots.plan(fits[0].frame, folds, None, seed, _PAIRED_LOTS)
    found = [ScannedFolds.of(fit, lots) for fit in fits]
    return [each.sums[-2] for each in found], [each.sums[-1] for each in found], found[0].folds
