"""`diagnose`, `average`, `step` and `fit --exponentiate` give what the functions do."""

import json

import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


def record(*words):
    return json.loads(run(*words, "--json").stdout)


def test_diagnose_honours_a_covariance():
    model = ("diagnose", "InsectSprays", "count ~ spray")
    assert record(*model)["problems"] == ["unequal variance"]
    assert record(*model, "--vcov=HC3")["problems"] == []


def test_average_takes_one_formula_or_several(mtcars):
    subsets = fr.average(fr.best_subsets("mpg ~ wt + hp", mtcars), criterion="aicc")
    assert record("average", "mtcars", "mpg ~ wt + hp") == subsets.to_dict()
    assert record("average", "mtcars", "mpg ~ wt", "mpg ~ hp")["n_models"] == 2


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        ([], ["wt", "qsec", "am"]),
        (["--direction=forward"], ["wt", "cyl", "hp"]),
        (["--p-enter=0.05"], ["wt", "cyl"]),
        (["--p-enter=0.05", "--direction=forward"], ["wt", "cyl"]),
    ],
)
def test_step(flags, chosen):
    assert record("step", "mtcars", "mpg ~ .", *flags)["selected"] == chosen


def test_a_forward_search_keeps_the_offset():
    formula = "Claims ~ Age + offset(log(Holders))"
    found = record("step", "Insurance", formula, "--family=poisson", "--direction=forward")
    assert "offset(log(Holders))" in found["formula"]


def test_fit_prints_ratios():
    model = ("fit", "birthwt", "low ~ smoke", "--family=binomial", "--exponentiate")
    assert "2.02" in run(*model).stdout.partition("Exponentiated")[2]  # (30 / 44) / (29 / 86)
    assert run(*model, "--json").exit_code == 2
