"""A record made when averages counted each row once, and `step` dropped a robust covariance."""

import pytest
from parity import FIXTURES

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
RECORD = FIXTURES / "expected/check-v2-effects.json"


def results():
    formula = "cbind(Menarche, Total - Menarche) ~ Age"
    grouped = fr.glm(formula, fr.load_dataset("menarche"), "binomial")
    esoph = fr.load_dataset("esoph").assign(age=lambda d: d["agegp"].cat.codes)
    cancer = fr.glm("cbind(ncases, ncontrols) ~ age + alcgp", esoph, "binomial")
    means, cars = cancer.emmeans("alcgp", type="response"), fr.load_dataset("mtcars")
    return [
        grouped.avg_slopes(),
        cancer.avg_slopes("age"),
        means,
        means.pairs(),
        fr.lm("log(mpg + 1) ~ factor(cyl)", cars).emmeans("cyl", type="response"),
        fr.lm("scale(mpg) ~ factor(cyl)", cars).emmeans("cyl"),
        fr.step(fr.lm("mpg ~ wt + hp + drat", cars).with_vcov("HC3")),
    ]


def test_it_still_passes():
    check = fr.check_against_r(*results(), against=RECORD)
    assert check.ok, str(check)
