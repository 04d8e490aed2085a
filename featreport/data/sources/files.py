"""What scans of files share, and Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import dataset, parquet

from featreport.core.errors import FeatreportError
from featreport.data.arrow_tables import without_decimals
from featreport.data.readers.reading import read_table
from featreport.data.sources.local import LocalSource, numbered
from featreport.data.sources.source import Block, Job, Outcome, check_schema

_BLOCKS_PER_PART = 4
_BUFFER_BYTES = 2**16


class FileSource(LocalSource):
    is_file = True
    format: str

    def __init__(self, given: str, files: list[Path], block_rows: int | None) -> None:
        self.given, self.files = given, files
        self._stamps = tuple(map(_stamp, files))
        super().__init__(repr(given), (tuple(files), self._stamps), block_rows)

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        self._check_unchanged()
        try:
            return super().run(names, job, title)
        finally:  # a change explains any other error
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        for file, stamp in zip(self.files, self._stamps, strict=True):
            if (now := _stamp(file)) != stamp:
                what = "has changed" if now else "has gone"
                raise FeatreportError(f"{str(file)!r} {what} since it was scanned. Scan it again.")

    @contextmanager
    def _reading(self, file: Path) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise FeatreportError(f"Cannot read {str(file)!r} as {self.format}: {error}") from error


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None


class ParquetSource(FileSource):
    format = "Parquet"

    def __init__(self, given: str, files: list[Path], root: Path, block_rows: int | None) -> None:
        super().__init__(given, files, block_rows)
        self._groups: list[list[int]] = []  # the rows of each row group of each file
        schemas: list[pa.Schema] = []
        for file in files:
            with self._reading(file), parquet.ParquetFile(file) as opened:
                about = opened.metadata
                schemas.append(opened.schema_arrow)
            check_schema(schemas[0], schemas[-1], repr(str(file)), repr(str(files[0])))
            self._groups.append([about.row_group(i).num_rows for i in range(about.num_row_groups)])
        with self._reading(files[0]):
            self._stored = pa.unify_schemas(schemas, promote_options="permissive")
            folder = dataset.dataset(
                list(map(str, files)), partitioning="hive", partition_base_dir=str(root)
            )
        # Folders such as year=2024 give columns too.
        self._named = [field for field in folder.schema if field.name not in self._stored.names]
        self._keys = [
            dataset.get_partition_keys(part.partition_expression) for part in folder.get_fragments()
        ]

    @cached_property
    def schema(self) -> pa.Schema:
        whole = pa.schema([*self._stored, *self._named], self._stored.metadata)
        return _as_read(whole.empty_table()).schema

    def count(self) -> int:
        return sum(map(sum, self._groups))

    def load(self) -> pd.DataFrame:
        self._check_unchanged()
        is_plain = len(self.files) == 1 and not self._named
        return read_table(self.files[0]) if is_plain else super().load()

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        start = 0
        for number, sizes in enumerate(self._groups):
            first = 0
            for last in range(len(sizes)):
                rows = sum(sizes[first : last + 1])
                if rows >= _BLOCKS_PER_PART * block_rows or last == len(sizes) - 1:
                    groups = range(first, last + 1)
                    yield numbered(self._tables(number, groups, names, block_rows), start)
                    start, first = start + rows, last + 1

    def _tables(
        self, number: int, groups: range, names: list[str], block_rows: int
    ) -> Iterator[pa.Table]:
        stored = [name for name in names if name in self._stored.names] or self._stored.names[:1]
        schema = pa.schema(map(self._stored.field, stored), self._stored.metadata)
        options = {"buffer_size": _BUFFER_BYTES, "page_checksum_verification": True}
        path = self.files[number]
        with self._reading(path), parquet.ParquetFile(path, pre_buffer=False, **options) as file:
            for batch in file.iter_batches(block_rows, groups, stored, use_threads=False):
                table = pa.table(batch).select(stored)
                table = table if table.schema == schema else table.cast(schema)
                for field in self._named:
                    value = pa.scalar(self._keys[number].get(field.name), field.type)
                    table = table.append_column(field, pa.repeat(value, len(table)))
                yield _as_read(table.select(names)).replace_schema_metadata(schema.metadata)


def _as_read(table: pa.Table) -> pa.Table:
    """With the types that `read_table` gives."""
    for j, field in enumerate(table.schema):
        if getattr(field.type, "tz", None):
            table = table.set_column(j, field.name, table[j].cast(pa.timestamp(field.type.unit)))
    return without_decimals(table)
