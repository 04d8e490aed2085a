"""What a report says of an average of models, with its chart."""

import pandas as pd
lazy from matplotlib.axes import Axes

from featreport.core.errors import listing
from featreport.core.tables import MISSING, Table
from featreport.models.cautions import rows_used
from featreport.reporting.charts import marks
from featreport.reporting.content import (
    Block,
    Chart,
    Fold,
    Paragraph,
    Section,
    Tabulation,
    gallery,
    part,
)
from featreport.reporting.folding import folded_table, shorten, shorten_sum
lazy from featreport.selection.averaging.result import Average

_MOST_MODELS = 200


def average_section(average: Average) -> Section:
    members = average.members
    answer = (
        Paragraph(shorten(average.verdict, 1500), "verdict"),
        Paragraph(shorten(rows_used(members.frame, members.response.event, members.dropped), 900)),
        *map(Paragraph, average.notes),
    )
    scale = members.response.family.scale_name(shorten(members.frame.terms.response, 60))
    full = f"A model without a term gives it 0. Each is a change in {scale}."
    conditional = (
        "Each is averaged over only the models that have it. Those are the models in which it "
        "looked large, so these overstate weak effects."
    )
    models = average.best_models(_MOST_MODELS).drop(columns="loglik")
    models["terms"] = [shorten_sum(", ".join(t), 140, ", ") or "(none)" for t in models["terms"]]
    cut = marks.top_of(len(models), average.n_models, "models").strip()
    listed = Tabulation(Table.from_frame(models, average.criterion), f"Best first. {cut}".strip())
    blocks = (
        *part(
            "Averaged coefficients",
            *_coefficients(average.table, average.level, full),
            Fold(
                "Conditional average",
                _coefficients(average.conditional, average.level, conditional),
            ),
        ),
        *part("Importance", *gallery(*importance_charts(average))),
        *part("The models", *folded_table(listed, 10, "model")),
    )
    return Section(f"Model average: {shorten(members.frame.terms.response, 60)}", answer, blocks)


def _coefficients(frame: pd.DataFrame, level: float, note: str) -> tuple[Block, ...]:
    table = Table.from_frame(frame[["term", "estimate", "adjusted_se", "p_value"]])
    ends = Table.from_frame(pd.DataFrame({"estimate": [*frame["conf_low"], *frame["conf_high"]]}))
    intervals = (
        a if a == MISSING else f"{a} to {b}"
        for (a,), (b,) in zip(ends.rows, ends.rows[len(frame) :], strict=False)
    )
    wider = Table(
        (*table.headers, f"{level * 100:g}% interval"),
        tuple((*row, interval) for row, interval in zip(table.rows, intervals, strict=True)),
        (*table.numeric, True),
        (*table.keys, ""),
    )
    return tuple(folded_table(Tabulation(wider, note), 24, "coefficient", share=0.5))


def importance_charts(average: Average) -> list[Chart]:
    importance = average.importance
    if importance.empty:
        return []
    shown = importance.head(marks.MOST_ROWS)
    values = shown.to_numpy()

    def draw(axes: Axes) -> None:
        marks.lollipops(axes, values, values >= 0.9)
        axes.set_xlim(0, 1.03)

    caption = "Each term's share of the weight; a filled dot has 90% or more. Even a term of no "
    caption += "effect gets some, often a third by AIC."
    if average.n_containing.nunique() > 1:
        caption += " Some terms are in more models than others, which favours them."
    leaders = listing(f"{shorten(str(term), 40)} ({value:.2f})" for term, value in shown.items())
    return [
        Chart(
            "importance",
            "Importance of each term",
            caption,
            f"From the top: {leaders}.",
            draw,
            "Sum of weights",
            rows=tuple(shown.index),
            footnote=marks.top_of(len(shown), len(importance), "terms"),
        )
    ]
