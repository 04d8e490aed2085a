"""Arrow's fast parser, for text in which every line is one full row."""

import re

import pyarrow as pa
from pyarrow import csv


def regular_columns(text: bytes, start: int, sep: str, width: int) -> list[pa.ChunkedArray] | None:
    """The columns from the byte at `start` on, or None if anything calls for a closer look."""
    quotes = b'"' in text
    if sep == " " and (b"\t" in text or b"' " in text or b" '" in text):
        return None
    # Arrow takes a quote that follows a space for text.
    if sep != " " and quotes and re.search(f' "(?<![^{re.escape(sep)} \n] ")'.encode(), text):
        return None
    types = dict.fromkeys(map(str, range(width)), pa.string())
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:]),
            csv.ReadOptions(column_names=list(types), block_size=max(1 << 22, 4000 * width)),
            csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
        )
    except pa.ArrowInvalid:
        return None
    if quotes and table.num_rows != text.count(b"\n", start) + (not text.endswith(b"\n")):
        return None
    # A run of spaces is one separator, where Arrow sees empty cells.
    return None if sep == " " and any(c.null_count for c in table.columns) else table.columns
