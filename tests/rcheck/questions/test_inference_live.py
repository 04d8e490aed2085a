"""Random robust fits, tests, means and slopes against live R."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.models.printing.r_code import r_script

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
    "gaussian": "log(size)",
    "poisson": "count",
    "quasipoisson": "count",
    "binomial": "hit",
    "binomial(probit)": "cbind(count, 3)",
    "Gamma(log)": "size",
    "negbin": "spread",
    "negative.binomial(2)": "spread",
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
    data["hit"] = np.where(rng.random(rows) < 1 / (1 + np.exp(0.5 - eta)), "yes", "no")
    data["spread"] = rng.poisson(3 * np.exp(eta) * rng.gamma(2, 0.5, rows))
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
    assert set(check.unchecked) <= {"the corrected tests behind the verdict"}


def test_random_robust_fits():
    assert_all_checked(*(robustly(random_fit(seed), seed) for seed in range(55)))


def test_a_wrong_covariance_is_caught_and_a_record_tells_covariances_apart(tmp_path):
    plain, record = fr.lm("mpg ~ wt", fr.load_dataset("mtcars")), tmp_path / "r.json"
    fit = plain.with_vcov(cluster="carb")
    assert fr.check_against_r(fit, plain, record=record).ok
    assert fr.check_against_r(plain, fit, against=record).ok
    wrong = replace(fit.covariance, middle=fit.covariance.middle * (1 + 1e-6))
    assert not fr.check_against_r(replace(fit, other_covariance=wrong), against=record).ok


def test_a_reports_r_code_gives_the_robust_errors():
    plain = fr.lm("mpg ~ wt", fr.load_dataset("mtcars"), subset="hp > 65")
    choices = {"a": {"cluster": ["carb", "am"]}, "b": {"type": "NeweyWest", "order_by": "qsec"}}
    fits = {name: plain.with_vcov(**choice) for name, choice in choices.items()}
    script = f"data <- mtcars\n{r_script(fits)}\n"
    run = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True)
    errors = list(map(float, re.findall(r"^wt +\S+ +(\S+)", run.stdout, re.MULTILINE)[-2:]))
    assert errors == pytest.approx([fit.standard_errors[1] for fit in fits.values()], rel=1e-4)


def some_fits(seeds):
    """Every third has a robust covariance."""
    for seed in seeds:
        fit = random_fit(seed)
        yield np.random.default_rng(seed), fit if seed % 3 else robustly(fit, seed // 3)


def test_random_tables_and_hypotheses():
    results = []
    for rng, fit in some_fits(range(100, 130)):
        is_free = fit.kind.function == "glm" and not fit.covariance.name
        test = rng.choice(["LR", "Wald", "F"]) if is_free else None
        results += [fr.anova(fit, type=number, test=test) for number in (2, 3)]
        first, second, third = rng.permutation(fit.coef.index)[:3]
        equations = [f"{first} - 2*{second} = 0.25", third][: rng.integers(1, 3)]
        results.append(fit.hypothesis(equations, test=rng.choice(["F", "Chisq"])))
    classes = fr.glm("Age ~ Eth * Sex + Days", fr.load_dataset("quine"), "multinomial")
    assert_all_checked(*results, fr.anova(classes, type=2), fr.anova(classes, type=3))


def test_random_means_and_pairs():
    results = []
    for rng, fit in some_fits(range(200, 230)):
        factors = [name for name in "abkd" if re.search(rf"\b{name}\b", fit.formula)]
        specs, *others = rng.permutation(factors).tolist()
        at = {"z": [1.5, 3]} if re.search(r"\bz\b", fit.formula) and rng.random() < 0.4 else None
        by = others[:1] if rng.random() < 0.5 else None
        means = fit.emmeans(specs, by=by, at=at, type=rng.choice(["link", "response"]), level=0.9)
        methods = ["tukey", "tukey", "holm", "sidak", "scheffe", "BY"]
        results += [means, means.pairs(rng.choice(methods))]
    assert_all_checked(*results)


def test_random_slopes():
    assert_all_checked(*(fit.avg_slopes() for _, fit in some_fits(range(300, 306))))


def test_wrong_effects_are_caught(tmp_path):
    fit = fr.glm("am ~ wt + factor(cyl)", fr.load_dataset("mtcars"), "binomial")
    means, record = fit.emmeans("cyl"), tmp_path / "r.json"
    effects, test = [means, means.pairs(), fit.avg_slopes()], fit.hypothesis("wt = -5")
    assert fr.check_against_r(*effects, test, record=record).ok
    wrong = [replace(each, gradients=each.gradients * 1.0001) for each in effects]
    wrong.append(replace(test, columns=fit.hypothesis("wt = -5.001").columns))
    assert not any(fr.check_against_r(each, against=record).ok for each in wrong)


def test_unused_levels_of_clusters_are_not_counted():
    cars = fr.load_dataset("mtcars")
    cars["g"], cars["h"] = pd.Categorical(cars["carb"], range(12)), cars["gear"].astype("category")
    cars.loc["Valiant", "wt"] = np.nan
    fits = [
        fr.lm("mpg ~ wt", cars),
        fr.lm("mpg ~ wt", cars, weights="as.numeric(gear != 5)", na_action="exclude"),
        fr.glm("cyl ~ wt + h", cars, "quasipoisson", subset="gear < 5"),
        fr.glm("hp ~ wt", cars, "negbin"),
    ]
    choices = [("HC0", "g"), ("HC1", ["h", "g"]), ("HC1", ["g", "am"])]
    results = [fit.with_vcov(kind, cluster=by) for fit in fits for kind, by in choices]
    results += [fits[0].with_vcov(kind, cluster="g") for kind in ("HC2", "HC3")]
    assert_all_checked(*results, fr.anova(results[0], type=2), results[0].hypothesis("wt = -5"))


def test_a_variance_of_zero_passes_only_if_it_is_zero_in_r():
    cars, plants = fr.load_dataset("mtcars"), fr.load_dataset("CO2")
    assert_all_checked(
        fr.lm("uptake ~ conc + Plant", plants).with_vcov(cluster="Plant"),
        fr.lm("mpg ~ factor(cyl)", cars).with_vcov(cluster="cyl"),
        fr.lm("mpg ~ 0 + factor(carb)", cars).with_vcov("HC0"),
    )
    fit = fr.lm("mpg ~ wt", cars).with_vcov(cluster="carb")
    wrong = replace(fit.covariance, noise=1e9)
    assert not fr.check_against_r(replace(fit, other_covariance=wrong)).ok
