"""Predictions for rows that took no part in the fit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from numbers import Integral
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, check_integer
from featreport.core.inputs import Folds, PerRow
from featreport.core.progress import progress_bar
from featreport.formula.columns import Columns
from featreport.formula.design.frame import ModelFrame, as_variable
from featreport.formula.design.matrix import Design, build_design
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.syntax import Call, Node, names_in, walk
from featreport.formula.values import Factor, take_rows
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame
from featreport.models.frequencies import frame_of_cases
from featreport.models.kinds.response import Response
from featreport.numerics.blocks import take_matrix_rows
from featreport.numerics.levels import matrix as matrices
from featreport.numerics.levels.regression import inestimable_rows
from featreport.numerics.linear.least_squares import (
    Solution,
    merge_factors,
    solve_in_order,
    triangular_factor,
)


class HeldOut(NamedTuple):
    means: Floats
    losses: Floats  # weighted


def hold_out(fit: Fit, folds: Ints) -> HeldOut:
    """Each row as predicted by the model fitted to the other folds."""
    refuse_leaks(fit.frame)
    count, design, response = int(folds.max()) + 1, fit.design, fit.response
    linear = fit.family.is_linear
    means = np.empty(response.y.shape)
    pending = np.arange(count)
    if linear and count == len(folds):
        room = np.where(fit.leverages < 1 - 1e-6, 1 - fit.leverages, np.nan)
        means = response.y - (response.y - fit.mu) / room
        pending = folds[np.isnan(room)]  # such a row alone sets a coefficient: refit without it
    elif linear and not design.coded and not _splines(fit.frame):
        members = np.split(np.argsort(folds, kind="stable"), np.bincount(folds).cumsum()[:-1])
        for rows, factor in zip(members, _training_factors(fit, members), strict=True):
            solution = solve_in_order(factor, fit.kind.rank_tolerance)
            means[rows] = _predictor(design, response, solution, solution.coef, rows, fit.rank)
        pending = pending[:0]
    losses = fit.kind.losses(response, means) if linear else np.empty(len(folds))
    with progress_bar("Cross-validating", len(pending)) as bar:
        for fold in pending:
            held = folds == fold
            frame = with_training_knots(fit.frame, ~held)
            coded = (
                design if frame is fit.frame else build_design(frame, may_code=bool(design.coded))
            )
            means[held], losses[held] = predict_fold(coded, response, held)
            bar.update()
    return HeldOut(means, losses)


def to_hold_out(fit: Fit, folds: Folds, groups: PerRow | None, seed: int) -> Fit:
    """The fit; or where random folds would split a table of frequencies, that of its cases."""
    if not isinstance(folds, Integral) or groups is not None:
        return fit
    frame = frame_of_cases(fit.frame, fit.response, check_integer("seed", seed))
    return fit if frame is None else fit_frame(frame, fit.kind, quiet=True)


def refuse_leaks(frame: ModelFrame) -> None:
    """A term such as ave(y, g) would hand each held-out row its own response."""
    response = set(names_in(frame.terms.left))
    for label in frame.terms.predictors:
        pooling = (
            node
            for node in walk(frame.terms.variables[label])
            if isinstance(node, Call) and node.function in ("ave", "reorder")
        )
        is_numeric = not isinstance(frame.values[label], Factor)
        if is_numeric and any(response <= set(names_in(node)) for node in pooling):
            raise FeatreportError(
                f"{label} is computed from the response of all rows, so no row can be held out. "
                "Use the grouping factor itself."
            )


def predict_fold(design: Design, response: Response, held: Bools) -> HeldOut:
    """Fit the rows that are not `held`, and predict those that are."""
    matrix = matrices.take_rows(design.stored, np.flatnonzero(~held))
    found = response.kind.solve(response.take(~held), matrix)
    coef, rows = np.nan_to_num(found.estimates), np.flatnonzero(held)
    eta = _predictor(design, response, found.solution, coef, rows, len(coef))
    kind = found.response.kind  # with any shape that these rows gave it
    means = kind.means(eta)
    return HeldOut(means, kind.losses(response.take(held), means))


def with_training_knots(frame: ModelFrame, training: Bools) -> ModelFrame:
    """The frame with its splines' knots placed by the training rows alone, as a refit would."""
    splines = _splines(frame)
    if not splines or frame.is_scanned:  # among so many rows, a fold would not move them
        return frame
    rows = frame.data.pick(list(frame.columns_used)).iloc[frame.rows[training]]
    learner = Evaluator(Columns(rows), frame.options.functions)
    for node in splines.values():
        learner.variable(node)
    evaluator = Evaluator(frame.data, frame.options.functions, learner.state)
    bases = {
        label: as_variable(take_rows(evaluator.variable(node), frame.rows))
        for label, node in splines.items()
    }
    return replace(frame, values={**frame.values, **bases})


def _splines(frame: ModelFrame) -> dict[str, Node]:
    nodes = {label: frame.terms.variables[label] for label in frame.terms.predictors}
    return {label: node for label, node in nodes.items() if any(map(_is_spline, walk(node)))}


def _is_spline(node: Node) -> bool:
    return isinstance(node, Call) and node.function.rpartition("::")[2] in ("ns", "bs")


def _training_factors(fit: Fit, members: list[Ints]) -> Iterator[Floats]:
    """For each fold, the factor of all the others, from one pass over the rows."""
    parts = []
    for rows in members:
        part = fit.response.take(rows)
        matrix = take_matrix_rows(fit.design.matrix, rows)
        parts.append(triangular_factor(matrix, part.less_offset, part.weights))
    return without_each(parts)


def without_each(parts: list[Floats]) -> Iterator[Floats]:
    """For each of these factors, that of all the others."""
    nothing = parts[0][:0]
    before = accumulate(parts[:-1], lambda *pair: merge_factors(pair), initial=nothing)
    after = list(accumulate(parts[:0:-1], lambda *pair: merge_factors(pair), initial=nothing))
    return map(merge_factors, zip(before, reversed(after), strict=True))


def _predictor(
    design: Design, response: Response, solution: Solution, coef: Floats, rows: Ints, full_rank: int
) -> Floats:
    new = matrices.take_rows(design.stored, rows)
    eta = response.kind.predictor(response, new, coef)
    if solution.rank < full_rank:
        # A level that only the held-out rows have takes the average effect of the others.
        weights = response.full_weights.copy()
        weights[rows] = 0
        if not weights.any():
            raise FeatreportError("A fold holds all the rows whose weight is not zero.")
        unseen = inestimable_rows(design.stored, weights, new)
        lost = np.isin(design.assign, np.delete(np.resize(design.assign, len(coef)), solution.kept))
        average = (weights @ design.stored / weights.sum())[None]
        own = coef * np.resize(lost, len(coef))
        eta[unseen] = response.kind.predictor(response, new[unseen], coef - own)
        eta[unseen] += response.kind.predictor(response, average, own)
    return eta if response.offset is None else eta + response.offset[rows]
