"""What `lasso` returns."""

from dataclasses import dataclass
from functools import cached_property, partial
from textwrap import fill, shorten
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, check_choice, counted
from featreport.core.inputs import Data, PerRow
from featreport.core.tables import Table, format_statistic
from featreport.formula.columns import Columns
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design
from featreport.formula.design.new_data import code_new_rows, is_by_blocks, predicted_by_blocks
from featreport.models.cautions import rows_used
from featreport.models.kinds.kind import Kind
from featreport.numerics.penalised import Path
from featreport.selection.lasso.pool import Pool
from featreport.selection.lasso.validation import Curves, Gain, Place
from featreport.selection.paths import outputs
from featreport.selection.paths.condensed import Condensed
from featreport.selection.result import Selection, names_of

_MOST_PRINTED_ROWS = 30
_CLEAR = 3  # paired standard errors. The best of many lambdas often gains two on pure noise.


@dataclass(frozen=True, eq=False)
class Choice:
    """One model, with its held-out error."""

    model: Path  # of one step
    gamma: float
    size: int
    error: float
    se: float

    @classmethod
    def of(cls, pool: Pool, curves: Curves, place: Place) -> Choice:
        model = curves.blend(place.gamma).at(curves.path.lambdas[[place.step]])
        size, gamma = int(pool.members(model).sum()), curves.gammas[place.gamma]
        return cls(model, gamma, size, float(curves.errors[place]), float(curves.ses[place]))

    @property
    def penalty(self) -> float:
        return float(self.model.lambdas[0])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Lasso(Selection):
    """A path of shrunken models, and the chosen one.

    Attributes
    ----------
    table : DataFrame
        For each lambda: `size`, `deviance_ratio`, `cv_error` and `cv_se`, at `gamma`.
    fit : Fit
        The chosen terms refitted with no penalty. Its p-values ignore the search.
    """

    method: ClassVar[str] = "Lasso"

    kind: Kind
    alpha: float
    relax: bool
    unit: str
    rule: str | float
    seed: int
    lambdas: tuple[float, ...] | None  # if they were given
    choice: Choice
    gains: tuple[Gain, Gain]  # on the intercept, and on the terms of `include`
    _pool: Pool
    _curves: Curves
    _folds: pd.Series
    _condensed: Condensed | None  # if the data is scanned; then `_folds` are of its made-up rows
    _caution: str  # of rows that depend on their neighbours

    @property
    def title(self) -> str:
        """The method, as `alpha` and `relax` make it."""
        name = {1.0: "lasso", 0.0: "ridge regression"}.get(self.alpha, "elastic net")
        return f"Relaxed {name}" if self.relax else name.capitalize()

    @property
    def selected(self) -> list[str]:
        return self._labels(self._pool.members(self.choice.model)[0])

    @property
    def include(self) -> tuple[str, ...]:
        """The terms that are in every model, unpenalised."""
        return tuple(self._labels(self._pool.forced))

    @property
    def lambda_min(self) -> float:
        """The lambda of the lowest held-out error."""
        return float(self._curves.path.lambdas[self._curves.lowest.step])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose held-out error is within a standard error of the lowest."""
        return float(self._curves.path.lambdas[self._curves.within_one_se.step])

    @property
    def lambda_chosen(self) -> float:
        """The lambda of the chosen model."""
        return self.choice.penalty

    @property
    def gamma(self) -> float:
        """The share of the shrinkage that is kept: 1 unless `relax`."""
        return self.choice.gamma

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self._folds.max())

    @property
    def folds(self) -> pd.Series:
        """Each row's fold, from 1. A cell of a table of frequencies has one for each case."""
        if self._condensed:
            return self._condensed.folds_of_real_rows() + 1
        return self._folds.set_axis(self._folds.index.copy()).copy()

    @property
    def coef(self) -> pd.Series:
        """The chosen model's coefficient of every column, in the data's units."""
        return self._coefficients(self.choice.model).iloc[0].rename(None)

    @property
    def path(self) -> pd.DataFrame:
        """A row of coefficients for each lambda, at `gamma`."""
        return self._coefficients(self._curves.blend(self._curves.gammas.index(self.gamma)))

    @property
    def curves(self) -> pd.DataFrame:
        """`cv_error` and `cv_se` for every gamma and lambda."""
        curves = self._curves
        grid = pd.MultiIndex.from_product([curves.gammas, curves.path.lambdas])
        return grid.to_frame(index=False, name=["gamma", "lambda"]).assign(
            cv_error=curves.errors.ravel(), cv_se=curves.ses.ravel()
        )

    @property
    def choices(self) -> pd.DataFrame:
        """The model of each rule."""
        places = {"min": self._curves.lowest, "1se": self._curves.within_one_se}
        found = {rule: Choice.of(self._pool, self._curves, at) for rule, at in places.items()}
        found[self.rule_name] = self.choice
        table = pd.DataFrame(
            [(c.penalty, c.gamma, c.size, c.error, c.se) for c in found.values()],
            pd.Index(list(found), name="rule"),
            ["lambda", "gamma", "size", "cv_error", "cv_se"],
        )
        return table if self.relax else table.drop(columns="gamma")

    @property
    def rule_name(self) -> str:
        """The chosen row of `choices`."""
        return self.rule if isinstance(self.rule, str) else "given"

    @property
    def estimates(self) -> pd.DataFrame:
        """The coefficients that are not zero."""
        coef = self.coef
        return coef[coef != 0].rename_axis("term").to_frame("estimate")

    @property
    def standardized_path(self) -> pd.DataFrame:
        """`path` for one standard deviation of each column, of those columns that ever enter."""
        path = self._curves.blend(self._curves.gammas.index(self.gamma))
        _, design, places = self._pool.part(path.columns)
        return pd.DataFrame(
            path.coef * design.matrix[:, places].std(axis=0),
            pd.Index(path.lambdas, name="lambda"),
            [design.columns[place] for place in places],
        )

    def predict(
        self, new: Data | None = None, *, type: str = "response", offset: PerRow | None = None
    ) -> pd.Series:
        """Predict with the chosen, shrunken model.

        Parameters
        ----------
        new : DataFrame, dict of columns, or Polars or Arrow table, optional
            It needs only the columns of the chosen terms and of any offset. By default, the rows
            that were fitted.
        type : {"response", "link"}, default "response"
            The mean, such as a probability, or the linear predictor. A mean that the family does
            not allow becomes the nearest one seen.
        offset : str or array, optional
            That of the new rows, if the model's was an array.

        Returns
        -------
        Series
            NaN for a row that lacks a value.
        """
        check_choice("type", type, ("response", "link"))
        model, (frame, design, places) = self.choice.model, self._predictors
        data = None if new is None else Columns.of(new)
        if is_by_blocks(frame, data) and (data is not None or offset is None):
            each = partial(self.predict, type=type, offset=offset)
            return pd.Series(predicted_by_blocks(frame, data, each, offset))
        if data is not None:
            rows = code_new_rows(frame, design.codings, data, offset)
            matrix, shift, complete, index = rows.matrix, rows.offset, rows.complete, rows.index
        elif offset is None:
            matrix, shift, index = design.matrix, frame.offset, frame.index
            complete = np.ones(len(frame), bool)
        else:
            raise FeatreportError("offset= goes with new data.")
        active = model.coef[0] != 0
        with np.errstate(over="ignore", invalid="ignore"):  # new rows may hold infinities
            eta = (matrix[:, places] - model.origin[active]) @ model.coef[0, active]
            eta += model.level[0] + (0 if shift is None else shift)
        values = np.full(len(index), np.nan)
        values[complete] = self._means(eta) if type == "response" else eta
        return pd.Series(values, index.copy())

    def _means(self, eta: Floats) -> Floats:
        if self.kind.family.is_linear:
            return eta
        response = self.kind.read_response(self.frame)
        with np.errstate(all="ignore"):
            return outputs.usable_means(response, eta, outputs.range_seen(response))

    @cached_property
    def _predictors(self) -> tuple[ModelFrame, Design, Ints]:
        model = self.choice.model
        return self._pool.part(model.columns[model.coef[0] != 0])

    @property
    def verdict(self) -> str:
        method = self.title.lower() if self.alpha == 0 else f"the {self.title.lower()}"
        subject, selected = method[0].upper() + method[1:], self.selected
        by = {"min": "the lowest held-out error", "1se": "the one-standard-error rule"}
        where = f"lambda = {format_statistic('lambda', self.lambda_chosen)}"
        where += f" and gamma = {self.gamma:g}" if self.relax else ""
        where += f" ({by[self.rule]})" if isinstance(self.rule, str) else ""
        if len(selected) == len(self.include):
            beyond = f" beyond {names_of(self.include)}" if selected else ""
            return f"{subject} keeps no {self.unit}s{beyond}, at {where}."
        count = f"{len(selected):,} of {counted(len(self._pool.labels), self.unit)}"
        kept = f"{subject} keeps {count}, at {where}: {names_of(selected)}."

        nothing = "the intercept alone" if self._pool.intercept else "a model with no terms"
        rivals = zip(self.gains, (nothing, f"{names_of(self.include)} alone"), strict=True)
        ranked = [(_strength(gain), gain, rival) for gain, rival in rivals]
        strength, gain, rival = ranked[bool(self.include) and ranked[0][0] >= ranked[1][0]]
        lead = (
            f"The chosen model predicts held-out rows no better than {rival}, within a standard "
            f"error, so its {self.unit}s may be noise. ",
            f"The chosen model's gain on {rival} is small enough to be luck. ",
            "",
        )[strength]
        lead += f"{self._caution} " if self._caution else ""
        error, baseline, se = (
            format_statistic("cv_error", each)
            for each in (self.choice.error, gain.baseline, gain.se)
        )
        bias = ""
        if self._curves.errors.size > 1 and (isinstance(self.rule, str) or self.relax):
            bias = " The same folds chose the model, so expect more error on new rows."
        return (
            f"{lead}{kept} Its held-out {self.kind.family.loss_name.lower()} is {error}, against "
            f"{baseline} for {rival} (standard error of the gap: {se}).{bias}"
        )

    def __str__(self) -> str:
        choices, estimates = self.choices.reset_index(), self.estimates
        is_chosen = choices["rule"] == self.rule_name
        marked = choices.set_axis(pd.Index(np.where(is_chosen, "*", ""), name=""))
        hidden = len(estimates) - _MOST_PRINTED_ROWS
        sentences = (self.verdict, rows_used(self.frame, self._event), *self.notes)
        return "\n".join(
            [
                f"{self.title}: {shorten(self.formula, 400)}",
                *(
                    fill(text, 100, break_long_words=False, break_on_hyphens=False)
                    for text in sentences
                ),
                "",
                str(Table.from_frame(marked)),
                "",
                str(Table.from_frame(estimates.head(_MOST_PRINTED_ROWS))),
                *([f"... and {hidden:,} more in .coef"] if hidden > 0 else []),
            ]
        )

    def _labels(self, held: Bools) -> list[str]:
        return [self._pool.labels[at] for at in np.flatnonzero(held)]

    def _coefficients(self, path: Path) -> pd.DataFrame:
        values = path.dense(len(self._pool.names))
        if self._pool.intercept:
            values = np.column_stack([path.intercepts, values])
        names = [*self._pool.intercept, *self._pool.names]
        return pd.DataFrame(values + 0.0, pd.Index(path.lambdas, name="lambda"), names)  # no -0.0

    def _record(self) -> dict[str, Any]:
        options = ("alpha", "relax", "unit", "include", "rule", "seed")
        found = ("lambda_min", "lambda_1se", "lambda_chosen", "gamma", "choices", "coef")
        record = super()._record() | {name: getattr(self, name) for name in (*options, *found)}
        return record | {"folds": self.n_folds, "gain": self.gains[0]._asdict()}


def _strength(gain: Gain) -> int:
    """0 if the gain is within a standard error, 2 if it is clear, and 1 between."""
    if gain.size == np.inf:
        return 2
    return int(gain.size > gain.se) + int(gain.size > _CLEAR * gain.se)
