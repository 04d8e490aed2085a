"""The deviance of every subset, for figures that weigh them all against each other."""

from collections.abc import Collection
from dataclasses import dataclass
from math import comb

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.models.submodels import Submodel, Submodels
from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.leaders import Units

_MOST_LEAST_SQUARES_CELLS, _MOST_CELLS_WITH_ESTIMATES = 2**23, 2**25
_MOST_ITERATED, _MOST_ITERATED_CELLS = 2**11, 2**23
_MOST_VARIED = 5


@dataclass(frozen=True, eq=False)
class EverySubset:
    held: Bools  # a row for each subset, and a column for each unit
    deviances: Floats
    ranks: Ints
    # If asked for: a column for each of the matrix's, with 0 where it is absent or aliased.
    coefs: Floats | None = None
    unscaled_variances: Floats | None = None


def every_subset(
    models: Submodels, units: Units, minor: Collection[int] = ()
) -> EverySubset | None:
    """Those that marginality and `max_size` allow; None if they would take over a few seconds.

    `minor` names units that change a fit little. It affects only the speed.
    """
    if models.least_squares:
        return by_projection(models.least_squares, units)
    held = allowed_subsets(units, min(_MOST_ITERATED, _MOST_ITERATED_CELLS // len(models.matrix)))
    if held is None:
        return None
    # Each subset is near a smaller one, which comes before it. Many that are near the same one
    # are fitted together, at far less cost.
    varied = {unit for unit in minor if not units.needs[:, unit].any()}
    varied = set(sorted(varied)[:_MOST_VARIED])
    fits: dict[tuple[int, ...], Submodel] = {(): models.fit(units.columns(()))}
    subsets = [tuple(row.nonzero()[0].tolist()) for row in held]
    children: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
    for subset in subsets[1:]:
        core = tuple(unit for unit in subset if unit not in varied)
        children.setdefault(subset[:-1] if core == subset else core, []).append(subset)
    for parent in filter(children.__contains__, subsets):
        found = models.fit_near(fits[parent], list(map(units.columns, children[parent])))
        fits.update(zip(children[parent], found, strict=True))
    deviances, ranks = zip(*((fits[one].deviance, fits[one].rank) for one in subsets), strict=True)
    return EverySubset(held, np.array(deviances), np.array(ranks))


def allowed_subsets(units: Units, most: int) -> Bools | None:
    """A row for each, the empty one first; None if there are more than `most`."""
    held = np.zeros((1, len(units)), bool)
    for unit in range(len(units)):
        held = np.vstack([held, _with(held[_may_add(held, units, unit)], unit)])
        if len(held) > most:
            return None
    return held


def _may_add(held: Bools, units: Units, unit: int) -> Bools:
    return np.asarray(held[:, units.needs[unit]].all(axis=1) & (held.sum(axis=1) < units.max_size))


def _with(held: Bools, unit: int) -> Bools:
    return held | (np.arange(held.shape[1]) == unit)


def by_projection(
    models: LinearSubmodels, units: Units, *, estimates: bool = False
) -> EverySubset | None:
    """Each unit doubles the subsets, and is projected out of the later columns in half of them.

    For `estimates`, each column carries its recipe: how much of each original column it now holds.
    The response's recipe is then minus the coefficients. None if that takes too much memory.
    """
    groups = [units.columns(()), *units.groups]
    order, (height, width) = [*np.concatenate(groups), -1], models.factor.shape
    columns = models.factor[:, order].T
    floors = models.tolerance * np.linalg.norm(columns, axis=1)
    if estimates:
        columns = np.hstack([columns, np.eye(width)[order, :-1]])
    most = _MOST_CELLS_WITH_ESTIMATES if estimates else _MOST_LEAST_SQUARES_CELLS
    free = int((~units.needs.any(axis=1)).sum())
    if height * sum(comb(free, size) for size in range(min(units.max_size, 24) + 1)) > 2 * most:
        return None  # without the work of finding that out
    rest, ranks, variances = _project_out(columns[None], floors[: len(groups[0])], height)
    held, place = np.zeros((1, len(units)), bool), len(groups[0])
    for unit, group in enumerate(units.groups):
        if 2 * rest.size > most:
            return None
        open_to, own = _may_add(held, units, unit), floors[place : place + len(group)]
        taken, gained, added = _project_out(rest[open_to], own, height)
        rest, place = np.concatenate([rest[:, len(group) :], taken]), place + len(group)
        ranks = np.append(ranks, ranks[open_to] + gained)
        variances = np.vstack([variances, variances[open_to] + added])
        held = np.vstack([held, _with(held[open_to], unit)])
    residuals, recipes = rest[:, 0, :height], rest[:, 0, height:]
    figures = (held, np.einsum("sr,sr->s", residuals, residuals), ranks)
    return EverySubset(*figures, 0 - recipes, variances) if estimates else EverySubset(*figures)


def _project_out(stacks: Floats, floors: Floats, height: int) -> tuple[Floats, Ints, Floats]:
    """Gram-Schmidt on the first few columns of each stack, passing over any that are aliased.

    Also what that adds to the rank, and to the diagonal of (X'X)⁻¹.
    """
    ranks = np.zeros(len(stacks), np.intp)
    variances = np.zeros((len(stacks), stacks.shape[2] - height))
    for floor in floors:
        first, stacks = stacks[:, :1], stacks[:, 1:]
        lengths = np.linalg.norm(first[..., :height], axis=2, keepdims=True)
        direction = first / np.where(lengths > floor, lengths, np.inf)
        shares = stacks[..., :height] @ direction[..., :height].swapaxes(1, 2)
        stacks = stacks - shares * direction
        ranks += lengths.ravel() > floor
        variances += direction[:, 0, height:] ** 2
    return stacks, ranks, variances
