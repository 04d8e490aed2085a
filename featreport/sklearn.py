"""The selection methods as scikit-learn selectors.

After `fit`, `result_` holds featreport's own result. A pandas, Polars or Arrow table may mix
numbers, booleans, dates, text and categories. Each column is kept or dropped whole.
"""

from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from featreport.core.arrays import Bools
from featreport.core.errors import check_choice, import_extra
from featreport.core.pickles import CopiedWhole
from featreport.formula.columns import Columns
from featreport.formula.design.frame import model_frame
from featreport.formula.language.deparse import quote_name
from featreport.models.fitting import fit_frame
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.lasso.lasso import lasso
from featreport.selection.mrmr.mrmr import mrmr
from featreport.selection.outcome import Outcome
from featreport.selection.pls.pls_vip import pls_vip
from featreport.selection.result import Selection
from featreport.selection.stepwise.step import step
from featreport.selection.subsets.best_subsets import best_subsets

import_extra("sklearn", "sklearn", "featreport.sklearn")

from sklearn.base import BaseEstimator  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils import Tags, get_tags  # noqa: E402
from sklearn.utils._set_output import _get_output_config  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["BestSubsetSelector", "LassoSelector", "MrmrSelector", "StepwiseSelector", "VipSelector"]

_MOST_INTEGER_CLASSES = 20


def _as_table(X: Any) -> pd.DataFrame | None:
    if isinstance(X, pd.DataFrame):
        return X
    return Columns(X).table if hasattr(X, "to_pandas") and hasattr(X, "schema") else None


def _categories(y: Any) -> pd.Index | None:
    """Those of a categorical y, which scikit-learn's checks would reduce to plain values."""
    if (table := _as_table(y)) is not None:
        y = table.iloc[:, 0] if table.shape[1] == 1 else None
    elif isinstance(y, pa.Array | pa.ChunkedArray):
        y = y.to_pandas()
    dtype = getattr(y, "dtype", None)
    return dtype.categories if isinstance(dtype, pd.CategoricalDtype) else None


