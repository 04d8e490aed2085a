"""Work on tall matrices in blocks of rows that stay in the cache, spread over the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.core.threads import one_blas_thread

_FEWEST_THREADED_BLOCKS = 4


def map_blocks[Answer](work: Callable[[slice], Answer], rows: int, block_rows: int) -> list[Answer]:
    """`work` on each block of rows, in order. The answers do not depend on the number of cores."""
    blocks = [slice(start, start + block_rows) for start in range(0, rows, block_rows)]
    if len(blocks) < _FEWEST_THREADED_BLOCKS:
        return [work(block) for block in blocks]
    settings: Any = np.geterr()  # a thread does not inherit them

    def run(block: slice) -> Answer:
        with np.errstate(**settings):
            return work(block)

    with one_blas_thread() as threads, ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, blocks))


def take_matrix_rows(matrix: Floats, rows: Ints) -> Floats:
    """`matrix[rows]`, quickly, for a matrix in column order, and in that order."""
    return matrix.T.take(rows, axis=1).T
