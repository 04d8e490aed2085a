"""Random robust fits, tests, means and slopes against live R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featreport as fr

pytestmark = [
    pytest.mark.live_r,
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
]
RIGHT_SIDES = [
    "a + x",
    "a * b + x",
    "a * x + z + I(z^2)",
    "b + log(z) + flag + factor(k)",
    "a + b + poly(z, 2) + x:z",
    "0 + a + x + d",
    "a * b * d + z",
    "a + ns(z, 2) + offset(log(z) / 9)",
]
FAMILIES = {
    None: "y",
    "gaussian": "y",
    "poisson": "count",
    "quasipoisson": "count",
    "binomial": "hit",
    "binomial(probit)": "cbind(count, 3)",
    "Gamma(log)": "size",
}


def random_fit(seed):
    """An unbalanced design with gaps, and at times weights, a subset or sum contrasts."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(150, 300))
    data = pd.DataFrame(
        {
            "a": rng.choice(["p", "q r", "s-t"], rows, p=[0.4, 0.3, 0.3]),
            "b": pd.Categorical(rng.choice(["lo", "hi"], rows), ["lo", "hi"]),
            "k": rng.choice([2, 5, 10], rows),
            "d": rng.integers(2, size=rows),
            "flag": rng.random(rows) < 0.4,
            "x": np.where(rng.random(rows) < 0.04, np.nan, rng.normal(size=rows)),
            "z": rng.uniform(1, 4, rows),
            "w": rng.integers(1, 4, rows),
            "firm": rng.integers(30, size=rows),
            "year": rng.choice(list("ABCDEFGHIJKLMNOP"), rows),
            "time": rng.permutation(rows),
        }
    )
    eta = 0.3 * data["x"].fillna(0) + 0.4 * (data["a"] == "p") + 0.1 * data["z"]
    data["y"] = eta + rng.normal(size=rows) * data["z"]
    data["count"], data["size"] = rng.poisson(np.exp(eta)), rng.gamma(4, np.exp(eta))
    data["hit"] = rng.random(rows) < 1 / (1 + np.exp(0.5 - eta))
    family = [None, *FAMILIES][rng.integers(len(FAMILIES) + 1)]
    options = {"weights": "w", "subset": "z > 1.2", "contrasts": {"a": "contr.sum"}}
    options = {name: value for name, value in options.items() if rng.random() < 0.3}
    right = rng.choice(RIGHT_SIDES)
    if right.startswith("b"):
        options.pop("contrasts", None)
    formula = f"{FAMILIES[family]} ~ {right}"
    return fr.glm(formula, data, family, **options) if family else fr.lm(formula, data, **options)


def robustly(fit, seed):
    choices = [
        *({"type": f"HC{number}"} for number in range(4)),
        {"cluster": "firm"},
        {"cluster": ["firm", "year"]},
        {"type": "HC2", "cluster": "year"},
        {"type": "HC3", "cluster": ["year", "firm"]},
        {"type": "NeweyWest"},
        {"type": "NeweyWest", "lag": 3, "prewhite": False, "adjust": True},
        {"type": "NeweyWest", "order_by": "time"},
    ]
    return fit.with_vcov(**choices[seed % len(choices)])


def assert_all_checked(*results):
    check = fr.check_against_r(*results)
    assert check.ok, str(check)
    assert not check.unchecked


def test_random_robust_fits():
    assert_all_checked(*(robustly(random_fit(seed), seed) for seed in range(55)))


def test_a_wrong_covariance_is_caught_and_a_record_tells_covariances_apart(tmp_path):
    plain, record = fr.lm("mpg ~ wt", fr.load_dataset("mtcars")), tmp_path / "r.json"
    fit = plain.with_vcov(cluster="carb")
    assert fr.check_against_r(fit, plain, record=record).ok
    assert fr.check_against_r(plain, fit, against=record).ok
    wrong = replace(fit.covariance, middle=fit.covariance.middle * (1 + 1e-6))
    assert not fr.check_against_r(replace(fit, other_covariance=wrong), against=record).ok
