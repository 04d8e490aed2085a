"""What a record keeps of the data: a few sums for each column, and none of its rows.

A hash changes with the rows' order and with a value's last bit, and cannot say where the data
differs. These sums ignore the order, move only as much as the values do, and belong to a column.
Records hold them, so their definition must never change.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import spoken
from featreport.rcheck.live.messages import fingerprint

# A few times what writing each value to 15 digits can do, as R's `write.csv` does.
_TOLERANCE = 3e-13
_KINDS = {"numeric": "numbers", "logical": "TRUE or FALSE", "ordered": "an ordered factor"}
_KINDS |= {"factor": "a factor", "matrix": "a matrix", "date": "dates", "time": "times"}

type Checksums = Mapping[str, Any]


def checksums(data: Mapping[str, Mapping[str, Any]]) -> Checksums:
    """Of a table as `encode_data` gives it."""
    columns: dict[str, dict[str, Any]] = {}
    waves = []
    for name, column in data.items():
        width = len(column["labels"]) if column["kind"] == "matrix" else 1
        values = np.frombuffer(column["values"]).reshape(max(width, 1), -1)
        size = _size(values)
        # Bounded, and smooth in each value. A gap and each infinity have a number of their own.
        finite = np.isfinite(values)
        wave = np.cos(
            3 * np.where(finite, values, 0) / size + np.arange(1, len(values) + 1)[:, None]
        )
        wave = np.where(finite, wave, np.nan_to_num(values, nan=2, posinf=3, neginf=-3)).mean(
            axis=0
        )
        columns[name] = {
            "kind": column["kind"],
            **({"levels": fingerprint(column["labels"])[:16]} if "labels" in column else {}),
            "size": size,
            "sums": [float(wave.mean()), float(np.mean(wave**3))],
        }
        waves.append(wave)
    # Each column times the next shows whether their values are still in the same rows.
    for column, wave, following in zip(columns.values(), waves, waves[1:] + waves[:1], strict=True):
        column["with_next"] = float(np.mean(wave * following))
    rows = len(waves[0]) if waves else 0
    order = np.mean(np.mean(waves, axis=0) * np.cos(np.arange(rows))) if waves else 0
    return {"rows": rows, "order": float(order), "columns": columns}


def _size(values: Floats) -> float:
    """The root mean square, whose squares must not overflow."""
    sizes = abs(values[np.isfinite(values)])
    largest = float(sizes.max(initial=0))
    return largest * math.sqrt(np.mean((sizes / largest) ** 2)) if largest else 1.0


def is_reordered(recorded: Checksums, present: Checksums) -> bool:
    return not _is_close(recorded["order"], present["order"])


def differences(recorded: Checksums, present: Checksums) -> list[str]:
    """A phrase for each way in which the data is not the recorded data, in any order."""
    if recorded["rows"] != present["rows"]:
        return [f"there are {present['rows']:,} rows, not {recorded['rows']:,}"]
    before, now = recorded["columns"], present["columns"]
    if list(before) != list(now):
        return [f"the columns are {spoken(list(now))}, not {spoken(list(before))}"]
    changed = [phrase for name in now for phrase in _changes(name, before[name], now[name])]
    names = list(now)
    apart = [not _is_close(before[name]["with_next"], now[name]["with_next"]) for name in names]
    if changed or not any(apart):
        return changed
    moved = [name for place, name in enumerate(names) if apart[place] and apart[place - 1]]
    if len(moved) == 1:
        return [f"{moved[0]} has the same values, but in other rows"]
    return ["each column has the same values, but they are put together in other rows"]


def _changes(name: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    if before["kind"] != now["kind"]:
        was, is_now = (_KINDS.get(each["kind"], each["kind"]) for each in (before, now))
        yield f"{name} is {is_now}, not {was}"
    elif before.get("levels") != now.get("levels"):
        yield f"{name} has other levels, or has them in another order"
    elif not (
        _is_close(before["size"] / now["size"], 1)
        and all(_is_close(before["sums"][place], now["sums"][place]) for place in (0, 1))
    ):
        yield f"{name} has other values"


def _is_close(first: float, second: float) -> bool:
    return abs(first - second) <= _TOLERANCE
