"""Charts of marginal means, their pairs and average slopes."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import listing, spoken
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.means import MarginalMeans
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.models.many_levels import cautions_of_levels
from featreport.models.printing.effect_tables import level_text, setting
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten

_PANEL_ROWS, _MOST_PANELS = 40, 6  # a panel fits on a printed page
_LONGEST_LABEL = 22


def _interval_charts(
    effects: Effects,
    name: str,
    title: str,
    caption: str,
    axis: str,
    null: float | None = None,
    units: Floats | float = 1,
    footnote: str = "",
    names: Sequence[str] = (),
    by: Sequence[str] = (),
) -> list[Chart]:
    """Panels on one scale. With a `null`, the rows that differ from it are filled.

    Each group of `by` stands under a heading.
    """
    figures, names = effects.trusted_figures, names or effects.row_names
    known = np.flatnonzero(effects.is_estimable)
    if not known.size:
        return []
    strengths = None if null is None else figures["statistic"].abs().to_numpy()
    shown = _strongest(known, strengths)
    panels = _panels(shown, _settings(effects, by))
    centres, lows, highs = (
        figures[key].to_numpy() * units for key in ("estimate", "conf_low", "conf_high")
    )
    is_bare = np.isnan(lows)
    is_filled = ((figures["p_value"].to_numpy() < 1 - effects.level) | (null is None)) & ~is_bare

    def draw(panel: list[int | str], axes: Axes) -> None:
        lines = np.flatnonzero([not isinstance(line, str) for line in panel])
        rows = np.array([panel[line] for line in lines])
        if null is not None:
            axes.axvline(null, color=MUTED, lw=0.6, ls=":")
        reach = np.concatenate([centres[shown], lows[shown], highs[shown]])
        axes.update_datalim([(x, 0) for x in reach[np.isfinite(reach)]])
        marks.intervals(axes, centres[rows], lows[rows], highs[rows], is_filled[rows], lines)

    if effects.are_void:
        caption, footnote = "", f"{footnote} {effects.verdict} No interval is drawn."
    else:
        footnote += "".join(f" {text}" for text in cautions_of_levels(effects.fit))
        if effects.doubt:
            footnote += f" {effects.doubt}" + " The intervals allow for that." * (
                not is_bare[shown].all()
            )
        if bare := list(np.array(effects.row_names)[shown[is_bare[shown]]]):
            footnote += f" No interval can be drawn for {listing(bare, 3)}."
    if lost := len(names) - len(known):
        footnote += f" Not estimable, and so left out: {lost:,} of {len(names):,} rows."
    which = "rows, the first" if null is None else "rows, the strongest"
    footnote += marks.top_of(len(shown), len(known), which)
    title += "" if is_bare[shown].all() else f", with {100 * effects.level:.4g}% intervals"
    return [
        Chart(
            name,
            f"{title} ({number} of {len(panels)})" if len(panels) > 1 else title,
            caption,
            shorten(effects.verdict, 400),
            partial(draw, panel),
            shorten(axis, 70),
            rows=tuple("" if isinstance(line, str) else names[line] for line in panel),
            headings={at: line for at, line in enumerate(panel) if isinstance(line, str)},
            footnote=footnote,
        )
        for number, panel in enumerate(panels, 1)
    ]


def _strongest(rows: Ints, strengths: Floats | None) -> Ints:
    """If the rows are too many, the strongest, or else the first."""
    if strengths is not None:
        rows = rows[np.argsort(-strengths[rows], kind="stable")]
    return np.sort(rows[: _PANEL_ROWS * _MOST_PANELS])


def _panels(rows: Ints, groups: Sequence[str]) -> list[list[int | str]]:
    """Each panel's lines: a row's number, or a heading. A group is split only if it must be."""
    panels: list[list[int | str]] = [[]]
    for heading, group in groupby(rows.tolist(), groups.__getitem__):
        members = list(group)
        for part in np.array_split(members, -(-len(members) // _PANEL_ROWS)):
            if panels[-1] and len(panels[-1]) + len(part) > _PANEL_ROWS + 2:
                panels.append([])
            panels[-1] += [*filter(None, [heading]), *part.tolist()]
    return panels


def _settings(effects: Effects, variables: Sequence[str]) -> list[str]:
    """Each row's values of these variables."""
    return [
        ", ".join(setting(name, effects.labels[name][row]) for name in variables)
        for row in range(len(effects.values))
    ]


def mean_charts(means: MarginalMeans) -> list[Chart]:
    caption = "Two means can differ though their intervals overlap: pairs() tests that."
    axis = means.subject[0].upper() + means.subject[1:].rstrip(",")
    names, footnote = _settings(means, means.specs), ""
    if max(map(len, names)) > _LONGEST_LABEL:  # the variables' names would crowd out the values
        rows = zip(*(means.labels[name] for name in means.specs), strict=True)
        names = [", ".join(map(level_text, row)) for row in rows]
        footnote = f"Rows are by {shorten(spoken(means.specs))}."
    if means.fit.response.offset is not None:  # a mean count is for some exposure
        footnote += f" {shorten(means.conditions, 300)}"
    about = ("Marginal means", caption, axis)
    return _interval_charts(means, "means", *about, footnote=footnote, names=names, by=means.by)


def pair_charts(pairs: Pairs) -> list[Chart]:
    about = ("Pairs of means", "A filled dot's means differ.", pairs.subject)
    names = list(map(str, pairs.labels["contrast"]))
    return _interval_charts(
        pairs,
        "pairs",
        *about,
        pairs.null,
        footnote=pairs.adjustment,
        names=names,
        by=pairs.means.by,
    )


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
