"""The command line's options for `read_table`. Imports only click, so that `--help` is instant."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

_OPTIONS: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "Sheet of a workbook, or data frame of an RData file."},
    "encoding": {"metavar": "NAME", "help": "Encoding of a text file that is not UTF-8."},
    "sep": {"metavar": "CHAR", "help": "What separates cells: a character, 'tab' or 'space'."},
    "skip": {"metavar": "N", "type": click.IntRange(0), "help": "Rows above the header."},
    "header": {"help": "Whether the first row holds the column names."},
    "decimal": {"metavar": "CHAR", "help": "Decimal mark: a point or a comma."},
    "thousands": {"metavar": "CHAR", "help": "Thousands mark: a point or a comma."},
    "dates": {"type": click.Choice(["dmy", "mdy", "ymd"]), "help": "Order of day, month and year."},
    "years_from": {"metavar": "YEAR", "type": int, "help": "Earliest year that two digits mean."},
    "na_values": {"metavar": "TEXT", "multiple": True, "help": "Also means missing. Repeatable."},
    "text": {"metavar": "COLUMN", "multiple": True, "help": "Keep as text. Repeatable."},
    "drop_rows": {"metavar": "N", "type": int, "multiple": True, "help": "Leave out. Repeatable."},
    "keep_rows": {"is_flag": True, "help": "Keep rows of totals, and footnotes."},
    "fill": {"is_flag": True, "help": "Complete short rows with missing values."},
    "make_unique": {"is_flag": True, "help": "Number repeated column names: x, x.1."},
    "scan": {"help": "Read a block at a time.  [default: if it is too large to load]"},
}


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand the command those given as `reading`, for `read_table`."""

    @wraps(command)
    def gathered(*args: Any, **kwargs: Any) -> Any:
        values = {name: kwargs.pop(f"reading_{name}") for name in _OPTIONS}
        reading = {name: value for name, value in values.items() if value not in (None, ())}
        return command(*args, reading=reading, **kwargs)

    for name, traits in reversed(_OPTIONS.items()):
        flag = (
            f"--{name}/--no-{name}" if name in ("header", "scan") else f"--{name.replace('_', '-')}"
        )
        click.option(flag, f"reading_{name}", default=None, **traits)(gathered)
    return gathered


def reading_for_new_rows(reading: dict[str, Any]) -> dict[str, Any]:
    """A second file is written in the same way, but its rows lie elsewhere."""
    return {
        k: value for k, value in reading.items() if k not in ("sheet", "skip", "drop_rows", "scan")
    }
