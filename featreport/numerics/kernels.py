"""The decorators of every loop that numba compiles.

`@kernel` marks a function that Python calls, and `@helper` one that kernels call. Both must live
under `numerics/`, whose source is the key of the cache.
"""

import hashlib
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

from featreport import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

_NUMERICS = Path(__file__).resolve().parent


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(*, reorder: bool = False) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False) -> Any:
    """Compile on first call, and keep the result on disk if there is a safe place for it.

    The kernel releases the GIL, and divides by zero as NumPy does. `reorder` lets the compiler
    fuse and reorder arithmetic, which vectorises sums. NaN and infinity keep their meaning.
    """
    if function is None:
        return partial(kernel, reorder=reorder)
    fastmath = {"contract", "reassoc"} if reorder else False
    compiled = njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled._cache = _KernelCache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Compile into each kernel that calls it. Called from Python, it is plain Python.

    Calls are not type-checked, since `int` and `np.int64` are one type in a kernel.
    """
    return register_jitable(error_model="numpy")(function)


class _KernelCache(FunctionCache):
    """numba's cache in numba's folder, under a name that changes with any source in `numerics/`.

    numba watches only the kernel's own file, although helpers and constants are compiled in too.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._folder = Path(self.cache_path).resolve()
        self._name_start = f"{function.__module__.rpartition('.')[2]}.{function.__name__}-"
        name = f"{self._name_start}{_source_digest()}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(str(self._folder), name, _source_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            if _is_safe(self._folder):
                return super().load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs a compile next time, and nothing more
            if _is_safe(self._folder):
                super().save_overload(signature, compiled)
                for file in self._folder.glob(f"{self._name_start}*.nb[ic]"):
                    if _source_digest() not in file.name:
                        file.unlink()


@cache
def _source_digest() -> str:
    digest = hashlib.sha256(__version__.encode())
    for file in sorted(_NUMERICS.rglob("*.py")):
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()[:16]


def _is_safe(folder: Path) -> bool:
    """Whether no other user can put a file there. Loading a cached kernel runs code.

    The folder can be under a shared one, as when HOME or NUMBA_CACHE_DIR is /tmp.
    """
    if sys.platform == "win32" or folder.is_relative_to(_NUMERICS):
        return True  # Windows has a cache for each user; and Python trusts __pycache__ already
    for path in (folder, *folder.parents):
        status = path.lstat()
        guards_entries = path != folder and status.st_mode & stat.S_ISVTX
        if status.st_uid not in (0, os.geteuid()) or (_is_shared(status) and not guards_entries):
            return False
    return True


def _is_shared(status: os.stat_result) -> bool:
    # Many systems give each user a group of the same number, and let it write by default.
    is_own_group = status.st_gid == os.getegid() == os.geteuid()
    return bool(status.st_mode & (stat.S_IWOTH if is_own_group else stat.S_IWOTH | stat.S_IWGRP))
