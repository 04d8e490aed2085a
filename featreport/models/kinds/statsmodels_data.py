"""A fit's data and formula, in the form in which statsmodels keeps them."""

import weakref
from collections import OrderedDict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import patsy
from statsmodels.base.data import PandasData

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, counted, warn
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import per_row
from featreport.formula.design.coding import Coding, term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.new_data import code_new_rows
from featreport.formula.language.syntax import Node
from featreport.formula.values import Factor
from featreport.numerics.linear.least_squares import inestimable_rows, triangular_factor
lazy from featreport.models.fit import Fit


class FitData(PandasData):
    """The rows that have weight and the columns that are not aliased.

    statsmodels would count the others in degrees of freedom, and cannot invert their Hessian.
    It is not told the formula's text, which it would hand to patsy's `eval`.
    """

    ROW_DATA = ("data.offset", "data.used", "data.frame_rows", "data.source")

    @classmethod
    def of(cls, fit: Fit, response: Floats) -> FitData:
        frame, design, kept = fit.frame, fit.design, fit.column_solution.kept
        used, names = fit.response.full_weights > 0, _distinct(design.columns)
        index = frame.index[used]
        exog = pd.DataFrame(design.matrix[np.ix_(used, kept)], index, [names[k] for k in kept])
        endog = (pd.Series if response.ndim == 1 else pd.DataFrame)(response[used], index)
        data = cls(endog, exog, hasconst=None if len(kept) else False)
        data.ynames, data.xnames = frame.terms.response, list(exog.columns)
        data.offset = None if frame.offset is None else frame.offset[used]
        data.used, data.frame_rows = used, frame.rows
        data.source = Columns(pd.DataFrame(index=frame.data.index))
        data.blank, data.codings = _without_rows(frame), design.codings
        data.columns, data.kept, data.tol = list(design.columns), kept, fit.kind.rank_tolerance
        data.triangle = None  # stands for the rows, where there are dependencies to remember
        if len(kept) < len(names):
            zeros = np.zeros(len(frame))
            data.triangle = triangular_factor(design.matrix, zeros, fit.response.weights)[:, :-1]
        data.owner = weakref.ref(fit)
        return data

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"owner": None}

    def leave_fit(self) -> None:
        """Have the fit make new results when next asked, since these are losing their data."""
        if fit := self.owner and self.owner():
            fit.__dict__.pop("statsmodels", None)
        self._cache.pop("row_labels", None)

    def code(self, new: Any, with_offset: bool) -> tuple[Any, Floats | None]:
        """The matrix and the offset of new rows. Those with a missing value become NaN."""
        if isinstance(new, pd.Series):
            is_column = new.name in self.blank.data
            new = new.to_frame() if is_column else new.to_frame().T.infer_objects()
        if self._is_matrix(new):
            return self.kept_columns(new), None
        frame = self.blank
        if not with_offset:
            terms, options = replace(frame.terms, offsets=()), replace(frame.options, offset=None)
            frame = replace(frame, terms=terms, options=options)
        rows = code_new_rows(frame, self.codings, new)
        if self.triangle is not None and (
            count := inestimable_rows(self.triangle, None, rows.matrix, self.tol).sum()
        ):
            warn(
                "The fit has aliased coefficients, and the data do not determine the prediction "
                f"for {counted(int(count), 'row')}."
            )
        matrix = np.full((len(rows.index), len(self.kept)), np.nan)
        matrix[rows.complete] = rows.matrix[:, self.kept]
        offset = None
        if rows.offset is not None:
            offset = np.full(len(matrix), np.nan)
            offset[rows.complete] = rows.offset
        return pd.DataFrame(matrix, rows.index, self.xnames), offset

    def _is_matrix(self, new: Any) -> bool:
        if not isinstance(new, pd.DataFrame):
            return isinstance(new, np.ndarray | list | tuple)
        names = list(new.columns)
        is_coded = names in (self.columns, self.xnames)
        return is_coded and not all(name in self.blank.data for name in names)

    def kept_columns(self, matrix: Any) -> Any:
        """A design matrix, less its aliased columns if it has them."""
        if self.triangle is None or np.shape(matrix)[-1:] != (len(self.columns),):
            return matrix
        if isinstance(matrix, pd.DataFrame):
            return matrix.iloc[:, self.kept]
        return np.asarray(matrix)[..., self.kept]

    def aligned(self, options: dict[str, Any]) -> dict[str, Any]:
        """A covariance's options, with its groups and times cut to the model's rows."""
        given = (name for name in ("groups", "time") if options.get(name) is not None)
        return options | {name: self._on_model_rows(name, options[name]) for name in given}

    def _on_model_rows(self, name: str, given: Any) -> Any:
        # As in statsmodels, a list of arrays holds one for each way of clustering.
        values = np.asarray(given) if hasattr(given, "shape") else np.asarray(given).T
        size = len(values) if values.ndim else 0
        if size == len(self.source) and isinstance(given, pd.Series | pd.DataFrame):
            order = per_row(name, pd.Series(range(size), given.index), self.source).to_numpy()
            values = values[order[self.frame_rows[self.used]]]
        elif size == self.used.sum():
            pass
        elif size == len(self.used):
            values = values[self.used]
        elif size == len(self.source):
            values = values[self.frame_rows[self.used]]
        else:
            raise FeatreportError(
                f"{name} needs a value for each of the data's {len(self.source):,} rows, or for "
                f"each of the {self.used.sum():,} that the model uses; got {size:,}."
            )
        if pd.isna(values).any():
            raise FeatreportError(f"{name} is missing in rows that the model uses.")
        return values

    def constraints(self, given: Any) -> Any:
        """Constraints in words, as arrays. patsy would read "(Intercept)" as a bracketed name."""
        parts = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(part, str) for part in parts) or "Intercept" in self.xnames:
            return given
        names = ["Intercept" if name == "(Intercept)" else name for name in self.xnames]
        parsed = patsy.DesignInfo(names).linear_constraint(given)
        return parsed.coefs, parsed.constants

    @property
    def model_spec(self) -> patsy.DesignInfo:
        """The terms, for tables by term. Never stored, since patsy's objects do not pickle."""
        factors: dict[patsy.LookupFactor, patsy.FactorInfo] = {}
        terms, start = OrderedDict(), 0
        for coding in self.codings:
            width = term_width(coding)
            count = int(((start <= self.kept) & (self.kept < start + width)).sum())
            start += width
            if not count:
                continue
            members = {patsy.LookupFactor(part.label): part for part in coding}
            factors |= {factor: self._factor_info(factor, part) for factor, part in members.items()}
            contrasts = {
                factor: patsy.ContrastMatrix(part.contrast.matrix(part.size), [""] * part.width)
                for factor, part in members.items()
                if part.contrast
            }
            whole = [patsy.SubtermInfo(members, contrasts, width)]
            remnant = [patsy.SubtermInfo([], {}, 1)] * count
            terms[patsy.Term(members)] = whole if count == width else remnant
        return patsy.DesignInfo(self.xnames, factors, terms)

    def _factor_info(self, factor: patsy.LookupFactor, part: Coding) -> patsy.FactorInfo:
        value = self.blank.values[part.label]
        if isinstance(value, Factor):
            return patsy.FactorInfo(factor, "categorical", {}, categories=value.levels)
        return patsy.FactorInfo(factor, "numerical", {}, num_columns=part.size)


def _without_rows(frame: ModelFrame) -> ModelFrame:
    """What coding new rows needs. Saved results must not carry the user's table."""
    offset = frame.options.offset
    if offset is not None and not isinstance(offset, Node):
        offset = np.empty(0)
    return replace(
        frame.take(np.arange(0)),
        data=Columns(pd.DataFrame(columns=list(frame.data.names))),
        options=replace(frame.options, weights=None, subset=None, offset=offset),
    )


def _distinct(names: tuple[str, ...]) -> list[str]:
    """R's names can repeat, as for level b1 of `a` and level 1 of `ab`; statsmodels' cannot."""
    taken: dict[str, None] = {}
    for name in names:
        while name in taken:
            name += "'"
        taken[name] = None
    return list(taken)
