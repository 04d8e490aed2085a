"""A pickle says which version wrote it. Pickles name this module's functions, so they stay here."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, Self

import featreport
from featreport.core.errors import warn


class _Version:
    def __reduce__(self) -> tuple[Any, ...]:
        return _check_version, (featreport.__version__,)


_VERSION = _Version()  # one object, so that a pickle of many results warns once


class CopiedWhole:
    """`copy` goes the way of a pickle, unless told otherwise. Only a pickle leaves things out."""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(deepcopy(vars(self), memo))
        return twin


def with_version(
    companions: Iterable[object], build: object, arguments: object, *state: object
) -> tuple[Any, ...]:
    """What `__reduce_ex__` gave, led by the version: it is checked before any class is sought.

    The companions do their work by being loaded.
    """
    return _rebuild, (_VERSION, build, arguments, *companions), *state


def _check_version(version: str) -> None:
    if version != featreport.__version__:
        warn(
            f"This result was pickled by featreport {version}, and this is "
            f"{featreport.__version__}. It may fail to load or give wrong answers. "
            f"Compute it again, or load it with featreport {version}."
        )


def _rebuild(
    version: object, build: Callable[..., object], arguments: tuple[object], *companions: object
) -> object:
    return build(*arguments)
