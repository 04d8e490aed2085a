"""Newton's method for the multinomial likelihood, on orthonormal columns."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from featreport.core.arrays import Floats
from featreport.models.kinds.multinomial.family import MULTINOMIAL
from featreport.numerics.blocks import map_blocks
from featreport.numerics.irls import Control

_STEPS_PER_ITERATION = 8  # separated classes take far more steps than a glm's `maxit` allows
_MOST_HALVINGS = 40
_BLOCK_CELLS = 2**18
_TASKS = 8
_RACING = 0.01  # a change in log odds that a step to a true maximum has long since left behind


class Climb(NamedTuple):
    coef: Floats  # a row for each class but the first
    deviance: float
    root: Floats  # the triangular factor of the information, with each class's columns together
    steps: int
    converged: bool
    is_separated: bool


def log_odds(matrix: Floats, coef: Floats) -> Floats:
    """Classes by rows, against the first class."""
    return np.vstack([np.zeros(len(matrix)), coef @ matrix.T])


def climb(basis: Floats, y: Floats, weights: Floats, coef: Floats, control: Control) -> Climb:
    """`y` is classes by rows.

    Where there is a maximum, the steps shrink at once when the deviance has settled. Under
    separation they stay as long as ever, which is how it is told.
    """
    mu = MULTINOMIAL.mean(log_odds(basis, coef))
    deviance = MULTINOMIAL.deviance(y, mu, weights)
    if not coef.size:
        return Climb(coef, deviance, np.empty((0, 0)), 0, True, False)
    settled, most = 0, _STEPS_PER_ITERATION * control.maxit
    for steps in range(most + 1):
        if not steps and np.ptp(mu, axis=1).max() < 1e-9:  # the usual start needs no pass
            shares = mu[1:, 0]
            root = _factor(
                np.kron(np.diag(shares) - np.outer(shares, shares), np.eye(coef.shape[1]))
            )
        else:
            root = _factor(_information(basis, mu[1:], weights))
        score = (((y - mu)[1:] * weights) @ basis).ravel()
        step = lapack.dpotrs(root, score)[0].reshape(coef.shape)
        size = deviance + 0.1 * weights.mean()
        settled = settled + 1 if score @ step.ravel() < control.epsilon * size / 10 else 0
        if settled == 3:
            is_racing = abs(step @ basis.T)[:, weights > 0].max() > _RACING
            return Climb(coef, deviance, root, steps, True, bool(is_racing))
        for _ in range(_MOST_HALVINGS if steps < most else 0):
            tried = MULTINOMIAL.mean(log_odds(basis, coef + step))
            if (lower := MULTINOMIAL.deviance(y, tried, weights)) <= deviance + 1e-12 * size:
                break
            step /= 2
        else:
            break
        coef, mu, deviance = coef + step, tried, lower
    return Climb(coef, deviance, root, steps, False, False)


def _information(basis: Floats, mu: Floats, weights: Floats) -> Floats:
    count, width = len(mu), basis.shape[1]
    stride = max(_BLOCK_CELLS // (count * width), 256)

    def share(task: slice) -> Floats:
        whole, own = np.zeros((count * width,) * 2), np.zeros((count, width, width))
        for first in range(task.start, min(task.stop, len(basis)), stride):
            rows = slice(first, first + stride)
            part = np.multiply(basis[rows].T, np.sqrt(weights[rows]), order="C")
            means = mu[:, None, rows]
            spread = (means * part).reshape(len(whole), -1)
            whole -= spread @ spread.T
            scaled = np.sqrt(MULTINOMIAL.variance(means)) * part
            own += scaled @ scaled.swapaxes(1, 2)
        for at, block in enumerate(own):  # as a difference, these would cancel near a mean of 1
            whole[at * width : (at + 1) * width, at * width : (at + 1) * width] = block
        return whole

    # Each task's answer is kept until all are done, so a large one leaves BLAS to share the work.
    tasks = _TASKS if (count * width) ** 2 <= _BLOCK_CELLS else 1
    task_rows = stride * -(-len(basis) // (stride * tasks))
    return reduce(np.add, map_blocks(share, len(basis), task_rows))


def _factor(information: Floats) -> Floats:
    """Separation leaves some directions with no curvature but rounding, which a ridge covers."""
    ridge = 1e-15 * information.diagonal().max()
    while True:
        root, failed = lapack.dpotrf(information + ridge * np.eye(len(information)), clean=True)
        if not failed or not np.isfinite(ridge):
            return np.asarray(root)
        ridge = 10 * ridge + 1e-300
