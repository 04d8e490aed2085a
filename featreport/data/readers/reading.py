"""Read a user's file into a DataFrame, or say what about it is ambiguous."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError, check_choice, check_integer, suggestion
from featreport.data.readers.r_files import read_r_file
from featreport.data.readers.settings import OTHER_MARK, Settings, option
from featreport.data.readers.text.delimited import read_delimited
from featreport.data.readers.typed_files import read_labelled, read_parquet
from featreport.data.readers.workbooks import read_workbook

_KINDS = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "a workbook"),
    **dict.fromkeys([".parquet", ".pq"], "Parquet"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R file"),
    **dict.fromkeys([".sav", ".zsav"], "an SPSS file"),
    ".dta": "a Stata file",
}
# Standard input has no suffix.
_SIGNATURES = {b"PK\x03\x04": "a workbook", b"PAR1\x15": "Parquet"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "": " "}


def read_table(
    source: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    sep: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    dates: str | None = None,
    na_values: str | float | Iterable[str | float] = (),
    text: str | Iterable[str] = (),
    fill: bool = False,
    make_unique: bool = False,
) -> pd.DataFrame:
    """Read a text table, a workbook, or a Parquet, RDS, RData, Stata or SPSS file.

    Most files need no option. One that could be read in two ways raises a `FeatreportError`
    naming the column, the row and the option that settles it.

    Args:
        source: A path, or "-" for standard input.
        sheet: A workbook's sheet or an RData file's data frame, by name or by number from 1.
        encoding: The encoding of a text file.
        sep: What separates cells: a character, "tab", or "space" for any run of blanks.
        skip: The number of rows above the header.
        header: Whether the first row holds names. If not, the columns are V1, V2 and so on.
        decimal: The decimal mark, "." or ",". The other one then groups thousands.
        thousands: The thousands mark, "," or ".". The other one is then the decimal mark.
        dates: "dmy" or "mdy", for dates such as 01/02/2024.
        na_values: What means missing, besides `NA` and an empty cell.
        text: Columns to keep as text, whatever they hold.
        fill: Complete short rows with missing values.
        make_unique: Number repeated column names as R does: x, x.1.
    """
    if not isinstance(source, str | os.PathLike):
        raise FeatreportError(
            f"source must be a path, or '-' for standard input; got {type(source).__name__}."
        )
    if header not in (None, True, False) or type(header) is int:
        raise FeatreportError(
            f"header must be True or False; got {header!r}. "
            f"To pass over rows above the header, give their number, as in {option('skip', 2)}."
        )
    settings = Settings(
        sheet=sheet,
        encoding=encoding,
        sep=_separator(sep),
        skip=None if skip is None else check_integer("skip", skip),
        header=header,
        decimal=_decimal_mark(decimal, thousands),
        dates=None if dates is None else check_choice("dates", dates, ["dmy", "mdy"]),
        na_values=_texts(na_values),
        text=_texts(text),
        fill=fill,
        make_unique=make_unique,
    )
    path = None if source == "-" else Path(os.path.expanduser(source))
    content = _content(path) if path else sys.stdin.buffer.read()
    label = repr(os.fspath(source)) if path else "standard input"
    if not content:
        raise FeatreportError(f"There is nothing in {label}.")
    signed = (kind for start, kind in _SIGNATURES.items() if content.startswith(start))
    kind = next(signed, _KINDS.get(path.suffix.lower() if path else "", "text"))
    if sheet is not None and kind not in ("a workbook", "an R file"):
        raise FeatreportError(f"{label} has no sheets; leave out {option('sheet', sheet)}.")
    if kind == "text":
        return read_delimited(content, settings)
    try:
        if kind == "a workbook":
            return read_workbook(content, settings)
        if kind == "Parquet":
            return read_parquet(content, settings)
        if kind == "an R file":
            return read_r_file(content, settings)
        return read_labelled(str(path), settings, stata=kind == "a Stata file")
    except (FeatreportError, MemoryError, Warning):
        raise
    except Exception as error:  # On a damaged file, these libraries raise errors of every type.
        raise FeatreportError(f"Cannot read {label} as {kind}: {error}") from error


def _content(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        if codec := {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower()):
            return bytes(pa.input_stream(pa.py_buffer(content), compression=codec).read())
        return content
    except FileNotFoundError:
        beside = [file.name for file in path.parent.glob("*")]
        raise FeatreportError(
            f"There is no file {str(path)!r}.{suggestion(path.name, beside)}"
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FeatreportError(f"Cannot read {str(path)!r}: {cause}.") from error


def _separator(sep: str | None) -> str | None:
    if sep is None:
        return None
    character = _SEPARATOR_NAMES.get(str(sep), str(sep))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise FeatreportError(f"sep must be one ASCII character, 'tab' or 'space'; got {sep!r}.")
    return character


def _decimal_mark(decimal: str | None, thousands: str | None) -> str | None:
    if decimal is not None:
        check_choice("decimal", decimal, OTHER_MARK)
    if thousands is None:
        return decimal
    if check_choice("thousands", thousands, [",", ".", " ", "'"]) == decimal:
        raise FeatreportError(f"decimal and thousands must differ; both are {decimal!r}.")
    return OTHER_MARK.get(thousands, decimal)


def _texts(values: Any) -> tuple[str, ...]:
    if values is None:
        return ()
    if isinstance(values, dict):
        raise FeatreportError("na_values and text take a value or a list, not a dict.")
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(str(value).strip() for value in (values if several else [values]))
