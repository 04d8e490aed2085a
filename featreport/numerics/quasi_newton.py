"""Many smooth minimisations at once, by limited-memory BFGS."""

from collections.abc import Callable

import numpy as np

from featreport.core.arrays import Floats, Ints

_MEMORY = 6
_MOST_STEPS = 80
_SUFFICIENT = 1e-4  # the share of the promised fall that a step must deliver

# Takes points and the numbers of their problems. Gives values, infinite where a point is not
# allowed, and gradients.
type Objective = Callable[[Floats, Ints], tuple[Floats, Floats]]


def minimise_each(objective: Objective, starts: Floats, fallback: Floats, enough: float) -> Floats:
    """A row for each problem, in coordinates where its Hessian is near the identity.

    A start that is not allowed gives way to `fallback`. A problem is done once its next step
    promises less than `enough`.
    """
    points, active = starts.copy(), np.arange(len(starts))
    values, slopes = objective(points, active)
    if (lost := np.flatnonzero(~np.isfinite(values))).size:
        points[lost] = fallback
        values[lost], slopes[lost] = objective(points[lost], lost)
    history: list[tuple[Floats, Floats, Floats]] = []
    stretch, lengths = np.ones(len(points)), np.ones(len(points))
    for _ in range(_MOST_STEPS):
        steps = -_direction(slopes, history, stretch) * lengths[:, None]
        promised = -np.einsum("ij,ij->i", steps, slopes)
        active = active[promised[active] > enough * lengths[active]]
        if not active.size:
            break
        found, new_slopes = objective(points[active] + steps[active], active)
        is_better = found <= values[active] - _SUFFICIENT * promised[active]
        moved = active[is_better]
        lengths[active] = np.where(is_better, 1, lengths[active] / 4)

        shift, change = np.zeros_like(points), np.zeros_like(points)
        shift[moved], change[moved] = steps[moved], new_slopes[is_better] - slopes[moved]
        points += shift
        slopes += change
        values[moved] = found[is_better]
        curvature = np.einsum("ij,ij->i", shift, change)
        curved = curvature > 0
        stretch[curved] = curvature[curved] / np.einsum("ij,ij->i", change, change)[curved]
        history = [
            *history[1 - _MEMORY :],
            (shift, change, curved / np.where(curved, curvature, 1)),
        ]
    return points


def _direction(
    slopes: Floats, history: list[tuple[Floats, Floats, Floats]], stretch: Floats
) -> Floats:
    direction, shares = slopes.copy(), []
    for shift, change, inverse in reversed(history):
        shares.append(inverse * np.einsum("ij,ij->i", shift, direction))
        direction -= shares[-1][:, None] * change
    direction *= stretch[:, None]
    for (shift, change, inverse), share in zip(history, reversed(shares), strict=True):
        direction += (share - inverse * np.einsum("ij,ij->i", change, direction))[:, None] * shift
    return direction
