"""How far a subset search may go: the sizes that it refuses, and what stops it early."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from math import comb

from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.numerics.subsets.leaders import Units

# The most candidates searched with no limit on the time, by (least squares, best_only).
MOST_CANDIDATES = {(True, False): 100, (True, True): 150, (False, False): 30, (False, True): 35}
# More are allowed where `max_size` leaves at most this many subsets.
MOST_SUBSETS = {True: 10**10, False: 10**6}
MOST_EVER = 5_000  # candidates, whatever the options
MOST_BYTES = 2**31
WORK_PER_SECOND = 3e9  # roughly, on one core


def check_count(candidates: int) -> None:
    if candidates > MOST_EVER:
        raise FeatreportError(
            f"An exact search of {candidates:,} candidates is too large: whatever the options, the "
            f"limit is {MOST_EVER:,}. Screen them first with mrmr() or pls_vip()."
        )


def check_size(
    units: Units, forced: int, rows: int, *, linear: bool, best_only: bool, limited: bool
) -> None:
    """Refuse a search that is most unlikely to finish, unless something else will stop it."""
    count, columns = len(units), len(units.owners)
    most, subsets, size = MOST_CANDIDATES[linear, best_only], 1, 0
    while (
        size < units.max_size
        and (subsets := subsets + comb(count, size + 1)) <= MOST_SUBSETS[linear]
    ):
        size += 1
    storable = MOST_BYTES // (8 * (columns + 1) * min(rows, columns + 1)) - 1 if linear else count
    # With more columns than rows, most models fit exactly, and nothing can be pruned.
    prunable = columns <= rows
    slow = size < units.max_size and not limited and not (prunable and count <= most)
    if not slow and units.max_size <= storable:
        return
    options = [f"max_size={forced + min(size, storable)}"] if min(size, storable) > 0 else []
    if prunable and count <= MOST_CANDIDATES[linear, True] and units.max_size <= storable:
        options.append("best_only=True")
    if units.max_size <= storable:
        options.append("time_limit=60 (the best found in 60 seconds)")
    limit = f"the limit is {most}" if prunable else f"their columns outnumber the {rows:,} rows"
    raise FeatreportError(
        f"An exact search of {count:,} candidates is too large: "
        f"{limit if slow else 'it would need too much memory'}. "
        f"Use {', '.join([*options, 'step()'])} or mrmr()."
    )


@dataclass
class Allowance:
    """Runs searches until they end, or until the time or the work allowed is spent."""

    seconds: float | None
    work: float | None
    quiet: bool
    stopped_by: str | None = None

    def __post_init__(self) -> None:
        self._began, self._done = time.monotonic(), 0

    def run(self, search: Iterator[int]) -> None:
        if self.quiet:
            for _ in self._spend(search):
                pass
            return
        gauge = "" if self.seconds is None else " {bar}"
        layout = "{desc}: {elapsed}" + gauge + " (Ctrl-C stops, and keeps the best found)"
        with progress_bar("Searching subsets", self.seconds, bar_format=layout, miniters=0) as bar:
            try:
                for elapsed in self._spend(search):
                    bar.update(elapsed - bar.n)
            except KeyboardInterrupt:
                self.stopped_by = "Ctrl-C"

    def _spend(self, search: Iterator[int]) -> Iterator[float]:
        for work in search:
            self._done += work
            elapsed = time.monotonic() - self._began
            if self.work is not None and self._done > self.work:
                self.stopped_by = "its limit on work"
            elif self.seconds is not None and elapsed > self.seconds:
                self.stopped_by = f"the time limit of {self.seconds:g} s"
            if self.stopped_by:
                return
            yield elapsed
