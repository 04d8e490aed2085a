"""What `step` and `best_subsets` share: fits of some of the columns, and how they are scored."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from featreport.comparison.criteria import LIKELIHOOD_CRITERIA, Scoring
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.glossary import statistic
from featreport.models.kinds.response import Response
from featreport.numerics.blocks import one_blas_thread
from featreport.numerics.distributions import ratio
from featreport.numerics.irls import Control
from featreport.numerics.linear.least_squares import triangular_factor
from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.leaders import Score
from featreport.selection.generalized_submodels import GeneralizedSubmodels

Submodels = LinearSubmodels | GeneralizedSubmodels
_FEWEST_THREADED_CELLS = 2**21


def submodels_of(response: Response, matrix: Floats, tol: float, control: Control) -> Submodels:
    if not response.distribution.is_linear:
        return GeneralizedSubmodels(response, matrix, control)
    with _blas_threads(matrix):
        factor = triangular_factor(matrix, response.less_offset, response.weights)
    return LinearSubmodels(factor, tol if response.family is None else control.tol)


def blas_threads_for(models: Submodels) -> AbstractContextManager[Any]:
    return _blas_threads(models.factor if isinstance(models, LinearSubmodels) else models.matrix)


def _blas_threads(matrix: Floats) -> AbstractContextManager[Any]:
    """Threads only slow small products down, and by a lot on a busy machine."""
    return one_blas_thread() if matrix.size < _FEWEST_THREADED_CELLS else nullcontext()


def exact_fit(scoring: Scoring) -> float:
    """The deviance below which only rounding, or an iteration's last steps, tell fits apart."""
    response = scoring.response
    if not response.distribution.estimates_dispersion:
        return 1e-7 * (scoring.null_deviance + 0.1)
    if not response.distribution.is_linear:
        return 1e-14 * scoring.null_deviance + 1e-30
    size = response.full_weights @ response.less_offset**2
    return float(max(1e-20 * scoring.null_deviance, 1e-27 * size, 1e-290))


def full_dispersion(models: Submodels, scoring: Scoring, columns: Ints) -> float:
    """The scale of Mallows' Cp. NaN if the model with these columns leaves no residuals."""
    response = scoring.response
    if not response.distribution.estimates_dispersion:
        return 1.0
    if isinstance(models, GeneralizedSubmodels):
        return models.fit(columns).dispersion if len(columns) < response.nobs else np.nan
    _, rss, rank = models.fit(columns)
    return (
        rss / (response.nobs - rank)
        if rss > exact_fit(scoring) and rank < response.nobs
        else np.nan
    )


def check_defined(criterion: str, scoring: Scoring) -> None:
    family = scoring.response.distribution
    if criterion == "mallows_cp" and not scoring.scale > 0:
        raise FeatreportError(
            "Mallows' Cp needs the full model's estimate of the noise, but the full model fits "
            'exactly. Use criterion="bic" or "aicc".'
        )
    if criterion in LIKELIHOOD_CRITERIA and not scoring.response.has_likelihood:
        cause = "rows of zero weight" if family.name == "gaussian" else "counts that are not whole"
        model = f"a {family.name} glm" + f" with {cause}" * family.has_likelihood
        raise FeatreportError(
            f"{statistic(criterion).label} is not defined for {model}. "
            'Use criterion="mallows_cp" or "adj_r_squared".'
        )


def subset_score(criterion: str, scoring: Scoring) -> Score:
    """Lower is better. A model that leaves no estimate of the noise cannot win."""
    nobs = scoring.response.nobs
    most = nobs - scoring.response.distribution.estimates_dispersion

    def score(deviance: Floats, rank: Ints) -> Floats:
        if criterion == "adj_r_squared":
            # The same order, without the cancellation that would tie all fits near 1.
            return np.where(rank < nobs, ratio(deviance, nobs - rank), np.inf)
        return np.where(rank <= most, scoring.score(criterion, deviance, rank), np.inf)

    return score
