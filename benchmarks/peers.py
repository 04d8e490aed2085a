"""The work of the peers that have no build for Python 3.15, for `harness.time_peer`.

This runs under Python 3.14, with the packages of peers.txt.
"""

from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
import pyfixest
from glum import GeneralizedLinearRegressor
from ikpls.fast_cross_validation.numpy import PLS as SharedProducts
from ikpls.numpy import PLS


def pyfixest_table(
    data: pd.DataFrame, formula: str, family: str, cluster: str | None
) -> pd.DataFrame:
    fit = {
        "gaussian": pyfixest.feols,
        "poisson": pyfixest.fepois,
        "binomial": partial(pyfixest.feglm, family="logit"),
    }[family]
    return fit(formula, data, vcov={"CRV1": cluster} if cluster else "iid").tidy()


def glum_slopes(data: pd.DataFrame) -> np.ndarray:
    model = GeneralizedLinearRegressor(family="binomial", alpha=0)
    return model.fit(data.drop(columns="y"), data["y"]).coef_


def ikpls_errors(data: pd.DataFrame, folds: np.ndarray, components: int) -> np.ndarray:
    """ikpls's quickest route: shared products for tall data, and else a fit for each fold."""

    def squares(observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return ((predicted[:, :, 0] - observed.ravel()) ** 2).sum(axis=1)

    x, y = data.drop(columns="y").to_numpy(), data.y.to_numpy()
    if len(x) > 10 * x.shape[1]:
        with redirect_stdout(None):
            by_fold = SharedProducts(algorithm=2, scale_Y=False, ddof=1).cross_validate(
                x, y, components, folds, squares, n_jobs=1, verbose=0
            )
        return sum(by_fold.values()) / len(y)
    model, errors = PLS(algorithm=1, scale_Y=False, ddof=1), np.zeros(components)
    for held_out in folds == np.unique(folds)[:, None]:
        model.fit(x[~held_out], y[~held_out], components)
        errors += squares(y[held_out], model.predict(x[held_out]))
    return errors / len(y)
