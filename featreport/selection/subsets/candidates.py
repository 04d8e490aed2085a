"""What `best_subsets` chooses among: a formula's terms, or its design's columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.inputs import TermList
from featreport.formula.design.coding import Coding, code_terms, term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design, build_design, matrix_of
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import (
    Call,
    Chain,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    joined,
)
from featreport.formula.language.terms import Term
from featreport.formula.values import Factor, Matrix
from featreport.selection.predictors import included
from featreport.selection.subsets.limits import check_count


@dataclass(frozen=True, eq=False)
class Candidates:
    labels: tuple[str, ...]
    matrix: Floats
    owners: Ints  # each column's candidate, or -1 for the intercept
    needs: Bools  # needs[u, v]: marginality allows u only with v
    terms: Ints  # the position of each candidate's term
    design: Design


def column_candidates(frame: ModelFrame) -> Candidates:
    design, skipped = build_design(frame), int(frame.terms.intercept)
    count = len(design.columns) - skipped
    check_count(count)
    owners, needs = np.arange(-skipped, count), np.zeros((count, count), bool)
    terms = design.assign[skipped:] - 1
    return Candidates(design.columns[skipped:], design.matrix, owners, needs, terms, design)


def term_candidates(frame: ModelFrame) -> Candidates:
    """Columns such that those of any subset of terms span the model of that subset's formula.

    A factor may have contrasts in the full model only because of a term that a subset lacks, as in
    `0 + a + b`. So each term is coded as in the smallest model that can hold it.
    """
    check_count(len(frame.terms.terms))
    terms, design, skipped = frame.terms.terms, build_design(frame), int(frame.terms.intercept)
    keys, codings = [term.key for term in terms], list(design.codings)
    needs = np.zeros((len(terms), len(terms)), bool)
    for at, term in enumerate(terms):
        if len(term.variables) > 1:
            needs[at, :at] = [key < keys[at] for key in keys[:at]]
        if (len(term.variables) > 1 or not skipped) and _factors(frame, term.variables):
            _check_nested(frame, term, keys[:at])
            smallest = (*(terms[other] for other in needs[at].nonzero()[0]), term)
            within = replace(frame, terms=replace(frame.terms, terms=smallest))
            codings[at + skipped] = code_terms(within)[-1]
    same = tuple(codings) == design.codings
    matrix = design.matrix if same else matrix_of(frame, tuple(codings))
    owners = np.arange(-skipped, len(terms)).repeat([term_width(coding) for coding in codings])
    return Candidates(
        tuple(frame.terms.labels), matrix, owners, needs, np.arange(len(terms)), design
    )


def _factors(frame: ModelFrame, labels: Iterable[str]) -> list[str]:
    return [label for label in labels if isinstance(frame.values[label], Factor)]


def _check_nested(frame: ModelFrame, term: Term, earlier: Sequence[frozenset[str]]) -> None:
    """In `x:z + x:a`, R codes `a` as though `x` were there, but only while `x:z` is."""
    for factor in _factors(frame, term.variables):
        rest = term.key - {factor}
        if rest and rest not in earlier:
            for other in earlier:
                if rest < other and not _factors(frame, other - rest):
                    margin = ":".join(label for label in term.variables if label != factor)
                    raise FeatreportError(
                        f"The columns of {term.label} depend on which other terms are present, so "
                        f"the subsets are not nested in the full model. Add {margin} to the "
                        'formula, or use unit="column".'
                    )


def forced_candidates(frame: ModelFrame, candidates: Candidates, include: TermList | None) -> Bools:
    """Those that `include` names, and any that marginality requires with them."""
    forced = included(frame, include, candidates.labels, candidates.terms)
    return forced | candidates.needs[forced].any(axis=0)


def terms_of_columns(
    frame: ModelFrame, design: Design, columns: Ints
) -> tuple[ModelFrame, tuple[Term, ...]]:
    """Terms that give just these columns of the design, and the frame with any new variables."""
    terms, variables, values = [], dict(frame.terms.variables), dict(frame.values)
    for at, term in enumerate(frame.terms.terms):
        own = (design.assign == at + 1).nonzero()[0]
        wanted = np.isin(own, columns)
        plain = len(term.variables) == 1 and frame.terms.intercept
        if wanted.all() and (plain or not _factors(frame, term.variables)):
            terms.append(term)
        elif wanted.any():
            parts = [
                _expressions(frame, part) for part in design.codings[at + frame.terms.intercept]
            ]
            for column, keep, pieces in zip(own, wanted, product(*reversed(parts)), strict=True):
                if keep:
                    known = [piece for piece in reversed(pieces) if piece is not None]
                    node: Node = Name(design.columns[column])
                    if len(known) == len(pieces):
                        node = Call("as.numeric", (joined("*", known),), (None,))
                    label = deparse(node)
                    variables[label], values[label] = node, design.matrix[:, column]
                    terms.append(Term((label,)))
    wider = replace(frame, terms=replace(frame.terms, variables=variables), values=values)
    return wider, tuple(terms)


def _expressions(frame: ModelFrame, part: Coding) -> list[Node | None]:
    """An expression for each of a variable's columns. A spline's or polynomial's have none."""
    node, value = frame.terms.variables[part.label], frame.values[part.label]
    if isinstance(value, Matrix):
        return [None] * part.width
    if not isinstance(value, Factor) or part.contrast is None:
        return [node]
    tests = [joined("==", [node, Text(level)]) for level in value.levels]
    return [
        joined(
            "+",
            [_times(code, test) for code, test in zip(codes, tests, strict=True) if code]
            or [Number(0)],
        )
        for codes in part.contrast.matrix(part.size).T.tolist()
    ]


def _times(code: float, test: Node) -> Node:
    size: Node = Number(abs(code))
    return (
        test if code == 1 else Chain((Prefix("-", size) if code < 0 else size, Group(test)), ("*",))
    )
