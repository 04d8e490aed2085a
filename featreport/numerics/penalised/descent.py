"""The kernel: penalised quadratics, by coordinate descent and Newton steps on the active set.

Descent finds which groups are active, but crawls where columns are collinear. A Newton step then
lands on the answer. One is taken whenever descent has already cost as much as the step would.
"""

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.kernels import helper, kernel

_MOST_SWEEPS = 5000
_MOST_HALVINGS = 12
_REUSE = 50
_SMALLEST_PIVOT = 1e-11  # relative; it turns an aliased direction into a long step
_TIE = 1e-11  # relative; rounding must not let a column in


@kernel(reorder=True)
def descend(
    gram: Floats,
    linear: Floats,
    bounds: Ints,
    lasso: Floats,
    ridge: Floats,
    coefs: Floats,
    scores: Floats,
    chained: bool,
    tolerance: float,
    allowance: float,
    converged: Bools,
) -> None:
    """Minimise `b'Gb / 2 - linear'b + sum(lasso * |b_g| + ridge * |b_g|^2 / 2)` for each row.

    `linear`, `lasso`, `ridge` and `coefs` have a row for each problem. Group g is the columns
    `bounds[g]:bounds[g + 1]`. `coefs` holds the starts and gets the answers; if `chained`, each
    problem starts from the last one's answer. `scores` gets `linear - Gb`. `allowance` is the
    number of operations that a Newton step may cost beyond what descent has spent.
    """
    width = len(gram)
    step, moved = np.empty(width), np.empty(width)
    factor = np.empty((width, width))  # Cholesky's, for the columns order[:size]
    order, owner = np.empty(width, np.int64), np.empty(width, np.int64)
    norms, curvature = np.empty(len(bounds) - 1), np.empty(len(bounds) - 1)
    for g in range(len(norms)):
        curvature[g] = 0.0  # Gershgorin's bound, which is exact for an orthonormal group
        for j in range(bounds[g], bounds[g + 1]):
            owner[j], total = g, 0.0
            for k in range(bounds[g], bounds[g + 1]):
                total += abs(gram[j, k])
            if total > curvature[g]:
                curvature[g] = total
    size = 0
    for row in range(len(coefs)):
        coef, score, l1, l2 = coefs[row], scores[row], lasso[row], ridge[row]
        if chained and row:
            for j in range(width):
                coef[j] = coefs[row - 1, j]
                score[j] = scores[row - 1, j] + (linear[row, j] - linear[row - 1, j])
        else:
            for j in range(width):
                score[j] = linear[row, j]
            for j in range(width):
                _subtract(score, coef[j], gram[j])
        budget, previous = allowance, 0.0
        polished = singular = converged[row] = False
        for _ in range(_MOST_SWEEPS):
            change, active, switched, curved = _sweep(
                gram, bounds, curvature, l1, l2, coef, score, norms, step
            )
            budget += active * width
            if curved:  # the penalty's second derivative is in the factor, and has changed
                size = 0
            # Small steps that barely shrink still have far to go.
            slack = 1 - np.sqrt(change / previous) if change < previous else 0.0
            settled = change <= tolerance * (1.0 if polished else slack * slack + 1e-4)
            previous = change
            cost = abs(active**3.0 - size**3.0) / 6 + 2.0 * active * width
            if not curved:  # the factor will serve later rows too
                cost -= _REUSE * allowance
            if settled and (cost > budget or (polished and not switched)):
                converged[row] = True
                break
            if cost <= budget:
                was_singular, singular, budget, blocked = singular, False, allowance, True
                while blocked:
                    size = _refactor(gram, bounds, owner, l1, l2, coef, norms, factor, order, size)
                    for i in range(size):
                        j = order[i]
                        singular |= factor[i, i] * factor[i, i] < 2 * _SMALLEST_PIVOT * gram[j, j]
                    blocked = _newton(
                        gram, bounds, l1, l2, coef, score, norms, factor, order, size, step, moved
                    )
                # A factor that was ever singular is inexact, so the step is taken once more.
                polished = was_singular or not singular
                if curved or singular:
                    size = 0


@helper
def _subtract(target: Floats, multiple: float, source: Floats) -> None:
    if multiple != 0:
        for k in range(len(target)):
            target[k] -= multiple * source[k]


@helper
def _dot(left: Floats, right: Floats, start: int, stop: int) -> float:
    total = 0.0
    for k in range(np.uint64(start), np.uint64(stop)):  # unsigned, so that it is vectorised
        total += left[k] * right[k]
    return total


@helper
def _sweep(
    gram: Floats,
    bounds: Ints,
    curvature: Floats,
    l1: Floats,
    l2: Floats,
    coef: Floats,
    score: Floats,
    norms: Floats,
    target: Floats,
) -> tuple[float, int, bool, bool]:
    """Update each group once.

    Gives the largest change, the number of active columns, whether any group entered or left,
    and whether the penalty is curved at the result.
    """
    change, active, switched, curved = 0.0, 0, False, False
    for g in range(len(norms)):
        first, end = bounds[g], bounds[g + 1]
        pull, was_active = 0.0, False
        for j in range(first, end):
            target[j] = score[j] + curvature[g] * coef[j]
            pull += target[j] * target[j]
            was_active |= coef[j] != 0
        pull, shrink = np.sqrt(pull), 0.0
        if pull > l1[g] * (1 + _TIE) and curvature[g] > 0:
            shrink = (1 - l1[g] / pull) / (curvature[g] + l2[g])
            if not was_active and end - first == 1 and l1[g] > 0 and l2[g] == 0:
                # The lasso could share a coefficient among copies. The first copy keeps it all.
                for h in range(len(norms)):
                    k = bounds[h]
                    if bounds[h + 1] - k == 1 and coef[k] != 0:
                        both = gram[first, first] + curvature[h]
                        if both - 2 * abs(gram[first, k]) < 1e-14 * both:
                            shrink = 0.0
        norms[g] = shrink * pull
        switched |= was_active != (shrink > 0)
        if shrink > 0:
            active += end - first
            curved |= l2[g] > 0 or (end - first > 1 and l1[g] > 0)
        if was_active or shrink > 0:
            for j in range(first, end):
                delta = shrink * target[j] - coef[j]
                coef[j] = shrink * target[j]
                _subtract(score, delta, gram[j])
                if curvature[g] * delta * delta > change:
                    change = curvature[g] * delta * delta
    return change, active, switched, curved


