"""Dates as people write them, and which of day, month and year comes first."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.data.readers.settings import DATE_ORDERS, Settings, option
from featreport.data.readers.text.cells import Column, matching

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {s: i for i, name in enumerate(_NAMES.split(), 1) for s in (name, name[:3], name[:4])}
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_TIME = r"(?:(?:T|,? +)(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)? ?([ap]m)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?"
_YEAR = r"(?:\d{4}|\d\d)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# A two-digit year counts only where the cell could hardly be a code or a version number.
_NUMERIC = rf"\d\d?/\d\d?/{_YEAR}|\d\d?-\d\d?-\d{{4}}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
_DATE = (
    rf"(?i)^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_NUMERIC}"
    rf"|{_DAY}\.?[- /]?{_MONTH}\.?,?[- /]?{_YEAR}|{_MONTH}\.? {_DAY},? \d{{4}}){_TIME}$"
)
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$"
_DURATION = r"^-?\d{1,5} days \+?\d\d:\d\d:\d\d(\.\d+)?$"  # as pandas writes it


def as_times(column: Column, distinct: pa.Array, settings: Settings) -> np.ndarray | None:
    """The column as durations, or as dates (in UTC where it names a zone); or None."""
    for kind, pattern in (("dates", _DATE), ("durations", _DURATION)):
        if 2 * pc.sum(fits := matching(distinct, pattern)).as_py() <= len(distinct):
            continue
        if not pc.all(fits).as_py():
            raise column.stray_question(distinct.filter(pc.invert(fits)), kind)
        if kind == "durations":
            times = pd.to_timedelta(distinct.to_pylist(), errors="coerce").as_unit("us").to_numpy()
        elif pc.all(matching(distinct, _ISO)).as_py():
            times = _moments(distinct.to_pylist())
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
    texts, years_from = distinct.to_pylist(), settings.years_from or 1969  # as R's %y has it
    readings = {each: _moments([_iso(text, each, years_from) for text in texts]) for each in orders}
    valid = [order for order in orders if not np.isnat(readings[order]).any()]
    if {"dmy", "mdy"} <= {*valid} and pc.all(matching(distinct, r"^\d+\.|^\d{4}")).as_py():
        valid.remove("mdy")  # Nobody puts the month first between points.
    for first, second in combinations(valid, 2):
        if len(doubtful := distinct.filter(readings[first] != readings[second])):
            choices = "; or ".join(f"{option('dates', o)} for {DATE_ORDERS[o]}" for o in valid)
            rest = f", which can be read in more than one way. Give {choices}."
            raise column.question(pc.is_in(column.cells, doubtful), rest)
    moments = min((readings[order] for order in valid or orders), key=lambda x: np.isnat(x).sum())
    ahead = distinct.filter(moments > np.datetime64("today") + np.timedelta64(366, "D"))
    if len(ahead := ahead.filter(pc.invert(matching(ahead, r"\d{4}")))) and not settings.years_from:
        raise column.question(
            pc.is_in(column.cells, ahead),
            ", which the usual century puts years ahead. Give the earliest year that two digits "
            f"may mean, as in {option('years_from', 1930)}.",
        )
    return moments


def _iso(text: str, order: str, years_from: int) -> str:
    match = re.match(_DATE, text)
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
