"""Whether `select` keeps its promises on scanned data, where its tests go by lots of rows.

python benchmarks/scan_simulation.py [DRAWS]
"""

import sys

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import dataset
from scipy.signal import lfilter

import featreport as fr

ROWS, COLUMNS, SMALL = 60_000, 6, 0.025  # a slope of six standard errors
NAMES = [f"x{j}" for j in range(COLUMNS)]
DESIGNS = {
    "Independent rows": {},
    "Unequal variance": {"spread": True},
    "Sorted by the response": {"sort": "y"},
    "Sorted by a predictor": {"sort": "x0"},
    "All series autocorrelated (0.9)": {"memory": 0.9},
    "Random walks": {"memory": 1.0},
    "Groups of 50, shuffled, with `groups=`": {"group": 50},
}


def draw(rng: np.random.Generator, slope: float, design: dict) -> pd.DataFrame:
    values = lfilter([1], [1, -design.get("memory", 0)], rng.normal(size=(COLUMNS + 1, ROWS)))
    groups = rng.integers(ROWS // design.get("group", 1), size=ROWS)
    if "group" in design:
        values += rng.normal(size=(COLUMNS + 1, ROWS))[:, groups]
    x, noise = values[:-1], values[-1] * (abs(values[0]) if "spread" in design else 1)
    table = pd.DataFrame(x.T, columns=NAMES).assign(y=slope * x[0] + noise, g=groups)
    return table.sort_values(design["sort"], ignore_index=True) if "sort" in design else table


def study_of(table: pd.DataFrame, design: dict, seed: int) -> fr.Study:
    rows = fr.scan(dataset.dataset(pa.table(table)), block_rows=25_000)
    groups = "g" if "group" in design else None
    return fr.select(f"y ~ {' + '.join(NAMES)}", rows, groups=groups, seed=seed)


def main(draws: int) -> None:
    print(
        "| Design | Noise established | A false p < 0.05 | Small term found | Intervals cover "
        "| Reported / true error |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for number, (name, design) in enumerate(DESIGNS.items()):
        results = []
        for seed in range(draws):
            rng = np.random.default_rng([2027, number, seed])
            noise = study_of(draw(rng, 0, design), design, seed)
            real = study_of(draw(rng, SMALL, design), design, seed)
            evidence, truth = real.evidence.loc[NAMES], np.append(SMALL, np.zeros(COLUMNS - 1))
            misses = (evidence["conf_low"] > truth) | (evidence["conf_high"] < truth)
            new = draw(rng, SMALL, design)
            error = real.cv_error / np.mean((new["y"] - real.predict(new)) ** 2)
            is_false = (noise.evidence["p_value"] < 0.05).any()
            results.append(
                (noise.established, is_false, "x0" in real.selected, not misses.any(), error)
            )
        *shares, error = np.mean(results, axis=0)
        ratio = "" if design.get("memory") == 1 else f"{error:.2f}"  # a new walk starts elsewhere
        print(f"| {name} | {' | '.join(f'{each:.0%}' for each in shares)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
