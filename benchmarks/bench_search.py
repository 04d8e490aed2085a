"""Stepwise selection against R's `step`, and best subsets against `leaps`."""

from collections.abc import Iterator

import numpy as np
from harness import Timing, correlated_data, print_timings, time_python, time_r

import featreport as fr


def measure() -> Iterator[Timing]:
    yield _step("lm", 10_000, 60, 200)
    yield _step("logistic", 10_000, 30, 20)
    at_40 = _every_size(40, 200)
    yield at_40
    yield _every_size(45, 1_000)
    yield _beyond_leaps("Best subset of every size, 1,000 x 60", 60, False, at_40.peer_seconds)
    yield _beyond_leaps("best_only, BIC, 1,000 x 100", 100, True, at_40.peer_seconds)


def _step(model: str, rows: int, columns: int, target: float) -> Timing:
    linear = model == "lm"
    data = correlated_data(rows, columns, "gaussian" if linear else "binomial")

    def ours():
        fit = fr.lm("y ~ .", data) if linear else fr.glm("y ~ .", data, "binomial")
        result = fr.step(fit, direction="both")
        return result.table, result.fit

    seconds, (path, _) = time_python(ours, repeats=7)
    start = "lm(y ~ ., d)" if linear else "glm(y ~ ., binomial, d)"
    peer_seconds, (steps, aic) = time_r(
        f'step({start}, direction = "both", trace = 0)',
        data,
        answer="list(as.vector(result$anova$Step), result$anova$AIC)",
    )
    np.testing.assert_array_equal(path["Step"].tolist(), steps)
    np.testing.assert_allclose(path["AIC"], aic, rtol=1e-9)
    work = f"step, {model}, {rows:,} x {columns}, both directions"
    return Timing(work, "R's step", peer_seconds, seconds, target)


def _every_size(columns: int, target: float) -> Timing:
    data = correlated_data(1_000, columns)
    seconds, table = time_python(lambda: fr.best_subsets("y ~ .", data).table, repeats=7)
    peer_seconds, (rss, which) = time_r(
        f"summary(regsubsets(y ~ ., d, nvmax = {columns}, really.big = TRUE))",
        data,
        setup="library(leaps)",
        answer="list(result$rss, unname(result$which[, -1]))",
    )
    np.testing.assert_allclose(table["rss"], rss, rtol=1e-9)
    np.testing.assert_array_equal(
        [data.columns[:-1].isin(terms) for terms in table["terms"]], which
    )
    work = f"Best subset of every size, 1,000 x {columns}"
    return Timing(work, "leaps", peer_seconds, seconds, target)


def _beyond_leaps(work: str, columns: int, best_only: bool, leaps_seconds: float) -> Timing:
    """leaps cannot finish these, so R only refits the winner and confirms that no step helps."""
    data = correlated_data(1_000, columns)
    seconds, result = time_python(lambda: fr.best_subsets("y ~ .", data, best_only=best_only))
    _, bic = time_r(
        f"step(lm({result.formula}, d), formula(terms(y ~ ., data = d)), k = log(1000), trace = 0)",
        data,
        answer="BIC(result)",
    )
    np.testing.assert_equal(result.proven, True)
    np.testing.assert_allclose(result.table["bic"][result.best], bic, rtol=1e-9)
    return Timing(work, "leaps at 40 columns", leaps_seconds, seconds, 10)


if __name__ == "__main__":
    print_timings(measure())
