"""What each column of a table of text holds, and which of its rows are no data.

A table that is read whole is one block, whose cells are all kept. A scan keeps only witnesses.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, warn
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import FILE_ROWS, HEAD, Column, Grid, joined, trimmed
from featreport.data.readers.text.columns import convert_columns, present
from featreport.data.readers.text.names import checked_names
from featreport.data.readers.text.totals import Totals
from featreport.data.readers.text.witnesses import Witnesses


class Survey:
    """`blocks` starts a pass. There is another if a late block changes what earlier cells meant."""

    def __init__(
        self,
        header: Sequence[str],
        header_row: int,
        blocks: Callable[[], Iterable[Grid]],
        settings: Settings,
        is_whole: bool,
    ) -> None:
        self.header, self.settings = header, settings
        self._blocks, self._is_whole = blocks, is_whole
        self.summaries = np.empty(0, np.int64)  # the rows that sum up others
        totals = self._pass(has_totals=not settings.keep_rows)
        if not self.count:
            raise FeatreportError("The table has a header but no rows of data.")
        where = f" in row {header_row}"
        for place in self.names:
            if not header[place]:
                warn(f"Column {place + 1} has no name{where}, so is named V{place + 1}.")
        checked_names(self._headings(self.names), settings, list(self.names), where)
        if totals is None:
            totals = self._pass(has_totals=True, learns=False)
        found = [row for each in totals or () for row in each.rows(self.columns[0].where)]
        if found:
            self.summaries = np.array(found)
            self._pass(has_totals=False)
        self._warn_of_per_cent()

    def _pass(self, has_totals: bool, learns: bool = True) -> list[Totals] | None:
        """Each file's totals; or None if they rest on figures that a later block read otherwise."""
        totals: dict[int, Totals] | None = {}
        numeric: list[int] = []
        if learns:
            empty = Column("", pa.chunked_array([], pa.string()), np.empty(0, np.int64))
            empty = empty._replace(files=self.settings.files)
            self._witnesses = [Witnesses(empty, self.settings)] * len(self.header)
            self.values: dict[int, Any] = {}
        self.count = 0
        self.starts: list[int] = []  # of each block, among the rows of data
        for block in self._blocks():
            self.starts.append(self.count)
            if not len((block := block.without(self.summaries)).rows):
                continue
            earlier = self._figures()
            floats = self._learn(block) if learns else [None] * len(self.header)
            if not self.count:
                numeric = list(self._figures())
            elif not _still_hold(earlier, self._figures()):
                totals = None
            self.count += len(block.rows)
            if has_totals and numeric and totals is not None:
                numbers = [self._numbers(at, block.columns[at], floats[at]) for at in numeric]
                texts = [block.columns[at] for at in self._labelled]
                files = block.rows // FILE_ROWS
                for part in _runs(files):
                    own = totals.setdefault(files[part.start], Totals(len(numeric)))
                    own.add([x[part] for x in numbers], [x[part] for x in texts], block.rows[part])
        return [] if not has_totals else None if totals is None else list(totals.values())

    def _learn(self, block: Grid) -> Sequence[Floats | None]:
        columns = [Column("", cells, block.rows, self.settings.files) for cells in block.columns]
        if self._is_whole:
            self._decide(columns)
            return [None] * len(columns)
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            known, floats = zip(*pool.map(Witnesses.learn, self._witnesses, columns), strict=True)
        if list(known) != self._witnesses:
            self._witnesses = list(known)
            self._decide([each.column for each in known])
        return floats

    def _decide(self, columns: list[Column]) -> None:
        header, self.columns = self.header, columns
        kept = [
            j
            for j, name in enumerate(header)
            if name or pc.count(trimmed(columns[j].cells)).as_py()
        ]
        # Row names have no name, or that which pandas or readr gave them on an earlier reading.
        has_row_names = len(kept) > 1 and header[kept[0]] in ("", "Unnamed: 0", "...1")
        self.row_names = kept.pop(0) if has_row_names else None
        # Faults in the names wait until every row has been read.
        lenient = self.settings._replace(make_unique=True, text=())
        self.names = dict(
            zip(kept, checked_names(self._headings(kept), lenient, kept), strict=True)
        )
        for place, name in self.names.items():
            columns[place] = columns[place]._replace(name=name)
        values, self.notes, self._marks = convert_columns([columns[j] for j in kept], self.settings)
        self.values = dict(zip(kept, values, strict=True))
        self._labelled = [j for j in kept if _is_text(self.values[j])]
        self._labelled += [] if self.row_names is None else [self.row_names]
        self._as_written: dict[int, bool] = {}

    @property
    def decimal_mark(self) -> str:
        return self._marks.usual

    def _headings(self, places: Iterable[int]) -> list[str]:
        return [self.header[j] or f"V{j + 1}" for j in places]

    def _figures(self) -> dict[int, Floats]:
        numeric = ((j, each) for j, each in self.values.items() if each.dtype.kind in "if")
        return {j: _as_floats(each) for j, each in numeric}

    def _numbers(self, place: int, cells: pa.ChunkedArray, floats: Floats | None) -> Floats:
        if self.values[place].dtype.kind not in "if":  # it was empty so far
            return np.full(len(cells), np.nan)
        return _as_floats(
            self.values[place] if self._is_whole else self.convert(place, cells, floats)
        )

    def convert(self, place: int, cells: pa.ChunkedArray, floats: Floats | None = None) -> Any:
        """Some of a column's cells, as they read beside its witnesses."""
        known, decided = self.columns[place], self.values[place]
        block = known._replace(cells=cells, rows=np.zeros(len(cells), np.int64), counts=None)
        if _is_text(decided):
            return present(block, self.settings).cells
        if self._is_as_written(place):
            floats = self._witnesses[place].floats(cells) if floats is None else floats
            if floats is not None:
                return floats.astype(decided.dtype, copy=False)
        [values], _, _ = convert_columns([known + block], self.settings, self._marks)
        if values.dtype != decided.dtype:
            raise FeatreportError(
                f"Column {known.name!r} cannot be read a block at a time, since its cells take too "
                "many forms. Load the file with read_table()."
            )
        return values[len(decided) :]

    def _is_as_written(self, place: int) -> bool:
        """Whether its plain cells are the numbers that they seem."""
        if place not in self._as_written:
            decided, known = self.values[place], self._witnesses[place]
            floats = known.floats(known.column.cells) if decided.dtype.kind in "if" else None
            self._as_written[place] = floats is not None and bool(
                np.array_equal(floats, _as_floats(decided), equal_nan=True)
                and (decided.dtype.kind == "f" or abs(floats).max() < 2**53)
            )
        return self._as_written[place]

    def _warn_of_per_cent(self) -> None:
        numeric = [self.columns[j] for j, each in self.values.items() if each.dtype.kind in "if"]
        heads = [
            column.cells.drop_null()[:HEAD] if column.cells.null_count else column.cells[:HEAD]
            for column in numeric
        ]
        if numeric:
            signs = pc.indices_nonzero(pc.match_substring(joined(heads), "%")).to_numpy()
            for j in np.unique(np.cumsum([*map(len, heads)]).searchsorted(signs, "right")):
                warn(f"Column {numeric[j].name!r} was read in per cent: 5% is 5, not 0.05.")


def _is_text(values: Any) -> bool:
    return isinstance(values.dtype, pd.StringDtype)


def _as_floats(values: Any) -> Floats:
    return values if isinstance(values, np.ndarray) else values.to_numpy(float, na_value=np.nan)


def _still_hold(earlier: dict[int, Floats], now: dict[int, Floats]) -> bool:
    """Witnesses are only ever added, so the earlier ones come first."""
    return now.keys() <= earlier.keys() and all(
        np.array_equal(old, now[j][: len(old)], equal_nan=True) if j in now else np.isnan(old).all()
        for j, old in earlier.items()
    )


def _runs(values: Ints) -> Iterable[slice]:
    """Of equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=-1)).tolist()
    return map(slice, starts, [*starts[1:], len(values)], strict=True)
