"""All the subsets that a search chose among, as members of an average."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design
from featreport.formula.design.new_data import code_new_rows, own_rows
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame
from featreport.models.kinds.kind import Kind
from featreport.models.many_levels import cautions_of_levels
from featreport.models.submodels import Submodels
from featreport.numerics.distributions import ratio
from featreport.numerics.linear.least_squares import Solution, solve_columns
from featreport.numerics.subsets.leaders import Units
from featreport.selection.averaging.members import Members, Predictions, Request
from featreport.selection.subsets.candidates import column_candidates, term_candidates
from featreport.selection.subsets.every_subset import allowed_subsets, by_projection
from featreport.selection.subsets.result import BestSubsets

MOST_LEAST_SQUARES, _MOST_COEFFICIENTS = 2**18, 2**24
MOST_ITERATED, _MOST_ITERATED_ROWS = 2**14, 2**26
_BATCH_CELLS = 2**21


class _Solved(NamedTuple):
    solution: Solution
    estimates: Floats  # 0 where aliased
    dispersion: float
    loglik: float


class _Figures(NamedTuple):
    coefs: Floats
    variances: Floats
    loglik: Floats
    ranks: Ints


def members_of_subsets(search: BestSubsets) -> Members:
    (models, units, scoring), frame = search.space, search.frame
    response, by_term = models.response, search.unit == "term"
    candidates = term_candidates(frame) if by_term else column_candidates(frame)
    if candidates.matrix is not candidates.design.matrix:
        raise FeatreportError(
            "A factor's columns depend on which other terms are present, so its coefficients "
            "cannot be averaged. Give the formula an intercept, and interactions their parts."
        )
    subsets = _Subsets(frame, candidates.design, models, units)
    held = subsets.held
    full = None if response.family.is_linear else fit_frame(frame, search.kind, quiet=True)
    if full and full.is_separated:
        raise FeatreportError(
            "The model with every term predicts some rows perfectly, so some estimates are really "
            "infinite, and so is any average of them. Merge or drop what separates those rows."
        )
    figures = subsets.figures()
    optional = ~np.isin(search.candidates, search.include)
    everything = np.ones((len(held), len(optional)), bool)
    everything[:, optional] = held
    keys = [term.key for term in frame.terms.terms] if by_term else []
    is_aliased = figures.ranks < held @ units.widths + len(units.columns(()))
    return Members(
        frame=frame,
        dropped=frame.dropped,
        response=response,
        columns=candidates.design.columns,
        terms=search.candidates,
        held=everything,
        names=None,
        coefs=figures.coefs,
        variances=figures.variances,
        is_own_variance=np.ones(len(held), bool),
        loglik=figures.loglik,
        parameters=response.kind.parameters(figures.ranks),
        df_residual=response.nobs - figures.ranks,
        counts=scoring.full if response.family.has_quasi_form else None,
        predict=partial(subsets.predict, figures.coefs),
        cautions=tuple(cautions_of_levels(full)) if full else (),
        term_keys=tuple(keys),
        is_aliased=is_aliased,
        fits_of=partial(_fit_of_all, frame, search.kind, everything if by_term else None),
    )


def _fit_of_all(frame: ModelFrame, kind: Kind, held: Bools | None, numbers: Ints) -> list[Fit]:
    if held is not None:
        terms = compress(frame.terms.terms, held[numbers].any(axis=0))
        frame = frame.with_terms(frame.terms.keep(terms))
    return [fit_frame(frame, kind, quiet=True)]


@dataclass(frozen=True, eq=False)
class _Subsets:
    frame: ModelFrame
    design: Design
    models: Submodels
    units: Units

    @cached_property
    def held(self) -> Bools:
        rows, columns = self.models.matrix.shape
        most = min(MOST_LEAST_SQUARES, _MOST_COEFFICIENTS // max(columns, 1))
        if not self.models.least_squares:
            most = min(MOST_ITERATED, _MOST_ITERATED_ROWS // rows, most)
        if (held := allowed_subsets(self.units, most)) is None:
            raise FeatreportError(
                f"There are too many subsets to average: for this model the limit is {most:,}. "
                "Search with fewer terms, with max_size, or with some terms in include."
            )
        return held

    def figures(self) -> _Figures:
        models, response = self.models, self.models.response
        with models.threads():
            factor = models.least_squares
            every = by_projection(factor, self.units, estimates=True) if factor else None
            if every is None or every.coefs is None or every.unscaled_variances is None:
                return self._one_by_one()
        self._check_noise(every.deviances.min())
        noise = ratio(every.deviances, response.nobs - every.ranks)
        loglik = response.kind.log_likelihood(response, every.deviances)
        return _Figures(every.coefs, every.unscaled_variances * noise[:, None], loglik, every.ranks)

    def _check_noise(self, deviance: float) -> None:
        response = self.models.response
        if response.family.estimates_dispersion and deviance <= response.exact_deviance:
            raise FeatreportError(
                "Some subsets fit exactly, so they cannot be weighed. Search with a smaller "
                "max_size, or without the terms that determine the response."
            )

    def _one_by_one(self) -> _Figures:
        count = len(self.held)
        coefs, variances = np.zeros((2, count, self.models.matrix.shape[1]))
        loglik, ranks = np.zeros(count), np.zeros(count, np.intp)
        with progress_bar("Fitting subsets", count) as bar:
            for number in range(count):
                columns = self._columns(number)
                solution, coefs[number, columns], dispersion, loglik[number] = self._solve(columns)
                own = solution.unscaled_covariance.diagonal() * dispersion
                variances[number, columns[solution.kept]], ranks[number] = own, solution.rank
                bar.update()
        return _Figures(coefs, variances, loglik, ranks)

    def _columns(self, number: int) -> Ints:
        return self.units.columns(np.flatnonzero(self.held[number]).tolist())

    def _solve(self, columns: Ints) -> _Solved:
        """A glm starts from R's values, on which its standard errors depend a little."""
        response, kind = self.models.response, self.models.response.kind
        if factor := self.models.least_squares:
            solution = solve_columns(factor.factor, columns, factor.tolerance)
            self._check_noise(solution.rss)
            noise = solution.rss / (response.nobs - solution.rank)
            return _Solved(
                solution, solution.coef, noise, float(kind.log_likelihood(response, solution.rss))
            )
        found = kind.solve(response, self.models.matrix[:, columns])
        self._check_noise(found.deviance)
        if not found.converged:
            raise FeatreportError("The fit of a subset did not converge, so it cannot be weighed.")
        loglik = float(kind.log_likelihood(found.response, found.common_deviance, found.mu))
        return _Solved(found.solution, np.nan_to_num(found.estimates), found.dispersion, loglik)

    def predict(self, coefs: Floats, numbers: Ints, request: Request) -> Predictions:
        frame, family = self.frame, self.models.response.family
        if request.new is not None:
            rows = code_new_rows(frame, self.design.codings, request.new, request.offset)
        elif request.offset is None:
            rows = own_rows(frame, self.design.matrix)
        else:
            raise FeatreportError("offset= goes with new data.")

        def padded(values: Floats) -> Floats:
            full = np.full((len(values), len(rows.index)), np.nan)
            full[:, rows.complete] = values
            return full

        def batches() -> Iterator[tuple[Ints, Floats, Floats | None]]:
            size = max(1, _BATCH_CELLS // max(len(rows.index), 1))
            for batch in np.split(numbers, range(size, len(numbers), size)):
                eta = coefs[batch] @ rows.matrix.T + (0 if rows.offset is None else rows.offset)
                values, variances = family.mean(eta) if request.is_mean else eta, None
                if request.with_variances:
                    variances = np.array([self._variances(one, rows.matrix) for one in batch])
                    variances *= family.slope(eta, values) ** 2 if request.is_mean else 1
                yield batch, padded(values), None if variances is None else padded(variances)

        return Predictions(rows.index, batches())

    def _variances(self, number: int, matrix: Floats) -> Floats:
        solved = self._solve(columns := self._columns(number))
        return solved.solution.quadratic_forms(matrix[:, columns]) * solved.dispersion
