"""Coefficients that R wrote as CSV, from `broom::tidy` or `coef(summary(fit))`."""

import csv
import io
import math
import re
from dataclasses import replace

from featreport.core.errors import FeatreportError
from featreport.rcheck.printed.reading.fits import COEFFICIENT_COLUMNS
from featreport.rcheck.printed.reading.outputs import NUMBER, Figure, Output

_TIDY = ("estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")
TIDY_COLUMNS = {
    **{name: name.replace(".", "_") for name in _TIDY},
    **COEFFICIENT_COLUMNS,
    # as data.frame() renames them
    **{re.sub(r"\W", ".", name): ours for name, ours in COEFFICIENT_COLUMNS.items()},
}
_HEADER = re.compile(r'[^\n]*?([,;])"?[Ee]stimate"?(?:\1|\r?\n)')


def read_csv(text: str, name: str) -> tuple[list[Output], list[str]] | None:
    """An output for each model and the columns not understood, or None for another kind of text."""
    if not (found := _HEADER.match(text)):
        return None
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=found[1])
    try:
        header, *rows = ((reader.line_num, row) for row in reader if any(row))
    except csv.Error as error:
        raise FeatreportError(f"Cannot read line {reader.line_num} of {name}: {error}.") from error
    titles = header[1]
    labels = [titles.index(title) for title in ("y.level", "term") if title in titles] or [0]
    models: list[dict[str, list[Figure]]] = []
    for line, row in rows:
        if len(row) != len(titles):
            raise FeatreportError(
                f"Line {line} of {name} has {len(row)} cells, and its header has {len(titles)}."
            )
        term = ":".join(row[place] for place in labels)
        if not models or term in models[-1]:  # the tables of several models, one below another
            models.append({})
        models[-1][term] = [
            Figure(TIDY_COLUMNS[title], term, _number(cell, line, name), line)
            for title, cell in zip(titles, row, strict=True)
            if title in TIDY_COLUMNS
        ]
    outputs = []
    for model in models:
        if figures := [figure for row in model.values() for figure in row]:
            figures = without_only_class(figures) if "y.level" in titles else figures
            outputs.append(Output("tidy", tuple(_with_units(figures)), figures[0].line))
    others = (title for place, title in enumerate(titles) if place not in labels and title)
    return outputs, [f"the column {title}" for title in others if title not in TIDY_COLUMNS]


def without_only_class(figures: list[Figure]) -> list[Figure]:
    """With two classes there is one equation, and its coefficients are named as a glm's are."""
    if len({figure.row.partition(":")[0] for figure in figures}) > 1:
        return figures
    return [replace(figure, row=figure.row.partition(":")[2]) for figure in figures]


def _number(cell: str, line: int, name: str) -> str:
    text = cell.strip().replace(",", ".") or "NA"  # write.csv2 has decimal commas
    if not re.fullmatch(NUMBER, text):
        raise FeatreportError(f"Line {line} of {name} has {cell!r} where a number should be.")
    return text


def _with_units(figures: list[Figure]) -> list[Figure]:
    """CSV drops zeros at the end, so a short number is as precise as the rest of its column."""
    stated = []
    for column in dict.fromkeys(figure.column for figure in figures):
        cells = [figure for figure in figures if figure.column == column]
        sized = [cell for cell in cells if math.isfinite(cell.value) and cell.value]
        finest = min((cell.unit for cell in sized), default=0.0)
        longest = max((cell.digits for cell in sized), default=0)
        for cell in cells:
            own = cell.unit * 10.0 ** min(cell.digits - longest, 0) if cell.value else 0.0
            stated.append(cell if cell.is_bound else replace(cell, stated_unit=max(own, finest)))
    return stated
