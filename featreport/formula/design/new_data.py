"""The design matrix of new rows, coded as the rows of the fit were."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError, listing, warn
from featreport.core.inputs import Data, PerRow
from featreport.core.unloaded import needs_memory
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import numeric_argument, row_argument
from featreport.formula.design.coding import TermCoding
from featreport.formula.design.frame import ModelFrame, Variable, as_variable, total_offset
from featreport.formula.design.matrix import build_stored
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.syntax import Node
from featreport.formula.scanned.columns import ScannedColumns
from featreport.formula.scanned.learning import Scope
from featreport.formula.scanned.settling import refuse_across_rows
from featreport.formula.values import (
    Factor,
    LongIntegers,
    Value,
    as_factor,
    is_missing,
    kind_of,
    storage,
    take_rows,
)
from featreport.numerics.levels.matrix import Matrix, as_array


@dataclass(frozen=True, eq=False)
class NewRows:
    stored: Matrix  # the complete rows only
    offset: Floats | None
    complete: Bools
    index: pd.Index

    @property
    def matrix(self) -> Floats:
        return as_array(self.stored)


def own_rows(frame: ModelFrame, matrix: Matrix) -> NewRows:
    """The rows of the fit, and any that it excluded."""
    present, index = frame.padded(np.ones(len(frame)), fill=0)
    return NewRows(matrix, frame.offset, present > 0, index)


def code_new_rows(
    frame: ModelFrame,
    codings: tuple[TermCoding, ...],
    data: Data | Columns,
    offset: PerRow | None = None,
    coded: tuple[int, ...] = (),
) -> NewRows:
    columns, terms = Columns.of(data), frame.terms
    evaluator = Evaluator(columns, frame.options.functions, frame.state)
    values: dict[str, Value] = {
        label: _conform(label, evaluator.variable(terms.variables[label]), frame.values[label])
        for label in terms.predictors
    }
    values |= {label: evaluator.variable(terms.variables[label]) for label in terms.offsets}
    given = frame.options.offset if offset is None else row_argument("offset", offset, columns)
    if offset is None and given is not None and not isinstance(given, Node):
        raise FeatreportError("The fit's offset was an array, so new data needs offset= too.")
    if given is not None:
        values["(offset)"] = numeric_argument("offset", given, evaluator)
    for message in evaluator.warnings:
        warn(message)

    complete = np.ones(len(columns), dtype=bool)
    for value in values.values():
        complete &= ~is_missing(value)
    if not complete.all():
        values = {label: take_rows(value, complete) for label, value in values.items()}
    variables = {label: as_variable(value) for label, value in values.items()}
    return NewRows(
        build_stored(codings, coded, variables, int(complete.sum())),
        total_offset(terms, values, values.get("(offset)")),
        complete,
        columns.index,
    )


def is_by_blocks(frame: ModelFrame, data: Columns | None) -> bool:
    """Whether the rows to predict, which are by default the frame's own, are scanned."""
    return (frame if data is None else data).is_scanned


def predicted_by_blocks(
    frame: ModelFrame, data: Columns | None, predict: Callable[[Columns], Any], *given: Any
) -> Any:
    """`predict` on each block of such rows. `given` are arguments for them, such as an offset."""
    if data is None:
        return frame.gather(partial(_on_own_rows, predict))  # type: ignore[attr-defined]
    assert isinstance(data, ScannedColumns)
    if any(map(np.ndim, given)):
        raise needs_memory("An array for the new rows", "Name a column, or give an R expression.")
    terms = frame.terms
    trees = [terms.variables[label] for label in (*terms.predictors, *terms.offsets)]
    more = (row_argument("offset", each, data) for each in given if isinstance(each, str))
    trees += [node for node in (frame.options.offset, *more) if isinstance(node, Node)]
    scope = Scope(data, frame.options.functions, frame.state)
    refuse_across_rows(scope, trees)
    return data.gather(scope.names(*trees), predict)


def _on_own_rows(predict: Callable[[Columns], Any], block: ModelFrame) -> Any:
    return predict(Columns(block.data.table.iloc[block.rows]))


def _conform(label: str, given: Value, fitted: Variable) -> Variable:
    value = as_variable(given)
    if is_missing(value).all():  # a column of NAs has no kind of its own
        blank = np.full((len(storage(value)), *storage(fitted).shape[1:]), np.nan)
        if isinstance(fitted, Factor):
            return as_factor(blank).with_levels(fitted.levels)
        return blank if isinstance(fitted, np.ndarray) else type(fitted)(blank, fitted.names)
    if isinstance(fitted, Factor):
        exact = given if isinstance(given, LongIntegers) else value
        factor = as_factor(exact).without_unused_levels()
        if unseen := sorted(set(factor.levels) - set(fitted.levels)):
            raise FeatreportError(
                f"{label} has a level that the fit never saw: {listing(map(repr, unseen))}. "
                f"Its levels are {listing(map(repr, fitted.levels))}."
            )
        return factor.with_levels(fitted.levels)
    if isinstance(value, Factor) and value.is_text:
        value.settled()
    if isinstance(value, Factor) or storage(value).shape[1:] != storage(fitted).shape[1:]:
        raise FeatreportError(
            f"{label} was {kind_of(fitted)} in the fit, but is {kind_of(given)} in the new data."
        )
    return value
