"""The design matrix, which patsy builds from the columns that R would choose."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import patsy

from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.formula.design import levels
from featreport.formula.design.coding import (
    Coding,
    TermCoding,
    check_levels,
    code_terms,
    column_names,
    term_width,
)
from featreport.formula.design.frame import ModelFrame, Variable
from featreport.formula.values import Factor, storage
from featreport.numerics.levels.matrix import MAX_CELLS, LevelMatrix, Matrix, as_array
from featreport.numerics.linear.least_squares import MAX_COEFFICIENTS
lazy from featreport.formula.scanned.matrix import ScannedMatrix

MAX_COLUMNS = 200_000
_BLOCK_CELLS = 2**16  # a block of one term's rows stays in the cache
_FEWEST_BLOCK_ROWS = 2_048
_MOST_CACHED_LEVELS = 100


@dataclass(frozen=True, eq=False)
class Design:
    stored: Matrix  # read-only, in column order
    columns: tuple[str, ...]
    assign: Ints  # each column's term, counted from 1; 0 for the intercept
    codings: tuple[TermCoding, ...]
    coded: tuple[int, ...] = ()  # the places in `codings` of the terms that are stored as codes

    @cached_property
    def matrix(self) -> Floats:
        """With every dummy written out, which may be refused. Use `stored` if that will do."""
        matrix = as_array(self.stored)
        if matrix is not self.stored:
            matrix.flags.writeable = False
        return matrix

    @cached_property
    def is_coded(self) -> Bools:
        """For each column."""
        widths = [*map(term_width, self.codings)]
        return np.isin(np.arange(len(widths)), self.coded).repeat(widths)

    @cached_property
    def is_many_levels(self) -> Bools:
        """For each column, whether its term has so many that our verdicts pass over them."""
        many = np.array([*map(levels.has_many_levels, self.codings)], bool)
        return many.repeat([*map(term_width, self.codings)])


def build_design(frame: ModelFrame, *, for_fit: bool = False, may_code: bool = False) -> Design:
    """With `for_fit`, every column is to get a coefficient, and so fewer are allowed. With
    `may_code`, factors with many levels are stored as codes."""
    codings = code_terms(frame, any_size=may_code)
    widths = [term_width(coding) for coding in codings]
    may_code &= not frame.is_scanned
    coded = levels.terms_to_code(codings, len(frame)) if may_code else ()
    dense = tuple(coding for at, coding in enumerate(codings) if at not in coded)
    hint = levels.why_not_coded(codings) if may_code and codings and not coded else ""
    if not frame.is_scanned:
        _check_size(dense, len(frame), for_fit, hint)
    matrix = (
        build_stored(codings, coded, frame.values, len(frame))
        if coded
        else matrix_of(frame, codings)
    )
    names = [name for coding in codings for name in column_names(coding, frame.values)]
    assign = np.arange(len(codings)).repeat(widths) + (not frame.terms.intercept)
    if for_fit and frame.data.is_shared and isinstance(frame.values, dict):
        _detach(frame.values, dense, matrix.numbers if isinstance(matrix, LevelMatrix) else matrix)
    return Design(matrix, tuple(names), assign, codings, coded)


def _check_size(codings: tuple[TermCoding, ...], rows: int, for_fit: bool, hint: str) -> None:
    check_levels(codings, hint)
    widths = [term_width(coding) for coding in codings]
    if sum(widths) > MAX_COLUMNS or sum(widths) * rows > MAX_CELLS:
        widest = levels.label(codings[widths.index(max(widths))])
        cause = f" The term {widest} alone makes {max(widths):,}." if max(widths) > 1 else ""
        raise FeatreportError(
            f"The design matrix would have {rows:,} rows and {sum(widths):,} columns; the "
            f"limits are {MAX_CELLS:,} cells and {MAX_COLUMNS:,} columns.{cause} {hint}".strip()
        )
    if for_fit and sum(widths) > MAX_COEFFICIENTS:
        raise FeatreportError(
            f"The model has {sum(widths):,} coefficients; the limit is {MAX_COEFFICIENTS:,}. "
            + (hint or "Choose among so many with mrmr(), pls_vip() or select().")
        )


def _detach(values: dict[str, Variable], codings: tuple[TermCoding, ...], matrix: Floats) -> None:
    """Swap views of the user's arrays for equal ones of our own, mostly columns of the matrix."""
    starts = accumulate(map(term_width, codings), initial=0)
    alone = {c[0].label: start for c, start in zip(codings, starts, strict=False) if len(c) == 1}
    for label in {part.label for coding in codings for part in coding}:
        if isinstance(value := values[label], np.ndarray) and value.base is not None:
            values[label] = matrix[:, alone[label]] if label in alone else value.copy()


def matrix_of(frame: ModelFrame, codings: tuple[TermCoding, ...]) -> Any:
    """The matrix of the frame's own rows, or for scanned data what stands for it."""
    if frame.is_scanned:
        return ScannedMatrix.of(frame, codings)
    return build_matrix(codings, frame.values, len(frame))


