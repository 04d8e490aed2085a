"""How often `select` is fooled by noise, and how often it finds and covers what is real.

python benchmarks/selection_promises.py [RUNS [DESIGN ...]]
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from selection_data import autoregressive

import featreport as fr

SEED = 2027
Rng = np.random.Generator
# The columns, the response, the true coefficients of the first columns, and options.
Draw = tuple[np.ndarray, np.ndarray, list[float], dict[str, Any]]


def linear(rows: int, columns: int, *slopes: float, rho: float = 0.5) -> Callable[[Rng], Draw]:
    def draw(rng: Rng) -> Draw:
        x = autoregressive(rng, rows, columns, rho)
        return x, x[:, : len(slopes)] @ slopes + rng.normal(size=rows), [*slopes], {}

    return draw


def logistic(rows: int, columns: int, level: float, *slopes: float) -> Callable[[Rng], Draw]:
    def draw(rng: Rng) -> Draw:
        x = autoregressive(rng, rows, columns, 0.5)
        y = rng.binomial(1, special.expit(level + x[:, : len(slopes)] @ slopes))
        return x, y, [*slopes], {"family": "binomial"}

    return draw


def overdispersed(*slopes: float) -> Callable[[Rng], Draw]:
    def draw(rng: Rng) -> Draw:
        x = autoregressive(rng, 200, 10, 0.5)
        means = np.exp(2 + x[:, : len(slopes)] @ slopes) * rng.gamma(1, 1, 200)
        return x, rng.poisson(means), [*slopes], {"family": "poisson"}

    return draw


def skewed(rng: Rng) -> Draw:
    return rng.lognormal(size=(80, 15)), rng.lognormal(size=80), [], {}


def unequal_variance(rng: Rng) -> Draw:
    x = rng.normal(size=(150, 10))
    return x, np.exp(0.7 * x[:, 0]) * rng.normal(size=150), [], {}


def clustered(rng: Rng) -> Draw:
    groups = np.arange(300) % 30
    table = rng.normal(size=(30, 11))[groups] + rng.normal(size=(300, 11))
    return table[:, 1:], table[:, 0], [], {"groups": groups}


def few_clusters(rng: Rng) -> Draw:
    groups = np.arange(240) % 12
    table = rng.normal(size=(12, 5))[groups]
    return table[:, 1:], table[:, 0] + rng.normal(size=240), [], {"groups": groups}


def with_gaps(*slopes: float) -> Callable[[Rng], Draw]:
    def draw(rng: Rng) -> Draw:
        x, y, truth, options = linear(200, 60, *slopes)(rng)
        return np.where(rng.random(x.shape) < 0.02, np.nan, x), y, truth, options

    return draw


def walks(rows: int, columns: int, drift: float = 0, noise: float = 0) -> Callable[[Rng], Draw]:
    def draw(rng: Rng) -> Draw:
        table = rng.normal(drift, 1, (rows, columns + 1)).cumsum(axis=0)
        table += rng.normal(0, noise, table.shape)
        return table[:, 1:], table[:, 0], [], {}

    return draw


def panel(rng: Rng) -> Draw:
    table = rng.normal(size=(40, 6, 7)).cumsum(axis=0).reshape(240, 7)
    return table[:, 1:], table[:, 0], [], {"time": np.arange(240) // 6}


def sorted_file(rng: Rng) -> Draw:
    x, y, truth, options = linear(150, 10, 0.8)(rng)
    order = np.argsort(y if rng.random() < 0.5 else x[:, 0])
    return x[order], y[order], truth, options


DESIGNS = {
    "noise, 30 x 8": linear(30, 8),
    "noise, 200 x 25": linear(200, 25),
    "noise, 50 x 500": linear(50, 500),
    "noise, logistic, 100 x 30": logistic(100, 30, 0),
    "noise, rare events, 300 x 10": logistic(300, 10, -2.8),
    "noise, overdispersed counts": overdispersed(),
    "noise, skewed": skewed,
    "noise, unequal variance": unequal_variance,
    "noise, 30 clusters, with groups=": clustered,
    "noise, 12 clusters, with groups=": few_clusters,
    "noise, 2% gaps in 200 x 60": with_gaps(),
    "random walks, 200 x 10": walks(200, 10),
    "random walks, 60 x 40": walks(60, 40),
    "random walks that drift": walks(120, 6, drift=0.3),
    "random walks read with noise": walks(150, 6, noise=1.5),
    "random walks in a panel, with time=": panel,
    "signal, weak, 2,000 x 5": linear(2000, 5, 0.16, rho=0),
    "signal, 100 x 20": linear(100, 20, 0.6, 0, -0.6),
    "signal, 100 x 500": linear(100, 500, 1, 0, 0, -0.8, 0, 0, 0.6),
    "signal, logistic, 300 x 15": logistic(300, 15, -0.5, 0.8, 0, 0, -0.8),
    "signal, overdispersed counts": overdispersed(0.4),
    "signal, 2% gaps in 200 x 60": with_gaps(0.6, 0, 0, -0.5),
    "signal, sorted file": sorted_file,
}


def outcome(draw: Draw) -> dict[str, float]:
    x, y, slopes, options = draw
    table = pd.DataFrame(x).add_prefix("x")
    study = fr.select("y ~ .", table.assign(y=y), **options)
    evidence = study.evidence.loc[table.columns]
    truth = np.append(slopes, np.zeros(x.shape[1] - len(slopes)))
    is_found, real = evidence["p_value"].to_numpy() < 0.05, truth != 0
    is_missed = (evidence["conf_low"] > truth) | (evidence["conf_high"] < truth)
    return {
        "Established": study.established,
        "Nothing": not study.selected,
        "Drift alarm": study.judgement.signal.is_spurious,
        "Any false p < 0.05": is_found[~real].any(),
        "Real terms at p < 0.05": is_found[real].mean() if real.any() else np.nan,
        "All intervals cover": not is_missed.any(),
    }


def main(runs: int, wanted: list[str]) -> None:
    for number, (name, design) in enumerate(DESIGNS.items()):
        if wanted and not any(word in name for word in wanted):
            continue
        draws = (design(np.random.default_rng([SEED, number, run])) for run in range(runs))
        shares = pd.DataFrame(map(outcome, draws)).mean()
        if not number:
            print(f"| Design | {' | '.join(shares.index)} |\n|---|{'--:|' * len(shares)}")
        cells = ("" if np.isnan(share) else f"{share:.0%}" for share in shares)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", fr.FeatreportWarning)
    main(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:])
