"""`lasso` and `select` from a DataFrame, beside cv.glmnet and scikit-learn's LassoCV.

python benchmarks/bench_lasso.py [SHARE]    where SHARE, such as 0.1, scales the number of cells
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import Timing, correlated_data, print_timings, time_python, time_r
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import scale

import featreport as fr

FOLDS = 10
SIZES = (
    (10_000, 1_000, "gaussian", 10),
    (200, 20_000, "gaussian", 2),
    (100_000, 100, "binomial", 2),
)


def sklearn_error(data: pd.DataFrame, folds: np.ndarray, lambdas: np.ndarray) -> float:
    """It is given our lambdas, and standardises once, not in each fold."""
    model = LassoCV(alphas=lambdas, cv=PredefinedSplit(folds), n_jobs=-1)
    return model.fit(scale(data.drop(columns="y").to_numpy()), data.y).mse_path_.mean(axis=1).min()


def lasso_timings(rows: int, columns: int, family: str, target: float) -> Iterator[Timing]:
    data, folds = correlated_data(rows, columns, family), np.arange(rows) % FOLDS
    work = f"Lasso, {family}, {rows:,} x {columns:,}, {FOLDS} folds"
    ours, result = time_python(lambda: fr.lasso("y ~ .", data, family=family, folds=folds))
    table = result.table
    seconds, error = time_r(
        f'cv.glmnet(x, d$y, family = "{family}", foldid = (seq_len(nrow(d)) - 1) %% {FOLDS} + 1)',
        data,
        answer="min(result$cvm)",
        setup='suppressMessages(library(glmnet)); x <- as.matrix(d[names(d) != "y"])',
    )
    # The peers run at their default tolerances, which leave errors in the third digit.
    np.testing.assert_allclose(table.cv_error.min(), error, rtol=5e-3, err_msg=work)
    yield Timing(work, "cv.glmnet", seconds, ours, target)
    whole, _ = time_python(lambda: str(fr.select("y ~ .", data, family=family)), repeats=1)
    aim = 0.5 if columns > rows else 1
    yield Timing(work.replace("Lasso", "All of select"), "one cv.glmnet", seconds, whole, aim)
    if family == "gaussian":
        lambdas = table["lambda"].to_numpy()
        seconds, error = time_python(lambda: sklearn_error(data, folds, lambdas), repeats=1)
        np.testing.assert_allclose(table.cv_error.min(), error, rtol=3e-2, err_msg=work)
        yield Timing(work, "LassoCV", seconds, ours)


def measure(share: float = 1) -> Iterator[Timing]:
    for rows, columns, family, target in SIZES:
        shape = (round(side * share**0.5) for side in (rows, columns))
        yield from lasso_timings(*shape, family, target)


if __name__ == "__main__":
    print_timings(measure(*map(float, sys.argv[1:])))