def _stand_in(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers with the table's names, shape and gaps, since scikit-learn checks only numbers."""
    is_numeric = np.array([is_numeric_dtype(dtype) for dtype in table.dtypes], bool)
    numbers = np.where(table.isna(), np.nan, 0.0)
    numbers[:, is_numeric] = table.iloc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
    return pd.DataFrame(numbers, columns=table.columns, copy=False)


def _as_array(table: pd.DataFrame) -> np.ndarray:
    """An array of numbers if every column holds them, and otherwise of objects."""
    columns = [
        column.to_numpy(np.float64, na_value=np.nan)
        if is_numeric_dtype(column) and column.hasnans and not isinstance(column.dtype, np.dtype)
        else np.asarray(column)
        for _, column in table.items()
    ]
    if all(column.dtype.kind in "biuf" for column in columns):
        return np.column_stack(columns) if columns else np.empty(table.shape)
    return table.astype(object).to_numpy()


class _Selector(CopiedWhole, SelectorMixin, BaseEstimator):
    def __getstate__(self) -> dict[str, Any]:
        """People share fitted pipelines, so a pickle keeps no rows."""
        state = dict(super().__getstate__())
        if isinstance(result := state.get("result_"), Selection):
            state["result_"] = Outcome.of(result)
        return state

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the features.

        Parameters
        ----------
        X : array or table of shape (n_samples, n_features)
            An array of numbers, or a pandas, Polars or Arrow table of any kinds of column.
        y : array of shape (n_samples,)
            The response, matched to the rows by position.

        Returns
        -------
        self
            The fitted selector.
        """
        tags, table, categories = get_tags(self), _as_table(X), _categories(y)
        checked, y = validate_data(
            self,
            X if table is None else _stand_in(table),
            np.asarray(y) if isinstance(y, pd.Series) else y,  # or Int64 labels become floats
            dtype=np.float64,
            ensure_all_finite="allow-nan" if tags.input_tags.allow_nan else True,
            ensure_min_samples=3,
            multi_output=tags.target_tags.multi_output,
        )
        names = list(getattr(self, "feature_names_in_", (f"x{j}" for j in range(checked.shape[1]))))
        table = (pd.DataFrame(checked) if table is None else table).set_axis(names, axis=1)
        prefix = "y"
        while any(name.rstrip("0123456789") == prefix for name in names):
            prefix += "_"
        targets = pd.DataFrame(y, table.index).infer_objects()
        if targets.shape[1] == 1:
            if categories is not None:
                classes = pd.Categorical(targets[0], categories)
                targets[0] = classes.remove_unused_categories()
            left, targets = prefix, self._response(targets[0]).to_frame(prefix)
        else:
            targets = targets.add_prefix(prefix)
            left = f"cbind({', '.join(targets.columns)})"
        labels = [quote_name(name) for name in names]
        self.result_ = self._select(left, " + ".join(labels), pd.concat([table, targets], axis=1))
        self.support_ = pd.Index(labels).isin(self.result_.selected)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the chosen features.

        Parameters
        ----------
        X : array or table of shape (n_samples, n_features)
            The same columns as `fit` had.

        Returns
        -------
        array or table of shape (n_samples, n_selected)
            An array, of objects if a chosen column is not numeric. After `set_output` it is a
            table, whose columns keep their types.
        """
        if (table := _as_table(X)) is None:
            return self._with_rows(super().transform(X))
        check_is_fitted(self)
        output = _get_output_config("transform", self)["dense"]
        if output == "default":
            finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
            validate_data(self, _stand_in(table), reset=False, ensure_all_finite=finite)
            return _as_array(self._transform(table))
        validate_data(self, table, reset=False, skip_check_array=True)
        kept = self._transform(table)
        if output == "polars" and type(X).__module__.startswith("polars") and kept.shape[1]:
            return X[:, self.get_support(indices=True).tolist()]  # pandas lacks some of its types
        return self._with_rows(kept)

    def _with_rows(self, kept: Any) -> Any:
        """Polars takes a table of no columns to have no rows, unless it is told its height."""
        if kept.shape[1] or _get_output_config("transform", self)["dense"] != "polars":
            return kept
        return import_module("polars").DataFrame(height=kept.shape[0])

    def _response(self, y: pd.Series) -> pd.Series:
        raise NotImplementedError

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        raise NotImplementedError

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _RankingSelector(_Selector):
    target: str

    def _response(self, y: pd.Series) -> pd.Series:
        kind = check_choice("target", self.target, ("auto", "numeric", "classes"))
        if kind == "numeric":
            return y.astype(float)
        # scikit-learn's class labels are usually integers.
        is_label = y.dtype.kind in "iu" and y.nunique() <= min(_MOST_INTEGER_CLASSES, len(y) // 2)
        return y.astype("category") if kind == "classes" or is_label else y

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if name != "target"}


class _ModelSelector(_Selector):
    family: str | None

    def _response(self, y: pd.Series) -> pd.Series:
        family = resolve_kind(self.family or "binomial").family
        # Two labels of any kind, such as -1 and 1, are the outcomes of a logistic model.
        if y.nunique() == 2 and family.is_binomial:
            return y.astype("category")
        if isinstance(y.dtype, pd.CategoricalDtype) and family.mean_range[1] != 1:
            return y.astype(y.dtype.categories.dtype)  # the family asks for its numbers
        return y

    def _family(self, y: pd.Series) -> str | None:
        if self.family or pd.api.types.is_numeric_dtype(y):
            return self.family
        return "binomial" if y.nunique() <= 2 else "multinomial"


class MrmrSelector(_RankingSelector):
    """Select features by minimum redundancy and maximum relevance, as `featreport.mrmr` does.

    It finds curved relations as well as straight ones. Features may have missing values.

    Parameters
    ----------
    n_features : int, optional
        How many to keep. By default, all that are relevant.
    criterion : {"miq", "mid"}, default "miq"
        Rank by relevance divided by redundancy, or by relevance less redundancy.
    bins : int, optional
        The number of bins, of equal frequency, for a numeric column. By default it grows with
        the cube root of the number of rows.
    alpha : float, "auto" or None, default "auto"
        Mutual information counts as zero unless independence is rejected at this level. "auto"
        lowers the level as rows grow. None gives the plain estimate, with its bias.
    seed : int, default 0
        Orders the features that have no relevance.
    target : {"auto", "numeric", "classes"}, default "auto"
        What y holds. "auto" takes categories, text, booleans, and integers with at most 20
        values (and two rows a value) as classes.

    Attributes
    ----------
    result_ : MrmrResult
        The ranking, with each feature's relevance and redundancy.
    support_ : ndarray of bool
        Whether each feature was chosen.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if X was a table whose names are all text.

    Examples
    --------
    >>> from featreport import load_dataset
    >>> from featreport.sklearn import MrmrSelector
    >>> iris = load_dataset("iris")
    >>> X, y = iris.drop(columns="Species"), iris["Species"]
    >>> MrmrSelector(n_features=2).fit(X, y).get_feature_names_out().tolist()
    ['Sepal.Width', 'Petal.Length']

    A petal's width tells the species too, but mostly repeats what its length says.
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        criterion: str = "miq",
        bins: int | None = None,
        alpha: float | str | None = "auto",
        seed: int = 0,
        target: str = "auto",
    ) -> None:
        self.n_features = n_features
        self.criterion = criterion
        self.bins = bins
        self.alpha = alpha
        self.seed = seed
        self.target = target

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        return mrmr(f"{left} ~ {right}", data, **self._options())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class VipSelector(_RankingSelector):
    """Select features by their importance in a PLS regression, as `featreport.pls_vip` does.

    It suits many correlated features, such as spectra. y may have several columns.

    Parameters
    ----------
    n_components : int or "cv", default "cv"
        The number of components. "cv" takes the number with the least held-out error.
    max_components : int, default 20
        The most components that "cv" tries.
    scale : bool, default True
        Whether to give each feature unit variance.
    threshold : float, default 1
        Keep the features whose variable importance in projection (VIP) is above this.
    folds : int or "loo", default 10
        The folds for "cv". "loo" leaves out one row at a time.
    seed : int, default 0
        Deals the rows into folds.
    target : {"auto", "numeric", "classes"}, default "auto"
        What y holds. "auto" takes categories, text, booleans, and integers with at most 20
        values (and two rows a value) as classes.

    Attributes
    ----------
    result_ : VipResult
        The regression, with each feature's VIP.
    support_ : ndarray of bool
        Whether each feature was chosen.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if X was a table whose names are all text.

    Examples
    --------
    >>> from featreport import load_dataset
    >>> from featreport.sklearn import VipSelector
    >>> iris = load_dataset("iris")
    >>> X, y = iris.drop(columns="Species"), iris["Species"]
    >>> VipSelector(n_components=1).fit(X, y).get_feature_names_out().tolist()
    ['Petal.Length', 'Petal.Width']
    """

    def __init__(
        self,
        n_components: int | str = "cv",
        *,
        max_components: int = 20,
        scale: bool = True,
        threshold: float = 1,
        folds: int | str = 10,
        seed: int = 0,
        target: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.max_components = max_components
        self.scale = scale
        self.threshold = threshold
        self.folds = folds
        self.seed = seed
        self.target = target

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        return pls_vip(f"{left} ~ {right}", data, **self._options())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class StepwiseSelector(_ModelSelector):
    """Select features by adding and dropping one at a time, as `featreport.step` does.

    The search starts from every feature; or from none, going forward or if the rows are too few.

    Parameters
    ----------
    direction : {"both", "backward", "forward"}, default "both"
        Whether a step may drop a feature, add one, or do either.
    criterion : {"aic", "aicc", "bic", "mallows_cp", "adj_r_squared"}, default "aic"
        The search stops when no step improves this.
    k : float, default 2
        AIC's penalty for each parameter.
    family : str, optional
        A family of `featreport.glm`. By default the model is an lm; a logistic glm if y has two
        values; or multinomial if y is text or categorical, with more.

    Attributes
    ----------
    result_ : Stepwise
        The steps taken, and the chosen model.
    support_ : ndarray of bool
        Whether each feature was chosen.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if X was a table whose names are all text.

    Examples
    --------
    >>> from featreport import load_dataset
    >>> from featreport.sklearn import StepwiseSelector
    >>> cars = load_dataset("mtcars")
    >>> X, y = cars.drop(columns="mpg"), cars["mpg"]
    >>> StepwiseSelector().fit(X, y).get_feature_names_out().tolist()
    ['wt', 'qsec', 'am']
    """

    def __init__(
        self,
        *,
        direction: str = "both",
        criterion: str = "aic",
        k: float = 2,
        family: str | None = None,
    ) -> None:
        self.direction = direction
        self.criterion = criterion
        self.k = k
        self.family = family

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        is_wide = len(data) <= data.shape[1]
        from_none = self.direction == "forward" or (is_wide and self.direction == "both")
        start, family = f"{left} ~ {1 if from_none else right}", self._family(data[left])
        fit = fit_frame(model_frame(start, data), resolve_kind(family))
        return step(
            fit, scope=f"~ {right}", direction=self.direction, criterion=self.criterion, k=self.k
        )


class BestSubsetSelector(_ModelSelector):
    """Select the best of all subsets of features, as `featreport.best_subsets` does.

    The search is exact, and its time grows exponentially with the number of features.

    Parameters
    ----------
    criterion : {"aic", "aicc", "bic", "mallows_cp", "adj_r_squared"}, default "bic"
        What the chosen subset is best by.
    max_size : int, optional
        The most features in a subset. By default, any number.
    time_limit : float, optional
        Seconds after which the best subset so far is taken. `result_.proven` is then False.
    family : str, optional
        A family of `featreport.glm`. By default the model is an lm; a logistic glm if y has two
        values; or multinomial if y is text or categorical, with more.

    Attributes
    ----------
    result_ : BestSubsets
        The search, and the chosen model.
    support_ : ndarray of bool
        Whether each feature was chosen.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if X was a table whose names are all text.

    Examples
    --------
    >>> from featreport import load_dataset
    >>> from featreport.sklearn import BestSubsetSelector
    >>> cement = load_dataset("cement")
    >>> X, y = cement.drop(columns="y"), cement["y"]
    >>> BestSubsetSelector().fit(X, y).get_feature_names_out().tolist()
    ['x1', 'x2']
    """

    def __init__(
        self,
        *,
        criterion: str = "bic",
        max_size: int | None = None,
        time_limit: float | None = None,
        family: str | None = None,
    ) -> None:
        self.criterion = criterion
        self.max_size = max_size
        self.time_limit = time_limit
        self.family = family

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        options = self.get_params() | {"family": self._family(data[left])}
        return best_subsets(f"{left} ~ {right}", data, best_only=True, **options)


class LassoSelector(_ModelSelector):
    """Select the features that a cross-validated lasso keeps, as `featreport.lasso` does.

    There may be more features than rows. They are standardised, and categories enter whole.

    Parameters
    ----------
    alpha : float, default 1
        1 is the lasso, and less is the elastic net: scikit-learn's `l1_ratio`, not its `alpha`.
    relax : bool, default False
        Let cross-validation also undo the shrinking, which tends to keep fewer features.
    rule : {"min", "1se"} or float, default "min"
        Take the penalty with the lowest held-out error, the largest within a standard error of
        that, or this penalty.
    folds : int or "loo", default 10
        The number of folds, or one for each row if the rows are fewer.
    seed : int, default 0
        Deals the rows into folds.
    family : str, optional
        A family of `featreport.glm`. By default the model is linear, or logistic if y has two
        values.

    Attributes
    ----------
    result_ : Lasso
        The path, and the chosen model.
    support_ : ndarray of bool
        Whether each feature was chosen.
    n_features_in_ : int
        The number of features that `fit` saw.
    feature_names_in_ : ndarray of str
        Their names, if X was a table whose names are all text.

    Examples
    --------
    >>> from featreport import load_dataset
    >>> from featreport.sklearn import LassoSelector
    >>> cars = load_dataset("mtcars")
    >>> X, y = cars.drop(columns="mpg"), cars["mpg"]
    >>> LassoSelector(rule="1se").fit(X, y).get_feature_names_out().tolist()
    ['cyl', 'hp', 'wt']
    """

    def __init__(
        self,
        *,
        alpha: float = 1,
        relax: bool = False,
        rule: str | float = "min",
        folds: int | str = 10,
        seed: int = 0,
        family: str | None = None,
    ) -> None:
        self.alpha = alpha
        self.relax = relax
        self.rule = rule
        self.folds = folds
        self.seed = seed
        self.family = family

    def _select(self, left: str, right: str, data: pd.DataFrame) -> Selection:
        folds = min(self.folds, len(data)) if isinstance(self.folds, int) else self.folds
        options = self.get_params() | {"family": self._family(data[left]), "folds": folds}
        return lasso(f"{left} ~ {right}", data, **options)
