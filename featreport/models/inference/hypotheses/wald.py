"""Wald tests of several restrictions at once, and the tests that our verdicts go by."""

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError
from featreport.formula.design.levels import MAX_OTHER_COLUMNS
from featreport.models.inference.covariance import Covariance, Partial
from featreport.models.inference.hypotheses.confinement import NOT_NESTED, Confinement, confine
from featreport.numerics.distributions import f_p
from featreport.numerics.levels.matrix import LevelMatrix, Matrix, as_array
from featreport.numerics.levels.middle import SINGULAR, LevelMiddle
lazy from featreport.models.fit import Fit

type Rows = Floats | Confinement
_MOST_ROW_CELLS = 2**20  # of restrictions on a fit with coded factors, written as a row for each
_FEW_ROWS = 64


def wald_statistic(covariance: Covariance, rows: Rows, gaps: Floats) -> float:
    """The chi-squared of independent combinations of the estimates, which miss by `gaps`.

    It is NaN if the covariance cannot support so many, as with fewer clusters than restrictions.
    """
    if not 0 < len(rows) <= covariance.most_tested:
        return np.nan
    if isinstance(rows, Confinement):
        return rows.statistic(covariance)
    if isinstance(covariance, Partial):
        own = rows[:, covariance.columns]
        return (
            wald_statistic(covariance.part, own, gaps) if covariance.covers(rows).all() else np.nan
        )
    axes, triangle = np.linalg.qr(covariance.solution.whiten(rows).T)
    gaps = np.linalg.solve(triangle.T, gaps)
    if isinstance(covariance.middle, float):
        with np.errstate(all="ignore"):
            return float(gaps @ gaps / np.float64(covariance.middle))
    middle = covariance.middle
    variances, directions = np.linalg.eigh(axes.T @ (middle @ axes))
    largest = middle.largest if isinstance(middle, LevelMiddle) else abs(middle).max()
    if not variances.min() > max(SINGULAR * largest, covariance.noise):
        return np.nan
    return float(((gaps @ directions) ** 2 / variances).sum())


def values_of(fit: Fit, rows: Rows) -> Floats:
    if isinstance(rows, Confinement):  # which holds the estimate itself
        return np.empty(0)
    return np.asarray(rows @ np.nan_to_num(fit.estimates))


def joint_p(covariance: Covariance, rows: Rows, gaps: Floats) -> float:
    """The p-value of a Wald test: by F, or chi-squared where the covariance's df is infinite."""
    count, statistic = len(rows), wald_statistic(covariance, rows, gaps)
    if np.isnan(statistic):
        return np.nan
    df = covariance.df if isinstance(rows, Confinement) else float(covariance.df_of(rows).min())
    if not covariance.doubt:
        return float(f_p(statistic / count, count, df))
    # Hotelling's distribution, since all of this covariance is estimated from a few clusters.
    left = df - count + 1
    return float(f_p(statistic * left / (df * count), count, left)) if left > 0 else np.nan


def _is_too_many(fit: Fit, count: int) -> bool:
    is_coded = isinstance(fit.design.stored, LevelMatrix)
    return is_coded and count > _FEW_ROWS and count * fit.rank > _MOST_ROW_CELLS


def _estimated(fit: Fit, columns: np.ndarray) -> Ints:
    is_chosen = np.zeros(len(fit.estimates), bool)
    is_chosen[columns] = True
    return fit.solution.kept[is_chosen[fit.solution.kept]]


def zero_together(fit: Fit, columns: np.ndarray) -> Rows:
    """`zero_columns`, in whichever form suits their number."""
    chosen = _estimated(fit, columns)
    if not _is_too_many(fit, len(chosen)):
        return zero_columns(fit, chosen)
    if len(chosen) > fit.covariance.most_tested:
        return Confinement(len(chosen), None)
    return confine(fit, fit.design.stored[:, np.setdiff1d(fit.solution.kept, chosen, True)])


def zero_columns(fit: Fit, columns: np.ndarray) -> Floats:
    """The restrictions that set these coefficients to zero, without the aliased."""
    chosen = _estimated(fit, columns)
    if len(chosen) > MAX_OTHER_COLUMNS:
        fit.solution.check_square()
    rows = np.zeros((len(chosen), len(fit.estimates)))
    rows[np.arange(len(chosen)), chosen] = 1
    return rows


def restrictions_to(fit: Fit, smaller: Matrix) -> Rows:
    """The restrictions that confine a fit to the span of other columns, which it must contain."""
    if isinstance(fit.design.stored, LevelMatrix):
        return confine(fit, smaller)
    weights, solution, smaller = fit.working_weights, fit.solution, as_array(smaller)
    weighted = smaller if weights is None else smaller * weights[:, None]
    norms = np.sqrt(np.einsum("ij,ij->j", weighted, smaller))
    inside = solution.whiten(weighted.T @ fit.design.matrix) / norms[:, None]
    if (abs((inside**2).sum(axis=1) - 1) > 1e-7).any():
        raise FeatreportError(NOT_NESTED)
    free = np.linalg.qr(inside.T, mode="complete")[0][:, len(inside) :]
    rows = np.zeros((free.shape[1], len(fit.estimates)))
    rows[:, solution.kept] = free.T @ solution.triangle
    return rows


def nested_restrictions(smaller: Fit, larger: Fit) -> Rows:
    offsets = [
        0 if fit.response.offset is None else fit.response.offset for fit in (smaller, larger)
    ]
    has_same_link = np.allclose(larger.family.mean(smaller.eta), smaller.mu, 1e-6, 0)
    if not has_same_link or np.any(offsets[0] != offsets[1]):
        raise FeatreportError("A Wald test needs models with the same link and offset.")
    return restrictions_to(larger, smaller.design.stored[:, smaller.solution.kept])
