"""Keeping lists of IDs out of a report. Every section and every record passes through here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

import pandas as pd

from featreport.comparison.cross_validation.cross_validate import CrossValidation
from featreport.core.errors import spoken
from featreport.core.results import Result
from featreport.models.identifiers import Identifiers
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.reporting.content import Block, Code, Fold, Paragraph, Part, Section, Tabulation

_NAMING_COLUMNS = ("term", "column", "feature", "quantity")


def for_sharing[Kind: Result](result: Kind) -> Kind:
    """Without the IDs that are not in coefficients' names: those of folds, and of contrasts."""
    if isinstance(result, CrossValidation) and result.has_ids:
        return replace(result, labels=None)
    if isinstance(result, AverageSlopes):
        columns = Identifiers.of(result).columns
        is_kept = [term not in columns for term in result.labels["term"]]
        if any(is_kept) and not all(is_kept):  # alone, they are what was asked for
            return result._of_rows(is_kept)
    return result


def section_without(section: Section, ids: Identifiers, most: int = 0) -> Section:
    """A table that is open on the page may keep `most` such rows."""
    return replace(section, blocks=tuple(blocks_without(section.blocks, ids, most)))


def blocks_without(blocks: Iterable[Block], ids: Identifiers, most: int = 0) -> Iterator[Block]:
    note = (
        Paragraph(f"The levels of {spoken(list(ids.levels), 4)} are not listed.", "aside")
        if ids
        else None
    )
    is_noted = False
    for block in blocks:
        if note is None:
            yield block
        elif isinstance(block, Fold | Part):
            inner = tuple(blocks_without(block.blocks, ids, most * isinstance(block, Part)))
            if inner != (note,) or not is_noted:
                yield replace(block, blocks=inner)
        elif isinstance(block, Tabulation) and (rest := _table_without(block, ids, most)):
            yield from (rest, note) if rest.table.rows else (note,)
            is_noted = True
        elif isinstance(block, Code) and block.language == "text":
            runs = groupby(block.text.split("\n"), ids.are_in)
            lines = (f"[{note.text}]" if is_hit else "\n".join(run) for is_hit, run in runs)
            yield replace(block, text="\n".join(lines))
        else:
            yield block


def _table_without(block: Tabulation, ids: Identifiers, most: int) -> Tabulation | None:
    """None if it loses no row."""
    rows = block.table.rows
    hidden = set([at for at, row in enumerate(rows) if any(map(ids.are_in, row))][most:])
    if not hidden:
        return None
    kept = [at for at in range(len(rows)) if at not in hidden]
    styles = {new: block.styles[old] for new, old in enumerate(kept) if old in block.styles}
    table = replace(block.table, rows=tuple(rows[at] for at in kept))
    return replace(block, table=table, styles=styles)


def record_without(value: Any, ids: Identifiers) -> Any:
    """A result's record, less every entry that is named by an ID."""
    if not ids:
        return value
    if isinstance(value, Result):
        return record_without(value._record(), ids)
    if isinstance(value, pd.DataFrame):
        names = [value.index, *(value[name] for name in _NAMING_COLUMNS if name in value)]
        rows = [not any(ids.are_in(str(name)) for name in row) for row in zip(*names, strict=True)]
        return value.loc[rows, [not ids.are_in(str(name)) for name in value.columns]]
    if isinstance(value, Mapping | pd.Series):
        return {
            key: record_without(item, ids)
            for key, item in value.items()
            if not ids.are_in(str(key)) and not (key in ids.columns and isinstance(item, tuple))
        }
    if isinstance(value, list | tuple):
        kept = (item for item in value if not (isinstance(item, str) and ids.are_in(item)))
        return [record_without(item, ids) for item in kept]
    return value
