"""The rows that a lasso is cross-validated on: the data's own, a table's cases, or made-up ones."""

from numbers import Integral
from typing import NamedTuple

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.folds import are_labels, fold_labels, plan_folds
from featreport.comparison.cross_validation.lots import Lots
from featreport.core.arrays import Floats, Ints
from featreport.core.inputs import Folds, PerRow
from featreport.formula.design.frame import ModelFrame
from featreport.models.frequencies import frame_of_cases
from featreport.models.kinds.response import Response
from featreport.selection.paths.condensed import Condensed, check_condensable, condense
from featreport.selection.predictors import predictor_columns


class DealtRows(NamedTuple):
    frame: ModelFrame
    response: Response
    coded: tuple[list[Floats], tuple[str, ...], Ints]  # as `predictor_columns` gives them
    folds: pd.Series
    clusters: Ints | None
    units: Ints
    condensed: Condensed | None = None


def dealt_rows(
    frame: ModelFrame, response: Response, folds: Folds, groups: PerRow | None, seed: int
) -> DealtRows:
    kind = response.kind
    if frame.is_scanned:
        plan = Lots.plan(frame, folds, groups, seed, check_condensable(frame, kind, "lasso"))
        found = condense(frame, kind, plan)
        clusters = found.lots if plan.are_groups else found.folds if are_labels(folds) else None
        coded = (list(found.columns), found.names, found.owners)
        return DealtRows(
            frame, found.response, coded, pd.Series(found.folds), clusters, found.lots, found
        )
    is_random = isinstance(folds, Integral) and groups is None
    if is_random and (cases := frame_of_cases(frame, response, seed)):
        frame, response = cases, kind.read_response(cases)
    assigned = plan_folds(frame, response, folds, 1, groups, seed)[0]
    clusters = assigned if are_labels(folds) else None
    if groups is not None:
        clusters = fold_labels(frame, groups, "groups")[0]
    labelled = pd.Series(assigned, frame.index)
    return DealtRows(
        frame, response, predictor_columns(frame), labelled, clusters, np.arange(len(frame))
    )
