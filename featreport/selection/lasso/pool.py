"""What `lasso` chooses among: a formula's terms, or its design's columns."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featreport.core.arrays import Bools, Ints
from featreport.core.errors import FeatreportError
from featreport.core.inputs import TermList
from featreport.formula.design.coding import code_terms
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design, matrix_of
from featreport.formula.language.terms import Term
from featreport.numerics.penalised import UNPENALISED, Path
from featreport.selection.predictors import included
from featreport.selection.subsets.candidates import terms_of_columns


@dataclass(frozen=True, eq=False)
class Pool:
    """Columns are those of the design, without its intercept."""

    frame: ModelFrame
    by_term: bool
    names: tuple[str, ...]  # of the columns
    terms: Ints  # the position of each column's term
    forced: Bools  # of the candidates

    @classmethod
    def of(
        cls,
        frame: ModelFrame,
        by_term: bool,
        names: tuple[str, ...],
        terms: Ints,
        include: TermList | None,
    ) -> Pool:
        if not names:
            raise FeatreportError("The formula has no terms to choose among.")
        count = len(frame.terms.terms) if by_term else len(names)
        pool = cls(frame, by_term, names, terms, np.zeros(count, bool))
        named = included(frame, include, pool.labels, np.arange(count) if by_term else terms)
        return replace(pool, forced=pool._with_margins(named[None])[0])

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.frame.terms.labels) if self.by_term else self.names

    @property
    def owners(self) -> Ints:
        """Each column's candidate."""
        return self.terms if self.by_term else np.arange(len(self.names))

    @property
    def groups(self) -> Ints:
        return np.where(self.forced[self.owners], UNPENALISED, self.owners)

    def terms_of(self, candidates: Ints | Bools) -> Ints:
        """Their terms' positions in the formula."""
        return np.unique((np.arange(len(self.forced)) if self.by_term else self.terms)[candidates])

    def members(self, path: Path) -> Bools:
        """For each lambda, whether its model holds each candidate."""
        held = np.tile(self.forced, (len(path.lambdas), 1))
        steps, places = np.nonzero(path.coef)
        held[steps, self.owners[path.columns[places]]] = True
        return self._with_margins(held)

    def _with_margins(self, held: Bools) -> Bools:
        """An interaction brings those of the formula's terms that it contains."""
        terms = self.frame.terms.terms
        if not self.by_term or len(terms[-1].variables) == 1:  # they are in order of degree
            return held
        keys = [term.key for term in terms]
        for at in np.flatnonzero(held.any(axis=0)):
            lower = keys[: bisect_left(keys, len(keys[at]), key=len)]
            margins = [other for other, key in enumerate(lower) if key < keys[at]]
            held[:, margins] |= held[:, [at]]
        return held

    def part(self, columns: Ints) -> tuple[ModelFrame, Design, Ints]:
        """The terms of these columns, coded as in the whole design; and the columns' places."""
        whole, skipped = self.frame.terms, int(self.frame.terms.intercept)
        positions, codings = np.unique(self.terms[columns]), code_terms(self.frame)
        codings = (*codings[:skipped], *(codings[at + skipped] for at in positions))
        terms = replace(whole, terms=tuple(whole.terms[at] for at in positions))
        own = np.flatnonzero(np.isin(self.terms, positions))
        design = Design(
            matrix_of(self.frame, codings),
            (*self.intercept, *(self.names[column] for column in own)),
            np.append(np.zeros(skipped, int), positions.searchsorted(self.terms[own]) + 1),
            codings,
        )
        return replace(self.frame, terms=terms), design, own.searchsorted(columns) + skipped

    @property
    def intercept(self) -> tuple[str, ...]:
        """Its column's name, if there is one."""
        return ("(Intercept)",) if self.frame.terms.intercept else ()

    def as_terms(self, chosen: Ints) -> tuple[ModelFrame, tuple[Term, ...]]:
        """Terms that spell these candidates, and a frame that has their variables."""
        whole = self.frame.terms
        if self.by_term:
            return self.frame, tuple(whole.terms[at] for at in chosen)
        wider, terms = terms_of_columns(*self.part(chosen))
        return replace(wider, terms=replace(wider.terms, terms=whole.terms)), terms
