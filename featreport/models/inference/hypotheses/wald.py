"""Wald tests of several restrictions at once, and the tests that our verdicts go by."""

from typing import TYPE_CHECKING

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.models.inference.covariance import Covariance
from featreport.numerics.distributions import f_p

if TYPE_CHECKING:
    from featreport.models.fit import Fit


def wald_statistic(covariance: Covariance, rows: Floats, gaps: Floats) -> float:
    """The chi-squared of independent combinations of the estimates, which miss by `gaps`.

    It is NaN if the covariance cannot support so many, as with fewer clusters than restrictions.
    """
    if not 0 < len(rows) <= covariance.most_tested:
        return np.nan
    axes, triangle = np.linalg.qr(covariance.solution.whiten(rows).T)
    gaps = np.linalg.solve(triangle.T, gaps)
    if isinstance(covariance.middle, float):
        with np.errstate(all="ignore"):
            return float(gaps @ gaps / np.float64(covariance.middle))
    variances, directions = np.linalg.eigh(axes.T @ covariance.middle @ axes)
    if not variances.min() > 1e-13 * abs(covariance.middle).max():
        return np.nan
    return float(((gaps @ directions) ** 2 / variances).sum())


def values_of(fit: "Fit", rows: Floats) -> Floats:
    return np.asarray(rows @ np.nan_to_num(fit.estimates))


def joint_p(covariance: Covariance, rows: Floats, gaps: Floats) -> float:
    """The p-value of a Wald test: by F, or chi-squared where the covariance's df is infinite."""
    count, statistic = len(rows), wald_statistic(covariance, rows, gaps)
    if np.isnan(statistic):
        return np.nan
    df = float(covariance.df_of(rows).min())
    if not covariance.doubt:
        return float(f_p(statistic / count, count, df))
    # Hotelling's distribution, since all of this covariance is estimated from a few clusters.
    left = df - count + 1
    return float(f_p(statistic * left / (df * count), count, left)) if left > 0 else np.nan


def zero_columns(fit: "Fit", columns: np.ndarray) -> Floats:
    """The restrictions that set these coefficients to zero, without the aliased."""
    chosen = np.intersect1d(np.arange(len(fit.estimates))[columns], fit.solution.kept)
    rows = np.zeros((len(chosen), len(fit.estimates)))
    rows[np.arange(len(chosen)), chosen] = 1
    return rows


def restrictions_to(fit: "Fit", smaller: Floats) -> Floats:
    """The restrictions that confine a fit to the span of other columns, which it must contain."""
    weights, solution = fit.working_weights, fit.solution
    weighted = smaller if weights is None else smaller * weights[:, None]
    norms = np.sqrt(np.einsum("ij,ij->j", weighted, smaller))
    inside = solution.whiten(weighted.T @ fit.design.matrix) / norms[:, None]
    if (abs((inside**2).sum(axis=1) - 1) > 1e-7).any():
        raise FeatreportError("A Wald test needs nested models: one must contain the other.")
    free = np.linalg.qr(inside.T, mode="complete")[0][:, len(inside) :]
    rows = np.zeros((free.shape[1], len(fit.estimates)))
    rows[:, solution.kept] = free.T @ solution.triangle
    return rows


def nested_restrictions(smaller: "Fit", larger: "Fit") -> Floats:
    offsets = [
        0 if fit.response.offset is None else fit.response.offset for fit in (smaller, larger)
    ]
    has_same_link = np.allclose(larger.family.mean(smaller.eta), smaller.mu, 1e-6, 0)
    if not has_same_link or np.any(offsets[0] != offsets[1]):
        raise FeatreportError("A Wald test needs models with the same link and offset.")
    return restrictions_to(larger, smaller.design.matrix[:, smaller.solution.kept])
