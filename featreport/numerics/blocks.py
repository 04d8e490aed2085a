"""Work on tall matrices in blocks of rows that stay in the cache, spread over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from featreport.arrays import Floats, Ints

_Answer = TypeVar("_Answer")
_FEWEST_THREADED_BLOCKS = 4


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (it loads a BLAS of its own, which must be found too)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _blas().limit(limits=1)
    return limit


def map_blocks(work: Callable[[slice], _Answer], rows: int, block_rows: int) -> list[_Answer]:
    """`work` on each block of rows, in order. The answers do not depend on the number of cores."""
    blocks = [slice(start, start + block_rows) for start in range(0, rows, block_rows)]
    if len(blocks) < _FEWEST_THREADED_BLOCKS:
        return [work(block) for block in blocks]
    settings: Any = np.geterr()  # a thread does not inherit them

    def run(block: slice) -> _Answer:
        with np.errstate(**settings):
            return work(block)

    # Taking BLAS's threads respects the limits that users and joblib set on it.
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, blocks))


def take_matrix_rows(matrix: Floats, rows: Ints) -> Floats:
    """`matrix[rows]`, quickly, for a matrix in column order, and in that order."""
    return matrix.T.take(rows, axis=1).T
