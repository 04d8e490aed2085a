"""The lines of R that load the table which some models were fitted to."""

import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import pyarrow as pa

from featreport.data.notes import SOURCE
from featreport.data.sources.source import Source
from featreport.formula.design.frame import ModelFrame
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.syntax import Name, Text
from featreport.formula.scanned.columns import ScannedColumns
from featreport.formula.values import Dates, Factor, Logical
lazy from featreport.data.datasets import name_in_r
lazy from featreport.data.sources.files import FileSource
lazy from featreport.data.sources.text_files import TextSource

_CSV = 'read.csv({}, check.names = FALSE, na.strings = c("NA", ""))'
_READERS = {
    ".csv": _CSV,
    ".rds": "readRDS({})",
    ".xlsx": "readxl::read_excel({})",
    ".parquet": "arrow::read_parquet({})",
    ".dta": "haven::as_factor(haven::read_dta({}))",
    ".sav": "haven::as_factor(haven::read_sav({}))",
}


def loading_lines(frame: ModelFrame, used: Iterable[str]) -> Iterator[str]:
    data, reader = frame.data, ""
    if isinstance(data, ScannedColumns):
        yield "# The data was scanned. R needs the memory to hold the columns in use."
        yield from _scanning_lines(data.source)
        reader = _CSV if getattr(data.source, "format", "") == "CSV" else ""
        data = data.sample([name for name in used if name in data], frame.state)
    elif name := name_in_r(data.table):
        yield f"data <- {name}"
        return
    else:
        file, rows = data.table.attrs.get(SOURCE, ("", 0))
        if rows == len(data) and (reader := _READERS.get(PurePath(file).suffix.lower(), "")):
            yield "# Repeat here any change that was made to the table after it was read."
        else:
            file, reader = "data.csv", _CSV
            yield '# First write the table from Python, with table.to_csv("data.csv", index=False).'
        yield f"data <- {reader.format(deparse(Text(file)))}"
    for name in (name for name in used if name in data):
        column = f"data${quote_name(name)}"
        if isinstance(value := data[name], Factor) and not value.is_text:
            value = frame.state.get(Name(name), value)  # a sample may lack some levels
            levels = ", ".join(deparse(Text(level)) for level in value.levels)
            function = "ordered" if value.ordered else "factor"
            yield f"{column} <- {function}({column}, levels = c({levels}))"
        elif reader is _CSV and isinstance(value, Logical):
            yield f"{column} <- as.logical({column})"
        elif reader is _CSV and isinstance(value, Dates):
            function = "as.Date" if value.unit > 1 else "as.POSIXct"
            yield f'{column} <- {function}({column}, tz = "UTC")'


def _scanning_lines(source: Source) -> Iterator[str]:
    if not isinstance(source, FileSource):
        yield 'data <- arrow::read_parquet("data.parquet")  # save the rows there first'
        return
    root = PurePath(os.path.commonpath([file.parent for file in source.files]))
    names = [file.relative_to(root).as_posix() for file in source.files]
    yield f"files <- {_texts(names)}  # run this in their folder"
    if not isinstance(source, TextSource):
        named = any("=" in name for name in names)  # folders that give a column
        yield f"data <- as.data.frame(arrow::open_dataset({'getwd()' if named else 'files'}))"
        return
    given = {"sep": source.separator, "dec": source.options.get("decimal", ".")}
    given |= {"fileEncoding": source.options.get("encoding", "UTF-8-BOM")}
    arguments = [f"{name} = {deparse(Text(value))}" for name, value in given.items()]
    arguments += [
        f"skip = {source.options.get('skip', 0)}",
        f"na.strings = {_texts(source.missing)}",
    ]
    if text := [field.name for field in source.schema if pa.types.is_string(field.type)]:
        arguments.append(f'colClasses = sapply({_texts(text)}, function(name) "character")')
    yield f"read <- function(file) read.csv(file, check.names = FALSE, {', '.join(arguments)})"
    yield "data <- do.call(rbind, lapply(files, read))"


def _texts(texts: Iterable[str]) -> str:
    return f"c({', '.join(deparse(Text(text)) for text in texts)})"
