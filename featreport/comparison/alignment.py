"""Putting several models on the same rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError
from featreport.formula.design.frame import DroppedRows, ModelFrame, evaluate_frame
from featreport.formula.scanned.first_pass import on_shared_rows
from featreport.formula.values import Factor, Value, storage


def align_frames(frames: Sequence[ModelFrame]) -> tuple[list[ModelFrame], DroppedRows]:
    """The frames on the rows that all of them have. One already on those rows is unchanged."""
    if any(frame.is_scanned for frame in frames):
        shared = on_shared_rows(frames)
        return shared, max((frame.dropped for frame in shared), key=lambda d: d.count)
    first, dropped = frames[0], max((frame.dropped for frame in frames), key=lambda d: d.count)
    one_table = all(frame.data.index.equals(first.data.index) for frame in frames)
    causes: dict[str, int] = {}
    for frame in frames:
        for label, count in frame.dropped.by_variable.items():
            causes[label] = max(count, causes.get(label, 0))
    if all(np.array_equal(frame.rows, first.rows) for frame in frames) and one_table:
        return list(frames), DroppedRows(dropped.count, causes)

    if one_table:
        common = reduce(np.intersect1d, (frame.rows for frame in frames))
        positions = [common] * len(frames)
    else:
        positions = _match_by_label(frames)
    if not len(positions[0]):
        raise FeatreportError("The models have no usable row in common.")
    lost = max(len(frame) + frame.dropped.count for frame in frames) - len(positions[0])
    # Rows that the missing values cannot account for were never offered to some model.
    dropped = DroppedRows(lost, causes, max(lost - sum(causes.values()), 0))
    aligned = [
        frame
        if np.array_equal(frame.rows, rows)
        else replace(
            evaluate_frame(frame.terms, frame.data, frame.options, rows=rows), dropped=dropped
        )
        for frame, rows in zip(frames, positions, strict=True)
    ]
    if not one_table and (conflict := conflicting_variable(aligned)):
        raise FeatreportError(
            f"The fits come from different data: rows with the same index differ in {conflict}. "
            "Pass the formulas and one table instead."
        )
    return aligned, dropped


def conflicting_variable(frames: Sequence[ModelFrame]) -> str | None:
    """A variable that has different values in two frames of the same rows."""
    seen: dict[str, tuple[ModelFrame, Value]] = {}
    for frame in frames:
        for label, value in frame.values.items():
            origin, earlier = seen.setdefault(label, (frame, value))
            if origin.data is not frame.data and label in frame.data and not _equal(earlier, value):
                return label
    return None


def share_values(first: ModelFrame, second: ModelFrame) -> bool:
    """Whether what the two call by one name, such as log(x) or ns(x, 3), is the same in both."""
    shared = first.values.keys() & second.values.keys()
    return first.data is second.data or all(
        _equal(first.values[label], second.values[label]) for label in shared
    )


def _equal(first: Value, second: Value) -> bool:
    if isinstance(first, Factor) and isinstance(second, Factor):
        second = second.with_levels(first.levels)
    return np.array_equal(storage(first), storage(second))


def _match_by_label(frames: Sequence[ModelFrame]) -> list[Ints]:
    if all(frame.index.equals(frames[0].index) for frame in frames):
        return [frame.rows for frame in frames]
    if not all(frame.index.is_unique for frame in frames):
        raise FeatreportError(
            "The fits use different rows of different tables, and repeated index labels make it "
            "impossible to match them. Pass the formulas and one table instead."
        )
    common = reduce(lambda a, b: a.intersection(b, sort=False), (frame.index for frame in frames))
    return [frame.rows[frame.index.get_indexer(common)] for frame in frames]
