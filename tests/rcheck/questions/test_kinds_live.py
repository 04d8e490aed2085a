"""Seeded random negative binomial and multinomial models, against live R."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featreport as fr

pytestmark = [
    pytest.mark.live_r,
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
]
RIGHT_SIDES = ("a + b + g", "a * g + log(w)", "poly(a, 2) + b", "0 + g + b", "a + I(2 * a) + year")
FAMILIES = ("negbin", "multinomial", "negative.binomial(1.5)")


def random_fit(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % 3]
    rows = int(rng.integers(80, 300))
    data = pd.DataFrame(rng.normal(size=(rows, 2)), columns=[*"ab"])
    data = data.assign(g=rng.choice([*"uvw"], rows), w=rng.integers(1, 5, rows))
    data["year"] = rng.integers(2000, 2020, rows)
    eta = (0.5 * data["a"] - 0.3 * data["b"] + 0.4 * (data["g"] == "u")).to_numpy()
    options = {"weights": "w"} if rng.random() < 0.4 else {}
    if family == "multinomial":
        scores = np.outer(eta, rng.normal(size=rng.integers(2, 6)))
        data["y"] = np.array([*"pqrst"])[(scores + rng.gumbel(size=scores.shape)).argmax(axis=1)]
    else:
        theta = rng.choice([0.3, 2, 20, 1e9])
        data["y"] = rng.poisson(np.exp(rng.uniform(0, 3) + eta) * rng.gamma(theta, 1 / theta, rows))
        options |= {"offset": "log(w)"} if rng.random() < 0.3 else {}
    data.loc[rng.choice(rows, 3), "b"] = np.nan
    return fr.glm(f"y ~ {rng.choice(RIGHT_SIDES)}", data, family, **options)


def test_random_fits():
    check = fr.check_against_r(*map(random_fit, range(45)))
    assert check.ok, check
    assert not check.unchecked


@pytest.mark.parametrize(
    ("formula", "dataset", "family"),
    [
        ("Days ~ Eth + Sex + Age + Lrn", "quine", "negbin"),
        ("race ~ lwt + age + ui + smoke", "birthwt", "multinomial"),
        (
            "cbind(Days, 4 + 9 * (Lrn == 'AL'), 3) ~ Eth + Sex",
            "quine",
            "multinomial",
        ),
    ],
)
def test_what_is_built_on_a_fit(formula, dataset, family):
    fit = fr.glm(formula, fr.load_dataset(dataset), family)
    smaller = fit.update(f". ~ {fit.frame.terms.labels[0]}")
    results = fr.step(fit), fr.compare([smaller, fit]), fr.cross_validate(fit, folds=3)
    fr.assert_matches_r(*results, fr.step(fit, p_remove=0.05))
    assert not fr.check_against_r(replace(fit, estimates=fit.estimates * 1.001)).ok


def test_separated_estimates_are_owned_up_to():
    check = fr.check_against_r(fr.glm("Species ~ .", fr.load_dataset("iris"), "multinomial"))
    assert check.ok
    assert "deviance" in list(check.table["quantity"])
    assert "40 figures" in check.unchecked[0]
