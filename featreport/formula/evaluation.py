"""The value of an expression on a table. Only our own functions and the caller's can run."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, listing, suggestion
from featreport.core.inputs import Functions
from featreport.formula.columns import Columns, read_column
from featreport.formula.functions import FUNCTIONS
from featreport.formula.functions.calling import CallSite, call_function
from featreport.formula.language.algebra import is_formula_operation
from featreport.formula.language.deparse import deparse
from featreport.formula.language.specials import misread_bar, unknown_function
from featreport.formula.language.syntax import (
    Call,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    names_in,
)
from featreport.formula.language.terms import Terms
from featreport.formula.operators import apply_binary, apply_prefix, parse_dates
from featreport.formula.values import (
    LONG,
    SECONDS_PER_DAY,
    TIME_UNITS,
    Dates,
    Factor,
    Logical,
    Matrix,
    Value,
    as_text,
    integers,
    is_missing,
    numbers,
    storage,
    take_rows,
    text_vector,
)
from featreport.formula.whole import Whole

_MAX_SEQUENCE = 1_000_000  # unless the data has more rows
_PACKAGES = ("", "base", "stats", "splines")
_LOGICALS = {"TRUE": 1.0, "FALSE": 0.0, "NA": math.nan}
_NUMBERS = {"Inf": math.inf, "NaN": math.nan}
# Names that have a meaning unless a column takes them.
FALLBACKS: dict[str, Node] = {
    **dict.fromkeys(("T", "True"), Constant("TRUE")),
    **dict.fromkeys(("F", "False"), Constant("FALSE")),
    **dict.fromkeys(("pi", "np.pi"), Number(math.pi)),
}


class Evaluator:
    """Evaluates trees on one table.

    `state` holds what calls learn from the data, such as knots and means. Hand it to the
    evaluator of new data, and those calls give the same transformation there.
    """

    def __init__(
        self,
        columns: Columns,
        functions: Functions | None = None,
        state: Mapping[Node, Any] | None = None,
    ) -> None:
        self.columns = columns
        self.functions = functions or {}
        self.state = dict(state or {})
        self.warnings: list[str] = []
        self._longest = max(len(columns), _MAX_SEQUENCE)

    def variable(self, node: Node) -> Value:
        """The value of a whole variable, which needs an element for each row."""
        value = self._column(node) if isinstance(node, Name) else self.evaluate(node)
        if len(storage(value)) != len(self.columns):
            raise node.error(
                f"{deparse(node)} has length {len(storage(value)):,}, "
                f"but the data has {len(self.columns):,} rows."
            )
        return value

    def evaluate(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            return self._evaluate(node)

    def whole(self, value: Value) -> Whole:
        is_matrix = isinstance(value, Matrix) and len(value.names) > 1
        return Whole(storage(value) if is_matrix else numbers(value))

    def _evaluate(self, node: Node) -> Value:
        match node:
            case Name():
                return self._column(node)
            case Number() if isinstance(node.value, int) or LONG * 10 <= node.value < 2**64:
                return integers(np.array([int(node.value)], dtype=object))
            case Number():
                return np.array([node.value], dtype=float)
            case Text():
                return text_vector([node.value])
            case Constant() if node.word in _LOGICALS:
                return Logical(np.array([_LOGICALS[node.word]]))
            case Constant() if node.word in _NUMBERS:
                return np.array([_NUMBERS[node.word]])
            case Group():
                return self._evaluate(node.inner)
            case Prefix() if node.operator != "~":
                return _located(node, apply_prefix, node.operator, self._evaluate(node.operand))
            case Chain() if node.operators != ("~",):
                return self._chain(node)
            case Call():
                return self._call(node)
            case Constant(word=""):
                raise node.error("An argument is empty. Give it a value, or take out the comma.")
        raise node.error(f"{deparse(node)} has no value here.")

    def _chain(self, node: Chain) -> Value:
        value = self._evaluate(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            pair = value, self._evaluate(operand)
            value = _located(node, apply_binary, operator, *pair, self._longest)
            if operator == "-" and all(isinstance(v, Dates) and v.unit == 1 for v in pair):
                seconds = storage(value)
                value = seconds / self.state.setdefault(node, _natural_unit(seconds))
        return value

    def _as_in_fit(self, node: Name, value: Value) -> Value:
        """A column of new data takes the unit of the old dates, or the order of the old levels."""
        if not isinstance(value, Dates | Factor):
            return value
        old = self.state.get(node)
        if old is None:
            value = value.in_unit(value.unit) if isinstance(value, Dates) else value
            self.state[node] = take_rows(value, np.empty(0, np.intp))
        elif isinstance(old, Dates):
            dates = _located(node, parse_dates, value) if isinstance(value, Factor) else value
            assert isinstance(dates, Dates)
            return dates.in_unit(old.unit)
        elif isinstance(value, Factor) and not old.is_text:
            levels = list(dict.fromkeys(old.levels + value.levels))
            value = replace(value, ordered=old.ordered, is_text=False, question=old.question)
            return value.with_levels(levels)
        elif isinstance(value, Factor) and old.question and not value.is_text:
            return replace(as_text(value), question=old.question)  # its parts' orders conflict
        return value

    def _column(self, node: Name) -> Value:
        if node.name in self.columns:
            return self._as_in_fit(node, self.columns[node.name])
        if node.name in FALLBACKS:
            return self._evaluate(FALLBACKS[node.name])
        names = self.columns.names
        hint = suggestion(node.name, names) or f" Its columns are {listing(names, 12) or 'none'}."
        raise node.error(f"The data has no column {node.name!r}.{hint}")

    def _call(self, node: Call) -> Value:
        if node.function in self.functions:
            return self._call_users_function(node)
        package, _, name = node.function.rpartition("::")
        function = FUNCTIONS.get(name) if package in _PACKAGES else None
        if function is None:
            raise unknown_function(node, [*FUNCTIONS, *self.functions])
        site = CallSite(node, self._evaluate, self.state, self.warnings, self._longest, self.whole)
        value = _located(node, call_function, function, site)
        if len(self.columns) and not len(storage(value)):
            raise node.error(f"{deparse(node)} has no values.")
        return value

    def _is_column(self, node: Node) -> bool:
        """Whether a value of length 1 is a column of one row, rather than a constant."""
        return len(self.columns) == 1 and any(name in self.columns for name in names_in(node))

    def _call_users_function(self, node: Call) -> Value:
        values = [
            _to_python(self._evaluate(item), self._is_column(item)) for item in node.arguments
        ]
        pairs = list(zip(node.keywords, values, strict=True))
        try:
            result = self.functions[node.function](
                *(value for keyword, value in pairs if keyword is None),
                **{keyword: value for keyword, value in pairs if keyword is not None},
            )
            if np.ndim(result) == 2:
                names = getattr(result, "columns", range(1, np.shape(result)[1] + 1))
                return Matrix(np.array(result, dtype=float), tuple(map(str, names)))
            return read_column(pd.Series(result, copy=True), "Its result")
        except Exception as error:
            raise node.error(f"{node.function}() failed: {error!r}") from error


def refuse_bars(terms: Terms, evaluate: Callable[[Node], Value]) -> None:
    """R's lm reads the `|` of fixest, lme4 and ivreg as "or", which suits only logicals."""
    for node in list(terms.variables.values())[1:]:
        if not isinstance(node, Chain) or node.operators[0] != "|":
            continue
        has_terms = any(
            each == Name(".") or (isinstance(each, Chain) and _is_arithmetic(each))
            for each in node.operands
        )
        if has_terms or not all(isinstance(evaluate(each), Logical) for each in node.operands):
            raise misread_bar(node)


