"""Check best subsets of Hitters against An Introduction to Statistical Learning.

Usage: python benchmarks/published_subsets.py FOLDER, where FOLDER holds Hitters.csv.
"""

import sys
from pathlib import Path

import numpy as np

import featreport as fr

SIZES = {"adj_r_squared": 11, "mallows_cp": 10, "bic": 6}
BY_BIC = ["AtBat", "Hits", "Walks", "CRBI", "Division", "PutOuts"]
INTERCEPT = 91.5117981


def check(folder: str) -> None:
    hitters = fr.read_table(Path(folder, "Hitters.csv"))
    for criterion, size in SIZES.items():
        for options in ({}, {"unit": "column"}, {"best_only": True}):
            result = fr.best_subsets("Salary ~ .", hitters, criterion=criterion, **options)
            np.testing.assert_equal((len(result.selected), result.fit.nobs), (size, 263))
        print(f"{criterion}: {size} terms, as published")
    np.testing.assert_equal(result.selected, BY_BIC)
    np.testing.assert_allclose(result.fit.coef["(Intercept)"], INTERCEPT, rtol=0, atol=5e-8)
    print(f"{result.formula}, intercept {INTERCEPT}, as published")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    check(sys.argv[1])
