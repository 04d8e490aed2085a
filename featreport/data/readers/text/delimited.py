"""Split CSV, TSV and whitespace tables into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError, counted, warn
from featreport.data.readers.settings import SAMPLE_ROWS, Settings, option, shown
from featreport.data.readers.text.grid import columns_of, to_frame
from featreport.data.readers.text.layout import Layout, check_header, find_layout, is_number
from featreport.data.readers.text.margins import first_note
from featreport.data.readers.text.regular_text import regular_columns

_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 200_000
_SINGLE_QUOTED = re.compile(r"'(?<!\S')([^']*)'(?!\S)")  # which read.table also takes


class _Sample(NamedTuple):
    """The first rows of the file, split at one separator."""

    sep: str
    rows: list[list[str]]
    texts: list[str]  # each row as the file has it
    layout: Layout
    names: list[str]
    quoted: bool  # whether the header starts and ends in quotes, as R writes it


def read_delimited(content: bytes, settings: Settings) -> pd.DataFrame:
    content = _as_utf8(content, settings.encoding)
    # `write.table` puts a backslash before a quote inside quotes, where CSV doubles it.
    if b"\\" in content and re.search(rb'\\"(?:[^\s,;|"]|"(?:[\s,;|]|$))', content):
        content = content.replace(b'\\"', b'""')
    sample = _sample(content, settings.sep, settings) if settings.sep else _best(content, settings)
    layout, has_header = sample.layout, settings.header is not False
    below = "".join(sample.texts[layout.start + 1 :])
    # Quotes mark the names only where the numbers below go without.
    marked = sample.quoted and any(map(is_number, re.split(r"[\s,;|]", below[:10_000])))
    check_header(sample.rows, layout, settings, quoted=marked)
    first = layout.start + has_header
    names = sample.names if has_header else [f"V{j + 1}" for j in range(layout.width)]
    while len(names) > layout.width and not names[-1]:
        names = names[:-1]
    width = max(len(names), layout.width)
    offset = len("".join(sample.texts[:first]).encode())
    if (columns := regular_columns(content, offset, sample.sep, width)) is None:
        rows = [row for row, _ in islice(_records(content, sample.sep), first, None)]
        columns = columns_of(_evened(rows, first + 1, names, width, settings), width)
    while len(columns) > len(names) and columns[-1].null_count == len(columns[-1]):
        columns.pop()
    if len(columns) > len(names):
        _check_row_names(columns, names, sample)
        names = ["", *names]
    found = settings._replace(sep=sample.sep, from_csv2=sample.sep == ";" and marked)
    return to_frame(names, columns, np.arange(len(columns[0])) + first + 1, found)


def _as_utf8(content: bytes, encoding: str) -> bytes:
    try:
        if encoding != "utf-8" or not content.isascii():
            content = content.decode(encoding).removeprefix("\ufeff").encode()
        if b"\0" not in content:
            return content
        cause = f"The file holds NUL bytes, so is not {encoding} text."
    except LookupError, TypeError:
        cause = f"No text encoding is named {encoding!r}."
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        cause = f"Line {line:,} is not {encoding} text."
    raise FeatreportError(
        f"{cause} Name its encoding, such as {option('encoding', 'cp1252')} for Excel's CSV on "
        f"Windows or {option('encoding', 'utf-16')} for its Unicode text."
    )


def _records(content: bytes, sep: str) -> Iterator[tuple[list[str], str]]:
    """Each row's stripped cells, with its text."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline=""):
            taken.append(line)
            if sep == " ":
                line = line.replace("\t", " ").strip() + "\n"
                line = line if '"' in line else _SINGLE_QUOTED.sub(r'"\1"', line)
            yield line

    number = 1
    try:
        for row in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
            if len(taken) > 1:
                # A quote left open would swallow the rows below it without a word.
                tight = [line if sep == " " else re.sub(r'" +', '"', line) for line in taken]
                list(csv.reader(tight, delimiter=sep, skipinitialspace=True, strict=True))
            yield [cell.strip() for cell in row], "".join(taken)
            taken.clear()
            number += 1
    except csv.Error:
        raise FeatreportError(
            f"Row {number:,} ({shown(taken[0].strip())}) opens a quote that is not closed at the "
            'end of a cell. Close it, and write a quote inside quotes twice: "5"" disk".'
        ) from None


def _sample(content: bytes, sep: str, settings: Settings) -> _Sample:
    rows, texts, size, filled = [], [], 0, 0
    for row, text in _records(content, sep):
        rows.append(row)
        texts.append(text)
        if len(rows) > (settings.skip or 0) and any(row):
            size, filled = size + len(text), filled + (not text.startswith("# "))
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_BYTES and filled >= 8):
            break
    layout = find_layout(rows, settings)
    line = texts[layout.start].strip()
    return _Sample(sep, rows, texts, layout, rows[layout.start], line[0] == line[-1] == '"')


