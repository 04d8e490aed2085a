"""mRMR beside praznik, and PLS with cross-validation beside ikpls and R's pls.

PRAZNIK_RSCRIPT names the Rscript that has praznik, if the usual one does not.
"""

import os
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import Timing, correlated_data, print_timings, time_peer, time_python, time_r

import featreport as fr

COMPONENTS, FOLDS = 20, 10


def time_praznik(data: pd.DataFrame, count: int, prepare: str = "") -> tuple[float, list[str]]:
    return time_r(
        f"MRMR(x, d$y, {count}, threads = 2)",
        data,
        answer="names(result$selection)",
        setup=f'library(praznik); {prepare}x <- d[names(d) != "y"]',
        repeats=2,
        rscript=os.environ.get("PRAZNIK_RSCRIPT"),
    )


def mrmr_timings(rows: int, columns: int, count: int, target: float | None) -> Iterator[Timing]:
    data = correlated_data(rows, columns)
    work = f"mRMR, {count} of {columns:,} features, {rows:,} rows"
    ours, _ = time_python(lambda: fr.mrmr("y ~ .", data, n_features=count))
    yield Timing(work, "praznik", time_praznik(data, count)[0], ours, target)

    # The default estimators differ, so answers are compared on classes, with the plain estimate.
    codes = np.minimum(np.floor(10 * (data - data.min()) / (data.max() - data.min())), 9)
    seconds, order = time_praznik(codes, count, "d[] <- lapply(d, factor); ")
    ours, result = time_python(
        lambda: fr.mrmr("y ~ .", codes, n_features=count, criterion="mid", alpha=None)
    )
    if result.selected != order:
        raise AssertionError(f"{work}: the order differs from praznik's")
    yield Timing(f"{work}, ten classes each, plain MID", "praznik", seconds, ours, 2)


def pls_timings(
    rows: int, columns: int, target: float | None, with_r: bool = False
) -> Iterator[Timing]:
    data, folds = correlated_data(rows, columns), np.arange(rows) % FOLDS
    work = f"PLS, {rows:,} x {columns:,}, {COMPONENTS} components, {FOLDS} folds"
    ours, result = time_python(lambda: fr.pls_vip("y ~ .", data, folds=folds))
    errors = result.error_curve.mse[1:]
    peers = {"ikpls": time_peer("ikpls_errors", data, folds, COMPONENTS)}
    if with_r:
        peers["pls::plsr"] = time_r(
            f'plsr(d$y ~ x, {COMPONENTS}, scale = TRUE, validation = "CV", segments = folds)',
            data,
            answer="c(result$validation$PRESS) / nrow(d)",
            setup='suppressMessages(library(pls)); x <- as.matrix(d[names(d) != "y"]); '
            f"folds <- unname(split(seq_len(nrow(d)), (seq_len(nrow(d)) - 1) %% {FOLDS}))",
        )
    for peer, (seconds, theirs) in peers.items():
        np.testing.assert_allclose(errors, theirs[: len(errors)], rtol=1e-6, err_msg=peer)
        yield Timing(work, peer, seconds, ours, target if peer == "ikpls" else None)


def measure() -> Iterator[Timing]:
    yield from mrmr_timings(10_000, 2_000, 50, target=3)
    yield from mrmr_timings(200, 20_000, 50, target=None)
    yield from pls_timings(2_000, 2_000, target=2, with_r=True)
    yield from pls_timings(100, 20_000, target=2)
    yield from pls_timings(100_000, 100, target=None)


if __name__ == "__main__":
    print_timings(measure())
