"""PLS, VIP and the selectivity ratio against R's pls and plsVarSel, and on awkward data."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import featreport as fr
from featreport.formula.design.frame import model_frame
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.pls.pls_vip import pls_vip_frame

FIXTURES = Path(__file__).parents[3] / "fixtures"
CASES = json.loads((FIXTURES / "expected/ranking.json").read_text())["pls"]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['data']} {c['formula']}")


def load(name):
    if name == "gasoline":
        return pd.read_csv(FIXTURES / "spectra/gasoline.csv")
    return fr.load_dataset(name)


def agree(ours, theirs):
    assert_allclose(np.ravel(ours), np.ravel(theirs), rtol=1e-8)


def random_data(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, columns)) + rng.standard_normal((rows, 1))
    y = x[:, 0] - 2 * x[:, 1] + rng.standard_normal(rows)
    return pd.DataFrame(x * rng.uniform(0.5, 5, columns)).add_prefix("x").assign(y=y)


@each_case
def test_model_matches_r(case):
    result = fr.pls_vip(
        case["formula"], load(case["data"]), n_components=case["size"], scale=case["scale"]
    )
    columns, rows = slice(None, None, case["by"]), slice(None, None, case["row_by"])
    agree(result.column_vip[columns], case["vip"])
    agree(result.coef[1:][columns], case["slopes"])
    agree(result.predict(type="response")[rows], case["fitted"])
    agree(result.explained_variance.x, case["x_explained"])
    if len(result.columns) == len(result.vip):
        agree(result.vip[columns], case["vip"])
        agree(result.selectivity_ratios[columns], case["selectivity"])
    # With several responses, a component's sign is arbitrary.
    weights = result.weights.iloc[columns, -1]
    sign = np.sign(weights @ np.ravel(case["last_weights"])) if len(result.responses) > 1 else 1
    agree(sign * weights, case["last_weights"])
    agree(sign * result.loadings.iloc[columns, -1], case["last_loadings"])
    agree(sign * result.scores.iloc[rows, -1], case["last_scores"])


@each_case
def test_cross_validation_matches_r(case):
    data = load(case["data"])
    folds = np.arange(len(data.dropna())) % 5
    result = fr.pls_vip(
        case["formula"], data, max_components=case["most"], scale=case["scale"], folds=folds
    )
    agree(result.error_curve.mse[1:], case["mse"])
    assert result.n_components == 1 + np.argmin(case["mse"])
    fixed = fr.pls_vip(case["formula"], data, n_components=result.n_components, scale=case["scale"])
    agree(result.vip, fixed.vip)


def test_table_and_selection():
    result = fr.pls_vip("mpg ~ .", load("mtcars"), n_components=3)
    table = result.table.set_index("feature")
    assert list(table.columns) == ["vip", "selectivity_ratio"]
    assert table.vip["qsec"] == pytest.approx(0.6363, abs=5e-5)
    assert table.selectivity_ratio["cyl"] == pytest.approx(6.023, abs=5e-4)
    assert table.vip.is_monotonic_decreasing
    assert (table.vip**2).mean() == pytest.approx(1)
    assert result.selected == table.index[table.vip > 1].tolist()
    assert result.error_curve is None
    assert result.explained_variance.y.sum() == pytest.approx(
        1 - (load("mtcars").mpg - result.predict()).var() / load("mtcars").mpg.var()
    )
    assert fr.pls_vip("mpg ~ .", load("mtcars"), threshold=1.25, n_components=3).selected == (
        table.index[table.vip > 1.25].tolist()
    )


def refitted_errors(data, folds, most, **options):
    errors = np.zeros(most)
    for fold in np.unique(folds):
        train, test = data[folds != fold], data[folds == fold]
        model = fr.pls_vip("y ~ .", train, n_components=most, **options)
        errors += [
            ((model.predict(test, n_components=k + 1) - test.y) ** 2).sum() for k in range(most)
        ]
    return errors / len(data)


@pytest.mark.filterwarnings("ignore:Constant columns")
@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("rows", "columns"), [(40, 6), (30, 200), (2000, 6), (20_000, 6)])
@pytest.mark.parametrize("oddity", ["none", "lone value", "outlier", "far from zero"])
def test_folds_equal_separate_fits(oddity, rows, columns, scale):
    data = random_data(rows, columns)
    if oddity == "lone value":
        data["x2"] = 0.1 + (np.arange(rows) == 7)
    elif oddity == "outlier":
        data.loc[7, "x2"] = 1e6
    elif oddity == "far from zero":
        data += 1e6
    folds = np.random.default_rng(0).integers(4, size=rows)
    result = fr.pls_vip("y ~ .", data, folds=folds, max_components=4, scale=scale)
    assert_allclose(result.error_curve.mse[1:], refitted_errors(data, folds, 4, scale=scale), 1e-7)


def test_leave_one_out_in_several_batches_ends_at_press():
    data = random_data(150, 4)
    fit = fr.lm("y ~ .", data)
    curve = fr.pls_vip("y ~ .", data, folds="loo").error_curve
    agree(curve.mse[4], ((fit.residuals / (1 - fit.hatvalues())) ** 2).mean())
    agree(curve.mse[0], data.y.var() * 150 / 149)


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("warpbreaks", "breaks ~ wool * tension"),
        ("iris", "Sepal.Length ~ Petal.Width + Species * Petal.Length + Sepal.Width"),
        ("iris", "Sepal.Length ~ Species:Petal.Length + poly(Sepal.Width, 2) + Petal.Width"),
        ("mtcars", "mpg ~ wt + hp + offset(qsec)"),
        ("longley", "Employed ~ ."),
    ],
)
def test_all_components_give_the_lm(name, formula):
    data = load(name)
    fit = fr.lm(formula, data)
    result = fr.pls_vip(formula, data, n_components=fit.rank - 1)
    pd.testing.assert_series_equal(result.coef, fit.coef, rtol=1e-8)
    pd.testing.assert_series_equal(result.predict(data[::7]), fit.predict(data[::7]), rtol=1e-8)


def test_a_factor_is_one_term():
    result = fr.pls_vip("Sepal.Length ~ .", load("iris"), n_components=2)
    squares = result.column_vip[["Speciesversicolor", "Speciesvirginica"]] ** 2
    assert result.vip["Species"] == pytest.approx(np.sqrt(squares.mean()))
    assert len(result.table) == 4


def test_classes():
    iris = load("iris")
    result = fr.pls_vip("Species ~ .", iris)
    assert (pd.crosstab(result.folds, iris.Species) == 5).all(axis=None)
    fitted = result.predict(iris, type="response")
    agree(fitted.sum(axis=1), np.ones(150))
    assert result.predict().tolist() == fitted.idxmax(axis=1).tolist()
    assert result.predict(iris[:2].assign(**{"Sepal.Width": [3, None]})).isna().tolist() == [0, 1]
    with pytest.warns(fr.FeatreportWarning, match="separation"):
        assert list(result.fit.coef.index) == ["versicolor", "virginica"]
    assert fr.pls_vip("type ~ .", load("Pima.tr")).fit.family.name == "binomial"


def test_constant_columns_change_nothing():
    data = random_data(50, 5)
    rounding = np.where(np.arange(50) % 2, 0.3, 0.1 + 0.2)
    with pytest.warns(fr.FeatreportWarning, match="VIP of 0: c, d"):
        result = fr.pls_vip("y ~ .", data.assign(c=0.1, d=rounding))
    assert result.table.iloc[-2:, 1:].to_numpy().tolist() == [[0, 0], [0, 0]]
    agree(result.vip[:5], fr.pls_vip("y ~ .", data).vip)
    assert result.coef[["c", "d"]].tolist() == [0, 0]


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(("rows", "rank"), [(50, 3), (3, 2)])
def test_components_stop_at_the_rank(rows, rank, scale):
    data = random_data(rows, 3).assign(x3=lambda d: d.x0 + d.x1 + 1e6, x4=lambda d: -d.x2)
    with pytest.warns(fr.FeatreportWarning, match=f"reached with {rank}"):
        result = fr.pls_vip("y ~ .", data, n_components=5, scale=scale)
    assert result.n_components == rank
    assert_allclose(result.predict(), fr.lm("y ~ .", data).fitted, atol=1e-8)
    assert fr.pls_vip("y ~ .", data, scale=scale).table.notna().all(axis=None)


def test_one_predictor():
    result = fr.pls_vip("mpg ~ wt", load("mtcars"))
    assert result.table.iloc[0].tolist() == ["wt", pytest.approx(1), np.inf]
    assert result.selected == []


def test_units_do_not_matter_when_scaled():
    data = random_data(40, 4)
    stretched = data * [1e200, 1e-200, 1, -3, 1e-60]
    agree(fr.pls_vip("y ~ .", stretched).vip, fr.pls_vip("y ~ .", data).vip)
    with pytest.raises(fr.FeatreportError, match="Rescale"):
        fr.pls_vip("y ~ .", stretched, scale=False)


def test_noise_is_pointed_out():
    data = random_data(40, 300).assign(y=np.random.default_rng(1).standard_normal(40))
    assert "no better than the mean" in str(fr.pls_vip("y ~ .", data))
    assert "no better than the mean" not in str(fr.pls_vip("octane ~ .", load("gasoline")))


def test_weights_act_as_repeated_rows():
    data, weights = random_data(40, 6), np.arange(40) % 4
    folds = np.arange(40) // 8
    weighted = pls_vip_frame(model_frame("y ~ .", data, weights=weights), folds=folds)
    repeated = fr.pls_vip(
        "y ~ .", data.loc[data.index.repeat(weights)], folds=folds.repeat(weights)
    )
    for name in ("vip", "coef", "error_curve", "selectivity_ratios"):
        agree(getattr(weighted, name), getattr(repeated, name))


def test_binomial_counts_rank_as_weighted_proportions():
    esoph, terms = load("esoph"), "~ agegp + alcgp + tobgp"
    counts = model_frame(f"cbind(ncases, ncontrols) {terms}", esoph)
    trials = "ncases + ncontrols"
    shares = model_frame(f"ncases / ({trials}) {terms}", esoph, weights=trials)
    result = pls_vip_frame(counts, resolve_kind("binomial"), n_components=2)
    agree(result.vip, pls_vip_frame(shares, n_components=2).vip)
    assert result.fit.family.name == "binomial"


@pytest.mark.parametrize(("rows", "columns"), [(200, 20_000), (1500, 1500), (50_000, 40)])
def test_memory_stays_within_three_times_the_data(rows, columns):
    data = random_data(rows, columns)
    fr.pls_vip("y ~ x0 + x1", data[:20])  # imports
    tracemalloc.start()
    try:
        result = fr.pls_vip("y ~ .", data, max_components=8)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "x1" in result.selected
    assert peak < 3 * data.size * 8


def test_result_is_a_snapshot():
    data = random_data(40, 6)
    result = fr.pls_vip("y ~ .", data)
    before, fitted = result.to_json(), result.predict()
    data.iloc[:, :] = 0.0
    for name in ("weights", "loadings", "y_loadings", "scores", "error_curve", "coef", "vip"):
        handed_out = getattr(result, name)
        handed_out.iloc[:] = 0.0
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_json() == before
    agree(copy.predict(), fitted)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ I(0 * x0)", {}, "no predictor varies"),
        ("rep ~ alternate", {"n_components": 1}, "is correlated"),
        ("factor(y) ~ x0", {}, "too many"),
        ("y ~ .", {"n_components": 0}, "n_components"),
        ("y ~ .", {"n_components": "best"}, "n_components"),
        ("y ~ .", {"max_components": 0}, "max_components"),
        ("y ~ .", {"scale": "yes"}, "scale"),
        ("y ~ .", {"threshold": -1}, "threshold"),
        ("y ~ .", {"folds": 41}, "only 40 rows"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    data = random_data(40, 3).assign(rep=np.arange(40) // 20, alternate=np.arange(40) % 2)
    with pytest.raises(fr.FeatreportError, match=message):
        fr.pls_vip(formula, data, **options)


WIDE = {
    "plain": lambda d: d,
    "a repeated row": lambda d: pd.concat([d, d[:1]], ignore_index=True),
    "all but collinear": lambda d: d + 1e5 * np.outer(d["x0"], d.columns != "y"),
    "constant in training": lambda d: d.assign(x5=(d.index == 3) * 1.0, x6=2.0),
    "classes": lambda d: d.assign(y=pd.qcut(d["y"], 3, labels=list("abc"))),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("design", WIDE)
def test_the_gram_matrix_of_wide_data_costs_no_digits(design, scale, weighted, monkeypatch):
    data = WIDE[design](random_data(30, 600))
    frame = model_frame("y ~ .", data, weights=1 + data.index % 3 if weighted else None)
    options = {"scale": scale, "max_components": 8, "folds": np.arange(len(data)) % 5}
    quick = pls_vip_frame(frame, **options)
    monkeypatch.setattr("featreport.numerics.pls.regression._GRAM_ROWS_PER_COMPONENT", 0)
    direct = pls_vip_frame(frame, **options)
    assert_allclose(quick.error_curve.mse, direct.error_curve.mse, rtol=1e-10)
    assert_allclose(quick.vip, direct.vip, rtol=1e-8)
