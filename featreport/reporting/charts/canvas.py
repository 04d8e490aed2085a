"""Charts as matplotlib figures.

Margins are worked out here, in points, because a layout engine would draw each figure twice.
"""

from collections.abc import Sequence
from io import BytesIO
from textwrap import wrap

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from featreport.reporting.charts.palette import MUTED
from featreport.reporting.charts.style import FONT_SIZE, house_style
from featreport.reporting.content import Chart, Picture
from featreport.reporting.folding import shorten
from featreport.reporting.formats.escaping import one_line

# Narrow enough to read on a phone without shrinking much. Two sit side by side on a desk.
_WIDTH, _PLOT_HEIGHT, _ROW_HEIGHT = 310, 150, 15
_TOP, _RIGHT, _BOTTOM, _LEFT = 30, 12, 34, 48
_WIDEST_LABELS = (125, 190)  # the second, if the first would make two labels alike
_NOTE_SIZE, _NOTE_LINE, _NOTE_LETTERS = 7.5, 10, 70
_PRINT_DPI = 300


class Plot(Figure):
    """A figure that shows itself in a notebook, although pyplot does not know of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = BytesIO()
        self.savefig(image, format="png", dpi=192)
        return image.getvalue(), {"width": round(self.get_figwidth() * 96)}


@house_style()
def draw(charts: Sequence[Chart], with_footnotes: bool = False) -> Figure:
    """The charts on one figure, two abreast. A page has their footnotes in its captions."""
    across = min(2, len(charts))
    bottom = _BOTTOM if any(chart.x_label for chart in charts) else 4
    notes = [
        wrap(one_line(chart.footnote).strip() * with_footnotes, _NOTE_LETTERS) for chart in charts
    ]
    lines = max(map(len, notes))
    cell = _TOP + max(map(_plot_height, charts)) + bottom + (lines and lines * _NOTE_LINE + 4)
    width, height = across * _WIDTH, -(-len(charts) // across) * cell
    figure = Plot(figsize=(width / 72, height / 72), dpi=144)
    for position, chart in enumerate(charts):
        x, y = position % across * _WIDTH, height - position // across * cell
        labels = _labels(chart.rows)
        left = max(map(_measure, labels)) + 10 if labels else _LEFT
        wide, tall = _WIDTH - left - _RIGHT, _plot_height(chart)
        box = ((x + left) / width, (y - _TOP - tall) / height, wide / width, tall / height)
        axes = figure.add_axes(box)
        title = _fitted(chart.title, _WIDTH * 0.85)
        figure.text((x + 2) / width, (y - 13) / height, title, size=9.5, weight="bold")
        if notes[position]:
            corner = (x + 2) / width, (y - _TOP - tall - bottom - 2) / height
            figure.text(*corner, "\n".join(notes[position]), size=_NOTE_SIZE, color=MUTED, va="top")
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
            for row, heading in chart.headings.items():
                style = {"weight": "bold", "size": 8, "va": "center_baseline"}
                text = _fitted(heading, _WIDTH - 2 * _RIGHT)
                axes.text((2 - left) / wide, row + 0.15, text, style, transform=beside)
        assert not isinstance(chart.draw, Picture)
        chart.draw(axes)
    return figure


@house_style()
def png(chart: Chart) -> bytes:
    if isinstance(chart.draw, Picture):
        return chart.draw.png
    image = BytesIO()
    draw([chart]).savefig(image, format="png", dpi=_PRINT_DPI, metadata={"Software": None})
    return image.getvalue()


def _labels(rows: Sequence[str]) -> list[str]:
    for room in _WIDEST_LABELS:
        labels = [_fitted(label, room) for label in rows]
        if len(set(labels)) == len(set(rows)):
            break
    return labels


def _plot_height(chart: Chart) -> float:
    return max(60, _ROW_HEIGHT * len(chart.rows) + 24) if chart.rows else _PLOT_HEIGHT


def extent(text: str, font: FontProperties) -> tuple[float, float, float]:
    """Width, height and descent in points.

    A browser has fonts for every script. Where ours lacks a character, a wide letter stands in.
    """
    face = get_font(findfont(font))
    known = "".join(each if face.get_char_index(ord(each)) else "W" for each in text)
    return text_to_path.get_text_width_height_descent(known, font, ismath=False)


def _measure(text: str) -> float:
    return float(extent(text, FontProperties(size=FONT_SIZE))[0])


def _fitted(text: str, room: float) -> str:
    """The text on one line, shortened to a width in points."""
    fitted = whole = shorten(one_line(text), 200)
    while len(fitted) * FONT_SIZE > room and (width := _measure(fitted)) > room:
        fitted = shorten(whole, min(len(fitted) - 1, int(len(fitted) * room / width)))
    return fitted
