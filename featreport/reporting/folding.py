"""Keeping a page short and small however large the result: show the top, and fold the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from html import escape
from itertools import accumulate

from featreport.core.errors import counted
from featreport.reporting.content import Block, Code, Fold, Paragraph, Tabulation

LONGEST_LABEL = 100
LONGEST_FORMULA = 300
_TABLE_BYTES, _PRINTOUT_BYTES = 220_000, 120_000
_BYTES_PER_CELL = 16  # of markup
_LONGEST_LINE = 300
_MOST_WARNINGS = 4


def page_bytes(text: str) -> int:
    return len(escape(text).encode(errors="replace"))


def shorten(text: str, most: int = LONGEST_LABEL) -> str:
    """Cut from the middle, because long names tend to differ at their ends."""
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def shorten_sum(text: str, most: int = LONGEST_FORMULA, joint: str = " + ") -> str:
    """A formula or a list, cut between its terms."""
    if len(text) <= most:
        return text
    terms = [shorten(term, min(most, LONGEST_LABEL)) for term in text.split(joint)]
    ends = accumulate(len(term) + len(joint) for term in terms)
    kept = max(1, sum(end <= most for end in ends))
    kept += kept == len(terms) - 1  # the last term is no longer than a note of it
    tail = [f"… ({len(terms) - kept:,} more)"] if kept < len(terms) else []
    return joint.join(terms[:kept] + tail)


def folded_table(
    whole: Tabulation, top: int = 20, noun: str = "row", *, share: float = 1
) -> list[Block]:
    """The first `top` entries and any rows beneath a rule; then a fold with as many more as fit.

    `share` is this table's part of the bytes that one table may take.
    """
    rows = [tuple(shorten(cell, LONGEST_FORMULA) for cell in row) for row in whole.table.rows]
    body = next((i for i, style in whole.styles.items() if style == "ruled"), len(rows))
    starts = [i for i in range(body) if whole.styles.get(i) not in ("beneath", "level")]

    def some(positions: Sequence[int]) -> Tabulation:
        styles = {
            new: whole.styles[old] for new, old in enumerate(positions) if old in whole.styles
        }
        table = replace(whole.table, rows=tuple(rows[i] for i in positions))
        return replace(whole, table=table, styles=styles)

    if len(starts) <= top * 1.25:  # a fold of a few rows saves nothing
        return [some(range(len(rows)))]
    first = starts[top]
    sizes = list(
        accumulate(sum(page_bytes(c) + _BYTES_PER_CELL for c in row) for row in rows[first:body])
    )
    ends = [*starts[top + 1 :], body]
    ends = [end for end in ends if sizes[end - first - 1] <= _TABLE_BYTES * share]
    rest: list[Block] = [replace(some(range(first, ends[-1])), note="")] if ends else []
    if left := len(starts) - top - len(ends):
        rest.append(left_out(counted(left, f"further {noun}")))
    return [
        some([*range(first), *range(body, len(rows))]),
        Fold(counted(len(starts) - top, f"more {noun}"), tuple(rest), is_overflow=True),
    ]


def left_out(what: str) -> Paragraph:
    text = f"Left out to keep this file small: {what}. The JSON report has all but lists of IDs."
    return Paragraph(text, "aside")


def printout(text: str, share: float = 1) -> Code:
    """R's print-out, less its middle if it is very long."""
    lines = [shorten(line, _LONGEST_LINE) for line in text.strip("\n").splitlines()]
    room = max(40, int(len(lines) * share * _PRINTOUT_BYTES / (sum(map(page_bytes, lines)) + 1)))
    if len(lines) > room:
        lines = [*lines[: room - 15], f"[… {len(lines) - room + 1:,} lines left out]", *lines[-14:]]
    return Code("\n".join(lines))


def warning_blocks(messages: Iterable[str]) -> list[Block]:
    warnings = [Paragraph(shorten(text, 900), "warning") for text in dict.fromkeys(messages)]
    if len(warnings) <= _MOST_WARNINGS:
        return list(warnings)
    rest = tuple(warnings[_MOST_WARNINGS - 1 :])
    return [*warnings[: _MOST_WARNINGS - 1], Fold(f"{len(rest):,} more warnings", rest)]
