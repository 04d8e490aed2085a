"""What is left of the other columns once each level of the largest factor has its own mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular
lazy from scipy import sparse
lazy from scipy.sparse import diags_array

from featreport.core.arrays import Floats, Ints
from featreport.numerics.blocks import map_blocks
from featreport.numerics.levels.matrix import Coded, LevelMatrix, indicators
from featreport.numerics.linear.least_squares import column_norms, triangular_factor

_ROUNDING = 1e-12  # of a column's size: what subtracting its means can leave of a constant
_UNLINKED = 1e-11  # of a level's weight: what cross-products can leave of a dummy that is aliased
_SAMPLE_ROWS = 1_024
_FEWEST_THREADED_ROWS = 2**16
_DENSE_SHARE = 0.05  # of the cells; from here BLAS outruns a sparse product
_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Within:
    """The cross-products of [others y] are `root`'s plus those of `means`, weighted by `sizes`."""

    main: Coded
    others: Ints  # the columns outside the main term, in order
    sizes: Floats  # each level's total weight
    means: Any  # a row for each level; sparse if other terms are coded
    root: Floats

    def rows_of(self, levels: Ints) -> Floats:
        """Rows that put these levels' means back into `root`."""
        means = self.means[levels]
        means = means if isinstance(means, np.ndarray) else means.toarray()
        return np.asarray(means * np.sqrt(self.sizes[levels])[:, None])

    def norms(self) -> Floats:
        """Of the columns as they were."""
        return np.hypot(column_norms(self.root), np.sqrt(self.sizes @ self.means**2))


def absorb(matrix: LevelMatrix, y: Floats, weights: Floats | None) -> Within:
    *lesser, main = sorted(matrix.terms, key=lambda term: len(term.columns))
    columns, count = [*matrix.numbers.T, y], len(main.places)
    sizes = np.bincount(main.codes, weights, count).astype(float)
    shares = 1 / np.where(sizes > 0, sizes, np.inf)
    means = _sums(columns, weights, main) / np.where(sizes > 0, sizes, np.inf)
    lengths = np.sqrt(means**2 @ sizes)
    rest = _Rest(columns, [(main.codes, means)])
    if not lesser:
        return Within(main, matrix.places, sizes, means.T, _factor(rest, weights, lengths))

    # Baselines take part too, so that which dummies are aliased does not hang on their weight.
    dummies = sparse.hstack([indicators(t.codes, len(t.places)) for t in lesser], format="csr")
    crossed = (indicators(main.codes, count, weights).T.tocsr() @ dummies).tocsr()
    mixtures = sparse.diags_array(shares) @ crossed
    root, order = _linked_root(dummies, weights, crossed, shares, lesser)
    centred = [rest.column(j) for j in range(len(columns))]
    pulls = np.hstack([_sums(centred, weights, term) for term in lesser]).T
    del centred
    head = root[:, order]
    effects = solve_triangular(head, pulls[order], trans="T", check_finite=False)
    effects[:, :-1] *= column_norms(effects)[:-1] > _ROUNDING * lengths[:-1]
    coef = np.zeros_like(pulls)
    coef[order] = solve_triangular(head, effects, check_finite=False)
    tables = np.split(coef.T.copy(), np.cumsum([len(term.places) for term in lesser])[:-1], axis=1)
    parts = [(term.codes, table) for term, table in zip(lesser, tables, strict=True)]
    rest = _Rest(columns, [(main.codes, means - (mixtures @ coef).T), *parts])
    tail = _factor(rest, weights, np.hypot(lengths, column_norms(effects)))

    places = np.concatenate([*(term.places for term in lesser), matrix.places, [matrix.width]])
    picked = np.argsort(places)[(places < 0).sum() :]
    whole = np.block([[root, effects], [np.zeros((len(tail), root.shape[1])), tail]])
    all_means = sparse.hstack([mixtures, sparse.csr_array(means.T)], format="csr")
    return Within(main, places[picked[:-1]], sizes, all_means[:, picked], whole[:, picked])


