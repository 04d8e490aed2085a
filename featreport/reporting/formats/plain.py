"""A table for the terminal, and for a spreadsheet."""

import csv
import re
from dataclasses import replace
from io import StringIO

from featreport.core.tables import MISSING
from featreport.reporting.content import Tabulation
from featreport.reporting.formats.escaping import one_line

_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")


def as_text(block: Tabulation) -> str:
    rows = []
    for at, (label, *cells) in enumerate(block.table.rows):
        style = block.styles.get(at)
        rows += [("",) * len(block.table.headers)] if style == "ruled" else []
        rows.append((("  " if style == "level" else "") + one_line(label), *cells))
    return str(replace(block.table, rows=tuple(rows)))


def as_csv(block: Tabulation) -> str:
    """A level follows its heading in one cell, where alone "1-5" would become a date."""
    text, heading = StringIO(), ""
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_as_label, block.table.headers))
    for at, (label, *cells) in enumerate(block.table.rows):
        if (style := block.styles.get(at)) == "heading":
            heading = label
        else:
            label = f"{heading}: {label}" if style == "level" else label
            writer.writerow([_as_label(label), *map(_as_figure, cells)])
    writer.writerows(
        [[_as_label(block.note), *[""] * (len(block.table.headers) - 1)]] if block.note else []
    )
    return "\ufeff" + text.getvalue()  # the mark tells Excel that this is UTF-8


def _as_label(text: str) -> str:
    """A spreadsheet would compute what opens with one of these signs."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _as_figure(text: str) -> str:
    if " to " in text and _NUMBER.match(text.replace("Inf", "0")):
        return f"[{text.replace(' to ', ', ')}]"
    if _NUMBER.fullmatch(text):
        return text
    # With stars it is text, and a true minus sign keeps it from being computed.
    is_marked = _NUMBER.fullmatch(text.rstrip("*†"))
    return text.replace("-", "−", 1) if is_marked else "" if text == MISSING else _as_label(text)
