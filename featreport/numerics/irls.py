"""Iteratively reweighted least squares, with R's stopping rule and step-halving."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.numerics.blocks import map_blocks
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.regression import regress
from featreport.numerics.linear.least_squares import Solution

_BLOCK_ROWS = 2**15


class Distribution(Protocol):
    """What the iteration needs of a family and its link."""

    def mean(self, eta: Floats) -> Floats: ...
    def slope(self, eta: Floats, mu: Floats) -> Floats: ...
    def variance(self, mu: Floats) -> Floats: ...
    def deviance(self, y: Floats, mu: Floats, weights: Floats | None) -> float: ...
    def is_valid(self, eta: Floats, mu: Floats) -> bool: ...


@dataclass(frozen=True)
class Control:
    epsilon: float = 1e-8
    maxit: int = 25

    @property
    def tol(self) -> float:
        """The tolerance for aliased columns."""
        return min(1e-7, self.epsilon / 1000)


@dataclass(frozen=True, eq=False)
class Iterate:
    """The fit at one linear predictor, and the regression that leads on from it."""

    eta: Floats  # with the offset
    mu: Floats
    deviance: float  # NaN where the family does not allow `mu`
    working_response: Floats
    working_weights: Floats


@dataclass(frozen=True, eq=False)
class IrlsFit:
    coef: Floats  # 0 for an aliased column
    eta: Floats
    mu: Floats
    deviance: float
    # As in R, these two belong to the last regression, made before the last update of `mu`.
    solution: Solution
    working_weights: Floats
    previous_mu: Floats
    iterations: int
    converged: bool
    halved: bool  # whether a step had to be shortened to stay valid


@dataclass(frozen=True, eq=False)
class Rows:
    """What the iteration runs on. With no coefficients, the linear predictor is `start_eta`."""

    matrix: Matrix
    y: Floats
    weights: Floats | None
    offset: Floats | None
    family: Distribution
    start_eta: Floats

    def evaluate(self, coef: Floats | None) -> Iterate:
        count = len(self.y)
        if 0 < count <= _BLOCK_ROWS:
            return self._evaluate(coef, slice(0, count))
        eta, mu, z, w = (np.empty(count) for _ in range(4))

        def work(rows: slice) -> float:
            part = self._evaluate(coef, rows)
            eta[rows], mu[rows] = part.eta, part.mu
            z[rows], w[rows] = part.working_response, part.working_weights
            return part.deviance

        return Iterate(eta, mu, sum(map_blocks(work, count, _BLOCK_ROWS)), z, w)

    def _evaluate(self, coef: Floats | None, rows: slice) -> Iterate:
        y, family = self.y[rows], self.family
        shift = 0.0 if self.offset is None else self.offset[rows]
        prior = None if self.weights is None else self.weights[rows]
        eta = self.start_eta[rows].copy() if coef is None else self.matrix[rows] @ coef + shift
        if not family.is_valid(eta, mu := family.mean(eta)):
            return Iterate(eta, mu, np.nan, eta, eta)
        slope = family.slope(eta, mu)
        z = (eta if self.offset is None else eta - shift) + (y - mu) / slope
        w = slope * slope / family.variance(mu)
        return Iterate(eta, mu, family.deviance(y, mu, prior), z, w if prior is None else w * prior)

    def solve(self, current: Iterate, tol: float) -> Solution:
        return regress(self.matrix, current.working_response, current.working_weights, tol)


def irls(rows: Rows, *, start: Floats | None = None, control: Control = Control()) -> IrlsFit:
    """Fit from the coefficients `start` if given, and otherwise from `rows.start_eta`."""
    evaluate, matrix = rows.evaluate, rows.matrix
    with np.errstate(all="ignore"):
        coef = start if matrix.shape[1] else np.empty(0)
        current = evaluate(coef)
        if np.isnan(current.deviance):
            raise FeatreportError(_NO_START)
        halved = converged = False
        iterations = 0
        while not converged and iterations < control.maxit:
            iterations += 1
            before, previous_mu, used = current.deviance, current.mu, current.working_weights
            try:
                solution = rows.solve(current, control.tol)
            except FeatreportError:  # its values are not finite
                raise FeatreportError(_DIVERGED) from None
            proposal = solution.coef
            current = evaluate(proposal)
            halvings = 0
            while not np.isfinite(current.deviance):
                if coef is None or halvings == control.maxit:
                    raise FeatreportError(_NO_START if coef is None else _DIVERGED)
                proposal, halvings, halved = (proposal + coef) / 2, halvings + 1, True
                current = evaluate(proposal)
            coef = proposal
            change = abs(current.deviance - before) / (abs(current.deviance) + 0.1)
            converged = change < control.epsilon
    return IrlsFit(
        coef=proposal,
        eta=current.eta,
        mu=current.mu,
        deviance=current.deviance,
        solution=solution,
        working_weights=used,
        previous_mu=previous_mu,
        iterations=iterations if matrix.shape[1] else 0,
        converged=converged,
        halved=halved,
    )


_NO_START = (
    "No valid set of coefficients was found: the link gives means that the family does not "
    "allow. Give starting values with start=, or use another link."
)
_DIVERGED = "The fit diverged. Give starting values with start=, or use another link."
