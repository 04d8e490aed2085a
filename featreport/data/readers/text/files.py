"""A table in one or more text files, which is read whole or a block at a time by the same rules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from featreport.core.errors import FeatreportError, listing
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import FILE_ROWS, Grid
from featreport.data.readers.text.chunks import Opener
from featreport.data.readers.text.delimited import Delimited
from featreport.data.readers.text.grid import to_frame
from featreport.data.readers.text.survey import Survey
from featreport.data.readers.unpacking import unpacked


def read_delimited(content: bytes, settings: Settings) -> pd.DataFrame:
    return TextFiles({"": partial(BytesIO, content)}, settings).read()


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with unpacked(path) as stream:
            yield stream
    except FeatreportError, MemoryError:
        raise
    except Exception as error:  # On a damaged file, the libraries raise errors of every type.
        cause = getattr(error, "strerror", None) or error
        raise FeatreportError(f"Cannot read {str(path)!r} as a file: {cause}") from error


class TextFiles:
    """Each file has its own titles, totals and footnotes, but a column is one for them all."""

    def __init__(self, files: Mapping[str, Opener], settings: Settings) -> None:
        self._names = tuple(files) if len(files) > 1 else ()
        self.parts = []
        for number, (name, open) in enumerate(files.items()):
            with self._naming(number):
                self.parts.append(Delimited(open, settings, f" of {name!r}" * bool(self._names)))
        # A file of few rows says little of its separator, or of row names.
        lead = max(self.parts, key=lambda part: len(part.header))
        self.header, self.header_row = lead.header, lead.header_row
        self.settings = lead.settings._replace(files=self._names)
        self._places = [self._places_in(number, lead) for number in range(len(files))]

    @classmethod
    def at(cls, paths: Sequence[Path], settings: Settings) -> Self:
        filled = [path for path in paths if path.stat().st_size]  # writers leave empty parts
        if not filled:
            raise FeatreportError(f"Cannot read {str(paths[0])!r}: there is nothing in it.")
        return cls({str(path): partial(_opened, path) for path in filled}, settings)

    def _places_in(self, number: int, lead: Delimited) -> Sequence[int]:
        """Where that file has each column."""
        own = self.parts[number].header
        if own == self.header:
            return range(len(own))
        if sorted(own) == sorted(set(self.header)):
            return [*map(own.index, self.header)]
        lacking = [name or "row names" for name in self.header if name not in own]
        raise FeatreportError(
            f"{self._names[number]!r} has other columns than "
            f"{self._names[self.parts.index(lead)]!r}: it lacks {listing(lacking) or 'some'}."
        )

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except FeatreportError as error:
            if not self._names:
                raise
            raise FeatreportError(f"In {self._names[number]!r}: {error}") from error

    def _blocks(self) -> Iterator[Grid]:
        for number, (part, places) in enumerate(zip(self.parts, self._places, strict=True)):
            with self._naming(number):
                for columns, rows in part.read():
                    yield Grid([columns[place] for place in places], rows + number * FILE_ROWS)

    def read(self) -> pd.DataFrame:
        grid, *others = blocks = list(self._blocks())
        if others:
            pieces = zip(*(block.columns for block in blocks), strict=True)
            columns = [[chunk for part in each for chunk in part.chunks] for each in pieces]
            rows = np.concatenate([block.rows for block in blocks])
            grid = Grid([pa.chunked_array(each, pa.string()) for each in columns], rows)
        return to_frame(self.header, self.header_row, grid, self.settings)

    def survey(self) -> Survey:
        return Survey(self.header, self.header_row, self._blocks, self.settings, is_whole=False)

    def reread(self, places: Sequence[int]) -> Iterator[Callable[[], Grid]]:
        """After a survey: the same blocks of these columns, each yet to be parsed."""

        def numbered(parse: Callable[[], Grid], number: int) -> Grid:
            columns, rows = parse()
            return Grid(columns, rows + number * FILE_ROWS)

        for number, (part, own) in enumerate(zip(self.parts, self._places, strict=True)):
            for parse in part.reread([own[place] for place in places]):
                yield partial(numbered, parse, number)
