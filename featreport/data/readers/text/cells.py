"""A column of text cells, and the searches that messages about it need."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.errors import FeatreportError, listing
from featreport.data.readers.settings import option, shown

# Most searches end within the first cells, so they look there before they scan the rest.
HEAD = 256


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray  # the file's row number for each cell

    def holding(self, cells: pa.ChunkedArray) -> "Column":
        return Column(self.name, cells, self.rows)

    def has(self, pattern: str) -> bool:
        parts = [self.cells[:HEAD], self.cells] if len(self.cells) > HEAD else [self.cells]
        return any(pc.any(matching(part, pattern)).as_py() for part in parts)

    def first(self, mask: pa.ChunkedArray) -> str:
        """The first cell that the mask picks, in words: `'?' in row 7`."""
        position = pc.index(mask, True).as_py()
        return f"{shown(self.cells[position].as_py())} in row {self.rows[position]:,}"

    def example(self, pattern: str) -> str:
        return self.first(matching(self.cells, pattern))

    def stray_error(self, strays: pa.Array, kind: str) -> FeatreportError:
        """The error for cells that are not of the kind that the column holds."""
        mask = pc.is_in(self.cells, strays)
        position = pc.index(mask, True).as_py()
        cell = self.cells[position].as_py()
        if cell == self.name:
            return FeatreportError(
                f"Column {self.name!r} has {self.first(mask)}, which repeats the header. Delete it."
            )
        others = [shown(text) for text in strays.to_pylist() if text != cell]
        also = f" (and elsewhere {listing(others, 3)})" if others else ""
        top = ""
        if position == 0 and cell[0].isalpha() and pc.sum(mask).as_py() == 1:
            top = f" If that row is the header, give {option('skip', int(self.rows[0]) - 1)}."
        return FeatreportError(
            f"Column {self.name!r} holds {kind}, but has {self.first(mask)}{also}. Correct it; "
            f"or if it means missing, give {option('na_values', cell)}; or if the column holds "
            f"labels, {option('text', self.name)}.{top}"
        )


def matching(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(cells, pattern)


def blanked(cells: pa.ChunkedArray, mask: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(mask, None, cells) if pc.any(mask).as_py() else cells


def trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cells without the blanks round them, and null where nothing is left."""
    if cells.type != pa.string():
        return cells
    cells = pc.utf8_trim_whitespace(cells)
    return blanked(cells, pc.equal(cells, ""))
