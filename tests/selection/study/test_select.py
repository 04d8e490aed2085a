import json
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.selection import methods
from featreport.selection.paths.method import Method


def test_it_finds_the_signal(signal):
    study = fr.select("y ~ .", signal(), repeats=1)
    assert study.selected == ["x1", "x4"] == study.agreed
    assert study.established
    assert study.methods == ["lasso", "stepwise", "best_subsets", "mrmr", "pls_vip"]
    assert study.table["method"].tolist() == [*study.methods, "pls", "ridge", "full", "intercept"]
    assert (study.stability.loc[["x1", "x4"]] == 1).all(axis=None)
    assert study.fit.formula == study.formula == "y ~ x1 + x4"
    assert json.loads(study.to_json())["selected"] == study.selected
    assert str(pickle.loads(pickle.dumps(study))) == str(study)
    assert all({"x1", "x4"} <= set(each.selected) for each in study.results.values())
    assert list(study.fits) == [*study.methods, "full", "intercept"]


def test_the_rule_sets_the_size(air):
    studies = {rule: fr.select("Ozone ~ .", air, rule=rule) for rule in ("1se", "auto", "min", 1)}
    sizes = {rule: len(study.selected) for rule, study in studies.items()}
    assert sizes[1] == 1 < sizes["1se"] <= sizes["auto"] < sizes["min"]
    curve = studies["min"].curve.query("method in @studies['min'].methods")
    assert curve.loc[curve["cv_error"].idxmin(), "size"] == sizes["min"]
    assert studies["min"].cv_error > curve["cv_error"].min()
    assert len(fr.select("Ozone ~ .", air, rule=99, repeats=1).selected) == 5


def test_included_terms_are_in_every_model_and_are_not_shrunken(noise):
    data = noise(0, 200, 8)
    data["y"] += 0.3 * data["x0"]
    study = fr.select("y ~ . - x3 - x5", data, include=["x0", "x7"], repeats=1)
    assert study.selected == study.include == ["x0", "x7"]
    assert study.verdict.startswith("Nothing beats x0 and x7 alone")
    assert all({"x0", "x7"} <= set(terms) for terms in study.chosen.values())
    np.testing.assert_allclose(study.coef, fr.lm("y ~ x0 + x7", data).coef)

    data["y"] += data["x3"]
    study = fr.select("y ~ .", data, include="x0", methods="lasso", rule=2, repeats=1)
    rest = data["y"] - study.predict(data)
    assert study.selected == ["x0", "x3"]
    assert abs(rest @ data["x0"]) < 1e-3 * abs(data["y"] @ data["x0"])


def test_gaps_are_imputed_once_dropping_would_cost_a_tenth(signal):
    whole = signal(200, 60)
    is_gap = np.random.default_rng(0).random(whole.shape) < 0.02
    data = whole.mask(is_gap).assign(y=whole["y"])
    study = fr.select("y ~ .", data)
    assert len(study.frame) == 200
    assert sorted(study.evidence.query("p_value < 0.05").index) == ["x1", "x4"]
    assert f"{data.isna().any(axis=1).sum()} rows of 200 had gaps" in str(study)
    assert study.fit.nobs == len(data[study.selected].dropna())
    np.testing.assert_allclose(study.predict(data), study.predict())
    own = data[study.selected]
    np.testing.assert_allclose(study.predict(own), study.predict(own.fillna(own.mean())))
    assert len(fr.select("y ~ .", data, missing="drop").frame) == len(data.dropna())
    few = fr.select("y ~ x1 + x2 + x4", data, repeats=1)
    assert len(few.frame) == len(data[["x1", "x2", "x4"]].dropna())
    assert few.predict(data).isna().tolist() == data[few.selected].isna().any(axis=1).tolist()


def test_wide_data_leaves_out_the_full_model_and_says_so(signal):
    study = fr.select("y ~ .", signal(60, 300), folds=4)
    assert {"x1", "x4"} <= set(study.selected)
    assert "full" not in study.table["method"].tolist()
    assert "Left out: the full model" in str(study)


