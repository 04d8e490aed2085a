"""Dates as people write them, and which of day and month comes first."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError
from featreport.data.readers.settings import option
from featreport.data.readers.text.cells import Column, matching

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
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


def as_dates(column: Column, distinct: pa.Array, order: str | None) -> np.ndarray | None:
    """The column as datetime64, in UTC where it names a zone; or None if it is not of dates."""
    dated = matching(distinct, _DATE)
    if not pc.all(dated).as_py():
        if 2 * pc.sum(dated).as_py() > len(distinct):
            raise column.stray_error(distinct.filter(pc.invert(dated)), "dates")
        return None
    if pc.all(matching(distinct, _ISO)).as_py():
        moments = _moments(distinct.to_pylist())
    else:
        moments = _in_order(column, distinct, order)
    if np.isnat(moments).any():
        raise column.stray_error(distinct.filter(np.isnat(moments)), "dates")
    positions = pc.index_in(column.cells, distinct).fill_null(len(distinct)).to_numpy()
    return np.append(moments, np.datetime64("NaT", "us"))[positions]


def _in_order(column: Column, distinct: pa.Array, order: str | None) -> np.ndarray:
    texts = distinct.to_pylist()
    if order:
        return _moments([_iso(text, order) for text in texts])
    dmy, mdy = (_moments([_iso(text, each) for text in texts]) for each in ("dmy", "mdy"))
    dmy_faults, mdy_faults = np.isnat(dmy).sum(), np.isnat(mdy).sum()
    if dmy_faults or mdy_faults:
        return dmy if dmy_faults <= mdy_faults else mdy
    doubtful = distinct.filter(dmy != mdy)
    # Nobody puts the month first between points.
    if len(doubtful) and not pc.all(matching(doubtful, r"^\d+\.")).as_py():
        raise FeatreportError(
            f"Column {column.name!r} has {column.first(pc.is_in(column.cells, doubtful))}, which "
            f"can be read in two ways. If the day comes first, give {option('dates', 'dmy')}; "
            f"if the month does, {option('dates', 'mdy')}."
        )
    return dmy


def _iso(text: str, order: str) -> str:
    match = re.match(_DATE, text)
    assert match
    date, hour, minute, second, half, zone = match.groups()
    parts = re.findall(rf"\d+|{_MONTH}", date.lower())
    if len(parts[0]) == 4 and parts[0].isdigit():
        year, month, day = parts
    elif parts[0].isalpha() or (order == "mdy" and parts[1].isdigit()):
        month, day, year = parts
    else:
        day, month, year = parts
    if len(year) == 2:  # as R's %y has it
        year = ("19" if int(year) >= 69 else "20") + year
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    offset = zone if zone and zone[0] in "+-" else ""
    clock = f"{hours:02}:{minute or '00'}{second or ':00'}{offset}"
    return f"{year}-{_MONTHS.get(month) or int(month):02}-{int(day):02}T{clock}"


def _moments(texts: list[str]) -> np.ndarray:
    cells = np.array(texts, object)
    zoned = matching(pa.array(texts), r":.*[Z+-]").to_numpy(zero_copy_only=False)
    moments = np.empty(len(cells), "datetime64[us]")
    # Apart, or pandas 2 gives a time without a zone the offset of the one before it.
    for part in (zoned, ~zoned):
        parsed = pd.to_datetime(cells[part], format="ISO8601", errors="coerce", utc=True)
        moments[part] = parsed.tz_localize(None).as_unit("us")
    return moments
