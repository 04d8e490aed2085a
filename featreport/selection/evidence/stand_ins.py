"""Terms so alike that the data can hardly choose among them."""

from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.selection.paths.pool import Pool

ALIKE = 0.9
_ALIKE_IN_A_SPECTRUM = 0.99  # where nearly every pair of columns passes the usual mark
_FEWEST_CHANNELS = 20
_MOST_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class StandIns:
    # For each chosen term, those that could replace it. In a spectrum they are its neighbours.
    of: dict[int, Ints]
    is_spectrum: bool
    is_blurred: bool = False  # whether the bands would cover most of it, and so say nothing

    @property
    def bands(self) -> list[Ints]:
        """In a spectrum, each unbroken run of chosen terms and their stand-ins."""
        if self.is_blurred or not (self.is_spectrum and self.of):
            return []
        members = np.unique(np.concatenate([list(self.of), *self.of.values()]))
        return np.split(members, np.flatnonzero(np.diff(members) > 1) + 1)


def _standardised(pool: Pool) -> tuple[Ints, Floats]:
    """The terms of one column, and each as a unit vector."""
    terms = np.flatnonzero(pool.widths == 1)
    rows = pool.whole.problem.used(None)
    values = pool.whole.problem.take(pool.columns_of(terms), rows[:: -(-len(rows) // _MOST_ROWS)])
    values -= values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ji,ji->j", values, values))
    return terms, np.divide(values, np.where(lengths > 0, lengths, 1)[:, None], out=values)


def find_stand_ins(pool: Pool, chosen: Ints) -> StandIns:
    terms, values = _standardised(pool)
    neighbours = np.einsum("ji,ji->j", values[1:], values[:-1])
    is_spectrum = len(terms) >= _FEWEST_CHANNELS and bool(np.median(neighbours) > ALIKE)
    found, places = {}, np.flatnonzero(np.isin(terms, chosen) & ~pool.is_forced[terms])
    for place, likeness in zip(places, abs(values[places] @ values.T), strict=True):
        if is_spectrum:
            breaks = np.flatnonzero(
                likeness < min(_ALIKE_IN_A_SPECTRUM, np.median(neighbours) ** 4)
            )
            start, end = (
                breaks[breaks < place].max(initial=-1),
                breaks[breaks > place].min(initial=len(terms)),
            )
            alike = terms[start + 1 : end]
        else:
            close = np.flatnonzero(likeness >= ALIKE)
            alike = terms[close[np.argsort(-likeness[close], kind="stable")]]
        found[int(terms[place])] = alike[alike != terms[place]]
    covered = set().union(*found.values())
    return StandIns(found, is_spectrum, is_spectrum and 2 * len(covered) > len(terms))
