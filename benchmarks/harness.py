"""What every benchmark shares: data, timers for Python and R, and the row of results.

A `bench_*.py` module defines `measure()`, which yields `Timing` rows, and raises if our answer
differs from the peer's. Run as a script, this is the child process of `time_peer`, and so it keeps
to Python 3.14.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
PEERS_PYTHON = os.environ.get("PEERS_PYTHON")
PATIENCE = 2.5  # seconds on one piece of work, after which neither side repeats it


@dataclass(frozen=True)
class Timing:
    work: str
    peer: str
    peer_seconds: float | None  # None where R has nothing like it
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
    """The best time of a first call and up to `repeats` more, and the answer."""
    times: list[float] = []
    while len(times) <= repeats and sum(times) < PATIENCE:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def time_process(*command: str, repeats: int = 2) -> tuple[float, str]:
    """The best time of a whole process, and what it printed. "python" is this interpreter."""
    words = [sys.executable if word == "python" else word for word in command]
    return time_python(lambda: subprocess.check_output(words, text=True), repeats)


def time_peer(
    name: str,
    data: pd.DataFrame,
    *arguments: Any,
    repeats: int = 3,
    warm_up: pd.DataFrame | None = None,
) -> tuple[float, np.ndarray]:
    """`time_python` for a function of peers.py, in the peers' own environment.

    Starting it, its imports, loading the data and a first call on `warm_up` are not timed.
    """
    if not PEERS_PYTHON:
        raise SystemExit(
            "Set PEERS_PYTHON to a Python that has benchmarks/peers.txt. See docs/benchmarks.md."
        )
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "asked"), Path(folder, "answered")
        asked.write_bytes(pickle.dumps((name, data, arguments, repeats, warm_up)))
        subprocess.run([PEERS_PYTHON, __file__, asked, answered], check=True)
        seconds, answer = json.loads(answered.read_text())
    return seconds, np.array(answer)


def _answer_as_peer(asked: Path, answered: Path) -> None:
    name, data, arguments, repeats, warm_up = pickle.loads(asked.read_bytes())
    work = getattr(import_module("peers"), name)
    with warnings.catch_warnings(action="ignore"):
        if warm_up is not None:
            work(warm_up, *arguments)
        seconds, answer = time_python(lambda: work(data, *arguments), repeats)
    answered.write_text(json.dumps([seconds, np.asarray(answer).tolist()]))


def time_r(
    work: str, data: pd.DataFrame, *, answer: str = "result", **options: Any
) -> tuple[float, Any]:
    """The best time of R code on the data frame `d`, and `answer`, computed from its `result`."""
    return time_each_in_r({"": work}, data, answer=answer, **options)[""]


def time_each_in_r(
    works: Mapping[str, str],
    data: pd.DataFrame,
    *,
    answer: str = "result",
    setup: str = "",
    repeats: int = 1,
    rscript: str | None = None,
) -> dict[str, tuple[float, Any]]:
    """`time_r` for each piece of work, in one session.

    Starting R, loading the data and `setup` are not timed. Text columns arrive as text.
    """
    numbers = data.select_dtypes("number")
    timed = "\n".join(
        f"""
        .times <- c()
        invisible(gc())
        while (length(.times) < {repeats} && sum(.times) < {PATIENCE}) {{
          .start <- Sys.time()
          result <- {{ {work} }}
          .times <- c(.times, as.numeric(Sys.time() - .start, units = "secs"))
        }}
        .found <- c(.found, list(list(min(.times), {answer})))"""
        for work in works.values()
    )
    with tempfile.TemporaryDirectory() as folder:
        numbers.to_numpy(float).T.tofile(Path(folder, "numbers"))
        Path(folder, "names").write_text("\n".join(numbers.columns) + "\n")
        data.drop(columns=numbers.columns).to_csv(Path(folder, "text"), index=False)
        Path(folder, "run.R").write_text(f"""
            d <- as.data.frame(matrix(readBin("numbers", "double", {numbers.size}), {len(data)}))
            names(d) <- readLines("names")
            if ({numbers.shape[1]} < {data.shape[1]}) d <- cbind(d, read.csv("text"))
            {setup}
            .found <- list()
            {timed}
            jsonlite::write_json(.found, "out", digits = NA, auto_unbox = TRUE)
        """)
        command = [rscript or RSCRIPT, "run.R"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return dict(
            zip(works, map(tuple, json.loads(Path(folder, "out").read_text())), strict=True)
        )


def print_timings(timings: Iterable[Timing]) -> None:
    """Print a Markdown table, a row at a time."""
    print("| Work | Peer | Peer's time | Ours | Ratio | Aim |\n|---|---|--:|--:|--:|--:|")
    for row in timings:
        theirs = shown = aim = ""
        if row.peer_seconds is not None:
            theirs, ratio = duration(row.peer_seconds), row.peer_seconds / row.our_seconds
            shown = f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.2f}x"
            aim = f"{row.target:g}x{' (missed)' * (ratio < row.target)}" if row.target else ""
        cells = row.work, row.peer, theirs, duration(row.our_seconds), shown, aim
        print(f"| {' | '.join(cells)} |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


if __name__ == "__main__":
    _answer_as_peer(*map(Path, sys.argv[1:]))
