"""Seeded models whose terms come in random order, scale and strength."""

import numpy as np
import pandas as pd

import featreport as fr

NUMBERS = ["a", "b", "c", "d", "e"]
FAMILIES = ["gaussian", "binomial", "poisson", "overdispersed", "negbin", "Gamma"]


def shuffled_data(seed, family="gaussian", rows=150):
    """The data, and a formula with every term."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 5)) + rng.normal(size=(rows, 1)) / 2
    data = pd.DataFrame(x * 10.0 ** rng.integers(-3, 4, 5), columns=NUMBERS)
    data["flag"], data["g"] = rng.integers(0, 2, rows), rng.choice(list("pqr"), rows)
    data["site"], data["firm"] = rng.integers(0, 8, rows), np.arange(rows) % 75
    eta = (
        x @ rng.permutation([0.7, -0.4, 0.2, 0.1, 0]) + 0.4 * (data["g"] == "q") - data["flag"] / 4
    )
    noise = rng.normal(size=rows)
    data["y"] = {
        "gaussian": lambda: (eta + noise) * 10.0 ** rng.integers(-2, 5),
        "binomial": lambda: (eta + 1.5 * noise > 0) * 1,
        "poisson": lambda: rng.poisson(np.exp(eta / 2)),
        "Gamma": lambda: rng.gamma(4, np.exp(eta / 2)),
        "multinomial": lambda: np.array(list("uvw"))[np.digitize(eta + 2 * noise, [-1, 1])],
    }.get(family, lambda: rng.poisson(np.exp(1 + eta / 2 + noise / 2)))()
    return data, "y ~ " + " + ".join(rng.permutation([*NUMBERS, "flag", "g"]))


def shuffled_fit(seed, family="gaussian"):
    data, formula = shuffled_data(seed, family)
    if family == "gaussian":
        return fr.lm(formula, data), data
    link = {"link": "log"} if family == "Gamma" else {}
    return fr.glm(formula, data, family.replace("overdispersed", "poisson"), **link), data
