"""A training set, and the working set of groups on which its path is being solved."""

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.penalised.cross_products import CrossProducts
from featreport.numerics.penalised.problem import Problem
from featreport.numerics.penalised.scaling import Scaling
from featreport.numerics.penalised.solvers import LeastSquares, Penalty, Reweighted, Solver

_EXCLUDED = 1e100  # a penalty that no group can pay


class Training:
    """Coefficients here are standardised: the intercept, then the columns of `groups` in turn."""

    scaling: Scaling
    solver: Solver
    count: int  # of rows
    level: float  # of the linear predictor, when all coefficients are 0
    screens: bool  # whether a working set of some groups is quicker than one of all

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.all_groups = np.arange(len(problem.widths))
        self.groups = np.empty(0, dtype=int)

    def work_on(self, groups: Ints) -> None:
        """Make these the working set. They rise, from the unpenalised group 0."""
        if not np.array_equal(groups, self.groups):
            self.groups, widths = groups, self.problem.widths[groups]
            self._free = 1 + widths[0]  # each of these is a group of its own to the solver
            self._bounds = np.append(np.arange(self._free), 1 + np.cumsum(widths))
            self.solver = self._make_solver()

    def _make_solver(self) -> Solver:
        raise NotImplementedError

    def pulls(self, coefs: Floats) -> Floats:
        """For each row and each of all groups, the lasso penalty that would just keep it out."""
        scores, widths = self._all_scores(coefs), self.problem.widths
        norms = np.zeros((len(coefs), len(widths)))
        if (widths[1:] == 1).all():
            np.abs(scores[:, widths[0] :], out=norms[:, 1:])
        else:
            squares = np.add.reduceat(scores**2, np.cumsum(widths)[:-1], axis=1)
            norms[:, 1:] = np.sqrt(squares / np.maximum(self.scaling.ranks[1:], 1))
        return norms

    def _all_scores(self, coefs: Floats) -> Floats:
        """For the columns of all groups. This way needs them all in the working set."""
        return np.array([self.solver.scores(coef)[1:] for coef in coefs])

    def positions(self) -> Ints:
        """A number for each coefficient, the same in every working set."""
        return np.append(0, 1 + self.problem.members(self.groups))

    def active(self, coefs: Floats) -> Bools:
        """Which of `groups[1:]` are in each model."""
        return np.logical_or.reduceat(coefs != 0, self._bounds[:-1], axis=1)[:, self._free :]

    def penalty(self, lasso: Floats, ridge: Floats) -> Penalty:
        free, roots = np.zeros(self._free), np.sqrt(self.scaling.ranks[self.groups[1:]])
        lasso = np.outer(lasso, np.append(free, roots))
        return Penalty(self._bounds, lasso, np.outer(ridge, np.append(free, roots > 0)))

    def restriction(self, allowed: Bools, *, only_intercept: bool = False) -> Penalty:
        """No penalty, but each row's model may have only the `allowed` of `groups[1:]`."""
        lasso = np.zeros((len(allowed), len(self._bounds) - 1))
        lasso[:, 1 : self._free] = _EXCLUDED * only_intercept
        lasso[:, self._free :] = _EXCLUDED * ~allowed
        return Penalty(self._bounds, lasso, np.zeros(lasso.shape), exact=True)


class FromProducts(Training):
    """Least squares that never sees the rows."""

    screens = False

    def __init__(self, problem: Problem, products: CrossProducts) -> None:
        super().__init__(problem)
        self._products, self.count = products, products.rows
        self.scaling = Scaling.from_products(problem, products)
        self.level = products.means[-1] * problem.intercept

    def _make_solver(self) -> Solver:
        products, columns = self._products, self.problem.members(self.groups)
        chosen = np.append(-1, columns)  # the response stands in the intercept's place for now
        gram = products.sums[chosen].take(chosen, axis=1)
        gram /= products.weight
        if not self.problem.intercept:
            gram += np.outer(products.means[chosen], products.means[chosen])
        self.scaling.standardise(gram[1:], self.groups)
        self.scaling.standardise(gram.T[1:], self.groups)
        total, linear = gram[0, 0], gram[0].copy()
        linear[0] = gram[0] = gram[:, 0] = 0
        return LeastSquares(gram, linear, total)


