"""Charts of a lasso's path. Lambda falls from left to right, so that models grow."""

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.core.arrays import Floats
from featreport.core.errors import listing
from featreport.core.tables import format_statistic
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import ACCENT, INK, MUTED, RULE
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
lazy from featreport.selection.lasso.result import Lasso

_MOST_LINES, _MOST_NAMES, _SIZE_LABELS = 60, 6, 7
_NAME_ROOM, _NAME_GAP = 0.4, 0.075  # of the lambdas' span, and of the plot's height
_REACH = 2.5  # times the largest chosen coefficient. Collinear columns soar as lambda falls.
_X_LABEL = "log(lambda)"


def error_charts(lasso: Lasso) -> list[Chart]:
    table = lasso.table.query("`lambda` > 0")
    if len(table) < 2:
        return []
    x, errors, ses = np.log(table["lambda"].to_numpy()), table["cv_error"], table["cv_se"]
    loss, choice = lasso.kind.family.loss_name, lasso.choice
    # Errors can soar as lambda falls, and would flatten the part that matters.
    ceiling = 1.5 * max(errors.iloc[0], choice.error)

    def draw(axes: Axes) -> None:
        marks.segments(axes, x, x, errors - ses, errors + ses, color=RULE)
        axes.plot(x, errors, color=MUTED)
        if choice.penalty:
            axes.plot(np.log(choice.penalty), choice.error, "o", color=ACCENT, ms=6.5)
        for penalty in {lasso.lambda_min, lasso.lambda_1se} - {0}:
            axes.axvline(np.log(penalty), color=MUTED, lw=0.8, ls=":")
        if ceiling < axes.get_ylim()[1]:
            axes.set_ylim((errors - ses).min() - 0.03 * ceiling, ceiling)
        axes.invert_xaxis()
        above = axes.get_xaxis_transform()
        for step in np.unique(abs(x - np.linspace(x[0], x[-1], _SIZE_LABELS)[:, None]).argmin(1)):
            size = f"{table['size'].iloc[step]:,}"
            axes.text(x.item(step), 1.01, size, transform=above, ha="center", size=8, color=MUTED)

    return [
        Chart(
            "error",
            "Held-out error along the path",
            f"Numbers along the top count the {lasso.unit}s, and bars span a standard error each "
            "way. Dotted lines mark the lambdas of the two rules, and the dot is the chosen model.",
            f"The chosen model has an error of {format_statistic('cv_error', choice.error)}, at "
            f"lambda = {format_statistic('lambda', choice.penalty)}.",
            draw,
            _X_LABEL,
            loss,
            footnote=f"The curve is that of gamma = {lasso.gamma:g}." if lasso.relax else "",
        )
    ]


def path_charts(lasso: Lasso) -> list[Chart]:
    path = lasso.standardized_path
    path = path[path.index > 0]
    if len(path) < 2 or path.empty:
        return []
    x, values = np.log(path.index.to_numpy()), path.to_numpy()
    at_choice = abs(values[abs(path.index.to_numpy() - lasso.lambda_chosen).argmin()])
    shown = np.lexsort((-abs(values).max(axis=0), -at_choice))[:_MOST_LINES]
    is_kept = path.columns.isin(lasso.estimates.index)
    named = shown[is_kept[shown]][:_MOST_NAMES]

    def draw(axes: Axes) -> None:
        for column in shown[::-1]:
            colour, width = (ACCENT, 1.2) if is_kept[column] else (MUTED, 0.5)
            axes.plot(x, values[:, column], color=colour, lw=width)
        if lasso.lambda_chosen:
            axes.axvline(np.log(lasso.lambda_chosen), color=MUTED, lw=0.8, ls=":")
        span, (low, high) = x[0] - x[-1], axes.get_ylim()
        if reach := _REACH * at_choice.max():
            low, high = max(low, -reach), min(high, reach)
        ends = values[-1, named].clip(low, high)
        for column, end, y in zip(named, ends, _apart(ends, low, high), strict=True):
            axes.plot([x[-1], x[-1] - 0.04 * span], [end, y], color=RULE, lw=0.8)
            name = marks.brief(path.columns[column], 15)
            axes.text(x[-1] - 0.05 * span, y, name, size=8, color=INK, va="center")
        left, right = axes.get_xlim()[::-1]
        axes.set_xticks([tick for tick in axes.get_xticks() if right <= tick <= left])
        axes.set(
            xlim=(left, min(right, x[-1] - _NAME_ROOM * span * bool(len(named)))), ylim=(low, high)
        )

    return [
        Chart(
            "path",
            "Coefficients along the path",
            "Each line is a column's coefficient for one standard deviation. Thick lines are in "
            "the chosen model, which the dotted line marks; its largest are named.",
            "The chosen model's largest coefficients are those of "
            f"{listing(map(shorten, path.columns[named])) or 'no column'}.",
            draw,
            _X_LABEL,
            "Standardised coefficient",
            footnote=marks.top_of(len(shown), path.shape[1], "columns that enter, the largest"),
        )
    ]


def _apart(heights: Floats, low: float, high: float) -> Floats:
    """Heights for labels, in the same order, that neither overlap nor leave the plot."""
    order, gaps = np.argsort(heights), _NAME_GAP * (high - low) * np.arange(len(heights))
    placed = np.empty(len(heights))
    lifted = np.maximum.accumulate(heights[order] - gaps)
    placed[order] = np.minimum(lifted, high - gaps.max(initial=0)) + gaps
    return placed
