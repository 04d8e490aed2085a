"""The deviance of every subset, for figures that weigh them all against each other."""

from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.models.submodels import Submodel, Submodels
from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.leaders import Units

_MOST_LEAST_SQUARES_CELLS = 2**23
_MOST_ITERATED, _MOST_ITERATED_CELLS = 2**11, 2**23


@dataclass(frozen=True, eq=False)
class EverySubset:
    held: Bools  # a row for each subset, and a column for each unit
    deviances: Floats
    ranks: Ints


def every_subset(models: Submodels, units: Units) -> EverySubset | None:
    """Those that marginality and `max_size` allow; None if they would take over a few seconds."""
    if models.least_squares:
        return _by_projection(models.least_squares, units)
    most = min(_MOST_ITERATED, _MOST_ITERATED_CELLS // len(models.matrix))
    held = np.zeros((1, len(units)), bool)
    for unit in range(len(units)):
        held = np.vstack([held, _with(held[_may_add(held, units, unit)], unit)])
        if len(held) > most:
            return None
    # Each subset is near the one without its last unit, which comes before it.
    fits: dict[tuple[int, ...], Submodel] = {(): models.fit(units.columns(()))}
    subsets = [tuple(row.nonzero()[0].tolist()) for row in held]
    children: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
    for subset in subsets[1:]:
        children.setdefault(subset[:-1], []).append(subset)
    for parent in filter(children.__contains__, subsets):
        found = models.fit_near(fits[parent], list(map(units.columns, children[parent])))
        fits.update(zip(children[parent], found, strict=True))
    deviances, ranks = zip(*((fits[one].deviance, fits[one].rank) for one in subsets), strict=True)
    return EverySubset(held, np.array(deviances), np.array(ranks))


def _may_add(held: Bools, units: Units, unit: int) -> Bools:
    return np.asarray(held[:, units.needs[unit]].all(axis=1) & (held.sum(axis=1) < units.max_size))


def _with(held: Bools, unit: int) -> Bools:
    return held | (np.arange(held.shape[1]) == unit)


def _by_projection(models: LinearSubmodels, units: Units) -> EverySubset | None:
    """Each unit doubles the subsets, and is projected out of the later columns in half of them."""
    groups = [units.columns(()), *units.groups]
    columns = models.factor[:, [*np.concatenate(groups), -1]].T
    floors = models.tolerance * np.linalg.norm(columns, axis=1)
    rest, ranks = _project_out(columns[None], floors[: len(groups[0])])
    held, place = np.zeros((1, len(units)), bool), len(groups[0])
    for unit, group in enumerate(units.groups):
        if 2 * rest.size > _MOST_LEAST_SQUARES_CELLS:
            return None
        open_to = _may_add(held, units, unit)
        taken, gained = _project_out(rest[open_to], floors[place : place + len(group)])
        rest, place = np.concatenate([rest[:, len(group) :], taken]), place + len(group)
        ranks = np.append(ranks, ranks[open_to] + gained)
        held = np.vstack([held, _with(held[open_to], unit)])
    return EverySubset(held, np.einsum("sr,sr->s", rest[:, 0], rest[:, 0]), ranks)


def _project_out(stacks: Floats, floors: Floats) -> tuple[Floats, Ints]:
    """Gram-Schmidt on the first few columns of each stack, passing over any that are aliased."""
    ranks = np.zeros(len(stacks), np.intp)
    for floor in floors:
        first, stacks = stacks[:, :1], stacks[:, 1:]
        lengths = np.linalg.norm(first, axis=2, keepdims=True)
        direction = first / np.where(lengths > floor, lengths, np.inf)
        stacks = stacks - (stacks @ direction.swapaxes(1, 2)) * direction
        ranks += lengths.ravel() > floor
    return stacks, ranks
