"""The selection methods as scikit-learn selectors.

After `fit`, `result_` holds featreport's own result. A DataFrame may have text and categorical
columns, each of which is kept or dropped whole.
"""

from typing import Any, Self

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools
from featreport.core.errors import check_choice, import_extra
from featreport.formula.language.deparse import quote_name
from featreport.models.fitting import glm, lm
from featreport.models.kinds.families import resolve_family
from featreport.selection.mrmr.mrmr import mrmr
from featreport.selection.pls.pls_vip import pls_vip
from featreport.selection.result import Selection
from featreport.selection.stepwise.step import step
from featreport.selection.subsets.best_subsets import best_subsets

import_extra("sklearn", "sklearn", "featreport.sklearn")

from sklearn.base import BaseEstimator  # noqa: E402
from sklearn.feature_selection import SelectorMixin  # noqa: E402
from sklearn.utils import Tags, get_tags  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["BestSubsetSelector", "MrmrSelector", "StepwiseSelector", "VipSelector"]

_MOST_INTEGER_CLASSES = 20


class _Selector(SelectorMixin, BaseEstimator):
    def fit(self, X: Any, y: Any) -> Self:
        tags, is_table = get_tags(self), isinstance(X, pd.DataFrame)
        checked, y = validate_data(
            self,
            X,
            y,
            dtype=None if is_table else np.float64,
            ensure_all_finite="allow-nan" if tags.input_tags.allow_nan else True,
            ensure_min_samples=3,
            multi_output=tags.target_tags.multi_output,
        )
        names = list(getattr(self, "feature_names_in_", (f"x{j}" for j in range(checked.shape[1]))))
        table = (X if is_table else pd.DataFrame(checked)).set_axis(names, axis=1)
        prefix = "y"
        while any(name.rstrip("0123456789") == prefix for name in names):
            prefix += "_"
        targets = pd.DataFrame(y, table.index).infer_objects()
        if targets.shape[1] == 1:
            left, targets = prefix, self._response(targets[0]).to_frame(prefix)
        else:
            targets = targets.add_prefix(prefix)
            left = f"cbind({', '.join(targets.columns)})"
        labels = [quote_name(name) for name in names]
        self.result_ = self._select(left, " + ".join(labels), pd.concat([table, targets], axis=1))
        self.support_ = pd.Index(labels).isin(self.result_.selected)
        return self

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
        # Two labels of any kind, such as -1 and 1, are the outcomes of a logistic model.
        if y.nunique() == 2 and (self.family is None or resolve_family(self.family).is_binomial):
            return y.astype("category")
        return y

    def _family(self, y: pd.Series) -> str | None:
        return self.family or ("binomial" if y.dtype == "category" else None)


class MrmrSelector(_RankingSelector):
    """Select by `featreport.mrmr`, whose arguments these are. Features may have missing values.

    `target` says whether y is "numeric" or "classes". "auto" takes text, booleans and integers
    with at most 20 values as classes.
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
    """Select by `featreport.pls_vip`, whose arguments these are. y may have several columns.

    `target` is as in `MrmrSelector`.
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
    """Select by `featreport.step`, on an lm, a logistic glm if y has two values, or any `family`.

    The search starts from every feature; or from none, going forward or if the rows are too few.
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
        fit = lm(start, data) if family is None else glm(start, data, family)
        return step(
            fit, scope=f"~ {right}", direction=self.direction, criterion=self.criterion, k=self.k
        )


class BestSubsetSelector(_ModelSelector):
    """Select by `featreport.best_subsets`. `family` is as in `StepwiseSelector`."""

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
