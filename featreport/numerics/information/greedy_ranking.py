"""The order of minimum redundancy and maximum relevance.

Information is never negative, so a candidate's redundancy with some of the placed features
already bounds its score. A pair is counted only when that bound cannot rule the candidate out.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.numerics.information.binning import Coded, _cut, encode
from featreport.numerics.information.contingency import Margins, empty_margins
from featreport.numerics.information.mutual import (
    Estimator,
    _fill,
    estimator,
    information_with_last,
    pair_information,
)
from featreport.numerics.kernels import compiling_alongside, kernel

_TIE = 1e-11  # scores this close, relatively, differ by rounding; the earlier column wins
_CELLS_PER_CALL = 2**28  # between chances to show progress or be interrupted


@dataclass(frozen=True)
class Ranking:
    """`redundancy`, `score` and `stage` describe the leading columns of `order` that were placed.

    Any other relevant columns follow these by relevance, and then the irrelevant ones.
    """

    order: Ints
    relevance: Floats  # of every column, in the columns' own order
    redundancy: Floats  # NaN in stage 4, where it plays no part
    score: Floats
    stage: Ints


def rank_columns(
    coded: Coded,
    count: int,
    *,
    quotient: bool,
    alpha: float | None,
    seed: int,
    advance: Callable[[int, int], None] | None = None,
) -> Ranking:
    """Place `count` columns, for a response in the last. `advance` hears (done, total)."""
    rows = coded.codes.shape[1]
    method, margins = estimator(rows, alpha), empty_margins(coded)
    relevance = information_with_last(coded, method)
    # Strong candidates come first, so that they set a bar which the weak cannot reach.
    order = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance)]
    placed = min(count, len(order))
    overlap, counted = np.zeros(len(relevance)), np.zeros(len(relevance), np.int64)
    step = max(1, _CELLS_PER_CALL // ((rows + 1000) * max(len(order), 1)))
    for start in range(0, placed, step):
        stop = min(start + step, placed)
        _place(coded, method, margins, relevance, quotient, order, overlap, counted, start, stop)
        if advance:
            advance(stop, placed)

    chosen = order[:placed]
    redundancy = overlap[chosen] / np.maximum(np.arange(placed), 1)
    score, traded = relevance[chosen], redundancy > 0
    score[traded] = (np.divide if quotient else np.subtract)(score[traded], redundancy[traded])
    stage = np.where(traded, 3, 2)
    stage[:1] = 1
    irrelevant = np.random.default_rng(seed).permutation(np.flatnonzero(relevance == 0))
    return Ranking(
        order=np.concatenate([order, irrelevant]),
        relevance=relevance,
        redundancy=np.concatenate([redundancy, np.full(count - placed, np.nan)]),
        score=np.concatenate([score, np.zeros(count - placed)]),
        stage=np.concatenate([stage, np.full(count - placed, 4)]),
    )


def compiling() -> AbstractContextManager[None]:
    """Compile the ranking's kernels on another core, unless they are cached."""
    return compiling_alongside(_rehearse, _cut, _fill, _place)


def _rehearse() -> None:
    rank_columns(encode([np.arange(20.0)] * 2), 1, quotient=True, alpha=None, seed=0)


@kernel
def _place(
    coded: Coded,
    method: Estimator,
    margins: Margins,
    relevance: Floats,
    quotient: bool,
    order: Ints,
    overlap: Floats,
    counted: Ints,
    start: int,
    stop: int,
) -> None:
    """Fill `order[start:stop]`. `overlap[j]` sums j's information with `order[:counted[j]]`."""
    for placed in range(start, stop):
        best_at, best_score, best_is_free = -1, -np.inf, False
        for at in range(placed, len(order)):
            j = order[at]
            while True:
                is_free = overlap[j] == 0  # of redundancy, which outranks any score
                if is_free:
                    score = relevance[j]
                elif quotient:
                    score = relevance[j] / (overlap[j] / placed)
                else:
                    score = relevance[j] - overlap[j] / placed
                if best_at >= 0 and is_free == best_is_free:
                    margin = _TIE * max(abs(best_score), relevance[j])
                    if score <= best_score + (margin if j > order[best_at] else -margin):
                        break
                elif best_is_free:
                    break
                if counted[j] == placed:
                    best_at, best_score, best_is_free = at, score, is_free
                    break
                overlap[j] += pair_information(coded, j, order[counted[j]], method, margins)
                counted[j] += 1
        winner = order[best_at]
        for at in range(best_at, placed, -1):
            order[at] = order[at - 1]
        order[placed] = winner
