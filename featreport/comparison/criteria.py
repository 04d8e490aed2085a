"""The criteria of fits, as users call for them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from featreport.core.errors import FeatreportError, check_number, warn
from featreport.models.criteria import fit_information, mallows
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.submodels import FullModel
from featreport.numerics.distributions import ratio


def _information_table(name: str, fits: tuple[Fit, ...], value: Callable[[Fit], float]) -> Any:
    checked = [check_fit(fit, name) for fit in fits or (None,)]
    if len(checked) == 1:
        return value(checked[0])
    if len({fit.kind.likelihood_nobs(fit.response) for fit in checked}) > 1:
        warn("The models are not all fitted to the same number of rows. compare() aligns them.")
    columns = {"df": [fit.n_parameters for fit in checked], name: list(map(value, checked))}
    return pd.DataFrame(columns, [fit.formula for fit in checked])


def AIC(*fits: Fit, k: float = 2) -> Any:
    """Akaike's criterion: a float for one fit, R's table for several. `k` is the penalty."""
    extra = check_number("k", k) - 2
    return _information_table(
        "AIC", fits, lambda fit: fit_information("aic", fit) + extra * fit.n_parameters
    )


def AICc(*fits: Fit) -> Any:
    """AIC with Hurvich and Tsai's correction for small samples."""
    return _information_table("AICc", fits, lambda fit: fit_information("aicc", fit))


def BIC(*fits: Fit) -> Any:
    """Schwarz's criterion: a float for one fit, R's table for several."""
    return _information_table("BIC", fits, lambda fit: fit_information("bic", fit))


def _check_pair(function: str, subset: Fit, full: Fit) -> None:
    if check_fit(subset, function).nobs != check_fit(full, function).nobs:
        raise FeatreportError(
            f"{function}() needs fits of the same rows, but these have {subset.nobs:,} and "
            f"{full.nobs:,}. Drop incomplete rows first, or use compare(), which does."
        )


def cp(subset: Fit, full: Fit) -> float:
    """RSS(subset) / RSS(full) - N + 2p, as in some R tutorials.

    It lies near 2p - N whatever the fit. To choose a model, use `mallows_cp`.
    """
    _check_pair("cp", subset, full)
    return float(ratio(subset.deviance, full.deviance) - subset.nobs + 2 * subset.rank)


def mallows_cp(subset: Fit, full: Fit) -> float:
    """RSS(subset) / s²(full) - N + 2p. For a glm: deviance over the full model's dispersion."""
    _check_pair("mallows_cp", subset, full)
    if not subset.response.same_as(full.response):
        raise FeatreportError(
            "mallows_cp() needs fits of the same response, rows, weights and family; got "
            f"{subset.formula} and {full.formula}."
        )
    yardstick = FullModel.of(full)
    if not yardstick.dispersion > 0:
        raise FeatreportError("The full model fits exactly, so it gives no estimate of the noise.")
    return float(mallows(subset.deviance, subset.rank, yardstick))
