"""The options of one read, and how messages spell them."""

import json
import re
import shlex
from typing import NamedTuple

from featreport.core.errors import FeatreportError, listing, suggestion

SAMPLE_ROWS = 200  # that the layout is judged by
# These mean missing among numbers, booleans and dates. Among text they may be levels.
NOT_AVAILABLE = r"(?i)^(#?n/a|n\.?a\.?|nan|nat|<na>)$"
OTHER_MARK = {".": ",", ",": "."}
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Settings(NamedTuple):
    """`read_table`'s options once checked. None leaves the matter to the file."""

    sheet: str | int | None
    encoding: str
    sep: str | None
    skip: int | None
    header: bool | None
    decimal: str | None
    dates: str | None
    na_values: tuple[str, ...]
    text: tuple[str, ...]
    fill: bool
    make_unique: bool
    years_from: int | None
    drop_rows: tuple[int, ...]
    keep_rows: bool
    from_csv2: bool = False  # no option: whether the file is quoted as `write.csv2` does it

    @property
    def numeric_codes(self) -> list[float]:
        """The missing-value codes that are numbers, so that -999 also stands for -999.0."""
        return [float(x) for x in self.na_values if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", x)]


def option(name: str, value: str | int | bool) -> str:
    """An option as Python and the shell take it: `decimal="," / --decimal ,`."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} / --{'' if value else 'no-'}{flag}"
    return f"{name}={json.dumps(value, ensure_ascii=False)} / --{flag} {shlex.quote(str(value))}"


def shown(cell: str) -> str:
    """A cell in quotes, cut short if it is long."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def named_part(wanted: str | int, names: list[str], noun: str) -> str:
    """The name that the `sheet` option picks: itself, or else the one at that number from 1."""
    if isinstance(wanted, str) and wanted in names:
        return wanted
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise FeatreportError(
        f"The file has no {noun} {wanted!r}. Counting from 1, it has "
        f"{listing(map(repr, names), 12)}.{suggestion(str(wanted), names)}"
    )
