"""The lines of R that load the table which some models were fitted to."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath

import pyarrow as pa

from featreport.core.files import marks_of
from featreport.data.notes import SOURCE
from featreport.data.sources.source import Source
from featreport.formula.columns import Columns
from featreport.formula.design.frame import ModelFrame
from featreport.formula.identifiers import may_be_ids
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.syntax import Name, Text, names_in
from featreport.formula.pickled import NotPickledError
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


def origin_of(data: Columns) -> tuple[str | None, str, int]:
    """R's name for a bundled table; and the name and the rows of the file that it was read from."""

    def find() -> tuple[str | None, str, int]:
        file, rows = data.table.attrs.get(SOURCE, ("", 0))
        return name_in_r(data.table), file, rows

    return data.remember("origin", find)


def input_marks(data: Columns) -> tuple[str, ...]:
    """Those of the files that the data came from."""

    def find() -> tuple[str, ...]:
        if isinstance(data, ScannedColumns):
            return marks_of(file.name for file in getattr(data.source, "files", ()))
        return marks_of(filter(None, [origin_of(data)[1], *data.file_names]))

    with suppress(NotPickledError):  # a table that was pickled without its result
        return data.remember("inputs", find)
    return ()


def loading_lines(frames: Sequence[ModelFrame]) -> Iterator[str]:
    """Of the first one's table."""
    frame = frames[0]
    data, reader = frame.data, ""
    used = {  # each column of a formula, and a frame that uses it
        name: each
        for each in frames
        for name in names_in(each.terms.tree)
        if name in each.columns_used and name in data
    }
    if isinstance(data, ScannedColumns):
        yield "# The data was scanned. R needs the memory to hold the columns in use."
        yield from _scanning_lines(data.source)
        reader = _CSV if getattr(data.source, "format", "") == "CSV" else ""
        data = data.sample(list(used), frame.state)
    elif name := origin_of(data)[0]:
        yield f"data <- {name}"
        return
    else:
        _, file, rows = origin_of(data)
        if rows == len(data) and (reader := _READERS.get(PurePath(file).suffix.lower(), "")):
            yield "# Repeat here any change that was made to the table after it was read."
        else:
            file, reader = "data.csv", _CSV
            yield '# First write the table from Python, with table.to_csv("data.csv", index=False).'
        yield f"data <- {reader.format(deparse(Text(file)))}"
    for name, user in used.items():
        column = f"data${quote_name(name)}"
        value = (user.data if data.is_left_behind(name) else data)[name]
        if isinstance(value, Factor) and not value.is_text:
            value = frame.state.get(Name(name), value)  # a sample may lack some levels
            function = "ordered" if value.ordered else "factor"
            if may_be_ids(name, len(value.levels)):
                yield "# These levels are not listed. Set their order if it is not the sorted one."
                yield f"{column} <- {function}({column})"
            else:
                yield f"{column} <- {function}({column}, levels = {_texts(value.levels)})"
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
    settings, survey = source.text.settings, source.survey
    given = {"sep": (settings.sep or "").strip(" "), "dec": survey.decimal_mark}
    given |= {"fileEncoding": "UTF-8-BOM" if settings.encoding == "utf-8" else settings.encoding}
    arguments = [f"{name} = {deparse(Text(value))}" for name, value in given.items()]
    arguments += [
        f"skip = {source.text.header_row - (settings.header is not False)}",
        f"header = {str(settings.header is not False).upper()}",
        "strip.white = TRUE",
        f"na.strings = {_texts(['', 'NA', '#N/A', *settings.na_values])}",
    ]
    if text := [field.name for field in source.schema if pa.types.is_string(field.type)]:
        arguments.append(f'colClasses = sapply({_texts(text)}, function(name) "character")')
    yield f"read <- function(file) read.csv(file, check.names = FALSE, {', '.join(arguments)})"
    yield "data <- do.call(rbind, lapply(files, read))"
    yield f"stopifnot(nrow(data) == {len(source)})  # or else take out any totals and footnotes"


def _texts(texts: Iterable[str]) -> str:
    return f"c({', '.join(deparse(Text(text)) for text in texts)})"
