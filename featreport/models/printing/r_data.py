"""The lines of R that load the table which some models were fitted to."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from featreport.data.notes import SOURCE
from featreport.formula.columns import Columns
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.syntax import Text
from featreport.formula.values import Dates, Factor, Logical

_CSV = 'read.csv({}, check.names = FALSE, na.strings = c("NA", ""))'
_READERS = {
    ".csv": _CSV,
    ".rds": "readRDS({})",
    ".xlsx": "readxl::read_excel({})",
    ".parquet": "arrow::read_parquet({})",
    ".dta": "haven::as_factor(haven::read_dta({}))",
    ".sav": "haven::as_factor(haven::read_sav({}))",
}


def loading_lines(data: Columns, used: Iterable[str]) -> Iterator[str]:
    from featreport.data.datasets import name_in_r  # a fit alone needs no bundled data

    table = data.table
    if name := name_in_r(table):
        yield f"data <- {name}"
        return
    file, rows = table.attrs.get(SOURCE, ("", 0))
    if rows == len(table) and (reader := _READERS.get(PurePath(file).suffix.lower())):
        yield "# Repeat here any change that was made to the table after it was read."
    else:
        file, reader = "data.csv", _CSV
        yield '# First write the table from Python, with table.to_csv("data.csv", index=False).'
    yield f"data <- {reader.format(deparse(Text(file)))}"
    for name in (name for name in used if name in data):
        column = f"data${quote_name(name)}"
        if isinstance(value := data[name], Factor) and not value.is_text:
            levels = ", ".join(deparse(Text(level)) for level in value.levels)
            function = "ordered" if value.ordered else "factor"
            yield f"{column} <- {function}({column}, levels = c({levels}))"
        elif reader is _CSV and isinstance(value, Logical):
            yield f"{column} <- as.logical({column})"
        elif reader is _CSV and isinstance(value, Dates):
            function = "as.Date" if value.unit > 1 else "as.POSIXct"
            yield f'{column} <- {function}({column}, tz = "UTC")'
