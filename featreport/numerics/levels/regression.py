"""Regression on any design matrix. That of an array is left to `least_squares`."""

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError
from featreport.numerics.levels.aliasing import aliased_levels
from featreport.numerics.levels.matrix import LevelMatrix, Matrix, as_array
from featreport.numerics.levels.solution import LevelSolution
from featreport.numerics.levels.within import Within, absorb
from featreport.numerics.linear import least_squares as dense
from featreport.numerics.linear.least_squares import (
    OUT_OF_RANGE,
    Solution,
    column_norms,
    solve_in_order,
    triangular_factor,
    triangularise,
)

_FINEST_TOLERANCE = 1e-9  # for a dummy: below this, a glm's tolerance would judge rounding error
_PROBES = 3


def regress(matrix: Matrix, y: Floats, weights: Floats | None, tol: float = 1e-7) -> Solution:
    """Weighted least squares of any matrix, with R's rule for which columns are aliased."""
    if not isinstance(matrix, LevelMatrix):
        return solve_in_order(triangular_factor(matrix, y, weights), tol)
    within = absorb(matrix, y, weights)
    norms, places = within.norms(), within.main.places
    if not np.isfinite(norms).all():
        raise FeatreportError(OUT_OF_RANGE)
    present = np.flatnonzero(within.sizes > 0)
    levels = present[places[present] >= 0]
    levels = levels[np.argsort(places[levels], kind="stable")]
    root = np.vstack([within.root, within.rows_of(present[places[present] < 0])])

    first = int(within.main.columns.min())
    count = int(np.searchsorted(within.others, first))
    head = _head(matrix, y, weights, tol, within, first)
    coarse = max(tol, _FINEST_TOLERANCE)
    lost = aliased_levels(within, levels, root, head.kept, norms, coarse)
    levels = levels[~np.isin(levels, lost)]
    floors = np.where(np.isin(within.others, matrix.places), tol, coarse) * norms[:-1]
    floors[:count] = np.inf
    floors[head.kept] = 0
    inner = solve_in_order(triangularise(np.vstack([root, within.rows_of(lost)])), floors=floors)

    means, roots = within.means[levels], np.sqrt(within.sizes[levels])
    coef = np.zeros(matrix.width)
    coef[within.others], coef[places[levels]] = inner.coef, means @ np.append(-inner.coef, 1)
    others = within.others[inner.kept]

    # The levels explain what the earlier columns' own fit leaves, in their span and the levels'.
    early = int(np.searchsorted(inner.kept, count))
    missed = np.zeros(len(norms))
    missed[:count], missed[-1] = -head.coef, 1
    rest = inner.effects[:early] + inner.triangle[:early, :early] @ missed[inner.kept[:early]]
    explained = np.zeros(len(levels))
    explained[:1] = column_norms(np.concatenate([roots * (means @ missed), rest]))
    effects = [head.effects[np.isin(head.kept, inner.kept)], explained, inner.effects[early:]]
    return LevelSolution(
        coef=coef,
        kept=np.concatenate([others[:early], places[levels], others[early:]]),
        effects=np.concatenate(effects),
        rss=inner.rss,
        levels=places[levels],
        others=others,
        roots=roots,
        means=means[:, inner.kept],
        inner=inner,
        name=matrix.name,
    )


def _head(
    matrix: LevelMatrix, y: Floats, weights: Floats | None, tol: float, within: Within, count: int
) -> Solution:
    """The regression on the first `count` columns alone, which come before the largest factor."""
    if any(term.columns.min() < count for term in matrix.terms):
        return regress(matrix[:, :count], y, weights, tol)
    columns = [*range(count), -1]
    means = within.means[:, columns] @ np.eye(count + 1)
    rows = np.vstack([within.root[:, columns], means * np.sqrt(within.sizes)[:, None]])
    return regress(rows[:, :-1], rows[:, -1], None, tol)


def least_squares(
    matrix: Matrix, y: Floats, weights: Floats | None, tol: float
) -> tuple[Solution, Floats, Floats | None]:
    """The solution, the residuals, and for an array the triangular factor of [X y]."""
    if not isinstance(matrix, LevelMatrix):
        return dense.least_squares(matrix, y, weights, tol)
    with np.errstate(all="ignore"):  # what overflows is refused
        solution = regress(matrix, y, weights, tol)
    solution.check_range()
    residuals = y - matrix @ solution.coef
    if solution.rank == (len(y) if weights is None else np.count_nonzero(weights)):
        residuals[... if weights is None else weights > 0] = 0
        solution = LevelSolution(**vars(solution) | {"rss": 0.0})
    return solution, residuals, None


def leverages(solution: Solution, matrix: Matrix, weights: Floats | None) -> Floats:
    """The diagonal of the hat matrix."""
    if not isinstance(solution, LevelSolution):
        return dense.leverages(solution, as_array(matrix), weights)
    return solution.quadratic_forms(matrix) * (1 if weights is None else weights)


def inestimable_rows(
    matrix: Matrix, weights: Floats | None, new: Matrix, tol: float = 1e-7
) -> Bools:
    """Which rows of `new` break a dependency among the columns of the fitted `matrix`."""
    if not isinstance(matrix, LevelMatrix):
        return dense.inestimable_rows(matrix, weights, as_array(new), tol)
    solution = regress(matrix, np.zeros(len(matrix)), weights, tol)
    # There may be a dependency for each level, so a few arbitrary mixtures stand for them all.
    peaks = np.ones(matrix.width)
    peaks[matrix.places] = abs(matrix.numbers).max(axis=0)
    mixtures = np.random.default_rng(0).uniform(1, 2, (_PROBES, matrix.width))
    mixtures /= np.where(peaks > 0, peaks, 1)
    mixtures[:, solution.kept] = 0
    for _ in range(2):  # the second time removes the rounding error of the first
        values = (matrix @ mixtures.T).T * (1 if weights is None else weights)
        mixtures -= solution.solve(values @ matrix)
    sizes = new.__abs__() @ abs(mixtures.T) + 1
    return np.asarray((abs(new @ mixtures.T) > 1e-6 * sizes).any(axis=1))
