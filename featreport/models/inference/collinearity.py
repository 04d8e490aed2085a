"""Variance inflation."""

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, listing, warn
from featreport.models.inference.covariance import check_one_equation
lazy from featreport.models.fit import Fit


def variance_inflation(fit: Fit) -> pd.Series | pd.DataFrame:
    """Fox and Monette's generalised VIF of each term."""
    check_one_equation(fit, "Variance inflation")
    labels, intercept = fit.frame.terms.labels, fit.frame.terms.intercept
    if len(labels) < 2:
        raise FeatreportError("Variance inflation needs a model with at least two terms.")
    if fit.rank < len(fit.estimates):
        aliased = fit.coef.index[np.isnan(fit.estimates)]
        raise FeatreportError(f"Variance inflation is infinite: {listing(aliased)} is aliased.")
    if not intercept:
        warn("No intercept: variance inflation may not be sensible.")
    # Leaving out the intercept's row of the factor centres the other columns.
    solution = fit.solution.in_order()
    centred = solution.triangle[intercept:, intercept:]
    inverse, assign = solution.inverse[intercept:, intercept:], fit.design.assign[intercept:]
    logs = [
        np.linalg.slogdet(centred[:, own].T @ centred[:, own])[1]
        + np.linalg.slogdet(inverse[own] @ inverse[own].T)[1]
        for own in (assign == term for term in range(1, len(labels) + 1))
    ]
    factors, df = pd.Series(np.exp(logs), labels), np.bincount(assign)[1:]
    if (df == 1).all():
        return factors
    return pd.DataFrame({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)})
