"""`check_against_r` of a lasso, which runs glmnet."""

from dataclasses import replace

import pytest

import featreport as fr

pytestmark = [
    pytest.mark.live_r,
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
]

CASES = [
    ("mpg ~ .", "mtcars", {}),
    ("mpg ~ .", "mtcars", {"relax": True, "rule": "1se"}),
    ("mpg ~ .", "mtcars", {"relax": True, "seed": 1}),
    ("mpg ~ wt + hp + qsec", "mtcars", {"alpha": 0, "folds": "loo"}),
    ("mpg ~ wt * factor(cyl) + ns(hp, 2)", "mtcars", {"rule": 0.3, "include": "wt"}),
    ("mpg ~ 0 + wt + hp + drat", "mtcars", {"lambdas": [3, 1, 0.1], "weights": "carb"}),
    ("mpg ~ wt + I(2 * wt) + hp", "mtcars", {"subset": "cyl > 4", "folds": 4}),
    ("mpg ~ wt + hp + drat", "mtcars", {"family": "Gamma", "link": "log", "folds": 3}),
    ("type ~ .", "Pima.tr", {"family": "binomial", "alpha": 0.5, "event": "No"}),
    ("type ~ .", "Pima.tr", {"family": "binomial", "relax": True}),
    ("cbind(ncases, ncontrols) ~ agegp + alcgp", "esoph", {"family": "binomial"}),
    ("Claims ~ Group + Age + offset(log(Holders))", "Insurance", {"family": "poisson"}),
]


def test_columns_agree_with_glmnet(read):
    results = [fr.lasso(f, read(data), unit="column", **options) for f, data, options in CASES]
    check = fr.check_against_r(*results)
    assert check.ok, str(check)
    assert (check.table.quantity == "lambda_1se").sum() == len(CASES)


def test_a_wrong_path_fails_and_groups_are_owned_up_to(read):
    cars = read("mtcars")
    assert not fr.check_against_r(replace(fr.lasso("mpg ~ .", cars), alpha=0.99)).ok
    check = fr.check_against_r(fr.lasso("mpg ~ wt + factor(cyl)", cars))
    assert check.ok and "columns together" in check.unchecked[0]
