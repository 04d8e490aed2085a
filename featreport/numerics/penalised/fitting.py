"""The path on one training set."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, check_integer, check_number
from featreport.core.threads import one_blas_thread
from featreport.numerics.penalised.cross_products import CrossProducts
from featreport.numerics.penalised.path import Path
from featreport.numerics.penalised.problem import Problem
from featreport.numerics.penalised.training import FromProducts, FromRows, Training, WideRidge

_BATCH = 8  # lambdas that are solved, and then checked against all columns, together
_SPARE_GROUPS = 100  # in the working set, besides the active ones and half as many again
_MANY_CELLS = 10**6
_SPARE_ROWS = 3  # that a refit must leave, as in glmnet
_BRIDGE_RATIO, _BRIDGE_STEPS = 0.75, 40
_LEAST_ALPHA = 1e-3  # ridge's path starts where this alpha's would
_NULL_TOLERANCE = 1e-16  # every lambda inherits the error of the model without penalised groups
_NO_PULL = 1e-10  # beside the root of the null deviance
# When glmnet ends a path early.
_FEWEST_STEPS, _LEAST_GAIN, _MOST_EXPLAINED = 5, 1e-5, 0.999


@dataclass(frozen=True, eq=False)
class Settings:
    """What to fit. The defaults are glmnet's.

    Parameters
    ----------
    alpha : float
        1 is the lasso, and 0 is ridge.
    lambdas : array, optional
        Fitted in falling order, with no early end. By default each training set has its own:
        `steps` of them, from the least that keeps every group out down to `ratio` times that,
        ending early once the deviance stops falling.
    steps : int
    ratio : float, optional
        0.01 if there are fewer rows than columns, and otherwise 0.0001.
    max_groups : int, optional
        End the path before the first model with more penalised groups. The first is always kept.
    relax : bool
        Also refit each model without the penalty, for `Path.refits` and `Path.blend`. A model
        with more than n - 3 columns would only interpolate, and stays as it is.
    tolerance : float
        The squared change in the fit, over the null deviance, at which to stop, like glmnet's
        `thresh`. The Gaussian lasso on a few hundred active columns is exact in any case.
    """

    alpha: float = 1.0
    lambdas: Floats | None = None
    steps: int = 100
    ratio: float | None = None
    max_groups: int | None = None
    relax: bool = False
    tolerance: float = 1e-7

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1)
        check_integer("steps", self.steps, 1)
        check_number("tolerance", self.tolerance, strict=True)
        if self.ratio is not None:
            check_number("ratio", self.ratio, 0, 1, strict=True)
        if self.max_groups is not None:
            check_integer("max_groups", self.max_groups)
        if self.lambdas is not None:
            lambdas = [
                check_number("Each lambda", each) for each in np.ravel(self.lambdas).tolist()
            ]
            if not lambdas:
                raise FeatreportError("lambdas must have at least one value.")
            object.__setattr__(self, "lambdas", np.unique(lambdas)[::-1])


def fit_path(
    problem: Problem,
    settings: Settings = Settings(),
    training: Ints | CrossProducts | None = None,
) -> Path:
    """Fit a path on one training set, from which alone the columns are standardised.

    Parameters
    ----------
    problem : Problem
    settings : Settings
    training : array or CrossProducts, optional
        Row numbers (which may repeat) or a mask; or, for least squares, the rows' cross-products
        from `problem.cross_products` and `combine`. All rows by default.

    Returns
    -------
    Path
        If no penalised group can improve the fit, its one default lambda is 0.

    Examples
    --------
    >>> x = np.array([[1.0, 1], [2, -1], [3, -1], [4, 1]])
    >>> path = fit_path(Problem(x, 2 * x[:, 0]), Settings(relax=True))
    >>> path.columns, path.refits.coef[-1].round(6)
    (array([0]), array([2.]))
    """
    with one_blas_thread(), np.errstate(all="ignore"):
        return _Walk(_training_set(problem, settings, training), settings).run()


def _training_set(
    problem: Problem, settings: Settings, training: Ints | CrossProducts | None
) -> Training:
    if isinstance(training, CrossProducts):
        if problem.family is not None:
            raise ValueError("Cross-products serve only least squares.")
        count = training.rows
    else:
        training = problem.used(training)
        count = len(training)
    if not count:
        raise FeatreportError("A training set has no rows with a weight above 0.")
    if isinstance(training, CrossProducts):
        return FromProducts(problem, training)
    if settings.alpha == 0 and len(problem.columns) - problem.widths[0] > count:
        return WideRidge(problem, training)
    few = 4 * (settings.max_groups or np.inf) + _SPARE_GROUPS < len(problem.widths)
    if problem.suits_cross_products and not few:
        return FromProducts(problem, problem.cross_products(training))
    return FromRows(problem, training)


def _bridged(lambdas: Floats, top: float) -> Floats:
    """With steps added across long gaps. A far start lets in many columns that must leave again."""
    steps = top * _BRIDGE_RATIO ** np.arange(1, _BRIDGE_STEPS)
    steps = steps[steps > lambdas[-1]]
    is_near = (steps[:, None] * _BRIDGE_RATIO < lambdas) & (
        lambdas < steps[:, None] / _BRIDGE_RATIO
    )
    return np.union1d(lambdas, steps[~is_near.any(axis=1)])[::-1]


@dataclass(frozen=True, eq=False)
class _Models:
    """Successive models of a path, on one working set."""

    groups: Ints
    positions: Ints
    coefs: Floats
    deviances: Floats
    converged: Bools
    active: Bools  # of groups[1:]

    def __getitem__(self, rows: slice | Bools) -> _Models:
        parts = (self.coefs, self.deviances, self.converged, self.active)
        return _Models(self.groups, self.positions, *(part[rows] for part in parts))


class _Walk:
    """Goes down the lambdas, each batch starting from the last model."""

    def __init__(self, training: Training, settings: Settings) -> None:
        self.training, self.settings, self.problem = training, settings, training.problem
        count = len(training.all_groups)
        is_large = count > 2 * _SPARE_GROUPS or count * training.count > _MANY_CELLS
        self.screens = training.screens and settings.alpha > 0 and is_large
        self.spare = min(_SPARE_GROUPS, 4 + count // 8)
        # Least squares has no Hessian to keep fresh, and checking all columns is its main cost.
        self.batch = 2 * _BATCH if self.screens and self.problem.family is None else _BATCH
        training.work_on(training.all_groups[: 1 if self.screens else None])
        self.null_deviance, self.start = self._fit_null()
        self.tolerance = settings.tolerance * self.null_deviance

    def run(self) -> Path:
        training, settings, problem = self.training, self.settings, self.problem
        # As in glmnet: penalty factors average 1, and least squares scales the response first.
        factor = max(len(problem.columns), 1) / max(len(problem.columns) - problem.widths[0], 1)
        spread = np.sqrt(self.null_deviance) if problem.family is None else 1.0
        pulls = training.pulls(self.start.coefs)[0]
        can_improve = pulls.max() > _NO_PULL * np.sqrt(self.null_deviance) > 0
        top = pulls.max() / factor / max(settings.alpha, _LEAST_ALPHA)
        wanted = self._lambdas(top) if can_improve or settings.lambdas is not None else np.zeros(1)
        is_bridged = can_improve and settings.alpha > 0
        lambdas = _bridged(wanted, top) if is_bridged else wanted
        is_wanted = np.isin(lambdas, wanted)
        lasso = lambdas * factor * settings.alpha
        ridge = lambdas * factor * (1 - settings.alpha) / (spread or 1)

        found = [self.start] * (int(settings.lambdas is None) if can_improve else len(lambdas))
        last, done, stalled = self.start, len(found), False
        while done < len(lambdas):
            if self.screens:
                self._screen(last, pulls, grow=stalled)
            batch = slice(done, done + self.batch)
            penalty = training.penalty(lasso[batch], ridge[batch])
            start = self._placed(last)[-1:]
            models = self._models(*training.solver.solve(penalty, start, self.tolerance))
            if len(training.groups) < len(training.all_groups):
                models, pulls = self._verified(models, lasso[batch])
            stalled = not len(models.coefs)
            if not stalled:
                last, before = models, sum(len(each.coefs) for each in found)
                found.append(models[is_wanted[done : done + len(models.coefs)]])
                done += len(models.coefs)
                end = self._end(found, before)
                if end is not None:
                    found[-1] = found[-1][: end - before]
                    break
        return self._path(wanted, found)

    def _fit_null(self) -> tuple[float, _Models]:
        """The deviance of the intercept alone, and the model of the unpenalised columns."""
        training = self.training
        nothing = np.zeros((1, len(training.groups) - 1), dtype=bool)
        zeros = np.zeros((1, len(training.positions())))
        only_intercept = training.restriction(nothing, only_intercept=True)
        rough = training.solver.solve(only_intercept, zeros, np.inf)[1][0]
        tolerance = _NULL_TOLERANCE * max(rough, _NULL_TOLERANCE)
        solved = training.solver.solve(only_intercept, zeros, tolerance)
        null_deviance = solved[1][0]
        if self.problem.family is None and null_deviance <= (1e-15 * training.level) ** 2:
            null_deviance = 0.0  # the response is constant, but for rounding
        if self.problem.widths[0]:
            solved = training.solver.solve(training.restriction(nothing), solved[0], tolerance)
        return null_deviance, self._models(*solved)

    def _lambdas(self, top: float) -> Floats:
        if self.settings.lambdas is not None:
            return self.settings.lambdas
        is_wide = self.training.count < len(self.problem.columns)
        ratio = self.settings.ratio or (1e-2 if is_wide else 1e-4)
        return top * ratio ** np.linspace(0, 1, self.settings.steps)

    def _models(self, coefs: Floats, deviances: Floats, converged: Bools) -> _Models:
        training = self.training
        active = training.active(coefs)
        return _Models(training.groups, training.positions(), coefs, deviances, converged, active)

    def _placed(self, models: _Models) -> Floats:
        """Their coefficients on the present working set, which has all their active groups."""
        if models.groups is self.training.groups:
            return models.coefs
        positions = self.training.positions()
        places = np.full(1 + len(self.problem.columns), -1)  # the rest land in a spare column
        places[positions] = np.arange(len(positions))
        coefs = np.zeros((len(models.coefs), len(positions) + 1))
        coefs[:, places[models.positions]] = models.coefs
        return coefs[:, :-1]

    def _screen(self, last: _Models, pulls: Floats, *, grow: bool) -> None:
        """Work on the active groups, or on the whole working set if `grow`, and the likeliest."""
        training = self.training
        kept = training.groups if grow else np.append(0, last.groups[1:][last.active[-1]])
        size = len(kept) * 3 // 2 + self.spare
        if size > 0.7 * len(pulls) or len(training.groups) == len(pulls):
            training.work_on(training.all_groups)
            return
        priority = pulls.copy()
        priority[kept] = np.inf
        # Ties stay together, so that the first of several copies of a column is the one to enter.
        least = max(np.partition(priority, -size)[-size] * (1 - 1e-9), np.finfo(float).tiny)
        training.work_on(np.flatnonzero(priority >= least))

    def _verified(self, models: _Models, lasso: Floats) -> tuple[_Models, Floats]:
        """The models before the first that a group outside would enter, and the pulls there."""
        pulls = self.training.pulls(models.coefs)
        # At a lambda of 0, what the solver leaves undone must not call in every column.
        enters = pulls > np.maximum(lasso * (1 + 1e-9), np.sqrt(self.tolerance) / 100)[:, None]
        enters[:, models.groups] = False
        wrong = enters.any(axis=1)
        if not wrong.any():
            return models, pulls[-1]
        count = int(wrong.argmax())
        return models[:count], pulls[count:].max(axis=0)

    def _explained(self, deviances: Floats) -> Floats:
        return 1 - deviances / self.null_deviance if self.null_deviance else 0 * deviances

    def _end(self, found: list[_Models], done: int) -> int | None:
        """The length of the path, if it ends within the last models, which follow `done` others."""
        ends, family = [], self.problem.family
        if self.settings.max_groups is not None:
            too_large = np.flatnonzero(found[-1].active.sum(axis=1) > self.settings.max_groups)
            ends += [max(done + int(place), 1) for place in too_large[:1]]
        if self.settings.lambdas is None:
            explained = self._explained(np.concatenate([models.deviances for models in found]))
            steps = np.arange(max(done, _FEWEST_STEPS - 1), len(explained))
            now = explained[steps]
            if family is None:
                is_flat = now - explained[steps - 1] < _LEAST_GAIN * now
            elif family.variance_name == "mu":
                is_flat = now - explained[steps - _FEWEST_STEPS + 1] < 10 * _LEAST_GAIN * now
            else:
                is_flat = now - explained[steps - 1] < _LEAST_GAIN
            ends += [int(step) + 1 for step in steps[is_flat | (now > _MOST_EXPLAINED)][:1]]
        return min(ends, default=None)

    def _path(self, lambdas: Floats, found: list[_Models]) -> Path:
        training = self.training
        if self.screens and len(training.groups) < len(training.all_groups):
            entered = [models.groups[1:][models.active.any(axis=0)] for models in found]
            training.work_on(np.unique(np.concatenate([[0], *entered])))
        models = self._models(
            np.vstack([self._placed(models) for models in found]),
            np.concatenate([models.deviances for models in found]),
            np.concatenate([models.converged for models in found]),
        )
        members = self.problem.members(training.groups)
        entered_here = training.groups[np.append(True, models.active.any(axis=0))]
        stored = np.flatnonzero(np.isin(self.problem.group_of[members], entered_here))
        stored = stored[np.argsort(members[stored])]
        columns = members[stored]

        def in_units(coefs: Floats, deviances: Floats, converged: Bools) -> Path:
            coef = training.scaling.restore(coefs[:, 1:], training.groups)[:, stored]
            return Path(
                lambdas=lambdas[: len(coefs)],
                columns=columns,
                coef=coef / self.problem.unit[columns],
                origin=self.problem.origin[columns],
                level=training.level + coefs[:, 0] - coef @ training.scaling.centre[columns],
                sizes=models.active.sum(axis=1),
                deviance_ratio=self._explained(deviances),
                converged=converged,
            )

        path = in_units(models.coefs, models.deviances, models.converged)
        return replace(path, refits=in_units(*self._refit(models))) if self.settings.relax else path

    def _refit(self, models: _Models) -> tuple[Floats, Floats, Bools]:
        """Each run of models with the same groups is refitted once."""
        training, active = self.training, models.active
        ranks = training.scaling.ranks[training.groups]
        has_room = ranks[0] + active @ ranks[1:] <= training.count - _SPARE_ROWS
        is_new = has_room & np.append(True, (active[1:] != active[:-1]).any(axis=1))
        penalty, starts = training.restriction(active[is_new]), models.coefs[is_new]
        # Least squares goes in one call, which updates one Cholesky factor all the way.
        size = len(active) if self.problem.family is None else _BATCH
        batches = [slice(first, first + size) for first in range(0, len(starts), size)]
        solved = [training.solver.solve(penalty[b], starts[b], self.tolerance) for b in batches]
        answers = models.coefs.copy(), models.deviances.copy(), models.converged.copy()
        for answer, *parts in zip(answers, *solved, strict=True) if solved else ():
            answer[has_room] = np.concatenate(parts)[np.cumsum(is_new)[has_room] - 1]
        return answers
