"""How many true signals mRMR recovers, beside its peers and under other settings.

Five independent signals drive the response. Each has three noisy copies (correlation 0.93), and
80 columns are noise. The score is the share of signals that the first five features stand for.

    python benchmarks/mrmr_simulation.py [--repeats 200] [--rows 50 100 200 500] [--grid]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
lazy from mrmr import mrmr_regression

import featreport as fr

SIGNALS, COPIES, NOISE = 5, 3, 80
EFFECTS = ("linear", "curved", "spread")
Ranker = Callable[[pd.DataFrame], list[str]]


def simulate(rows: int, effect: str, rng: np.random.Generator) -> pd.DataFrame:
    """Columns s<signal>_<copy> and n<number>, in random order, and y."""
    z = rng.standard_normal((rows, SIGNALS))
    error = rng.standard_normal(rows)
    if effect == "linear":
        y = z.sum(axis=1) + error
    elif effect == "curved":
        shapes = (np.positive, np.square, np.abs, lambda v: np.sin(2 * v), lambda v: np.tanh(2 * v))
        parts = np.column_stack([shape(z[:, j]) for j, shape in enumerate(shapes)])
        y = (parts / parts.std(axis=0)).sum(axis=1) + error
    else:  # the signals set the response's spread, and not its mean
        y = np.exp(0.6 * z.sum(axis=1)) * error
    columns = {f"n{j}": rng.standard_normal(rows) for j in range(NOISE)}
    for j in range(SIGNALS):
        for copy in range(COPIES + 1):
            columns[f"s{j}_{copy}"] = z[:, j] + 0.4 * (copy > 0) * rng.standard_normal(rows)
    return pd.DataFrame({**{k: columns[k] for k in rng.permutation(list(columns))}, "y": y})


def ours(data: pd.DataFrame, **options: object) -> list[str]:
    return fr.mrmr("y ~ .", data, n_features=SIGNALS, **options).selected


def equal_width(data: pd.DataFrame, criterion: str) -> list[str]:
    """Plain estimates on ten equal-width bins. With "mid", praznik works in this way."""
    codes = np.minimum(np.floor(10 * (data - data.min()) / (data.max() - data.min())), 9)
    return ours(codes, criterion=criterion, bins=10, alpha=None)


def mrmr_selection(data: pd.DataFrame) -> list[str]:
    return mrmr_regression(data.drop(columns="y"), data.y, SIGNALS, n_jobs=1, show_progress=False)


def rankers(rows: int, grid: bool) -> dict[str, Ranker]:
    if not grid:
        return {
            "featreport": ours,
            "ten equal-width bins, MIQ": partial(equal_width, criterion="miq"),
            "ten equal-width bins, MID": partial(equal_width, criterion="mid"),
            "mrmr-selection": mrmr_selection,
        }
    return {"default": ours} | {
        f"bins={bins}, alpha={alpha}": partial(ours, bins=bins, alpha=alpha)
        for bins in sorted({round(share * np.cbrt(rows)) for share in (0.55, 0.8, 1.1)})
        for alpha in (0.05, 0.02, 0.005, 0.001)
    }


def recovered(features: list[str]) -> float:
    return len({name.partition("_")[0] for name in features if name.startswith("s")}) / SIGNALS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[50, 100, 200, 500])
    parser.add_argument("--grid", action="store_true", help="try other bins and alpha, not peers")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fr.FeatreportWarning)
    print("| Rows | Method |", " | ".join(EFFECTS), "|\n|--:|---|" + "--:|" * len(EFFECTS))
    for rows in options.rows:
        samples = [
            [
                simulate(rows, effect, np.random.default_rng([rows, k, repeat]))
                for repeat in range(options.repeats)
            ]
            for k, effect in enumerate(EFFECTS)
        ]
        for name, rank in rankers(rows, options.grid).items():
            shares = np.array([[recovered(rank(data)) for data in group] for group in samples])
            errors = shares.std(axis=1, ddof=1) / np.sqrt(options.repeats)
            cells = map("{:.3f} ± {:.3f}".format, shares.mean(axis=1), errors, strict=True)
            print(f"| {rows} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
