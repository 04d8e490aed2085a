"""One or more Parquet files as one table, read whole or a block at a time."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
lazy from pyarrow import parquet

from featreport.core.errors import FeatreportError, listing, warn
from featreport.data.arrow_tables import (
    arrow_frame,
    check_kinds,
    is_text,
    saved_columns,
    with_levels,
    without_decimals,
)
from featreport.data.notes import CONTRASTS, KEY, LABELS, SOURCE
from featreport.data.readers.partitions import partition_columns
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.names import checked_names
from featreport.data.readers.typed_files import as_text, standardised

_OPTIONS = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}


def read_parquet(content: bytes, settings: Settings) -> pd.DataFrame:
    return ParquetFiles([content], Path(), settings).read()


class ParquetFiles:
    """Folders under `root`, such as year=2024, give columns too."""

    def __init__(self, files: Sequence[Path | bytes], root: Path, settings: Settings) -> None:
        self.files, self.settings = files, settings
        self.groups: list[list[int]] = []  # the rows of each row group of each file
        schemas = []
        for file in files:
            with _opened(file) as opened:
                about = opened.metadata
                schemas.append(_named(opened.schema_arrow, about.created_by or "", settings))
            self.groups.append([about.row_group(i).num_rows for i in range(about.num_row_groups)])
        self._names = [schema.names for schema in schemas]
        stored = _unified(schemas, [repr(str(file)) for file in files if isinstance(file, Path)])
        folders = [file.parent.relative_to(root) for file in files if isinstance(file, Path)]
        self._keys = partition_columns(folders, stored, settings)  # a row for each file
        fields = [*stored, *self._keys.schema]
        checked_names([field.name for field in fields], settings, range(len(fields)))
        self._stored = pa.schema(fields, self._metadata(schemas))
        self.schema = self._as_asked(self._stored.empty_table()).schema

    def _metadata(self, schemas: list[pa.Schema]) -> dict[str, str]:
        """What pandas says of the first file, as far as it holds for the whole table."""
        about = schemas[0].pandas_metadata or {}
        types = {(f.name, f.type) for s in schemas for f in s if not pa.types.is_null(f.type)}
        alike = {(field.name, field.type) for field in schemas[0]}
        retyped = {name for name, _ in types - alike} | set(self._keys.schema.names)
        everywhere = set.intersection(*map(set, self._names)) | set(self._keys.schema.names)
        index = [
            each
            for each in about.get("index_columns", ())
            if (each in everywhere if isinstance(each, str) else len(schemas) == 1)
        ]
        saved = {name: each for s in schemas[::-1] for name, each in saved_columns(s).items()}
        columns = [
            each
            for name, each in saved.items()
            if name not in self.settings.text
            if name not in retyped or name in index or each["pandas_type"] == "categorical"
        ]
        attrs = about.get("attributes", {})
        notes = attrs.get(KEY, {})
        lost = {*attrs.get(CONTRASTS, ()), *(name for name in notes if "contrast" in notes[name])}
        if lost := lost & everywhere:
            warn(
                f"Parquet does not keep the contrasts that {listing(sorted(lost))} had in R. "
                f"Name them in the formula, as in C({min(lost)}, sum)."
            )
        attrs = {KEY: notes | {name: {} for name in self.settings.text}} | {
            LABELS: attrs.get(LABELS, {})
        }
        kept = {"index_columns": index, "columns": columns, "attributes": attrs}
        return {"pandas": json.dumps(kept)}

    def read(self) -> pd.DataFrame:
        def whole(number: int) -> list[pa.Table]:
            return list(self.tables(number, range(len(self.groups[number])), self.schema.names))

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            parts = [part for each in pool.map(whole, range(len(self.files))) for part in each]
        table = pa.concat_tables(parts or [self.schema.empty_table()], promote_options="permissive")
        frame = arrow_frame(table)
        notes, labels = frame.attrs[KEY], frame.attrs[LABELS]
        frame = standardised(frame, self.settings._replace(na_values=(), text=()), notes, labels)
        if len(self.files) == 1 and isinstance(self.files[0], Path) and not self._keys.schema:
            frame.attrs[SOURCE] = [self.files[0].name, len(frame)]
        return frame

    def tables(
        self, number: int, groups: range, names: list[str], block_rows: int | None = None
    ) -> Iterator[pa.Table]:
        """These columns of some row groups of one file, in blocks or else as one table."""
        own, asked = self._names[number], set(names)
        schema = pa.schema(map(self._stored.field, names), self._stored.metadata)
        with _opened(self.files[number]) as file:
            spelt = file.schema_arrow.names
            places = [j for j, name in enumerate(own) if name in asked] or [0]
            wanted: list[str] | None = [spelt[j] for j in places]
            if len(set(spelt)) < len(spelt):  # Parquet picks columns by name
                wanted = None
            if block_rows:
                batches = file.iter_batches(block_rows, groups, wanted, use_threads=False)
            else:
                batches = [file.read_row_groups(groups, wanted)]
            for batch in filter(len, batches):
                cells = {own[j]: batch[spelt[j] if wanted else j] for j in places}
                columns = [self._column(field, cells, number, len(batch)) for field in schema]
                yield self._as_asked(pa.table(columns, schema=schema))

    def _column(self, field: pa.Field, cells: dict[str, Any], number: int, rows: int) -> Any:
        if (column := cells.get(field.name)) is not None and not pa.types.is_null(column.type):
            return column if column.type == field.type else column.cast(field.type)
        if field.name in self._keys.schema.names:
            return pa.repeat(self._keys[field.name][number], rows)
        return pa.nulls(rows, field.type)

    def _as_asked(self, table: pa.Table) -> pa.Table:
        """With `na_values` and `text` applied."""
        table, settings = without_decimals(table), self.settings
        for j, field in enumerate(table.schema if settings.na_values or settings.text else ()):
            column = _without_codes(table[j], settings) if settings.na_values else table[j]
            if field.name in settings.text:
                field, column = pa.field(field.name, pa.string()), _as_text(column)
            table = table.set_column(j, field, column)
        return table


@contextmanager
def _opened(file: Path | bytes) -> Iterator[Any]:
    try:
        source = pa.BufferReader(file) if isinstance(file, bytes) else file
        with parquet.ParquetFile(source, **_OPTIONS) as opened:
            yield opened
    except (pa.ArrowException, OSError) as error:
        if isinstance(file, bytes):
            raise  # for the caller, which knows where they came from
        raise FeatreportError(f"Cannot read {str(file)!r} as Parquet: {error}") from error


def _named(schema: pa.Schema, writer: str, settings: Settings) -> pa.Schema:
    """With the names that a text file would give."""
    stripped = [name.strip() for name in schema.names]
    names = checked_names(stripped, settings._replace(text=()), range(len(schema)))
    fields = [field.with_name(name) for field, name in zip(schema, names, strict=True)]
    if writer.startswith("Polars"):  # older versions leave a Categorical unmarked
        fields = [f if f.metadata else f.with_metadata({"_PL_": ""}) for f in fields]
    about, new = schema.pandas_metadata, dict(zip(schema.names, names, strict=True))
    if not about or names == schema.names:
        return pa.schema(fields, schema.metadata)
    for each in about["columns"]:
        each["field_name"] = each["name"] = new.get(each["field_name"], each["field_name"])
    about["index_columns"] = [new.get(str(each), each) for each in about["index_columns"]]
    return pa.schema(fields, {"pandas": json.dumps(about)})


def _unified(schemas: list[pa.Schema], labels: list[str]) -> pa.Schema:
    """Every column of any file, in a type that holds all its values."""
    if len(schemas) == 1:
        return schemas[0]
    distinct: dict[bytes, tuple[pa.Schema, str]] = {}
    for schema, label in zip(schemas, labels, strict=True):
        distinct.setdefault(schema.serialize().to_pybytes(), (schema, label))
    check_kinds(distinct.values())
    try:
        whole = pa.unify_schemas([s for s, _ in distinct.values()], promote_options="permissive")
    except pa.ArrowException as error:
        raise FeatreportError(f"{labels[0]} and the other files differ: {error}") from error
    for schema, _ in distinct.values():
        for name in set(whole.names) - set(schema.names):
            if name.startswith("__index_level_"):  # pandas stores row labels only if it must
                whole = whole.remove(whole.get_field_index(name))
    for schema, label in distinct.values():
        if lacking := [name for name in whole.names if name not in schema.names]:
            warn(f"{label} lacks {listing(lacking)}, which other files have. Its rows get NA.")
            break
    return pa.schema([field.with_nullable(True) for field in whole], whole.metadata)


def _without_codes(column: pa.ChunkedArray, settings: Settings) -> pa.ChunkedArray:
    def is_code(values: Any) -> Any:
        if is_text(values.type):
            return pc.is_in(values, pa.array(settings.na_values))
        codes = pa.array(settings.numeric_codes, pa.float64())
        return pc.is_in(values.cast(pa.float64(), safe=False), codes)

    if pa.types.is_dictionary(column.type):
        kept = (
            with_levels(chunk, chunk.dictionary.filter(pc.invert(is_code(chunk.dictionary))))
            for chunk in column.chunks
        )
        return pa.chunked_array([chunk.cast(column.type) for chunk in kept], column.type)
    has_codes = any(
        is_a(column.type) for is_a in (is_text, pa.types.is_integer, pa.types.is_floating)
    )
    return pc.if_else(is_code(column), None, column) if has_codes else column


def _as_text(column: pa.ChunkedArray) -> Any:
    if is_text(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.string())
    return pa.array(as_text(column.to_pandas(date_as_object=False)), pa.string(), from_pandas=True)
