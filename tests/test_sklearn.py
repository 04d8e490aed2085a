"""The selectors by scikit-learn's own checks, in pipelines, and against the calls they wrap."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import featreport as fr
from featreport.sklearn import BestSubsetSelector, MrmrSelector, StepwiseSelector, VipSelector

SELECTORS = [MrmrSelector(), VipSelector(), StepwiseSelector(), BestSubsetSelector()]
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
    ],
    ids=["mrmr", "vip", "step", "subsets"],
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
