"""Large CSV files. Arrow parses them, and must agree with `read_table` on their first lines."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from featreport.core.errors import FeatreportError, listing
from featreport.data.notes import KEY
from featreport.data.readers.reading import read_table
from featreport.data.readers.settings import option
from featreport.data.sources.files import FileSource
from featreport.data.sources.local import numbered
from featreport.data.sources.source import Block, check_schema

_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**22
_MOST_LOADED_BYTES = 2**24
_MISSING = ("", "NA", "#N/A")
_NO_NUMBER = ("N/A", "n/a", "N.A.", "n.a.", "na", "NaT", "<NA>")  # in text, these are words
_REMEDY = "Load the file with read_table(), or save it as plain CSV or as Parquet."


class TextSource(FileSource):
    format = "CSV"

    def __init__(
        self, given: str, files: list[Path], options: dict[str, Any], block_rows: int | None
    ) -> None:
        super().__init__(given, files, block_rows)
        self.options = options
        self.key = (self.key, repr(options))
        self._types: dict[str, pa.DataType] = {}  # each costs a parse of the first lines

    @property
    def is_small(self) -> bool:
        size = sum(stamp[0] for stamp in self._stamps if stamp)
        is_lone = self.block_rows is None and len(self.files) == 1 and size <= _MOST_LOADED_BYTES
        return is_lone or super().is_small

    def load(self) -> pd.DataFrame:
        self._check_unchanged()
        if len(self.files) > 1:
            return super().load()
        return read_table(self.files[0], **self.options)

    @cached_property
    def _head(self) -> tuple[pd.DataFrame, bytes]:
        """The first lines, as `read_table` reads them and as they are."""
        file = max(self.files, key=lambda each: min(each.stat().st_size, _HEAD_BYTES))
        with self._reading(file), pa.input_stream(file) as stream:
            text = stream.read(_HEAD_BYTES)
        if len(text) == _HEAD_BYTES:
            text = text[: text.rfind(b"\n") + 1]
            while text.count(b'"') % 2:  # the last line ends inside a cell
                text = text[: text.rfind(b"\n", 0, text.rfind(b'"')) + 1]
        with TemporaryDirectory() as folder:
            (path := Path(folder, "head.csv")).write_bytes(text)
            return read_table(path, keep_rows=True, **self.options), text

    @cached_property
    def separator(self) -> str:
        head, text = self._head
        given = self.options.get("sep", ",;\t|")
        for sep in {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given):
            try:
                found = csv.read_csv(pa.BufferReader(text), *self._settings(sep)[:2])
            except pa.ArrowInvalid, UnicodeError:
                continue
            if set(found.column_names) >= set(head.columns) and len(found) == len(head):
                return str(sep)
        raise FeatreportError(
            f"scan() needs a line of names, and then one full row on each line, but {self.label} "
            f"is laid out otherwise. {_REMEDY} To pass over a title, give {option('skip', 1)}."
        )

    @cached_property
    def schema(self) -> pa.Schema:
        fields = []
        for name, column in self._head[0].items():
            kinds = {"b": pa.bool_(), "M": pa.timestamp("us"), "f": pa.float64()}
            if column.dtype.kind in "iu":  # later rows may have decimals, unless these are IDs
                kind = pa.int64() if column.abs().max() >= 10**15 else pa.float64()
            else:
                kind = kinds.get(column.dtype.kind, pa.string())
            fields.append((name, kind))
        return pa.schema(fields)

    @cached_property
    def _row_count(self) -> int:
        for file in self.files[1:]:
            check_schema(
                *map(self._header, (self.files[0], file)), *map(_quoted, (file, self.files[0]))
            )
        name = self.columns[0]
        return sum(sum(map(len, self._tables(file, {name: pa.binary()}))) for file in self.files)

    def count(self) -> int:
        return self._row_count

    def _header(self, file: Path) -> pa.Schema:
        with self._reading(file), csv.open_csv(file, *self._settings(self.separator)[:2]) as text:
            return pa.schema((name, pa.null()) for name in text.schema.names)

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        self._types |= {name: self._plain_type(name) for name in names if name not in self._types}
        types = {name: self._types[name] for name in names}
        tables = (
            table
            for file in self.files
            for table in _unless_totalled(self._tables(file, types), file)
        )
        return ([block] for block in numbered(tables))

    def _tables(self, file: Path, types: dict[str, pa.DataType]) -> Iterator[pa.Table]:
        settings = self._settings(self.separator, types)
        with self._reading(file):
            try:
                with csv.open_csv(file, *settings) as batches:
                    yield from map(self._trimmed, batches)
            except pa.ArrowInvalid as error:
                words = str(error).partition("In CSV column #")[2].partition(":")
                if "UTF8" in str(error):
                    remedy = f"Name its encoding, such as {option('encoding', 'cp1252')}."
                    raise FeatreportError(f"{_quoted(file)} is not all UTF-8. {remedy}") from error
                if not words[0]:
                    raise
                name = self._header(file).names[int(words[0])]
                raise FeatreportError(
                    f"{name} does not go on as it began in {str(file)!r}:{words[2]}. If that value "
                    f"means missing, give it with {option('na_values', '?')}; if the column is "
                    f"text, give {option('text', name)}."
                ) from error

    def _plain_type(self, name: str) -> pa.DataType:
        """The type for Arrow to parse, or a refusal if `read_table` finds more in the column."""
        (head, _), kind = self._head, self.schema.field(name).type
        if question := head.attrs.get(KEY, {}).get(name, {}).get("question"):
            raise FeatreportError(question)
        theirs, known = head[name], head[name].notna().to_numpy()
        for tried in [kind, pa.timestamp("us", "UTC")] if pa.types.is_timestamp(kind) else [kind]:
            with suppress(pa.ArrowInvalid):
                ours = self._in_head(name, tried)
                if (ours.notna() == known).all() and np.all(
                    ours[known].values == theirs[known].values
                ):
                    return tried
        cells = self._in_head(name, pa.string()).dropna()
        commas = f" For decimal commas, give {option('decimal', ',')}."
        raise FeatreportError(
            f"{name} is written in a way that scan() does not read: it takes plain numbers, text, "
            f"TRUE and FALSE, and ISO dates. It begins {listing(map(repr, cells[:3]))}. {_REMEDY}"
            + (commas if cells.str.contains(",").any() else "")
        )

    def _in_head(self, name: str, kind: pa.DataType) -> pd.Series:
        table = csv.read_csv(
            pa.BufferReader(self._head[1]), *self._settings(self.separator, {name: kind})
        )
        return pd.Series(self._trimmed(table)[name].to_pandas())

    @property
    def missing(self) -> list[str]:
        return [*_MISSING, *map(str, np.atleast_1d(self.options.get("na_values", ())))]

    def _settings(self, sep: str, types: dict[str, pa.DataType] | None = None) -> tuple[Any, ...]:
        given = self.options
        reading = csv.ReadOptions(
            encoding=given.get("encoding", "utf8"),
            skip_rows=given.get("skip", 0),
            block_size=_BLOCK_BYTES,
        )
        converting = csv.ConvertOptions(
            column_types=types,
            include_columns=list(types or ()),
            null_values=[*self.missing, *_NO_NUMBER],
            decimal_point=given.get("decimal", "."),
        )
        return reading, csv.ParseOptions(delimiter=sep, newlines_in_values=True), converting

    def _trimmed(self, batch: pa.Table | pa.RecordBatch) -> pa.Table:
        table = pa.table(batch)
        for j, field in enumerate(table.schema):
            if pa.types.is_timestamp(field.type):  # in UTC, with no zone
                table = table.set_column(j, field.name, table[j].cast(pa.timestamp("us")))
            elif pa.types.is_string(field.type):
                text = pc.utf8_trim_whitespace(table[j])
                is_missing = pc.is_in(text, pa.array(self.missing))
                table = table.set_column(j, field.name, pc.if_else(is_missing, None, text))
        return table


def _unless_totalled(tables: Iterable[pa.Table], file: Path) -> Iterator[pa.Table]:
    """The tables; and then an error, if the last row holds the sums of the others."""
    sums, peaks, last = np.zeros(1), np.zeros(1), np.zeros(1)
    for table in filter(len, tables):
        columns = [np.asarray(each) for each in table.columns if pa.types.is_floating(each.type)]
        if columns:
            sums = sums + np.nan_to_num(last) + [np.nansum(each[:-1]) for each in columns]
            tops = [np.fmax.reduce(abs(each[:-1]), initial=0) for each in columns]
            peaks, last = (
                np.fmax(np.fmax(peaks, abs(last)), tops),
                np.array([c[-1] for c in columns]),
            )
        yield table
    agrees = np.isclose(last, sums, rtol=1e-6, atol=0)
    if (agrees & (abs(last) > 3 * peaks) & (peaks > 0)).any():
        raise FeatreportError(
            f"The last row of {_quoted(file)} holds the totals of the others. Take it out."
        )


def _quoted(file: Path) -> str:
    return repr(str(file))
