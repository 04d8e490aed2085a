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
from featreport.data.arrow_tables import CATEGORIES_NAME
from featreport.data.notes import KEY, contrasts_of
from featreport.data.sources.queries import detached
from featreport.data.sources.source import (
    Block,
    Job,
    Outcome,
    Source,
    as_frame,
    check_schema,
    joined,
)

_MERGED_AT_ONCE = 8


class DaskSource(Source):
    def __init__(self, frame: Any, block_rows: int | None) -> None:
        super().__init__("the Dask DataFrame", dask.base.tokenize(frame), block_rows)
        self._recounted: dict[tuple[str, ...], list[int]] = {}  # by the columns asked for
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
        meta = self._frame._meta
        # Arrow has no such types. That is an error only if a formula uses the column.
        odd = [k for k, v in meta.dtypes.items() if v.kind == "c" or isinstance(v, pd.SparseDtype)]
        return _as_arrow(meta.assign(**dict.fromkeys(odd))).schema

    def _each(self, names: list[str], work: Callable[[pd.DataFrame, int], Any]) -> list[Any]:
        """`work` on each partition and its number, in the very task that reads it."""
        if self._frame is None:
            raise detached(self.label)
        # Dask would join partitions of few columns, and each pass would need a count of its own.
        with dask.config.set({"optimization.tune.active": False}):
            answers = self._frame[names].map_partitions(_Boxed(work), meta=(None, object))
            return list(answers.to_delayed())

    def _count_rows(self, names: list[str]) -> list[int]:
        with self._computing("Counting rows"):
            return [box.item() for box in dask.compute(*self._each(names, _length))]

    @cached_property
    def _lengths(self) -> list[int]:
        return self._count_rows([self.columns[0]])

    def count(self) -> int:
        return sum(self._lengths)

    def load(self) -> pd.DataFrame:
        with self._computing("Reading"):
            parts = dask.compute(*self._frame.to_delayed())
        parts = [part for part in parts if len(part)] or parts[:1]
        frame: pd.DataFrame = pd.concat(parts)
        for name, dtype in parts[0].dtypes.items():
            if isinstance(dtype, pd.CategoricalDtype) and frame[name].dtype != "category":
                merged = as_frame(joined([_as_arrow(part[[name]]) for part in parts]))
                frame[name] = merged[name].array
                frame.attrs[KEY] = frame.attrs.get(KEY, {}) | merged.attrs.get(KEY, {})
        return frame

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        try:
            return self._run(names, job, title)
        except _CutElsewhere:  # as by repartition(partition_size=), which weighs the columns in use
            self._recounted[tuple(names)] = self._count_rows(names)
            return self._run(names, job, title)

    def _run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        starts = [0, *accumulate(self._recounted.get(tuple(names), self._lengths))]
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


class _CutElsewhere(FeatreportError):
    """A partition does not have the rows that were counted."""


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
    if np.diff(starts[number : number + 2]).tolist() != [len(part)]:
        raise _CutElsewhere(
            f"Partition {number} of the Dask DataFrame has other rows each time it is computed. "
            "Call .persist() on it, or save it as Parquet."
        )
    if not len(part):
        return None
    table = _as_arrow(part)
    check_schema(schema, table.schema, f"partition {number}", "the DataFrame's dtypes")
    with one_blas_thread():
        return job.run([Block(table, starts[number])])


def _joined(job: Job[Any], *boxes: pd.Series) -> pd.Series:
    return _box(reduce(job.join, (box.item() for box in boxes)))


def _as_arrow(part: pd.DataFrame) -> pa.Table:
    marks = {}
    for name, dtype in part.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            if contrasts_of(levels := dtype.categories):
                marks[name] = {CATEGORIES_NAME: levels.name}
            # Arrow has no categories such as pd.cut's intervals. A formula labels them so too.
            if levels.dtype.kind not in "fiubM" and levels.inferred_type not in (
                "string",
                "boolean",
            ):
                part = part.assign(**{str(name): part[name].cat.rename_categories(str)})
    table = pa.Table.from_pandas(part, preserve_index=False, nthreads=1)
    fields = [field.with_metadata(marks.get(field.name, {})) for field in table.schema]
    return pa.table(table.columns, schema=pa.schema(fields, table.schema.metadata))
