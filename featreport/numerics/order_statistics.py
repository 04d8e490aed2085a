"""Exact order statistics of more values than memory holds, by narrowing brackets around them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints

_MOST_KEPT = 2**20  # in one bracket
_MARGIN = 2  # times 1 / sqrt(sample), which is four standard errors of a median's rank


class Tally(NamedTuple):
    counts: Ints  # for each bracket: below its low end, up to that, below its high end, up to that
    inside: list[list[Floats]]
    extremes: tuple[float, float]


# One pass: it calls the first argument on each block's values, and joins answers with the second.
type Pass = Callable[[Callable[[Floats], Tally], Callable[[Tally, Tally], Tally]], Tally]


@dataclass(frozen=True)
class _Bracket:
    low: float
    high: float
    stride: int  # it keeps one in so many of the values strictly inside


def _tally(brackets: Sequence[_Bracket], values: Floats) -> Tally:
    counts, inside = np.zeros((len(brackets), 4), np.int64), []
    for own, bracket in zip(counts, brackets, strict=True):
        is_from = values >= bracket.low
        near = values[is_from & (values <= bracket.high)]
        inner = near[(near > bracket.low) & (near < bracket.high)]
        own[:] = len(values) - np.count_nonzero(is_from)
        own[1:] += np.array([np.sum(near == bracket.low), np.sum(near < bracket.high), len(near)])
        inside.append([inner[:: bracket.stride].copy()])
    return Tally(counts, inside, (values.min(initial=np.inf), values.max(initial=-np.inf)))


def _joined(first: Tally, second: Tally) -> Tally:
    inside = [a + b for a, b in zip(first.inside, second.inside, strict=True)]
    lows, highs = zip(first.extremes, second.extremes, strict=True)
    return Tally(first.counts + second.counts, inside, (min(lows), max(highs)))


def _bracket(low: float, high: float, count: float) -> _Bracket:
    return _Bracket(low, high, int(count // _MOST_KEPT) + 1)


def _guess(known: _Bracket, count: int, rank: int, ordered: Floats) -> _Bracket:
    """Around that rank among the `count` values in `known`, of which `ordered` are a sample."""
    size = len(ordered)
    if not size:
        return _bracket(known.low, known.high, count)
    place, reach = int(rank / count * size), int(_MARGIN * size**0.5)
    low = ordered[place - reach] if place >= reach else known.low
    high = ordered[place + reach] if place + reach < size else known.high
    return _bracket(low, high, count * min(1, 2 * (reach + 1) / size))


def order_statistics(run: Pass, count: int, ranks: Sequence[int], sample: Floats) -> Floats:
    """The values at these ranks from 0, among `count` with no NaN. The sample only saves passes."""
    everything, found, ordered = _Bracket(-np.inf, np.inf, 1), dict[int, float](), np.sort(sample)
    # Neighbouring ranks start from one bracket.
    starts = {rank: rank - (rank - 1 in ranks) for rank in ranks if 0 < rank < count - 1}
    searches = {r: (everything, _guess(everything, count, at, ordered)) for r, at in starts.items()}
    while not found.keys() >= set(ranks):
        brackets = list(dict.fromkeys(guess for _, guess in searches.values()))
        tally = run(partial(_tally, brackets), _joined)
        found[0], found[count - 1] = tally.extremes
        kept = [np.sort(np.concatenate(parts)) for parts in tally.inside]
        for rank, (known, guess) in searches.items():
            at = brackets.index(guess)
            below, to_low, below_high, to_high = tally.counts[at].tolist()
            if rank < below:
                searches[rank] = (known := replace(known, high=guess.low), _again(known, below))
            elif rank >= to_high:
                known = replace(known, low=guess.high)
                searches[rank] = (known, _again(known, count - to_high))
            elif rank < to_low or rank >= below_high:
                found[rank] = guess.low if rank < to_low else guess.high
            elif len(kept[at]) == below_high - to_low:
                found[rank] = kept[at][rank - to_low]
            else:
                narrower = _guess(guess, below_high - to_low, rank - to_low, kept[at])
                searches[rank] = (guess, narrower)
        searches = {rank: search for rank, search in searches.items() if rank not in found}
    return np.array([found[rank] for rank in ranks])


def _again(known: _Bracket, most: int) -> _Bracket:
    return _bracket(known.low, known.high, most)


def quantiles(at_ranks: Callable[[list[int]], Floats], count: int, shares: Floats) -> Floats:
    """R's default quantiles, from the values on either side of each."""
    places = np.asarray(shares) * (count - 1)
    below = np.floor(places).astype(int)
    pairs = at_ranks([*below.tolist(), *np.ceil(places).astype(int).tolist()]).reshape(2, -1).T
    parts = zip(pairs, places - below, strict=True)
    return np.array([np.quantile(pair, part) if part else pair[0] for pair, part in parts])
