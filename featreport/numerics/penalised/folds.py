"""Paths on many training sets, spread over the cores. Answers do not depend on their number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.threads import one_blas_thread
from featreport.numerics.blocks import map_blocks
from featreport.numerics.penalised.cross_products import CrossProducts, combine
from featreport.numerics.penalised.fitting import Settings, fit_path
from featreport.numerics.penalised.path import Path
from featreport.numerics.penalised.problem import Problem

_FEWEST_THREADED_CELLS = 50_000  # below it, threads only wait for the GIL


@dataclass(frozen=True, eq=False)
class FoldPaths:
    """The result of `fit_folds`. Linear predictors include the offset."""

    path: Path  # on all rows
    folds: list[Path]  # on all rows but fold k's, each at its own lambdas
    held_out: Floats  # rows by `path.lambdas`: the linear predictor of the fit without the row
    held_out_refits: Floats | None  # the same of the refits. Blends of the two are relaxed fits'.


def fit_paths(
    problem: Problem, settings: Settings, trainings: Sequence[Ints | CrossProducts | None]
) -> list[Path]:
    """`fit_path` on each training set, such as half-samples or the pasts of a time series."""
    return _map(problem, lambda k: fit_path(problem, settings, trainings[k]), len(trainings))


def fold_products(problem: Problem, folds: Ints) -> list[CrossProducts]:
    """The cross-products of each fold's own rows, numbered from 0. `combine` joins them."""
    return _map(problem, lambda k: problem.cross_products(folds == k), int(folds.max()) + 1)


def fit_folds(
    problem: Problem,
    settings: Settings,
    folds: Ints,
    products: Sequence[CrossProducts] | None = None,
    fold_tolerance: float | None = None,
) -> FoldPaths:
    """Fit the path on all rows and without each fold, and predict the rows left out.

    As in `cv.glmnet`, each fold has its own lambdas unless they are given, and is read at those of
    the whole path by `Path.at`. So no row has a say in the fit that predicts it.

    Parameters
    ----------
    problem : Problem
    settings : Settings
    folds : array of n integers
        The fold of each row, from 0.
    products : sequence of CrossProducts, optional
        `fold_products(problem, folds)`, if the caller has them already.
    fold_tolerance : float, optional
        In place of the settings' for the folds, whose fits are only scored.

    Returns
    -------
    FoldPaths

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 4))
    >>> fits = fit_folds(Problem(x, x[:, 0]), Settings(steps=5), np.arange(50) % 10)
    >>> len(fits.folds), fits.held_out.shape
    (10, (50, 5))
    """
    folds = np.asarray(folds)
    if folds.shape != problem.y.shape or folds.min() < 0 or folds.min() == folds.max():
        raise FeatreportError("Each row needs a fold, numbered from 0, and two folds are needed.")
    count = int(folds.max()) + 1
    if products is None and problem.suits_cross_products:
        fits_in_memory = count * len(problem.columns) <= 4 * len(folds)  # as four copies of x
        products = fold_products(problem, folds) if fits_in_memory else None

    in_folds = replace(settings, tolerance=fold_tolerance or settings.tolerance)

    def fit_without(fold: int) -> Path:
        own = in_folds if fold < count else settings
        if products is None:
            return fit_path(problem, own, folds != fold)
        others = [part for k, part in enumerate(products) if k != fold]
        return fit_path(problem, own, combine(others))

    *paths, whole = _map(problem, fit_without, count + 1)  # no row is in the last "fold"
    held_out = np.empty((1 + settings.relax, len(folds), len(whole.lambdas)))

    def predict(fold: int) -> None:
        rows, path = np.flatnonzero(folds == fold), paths[fold].at(whole.lambdas)
        x, unit = problem.take(path.columns, rows).T, problem.unit[path.columns]
        for eta, fit in zip(held_out, filter(None, [path, path.refits]), strict=True):
            eta[rows] = x @ (fit.coef * unit).T + fit.level + problem.offset[rows, None]

    _map(problem, predict, count)
    return FoldPaths(whole, paths, held_out[0], held_out[1] if settings.relax else None)


def _map[Answer](problem: Problem, work: Callable[[int], Answer], count: int) -> list[Answer]:
    def run(block: slice) -> Answer:
        with one_blas_thread():
            return work(block.start)

    if problem.columns.size >= _FEWEST_THREADED_CELLS:
        return map_blocks(run, count, 1)
    with one_blas_thread():
        return [work(k) for k in range(count)]
