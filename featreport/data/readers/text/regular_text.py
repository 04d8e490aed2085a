"""Arrow's fast parser, for text in which every line is one full row."""

import re
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import blanked

# A decimal mark that cannot be grouping thousands.
_SURE_FLOAT = re.compile(r"-?(?:0([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))")
_PROBED_ROWS = 20
_EMPTY = pa.scalar("")


def sure_floats(
    rows: list[list[str]], width: int, row_names: bool, settings: Settings
) -> tuple[set[int], str]:
    """The columns whose first cells prove a decimal mark, and that mark.

    Arrow can parse these as floats at once, which halves the time and memory of a large file.
    """
    by_mark: dict[str, set[int]] = {".": set(), ",": set()}
    if not (settings.na_values or settings.text):
        full = (row for row in rows[:_PROBED_ROWS] if len(row) == width)
        for j, cells in enumerate(zip(*full, strict=True)):
            match = next(filter(None, map(_SURE_FLOAT.fullmatch, cells)), None)
            if match and (j or not row_names):
                by_mark[match[1] or match[2]].add(j)
    mark = settings.decimal or max(by_mark, key=lambda each: len(by_mark[each]))
    return by_mark[mark], mark


def regular_columns(
    content: bytes, offset: int, sep: str, width: int, floats: set[int], decimal: str
) -> list[pa.ChunkedArray] | None:
    """The columns from `offset` on, or None if anything calls for a closer look."""
    quotes = b'"' in content
    if sep == " " and (b"\t" in content or b"' " in content or b" '" in content):
        return None
    # Arrow takes a quote that follows a space for text.
    if sep != " " and quotes and re.search(f' "(?<![^{re.escape(sep)} \n] ")'.encode(), content):
        return None
    end = len(content)
    while end > offset and content[end - 1] in b"\r\n":
        end -= 1
    types = {str(j): pa.float64() if j in floats else pa.string() for j in range(width)}
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[offset:end]),
            csv.ReadOptions(column_names=list(types), block_size=max(1 << 22, 4000 * width)),
            csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                null_values=["NA"] if sep == " " else ["", "NA"],
                strings_can_be_null=False,
                decimal_point=decimal,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if quotes and table.num_rows != content.count(b"\n", offset, end) + 1:
        return None
    columns = [
        cells if j in floats else blanked(cells, pc.equal(cells, _EMPTY))
        for j, cells in enumerate(table.columns)
    ]
    # A run of spaces is one separator, where Arrow sees empty cells.
    if sep == " " and any(columns[j].null_count for j in range(width) if j not in floats):
        return None
    # Only the text tells an empty row or a footnote from a row of NAs.
    gappy = floats and all(columns[j].null_count for j in floats)
    if gappy and pc.any(reduce(pc.and_, (columns[j].is_null() for j in floats))).as_py():
        return None
    return columns
