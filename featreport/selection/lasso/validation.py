"""A path's errors on held-out rows, and the lambdas that they point to."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featreport.comparison.cross_validation.errors import mean_and_se, paired_se
from featreport.comparison.cross_validation.held_out import with_training_knots
from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.response import Response
from featreport.numerics.blocks import map_blocks
from featreport.numerics.penalised import UNPENALISED, Path, Problem, Settings, fit_folds, fit_path
from featreport.selection.lasso.pool import Pool
from featreport.selection.predictors import predictor_columns

GAMMAS = (1.0, 0.75, 0.5, 0.25, 0.0)  # the share of the shrinkage that a relaxed fit keeps
# These three are glmnet's. A trace of shrinkage tells apart lambdas that share their refits.
_LEAST_GAMMA = 1e-5
_LEAST_PROBABILITY = 1e-5
_FEWEST_ROWS_A_FOLD = 3
# Beyond this size the folds' fits stop where glmnet's do by default, which halves the time.
MOST_EXACT_CELLS, _ROUGH_TOLERANCE = 10**6, 1e-7


class Place(NamedTuple):
    """A model among those of `Curves`."""

    gamma: int
    step: int


class Gain(NamedTuple):
    """How much lower a model's held-out error is than a simpler one's."""

    baseline: float  # the simpler model's error
    size: float
    se: float  # paired


@dataclass(frozen=True, eq=False)
class Curves:
    path: Path  # on all rows
    gammas: tuple[float, ...]
    errors: Floats  # gammas by lambdas
    ses: Floats

    @property
    def lowest(self) -> Place:
        return self._simplest(self.errors.min())

    @property
    def within_one_se(self) -> Place:
        return self._simplest(self.errors[self.lowest] + np.nan_to_num(self.ses[self.lowest]))

    def _simplest(self, most: float) -> Place:
        """The largest lambda, and then the largest gamma, with no more error than that."""
        step, gamma = np.argwhere(most >= self.errors.T)[0]
        return Place(int(gamma), int(step))

    def blend(self, gamma: int) -> Path:
        return self.path.blend(max(self.gammas[gamma], _LEAST_GAMMA))


@dataclass(frozen=True, eq=False)
class Trial:
    """One set of columns and folds, on which paths are fitted and scored."""

    pool: Pool
    response: Response
    problem: Problem
    folds: Ints
    clusters: Ints | None  # sets of rows that may not be independent
    units: Ints  # the least that are: the rows themselves, unless those are made up

    def run(self, settings: Settings) -> tuple[Curves, list[Floats]]:
        """The curves, and the held-out linear predictors of the path and of any refits."""
        path, etas = self._held_out(settings)
        gammas = GAMMAS if settings.relax else GAMMAS[:1]
        members = self._members

        def totals(block: slice) -> Floats:
            rows = members[block.start]
            part, own = self.response.take(rows), [eta[rows].T for eta in etas]
            return np.array([self._losses(part, own, gamma).sum(axis=1) for gamma in gammas])

        losses = np.stack(map_blocks(totals, len(members), 1), axis=-1)
        weights = np.array([self.problem.weights[rows].sum() for rows in members])
        units = np.arange(len(members))[None]
        figures = [[mean_and_se(one[None], weights, units) for one in curve] for curve in losses]
        errors, ses = np.moveaxis(np.array(figures), -1, 0)
        return Curves(path, gammas, errors, ses), etas

    def gains(self, etas: list[Floats], place: Place) -> tuple[Gain, Gain]:
        """A model's gain on the intercept, and on the unpenalised terms."""
        losses = self._losses(self.response, [e[:, place.step] for e in etas], GAMMAS[place.gamma])
        forced = np.flatnonzero(self.pool.groups == UNPENALISED)
        on_nothing = self._gain(losses, forced[:0])
        return on_nothing, self._gain(losses, forced) if len(forced) else on_nothing

    def deviance_ratios(self, path: Path) -> Floats:
        """Exact for a blend too."""
        problem, response = self.problem, self.response
        coef = path.coef * problem.unit[path.columns]
        eta = coef @ problem.columns[path.columns] + path.level[:, None] + problem.offset
        left = response.kind.losses(response, response.family.mean(eta)).sum(axis=1)
        return np.asarray(1 - left / response.kind.null_deviance(response, problem.intercept))

    @cached_property
    def _members(self) -> list[Ints]:
        """The rows of each unit of a standard error: the folds, unless they are tiny."""
        units = self.folds
        if len(units) < _FEWEST_ROWS_A_FOLD * (units.max() + 1):
            units = np.arange(len(units))
        return np.split(np.argsort(units, kind="stable"), np.bincount(units).cumsum()[:-1])

    def _held_out(self, settings: Settings) -> tuple[Path, list[Floats]]:
        frame, folds = self.pool.frame, self.folds
        # A single column of a spline means something only with its own knots.
        if not self.pool.by_term or with_training_knots(frame, folds != 0) is frame:
            rough = _ROUGH_TOLERANCE if self.problem.columns.size > MOST_EXACT_CELLS else None
            fits = fit_folds(self.problem, settings, folds, fold_tolerance=rough)
            return fits.path, [e for e in (fits.held_out, fits.held_out_refits) if e is not None]
        whole = fit_path(self.problem, settings)
        etas = np.empty((1 + settings.relax, len(folds), len(whole.lambdas)))
        for fold in range(folds.max() + 1):
            held = folds == fold
            x = np.array(predictor_columns(with_training_knots(frame, ~held))[0]).T
            new = x[held]
            problem = problem_of(x, self.response, self.pool.groups, self.problem.intercept)
            path = fit_path(problem, settings, ~held).at(whole.lambdas)
            for eta, fit in zip(etas, filter(None, [path, path.refits]), strict=True):
                eta[held] = fit.predict(new, problem.offset[held])
        return whole, list(etas)

    def _losses(self, response: Response, etas: list[Floats], gamma: float = 1) -> Floats:
        share, family = max(gamma, _LEAST_GAMMA), response.family
        means = family.mean(etas[0] if gamma == 1 else share * etas[0] + (1 - share) * etas[1])
        if not self.pool.by_term and family.is_binomial and family.is_canonical:
            means = means.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return response.kind.losses(response, means)

    def _gain(self, losses: Floats, columns: Ints) -> Gain:
        weights = self.problem.weights
        baseline = self._losses(self.response, [self._unpenalised(columns)])
        choices = (self.units, self.clusters)
        se = np.fmax.reduce(
            [paired_se(baseline, losses, weights, u) for u in choices if u is not None]
        )
        error, own = (float(each.sum() / weights.sum()) for each in (baseline, losses))
        return Gain(error, error - own, float(se))

    def _unpenalised(self, columns: Ints) -> Floats:
        """The held-out linear predictor of a plain model of these columns."""
        problem, folds = self.problem, self.folds
        if not len(columns) and problem.intercept and self.response.offset is None:
            sums = [np.bincount(folds, v) for v in (problem.weights * problem.y, problem.weights)]
            totals, weights = (each.sum() - each for each in sums)
            return self.response.family.predictor(totals / weights)[folds]
        groups = np.full(len(columns), UNPENALISED)
        plain = problem_of(problem.columns[columns].T, self.response, groups, problem.intercept)
        return fit_folds(plain, Settings(), folds).held_out[:, 0]


def problem_of(x: Floats, response: Response, groups: Ints, intercept: bool) -> Problem:
    """It takes `x` over, and changes it."""
    return Problem(
        x,
        response.y,
        response.family,
        weights=response.weights,
        offset=response.offset,
        groups=groups,
        intercept=intercept,
        overwrite=True,
    )
