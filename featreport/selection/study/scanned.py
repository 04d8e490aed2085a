"""`select` on scanned data. The methods run on condensed rows, and so give exact answers.

What needs single rows, namely mRMR's bins and the look for drift and for copies of the response,
gets them from the scan's sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featreport.comparison.cross_validation.lots import Lots
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_integer
from featreport.core.inputs import Folds, PerRow
from featreport.core.unloaded import needs_memory
from featreport.selection.evidence.signal import Signal, find_signal
from featreport.selection.paths.condensed import Condensed, check_condensable, condense
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.study.splits import Splits, in_time, look_random

_FEWEST_SAMPLED = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class CondensedPool(Pool):
    condensed: Condensed

    @classmethod
    def of(cls, pool: Pool, plan: Lots) -> CondensedPool:
        found = condense(pool.frame, pool.kind, plan)
        given = (pool.frame, pool.kind, found.response, pool.forced, False, pool.seed, pool.notes)
        return cls(*given, condensed=found)

    @cached_property
    def _coded(self) -> tuple[list[Floats], tuple[str, ...], Ints]:
        return list(self.condensed.columns), self.condensed.names, self.condensed.owners

    @cached_property
    def real(self) -> Pool:
        frame = self.condensed.frame.sample_with(self.condensed.plan.columns)
        response = self.kind.read_response(frame)
        if response.nobs < _FEWEST_SAMPLED:
            raise needs_memory("select() of so few rows", "Load the rows that the subset keeps.")
        return Pool(frame, self.kind, response, self.forced, False, self.seed)

    @cached_property
    def _sampled_lots(self) -> Ints:
        return self.condensed.plan.of(self.real.frame)

    def real_rows(self, rows: Ints) -> Ints:
        is_theirs = np.isin(self._sampled_lots, self.condensed.lots[rows])
        return np.flatnonzero(is_theirs & (self.real.response.full_weights > 0))

    def released(self) -> Pool:
        return self

    def in_order(self) -> CondensedPool:
        """Condensed again, into stretches of neighbouring rows."""
        count = check_condensable(self.frame, self.kind, "select")
        return self.of(self, Lots.in_time(self.frame, None, count, self.seed))

    def signal(self, chosen: Ints, rivals: Sequence[Ints], groups: Ints | None) -> Signal:
        """All the rows test it, by lots; unless the sample shows that rows follow each other."""
        plan = self.condensed.plan
        if groups is None and self.real.response.varies:
            times = None
            if plan.argument == "time":
                times = np.unique(plan.times(self.real.frame), return_inverse=True)[1]
            if (seen := find_signal(Training(self.real), chosen, rivals, None, times)).is_serial:
                return seen
        return find_signal(
            Training(self), chosen, rivals, self.condensed.lots if groups is None else groups, None
        )


def condensed_problem(
    pool: Pool, folds: Folds, repeats: int | None, groups: PerRow | None, time: PerRow | None
) -> tuple[Pool, Splits]:
    count = check_condensable(pool.frame, pool.kind, "select")
    if repeats not in (None, 1):
        raise needs_memory("Repeating the folds", "With so many rows, one round is as steady.")
    if time is not None:
        if groups is not None:
            raise FeatreportError("On scanned data, give time or groups, but not both.")
        found = CondensedPool.of(pool, Lots.in_time(pool.frame, time, count, pool.seed))
        return found, in_time(found.condensed.lots, check_integer("folds", folds, 2))
    plan = Lots.plan(pool.frame, folds, groups, pool.seed, count)
    found = CondensedPool.of(pool, plan)
    lots, assigned = np.unique(found.condensed.lots, return_inverse=True)[1], found.condensed.folds
    splits = Splits(assigned[None], lots, lots if plan.are_groups else None)
    if plan.labels is not None and not look_random(assigned, found.response):
        splits = Splits(assigned[None], assigned, assigned)
    return found, splits
