"""`scan`: from a path, or another library's lazy table, to a source of rows."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
lazy import psutil
lazy from pyarrow import parquet

from featreport.core.errors import FeatreportError, check_integer, counted, listing
from featreport.core.files import note_input
from featreport.core.inputs import LazyTable
from featreport.data.readers.folders import files_at, format_of
from featreport.data.readers.settings import checked_settings
from featreport.data.readers.unpacking import COMPRESSED
from featreport.data.sources.source import Source, as_frame
lazy from featreport.data.sources.files import ParquetSource
lazy from featreport.data.sources.text_files import TextSource

_PACKING = 4  # about how much larger text is when unpacked
_COPIES = 8  # of its size, that a table may need to be read and fitted
_LAZY_TABLES = {
    ("dask", "DataFrame"): ("cluster", "DaskSource"),
    ("pyarrow", "Dataset"): ("queries", "ArrowSource"),
    ("polars", "LazyFrame"): ("queries", "PolarsSource"),
    ("duckdb", "DuckDBPyRelation"): ("queries", "DuckSource"),
}


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """Data that is read a block at a time. It goes wherever `data` does, and has a `len`."""

    source: Source

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        names = listing(self.columns, 12)
        return f"Scan of {self.source.label}: {counted(len(self), 'row')} of {names}"

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns' names."""
        return self.source.columns

    def sample(self) -> pd.DataFrame:
        """The rows that plots and checks of residuals use: 20,000, in runs from all over the data.

        Returns
        -------
        DataFrame
            Indexed by position. It has every row if there are no more than that.
        """
        return as_frame(self.source.sample(self.columns)).set_axis(self.source.sample_positions)


def scan(
    source: str | os.PathLike[str] | LazyTable,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    thousands: str | None = None,
    dates: Literal["dmy", "mdy", "ymd"] | None = None,
    years_from: int | None = None,
    na_values: str | float | Iterable[str | float] | None = None,
    text: str | Iterable[str] | None = None,
    drop_rows: int | Iterable[int] | None = None,
    keep_rows: bool | None = None,
    fill: bool | None = None,
    make_unique: bool | None = None,
    block_rows: int | None = None,
) -> Scan:
    """Use data that is too large for memory, by reading it a block at a time.

    The result goes wherever `data` does. Only the columns in use are read, and the answers are
    those of the whole data. Data that is no larger than one block is simply loaded.

    Parameters
    ----------
    source : str, path or lazy table
        A Parquet or CSV file, a folder of them, or a pattern such as "sales/2024-*.csv". A Dask
        DataFrame, Arrow dataset, Polars LazyFrame or DuckDB relation serves too, with or without
        `scan`.
    sep, decimal, encoding, skip, header, thousands, dates, years_from : optional
        For text files, as in `read_table`.
    na_values, text, drop_rows, keep_rows, fill, make_unique : optional
        Likewise.
    block_rows : int, optional
        The most rows in a block. By default a block has about two million cells.

    Returns
    -------
    Scan
        `len()` is its number of rows, `.columns` has the names, and `.sample()` some rows.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import featreport as fr
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fr.load_dataset("mtcars").to_parquet(path := pathlib.Path(folder, "cars.parquet"))
    ...     fr.lm("mpg ~ wt", fr.scan(path, block_rows=10)).coef.round(2).to_dict()
    {'(Intercept)': 37.29, 'wt': -5.34}
    """
    block_rows = None if block_rows is None else check_integer("block_rows", block_rows, 1)
    given: dict[str, Any] = {"sep": sep, "decimal": decimal, "encoding": encoding, "skip": skip}
    given |= {"header": header, "thousands": thousands, "dates": dates, "years_from": years_from}
    given |= {"na_values": na_values, "text": text, "drop_rows": drop_rows, "keep_rows": keep_rows}
    given |= {"fill": fill, "make_unique": make_unique}
    options = {name: value for name, value in given.items() if value is not None}
    if not isinstance(source, str | os.PathLike):
        if (found := source_of(source, block_rows)) is None:
            raise FeatreportError(
                "scan() takes a path, a Dask DataFrame, an Arrow dataset, a Polars LazyFrame or a "
                f"DuckDB relation; got {type(source).__name__}."
            )
        _refuse(options, found.label)
        return Scan(found)

    note_input(name := os.fspath(source))
    files, root = files_at(name)
    if format_of(files[0]) == "CSV":
        return Scan(TextSource(name, files, checked_settings(**options), block_rows))
    _refuse({k: v for k, v in options.items() if k not in ("na_values", "text")}, "Parquet")
    return Scan(ParquetSource(name, files, root, checked_settings(**options), block_rows))


def _refuse(options: dict[str, Any], what: str) -> None:
    if options:
        raise FeatreportError(f"{next(iter(options))} is for CSV files, not for {what}.")


def source_of(data: object, block_rows: int | None = None) -> Source | None:
    """None unless `data` is a lazy table. Its library is known by name, so none is imported."""
    if isinstance(data, Scan):
        return data.source
    for kind in type(data).__mro__:
        library = kind.__module__.partition(".")[0].lstrip("_")
        if place := _LAZY_TABLES.get((library, kind.__name__)):
            module = import_module(f"featreport.data.sources.{place[0]}")
            source: Source = getattr(module, place[1])(data, block_rows)
            return source
    return None


def is_for_scanning(name: str) -> bool:
    """Whether `read_table` could not take what is at this path, or it is too large to load."""
    try:
        files, _ = files_at(name)
    except FeatreportError, OSError:
        return False
    is_text, path = format_of(files[0]) == "CSV", Path(os.path.expanduser(name))
    if not (path.is_file() or (path.is_dir() and not is_text)):
        return True
    if is_text:
        size = path.stat().st_size * (_PACKING if path.suffix.lower() in COMPRESSED else 1)
    else:
        try:
            each = [parquet.read_metadata(file) for file in files]
        except pa.ArrowException, OSError:
            return False  # so that the reader names the fault
        size = sum(8 * about.num_rows * about.num_columns for about in each)
    return bool(size * _COPIES > psutil.virtual_memory().total)
