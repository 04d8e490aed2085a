"""Evidence for each term that survives the search: repeated halving of the rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError
from featreport.selection.evidence.signal import Signal
from featreport.selection.evidence.term_tests import TermTest, tests_of_terms
from featreport.selection.methods import BY_NAME
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.study.scanned import CondensedPool
from featreport.selection.study.splits import Splits, halves
from featreport.selection.study.trials import Held, Run, map_tasks

_ERROR_RATE = 0.05
_MOST_STRETCHES, _MOST_PERSISTENCE = 20, 0.85
_RESAMPLES, _RESAMPLES_IF_LARGE, _LARGE_CELLS = 50, 20, 10**6
# What each column needs, for a test in the full model to hold and to have some power.
_ROWS_PER_COLUMN, _EVENTS_PER_COLUMN = 2, 5


@dataclass(frozen=True, eq=False)
class Resampling:
    pool: Pool
    method: str
    number: int  # the path among the method's
    candidate: int  # on that path
    chosen: Ints
    clusters: Ints | None
    is_testable: bool

    @classmethod
    def of(
        cls, pool: Pool, splits: Splits, signal: Signal, run: Run, place: int, chosen: Ints
    ) -> Resampling:
        if isinstance(pool, CondensedPool) and splits.groups is None and splits.times is None:
            # Made-up rows mean something only in whole lots.
            pool = pool.in_order() if signal.is_serial else pool
            splits = replace(splits, times=np.unique(pool.condensed.lots, return_inverse=True)[1])
        clusters, rows = splits.groups, pool.size
        if clusters is None and splits.times is not None and splits.times.max() + 1 < rows:
            clusters = splits.times
        if signal.is_serial:  # long stretches of rows are nearly independent of each other
            times = np.arange(rows) if splits.times is None else splits.times
            clusters = times * min(_MOST_STRETCHES, int(rows**0.5)) // (times.max() + 1)
        is_testable = not signal.is_spurious and signal.persistence < _MOST_PERSISTENCE
        return cls(
            pool.released(), run.method.name, run.number, place, chosen, clusters, is_testable
        )

    def __sizeof__(self) -> int:
        return self.pool.bytes_to_send

    @property
    def count(self) -> int:
        is_large = self.pool.size * len(self.pool.owners) >= _LARGE_CELLS
        return _RESAMPLES_IF_LARGE if is_large else _RESAMPLES

    @property
    def room(self) -> int:
        """The most columns that a test on all rows may have."""
        pool, family = self.pool, self.pool.kind.family
        events = pool.rarest_count if family.is_bounded else pool.response.nobs // 2
        most = pool.response.nobs // _ROWS_PER_COLUMN
        return most if family.is_linear else min(most, events // _EVENTS_PER_COLUMN)

    @property
    def splits_rows(self) -> bool:
        """Whether the terms are too many to test all at once."""
        return len(self.pool.owners) > min(self.room, 2_000)

    @property
    def _most_nominated(self) -> int:
        """Columns, besides the forced ones."""
        return max(min(self.room // 2, 2 * int(self.pool.widths[self.chosen].sum()) + 3), 1)

    def __call__(self, number: int) -> tuple[Ints, dict[int, TermTest]] | None:
        """The terms chosen on one half, and the tests on the other of those that it nominates."""
        pool, sides = self.pool, halves(self.pool, self.clusters, number)
        try:
            choosing = Training(pool, np.flatnonzero(sides == 0), terms_only=True)
            path = BY_NAME[self.method].paths(choosing)[self.number]
            held = Held.of(pool, path)
            if not (self.splits_rows and self.is_testable):
                return held.at(self.candidate), {}
            most = pool.widths[pool.forced].sum() + self._most_nominated
            fits = np.flatnonzero(held.marks @ pool.widths[held.terms] <= most)
            nominees = held.at(fits[held.marks[fits].sum(axis=1).argmax()]).tolist()
            testing = Training(pool, np.flatnonzero(sides == 1))
            # Taking the median over splits costs a factor of two.
            return held.at(self.candidate), self._corrected(testing, nominees, 2)
        except FeatreportError:
            return None

    def _corrected(self, training: Training, terms: list[int], cost: int) -> dict[int, TermTest]:
        """Bonferroni's correction, which a forced term does not need: nothing chose it."""
        pool = self.pool
        free = [term for term in terms if not pool.is_forced[term]]
        factors = {term: cost * (1 if pool.is_forced[term] else len(free)) for term in terms}
        tests = tests_of_terms(
            training, terms, self.clusters, {t: 1 - _ERROR_RATE / f for t, f in factors.items()}
        )
        return {
            term: test._replace(p_value=np.minimum(test.p_value * factors[term], 1))
            for term, test in tests.items()
        }

    def run(self, n_jobs: int | None) -> tuple[list[Ints], pd.DataFrame]:
        """The terms that each resample chose, and each term's p-value and interval."""
        pool = self.pool
        cells = pool.size * len(pool.owners)
        found = [each for each in map_tasks(self, self.count, cells, n_jobs, "Resampling") if each]
        rounds = [tests for _, tests in found]
        if self.is_testable and not self.splits_rows:
            terms = pool.with_margins([*pool.forced, *self.chosen, *range(len(pool.terms))])
            try:
                rounds = [self._corrected(Training(pool), terms, 1)]
            except FeatreportError:
                rounds = []
        columns = np.full((len(pool.terms), 4), np.nan)
        if self.is_testable and self.splits_rows:  # a term too wide for a half was never tried
            columns[pool.widths <= self._most_nominated, 0] = 1
        for term in {term for tests in rounds for term in tests}:
            p_values, estimates, reaches = np.array(
                [tests.get(term, TermTest()) for tests in rounds]
            ).T
            # A half that does not nominate the term, or cannot estimate it, rules nothing out.
            p_value = _upper_median(np.nan_to_num(p_values, nan=1))
            low = -_upper_median(np.nan_to_num(reaches - estimates, nan=np.inf, posinf=np.inf))
            high = _upper_median(np.nan_to_num(reaches + estimates, nan=np.inf, posinf=np.inf))
            columns[term, 0] = p_value
            if np.isfinite([low, high]).all():
                columns[term, 1:] = np.nanmedian(estimates), low, high
        names = ["p_value", "estimate", "conf_low", "conf_high"]
        return [terms for terms, _ in found], pd.DataFrame(columns, columns=names)


def _upper_median(values: np.ndarray) -> float:
    return float(np.sort(values)[len(values) // 2])
