"""Solvers for several lambdas at once, on a working set of standardised columns.

Coordinate 0 is the intercept, or a column of zeros. Weights sum to 1.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.penalised.problem import Likelihood
lazy from featreport.numerics.penalised.descent import descend

_CANONICAL = {("logit", "mu(1-mu)"), ("log", "mu")}
_FREE_OPERATIONS = 2e5  # a Newton step this cheap is always taken
_LEAST_RIDGE = 1e-9
_BLOCK_CELLS = 2**15
_MOST_ITERATIONS = 100
_TYPICAL_DRIFT, _LARGEST_DRIFT = 0.1, 2  # in working weights, which call for a new Hessian
_SLOW = 0.1  # the ratio of successive squared steps at which lambdas stop sharing a Hessian


@dataclass(frozen=True, eq=False)
class Penalty:
    """A row for each lambda, and a column for each group: `bounds[g]:bounds[g + 1]`."""

    bounds: Ints
    lasso: Floats
    ridge: Floats
    exact: bool = False  # whether to take Newton steps whatever they cost

    def __len__(self) -> int:
        return len(self.lasso)

    def __getitem__(self, rows: slice) -> Penalty:
        return Penalty(self.bounds, self.lasso[rows], self.ridge[rows], self.exact)

    def value(self, coefs: Floats) -> Floats:
        squares = np.add.reduceat(coefs**2, self.bounds[:-1], axis=1)
        return (self.lasso * np.sqrt(squares) + self.ridge * squares / 2).sum(axis=1)

    def minimise(
        self, gram: Floats, linear: Floats, starts: Floats, tolerance: float
    ) -> tuple[Floats, Floats, Bools]:
        """Of this plus a quadratic: coefficients, their scores, and which converged.

        A single start is passed on from lambda to lambda.
        """
        coefs, targets, scores = np.empty((3, len(self), len(gram)))
        coefs[:], targets[:] = starts, linear
        converged = np.empty(len(self), dtype=bool)
        allowance = np.inf if self.exact else _FREE_OPERATIONS
        arrays = gram, targets, self.bounds, self.lasso, self.ridge, coefs, scores
        descend(*arrays, len(starts) == 1, float(tolerance), allowance, converged)
        return coefs, scores, converged


type Solutions = tuple[Floats, Floats, Bools]  # coefficients, deviances, and which converged


class Solver(Protocol):
    def solve(self, penalty: Penalty, starts: Floats, tolerance: float) -> Solutions:
        """From one start, or one for each lambda."""

    def scores(self, coef: Floats) -> Floats:
        """The slope of half the deviance, downhill."""


@dataclass(frozen=True, eq=False)
class LeastSquares:
    gram: Floats
    linear: Floats  # the columns' products with the response
    total: float  # the response's with itself

    def solve(self, penalty: Penalty, starts: Floats, tolerance: float) -> Solutions:
        if penalty.exact and self._has_aliased_groups(penalty):
            penalty = replace(penalty, ridge=penalty.ridge + _LEAST_RIDGE)
        coefs, scores, converged = penalty.minimise(self.gram, self.linear, starts, tolerance)
        explained = (coefs * (self.linear + scores)).sum(axis=1)
        return coefs, np.maximum(self.total - explained, 0), converged

    def scores(self, coef: Floats) -> Floats:
        return self.linear - coef @ self.gram

    def _has_aliased_groups(self, penalty: Penalty) -> bool:
        """Nested factors enter whole, and without a penalty their Newton steps can run away."""
        widths, is_free = np.diff(penalty.bounds), (penalty.lasso == 0).any(axis=0)
        if not (widths[is_free] > 1).any():
            return False
        used = np.repeat(is_free, widths) & (self.gram.diagonal() > 0)
        return bool(np.linalg.eigvalsh(self.gram[np.ix_(used, used)])[0] < _LEAST_RIDGE / 100)


class Reweighted:
    """IRLS for any family.

    Neighbouring lambdas share a Hessian and a pass over the rows. Scores are always exact, so the
    Hessian sets only the speed.
    """

    def __init__(
        self, columns: Floats, y: Floats, shares: Floats, offset: Floats, family: Likelihood
    ) -> None:
        self._columns, self._y, self._shares, self._offset = columns, y, shares, offset
        self._family, self._stride = family, 4 * (1 + abs(offset) @ shares)
        self._is_canonical = (family.link, family.variance_name) in _CANONICAL
        self._hessian, self._hessian_weights = np.empty(0), np.zeros(len(y))
        self._last_answer: Floats = np.empty(0)
        self._last_evaluated: tuple[Floats, tuple[Floats, Floats, Floats]]

    def solve(self, penalty: Penalty, starts: Floats, tolerance: float) -> Solutions:
        known = None
        is_sequel = np.array_equal(starts, self._last_answer)
        if is_sequel:  # go on from the nearest point evaluated
            starts, known = self._last_evaluated
        count, coefs = len(penalty), starts
        best, lowest, last_step = starts, np.full(count, np.inf), np.inf
        for iteration in range(_MOST_ITERATIONS):
            deviances, scores, weights = known or self._evaluate(coefs)
            known, objective = None, deviances / 2 + penalty.value(coefs)
            if not iteration and not np.isfinite(objective).all():
                raise FeatreportError(_NO_START)
            if not (objective <= lowest + 1e-12 * abs(lowest) + tolerance).all():
                if count > 1:
                    break
                coefs = (coefs + best) / 2
                continue
            best, lowest, best_deviances = coefs, objective, deviances
            if iteration or not is_sequel:  # a sequel's first step is only a forecast
                self._refresh_hessian(weights)
            hessian = self._hessian
            coefs, _, solved = penalty.minimise(hessian, scores + best @ hessian, best, tolerance)
            change = coefs - best
            steps = (change @ hessian * change).sum(axis=1)
            step = steps.max()
            # Steps shrink steadily, so the next one can be foreseen, with a margin.
            if iteration and (step <= tolerance or 10 * step * step <= tolerance * last_step):
                self._last_answer = coefs[-1:]
                self._last_evaluated = best[-1:], (deviances[-1:], scores[-1:], weights)
                deviances = deviances - 2 * (scores * change).sum(axis=1) + steps
                return coefs, np.maximum(deviances, 0), solved
            if count > 1 and iteration > 1 and step > _SLOW * last_step:
                break
            last_step = step
            # Under separation the Hessian vanishes, and a leap may lower the deviance by luck.
            reach = (np.linalg.norm(best, axis=1) + self._stride) / np.linalg.norm(change, axis=1)
            coefs = np.where(reach[:, None] < 1, best + reach[:, None] * change, coefs)
        if count == 1:
            return best, best_deviances, np.zeros(1, dtype=bool)
        half, is_shared = count // 2, len(best) == 1
        first = self.solve(penalty[:half], best[:half], tolerance)
        second = self.solve(penalty[half:], first[0][-1:] if is_shared else best[half:], tolerance)
        coefs, deviances, solved = map(np.concatenate, zip(first, second, strict=True))
        return coefs, deviances, solved

    def scores(self, coef: Floats) -> Floats:
        return self._evaluate(coef[None])[1][0]

    def residuals(self, coefs: Floats) -> Floats:
        """For each row of `coefs`, what the columns are multiplied by to give the scores."""
        eta = coefs @ self._columns + self._offset
        return self._residuals(eta, self._family.mean(eta), slice(None))

    def _residuals(self, eta: Floats, mu: Floats, rows: slice) -> Floats:
        residuals = self._y[rows] - mu
        residuals *= self._shares[rows]
        if not self._is_canonical:
            residuals *= self._family.slope(eta, mu) / self._family.variance(mu)
        return residuals

    def _evaluate(self, coefs: Floats) -> tuple[Floats, Floats, Floats]:
        """Deviances (NaN if any mean is invalid), scores, and the middle row's working weights."""
        family, middle = self._family, len(coefs) // 2
        deviances, scores = np.zeros(len(coefs)), np.zeros(coefs.shape)
        weights = np.empty(len(self._y))
        for rows in self._blocks(_BLOCK_CELLS // max(len(coefs), 8)):
            columns = self._columns[:, rows]
            eta = coefs @ columns
            eta += self._offset[rows]
            mu = family.mean(eta)
            if not family.is_valid(eta, mu):
                return deviances + np.nan, scores, weights
            deviances += family.unit_deviance(self._y[rows], mu) @ self._shares[rows]
            scores += (columns @ self._residuals(eta, mu, rows).T).T
            weights[rows] = self._curvatures(eta[middle], mu[middle], rows)
        return deviances, scores, weights

    def _curvatures(self, eta: Floats, mu: Floats, rows: slice) -> Floats:
        variance = self._family.variance(mu)
        if self._is_canonical:
            return variance
        # Fisher's expected curvature can be half the true one, and its steps then swing for ever.
        expected = self._family.slope(eta, mu) ** 2 / variance
        near = eta + (step := 1e-7 * abs(eta).mean())
        fall = self._residuals(eta, mu, rows) - self._residuals(near, self._family.mean(near), rows)
        observed = fall / step / self._shares[rows]
        return np.where(np.isfinite(observed), np.maximum(observed, expected / 10), expected)

    def _refresh_hessian(self, weights: Floats) -> None:
        drift = (self._hessian_weights / weights - 1) ** 2
        if not (drift @ self._shares < _TYPICAL_DRIFT**2 and drift.max() < _LARGEST_DRIFT**2):
            roots = np.sqrt(weights * self._shares)
            self._hessian, self._hessian_weights = np.zeros((len(self._columns),) * 2), weights
            for rows in self._blocks(2048):
                part = self._columns[:, rows] * roots[rows]
                self._hessian += part @ part.T

    def _blocks(self, size: int) -> list[slice]:
        return [slice(start, start + size) for start in range(0, len(self._y), size)]


_NO_START = (
    "The penalised fit has no valid start: without predictors, the link gives means that the "
    "family does not allow. Add an intercept, or use another link."
)
