"""What every benchmark shares: data, timers for Python and R, and the row of results.

A `bench_*.py` module defines `measure()`, which yields `Timing` rows, and raises if our answer
differs from the peer's.
"""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Timing:
    work: str
    peer: str
    peer_seconds: float
    our_seconds: float
    target: float | None = None  # the ratio aimed at


def correlated_data(
    rows: int, columns: int, family: str = "gaussian", seed: int = 0
) -> pd.DataFrame:
    """AR(1) predictors x1... with correlation 0.5, a third of them real, and a response y.

    The signal's variance equals that of a Gaussian response's noise.
    """
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((columns, rows))
    for j in range(1, columns):
        x[j] = 0.5 * x[j - 1] + np.sqrt(0.75) * x[j]
    real = rng.choice(columns, max(1, columns // 3), replace=False)
    signal = rng.choice([-1.0, 1.0], len(real)) @ x[real]
    signal /= signal.std()
    responses = {
        "gaussian": lambda: signal + rng.standard_normal(rows),
        "binomial": lambda: rng.binomial(1, 1 / (1 + np.exp(-signal))),
        "poisson": lambda: rng.poisson(np.exp(0.5 * signal)),
        "Gamma": lambda: rng.gamma(5, np.exp(0.3 * signal) / 5),
    }
    data = pd.DataFrame(x.T, columns=[f"x{j + 1}" for j in range(columns)])
    return pd.concat([data, pd.Series(responses[family](), name="y", dtype=float)], axis=1)


def time_python(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best time of `repeats` calls after one to warm up, and the answer."""
    answer, best = work(), np.inf
    for _ in range(repeats):
        start = time.perf_counter()
        answer = work()
        best = min(best, time.perf_counter() - start)
    return best, answer


def time_r(
    work: str,
    data: pd.DataFrame,
    *,
    answer: str = "result",
    setup: str = "",
    repeats: int = 1,
    rscript: str | None = None,
) -> tuple[float, Any]:
    """The best time of R code on the data frame `d`, and `answer`, computed from its `result`.

    Starting R, loading the data and `setup` are not timed. Text columns arrive as text.
    """
    numbers = data.select_dtypes("number")
    with tempfile.TemporaryDirectory() as folder:
        numbers.to_numpy(float).T.tofile(Path(folder, "numbers"))
        Path(folder, "names").write_text("\n".join(numbers.columns) + "\n")
        data.drop(columns=numbers.columns).to_csv(Path(folder, "text"), index=False)
        Path(folder, "run.R").write_text(f"""
            d <- as.data.frame(matrix(readBin("numbers", "double", {numbers.size}), {len(data)}))
            names(d) <- readLines("names")
            if ({numbers.shape[1]} < {data.shape[1]}) d <- cbind(d, read.csv("text"))
            {setup}
            .best <- Inf
            for (.repeat in seq_len({repeats})) {{
              gc()
              .start <- Sys.time()
              result <- {{ {work} }}
              .best <- min(.best, as.numeric(Sys.time() - .start, units = "secs"))
            }}
            jsonlite::write_json(list(.best, {answer}), "out", digits = NA, auto_unbox = TRUE)
        """)
        command = [rscript or os.environ.get("RSCRIPT", "Rscript"), "run.R"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds, value = json.loads(Path(folder, "out").read_text())
    return seconds, value


def print_timings(timings: Iterable[Timing]) -> None:
    """Print a Markdown table, a row at a time."""
    print("| Work | Peer | Peer's time | Ours | Ratio | Aim |\n|---|---|--:|--:|--:|--:|")
    for row in timings:
        ratio = row.peer_seconds / row.our_seconds
        aim = "" if row.target is None else f"{row.target:g}x{' (missed)' * (ratio < row.target)}"
        times = " | ".join(map(_duration, (row.peer_seconds, row.our_seconds)))
        shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2f}"
        print(f"| {row.work} | {row.peer} | {times} | {shown}x | {aim} |", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
