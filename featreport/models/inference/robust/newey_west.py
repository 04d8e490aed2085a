"""Newey and West's covariance (1987), with their prewhitening and choice of lag (1994)."""

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
lazy from featreport.models.fit import Fit


def newey_west_middle(
    fit: Fit, scores: Floats, lag: int | None, prewhite: bool
) -> tuple[Floats, int]:
    """The long-run covariance of the whitened scores, which are in time's order, and the lag."""
    rows = len(scores)
    recolour: Floats = np.eye(fit.rank)
    if prewhite:
        before, after = scores[:-1], scores[1:]
        gram = before.T @ before
        if rows <= fit.rank + 1 or np.linalg.cond(gram) > 1e12:
            raise FeatreportError(
                "These rows cannot be prewhitened: they are too few, or a coefficient rests on "
                "one of them alone. Use prewhite=False."
            )
        carried = np.linalg.solve(gram, before.T @ after)
        scores, recolour = after - before @ carried, np.linalg.inv(recolour - carried)
    if lag is None:
        counts = (fit.design.assign[fit.solution.kept] > 0) | (fit.rank == 1)
        lag = _automatic_lag(scores @ (fit.solution.triangle @ counts), rows, prewhite)
    # Bartlett's weights count the windows of lag + 1 rows that hold both rows of a pair.
    windows = np.zeros((len(scores) + lag, fit.rank))
    windows[: len(scores)] = scores
    windows[lag + 1 :] -= scores[:-1]
    np.cumsum(windows, axis=0, out=windows)
    return recolour.T @ (windows.T @ windows / (lag + 1)) @ recolour, lag


def _automatic_lag(series: Floats, rows: int, prewhite: bool) -> int:
    reach = int((3 if prewhite else 4) * (rows / 100) ** (2 / 9))
    products = np.array([series[j:] @ series[: len(series) - j] for j in range(reach + 1)])
    level, slope = 2 * products.sum() - products[0], 2 * np.arange(reach + 1) @ products
    if not level or (lag := 1.1447 * ((slope / level) ** 2 * rows) ** (1 / 3)) > 100 * rows:
        raise FeatreportError("The residuals suggest no lag. Give one, as lag=4.")
    return int(lag)