def _sums(columns: list[Floats], weights: Floats | None, term: Coded) -> Floats:
    """A row for each column, with its weighted sum in each level."""

    def work(some: slice) -> list[Floats]:
        weighted = (each if weights is None else each * weights for each in columns[some])
        return [np.bincount(term.codes, each, len(term.places)) for each in weighted]

    at_once = 1 if len(term.codes) > _FEWEST_THREADED_ROWS else len(columns)
    return np.vstack([row for part in map_blocks(work, len(columns), at_once) for row in part])


@dataclass(frozen=True, eq=False)
class _Rest:
    """Columns less a value for each level of some factors, worked out a block of rows at a time."""

    columns: list[Floats]
    tables: list[tuple[Ints, Floats]]  # codes, and a row of values for each column

    def __len__(self) -> int:
        return len(self.tables[0][0])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def column(self, number: int, rows: slice = slice(None)) -> Floats:
        rest = self.columns[number][rows]
        for codes, values in self.tables:
            rest = rest - values[number].take(codes[rows])
        return rest

    def only(self, numbers: list[int]) -> _Rest:
        # A level's values lie together here, so that a row costs one look-up in the cache.
        tables = [(codes, np.asfortranarray(values[numbers])) for codes, values in self.tables]
        return _Rest([self.columns[j] for j in numbers], tables)

    def __getitem__(self, rows: slice) -> Floats:
        taken = [values.T.take(codes[rows], axis=0) for codes, values in self.tables]
        block = sum(taken[1:], taken[0])
        for number, column in enumerate(self.columns):
            np.subtract(column[rows], block[:, number], out=block[:, number])
        return np.asarray(block)

    def is_nothing(self, number: int) -> bool:
        return all(
            abs(self.column(number, rows)).max()
            <= _ROUNDING * abs(self.columns[number][rows]).max()
            for rows in (slice(_SAMPLE_ROWS), slice(None))
        )


def _factor(rest: _Rest, weights: Floats | None, lengths: Floats) -> Floats:
    """A root of the cross-products, in which a column that the levels determine is exactly 0."""
    last = len(rest.columns) - 1
    # Such a column, as the intercept is, would also rule out the quick normal equations.
    varying = [j for j in range(last) if not rest.is_nothing(j)]
    blocks: Any = rest.only(varying)
    found = triangular_factor(blocks, rest.column(last), weights)
    root = np.zeros((len(found), last + 1))
    root[:, [*varying, last]] = found
    root[:, :-1] *= column_norms(root)[:-1] > _ROUNDING * lengths[:-1]
    return root


def _linked_root(
    dummies: Any, weights: Floats | None, crossed: Any, shares: Floats, terms: list[Coded]
) -> tuple[Floats, Ints]:
    """A root of the lesser factors' cross-products within levels, with a row for each dimension
    that they have; and the columns that make it triangular."""
    if len(terms) == 1:
        gram = np.diag(crossed.sum(axis=0))
    else:
        gram = (
            dummies.T @ (dummies if weights is None else diags_array(weights) @ dummies)
        ).toarray()
    scales = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    between = diags_array(np.sqrt(shares)) @ crossed
    if between.nnz < _DENSE_SHARE * np.prod(between.shape):
        gram -= (between.T @ between).toarray()
    else:
        step = max(1, _BLOCK_CELLS // len(gram))
        for start in range(0, len(shares), step):
            block = between[start : start + step].toarray()
            gram -= block.T @ block
    # A factor's dummies sum to a constant, which gives the diagonal with no cancellation.
    np.fill_diagonal(gram, 0)
    start = 0
    for term in terms:
        own = gram[start : start + len(term.places), start : start + len(term.places)]
        np.fill_diagonal(own, -own.sum(axis=1))
        start += len(own)
    gram /= scales
    gram /= scales[:, None]
    if not gram.diagonal().max() > _UNLINKED:  # LAPACK always takes a first pivot
        return gram[:0], np.empty(0, np.intp)
    packed, order, rank, _ = lapack.dpstrf(gram.T, tol=_UNLINKED, overwrite_a=True)
    return np.triu(packed[:rank])[:, np.argsort(order)] * scales, order[:rank] - 1
