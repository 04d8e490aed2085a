"""Charts of `select`: error by size and by method, the terms, and their stability."""

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from featreport.core.errors import counted, listing
from featreport.reporting.charts import marks
from featreport.reporting.charts.model_charts import error_chart
from featreport.reporting.charts.palette import ACCENT, ALERT, INK, MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
from featreport.selection.methods import BASELINE, BY_NAME
lazy from featreport.selection.study.result import Study

_SHORT_LABELS = {"Stepwise": "Step", "Best subsets": "Subsets", "PLS-VIP": "VIP"}
_FEWEST_SIZES = 8
_LOG_FROM = 8  # times the lowest error, past which a plain scale would flatten the curve


def row_labels(study: Study) -> list[str]:
    labels = [BY_NAME[method].label for method in study.table["method"]]
    return [*labels[:-1], "Included only"] if study.include else labels


def _column_heads(study: Study) -> list[str]:
    return [_SHORT_LABELS.get(label, label) for label in row_labels(study)[: len(study.methods)]]


def curve_charts(study: Study) -> list[Chart]:
    """Sizes far beyond both the recommendation and the lowest error are left out."""
    curve, size = study.curve, len(study.terms)
    selecting = curve[curve["method"].isin(study.methods)]
    leader = study.recommended if study.recommended != BASELINE.name else study.methods[0]
    at_lowest = int(selecting["size"].to_numpy()[selecting["cv_error"].argmin()])
    widest = min(max(_FEWEST_SIZES, 2 * size, int(1.3 * at_lowest)), selecting["size"].max())
    shown = selecting[selecting["size"] <= widest]
    own, others = shown[shown["method"] == leader], shown[shown["method"] != leader]
    lowest = curve.groupby("method")["cv_error"].min()
    rivals = lowest.drop([*study.methods, BASELINE.name])
    chosen = curve[(curve["method"] == study.recommended) & (curve["size"] == size)]
    ceiling = 1.15 * max(lowest[BASELINE.name], chosen["cv_error"].max())

    def draw(axes: Axes) -> None:
        low, high = own["cv_error"] - own["cv_se"], own["cv_error"] + own["cv_se"]
        axes.fill_between(own["size"], low.clip(lower=0), high, color=ACCENT, alpha=0.12, lw=0)
        for _, line in others.groupby("method"):
            axes.plot(line["size"], line["cv_error"], color=MUTED, lw=0.7, alpha=0.7)
        axes.plot(own["size"], own["cv_error"], color=ACCENT)
        if len(rivals):
            axes.axhline(rivals.min(), color=ALERT, lw=0.9, ls="--")
        axes.plot(chosen["size"], chosen["cv_error"], "o", color=ACCENT, ms=6.5)
        if lowest[BASELINE.name] > _LOG_FROM * lowest.min() > 1e-6 * ceiling:
            marks.log_errors(axes, 0.7 * lowest.min(), ceiling)
        elif ceiling < axes.get_ylim()[1]:
            axes.set_ylim(max(min(low.min(), lowest.min()) - 0.03 * ceiling, 0), ceiling)
        marks.whole_ticks(axes)

    caption = f"The thick line is {BY_NAME[leader].title}, with a band of one standard error."
    if len(others):
        caption += " Thin lines are the other methods."
    if len(rivals):
        caption += f" The dashed line is {BY_NAME[str(rivals.idxmin())].title}, with every term."
    return [
        Chart(
            "curve",
            "Held-out error against the number of terms",
            f"{caption} The dot is the recommendation. The lowest points are partly luck.",
            f"The recommendation has {counted(size, 'term')}; the best has {at_lowest:,}.",
            draw,
            "Terms",
            study.kind.family.loss_name,
            footnote=f"Shown: up to {widest:,} terms." if len(shown) < len(selecting) else "",
        )
    ]


def held_out_charts(study: Study) -> list[Chart]:
    table = study.table
    return [
        error_chart(
            row_labels(study),
            table["cv_error"].to_numpy(),
            study.gap_ses,
            (table["method"] == study.recommended).to_numpy(),
            study.kind.family.loss_name,
            "the recommendation.",
        )
    ]


def ordered_stability(study: Study) -> pd.DataFrame:
    """The terms that any method ever chose: those recommended first, then the steadiest."""
    shares = study.stability
    chosen = study.chosen
    picks = np.sum([shares.index.isin(chosen[method]) for method in study.methods], axis=0)
    means = shares.mean(axis=1).to_numpy()
    recommended = shares.index.isin(study.selected)
    order = np.lexsort((-means, picks == 0, ~recommended))
    return shares.iloc[order[((means > 0) | (picks > 0))[order]]]


def term_charts(study: Study) -> list[Chart]:
    ordered = ordered_stability(study)
    if ordered.empty:
        return []
    shares, chosen = ordered.head(marks.MOST_ROWS), study.chosen
    held = np.column_stack([shares.index.isin(chosen[method]) for method in study.methods])

    def draw(axes: Axes) -> None:
        heads = _column_heads(study)
        marks.membership(axes, heads, held, shares.columns == study.recommended)

    return [
        Chart(
            "terms",
            "Chosen on all rows",
            "A dot marks each term that a method chose."
            + (" The shaded column is the recommendation." if study.recommended in shares else ""),
            f"Chosen by every method: {listing(map(shorten, study.agreed)) or 'none'}.",
            draw,
            rows=tuple(shares.index),
            footnote=marks.top_of(len(shares), len(study.frame.terms.terms), "terms"),
        )
    ]


def stability_charts(study: Study) -> list[Chart]:
    ordered = ordered_stability(study)
    shares = ordered.head(marks.MOST_ROWS)
    if shares.empty:
        return []

    def draw(axes: Axes) -> None:
        marks.column_heads(axes, _column_heads(study))
        values = shares.to_numpy()
        rows, columns = np.indices(values.shape).reshape(2, -1)
        for ends, alpha in ((0.9, 0.07), (0.9 * values.ravel(), 0.33)):
            left = columns - 0.45
            marks.segments(axes, left, left + ends, rows, rows, color=ACCENT, lw=12.5, alpha=alpha)
        for row, column, share in zip(rows, columns, values.ravel(), strict=True):
            style = {"size": 8, "ha": "center", "va": "center_baseline"}
            axes.text(column, row, f"{share:.0%}", style, color=INK if share else MUTED)

    steady = ordered.index[ordered.min(axis=1) == 1]
    return [
        Chart(
            "stability",
            "Stability across folds",
            f"The share of the {len(study.splits):,} training folds in which each "
            "method chose the term. Another sample might well drop a term whose share is low.",
            f"Chosen by every method in every fold: {listing(map(shorten, steady)) or 'none'}.",
            draw,
            rows=tuple(shares.index),
            footnote=marks.top_of(len(shares), len(study.frame.terms.terms), "terms"),
        )
    ]
