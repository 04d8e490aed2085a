"""`fit.statsmodels` of a multinomial model: statsmodels' `MNLogit`, holding our estimates."""

from typing import Any

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.discrete import discrete_model as discrete

from featreport.core.errors import FeatreportError
from featreport.models.kinds.statsmodels_data import FitData
lazy from featreport.models.fit import Fit

_MOST_CELLS = 2**28


class MultinomialResults(discrete.MultinomialResults):
    """It codes new rows by the formula, which statsmodels would hand to `eval`."""

    def predict(self, exog: Any = None, transform: bool = True, *values: Any, **named: Any) -> Any:
        if exog is not None:
            exog = self.coder.code(exog, False)[0] if transform else self.coder.kept_columns(exog)
        return super().predict(exog, False, *values, **named)


def multinomial_result(fit: Fit) -> Any:
    """`MNLogit` takes no weights, so a row is repeated as often as it counts."""
    response = fit.response
    counts = response.y * response.full_weights[:, None]
    copies = np.rint(counts)
    if abs(counts - copies).max() > 1e-7 or not 0 < copies.sum() * fit.rank < _MOST_CELLS:
        raise FeatreportError(
            "statsmodels' MNLogit takes no weights, so .statsmodels needs a model with a "
            "coefficient, and weights that are whole numbers small enough to repeat the rows by."
        )
    rows, codes = (np.repeat(at, copies[copies > 0].astype(int)) for at in copies.nonzero())
    coder = FitData.of(fit, response.y[:, 0])
    index = fit.frame.index[rows]
    model = discrete.MNLogit(
        pd.Series(codes, index, name=fit.frame.terms.response),
        pd.DataFrame(fit.design.matrix[np.ix_(rows, coder.kept)], index, coder.xnames),
        check_rank=False,
    )
    model._ynames_map = dict(enumerate(response.classes))
    estimates = fit.estimates[fit.solution.kept].reshape(response.equations, -1).T.copy()
    found = LikelihoodModelResults(model, estimates, fit.solution.unscaled_covariance.copy())
    found.mle_retvals = {"converged": fit.converged, "iterations": fit.iterations}
    found.mle_settings = {"optimizer": "newton"}
    results = MultinomialResults(model, found)
    results.coder = coder
    return discrete.MultinomialResultsWrapper(results)
