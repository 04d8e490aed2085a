"""Arrow datasets, Polars LazyFrames and DuckDB relations, each run again for every pass."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
from pyarrow import dataset
lazy import polars

from featreport.core.errors import FeatreportError
from featreport.core.files import note_input
from featreport.data.arrow_tables import without_decimals
from featreport.data.sources.local import LocalSource, numbered
from featreport.data.sources.source import Block


class QuerySource(LocalSource):
    label: str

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

    @cached_property
    def schema(self) -> pa.Schema:
        return without_decimals(self._no_rows()).schema

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        if self._query is None:
            raise detached(self.label)
        try:
            for table, start in numbered(self._batches(names, block_rows)):
                known = without_decimals(table).replace_schema_metadata(self.schema.metadata)
                yield [Block(known, start)]
        except Exception as error:  # each library has its own types
            raise FeatreportError(f"Cannot read {self.label}: {error}") from error


def detached(label: str) -> FeatreportError:
    return FeatreportError(f"This needs the rows of {label}, which a pickle does not keep.")


class ArrowSource(QuerySource):
    label = "the Arrow dataset"

    def _no_rows(self) -> pa.Table:
        return self._query.schema.empty_table()

    def count(self) -> int:
        return int(self._query.count_rows())

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        ahead = {"batch_readahead": 1, "fragment_readahead": 1}
        return self._query.to_batches(columns=names, batch_size=rows, **ahead)


class PolarsSource(QuerySource):
    label = "the Polars query"

    def _no_rows(self) -> pa.Table:
        return self._query.clear().collect().to_arrow()

    def count(self) -> int:
        return int(self._query.select(polars.len()).collect(engine="streaming").item())

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.Table]:
        chosen = self._query.select(polars.nth([self.schema.names.index(name) for name in names]))
        return (part.to_arrow() for part in chosen.collect_batches(chunk_size=rows))


class DuckSource(QuerySource):
    label = "the DuckDB relation"

    def _no_rows(self) -> pa.Table:
        return pa.table(self._query.limit(0))

    def count(self) -> int:
        return len(self._query)

    def _batches(self, names: list[str], rows: int) -> Iterable[pa.RecordBatch]:
        quoted = ('"' + name.replace('"', '""') + '"' for name in names)
        return pa.RecordBatchReader.from_stream(self._query.project(", ".join(quoted)))