@helper
def _refactor(
    gram: Floats,
    bounds: Ints,
    owner: Ints,
    l1: Floats,
    l2: Floats,
    coef: Floats,
    norms: Floats,
    factor: Floats,
    order: Ints,
    size: int,
) -> int:
    """Update the Cholesky factor of the Hessian to the active columns, and give their number."""
    present = np.empty(len(gram), np.int64)
    cosines, sines = np.empty(size), np.empty(size)
    for j in range(len(gram)):
        present[j] = 0
    for gone in range(size - 1, -1, -1):
        if norms[owner[order[gone]]] > 0:
            present[order[gone]] = 1
            continue
        size -= 1
        for i in range(gone, size):  # later rows move up, and rotations make them triangular
            order[i] = order[i + 1]
            for k in range(gone):
                factor[i, k] = factor[i + 1, k]
            carried = factor[i + 1, gone]
            for k in range(gone, i):
                factor[i, k] = cosines[k] * carried + sines[k] * factor[i + 1, k + 1]
                carried = cosines[k] * factor[i + 1, k + 1] - sines[k] * carried
            last = factor[i + 1, i + 1]
            factor[i, i] = np.sqrt(carried * carried + last * last)
            cosines[i], sines[i] = carried / factor[i, i], last / factor[i, i]
    for j in range(len(gram)):
        g = owner[j]
        if present[j] or norms[g] == 0:
            continue
        order[size], new = j, factor[size]
        bend = l1[g] / norms[g] if bounds[g + 1] - bounds[g] > 1 else 0.0
        for i in range(size + 1):
            k = order[i]
            entry = gram[j, k]
            if owner[k] == g:
                entry -= bend * (coef[j] / norms[g]) * (coef[k] / norms[g])
            entry -= _dot(new, factor[i], np.int64(0), i)
            if i < size:
                new[i] = entry / factor[i, i]
            else:
                pivot, least = entry + bend + l2[g], _SMALLEST_PIVOT * (gram[j, j] or 1.0)
                new[i] = np.sqrt(pivot if pivot > least else least)
        size += 1
    return size


@helper
def _newton(
    gram: Floats,
    bounds: Ints,
    l1: Floats,
    l2: Floats,
    coef: Floats,
    score: Floats,
    norms: Floats,
    factor: Floats,
    order: Ints,
    size: int,
    step: Floats,
    moved: Floats,
) -> bool:
    """Take a Newton step, as far as the first group that reaches 0. Says whether one did."""
    zero, width, direction = np.int64(0), len(gram), np.empty(len(gram))
    for g in range(len(norms)):
        for j in range(bounds[g], bounds[g + 1]):
            direction[j] = 0.0
            if norms[g] > 0:
                step[j] = score[j] - (l1[g] / norms[g] + l2[g]) * coef[j]
    for i in range(size):
        moved[i] = (step[order[i]] - _dot(factor[i], moved, zero, i)) / factor[i, i]
    for i in range(size - 1, -1, -1):
        direction[order[i]] = moved[i] / factor[i, i]
        _subtract(moved[:i], direction[order[i]], factor[i])
    length, leaving = 1.0, -1
    for g in range(len(norms)):
        inward = -_dot(coef, direction, bounds[g], bounds[g + 1])
        if l1[g] > 0 and length * inward > norms[g] * norms[g]:
            length, leaving = norms[g] * norms[g] / inward, g
    for _ in range(_MOST_HALVINGS):
        rise = 0.0
        for j in range(width):
            moved[j] = 0.0
        for g in range(len(norms)):
            growth = 0.0  # of the squared norm, free of cancellation
            for j in range(bounds[g], bounds[g + 1]):
                step[j] = -coef[j] if g == leaving else length * direction[j]
                growth += step[j] * (2 * coef[j] + step[j])
                _subtract(moved, -step[j], gram[j])
            if growth != 0:
                both = np.sqrt(abs(norms[g] * norms[g] + growth)) + norms[g]
                rise += growth * (l1[g] / (norms[g] if g == leaving else both) + l2[g] / 2)
        rise += _dot(step, moved, zero, width) / 2 - _dot(step, score, zero, width)
        if rise <= 0:
            for j in range(width):
                coef[j] += step[j]
                score[j] -= moved[j]
            for g in range(len(norms)):
                norms[g] = np.sqrt(_dot(coef, coef, bounds[g], bounds[g + 1]))
            return leaving >= 0
        if rise < 1e-25 * _dot(coef, coef, zero, width):  # rounding: there is nothing to gain
            break
        length, leaving = length / 2, -1
    return False
