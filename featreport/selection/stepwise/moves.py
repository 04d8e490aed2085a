"""The fits behind each round of `step`: the current model, and it with each term out or in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.formula.design.coding import TermCoding, code_terms, term_width
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design, matrix_of
from featreport.formula.language.terms import Term, Terms
from featreport.models.fit import Fit
from featreport.models.kinds.response import Response
from featreport.models.submodels import Submodel

# Up to this many rows, fitting each glm alone as R does is quick, and gives R's very digits.
_MOST_ROWS_FITTED_ALONE = 500


class Moves(NamedTuple):
    """The unchanged model comes first, then one for each term."""

    deviances: Floats
    ranks: Ints


class Mover:
    """Fits any model within a frame's formula, all from one matrix.

    How a factor is coded depends on the other terms, so the matrix holds each coding met so far.
    """

    def __init__(self, frame: ModelFrame, response: Response, like: Fit | None) -> None:
        """`like` is a fit of this very frame, whose matrix and factor need not be made again."""
        self._frame, self.response = frame, response
        design = like.design if like else build_design(frame)
        self._codings, self._matrix = list(design.codings), design.matrix
        self.overlooked: dict[str, None] = {}  # see `_relabelled`
        self._adopt(like)
        self.full_columns = np.arange(len(design.columns))

    def _adopt(self, whole: Fit | None = None) -> None:
        self.models = self.response.kind.submodels(self.response, self._matrix, whole)
        self.models.may_share = len(self._frame) > _MOST_ROWS_FITTED_ALONE
        self._spans, start = {}, 0
        for coding in self._codings:
            self._spans[frozenset(coding)] = np.arange(start, start := start + term_width(coding))

    def _columns(self, terms: Sequence[Term]) -> dict[frozenset[str], Ints]:
        """Each term's columns in the model of just these terms. The intercept's key is empty."""
        frame = replace(self._frame, terms=replace(self._frame.terms, terms=tuple(terms)))
        codings: Sequence[TermCoding] = code_terms(frame)
        spans = [self._spans.get(frozenset(coding)) for coding in codings]
        if new := [coding for coding, span in zip(codings, spans, strict=True) if span is None]:
            self._codings += new
            self._matrix = np.hstack([self._matrix, matrix_of(frame, tuple(new))])
            self._adopt()
            return self._columns(terms)
        intercept = [frozenset[str]()] if frame.terms.intercept else []
        keys = intercept + [term.key for term in terms]
        return dict(zip(keys, spans, strict=True))  # type: ignore[arg-type]

    def visit(self, terms: Terms) -> Submodel:
        """Fit a model, and make it the current one."""
        self._terms, self._own = terms, self._columns(terms.terms)
        self._current = self.models.move_to(_joined(*self._own.values()))
        return self._current

    def drops(self, terms: Sequence[Term]) -> Moves:
        """As R's `drop1`, which removes a term's columns and recodes nothing."""
        base, groups = self._current, [self._own[term.key] for term in terms]
        return _moves(base, *self.models.drop_each(base, groups))

    def adds(self, terms: Sequence[Term], *, by_label: bool = True) -> Moves:
        """As R's `add1`, which codes the model with all these terms in it at once.

        `by_label` also follows R in overlooking the terms that `_relabelled` names.
        """
        everyone = sorted([*self._terms.terms, *terms], key=lambda term: len(term.variables))
        own, base = self._columns(everyone), self._current
        lost = _relabelled(self._terms, terms) if by_label else {}
        self.overlooked |= dict.fromkeys(lost.values())
        kept = _joined(*(own[key] for key in self._own if key not in lost))
        groups = [own[term.key] for term in terms]
        if not np.array_equal(np.sort(kept), np.sort(base.columns)):
            base = self.models.fit(kept)
        return _moves(base, *self.models.add_each(base, groups))


def moved(model: Terms, sign: str, term: Term, scope: Terms) -> Terms:
    """As R's `update(model, ~ . + term)`, which orders variables by their first appearance."""
    if sign == "-":
        return model.keep(other for other in model.terms if other is not term)
    new = {label: scope.variables[label] for label in term.variables}
    widened = replace(model, variables={**model.variables, **new})
    added = Term(tuple(label for label in widened.variables if label in new))
    return widened.keep(sorted([*model.terms, added], key=lambda other: len(other.variables)))


def _relabelled(model: Terms, added: Sequence[Term]) -> dict[frozenset[str], str]:
    """The interactions whose label changes when R writes the formula out with the added terms.

    R's `add1` looks for the model's terms by label, so it leaves these out of all its fits.
    """
    interactions = [term for term in model.terms if len(term.variables) > 1]
    if not interactions:
        return {}
    written = _positions([*model.variables, *(name for term in added for name in term.variables)])
    rewritten = _positions(
        name
        for term in sorted([*model.terms, *added], key=lambda term: len(term.variables))
        for name in sorted(term.variables, key=written.__getitem__)
    )
    return {
        term.key: term.label
        for term in interactions
        if sorted(term.variables, key=rewritten.__getitem__) != list(term.variables)
    }


def _positions(names: Iterable[str]) -> dict[str, int]:
    return {name: at for at, name in enumerate(dict.fromkeys(names))}


def _joined(*groups: Ints) -> Ints:
    return np.concatenate([np.zeros(0, np.intp), *groups])


def _moves(base: Submodel, deviances: Floats, ranks: Ints) -> Moves:
    return Moves(np.append(base.deviance, deviances), np.append(base.rank, ranks))
