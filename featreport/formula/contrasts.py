"""How a factor's levels become columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice
from featreport.numerics.polynomials import OrthogonalPolynomials

KINDS = ("treatment", "sum", "helmert", "poly", "SAS")
_MAX_POLYNOMIAL_LEVELS = 95


@dataclass(frozen=True)
class Contrast:
    kind: str  # one of KINDS, "dummy" for a column per level, or "matrix"
    base: int = 0  # the baseline of treatment contrasts
    rows: tuple[tuple[float, ...], ...] = ()  # the user's matrix
    names: tuple[str, ...] = ()  # its columns' names, if it has any

    def width(self, levels: int) -> int:
        if self.kind == "matrix":
            return min(len(self.rows[0]), levels - 1)
        return levels - (self.kind != "dummy")

    @property
    def is_dummies(self) -> bool:
        """Whether each column marks one level."""
        return self.kind in ("treatment", "SAS", "dummy")

    def dummy_columns(self, levels: int) -> Ints:
        """Under such contrasts, each level's column, or -1 for the baseline."""
        base = {"treatment": self.base, "SAS": levels - 1}.get(self.kind, levels)
        return np.insert(np.arange(levels), base, -1)[:levels]

    def marked_levels(self, levels: int) -> Ints | None:
        """The level of each column, if each marks one of its own, as a user's matrix may too."""
        if self.is_dummies:
            return np.flatnonzero(self.dummy_columns(levels) >= 0)
        if self.kind != "matrix":
            return None
        matrix = self.matrix(levels)
        marked = matrix.argmax(axis=0)
        are_marks = np.array_equal(matrix, np.eye(levels)[:, marked])
        return marked if are_marks and len(set(marked)) == levels - 1 else None

    def baseline(self, levels: int) -> int | None:
        """The level with which each column compares its own, if there is one."""
        marked = self.marked_levels(levels)
        if marked is None or len(marked) == levels:
            return None
        return int(np.setdiff1d(np.arange(levels), marked)[0])

    def suffixes(self, levels: Sequence[str]) -> list[str]:
        """What follows the variable's label in each column's name."""
        width = self.width(len(levels))
        if self.kind in ("dummy", "SAS"):
            return list(levels[:width])
        if self.kind == "treatment":
            return [*levels[: self.base], *levels[self.base + 1 :]]
        if self.kind == "poly":
            return [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, width + 1))][:width]
        return list(self.names[:width]) or [str(column + 1) for column in range(width)]

    def matrix(self, levels: int) -> Floats:
        """A row for each level."""
        width = self.width(levels)
        if self.kind in ("dummy", "SAS"):
            return np.eye(levels, width)
        if self.kind == "treatment":
            return np.delete(np.eye(levels), self.base, axis=1)
        if self.kind == "sum":
            return np.vstack([np.eye(width), -np.ones(width)])
        if self.kind == "helmert":
            return np.eye(levels, width, -1) * np.arange(1, levels) - np.tri(width, levels).T
        if self.kind == "poly":
            scores = np.arange(levels, dtype=float)
            return OrthogonalPolynomials.on(scores, width).at(scores)
        return np.array(self.rows)[:, :width]

    def check(self, label: str, levels: int) -> None:
        if self.kind == "matrix" and len(self.rows) != levels:
            raise FeatreportError(
                f"The contrast matrix for {label} has {len(self.rows)} rows, "
                f"but the factor has {levels} levels."
            )
        if self.kind == "poly" and levels > _MAX_POLYNOMIAL_LEVELS:
            raise FeatreportError(
                f"{label} has {levels} ordered levels; polynomial contrasts allow "
                f"{_MAX_POLYNOMIAL_LEVELS}. Use as.numeric() or factor(..., ordered = FALSE)."
            )


def resolve_contrast(spec: str | ArrayLike | Contrast) -> Contrast:
    """A contrast from R's name for it ("contr.sum" or "sum") or from a matrix."""
    if isinstance(spec, Contrast):
        return spec
    if isinstance(spec, str):
        names = [*(f"contr.{kind}" for kind in KINDS), *KINDS]
        return Contrast(check_choice("A contrast", spec, names).removeprefix("contr."))
    try:
        matrix = np.array(spec, dtype=float)
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
        raise FeatreportError(
            'A contrast is a name such as "contr.sum", or a matrix of numbers with a row for '
            f"each level; got {spec!r}."
        )
    rows = tuple(map(tuple, matrix.reshape(len(matrix), -1).tolist()))
    return Contrast("matrix", rows=rows, names=tuple(map(str, getattr(spec, "columns", ()))))
