"""B-spline and natural cubic spline bases."""

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from featreport.core.arrays import Floats


def _basis(inner: Floats, ends: Floats, degree: int) -> BSpline:
    knots = np.concatenate([np.repeat(ends[0], degree + 1), inner, np.repeat(ends[1], degree + 1)])
    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def b_splines(x: Floats, inner: Floats, ends: Floats, degree: int) -> Floats:
    """Every B-spline on the knots. Beyond the ends each continues as its last polynomial."""
    # A knot on the upper end adds a spline of no width. SciPy would make the whole basis 0 there.
    within = inner[inner < ends[1]]
    values = np.asarray(_basis(within, ends, degree)(x))
    if len(within) == len(inner):
        return values
    return np.pad(values, ((0, 0), (0, len(inner) - len(within))))


def natural_splines(x: Floats, inner: Floats, ends: Floats, intercept: bool) -> Floats:
    """Cubic splines with no curvature at the ends, and straight beyond them."""
    cubic, first = _basis(inner, ends, 3), 0 if intercept else 1
    # The columns of a Householder Q beyond the two constraints span the splines that meet them.
    free = np.linalg.qr(cubic(ends, nu=2)[:, first:].T, mode="complete").Q[:, 2:]
    natural = BSpline(cubic.t, cubic.c[:, first:] @ free, 3)
    nearest = np.clip(x, *ends)
    values = np.asarray(natural(nearest))
    beyond = np.flatnonzero(abs(x - nearest) > 0)
    values[beyond] += (x - nearest)[beyond, None] * natural(nearest[beyond], nu=1)
    return values


def interpolating_spline(x: Floats, y: Floats, points: Floats) -> Floats:
    """Forsythe, Malcolm and Moler's cubic spline through (x, y), which is R's default, at `points`.

    At each end its third derivative is that of the cubic through the four outermost values.
    """
    centre, span = x.mean(), np.ptp(x)
    x, points = (x - centre) / span, (points - centre) / span
    if len(x) < 4:
        return np.polyval(np.polyfit(x, y, len(x) - 1), points)
    ends = [[(3, 6 * _third_difference(x[part], y[part]))] for part in (np.s_[:4], np.s_[-4:])]
    return np.asarray(make_interp_spline(x, y, bc_type=ends)(points))


def _third_difference(x: Floats, y: Floats) -> float:
    for gap in (1, 2, 3):
        y = np.diff(y) / (x[gap:] - x[:-gap])
    return float(y[0])
