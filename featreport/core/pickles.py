"""A pickle says which version wrote it. Pickles name this module's functions, so they stay here."""

from collections.abc import Callable
from typing import Any

import featreport
from featreport.core.errors import warn


class _Version:
    def __reduce__(self) -> tuple[Any, ...]:
        return _check_version, (featreport.__version__,)


_VERSION = _Version()  # one object, so that a pickle of many results warns once


def with_version(build: object, arguments: object, *state: object) -> tuple[Any, ...]:
    """What `__reduce_ex__` gave, led by the version: it is checked before any class is sought."""
    return _rebuild, (_VERSION, build, arguments), *state


def _check_version(version: str) -> None:
    if version != featreport.__version__:
        warn(
            f"This result was pickled by featreport {version}, and this is "
            f"{featreport.__version__}. It may fail to load or give wrong answers. "
            f"Compute it again, or load it with featreport {version}."
        )


def _rebuild(version: object, build: Callable[..., object], arguments: tuple[object]) -> object:
    return build(*arguments)
