"""Ways of drawing that several charts share. Rows count from 0 at the top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.arrays import Bools, Floats, Ints
from featreport.reporting.charts.palette import ACCENT, MUTED, PAPER, RULE
from featreport.reporting.folding import shorten
from featreport.reporting.formats.escaping import one_line

MOST_ROWS = 20


def top_of(shown: int, total: int, what: str) -> str:
    """A sentence, with a leading space, for a chart that leaves rows out; or nothing."""
    return f" Shown: {shown:,} of {total:,} {what}." if shown < total else ""


def brief(label: str, most: int) -> str:
    return shorten(one_line(label), most)


def segments(axes: Axes, x0: Any, x1: Any, y0: Any, y1: Any, **style: Any) -> None:
    """Separate strokes as one line, which draws far sooner than a collection."""
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    x, y = np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()
    axes.plot(x, y, solid_capstyle="butt", **style)


def dots(axes: Axes, x: Floats, y: Floats, chosen: Bools) -> None:
    """Filled where chosen and hollow elsewhere, so that colour is never the only sign."""
    axes.plot(x[~chosen], y[~chosen], "o", mfc=PAPER, mec=MUTED, mew=1, ms=4.5)
    axes.plot(x[chosen], y[chosen], "o", color=ACCENT, ms=6.5)


def intervals(
    axes: Axes,
    centres: Floats,
    lows: Floats,
    highs: Floats,
    chosen: Bools,
    rows: Ints | None = None,
) -> None:
    rows = np.arange(len(centres)) if rows is None else rows
    for some, colour in ((~chosen, MUTED), (chosen, ACCENT)):
        segments(axes, lows[some], highs[some], rows[some], rows[some], color=colour)
    dots(axes, centres, rows, chosen)


def lollipops(axes: Axes, values: Floats, chosen: Bools) -> None:
    rows = np.arange(len(values))
    segments(axes, 0, values, rows, rows, color=RULE)
    dots(axes, values, rows, chosen)


def whole_ticks(axes: Axes) -> None:
    axes.locator_params("x", integer=True, nbins=8, min_n_ticks=1)


def log_errors(axes: Axes, low: float, high: float) -> None:
    axes.set(yscale="log", ylim=(low, high))
    axes.yaxis.set_major_formatter(lambda y, _: f"{y:g}")
    axes.yaxis.set_minor_formatter(
        lambda y, _: f"{y:g}" if f"{y:e}"[0] == "3" and high < 1e3 * low else ""
    )


def named_ticks(axes: Axes, positions: Ints, names: Sequence[str]) -> None:
    """`set_xticks(positions, names)` would change the warning filters of every thread."""
    by_position = dict(zip(positions, names, strict=True))
    axes.set_xticks(positions)
    axes.xaxis.set_major_formatter(lambda x, _: by_position.get(x, ""))
    for label in axes.get_xticklabels():
        label.set_parse_math(False)


def column_heads(axes: Axes, heads: Sequence[str]) -> None:
    """Turn the axes into a grid, with these labels above x = 0, 1, ..."""
    axes.set(xlim=(-0.5, len(heads) - 0.5), xticks=[])
    axes.spines["bottom"].set_visible(False)
    above = axes.get_xaxis_transform()
    for column, head in enumerate(heads):
        axes.text(column, 1.01, head, transform=above, ha="center", size=8, color=MUTED)


def membership(axes: Axes, heads: Sequence[str], held: Bools, chosen: Bools) -> None:
    """A dot wherever a row's term is in a column's model. Chosen columns are shaded."""
    column_heads(axes, heads)
    lines = np.arange(len(held))
    segments(axes, -0.5, len(heads) - 0.5, lines, lines, color=RULE, lw=0.5)
    for column in np.flatnonzero(chosen):
        axes.axvspan(column - 0.45, column + 0.45, color=ACCENT, alpha=0.12, lw=0)
    rows, columns = np.nonzero(held)
    for some, colour in ((~chosen[columns], MUTED), (chosen[columns], ACCENT)):
        axes.plot(columns[some], rows[some], "o", color=colour, ms=6)


def binned_means(
    by: Floats, weights: Floats, count: int, *columns: Floats
) -> tuple[Floats, list[Floats]]:
    """Each bin's weight, and its mean of each column. Ties in `by` share a bin."""
    by = by.round(12)
    bins = np.searchsorted(np.quantile(by, np.linspace(0, 1, count + 1)[1:-1]), by)
    totals = np.bincount(bins, weights)
    used = totals > 0
    return totals[used], [np.bincount(bins, weights * c)[used] / totals[used] for c in columns]