def test_a_quasi_family_with_interactions_keeps_marginality():
    quine = fr.load_dataset("quine")
    study = fr.select("Days ~ .^2", quine, family="quasipoisson", folds=3, repeats=1)
    assert len(study.table) == 9
    for terms in study.chosen.values():
        assert {part for term in terms for part in term.split(":")} <= set(terms)


def test_a_rare_level_does_not_stop_it(mtcars):
    study = fr.select("mpg ~ wt + hp + factor(carb)", mtcars, repeats=1)
    assert len(study.table) == 9
    assert np.isfinite(study.table["cv_error"]).all()


def test_a_columns_origin_and_unit_change_nothing(noise):
    data = noise(0, 300, 2).assign(t=np.arange(300.0))
    data["y"] += 0.02 * data["t"]
    near, far = (fr.select("y ~ .", data.assign(t=data["t"] + at)) for at in (0, 1.7e9))
    assert far.selected == near.selected
    assert far.established
    assert far.cv_error == pytest.approx(near.cv_error, rel=1e-6)
    assert far.fit.coef["t"] == pytest.approx(fr.lm(far.formula, data).coef["t"], rel=1e-6)
    assert far.evidence["p_value"]["t"] < 1e-10
    scaled = fr.select("y ~ .", data.assign(t=data["t"] * 1e-9, x0=data["x0"] * 1e9))
    assert scaled.cv_error == pytest.approx(near.cv_error, rel=1e-6)


def test_a_separated_model_at_the_end_of_a_ranking_does_not_empty_it(noise):
    data = noise(0, 40, 18)
    data["y"] = (data["y"] + 3 * data["x0"] > 0).astype(int)
    chosen = fr.select("y ~ .", data, family="binomial", repeats=1).chosen
    assert "x0" in chosen["mrmr"] and "x0" in chosen["pls_vip"]


