"""Paths of the lasso, the elastic net and ridge, for least squares and other glms.

With weights that sum to 1, each step of a path minimises

    deviance / 2 + lambda * sum(alpha * sqrt(rank) * size + (1 - alpha) / 2 * size**2)

where the sum is over groups of columns, and a group's size is the standard deviation of its part
of the linear predictor. So a factor's coding does not matter, and groups of one give glmnet's fit.

Make one `Problem`, and give it to `fit_path`, `fit_paths` or `fit_folds`.
"""

from featreport.numerics.penalised.cross_products import CrossProducts, combine
from featreport.numerics.penalised.fitting import Settings, fit_path
from featreport.numerics.penalised.folds import FoldPaths, fit_folds, fit_paths, fold_products
from featreport.numerics.penalised.path import Path
from featreport.numerics.penalised.problem import UNPENALISED, Likelihood, Problem

__all__ = [
    "UNPENALISED",
    "CrossProducts",
    "FoldPaths",
    "Likelihood",
    "Path",
    "Problem",
    "Settings",
    "combine",
    "fit_folds",
    "fit_path",
    "fit_paths",
    "fold_products",
]
