"""Dates as people write them, and which of day, month and year comes first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.data.readers.settings import DATE_ORDERS, Settings, option
from featreport.data.readers.text.cells import HEAD, MANY, Column, matching

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {s: i for i, name in enumerate(_NAMES.split(), 1) for s in (name, name[:3], name[:4])}
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_TIME = r"(?:(?:T|,? +)(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR = r"(?:\d{4}|\d\d)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# A two-digit year counts only where the cell could hardly be a code or a version number.
_NUMERIC = rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
DATE = (
    rf"(?i)^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_NUMERIC}"
    rf"|{_DAY}\.?[- /]?{_MONTH}\.?,?[- /]?{_YEAR}|{_MONTH}\.? {_DAY},? \d{{4}}){_TIME}$"
)
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$"
MIDNIGHT = r"^.{10}([T ]00:00(:00(\.0+)?)?(Z|[+-]\d\d:?\d\d)?)?$"
DURATION = r"^-?\d{1,5} days \+?\d\d:\d\d:\d\d(\.\d+)?$"  # as pandas writes it


def iso_times(cells: pa.ChunkedArray) -> np.ndarray | None:
    """The usual case, which Arrow reads: all are ISO dates, and all or none have a zone."""
    if all(pc.all(matching(part, _ISO)).as_py() for part in (cells[:HEAD], cells)):
        cells = _as_days(cells)
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                cells[:HEAD].cast(kind := pa.timestamp("us", zone))  # a long column is slow to fail
                return np.asarray(cells.cast(kind).cast(pa.timestamp("us")))
    return None


def _as_days[Cells: (pa.Array, pa.ChunkedArray)](cells: Cells) -> Cells:
    """Midnights are days, which a change to UTC would turn into times."""
    are_days = all(pc.all(matching(part, MIDNIGHT)).as_py() for part in (cells[:HEAD], cells))
    return pc.utf8_slice_codeunits(cells, 0, 10) if are_days else cells


def date_traits(cells: pa.Array, settings: Settings) -> list[np.ndarray]:
    """All that the rules ask of each cell's value: in each order, is it a time, and which?"""
    is_date, is_duration = (np.asarray(matching(cells, each)) for each in (DATE, DURATION))
    readings = np.full((len(DATE_ORDERS), len(cells)), np.datetime64("NaT", "us"))
    if is_date.any():
        readings[:, is_date] = [*_readings(cells.filter(is_date), DATE_ORDERS, settings).values()]
    is_span = is_duration.copy()
    is_span[is_duration] = ~np.isnat(_durations(cells.filter(is_duration)))
    alike = (first == second for first, second in combinations(readings, 2))
    return [
        *np.isnat(readings),
        *_is_ahead(readings),
        *alike,
        is_span,
        np.asarray(matching(cells, MIDNIGHT)),
    ]


def _durations(cells: pa.Array) -> np.ndarray:
    return pd.to_timedelta(cells.to_pylist(), errors="coerce").as_unit("us").to_numpy()


def _readings(cells: pa.Array, orders: Iterable[str], settings: Settings) -> dict[str, np.ndarray]:
    texts, years_from = cells.to_pylist(), settings.years_from or 1969  # as R's %y has it
    if pc.all(matching(cells, _ISO)).as_py():
        return dict.fromkeys(orders, _moments(texts))
    return {each: _moments([_iso(text, each, years_from) for text in texts]) for each in orders}


def _is_ahead(moments: np.ndarray) -> np.ndarray:
    return np.asarray(moments > np.datetime64("today") + np.timedelta64(366, "D"))


def as_times(column: Column, distinct: pa.Array, settings: Settings) -> np.ndarray | None:
    """The column as durations, or as dates (in UTC where it names a zone); or None."""
    for kind, pattern in (("dates", DATE), ("durations", DURATION)):
        count = pc.sum(fits := matching(distinct, pattern)).as_py()
        if min(count, MANY) <= len(distinct) - count:
            continue
        if not pc.all(fits).as_py():
            raise column.stray_question(distinct.filter(pc.invert(fits)), kind)
        if kind == "durations":
            times = _durations(distinct)
        elif pc.all(matching(distinct, _ISO)).as_py():
            times = _moments(_as_days(distinct).to_pylist())
        else:
            times = _in_order(column, distinct, settings)
        if np.isnat(times).any():
            raise column.stray_question(distinct.filter(np.isnat(times)), kind)
        positions = pc.index_in(column.cells, distinct).fill_null(len(distinct)).to_numpy()
        return np.append(times, np.array("NaT", times.dtype))[positions]
    return None


def _in_order(column: Column, distinct: pa.Array, settings: Settings) -> np.ndarray:
    """The dates under the one order that fits them all, or else under that which fits most."""
    orders = [settings.dates] if settings.dates else list(DATE_ORDERS)
    readings = _readings(distinct, orders, settings)
    valid = [order for order in orders if not np.isnat(readings[order]).any()]
    if {"dmy", "mdy"} <= {*valid} and pc.all(matching(distinct, r"^\d+\.|^\d{4}")).as_py():
        valid.remove("mdy")  # Nobody puts the month first between points.
    for first, second in combinations(valid, 2):
        if len(doubtful := distinct.filter(readings[first] != readings[second])):
            choices = "; or ".join(f"{option('dates', o)} for {DATE_ORDERS[o]}" for o in valid)
            rest = f", which can be read in more than one way. Give {choices}."
            raise column.question(pc.is_in(column.cells, doubtful), rest)
    moments = min(
        (readings[each] for each in valid or orders), key=lambda x: np.isnat(x[:MANY]).sum()
    )
    ahead = distinct.filter(_is_ahead(moments))
    if len(ahead := ahead.filter(pc.invert(matching(ahead, r"\d{4}")))) and not settings.years_from:
        raise column.question(
            pc.is_in(column.cells, ahead),
            ", which the usual century puts years ahead. Give the earliest year that two digits "
            f"may mean, as in {option('years_from', 1930)}.",
        )
    return moments


def _iso(text: str, order: str, years_from: int) -> str:
    match = re.match(DATE, text)
    assert match
    date, hour, minute, second, half, zone = match.groups()
    parts = re.findall(rf"\d+|{_MONTH}", date.lower())
    numeric = "".join(parts).isdigit()
    if re.match(r"\d{4}", date) or (order == "ymd" and numeric and len(parts[0] + parts[2]) == 4):
        year, month, day = parts
    elif parts[0].isalpha() or (order == "mdy" and numeric):
        month, day, year = parts
    elif order == "ymd" and numeric:
        return "NaT"
    else:
        day, month, year = parts
    year = str(years_from + (int(year) - years_from) % 100) if len(year) == 2 else year
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    offset = zone if zone and zone[0] in "+-" else ""
    clock = f"{hours:02}:{minute or '00'}{second or ':00'}{offset}"
    return f"{year}-{_MONTHS.get(month) or int(month):02}-{int(day):02}T{clock}"


def _moments(texts: list[str]) -> np.ndarray:
    parsed = pd.to_datetime(np.array(texts, object), format="ISO8601", errors="coerce", utc=True)
    return parsed.tz_localize(None).as_unit("us").to_numpy()
