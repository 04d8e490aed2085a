"""Charts of a stepwise path and of the best subsets."""

from collections import Counter
from dataclasses import replace

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.errors import counted, listing
from featreport.core.tables import format_statistic
from featreport.reporting.charts import marks
from featreport.reporting.charts.model_charts import cp_charts, size_chart
from featreport.reporting.charts.palette import MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
lazy from featreport.selection.stepwise.result import Stepwise
lazy from featreport.selection.subsets.result import BestSubsets

_MOST_SUBSETS = 12


def path_charts(search: Stepwise) -> list[Chart]:
    table, label = search.table, search.criterion_label
    moves = ["Start", *table["Step"].iloc[1:]][-marks.MOST_ROWS :]
    values = search.values[-len(moves) :]
    rows = np.arange(len(moves))

    def draw(axes: Axes) -> None:
        axes.plot(values, rows, color=MUTED, lw=0.8)
        marks.dots(axes, values, rows, rows == rows[-1])

    is_as_traced = np.allclose(search.values, table.iloc[:, -1])
    shifted = "" if is_as_traced else "R's trace leaves a constant out of these values."
    first, last = (format_statistic(search.criterion, value) for value in search.values[[0, -1]])
    return [
        Chart(
            "path",
            "Stepwise path",
            "Each step adds (+) or drops (-) the term that improves the criterion most.",
            f"{label} goes from {first} to {last} in {counted(len(table) - 1, 'step')}.",
            draw,
            label,
            rows=tuple(moves),
            footnote=shifted + marks.top_of(len(moves), len(table), "models, the last on the path"),
        )
    ]


def subset_size_charts(search: BestSubsets) -> list[Chart]:
    table = search.table
    sizes, values = table["size"].to_numpy(), table[search.criterion].to_numpy()
    if not np.isfinite(values).any():
        return []
    chosen = np.arange(len(table)) == search.best
    chart = size_chart(search.criterion, sizes, values, chosen, f"{search.unit}s")
    return [replace(chart, title=f"Best subsets: {chart.title}")]


def subset_cp_charts(search: BestSubsets) -> list[Chart]:
    table = search.table
    chosen = np.arange(len(table)) == search.best
    return cp_charts(table["coefficients"].to_numpy(), table["mallows_cp"].to_numpy(), chosen)


def subset_grid_charts(search: BestSubsets) -> list[Chart]:
    table = search.table
    leading = table.sort_values("delta", kind="stable").head(_MOST_SUBSETS)
    shown = leading.sort_values("size", kind="stable")
    counts = Counter(label for terms in shown["terms"] for label in terms)
    if not counts:
        return []
    labels = [label for label, _ in counts.most_common(marks.MOST_ROWS)]
    held = np.array([[label in terms for terms in shown["terms"]] for label in labels])

    def draw(axes: Axes) -> None:
        marks.membership(axes, list(map(str, shown["size"])), held, shown.index == search.best)

    return [
        Chart(
            "subsets",
            f"Which {search.unit}s are in which subset",
            "Each column is a subset, headed by its size. The shaded one was chosen.",
            f"The chosen subset holds {listing(map(shorten, search.selected)) or 'nothing'}.",
            draw,
            rows=tuple(labels),
            footnote=marks.top_of(len(shown), len(table), "subsets, the best")
            + marks.top_of(len(labels), len(counts), f"{search.unit}s, the commonest"),
        )
    ]
