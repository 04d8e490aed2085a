"""Robust covariances and variance inflation."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, listing, warn
from featreport.models.inference.influence import residuals
from featreport.numerics.distributions import ratio

if TYPE_CHECKING:
    from featreport.models.fit import Fit

_LEVERAGE_POWERS = {"HC0": 0, "HC1": 0, "HC2": 1, "HC3": 2}


def robust_covariance(fit: "Fit", kind: str) -> Floats:
    power = _LEVERAGE_POWERS[check_choice("type", kind, _LEVERAGE_POWERS)]
    rows, weights = fit.influence.rows, fit.working_weights
    scores = (residuals(fit, "working") * (1 if weights is None else weights))[rows]
    if power:
        if (fit.influence.leverage == 1).any():
            alone = fit.frame.index[rows][fit.influence.leverage == 1]
            raise FeatreportError(
                f"{kind} is undefined, since rows have leverage 1: {listing(alone)}. Use HC1."
            )
        scores = scores / (1 - fit.influence.leverage) ** (power / 2)
    moves = fit.solution.whiten(fit.design.matrix[rows])
    moves *= scores[:, None]
    covariance = fit.solution.inverse @ (moves.T @ moves) @ fit.solution.inverse.T
    return np.asarray(
        covariance * (ratio(fit.nobs, fit.df_residual or np.nan) if kind == "HC1" else 1)
    )


def variance_inflation(fit: "Fit") -> Any:
    """Fox and Monette's generalised VIF of each term."""
    labels, intercept = fit.frame.terms.labels, fit.frame.terms.intercept
    if len(labels) < 2:
        raise FeatreportError("Variance inflation needs a model with at least two terms.")
    if fit.rank < len(fit.estimates):
        aliased = fit.coef.index[np.isnan(fit.estimates)]
        raise FeatreportError(f"Variance inflation is infinite: {listing(aliased)} is aliased.")
    if not intercept:
        warn("No intercept: variance inflation may not be sensible.")
    # Leaving out the intercept's row of the factor centres the other columns.
    centred = fit.solution.triangle[intercept:, intercept:]
    inverse, assign = fit.solution.inverse[intercept:, intercept:], fit.design.assign[intercept:]
    logs = [
        np.linalg.slogdet(centred[:, own].T @ centred[:, own])[1]
        + np.linalg.slogdet(inverse[own] @ inverse[own].T)[1]
        for own in (assign == term for term in range(1, len(labels) + 1))
    ]
    factors, df = pd.Series(np.exp(logs), labels), np.bincount(assign)[1:]
    if (df == 1).all():
        return factors
    return pd.DataFrame({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)})
