"""Charts of `select`: each method's held-out error, its terms, and their stability."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featreport.core.errors import listing
from featreport.reporting.charts import marks
from featreport.reporting.charts.model_charts import error_chart
from featreport.reporting.charts.palette import ACCENT, INK, MUTED
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from featreport.selection.study.result import Study

METHOD_LABELS = {
    "stepwise": "Stepwise",
    "best_subsets": "Best subsets",
    "mrmr": "mRMR",
    "pls_vip": "PLS-VIP",
    "full": "Full model",
    "intercept": "Intercept only",
}
_COLUMN_HEADS = METHOD_LABELS | {"stepwise": "Step", "best_subsets": "Subsets", "pls_vip": "VIP"}


def held_out_charts(study: "Study") -> list[Chart]:
    table = study.table
    return [
        error_chart(
            [METHOD_LABELS[method] for method in table["method"]],
            table["cv_error"].to_numpy(),
            table["cv_se"].to_numpy(),
            (table["method"] == study.recommended).to_numpy(),
            study.kind.family.loss_name,
            "the recommendation.",
        )
    ]


def ordered_stability(study: "Study") -> pd.DataFrame:
    """The terms that any method ever chose: those recommended first, then the steadiest."""
    shares = study.stability
    chosen = study.chosen
    picks = sum(shares.index.isin(chosen[method]).astype(int) for method in shares)
    means = shares.mean(axis=1).to_numpy()
    recommended = shares.index.isin(study.selected)
    order = np.lexsort((-means, picks == 0, ~recommended))
    return shares.iloc[order[((means > 0) | (picks > 0))[order]]]


def term_charts(study: "Study") -> list[Chart]:
    ordered = ordered_stability(study)
    if ordered.empty:
        return []
    shares, chosen = ordered.head(marks.MOST_ROWS), study.chosen
    held = np.column_stack([shares.index.isin(chosen[method]) for method in shares])

    def draw(axes: "Axes") -> None:
        heads = [_COLUMN_HEADS[method] for method in shares]
        marks.membership(axes, heads, held, shares.columns == study.recommended)

    return [
        Chart(
            "terms",
            "Chosen on all rows",
            "A dot marks each term that a method chose."
            + " The shaded column is the recommendation." * (study.recommended in shares)
            + marks.top_of(len(shares), len(study.frame.terms.terms), "terms"),
            f"Chosen by every method: {listing(map(shorten, study.agreed)) or 'none'}.",
            draw,
            rows=tuple(shares.index),
        )
    ]


def stability_charts(study: "Study") -> list[Chart]:
    shares = ordered_stability(study).head(marks.MOST_ROWS)
    if shares.empty:
        return []

    def draw(axes: "Axes") -> None:
        marks.column_heads(axes, [_COLUMN_HEADS[method] for method in shares])
        values = shares.to_numpy()
        rows, columns = np.indices(values.shape).reshape(2, -1)
        for ends, alpha in ((0.9, 0.07), (0.9 * values.ravel(), 0.33)):
            left = columns - 0.45
            marks.segments(axes, left, left + ends, rows, rows, color=ACCENT, lw=12.5, alpha=alpha)
        for row, column, share in zip(rows, columns, values.ravel(), strict=True):
            style = {"size": 8, "ha": "center", "va": "center_baseline"}
            axes.text(column, row, f"{share:.0%}", style, color=INK if share else MUTED)

    steady = shares.index[shares.min(axis=1) == 1]
    return [
        Chart(
            "stability",
            "Stability across folds",
            f"The share of the {study.n_folds * study.repeats:,} training folds in which each "
            "method chose the term. Another sample might well drop a term whose share is low.",
            f"Chosen by every method in every fold: {listing(map(shorten, steady)) or 'none'}.",
            draw,
            rows=tuple(shares.index),
        )
    ]
