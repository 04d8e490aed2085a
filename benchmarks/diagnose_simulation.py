"""How often `diagnose` finds a problem: in sound models, and in those with one known flaw.

python benchmarks/diagnose_simulation.py [DRAWS [SEED]]

Each draw has a design of its own: 1 to 6 predictors, of random shapes and correlation, and a factor
in half of them. The last table keeps the predictors of real data sets, in their order.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import signal, special

import featreport as fr

ROWS = (30, 100, 1_000)
SHAPES = (lambda z: z, special.ndtr, lambda z: np.exp(z / 2), lambda z: np.round(z * 1.5))


class Draw:
    def __init__(self, rng: np.random.Generator, rows: int) -> None:
        self.rng, self.rows, count = rng, rows, int(rng.integers(1, 7))
        shared = rng.uniform(0, 0.6)
        z = shared**0.5 * rng.normal(size=rows) + (1 - shared) ** 0.5 * rng.normal(
            size=(count, rows)
        )
        x = np.array([SHAPES[rng.integers(len(SHAPES))](column) for column in z])
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        self.data, eta = pd.DataFrame(x.T).add_prefix("x"), rng.normal(size=count) @ x
        if rng.random() < 0.5:
            codes = rng.permutation(rows) % rng.integers(2, 5)
            self.data["g"], eta = np.array([*"abcd"])[codes], eta + rng.normal(size=4)[codes]
        self.x, self.eta = x[0], (eta - eta.mean()) / eta.std() * rng.uniform(0.3, 1)
        self.noise, self.formula = rng.normal(size=rows), "y ~ " + " + ".join(self.data)

    def fit(self, y, family=None, sort=None, columns=None, **options) -> fr.Fit:
        data = self.data.assign(y=y, **(columns or {}))
        data = data.sort_values(sort).drop(columns="hidden", errors="ignore") if sort else data
        return (
            fr.glm(self.formula, data, family, **options)
            if family
            else fr.lm(self.formula, data, **options)
        )

    def linear(self, noise=None, **options) -> fr.Fit:
        return self.fit(self.eta + (self.noise if noise is None else noise), **options)

    def counts(self, level, family="poisson", mixing=1.0) -> fr.Fit:
        return self.fit(self.rng.poisson(level * np.exp(self.eta / 2) * mixing), family)

    def logistic(self, extra=0.0, **options) -> fr.Fit:
        return self.fit(
            self.rng.binomial(1, special.expit(self.eta + extra)), "binomial", **options
        )

    def bend(self) -> np.ndarray:
        rest = self.x**2 - np.polyval(np.polyfit(self.x, self.x**2, 1), self.x)
        return rest / rest.std()

    def serial(self, correlation) -> np.ndarray:
        return signal.lfilter([1], [1, -correlation], self.noise)


def _weighted(d: Draw) -> fr.Fit:
    weights = d.rng.uniform(0.2, 5, d.rows)
    return d.linear(d.noise / weights**0.5, weights=weights)


def _trials(d: Draw) -> fr.Fit:
    trials = d.rng.integers(2, 30, d.rows)
    return d.fit(d.rng.binomial(trials, special.expit(d.eta)) / trials, "binomial", weights=trials)


def _omitted(d: Draw, name: str, levels: int | None = None) -> fr.Fit:
    """Sorted by a cause of the response that the model lacks."""
    cause = d.rng.normal(size=d.rows) if levels is None else d.rng.integers(levels, size=d.rows)
    return d.linear(d.noise + cause, sort=[name], columns={name: cause})


def _slip(d: Draw) -> fr.Fit:
    y = d.eta + d.noise
    d.data.loc[0, "x0"] += 10
    y[0] += 10 * d.rng.choice([-1, 1])
    return d.fit(y)


def _twin(d: Draw) -> fr.Fit:
    d.formula += " + twin"
    return d.linear(columns={"twin": d.x + 0.15 * d.rng.normal(size=d.rows)})


def _clusters(d: Draw) -> fr.Fit:
    group = np.arange(d.rows) // max(3, d.rows // 25)
    return d.linear(d.noise + d.rng.normal(size=d.rows)[group], columns={"site": group})


Scenario = Callable[[Draw], fr.Fit]
SOUND: dict[str, Scenario] = {
    "lm, normal errors": lambda d: d.linear(),
    "lm, t errors on 5 df": lambda d: d.linear(d.rng.standard_t(5, d.rows)),
    "lm, skewed errors": lambda d: d.linear(d.rng.gamma(3, 0.6, d.rows)),
    "lm, right weights": _weighted,
    "logistic": lambda d: d.logistic(),
    "binomial counts": _trials,
    "Poisson, mean 0.7": lambda d: d.counts(0.7),
    "Poisson, mean 8": lambda d: d.counts(8),
    "quasipoisson": lambda d: d.counts(3, "quasipoisson"),
    "Gamma": lambda d: d.fit(d.rng.gamma(5, np.exp(d.eta / 2)), "Gamma", link="log"),
    "sorted by the response": lambda d: d.linear(sort=["y"]),
    "sorted by a predictor, then the response": lambda d: d.linear(sort=[d.data.columns[-1], "y"]),
    "sorted by a cause that the model lacks": lambda d: _omitted(d, "z"),
    "sorted by a cause that the file lacks": lambda d: _omitted(d, "hidden"),
    "sorted by three groups that the model lacks": lambda d: _omitted(d, "z", 3),
    "logistic, cases first": lambda d: d.logistic(sort=["y"]),
}
FLAWED: dict[str, tuple[str, Scenario]] = {
    "lm, a square with 20% of the noise": ("curvature", lambda d: d.linear(d.noise + d.bend() / 2)),
    "logistic, a square of one logit per SD": ("curvature", lambda d: d.logistic(d.bend())),
    "spread times 1.5 per SD of x": ("unequal variance", lambda d: d.linear(d.noise * 1.5**d.x)),
    "counts with twice the variance": (
        "overdispersion",
        lambda d: d.counts(4, mixing=d.rng.gamma(4, 0.25, d.rows)),
    ),
    "15% extra zeros": ("excess zeros", lambda d: d.counts(3, mixing=d.rng.random(d.rows) > 0.15)),
    "a predictor's near copy": ("collinearity", _twin),
    "one row 10 SD out in x and y": ("influence", _slip),
    "AR(1) 0.5, with dates": (
        "serial correlation",
        lambda d: d.linear(d.serial(0.5), columns={"day": np.arange(d.rows)}),
    ),
    "AR(1) 0.5, without": ("serial correlation", lambda d: d.linear(d.serial(0.5))),
    "clusters with half the noise": ("serial correlation", _clusters),
}


REAL = {
    "attitude": "rating ~ .",
    "birthwt": "bwt ~ age + lwt + factor(race) + smoke + ptl + ht + ui",
    "Boston": "medv ~ .",
    "cabbages": "VitC ~ .",
    "CO2": "uptake ~ Type * Treatment + log(conc)",
    "Pima.tr": "glu ~ .",
    "rock": "perm ~ .",
    "swiss": "Fertility ~ .",
}


def on_real_predictors(name: str, draws: int, seed: int) -> list[float]:
    """The share of sound lm, logistic and Poisson models that fail. Collinearity is not false."""
    data, rng, formula = fr.load_dataset(name), np.random.default_rng(seed), REAL[name]
    response, eta = formula.split()[0], fr.lm(formula, data).fitted
    eta = (eta - eta.mean()) / eta.std()
    makers = {
        "gaussian": lambda: rng.normal(eta),
        "binomial": lambda: rng.binomial(1, special.expit(eta)),
        "poisson": lambda: rng.poisson(np.exp(1 + eta / 2)),
    }
    shares = []
    for family, make in makers.items():
        fits = (fr.glm(formula, data.assign(**{response: make()}), family) for _ in range(draws))
        shares.append(
            np.mean([bool({*fit.diagnose().problems} - {"collinearity"}) for fit in fits])
        )
    return shares


def problems(scenario: Scenario, rows: int, draws: int, seed: list[int]) -> list[list[str]]:
    rng = np.random.default_rng([*seed, rows])
    return [scenario(Draw(rng, rows)).diagnose().problems for _ in range(draws)]


def main(draws: int = 200, seed: int = 2) -> None:
    warnings.simplefilter("ignore", fr.FeatreportWarning)
    heads = " | ".join(f"{rows:,} rows" for rows in ROWS) + " |\n|---|" + "--:|" * len(ROWS)
    print(f"| Sound model: any problem | {heads}")
    alarms: Counter[str] = Counter()
    for number, (name, scenario) in enumerate(SOUND.items()):
        runs = [problems(scenario, rows, draws, [seed, 0, number]) for rows in ROWS]
        alarms.update(check for run in runs for found in run for check in found)
        cells = (f"{np.mean([bool(found) for found in run]):.1%}" for run in runs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    total = len(SOUND) * len(ROWS) * draws
    print(f"\nOf {total:,}:", ", ".join(f"{k} {v / total:.2%}" for k, v in alarms.most_common()))
    print(f"\n| Flaw: found by its check | {heads}")
    for number, (name, (check, scenario)) in enumerate(FLAWED.items()):
        runs = [problems(scenario, rows, draws, [seed, 1, number]) for rows in ROWS]
        cells = (f"{np.mean([check in found for found in run]):.0%}" for run in runs)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Real predictors | Gaussian | Logistic | Poisson |\n|---|--:|--:|--:|")
    for name in REAL:
        cells = (f"{share:.1%}" for share in on_real_predictors(name, draws, seed))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
