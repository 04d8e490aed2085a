"""Rows that are not data: empty ones, footnotes, and those whose figures sum up other rows."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, listing, warn
from featreport.data.readers.settings import Settings, option, shown
from featreport.data.readers.text.cells import matching, trimmed

_KEEP = option("keep_rows", True)
# A label says which rows to test. It proves nothing.
_LABEL = (
    r"(?i)\b((sub)?totals?|sums?|summe|gesamt|all|overall|means?|averages?|avg|sd|st\.?d\w*"
    r"|medians?|min(imum)?|max(imum)?|count)\b|^n$"
)
_SURE = 4  # additions that must come out right for chance to be no explanation


def first_note(tail: Iterable[str]) -> int | None:
    """Where notes start among the last rows, which have nothing beyond their first cell."""
    after_gap = False
    for i, cell in enumerate(tail):
        after_gap = after_gap or not cell
        marked = re.match(r"[#*] |(source|note)s?:|\(\d+ rows?\b", cell, re.IGNORECASE)
        if marked or (after_gap and re.search(r"[^\W\d]{2}.* ", cell)):
            return i
    return None


def data_rows(columns: list[pa.ChunkedArray], rows: np.ndarray, settings: Settings) -> np.ndarray:
    """The positions of the rows that are not empty, footnotes, or in `drop_rows`."""
    bare = np.arange(len(rows))  # rows that have nothing beyond the first column
    for cells in columns[1:]:
        if len(bare):
            rest = cells if len(bare) == len(cells) else cells.take(bare)
            bare = bare[trimmed(rest).is_null().to_numpy()]
    filled = np.ones(len(rows), bool)
    filled[bare] = False
    end = np.flatnonzero(filled)[-1] + 1 if filled.any() else len(filled)
    filled[bare] = trimmed(columns[0].take(bare)).is_valid().to_numpy()
    filled &= ~np.isin(rows, settings.drop_rows)
    tail = np.where(filled[end:], columns[0][end:].to_numpy(), "").tolist()
    if (note := first_note(tail)) is not None and not settings.keep_rows:
        where = f"row {rows[end + note]:,}, {shown(tail[note])}"
        warn(f"The table was read as far as the note in {where}. To read on, give {_KEEP}.")
        filled[end + note :] = False
    return np.flatnonzero(filled)


def summary_rows(
    texts: list[pa.ChunkedArray], numbers: list[np.ndarray], rows: np.ndarray
) -> list[int]:
    """The positions of rows whose figures, in every numeric column, sum up other rows."""
    labelled: dict[int, str] = {}
    for cells in texts:
        mask = pc.is_in(cells, (distinct := cells.unique()).filter(matching(distinct, _LABEL)))
        labelled |= zip(np.flatnonzero(mask).tolist(), cells.filter(mask).to_pylist(), strict=True)
    is_data, start, last = np.ones(len(rows), bool), 0, len(rows) - 1
    # A label that is a level in one row is so in all, and so its rows are judged together.
    trials: dict[str | int, list[tuple[int, float, int, int]]] = {}
    for i in sorted({0, last, *labelled}) if numbers and last > 1 else ():
        earlier = trials.setdefault(labelled.get(i, i), [])
        if not earlier or earlier[-1][1] == 1:
            # A subtotal covers the rows since the one before, and a total on top those below it.
            spans = [slice(j, i) for j in {start, 0}] if i else [slice(1, None)]
            hinted = i in labelled
            share, sums, means = max(_agreement(numbers, i, s, is_data, hinted) for s in spans)
            earlier.append((i, share, sums, means))
            if (share == 1 and hinted) or sums >= _SURE:
                is_data[i], start = False, i + 1
    proved: list[int] = []
    for results in trials.values():
        found, shares, totals, averages = zip(*results, strict=True)
        # Summaries within a table come with one at its end; a lone match there is chance.
        hinted = found[0] in labelled and not (found[0] and is_data[last])
        sums, signs = sum(totals), sum(totals + averages)
        enough = sums >= _SURE or (hinted and (signs > 1 or found[0] - 1 in proved))
        partly = sums >= _SURE and (hinted or shares[0] >= 0.5)
        if min(shares) == 1 and enough:
            proved += found
        elif partly or (min(shares) == 1 and hinted and signs):
            row = int(rows[found[0]])
            raise FeatreportError(
                f"Row {row:,} may sum up other rows, though its figures do not prove it. To leave "
                f"it out, give {option('drop_rows', row)}; if it is data, {_KEEP}."
            )
    if proved:
        named = listing(f"{rows[i]:,}" for i in sorted(proved))
        warn(f"Left out for summing up other rows: row {named}. To keep all, give {_KEEP}.")
    return proved


@np.errstate(all="ignore")  # huge figures overflow, and so prove nothing
def _agreement(
    numbers: list[np.ndarray], row: int, span: slice, is_data: np.ndarray, label: bool
) -> tuple[float, int, int]:
    """The share of the row's figures that sum up the span, and the evidence against chance.

    That is the additions that its totals hold, and the count of its means and deviations.
    """
    agreeing, sums, others = [], 0, 0
    only_sums = not label and is_data[span].all()
    for column in numbers:
        figure = float(column[row])
        if only_sums and 0.2 * abs(figure) < abs(column[span].sum() - figure) < np.inf:
            agreeing.append(False)  # as nearly always: no rounding could explain the gap
            continue
        usable = is_data[span] & np.isfinite(column[span])
        parts = column[span] if usable.all() else column[span][usable]
        if not np.isfinite(figure) or not len(parts):
            continue
        # A figure may be rounded, and a total may be that of unrounded parts.
        decimals = len(np.format_float_positional(figure).partition(".")[2])
        slack = min(0.5 * 10.0**-decimals, abs(figure) * (0.1 if decimals else 0.005))
        slack += 1e-9 * abs(figure)
        if abs(parts.sum() - figure) <= slack * (len(parts) ** 0.5 if label else 1):
            agreeing.append(True)
            sums += int((parts != 0).sum()) - 1 if abs(figure) > abs(parts).max() else 0
        elif label and len(parts) > 1:
            moments = min(abs(figure - x) for x in (parts.mean(), parts.std(ddof=1))) <= slack
            others += bool(moments and np.ptp(parts))
            agreeing.append(moments or figure in (*np.quantile(parts, [0, 0.5, 1]), len(parts)))
        else:
            agreeing.append(False)
    return float(np.mean(agreeing or 0)), sums, others
