"""Causes in how a variable became columns: as a number or a factor, and with which contrasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from featreport.formula.contrasts import Contrast
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.deparse import deparse, quote_text
from featreport.formula.language.syntax import Call, Name, Node
from featreport.formula.values import Factor, Value, as_factor
from featreport.rcheck.printed.causes.evidence import Evidence
from featreport.rcheck.printed.causes.port import Change, Edit, quoted
from featreport.rcheck.printed.names import plain

_MOST_PERMUTED_LEVELS = 4
_MOST_LEVELS = 60
_RECODINGS = ("relevel", "C", "as.factor", "as.ordered")


class _Variable:
    """One of our predictors, and what it is before the formula recodes it."""

    def __init__(self, evidence: Evidence, label: str) -> None:
        frame = evidence.fit.frame
        self.name, self.value = plain(label), frame.values[label]
        self.suffixes = evidence.suffixes.get(label, [])
        self.node = _uncoded(frame.terms.variables[label])
        self.text = deparse(self.node, exact=True)
        evaluator = Evaluator(frame.data, frame.options.functions, frame.state)
        self.source: Value = evaluator.variable(self.node)
        self.columns = {
            suffix
            for coding in evidence.fit.design.codings
            for part in coding
            if part.label == label and part.contrast and isinstance(self.value, Factor)
            for suffix in part.contrast.suffixes(self.value.levels)
        } or set(evidence.fit.classes[1:] if label == frame.terms.response else ())

    @property
    def is_factor(self) -> bool:
        return isinstance(self.value, Factor)

    @property
    def levels(self) -> Sequence[str]:
        if isinstance(self.value, Factor):
            return self.value.levels
        is_few = isinstance(self.value, np.ndarray) and len(np.unique(self.value)) <= _MOST_LEVELS
        return as_factor(self.value).levels if is_few else ()

    @property
    def as_factor(self) -> str:
        return self.text if isinstance(self.source, Factor) else f"factor({self.text})"

    def in_order(self, levels: Sequence[str], ordered: bool = False) -> str:
        if ordered and tuple(levels) == tuple(self.levels):
            return f"ordered({self.text})"
        is_ordered = isinstance(self.source, Factor) and self.source.ordered
        kind = f", ordered = {str(ordered).upper()}" if ordered or is_ordered else ""
        return f"factor({self.text}, levels = c({', '.join(map(quote_text, levels))}){kind})"

    def with_baseline(self, level: str) -> str:
        source = self.source
        if isinstance(source, Factor) and (source.ordered or source.contrast):
            return self.in_order([level, *(each for each in self.levels if each != level)])
        if level == as_factor(source).levels[0]:
            return self.as_factor
        return f"relevel({self.as_factor}, {quote_text(level)})"

    def change(self, reason: str, written: str) -> Change:
        if not self.is_factor:
            reason = f"R has {self.name} as a factor, and you have it as a number. {reason}".strip()
        return Change(self.name, reason, variable=written)


def _uncoded(node: Node) -> Node:
    while isinstance(node, Call) and node.arguments and node.keywords[0] is None:
        keeps_labels = set(node.keywords[1:]) <= {"levels", "ordered"}
        if not (
            node.function in _RECODINGS or (node.function in ("factor", "ordered") and keeps_labels)
        ):
            break
        node = node.arguments[0]
    return node


def _variables(evidence: Evidence) -> Iterator[_Variable]:
    terms = evidence.fit.frame.terms
    # A multinomial model's response has a baseline too.
    for label in (
        *([terms.response] if evidence.main.classes and evidence.fit.classes else []),
        *terms.predictors,
    ):
        if isinstance(evidence.fit.frame.values[label], Factor | np.ndarray):
            yield _Variable(evidence, label)


def coding_shown(evidence: Evidence) -> Iterator[Change]:
    """What the names of R's coefficients give away."""
    for variable in _variables(evidence):
        theirs, name = variable.suffixes, variable.name
        if set(theirs) in (set(), variable.columns or {""}):
            continue
        levels = variable.levels
        absent = [level for level in levels if level not in theirs]
        unknown = [suffix for suffix in theirs if suffix not in levels]
        if theirs == [""]:
            reason = f"R has {name} as a number, and you have it as a factor."
            yield Change(name, reason, variable=_as_number(variable))
        elif filled := _missing_as_level(evidence, variable, absent, unknown):
            yield filled
        elif theirs[0] == ".L":
            yield variable.change(_ordered_reason(name), variable.in_order(levels, ordered=True))
        elif len(absent) == 1 and not unknown:
            reason = f'R\'s baseline of {name} is "{absent[0]}", and yours is "{levels[0]}".'
            if not variable.is_factor:
                reason = f'Its baseline is "{absent[0]}".' if absent[0] != levels[0] else ""
            elif not variable.columns <= set(levels):
                reason = f'R compares each level of {name} with "{absent[0]}", and you do not.'
            # Sum and Helmert contrasts number their columns, which levels 1, 2, 3 look like.
            change = variable.change(reason, variable.with_baseline(absent[0]))
            yield replace(change, is_plain=theirs != _numbers(len(levels)))
        elif not variable.is_factor and len(levels) > 2:
            is_plain = not unknown or len(theirs) == len(levels) - 1
            yield replace(variable.change("", variable.as_factor), is_plain=is_plain)


