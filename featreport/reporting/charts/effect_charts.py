"""Charts of marginal means, their pairs and average slopes."""

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.arrays import Floats
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.means import MarginalMeans
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten


def _interval_charts(
    effects: Effects,
    name: str,
    title: str,
    caption: str,
    axis: str,
    null: float | None = None,
    units: Floats | float = 1,
) -> list[Chart]:
    """With a `null`, the strongest rows are shown, and those that differ from it are filled."""
    figures = effects.trusted_figures
    known = np.flatnonzero(effects.is_estimable)
    if not known.size:
        return []
    if null is not None:
        known = known[np.argsort(-figures["statistic"].abs().to_numpy()[known], kind="stable")]
    shown = np.sort(known[: marks.MOST_ROWS])
    centres, lows, highs = (
        (figures[key].to_numpy() * units)[shown] for key in ("estimate", "conf_low", "conf_high")
    )
    is_filled = (figures["p_value"].to_numpy()[shown] < 1 - effects.level) | (null is None)

    def draw(axes: Axes) -> None:
        if null is not None:
            axes.axvline(null, color=MUTED, lw=0.6, ls=":")
        marks.intervals(axes, centres, lows, highs, is_filled)

    if effects.doubt:
        caption += " The intervals are the corrected ones."
    which = "rows, the first" if null is None else "rows, those of smallest p-value"
    names = effects.row_names
    return [
        Chart(
            name,
            f"{title}, with {100 * effects.level:.4g}% intervals",
            caption + marks.top_of(len(shown), len(known), which),
            shorten(effects.verdict, 400),
            draw,
            shorten(axis, 70),
            rows=tuple(names[row] for row in shown),
        )
    ]


def mean_charts(means: MarginalMeans) -> list[Chart]:
    caption = "Two means can differ though their intervals overlap: pairs() tests that."
    axis = means.subject[0].upper() + means.subject[1:].rstrip(",")
    return _interval_charts(means, "means", "Marginal means", caption, axis)


def pair_charts(pairs: Pairs) -> list[Chart]:
    caption = f"A filled dot's means differ. {pairs.adjustment}".strip()
    return _interval_charts(pairs, "pairs", "Pairs of means", caption, pairs.subject, pairs.null)


def slope_charts(slopes: AverageSlopes) -> list[Chart]:
    caption = (
        "A slope is multiplied by its variable's standard deviation, so that all share a scale. "
        "A filled dot's interval excludes zero."
    )
    axis = f"Change in {slopes.subject}"
    return _interval_charts(slopes, "slopes", "Average effects", caption, axis, 0, slopes.units)
