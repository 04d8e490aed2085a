"""Charts of the mRMR and PLS-VIP rankings."""

from collections.abc import Collection

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.errors import counted, listing
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import ACCENT, ALERT, MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
lazy from featreport.selection.mrmr.mrmr import MrmrResult
lazy from featreport.selection.pls.result import VipResult

_MOST_IN_PROFILE = 2_000


def relevance_charts(ranking: MrmrResult) -> list[Chart]:
    table = ranking.table.head(min(marks.MOST_ROWS, ranking.n_relevant))
    if table.empty:
        return []
    relevance, redundancy = table["relevance"].to_numpy(), table["redundancy"].to_numpy()
    rows = np.arange(len(table))

    def draw(axes: Axes) -> None:
        marks.segments(axes, 0, relevance, rows - 0.12, rows - 0.12, color=ACCENT, lw=5.5)
        marks.segments(axes, 0, redundancy, rows + 0.26, rows + 0.26, color=ALERT, lw=2)
        axes.set_xlim(0, np.nanmax([*relevance, *redundancy]) * 1.05 or 1)

    return [
        Chart(
            "relevance",
            "mRMR: relevance and redundancy",
            "The relevant features, in rank order. The thick bar is what each tells of the "
            "response; the thin one is what it shares with those above it.",
            f"The ranking begins {listing(map(shorten, table['feature'].head(5)))}.",
            draw,
            "Mutual information (nats)",
            rows=tuple(table["feature"]),
            footnote=marks.top_of(len(table), len(ranking.ranked_terms), "features"),
        )
    ]


def vip_charts(ranking: VipResult) -> list[Chart]:
    table = ranking.table.head(marks.MOST_ROWS)

    def draw(axes: Axes) -> None:
        axes.axvline(ranking.threshold, color=ALERT, lw=0.8, ls="--")
        chosen = table["feature"].isin(ranking.selected).to_numpy()
        marks.lollipops(axes, table["vip"].to_numpy(), chosen)
        axes.set_xlim(left=0)

    return [
        Chart(
            "vip",
            "PLS: importance in the projection",
            f"Filled dots pass the dashed line at {ranking.threshold:g}.",
            _passing(ranking.selected, ranking.threshold),
            draw,
            "VIP",
            rows=tuple(table["feature"]),
            footnote=marks.top_of(len(table), len(ranking.ranked_terms), "features"),
        )
    ]


def _passing(selected: Collection[str], threshold: float) -> str:
    return f"Above {threshold:g}: {listing(map(shorten, selected)) or 'none'}."


def profile_charts(ranking: VipResult) -> list[Chart]:
    """Every feature in the formula's order, which for a spectrum shows the bands that matter."""
    vip = ranking.vip
    values, width = vip.to_numpy(), -(-len(vip) // _MOST_IN_PROFILE)
    starts = np.arange(0, len(vip), width)

    def draw(axes: Axes) -> None:
        axes.plot(starts, np.maximum.reduceat(values, starts), color=ACCENT, lw=0.9)
        axes.axhline(ranking.threshold, color=ALERT, lw=0.8, ls="--")
        ticks = np.unique(np.linspace(0.05 * len(vip), 0.9 * len(vip), 4).astype(int))
        marks.named_ticks(axes, ticks, [marks.brief(vip.index[at], 9) for at in ticks])
        axes.set_ylim(bottom=0)

    return [
        Chart(
            "profile",
            "PLS: VIP across all features",
            f"Features are in the formula's order. The dashed line is at {ranking.threshold:g}.",
            _passing(ranking.selected, ranking.threshold),
            draw,
            "Feature",
            "VIP",
            footnote=f"Each point is the highest of {width} neighbours." if width > 1 else "",
        )
    ]


def component_charts(ranking: VipResult) -> list[Chart]:
    if (curve := ranking.error_curve) is None:
        return []
    counts, errors, spreads = curve.reset_index()[["components", "mse", "cv_se"]].to_numpy().T

    def draw(axes: Axes) -> None:
        axes.plot(counts, errors, color=MUTED, lw=0.8)
        marks.segments(
            axes, counts, counts, errors - spreads, errors + spreads, color=MUTED, lw=0.8
        )
        marks.dots(axes, counts, errors, counts == ranking.n_components)
        marks.whole_ticks(axes)

    return [
        Chart(
            "components",
            "PLS: held-out error by components",
            "Bars reach one standard error each way. The filled dot is the number used.",
            f"The model has {counted(ranking.n_components, 'component')}.",
            draw,
            "Number of components",
            "Mean squared error",
        )
    ]
