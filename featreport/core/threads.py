"""The limit on BLAS's threads, while we use threads of our own."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

lazy from joblib import cpu_count
lazy from threadpoolctl import ThreadpoolController


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it loads a BLAS of its own, which must be found too)

    return ThreadpoolController().select(user_api="blas")


def _allowed_threads() -> int:
    if libraries := _blas().lib_controllers:
        return int(min(each.num_threads for each in libraries))
    # threadpoolctl cannot see Apple's Accelerate. joblib sets these variables in its workers.
    limits = [os.environ.get(name, "") for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")]
    return min([cpu_count(), *(int(text) for text in limits if text.isdecimal() and int(text))])


class _SharedLimit:
    """The limit is the whole process's, so the last of any threads to leave must lift it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[int]:
        """Gives the threads that BLAS had. Using so many respects users' and joblib's limits."""
        with self._lock:
            freed = 1
            if not self._holders:
                freed = _allowed_threads()
                self._limit = _blas().limit(limits=1)
            self._holders += 1
        try:
            yield freed
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.restore_original_limits()


one_blas_thread = _SharedLimit()
