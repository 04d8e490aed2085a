"""The recommended candidate, as it predicts new rows."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.inputs import Data, PerRow
from featreport.formula.columns import Columns
from featreport.formula.design.coding import code_terms
from featreport.formula.design.new_data import code_new_rows, is_by_blocks, predicted_by_blocks
from featreport.formula.language.syntax import names_in
from featreport.selection.paths import outputs
from featreport.selection.paths.imputation import Imputer
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool


@dataclass(frozen=True, eq=False)
class Predictor:
    pool: Pool
    terms: Ints
    path: Path  # of one candidate, over every column of `terms`, in the data's own units
    origin: Floats  # of those columns, where the path's level applies
    imputer: Imputer | None

    @classmethod
    def of(cls, pool: Pool, path: Path, terms: Ints) -> Predictor:
        prepared, columns = pool.whole, pool.columns_of(terms)
        coef = np.zeros((*path.level.shape, len(columns)))
        coef[:, :, np.searchsorted(columns, path.columns)] = path.coef
        own = Path(columns, coef / prepared.problem.unit[columns], path.level, path.is_shrunken)
        origin, users = prepared.problem.origin[columns], pool.cells or pool
        return cls(users.released(), terms, own, origin, prepared.imputer)

    @property
    def coef(self) -> pd.DataFrame:
        """One row; or with many classes, a row for each against the first."""
        slopes, names = self.path.coef[0], [self.pool.names[j] for j in self.path.columns]
        table = pd.DataFrame(slopes, columns=names, copy=True)
        if self.pool.frame.terms.intercept:
            table.insert(0, "(Intercept)", self.path.level[0] - slopes @ self.origin, True)
        classes = list(self.pool.response.classes)
        return (table - table.iloc[0]).set_axis(classes).iloc[1:] if classes else table

    def predict(self, new: Data | Columns | None, offset: PerRow | None) -> pd.DataFrame:
        """A column of means for each output. New rows need only the variables of the terms."""
        pool, data = self.pool, None if new is None else Columns.of(new)
        if is_by_blocks(pool.frame, data):
            frame = pool.frame if self.imputer else pool.frame_of(self.terms)
            each = partial(self.predict, offset=offset)
            return pd.DataFrame(predicted_by_blocks(frame, data, each, offset))
        values, shift = self._values(self.terms, data, offset), pool.frame.offset
        if self.imputer and np.isnan(values).any():
            donors = np.setdiff1d(pool.owners[self.imputer.donors(self.path.columns)], self.terms)
            given = np.array(
                [at for at in donors if data is None or self._is_in(at, data)], np.intp
            )
            columns = np.append(self.path.columns, pool.columns_of(given))
            every = np.vstack([values, self._values(given, data, offset)])
            values = self.imputer.fill(every, columns)[: len(values)]
        if data is not None and shift is not None:
            rows, shift = (
                code_new_rows(pool.frame_of([]), (), data, offset),
                np.full(len(data), np.nan),
            )
            shift[rows.complete] = rows.offset
        with np.errstate(all="ignore"):
            eta = self.path.predictors(values - self.origin[:, None])
            eta += 0 if shift is None else shift.T
            means = outputs.usable_means(pool.response, eta, outputs.range_seen(pool.response))
        index, classes = (pool.frame if data is None else data).index, list(pool.response.classes)
        return pd.DataFrame(
            np.where(np.isnan(eta), np.nan, means)[0].T, index.copy(), classes or None
        )

    def _is_in(self, term: int, data: Columns) -> bool:
        nodes = (
            self.pool.frame.terms.variables[label] for label in self.pool.terms[term].variables
        )
        return all(
            name in data or name not in self.pool.frame.data
            for node in nodes
            for name in names_in(node)
        )

    def _values(self, terms: Ints, data: Columns | None, offset: PerRow | None) -> Floats:
        """A term's columns are NaN wherever it lacks a variable."""
        pool = self.pool
        if data is None:
            return pool.raw(pool.columns_of(terms))
        codings, parts = (
            code_terms(pool.frame)[pool.frame.terms.intercept :],
            [np.empty((0, len(data)))],
        )
        for some in terms[:, None] if self.imputer else [terms]:
            rows = code_new_rows(
                pool.frame_of(some), tuple(codings[at] for at in some), data, offset
            )
            parts.append(np.full((rows.matrix.shape[1], len(data)), np.nan))
            parts[-1][:, rows.complete] = rows.matrix.T
        return np.vstack(parts)
