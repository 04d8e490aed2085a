"""The options of one read, and how messages spell them."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from featreport.core.errors import FeatreportError, check_choice, check_integer, listing, suggestion

SAMPLE_ROWS = 200  # that the layout is judged by
# These mean missing among numbers, booleans and dates. Among text they may be levels.
NOT_AVAILABLE = r"(?i)^(#?n/a|n\.?a\.?|nan|nat|<na>)$"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "": " "}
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
    files: tuple[str, ...] = ()  # no option: their names, if the table is in several

    @property
    def numeric_codes(self) -> list[float]:
        """The missing-value codes that are numbers, so that -999 also stands for -999.0."""
        return [float(x) for x in self.na_values if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", x)]


def checked_settings(
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    sep: str | None = None,
    skip: int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    dates: str | None = None,
    years_from: int | None = None,
    na_values: object = (),
    text: object = (),
    drop_rows: object = (),
    keep_rows: bool = False,
    fill: bool = False,
    make_unique: bool = False,
) -> Settings:
    if header not in (None, True, False) or type(header) is int:
        raise FeatreportError(
            f"header must be True or False; got {header!r}. "
            f"To pass over rows above the header, give their number, as in {option('skip', 2)}."
        )
    return Settings(
        sheet=sheet,
        encoding=encoding,
        sep=_separator(sep),
        skip=None if skip is None else check_integer("skip", skip),
        header=header,
        decimal=_decimal_mark(decimal, thousands),
        dates=None if dates is None else check_choice("dates", dates, DATE_ORDERS),
        years_from=years_from and check_integer("years_from", years_from, 1700, 2100),
        drop_rows=tuple(check_integer("drop_rows", row, 1) for row in _listed(drop_rows)),
        keep_rows=keep_rows,
        na_values=tuple(str(code).strip() for code in _listed(na_values)),
        text=tuple(str(name).strip() for name in _listed(text)),
        fill=fill,
        make_unique=make_unique,
    )


def _separator(sep: str | None) -> str | None:
    if sep is None:
        return None
    character = _SEPARATOR_NAMES.get(str(sep), str(sep))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise FeatreportError(f"sep must be one ASCII character, 'tab' or 'space'; got {sep!r}.")
    return character


def _decimal_mark(decimal: str | None, thousands: str | None) -> str | None:
    if decimal is not None:
        check_choice("decimal", decimal, OTHER_MARK)
    if thousands is None:
        return decimal
    if check_choice("thousands", thousands, [",", ".", " ", "'"]) == decimal:
        raise FeatreportError(f"decimal and thousands must differ; both are {decimal!r}.")
    return OTHER_MARK.get(thousands, decimal)


def _listed(values: object) -> list[object]:
    if isinstance(values, dict):
        raise FeatreportError("na_values, text and drop_rows take a value or a list, not a dict.")
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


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