def _ordered_reason(name: str) -> str:
    return f"R has {name} as an ordered factor, which gets polynomial contrasts."


def _as_number(variable: _Variable) -> str:
    if not isinstance(variable.source, Factor):
        return variable.text
    is_numeric = pd.to_numeric(pd.Series(variable.levels), errors="coerce").notna().all()
    return f"as.numeric({'as.character' if is_numeric else 'factor'}({variable.text}))"


def _missing_as_level(
    evidence: Evidence, variable: _Variable, absent: list[str], unknown: list[str]
) -> Change | None:
    """pandas reads "None" as missing, and `read.csv` reads an empty cell as a level."""
    node, frame = variable.node, evidence.fit.frame
    if not (isinstance(node, Name) and isinstance(variable.source, Factor)):
        return None
    lacks_one = len(variable.suffixes) == len(variable.levels) and len(absent) == len(unknown) < 2
    if not (lacks_one and node.name in frame.dropped.by_variable):
        return None
    column, label = node.name, unknown[0] if unknown else ""
    levels = [*(absent or [label]), *variable.suffixes]
    which = f'"{label}"' if label else 'its baseline (such as "" or "None")'
    reason = f"Where your {variable.name} is missing, R has a level: {which}."
    cells = f"data[{quoted(column)}]"
    edit = Edit(
        f"{cells} = {cells}.astype(object).fillna({quoted(label)})",
        lambda data: data.assign(**{column: data[column].astype(object).fillna(label)}),
    )
    return Change(variable.name, reason, variable=variable.in_order(levels), edit=edit)


def coding_guesses(evidence: Evidence) -> Iterator[list[Change]]:
    """What the names leave open: which contrasts, and the order behind labels that we lack."""
    variables = [each for each in _variables(evidence) if 1 < len(each.levels) <= _MOST_LEVELS]
    numbered = [each for each in variables if each.suffixes == _numbers(len(each.levels))]
    for kind in ("sum", "helmert") if len(numbered) > 1 else ():  # options(contrasts = ...)
        yield [_with_contrasts(each, kind, each.levels) for each in numbered]
    for variable in variables:
        theirs, levels, name = variable.suffixes, variable.levels, variable.name
        if not theirs and not variable.is_factor and not evidence.suffixes:
            yield [variable.change("", variable.as_factor)]  # tests of terms name no levels
        elif not theirs and not evidence.suffixes:
            reason = f"R has {name} as a number, and you have it as a factor."
            yield [Change(name, reason, variable=_as_number(variable))]
        if len(theirs) != len(levels) - 1 or theirs == [""]:
            continue
        for order in _orders(variable):
            listed = ", ".join(order)
            if variable in numbered:
                yield from ([_with_contrasts(variable, k, order)] for k in ("sum", "helmert"))
            if theirs == Contrast("poly").suffixes(levels):
                reason = f"{_ordered_reason(name)} Its levels run {listed}."
                yield [variable.change(reason, variable.in_order(order, ordered=True))]
            elif set(theirs).isdisjoint(levels):
                pairs = ", ".join(f"{a} is {b}" for a, b in zip(order[1:], theirs, strict=True))
                reason = f'R\'s baseline of {name} is your "{order[0]}"; {pairs}.'
                yield [variable.change(reason, variable.in_order(order))]


def _numbers(levels: int) -> list[str]:
    return [str(number) for number in range(1, levels)]


def _with_contrasts(variable: _Variable, kind: str, order: Sequence[str]) -> Change:
    reason, factor = f"R gives {variable.name} the contrasts contr.{kind}.", variable.as_factor
    if tuple(order) != tuple(as_factor(variable.source).without_unused_levels().levels):
        reason, factor = f"{reason} Its levels run {', '.join(order)}.", variable.in_order(order)
    return variable.change(reason, f"C({factor}, contr.{kind})")


def _orders(variable: _Variable) -> Iterator[Sequence[str]]:
    source = as_factor(variable.source)
    levels = [level for level in source.levels if level in variable.levels]
    if len(levels) <= _MOST_PERMUTED_LEVELS:
        yield from permutations(levels)
        return
    yield from ([first, *(level for level in levels if level != first)] for first in levels)
    met = (source.levels[code] for code in pd.unique(source.codes) if code >= 0)
    yield [level for level in met if level in levels]
