"""Which of a factor's dummies R would find aliased, given the columns that come before it.

Take a mixture of the earlier columns that is constant within each level, and zero in the levels
that have no dummy. It is also a mixture of the dummies, and R, which goes in order, gives up the
last dummy that this needs. So the levels are searched from the last, and each that is given up
uses one such mixture.
"""

import numpy as np
from scipy.linalg import solve_triangular

from featreport.core.arrays import Floats, Ints
from featreport.numerics.levels.within import Within
from featreport.numerics.linear.least_squares import column_norms, solve_in_order, triangularise

_NOTHING = 1e-9  # of a mixture's largest part
_BLOCK_LEVELS = 512


def aliased_levels(
    within: Within, levels: Ints, root: Floats, earlier: Ints, norms: Floats, tol: float
) -> Ints:
    """`levels` have dummies, in this order. `root` is what they leave of the other columns, of
    which `earlier` come before them and are not aliased."""
    mixtures, slack = _constant_mixtures(root[:, [*earlier, -1]], tol * norms[earlier])
    if not len(mixtures):
        return levels[:0]
    means = within.means[:, earlier]
    peaks = abs(means).max(axis=0)
    peaks = peaks if isinstance(peaks, np.ndarray) else peaks.toarray().ravel()
    sizes = (abs(mixtures) * peaks).max(axis=1) + 1e-300
    mixtures, slack = mixtures / sizes[:, None], slack / sizes
    mixtures[abs(mixtures) * peaks < 1e-3 * _NOTHING] = 0
    least_slack, found = 1e-4 * _NOTHING * np.sqrt(within.sizes.sum()), []
    for stop in range(len(levels), 0, -_BLOCK_LEVELS):
        block = levels[max(stop - _BLOCK_LEVELS, 0) : stop][::-1]
        values = np.ascontiguousarray((means[block] @ mixtures.T).T)
        is_open = np.ones(len(mixtures), bool)
        for at in np.flatnonzero((abs(values) > _NOTHING).any(axis=0)).tolist():
            needing = np.flatnonzero(is_open & (abs(values[:, at]) > _NOTHING))
            if not len(needing):
                continue
            best = needing[np.argmax(abs(values[needing, at]) / (slack[needing] + least_slack))]
            # What the earlier columns and dummies leave of this dummy, against its own norm.
            if slack[best] <= tol * abs(values[best, at]) * np.sqrt(within.sizes[block[at]]):
                found.append(block[at])
            is_open[best], rest = False, needing[needing != best]
            multiples = values[rest, at] / values[best, at]
            values[rest] -= np.outer(multiples, values[best])
            mixtures[rest] -= np.outer(multiples, mixtures[best])
            slack[rest] += abs(multiples) * slack[best]
        mixtures, slack = mixtures[is_open], slack[is_open]
        if not len(mixtures):
            break
    return np.array(found, np.intp)


def _constant_mixtures(root: Floats, floors: Floats) -> tuple[Floats, Floats]:
    """A row for each mixture of columns that the levels all but determine, and what they leave."""
    strong = solve_in_order(triangularise(root.copy()), floors=floors).kept
    weak = np.setdiff1d(np.arange(len(floors)), strong)
    mixtures = np.zeros((len(weak), len(floors)))
    if not len(weak):
        return mixtures, np.empty(0)
    factor, rank = triangularise(root[:, [*strong, *weak]]), len(strong)
    mixtures[np.arange(len(weak)), weak] = 1
    mixtures[:, strong] = -solve_triangular(factor[:rank, :rank], factor[:rank, rank:]).T
    return mixtures, column_norms(factor[rank:, rank:])
