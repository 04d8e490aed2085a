"""Arrow's fast parser, for text in which every row is full."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from featreport.data.readers.text.chunks import count_lines

_PART_BYTES = 2**21  # for each of Arrow's threads


def regular_columns(text: bytes, sep: str, width: int) -> list[pa.ChunkedArray] | None:
    """None if anything calls for a closer look."""
    quotes = b'"' in text
    if sep == " " and (b"\t" in text or b"' " in text or b" '" in text):
        return None
    # Arrow takes a quote that follows a space for text.
    if sep != " " and quotes and re.search(f' "(?<![^{re.escape(sep)} \r\n] ")'.encode(), text):
        return None
    try:
        columns = parsed(text, sep, width, range(width), use_threads=True)
    except pa.ArrowInvalid:
        return None
    if quotes and not _are_closed(text, sep, columns[-1]):
        return None
    # A run of spaces is one separator, where Arrow sees empty cells.
    return None if sep == " " and any(column.null_count for column in columns) else columns


def parsed(
    text: bytes, sep: str, width: int, places: Iterable[int], use_threads: bool = False
) -> list[pa.ChunkedArray]:
    """These columns, as text that is null where empty."""
    types = dict.fromkeys(map(str, places), pa.string())
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(
            column_names=list(map(str, range(width))),
            block_size=max(_PART_BYTES, 4000 * width),
            use_threads=use_threads,
        ),
        csv.ParseOptions(delimiter=sep, ignore_empty_lines=False, newlines_in_values=b'"' in text),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        ),
    )
    return list(table.columns)


def _are_closed(text: bytes, sep: str, last: pa.ChunkedArray) -> bool:
    """Arrow lets a quote that is left open swallow the rows below it."""
    if len(last) == count_lines(text):
        return not (last[-1].as_py() or "").endswith(("\n", "\r"))
    end = rf"\x{ord(sep):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{end}][^{end}]*)?'
    return bool(pc.match_substring_regex(pa.scalar(text), rf"^{cell}(?:[{end}]{cell})*$").as_py())
