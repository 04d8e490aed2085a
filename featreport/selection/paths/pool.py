"""The candidate terms as columns, and the one step that prepares them from training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from featreport.comparison.cross_validation.held_out import with_training_knots
from featreport.core.arrays import Bools, Floats, Ints
from featreport.formula.design.frame import ModelFrame, Variable
from featreport.formula.language.terms import Term
from featreport.formula.values import Factor, Matrix, is_missing
from featreport.models.kinds.kind import Kind
from featreport.models.kinds.response import Response
from featreport.numerics.distributions import ratio
from featreport.numerics.penalised import UNPENALISED, Problem
from featreport.selection.paths.imputation import Imputer
from featreport.selection.predictors import predictor_columns


@dataclass(frozen=True, eq=False)
class Prepared:
    """Every row's columns, with the knots and the imputed values that the training rows give."""

    frame: ModelFrame
    problem: Problem
    imputer: Imputer | None

    @property
    def columns(self) -> Floats:
        """A row for each, measured from a typical value so that a timestamp loses no digits."""
        return self.problem.columns


@dataclass(frozen=True, eq=False)
class Pool:
    """Terms go by their position in the formula."""

    frame: ModelFrame  # its predictors may have gaps
    kind: Kind
    response: Response  # under that kind, with any shape held
    forced: Ints  # the terms in every model
    has_gaps: bool
    seed: int
    notes: tuple[str, ...] = ()
    cells: Pool | None = None  # the user's table of frequencies, if these are its cases

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.frame.terms.terms

    @property
    def size(self) -> int:
        """The rows that the methods work on."""
        return len(self.response.y)

    @property
    def real(self) -> Pool:
        """One whose rows are rows of the data. Those of scanned data are made up."""
        return self

    def real_rows(self, rows: Ints) -> Ints:
        """Those of `real` that belong with these."""
        return rows

    @cached_property
    def _coded(self) -> tuple[list[Floats], tuple[str, ...], Ints]:
        return self._code(self.frame)

    @property
    def names(self) -> tuple[str, ...]:
        return self._coded[1]

    @property
    def owners(self) -> Ints:
        """Each column's term."""
        return self._coded[2]

    @cached_property
    def widths(self) -> Ints:
        return np.bincount(self.owners, minlength=len(self.terms))

    @cached_property
    def is_forced(self) -> Bools:
        return np.isin(np.arange(len(self.terms)), self.forced)

    @cached_property
    def needs(self) -> dict[int, Ints]:
        """For each interaction, the other terms that it contains."""
        if all(len(term.variables) == 1 for term in self.terms):
            return {}
        positions, needs = {term.key: at for at, term in enumerate(self.terms)}, {}
        for at, term in enumerate(self.terms):
            if 1 < (degree := len(term.variables)) <= 8:
                parts = (c for k in range(1, degree) for c in combinations(term.variables, k))
                keys: Iterable[frozenset[str]] = map(frozenset, parts)
            else:
                keys = (key for key in positions if degree > 1 and key < term.key)
            if within := [positions[key] for key in keys if key in positions]:
                needs[at] = np.array(within)
        return needs

    def with_margins(self, ranking: Iterable[int]) -> list[int]:
        """Each term after those that it contains, and none twice."""
        placed = (int(one) for term in ranking for one in (*self.needs.get(term, ()), term))
        return list(dict.fromkeys(placed))

    @property
    def rarest_count(self) -> int:
        """The events; or with classes, the cases outside the commonest."""
        weights = self.response.full_weights
        count = np.max(weights @ self.response.y)
        if self.response.classes:
            count = weights.sum() - count
        elif self.response.family.mean_range[1] == 1:
            count = min(count, weights.sum() - count)
        return round(float(count / min(weights[weights > 0].mean(), 1)))

    @property
    def informative_rows(self) -> int:
        """Rows, or where events are rare, twice their number."""
        rows = self.response.nobs
        return min(rows, 2 * self.rarest_count) if self.response.family.is_bounded else rows

    def labels_of(self, terms: Iterable[int]) -> list[str]:
        return [self.terms[at].label for at in terms]

    def shares(self, choices: Sequence[Ints]) -> Floats:
        """For each term, the share of these choices that hold it."""
        counts = np.bincount(np.concatenate([self.forced[:0], *choices]), minlength=len(self.terms))
        return ratio(counts, len(choices))

    def columns_of(self, terms: Iterable[int]) -> Ints:
        """In the order of the terms."""
        chosen = np.fromiter(terms, np.intp)
        widths, ends = self.widths[chosen], self.widths.cumsum()[chosen]
        return np.arange(widths.sum()) + np.repeat(ends - widths.cumsum(), widths)

    def frame_of(self, terms: Iterable[int]) -> ModelFrame:
        """Unlike `with_terms`, this keeps each term's label and takes no time."""
        kept = replace(self.frame.terms, terms=tuple(self.terms[at] for at in terms))
        labels = (kept.response, *kept.offsets, *kept.predictors)
        return replace(self.frame, terms=kept, values={k: self.frame.values[k] for k in labels})

    @property
    def forced_keys(self) -> set[frozenset[str]]:
        return {self.terms[at].key for at in self.forced}

    def without_gaps(self, frame: ModelFrame) -> ModelFrame:
        return frame.complete_for(frame.terms) if self.has_gaps else frame

    @property
    def complete_frame(self) -> ModelFrame:
        return self.without_gaps(self.frame)

    def raw(self, columns: Ints) -> Floats:
        """A row for each, with NaN in the gaps."""
        return np.array([self._coded[0][j] for j in columns]).reshape(-1, self.size)

    def released(self) -> Pool:
        """The same, without the copy of the columns, which is made again if it is needed."""
        return replace(self)

    @property
    def bytes_to_send(self) -> int:
        """joblib sends a large argument to a Dask cluster once, rather than with each task."""
        return 10_000 + 8 * self.size * len(self.owners)

    @cached_property
    def whole(self) -> Prepared:
        return self._prepared(self.frame, self._coded[0], slice(None))

    @cached_property
    def learns(self) -> bool:
        """Whether the columns depend on which rows are the training rows."""
        everyone = np.ones(self.size, bool)
        return self.has_gaps or with_training_knots(self.frame, everyone) is not self.frame

    def prepare(self, rows: Ints) -> Prepared:
        if not self.learns:
            return self.whole
        frame = with_training_knots(self.frame, np.isin(np.arange(self.size), rows))
        columns = self._coded[0] if frame is self.frame else self._code(frame)[0]
        return self._prepared(frame, columns, rows)

    def _prepared(self, frame: ModelFrame, columns: list[Floats], rows: Ints | slice) -> Prepared:
        matrix, imputer, response = np.array(columns), None, self.response
        if self.has_gaps:
            weights, is_forced = response.full_weights[rows], self.is_forced[self.owners]
            imputer = Imputer.of(matrix[:, rows], weights, self.owners, is_forced)
            matrix = imputer.fill(matrix)
        has_one_output = response.y.ndim == 1
        problem = Problem(
            matrix.T,
            response.y if has_one_output else response.y[:, 0],
            response.family if has_one_output else None,
            weights=response.weights,
            offset=response.offset if has_one_output else None,
            groups=np.where(self.is_forced[self.owners], UNPENALISED, self.owners),
            intercept=frame.terms.intercept,
        )
        return Prepared(frame, problem, imputer)

    def _code(self, frame: ModelFrame) -> tuple[list[Floats], tuple[str, ...], Ints]:
        """A term's columns are NaN wherever it lacks a variable."""
        if not self.has_gaps:
            return predictor_columns(frame)
        gaps = {label: is_missing(frame.values[label]) for label in frame.terms.predictors}
        filled = {label: _without_gaps(frame.values[label]) for label in gaps}
        columns, names, owners = predictor_columns(
            replace(frame, values={**frame.values, **filled})
        )
        lacking = [np.any([gaps[name] for name in term.variables], axis=0) for term in self.terms]
        pairs = zip(columns, owners, strict=True)
        return [np.where(lacking[owner], np.nan, column) for column, owner in pairs], names, owners


def _without_gaps(value: Variable) -> Variable:
    if isinstance(value, Factor):
        return replace(value, codes=np.maximum(value.codes, 0))
    if isinstance(value, Matrix):
        return replace(value, values=np.nan_to_num(value.values))
    return np.nan_to_num(value)
