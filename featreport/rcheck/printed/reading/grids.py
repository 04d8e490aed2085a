"""R's printed matrices and named vectors, which wrap when they are too wide."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from featreport.core.formatting import text_width
from featreport.rcheck.printed.reading.outputs import NUMBER, Figure
from featreport.rcheck.printed.reading.transcript import Line

_CELL = re.compile(rf"(?<!\S){NUMBER}(?!\S)")
_STARS = ("***", "**", "*", ".")
# A narrow console breaks the legend anywhere.
_LEGEND = re.compile(
    r"---|(?:Signif\. codes:)?(?: *(?:0\.0*[15]|[01]|[^\w\s][*. ]{0,3}[^\w\s]?))*+"
)
_INDEXED = re.compile(r"\s*\[\d+\]")

type Header = list[tuple[str, int]]  # each column's name, and where it ends
type HeaderReader = Callable[[Sequence[Line], int], Header | None]


class Cursor:
    """A place in a run of output lines. Past the end, every line is empty."""

    def __init__(self, lines: Sequence[Line], place: int = 0) -> None:
        self.lines, self.place = lines, place

    @property
    def text(self) -> str:
        return "" if self.is_done else self.lines[self.place].text

    @property
    def number(self) -> int:
        return self.lines[min(self.place, len(self.lines) - 1)].number

    @property
    def is_done(self) -> bool:
        return self.place >= len(self.lines)

    def take(self, pattern: str) -> re.Match[str] | None:
        """Pass the next line that is not blank, if it is this."""
        start = self.place
        self.skip_blanks()
        found = re.fullmatch(pattern, self.text.strip())
        self.place = self.place + 1 if found else start
        return found

    def skip_blanks(self) -> None:
        while not self.is_done and not self.text:
            self.place += 1


def headers_from(words: str) -> HeaderReader:
    """A reader of header lines that hold nothing but what this pattern matches."""
    word = re.compile(rf"(?<!\S)(?:{words})(?!\S)")

    def read(lines: Sequence[Line], place: int) -> Header | None:
        text = lines[place].text
        if not text or word.sub("", text).strip():
            return None
        return [(found.group(), found.end()) for found in word.finditer(text)]

    return read


def free_header(lines: Sequence[Line], place: int) -> Header | None:
    """Any names, cut where the first row's cells end."""
    if place + 1 >= len(lines) or not (text := lines[place].text).startswith(" "):
        return None
    row, indent = lines[place + 1].text, len(text) - len(text.lstrip())
    ends = [end for _, _, end in _trailing_cells(row) if end > indent]
    names = _cut(text, ends)
    return list(zip(names, ends, strict=True)) if names and all(names) else None


@dataclass(frozen=True)
class Grid:
    rows: list[str]
    columns: list[str]
    figures: list[Figure]

    def renamed(self, names: dict[str, str]) -> list[Figure]:
        return [replace(cell, column=names.get(cell.column, cell.column)) for cell in self.figures]


def read_grid(cursor: Cursor, read_header: HeaderReader, *, gaps: bool = False) -> Grid | None:
    """The matrix at the cursor, with the parts that wrapped. With `gaps`, cells may be blank."""
    start = cursor.place
    cursor.skip_blanks()
    grid = Grid([], [], [])
    while not cursor.is_done and (header := read_header(cursor.lines, cursor.place)):
        if any(name in grid.columns for name, _ in header):
            break  # the next table
        before = cursor.place
        cursor.place += 1
        rows, figures = _read_rows(cursor, read_header, header, grid.rows, gaps)
        if not rows or (grid.rows and rows != grid.rows):
            cursor.place = before
            break
        grid = Grid(rows, grid.columns + [name for name, _ in header], grid.figures + figures)
    if not grid.rows:
        cursor.place = start
        return None
    _skip_stars(cursor, grid.rows)
    return grid


