"""Split CSV, TSV and whitespace tables into cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain, compress, takewhile, tee
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, counted, silenced, warn
from featreport.data.readers.settings import SAMPLE_ROWS, Settings, option, shown
from featreport.data.readers.text.cells import Grid, trimmed
from featreport.data.readers.text.chunks import Opener, Text, count_lines
from featreport.data.readers.text.grid import columns_of
from featreport.data.readers.text.layout import Layout, check_header, find_layout, is_number
from featreport.data.readers.text.margins import data_rows, first_note
from featreport.data.readers.text.regular_text import parsed, regular_columns

_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 200_000
CHUNK_BYTES = 2**23
_SINGLE_QUOTED = re.compile(r"'(?<!\S')([^']*)'(?!\S)")  # which read.table also takes


class _Sample(NamedTuple):
    """The first rows of the file, split at one separator."""

    sep: str
    rows: list[list[str]]
    texts: list[str]  # each row as the file has it
    layout: Layout
    names: list[str]
    quoted: bool  # whether the header starts and ends in quotes, as R writes it


class _Chunk(NamedTuple):
    """What the first reading found, so that another can go straight to the cells."""

    end: int  # of its last whole row. The rest goes with the next chunk.
    first_row: int
    is_regular: bool
    is_data: bytes  # a bit for each row; empty if all are


class Delimited:
    """One file. Its first rows give the layout, and every later row must fit that."""

    def __init__(self, open: Opener, settings: Settings, name: str = "") -> None:
        self._text, self._name = Text(open, settings.encoding), name
        [head] = tee((text for text, _ in self._text.chunks(_SAMPLE_BYTES)), 1)

        def start() -> Iterator[bytes]:
            return tee(head, 1)[0]

        sample = (
            _sample(start(), settings.sep, settings) if settings.sep else _best(start, settings)
        )
        layout, has_header = sample.layout, settings.header is not False
        below = "".join(sample.texts[layout.start + 1 :])
        # Quotes mark the names only where the numbers below go without.
        marked = sample.quoted and any(map(is_number, re.split(r"[\s,;|]", below[:10_000])))
        check_header(sample.rows, layout, settings, quoted=marked)
        self.header_row = layout.start + has_header
        names = sample.names if has_header else [f"V{j + 1}" for j in range(layout.width)]
        while len(names) > layout.width and not names[-1]:
            names = names[:-1]
        self._names, self._width = names, max(len(names), layout.width)
        self._offset = len("".join(sample.texts[: self.header_row]).encode())
        self._sep, self._quoted = sample.sep, sample.quoted
        self.settings = settings._replace(sep=sample.sep, from_csv2=sample.sep == ";" and marked)
        # Beyond the names there may be empty columns, or one more if the first holds row names.
        full = (row for row in sample.rows[self.header_row :] if len(row) == self._width)
        used = max(
            (j + 1 for row in full for j in range(len(names), len(row)) if row[j]), default=0
        )
        self.header = [""] * max(used - len(names), 0) + names
        self._chunks: list[_Chunk] = []

    def _texts(self) -> Iterator[tuple[bytes, bool]]:
        """Below the header."""
        offset = self._offset
        for text, is_last in self._text.chunks(max(CHUNK_BYTES, 4000 * self._width)):
            if len(text) > offset or is_last:
                yield text[offset:], is_last
            offset = max(offset - len(text), 0)

    def read(self) -> Iterator[Grid]:
        """The rows of data, with every check."""
        rest, row, chunks = b"", self.header_row + 1, []
        for text, is_last in self._texts():
            text, end = rest + text, len(rest) + len(text)
            columns = regular_columns(text, self._sep, self._width)
            if not (is_regular := columns is not None):
                columns, end = self._irregular(text, row, is_last)
            assert columns is not None
            if b'"' in text and len(columns[0]) != count_lines(text):
                _check_no_row_is_quoted(columns, row, self._sep)
            grid = self._checked(Grid(columns, np.arange(len(columns[0])) + row))
            # A warning is given once, on the first reading.
            with silenced() if self._chunks else nullcontext():
                is_data = data_rows(self.header, grid, self.settings, is_last, self._name)
            bits = b"" if is_data.all() else np.packbits(is_data).tobytes()
            chunks.append(_Chunk(end, row, is_regular, bits))
            rest, row = text[end:], row + len(is_data)
            yield grid.where(is_data)
        self._chunks = chunks

    def reread(self, places: Sequence[int]) -> Iterator[Callable[[], Grid]]:
        """The same blocks of these columns, each to be parsed by whichever thread takes it."""
        rest = b""
        for (text, is_last), chunk in zip(self._texts(), self._chunks, strict=False):
            text = rest + text
            yield partial(self._again, text[: chunk.end], is_last, chunk, places)
            rest = text[chunk.end :]

    def _again(self, text: bytes, is_last: bool, chunk: _Chunk, places: Sequence[int]) -> Grid:
        if chunk.is_regular:
            columns = parsed(text, self._sep, self._width, places)
        else:
            every = self._irregular(text, chunk.first_row, is_last)[0]
            columns = [every[place] for place in places]
        grid = Grid(columns, np.arange(len(columns[0])) + chunk.first_row)
        bits = np.unpackbits(np.frombuffer(chunk.is_data, np.uint8), count=len(grid.rows))
        return grid.where(bits.astype(bool)) if chunk.is_data else grid

    def _irregular(self, text: bytes, row: int, is_last: bool) -> tuple[list[pa.ChunkedArray], int]:
        """The columns, and where their last row ends."""
        rows, end = [], 0
        for cells, line in _records([text], self._sep, row, may_go_on=not is_last):
            rows.append(cells)
            end += len(line) if line.isascii() else len(line.encode())
        even = _evened(rows, row, self._names, self._width, self.settings, is_last)
        return columns_of(even, self._width), end

    def _checked(self, grid: Grid) -> Grid:
        """Without the empty columns beyond the names."""
        for cells in grid.columns[len(self.header) :]:
            is_filled = np.asarray(trimmed(cells).is_valid()) & ~np.isin(
                grid.rows, self.settings.drop_rows
            )
            for at in np.flatnonzero(is_filled)[:1]:
                raise _too_wide(
                    grid.rows[at], self._width, len(self.header), cells[at].as_py(), self._names
                )
        columns = grid.columns[: len(self.header)]
        if len(columns) > len(self._names):
            is_first = not self._chunks and grid.rows[:1].tolist() == [self.header_row + 1]
            _check_row_names(columns, self._names, self.header_row, self._sep, self._quoted)
            if is_first and not self._quoted and self._sep in ",;":
                warn(
                    f"The header in row {self.header_row}{self._name} is one name short, so the "
                    f"first column was taken as row names and the second as {self._names[0]!r}, "
                    "as R does."
                )
        return Grid(columns, grid.rows)


def _records(
    chunks: Iterable[bytes], sep: str, number: int = 1, may_go_on: bool = False
) -> Iterator[tuple[list[str], str]]:
    """Each row's stripped cells, with its text."""
    taken: list[str] = []
    ended: list[bool] = []

    def lines() -> Iterator[str]:
        texts = (io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="") for text in chunks)
        for line in chain.from_iterable(texts):
            taken.append(line)
            if sep == " ":
                line = line.replace("\t", " ").strip() + "\n"
                line = line if '"' in line else _SINGLE_QUOTED.sub(r'"\1"', line)
            yield line
        ended.append(True)

    try:
        for row in csv.reader(lines(), delimiter=sep, skipinitialspace=True):
            if ended and may_go_on:  # only a quote that is open reads past the last line
                return
            if len(taken) > 1:
                # A quote left open would swallow the rows below it without a word.
                tight = [line if sep == " " else re.sub(r'" +', '"', line) for line in taken]
                list(csv.reader(tight, delimiter=sep, skipinitialspace=True, strict=True))
            yield [cell.strip() for cell in row], "".join(taken)
            taken.clear()
            number += 1
    except csv.Error:
        raise _open_quote(number, taken[0]) from None