def test_the_number_of_jobs_changes_nothing(signal):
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
def test_a_dask_cluster_gives_the_same_result_and_gets_the_data_once(signal):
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
        ("mpg ~ .", {"methods": ["forest"]}, "must be one of"),
        ("mpg ~ .", {"subset": "1:5"}, "at least 10"),
        ("mpg ~ .", {"n_jobs": 0}, "n_jobs"),
        ("mpg ~ wt + offset(mpg)", {}, "offset leaves nothing"),
        ("I(1e160 * mpg) ~ wt", {}, "Rescale"),
        ("mpg ~ wt", {"folds": [[1], [1, 2]]}, "a value for each"),
        ("mpg ~ wt", {"include": "wt"}, "leaves none"),
        ("mpg ~ wt + hp", {"include": "hpp"}, "Did you mean"),
        ("mpg ~ .", {"rule": "best"}, "rule must be"),
        ("mpg ~ .", {"rule": -1}, "rule must be"),
        ("mpg ~ .", {"missing": "skip"}, "missing must be"),
        ("mpg ~ .", {"time": "wt", "repeats": 2}, "time sets the folds"),
        ("mpg ~ .", {"time": [f"week{i}" for i in range(32)]}, "has no order in time"),
        ("mpg ~ .", {"rule": 1, "include": ["wt", "hp"]}, "include has 2"),
        ("mpg ~ .", {"time": "am"}, "enough different values"),
        ("mpg ~ wt + ave(mpg, cyl)", {}, "computed from the response"),
        ("I(0 * mpg) ~ .", {}, "same in every row"),
    ],
)
def test_bad_input(mtcars, formula, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.select(formula, mtcars, **options)


@pytest.mark.filterwarnings("ignore:separation")
def test_many_classes():
    iris = fr.load_dataset("iris")
    study = fr.select("Species ~ .", iris, family="multinomial", folds=5, repeats=1)
    chances = study.predict(iris)
    assert study.established and "Petal.Width" in study.selected
    assert (chances.idxmax(axis=1) == iris["Species"]).mean() > 0.93
    assert study.coef.index.tolist() == study.fit.coef.index.tolist() == list(chances.columns[1:])
    log_odds = study.fit.model_matrix @ study.coef.T
    np.testing.assert_allclose(np.log(chances.iloc[:, 1:].div(chances["setosa"], axis=0)), log_odds)
    assert "virginica" in fr.report(study).markdown()


def test_a_negative_binomial_holds_theta_in_the_folds_and_estimates_it_in_the_refit():
    quine = fr.load_dataset("quine")
    study = fr.select("Days ~ .", quine, family="negbin", rule=1, folds=5, repeats=1)
    assert "Theta is held at 1.275" in str(study)  # MASS::glm.nb(Days ~ ., quine)
    assert study.fit.theta == pytest.approx(fr.glm(study.formula, quine, "negbin").theta)
    assert study.selected[0] in study.results["stepwise"].selected


def test_a_new_method_needs_only_its_entry(signal, monkeypatch):
    def paths(training):
        return [training.refit_heads(np.argsort(-training.strengths).tolist())]

    method = Method("screen", "Screen", "screening", "Ranks by correlation.", paths, lambda _: None)
    monkeypatch.setattr(methods, "METHODS", (method, *methods.METHODS))
    monkeypatch.setitem(methods.BY_NAME, "screen", method)
    study = fr.select("y ~ .", signal(), methods="screen", rule=2, repeats=1)
    assert (study.recommended, study.selected) == ("screen", ["x1", "x4"])
    assert "Ranks by correlation." in fr.report(study).markdown()


@pytest.mark.parametrize("seed", range(3))
def test_gaps_in_a_confounder_do_not_make_a_treatment_effect(noise, seed):
    data = noise(seed, 1000, 3)
    data["treated"] = (data["x0"] + 0.5 * data.pop("x1") > 0).astype(int)
    data["y"] += 2 * data["x0"]
    data["x0"] = data["x0"].mask(np.arange(1000) % 4 == 0)
    study = fr.select("y ~ .", data, include="treated", folds=5, repeats=1)
    assert abs(study.coef["treated"]) < 0.4  # filling in means gives 1.1
    assert study.evidence.at["treated", "conf_low"] < 0 < study.evidence.at["treated", "conf_high"]
    np.testing.assert_allclose(study.predict(data), study.predict())


def test_a_table_of_frequencies_is_taken_as_its_cases():
    cells = pd.DataFrame(
        {"y": [0, 1] * 6, "site": np.repeat(list("abc"), 4), "arm": [0, 0, 1, 1] * 3}
    ).assign(n=[80, 20, 78, 22, 50, 50, 52, 48, 20, 80, 0, 3])
    options = {"family": "binomial", "folds": 5, "repeats": 1}
    study = fr.select("y ~ site + arm", cells, weights="n", **options)
    cases = fr.select("y ~ site + arm", cells.loc[cells.index.repeat(cells["n"])], **options)
    assert study.established and study.selected == ["site"]
    assert study.cv_error == pytest.approx(cases.cv_error, rel=0.02)
    assert study.evidence["p_value"]["site"] < 1e-10
    assert study.predict().index.equals(cells.index) and study.fit.nobs == 11


def test_a_surveys_whole_weights_are_not_taken_as_cases(noise):
    data = (noise(0, 120, 2) > 0).assign(w=np.arange(120) % 7 * 300 + 100)
    study = fr.select("y ~ x0 + x1", data, family="binomial", weights="w", folds=5, repeats=1)
    assert not study.established and not study.notes


def test_few_groups_are_each_a_fold_and_no_candidate(signal):
    data = signal(100, 5).assign(site=np.arange(100) % 5)
    study = fr.select("y ~ .", data, groups="site", repeats=1)
    assert study.splits.n_folds == 5 and "site" not in study.evidence.index
    assert "site" not in fr.lasso("y ~ .", data, groups="site", folds=5).coef
    assert "site" in fr.select("y ~ x1 + site", data, groups="site", repeats=1).evidence.index
