"""R's `C()`, which sets a factor's contrasts, and patsy's spellings of it."""

from dataclasses import replace

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.formula.contrasts import KINDS, Contrast, resolve_contrast
from featreport.formula.functions.calling import CallSite, Function, level_position, strings, whole
from featreport.formula.language.syntax import Call, Name, Node, Text
from featreport.formula.values import Factor, Matrix, Value, as_factor, numbers, storage

_PATSY_CONTRASTS = {"Treatment": "treatment", "Sum": "sum", "Helmert": "helmert", "Poly": "poly"}
_MAX_MATRIX_LEVELS = 1_000


def _with_contrast(
    site: CallSite,
    object_: Value,
    contr: Node | None = None,
    how_many: Value | None = None,
    *,
    base: Value | None = None,
) -> Value:
    """As in patsy, it also makes a factor of any column."""
    factor = replace(as_factor(object_), is_text=False, contrast=None, question=None)
    if contr is None and base is None and how_many is None:
        return factor
    return replace(
        factor, contrast=site.learn(lambda: _choose(site, factor, contr, how_many, base))
    )


def _choose(
    site: CallSite, factor: Factor, spec: Node | None, how_many: Value | None, base: Value | None
) -> Contrast:
    first = 1
    match spec:
        case Name(name=name) | Text(value=name) | Call(function=name) if (
            name in _PATSY_CONTRASTS and how_many is not None
        ):
            raise FeatreportError("how.many goes with R's names for contrasts: C(x, poly, 1).")
        case None:
            contrast = Contrast("poly" if factor.ordered else "treatment")
        case Name(name=name) | Text(value=name):
            contrast = resolve_contrast(_PATSY_CONTRASTS.get(name, name))
        case Call(function="Treatment", arguments=(reference,)):
            contrast, base, first = Contrast("treatment"), site.evaluate(reference), 0
        case Call(function=name, arguments=()) if name in _PATSY_CONTRASTS:
            contrast = Contrast(_PATSY_CONTRASTS[name])
        case _:
            if base is not None:
                raise FeatreportError("Only treatment contrasts have a base.")
            return _from_matrix(site.evaluate(spec), factor, how_many)
    contrast = _with_base(contrast, base, factor, first)
    if how_many is None:
        return contrast
    return _from_matrix(_as_matrix(contrast, factor.levels), factor, how_many)


def _with_base(contrast: Contrast, base: Value | None, factor: Factor, first: int = 1) -> Contrast:
    if base is None:
        return contrast
    if contrast.kind != "treatment":
        raise FeatreportError("Only treatment contrasts have a base.")
    return replace(contrast, base=level_position(base, factor, first))


def _check_count(levels: int) -> None:
    if not 2 <= levels <= _MAX_MATRIX_LEVELS:
        raise FeatreportError(f"A contrast matrix is for 2 to {_MAX_MATRIX_LEVELS:,} levels.")


def _as_matrix(contrast: Contrast, levels: tuple[str, ...]) -> Matrix:
    _check_count(len(levels))
    contrast.check("The factor", len(levels))
    return Matrix(contrast.matrix(len(levels)), tuple(contrast.suffixes(levels)))


def _from_matrix(given: Value, factor: Factor, how_many: Value | None) -> Contrast:
    count = len(factor.levels)
    _check_count(count)
    matrix, names = (
        (given.values, given.names) if isinstance(given, Matrix) else (numbers(given)[:, None], ())
    )
    resolve_contrast(matrix).check("C()", count)
    width = whole(how_many, "how.many", count - 1, 1, count - 1)
    if matrix.shape[1] < width:
        matrix, names = _completed(matrix), names and (*names, *[""] * width)
    return replace(resolve_contrast(matrix[:, :width]), names=names[:width])


def _completed(matrix: Floats) -> Floats:
    """As in R, too few contrasts are joined by others, orthogonal to them and to the mean."""
    known = np.column_stack([np.ones(len(matrix)), matrix])
    if np.linalg.matrix_rank(known) < known.shape[1]:
        raise FeatreportError("The contrasts are not independent of each other and of the mean.")
    return np.column_stack([matrix, np.linalg.qr(known, mode="complete").Q[:, known.shape[1] :]])


def _matrix_of(kind: str) -> Function:
    def apply(site: CallSite, n: Value, *, base: Value | None = None) -> Value:
        if len(storage(n)) == 1:
            n = np.arange(whole(n, "n", 2, 2, _MAX_MATRIX_LEVELS)) + 1.0
        factor = Factor(np.empty(0, np.intp), tuple(strings(n)))
        return _as_matrix(_with_base(Contrast(kind), base, factor), factor.levels)

    return apply


FUNCTIONS: dict[str, Function] = {
    "C": _with_contrast,
    **{f"contr.{kind}": _matrix_of(kind) for kind in KINDS},
}
