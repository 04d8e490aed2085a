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
matching = pc.match_substring_regex


class Column(NamedTuple):
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray  # the file's row number for each cell

    def holding(self, cells: pa.ChunkedArray) -> Column:
        return self._replace(cells=cells)

    def has(self, pattern: str) -> bool:
        return any(pc.any(matching(x, pattern)).as_py() for x in (self.cells[:HEAD], self.cells))

    def question(self, mask: pa.ChunkedArray, rest: str) -> FeatreportError:
        """What to ask about the first cell that the mask picks."""
        position = pc.index(mask, True).as_py()
        return FeatreportError(
            f"Column {self.name!r} has {shown(self.cells[position].as_py())} in row "
            f"{self.rows[position]:,}{rest} If the column holds labels, give "
            f"{option('text', self.name)}, or write factor() round it in the formula."
        )

    def stray_question(self, strays: pa.Array, kind: str) -> FeatreportError:
        """What to ask about cells that are not of the column's kind, given in their order."""
        first, *others = strays.to_pylist()
        also = f" (and elsewhere {listing(map(shown, others), 3)})" if others else ""
        mask = pc.equal(self.cells, first)
        return self.question(
            mask,
            f"{also} among {kind}. Correct it; or if it means missing, give "
            f"{option('na_values', first)}; or if its row is no data, "
            f"{option('drop_rows', int(self.rows[pc.index(mask, True).as_py()]))}.",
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
