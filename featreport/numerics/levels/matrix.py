"""A design matrix whose large factors are held as codes, not as columns of zeros and ones."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.numerics.blocks import take_matrix_rows

MAX_CELLS = 1_000_000_000  # of a dense matrix


class Coded(NamedTuple):
    """A term of dummies, of which each row has at most one."""

    codes: Ints  # each row's level
    places: Ints  # each level's column of the matrix; -1 if it has none, like a baseline

    @property
    def columns(self) -> Ints:
        return self.places[self.places >= 0]


def indicators(codes: Ints, count: int, values: Floats | None = None) -> csr_array:
    """A sparse matrix with a row for each code, which holds its value, or 1, in that column."""
    values = np.ones(len(codes)) if values is None else values
    return csr_array((values, codes, np.arange(len(codes) + 1)), (len(codes), count))


def totals(values: Floats, codes: Ints, count: int) -> Floats:
    """The sum of the rows that have each code."""
    if values.ndim == 1:
        return np.bincount(codes, values, count)
    return np.asarray(indicators(codes, count).T @ values)


@dataclass(frozen=True, eq=False)
class LevelMatrix:
    """Indexing and products give what they would for the matrix that this stands for."""

    numbers: Floats  # the columns that are not coded, in column order
    places: Ints  # where those stand among all the columns
    terms: tuple[Coded, ...]
    width: int
    name: str  # of the largest term, for messages

    __array_ufunc__ = None  # so that `array @ self` comes here, and nothing expands it unasked

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def size(self) -> int:
        """The cells that are stored."""
        return self.numbers.size + len(self) * len(self.terms)

    def __getitem__(self, key: Any) -> Any:
        """`[rows]` or `[:, columns]`. Columns of which none is coded come as an array."""
        if not isinstance(key, tuple):
            return self._rows(key)
        chosen = np.arange(self.width)[key[1]]
        part = self._columns(np.atleast_1d(chosen))[key[0]]
        return part if np.ndim(chosen) else as_array(part)[:, 0]

    def _rows(self, rows: slice | Ints | Bools) -> LevelMatrix:
        if isinstance(rows, slice):
            numbers = self.numbers[rows]
        else:
            rows = np.arange(len(self))[rows]
            numbers = take_matrix_rows(self.numbers, rows)
        terms = tuple(Coded(term.codes[rows], term.places) for term in self.terms)
        return replace(self, numbers=numbers, terms=terms)

    def _columns(self, chosen: Ints) -> Matrix:
        moved = np.full(self.width + 1, -1)
        moved[chosen] = np.arange(len(chosen))
        terms = [Coded(term.codes, moved[term.places]) for term in self.terms]
        terms = [term for term in terms if len(term.columns)]
        places = moved[self.places]
        order = np.argsort(places)[(places < 0).sum() :]
        is_same = np.array_equal(order, np.arange(len(places)))
        numbers = self.numbers if is_same else self.numbers.T[order].T
        if not terms:
            return numbers
        return LevelMatrix(numbers, places[order], tuple(terms), len(chosen), self.name)

    def __matmul__(self, coef: Floats) -> Floats:
        product = self.numbers @ coef[self.places]
        for term in self.terms:
            if len(self) < len(term.places):
                product += _at(coef, term.places[term.codes])
            else:
                product += _at(coef, term.places).take(term.codes, axis=0)
        return np.asarray(product)

    def __rmatmul__(self, rows: Floats) -> Floats:
        product = np.empty((self.width + 1, *rows.shape[:-1]))  # the last is for place -1
        product[self.places] = (rows @ self.numbers).T
        for term in self.terms:
            product[term.places] = totals(rows.T, term.codes, len(term.places))
        return product[:-1].T

    def __abs__(self) -> LevelMatrix:
        return replace(self, numbers=abs(self.numbers))

    def dummies(self) -> csr_array:
        """The coded columns as a sparse matrix, with zeros for the rest."""
        each = (term.places[term.codes] for term in self.terms)
        first, *others = (indicators(np.maximum(at, 0), self.width, (at >= 0) * 1.0) for at in each)
        whole = sum(others, first)
        whole.eliminate_zeros()
        return whole

    def expanded(self) -> Floats:
        """With every dummy written out."""
        if len(self) * self.width > MAX_CELLS:
            raise FeatreportError(
                f"This needs the design matrix in full, with a column for each level of "
                f"{self.name}. That would be {len(self):,} rows by {self.width:,} columns, and the "
                f"limit is {MAX_CELLS:,} cells."
            )
        full = np.zeros(self.shape, order="F")
        full[:, self.places] = self.numbers
        for term in self.terms:
            columns = term.places[term.codes]
            full[np.flatnonzero(columns >= 0), columns[columns >= 0]] = 1
        return full


type Matrix = Floats | LevelMatrix


def as_array(matrix: Matrix) -> Floats:
    return matrix.expanded() if isinstance(matrix, LevelMatrix) else matrix


def take_rows(matrix: Matrix, rows: Ints) -> Matrix:
    return matrix[rows] if isinstance(matrix, LevelMatrix) else take_matrix_rows(matrix, rows)


def with_column(matrix: Matrix, column: Floats) -> Matrix:
    if not isinstance(matrix, LevelMatrix):
        return np.column_stack([matrix, column])
    numbers, places = (
        np.vstack([matrix.numbers.T, column]).T,
        np.append(matrix.places, matrix.width),
    )
    return replace(matrix, numbers=numbers, places=places, width=matrix.width + 1)


def column_totals(matrix: Matrix, codes: Ints) -> Floats:
    """A row for each code, with the sum of the matrix's rows that have it."""
    count = int(codes.max()) + 1
    if not isinstance(matrix, LevelMatrix):
        return totals(matrix, codes, count)
    sums = (indicators(codes, count).T @ matrix.dummies()).toarray()
    sums[:, matrix.places] = totals(matrix.numbers, codes, count)
    return np.asarray(sums)


def _at(coef: Floats, places: Ints) -> Floats:
    found = coef.take(places, axis=0)
    found[places < 0] = 0
    return found
