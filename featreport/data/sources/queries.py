"""Arrow datasets, Polars LazyFrames and DuckDB relations, each run again for every pass."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from threading import RLock
from typing import Any, ClassVar

import pyarrow as pa
from pyarrow import dataset
lazy import polars

from featreport.core.errors import FeatreportError
from featreport.core.files import note_input
from featreport.data.arrow_tables import (
    polars_for_arrow,
    saved_columns,
    saved_type,
    without_decimals,
)
from featreport.data.sources.local import LocalSource, numbered
from featreport.data.sources.source import Block, Job, Outcome


class QuerySource(LocalSource):
    label: str
    _turn: ClassVar[AbstractContextManager[Any]] = nullcontext()

    def __init__(self, query: Any, block_rows: int | None) -> None:
        super().__init__(self.label, id(query), block_rows)
        self._query = query
        if isinstance(query, dataset.FileSystemDataset):  # other queries do not tell their files
            note_input(*query.files)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_query": None, "key": object()}

    @abstractmethod
    def _batches(self, names: list[str], rows: int) -> Iterable[pa.Table | pa.RecordBatch]: ...

    @abstractmethod
    def _no_rows(self) -> pa.Table: ...

    @abstractmethod
    def _count(self) -> int: ...

    @contextmanager
    def _reading(self) -> Iterator[None]:
        if self._query is None:
            raise detached(self.label)
        try:
            yield
        except Exception as error:  # each library has its own types
            raise FeatreportError(f"Cannot read {self.label}: {error}") from error

    @cached_property
    def schema(self) -> pa.Schema:
        with self._turn, self._reading():
            return without_decimals(self._no_rows()).schema

    def count(self) -> int:
        with self._turn, self._reading():
            return self._count()

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        _ = self.schema  # a query too, which must not interrupt this one
        with self._turn:
            return super().run(names, job, title)

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        with self._reading():
            for table, start in numbered(self._batches(names, block_rows)):
                known = without_decimals(table).replace_schema_metadata(self.schema.metadata)
                yield [Block(known, start)]


def detached(label: str) -> FeatreportError:
    return FeatreportError(f"This needs the rows of {label}, which a pickle does not keep.")


class ArrowSource(QuerySource):
    label = "the Arrow dataset"

    def _no_rows(self) -> pa.Table:
        return self._as_saved(self._query.schema.empty_table())

    def _count(self) -> int:
        return int(self._query.count_rows())

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.Table]:
        ahead = {"batch_readahead": 1, "fragment_readahead": 1}
        batches = self._query.to_batches(columns=names, batch_size=rows, **ahead)
        return map(self._as_saved, map(pa.table, batches))

    def _as_saved(self, table: pa.Table) -> pa.Table:
        """Arrow takes folders' names for integers or text, whatever pandas recorded of them."""
        for name, kind in self._folder_types.items():
            if (j := table.schema.get_field_index(name)) >= 0:
                table = table.set_column(j, name, table[j].cast(kind))
        return table

    @cached_property
    def _folder_types(self) -> dict[str, pa.DataType]:
        saved, folders = (
            saved_columns(self._query.schema),
            getattr(self._query, "partitioning", None),
        )
        names = folders.schema.names if folders else ()
        return {name: kind for name in names if (kind := saved_type(saved.get(name)))}


class PolarsSource(QuerySource):
    label = "the Polars query"

    def _no_rows(self) -> pa.Table:
        return polars_for_arrow(self._query.clear().collect()).to_arrow()

    def _count(self) -> int:
        return int(self._query.select(polars.len()).collect(engine="streaming").item())

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.Table]:
        chosen = self._query.select(polars.nth([self.schema.names.index(name) for name in names]))
        parts = chosen.collect_batches(chunk_size=rows)
        return (polars_for_arrow(part).to_arrow() for part in parts)


class DuckSource(QuerySource):
    label = "the DuckDB relation"
    # A new query ends any other of its connection, and a relation does not tell which that is.
    _turn = RLock()

    def _no_rows(self) -> pa.Table:
        return pa.table(self._query.limit(0))

    def _count(self) -> int:
        return len(self._query)

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        quoted = ('"' + name.replace('"', '""') + '"' for name in names)
        return pa.RecordBatchReader.from_stream(self._query.project(", ".join(quoted)))
