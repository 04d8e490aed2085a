"""The lasso and ridge as `select` runs them."""

import numpy as np

from featreport.numerics import penalised
from featreport.selection.lasso.lasso import lasso_frame
from featreport.selection.lasso.result import Lasso
from featreport.selection.paths.method import Method, unless_one_response
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import RIDGES, Training
from featreport.selection.result import Selection

_STEPS, _RIDGE_STEPS = 60, 16
_GAMMAS = (0.5, 0.0)  # the share of the shrinkage that a relaxed lasso keeps


def _fit(
    training: Training, alpha: float, steps: int, ratios: tuple[float, float]
) -> penalised.Path:
    """Each training set has its own lambdas, matched by their share of the largest."""
    pool = training.pool
    settings = penalised.Settings(
        alpha,
        steps=steps,
        ratio=ratios[len(pool.owners) > pool.response.nobs],
        relax=bool(alpha) and pool.kind.family.is_linear and not training.terms_only,
        tolerance=1e-7 if alpha else 1e-6,
    )
    return penalised.fit_path(
        training.prepared.problem, settings, training.products or training.rows
    )


def _as_path(training: Training, path: penalised.Path, is_shrunken: bool = True) -> Path:
    coef = path.coef * training.prepared.problem.unit[path.columns]
    return Path(path.columns, coef[:, None], path.level[:, None], is_shrunken, is_steady=True)


def _lasso_paths(training: Training) -> list[Path]:
    path = _fit(training, 1, _STEPS, (1e-4, 1e-2))
    if training.pool.kind.family.is_linear:
        blends = {gamma: path.blend(gamma) if path.refits else path for gamma in (1, *_GAMMAS)}
        return [_as_path(training, blend, gamma > 0) for gamma, blend in blends.items()]
    # A glm's plain refits may be infinite, so its terms are refitted with a little ridge instead.
    entered = path.columns[np.argsort((path.coef != 0).argmax(axis=0), kind="stable")]
    ranking = training.pool.owners[entered].tolist()
    return [_as_path(training, path), training.refit_heads(ranking, RIDGES[0])]


def _ridge_paths(training: Training) -> list[Path]:
    path = _fit(training, 0, _RIDGE_STEPS, (1e-7, 1e-4))
    return [
        _as_path(training, path).take(np.arange(min(1, len(path.lambdas) - 1), len(path.lambdas)))
    ]


def _result(pool: Pool) -> Selection:
    include = pool.labels_of(pool.forced)
    return lasso_frame(pool.complete_frame, pool.kind, folds=10, seed=pool.seed, include=include)


LASSO: Method = Method(
    name="lasso",
    label="Lasso",
    title="the lasso",
    account="Shrinks every estimate towards zero, and weak ones all the way. It may also keep "
    "its terms and undo some of the shrinking, as the relaxed lasso does.",
    paths=_lasso_paths,
    result=_result,
    result_type=Lasso,
    obstacle=unless_one_response,
)
RIDGE: Method = Method(
    name="ridge",
    label="Ridge",
    title="ridge regression",
    account="A yardstick that keeps every term, and shrinks them all.",
    paths=_ridge_paths,
    obstacle=unless_one_response,
)
