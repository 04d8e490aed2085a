"""`lasso` against glmnet's recorded answers, and its promises."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from parity import FIXTURES

import featreport as fr

RECORDS = json.loads((FIXTURES / "expected/lasso.json").read_bytes())


def noise(seed, rows=80, columns=15):
    values = np.random.default_rng(seed).normal(size=(rows, columns + 1))
    return pd.DataFrame(values, columns=["y", *(f"x{j}" for j in range(columns))])


@pytest.mark.parametrize("name", [name for name in RECORDS if "cv" in RECORDS[name]["answer"]])
def test_glmnets_path_and_curves(name, read):
    case, answer = RECORDS[name]["case"], RECORDS[name]["answer"]
    data = read(case["data"])
    names = case.get("x") or [column for column in data if column != case["y"].split()[0]]
    given = {k: data.eval(case[k]).to_numpy(float) for k in ("y", "weights", "offset") if k in case}
    result = fr.lasso(
        "response ~ .",
        data[names].copy().assign(response=given.pop("y")),
        family=case["family"].replace("binomial", "quasibinomial"),
        unit="column",
        folds=np.arange(len(data)) % 5,
        **{key: case[key] for key in ("alpha", "relax", "include", "lambdas") if key in case},
        **given,
    )
    steps = answer["steps"]
    assert_allclose(result.table["lambda"][steps], answer["lambdas"], rtol=1e-6)
    for curve in answer["cv"]:
        ours = result.curves.query(f"gamma == {curve['gamma']}").iloc[steps]
        assert_allclose(ours.cv_error, curve["cvm"], rtol=1e-5)
        assert_allclose(ours.cv_se, curve["cvsd"], rtol=1e-4)
    if not case["relax"]:
        assert_allclose(
            [result.lambda_min, result.lambda_1se],
            [answer["lambda_min"], answer["lambda_1se"]],
            rtol=1e-6,
        )
        for step, coef in zip(steps, answer["coef"], strict=True):
            assert_allclose(
                result.path.iloc[step, coef["at"]], coef["values"], rtol=1e-3, atol=1e-8
            )


@pytest.mark.parametrize("relax", [False, True])
def test_held_out_error_is_that_of_refitting_without_the_fold(read, relax):
    cars, folds = read("mtcars"), np.arange(32) % 4
    formula, options = "mpg ~ ns(hp, 3) + factor(am) + wt", {"rule": 0.4, "weights": "carb"}
    errors = np.empty(32)
    for held in folds == np.arange(4)[:, None]:
        part = fr.lasso(formula, cars[~held], **options)
        errors[held] = (cars.mpg[held] - part.predict(cars[held])) ** 2
    result = fr.lasso(formula, cars, folds=folds, lambdas=[0.4], relax=relax, **options)
    assert result.curves.cv_error[0] == pytest.approx(np.average(errors, weights=cars.carb))


def test_factors_enter_whole_whatever_their_contrasts(read):
    cars, formula = read("mtcars").astype({"cyl": str}), "mpg ~ cyl + wt + qsec"
    result = fr.lasso(formula, cars)
    assert (result.path.cyl6 != 0).equals(result.path.cyl8 != 0)
    summed = fr.lasso(formula, cars, contrasts={"cyl": "contr.sum"})
    assert_allclose(summed.predict(cars), result.predict(cars), rtol=1e-6)


def test_an_interaction_brings_its_margins_and_new_data_needs_no_more():
    data = noise(0).assign(g=["a", "b"] * 40, y=lambda d: d.y / 5 + 3 * d.x0 * d.x1)
    result = fr.lasso("y ~ x0 * x1 + x2 + g", data, rule=1.0)
    assert result.selected == ["x0", "x1", "x0:x1"] == result.fit.frame.terms.labels
    assert result.coef.index.tolist() == ["(Intercept)", "x0", "x1", "x2", "gb", "x0:x1"]
    assert result.coef.x0 == 0
    new = pd.DataFrame({"x0": [2, np.nan], "x1": [3, 1]}, index=["p", "q"])
    wanted = result.coef["(Intercept)"] + 6 * result.coef["x0:x1"]
    pd.testing.assert_series_equal(result.predict(new), pd.Series({"p": wanted, "q": np.nan}))
    assert fr.lasso("y ~ x0 * x1 + x2", data, include="x0:x1").include == ("x0", "x1", "x0:x1")


def test_no_penalty_is_the_plain_glm(read):
    data, formula = read("Insurance"), "Claims ~ Group + Age + offset(log(Holders))"
    result, plain = (
        fr.lasso(formula, data, family="poisson", rule=0),
        fr.glm(formula, data, "poisson"),
    )
    assert_allclose(result.coef, plain.coef, atol=1e-6)
    assert_allclose(result.predict(data), plain.predict(data, type="response"), rtol=1e-6)


def test_a_timestamp_is_chosen_and_refitted():
    data = noise(1, columns=3).assign(y=lambda d: d.y + 3 * d.x0)
    near, far = (fr.lasso("y ~ .", data.assign(x0=data.x0 + shift)) for shift in (0, 1.7e9))
    assert_allclose(far.predict(), near.predict(), atol=1e-5)
    assert far.fit.coef.x0 == pytest.approx(near.fit.coef.x0)


def test_the_users_data_is_left_alone():
    data = noise(2)
    fr.lasso("y ~ .", data)
    assert data.equals(noise(2))


@pytest.mark.parametrize(
    "options", [{}, {"relax": True}, {"include": "x0"}, {"rule": 0.01}], ids=str
)
def test_noise_is_never_announced_as_a_finding(options):
    for seed in range(20):
        data = noise(seed).assign(y=lambda d: d.y + 2 * d.x0 * ("include" in options))
        first = fr.lasso("y ~ .", data, **options).verdict.split(". ")[0]
        assert any(words in first for words in ("keeps no terms", "no better than", "luck")), first


def test_a_signal_is_announced_with_the_bias_of_its_error():
    verdict = fr.lasso("y ~ .", noise(0).assign(y=lambda d: d.y + 2 * d.x3)).verdict
    assert verdict.startswith("The lasso keeps") and "x3" in verdict
    assert verdict.endswith("expect more error on new rows.")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ 1", {}, "no terms"),
        ("mpg ~ .", {"rule": "best"}, "rule must be"),
        ("mpg ~ .", {"rule": -1}, "at least 0"),
        ("mpg ~ .", {"alpha": 2}, "alpha must be"),
        ("mpg ~ .", {"relax": "yes"}, "relax must be"),
        ("mpg ~ .", {"lambdas": ["a"]}, "Each lambda"),
        ("mpg ~ .", {"include": "wtt"}, "Did you mean 'wt'"),
        ("mpg ~ ave(mpg, cyl) + wt", {}, "computed from the response"),
        ("I(0 * mpg) ~ wt", {}, "nothing to predict"),
        ("I(carb == 8) ~ wt + hp", {"family": "binomial"}, "too few events"),
    ],
)
def test_bad_input(read, formula, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.lasso(formula, read("mtcars"), **options)


@pytest.mark.parametrize(
    "options", [{}, {"rule": 99}, {"relax": True}, {"lambdas": [1, 0.5, 0]}], ids=str
)
def test_report_plots_and_json(read, options, tmp_path):
    result = fr.lasso("mpg ~ wt + hp + factor(cyl)", read("mtcars"), **options)
    fr.report(result).save(tmp_path / "lasso.html")
    page = (tmp_path / "lasso.html").read_text("utf-8")
    assert "Coefficients along the path" in page and "Pr(" not in page
    assert all(result.plot(kind).axes[0].lines for kind in ("error", "path"))
    assert json.loads(result.to_json())["coef"] == result.coef.to_dict()


def test_a_table_of_frequencies_gives_what_its_cases_give():
    cases = (noise(0, 1000, 3).eval("y = y + x0") > 0).astype(int)
    cells = cases.value_counts().reset_index()
    formula, options = "y ~ x0 + x1 + x2", {"family": "binomial", "rule": 0.01}
    of_cells = fr.lasso(formula, cells, weights="count", **options)
    of_cases = fr.lasso(formula, cases, **options)
    assert_allclose(of_cells.coef, of_cases.coef, rtol=1e-6)
    assert_allclose(of_cells.choice.error, of_cases.choice.error, rtol=0.01)
    assert of_cells.verdict.startswith("The lasso keeps")
    assert of_cells.predict().index.equals(cells.index)
    assert len(of_cells.folds) == 1000


@pytest.mark.parametrize("unit", ["term", "column"])
def test_random_walks_get_a_caution_and_a_sorted_file_does_not(unit):
    for seed in range(3):
        data = noise(seed, 150, 6)
        assert "changes slowly" in fr.lasso("y ~ .", data.cumsum(), unit=unit).verdict
        related = data.assign(y=data["y"] + data["x0"]).sort_values("y")
        assert fr.lasso("y ~ .", related, unit=unit).verdict.startswith("The lasso keeps")


def test_a_gamma_mean_is_never_negative():
    data = noise(1, 80, 2)
    data["y"] = np.exp(data["x0"] + data["y"] / 2)
    result = fr.lasso("y ~ .", data, family="Gamma")
    new = {"x0": [-9, 9], "x1": [0, 0]}
    assert result.predict(new, type="link")[1] < 0
    assert 0 < result.predict(new)[0] < result.predict(new)[1] <= data["y"].max()


@pytest.mark.parametrize("seed", range(3))
def test_nested_factors_are_relaxed_to_least_squares(seed):
    data = noise(seed, 600, 2)
    town = np.random.default_rng(seed).integers(120, size=600)
    data = data.assign(town=town.astype(str), county=(town // 5).astype(str))
    data = data.assign(state=(town // 20).astype(str), size=np.sin(town))
    data["y"] += 2 * np.cos(town**2) + 3 * np.cos(town // 5) + town // 20 + 2 * data["size"]
    result = fr.lasso("y ~ .", data, relax=True, rule=1e-4, folds=3)
    unshrunken = result.curves.query("gamma == 0")["cv_error"]
    assert unshrunken.max() < 1.1 * data["y"].var()
    refits = result._curves.path.refits
    assert refits.converged.all()
    assert_allclose(refits.deviance_ratio[-1], fr.lm("y ~ .", data).summary().r_squared, rtol=1e-5)
