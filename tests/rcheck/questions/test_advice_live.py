"""Diagnoses, averages and searches by p-value of seeded random models, against live R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featreport as fr

pytestmark = [
    pytest.mark.live_r,
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
]
RIGHT_SIDES = (
    "a + b + g",
    "a * g + log(w)",
    "poly(a, 2) + b + c",
    "a + b * c + offset(c / 9)",
    "0 + a + b + c",
)
KINDS = ("lm", "weighted", "binomial", "trials", "poisson", "overdispersed", "Gamma")


def random_case(seed):
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    rows = int(rng.integers(60, 200))
    data = pd.DataFrame(rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1)), columns=[*"abc"])
    data = data.assign(g=rng.choice([*"uvw"], rows), w=rng.integers(1, 6, rows))
    eta = (0.3 * data["a"] - 0.2 * data["b"] + 0.4 * (data["g"] == "u")).to_numpy()
    chance, trials = 1 / (1 + np.exp(-eta)), data["w"].to_numpy()
    y, options = {
        "lm": (eta + rng.normal(size=rows), {}),
        "weighted": (eta + rng.normal(size=rows), {"weights": "w"}),
        "binomial": (rng.binomial(1, chance), {"family": "binomial"}),
        "trials": (rng.binomial(trials, chance) / trials, {"family": "binomial", "weights": "w"}),
        "poisson": (rng.poisson(np.exp(eta)), {"family": "poisson"}),
        "overdispersed": (
            rng.poisson(np.exp(1 + eta) * rng.gamma(1, 1, rows)),
            {"family": "poisson"},
        ),
        "Gamma": (rng.gamma(4, np.exp(eta) / 4), {"family": "Gamma", "link": "log"}),
    }[kind]
    data.loc[rng.choice(rows, 3), "a"] = np.nan
    formula, data = f"y ~ {RIGHT_SIDES[seed % len(RIGHT_SIDES)]}", data.assign(y=y)
    data = data.dropna() if "poly" in formula else data
    return (fr.glm if "family" in options else fr.lm)(formula, data, **options), data, options


def test_diagnoses():
    fr.assert_matches_r(*(random_case(seed)[0].diagnose() for seed in range(35)))


def test_diagnoses_of_every_family(mtcars):
    """R 4.5 and R 4.6 differ in a glm's rstudent(), and each must agree."""
    families = {
        "mpg": ["gaussian", "gaussian(log)", "Gamma", "inverse.gaussian", 'quasi("log", "mu^2")'],
        "hp": ["poisson", "quasipoisson", "negbin", "negative.binomial(2)"],
        "cbind(carb, 9 - carb)": ["binomial", "binomial(cloglog)", "quasibinomial"],
    }
    variants = [("wt + qsec", None), ("wt + qsec", "cyl %% 8"), ("wt + I(disp > 470)", None)]
    fr.assert_matches_r(
        *(
            fr.glm(f"{left} ~ {right}", mtcars, family, weights=weights).diagnose()
            for left, each in families.items()
            for family in each
            for right, weights in variants
        )
    )


def test_averages():
    averages = []
    for seed in range(14):
        fit, data, options = random_case(seed)
        criterion = ("aic", "aicc", "bic")[seed % 3]
        search = fr.best_subsets(
            fit.formula, data, include=None if seed % 5 < 4 else "a", **options
        )
        rivals = fr.compare(["y ~ a", "y ~ b * a", "y ~ a * b + g"], data, **options)
        averages += [fr.average(source, criterion=criterion) for source in (search, rivals)]
    fr.assert_matches_r(*averages)


def test_negative_binomial_models():
    results = []
    # The overdispersed counts, under each right side but the last, which glm.nb fails to fit.
    for seed in (5, 12, 26, 33):
        fit, data, _ = random_case(seed)
        for family in ("negbin", "negative.binomial(2)"):
            results.append(fr.glm(fit.formula, data, family).diagnose())
            results.append(fr.average(fr.best_subsets(fit.formula, data, family=family)))
    fr.assert_matches_r(*results)


def test_searches_by_p_value():
    directions = ("both", "backward", "forward")
    fr.assert_matches_r(
        *(
            fr.step(
                random_case(seed)[0], direction=directions[seed % 3], p_enter=0.15, p_remove=0.2
            )
            for seed in range(21)
        )
    )


def test_everyday_arguments(air):
    formula = 'Ozone ~ C(factor(Month), , 2) + grepl("^1", Day) + log(Wind, )'
    fit = fr.lm(formula, air, na_action="exclude")
    fr.assert_matches_r(fit, fit.diagnose())


def test_a_wrong_average_fails(mtcars):
    right = fr.average(fr.best_subsets("mpg ~ wt + hp + qsec", mtcars))
    assert not fr.check_against_r(replace(right, weights=right.weights[::-1].copy())).ok
