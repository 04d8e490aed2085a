"""The criteria for choosing a model, each defined once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, check_number, warn
from featreport.core.glossary import statistic
from featreport.models.criteria import fit_information, information
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.kinds.response import Response
from featreport.models.summaries import adjust_r_squared
from featreport.numerics.distributions import ratio

CRITERIA = ("adj_r_squared", "mallows_cp", "aic", "aicc", "bic")
LIKELIHOOD_CRITERIA = ("aic", "aicc", "bic")
# Other spellings that users try. Everything that ranks by Cp means Mallows'.
_ALIASES = {"cp": "mallows_cp", "adjr2": "adj_r_squared", "adj_r2": "adj_r_squared"}


def check_criterion(criterion: Any, also: tuple[str, ...] = ()) -> str:
    name = criterion.lower() if isinstance(criterion, str) else None
    return check_choice("criterion", _ALIASES.get(name or "", name or criterion), CRITERIA + also)


def as_loss(criterion: str, values: Any) -> Floats:
    """A criterion's values turned so that lower is better."""
    return np.asarray(values, dtype=float) * (-1 if statistic(criterion).better == "higher" else 1)


def mallows(deviance: Any, rank: Any, scale: float, nobs: int) -> Any:
    """Mallows' Cp, where `scale` is the dispersion of the full model."""
    return ratio(deviance, scale) - nobs + 2 * rank


def deltas(criterion: str, values: Any) -> Floats:
    """How far each value is from the best. A difference that is only rounding error is 0."""
    loss = as_loss(criterion, values)
    least = np.fmin.reduce(loss)
    with np.errstate(invalid="ignore"):
        return np.where(loss - least < 1e-13 * abs(least), 0.0, loss - least)


def akaike_weights(delta: Floats) -> Floats:
    evidence = np.exp(-delta / 2)
    return np.asarray(ratio(evidence, np.nansum(evidence)))


@dataclass(frozen=True, eq=False)
class Scoring:
    """Scores any number of models of one response from their deviances (RSS) and ranks alone."""

    response: Response
    intercept: bool
    scale: float = np.nan  # the full model's dispersion, for Cp

    @cached_property
    def null_deviance(self) -> float:
        return self.response.null_deviance(self.intercept)

    def score(self, criterion: str, deviance: Any, rank: Any) -> Any:
        """One of `CRITERIA`, or "r_squared"."""
        response = self.response
        if criterion in LIKELIHOOD_CRITERIA:
            loglik = response.log_likelihood(deviance)
            return information(
                criterion, loglik, response.parameters(rank), response.likelihood_nobs
            )
        if criterion == "mallows_cp":
            return mallows(deviance, rank, self.scale, response.nobs)
        r_squared = np.where(rank > self.intercept, 1 - ratio(deviance, self.null_deviance), 0.0)
        if criterion == "r_squared":
            return r_squared
        df_residual = np.where(response.nobs > rank, response.nobs - rank, np.nan)
        return adjust_r_squared(r_squared, response.nobs - self.intercept, df_residual)

    def table(self, deviance: Any, rank: Any) -> dict[str, Any]:
        return {name: self.score(name, deviance, rank) for name in ("r_squared", *CRITERIA)}


def _information_table(name: str, fits: tuple[Fit, ...], value: Callable[[Fit], float]) -> Any:
    checked = [check_fit(fit, name) for fit in fits or (None,)]
    if len(checked) == 1:
        return value(checked[0])
    if len({fit.response.likelihood_nobs for fit in checked}) > 1:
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
    return float(mallows(subset.deviance, subset.rank, full.deviance, subset.nobs))


def mallows_cp(subset: Fit, full: Fit) -> float:
    """RSS(subset) / s²(full) - N + 2p. For a glm: deviance over the full model's dispersion."""
    _check_pair("mallows_cp", subset, full)
    if not subset.response.same_as(full.response):
        raise FeatreportError(
            "mallows_cp() needs fits of the same response, rows, weights and family; got "
            f"{subset.formula} and {full.formula}."
        )
    if full.is_exact or not full.dispersion > 0:
        raise FeatreportError("The full model fits exactly, so it gives no estimate of the noise.")
    return float(mallows(subset.deviance, subset.rank, full.dispersion, subset.nobs))