def _open_quote(row: int, line: str) -> FeatreportError:
    return FeatreportError(
        f"Row {row:,} ({shown(line.strip())}) opens a quote that is not closed at the "
        'end of a cell. Close it, and write a quote inside quotes twice: "5"" disk".'
    )


def _check_no_row_is_quoted(columns: list[pa.ChunkedArray], first_row: int, sep: str) -> None:
    """A later inch mark can close a stray quote. The cell's lines are then rows like its own."""
    for cells in columns if len(columns) > 1 else ():
        ends = pc.count_substring_regex(cells, "\r\n?|\n")
        are_full = pc.equal(pc.count_substring(cells, sep), pc.multiply(ends, len(columns) - 1))
        for at in pc.indices_nonzero(pc.and_(are_full, pc.greater(ends, 0))).to_pylist():
            first, second, *_ = re.split(
                r"\r\n?|\n", sep.join(c[at].as_py() or "" for c in columns)
            )
            own, next_ = (
                [bool(is_number(x.strip())) for x in line.split(sep)] for line in (first, second)
            )
            if any(own) and len(own) == len(next_) and all(compress(next_, own)):
                raise _open_quote(first_row + at, first)


def _sample(chunks: Iterable[bytes], sep: str, settings: Settings) -> _Sample:
    rows, texts, size, filled = [], [], 0, 0
    for row, text in _records(chunks, sep):
        rows.append(row)
        texts.append(text)
        if len(rows) > (settings.skip or 0) and any(row):
            size, filled = size + len(text), filled + (not text.startswith("# "))
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_BYTES and filled >= 8):
            break
    layout = find_layout(rows, settings)
    line = texts[layout.start].strip()
    return _Sample(sep, rows, texts, layout, rows[layout.start], line[0] == line[-1] == '"')


