"""Marginal means, pairs and slopes, laid out as emmeans and marginaleffects print them."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
import pandas as pd

from featreport.core.formatting import (
    format_number,
    format_numbers,
    pad,
    round_decimals,
    round_significant,
    text_width,
    zap_small,
)

type Labels = Mapping[str, Sequence[str | float]]


def level_text(value: str | float) -> str:
    return value if isinstance(value, str) else format_number(value, 5)


def setting(name: str, value: str | float) -> str:
    """`dose = 0.5`."""
    return f"{name} = {level_text(value)}"


def _aligned(cells: Sequence[str], right: bool = True) -> list[str]:
    width = max(map(text_width, cells))
    return [pad(cell, width, right) for cell in cells]


def _lines(columns: Sequence[Sequence[str]]) -> list[str]:
    return [" " + " ".join(row) for row in zip(*columns, strict=True)]


def _digits(figures: pd.DataFrame) -> int:
    """Enough to show an estimate to about a tenth of its standard error."""
    with np.errstate(all="ignore"):
        needed = 1.51 + np.log10((abs(figures["estimate"] / figures["std_error"]) + 2) / 4)
    digits = needed.dropna().round().clip(3, 7)
    return round(digits.mean()) if len(digits) else 7


def _cells(key: str, values: Sequence[float], digits: int) -> list[str]:
    if key == "p_value":
        return ["NA" if math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}" for p in values]
    if key == "statistic":
        return format_numbers([round_decimals(value, 3) for value in values], nan="NA")
    if key == "std_error":
        values = [round_significant(value, 3) for value in values]
    if key == "estimate":
        return format_numbers(zap_small(values, 7), digits, "nonEst")
    return format_numbers(values, 7 if key == "df" else digits)


def print_grid(
    labels: Labels,
    by: Sequence[str],
    figures: pd.DataFrame,
    headers: Mapping[str, str],
    notes: Sequence[str],
) -> str:
    """A block for each group of `by`. `headers` has R's name for each of the figures shown."""
    digits, columns, groups = _digits(figures), [], []
    for name, values in labels.items():
        is_text = isinstance(values[0], str)
        texts = list(map(str, values)) if is_text else format_numbers(map(float, values), digits)
        if name in by:
            groups.append([f"{name} = {text}" for text in texts])
        else:
            columns.append(_aligned([name, *texts], not is_text))
    for key, header in headers.items():
        columns.append(_aligned([header, *_cells(key, figures[key].tolist(), digits)]))
    head, *rows = _lines(columns)
    lines = []
    for _, block in groupby(range(len(rows)), lambda row: [labels[name][row] for name in by]):
        some = list(block)
        title = [", ".join(group[some[0]] for group in groups) + ":"] if by else []
        lines += [*title, head, *(rows[row] for row in some), ""]
    return "\n".join([*lines, *(f"{note} " for note in notes)])


def print_slopes(labels: Labels, figures: pd.DataFrame, level: float) -> str:
    """A column that would say the same in every row goes beneath the table instead."""
    terms, contrasts = (list(map(str, column)) for column in labels.values())
    p_values = figures["p_value"].to_numpy()
    with np.errstate(divide="ignore"):
        surprises = ["NA" if np.isnan(s) else f"{s:z.1f}".title() for s in -np.log2(p_values)]
    shown = format_numbers(p_values[~(p_values < 0.001)], 3)
    plain, tiny = iter(shown), "< 0.001" if any(len(text) > 6 for text in shown) else "<0.001"
    low, high = (f"{50 * (1 + side * level):.1f} %" for side in (-1, 1))
    columns = {
        "Term": _aligned(terms, right=False) if len(set(terms)) > 1 else [],
        "Contrast": _aligned(contrasts, right=False) if len(set(contrasts)) > 1 else [],
        "Estimate": format_numbers(figures["estimate"], 3),
        "Std. Error": format_numbers(figures["std_error"], 3),
        "z": format_numbers(figures["statistic"], 3),
        "Pr(>|z|)": [tiny if p < 0.001 else next(plain) for p in p_values],
        "S": surprises,
        low: format_numbers(figures["conf_low"], 3),
        high: format_numbers(figures["conf_high"], 3),
    }
    notes = [] if columns["Term"] else [f"Term: {terms[0]}"]
    notes += ["Type: response", *([] if columns["Contrast"] else [f"Comparison: {contrasts[0]}"])]
    table = _lines([_aligned([header, *cells]) for header, cells in columns.items() if cells])
    return "\n".join(["", *table, "", *notes, ""])
