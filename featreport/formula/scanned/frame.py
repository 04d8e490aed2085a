"""The model frame of scanned data. Its variables have their levels, but no rows."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.unloaded import needs_memory
from featreport.data.sources.source import SAMPLE_RUN, Block
from featreport.data.sources.source import joined as joined_tables
from featreport.formula.design.coding import TermCoding, term_width
from featreport.formula.design.frame import (
    LOGICAL_LEVELS,
    DroppedRows,
    ModelFrame,
)
from featreport.formula.design.matrix import build_matrix
from featreport.formula.language.syntax import Name, Node, names_in
from featreport.formula.language.terms import Terms
from featreport.formula.scanned.columns import ScannedColumns
from featreport.formula.scanned.learning import Scope
from featreport.formula.scanned.rows import Coder, RowRule
from featreport.formula.values import storage
from featreport.numerics.hashing import dealt
from featreport.numerics.linear.least_squares import merge_factors, triangular_factor, triangularise
lazy from featreport.formula.scanned.first_pass import scanned_frame

MOST_COLUMNS = 2_000
type Codings = tuple[TermCoding, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScannedFrame(ModelFrame):
    data: ScannedColumns
    rule: RowRule
    gappy: frozenset[str]  # those of its variables that lack a value somewhere
    # Triangular factors of [1 X y] by X's codings, which the frames of smaller models share.
    factors: dict[Codings, Floats] = field(default_factory=dict)

    is_scanned: ClassVar = True

    def __getstate__(self) -> dict[str, Any]:
        """Without its rows in memory, which each of a cluster's tasks would carry."""
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("index", "sample")}

    def _nodes_used(self) -> list[Node]:
        """Also those of the models that share its passes, or its rows."""
        written = set(names_in(self.terms.tree))
        shared = (n for n in self.terms.variables.values() if written.isdisjoint(names_in(n)))
        needed = (node for node in self.rule.nodes if not isinstance(node, Name))
        return [*super()._nodes_used(), *shared, *needed]

    @cached_property
    def index(self) -> pd.Index:
        return self.gather(lambda block: block.index.to_series(), ()).index

    def coder(self, labels: Collection[str] | None = None) -> Coder:
        """For the response, the offsets and these predictors; by default the formula's."""
        terms = self.terms
        wanted = (terms.response, *terms.offsets, *(terms.predictors if labels is None else labels))
        scope = Scope(self.data, self.options.functions, self.state)
        templates = {label: self.values[label] for label in wanted}
        return Coder(scope, self.rule, terms, self.options, templates).narrowed(self.gappy)

    def fold[Answer](
        self,
        work: Callable[[ModelFrame], Answer],
        merge: Callable[[Answer, Answer], Answer],
        labels: Collection[str] | None = None,
        *,
        title: str = "Reading",
        width: int = 0,
        columns: Sequence[str] = (),
        if_empty: Callable[[ModelFrame], Answer] | None = None,
    ) -> Answer:
        """One pass. `work` gets the frame of each block that has a usable row.

        Its data has the columns behind the predictors `labels`, and `columns` too.
        """
        coder = self.coder(labels)
        names = list(dict.fromkeys([*coder.names, *columns]))
        on_block, join = partial(_on_block, coder, work, if_empty), partial(unless_none, merge)
        answer: Answer = self.data.source.fold(names, on_block, join, title, width)
        return answer

    def gather(
        self, work: Callable[[ModelFrame], Any], labels: Collection[str] | None = None
    ) -> Any:
        """The Series or DataFrames of all the blocks, as one."""
        whole = pd.concat(self.fold(partial(in_list, work), list.__add__, labels))
        return whole.set_axis(self.data.index) if len(whole) == len(self.data) else whole

    def first_among(self, label: str, levels: Bools) -> tuple[str, str] | None:
        wary = replace(self, gappy=frozenset(self.rule.needed))  # the gaps may not yet be known
        return wary.fold(methodcaller("first_among", label, levels), _earlier, [label])

    def sample_with(self, columns: Sequence[str] = ()) -> ModelFrame:
        """Some usable rows, in memory: the scan's sample, unless that would have too few."""
        coder = self.coder()
        names = list(dict.fromkeys([*coder.names, *columns]))
        rows = self.data.sample(names, self.state)
        if 2 * len(self) < len(self.data) != len(rows):
            one_in = -(-len(self) // len(rows))
            parts = self.fold(partial(_some_runs, one_in), list.__add__, columns=columns)
            tables, positions = zip(*parts, strict=True)
            rows = self.data.rows_at(joined_tables(tables), np.concatenate(positions), self.state)
        frame = coder.frame(rows)[0]
        return replace(frame, dropped=DroppedRows(), offered=None, warnings=())

    @cached_property
    def sample(self) -> ModelFrame:
        return self.sample_with()

    def factor(self, codings: Codings) -> Floats:
        """The weighted triangular factor of [1 X y], for terms coded so."""
        wanted = with_constant(codings)
        known = next((each for each in self.factors if set(each) >= set(wanted)), None)
        if known is None:
            known, labels = wanted, {part.label for coding in wanted for part in coding}
            self.factors[known] = self.fold(
                partial(block_factor, known), merged, labels, title="Fitting", width=width_of(known)
            )
        if known == ((), *codings):
            return self.factors[known]
        ends = dict(zip(known, np.cumsum(list(map(term_width, known))).tolist(), strict=True))
        spans = (
            range(ends[coding] - term_width(coding), ends[coding]) for coding in ((), *codings)
        )
        return triangularise(self.factors[known][:, [*(j for span in spans for j in span), -1]])

    def with_variables_of(self, others: Iterable[ScannedFrame]) -> ScannedFrame:
        """The others have the same rows."""
        frame = self
        for other in (other for other in others if other is not self):
            frame = replace(
                frame,
                terms=replace(
                    frame.terms, variables={**frame.terms.variables, **other.terms.variables}
                ),
                values={**other.values, **frame.values},
                state={**other.state, **frame.state},
            )
        return frame

    def take(self, rows: Any) -> ModelFrame:
        raise needs_memory()

    def complete_for(self, terms: Terms) -> ModelFrame:
        return scanned_frame(terms, self.data, self.options, self.rule)


def width_of(codings: Codings) -> int:
    return sum(map(term_width, codings))


def block_matrix(codings: Codings, block: ModelFrame) -> Floats:
    """Unlike a formula's, these codings may code one term in two ways."""
    if len({frozenset(part.label for part in coding) for coding in codings}) == len(codings):
        return build_matrix(codings, block.values, len(block))
    return np.hstack([build_matrix((coding,), block.values, len(block)) for coding in codings])


def with_constant(codings: Codings) -> Codings:
    return tuple(dict.fromkeys(((), *codings)))


def block_factor(codings: Codings, block: ModelFrame) -> Floats:
    y = block.response
    is_number = isinstance(y, np.ndarray) or getattr(y, "levels", ()) == LOGICAL_LEVELS
    target = storage(y).astype(float, copy=False) if is_number else np.zeros(len(block))
    target = target if block.offset is None else target - block.offset
    return triangular_factor(block_matrix(codings, block), target, block.weights)


def merged(first: Floats, second: Floats) -> Floats:
    return merge_factors([first, second])


def _earlier[Answer](first: Answer, _: Answer) -> Answer:
    return first


def _some_runs(one_in: int, block: ModelFrame) -> list[tuple[pa.Table, Ints]]:
    columns: Any = block.data
    rows = block.rows[dealt(columns.positions[block.rows] // SAMPLE_RUN, one_in, 0) == 0]
    return [(columns.arrow.take(rows), columns.positions[rows])]


def in_list(work: Callable[[Any], Any], block: Any) -> list[Any]:
    """One block's result, in the form that `list.__add__` gathers."""
    return [work(block)]


def _on_block(coder: Coder, work: Callable[[ModelFrame], Any], if_empty: Any, block: Block) -> Any:
    frame = coder.frame(coder.scope.data.of_block(block, coder.scope.state))[0]
    return work(frame) if len(frame) else if_empty and if_empty(frame)


def unless_none(merge: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    return second if first is None else first if second is None else merge(first, second)
