"""Exact search for the best least-squares subsets, on the triangular factor alone.

The trees only nominate subsets, with an allowance for their own rounding. Each nominee is refitted
from the factor under R's rank rule, and only those figures reach the board.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from featreport.core.arrays import Ints
from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.add_tree import AddTree
from featreport.numerics.subsets.branches import Branch
from featreport.numerics.subsets.drop_tree import DropTree
from featreport.numerics.subsets.leaders import Leaderboard, Subset

# Work is counted in units of roughly one multiply-add, so that a budget needs no clock.
_SLICE = 100_000_000
_PYTHON_CALL = 100_000
_FEWEST_TO_SPLIT = 20
_UNBROKEN_SIZES = 150  # so many sizes get a first answer, however soon the search is stopped


def search_least_squares(models: LinearSubmodels, board: Leaderboard) -> Iterator[int]:
    """Fill the board, yielding the work done every few hundredths of a second."""
    units = board.units

    def offer(chosen: Iterable[int]) -> None:
        ordered = tuple(sorted(map(int, chosen)))
        if len(ordered) <= units.max_size:
            fit = models.fit(units.columns(ordered))
            board.offer(Subset(ordered, fit.deviance, fit.rank))

    factor = models.factor.copy()
    lengths = np.linalg.norm(factor[:, :-1], axis=0)
    factor[:, :-1] /= np.where(lengths > 0, lengths, 1)
    pending: list[tuple[tuple[int, ...], Ints]] = [((), np.arange(len(units)))]
    while pending:
        kept, free = pending.pop()
        if len(kept) > units.max_size:
            continue
        branch = Branch.of(factor, board, kept, free, models.tolerance)
        offer(kept)
        if not kept and len(free) == len(units):
            # Forward selection gives a first answer of every size, and limits to prune against.
            for size in range(1, branch.room + 1):
                offer(branch.greedy_order[:size])
                if size >= _UNBROKEN_SIZES:
                    yield len(factor) * size**2
        yield 20 * _PYTHON_CALL + 8 * factor.size * len(factor)
        if not branch.room or branch.rss_with * (1 - 1e-9) > board.limits[branch.level :].max():
            continue

        idle = (np.diff(branch.starts) == 0) & ~branch.needs.any(axis=0)
        if branch.by_rank and board.nbest == 1 and idle.any():
            # These add nothing, so each would only double the number of ties.
            pending.append((kept, free[~idle]))
            continue

        offer((*kept, *free))
        few = len(free) > 2 * _FEWEST_TO_SPLIT and _is_quick_to_list(branch)
        tree: AddTree | DropTree | None = None if few else DropTree.if_stable(branch)
        if tree is None and not few and len(free) > _FEWEST_TO_SPLIT and branch.starts[-1]:
            # A few dependencies need not cost the quick tree: settle the units in them first.
            unit, dependencies = branch.most_collinear()
            if len(free) > _FEWEST_TO_SPLIT + 2 * dependencies:
                itself = np.arange(len(free)) == unit
                brought, taken = itself | branch.needs[unit], itself | branch.needs[:, unit]
                pending += [(kept, free[~taken]), ((*kept, *free[brought]), free[~brought])]
                continue
        tree = tree or AddTree(branch)
        while not tree.finished:
            found, work = tree.advance(board.limits[branch.level :], _SLICE)
            if found:
                offer((*kept, *free[tree.chosen]))
                work += 5 * _PYTHON_CALL + factor.size * len(factor)  # with ties, most of the time
            yield work + _PYTHON_CALL


def _is_quick_to_list(branch: Branch) -> bool:
    """Whether so few units may be chosen that adding them beats removing all the others."""
    return math.comb(len(branch.free), branch.room) * len(branch.factor) < 5e10 and branch.room < 5
