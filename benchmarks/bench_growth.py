"""How time and memory grow with the rows and the columns, and the cost of the first call."""

import os
import subprocess
import sys
import tempfile
import tracemalloc

from harness import correlated_data, time_python

import featreport as fr

# Each piece of work, its family, and its base size as rows and columns.
WORK = {
    "lm": (lambda d: fr.lm("y ~ .", d).summary(), "gaussian", 100_000, 30),
    "Logistic glm": (lambda d: fr.glm("y ~ .", d, "binomial").summary(), "binomial", 100_000, 30),
    "lm and augment": (lambda d: fr.lm("y ~ .", d).augment(), "gaussian", 100_000, 30),
    "10-fold cross-validation": (
        lambda d: fr.cross_validate(fr.lm("y ~ .", d)).mse,
        "gaussian",
        100_000,
        30,
    ),
    "step": (lambda d: fr.step(fr.lm("y ~ .", d)), "gaussian", 10_000, 20),
    "mRMR, 10 features": (lambda d: fr.mrmr("y ~ .", d, n_features=10), "gaussian", 2_000, 1_000),
    "PLS-VIP": (lambda d: fr.pls_vip("y ~ .", d), "gaussian", 2_000, 1_000),
    "select": (lambda d: fr.select("y ~ .", d), "gaussian", 10_000, 10),
}
FIRST_CALLS = {
    "best_subsets": "fr.best_subsets('mpg ~ .', data)",
    "lasso": "fr.lasso('mpg ~ .', data)",
    "mrmr": "fr.mrmr('mpg ~ .', data)",
    "select": "fr.select('mpg ~ .', data)",
}
_FIRST_CALL = """
import time, featreport as fr
data = fr.load_dataset('mtcars'); fr.lm('mpg ~ wt', data)
start = time.perf_counter(); {}; print(time.perf_counter() - start)
"""


def main() -> None:
    print("| Work | Base size | Time | 10x the rows | 10x the columns | Peak memory / data |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, (work, family, rows, columns) in WORK.items():
        times, peaks = [], []
        for shape in ((rows, columns), (10 * rows, columns), (rows, 10 * columns)):
            data = correlated_data(*shape, family)
            times.append(time_python(lambda: work(data), 1)[0])  # noqa: B023
            tracemalloc.start()
            work(data)
            peaks.append(tracemalloc.get_traced_memory()[1] / data.memory_usage().sum())
            tracemalloc.stop()
        growth = " | ".join(f"{each / times[0]:.1f}x" for each in times[1:])
        memory = ", ".join(f"{peak:.1f}" for peak in peaks)
        print(
            f"| {name} | {rows:,} x {columns:,} | {times[0] * 1000:.0f} ms | {growth} | {memory} |",
            flush=True,
        )

    print("\n| First call | After installation | In later processes |\n|---|--:|--:|")
    for name, code in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-W", "ignore", "-c", _FIRST_CALL.format(code)]
            runs = [
                subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
                for _ in range(2)
            ]
        print(f"| {name} | " + " | ".join(f"{float(run):.1f} s" for run in runs) + " |", flush=True)


if __name__ == "__main__":
    main()
