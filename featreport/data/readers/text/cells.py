"""A column of text cells, and the searches that messages about it need."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, listing
from featreport.data.readers.settings import option, shown

# Most searches end within the first cells, so they look there before they scan the rest.
HEAD = 256
MANY = 1_000  # distinct cells, beyond which no rule counts them
FILE_ROWS = 2**40  # a row's number goes up by this with each file
matching = pc.match_substring_regex


class Grid(NamedTuple):
    """Rows of text, which is null where empty."""

    columns: list[pa.ChunkedArray]
    rows: np.ndarray  # the file's number for each

    def where(self, is_kept: np.ndarray) -> Grid:
        if is_kept.all():
            return self
        return Grid([cells.filter(is_kept) for cells in self.columns], self.rows[is_kept])

    def without(self, rows: np.ndarray) -> Grid:
        return self.where(~np.isin(self.rows, rows)) if len(rows) else self


class Column(NamedTuple):
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray  # the file's row number for each cell
    files: tuple[str, ...] = ()  # their names, if the table is in several
    counts: np.ndarray | None = None  # how many cells each stands for, if not one

    def __add__(self, other: Column) -> Column:  # type: ignore[override]
        cells = pa.chunked_array([*self.cells.chunks, *other.cells.chunks], pa.string())
        counts = np.concatenate([each.weights for each in (self, other)])
        return self._replace(
            cells=cells, rows=np.concatenate([self.rows, other.rows]), counts=counts
        )

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.cells)) if self.counts is None else self.counts

    def part(self, rows: slice) -> Column:
        return self._replace(cells=self.cells[rows], rows=self.rows[rows])

    def where(self, row: int) -> tuple[int, str]:
        """A row's number in its file, and words that name the file if there are several."""
        file, number = divmod(int(row), FILE_ROWS)
        return number, f" of {self.files[file]!r}" if self.files else ""

    def holding(self, cells: pa.ChunkedArray) -> Column:
        return self._replace(cells=cells)

    def has(self, pattern: str) -> bool:
        return any(pc.any(matching(x, pattern)).as_py() for x in (self.cells[:HEAD], self.cells))

    def question(self, mask: pa.ChunkedArray, rest: str) -> FeatreportError:
        """What to ask about the first cell that the mask picks."""
        position = pc.index(mask, True).as_py()
        row, file = self.where(self.rows[position])
        return FeatreportError(
            f"Column {self.name!r} has {shown(self.cells[position].as_py())} in row "
            f"{row:,}{file}{rest} If the column holds labels, give "
            f"{option('text', self.name)}, or write factor() round it in the formula."
        )

    def stray_question(self, strays: pa.Array, kind: str) -> FeatreportError:
        """What to ask about cells that are not of the column's kind, given in their order."""
        first, *others = strays[:4].to_pylist()
        also = f" (and elsewhere {listing(map(shown, others), 3)})" if others else ""
        mask = pc.equal(self.cells, first)
        row = self.where(self.rows[pc.index(mask, True).as_py()])[0]
        # In a folder, drop_rows would take that row out of every file.
        dropping = "" if self.files else f"; or if its row is no data, {option('drop_rows', row)}"
        return self.question(
            mask,
            f"{also} among {kind}. Correct it; or if it means missing, give "
            f"{option('na_values', first)}{dropping}.",
        )


def joined(parts: Iterable[pa.ChunkedArray]) -> pa.ChunkedArray:
    """End to end. A call to Arrow costs as much as a thousand cells, so short columns share one."""
    return pa.chunked_array([pa.concat_arrays([chunk for part in parts for chunk in part.chunks])])


def blanked(cells: pa.ChunkedArray, *missing: str) -> pa.ChunkedArray:
    mask = pc.is_in(cells, pa.array(missing)) if missing[1:] else pc.equal(cells, missing[0])
    return pc.if_else(mask, None, cells) if pc.any(mask).as_py() else cells


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without the blanks round them, and null where nothing is left."""
    return blanked(pc.utf8_trim_whitespace(cells), "")
