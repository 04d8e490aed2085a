"""Running the whole selection inside each fold."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from featreport.comparison.cross_validation.held_out import predict_fold, with_training_knots
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design
from featreport.formula.language.terms import Term
from featreport.formula.values import storage
from featreport.numerics.blocks import one_blas_thread
from featreport.selection.study.methods import BASELINES, METHODS, Plan


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs, as one object."""

    frame: ModelFrame
    plan: Plan
    methods: tuple[str, ...]
    assignments: Ints  # a row of folds for each repeat

    def __sizeof__(self) -> int:
        # joblib sends a large argument to a Dask cluster once, rather than with each task.
        return 10_000 + sum(storage(value).nbytes for value in self.frame.values.values())


@dataclass(frozen=True, eq=False)
class Trial:
    """What a method chose on one training set, and what that predicts for the held-out rows."""

    terms: tuple[Term, ...]
    means: Floats
    proven: bool


# For each method, its trial, or why it failed.
FoldOutcome = dict[str, Trial | str]


def run_folds(problem: Problem, n_jobs: int | None) -> dict[tuple[int, int], FoldOutcome]:
    """The outcome for each repeat and fold."""
    repeats, count = len(problem.assignments), int(problem.assignments.max()) + 1
    tasks = list(np.ndindex(repeats, count))
    # Not every backend can stream results, so the bar counts tasks as they are handed out.
    with one_blas_thread(), progress_bar("Selecting in folds", len(tasks), iterable=tasks) as bar:
        jobs = (delayed(_run_fold)(problem, *task) for task in bar)
        return dict(zip(tasks, Parallel(n_jobs)(jobs), strict=True))


def _run_fold(problem: Problem, repeat: int, fold: int) -> FoldOutcome:
    held = problem.assignments[repeat] == fold
    # With one thread everywhere, rounding does not depend on where the fold runs.
    with one_blas_thread():
        frame = with_training_knots(problem.frame, ~held)
        training, response = frame.take(~held), problem.plan.kind.read_response(frame)
        outcome: FoldOutcome = {}
        predictions: dict[tuple[Term, ...], Floats] = {}
        for name in problem.methods:
            try:
                terms, result = (METHODS | BASELINES)[name](training, problem.plan, False)
                if terms not in predictions:
                    design = build_design(frame.with_terms(terms))
                    predictions[terms] = predict_fold(design, response, held).means
                outcome[name] = Trial(terms, predictions[terms], getattr(result, "proven", True))
            except FeatreportError as error:
                outcome[name] = str(error)
        return outcome
