"""AIC, AICc and BIC."""

from typing import TYPE_CHECKING, Any

import numpy as np

from featreport.numerics.distributions import ratio

if TYPE_CHECKING:
    from featreport.models.fit import Fit


def information(criterion: str, loglik: Any, parameters: Any, nobs: int) -> Any:
    """AIC, AICc or BIC. AICc is infinite for a model with too few rows to correct."""
    if criterion == "bic":
        return np.log(nobs) * parameters - 2 * loglik
    aic = 2 * parameters - 2 * loglik
    if criterion == "aic":
        return aic
    with np.errstate(invalid="ignore"):
        return aic + ratio(2 * parameters * (parameters + 1), np.maximum(nobs - parameters - 1, 0))


def fit_information(criterion: str, fit: "Fit") -> float:
    nobs = fit.response.likelihood_nobs
    return float(information(criterion, fit.loglik, fit.n_parameters, nobs))
