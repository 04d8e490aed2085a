"""The four stages by hand, the order against praznik and brute force, and awkward data."""

import json
import pickle
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featreport as fr
from featreport.formula.design.frame import model_frame
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.mrmr.mrmr import mrmr_frame

RECORDED = json.loads((Path(__file__).parents[3] / "fixtures/expected/ranking.json").read_text())
LOG_2 = np.log(2)


def signals(rows=300, columns=12, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns))
    y = 2 * x[:, 0] + x[:, 1] ** 2 + 0.5 * rng.standard_normal(rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


@pytest.fixture
def bits():
    """Every pattern of five bits. The response is the first three."""
    a, b, c, d, e = np.array(list(product((0, 1), repeat=5))).T
    columns = {"d": d, "a": a, "ab": 2 * a + b, "e": e, "c": c, "bc_and": b & c}
    return pd.DataFrame(columns | {"y": 4 * a + 2 * b + c})


def test_each_stage_by_hand(bits):
    table = fr.mrmr("y ~ .", bits, alpha=None).table
    assert table.feature[:4].tolist() == ["ab", "c", "bc_and", "a"]
    assert set(table.feature[4:]) == {"d", "e"}
    assert table.stage.tolist() == [1, 2, 3, 3, 4, 4]
    entropy = 2 * LOG_2 - 0.75 * np.log(3)  # of b & c, which is 1 a quarter of the time
    shared = entropy - LOG_2 / 2  # with b, and with c
    assert table.relevance.tolist() == pytest.approx([2 * LOG_2, LOG_2, entropy, LOG_2, 0, 0])
    assert table.redundancy[:4].tolist() == pytest.approx([0, 0, shared, LOG_2 / 3])
    assert table.score[:4].tolist() == pytest.approx([2 * LOG_2, LOG_2, entropy / shared, 3])


def test_no_redundancy_outranks_any_difference():
    a, b, c = np.array(list(product((0, 1), repeat=3))).T.repeat(4, axis=1)
    weak = np.where(np.arange(32) % 4 == 0, 1 - c, c)
    data = {"a": a, "a_or_b": a | b, "weak": weak, "y": 4 * a + 2 * b + c}
    table = fr.mrmr("y ~ .", data, criterion="mid", alpha=None).table
    assert table.feature.tolist() == ["a", "weak", "a_or_b"]
    assert table.score[2] > table.score[1]


def test_irrelevant_features_are_shuffled_by_the_seed(bits):
    def last(seed):
        return tuple(fr.mrmr("y ~ .", bits, alpha=None, seed=seed).ranking[4:])

    assert {last(seed) for seed in range(10)} == {("d", "e"), ("e", "d")}
    assert [last(seed) for seed in range(10)] == [last(seed) for seed in range(10)]


def test_n_features_is_exact(bits):
    assert fr.mrmr("y ~ .", bits, alpha=None).selected == ["ab", "c", "bc_and", "a"]
    two = fr.mrmr("y ~ .", bits, alpha=None, n_features=2)
    assert two.selected == two.table.feature.tolist() == ["ab", "c"]
    assert sorted(two.ranking) == sorted(two.relevance.index) == sorted(bits.columns[:-1])
    with pytest.warns(fr.FeatreportWarning, match="above zero for 4 features"):
        assert len(fr.mrmr("y ~ .", bits, alpha=None, n_features=5).selected) == 5


@pytest.mark.parametrize("case", RECORDED["mrmr"], ids=lambda case: case["data"])
def test_mid_matches_praznik(case):
    data = fr.load_dataset(case["data"])[[case["response"], *case["columns"]]].dropna()
    result = fr.mrmr(f"{case['response']} ~ .", data.astype(str), criterion="mid", alpha=None)
    assert result.selected == case["order"]
    np.testing.assert_allclose(result.table.score, case["score"], rtol=0, atol=1e-12)
    np.testing.assert_allclose(result.relevance, case["relevance"], rtol=0, atol=1e-12)


def brute_force(data, criterion, alpha):
    def information(a, b):
        return fr.mutual_information(data[a], data[b], alpha=alpha)

    relevance = {name: information(name, "y") for name in data.columns.drop("y")}
    overlap = {name: 0.0 for name, value in relevance.items() if value > 0}
    rows = []
    while overlap:
        redundancy = {name: total / max(len(rows), 1) for name, total in overlap.items()}
        scores = {name: relevance[name] for name in overlap if redundancy[name] == 0} or {
            name: relevance[name] / value if criterion == "miq" else relevance[name] - value
            for name, value in redundancy.items()
        }
        best = max(scores, key=lambda name: round(scores[name], 10))
        rows.append((best, relevance[best], redundancy[best], scores[best]))
        overlap = {k: total + information(k, best) for k, total in overlap.items() if k != best}
    return pd.DataFrame(rows, columns=["feature", "relevance", "redundancy", "score"])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("alpha", ["auto", None])
@pytest.mark.parametrize("criterion", ["miq", "mid"])
def test_skipping_candidates_changes_nothing(criterion, alpha, seed):
    rng = np.random.default_rng(seed)
    causes = rng.standard_normal((int(rng.integers(60, 300)), 4))
    x = causes @ (rng.standard_normal((4, 18)) * (rng.random((4, 18)) < 0.35))
    data = pd.DataFrame(x + 0.5 * rng.standard_normal(x.shape)).add_prefix("x")
    data = data.assign(x0=data.x0 > 0, x1=data.x1.round().astype(str), y=causes.sum(axis=1))
    expected = brute_force(data, criterion, alpha)
    table = fr.mrmr("y ~ .", data, criterion=criterion, alpha=alpha).table
    assert len(expected) > 4
    pd.testing.assert_frame_equal(table[table.stage < 4].drop(columns="stage"), expected)


def test_a_mirror_image_is_redundant():
    data = signals().assign(mirror=lambda d: -d.x0)
    table = fr.mrmr("y ~ .", data).table.set_index("feature")
    assert table.index[:2].tolist() == ["x0", "x1"]
    assert table.stage["mirror"] == 3
    assert table.relevance["mirror"] == pytest.approx(table.relevance["x0"])


def test_ids_constants_and_empty_columns_come_last():
    data = signals().assign(name=[f"row {i}" for i in range(300)], one=1.0, word="a", gap=np.nan)
    table = fr.mrmr("y ~ .", data).table.set_index("feature")
    assert table.stage[["name", "one", "word", "gap"]].tolist() == [4] * 4


@pytest.mark.parametrize(
    ("name", "formula", "strong"),
    [
        ("cement", "y ~ .", {"x1", "x2", "x4"}),
        ("stackloss", "stack.loss ~ .", {"Air.Flow", "Water.Temp"}),
        ("mtcars", "mpg ~ .", {"wt", "cyl", "disp", "hp"}),
    ],
)
def test_small_samples_keep_their_strong_features(name, formula, strong):
    assert strong <= set(fr.mrmr(formula, fr.load_dataset(name)).selected)


def test_scattered_gaps_cost_no_rows():
    data = signals(columns=200)
    gaps = np.random.default_rng(1).random(data.shape) < 0.1
    gaps[1:, -1], gaps[0, -1] = False, True
    data = data.mask(gaps)
    assert data.dropna().empty
    result = fr.mrmr("y ~ .", data, n_features=2)
    assert (result.selected, len(result.frame)) == (["x0", "x1"], 299)
    direct = fr.lm("y ~ x0 + x1", data)
    pd.testing.assert_series_equal(result.fit.coef, direct.coef)
    assert result.fit.frame.dropped.count == direct.frame.dropped.count


def test_gaps_in_classes_are_dropped_pair_by_pair():
    rng = np.random.default_rng(0)
    y = rng.integers(300, size=900)
    data = pd.DataFrame({"a": (y + rng.integers(2, size=900)), "b": y // 2, "c": y % 3})
    data = data.astype(str).mask(rng.random((900, 3)) < 0.2).assign(y=y.astype(str))
    table = fr.mrmr("y ~ .", data, alpha=None).table.drop(columns="stage")
    pd.testing.assert_frame_equal(table, brute_force(data, "miq", None))


def test_a_wide_term_is_one_feature():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.choice(["no", "yes"], (400, 2)), columns=["a", "b"])
    data = data.assign(u=rng.standard_normal(400), v=rng.standard_normal(400))
    data["y"] = (data.a == data.b) * 3.0 + data.u**2
    result = fr.mrmr("y ~ a * b + poly(u, 2) + u:v", data)
    assert set(result.selected[:2]) == {"a:b", "poly(u, 2)"}
    assert result.relevance["a:b"] == pytest.approx(fr.mutual_information(data.a + data.b, data.y))
    assert result.relevance["u:v"] == pytest.approx(fr.mutual_information(data.u * data.v, data.y))
    assert result.relevance[["a", "b"]].tolist() == [0, 0]


def test_fit_follows_the_response():
    iris = fr.load_dataset("iris")
    assert fr.mrmr("Sepal.Width ~ .", iris).fit.kind.function == "lm"
    two = fr.mrmr("Species ~ .", iris, subset="Species != 'setosa'", n_features=1)
    assert (two.fit.family.name, two.fit.nobs) == ("binomial", 100)
    with pytest.warns(fr.FeatreportWarning, match="separation"):
        assert fr.mrmr("Species ~ .", iris).fit.classes == ("setosa", "versicolor", "virginica")
    result = fr.mrmr("cbind(Sepal.Width, 1) ~ .", iris)
    with pytest.raises(fr.FeatreportError, match="2 col"):
        _ = result.fit


def test_nothing_relevant_selects_the_intercept(bits):
    result = fr.mrmr("y ~ d + e", bits)
    assert (result.selected, result.formula) == ([], "y ~ 1")
    assert "No feature" in str(result)
    assert result.fit.coef.tolist() == pytest.approx([3.5])


def test_an_offset_is_taken_out_first():
    data = signals(rows=1000)
    assert fr.mrmr("y ~ x0 + x1 + offset(2 * x0)", data).selected == ["x1"]
    data["count"] = np.random.default_rng(0).poisson(np.exp(6 + data.x0 + 0.3 * data.x1))
    frame = model_frame("count ~ x0 + x1 + offset(x0)", data)
    result = mrmr_frame(frame, resolve_kind("poisson"))
    assert result.relevance["x1"] > 20 * result.relevance["x0"]
    assert result.fit.coef["x1"] == pytest.approx(0.3, abs=0.01)


def test_rows_of_zero_weight_take_no_part():
    data = signals()
    weighted = mrmr_frame(model_frame("y ~ .", data, weights=np.arange(300) < 200))
    pd.testing.assert_frame_equal(weighted.table, fr.mrmr("y ~ .", data[:200]).table)


def test_far_more_columns_than_rows():
    result = fr.mrmr("y ~ .", signals(rows=500, columns=20_000))
    assert result.selected[:2] == ["x0", "x1"]
    assert len(result.table) == 20_000
    assert len(result.selected) < 0.01 * 20_000


def test_result_is_a_snapshot():
    data = signals()
    result = fr.mrmr("y ~ .", data)
    before = result.to_json()
    data.iloc[:, :] = 0.0
    table = result.table
    table["score"] = 0
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_json() == before
    assert copy.fit.coef["x0"] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1", {}, "no terms"),
        ("I(0 * y) ~ x0", {}, "one value"),
        ("y ~ x0", {"subset": "1:2"}, "at least 3 rows"),
        ("y > 0 ~ x0 + offset(x1)", {}, "offset needs a numeric"),
        ("y ~ x0 + x1", {"n_features": 3}, "from 1 to 2"),
        ("y ~ .", {"n_features": 0}, "n_features"),
        ("y ~ .", {"criterion": "MIQ"}, "Did you mean 'miq'"),
        ("y ~ .", {"bins": 2.5}, "bins"),
        ("y ~ .", {"alpha": 1.5}, "alpha"),
        ("y ~ .", {"alpha": "none"}, "alpha"),
        ("y ~ .", {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.mrmr(formula, signals(), **options)
