"""What stands for an array of scanned data, so that nothing can take a part for the whole."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from featreport.core.errors import FeatreportError


def needs_memory(subject: str = "This", remedy: str = "") -> FeatreportError:
    remedy = remedy or "Load the columns that it needs, or use scan(...).sample()."
    return FeatreportError(
        f"{subject} needs every row in memory, but the data is scanned. {remedy}"
    )


@dataclass(frozen=True, eq=False)
class Unloaded:
    """It has a shape, and `np.array_equal` compares its `key`. Any other use is refused."""

    shape: tuple[int, ...]
    key: Hashable

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array_function__(self, function: Callable[..., Any], _: Any, given: Any, __: Any) -> Any:
        if function is not np.array_equal:
            raise needs_memory()
        return all(isinstance(each, Unloaded) and each.key == self.key for each in given)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise needs_memory()

    __array__ = __array_ufunc__ = __iter__ = __neg__ = __abs__ = __matmul__ = __rmatmul__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __eq__ = __ne__ = _refuse

    def __getitem__(self, places: Any) -> Any:
        raise needs_memory()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "shape" or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise needs_memory()


def unloaded(rows: int, key: Hashable = None) -> Any:
    """A value for each row. With no key it equals no other."""
    return Unloaded((rows,), object() if key is None else key)
