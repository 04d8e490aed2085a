"""A pass on this machine's cores, with only a few blocks in memory at once."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import Any

import pyarrow as pa

from featreport.core.progress import progress_bar
from featreport.core.threads import one_blas_thread
from featreport.data.sources.source import Block, Job, Outcome, Source

_MOST_THREADS = 8  # each holds a few blocks


class LocalSource(Source):
    @abstractmethod
    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        """In order. Each is read by the thread that works on it."""

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        outcome, pending, is_over = None, deque[Future[Outcome | None]](), Event()

        def shown(part: Iterable[Block]) -> Iterator[Block]:
            for block in part:
                if is_over.is_set():  # by an error or Ctrl-C
                    return
                yield block
                bar.update(len(block.table))

        with (
            progress_bar(title, len(self), unit=" rows", unit_scale=True) as bar,
            one_blas_thread() as cores,
            ThreadPoolExecutor(threads := min(cores, _MOST_THREADS)) as pool,
        ):
            try:
                for part in self._parts(names, job.block_rows):
                    pending.append(pool.submit(job.run, shown(part)))
                    if len(pending) > threads:
                        outcome = job.join(outcome, pending.popleft().result())
                for future in pending:
                    outcome = job.join(outcome, future.result())
            finally:
                is_over.set()
        return outcome


def numbered(batches: Iterable[pa.Table | pa.RecordBatch], start: int = 0) -> Iterator[Block]:
    for batch in batches:
        yield Block(pa.table(batch), start)
        start += len(batch)
