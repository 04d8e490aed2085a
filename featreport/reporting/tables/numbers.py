"""Estimates as text, to the digits that their standard errors warrant."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.tables import decimals_for, format_statistic


def shared_places(errors: Floats) -> int | None:
    """Decimal places that suit every coefficient, unless their scales lie too far apart."""
    errors = errors[np.isfinite(errors) & (errors > 0)]
    if not errors.size or errors.max() > 1e4 * errors.min():
        return None
    return max(decimals_for(errors.min(), 2), decimals_for(float(np.median(errors)), 3))


def rounded(value: float, error: float, places: int | None) -> str:
    """To the shared places, or else to the third digit of the standard error."""
    if np.isnan(error) and places is not None and 10.0**-places <= abs(value) < 1e10:
        return f"{value:.{places}f}"
    if not 1e-6 <= error < 1e9 or not abs(value) < 1e10:
        return format_statistic("estimate", value)
    return f"{value:z.{decimals_for(error, 3) if places is None else places}f}"


def format_ratio(logarithm: float, error: float = 1, places: int = 2) -> str:
    """A small unit gets more places, or it would read 1.00 whatever its effect."""
    with np.errstate(over="ignore"):
        ratio = float(np.exp(logarithm))
    if not 0.1 <= ratio < 1000:
        return (
            f"{ratio:#.{places}g}" if 1e-4 <= ratio < 0.1 else format_statistic("estimate", ratio)
        )
    needed = decimals_for(error, 1) if 1e-9 < error < 1 else 0
    return f"{ratio:.{max(places, needed)}f}"