def _best(start: Callable[[], Iterator[bytes]], settings: Settings) -> _Sample:
    """The separator under which the rows agree best with a header."""
    samples, failures, top = [], [], next(start(), b"")[:_SAMPLE_BYTES]
    for sep in _SEPARATORS + " ":
        if any(blank.encode() in top for blank in sep.replace(" ", " \t")):
            try:
                samples.append(_sample(start(), sep, settings))
            except FeatreportError as failure:
                failures.append(failure)
    if not (samples := list(filter(_splits, samples))):
        if failures:
            raise failures[0]
        return _sample(start(), "\x1f", settings)  # a lone column, with no separator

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
    rows: list[list[str]],
    first_row: int,
    names: list[str],
    width: int,
    settings: Settings,
    is_last: bool,
) -> list[list[str]]:
    """Rows of one width. A row of another width may have its cells in the wrong columns."""
    tail = ["".join(row) for row in takewhile(lambda row: not any(row[1:]), reversed(rows))][::-1]
    note = first_note(tail) if is_last else None
    end = len(rows) if note is None else len(rows) - len(tail) + note
    for i, row in enumerate(rows):
        row = [] if first_row + i in settings.drop_rows else row
        if len(row) == width:
            continue
        # Rows may differ in their trailing separators, beyond the last named column.
        needed = len(names) if width > len(names) + 1 else width
        if width == len(names) + 1 and len(row) == len(names):
            needed -= not any(other[-1] for other in rows if len(other) == width)
        if extra := next(filter(None, row[width:]), None):
            raise _too_wide(first_row + i, len(row), width, extra, names)
        if any(row) and len(row) < needed and i < end and not settings.fill:
            lacking = names[len(row) - (width == len(names) + 1)]
            raise FeatreportError(
                f"Row {first_row + i:,} has {counted(len(row), 'cell')} where the table has "
                f"{width}: it ends before column {lacking!r}. If the cells that it lacks are its "
                f"last ones and are missing values, give {option('fill', True)}."
            )
        rows[i] = row[:width] + [""] * (width - len(row))
    return rows


def _too_wide(row: int, count: int, width: int, extra: str, names: list[str]) -> FeatreportError:
    return FeatreportError(
        f"Row {row:,} has {counted(count, 'cell')} where the table has {width}: {shown(extra)} "
        f"lies beyond the last column, {names[-1]!r}. Put quotes round a cell that holds the "
        f"separator; or if that is another character, name it as in {option('sep', ';')}."
    )


def _check_row_names(
    columns: list[pa.ChunkedArray], names: list[str], row: int, sep: str, quoted: bool
) -> None:
    """A header one cell short means row names, as `write.table` leaves it; or a lost name."""
    labels = columns[0].drop_null()
    numbers = [label for label in labels[:SAMPLE_ROWS].to_pylist() if is_number(label)]
    # An unquoted 1,234 in every row also leaves the header short.
    measured = not all(map(str.isdecimal, numbers)) or (
        sep == "," and numbers != sorted(numbers, key=float)
    )
    repeated = len(labels.unique()) < len(labels)
    if len(columns) > len(names) + 1 or repeated or (measured and not quoted):
        raise FeatreportError(
            f"The header in row {row} has {counted(len(names), 'name')}, ending in "
            f"{names[-1]!r}, but row {row + 1} has {len(columns)} cells, and the first column "
            f"does not hold row names. Add the missing name, or give {option('skip', row)} "
            f"and {option('header', False)}."
        )
