"""A part of a least-squares subset search: some units kept, some ruled out, the rest free."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import qr

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.linear.least_squares import triangularise
from featreport.numerics.subsets.leaders import Leaderboard


@dataclass(frozen=True, eq=False)
class Branch:
    """Arrays about units are indexed by position in `free`."""

    kept: tuple[int, ...]
    free: Ints
    # The triangular factor of the free columns and the response, with the kept ones taken out.
    # Columns are measured against their first length, as R's rank rule measures them.
    factor: Floats
    starts: Ints  # where each unit's columns begin, and the last one's end
    needs: Bools
    by_rank: bool
    level: int  # of the kept units
    room: int  # how many more units may be chosen
    tolerance: float

    @classmethod
    def of(
        cls, factor: Floats, board: Leaderboard, kept: tuple[int, ...], free: Ints, tolerance: float
    ) -> Branch:
        """`factor` is that of the whole problem, with predictors scaled to length one."""
        units = board.units
        known = _basis(factor[:, units.columns(kept)], tolerance)[0]
        rest = _without(factor, known)
        needs = units.needs[np.ix_(free, free)]
        owned = units.groups
        blocks = [rest[:, owned[unit]] for unit in free]
        alive = np.linalg.norm(rest, axis=0) >= tolerance
        for at, unit in enumerate(free):
            # A unit never appears without its prerequisites, so only what it adds to them counts.
            # This removes the aliased columns of empty cells, and tightens the bounds.
            if needs[at].any() or len(owned[unit]) > 1:
                before = np.isin(units.owners, free[needs[at]]).nonzero()[0]
                added = _without(blocks[at], _basis(rest[:, before], tolerance)[0])
                blocks[at] = np.multiply(*_basis(added, tolerance))
            elif not alive[owned[unit]].all():
                blocks[at] = blocks[at][:, :0]
        return cls(
            kept=kept,
            free=free,
            factor=triangularise(np.hstack([*blocks, rest[:, -1:]])),
            starts=np.cumsum([0, *(block.shape[1] for block in blocks)]),
            needs=needs,
            by_rank=board.score is not None,
            level=known.shape[1] if board.score else len(kept),
            room=min(units.max_size - len(kept), len(free)),
            tolerance=tolerance,
        )

    @cached_property
    def owners(self) -> Ints:
        return np.arange(len(self.free)).repeat(np.diff(self.starts))

    @cached_property
    def weights(self) -> Ints:
        """The levels that each unit adds, if it is collinear with no other."""
        return np.diff(self.starts) if self.by_rank else np.ones(len(self.free), np.int64)

    @cached_property
    def linked(self) -> bool:
        return bool(self.needs.any())

    @property
    def rss_with(self) -> float:
        """A lower bound on the RSS with every free unit; exact unless they are collinear."""
        return float(np.sum(self.factor[self.starts[-1] :, -1] ** 2))

    @property
    def rss_without(self) -> float:
        return float(np.sum(self.factor[:, -1] ** 2))

    @cached_property
    def greedy_order(self) -> Ints:
        """The units as forward selection takes them, each after its prerequisites."""
        count, rest = len(self.free), self.factor.copy()
        order, waiting = [], np.ones(count, bool)
        widths, gains = np.maximum(np.diff(self.starts), 1), np.zeros(count)
        for _ in range(self.room):
            lengths = np.einsum("ij,ij->j", rest, rest)
            lengths[lengths < self.tolerance**2] = np.inf
            single = (rest[:, -1] @ rest[:, :-1]) ** 2 / lengths[:-1]
            gains = np.bincount(self.owners, single, count) / widths
            ready = waiting & ~self.needs[:, waiting].any(axis=1) if self.linked else waiting
            # The first of those tied, so that rounding does not decide.
            unit = np.argmax(ready & (gains >= gains[ready].max() * (1 - 1e-9)))
            order.append(unit)
            waiting[unit] = False
            for column in rest.T[self.starts[unit] : self.starts[unit + 1]]:
                if (length := column @ column) >= self.tolerance**2:
                    rest -= np.outer(column, column @ rest / length)
        others = np.lexsort((-gains, self.needs.sum(axis=1)))
        return np.array([*order, *others[waiting[others]]], np.int64)

    def most_collinear(self) -> tuple[int, int]:
        """The unit most involved in the columns' near dependencies, and how many those are."""
        columns = self.factor[:, :-1]
        _, lengths, directions = np.linalg.svd(columns / np.linalg.norm(columns, axis=0))
        sound = min(int(np.sum(lengths > 1e-5 * lengths[0])), len(directions) - 1)
        involvement = np.sum(directions[sound:] ** 2, axis=0).round(6)
        return int(self.owners[involvement.argmax()]), len(directions) - sound


def _basis(columns: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Orthonormal directions that span the columns, and the length that each contributes."""
    if not columns.size:
        return columns, np.zeros(0)
    directions, triangle, _ = qr(columns, mode="economic", pivoting=True, check_finite=False)
    lengths = abs(triangle.diagonal())
    return directions[:, lengths >= tolerance], lengths[lengths >= tolerance]


def _without(columns: Floats, basis: Floats) -> Floats:
    # Twice, since once leaves rounding error along the basis when most of a column cancels.
    for _ in range(2):
        columns = columns - basis @ (basis.T @ columns)
    return columns
