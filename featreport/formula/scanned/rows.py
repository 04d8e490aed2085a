"""Which rows of a scan a model uses, and the model frame of any block of them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, counted
from featreport.formula.design.arguments import FrameOptions, numeric_argument, subset_rows
from featreport.formula.design.frame import (
    DroppedRows,
    ModelFrame,
    Variable,
    as_variable,
    check_signs,
    complete_rows,
    refuse_infinities,
    surely_finite,
    total_offset,
)
from featreport.formula.language.syntax import Node
from featreport.formula.language.terms import Terms
from featreport.formula.scanned.columns import BlockColumns
from featreport.formula.scanned.learning import Scope
from featreport.formula.values import Factor, Value, is_missing, storage, take_rows
from featreport.numerics.hashing import scrambled


@dataclass(frozen=True, eq=False)
class RowRule:
    """A row is used if it is in the subset, and has every one of these variables."""

    needed: Mapping[str, Node]
    subset: Node | None

    @property
    def nodes(self) -> list[Node]:
        return [*self.needed.values(), *filter(None, [self.subset])]


@dataclass(frozen=True, eq=False)
class Coder:
    """Makes each block's frame, with the levels and knots of the whole data."""

    scope: Scope
    rule: RowRule
    terms: Terms
    options: FrameOptions
    templates: Mapping[str, Variable]  # those wanted, with no rows

    @cached_property
    def _arguments(self) -> dict[str, Node]:
        given = {"weights": self.options.weights, "offset": self.options.offset}
        return {name: node for name, node in given.items() if isinstance(node, Node)}

    @property
    def names(self) -> list[str]:
        """The columns that it reads."""
        own = (self.terms.variables[label] for label in self.templates)
        return self.scope.names(*own, *self._arguments.values(), *self.rule.nodes)

    def frame(self, columns: BlockColumns) -> tuple[ModelFrame, list[str]]:
        """The frame, which may have no rows; and the variables of the rule that have gaps."""
        evaluator, terms = self.scope.on(columns), self.terms
        values = {label: evaluator.variable(terms.variables[label]) for label in self.templates}
        for name, node in self._arguments.items():
            values[f"({name})"] = numeric_argument(name, node, evaluator)
        needed = {
            label: values[label] if label in self.templates else evaluator.variable(node)
            for label, node in self.rule.needed.items()
            if not columns.has_no_gap(node)
        }
        suspects = {label: value for label, value in needed.items() if not surely_finite(value)}
        rows, undecided = None, np.empty(0, np.intp)
        if self.rule.subset is not None:
            rows, undecided = subset_rows(self.rule.subset, evaluator)
        arguments = ("(weights)", "(offset)")
        blamed = replace(
            terms, variables={k: v for k, v in self.rule.needed.items() if k not in arguments}
        )
        kept, dropped = complete_rows(suspects, blamed, columns, rows, len(undecided))
        if kept is not None:
            values = {label: take_rows(value, kept) for label, value in values.items()}
        kept = np.arange(len(columns)) if kept is None else kept
        used = {terms.response, *terms.predictors, *terms.offsets, "(weights)", "(offset)"}
        for label in used & suspects.keys() & values.keys():
            refuse_infinities(label, values[label], columns.index, kept, is_part=True)
        weights = storage(values.pop("(weights)")) if "weights" in self._arguments else None
        if weights is not None:
            check_signs(weights, columns.index, kept)
        frame = ModelFrame(
            terms=terms,
            offset=total_offset(terms, values, values.pop("(offset)", None)),
            values={label: self._conformed(label, value) for label, value in values.items()},
            weights=weights,
            rows=kept,
            dropped=dropped,
            data=columns,
            options=self.options,
            state=self.scope.state,
            warnings=tuple(dict.fromkeys(evaluator.warnings)),
        )
        if self.options.na_action == "exclude" and dropped.count:
            offered = np.arange(len(columns)) if rows is None else np.union1d(rows, undecided)
            frame = replace(frame, offered=offered)
        return frame, [label for label, value in suspects.items() if is_missing(value).any()]

    def _conformed(self, label: str, value: Value) -> Variable:
        variable, template = as_variable(value), self.templates[label]
        if not isinstance(template, Factor):
            return variable
        if not isinstance(variable, Factor):  # a block of nothing but NA has no kind
            return replace(template, codes=np.full(len(storage(variable)), -1))
        is_same = variable.levels == template.levels
        codes = (variable if is_same else variable.with_levels(template.levels)).codes
        if codes.min(initial=0) < 0:
            level = variable.levels[variable.codes[codes.argmin()]]
            raise FeatreportError(
                f"{label} has the level {level!r} in one block of rows, but not in the whole data. "
                "Compute it beforehand, as a column of the data."
            )
        return replace(template, codes=codes)

    def narrowed(self, needed: Collection[str]) -> Coder:
        """Once it is known that only these variables have gaps, no other need be read."""
        return replace(
            self, rule=replace(self.rule, needed={k: self.rule.needed[k] for k in needed})
        )


class Census(NamedTuple):
    """What the first pass finds out about the rows."""

    rows: int
    dropped: DroppedRows
    gappy: frozenset[str]
    has_weight: bool
    checksum: int  # of the positions of the rows left out
    used_levels: dict[str, Ints]
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, frame: ModelFrame, gappy: list[str], start: int) -> Census:
        checksum = 0
        if len(frame) < len(frame.data):
            unused = np.delete(np.arange(start, start + len(frame.data)), frame.rows)
            checksum = int(scrambled(unused).sum())
        factors = {k: v.used_levels() for k, v in frame.values.items() if isinstance(v, Factor)}
        has_weight = bool(len(frame) if frame.weights is None else frame.weights.any())
        return cls(
            len(frame),
            frame.dropped,
            frozenset(gappy),
            has_weight,
            checksum,
            factors,
            frame.warnings,
        )

    def joined(self, other: Census) -> Census:
        causes = Counter(self.dropped.by_variable) + Counter(other.dropped.by_variable)
        return Census(
            self.rows + other.rows,
            DroppedRows(self.dropped.count + other.dropped.count, dict(causes)),
            self.gappy | other.gappy,
            self.has_weight or other.has_weight,
            (self.checksum + other.checksum) % 2**64,
            {label: used | other.used_levels[label] for label, used in self.used_levels.items()},
            _summed((*self.warnings, *other.warnings)),
        )


def _summed(warnings: tuple[str, ...]) -> tuple[str, ...]:
    """Each warning once. Those that count rows count them in all the blocks."""
    counts = Counter[tuple[str, str]]()
    for text in warnings:
        found = re.fullmatch(r"(.* in )([\d,]+) rows?(\W.*)", text, re.DOTALL)
        before, rows, after = found.groups() if found else (text, "0", "")
        counts[before, after] += int(rows.replace(",", ""))
    return tuple(f"{a}{counted(n, 'row')}{b}" if n else a for (a, b), n in counts.items())
