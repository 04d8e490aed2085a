"""Options, limits, errors and the result of `best_subsets`."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.formula.design.frame import model_frame
from featreport.models.kinds.linear import Linear
from featreport.numerics.subsets.drop_tree import DropTree
from featreport.selection.subsets.best_subsets import search_subsets

CARS = fr.load_dataset("mtcars")


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).standard_normal((rows, columns + 1))
    return pd.DataFrame(values, columns=[*(f"x{j}" for j in range(columns)), "y"])


def test_the_result_describes_itself_and_survives_pickling():
    result = fr.best_subsets("mpg ~ .", CARS, nbest=2, include="drat", max_size=5)
    assert (result.criterion, result.unit, result.nbest, result.max_size) == ("bic", "term", 2, 5)
    assert result.proven and result.include == ("drat",)
    assert result.table["size"].tolist() == [1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert result.which["drat"].all() and result.which.sum(axis=1).equals(result.table["size"])
    assert result.table["delta"][result.best] == 0
    assert fr.BIC(fr.lm(result.formula, CARS)) == pytest.approx(result.table["bic"].min())
    starred = [line for line in str(result).splitlines() if line.startswith("*")]
    assert len(starred) == 1 and starred[0].endswith(", ".join(result.selected))
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert json.loads(result.to_json())["selected"] == result.selected


@pytest.mark.parametrize("family", [None, "Gamma"])
@pytest.mark.parametrize("best_only", [False, True])
def test_nothing_to_choose(family, best_only):
    options = {"family": family, "best_only": best_only}
    assert fr.best_subsets("mpg ~ 1", CARS, **options).selected == []
    assert fr.best_subsets("mpg ~ wt", CARS, max_size=0, **options).selected == []
    assert fr.best_subsets("mpg ~ wt + hp", CARS, include=["hp", "wt"], **options).selected == [
        "wt",
        "hp",
    ]


def test_the_empty_model_is_listed_when_it_wins():
    result = fr.best_subsets("y ~ .", noise(500, 3))
    assert (result.formula, result.table["size"].tolist()) == ("y ~ 1", [0, 1, 2, 3])


def test_the_winner_is_listed_though_a_wider_term_fits_better():
    data = noise(200, 1).assign(many=lambda d: (d.index % 60).astype(str))
    data["y"] += 0.4 * data["x0"]
    result = fr.best_subsets("y ~ x0 + many", data)
    assert result.table["terms"].tolist() == [("many",), ("x0",), ("x0", "many")]
    assert result.selected == ["x0"]


def test_including_an_interaction_includes_its_main_effects():
    result = fr.best_subsets("mpg ~ drat * qsec + wt", CARS, include="qsec : drat")
    assert result.include == ("drat", "qsec", "drat:qsec")


@pytest.mark.parametrize(
    "formula",
    ["mpg ~ factor(cyl) * wt", "mpg ~ ordered(gear) * I(am > 0)", "mpg ~ 0 + factor(carb) + hp"],
)
def test_a_formula_of_single_columns_works_on_the_raw_data(formula):
    matrix = fr.lm(formula, CARS).model_matrix
    for column in matrix.columns.drop("(Intercept)", errors="ignore"):
        result = fr.best_subsets(formula, CARS, unit="column", include=column, max_size=1)
        assert result.selected == [column]
        refit = fr.lm(result.formula, CARS)
        np.testing.assert_allclose(refit.model_matrix.iloc[:, -1], matrix[column], atol=1e-15)
        np.testing.assert_allclose(result.fit.predict(CARS), refit.fitted, atol=1e-12)


def test_one_column_of_a_polynomial_can_be_chosen():
    result = fr.best_subsets("mpg ~ poly(hp, 3)", CARS, unit="column")
    assert result.selected == ["poly(hp, 3)1", "poly(hp, 3)2"]
    assert result.fit.deviance == pytest.approx(fr.lm("mpg ~ poly(hp, 2)", CARS).deviance)


def test_a_tie_goes_to_the_earlier_term_whatever_the_threads():
    data = noise(300, 26).assign(y=lambda d: d.y + d.x3 - d.x7)
    data = data.assign(copy3=data["x3"], minus7=-3 * data["x7"], constant=1.0)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: fr.best_subsets("y ~ .", data), range(3)))
    for result in results:
        assert result.selected[:2] == ["x3", "x7"]
        assert not result.which.loc[:25, ["copy3", "minus7", "constant"]].any(axis=None)


@pytest.mark.parametrize("best_only", [False, True])
@pytest.mark.parametrize("criterion", ["bic", "adj_r_squared"])
def test_an_exact_fit_takes_the_fewest_terms(criterion, best_only):
    data = noise(100, 35).assign(y=lambda d: d.x4 - 2 * d.x30)
    with pytest.warns(fr.FeatreportWarning, match="fits exactly"):
        result = fr.best_subsets("y ~ .", data, criterion=criterion, best_only=best_only)
    assert result.selected == ["x4", "x30"]


@pytest.mark.parametrize("family", [None, "binomial"])
def test_a_time_limit_gives_an_answer_that_is_not_proven(family):
    data = noise(400, 120).assign(y=lambda d: 1.0 * (d.y > 0))
    with pytest.warns(fr.FeatreportWarning, match="time limit.*not proven best"):
        result = fr.best_subsets("y ~ .", data, family=family, time_limit=0.05)
    assert not result.proven and "not proven best" in str(result)
    assert fr.BIC(result.fit) == pytest.approx(result.table["bic"].min())


def test_ctrl_c_keeps_the_best_so_far_unless_quiet(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(DropTree, "advance", interrupt)
    with pytest.warns(fr.FeatreportWarning, match="Ctrl-C.*not proven best"):
        result = fr.best_subsets("mpg ~ .", CARS)
    assert not result.proven and result.table["size"].tolist() == list(range(1, 11))
    with pytest.raises(KeyboardInterrupt):
        search_subsets(model_frame("mpg ~ .", CARS), Linear())


def test_a_budget_stops_at_the_same_place_every_time():
    frame = model_frame("y ~ .", noise(400, 120))
    first, second = (search_subsets(frame, Linear(), budget=2e8) for _ in range(2))
    assert not first.proven and first.table.equals(second.table)
    assert search_subsets(model_frame("mpg ~ .", CARS), Linear(), budget=2e8).proven


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((200, 101), {}, "limit is 100. Use max_size=6, best_only=True, time_limit"),
        ((200, 151), {"best_only": True}, "limit is 150. Use max_size=5, time_limit"),
        ((200, 31), {"family": "Gamma"}, "limit is 30. Use max_size=6, best_only=True"),
        ((30, 60), {}, "outnumber the 30 rows. Use max_size=8"),
        ((10, 12), {}, "Give a max_size"),
        ((10, 12), {"max_size": 2, "criterion": "cp"}, "full model fits exactly"),
        ((800, 700), {"time_limit": 1}, "too much memory"),
    ],
)
def test_a_search_too_large_is_refused(shape, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.best_subsets("y ~ .", noise(*shape).abs(), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "r2"}, "criterion must be one of"),
        ({"unit": "columns"}, "Did you mean 'column'"),
        ({"nbest": 0}, "nbest must be"),
        ({"max_size": -1}, "max_size must be"),
        ({"time_limit": 0}, "time_limit must be"),
        ({"best_only": "yes"}, "best_only must be"),
        ({"include": "Wt"}, "Did you mean 'wt'"),
        ({"include": [1]}, "include must be"),
        ({"include": ["wt", "hp"], "max_size": 1}, "every subset must hold wt, hp"),
        ({"family": "quasipoisson"}, "BIC is not defined for a quasipoisson glm"),
        ({"family": "poisson"}, "counts that are not whole"),
        ({"formula": "mpg ~ wt:hp + wt:factor(cyl)"}, "Add wt to the formula"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.best_subsets(**{"formula": "mpg ~ wt + hp", "data": CARS} | options)


@pytest.mark.parametrize("scale", [1e-120, 1e140])
def test_the_datas_units_change_no_choice(scale):
    expected = fr.best_subsets("mpg ~ .", CARS).table["terms"]
    assert fr.best_subsets("mpg ~ .", CARS * scale).table["terms"].equals(expected)


@pytest.mark.parametrize("include", [None, "drat"])
def test_a_glm_weighs_the_winner_against_separate_fits_of_every_subset(include):
    cars, terms = fr.load_dataset("mtcars"), ["drat", "wt", "hp", "qsec", "am", "wt:am"]
    found = fr.best_subsets(f"carb ~ {' + '.join(terms)}", cars, family="poisson", include=include)
    subsets = (held for size in range(7) for held in combinations(terms, size))
    values = [
        fr.BIC(fr.glm(f"carb ~ {' + '.join(('1', *held))}", cars, "poisson"))
        for held in subsets
        if include in (None, *held) and ("wt:am" not in held or {"wt", "am"} <= set(held))
    ]
    share = 1 / np.exp((min(values) - np.array(values)) / 2).sum()
    assert found.table["weight"][found.best] == pytest.approx(share, rel=1e-6)
