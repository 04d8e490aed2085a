"""Charts of marginal means, their pairs and average slopes."""

from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.arrays import Floats, Ints
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.means import MarginalMeans
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten

_PANEL_ROWS, _MOST_PANELS = 40, 6  # a panel fits on a printed page


def _interval_charts(
    effects: Effects,
    name: str,
    title: str,
    caption: str,
    axis: str,
    null: float | None = None,
    units: Floats | float = 1,
    footnote: str = "",
) -> list[Chart]:
    """Panels on one scale. With a `null`, the rows that differ from it are filled."""
    figures, names = effects.trusted_figures, effects.row_names
    known = np.flatnonzero(effects.is_estimable)
    if not known.size:
        return []
    strengths = None if null is None else figures["statistic"].abs().to_numpy()
    panels = _panels(known, strengths)
    shown = np.concatenate(panels)
    centres, lows, highs = (
        figures[key].to_numpy() * units for key in ("estimate", "conf_low", "conf_high")
    )
    is_filled = (figures["p_value"].to_numpy() < 1 - effects.level) | (null is None)
    reach = np.concatenate([centres[shown], lows[shown], highs[shown]])

    def draw(rows: Ints, axes: Axes) -> None:
        if null is not None:
            axes.axvline(null, color=MUTED, lw=0.6, ls=":")
        axes.update_datalim([(x, 0) for x in reach[np.isfinite(reach)]])
        marks.intervals(axes, centres[rows], lows[rows], highs[rows], is_filled[rows])

    if effects.doubt:
        footnote += f" {effects.doubt} The intervals allow for that."
    if lost := len(names) - len(known):
        footnote += f" Not estimable, and so left out: {lost:,} of {len(names):,} rows."
    which = "rows, the first" if null is None else "rows, the strongest"
    footnote += marks.top_of(len(shown), len(known), which)
    title = f"{title}, with {100 * effects.level:.4g}% intervals"
    return [
        Chart(
            name,
            f"{title} ({number} of {len(panels)})" if len(panels) > 1 else title,
            caption,
            shorten(effects.verdict, 400),
            partial(draw, rows),
            shorten(axis, 70),
            rows=tuple(names[row] for row in rows),
            footnote=footnote,
        )
        for number, rows in enumerate(panels, 1)
    ]


def _panels(rows: Ints, strengths: Floats | None) -> list[Ints]:
    """If the rows are too many, the strongest, or else the first."""
    if strengths is not None:
        rows = rows[np.argsort(-strengths[rows], kind="stable")]
    rows = np.sort(rows[: _PANEL_ROWS * _MOST_PANELS])
    return np.array_split(rows, -(-len(rows) // _PANEL_ROWS))


def mean_charts(means: MarginalMeans) -> list[Chart]:
    caption = "Two means can differ though their intervals overlap: pairs() tests that."
    axis = means.subject[0].upper() + means.subject[1:].rstrip(",")
    return _interval_charts(means, "means", "Marginal means", caption, axis)


def pair_charts(pairs: Pairs) -> list[Chart]:
    about = ("Pairs of means", "A filled dot's means differ.", pairs.subject)
    return _interval_charts(pairs, "pairs", *about, pairs.null, footnote=pairs.adjustment)


def slope_charts(slopes: AverageSlopes) -> list[Chart]:
    about = (
        "Average effects",
        "A filled dot's interval excludes zero.",
        f"Change in {slopes.subject}",
    )
    scaled = (
        "A slope is multiplied by its variable's standard deviation, so that all share a scale."
    )
    footnote = scaled if (slopes.units != 1).any() else ""
    return _interval_charts(slopes, "slopes", *about, 0, slopes.units, footnote)
