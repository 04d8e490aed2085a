"""The recommended candidate, as it predicts new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.inputs import Data, PerRow
from featreport.formula.columns import Columns
from featreport.formula.design.coding import code_terms
from featreport.formula.design.new_data import code_new_rows
from featreport.selection.paths import outputs
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool


@dataclass(frozen=True, eq=False)
class Predictor:
    pool: Pool
    terms: Ints
    path: Path  # of one candidate, over every column of `terms`, in the data's own units
    origin: Floats  # of those columns, where the path's level applies
    fills: Floats | None  # what stands in for a gap in each, if gaps were imputed

    @classmethod
    def of(cls, pool: Pool, path: Path, terms: Ints) -> "Predictor":
        prepared, columns = pool.whole, pool.columns_of(terms)
        coef = np.zeros((*path.level.shape, len(columns)))
        coef[:, :, np.searchsorted(columns, path.columns)] = path.coef
        own = Path(columns, coef / prepared.problem.unit[columns], path.level, path.is_shrunken)
        fills = None if prepared.fills is None else prepared.fills[columns]
        return cls(pool.released(), terms, own, prepared.problem.origin[columns], fills)

    @property
    def coef(self) -> pd.DataFrame:
        """One row; or with many classes, a row for each against the first."""
        slopes, names = self.path.coef[0], [self.pool.names[j] for j in self.path.columns]
        table = pd.DataFrame(slopes, columns=names, copy=True)
        if self.pool.frame.terms.intercept:
            table.insert(0, "(Intercept)", self.path.level[0] - slopes @ self.origin, True)
        classes = list(self.pool.response.classes)
        return (table - table.iloc[0]).set_axis(classes).iloc[1:] if classes else table

    def predict(self, new: Data | None, offset: PerRow | None) -> pd.DataFrame:
        """A column of means for each output. New rows need only the variables of the terms."""
        pool = self.pool
        if new is None:
            values, index, shift = pool.raw(self.path.columns), pool.frame.index, pool.frame.offset
        else:
            values, index, shift = self._code(Columns.of(new), offset)
        if self.fills is not None:
            values = np.where(np.isnan(values), self.fills[:, None], values)
        with np.errstate(all="ignore"):
            eta = self.path.predictors(values - self.origin[:, None]) + (
                0 if shift is None else shift.T
            )
            means = outputs.usable_means(pool.response, eta, outputs.range_seen(pool.response))
        return pd.DataFrame(
            np.where(np.isnan(eta), np.nan, means)[0].T,
            index.copy(),
            list(pool.response.classes) or None,
        )

    def _code(self, data: Columns, offset: PerRow | None) -> tuple[Floats, pd.Index, Floats | None]:
        """A term's columns are NaN wherever it lacks a variable."""
        pool, terms = self.pool, self.terms.tolist()
        codings = code_terms(pool.frame)[pool.frame.terms.intercept :]
        parts = []
        for some in [[term] for term in terms] if self.fills is not None else [terms]:
            rows = code_new_rows(
                pool.frame_of(some), tuple(codings[at] for at in some), data, offset
            )
            parts.append(np.full((rows.matrix.shape[1], len(data)), np.nan))
            parts[-1][:, rows.complete] = rows.matrix.T
        rows, shift = code_new_rows(pool.frame_of([]), (), data, offset), None
        if rows.offset is not None:
            shift = np.full(len(data), np.nan)
            shift[rows.complete] = rows.offset
        return np.vstack([np.empty((0, len(data))), *parts]), rows.index, shift
