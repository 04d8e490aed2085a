"""The criteria of fits, as users call for them."""

from collections.abc import Callable
from typing import overload

import pandas as pd

from featreport.core.errors import FeatreportError, check_number, warn
from featreport.models.criteria import fit_information, mallows
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit
from featreport.models.submodels import FullModel
from featreport.numerics.distributions import ratio


def _information_table(
    name: str, fits: tuple[Fit, ...], value: Callable[[Fit], float]
) -> float | pd.DataFrame:
    checked = [check_fit(fit, name) for fit in fits or (None,)]
    if len(checked) == 1:
        return value(checked[0])
    if len({fit.kind.likelihood_nobs(fit.response) for fit in checked}) > 1:
        warn("The models are not all fitted to the same number of rows. compare() aligns them.")
    columns = {"df": [fit.n_parameters for fit in checked], name: list(map(value, checked))}
    return pd.DataFrame(columns, [fit.formula for fit in checked])


@overload
def AIC(fit: Fit, /, *, k: float = 2) -> float: ...
@overload
def AIC(first: Fit, second: Fit, /, *others: Fit, k: float = 2) -> pd.DataFrame: ...
def AIC(*fits: Fit, k: float = 2) -> float | pd.DataFrame:
    """Akaike's information criterion. Lower is better.

    Parameters
    ----------
    *fits : Fit
        One or more fits. To put them on the same rows and rank them, use `compare`.
    k : float, default 2
        The penalty of AIC for a parameter.

    Returns
    -------
    float or DataFrame
        A float for one fit. For several, R's table of df and AIC, by formula.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.AIC(fr.lm("mpg ~ wt", cars)), 2)
    166.03
    """
    extra = check_number("k", k) - 2
    return _information_table(
        "AIC", fits, lambda fit: fit_information("aic", fit) + extra * fit.n_parameters
    )


@overload
def AICc(fit: Fit, /) -> float: ...
@overload
def AICc(first: Fit, second: Fit, /, *others: Fit) -> pd.DataFrame: ...
def AICc(*fits: Fit) -> float | pd.DataFrame:
    """AIC with Hurvich and Tsai's correction for small samples.

    Parameters
    ----------
    *fits : Fit
        One or more fits. To put them on the same rows and rank them, use `compare`.

    Returns
    -------
    float or DataFrame
        A float for one fit. For several, R's table of df and AICc, by formula.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.AICc(fr.lm("mpg ~ wt", cars)), 2)
    166.89
    """
    return _information_table("AICc", fits, lambda fit: fit_information("aicc", fit))


@overload
def BIC(fit: Fit, /) -> float: ...
@overload
def BIC(first: Fit, second: Fit, /, *others: Fit) -> pd.DataFrame: ...
def BIC(*fits: Fit) -> float | pd.DataFrame:
    """Schwarz's Bayesian information criterion. Lower is better.

    Parameters
    ----------
    *fits : Fit
        One or more fits. To put them on the same rows and rank them, use `compare`.

    Returns
    -------
    float or DataFrame
        A float for one fit. For several, R's table of df and BIC, by formula.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.BIC(fr.lm("mpg ~ wt", cars)), 2)
    170.43
    """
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

    Parameters
    ----------
    subset : Fit
        The model to score, with p coefficients.
    full : Fit
        The model with every candidate term, on the same N rows.

    Returns
    -------
    float

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.cp(fr.lm("mpg ~ wt", cars), fr.lm("mpg ~ wt + hp", cars)), 2)
    -26.57
    """
    _check_pair("cp", subset, full)
    return float(ratio(subset.deviance, full.deviance) - subset.nobs + 2 * subset.rank)


def mallows_cp(subset: Fit, full: Fit) -> float:
    """Mallows' Cp: RSS(subset) / s²(full) - N + 2p. Lower is better.

    For a glm it takes the deviance over the full model's dispersion.

    Parameters
    ----------
    subset : Fit
        The model to score, with p coefficients.
    full : Fit
        The model with every candidate term, on the same N rows.

    Returns
    -------
    float

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> round(fr.mallows_cp(fr.lm("mpg ~ wt", cars), fr.lm("mpg ~ wt + hp", cars)), 2)
    13.38
    """
    _check_pair("mallows_cp", subset, full)
    if not subset.response.same_as(full.response):
        raise FeatreportError(
            "mallows_cp() needs fits of the same response, rows, weights and family; got "
            f"{subset.formula} and {full.formula}."
        )
    yardstick = FullModel.of(full)
    if not yardstick.dispersion > 0:
        raise FeatreportError("The full model fits exactly, so it gives no estimate of the noise.")
    return float(mallows(subset.common_deviance, subset.rank, yardstick))
