"""`lm` and `glm` with their summaries, large and small, and the time to start."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Timing, correlated_data, print_timings, time_python, time_r

import featreport as fr

_LOOPS = 1_000


def measure() -> Iterator[Timing]:
    yield from _linear()
    yield from _logistic()
    yield from _small()
    yield from _start()


def _linear() -> Iterator[Timing]:
    import statsmodels.formula.api as smf

    data, work = correlated_data(1_000_000, 30), "lm and summary, 1,000,000 x 30"
    ours, summary = time_python(lambda: fr.lm("y ~ .", data).summary())
    seconds, table = time_r("summary(lm(y ~ ., d))", data, answer="coef(result)[, 1:2]", repeats=3)
    np.testing.assert_allclose(summary.table[:, :2], table, rtol=1e-9)
    yield Timing(work, "R", seconds, ours, 3)
    formula = "y ~ " + " + ".join(data.columns[:-1])
    seconds, errors = time_python(lambda: smf.ols(formula, data).fit().bse, repeats=1)
    np.testing.assert_allclose(summary.table[:, 1], errors, rtol=1e-9)
    yield Timing(work, "statsmodels", seconds, ours)


def _logistic() -> Iterator[Timing]:
    from glum import GeneralizedLinearRegressor

    data = correlated_data(1_000_000, 30, "binomial")
    work = "Logistic glm and summary, 1,000,000 x 30"
    ours, summary = time_python(lambda: fr.glm("y ~ .", data, "binomial").summary())
    seconds, table = time_r(
        "summary(glm(y ~ ., binomial, d))", data, answer="coef(result)[, 1:2]", repeats=2
    )
    np.testing.assert_allclose(summary.table[:, :2], table, rtol=1e-9)
    yield Timing(work, "R", seconds, ours, 8)
    quickest = "fastglm::fastglm(model.matrix(y ~ ., d), d$y, family = binomial(), method = 2)"
    seconds, coef = time_r(
        quickest, data, answer="coef(result)", setup="library(fastglm)", repeats=3
    )
    np.testing.assert_allclose(summary.table[:, 0], coef, atol=1e-7)
    yield Timing(work, "fastglm, Cholesky", seconds, ours, 2)
    model = GeneralizedLinearRegressor(family="binomial", alpha=0)
    seconds, _ = time_python(lambda: model.fit(data.drop(columns="y"), data["y"]))
    np.testing.assert_allclose(summary.table[1:, 0], model.coef_, atol=1e-4)
    yield Timing(work, "glum, no standard errors", seconds, ours, 1)


def _small() -> Iterator[Timing]:
    data, formula = fr.load_dataset("airquality").dropna(), "Temp ~ Ozone + Wind"

    def loop(printed: bool) -> float:
        for _ in range(_LOOPS):
            summary = fr.lm(formula, data).summary()
            if printed:
                str(summary)
        return summary.sigma

    for printed in (False, True):
        ours, sigma = time_python(partial(loop, printed))
        body = f"s <- summary(lm({formula}, d))" + "; capture.output(s)" * printed
        seconds, theirs = time_r(
            f"for (i in 1:{_LOOPS}) {{ {body} }}", data, answer="s$sigma", repeats=3
        )
        np.testing.assert_allclose(sigma, theirs, rtol=1e-12)
        work = "lm and summary, 111 x 2" + ", printed" * printed
        yield Timing(work, "R", seconds / _LOOPS, ours / _LOOPS, 1)


def _start() -> Iterator[Timing]:
    def process(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        return time_python(lambda: subprocess.run(command, check=True, capture_output=True), 5)[0]

    peer, seconds = (
        "import statsmodels.formula.api",
        process("-c", "import statsmodels.formula.api"),
    )
    fit = process("-m", "featreport", "fit", "airquality", "Temp ~ Ozone + Wind")
    yield Timing("featreport fit, whole process", peer, seconds, fit, round(1 / 1.2, 2))
    yield Timing("featreport --help", peer, seconds, process("-m", "featreport", "--help"), 4)
    yield Timing("import featreport", peer, seconds, process("-c", "import featreport"), 4)


if __name__ == "__main__":
    print_timings(measure())
