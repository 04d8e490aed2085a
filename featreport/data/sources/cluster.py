"""A Dask DataFrame. Each partition is reduced where it lies, and Dask does the scheduling."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import accumulate
from typing import Any
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
lazy from tqdm.dask import TqdmCallback

from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.core.threads import one_blas_thread
from featreport.data.sources.queries import detached
from featreport.data.sources.source import Block, Job, Outcome, Source, check_schema

_MERGED_AT_ONCE = 8


class DaskSource(Source):
    def __init__(self, frame: Any, block_rows: int | None) -> None:
        super().__init__("the Dask DataFrame", dask.base.tokenize(frame), block_rows)
        # Given `str` itself to rename by, Dask would read every column in each pass.
        is_named = all(isinstance(name, str) for name in frame.columns)
        self._frame = (
            frame if is_named else frame.rename(columns={k: str(k) for k in frame.columns})
        )

    def __getstate__(self) -> dict[str, Any]:
        # Tasks hold the model's frame, and so this. Its graph may hold the data itself.
        return super().__getstate__() | {"_frame": None}

    @cached_property
    def schema(self) -> pa.Schema:
        return _as_arrow(self._frame._meta).schema

    def _each(self, names: list[str], work: Callable[[pd.DataFrame, int], Any]) -> list[Any]:
        """`work` on each partition and its number, in the very task that reads it."""
        if self._frame is None:
            raise detached(self.label)
        # Dask would join partitions of few columns, but every pass must cut the rows alike.
        with dask.config.set({"optimization.tune.active": False}):
            answers = self._frame[names].map_partitions(_Boxed(work), meta=(None, object))
            parts = answers.to_delayed()
        if len(parts) != self._frame.npartitions:
            raise FeatreportError("This Dask joins partitions as it reads them. Upgrade it.")
        return list(parts)

    @cached_property
    def _lengths(self) -> list[int]:
        with self._computing("Counting rows"):
            return [box.item() for box in dask.compute(*self._each([self.columns[0]], _length))]

    def count(self) -> int:
        return sum(self._lengths)

    def load(self) -> pd.DataFrame:
        with self._computing("Reading"):
            return pd.DataFrame(self._frame.compute())

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        starts = [0, *accumulate(self._lengths)]
        tasks = self._each(names, partial(_reduced, job, self.empty(names).schema, starts))
        # Joining needs no part of the job but its way to merge.
        join = dask.delayed(partial(_joined, replace(job, work=bool, sampled=None)))
        while len(tasks) > 1:
            groups = (tasks[i : i + _MERGED_AT_ONCE] for i in range(0, len(tasks), _MERGED_AT_ONCE))
            tasks = [join(*group) for group in groups]
        with self._computing(title):
            outcome: Outcome | None = tasks[0].compute().item()
        return outcome

    @contextmanager
    def _computing(self, title: str) -> Iterator[None]:
        """A cluster shows progress on its own dashboard, and calls no callback."""
        try:
            with TqdmCallback(tqdm_class=lambda total: progress_bar(title, total)):
                yield
        except FeatreportError:
            raise
        except Exception as error:  # whatever the user's graph raises
            raise FeatreportError(f"Dask could not compute its DataFrame: {error}") from error


class _Boxed:
    """A function of a partition, whose answer Dask can take for a Series."""

    def __init__(self, work: Callable[[pd.DataFrame, int], Any]) -> None:
        self.work, self.token = work, uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self.token  # each pass reads afresh

    def __call__(self, part: pd.DataFrame, partition_info: Any = None) -> pd.Series:
        return _box(self.work(part, partition_info["number"]))


def _box(answer: object) -> pd.Series:
    box = np.empty(1, object)
    box[0] = answer
    return pd.Series(box)


def _length(part: pd.DataFrame, _: int) -> int:
    return len(part)


def _reduced(
    job: Job[Any], schema: pa.Schema, starts: list[int], part: pd.DataFrame, number: int
) -> Outcome | None:
    if not len(part):
        return None
    table = _as_arrow(part)
    check_schema(schema, table.schema, f"partition {number}", "the DataFrame's dtypes")
    with one_blas_thread():
        return job.run([Block(table, starts[number])])


def _joined(job: Job[Any], *boxes: pd.Series) -> pd.Series:
    return _box(reduce(job.join, (box.item() for box in boxes)))


def _as_arrow(part: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(part, preserve_index=False, nthreads=1)
