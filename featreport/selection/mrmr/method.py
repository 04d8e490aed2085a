"""mRMR as `select` runs it."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from featreport.selection.mrmr.result import MrmrResult
from featreport.selection.paths.method import Method
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.result import Selection
lazy from featreport.numerics.information.greedy_ranking import compiling
lazy from featreport.selection.mrmr.mrmr import mrmr_frame

_MOST_ROWS, _MOST_PLACED = 2_000, 60


def _paths(training: Training) -> list[Path]:
    pool, terms = training.pool.real, training.searched
    rows = training.pool.real_rows(training.rows)
    if len(rows) > _MOST_ROWS:  # the bins of so many are as steady as the ranking needs
        rows = np.sort(np.random.default_rng(pool.seed).choice(rows, _MOST_ROWS, replace=False))
    if min(len(terms), len(rows)) < 2 or not np.ptp(pool.response.y[rows], axis=0).any():
        return [training.refit_heads(terms.tolist())]
    prepared = training.prepared.frame if pool is training.pool else pool.frame
    frame = replace(pool, frame=prepared).frame_of(terms).take(rows)
    count = min(len(terms), _MOST_PLACED)
    ranking = mrmr_frame(frame, pool.kind, n_features=count, seed=pool.seed)
    positions = dict(zip(frame.terms.terms, terms.tolist(), strict=True))
    return [training.refit_heads(positions[term] for term in ranking.terms[: ranking.n_relevant])]


def _result(pool: Pool) -> Selection:
    return mrmr_frame(pool.frame, pool.kind, seed=pool.seed)


def _compiling() -> AbstractContextManager[None]:
    return compiling()


MRMR: Method = Method(
    name="mrmr",
    label="mRMR",
    title="mRMR",
    account="Ranks terms by what they tell of the response, against what they repeat, and fits the "
    "first few.",
    paths=_paths,
    result=_result,
    result_type=MrmrResult,
    compiling=_compiling,
)