def build_stored(
    codings: tuple[TermCoding, ...],
    coded: tuple[int, ...],
    values: Mapping[str, Variable],
    rows: int,
) -> Matrix:
    """The matrix, with the terms at the places `coded` left as codes."""
    if not coded:
        return build_matrix(codings, values, rows)
    widths = [term_width(coding) for coding in codings]
    starts = [0, *accumulate(widths)]
    dense = tuple(coding for at, coding in enumerate(codings) if at not in coded)
    return LevelMatrix(
        build_matrix(dense, values, rows),
        np.flatnonzero(~np.isin(np.arange(len(codings)), coded).repeat(widths)),
        tuple(levels.code_term(codings[at], values, starts[at]) for at in coded),
        starts[-1],
        levels.label(codings[coded[0]]),
    )


def build_matrix(
    codings: tuple[TermCoding, ...], values: Mapping[str, Variable], rows: int
) -> Floats:
    """The matrix for variables that have no NA."""
    widths = [term_width(coding) for coding in codings]
    try:
        matrix = np.empty((rows, sum(widths)), order="F")
    except MemoryError:
        raise FeatreportError(
            f"There is not enough memory for a design matrix of {rows:,} rows and "
            f"{sum(widths):,} columns ({rows * sum(widths) * 8 / 1e9:.1f} GB)."
        ) from None
    if rows > _FEWEST_BLOCK_ROWS:
        # patsy fills a row-major matrix column by column, which is quick only in small pieces.
        for coding, width, end in zip(codings, widths, np.cumsum(widths), strict=True):
            out = matrix[:, end - width : end]
            if len(coding) == 1 and coding[0].contrast is None:  # there is nothing to code
                out[:] = storage(values[coding[0].label]).reshape(rows, width)
            else:
                _fill(out, (coding,), values, max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // width))
    elif matrix.size:
        _fill(matrix, codings, values, rows)
    matrix.flags.writeable = False
    return matrix


def _fill(
    out: Floats, codings: tuple[TermCoding, ...], values: Mapping[str, Variable], block_rows: int
) -> None:
    parts = {part.label: part for coding in codings for part in coding}
    if not parts:
        out[:] = 1  # patsy cannot count the rows of a lone intercept
        return
    small = all(part.size <= _MOST_CACHED_LEVELS for part in parts.values())
    info = _cached_design_info(codings) if small else _design_info(codings)
    inputs = {label: _for_patsy(values[label]) for label in parts}
    for start in range(0, len(out), block_rows):
        rows = slice(start, start + block_rows)
        block = {label: column[rows] for label, column in inputs.items()}
        with np.errstate(over="ignore", invalid="ignore"):
            out[rows] = patsy.build_design_matrices([info], block, NA_action=_NO_NA_SCAN)[0]


def _for_patsy(value: Variable) -> pd.Categorical | np.ndarray:
    if isinstance(value, Factor):
        return pd.Categorical.from_codes(
            value.codes, dtype=_levels(len(value.levels)), validate=False
        )
    array = storage(value)
    return array[:, None] if array.ndim == 1 else array


@lru_cache(maxsize=64)
def _levels(count: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.RangeIndex(count))


@dataclass(frozen=True, eq=False)
class _Lookup:
    """A patsy factor that fetches a variable already evaluated, where patsy's own would `eval`."""

    label: str
    number: int
    origin = None

    def name(self) -> str:
        return f"v{self.number}"

    def eval(self, state: Any, data: Mapping[str, Any]) -> Any:
        return data[self.label]


class _NoNaScan(patsy.NAAction):
    """The model frame has dropped the NAs already."""

    def is_numerical_NA(self, array: Floats) -> None:
        return None

    def handle_NA(self, values: list[Any], is_NAs: Any, origins: Any) -> list[Any]:
        return values


_NO_NA_SCAN = _NoNaScan()


def _design_info(codings: tuple[TermCoding, ...]) -> patsy.DesignInfo:
    parts = {part.label: part for coding in codings for part in coding}
    factors = {label: _Lookup(label, number) for number, label in enumerate(parts)}
    terms = OrderedDict()
    for coding in codings:
        members = [factors[part.label] for part in coding]
        contrasts = {
            factors[part.label]: patsy.ContrastMatrix(
                np.asfortranarray(part.contrast.matrix(part.size)), [""] * part.width
            )
            for part in coding
            if part.contrast
        }
        terms[patsy.Term(members)] = [patsy.SubtermInfo(members, contrasts, term_width(coding))]
    # patsy needs distinct names, which R's are not always.
    names = [f"c{column}" for column in range(sum(map(term_width, codings)))]
    infos = {factors[label]: _factor_info(factors[label], part) for label, part in parts.items()}
    return patsy.DesignInfo(names, infos, terms)


_cached_design_info = lru_cache(maxsize=128)(_design_info)


def _factor_info(factor: _Lookup, part: Coding) -> patsy.FactorInfo:
    if part.contrast is None:
        return patsy.FactorInfo(factor, "numerical", None, num_columns=part.size)
    return patsy.FactorInfo(factor, "categorical", None, categories=range(part.size))
