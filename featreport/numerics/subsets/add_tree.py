"""Branch and bound that adds units by rotations, for columns that have no trustworthy inverse.

It takes collinear columns and more columns than rows, and loses no digits. A node holds the
triangular factor of its free units, the most promising last. Its children choose each in turn from
the last, and leave free only those before it; so the RSS with all that a child may ever choose is
a sum over the tail of the response's column, and bounds everything beneath that child.
"""

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.kernels import kernel
from featreport.numerics.linear.least_squares import triangularise
from featreport.numerics.subsets.branches import Branch

_UNIT, _LEVEL, _ROWS = range(3)


class AddTree:
    """A walk that can be paused. `chosen` marks the free units of the subset it last found."""

    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._order = order = branch.greedy_order[::-1]
        columns = [np.arange(*branch.starts[unit : unit + 2]) for unit in order]
        # The response goes first, so that a child's columns are a prefix of its parent's.
        factor = triangularise(branch.factor[:, np.concatenate([*columns, [-1]])])
        self._starts = np.cumsum([1, *map(len, columns)])
        self._needs = branch.needs[np.ix_(order, order)]
        slots = branch.room + 1
        self._factors = np.empty((slots, *factor.shape))
        self._factors[0] = np.roll(factor, 1, axis=1)
        self._position = np.zeros(1, np.int64)
        self._path = np.zeros((slots, 3), np.int64)
        self._path[0] = len(order), 0, len(factor)
        self._beyond = np.zeros(slots)  # the RSS in rows that a node no longer holds

    @property
    def finished(self) -> bool:
        return bool(self._position[0] < 0)

    @property
    def chosen(self) -> Bools:
        chosen = np.zeros(len(self._order), bool)
        chosen[self._order[self._path[: self._position[0], _UNIT]]] = True
        return chosen

    def advance(self, limits: Floats, work: int) -> tuple[bool, int]:
        """Walk to the next subset within its level's limit: whether one came, and the work done."""
        branch = self._branch
        blur = 64 * np.finfo(float).eps * np.sqrt(branch.rss_without)
        return _walk(
            np.where(limits < 0, -np.inf, (np.sqrt(abs(limits)) * (1 + 1e-12) + blur) ** 2),
            work,
            branch.tolerance**2,
            branch.by_rank,
            self._starts,
            self._needs,
            self._needs.sum(axis=1) if branch.linked else np.zeros(len(self._order), np.int64),
            branch.room,
            self._position,
            self._path,
            self._beyond,
            self._factors,
        )


@kernel(reorder=True)
def _walk(
    limits: Floats,
    work: int,
    aliased: float,
    by_rank: bool,
    starts: Ints,
    needs: Bools,
    need_counts: Ints,
    room: int,
    position: Ints,
    path: Ints,
    beyond: Floats,
    factors: Floats,
) -> tuple[bool, int]:
    products, squares = np.empty(factors.shape[2]), np.empty(factors.shape[2])
    depth, done = position[0], 0
    while depth >= 0 and done < work:
        unit, level, held = path[depth, _UNIT] - 1, path[depth, _LEVEL], path[depth, _ROWS]
        if unit < 0 or depth == room:
            depth -= 1
            continue

        bound = beyond[depth]
        for i in range(starts[unit + 1] - 1, held):
            bound += factors[depth, i, 0] ** 2
        # Limits fall as rank rises, and a collinear unit may add no rank.
        limit = limits[level if by_rank else level + 1]
        for more in range(2, 0 if by_rank else min(room - depth, unit + 1) + 1):
            limit = max(limit, limits[level + more])
        done += 64 + held
        if bound > limit:
            depth -= 1
            continue

        if depth + 1 == room:
            # The last choice needs no rotation: pass over the single columns that fall short.
            end, total = starts[unit + 1], beyond[depth]
            for j in range(end):
                products[j] = squares[j] = 0.0
            for i in range(held):
                response = factors[depth, i, 0]
                total += response * response
                for j in range(end):
                    products[j] += factors[depth, i, j] * response
                    squares[j] += factors[depth, i, j] ** 2
            done += held * end
            shortfall = total * (1 - 1e-13) - limit
            while (
                unit >= 0
                and starts[unit + 1] - starts[unit] == 1
                and products[starts[unit]] ** 2 < shortfall * squares[starts[unit]]
            ):
                unit -= 1
            if unit < 0:
                depth -= 1
                continue

        path[depth, _UNIT] = unit
        met = 0
        for above in range(depth if need_counts[unit] else 0):
            met += needs[unit, path[above, _UNIT]]
        if met < need_counts[unit]:
            continue

        below, end = depth + 1, starts[unit + 1]
        rows = min(held, end - 1)
        beyond[below] = beyond[depth]
        for i in range(rows, held):
            beyond[below] += factors[depth, i, 0] ** 2
        for i in range(rows):
            for j in range(end):
                factors[below, i, j] = factors[depth, i, j]
        for pivot in range(end - 1, starts[unit] - 1, -1):
            length = 0.0
            for i in range(rows):
                length += factors[below, i, pivot] ** 2
            if length < aliased:
                continue
            # Rotate the column into one carried row, from the bottom up. What each rotation
            # leaves behind moves up a row, which keeps the factor triangular.
            rows -= 1
            for j in range(pivot + 1):
                products[j] = factors[below, rows, j]
            for i in range(rows - 1, -1, -1):
                upper, lower = factors[below, i, pivot], products[pivot]
                radius = np.sqrt(upper * upper + lower * lower)
                cosine, sine = (upper / radius, lower / radius) if radius else (1.0, 0.0)
                for j in range(pivot + 1):
                    top, carried = factors[below, i, j], products[j]
                    products[j] = cosine * top + sine * carried
                    factors[below, i, j] = cosine * carried - sine * top
            level += by_rank
            done += rows * (2 * pivot + 32)
        level += not by_rank
        rss = beyond[below]
        for i in range(rows):
            rss += factors[below, i, 0] ** 2
        depth = below
        path[depth, _UNIT], path[depth, _LEVEL], path[depth, _ROWS] = unit, level, rows
        if rss <= limits[level]:
            position[0] = depth
            return True, done
    position[0] = depth
    return False, done
