"""Find the header of a text file or a sheet: the first row, unless that plainly cannot be it."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from featreport.core.errors import FeatreportError, listing
from featreport.data.readers.settings import NOT_AVAILABLE, Settings, option

_JUDGED_COLUMNS = 100
is_number = re.compile(r"[-+−]?[$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?").fullmatch


class Layout(NamedTuple):
    start: int  # the position of the header, or of the first row if there is no header
    width: int  # cells in a row of data
    agreeing: int  # sampled rows that fit this layout
    numeric_share: float  # of the sampled cells
    named: bool  # whether the row at `start` looks like names
    complete: bool  # whether it names every column but the first
    typed: bool  # whether any column of numbers tells names from data
    rival: int | None  # a later row with words above every column of numbers


def find_layout(rows: list[list[str]], settings: Settings) -> Layout:
    """The layout of rows of stripped cells."""
    left_out = {*range(settings.skip or 0), *(number - 1 for number in settings.drop_rows)}
    filled = [i for i, row in enumerate(rows) if i not in left_out and any(row)]
    if not filled:
        after = f" after the first {settings.skip:,}" if settings.skip else ""
        raise FeatreportError(f"The table has no rows{after}.")
    plural = (i for i in filled if len(rows[i]) - rows[i].count("") > 1)
    tabular = [i for i in plural if not rows[i][0].startswith("# ")] or filled  # no titles
    later = tabular[len(tabular) // 2 :]
    widths = Counter(len(rows[i]) for i in tabular)
    width = max((len(rows[i]) for i in later), key=lambda size: (widths[size], size))
    body = [rows[i][:_JUDGED_COLUMNS] for i in later if len(rows[i]) == width]
    columns = [[c for c in column if c not in ("", "NA")] for column in zip(*body, strict=True)]
    numbers = [sum(bool(is_number(cell)) for cell in column) for column in columns]
    numeric = {j for j, column in enumerate(columns) if 2 * numbers[j] > len(column)}
    used = [j for j, column in enumerate(columns) if column]
    # Row names have no name of their own, so the first column says nothing about the header.
    headed = set(used[1:] or used)
    measured = numeric & headed or numeric

    def cells(i: int) -> dict[int, str]:
        shift = len(rows[i]) == width - 1
        return {j + shift: cell for j, cell in enumerate(rows[i][:_JUDGED_COLUMNS]) if cell}

    def words(i: int) -> set[int]:
        texts = ((j, c) for j, c in cells(i).items() if re.search(r"[^\W\d]", c))
        present = ((j, c) for j, c in texts if not re.match(NOT_AVAILABLE, c))
        return {j for j, c in present if not is_number(c) and c not in settings.na_values}

    def is_data(i: int) -> bool:
        figures = (cell for j, cell in cells(i).items() if j in numeric)
        return len(rows[i]) == width and any(map(is_number, figures)) and not words(i) & numeric

    def is_full(i: int) -> bool:
        return len(rows[i]) != width - 1 and headed <= cells(i).keys() and i in tabular

    def may_be_header(i: int) -> bool:
        row = rows[i]
        if width > 1 and row[0] and not any(row[1:]):  # a title, or one name beside row names
            return (width, len(row)) == (2, 1) and bool(numeric or " " not in row[0])
        fits = (not any(row[width:]) or not numeric) and len(row) > max(used, default=0) - 1
        return fits and 2 * len(headed & cells(i).keys()) >= len(headed)

    first_data = next(filter(is_data, filled), len(rows))
    candidates = [i for i in filled if i <= first_data and may_be_header(i)]
    rivals = [i for i in candidates if numeric and measured <= words(i)]
    start = filled[0] if settings.skip is not None else (candidates or filled)[0]
    if settings.skip is None and settings.header is False:
        start = next(i for i in tabular if len(rows[i]) >= width - 1)
    elif settings.skip is None and not is_full(start):
        # A row that lacks names gives way to one that has them all, as a subtitle does.
        start = next(filter(is_full, rivals), start)
    return Layout(
        start=start,
        width=width,
        agreeing=sum(len(rows[i]) == width for i in filled if i >= start),
        numeric_share=sum(numbers) / max(1, sum(map(len, columns))),
        named=not is_data(start) and bool(words(start)),
        complete=headed <= cells(start).keys(),
        typed=bool(numeric),
        rival=next((i for i in rivals if i > start and len(numeric) > 1), None),
    )


def check_header(rows: list[list[str]], layout: Layout, settings: Settings, quoted: bool) -> None:
    """Ask if the header could be a row of data, or the row below it could be no data."""
    names = rows[layout.start]
    if settings.header is None and layout.typed and not (layout.named or quoted or _series(names)):
        raise FeatreportError(
            f"Row {layout.start + 1} ({listing(names, 4)}) looks like data, not column names. "
            f"If the table has no header, give {option('header', False)}; "
            f"if these are its names, {option('header', True)}."
        )
    if (i := layout.rival) and not (settings.keep_rows or settings.text):
        raise FeatreportError(
            f"Row {i + 1} ({listing(filter(None, rows[i]), 4)}) has words above the numbers. If "
            f"they are units, give {option('drop_rows', i + 1)}; if they are the names, "
            f"{option('skip', i)}; if they mean missing, give them as in "
            f"{option('na_values', next(filter(None, rows[i][::-1])))}."
        )


def _series(names: list[str]) -> bool:
    """Whether numeric names run as years, wavelengths or pandas' default names do."""
    values = np.array([float(name) for name in names if re.fullmatch(r"\d+(\.\d+)?", name)])
    if not names[0] and values.tolist() == list(range(len(names) - 1)):
        return True
    if not len(steps := np.diff(values)) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    even = len(steps) >= 9 and np.ptp(steps) < 0.1 * min(abs(steps)) and min(values) >= 100
    return bool(even or (np.isin(values, range(1900, 2101)).all() and len(values) < len(names)))
