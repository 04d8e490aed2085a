"""What each coefficient is of: its term, its level, and whether it compares two conditions."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from featreport.core.arrays import Bools
from featreport.formula.design.coding import Coding, TermCoding, column_names, term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.levels import has_ids
from featreport.formula.language.syntax import Call, Name, Node, names_in, walk
from featreport.formula.values import Factor
from featreport.models.fit import Fit

INTERCEPT = "(Intercept)"
_MOST_ROWS = 500
_BASES = {"poly", "polym", "ns", "bs"}
_MAKE_FACTORS = {"factor", "as.factor", "C", "relevel", "ordered", "as.ordered", "droplevels"}
_TRENDS = {".L": "linear", ".Q": "quadratic", ".C": "cubic"}


@dataclass(frozen=True)
class Row:
    """`hp:wt` and `wt:hp` have the same keys, so that models share the row."""

    term_key: frozenset[str]
    key: frozenset[tuple[str, str]]
    term: str  # R's label
    aliases: tuple[str, ...]  # other names by which the user may mean the term
    name: str  # R's, of the coefficient
    heading: str  # the term as the reader sees it
    level: str  # empty if the term has this row alone
    column: int | None  # in the design; None for a baseline
    size: int = 0  # the rows that its term has, if only the first few were made
    has_ids: bool = False


def rows_of(fit: Fit, labels: Mapping[str, str], whole: bool = False) -> Iterator[Row]:
    """In the design's order, with each factor's baseline in its place.

    Unless `whole`, a vast term, which a table will fold into one line, gives only its first rows.
    """
    frame, start = fit.frame, 0
    for coding in fit.design.codings:
        parts = [part.label for part in coding]
        term = ":".join(parts) or INTERCEPT
        plain = ":".join(_plain(frame.terms.variables[part], part) for part in parts) or term
        headings = (heading_of(frame.terms.variables[part], part, labels) for part in parts)
        heading = labels.get(term) or " × ".join(headings)
        width, most = term_width(coding), None if whole else _MOST_ROWS
        is_private = has_ids(coding)
        crossed = product(*(_levels(frame, part) for part in reversed(coding)))
        pieces = [piece[::-1] for piece in islice(crossed, most)]
        columns: list[int | None] = list(range(start, start := start + width)[:most])
        size = width + bool(_baseline(frame, coding)) if len(columns) < width else 0
        if baseline := _baseline(frame, coding):
            pieces.insert(baseline[0], (baseline[1],))
            columns.insert(baseline[0], None)
        for piece, column in zip(pieces, columns, strict=True):
            name = ":".join(name for name, _ in piece) or INTERCEPT
            level = " × ".join(labels.get(name, text) for name, text in piece if text)
            key = frozenset((part, text) for part, (_, text) in zip(parts, piece, strict=True))
            level = labels.get(name, level) if level else ""
            names = term, (plain,), name, heading or term, level
            yield Row(frozenset(parts), key, *names, column, size, is_private)


def readable_names(fit: Fit) -> list[str]:
    """R's, but with a level's name where R has only a column's number in a matrix of dummies."""
    names = list(fit.design.columns)
    parts = (part for coding in fit.design.codings for part in coding if part.contrast)
    if odd := {
        p.label
        for p in parts
        if p.contrast and p.contrast.rows and p.contrast.baseline(p.size) is not None
    }:
        for row in rows_of(fit, {}):
            if row.column is not None and row.term_key & odd:
                names[row.column] = f"{row.heading} {row.level}"
    classes = fit.classes[1:] if fit.response.equations > 1 else ()
    return [f"{each}:{name}" for each in classes for name in names] or names


def _plain(node: Node, label: str) -> str:
    """`factor(race)` is race to a reader."""
    while isinstance(node, Call) and node.function in _MAKE_FACTORS and node.arguments:
        node = node.arguments[0]
    return node.name if isinstance(node, Name) else label


def heading_of(node: Node, label: str, labels: Mapping[str, str]) -> str:
    """A variable as the reader sees it."""
    plain = _plain(node, label)
    if label in labels or plain != label or not isinstance(node, Call):
        return labels.get(label) or labels.get(plain, plain)
    inner = node.arguments[0] if len(node.arguments) == 1 else None
    if isinstance(inner, Name) and inner.name in labels:
        return f"{node.function}({labels[inner.name]})"
    return label


def _levels(frame: ModelFrame, part: Coding) -> list[tuple[str, str]]:
    """For each of a variable's columns, R's name and the reader's."""
    names = column_names((part,), frame.values)
    texts = [name.removeprefix(part.label) for name in names]
    factor = frame.values[part.label]
    if not part.contrast or not isinstance(factor, Factor):
        return list(zip(names, texts, strict=True))
    if (marked := part.contrast.marked_levels(part.size)) is not None:
        texts = [factor.levels[level] or '""' for level in marked]
    elif part.contrast.kind == "poly":
        texts = [_TRENDS.get(text, f"degree {text[1:]}") for text in texts]
    else:
        texts = [f"contrast {text}" for text in texts]  # or its numbers would pass for levels
    return list(zip(names, texts, strict=True))


def _baseline(frame: ModelFrame, coding: TermCoding) -> tuple[int, tuple[str, str]] | None:
    if len(coding) != 1 or not (contrast := coding[0].contrast):
        return None
    factor, at = frame.values[coding[0].label], contrast.baseline(coding[0].size)
    if not isinstance(factor, Factor) or at is None:
        return None
    return at, (coding[0].label + factor.levels[at], factor.levels[at] or '""')


def compares_conditions(fit: Fit) -> Bools:
    """For each column, whether its coefficient compares two sets of conditions.

    That takes a main effect which can change alone: a plain number, or a level against a baseline.
    """
    variables = fit.frame.terms.variables
    sources = Counter(frozenset(names_in(variables[label])) for label in fit.frame.terms.predictors)

    def compares(part: Coding) -> bool:
        node = variables[part.label]
        if part.contrast:
            return part.contrast.baseline(part.size) is not None
        functions = {
            each.function.rpartition("::")[2] for each in walk(node) if isinstance(each, Call)
        }
        return not functions & _BASES and sources[frozenset(names_in(node))] == 1

    terms = [len(coding) == 1 and compares(coding[0]) for coding in fit.design.codings]
    widths = [term_width(coding) for coding in fit.design.codings]
    return np.repeat(terms, widths).astype(bool)