def _is_arithmetic(node: Chain) -> bool:
    return is_formula_operation(node) and "%in%" not in node.operators


def _located(node: Node, function: Callable[..., Value], *arguments: Any) -> Value:
    """Run a step, and point any complaint that has no place yet at `node`."""
    try:
        return function(*arguments)
    except FeatreportError as error:
        if "\n" in str(error):
            raise
        raise node.error(str(error)) from None
    except MemoryError:
        raise node.error("There is not enough memory to compute this.") from None


def _natural_unit(seconds: Floats) -> int:
    """R counts a difference of date-times in the largest unit, up to days, that every one fills."""
    shortest = np.fmin.reduce(abs(seconds), initial=np.inf)
    return max(
        unit for unit in TIME_UNITS.values() if unit <= np.clip(shortest, 1, SECONDS_PER_DAY)
    )


def _to_python(value: Value, is_column: bool) -> Any:
    """What the caller's function gets: a new array for a column, a scalar for a constant."""
    if isinstance(value, Factor):
        array = np.array(value.strings(), dtype=object)
    elif isinstance(value, Logical) and not is_missing(value).any():
        array = value.values.astype(bool)
    else:
        array = storage(value).copy()
    if array.shape != (1,) or is_column:
        return array
    item = array.item()
    return int(item) if isinstance(item, float) and item.is_integer() else item
