import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import featreport as fr


def noise(seed, rows, columns):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rows, columns + 1))).add_prefix("x")
    return data.rename(columns={"x0": "y"})


def signal(rows=300, columns=10):
    data = noise(0, rows, columns)
    return data.assign(y=data["y"] + 2 * data["x1"] - 2 * data["x4"])


def test_it_finds_the_signal():
    study = fr.select("y ~ .", signal(), repeats=1)
    assert study.selected == ["x1", "x4"] == study.agreed
    assert study.table["method"].tolist() == [
        "stepwise",
        "best_subsets",
        "mrmr",
        "pls_vip",
        "full",
        "intercept",
    ]
    assert (study.stability.loc[["x1", "x4"]] == 1).all(axis=None)
    assert study.fit.formula == study.formula == "y ~ x1 + x4"
    assert json.loads(study.to_json())["selected"] == study.selected
    assert str(pickle.loads(pickle.dumps(study))) == str(study)


@pytest.mark.parametrize(
    ("rows", "columns", "family"), [(200, 25, None), (50, 150, None), (150, 8, "binomial")]
)
def test_nothing_beats_the_intercept_on_noise(rows, columns, family):
    formula, gains = "I(y > 0) ~ ." if family else "y ~ .", []
    for seed in range(4):
        study = fr.select(formula, noise(seed, rows, columns), family=family, folds=5, repeats=1)
        assert study.selected == []
        assert study.verdict.startswith("Nothing beats the intercept")
        gains.append(study.table["cv_r_squared"])
    # One table can be lucky. A leak of held-out rows into a method would show in the average.
    assert np.mean(gains, axis=0).max() <= 0


def test_held_out_error_is_that_of_repeating_the_public_methods(air):
    data = air.dropna()
    folds = np.arange(len(data)) % 4

    def cut(ranking, rows):
        fits = [fr.lm("Ozone ~ " + " + ".join(["1", *ranking[:k]]), rows) for k in range(6)]
        return min(fits, key=fr.BIC)

    methods = {
        "stepwise": lambda rows: fr.step(fr.lm("Ozone ~ .", rows), direction="both").fit,
        "best_subsets": lambda rows: fr.best_subsets("Ozone ~ .", rows).fit,
        "mrmr": lambda rows: cut(fr.mrmr("Ozone ~ .", rows).ranking, rows),
        "pls_vip": lambda rows: cut(fr.pls_vip("Ozone ~ .", rows).ranking, rows),
        "full": lambda rows: fr.lm("Ozone ~ .", rows),
        "intercept": lambda rows: fr.lm("Ozone ~ 1", rows),
    }
    table = fr.select("Ozone ~ .", data, folds=folds).table.set_index("method")
    for name, method in methods.items():
        held = pd.concat(method(data[folds != k]).predict(data[folds == k]) for k in range(4))
        assert table.at[name, "cv_error"] == pytest.approx(((data["Ozone"] - held) ** 2).mean())
        assert table.at[name, "size"] == len(method(data).coef) - 1


def test_the_smallest_model_within_one_standard_error_is_recommended(air):
    study = fr.select("Ozone ~ .", air, repeats=1)
    table = study.table
    best = table.loc[table["cv_error"].idxmin()]
    within = table[table["cv_error"] <= best["cv_error"] + best["cv_se"]]
    assert len(study.selected) == within["size"].min() < best["size"]


def test_wide_data_is_adapted_to_and_the_result_says_how():
    study = fr.select("y ~ .", signal(60, 300), folds=4)
    assert {"x1", "x4"} <= set(study.selected)
    assert "full" not in study.table["method"].tolist()
    assert "Left out: the full model" in str(study)
    assert "stepwise goes forward" in str(study)


def test_a_quasi_family_with_interactions_keeps_marginality():
    study = fr.select(
        "Days ~ .^2", fr.load_dataset("quine"), family="quasipoisson", folds=3, repeats=1
    )
    assert len(study.table) == 6
    assert "no likelihood" in study.notes[0]
    for terms in study.chosen.values():
        assert {part for term in terms for part in term.split(":")} <= set(terms)


def test_a_rare_level_does_not_stop_it(mtcars):
    study = fr.select("mpg ~ wt + hp + factor(carb)", mtcars, repeats=1)
    assert len(study.table) == 6
    assert np.isfinite(study.table["cv_error"]).all()


def test_the_number_of_jobs_changes_nothing():
    alone, shared = (fr.select("y ~ .", signal(), repeats=1, seed=5, n_jobs=n) for n in (1, 2))
    assert alone.to_json() == shared.to_json()


class CountsItsPickles:
    count = 0

    def __call__(self, x):
        return x

    def __reduce__(self):
        CountsItsPickles.count += 1
        return getattr, (np, "asarray")


@pytest.mark.cluster
def test_a_dask_cluster_gives_the_same_result_and_gets_the_data_once():
    from distributed import Client

    def run(repeats):
        CountsItsPickles.count, functions = 0, {"same": CountsItsPickles()}
        study = fr.select("y ~ . - x1 + same(x1)", signal(), functions=functions, repeats=repeats)
        return study.to_json(), CountsItsPickles.count

    alone, _ = run(1)
    cluster = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(host="127.0.0.1", **cluster), joblib.parallel_config(backend="dask"):
        (spread, for_10_folds), (_, for_30_folds) = run(1), run(3)
    assert spread == alone
    assert 0 < for_10_folds == for_30_folds < 10


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ 1", {}, "no terms"),
        ("mpg ~ .", {"methods": ["lasso"]}, "must be one of"),
        ("mpg ~ .", {"subset": "1:5"}, "at least 10"),
        ("mpg ~ .", {"n_jobs": 0}, "n_jobs"),
        ("mpg ~ wt + offset(mpg)", {}, "offset leaves nothing"),
        ("I(1e160 * mpg) ~ wt", {}, "Rescale"),
        ("mpg ~ wt", {"folds": [[1], [1, 2]]}, "a value for each"),
        ("I(0 * mpg) ~ .", {}, "same in every row"),
    ],
)
def test_bad_input(mtcars, formula, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.select(formula, mtcars, **options)
