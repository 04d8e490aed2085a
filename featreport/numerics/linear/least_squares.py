"""Weighted least squares through the triangular factor of [X y], with R's rule for rank."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.linalg import blas, lapack, qr, solve_triangular

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.blocks import map_blocks
from featreport.numerics.levels.matrix import Matrix, as_array

MAX_COEFFICIENTS = 10_000  # with a dense factor
_BLOCK_CELLS = 2**16
_BLOCKS_PER_TASK = 16
_FEWEST_GRAM_CELLS = 2**14
# Normal equations lose up to condition² × 2e-16, which this keeps near 1e-11.
_GRAM_CONDITION = 300
_MOST_PAIRWISE_COLUMNS = 16
_MOST_MASKED_COLUMNS = 64
_MOST_HYPOT_CELLS = 2**11  # with more, squaring is far quicker, even with a check of its range
_MOST_CANCELLATION = 1e5  # which leaves eleven digits
_LARGEST = 1e145
OUT_OF_RANGE = "The model's values are too large or too small to compute with. Rescale them."


@dataclass(frozen=True, eq=False)
class Solution:
    coef: Floats  # 0 for an aliased column
    kept: Ints  # the columns that are not aliased
    triangle: Floats  # the factor R of the kept columns
    effects: Floats  # Q'y for each kept column
    rss: float

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def inverse(self) -> Floats:
        """R⁻¹."""
        return np.asarray(lapack.dtrtri(self.triangle)[0]) if self.rank else self.triangle

    @cached_property
    def unscaled_covariance(self) -> Floats:
        """(X'WX)⁻¹ of the kept columns."""
        return self.inverse @ self.inverse.T

    @property
    def unscaled_variances(self) -> Floats:
        """Its diagonal."""
        return self.unscaled_covariance.diagonal()

    @property
    def pivots(self) -> Floats:
        """The sizes on R's diagonal, or at least the extremes of them."""
        return abs(self.triangle.diagonal())

    def in_order(self) -> Solution:
        """This solution with a factor that is triangular in the order of the columns."""
        return self

    def check_square(self) -> None:
        """Refuse what needs a row and a column for every coefficient, if they are too many."""

    def check_range(self) -> None:
        """Refuse values whose squares, in the variances, would overflow or vanish."""
        response = math.hypot(*self.effects.tolist(), math.sqrt(self.rss)) or 1.0
        columns = self.pivots.tolist()
        sizes = [response, *columns, *(response / size for size in columns)]
        if not 1 / _LARGEST < min(sizes) <= max(sizes) < _LARGEST:
            raise FeatreportError(OUT_OF_RANGE)

    def spread(self, values: Floats, fill: float = np.nan) -> Floats:
        """A vector or square matrix over the kept columns, with `fill` put in for the aliased."""
        if self.rank == len(self.coef):
            return values
        full = np.full((len(self.coef),) * values.ndim, fill)
        full[np.ix_(*(self.kept,) * values.ndim)] = values
        return full

    def whiten(self, matrix: Matrix) -> Floats:
        """X R⁻¹: the rows in coordinates where the weighted kept columns are orthonormal."""
        rows = as_array(matrix)
        return (rows if self.rank == len(self.coef) else rows[:, self.kept]) @ self.inverse

    def unwhiten(self, directions: Floats) -> Floats:
        """The coefficients of all the columns that give these whitened directions (columns)."""
        coef = np.zeros((len(self.coef), *directions.shape[1:]))
        coef[self.kept] = self.inverse @ directions
        return coef

    def solve(self, products: Floats) -> Floats:
        """(X'WX)⁻¹ times each row, which like its answer has a value for every column."""
        return self.unwhiten(self.whiten(products).T).T

    def unscaled_covariances(self, columns: Ints) -> Floats:
        """These rows of (X'WX)⁻¹, with 0 for the aliased columns."""
        units = np.zeros((len(columns), len(self.coef)))
        units[np.arange(len(columns)), columns] = 1
        return self.solve(units)

    def quadratic_forms(self, matrix: Matrix) -> Floats:
        """x'(X'WX)⁻¹x for each row x of `matrix`."""

        def work(rows: slice) -> Floats:
            whitened = self.whiten(matrix[rows])
            return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

        block_rows = max(1024, 2 * _BLOCK_CELLS // max(1, self.rank))
        return np.concatenate([np.empty(0), *map_blocks(work, len(matrix), block_rows)])


def triangular_factor(matrix: Floats, response: Floats, weights: Floats | None = None) -> Floats:
    """The upper triangle R with R'R = [X y]' W [X y]. Any regression of y on columns of X has the
    same solution on R's few rows as on the data's many."""
    rows, columns = len(matrix), matrix.shape[1] + 1
    block_rows = max(_BLOCK_CELLS // columns, 4 * columns)

    def blocks(task: slice) -> Iterator[Floats]:
        stop = min(task.stop, rows)
        block = np.empty((0, 0))
        for start in range(task.start, stop, block_rows):
            part = slice(start, min(start + block_rows, stop))
            if len(block) != part.stop - start:
                block = np.empty((part.stop - start, columns), order="F")
            if weights is None:
                block[:, :-1], block[:, -1] = matrix[part], response[part]
            else:
                root = np.sqrt(weights[part])
                np.multiply(matrix[part], root[:, None], out=block[:, :-1])
                np.multiply(response[part], root, out=block[:, -1])
            yield block

    def gram(task: slice) -> Floats:
        return sum((block.T @ block for block in blocks(task)), np.zeros((columns, columns)))

    def householder(task: slice) -> Floats:
        return merge_factors([triangularise(block) for block in blocks(task)])

    task_rows = block_rows * _BLOCKS_PER_TASK
    if rows * columns >= _FEWEST_GRAM_CELLS and rows > columns:
        factor = safe_cholesky(np.sum(map_blocks(gram, rows, task_rows), axis=0))
        if factor is not None:
            return factor
    if 0 < rows <= block_rows:
        return triangularise(next(blocks(slice(0, rows))))
    return merge_factors(map_blocks(householder, rows, task_rows))


def triangularise(matrix: Floats) -> Floats:
    """The R of a QR decomposition. It may overwrite `matrix`."""
    size = min(matrix.shape)
    if not size:
        return matrix[:0]
    packed = lapack.dgeqrt(min(size, 32), matrix, overwrite_a=True)[0]
    if packed.shape[1] > _MOST_MASKED_COLUMNS:
        return np.triu(packed[:size])
    return np.where(_below_diagonal(size, packed.shape[1]), 0.0, packed[:size])


@lru_cache(maxsize=256)
def _below_diagonal(rows: int, columns: int) -> Bools:
    """Making this mask takes a third as long as a small QR."""
    return np.tri(rows, columns, -1, bool)


def merge_factors(triangles: Sequence[Floats]) -> Floats:
    """The factor of the rows that these factors stand for, taken together."""
    return triangles[0] if len(triangles) == 1 else triangularise(np.vstack(triangles))


def column_norms(matrix: Floats) -> Floats:
    """Of each column, with no overflow from squaring."""
    if matrix.size > _MOST_HYPOT_CELLS:
        squares = np.einsum("i...,i...->...", matrix, matrix)
        if squares.min() > _LARGEST**-2 and squares.max() < _LARGEST**2:
            return np.asarray(np.sqrt(squares))
    return np.asarray(np.hypot.reduce(matrix, axis=0, initial=0.0))


def safe_cholesky(gram: Floats) -> Floats | None:
    """The factor by normal equations, if they are as good as exact."""
    norms = np.sqrt(gram.diagonal())
    if not (np.isfinite(gram).all() and norms.min() > 1e-140):
        return None
    scaled, failed = lapack.dpotrf(gram / norms / norms[:, None], clean=True)
    if failed or _condition(scaled) > _GRAM_CONDITION:
        return None
    return np.asarray(scaled * norms)


def _condition(scaled: Floats) -> float:
    """The condition number of a triangle with unit columns, from a few power iterations."""
    inverse, singular = lapack.dtrtri(scaled)
    if singular:
        return np.inf
    estimate = 1.0
    for factor in (scaled, inverse):
        vector = factor[:, np.argmax((factor * factor).sum(axis=0))]
        for _ in range(3):
            vector = factor @ (vector @ factor / np.sqrt(vector @ vector))
        estimate *= (vector @ vector) ** 0.25
    return float(estimate)


def solve_in_order(factor: Floats, tol: float = 1e-7, floors: Floats | None = None) -> Solution:
    """Regress the last column of a triangular factor on the others.

    As in R, columns are taken in order, and one is aliased if the earlier ones leave less than
    `tol` of its norm; or if `floors` are given, no more than its own.
    """
    count = factor.shape[1] - 1
    norms = column_norms(factor)
    if not all(map(math.isfinite, norms.tolist())):
        raise FeatreportError(OUT_OF_RANGE)
    floors = tol * norms[:count] if floors is None else floors
    kept = np.arange(count)
    if len(factor) < count or np.count_nonzero(abs(factor.diagonal()[:count]) > floors) < count:
        factor, kept = _without_aliased(factor, floors)
    rank = len(kept)
    triangle, effects, rest = factor[:rank, :rank], factor[:rank, -1], factor[rank:, -1]
    coef = np.zeros(count)
    if rank:
        coef[kept] = blas.dtrsv(triangle, effects)
    return Solution(
        coef, kept, triangle, effects, float(np.einsum("i,i", rest, rest))
    )  # no warning


def solve_columns(factor: Floats, columns: Ints, tol: float = 1e-7) -> Solution:
    """Regress the last column of a triangular factor on some of the others."""
    return solve_in_order(triangularise(factor[:, [*columns, -1]]), tol)


def _without_aliased(factor: Floats, floors: Floats) -> tuple[Floats, Ints]:
    work, kept = factor.copy(), list[int]()
    for column, floor in enumerate(floors):
        rank = len(kept)
        # The factor was triangular, so this column ends at its own row.
        below = work[rank : column + 1, column:]
        length = np.hypot.reduce(below[:, 0], initial=0.0)
        if length <= floor:
            continue
        kept.append(column)
        if len(below) > 1:
            mirror = below[:, 0] / length
            mirror[0] += np.copysign(1.0, mirror[0])
            below -= np.outer(mirror, mirror @ below / abs(mirror[0]))
            below[1:, 0] = 0
    return work[:, [*kept, -1]], np.array(kept, dtype=np.intp)


def least_squares(
    matrix: Floats, response: Floats, weights: Floats | None, tol: float
) -> tuple[Solution, Floats, Floats]:
    """The solution, the residuals, and the triangular factor of [X y]."""
    is_small = matrix.size < _FEWEST_GRAM_CELLS and matrix.shape[1] <= _MOST_PAIRWISE_COLUMNS
    with np.errstate(all="ignore"):  # what overflows is refused below
        factor = (_pairwise_factor if is_small else triangular_factor)(matrix, response, weights)
        solution = solve_in_order(factor, tol)
    solution.check_range()
    residuals = response - matrix @ solution.coef
    if solution.rank == (len(matrix) if weights is None else np.count_nonzero(weights)):
        residuals[... if weights is None else weights > 0] = 0
        solution = replace(solution, rss=0.0)
    elif abs(solution.coef) @ column_norms(factor)[:-1] > _MOST_CANCELLATION * math.sqrt(
        solution.rss
    ):
        # Xb is a small difference of vast terms. Projecting y needs no coefficients.
        used, root = (..., 1.0) if weights is None else (weights > 0, np.sqrt(weights[weights > 0]))
        basis, rest = orthonormal_basis(solution, matrix, weights)[used], response[used] * root
        for _ in range(2):
            rest = rest - basis @ (rest @ basis)
        residuals[used] = rest / root
    return solution, residuals, factor


def _pairwise_factor(matrix: Floats, response: Floats, weights: Floats | None) -> Floats:
    """The same factor by Householder reflections, applied to one column at a time.

    Balanced designs have answers such as 7.4225, whose printed last digit the rounding decides.
    This order of operations rounds as R does on the same BLAS.
    """
    work = np.empty((matrix.shape[1] + 1, len(matrix)))
    work[:-1], work[-1] = matrix.T, response
    if weights is not None:
        work = (work * np.sqrt(weights)).compress(weights > 0, axis=1)
    size = min(work.shape)
    for row in range(min(size, work.shape[1] - 1)):
        mirror = work[row, row:]
        if length := math.copysign(blas.dnrm2(mirror), mirror[0]):
            mirror *= 1 / length
            mirror[0] += 1
            for column in work[row + 1 :, row:]:
                blas.daxpy(mirror, column, a=-blas.ddot(mirror, column) / mirror[0])
            mirror[0], mirror[1:size] = -length, 0
    return work[:, :size].T.copy()


def orthonormal_basis(solution: Solution, matrix: Floats, weights: Floats | None) -> Floats:
    """The Q of the weighted columns that are kept. It is as large as they are."""
    kept = matrix.T[solution.kept].T
    if weights is not None:
        kept *= np.sqrt(weights)[:, None]
    return np.asarray(qr(kept, mode="economic", overwrite_a=True, check_finite=False)[0])


def leverages(solution: Solution, matrix: Floats, weights: Floats | None) -> Floats:
    """The diagonal of the hat matrix."""
    inflation = abs(solution.inverse * column_norms(solution.triangle)[:, None]).max(initial=0)
    if inflation > _MOST_CANCELLATION:
        basis = orthonormal_basis(solution, matrix, weights)
        return np.asarray(np.einsum("ij,ij->i", basis, basis))
    return solution.quadratic_forms(matrix) * (1 if weights is None else weights)


def inestimable_rows(
    matrix: Floats, weights: Floats | None, new: Floats, tol: float = 1e-7
) -> Bools:
    """Which rows of `new` break a dependency among the columns of the fitted `matrix`.

    Their predictions depend on which columns happened to be the aliased ones.
    """
    factor = triangular_factor(matrix, np.zeros(len(matrix)), weights)
    kept = solve_in_order(factor, tol).kept
    aliased = np.setdiff1d(np.arange(matrix.shape[1]), kept)
    reordered = triangularise(factor[:, [*kept, *aliased]])[: len(kept)]
    recipe = solve_triangular(reordered[:, : len(kept)], reordered[:, len(kept) :])
    seen = matrix[:, aliased] if weights is None else matrix[:, aliased][weights > 0]
    sizes = abs(new[:, kept]) @ abs(recipe) + abs(seen).max(axis=0)
    return np.asarray((abs(new[:, aliased] - new[:, kept] @ recipe) > 1e-6 * sizes).any(axis=1))
