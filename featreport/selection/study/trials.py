"""Every method's candidates on all rows, and how the same candidates did in the folds."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from scipy import sparse

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.core.threads import one_blas_thread
from featreport.numerics.blocks import map_blocks
from featreport.numerics.penalised import CrossProducts, combine, fold_products
from featreport.selection.paths import outputs
from featreport.selection.paths.method import Method
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.study.splits import Splits

_FEWEST_THREADED_CELLS = 200_000  # below it, threads only wait for each other
_BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Held:
    """Which terms each candidate of a path holds, among those that any of them holds."""

    terms: Ints
    marks: Bools  # candidates by `terms`

    @classmethod
    def of(cls, pool: Pool, path: Path) -> Held:
        owners = pool.owners[path.columns]
        terms = np.unique(np.array(pool.with_margins([*pool.forced, *np.unique(owners)]), np.intp))
        marks = np.zeros((len(path), len(terms)), bool)
        candidates, columns = np.nonzero(path.coef.any(axis=1))
        marks[candidates, np.searchsorted(terms, owners)[columns]] = True
        marks[:, pool.is_forced[terms]] = True
        for at in np.flatnonzero(np.isin(terms, list(pool.needs))):
            marks[:, np.searchsorted(terms, pool.needs[terms[at]])] |= marks[:, at, None]
        return cls(terms, marks)

    def at(self, candidate: int) -> Ints:
        return self.terms[self.marks[min(candidate, len(self.marks) - 1)]]


@dataclass(frozen=True, eq=False)
class _Scored:
    """One path in one fold."""

    held: Held | None
    losses: Floats  # the fold's units by candidates


@dataclass(frozen=True, eq=False)
class Run:
    """One path of one method."""

    method: Method
    number: int  # among the method's paths
    path: Path  # on all rows
    held: Held | None  # None for a yardstick, which holds every term
    in_folds: tuple[Held | None, ...]


@dataclass(frozen=True, eq=False)
class Trials:
    """Candidates are numbered through the runs in turn."""

    runs: tuple[Run, ...]
    losses: Floats  # units by candidates: weighted held-out deviance, averaged over the repeats
    weights: Floats  # of each unit
    failures: dict[str, str]  # why each method that is missing failed

    @cached_property
    def owners(self) -> Ints:
        """Each candidate's run."""
        return np.repeat(np.arange(len(self.runs)), [len(run.path) for run in self.runs])

    def locate(self, candidate: int) -> tuple[Run, int]:
        """Its run, and its place on that run's path."""
        owner = self.owners[candidate]
        return self.runs[owner], candidate - int(self.owners.searchsorted(owner))

    def marks(self, test: Callable[[Method], bool]) -> Bools:
        """The candidates of the methods that pass the test."""
        return np.array([test(run.method) for run in self.runs])[self.owners]


def map_tasks[Answer](
    work: Callable[[int], Answer], count: int, cells: int, n_jobs: int | None, title: str
) -> list[Answer]:
    """Through joblib if it has workers, and otherwise on threads if the problem is large."""
    with progress_bar(title, count) as bar:

        def run(tasks: slice) -> Answer:
            answer = _on_one_thread(work, tasks.start)
            bar.update()
            return answer

        if effective_n_jobs(n_jobs) > 1:
            # Not every backend can stream results, so the bar counts tasks as they are handed out.
            jobs = (
                (bar.update() and None) or delayed(_on_one_thread)(work, task)
                for task in range(count)
            )
            return list(Parallel(n_jobs)(jobs))
        if n_jobs is None and cells >= _FEWEST_THREADED_CELLS:
            return map_blocks(run, count, 1)
        return [run(slice(task, None)) for task in range(count)]


def _on_one_thread[Answer](work: Callable[[int], Answer], task: int) -> Answer:
    # With one thread everywhere, rounding does not depend on where the task runs.
    with one_blas_thread(), np.errstate(all="ignore"):
        return work(task)


