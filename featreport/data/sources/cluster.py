"""A Dask DataFrame. Each partition is reduced where it lies, and Dask does the scheduling."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from itertools import accumulate
from typing import Any

import dask
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError
from featreport.core.progress import progress_bar
from featreport.core.threads import one_blas_thread
from featreport.data.sources.queries import detached
from featreport.data.sources.source import Block, Job, Outcome, Source, check_schema

_MERGED_AT_ONCE = 8


class DaskSource(Source):
    def __init__(self, frame: Any, block_rows: int | None) -> None:
        super().__init__("the Dask DataFrame", dask.base.tokenize(frame), block_rows)
        self._frame = frame.rename(columns=str)

    def __getstate__(self) -> dict[str, Any]:
        # Tasks hold the model's frame, and so this. Its graph may hold the data itself.
        return super().__getstate__() | {"_frame": None}

    @cached_property
    def schema(self) -> pa.Schema:
        return _as_arrow(self._frame._meta).schema

    def _partitions(self, names: list[str]) -> list[Any]:
        if self._frame is None:
            raise detached(self.label)
        chosen = self._frame[names]
        parts = chosen.to_delayed()
        # Dask may join partitions of few columns, but every pass must cut the rows alike.
        is_kept = len(parts) == self._frame.npartitions
        return list(parts if is_kept else chosen.to_delayed(optimize_graph=False))

    @cached_property
    def _lengths(self) -> list[int]:
        with self._computing("Counting rows"):
            parts = self._partitions(list(self.columns[:1]))
            return list(dask.compute(*map(dask.delayed(len), parts)))

    def count(self) -> int:
        return sum(self._lengths)

    def load(self) -> pd.DataFrame:
        with self._computing("Reading"):
            return pd.DataFrame(self._frame.compute())

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        shared = dask.delayed(_Task(job, self.empty(names).schema), traverse=False)
        starts = accumulate(self._lengths, initial=0)
        tasks = [
            dask.delayed(_Task.reduce)(shared, part, number, start)
            for number, (part, start) in enumerate(
                zip(self._partitions(names), starts, strict=False)
            )
        ]
        while len(tasks) > 1:
            groups = (tasks[i : i + _MERGED_AT_ONCE] for i in range(0, len(tasks), _MERGED_AT_ONCE))
            tasks = [dask.delayed(_Task.join)(shared, *group) for group in groups]
        with self._computing(title):
            outcome: Outcome | None = tasks[0].compute()
        return outcome

    @contextmanager
    def _computing(self, title: str) -> Iterator[None]:
        """A cluster shows progress on its own dashboard, and calls no callback."""
        from tqdm.dask import TqdmCallback

        try:
            with TqdmCallback(tqdm_class=lambda total: progress_bar(title, total)):
                yield
        except FeatreportError:
            raise
        except Exception as error:  # whatever the user's graph raises
            raise FeatreportError(f"Dask could not compute its DataFrame: {error}") from error


class _Task:
    def __init__(self, job: Job[Any], schema: pa.Schema) -> None:
        self.job, self.schema = job, schema

    def reduce(self, part: pd.DataFrame, number: int, start: int) -> Outcome | None:
        if not len(part):
            return None
        table = _as_arrow(part)
        check_schema(self.schema, table.schema, f"partition {number}", "the DataFrame's dtypes")
        with one_blas_thread():
            return self.job.run([Block(table, start)])

    def join(self, *outcomes: Outcome | None) -> Outcome | None:
        return reduce(self.job.join, outcomes)


def _as_arrow(part: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(part, preserve_index=False, nthreads=1)
