"""What scans of files share, and Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError
from featreport.data.readers.parquet_files import ParquetFiles
from featreport.data.readers.settings import Settings
from featreport.data.sources.local import LocalSource, numbered
from featreport.data.sources.source import Block, Job, Outcome

_BLOCKS_PER_PART = 4


class FileSource(LocalSource):
    is_file = True
    format: str

    def __init__(self, given: str, files: list[Path], block_rows: int | None) -> None:
        self.given, self.files = given, files
        self._stamps = tuple(map(_stamp, files))
        super().__init__(repr(given), (tuple(files), self._stamps), block_rows)

    def run(self, names: list[str], job: Job[Any], title: str) -> Outcome | None:
        self._check_unchanged()
        try:
            return super().run(names, job, title)
        finally:  # a change explains any other error
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        for file, stamp in zip(self.files, self._stamps, strict=True):
            if (now := _stamp(file)) != stamp:
                what = "has changed" if now else "has gone"
                raise FeatreportError(f"{str(file)!r} {what} since it was scanned. Scan it again.")

    @contextmanager
    def _reading(self, file: Path) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise FeatreportError(f"Cannot read {str(file)!r} as {self.format}: {error}") from error


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_size, file.stat().st_mtime_ns) if file.exists() else None


class ParquetSource(FileSource):
    format = "Parquet"

    def __init__(
        self, given: str, files: list[Path], root: Path, settings: Settings, block_rows: int | None
    ) -> None:
        super().__init__(given, files, block_rows)
        self.key, self._reader = (self.key, settings), ParquetFiles(files, root, settings)

    @property
    def schema(self) -> pa.Schema:
        return self._reader.schema

    def count(self) -> int:
        return sum(map(sum, self._reader.groups))

    def load(self) -> pd.DataFrame:
        self._check_unchanged()
        return self._reader.read()

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        start = 0
        for number, sizes in enumerate(self._reader.groups):
            first = 0
            for last in range(len(sizes)):
                rows = sum(sizes[first : last + 1])
                if rows >= _BLOCKS_PER_PART * block_rows or last == len(sizes) - 1:
                    groups = range(first, last + 1)
                    yield numbered(self._reader.tables(number, groups, names, block_rows), start)
                    start, first = start + rows, last + 1