def _read_rows(
    cursor: Cursor, read_header: HeaderReader, header: Header, known: list[str], gaps: bool
) -> tuple[list[str], list[Figure]]:
    rows: dict[str, None] = {}
    figures: list[Figure] = []
    columns, is_aligned = {end: name for name, end in header}, False
    while cursor.text and not (known and len(rows) == len(known)):
        text = _without_stars(cursor.text)
        cells = _trailing_cells(text)[-len(header) :]
        aligned = [cell for cell in cells if cell[2] in columns]
        is_full = len(cells) == len(header)
        if _INDEXED.match(text) or (rows and text.startswith(" ") and not is_full):
            break
        if gaps and aligned and aligned == cells[-len(aligned) :]:
            cells, names = aligned, [columns[end] for _, _, end in aligned]
        elif gaps and text.strip() == (known[len(rows)] if known else "<none>"):
            cells, names = [], []
        elif is_full and (aligned == cells or not is_aligned or not text.isascii()):
            names = [name for name, _ in header]
        else:
            break
        if rows and text.startswith(" ") and read_header(cursor.lines, cursor.place):
            break
        # Pasting may have shifted a table. If not, a line out of step belongs to something else.
        is_aligned = is_aligned or (not rows and aligned == cells)
        row = (text[: cells[0][1]] if cells else text).strip()
        while row in rows:
            row += "'"
        rows[row] = None
        figures += [
            Figure(name, row, cell[0], cursor.number)
            for name, cell in zip(names, cells, strict=True)
        ]
        cursor.place += 1
    return list(rows), figures


def _without_stars(text: str) -> str:
    before, _, last = text.rpartition(" ")
    return before.rstrip() if last in _STARS else text


def _trailing_cells(text: str) -> list[tuple[str, int, int]]:
    """The numbers that end a row, each with its start and its last column. A name comes first."""
    cells, edge = [], len(text)
    first = len(text) - len(text.lstrip())
    for found in reversed(list(_CELL.finditer(text))):
        if found.start() == first or text[found.end() : edge].strip():
            break
        edge = found.start()
        cells.append((found.group(), edge, found.end()))
    extra = text_width(text) - len(text)  # wide letters are in the name, before every cell
    return [(cell, start, end + extra) for cell, start, end in reversed(cells)]


def _skip_stars(cursor: Cursor, rows: list[str]) -> None:
    """Pass a column of stars that wrapped by itself, and their legend."""
    following = cursor.lines[cursor.place : cursor.place + len(rows) + 1]
    if [_without_stars(line.text).strip() for line in following] == ["", *rows]:
        cursor.place += len(following)
    while cursor.text and _LEGEND.fullmatch(cursor.text.strip()):
        cursor.place += 1


def read_vector(cursor: Cursor, column: str) -> list[Figure]:
    """A named vector: lines of names, each above a line of their values."""
    start = cursor.place
    cursor.skip_blanks()
    figures: dict[str, Figure] = {}
    while cursor.text and cursor.place + 1 < len(cursor.lines):
        number, values = cursor.lines[cursor.place + 1]
        cells = list(_CELL.finditer(values))
        names = cursor.text.split()
        if len(names) != len(cells):
            names = _cut(cursor.text, [cell.end() for cell in cells])
        if not names or not all(names) or _CELL.sub("", values).strip():
            break
        if figures and names[0] == "(Intercept)":
            break  # the next vector
        for name, cell in zip(names, cells, strict=True):
            while name in figures:
                name += "'"
            figures[name] = Figure(column, name, cell.group(), number)
        cursor.place += 2
    if not figures:
        cursor.place = start
    return list(figures.values())


def _cut(text: str, ends: Sequence[int]) -> list[str]:
    """The right-aligned texts that end at these columns, or none if the line runs past them."""
    if not ends or text_width(text) != ends[-1]:
        return []
    parts: list[list[str]] = [[] for _ in ends]
    part = width = 0
    for char in text:
        width += text_width(char)
        while width > ends[part]:
            part += 1
        parts[part].append(char)
    return ["".join(chars).strip() for chars in parts]
