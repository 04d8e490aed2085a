"""Which rows train and which are held out, and which rows count as independent."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.folds import (
    are_labels,
    deal,
    fold_labels,
    plan_folds,
    strata_of,
)
from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, check_integer, counted
from featreport.core.inputs import Folds, PerRow
from featreport.formula.design.frame import ModelFrame
from featreport.models.kinds.response import Response
from featreport.selection.paths.pool import Pool

# Folds are repeated where one round would be noisy, and more cost little.
_REPEATS, _MOST_REPEATED_ROWS, _MOST_REPEATED_TERMS = 3, 1_000, 20
_MOST_UNITS = 2_000  # more rows than this are pooled at random, which changes no standard error
_TIME_UNITS = 40
_FIRST_SHARE = 0.3  # of the rows in time, which only ever train
_NEVER = -1


@dataclass(frozen=True, eq=False)
class Splits:
    assignments: Ints  # a row of folds for each repeat
    units: Ints  # each row's, among sets of rows that are taken to be independent
    groups: Ints | None = None  # the user's, where rows depend on each other in groups
    times: Ints | None = None  # each row's rank, where each fold is predicted from those before

    @property
    def n_folds(self) -> int:
        return int(self.assignments.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.assignments)

    def __len__(self) -> int:
        return self.n_folds * self.repeats

    def rows(self, split: int) -> tuple[Ints, Ints]:
        """Those that train, and those that are held out."""
        repeat, fold = divmod(split, self.n_folds)
        folds = self.assignments[repeat]
        training = folds != fold if self.times is None else folds < fold
        return np.flatnonzero(training), np.flatnonzero(folds == fold)

    @property
    def description(self) -> str:
        if self.times is not None:
            return f"{counted(self.n_folds, 'period')}, each predicted from the rows before it"
        repeated = f", repeated {self.repeats} times" if self.repeats > 1 else ""
        whole = " that keep each group whole" if self.groups is not None else ""
        return f"{counted(self.n_folds, 'fold')}{whole}{repeated}"


def plan_splits(
    pool: Pool, folds: Folds, repeats: int | None, groups: PerRow | None, time: PerRow | None
) -> Splits:
    frame, rows = pool.frame, pool.size
    codes = None if groups is None else fold_labels(frame, groups, "groups")[0]
    if time is not None:
        if not isinstance(folds, Integral) or repeats not in (None, 1):
            raise FeatreportError("time sets the folds: give their number, and no repeats.")
        return replace(in_time(_ranks(frame, time), check_integer("folds", folds, 2)), groups=codes)
    if codes is not None and isinstance(folds, Integral):
        folds = min(int(folds), int(codes.max()) + 1)
    if repeats is None:
        is_small = rows <= _MOST_REPEATED_ROWS and len(pool.terms) <= _MOST_REPEATED_TERMS
        repeats = _REPEATS if is_small and isinstance(folds, Integral) else 1
    assignments = plan_folds(frame, pool.response, folds, repeats, groups, pool.seed)
    if are_labels(folds) and not look_random(assignments[0], pool.response):
        codes = assignments[0]
    members = np.arange(rows) if codes is None else codes
    count = int(members.max()) + 1
    pooled = deal(count, _MOST_UNITS, np.random.default_rng(pool.seed))
    return Splits(assignments, members if count <= _MOST_UNITS else pooled[members], codes)


def _ranks(frame: ModelFrame, time: PerRow) -> Ints:
    ranks, values = fold_labels(frame, time, "time")
    is_text = pd.api.types.infer_dtype(np.asarray(values, dtype=object)) in ("string", "mixed")
    if not is_text or (isinstance(values, pd.CategoricalIndex) and values.ordered):
        return ranks
    dates = pd.to_datetime(values.astype(str), format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        raise FeatreportError(
            f"time is text, such as {values[dates.isna()][0]!r}, which has no order in time. "
            "Give numbers, dates or an ordered factor."
        )
    return pd.factorize(dates, sort=True)[0][ranks]


def look_random(folds: Ints, response: Response) -> bool:
    """The user's folds may be groups, such as sites, in which case their responses differ."""
    y, counts = response.y.reshape(len(folds), -1)[:, 0], response.counts
    centred, sizes = y - np.average(y, weights=counts), np.bincount(folds, counts)
    between = np.sum(np.bincount(folds, counts * centred) ** 2 / sizes)
    variance = np.average(centred**2, weights=counts)
    return bool(between <= variance * (len(sizes) + 3 * np.sqrt(2 * len(sizes))))


def in_time(times: Ints, count: int) -> Splits:
    """Rows of one time stay together."""
    before = np.append(0, np.bincount(times).cumsum()[:-1])[times] / len(times)
    later = (before - _FIRST_SHARE) / (1 - _FIRST_SHARE)
    periods = np.where(later < 0, _NEVER, later * count).astype(np.intp)
    used = np.unique(periods[periods != _NEVER])
    if len(used) < 2:
        raise FeatreportError("time needs enough different values to hold out two later periods.")
    folds = np.where(periods == _NEVER, _NEVER, np.searchsorted(used, periods))
    return Splits(folds[None], (before * _TIME_UNITS).astype(np.intp), times=times)


def halves(pool: Pool, clusters: Ints | None, number: int) -> Ints:
    """Each row's half in one resample. Clusters stay whole, or else classes in proportion."""
    stream = np.random.default_rng([pool.seed, 1_000 + number])
    if clusters is None:
        return deal(pool.size, 2, stream, strata_of(pool.response))
    return deal(int(clusters.max()) + 1, 2, stream)[clusters]
