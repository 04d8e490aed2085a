"""Functions of text. They work on a vector's distinct values, not on each row."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from featreport.formula.functions.calling import CallSite, Function, string, whole
from featreport.formula.operators import cross_factors, recycle
from featreport.formula.values import Value, as_factor, as_text, storage

_MAX_POSITION = 2**31 - 1


def _paste(site: CallSite, first: Value, *more: Value, sep: Value | None = None) -> Value:
    return _join([first, *more], " " if sep is None else string(sep, "sep"))


def _paste0(site: CallSite, first: Value, *more: Value) -> Value:
    return _join([first, *more], "")


def _join(parts: list[Value], separator: str) -> Value:
    parts = recycle(*parts)
    rows = max(len(storage(part)) for part in parts)
    factors = (as_factor(part).with_na_as("NA") for part in parts)
    full = [replace(factor, codes=np.broadcast_to(factor.codes, rows)) for factor in factors]
    return as_text(cross_factors(full, separator, first_fastest=False, drop=True))


def _changed(x: Value, change: Callable[[str], str]) -> Value:
    factor = as_factor(x)
    return as_text(factor.relabel(list(map(change, factor.levels))))


def _tolower(site: CallSite, x: Value) -> Value:
    return _changed(x, lambda text: _by_letter(text, str.lower))


def _toupper(site: CallSite, x: Value) -> Value:
    return _changed(x, lambda text: _by_letter(text, str.upper))


def _by_letter(text: str, change: Callable[[str], str]) -> str:
    """R changes one letter for one, so ß stays ß."""
    return "".join(new if len(new := change(letter)) == 1 else letter for letter in text)


def _substr(site: CallSite, x: Value, start: Value, stop: Value) -> Value:
    first = max(whole(start, "start", 1, 0, _MAX_POSITION), 1)
    last = whole(stop, "stop", 1, 0, _MAX_POSITION)
    return _changed(x, lambda text: text[first - 1 : last])


FUNCTIONS: dict[str, Function] = {
    "paste": _paste,
    "paste0": _paste0,
    "tolower": _tolower,
    "toupper": _toupper,
    "substr": _substr,
}
