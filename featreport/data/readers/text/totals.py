"""Rows whose figures sum up other rows. One pass finds them, in blocks of any size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, listing, warn
from featreport.data.readers.settings import option
from featreport.data.readers.text.cells import matching
from featreport.data.readers.text.margins import KEEP

# A label says which rows to test. It proves nothing.
_LABEL = (
    r"(?i)\b((sub)?totals?|sums?|summe|gesamt|all|overall|means?|averages?|avg|sd|st\.?d\w*"
    r"|medians?|min(imum)?|max(imum)?|count)\b|^n$"
)
_SURE = 4  # additions that must come out right for chance to be no explanation
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class _Moments:
    """Of some rows' finite values, by column."""

    count: Floats
    total: Floats
    squares: Floats  # about the mean
    low: Floats
    high: Floats
    nonzero: Floats

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        count = np.full(len(numbers), numbers.shape[1])
        known: Floats | bool = True
        if not np.isfinite(total := numbers.sum(axis=1)).all():
            known = np.isfinite(numbers)
            numbers, count = np.where(known, numbers, 0), np.sum(known, axis=1)
            total = numbers.sum(axis=1)
        gaps = numbers - (total / np.maximum(count, 1))[:, None]
        gaps = gaps if known is True else gaps * known
        low = numbers.min(axis=1, initial=np.inf, where=known)
        high = numbers.max(axis=1, initial=-np.inf, where=known)
        squares = np.einsum("ij,ij->i", gaps, gaps)  # BLAS would leave its threads spinning
        return cls(count, total, squares, low, high, (numbers != 0).sum(axis=1))

    @property
    def mean(self) -> Floats:
        return np.asarray(self.total / np.maximum(self.count, 1))

    def __add__(self, other: _Moments) -> _Moments:
        count = self.count + other.count
        between = (self.mean - other.mean) ** 2 * self.count * other.count / np.maximum(count, 1)
        return _Moments(
            count,
            self.total + other.total,
            self.squares + other.squares + between,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.nonzero + other.nonzero,
        )


class _Row(NamedTuple):
    position: int
    number: int  # in the file
    label: str | None
    figures: Floats


class _Trial(NamedTuple):
    share: float  # of the row's figures that sum up the span
    sums: int  # the additions that its totals hold
    others: int  # its means and deviations
    position: int
    number: int


