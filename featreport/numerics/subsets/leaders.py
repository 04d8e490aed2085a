"""What a subset search chooses among, and the best subsets that it has found so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints

# Deviances this close are tied: the subset with fewer units wins, then the one with earlier units.
TIE = 1e-10
_SPAN = np.array([1 - TIE / 2, 1 + TIE / 2])
# Ties can be exponentially many, so after this many a list admits only real improvements.
_MOST_TIES = 200

# A criterion of deviances and ranks, elementwise. Lower is better, and it rises with both.
type Score = Callable[[Floats, Ints], Floats]


@dataclass(frozen=True, eq=False)
class Units:
    """Groups of columns that are in or out together."""

    owners: Ints  # each column's unit, or -1 for a column that is in every model
    needs: Bools  # needs[u, v]: u may be chosen only with v. Transitive, and v comes before u
    max_size: int
    equations: int = 1  # how much a column can add to the rank

    def __len__(self) -> int:
        return len(self.needs)

    @cached_property
    def widths(self) -> Ints:
        return np.bincount(self.owners + 1, minlength=len(self) + 1)[1:]

    @cached_property
    def groups(self) -> list[Ints]:
        """Each unit's columns."""
        return [(self.owners == unit).nonzero()[0] for unit in range(len(self))]

    def columns(self, chosen: Iterable[int]) -> Ints:
        """The columns of the model with these units."""
        wanted = np.zeros(len(self) + 1, bool)
        wanted[[*chosen, -1]] = True
        return wanted[self.owners].nonzero()[0]


class Subset(NamedTuple):
    units: tuple[int, ...]  # ascending
    deviance: float
    rank: int


class _Entry(NamedTuple):
    subset: Subset
    low: float  # the span of scores that count as equal to this one
    high: float

    def beats(self, other: _Entry) -> bool:
        if self.high < other.low or other.high < self.low:
            return self.high < other.low
        ours, theirs = self.subset.units, other.subset.units
        return (len(ours), ours) < (len(theirs), theirs)


class _ShortList:
    def __init__(self, length: int) -> None:
        self.entries: list[_Entry] = []
        self.cut = np.inf  # no higher score can enter
        self.ties = 0
        self._length = length

    def offer(self, entry: _Entry) -> None:
        entries = self.entries
        if entry.low > self.cut or any(entry.subset.units == old.subset.units for old in entries):
            return
        if len(entries) == self._length:
            self.ties = self.ties + 1 if entry.high >= entries[-1].low else 0
        place = len(entries)
        while place and entry.beats(entries[place - 1]):
            place -= 1
        # One assignment, so that Ctrl-C cannot leave the list half changed.
        self.entries = entries = [*entries[:place], entry, *entries[place:]][: self._length]
        if len(entries) == self._length:
            self.cut = entries[-1].high if self.ties < _MOST_TIES else entries[-1].low


class Leaderboard:
    """The `nbest` lowest deviances of each size or, given a score, the `nbest` best of all.

    A search reads `limits`: for each level, the most deviance that a subset can have and enter.
    A subset's level is its number of units or, given a score, its rank.
    """

    def __init__(self, units: Units, nbest: int, exact_fit: float, score: Score | None = None):
        self.units, self.nbest, self.score = units, nbest, score
        self._exact_fit = exact_fit  # any smaller deviance is rounding error
        self._lists = [_ShortList(nbest) for _ in range(1 if score else units.max_size + 1)]
        self._limits = np.full(len(units.owners) * units.equations + len(units) + 1, -np.inf)
        widest = np.sort(units.widths)[::-1][: units.max_size].sum() + (units.owners < 0).sum()
        self._levels = np.arange((widest * units.equations if score else units.max_size) + 1)
        self._limits[self._levels] = self._cut = np.inf

    @property
    def subsets(self) -> list[Subset]:
        """By size, and best first within a size; or just best first."""
        return [entry.subset for short_list in self._lists for entry in short_list.entries]

    def offer(self, subset: Subset) -> None:
        size = len(subset.units)
        if size > self.units.max_size:
            return
        if self.score:
            self.offer_all([subset])
        else:
            span = max(subset.deviance, self._exact_fit) * _SPAN
            self._lists[size].offer(_Entry(subset, *span.tolist()))
            cut, closed = self._lists[size].cut, self._lists[size].ties >= _MOST_TIES
            if closed:
                self._limits[size] = cut if cut > self._exact_fit else -np.inf
            else:
                self._limits[size] = cut * (1 + TIE)

    def offer_all(self, subsets: list[Subset]) -> None:
        """To a board with a score, which is quicker to compute for all at once."""
        assert self.score
        _, deviances, ranks = zip(*subsets, strict=True)
        spans = np.maximum(deviances, self._exact_fit)[:, None] * _SPAN
        for subset, span in zip(subsets, self.score(spans, np.array(ranks)[:, None]), strict=True):
            self._lists[0].offer(_Entry(subset, *span))

    @property
    def limits(self) -> Floats:
        if self.score and self._lists[0].cut != self._cut:
            self._cut = self._lists[0].cut
            self._limits[self._levels] = self._deviances_at_cut(self.score)
        return self._limits

    def _deviances_at_cut(self, score: Score) -> Floats:
        """For each rank, a deviance just above the one that scores the cut, by repeated grids."""
        ranks = self._levels[:, None]
        low, step = np.full(ranks.shape, np.log(self._exact_fit)), 128.0
        for _ in range(7):
            step /= 16
            within = score(np.exp(low + step * np.arange(1, 17)), ranks) <= self._cut
            low += step * within.sum(axis=1, keepdims=True)
        reachable = score(np.full(ranks.shape, self._exact_fit), ranks) <= self._cut
        return np.where(reachable, np.exp(low + step), -np.inf)[:, 0]
