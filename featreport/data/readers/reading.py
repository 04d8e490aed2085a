"""Read a user's file into a DataFrame, or say what about it is ambiguous."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

import pandas as pd

from featreport.core.errors import FeatreportError, suggestion
from featreport.core.files import note_input
from featreport.data.notes import SOURCE
from featreport.data.readers.folders import files_at, format_of
from featreport.data.readers.parquet_files import ParquetFiles, read_parquet
from featreport.data.readers.r_files import read_r_file
from featreport.data.readers.settings import Settings, checked_settings, option
from featreport.data.readers.text.files import TextFiles, read_delimited
from featreport.data.readers.typed_files import read_labelled
from featreport.data.readers.unpacking import inner_suffix, unpacked
from featreport.data.readers.workbooks import read_workbook

_FORMATS: dict[str, tuple[str, Callable[[bytes, Settings], pd.DataFrame]]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], ("a workbook", read_workbook)),
    **dict.fromkeys([".parquet", ".pq"], ("Parquet", read_parquet)),
    **dict.fromkeys([".rda", ".rdata"], ("an R file", partial(read_r_file, suffix=".rda"))),
    **dict.fromkeys([".sav", ".zsav"], ("an SPSS file", partial(read_labelled, stata=False))),
    ".rds": ("an R file", partial(read_r_file, suffix=".rds")),
    ".dta": ("a Stata file", partial(read_labelled, stata=True)),
}
_SIGNATURES = {b"PK\x03\x04": ".xlsx", b"PAR1\x15": ".parquet"}  # for standard input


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
    dates: Literal["dmy", "mdy", "ymd"] | None = None,
    years_from: int | None = None,
    na_values: str | float | Iterable[str | float] = (),
    text: str | Iterable[str] = (),
    drop_rows: int | Iterable[int] = (),
    keep_rows: bool = False,
    fill: bool = False,
    make_unique: bool = False,
) -> pd.DataFrame:
    """Read a text table, a workbook, or a Parquet, RDS, RData, Stata or SPSS file.

    Data is changed only where the file proves how. A column that could be read in two ways stays
    text, and a formula that uses it raises an error with the option that settles it.

    Parameters
    ----------
    source : str or path
        A file, a folder of Parquet or text files, a pattern such as "sales/*.csv",
        or "-" for standard input.
    sheet : str or int, optional
        A workbook's sheet or an RData file's data frame, by name or by number from 1.
    encoding : str, default "utf-8"
        The encoding of the file's text.
    sep : str, optional
        What separates cells: a character, "tab", or "space" for any run of blanks.
    skip : int, optional
        The number of rows above the header.
    header : bool, optional
        Whether the first row holds names. If not, the columns are V1, V2 and so on.
    decimal, thousands : {".", ","}, optional
        The decimal mark, or the mark that groups digits. Each implies the other.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of day, month and year in dates such as 01/02/24.
    years_from : int, optional
        The earliest year that two digits may mean.
    na_values : str, float or list, optional
        What means missing, besides `NA` and an empty cell.
    text : str or list of str, optional
        Columns to keep as text, whatever they hold.
    drop_rows : int or list of int, optional
        Rows to leave out, such as one of units, numbered as a spreadsheet shows them.
    keep_rows : bool, default False
        Keep rows of totals, and footnotes.
    fill : bool, default False
        Complete short rows with missing values.
    make_unique : bool, default False
        Number repeated column names as R does: x, x.1.

    Returns
    -------
    pandas.DataFrame
        Row names, if the file has any, are its index.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "trial.csv")
    ...     _ = path.write_text("Spring trial\\nyield;dose\\n1,5;low\\n?;high\\n")
    ...     read_table(path, na_values="?").to_dict("list")
    {'yield': [1.5, nan], 'dose': ['low', 'high']}
    """
    if not isinstance(source, str | os.PathLike):
        raise FeatreportError(
            f"source must be a path, or '-' for standard input; got {type(source).__name__}."
        )
    settings = checked_settings(
        sheet=sheet,
        encoding=encoding,
        sep=sep,
        skip=skip,
        header=header,
        decimal=decimal,
        thousands=thousands,
        dates=dates,
        years_from=years_from,
        na_values=na_values,
        text=text,
        drop_rows=drop_rows,
        keep_rows=keep_rows,
        fill=fill,
        make_unique=make_unique,
    )
    path = None if source == "-" else Path(os.path.expanduser(source))
    label = repr(os.fspath(source)) if path else "standard input"
    note_input(source)
    kind = "a file"
    try:
        if path and (path.is_dir() or (not path.exists() and re.search(r"[*?[]", str(path)))):
            files, root = files_at(os.fspath(source))
            if (kind := format_of(files[0]) or kind) == "CSV":
                kind = "text"
                return TextFiles.at(files, settings).read()
            return ParquetFiles(files, root, settings).read()
        content, suffix = _content(path)
        if not content:
            raise FeatreportError(f"There is nothing in {label}.")
        signed = (each for start, each in _SIGNATURES.items() if content.startswith(start))
        kind, read = _FORMATS.get(next(signed, suffix), ("text", read_delimited))
        if sheet is not None and kind not in ("a workbook", "an R file"):
            raise FeatreportError(f"{label} has no sheets; leave out {option('sheet', sheet)}.")
        if settings.drop_rows and kind not in ("a workbook", "text"):
            raise FeatreportError(f"drop_rows is for text and workbooks, but {label} is {kind}.")
        table = read(content, settings)
        if path:
            table.attrs[SOURCE] = [path.name, len(table)]
        return table
    except Exception as error:  # On a damaged file, the libraries raise errors of every type.
        if kind == "text" or isinstance(error, FeatreportError | MemoryError | Warning):
            raise
        cause = getattr(error, "strerror", None) or error
        raise FeatreportError(f"Cannot read {label} as {kind}: {cause}") from error


def _content(path: Path | None) -> tuple[bytes, str]:
    """The bytes, unpacked, and the suffix that they would have."""
    if path is None:
        if sys.stdin is None or sys.stdin.closed:
            raise FeatreportError("Standard input is closed. Pipe a table in, or name a file.")
        return sys.stdin.buffer.read(), ""
    if not path.exists():
        hint = suggestion(path.name, [file.name for file in path.parent.glob("*")])
        raise FeatreportError(f"There is no file {str(path)!r}.{hint}")
    with unpacked(path) as stream:
        return stream.read(), inner_suffix(path)
