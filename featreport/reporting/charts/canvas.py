"""Charts as matplotlib figures.

Margins are worked out here, in points, because a layout engine would draw each figure twice.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from featreport.reporting.charts.palette import INK, MUTED, PAPER, RULE
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
from featreport.reporting.formats.escaping import one_line

# Narrow enough to read on a phone without shrinking much. Two sit side by side on a desk.
_WIDTH, _PLOT_HEIGHT, _ROW_HEIGHT = 310, 150, 15
_TOP, _RIGHT, _BOTTOM, _LEFT = 30, 12, 34, 48
_FONT_SIZE, _WIDEST_LABEL = 9, 125
_STYLE = {
    "font.size": _FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.3,
    "lines.markersize": 5,
    "lines.markeredgewidth": 0,
    "svg.fonttype": "none",
    "svg.hashsalt": "featreport",
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelsize": 8.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "grid.color": RULE,
    "grid.linewidth": 0.5,
}


class Plot(Figure):
    """A figure that shows itself in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = BytesIO()
        self.savefig(image, format="png", dpi=192)
        return image.getvalue(), {"width": round(self.get_figwidth() * 96)}


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings alone, so that the user's do not change a report."""
    defaults: Any = {k: v for k, v in matplotlib.rcParamsDefault.items() if k != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # Text is only measured here. A browser draws it, with fonts for every script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw(charts: Sequence[Chart]) -> Figure:
    """The charts on one figure, two abreast. Call it inside `house_style`."""
    across = min(2, len(charts))
    bottom = _BOTTOM if any(chart.x_label for chart in charts) else 4
    cell = _TOP + max(map(_plot_height, charts)) + bottom
    width, height = across * _WIDTH, -(-len(charts) // across) * cell
    figure = Plot(figsize=(width / 72, height / 72), dpi=144)
    for position, chart in enumerate(charts):
        x, y = position % across * _WIDTH, height - position // across * cell
        labels = [_fitted(label, _WIDEST_LABEL) for label in chart.rows]
        left = max(map(_measure, labels)) + 10 if labels else _LEFT
        wide, tall = _WIDTH - left - _RIGHT, _plot_height(chart)
        box = ((x + left) / width, (y - _TOP - tall) / height, wide / width, tall / height)
        axes = figure.add_axes(box)
        title = _fitted(chart.title, _WIDTH * 0.85)
        figure.text((x + 2) / width, (y - 13) / height, title, size=9.5, weight="bold")
        axes.locator_params(nbins=4 if labels else 5)
        axes.set_xlabel(_fitted(chart.x_label, wide + 2 * _RIGHT))
        axes.set_ylabel(_fitted(chart.y_label, tall + _TOP))
        axes.xaxis.set_label_coords(0.5, -19 / tall)
        axes.yaxis.set_label_coords(-36 / wide, 0.5)
        if labels:
            axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
            axes.spines["left"].set_visible(False)
            beside = axes.get_yaxis_transform()
            for row, label in enumerate(labels):  # a tick costs five times what a text does
                axes.text(-6 / wide, row, label, transform=beside, ha="right", va="center_baseline")
        chart.draw(axes)
    return figure


def _plot_height(chart: Chart) -> float:
    return max(60, _ROW_HEIGHT * len(chart.rows) + 24) if chart.rows else _PLOT_HEIGHT


def _measure(text: str) -> float:
    font = FontProperties(size=_FONT_SIZE)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _fitted(text: str, room: float) -> str:
    """The text on one line, shortened to a width in points."""
    fitted = whole = shorten(one_line(text), 200)
    while len(fitted) * _FONT_SIZE > room and (width := _measure(fitted)) > room:
        fitted = shorten(whole, min(len(fitted) - 1, int(len(fitted) * room / width)))
    return fitted
