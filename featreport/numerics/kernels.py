"""The decorators of every loop that numba compiles.

`@kernel` marks a function that Python calls, and `@helper` one that kernels call. Both must live
under `numerics/`, whose source is the key of the cache.
"""

import gc
import hashlib
import os
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, overload

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

from featreport import __version__
from featreport.core.threads import one_blas_thread

_NUMERICS = Path(__file__).resolve().parent
# Rewrites serve array expressions, which these loops do not have.
_OPTIONS = {"error_model": "numpy", "no_rewrites": True}
_WAIT = "featreport is compiling its loops for this machine, which takes some seconds on first use."
_PATIENCE = 120  # seconds to wait for another process's kernel, before compiling it here


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, reorder: bool = False
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False) -> Any:
    """Compile on first call, and keep the result on disk if there is a safe place for it.

    The kernel releases the GIL, and divides by zero as NumPy does. `reorder` lets the compiler
    fuse and reorder arithmetic, which vectorises sums. NaN and infinity keep their meaning.
    """
    if function is None:
        return partial(kernel, reorder=reorder)
    fastmath = {"contract", "reassoc"} if reorder else False
    compiled = njit(nogil=True, fastmath=fastmath, no_cfunc_wrapper=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled._cache = _KernelCache(function)
    return compiled


def helper(function: Callable[..., Any] | None = None, /, *, lean: bool = False) -> Any:
    """Compile into each kernel that calls it. Called from Python, it is plain Python.

    Calls are not type-checked, since `int` and `np.int64` are one type in a kernel. A `lean`
    helper cannot make an array, and in return a call costs nothing. Otherwise each call counts
    references to every array that it is handed.
    """
    if function is None:
        return partial(helper, lean=lean)
    options = {**_OPTIONS, "_nrt": not lean, "forceinline": lean, "no_cfunc_wrapper": True}
    return register_jitable(pipeline_class=_HelperCompiler, **options)(function)


@contextmanager
def compiling_alongside(rehearsal: Callable[[], object], *kernels: Any) -> Iterator[None]:
    """Have a child process cache the kernels that `rehearsal` calls, while this one works on.

    numba compiles one function at a time in a process. A call to one of these kernels waits for
    the child, and compiles as usual if that failed. The child never outlives the block.
    """
    caches = [each._cache for each in kernels if not each.signatures]
    caches = [each for each in caches if isinstance(each, _KernelCache) and each.needs_filling]
    child = _start(rehearsal) if caches and _cores() > 1 else None
    if child is None:
        yield
        return
    try:
        _explain_wait()
        for each in caches:
            each.filler = child
        yield
    finally:
        child.kill()
        child.wait()


def _cores() -> int:
    with one_blas_thread() as threads:  # which follows the user's limits, and joblib's
        return threads


def _start(function: Callable[[], object]) -> subprocess.Popen[bytes] | None:
    # In an embedded or frozen Python, the executable is the application itself.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return None
    code = "import sys; sys.path[:] = sys.argv[1:]; from {0} import {1}; {1}()"
    command = [sys.executable, "-c", code.format(function.__module__, function.__name__)]
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        paths = map(str, sys.path)
        return subprocess.Popen([*command, *paths], stdin=quiet, stdout=quiet, stderr=quiet)
    return None


@cache
def _explain_wait() -> None:
    if sys.stderr:
        with suppress(OSError, ValueError):  # a closed stream must not stop the work
            print(_WAIT, file=sys.stderr, flush=True)


class _HelperCode(JITCodeLibrary):
    """A helper's code, which is optimised and made machine code only as part of a kernel.

    numba would do both for the helper alone, and again for each caller up to the kernel.
    """

    def _optimize_final_module(self) -> None:
        self._for_callers = self._final_module.clone()
        for module, linkage in (
            (self._for_callers, "linkonce_odr"),
            (self._final_module, "available_externally"),  # for which LLVM emits nothing
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage

    def _get_module_for_linking(self) -> Any:
        self._ensure_finalized()
        return self._for_callers


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        # A numba that lacks these private methods compiles helpers in its own, slower way.
        needed = ("_optimize_final_module", "_get_module_for_linking", "_ensure_finalized")
        if all(hasattr(JITCodeLibrary, name) for name in needed):
            self.state.library = _HelperCode(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


class _WhileCompiling(event.Listener):
    """Says once why the user waits. numba calls this under its lock, and not on a cache hit."""

    def __init__(self) -> None:
        self._was_collecting = False
        self._kernel: object = None

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self._kernel or not str(dispatcher.py_func.__module__).startswith(f"{__package__}."):
            return
        _explain_wait()
        self._kernel, self._was_collecting = dispatcher, gc.isenabled()
        gc.disable()  # the compiler makes millions of objects, and collecting costs a tenth more

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._kernel:
            self._kernel = None
            if self._was_collecting:
                gc.enable()


event.register("numba:compile", _WhileCompiling())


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
        self._index = self._folder / f"{name}.nbi"
        self.filler: subprocess.Popen[bytes] | None = None

    @property
    def needs_filling(self) -> bool:
        """Whether it is empty, no process is filling it, and it could be loaded once filled."""
        with suppress(OSError):
            is_idle = self.filler is None or self.filler.poll() is not None
            return is_idle and not self._index.exists() and _is_safe(self._folder)
        return False

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.filler:
            with suppress(subprocess.TimeoutExpired):
                self.filler.wait(_PATIENCE)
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
