"""Each kind of model with its summary, large and small."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import Timing, correlated_data, print_timings, time_peer, time_python, time_r

import featreport as fr

_LOOPS = 250


def measure() -> Iterator[Timing]:
    yield from _linear()
    yield from _logistic()
    yield from _negative_binomial()
    yield from _multinomial()
    yield from _small()


def _linear() -> Iterator[Timing]:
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
    seconds, slopes = time_peer("glum_slopes", data)
    np.testing.assert_allclose(summary.table[1:, 0], slopes, atol=1e-4)
    yield Timing(work, "glum, no standard errors", seconds, ours, 1)


def _negative_binomial() -> Iterator[Timing]:
    data, work = correlated_data(100_000, 20), "Negative binomial and summary, 100,000 x 20"
    data["y"] = np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(1 + 0.3 * data["y"])))
    ours, summary = time_python(lambda: fr.glm("y ~ .", data, "negbin").summary())

    def peer() -> np.ndarray:
        fit = sm.NegativeBinomial(data["y"], sm.add_constant(data.drop(columns="y"))).fit(disp=0)
        return np.column_stack([fit.params, fit.bse])[:-1]

    seconds, table = time_python(peer)
    # It stops early, and its errors come from the observed information.
    np.testing.assert_allclose(summary.table[:, :2], table, atol=2e-4)
    yield Timing(work, "statsmodels", seconds, ours, 2)
    seconds, table = time_r(
        "summary(glm.nb(y ~ ., d))", data, answer="coef(result)[, 1:2]", setup="library(MASS)"
    )
    np.testing.assert_allclose(summary.table[:, :2], table, atol=1e-6)
    yield Timing(work, "MASS::glm.nb", seconds, ours)


def _multinomial() -> Iterator[Timing]:
    data, work = correlated_data(100_000, 20), "Multinomial and summary, 100,000 x 20, four classes"
    noise = np.random.default_rng(1).gumbel(size=(len(data), 4))
    codes = (np.outer(data["y"], [0, 0.5, 1, -0.5]) + noise).argmax(axis=1)
    data["y"] = np.array(list("abcd"))[codes]
    ours, summary = time_python(lambda: fr.glm("y ~ .", data, "multinomial").summary())
    seconds, errors = time_python(
        lambda: sm.MNLogit(codes, sm.add_constant(data.drop(columns="y"))).fit(disp=0).bse
    )
    np.testing.assert_allclose(summary.table[:, 1], errors.to_numpy().T.ravel(), rtol=1e-7)
    yield Timing(work, "statsmodels", seconds, ours, 2)
    seconds, errors = time_r(
        "summary(multinom(y ~ ., d, trace = FALSE))",
        data,
        answer="c(t(result$standard.errors))",
        setup="library(nnet)",
    )
    np.testing.assert_allclose(summary.table[:, 1], errors, rtol=1e-3)  # it stops early
    yield Timing(work, "nnet::multinom", seconds, ours)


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
        yield Timing(work, "R", seconds / _LOOPS, ours / _LOOPS, 2)


if __name__ == "__main__":
    print_timings(measure())
