"""Find the header among the first rows of a text file or a sheet."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from featreport.core.errors import FeatreportError, listing, warn
from featreport.data.readers.settings import Settings, option

SAMPLE_ROWS = 200
_JUDGED_COLUMNS = 100
_NUMBER = re.compile(r"[-+−]?[$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?")
_LETTER = re.compile(r"[^\W\d]")


@dataclass(frozen=True)
class Layout:
    start: int  # the position of the header, or of the first row if there is no header
    width: int  # cells in a row of data
    agreeing: int  # sampled rows that fit this layout
    numeric_share: float  # of the sampled cells
    named: bool  # whether the row at `start` looks like names
    complete: bool  # whether it names every column but the first
    typed: bool  # whether any column of numbers tells names from data


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_tabular(row: list[str]) -> bool:
    """Whether a row may belong to a table of several columns, unlike a title or comment."""
    return len(row) - row.count("") > 1 and not _is_comment(row)


def _is_comment(row: list[str]) -> bool:
    return row[0].partition(" ")[0] == "#"


def _is_word(cell: str) -> bool:
    return cell != "NA" and not is_number(cell) and _LETTER.search(cell) is not None


def find_layout(rows: list[list[str]], settings: Settings) -> Layout:
    """The layout of rows of stripped cells. Titles and notes above the header are passed over."""
    filled = [i for i, row in enumerate(rows) if i >= (settings.skip or 0) and any(row)]
    if not filled:
        after = f" after the first {settings.skip:,}" if settings.skip else ""
        raise FeatreportError(f"The table has no rows{after}.")
    tabular = [i for i in filled if is_tabular(rows[i])] or filled
    later = tabular[len(tabular) // 2 :]
    widths = Counter(len(rows[i]) for i in tabular)
    width = max((len(rows[i]) for i in later), key=lambda size: (widths[size], size))
    body = [rows[i][:_JUDGED_COLUMNS] for i in later if len(rows[i]) == width]
    columns = [[c for c in column if c not in ("", "NA")] for column in zip(*body, strict=True)]
    numbers = [sum(map(is_number, column)) for column in columns]
    numeric = [j for j, column in enumerate(columns) if 2 * numbers[j] > len(column)]
    used = [j for j, column in enumerate(columns) if column]
    # Row names have no name of their own, so the first column says nothing about the header.
    headed = used[1:] or used

    def is_data(row: list[str]) -> bool:
        cells = [row[j] for j in numeric] if len(row) == width else []
        return any(map(is_number, cells)) and not any(map(_is_word, cells))

    def words(row: list[str], among: list[int]) -> int:
        row = [""] * (len(row) == width - 1) + row
        return sum(
            j < len(row) and (_is_word(row[j]) or (j not in numeric and is_number(row[j])))
            for j in among
        )

    def coverage(row: list[str]) -> float:
        if width > 1 and sum(map(bool, row)) == 1 and row[0]:
            # A lone cell is a title, or at best the one name beside row names.
            return 0.5 if (width, len(row)) == (2, 1) else 0
        return words(row, headed)

    def may_be_header(row: list[str]) -> bool:
        # Most names may be numbers, as in "octane, 900, 902".
        numbered = len(row) == width and all(row[j] for j in used) and words(row, numeric) > 0
        return numbered or 2 * coverage(row) >= max(len(headed), 1)

    def merit(i: int) -> tuple[bool, bool, int, float, bool, int]:
        row = rows[i]
        fits = len(row) >= width - 1 and not any(row[width:])
        # A blank row often parts a title from the header.
        blanks_above = i - filled.index(i)
        full = len(row) == width and not is_number(row[0])
        # A row of data with its numbers missing has words too, but not above numbers.
        over_numbers = words(row, [j for j in numeric if j] or numeric)
        return not _is_comment(row), fits, over_numbers, coverage(row), full, blanks_above

    first_data = next((i for i in filled if is_data(rows[i])), None)
    above = [i for i in filled if first_data is None or i < first_data]
    plausible = [i for i in above if may_be_header(rows[i])]
    if settings.skip is not None:
        start = filled[0]
    elif settings.header is False:
        start = next(i for i in tabular if len(rows[i]) >= width - 1 or i == first_data)
    elif first_data is None:
        start = next((i for i in plausible if all(merit(i)[:2])), filled[0])
    elif not plausible:
        start = first_data
    else:
        start = max(plausible, key=merit)
    return Layout(
        start=start,
        width=width,
        agreeing=sum(len(rows[i]) == width for i in filled if i >= start),
        numeric_share=sum(numbers) / max(1, sum(map(len, columns))),
        named=not is_data(rows[start]) and any(map(_is_word, rows[start])),
        complete=coverage(rows[start]) == len(headed),
        typed=bool(numeric),
    )


def check_header(rows: list[list[str]], layout: Layout, settings: Settings, quoted: bool) -> None:
    """Refuse a header that could be a row of data, since that row would be lost."""
    names = rows[layout.start]
    if settings.header is None and layout.typed and not (layout.named or quoted or _series(names)):
        raise FeatreportError(
            f"Row {layout.start + 1} ({listing(names, 4)}) looks like data, not column names. "
            f"If the table has no header, give {option('header', False)}; "
            f"if these are its names, {option('header', True)}."
        )
    passed = [i for i in range(layout.start) if sum(map(bool, rows[i])) > 1]
    if passed and not layout.typed and settings.skip is None:
        warn(
            f"Row {layout.start + 1} was taken as the header. "
            f"If row {passed[0] + 1} is the header, give {option('skip', passed[0])}."
        )


def _series(names: list[str]) -> bool:
    """Whether numeric names run as years, wavelengths or pandas' default names do."""
    values = [float(name) for name in names if re.fullmatch(r"\d+(\.\d+)?", name)]
    steps = [after - before for before, after in pairwise(values)]
    if not names[0] and values == list(range(len(names) - 1)):
        return True
    if not steps or not (min(steps) > 0 or max(steps) < 0):
        return False
    years = all(value.is_integer() and 1900 <= value <= 2100 for value in values)
    even = len(steps) >= 9 and max(map(abs, steps)) < 1.1 * min(map(abs, steps))
    return (years and len(values) < len(names)) or (even and min(values) >= 100)
