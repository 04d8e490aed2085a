"""Leave-one-out, glm subsets, `select` with its report, plots, and reading a file."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Timing, correlated_data, print_timings, time_python, time_r

import featreport as fr


def measure() -> Iterator[Timing]:
    data = correlated_data(1_000, 30)
    ours, mse = time_python(lambda: fr.cross_validate(fr.lm("y ~ .", data), folds="loo").mse, 7)
    seconds, theirs = time_r("boot::cv.glm(d, glm(y ~ ., data = d))$delta[1]", data)
    np.testing.assert_allclose(mse, theirs, rtol=1e-9)
    yield Timing("Leave-one-out, lm, 1,000 x 30", "boot::cv.glm", seconds, ours, 500)

    data = correlated_data(1_000, 10, "binomial")
    ours, table = time_python(lambda: fr.best_subsets("y ~ .", data, family="binomial").table)
    dredge = "MuMIn::dredge(glm(y ~ ., binomial, d, na.action = na.fail), rank = 'BIC')$BIC[1]"
    seconds, theirs = time_r(f"suppressMessages({dredge})", data, setup="library(MuMIn)")
    np.testing.assert_allclose(table["bic"].min(), theirs, rtol=1e-9)
    yield Timing("Best subsets, logistic, 1,000 x 10", "MuMIn::dredge", seconds, ours, 2)

    seconds, _ = time_r(
        'step(lm(y ~ ., d), direction = "both", trace = 0)$rank', correlated_data(10_000, 60)
    )
    for name, family in (("lm", None), ("logistic", "binomial")):
        data = correlated_data(10_000, 30, family or "gaussian")
        ours, _ = time_python(lambda: fr.report(fr.select("y ~ .", data, family=family)).html(), 2)  # noqa: B023
        yield Timing(
            f"select and its report, {name}, 10,000 x 30",
            "one R step, 10,000 x 60",
            seconds,
            ours,
            2,
        )

    for rows in (200, 100_000):
        data = correlated_data(rows, 3)
        fit = fr.lm("y ~ .", data)
        ours, _ = time_python(lambda: fit.plot().savefig(io.BytesIO(), format="pdf"))  # noqa: B023
        draw = 'pdf("plots.pdf"); par(mfrow = c(2, 2)); plot(f); dev.off()'
        seconds, _ = time_r(draw, data, setup="f <- lm(y ~ ., d)", repeats=3)
        yield Timing(f"Four residual plots as PDF, {rows:,} rows", "R's plot", seconds, ours)

    with tempfile.TemporaryDirectory() as folder:
        path, data = Path(folder, "table.csv"), correlated_data(200_000, 30)
        data.to_csv(path, index=False)
        ours, table = time_python(lambda: fr.read_table(path))
        pd.testing.assert_frame_equal(table, data, check_exact=True)
        seconds, _ = time_r(f'nrow(read.csv("{path.as_posix()}"))', data.head())
        yield Timing("Reading a CSV, 200,000 x 31", "R's read.csv", seconds, ours, 2)
        seconds, _ = time_python(lambda: pd.read_csv(path))
        yield Timing("Reading a CSV, 200,000 x 31", "pandas", seconds, ours, 0.9)


if __name__ == "__main__":
    print_timings(measure())
