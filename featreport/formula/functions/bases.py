"""Functions that turn a column into a basis: polynomials, splines and standard scores."""

import math
from collections.abc import Iterator

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.formula.functions.calling import CallSite, Function, flag, number, whole
from featreport.formula.values import Logical, Matrix, Value, numbers, storage
from featreport.formula.whole import Whole
from featreport.numerics.polynomials import OrthogonalPolynomials
lazy from featreport.numerics.splines import b_splines, natural_splines

_MAX_DEGREE = 50
_MAX_COLUMNS = 1_000


def _numbered(values: Floats) -> Matrix:
    return Matrix(values, tuple(str(column + 1) for column in range(values.shape[1])))


def _poly(
    site: CallSite, x: Value, *more: Value, degree: Value | None = None, raw: Value | None = None
) -> Value:
    # In one row of new data a second variable has length 1 too, so the fit's reading is kept.
    is_degree = degree is None and len(more) == 1 and len(storage(more[0])) == 1
    if site.learn(lambda: is_degree, "second argument"):
        degree, more = more[0], ()
    order = whole(degree, "degree", 1, 1, _MAX_DEGREE)
    columns = list(x.values.T) if isinstance(x, Matrix) else [numbers(x)]
    columns += map(numbers, more)
    if len({len(column) for column in columns}) > 1:
        raise FeatreportError("With several variables, name the degree: poly(x, z, degree = 2).")
    if math.comb(len(columns) + order, order) > _MAX_COLUMNS:
        raise FeatreportError(f"poly() would make more than {_MAX_COLUMNS:,} columns.")
    if flag(raw, "raw"):
        bases = [column[:, None] ** np.arange(1, order + 1) for column in columns]
    else:
        given = [*(columns[: len(x.names)] if isinstance(x, Matrix) else [x]), *more]
        learnt = site.learn(lambda: [_orthogonal(site.whole(each), order) for each in given])
        bases = [family.at(column) for family, column in zip(learnt, columns, strict=True)]
    if len(bases) == 1:
        return _numbered(bases[0])
    powers = list(_powers(len(bases), order))[1:]
    products = [
        math.prod(basis[:, k - 1] for basis, k in zip(bases, power, strict=True) if k)
        for power in powers
    ]
    return Matrix(np.column_stack(products), tuple(".".join(map(str, power)) for power in powers))


def _polym(
    site: CallSite,
    x: Value,
    y: Value,
    *more: Value,
    degree: Value | None = None,
    raw: Value | None = None,
) -> Value:
    return _poly(site, x, y, *more, degree=np.ones(1) if degree is None else degree, raw=raw)


def _powers(variables: int, total: int) -> Iterator[tuple[int, ...]]:
    """Exponents that sum to at most `total`, the first varying fastest."""
    partial: list[tuple[int, ...]] = [()]
    for _ in range(variables):
        partial = [(k, *rest) for rest in partial for k in range(total - sum(rest) + 1)]
    return iter(partial)


def _orthogonal(x: Whole, degree: int) -> OrthogonalPolynomials:
    if x.has_gaps or not np.isfinite(x.sum):
        raise FeatreportError(
            "As in R, poly() allows no missing or infinite values. "
            "Drop those rows from the data, or add raw = TRUE."
        )
    if not x.has_more_values_than(degree):
        raise FeatreportError("The degree must be less than the number of distinct values.")
    return x.polynomials(degree)


def _scale(
    site: CallSite, x: Value, center: Value | None = None, scale: Value | None = None
) -> Value:
    matrix = x if isinstance(x, Matrix) else _numbered(numbers(x)[:, None])

    def setting(given: Value | None, name: str, measured: Floats, off: float) -> Floats | float:
        if given is None or isinstance(given, Logical):
            return measured if flag(given, name, True) else off
        return number(given, name)

    def measure() -> tuple[Floats | float, Floats | float]:
        whole = site.whole(x)
        shift = setting(center, "center", whole.mean, 0.0)
        spread = np.sqrt(whole.squares(shift) / np.maximum(1, whole.count - 1))
        return shift, setting(scale, "scale", spread, 1.0)

    shift, spread = site.learn(measure)
    return Matrix((matrix.values - shift) / spread, matrix.names)


def _knots(
    site: CallSite, x: Value, df: Value | None, spare: int, knots: Value | None, ends: Value | None
) -> tuple[Floats, Floats]:
    """The inner and boundary knots. `spare` of the `df` columns need no knot."""
    column = site.whole(x)
    if not np.isfinite(column.range).all():
        raise FeatreportError("A spline needs finite values.")
    boundary = column.range if ends is None else np.sort(numbers(ends))
    if len(boundary) != 2 or not 0 < boundary[1] - boundary[0] < np.inf:
        raise FeatreportError("A spline needs two distinct boundary knots, or values that vary.")
    if knots is not None:
        inner = np.sort(numbers(knots))
        if len(inner) > _MAX_COLUMNS or not ((inner >= boundary[0]) & (inner <= boundary[1])).all():
            raise FeatreportError(
                f"Give at most {_MAX_COLUMNS:,} knots, between the boundary knots."
            )
        return inner, boundary
    count = whole(df, "df", spare, 1, _MAX_COLUMNS) - spare
    if count < 0:
        site.warn(f"'df' was too small; have used {spare}.")
    inside = column.between(*boundary)
    if not inside.count:
        raise FeatreportError("No value lies between the boundary knots.")
    inner = inside.quantiles(np.linspace(0, 1, max(count, 0) + 2)[1:-1])
    for end in boundary:
        # Ties can put a knot on the boundary. R moves it an eighth of the way to the next knot.
        others = inner[inner != end]
        if 0 < len(others) < len(inner):
            inner[inner == end] += (others[np.argmin(abs(others - end))] - end) / 8
            site.warn("shoving 'interior' knots matching boundary knots to inside.")
        elif len(others) < len(inner):
            raise FeatreportError("All inner knots fall on a boundary knot. Give knots= instead.")
    return inner, boundary


def _bs(
    site: CallSite,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    degree: Value | None = None,
    intercept: Value | None = None,
    boundary_knots: Value | None = None,
) -> Value:
    points, order = numbers(x), whole(degree, "degree", 3, 1, _MAX_DEGREE)
    complete = flag(intercept, "intercept")
    inner, ends = site.learn(lambda: _knots(site, x, df, order + complete, knots, boundary_knots))
    is_passed = np.array([(points < ends[0]).any(), (points > ends[1]).any()])
    if np.isin(ends[is_passed], inner).any():
        raise FeatreportError("bs() cannot go beyond a boundary knot that is also an inner knot.")
    if is_passed.any():
        site.warn("some 'x' values beyond boundary knots may cause ill-conditioned bases.")
    return _numbered(b_splines(points, inner, ends, order)[:, 0 if complete else 1 :])


def _ns(
    site: CallSite,
    x: Value,
    df: Value | None = None,
    knots: Value | None = None,
    intercept: Value | None = None,
    boundary_knots: Value | None = None,
) -> Value:
    points, complete = numbers(x), flag(intercept, "intercept")
    inner, ends = site.learn(lambda: _knots(site, x, df, 1 + complete, knots, boundary_knots))
    if (inner == ends[1]).any():
        raise FeatreportError("A knot of ns() cannot lie on the upper boundary knot.")
    return _numbered(natural_splines(points, inner, ends, complete))


FUNCTIONS: dict[str, Function] = {
    "poly": _poly,
    "polym": _polym,
    "scale": _scale,
    "bs": _bs,
    "ns": _ns,
}
