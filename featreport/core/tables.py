"""One neutral table of formatted cells, which the terminal and every report format draw."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.formatting import pad, text_width
from featreport.core.glossary import statistic

MISSING = "–"


def format_statistic(key: str, value: Any) -> str:
    """A value as people read it: never `-0.000`, and never a p-value of 0."""
    if isinstance(value, tuple | list):
        return ", ".join(value) or "(none)"
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if not isinstance(value, Real):
        return str(value)
    number, digits = float(value), statistic(key).digits
    if math.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    if digits == "share":
        return f"{number:.0%}"
    if digits == "p":
        return "< 0.0001" if number < 1e-4 else f"{number:.4f}"
    if number and not (1e-4 if digits == "significant" else 0) <= abs(number) < 1e10:
        return f"{number:.3e}"
    if digits == "significant":
        digits = decimals_for(number, 4)
    return f"{number:z.{digits}f}"


def decimals_for(number: float, significant: int) -> int:
    """The decimal places that show so many significant digits, once the number is rounded."""
    exponent = int(f"{number:.{significant - 1}e}".partition("e")[2])
    return max(0, significant - 1 - exponent) if number else 0


def format_column(key: str, column: pd.Series, like: pd.Series | None = None) -> list[str]:
    """A column's cells. Figures of like size share their decimal places, so that they line up.

    A column of margins or standard errors takes the places of the column that it is `like`.
    """
    cells = [format_statistic(key, value) for value in column]
    if statistic(key).digits != "significant" or column.dtype.kind != "f":
        return cells
    sizes = abs((column if like is None else like).to_numpy(float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not sizes.size or not max(1e-4, sizes.max() / 1e4) <= sizes.min() <= sizes.max() < 1e10:
        return cells
    places = max(decimals_for(float(np.median(sizes)), 4), decimals_for(float(sizes.min()), 3))
    values = column.to_numpy(float, na_value=np.nan)
    if like is not None and key in ("cv_error", "cv_se") and (values > 1e-8 * sizes.min()).all():
        places = max(places, decimals_for(values.min(), 1))  # with many rows it would read as 0
    return [
        f"{value:z.{places}f}" if math.isfinite(value) else cell
        for value, cell in zip(values, cells, strict=True)
    ]


@dataclass(frozen=True)
class Table:
    headers: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    numeric: tuple[bool, ...]  # numeric columns are right-aligned
    keys: tuple[str, ...] = ()  # each column's name in the glossary

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, criterion: str | None = None) -> Table:
        """Label and format columns by the glossary. A named index becomes the first column.

        Deltas get the digits of the `criterion` that they are differences of.
        """
        if frame.index.name is not None:
            frame = frame.reset_index(allow_duplicates=True)
        columns = [(str(key), column) for key, column in frame.items()]
        leaders = {"delta": criterion, "cv_se": "cv_error", "delta_se": "cv_error"}
        cells = [
            format_column(leader, column, frame[leader])
            if (leader := leaders.get(key)) and leader in frame
            else format_column(key, column)
            for key, column in columns
        ]
        return cls(
            headers=tuple(statistic(key).label for key, _ in columns),
            rows=tuple(zip(*cells, strict=True)),
            numeric=tuple(column.dtype.kind in "iuf" for _, column in columns),
            keys=tuple(key for key, _ in columns),
        )

    @property
    def widths(self) -> list[int]:
        return [
            max(map(text_width, column)) for column in zip(self.headers, *self.rows, strict=True)
        ]

    def __str__(self) -> str:
        lines, widths = [self.headers, *self.rows], self.widths
        return "\n".join(
            "  ".join(map(pad, line, widths, self.numeric, strict=True)).rstrip() for line in lines
        )