class Totals:
    """The rows to try are the first, the last, and those with a label."""

    def __init__(self, width: int) -> None:
        self._none = self._data = self._since = self._below = _Moments.of(np.empty((width, 0)))
        self._count = 0
        self._first: _Row | None = None
        self._last: _Row | None = None  # held back, since more may follow
        # A label that is a level in one row is so in all, and so its rows are judged together.
        self._trials: dict[str | int, list[_Trial]] = {}

    @np.errstate(all="ignore")  # huge figures overflow, and so prove nothing
    def add(self, numbers: list[Floats], texts: Iterable[pa.ChunkedArray], rows: Ints) -> None:
        labels: dict[int, str] = {}
        for cells in texts:
            mask = pc.is_in(cells, (distinct := cells.unique()).filter(matching(distinct, _LABEL)))
            labels |= zip(
                np.flatnonzero(mask).tolist(), cells.filter(mask).to_pylist(), strict=True
            )
        start = 0
        for at in sorted({0, len(rows) - 1, *labels}):
            label = labels.get(at)
            if 0 < at < len(rows) - 1 and self._is_level(label):
                continue
            if self._last:
                self._take(self._last, is_tried=self._last.label is not None)
            for first in range(start, at, step := max(1, _BLOCK_CELLS // len(numbers))):
                part = [column[first : min(first + step, at)] for column in numbers]
                self._absorb(_Moments.of(np.array(part, float)))
            figures = np.array([column[at] for column in numbers], float)
            self._last, start = _Row(self._count + at, int(rows[at]), label, figures), at + 1
        self._count += len(rows)

    def _is_level(self, label: str | None) -> bool:
        return label in self._trials and self._trials[label][-1].share < 1

    def _absorb(self, moments: _Moments) -> None:
        self._data, self._since = self._data + moments, self._since + moments
        self._below += moments

    def _take(self, row: _Row, is_tried: bool) -> bool:
        """Whether it counts as data for the rows below."""
        own = _Moments.of(row.figures[:, None])
        if not row.position:
            self._first, self._data, self._since = row, own, own
            return True
        if is_tried and not self._is_level(row.label):
            # A subtotal covers the rows since the one before.
            trial = max(_agreement(row, span) for span in (self._since, self._data))
            self._trials.setdefault(row.label or row.position, []).append(trial)
            if (trial.share == 1 and row.label) or trial.sums >= _SURE:
                self._since, self._below = self._none, self._below + own
                return False
        self._absorb(own)
        return True

    @np.errstate(all="ignore")
    def rows(self, where: Callable[[int], tuple[int, str]]) -> list[int]:
        """At the end: those that are proved. `where` gives a row's number, and names its file."""
        if self._count < 3 or not (self._first and self._last):
            return []
        ends_in_data = self._take(self._last, is_tried=True)
        top, label = _agreement(self._first, self._below), self._first.label or 0
        alike = self._trials.pop(label, []) if top.share == 1 else []
        self._trials.pop(label, None)
        proved: dict[int, int] = {}
        for key, trials in {label: [top, *alike], **self._trials}.items():
            lead, agrees = trials[0], all(trial.share == 1 for trial in trials)
            # Summaries within a table come with one at its end; a lone match there is chance.
            hinted = isinstance(key, str) and not (lead.position and ends_in_data)
            sums = sum(trial.sums for trial in trials)
            signs = sums + sum(trial.others for trial in trials)
            enough = sums >= _SURE or (hinted and (signs > 1 or lead.position - 1 in proved))
            if agrees and enough:
                proved |= {trial.position: trial.number for trial in trials}
            elif (sums >= _SURE and (hinted or lead.share >= 0.5)) or (agrees and hinted and signs):
                row, file = where(lead.number)
                remedy = "delete it" if file else f"give {option('drop_rows', row)}"
                raise FeatreportError(
                    f"Row {row:,}{file} may sum up other rows, though its figures do not prove it. "
                    f"To leave it out, {remedy}; if it is data, {KEEP}."
                )
        if numbers := sorted(proved.values()):
            named = listing(f"{where(number)[0]:,}" for number in numbers) + where(numbers[0])[1]
            warn(f"Left out for summing up other rows: row {named}. To keep all, give {KEEP}.")
        return numbers


def _agreement(row: _Row, span: _Moments) -> _Trial:
    figures = row.figures
    is_known = np.isfinite(figures) & (span.count > 0)
    # A figure may be rounded, and a total may be that of unrounded parts.
    may_agree = is_known & ((abs(span.total - figures) <= 0.2 * abs(figures)) | bool(row.label))
    decimals = np.zeros(len(figures))
    texts = map(np.format_float_positional, figures[may_agree])
    decimals[may_agree] = [len(text.partition(".")[2]) for text in texts]
    slack = np.minimum(0.5 * 10.0**-decimals, abs(figures) * np.where(decimals, 0.1, 0.005))
    slack += 1e-9 * abs(figures)
    is_sum = may_agree & (
        abs(span.total - figures) <= slack * (span.count**0.5 if row.label else 1)
    )
    is_beyond = abs(figures) > np.maximum(span.high, -span.low)
    sd, is_other = np.sqrt(span.squares / (span.count - 1)), is_known & ~is_sum & (span.count > 1)
    is_moment = np.minimum(abs(figures - span.mean), abs(figures - sd)) <= slack
    is_named = (figures == span.low) | (figures == span.high) | (figures == span.count)
    if "median" in (row.label or "").lower():  # which is never further than this from the mean
        is_named |= abs(figures - span.mean) <= sd
    is_other &= bool(row.label)
    agreeing = (is_sum | (is_other & (is_moment | is_named))).sum()
    return _Trial(
        float(agreeing / max(is_known.sum(), 1)),
        int((span.nonzero - 1)[is_sum & is_beyond].sum()),
        int((is_other & is_moment & (span.high > span.low)).sum()),
        row.position,
        row.number,
    )
