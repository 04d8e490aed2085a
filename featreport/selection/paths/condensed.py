"""Scanned rows condensed, in one pass, to a few that give the same least squares.

The rows are dealt into lots. Each lot becomes a few made-up rows with exactly its weight, means and
cross-products. So on any set of whole lots, every fit and every sum of squared errors is exact.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from featreport.comparison.cross_validation.lots import Lots
from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.unloaded import needs_memory
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design
from featreport.formula.scanned.frame import ScannedFrame
from featreport.formula.scanned.matrix import ScannedMatrix
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response
from featreport.models.kinds.scanned import ScannedResponse

MOST_COLUMNS = 500
_FEWEST_LOTS, _MOST_LOTS, _MOST_CELLS = 40, 200, 2**23
_ROUNDING = 1e-13  # an eigenvalue of a lot's correlations


@dataclass(frozen=True, eq=False, kw_only=True)
class CondensedResponse(Response):
    real_rows: Floats

    @property
    def counts(self) -> Floats:
        return self.real_rows

    @property
    def nobs(self) -> int:
        return round(float(self.counts.sum()))

    def take(self, rows: Ints | Bools | slice) -> Response:
        return replace(super().take(rows), real_rows=self.real_rows[rows])  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class Condensed:
    frame: ScannedFrame
    plan: Lots
    columns: Floats  # a row for each column of the design but its intercept
    names: tuple[str, ...]
    owners: Ints  # each column's term
    response: CondensedResponse  # less any offset
    lots: Ints  # of each made-up row

    @property
    def folds(self) -> Ints:
        """Of each made-up row."""
        return self.plan.folds_of(np.unique(self.lots))[self.lots]

    def folds_of_real_rows(self) -> pd.Series:
        each = partial(_labelled, self.plan, self.plan.folds_of(np.unique(self.lots)))
        return pd.concat(self.frame.fold(each, list.__add__, (), columns=self.plan.columns))


def check_condensable(frame: ModelFrame, kind: Kind, function: str) -> int:
    """The number of lots that suit the model."""
    if not kind.family.is_linear:
        remedy = "step() and best_subsets() can search it, and scan(...).sample() gives some rows."
        raise needs_memory(f"{function}() of a {kind.title}", remedy)
    if (width := len(build_design(frame).columns)) > MOST_COLUMNS:
        raise FeatreportError(
            f"The formula has {width:,} columns; on scanned data {function}() takes {MOST_COLUMNS}."
        )
    return int(np.clip(_MOST_CELLS // (width + 2) ** 2, _FEWEST_LOTS, _MOST_LOTS))


def condense(frame: ModelFrame, kind: Kind, plan: Lots) -> Condensed:
    design, response = build_design(frame), kind.read_response(frame)
    assert isinstance(response, ScannedResponse)
    own = np.flatnonzero(design.assign)
    matrix = design.matrix[:, own]
    assert isinstance(matrix, ScannedMatrix)
    origin = _typical(response, matrix)
    options = {"columns": plan.columns, "title": "Condensing", "width": 2 * len(own)}
    grams, counts = response.fold(partial(_grams, plan, origin), matrix, merge=_added, **options)
    used = np.flatnonzero(counts)
    rows, weights = _made_up_rows(grams[used])
    *_, each = rows.shape
    variables = np.concatenate(rows + origin[:, None], axis=1)
    made_up = CondensedResponse(
        kind,
        variables[-1],
        weights.repeat(each),
        None,
        real_rows=(counts[used] / each).repeat(each),
    )
    names, owners = tuple(design.columns[j] for j in own), design.assign[own] - 1
    return Condensed(
        response.frame, plan, variables[:-1], names, owners, made_up, used.repeat(each)
    )


def _typical(response: ScannedResponse, matrix: ScannedMatrix) -> Floats:
    """Measured from these values, no column loses digits, and a dummy keeps its exact zeros."""
    if not len(sample := response.frame.sample):
        return np.zeros(matrix.shape[1] + 1)
    y = response.kind.read_response(sample).less_offset
    return np.asarray(np.quantile([*matrix.of_block(sample).T, y], 0.5, axis=1, method="lower"))


def _grams(
    plan: Lots, origin: Floats, block: ModelFrame, response: Response, matrix: Floats
) -> tuple[Floats, Ints]:
    """For each lot: the weighted cross-products of [1 X y], and its rows that have weight."""
    lots = plan.of(block)
    order, sizes = (
        np.argsort(lots.astype(np.int16), kind="stable"),
        np.bincount(lots, None, plan.count),
    )
    variables = np.ones((len(origin) + 1, len(order)))
    for out, column, typical in zip(
        variables[1:], [*matrix.T, response.less_offset], origin, strict=True
    ):
        np.subtract(column.take(order), typical, out=out)
    counts = sizes
    if response.weights is not None:
        variables *= np.sqrt(response.weights[order])
        counts = np.bincount(lots[response.weights > 0], None, plan.count)
    grams, ends = np.zeros((plan.count, len(variables), len(variables))), sizes.cumsum()
    for lot in np.flatnonzero(counts).tolist():
        part = variables[:, ends[lot] - sizes[lot] : ends[lot]]
        np.matmul(part, part.T, out=grams[lot])
    return grams, counts


def _added(first: tuple[Floats, Ints], second: tuple[Floats, Ints]) -> tuple[Floats, Ints]:
    return first[0] + second[0], first[1] + second[1]


def _made_up_rows(grams: Floats) -> tuple[Floats, Floats]:
    """Lots by variables by rows; and the weight of each lot's rows."""
    if not np.isfinite(grams).all():
        raise FeatreportError("The model's values are too large to square. Rescale them.")
    weights, size = grams[:, 0, 0], grams.shape[1]
    means = grams[:, 0, 1:] / weights[:, None]
    covariances = grams[:, 1:, 1:] / weights[:, None, None] - means[:, :, None] * means[:, None]
    scales = np.sqrt(np.diagonal(grams, 0, 1, 2)[:, 1:] / weights[:, None])
    safe = np.where(scales > 0, scales, 1)
    values, vectors = np.linalg.eigh(covariances / safe[:, :, None] / safe[:, None])
    roots = scales[:, :, None] * vectors * np.sqrt(np.where(values > _ROUNDING, values, 0))[:, None]
    # Helmert's rows are orthonormal, and each sums to zero.
    return means[:, :, None] + roots @ helmert(size) * size**0.5, weights / size


def _labelled(plan: Lots, folds: Ints, block: ModelFrame) -> list[pd.Series]:
    return [pd.Series(folds[plan.of(block)], block.index)]
