"""Scans of text files. A first pass finds what each column holds, by the rules of `read_table`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from featreport.core.errors import silenced
from featreport.data.notes import QUESTION
from featreport.data.readers.settings import Settings
from featreport.data.readers.text.cells import Grid
from featreport.data.readers.text.files import TextFiles
from featreport.data.readers.text.survey import Survey
from featreport.data.sources.files import FileSource
from featreport.data.sources.source import Block

_MOST_LOADED_BYTES = 2**24


class TextSource(FileSource):
    format = "CSV"

    def __init__(
        self, given: str, files: list[Path], settings: Settings, block_rows: int | None
    ) -> None:
        super().__init__(given, files, block_rows)
        self.settings, self.key = settings, (self.key, settings)

    def __getstate__(self) -> dict[str, Any]:
        """Without the cells that the first pass kept. It is made again if it is needed."""
        kept = super().__getstate__().items()
        return {name: value for name, value in kept if name not in ("text", "survey")}

    @property
    def is_small(self) -> bool:
        size = sum(stamp[0] for stamp in self._stamps if stamp)
        return (self.block_rows is None and size <= _MOST_LOADED_BYTES) or super().is_small

    def load(self) -> pd.DataFrame:
        self._check_unchanged()
        with silenced() if "survey" in vars(self) else nullcontext():  # which has warned already
            return self.text.read()

    @cached_property
    def text(self) -> TextFiles:
        self._check_unchanged()
        return TextFiles.at(self.files, self.settings)

    @cached_property
    def survey(self) -> Survey:
        try:
            return self.text.survey()
        finally:  # a change explains any other error
            self._check_unchanged()

    @property
    def schema(self) -> pa.Schema:
        survey, fields = self.survey, []
        for place, name in survey.names.items():
            note = survey.notes.get(name)
            kind = pa.array(survey.values[place][:0]).type if note is None else pa.string()
            fields.append(
                pa.field(
                    name,
                    kind,
                    metadata=None if note is None else {QUESTION: note.get("question", "")},
                )
            )
        return pa.schema(fields)

    def count(self) -> int:
        return self.survey.count

    def _parts(self, names: list[str], block_rows: int) -> Iterator[Iterable[Block]]:
        survey, whole = self.survey, self.schema
        by_name = {name: place for place, name in survey.names.items()}
        places, schema = [by_name[name] for name in names], pa.schema(map(whole.field, names))

        def part(parse: Callable[[], Grid], start: int) -> Iterator[Block]:
            with self._reading(self.files[0]):
                columns = parse().without(survey.summaries).columns
            values = map(survey.convert, places, columns, strict=True)
            arrays = [
                x if isinstance(x, pa.ChunkedArray) else pa.array(x, from_pandas=True)
                for x in values
            ]
            yield Block(pa.table(arrays, schema=schema), start)

        return map(part, self.text.reread(places), survey.starts, strict=True)