@dataclass(frozen=True, eq=False)
class _Job:
    """All that a worker needs, as one object. The last task is the run on all rows."""

    pool: Pool
    splits: Splits
    methods: tuple[Method, ...]
    parts: Sequence[CrossProducts] | None  # of each fold's own rows

    def __sizeof__(self) -> int:
        return self.pool.bytes_to_send

    def __call__(self, task: int) -> dict[str, list[Path] | list[_Scored] | str]:
        is_whole = task == len(self.splits)
        rows, held = (None, np.empty(0, np.intp)) if is_whole else self.splits.rows(task)
        others = [part for fold, part in enumerate(self.parts or ()) if fold != task]
        training = Training(self.pool, rows, combine(others) if others else None)
        outcome: dict[str, list[Path] | list[_Scored] | str] = {}
        for method in self.methods:
            try:
                paths = method.paths(training)
            except FeatreportError as error:
                outcome[method.name] = str(error)
                continue
            outcome[method.name] = (
                paths
                if is_whole
                else [
                    _Scored(
                        Held.of(self.pool, path) if method.selects else None,
                        self._losses(training, path, held),
                    )
                    for path in paths
                ]
            )
        return outcome

    def _losses(self, training: Training, path: Path, held: Ints) -> Floats:
        response = self.pool.response
        units, places = np.unique(self.splits.units[held], return_inverse=True)
        losses, stride = np.zeros((len(units), len(path))), max(_BLOCK_CELLS // path.level.size, 1)
        for start in range(0, len(held), stride):
            rows, at = held[start : start + stride], places[start : start + stride]
            each = outputs.deviances_at(response.take(rows), training.means(path, rows))
            weights = response.full_weights[rows]
            each = np.where(weights > 0, each * weights, 0).T
            if len(units) == len(held):
                losses[at] = each
            else:
                losses += (
                    sparse.csr_array(
                        (np.ones(len(at)), (at, np.arange(len(at)))), (len(units), len(at))
                    )
                    @ each
                )
        return losses


def run_trials(pool: Pool, splits: Splits, methods: Sequence[Method], n_jobs: int | None) -> Trials:
    problem, parts = pool.whole.problem, None
    columns, rows = problem.columns.shape
    is_partition = splits.repeats == 1 and splits.times is None and not pool.learns
    if is_partition and pool.kind.family.is_linear and problem.suits_cross_products:
        parts = (
            fold_products(problem, splits.assignments[0])
            if splits.n_folds * columns <= 4 * rows
            else None
        )
    job = _Job(pool, splits, tuple(methods), parts)
    with ExitStack() as stack:
        # The first method has no other's work to overlap with, and workers compile for themselves.
        for method in methods[1:] if n_jobs is None else ():
            stack.enter_context(method.compiling())
        *in_folds, whole = outcomes = map_tasks(
            job, len(splits) + 1, problem.columns.size, n_jobs, "Selecting in folds"
        )
    failures = {
        name: found
        for outcome in outcomes
        for name, found in outcome.items()
        if isinstance(found, str)
    }

    runs, blocks = [], []
    for method in (method for method in methods if method.name not in failures):
        for number, path in enumerate(whole[method.name]):
            assert isinstance(path, Path)
            scored = [
                s for outcome in in_folds if isinstance(s := outcome[method.name][number], _Scored)
            ]
            held = Held.of(pool, path) if method.selects else None
            runs.append(Run(method, number, path, held, tuple(each.held for each in scored)))
            # A fold's path that ends early stays at its last candidate.
            blocks.append(
                [
                    each.losses[:, np.minimum(np.arange(len(path)), each.losses.shape[1] - 1)]
                    for each in scored
                ]
            )
    count, weights = int(splits.units.max()) + 1, pool.response.full_weights
    losses, unit_weights = np.zeros((count, sum(len(run.path) for run in runs))), np.zeros(count)
    for split in range(len(splits)):
        held_rows, found = splits.rows(split)[1], np.hstack([block[split] for block in blocks])
        losses[np.unique(splits.units[held_rows])] += found / splits.repeats
        unit_weights += (
            np.bincount(splits.units[held_rows], weights[held_rows], count) / splits.repeats
        )
    used = unit_weights > 0
    return Trials(tuple(runs), losses[used], unit_weights[used], failures)