def _best(content: bytes, settings: Settings) -> _Sample:
    """The separator under which the rows agree best with a header."""
    samples, failures = [], []
    for sep in _SEPARATORS + " ":
        if any(blank.encode() in content[:_SAMPLE_BYTES] for blank in sep.replace(" ", " \t")):
            try:
                samples.append(_sample(content, sep, settings))
            except FeatreportError as failure:
                failures.append(failure)
    if not (samples := list(filter(_splits, samples))):
        if failures:
            raise failures[0]
        return _sample(content, "\x1f", settings)  # a lone column, with no separator

    def merit(sample: _Sample) -> tuple[float, ...]:
        layout = sample.layout
        short = len(sample.names) == layout.width - 1
        # Spaces occur inside names and levels, so any real separator that finds numbers wins.
        clean = not short and not re.search(r"[\t;|]", "".join(sample.names))
        real = sample.sep != " " and layout.typed and layout.named and layout.complete and clean
        fitting = layout.agreeing + (short and (1 if sample.quoted else 0.5))
        spaced_text = sample.sep == " " and not sample.quoted and not layout.typed
        # The wrong separator leaves quotes in the names.
        unquoted = '"' not in "".join(sample.names)
        return unquoted, real, not spaced_text, fitting, layout.complete, layout.numeric_share

    return max(samples, key=merit)


def _splits(sample: _Sample) -> bool:
    """Whether the separator parts cells, and is not a comma or space within a lone column."""
    start, width = sample.layout.start, sample.layout.width
    if len(sample.names) > 1:
        body = [cell for row in sample.rows[start:] for cell in row[:20]]
        # Splitting "1, 2" at spaces leaves the real separator on the cells.
        dangling = sum(cell.endswith(tuple(_SEPARATORS)) for cell in body)
        lone = all(len(row) < 2 for row in sample.rows[start + 1 :])
        return sample.sep != " " or (4 * dangling < len(body) and not lone)
    below = sample.texts[start + 1 : start + 2]
    from_r = sample.quoted and bool(below) and below[0].startswith('"')
    return width > 2 or (width == 2 and (from_r or (sample.sep != "," and sample.layout.typed)))


def _evened(
    rows: list[list[str]], first_row: int, names: list[str], width: int, settings: Settings
) -> list[list[str]]:
    """Rows of one width. A row of another width may have its cells in the wrong columns."""
    tail = ["".join(row) for row in takewhile(lambda row: not any(row[1:]), reversed(rows))][::-1]
    note = first_note(tail)
    end = len(rows) if note is None else len(rows) - len(tail) + note
    for i, row in enumerate(rows):
        row = [] if first_row + i in settings.drop_rows else row
        if len(row) == width:
            continue
        # Rows may differ in their trailing separators, beyond the last named column.
        needed = len(names) if width > len(names) + 1 else width
        if width == len(names) + 1 and len(row) == len(names):
            needed -= not any(other[-1] for other in rows if len(other) == width)
        has = f"Row {first_row + i:,} has {counted(len(row), 'cell')} where the table has {width}"
        if extra := next(filter(None, row[width:]), None):
            raise FeatreportError(
                f"{has}: {shown(extra)} lies beyond the last column, {names[-1]!r}. Put quotes "
                "round a cell that holds the separator; or if that is another character, name "
                f"it as in {option('sep', ';')}."
            )
        if any(row) and len(row) < needed and i < end and not settings.fill:
            lacking = names[len(row) - (width == len(names) + 1)]
            raise FeatreportError(
                f"{has}: it ends before column {lacking!r}. If the cells that it lacks are its "
                f"last ones and are missing values, give {option('fill', True)}."
            )
        rows[i] = row[:width] + [""] * (width - len(row))
    return rows


def _check_row_names(columns: list[pa.ChunkedArray], names: list[str], sample: _Sample) -> None:
    """A header one cell short means row names, as `write.table` leaves it; or a lost name."""
    row = sample.layout.start + 1
    labels = columns[0].drop_null()
    numbers = [label for label in labels[:SAMPLE_ROWS].to_pylist() if is_number(label)]
    # An unquoted 1,234 in every row also leaves the header short.
    measured = not all(map(str.isdecimal, numbers)) or (
        sample.sep == "," and numbers != sorted(numbers, key=float)
    )
    repeated = len(labels.unique()) < len(labels)
    if len(columns) > len(names) + 1 or repeated or (measured and not sample.quoted):
        raise FeatreportError(
            f"The header in row {row} has {counted(len(names), 'name')}, ending in "
            f"{names[-1]!r}, but row {row + 1} has {len(columns)} cells, and the first column "
            f"does not hold row names. Add the missing name, or give {option('skip', row)} "
            f"and {option('header', False)}."
        )
    if not sample.quoted and sample.sep in ",;":
        warn(
            f"The header in row {row} is one name short, so the first column was taken as row "
            f"names and the second as {names[0]!r}, as R does."
        )