class FromRows(Training):
    """Any family. Only the working set's columns are copied."""

    screens = True

    def __init__(self, problem: Problem, rows: Ints) -> None:
        super().__init__(problem)
        self._rows, self.count = rows, len(rows)
        self._shares = shares = problem.weights[rows] / problem.weights[rows].sum()
        self.scaling = Scaling.from_rows(problem, rows, shares)
        y, offset, family = problem.y[rows], problem.offset[rows], problem.family
        self.level = 0.0
        if problem.intercept and family is None:
            self.level = float((y - offset) @ shares)
        elif problem.intercept and family is not None:
            # A response of only zeros, or only ones, has no finite predictor of its own.
            mean = y @ shares
            guesses = family.predictor(np.array([mean, mean + 1e-10, mean - 1e-10]))
            self.level = guesses[np.isfinite(guesses).argmax()] - offset @ shares
        self._y, self._offset = y, offset + self.level

    def _make_solver(self) -> Solver:
        self._columns = self._standardised()
        return self._solver_for(self._columns)

    def _standardised(self) -> Floats:
        members = self.problem.members(self.groups)
        columns = np.empty((1 + len(members), self.count))
        columns[0] = self.problem.intercept
        block = max(2**17 // len(self.problem.y), 1)  # stays in the cache
        for start in range(0, len(members), block):
            some = members[start : start + block]
            part = self.problem.columns[some].take(self._rows, axis=1)
            np.subtract(part, self.scaling.centre[some, None], out=columns[1 + start :][:block])
        self.scaling.standardise(columns[1:], self.groups)
        return columns

    def _solver_for(self, columns: Floats) -> Solver:
        if self.problem.family is not None:
            return Reweighted(columns, self._y, self._shares, self._offset, self.problem.family)
        roots = np.sqrt(self._shares)
        weighted, response = columns * roots, (self._y - self._offset) * roots
        weighted[0] = 0  # the columns are centred, so `level` is the intercept already
        return LeastSquares(weighted @ weighted.T, weighted @ response, float(response @ response))

    def _all_scores(self, coefs: Floats) -> Floats:
        problem = self.problem
        if isinstance(self.solver, Reweighted):
            residuals = self.solver.residuals(coefs)
        else:
            residuals = (self._y - self._offset - coefs @ self._columns) * self._shares
        if problem.intercept:  # as good as centring the columns
            residuals -= np.outer(residuals.sum(axis=1), self._shares)
        spread = np.array([np.bincount(self._rows, each, len(problem.y)) for each in residuals])
        scores = (spread @ problem.columns.T).take(problem.members(self.all_groups), axis=1)
        return self.scaling.standardise(scores.T, self.all_groups).T


class WideRidge(FromRows):
    """Ridge is the same in any rotation, so it is solved in the span of the rows."""

    screens = False

    def _make_solver(self) -> Solver:
        self._columns = self._standardised()
        free, penalised = np.split(self._columns, [self._free])
        values, vectors = np.linalg.eigh(penalised.T @ penalised)
        kept = values > 1e-13 * values[-1]
        lengths, vectors = np.sqrt(values[kept]), vectors[:, kept]
        rotated = np.vstack([free, (vectors * lengths).T])
        return _Rotated(self._solver_for(rotated), penalised @ (vectors / lengths), self._free)

    def _all_scores(self, coefs: Floats) -> Floats:
        return Training._all_scores(self, coefs)


class _Rotated:
    """A solver whose penalised coefficients are `basis` times those of `inner`."""

    def __init__(self, inner: Solver, basis: Floats, free: int) -> None:
        self._inner, self._basis, self._free = inner, basis, free

    def _rotate(self, coefs: Floats, basis: Floats) -> Floats:
        return np.concatenate([coefs[..., : self._free], coefs[..., self._free :] @ basis], -1)

    def solve(
        self, penalty: Penalty, starts: Floats, tolerance: float
    ) -> tuple[Floats, Floats, Bools]:
        free, rank = self._free, self._basis.shape[1]

        def narrow(weights: Floats) -> Floats:  # all penalised groups are treated alike
            alike = weights[:, free:].max(axis=1, keepdims=True)
            return np.hstack([weights[:, :free], alike.repeat(rank, axis=1)])

        bounds = np.arange(free + rank + 1)
        inner = Penalty(bounds, narrow(penalty.lasso), narrow(penalty.ridge), penalty.exact)
        coefs, *rest = self._inner.solve(inner, self._rotate(starts, self._basis), tolerance)
        return self._rotate(coefs, self._basis.T), *rest  # type: ignore[return-value]

    def scores(self, coef: Floats) -> Floats:
        return self._rotate(self._inner.scores(self._rotate(coef, self._basis)), self._basis.T)
