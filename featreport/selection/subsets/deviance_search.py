"""Exact search for the best subsets of any kind of model, by branch and bound on the deviance.

Removing terms cannot lower the deviance, so a model's deviance bounds all its sub-models'. A node
prices the removal of each free unit and sorts them, dearest first. Its i-th child removes the i-th
and keeps those before it for good, so the largest subtrees are those that lose the most.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.submodels import Submodel, Submodels
from featreport.numerics.subsets.leaders import Leaderboard, Subset

_UNCONVERGED = 1e-6  # the share by which an iteration that has stopped may be above its minimum
_CELLS_BETWEEN_PAUSES = 2**21
type _Fits = Generator[int, None, list[Submodel]]


@dataclass(frozen=True, eq=False)
class DevianceSearch:
    models: Submodels
    board: Leaderboard

    def run(self) -> Iterator[int]:
        """Fill the board, yielding work in the units of the least-squares search."""
        units = self.board.units
        empty = self._fit_alone(())
        yield from self._forward(empty)
        everything = np.arange(len(units))
        if self._are_few(0, len(units)):
            yield from self._list((), empty, everything)
        elif len(units):
            full = self._fit_alone(tuple(range(len(units))))
            yield from self._explore((), everything, full, np.zeros(len(units)), 0.0)

    def _fit_alone(self, chosen: tuple[int, ...]) -> Submodel:
        fit = self.models.fit(self.board.units.columns(chosen))
        self._offer(chosen, fit)
        return fit

    def _offer(self, chosen: Sequence[int], fit: Submodel) -> None:
        if fit.deviance <= self.board.limits[fit.rank if self.board.score else len(chosen)]:
            self.board.offer(Subset(tuple(sorted(map(int, chosen))), fit.deviance, fit.rank))

    def _fit_near(self, base: Submodel, subsets: Sequence[Sequence[int]]) -> _Fits:
        rows, fits = len(self.models.matrix), []
        stride = int(np.clip(_CELLS_BETWEEN_PAUSES // rows, 1, 32))
        for first in range(0, len(subsets), stride):
            some = subsets[first : first + stride]
            before = self.models.work
            found = self.models.fit_near(base, [self.board.units.columns(one) for one in some])
            for chosen, fit in zip(some, found, strict=True):
                self._offer(chosen, fit)
            fits += found
            yield self.models.work - before
        return fits

    def _ready(self, chosen: Sequence[int], free: Ints) -> Ints:
        """The free units whose prerequisites are all chosen."""
        needs = self.board.units.needs[free]
        return free[needs[:, list(chosen)].sum(axis=1) == needs.sum(axis=1)]

    def _forward(self, fit: Submodel) -> Iterator[int]:
        """Forward selection gives a first answer of every size, and limits to prune against."""
        chosen: tuple[int, ...] = ()
        free = np.arange(len(self.board.units))
        for _ in range(self.board.units.max_size):
            ready = self._ready(chosen, free)
            fits = yield from self._fit_near(fit, [(*chosen, unit) for unit in ready])
            best = int(np.argmin([one.deviance for one in fits]))
            chosen, fit, free = (*chosen, ready[best]), fits[best], free[free != ready[best]]

    def _are_few(self, kept: int, free: int) -> bool:
        """Whether so few may be added that listing them beats removing all the others."""
        room = self.board.units.max_size - kept
        return room <= 2 and free > 4 * room

    def _list(self, chosen: tuple[int, ...], fit: Submodel, free: Ints) -> Iterator[int]:
        if len(chosen) < self.board.units.max_size:
            ready = self._ready(chosen, free)
            fits = yield from self._fit_near(fit, [(*chosen, unit) for unit in ready])
            for unit, larger in zip(ready, fits, strict=True):
                yield from self._list((*chosen, unit), larger, free[free > unit])

    def _ceiling(self, fit: Submodel, kept: Sequence[int], free: Ints) -> float:
        """The most deviance that any subset with the kept units and some free ones may have."""
        units, limits = self.board.units, self.board.limits
        if len(kept) > units.max_size:
            return -np.inf
        if self.board.score:
            return float(limits[max(0, fit.rank - units.widths[free].sum() * units.equations)])
        return float(limits[len(kept) : len(kept) + len(free) + 1].max())

    def _explore(
        self,
        kept: tuple[int, ...],
        free: Ints,
        fit: Submodel,
        known: Floats,
        bound: float,
    ) -> Iterator[int]:
        """Search below `fit`, the model with every kept and free unit.

        `known` bounds the deviance without each unit, from what larger models showed.
        """
        units = self.board.units
        if self._are_few(len(kept), len(free)):
            yield from self._list(kept, self._fit_alone(kept), np.sort(free))
            return
        bound = max(bound, fit.deviance * (1 - _UNCONVERGED) * fit.is_minimum)
        known = np.maximum(known, bound)
        leaves = units.needs[np.ix_(free, free)].T | np.eye(len(free), dtype=bool)
        priced = (known[free] <= self._ceiling(fit, kept, free)).nonzero()[0]
        fits = yield from self._fit_near(fit, [(*kept, *free[~leaves[at]]) for at in priced])
        without = dict(zip(free[priced], fits, strict=True))
        for unit, smaller in without.items():
            known[unit] = max(
                known[unit], smaller.deviance * (1 - _UNCONVERGED) * smaller.is_minimum
            )

        # A unit takes its dependants with it, so it costs at least as much, and sorts before them.
        known[free] = (leaves * known[free]).max(axis=1)
        order = free[np.lexsort((free, -known[free]))]
        for place in reversed(range(len(order) - 1)):
            unit, later = order[place], order[place + 1 :]
            held, left = (*kept, *order[:place]), later[~units.needs[later, unit]]
            if unit in without and len(left):
                # The model without this unit has been offered, so one more at least must go.
                smaller = without[unit]
                if self.board.score:
                    ceiling = self._ceiling(smaller, held, left)
                else:
                    ceiling = self._ceiling(smaller, held, left[1:])
                if known[unit] <= ceiling:
                    yield from self._explore(held, left, smaller, known, known[unit])
