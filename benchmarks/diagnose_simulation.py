"""How often `diagnose` finds a problem: in sound models, and in those with one known flaw.

python benchmarks/diagnose_simulation.py [held-out real sound flawed]

Each draw has a design of its own: 1 to 6 predictors, of random shapes and correlation, and a factor
in half of them. "real" keeps the predictors of real data sets, in their order.

The checks were developed beside "sound" and "flawed". "held-out" and "real" were written after the
thresholds were fixed. Tune nothing to them: after a change, write new ones.
"""

import sys
import warnings
import zlib
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import signal, special

import featreport as fr

ROWS, DRAWS, SEED = (30, 100, 1_000), 200, 15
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


def _with(d: Draw, terms: str, effect: np.ndarray | float, **columns) -> fr.Fit:
    d.formula += f" + {terms}"
    return d.linear(d.noise + effect, columns=columns)


def _interaction(d: Draw) -> fr.Fit:
    arm = d.rng.permutation(d.rows) % 2
    return _with(d, "arm * x0", arm * (1 + d.x), arm=arm)


def _wide(d: Draw) -> fr.Fit:
    more = {f"w{j}": d.rng.normal(size=d.rows) for j in range(min(d.rows // 5, 30))}
    return _with(d, " + ".join(more), 0, **more)


def _factorial(d: Draw) -> fr.Fit:
    cell = np.arange(d.rows) * 6 // d.rows
    d.formula, columns = "y ~ factor(a) * factor(b)", {"a": cell // 3, "b": cell % 3}
    return d.fit(d.rng.normal(size=6)[cell] + d.noise, columns=columns)


def _panel(d: Draw) -> fr.Fit:
    """Units and years, but independent rows."""
    unit, year = np.divmod(np.arange(d.rows), 5)
    return d.linear(columns={"unit": unit, "year": 2000 + year})


def _rates(d: Draw) -> fr.Fit:
    exposure = d.rng.lognormal(1, 0.8, d.rows)
    return d.fit(d.rng.poisson(exposure * np.exp(d.eta / 2)), "poisson", offset=np.log(exposure))


def _events(d: Draw, chance: np.ndarray, link: str) -> fr.Fit:
    return d.fit(d.rng.binomial(1, chance), "binomial", link=link)


def _sites(d: Draw) -> dict[str, np.ndarray]:
    return {"site": np.arange(d.rows) * 10 // d.rows}


def _site_effects(d: Draw) -> fr.Fit:
    sites = _sites(d)
    return _with(d, "factor(site)", d.rng.normal(size=10)[sites["site"]], **sites)


def _trend(d: Draw) -> fr.Fit:
    return _with(d, "day", np.linspace(0, 3, d.rows), day=np.arange(d.rows))


def _logged(d: Draw) -> fr.Fit:
    dose = d.rng.lognormal(0, 1, d.rows)
    return _with(d, "log(dose)", np.log(dose), dose=dose)


def _rare_exposure(d: Draw) -> fr.Fit:
    exposed = d.rng.permutation(d.rows) < d.rows / 8
    d.formula += " + exposed"
    return d.logistic(exposed - 1.0, columns={"exposed": exposed})


def _few_trials(d: Draw) -> fr.Fit:
    return d.fit(d.rng.binomial(3, special.expit(d.eta - 1)) / 3, "binomial", weights=[3] * d.rows)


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
    "lm, uniform errors": lambda d: d.linear(d.rng.uniform(-2, 2, d.rows)),
    "lm, Laplace errors": lambda d: d.linear(d.rng.laplace(size=d.rows)),
    "lm, rounded response": lambda d: d.fit(np.round(d.eta + d.noise)),
    "lm with its true square": lambda d: _with(d, "I(x0^2)", d.x**2 / 2),
    "lm with its true interaction": _interaction,
    "lm with up to 30 idle terms": _wide,
    "2 by 3 factorial, in order": _factorial,
    "panel of independent rows": _panel,
    "logistic, 1 event in 10": lambda d: d.logistic(-2.4),
    "probit": lambda d: _events(d, special.ndtr(d.eta), "probit"),
    "cloglog": lambda d: _events(d, -np.expm1(-np.exp(d.eta - 0.5)), "cloglog"),
    "Poisson rates": _rates,
    "inverse Gaussian": lambda d: d.fit(
        d.rng.wald(np.exp(d.eta / 3), 10), "inverse.gaussian", link="log"
    ),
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


HELD_OUT: dict[str, Scenario] = {
    "lm, logistic errors": lambda d: d.linear(d.rng.logistic(size=d.rows)),
    "lm, exponential errors": lambda d: d.linear(d.rng.exponential(size=d.rows)),
    "lm, R² over 0.9": lambda d: d.linear(d.noise / 12),
    "lm with a logged predictor": _logged,
    "lm with a trend by day": _trend,
    "lm with an effect for each of ten sites": _site_effects,
    "lm, ten sites that do not differ": lambda d: d.linear(columns=_sites(d)),
    "logistic, 1 event in 6": lambda d: d.logistic(-1.8),
    "logistic, strong effects": lambda d: d.logistic(1.5 * d.eta),
    "logistic with a rare exposure": _rare_exposure,
    "binomial, 3 trials": _few_trials,
    "Poisson, mean 0.3": lambda d: d.counts(0.3),
    "Poisson, mean 100": lambda d: d.counts(100),
    "quasipoisson, 3 times the variance": lambda d: d.fit(
        d.rng.negative_binomial(3 * np.exp(d.eta / 2), 1 / 3), "quasipoisson"
    ),
    "negative binomial, theta 1.5": lambda d: d.counts(4, "negbin", d.rng.gamma(1.5, 1, d.rows)),
    "Gamma of shape 2": lambda d: d.fit(d.rng.gamma(2, np.exp(d.eta / 2)), "Gamma", link="log"),
}
REAL = {
    "anorexia": "Postwt ~ Prewt + Treat",
    "chickwts": "weight ~ feed",
    "faithful": "eruptions ~ waiting",
    "hills": "time ~ dist + climb",
    "mtcars": "mpg ~ wt + hp + am",
    "ToothGrowth": "len ~ supp * dose",
    "warpbreaks": "breaks ~ wool * tension",
    "whiteside": "Gas ~ Temp + Insul",
}


def generator(name: str, rows: int = 0) -> np.random.Generator:
    """By name, so that a new design changes no other's figures."""
    return np.random.default_rng([SEED, zlib.crc32(name.encode()), rows])


def problems(name: str, scenario: Scenario, rows: int) -> list[list[str]]:
    rng = generator(name, rows)
    return [scenario(Draw(rng, rows)).diagnose().problems for _ in range(DRAWS)]


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(title: str, *heads: str) -> None:
    heads = heads or tuple(f"{rows:,} rows" for rows in ROWS)
    print(f"\n| {title} | {' | '.join(heads)} |\n|---|{'--:|' * len(heads)}")


def false_alarms(scenarios: dict[str, Scenario]) -> None:
    print_head("Sound model")
    alarms: Counter[str] = Counter()
    for name, scenario in scenarios.items():
        runs = [problems(name, scenario, rows) for rows in ROWS]
        alarms.update(check for run in runs for found in run if found for check in ["any", *found])
        print_row(name, *(f"{np.mean([bool(found) for found in run]):.1%}" for run in runs))
    total = len(scenarios) * len(ROWS) * DRAWS
    print(f"\nOf {total:,}:", ", ".join(f"{k} {v / total:.2%}" for k, v in alarms.most_common()))


def power() -> None:
    print_head("Flaw")
    for name, (check, scenario) in FLAWED.items():
        runs = [problems(name, scenario, rows) for rows in ROWS]
        print_row(name, *(f"{np.mean([check in found for found in run]):.0%}" for run in runs))


def on_real_predictors() -> None:
    """The share of sound models that fail. Collinearity is the data's, so no false alarm."""
    makers = {
        "gaussian": lambda rng, eta: rng.normal(eta),
        "binomial": lambda rng, eta: rng.binomial(1, special.expit(eta)),
        "poisson": lambda rng, eta: rng.poisson(np.exp(1 + eta / 2)),
    }
    print_head("Real predictors", *makers)
    for name, formula in REAL.items():
        data, rng, shares = fr.load_dataset(name), generator(name), []
        response, eta = formula.split()[0], fr.lm(formula, data).fitted
        eta = (eta - eta.mean()) / eta.std()
        for family, make in makers.items():
            tables = (data.assign(**{response: make(rng, eta)}) for _ in range(DRAWS))
            found = (fr.glm(formula, table, family).diagnose().problems for table in tables)
            shares.append(np.mean([bool({*each} - {"collinearity"}) for each in found]))
        print_row(name, *(f"{share:.1%}" for share in shares))


TABLES = {
    "held-out": lambda: false_alarms(HELD_OUT),
    "real": on_real_predictors,
    "sound": lambda: false_alarms(SOUND),
    "flawed": power,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", fr.FeatreportWarning)
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
