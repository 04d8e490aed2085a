"""Confidence intervals for coefficients."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, check_number, listing, warn
from featreport.core.formatting import format_numbers
from featreport.numerics.distributions import critical_value
lazy from featreport.models.fit import Fit
lazy from featreport.numerics.splines import interpolating_spline

_STEPS_TO_LIMIT = 5
_MOST_STEPS = 9
_MOST_LEVELS_BY_ROWS = 5_000_000


def confidence_intervals(fit: Fit, level: float, method: str) -> pd.DataFrame:
    level = check_number("level", level, 0, 1, strict=True)
    check_choice("method", method, ("profile", "wald"))
    if method == "wald" or fit.other_covariance or not fit.kind.profiles_intervals:
        ends = fit.covariance.intervals(fit.estimates, level, np.inf if method == "wald" else None)
    else:
        fit.frame.check_in_memory(
            "A profile interval", 'Use method="wald", which so many rows allow.'
        )
        ends = np.full((len(fit.estimates), 2), np.nan)
        profiled, is_many = fit.solution.kept, fit.design.is_many_levels
        if fit.design.coded and is_many.sum() * len(fit.frame) > _MOST_LEVELS_BY_ROWS:
            profiled = profiled[~is_many[profiled]]
            ends[is_many] = fit.covariance.intervals(fit.estimates, level, np.inf)[is_many]
            warn(
                f"The intervals of {is_many.sum():,} levels are Wald's, since a profile takes a "
                "dozen refits for each. The other coefficients' are from the profile likelihood."
            )
        for column in profiled if 0 < fit.dispersion < np.inf else ():
            ends[column] = _profile_interval(fit.with_shape_held(), column, level)
        if open_ended := [fit.design.columns[j] for j in profiled if np.isnan(ends[j]).any()]:
            warn(f"The profile likelihood sets no bound on a side of {listing(open_ended)}.")
    tails = format_numbers((50 * (1 - level), 50 * (1 + level)), 3, scientific=False)
    return pd.DataFrame(ends, list(fit.coefficient_names), [f"{t.strip()} %" for t in tails])


def _profile_interval(fit: Fit, column: int, level: float) -> Floats:
    """Where the signed root of the rise in deviance meets the normal quantiles.

    R does not solve for those points. It refits on a grid and interpolates, which moves the fourth
    or fifth digit, so we use the same grid.
    """
    df = len(fit.frame) - len(fit.estimates) if not fit.family.has_quasi_form else np.inf
    limit = critical_value(1 - (1 - level) / 4, df)
    stride = limit / _STEPS_TO_LIMIT * fit.standard_errors[column]
    held, others = (
        fit.design.stored[:, column],
        fit.design.stored[:, np.setdiff1d(fit.solution.kept, column)],
    )
    offset = 0 if fit.response.offset is None else fit.response.offset
    roots = {fit.estimates[column]: 0.0}
    for side in (-1, 1):
        eta = fit.eta
        for step in range(1, _MOST_STEPS + 1):
            value = fit.estimates[column] + side * step * stride
            shifted = replace(fit.response, offset=offset + held * value)
            try:
                refit = fit.kind.solve(shifted, others, start_eta=eta)
            except FeatreportError:
                break  # the grid has left the range that the link allows
            if not refit.converged:
                warn(f"A refit did not converge in the profile of {fit.design.columns[column]}.")
            eta, rise = refit.eta, (refit.deviance - fit.deviance) / fit.dispersion
            if rise < -1e-3:
                raise FeatreportError(
                    "Profiling found a better fit, so the model had not converged. Raise maxit, "
                    'or use method="wald".'
                )
            roots[value] = side * np.sqrt(max(rise, 0))
            if abs(roots[value]) >= limit:
                break
    if len(roots) < 2 or not np.isfinite(list(roots)).all():
        return np.full(2, np.nan)
    values, signed = np.array(sorted(roots.items())).T
    grid = np.linspace(values[0], values[-1], 3 * len(values))
    curve = interpolating_spline(values, signed, grid)
    order, cutoff = np.argsort(curve), critical_value(level, np.inf)
    return np.interp([-cutoff, cutoff], curve[order], grid[order], left=np.nan, right=np.nan)
