"""What every source of rows does: one pass over its blocks, whose answers are merged."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, listing
from featreport.data.arrow_tables import arrow_frame, check_kinds

BLOCK_CELLS = 2**21
# The sample is runs of neighbouring rows from all over the data, so that it shows drift too.
_RUNS, SAMPLE_RUN = 200, 100


class Block(NamedTuple):
    table: pa.Table
    start: int  # the position of its first row


class Outcome(NamedTuple):
    """Of one or more blocks, in order."""

    answer: Any
    rows: int
    samples: list[pa.Table]
    checksums: np.ndarray  # by column


@dataclass(frozen=True, eq=False)
class Job[Answer]:
    """All that a thread or a worker needs for its part of a pass."""

    work: Callable[[Block], Answer]
    merge: Callable[[Answer, Answer], Answer]
    block_rows: int
    sampled: Ints | None  # where each run of the sample starts, if this pass gathers it
    has_checksums: bool

    def run(self, blocks: Iterable[Block]) -> Outcome | None:
        outcome = None
        for table, start in blocks:
            for at in range(0, len(table), self.block_rows):
                block = Block(table.slice(at, self.block_rows), start + at)
                outcome = self.join(outcome, self._of(block))
        return outcome

    def join(self, first: Outcome | None, second: Outcome | None) -> Outcome | None:
        if first is None or second is None:
            return first or second
        return Outcome(
            self.merge(first.answer, second.answer),
            first.rows + second.rows,
            first.samples + second.samples,
            first.checksums + second.checksums,
        )

    def _of(self, block: Block) -> Outcome:
        (table, start), samples = block, []
        if self.sampled is not None:
            own = _in_runs(self.sampled, start, start + len(table))
            samples = [table.take(own - start)] if len(own) else []
        checksums = [_checksum(column, start) for column in table.columns if self.has_checksums]
        with np.errstate(all="ignore"):
            return Outcome(self.work(block), len(table), samples, np.array(checksums, np.uint64))


def _in_runs(starts: Ints, first: int, end: int) -> Ints:
    """The positions of the sample from `first` up to `end`."""
    near = starts[slice(*starts.searchsorted([first - SAMPLE_RUN, end]))]
    positions = (near[:, None] + np.arange(SAMPLE_RUN)).ravel()
    return positions[(positions >= first) & (positions < end)]


def _checksum(column: pa.ChunkedArray, start: int) -> np.uint64:
    """It depends on each value and its position, and not on where the blocks are cut."""
    words: np.ndarray
    if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
        words = np.asarray(column, dtype=float).view(np.uint64)
    else:
        words = pd.util.hash_pandas_object(column.to_pandas(), index=False).to_numpy()
    odd = np.arange(2 * start + 1, 2 * (start + len(words)), 2, dtype=np.uint64)
    return np.uint64((words ^ (words >> np.uint64(32))) @ odd)


class Source(ABC):
    """`key` is equal for two sources of the same rows."""

    is_file = False  # if so, its size and time tell whether it has changed; if not, checksums
    first_row = 0  # as messages and results label it

    def __init__(self, label: str, key: Hashable, block_rows: int | None) -> None:
        self.label, self.key, self.block_rows = label, key, block_rows
        self._sampled: dict[str, pa.ChunkedArray] = {}
        self._checksums: dict[str, int] = {}

    @property
    @abstractmethod
    def schema(self) -> pa.Schema: ...

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None: ...

    @cached_property
    def _length(self) -> int:
        return self.count()

    def __len__(self) -> int:
        return self._length

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sampled": {}}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        labels = (self.schema.pandas_metadata or {}).get("index_columns", ())
        return tuple(name for name in self.schema.names if name not in labels)

    @property
    def is_small(self) -> bool:
        """Whether it is one block, which is simply loaded."""
        return self.block_rows is None and len(self) * len(self.columns) <= BLOCK_CELLS

    def load(self) -> pd.DataFrame:
        if not len(self):
            return as_frame(self.empty(self.columns))
        return as_frame(joined(self.fold(self.columns, lambda block: [block.table], list.__add__)))

    def empty(self, names: Sequence[str]) -> pa.Table:
        return self.schema.empty_table().select(names)

    @property
    def _run_starts(self) -> Ints:
        rows = max(len(self), _RUNS * SAMPLE_RUN)
        shifts = np.random.default_rng(0).integers(rows // _RUNS - SAMPLE_RUN + 1, size=_RUNS)
        return np.asarray(np.arange(_RUNS) * rows // _RUNS + shifts)

    @property
    def sample_positions(self) -> Ints:
        return _in_runs(self._run_starts, 0, len(self))

    def sample(self, names: Sequence[str]) -> pa.Table:
        """The first pass over a column gathers it."""
        names = list(names or self.columns[:1])
        if missing := [name for name in names if name not in self._sampled]:
            self.fold(missing, bool, max)
        return pa.table(
            [self._sampled[name] for name in names],
            schema=pa.schema(
                [self.schema.field(name).with_type(self._sampled[name].type) for name in names],
                self.schema.metadata,
            ),
        )

    def fold[Answer](
        self,
        names: Sequence[str],
        work: Callable[[Block], Answer],
        merge: Callable[[Answer, Answer], Answer],
        title: str = "Reading",
        width: int = 0,
    ) -> Answer:
        """One pass over these columns. `width` is the numbers that `work` holds for each row."""
        if not len(self):
            raise FeatreportError(f"No usable rows: {self.label} is empty.")
        names = list(names or self.columns[:1])
        rows = self.block_rows or int(np.clip(BLOCK_CELLS // max(len(names), width), 2**11, 2**18))
        is_sampled = self._sampled.keys() >= set(names)
        wanted = None if is_sampled else self._run_starts
        outcome = self.run(names, Job(work, merge, rows, wanted, not self.is_file), title)
        if outcome is None or outcome.rows != len(self):
            raise self._changed("its number of rows")
        for name, checksum in zip(names, outcome.checksums.tolist(), strict=False):
            if self._checksums.setdefault(name, checksum) != checksum:
                raise self._changed(f"the values of {name}, or their order")
        if not is_sampled:
            self._sampled |= dict(zip(names, joined(outcome.samples).columns, strict=True))
        answer: Answer = outcome.answer
        return answer

    def _changed(self, what: str) -> FeatreportError:
        return FeatreportError(
            f"{self.label} has changed since it was first read: {what}. Scan it again. A join, "
            "shuffle or sort can give its rows in another order each time: save the result as "
            "Parquet, or in Dask call .persist() on it."
        )


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def as_frame(table: pa.Table) -> pd.DataFrame:
    return arrow_frame(table).reset_index(drop=True)


def check_schema(expected: pa.Schema, found: pa.Schema, part: str, other: str) -> None:
    lacking = [name for name in expected.names if name not in found.names]
    extra = [name for name in found.names if name not in expected.names]
    if lacking or extra:
        fault = f"lacks {listing(lacking)}" if lacking else f"has {listing(extra)} too"
        raise FeatreportError(f"{part} has other columns than {other}: it {fault}.")
    check_kinds([(expected, other), (found, part)])
