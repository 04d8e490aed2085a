"""How often clustered tests reject a true hypothesis at the 5% level: R's, and our verdicts'.

Run: python benchmarks/cluster_simulation.py [RUNS]
"""

import sys
import warnings

import numpy as np

import featreport as fr
from featreport.models.coefficients import coefficients_of

# Clusters, how unequal their sizes are, how many are treated (0 for a varying number), family.
DESIGNS = {
    "6 equal clusters": (6, 0, 0, None),
    "15 unequal clusters": (15, 1, 0, None),
    "40 clusters, 4 treated": (40, 0, 4, None),
    "100 unequal clusters, 8 treated": (100, 1, 8, None),
    "100 equal clusters, 50 treated": (100, 0, 50, None),
    "12 clusters, 6 treated, logistic": (12, 0, 6, "binomial"),
    "25 unequal clusters, Poisson": (25, 1, 0, "poisson"),
}


def alarms(rng, clusters, spread, treated, family):
    groups = np.repeat(
        np.arange(clusters), np.ceil(12 * rng.lognormal(0, spread, clusters)).astype(int)
    )
    shared = rng.normal(size=(2, clusters))[:, groups]
    noise, other = rng.normal(size=(2, len(groups)))
    x = (groups < treated) * 1.0 if treated else shared[0] + rng.normal(size=len(groups))
    y = shared[1] / 2 + noise + other / 2
    data = {"x": x, "other": other, "g": groups}
    if family:
        data["y"] = (y > 0) * 1 if family == "binomial" else rng.poisson(np.exp(y / 2))
        fit = fr.glm("y ~ x + other", data, family)
    else:
        fit = fr.lm("y ~ x + other", data | {"y": y})
    fit = fit.with_vcov(cluster="g")
    return fit.summary().table[1, 3] < 0.05, coefficients_of(fit).p_value[1] < 0.05


if __name__ == "__main__":
    warnings.simplefilter("ignore", fr.FeatreportWarning)
    runs, rng = int(sys.argv[1]) if sys.argv[1:] else 1000, np.random.default_rng(2027)
    print("| Design | R's test | Verdict |\n|---|--:|--:|")
    for name, design in DESIGNS.items():
        usual, ours = np.mean([alarms(rng, *design) for _ in range(runs)], axis=0)
        print(f"| {name} | {usual:.1%} | {ours:.1%} |", flush=True)
