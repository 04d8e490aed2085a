"""The result of `pls_vip`: a selection, and the PLS model behind it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice, check_integer, counted
from featreport.core.inputs import Data
from featreport.formula.design.coding import code_terms
from featreport.formula.design.matrix import build_matrix
from featreport.formula.design.new_data import NewRows, code_new_rows
from featreport.formula.values import Factor
from featreport.numerics.pls.regression import ErrorCurve, PlsModel
from featreport.selection.ranked import Ranked, Target
from featreport.selection.result import names_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VipResult(Ranked):
    """The result of `pls_vip`.

    Weights, loadings and scores refer to the centred (and scaled) predictors, as in R's pls.

    Attributes
    ----------
    table : DataFrame
        Best first: feature, vip and selectivity_ratio.
    """

    method: ClassVar[str] = "PLS-VIP"

    scale: bool
    threshold: float
    max_components: int
    seed: int
    columns: tuple[str, ...]  # of the design, without an intercept
    responses: tuple[str, ...]  # the response's columns, or its classes
    _target: Target
    _model: PlsModel
    _curve: ErrorCurve | None
    _folds: Ints | None
    _owners: Ints  # each column's term
    _vip: Floats

    @property
    def n_components(self) -> int:
        """The number of components in the model."""
        return self._model.size

    @property
    def verdict(self) -> str:
        named = f": {names_of(self.selected)}" if self.terms else ""
        found = (
            f"With {counted(self.n_components, 'PLS component')}, VIP is above "
            f"{self.threshold:g} for {self.share_kept}{named}."
        )
        if self._curve is None or self._curve.mse[self.n_components] < self._curve.mse[0]:
            return found
        return (
            f"On held-out rows PLS does no better than the mean, so its VIPs may be noise. {found}"
        )

    @property
    def vip(self) -> pd.Series:
        """The VIP of each term, in the formula's order."""
        return pd.Series(self._vip, self.frame.terms.labels, name="vip", copy=True)

    @property
    def column_vip(self) -> pd.Series:
        """The VIP of each column of the design. A factor has several."""
        return pd.Series(np.sqrt(self._model.squared_vip()), list(self.columns), name="vip")

    @property
    def selectivity_ratios(self) -> pd.DataFrame:
        """Each term's ratio for each response. `.table` shows the largest."""
        ratios = selectivity(self._model, self._owners)
        return pd.DataFrame(ratios, self.frame.terms.labels, list(self.responses))

    @property
    def weights(self) -> pd.DataFrame:
        """The NIPALS weights, of unit length."""
        return self._by_component(self._model.weights, list(self.columns))

    @property
    def loadings(self) -> pd.DataFrame:
        """The predictors' loadings, with a column for each component."""
        return self._by_component(self._model.loadings, list(self.columns))

    @property
    def y_loadings(self) -> pd.DataFrame:
        """The responses' loadings, with a column for each component."""
        return self._by_component(self._model.y_loadings, list(self.responses))

    @property
    def scores(self) -> pd.DataFrame:
        """Each row's score on each component."""
        return self._by_component(self._model.scores, self._target.frame.index.copy())

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The intercept and slopes in the data's own units; a column for each of many responses."""
        stacked = np.vstack(self._model.coefficients(self.n_components))
        return self._by_response(stacked, ["(Intercept)", *self.columns])

    @property
    def explained_variance(self) -> pd.DataFrame:
        """Each component's share of the variance of the predictors (x) and the responses (y)."""
        x, y = self._model.explained()
        return pd.DataFrame({"x": x, "y": y}, pd.RangeIndex(1, len(x) + 1, name="components"))

    @property
    def error_curve(self) -> pd.DataFrame | None:
        """The held-out error from 0 components (the mean) up; None if their number was given."""
        if self._curve is None:
            return None
        mse = self._curve.mse
        columns = {"mse": mse, "cv_se": self._curve.standard_error, "rmse": np.sqrt(mse)}
        return pd.DataFrame(columns, pd.RangeIndex(len(mse), name="components"), copy=True)

    @property
    def folds(self) -> pd.Series | None:
        """Each row's fold, from 0; None if there was no cross-validation."""
        if self._folds is None:
            return None
        return pd.Series(self._folds, self._target.frame.index.copy(), name="fold", copy=True)

    def predict(
        self, new: Data | None = None, *, n_components: int | None = None, type: str | None = None
    ) -> pd.Series | pd.DataFrame:
        """Predict with the PLS model, which uses every term.

        Parameters
        ----------
        new : DataFrame, dict of columns, or Polars or Arrow table, optional
            By default, the rows that were fitted. A row with a missing predictor gets NA.
        n_components : int, optional
            Use only so many of the first components.
        type : {"class", "response"}, optional
            For classes: the likeliest one, which is the default, or each one's fitted indicator.

        Returns
        -------
        Series or DataFrame
            A DataFrame has a column for each response or class.
        """
        frame, model = self._target.frame, self._model
        kinds = ("class", "response") if isinstance(self._target.values, Factor) else ("response",)
        kind = check_choice("type", type or kinds[0], kinds)
        size = model.size if n_components is None else n_components
        size = check_integer("n_components", size, 1, model.size)
        if self._target.is_working:
            raise FeatreportError("This PLS model is of a glm's residuals. Use .fit.predict().")

        codings = tuple(coding for coding in code_terms(frame) if coding)
        if new is None:
            matrix = build_matrix(codings, frame.values, len(frame))
            rows = NewRows(matrix, frame.offset, np.ones(len(frame), bool), frame.index)
        else:
            rows = code_new_rows(frame, codings, new)
        with np.errstate(invalid="ignore"):
            known = (rows.matrix - model.x_means) @ model.coefficients(size)[1] + model.y_means
        values = np.full((len(rows.index), len(self.responses)), np.nan)
        values[rows.complete] = known if rows.offset is None else known + rows.offset[:, None]
        if kind == "response":
            return self._by_response(values, rows.index.copy())
        codes = np.where(np.isnan(values).any(axis=1), -1, values.argmax(axis=1))
        return pd.Series(
            pd.Categorical.from_codes(codes, pd.Index(self.responses)), rows.index.copy()
        )

    def _by_component(self, values: Floats, index: pd.Index | list[str]) -> pd.DataFrame:
        return pd.DataFrame(
            values, index, [f"Comp {k + 1}" for k in range(self.n_components)], copy=True
        )

    def _by_response(self, values: Floats, index: pd.Index | list[str]) -> pd.Series | pd.DataFrame:
        if len(self.responses) == 1:
            return pd.Series(values[:, 0], index)
        return pd.DataFrame(values, index, list(self.responses))

    def _record(self) -> dict[str, Any]:
        names = ("n_components", "scale", "threshold", "explained_variance", "error_curve")
        return super()._record() | {name: getattr(self, name) for name in names}


def selectivity(model: PlsModel, owners: Ints) -> Floats:
    """For each term and response: the squares along the target projection, over those left."""
    along = np.column_stack([np.bincount(owners, column) for column in model.target_squares().T])
    total = np.bincount(owners, model.x_squares)[:, None]
    left = total - along
    # A term that is the projection itself, as a lone predictor is, leaves nothing but rounding.
    ratios = np.where(along > 0, np.inf, 0.0)
    return np.divide(along, left, out=ratios, where=left > 1e-14 * total)
