"""The data's columns behind a model's terms, and the design when those take other values."""

from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError, listing, silenced, suggestion
from featreport.formula.design.new_data import NewRows, code_new_rows
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.syntax import Call, Name, Node, names_in, walk
from featreport.formula.values import Dates, Factor, Logical, Matrix, as_factor, storage, take_rows
from featreport.models.fit import Fit
from featreport.numerics.levels.matrix import as_array

_FACTOR_MAKERS = {"factor", "as.factor", "ordered", "as.ordered", "interaction", "C", "relevel"}
_FACTOR_MAKERS |= {"as.character", "paste", "paste0", "reorder"}
_ROWS_TRIED = 7


class Variables:
    """With `follows_offset`, an `offset` argument is computed anew too, if it is an expression."""

    def __init__(self, fit: Fit, follows_offset: bool) -> None:
        self.fit, frame = fit, fit.frame
        self._nodes = {k: frame.terms.variables[k] for k in frame.terms.predictors}
        offsets = [frame.terms.variables[label] for label in frame.terms.offsets]
        given = frame.options.offset if follows_offset else None
        self._given_offset = [given] if isinstance(given, Node) else []
        # The columns that each term reads, and each offset that is computed anew.
        self.of_terms = [
            self._read(self._nodes[part.label] for part in c) for c in fit.design.codings
        ]
        self.of_offsets = [self._read([node]) for node in (*offsets, *self._given_offset)]
        self.names = self._read([*self._nodes.values(), *offsets])
        self.needed = needed = self._read([*map(Name, self.names), *self._given_offset])
        self.follows_offset = bool(self._given_offset)
        for name in needed:
            if isinstance(frame.data[name], Matrix):
                raise FeatreportError(f"{name} is a matrix. Give the model its columns one by one.")
        self.rows = frame.data.pick(needed).iloc[frame.rows].set_axis(needed, axis=1)
        self._check_row_by_row()

    def _read(self, nodes: Iterable[Node]) -> list[str]:
        names = (name for node in nodes for name in names_in(node))
        return [name for name in dict.fromkeys(names) if name in self.fit.frame.data]

    def _check_row_by_row(self) -> None:
        """rank(x) or ave(x, g) would mean something else among other rows."""
        design = self.fit.design
        tried = np.linspace(0, len(self.rows) - 1, min(_ROWS_TRIED, len(self.rows) - 1)).astype(int)
        found, own = self.design(self.rows.iloc[tried])[0], as_array(design.stored[tried])
        differs = ~np.isclose(found, own, 1e-6, 1e-6 * abs(own).max(axis=0, initial=0)).all(axis=0)
        if differs.any():
            label = self.fit.frame.terms.labels[design.assign[differs.argmax()] - 1]
            raise FeatreportError(
                f"{label} depends on the other rows, so it has no value at new settings. "
                "Make it a column of the data."
            )

    def check(self, argument: str, given: str | Iterable[str] | None) -> list[str]:
        """Columns of the data. A variable's label, such as factor(cyl), stands for its column."""
        if isinstance(given, str) or not isinstance(given, Iterable):
            given = [] if given is None else [given]
        chosen = []
        for name in given:
            inner = self._read([self._nodes[name]]) if str(name) in self._nodes else []
            chosen.append(inner[0] if len(inner) == 1 and name not in self.names else name)
            if chosen[-1] not in self.names:
                raise FeatreportError(
                    f"{argument} names {name!r}, which is no variable of the model."
                    f"{suggestion(str(name), self.names)} Give a name, or a list, from: "
                    f"{listing(self.names, 12) or 'none'}."
                )
        return list(dict.fromkeys(chosen))

    def is_number(self, name: str) -> bool:
        return not isinstance(self.fit.frame.data[name], Factor | Logical)

    def is_category(self, name: str) -> bool:
        """Whether each value is a level, as the numbers in factor(cyl) are."""
        return not self.is_number(name) or name in self._made_levels

    @cached_property
    def _made_levels(self) -> set[str]:
        calls = (n for node in self._nodes.values() for n in walk(node) if isinstance(n, Call))
        makers = (call for call in calls if call.function in _FACTOR_MAKERS)
        return {
            each.name
            for call in makers
            for each in call.arguments[: 1 if call.function == "reorder" else None]
            if isinstance(each, Name)
        }

    @cached_property
    def in_factors(self) -> set[str]:
        """The columns that any factor of the model is made from, as x is in cut(x, 3)."""
        frame = self.fit.frame
        evaluator = Evaluator(frame.data, frame.options.functions, frame.state)
        nodes = [node for k, node in self._nodes.items() if isinstance(frame.values[k], Factor)]
        return set(self._read(n for n in nodes if isinstance(evaluator.variable(n), Factor)))

    def numbers(self, name: str) -> Floats:
        return storage(self.fit.frame.data[name])[self.fit.frame.rows]

    def column(self, name: str, numbers: Floats) -> pd.Series:
        """Numbers as values of this column. Dates count in days, and times in seconds."""
        if isinstance(value := self.fit.frame.data[name], Dates):
            return pd.Series(pd.to_datetime(numbers * value.unit, unit="s"))
        return pd.Series(numbers)

    def levels(self, name: str) -> tuple[list[str], Ints]:
        """The label of each value in the rows used, and the first row that has it."""
        value = take_rows(self.fit.frame.data[name], self.fit.frame.rows)
        factor = as_factor(value)
        codes, firsts = np.unique(factor.codes, return_index=True)
        return [factor.levels[code] for code in codes[codes >= 0]], firsts[codes >= 0]

    def columns_of(self, name: str) -> Bools:
        """Which of the design's columns depend on it."""
        first = not self.fit.frame.terms.intercept
        terms = [number for number, names in enumerate(self.of_terms, first) if name in names]
        return np.isin(self.fit.design.assign, terms)

    def read_with(self, name: str) -> list[str]:
        """The other columns that `design` needs for the terms that depend on this one."""
        readers = [*(names for names in self.of_terms if name in names), *self.of_offsets]
        return [*dict.fromkeys(other for names in readers for other in names if other != name)]

    def new_rows(self, rows: pd.DataFrame, only: str | None = None) -> NewRows:
        """With all the columns, or just those that depend on `only`."""
        frame = self.fit.frame
        codings, coded = self.fit.design.codings, self.fit.design.coded
        if only is not None:
            is_used = [only in names for names in self.of_terms]
            pairs = zip(frame.terms.terms, is_used[frame.terms.intercept :], strict=True)
            frame = frame.with_terms(term for term, used in pairs if used)
            codings = tuple(compress(codings, is_used))
            coded = tuple(sum(is_used[:at]) for at in coded if is_used[at])
        with silenced():  # of values beyond a spline's knots, or outside a function's domain
            offset = None if self._given_offset else np.zeros(len(rows))
            return code_new_rows(frame, codings, rows, offset, coded)

    def design(self, rows: pd.DataFrame, only: str | None = None) -> tuple[Floats, Floats]:
        """Their matrix and their offset. NaN if unknown."""
        found = self.new_rows(rows, only)
        offsets = np.full(len(rows), np.nan)
        offsets[found.complete] = 0 if found.offset is None else found.offset
        if found.complete.all():
            return found.matrix, offsets
        matrix = np.full((len(rows), found.matrix.shape[1]), np.nan)
        matrix[found.complete] = found.matrix
        return matrix, offsets
