"""Branch and bound that removes units from a well-conditioned least-squares fit.

A node holds H, the inverse Gram matrix of its undecided columns, and their coefficients b.
Removing the columns D adds b[D]' inv(H[D, D]) b[D] to the RSS: b²/h for one column, which is a
rank-one update. Each node keeps or removes its dearest unit.

The bound that prunes is the dual of the Boolean relaxation. Let s be at least the largest
eigenvalue of H, and N = sI - H. For any vector w whatever,

    cost of D  >=  sum over j in D of (b + Nw)[j]² / s  -  w'Nw,

so the d smallest terms bound every way of removing d columns. Each node moves w one step towards
its best value and hands it down. A poor w loosens the bound but cannot make it wrong.
"""

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.kernels import kernel
from featreport.numerics.subsets.branches import Branch

# What each node on the path stores. A subset's level is the sum of its units' weights.
_COLUMNS, _FREE, _REMOVED, _LEVEL, _KEPT_LEVEL, _LOW, _HIGH, _UNIT, _DROP = range(9)
_COEF, _DUAL = range(2)

_WORST_CONDITION = 1e11  # of H; beyond it, too few digits are left to prune on
_NEARLY_ALIASED = 1e-6  # a column's remaining length, at which R's rank rule may come into play
_DUAL_STEP = 0.3
_EPSILON = np.finfo(float).eps


class DropTree:
    """A walk that can be paused. `chosen` marks the free units of the subset it last found."""

    def __init__(self, branch: Branch, inverse: Floats, coef: Floats, spectrum: Floats) -> None:
        units, columns = len(branch.free), len(coef)
        condition = spectrum[-1] / spectrum[0]
        self._drift = 4 * _EPSILON * columns * condition
        self._blur = 4 * _EPSILON * columns * np.sqrt(condition * branch.rss_without)
        self._branch = branch
        self._largest = spectrum[-1] * (1 + 16 * _EPSILON * columns)
        slots, level = min(units, branch.room) + 1, branch.weights.sum()
        self._position = np.zeros(1, np.int64)
        self._path = np.empty((slots, 9), np.int64)
        self._path[0] = columns, units, 0, level, 0, 0, level, -1, 0
        self._rss = np.full(slots, branch.rss_with)
        self._inverses = np.empty((slots, columns, columns))
        self._inverses[0] = inverse
        self._vectors = np.zeros((slots, 2, columns))
        self._vectors[0, _COEF] = coef
        self._owners = np.tile(branch.owners, (slots, 1))
        self._free = np.tile(np.arange(units), (slots, 1))
        self._removed = np.empty(units, np.int64)
        self.chosen = np.ones(units, bool)

    @classmethod
    def if_stable(cls, branch: Branch) -> DropTree | None:
        """The tree of a branch, or None if its inverse cannot be trusted."""
        square = branch.factor[:-1, :-1]
        if not 0 < len(square) == square.shape[1] or abs(square.diagonal()).min() < _NEARLY_ALIASED:
            return None
        root = np.linalg.inv(square)
        if abs(root).max() * _NEARLY_ALIASED > 1:
            return None
        # Recombining a unit's columns among themselves changes no fit. Making each diagonal block
        # of H the identity brings its largest eigenvalue close to the least it can be.
        root /= np.linalg.norm(root, axis=1, keepdims=True)
        for unit in np.flatnonzero(np.diff(branch.starts) > 1):
            rows = slice(*branch.starts[unit : unit + 2])
            root[rows] = np.linalg.qr(root[rows].T)[0].T
        inverse = root @ root.T
        spectrum = np.linalg.eigvalsh(inverse)
        if spectrum[0] * _WORST_CONDITION < spectrum[-1]:
            return None
        return cls(branch, inverse, root @ branch.factor[:-1, -1], spectrum)

    @property
    def finished(self) -> bool:
        return bool(self._position[0] < 0)

    def advance(self, limits: Floats, work: int) -> tuple[bool, int]:
        """Walk to the next subset within its level's limit: whether one came, and the work done."""
        branch = self._branch
        return _walk(
            limits,
            work,
            self._drift,
            self._blur,
            self._largest,
            branch.weights,
            branch.needs,
            branch.linked,
            branch.room,
            self._position,
            self._path,
            self._rss,
            self._inverses,
            self._vectors,
            self._owners,
            self._free,
            self._removed,
            self.chosen,
        )


