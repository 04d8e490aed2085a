"""Levels, knots and scales of the whole data, found before any fit; or a refusal, by name."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError
from featreport.data.arrow_tables import kind_of_type, saved_as_categories
from featreport.data.sources.source import joined
from featreport.formula.evaluation import Evaluator
from featreport.formula.functions import sequences
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Call, Chain, Name, Node, children, walk
from featreport.formula.scanned.columns import BlockColumns
from featreport.formula.scanned.learning import Learner, Scope
from featreport.formula.scanned.levels import Wanted, Witnesses, find_witnesses
from featreport.formula.values import Dates, Factor, Value, storage, take_rows

_ACROSS_ROWS = {*sequences.FUNCTIONS, "ave", "reorder", "c"} - {"unique"}
# These depend on which values their arguments take anywhere in the data.
_OF_LEVELS = {
    *("factor", "ordered", "as.ordered", "as.factor", "droplevels", "relevel", "interaction"),
    *("addNA", "C", "levels", "unique"),
}
_OF_CODES = {"as.numeric", "as.double", "as.integer"}


def settle(
    scope: Scope, variables: Mapping[str, Node], coded: Collection[str]
) -> tuple[Scope, dict[str, Value]]:
    """The scope with all that the variables learn, and a few rows of each.

    Those whose labels are `coded` have every level that the data has.
    """
    inner_first = list(dict.fromkeys(part for n in variables.values() for part in _parts(scope, n)))
    for node in variables.values():
        _check_names(scope, node)
    refuse_across_rows(scope, variables.values())
    settler = _Settler(scope, inner_first, [variables[label] for label in coded])
    for node in inner_first:
        settler.learn(node)
    values = {label: settler.value(node, label in coded) for label, node in variables.items()}
    return settler.scope, values


def _parts(scope: Scope, node: Node) -> Iterator[Node]:
    if scope.names(node):
        for child in children(node):
            yield from _parts(scope, child)
        yield node


def _check_names(scope: Scope, node: Node) -> None:
    """An unknown name gets the usual error, with a hint from all the columns."""
    evaluator = Evaluator(scope.data, scope.functions)
    if not scope.names(node):
        evaluator.evaluate(node)
    if not any(scope.function_of(part) in ("C", "ave", "reorder") for part in walk(node)):
        for part in walk(node):  # those three take bare names of functions
            if isinstance(part, Name) and part.name not in scope.data:
                evaluator.evaluate(part)
    if not scope.is_by_row(node):
        raise node.error(
            f"On scanned data, {deparse(node)} must come from each row's own columns, and so "
            "cannot be row numbers or a list of values."
        )


def refuse_across_rows(scope: Scope, variables: Iterable[Node]) -> None:
    for node in (part for variable in variables for part in _parts(scope, variable)):
        is_across = scope.function_of(node) in _ACROSS_ROWS and scope.is_by_row(node)
        if isinstance(node, Chain):
            pairs = zip(node.operators, node.operands[1:], strict=True)
            is_across = any(scope.is_by_row(right) for sign, right in pairs if sign == "%in%")
        if is_across:
            raise _across_rows(node)


def _across_rows(node: Node) -> FeatreportError:
    name = f"{node.function}()" if isinstance(node, Call) else deparse(node)
    return node.error(
        f"{name} depends on other rows than each row's own, and scanned data is read a block at "
        "a time. Compute it beforehand, as a column of the data."
    )


class _Settler:
    def __init__(self, scope: Scope, nodes: list[Node], coded: list[Node]) -> None:
        """One pass serves every plain column, and gathers the sample for the expressions."""
        self.scope, self._complete = scope, dict[Node, Value]()
        schema, wanted = scope.data.source.schema, dict[Node, Wanted]()
        numbers = {field.name for field in schema if kind_of_type(field.type) == "numbers"}
        numbers -= saved_as_categories(schema)
        expressions = [node for node in nodes if not isinstance(node, Name)]
        # Of any other column, as of the ID in y ~ . - id, only the gaps matter.
        used = {*coded, *(part for each in expressions for part in walk(each))}
        for node in nodes:
            if isinstance(node, Name) and node in used and node.name not in numbers:
                wanted[node] = "text" if node in coded else "factor"
        for node in (node for node in nodes if scope.function_of(node) in _OF_LEVELS):
            if len(names := scope.names(node)) == 1 and Name(names[0]) in children(node):
                wanted[Name(names[0])] = "any"
        names = scope.names(*wanted, *expressions)
        self._wanted = wanted
        self._plain = find_witnesses(scope, wanted, names) if wanted else {}
        if expressions:
            scope.sample(*expressions)
        for node, found in self._plain.items():
            value = self._evaluate(node, self._columns(found))
            if isinstance(value, Dates):
                settled = Dates(np.empty(0), int(found.date_unit))
                self.scope = replace(self.scope, state={**self.scope.state, node: settled})
            self._complete[node] = value

    def learn(self, node: Node) -> None:
        if isinstance(node, Name):
            return
        scope, function = self.scope, self.scope.function_of(node)
        by_row = [child for child in children(node) if scope.is_by_row(child)]
        sample = scope.sample(node)
        if by_row and function in _OF_CODES:
            given = self._evaluate(by_row[0], sample)
            function = "levels" if isinstance(given, Factor) and not given.is_text else function
        if by_row and function in _OF_LEVELS:
            parts = [*by_row, node] if function == "interaction" else by_row
            self._complete[node] = self._evaluate(node, self._witnesses(node, parts))
        value = self._evaluate(node, sample)
        if isinstance(node, Chain) and node in self.scope.state:
            raise node.error('On scanned data, name the unit: difftime(a, b, units = "hours").')
        if scope.is_by_row(node) and not self._goes_by_row(node, sample, value):
            raise _across_rows(node)

    def value(self, node: Node, is_coded: bool) -> Value:
        if node in self._complete:
            return self._complete[node]
        if isinstance(node, Name):
            return np.empty(0)
        value = self._evaluate(node, self.scope.sample(node))
        if is_coded and isinstance(value, Factor):
            return self._evaluate(node, self._witnesses(node, [node]))
        return value

    def _evaluate(self, node: Node, columns: BlockColumns) -> Value:
        learner = Learner(self.scope, columns)
        value = learner.evaluate(node)
        self.scope = replace(self.scope, state=learner.state)
        return value

    def _columns(self, *found: Witnesses) -> BlockColumns:
        rows = joined([each.rows for each in found])
        return BlockColumns(rows, pd.RangeIndex(len(rows)), self.scope.state)

    def _witnesses(self, node: Node, parts: list[Node]) -> BlockColumns:
        """Rows with the columns of `node`, on which each of `parts` takes all its values."""
        names = self.scope.names(node)
        if len(names) == 1 and all(self._wanted.get(part) == "any" for part in parts):
            return self._columns(self._plain[parts[0]])
        found = find_witnesses(self.scope, dict.fromkeys(parts, "any"), names, names)
        return self._columns(*found.values())

    def _goes_by_row(self, node: Node, sample: BlockColumns, value: Value) -> bool:
        """Whether some rows alone get the same values. This is all that can be asked of the
        caller's own function; it also finds a vector that is recycled along the rows."""
        if len(storage(value)) != len(sample):
            return False
        for rows in (slice(1, len(sample) // 2 + 1), slice(-3, None)):
            part = BlockColumns(sample.arrow[rows], sample.index[rows], self.scope.state)
            if not len(part):
                continue
            try:
                own, expected = self.scope.on(part).variable(node), take_rows(value, rows)
            except FeatreportError:
                return False
            if isinstance(own, Factor) and isinstance(expected, Factor):
                own = own.with_levels(expected.levels)
            if not np.allclose(storage(own), storage(expected), 1e-12, 1e-14, equal_nan=True):
                return False
        return True
