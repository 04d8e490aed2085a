"""The options of one read, and how messages spell them."""

import json
import shlex
from dataclasses import dataclass

OTHER_MARK = {".": ",", ",": "."}


@dataclass(frozen=True)
class Settings:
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


def option(name: str, value: str | int | bool) -> str:
    """An option as Python and the shell take it: `decimal="," / --decimal ,`."""
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} / --{'' if value else 'no-'}{flag}"
    return f"{name}={json.dumps(value, ensure_ascii=False)} / --{flag} {shlex.quote(str(value))}"


def shown(cell: str) -> str:
    """A cell in quotes, cut short if it is long."""
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")