@kernel(reorder=True)
def _walk(
    exact_limits: Floats,
    work: int,
    drift: float,
    blur: float,
    largest: float,
    weights: Ints,
    needs: Bools,
    linked: bool,
    room: int,
    position: Ints,
    path: Ints,
    rss: Floats,
    inverses: Floats,
    vectors: Floats,
    owners: Ints,
    free: Ints,
    removed: Ints,
    chosen: Bools,
) -> tuple[bool, int]:
    units = len(weights)
    size = max(len(exact_limits), owners.shape[1], units) + 1
    limits, pull, costs = np.empty(size), np.empty(size), np.empty(size)
    shares, keys, floors = np.empty(size), np.empty(size), np.empty(size)
    places, spans = np.empty(size, np.int64), np.empty(size, np.int64)
    for level in range(len(exact_limits)):
        # Widen each limit by all that rounding in H and b could hide.
        limit = exact_limits[level]
        limits[level] = (np.sqrt(limit) * (1 + drift) + blur) ** 2 if limit >= 0 else -np.inf

    at, done = position[0], 0
    while at >= 0 and done < work:
        columns, count, level = path[at, _COLUMNS], path[at, _FREE], path[at, _LEVEL]
        unit, drop = path[at, _UNIT], path[at, _DROP]
        done += (columns + 12) ** 2

        # Carry out the last decision. A unit brings its prerequisites or takes its dependants.
        for i in range(count - 1 if unit >= 0 else -1, -1, -1):
            other = free[at, i]
            if other != unit and not (
                linked and (needs[other, unit] if drop else needs[unit, other])
            ):
                continue
            count -= 1
            free[at, i] = free[at, count]
            if drop:
                removed[path[at, _REMOVED]] = other
                path[at, _REMOVED] += 1
                level -= weights[other]
            else:
                path[at, _KEPT_LEVEL] += weights[other]
            for pivot in range(columns - 1, -1, -1):
                if owners[at, pivot] != other:
                    continue
                if drop:
                    scale = 1 / np.sqrt(inverses[at, pivot, pivot])
                    effect = vectors[at, _COEF, pivot] * scale
                    rss[at] += effect * effect
                    for j in range(columns):
                        pull[j] = inverses[at, pivot, j] * scale
                    for k in range(columns):
                        entry = pull[k]
                        vectors[at, _COEF, k] -= effect * entry
                        for j in range(columns):
                            inverses[at, k, j] -= entry * pull[j]
                columns -= 1
                for j in range(columns):
                    inverses[at, pivot, j] = inverses[at, j, pivot] = inverses[at, columns, j]
                inverses[at, pivot, pivot] = inverses[at, columns, columns]
                owners[at, pivot] = owners[at, columns]
                vectors[at, _COEF, pivot] = vectors[at, _COEF, columns]
                vectors[at, _DUAL, pivot] = vectors[at, _DUAL, columns]
        path[at, _COLUMNS], path[at, _FREE], path[at, _LEVEL] = columns, count, level
        path[at, _UNIT] = -1
        low, high = max(path[at, _LOW], path[at, _KEPT_LEVEL]), min(path[at, _HIGH], level)
        present = units - path[at, _REMOVED]
        if (
            unit >= 0
            and drop
            and low <= level == high
            and present <= room
            and rss[at] <= limits[level]
        ):
            for i in range(units):
                chosen[i] = True
            for i in range(path[at, _REMOVED]):
                chosen[removed[i]] = False
            position[0] = at
            return True, done
        if count == 0 or low > high or present - count > room:
            at -= 1
            continue

        # Price each unit: `costs` bounds its removal alone, `shares` is its part of the dual bound.
        for i in range(count):
            costs[free[at, i]] = shares[free[at, i]] = 0.0
        base = rss[at]
        for k in range(columns):
            product = 0.0
            for j in range(columns):
                product += inverses[at, k, j] * vectors[at, _DUAL, j]
            coef, dual, owner = vectors[at, _COEF, k], vectors[at, _DUAL, k], owners[at, k]
            push = largest * dual - product
            base -= dual * (push + 1e-13 * largest * dual)
            pull[k] = (coef + push) / largest
            shares[owner] += pull[k] * (coef + push)
            costs[owner] = max(costs[owner], coef * coef / inverses[at, k, k])

        # floors[d] bounds the RSS after going down d levels. Ranking by counting has no branches
        # to mispredict, which makes it quicker than a sort at these sizes.
        for i in range(count):
            spans[i] = weights[free[at, i]]
            keys[i] = shares[free[at, i]] / max(spans[i], 1)
        for d in range(level - path[at, _KEPT_LEVEL] + 1):
            floors[d] = 0.0
        unit = free[at, 0]
        for i in range(count):
            key, place = keys[i], 0
            for k in range(count):
                place += spans[k] if keys[k] < key else 0
            places[free[at, i]] = place
            if spans[i]:
                floors[place + 1] = key
            if costs[free[at, i]] > costs[unit]:
                unit = free[at, i]
        floors[0], key = base, 0.0
        for d in range(level - low):
            key = max(key, floors[d + 1])  # gaps are ties, or the rest of a wide unit
            floors[d + 1] = floors[d] + key

        # Narrow the levels at which this node, and its child without `unit`, might yet win.
        node_low = drop_low = high + 1
        node_high = drop_high = -1
        widest, target = -np.inf, 0
        for goal in range(low, high + 1):
            down, limit = level - goal, limits[goal]
            if max(floors[down], rss[at]) > limit:
                continue
            node_low, node_high = min(node_low, goal), goal
            if limit - floors[down] > widest:
                widest, target = limit - floors[down], down
            if down >= weights[unit] and limit >= max(
                rss[at] + costs[unit], floors[down - weights[unit]] + shares[unit]
            ):
                drop_low, drop_high = min(drop_low, goal), goal
        if node_high < 0:
            at -= 1
            continue

        for k in range(columns):
            aim = pull[k] if places[owners[at, k]] < target else 0.0
            vectors[at, _DUAL, k] += _DUAL_STEP * (aim - vectors[at, _DUAL, k])

        can_keep = path[at, _KEPT_LEVEL] + weights[unit] <= node_high and present - count < room
        path[at, _UNIT] = unit
        if drop_high >= 0:
            path[at, _DROP], path[at, _LOW], path[at, _HIGH] = 1, drop_low, drop_high
            if not can_keep:
                continue
            # The removal waits in this slot while a copy explores keeping the unit.
            for k in range(columns):
                for j in range(columns):
                    inverses[at + 1, k, j] = inverses[at, k, j]
                owners[at + 1, k] = owners[at, k]
                vectors[at + 1, _COEF, k] = vectors[at, _COEF, k]
                vectors[at + 1, _DUAL, k] = vectors[at, _DUAL, k]
            for i in range(count):
                free[at + 1, i] = free[at, i]
            for i in range(path.shape[1]):
                path[at + 1, i] = path[at, i]
            rss[at + 1] = rss[at]
            at += 1
        elif not can_keep:
            at -= 1
            continue
        path[at, _DROP], path[at, _LOW], path[at, _HIGH] = 0, node_low, node_high
    position[0] = at
    return False, done
