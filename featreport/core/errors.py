"""Errors and warnings about the user's input, and the checks that word them alike."""

import math
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import FrameType, ModuleType

_OUR_FRAMES = ("featreport", "functools")  # functools runs our cached properties
_is_silenced = ContextVar("is_silenced", default=False)


class FeatreportError(ValueError):
    """The input cannot be used. The message says why."""


class RUnavailableError(FeatreportError):
    """R, rpy2, or an R package that the check needs cannot be loaded."""


class FeatreportWarning(UserWarning):
    """The result stands, but needs a second look."""


def warn(message: str) -> None:
    """Issue a warning that points at the user's line, however deep the call."""
    if _is_silenced.get():
        return
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OUR_FRAMES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FeatreportWarning, stacklevel=level)


@contextmanager
def silenced() -> Iterator[None]:
    """Drop our own warnings, in this thread or task alone. It also serves as a decorator.

    `warnings.catch_warnings` would change the filters of every thread.
    """
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def is_slip(typed: str, meant: str) -> bool:
    """Whether they differ only in case, or by one letter added, lost, changed or swapped."""
    a, b = typed.casefold(), meant.casefold()
    if min(len(a), len(b)) < 3:  # any short name is a letter away from some other
        return a == b
    same = next(
        (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
    a, b = a[same:], b[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]


def listing(items: Iterable[object], most: int = 6) -> str:
    """Items joined by commas, with a count in place of a long tail."""
    texts = [str(item) for item in items]
    tail = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + tail


def spoken(items: Sequence[object], most: int = 6) -> str:
    """`a, b and c`."""
    if not 1 < len(items) <= most:
        return listing(items, most)
    return f"{listing(items[:-1], most)} and {items[-1]}"


def counted(count: int, noun: str) -> str:
    """`1 row`, `2 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(argument: str, value: object, allowed: Iterable[str]) -> str:
    choices = list(allowed)
    if isinstance(value, str) and value in choices:
        return value
    hint = suggestion(value, choices) if isinstance(value, str) else ""
    names = ", ".join(map(repr, choices))
    raise FeatreportError(f"{argument} must be one of {names}; got {value!r}.{hint}")


def check_integer(argument: str, value: object, low: int = 0, high: float = math.inf) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    raise FeatreportError(f"{argument} must be a whole number {span}; got {value!r}.")


def check_number(
    argument: str, value: object, low: float = 0, high: float = math.inf, *, strict: bool = False
) -> float:
    """A finite number between the bounds, which `strict` excludes."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low < number < high if strict else low <= number <= high):
            return number
    if high == math.inf:
        span = f"above {low}" if strict else f"of at least {low}"
    else:
        span = f"between {low} and {high}"
    raise FeatreportError(f"{argument} must be a number {span}; got {value!r}.")


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FeatreportError(
            f"{purpose} needs {module.partition('.')[0]}, which is not installed. "
            f'In featreport\'s folder, with this environment active, run: pip install ".[{extra}]"'
        ) from error
