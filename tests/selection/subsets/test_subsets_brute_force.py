"""`best_subsets` against a separate fit of every subset's own formula, on random problems."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import featreport as fr

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
TERMS = ["x", "z", "twin", "near", "a", "b", "poly(u, 2)", "a:b", "x:a", "x:b", "x:z", "x:a:b"]
FAMILIES = [None, "binomial", "poisson", 'Gamma(link = "log")', 'binomial(link = "probit")']


def problem(seed):
    rng = np.random.default_rng(seed)
    rows, family = 120, FAMILIES[seed % len(FAMILIES)]
    data = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["x", "z", "u"])
    data["twin"] = data["x"] - 2 * data["z"] * (seed % 2)
    data["near"] = data["z"] + 1e-4 * rng.standard_normal(rows)
    data["a"] = rng.choice(list("pqr"), rows)
    data["b"] = np.where(data["a"] == "r", "s", rng.choice(list("st"), rows))  # an empty cell
    data["w"] = rng.integers(1, 4, rows)
    eta = 0.4 * data["x"] * (data["a"] == "p") + 0.3 * (data["b"] == "t") - 0.2 * data["z"]
    data["y"] = [
        lambda: eta + 0.5 * rng.standard_normal(rows),
        lambda: rng.binomial(1, 1 / (1 + np.exp(-eta))),
        lambda: rng.poisson(np.exp(eta)),
        lambda: rng.gamma(20, np.exp(eta) / 20),
        lambda: rng.binomial(1, 1 / (1 + np.exp(-eta))),
    ][seed % len(FAMILIES)]()
    terms = [TERMS[at] for at in np.sort(rng.choice(len(TERMS), 6, replace=False))]
    if "x:z" in terms and "x" not in terms:
        terms.insert(0, "x")
    return data, terms, family, rng


def key(label):
    return frozenset(label.split(":"))


@pytest.mark.parametrize("seed", range(20))
def test_search_equals_a_fit_of_every_formula(seed):
    data, terms, family, rng = problem(seed)
    start, weights = rng.choice(["y ~ 1", "y ~ 1", "y ~ 0"]), rng.choice(["w", None])
    include = [terms[rng.integers(3)]] * (seed % 3 == 0)
    max_size = len(terms) - seed % 4 * (not include)
    criterion = ["aic", "bic", "aicc", "mallows_cp"][seed // 5 % 4]

    def fit(chosen):
        formula = " + ".join([start, *chosen])
        if family is None:
            return fr.lm(formula, data, weights=weights)
        return fr.glm(formula, data, family, weights=weights)

    full, fits = fit(terms), {}
    for size in range(max_size + 1):
        for chosen in combinations(terms, size):
            margins = {other for other in terms for one in chosen if key(other) < key(one)}
            if margins | set(include) <= set(chosen):
                fits[frozenset(map(key, chosen))] = fit(chosen)
    measure = {"aic": fr.AIC, "bic": fr.BIC, "aicc": fr.AICc}.get(
        criterion, lambda model: fr.mallows_cp(model, full)
    )
    best = min(map(measure, fits.values()))

    options = {"criterion": criterion, "include": include, "max_size": max_size}
    for best_only in (False, True):
        result = fr.best_subsets(
            full.formula, data, family=family, weights=weights, best_only=best_only, **options
        )
        table = result.table.rename(columns={"rss": "deviance"})
        assert measure(result.fit) == pytest.approx(best, rel=1e-7, abs=1e-5)
        for row in table.itertuples():
            model = fits[frozenset(map(key, row.terms))]
            assert (row.deviance, row.coefficients) == pytest.approx(
                (model.deviance, model.rank), 1e-7
            )
        if not best_only:
            sizes = sorted({len(chosen) for chosen in fits} - {0})
            least = [min(f.deviance for c, f in fits.items() if len(c) == size) for size in sizes]
            assert table.groupby("size")["deviance"].min()[sizes].tolist() == pytest.approx(
                least, 1e-7
            )


@pytest.mark.parametrize("max_size", [2, 3, 11])
def test_a_glm_search_of_many_terms_is_exact(max_size):
    rng = np.random.default_rng(max_size)
    data = pd.DataFrame(rng.standard_normal((150, 11)) + rng.standard_normal((150, 1))).add_prefix(
        "x"
    )
    data["y"] = rng.poisson(np.exp(data @ rng.normal(0, 0.1, 11)))
    table = fr.best_subsets("y ~ .", data, family="poisson", max_size=max_size, nbest=2).table
    for size in {2, min(max_size, 9)}:
        deviances = sorted(
            fr.glm("y ~ " + " + ".join(chosen), data, "poisson").deviance
            for chosen in combinations(data.columns[:-1], size)
        )
        assert table.query("size == @size")["deviance"].tolist() == pytest.approx(
            deviances[:2], 1e-8
        )


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((12, 46))).add_prefix("x").rename(columns={"x45": "y"})
    x, y = np.c_[np.ones(12), data.iloc[:, :-1]], data["y"].to_numpy()
    result = fr.best_subsets("y ~ .", data, max_size=3)
    for size, rss in zip(result.table["size"], result.table["rss"], strict=True):
        bases = np.linalg.qr(x.T[[[0, *c] for c in combinations(range(1, 46), size)]].mT)[0]
        assert rss == pytest.approx(y @ y - ((y @ bases) ** 2).sum(axis=1).max(), rel=1e-9)
    assert result.table["mallows_cp"].isna().all()
