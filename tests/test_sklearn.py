"""The selectors by scikit-learn's own checks, in pipelines, and against the calls they wrap."""

import doctest

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import featreport as fr
import featreport.sklearn
from featreport.sklearn import (
    BestSubsetSelector,
    LassoSelector,
    MrmrSelector,
    StepwiseSelector,
    VipSelector,
)

SELECTORS = [
    MrmrSelector(),
    VipSelector(),
    StepwiseSelector(),
    BestSubsetSelector(),
    LassoSelector(rule="1se"),
]
each_selector = pytest.mark.parametrize("selector", SELECTORS, ids=repr)


def problem(rows=200, columns=6):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((rows, columns))).add_prefix("x")
    return x, 2 * x.x1 - 2 * x.x3 + rng.standard_normal(rows)


@each_selector
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_check_estimator(selector):
    check_estimator(selector)


@pytest.mark.parametrize(
    ("selector", "grid"),
    [
        (MrmrSelector(), {"mrmrselector__n_features": [1, 2]}),
        (VipSelector(), {"vipselector__threshold": [1, 1.7]}),
        (StepwiseSelector(), {"stepwiseselector__k": [20, 180]}),
        (BestSubsetSelector(), {"bestsubsetselector__max_size": [1, 2]}),
        (LassoSelector(), {"lassoselector__rule": [0.5, 1.0]}),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_grid_search_finds_the_signals(selector, grid):
    pipeline = make_pipeline(selector, LinearRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, grid, cv=KFold(3)).fit(*problem())
    assert search.best_estimator_[-1].feature_names_in_.tolist() == ["x1", "x3"]


@pytest.mark.parametrize(
    ("selector", "direct"),
    [
        (MrmrSelector(3), lambda d: fr.mrmr("mpg ~ .", d, n_features=3)),
        (VipSelector(3), lambda d: fr.pls_vip("mpg ~ .", d, n_components=3)),
        (StepwiseSelector(), lambda d: fr.step(fr.lm("mpg ~ .", d), direction="both")),
        (
            BestSubsetSelector(criterion="aic"),
            lambda d: fr.best_subsets("mpg ~ .", d, criterion="aic"),
        ),
        (LassoSelector(alpha=0.5), lambda d: fr.lasso("mpg ~ .", d, alpha=0.5)),
    ],
    ids=["mrmr", "vip", "step", "subsets", "lasso"],
)
def test_same_choice_as_the_function(selector, direct):
    cars = fr.load_dataset("mtcars")
    selector.fit(cars.drop(columns="mpg"), cars.mpg)
    assert set(selector.get_feature_names_out()) == set(direct(cars).selected)


@each_selector
def test_awkward_names_text_columns_and_a_repeated_index(selector):
    x, y = problem()
    x = x.assign(x3=np.where(x.x3 > 0, "up", "down")).set_axis([7] * len(x))
    x.columns = ["y", "a `b` + c", "y_", "if", "y0", "é"]
    kept = clone(selector).set_output(transform="pandas").fit_transform(x, y)
    assert {"a `b` + c", "if"} <= set(kept.columns)
    assert kept.shape[1] <= 3


@each_selector
@pytest.mark.parametrize("labels", [(-1, 1), ("no", "yes"), (False, True)])
def test_two_labels_make_a_logistic_model(selector, labels):
    x, y = problem()
    fitted = clone(selector).fit(x.to_numpy(), np.array(labels)[(y > 0).astype(int)])
    assert fitted.result_.fit.family.name == "binomial"
    assert fitted.result_.fit.coef["x1"] > 0


def test_integer_labels_are_classes_unless_told():
    x, y = problem()
    labels = np.array([0, 2, 1])[pd.qcut(y, 3, labels=False)]
    assert VipSelector().fit(x, labels).result_.responses == ("0", "1", "2")
    assert VipSelector(target="numeric").fit(x, labels).result_.responses == ("y",)
    assert len(VipSelector().fit(x, np.c_[y, x.x0]).result_.responses) == 2


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
def test_stepwise_starts_from_nothing_on_wide_data():
    fitted = StepwiseSelector(k=15).fit(*problem(40, 60))
    assert fitted.get_feature_names_out().tolist() == ["x1", "x3"]


def test_the_examples_in_the_docstrings():
    outcome = doctest.testmod(featreport.sklearn)
    assert outcome.attempted and not outcome.failed


@each_selector
def test_every_argument_is_documented(selector):
    assert [name for name in selector.get_params() if f"{name} : " not in selector.__doc__] == []


def mixed(other):
    """A category and a column of another kind, which both matter, beside noise."""
    rng = np.random.default_rng(1)
    group, counts = rng.integers(3, size=200), rng.integers(2, size=200)
    days = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(counts, "D"))
    columns = {
        "bool": counts == 1,
        "boolean": pd.array(counts == 1, "boolean"),
        "Int64": pd.array(counts, "Int64"),
        "date": days,
        "zoned": days.dt.tz_localize("UTC"),
        "duration": days - days.min(),
        "string": pd.array(np.array(["p", "q"])[counts], "string"),
    }
    g = pd.Categorical.from_codes(group, ["c", "a", "b"])
    x = pd.DataFrame({"g": g, "noise": rng.standard_normal(200), "other": columns[other]})
    return x, 3.0 * (group == 1) + 3 * counts + rng.standard_normal(200) / 4


KEEPING_TWO = [
    MrmrSelector(2),
    VipSelector(threshold=0.5),
    StepwiseSelector(k=8),
    BestSubsetSelector(max_size=2),
    LassoSelector(rule=0.3),
]


@pytest.mark.parametrize("selector", KEEPING_TWO, ids=repr)
@pytest.mark.parametrize(
    "other", ["bool", "boolean", "Int64", "date", "zoned", "duration", "string"]
)
def test_a_category_beside_any_kind_of_column(selector, other):
    x, y = mixed(other)
    fitted, wanted = clone(selector).fit(x, y), x[["g", "other"]]
    assert fitted.transform(x).tolist() == [list(row) for row in wanted.itertuples(index=False)]
    pd.testing.assert_frame_equal(fitted.set_output(transform="pandas").transform(x), wanted)


@pytest.mark.parametrize("selector", KEEPING_TWO, ids=repr)
@pytest.mark.parametrize("text", [pl.String, pl.Categorical, pl.Enum(["c", "a", "b"])], ids=str)
def test_polars_and_arrow_tables(selector, text):
    x, y = mixed("date")
    table = pl.from_pandas(x.astype({"g": str})).cast({"g": text, "other": pl.Date})
    fitted = clone(selector).fit(table, pl.Series(y))
    assert fitted.transform(table)[:, 0].tolist() == x.g.tolist()
    kept = fitted.set_output(transform="polars").transform(table)
    assert kept.equals(table.drop("noise")) and kept.schema == table.drop("noise").schema
    assert fitted.set_output(transform="pandas").transform(table).g.tolist() == x.g.tolist()
    arrow = pa.Table.from_pandas(x)
    assert clone(selector).fit(arrow, y).get_feature_names_out().tolist() == ["g", "other"]


def test_chosen_numbers_come_out_as_numbers_with_their_gaps():
    x, y = mixed("Int64")
    x.loc[0, "other"] = pd.NA
    kept = MrmrSelector(1).fit(x, y - 3 * (x.g == "a")).transform(x)
    assert kept.dtype == float and np.isnan(kept[0, 0])
    assert kept[1:, 0].tolist() == x.other[1:].tolist()


def test_a_mixed_table_is_still_checked():
    x, y = mixed("bool")
    fitted = StepwiseSelector().fit(x, y)
    for bad, message in [(x.assign(g=x.g.shift()), "NaN"), (x.assign(noise=np.inf), "infinity")]:
        for attempt in (fitted.transform, lambda table: StepwiseSelector().fit(table, y)):
            with pytest.raises(ValueError, match=message):
                attempt(bad)
    for output in ("default", "pandas"):
        with pytest.raises(ValueError, match="same order"):
            fitted.set_output(transform=output).transform(x.iloc[:, ::-1])
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        fitted.fit(x, y[1:])


@pytest.mark.parametrize("dtype", ["Int64", "category"])
def test_integer_labels_of_any_dtype_are_classes(dtype):
    x, y = problem()
    labels = pd.qcut(y, 3, labels=False).astype(dtype)
    assert VipSelector().fit(x, labels).result_.responses == ("0", "1", "2")


@pytest.mark.parametrize(
    "selector", [StepwiseSelector, BestSubsetSelector, MrmrSelector, VipSelector]
)
@pytest.mark.parametrize(
    "form", [pd.Series, pd.Categorical, pd.CategoricalIndex, pd.Series.to_frame, pa.array]
)
@pytest.mark.filterwarnings("ignore")
def test_a_categorical_y_of_numbers_is_classes(selector, form):
    iris = fr.load_dataset("iris")
    X, names = iris[["Sepal.Length", "Sepal.Width"]], iris["Species"]
    numbers = names.cat.rename_categories([2.5, 0.5, 1.5]).cat.add_categories([9.0])
    found, expected = (selector().fit(X, y).result_ for y in (form(numbers), names))
    assert found.fit.classes == ("2.5", "0.5", "1.5")
    assert found.selected == expected.selected
    assert found.fit.deviance == pytest.approx(expected.fit.deviance)


def test_a_family_for_numbers_takes_the_numbers_of_a_categorical_y():
    cars = fr.load_dataset("mtcars")
    X, y, selector = cars[["wt", "hp"]], cars["carb"], StepwiseSelector(family="poisson")
    deviance = selector.fit(X, y).result_.fit.deviance
    assert selector.fit(X, y.astype("category")).result_.fit.deviance == deviance


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_choosing_nothing_keeps_the_rows(form, output):
    rng = np.random.default_rng(0)
    X = form(pd.DataFrame(rng.normal(size=(40, 3)), columns=[*"abc"]))
    selector = StepwiseSelector(k=99).set_output(transform=output)
    assert selector.fit_transform(X, rng.normal(size=40)).shape == (40, 0)
