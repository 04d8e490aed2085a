"""What a report says of one method of selection."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError
from featreport.core.tables import Table
from featreport.models.fit import Fit
from featreport.reporting.charts import marks, ranking_charts, search_charts
from featreport.reporting.content import Block, Fold, Paragraph, Section, Tabulation, gallery, part
from featreport.reporting.folding import (
    folded_table,
    printout,
    shorten,
    shorten_sum,
    warning_blocks,
)
from featreport.reporting.sections.diagnosis import caveat_of
from featreport.reporting.sections.models import (
    facts,
    fit_warnings,
    formula_line,
    model_blocks,
    own_columns,
    r_summaries,
    residual_blocks,
)
from featreport.selection.outcome import Outcome
lazy from featreport.selection.mrmr.result import MrmrResult
lazy from featreport.selection.pls.result import VipResult
lazy from featreport.selection.result import Selection
lazy from featreport.selection.stepwise.result import Stepwise
lazy from featreport.selection.subsets.result import BestSubsets

_LONGEST_NAME = 60
_NAIVE = (
    "R's p-values ignore the search, and are no evidence. select() gives some that allow for it."
)


def chosen_fit(selection: Selection) -> Fit | str:
    """The chosen model, or why there is none to show."""
    if len(selection.terms) >= len(selection.frame):
        return "There are too few rows to fit a model of all the selected terms."
    if selection.kind is None:
        return "No model is shown, because an lm or glm takes one numeric column, or classes."
    try:
        return selection.fit
    except FeatreportError as error:
        return f"The selected terms cannot be fitted. {error}"


def selection_section(
    selection: Selection, own: Sequence[Block] | None = None, seed: int | None = None
) -> Section:
    """The method's own blocks, or else its table, between the answer and its chosen model."""
    if own is None:
        own = folded_table(Tabulation(Table.from_frame(selection.table)))
    fit = chosen_fit(selection)
    model = fit if isinstance(fit, Fit) else None
    warnings = (*selection.warnings, *(fit_warnings(model) if model else ()))
    diagnosis = model.diagnose() if model else None
    answer = (
        verdict_block(selection, caveat_of(diagnosis, "the chosen model")),
        formula_line(selection.formula),
        facts(model, len(selection.frame), selection.frame.dropped),
        *(Paragraph(shorten(note, 900)) for note in selection.notes if note not in warnings),
        *warning_blocks(warnings),
    )
    heading = f"{selection.method}: {shorten(selection.frame.terms.response, 60)}"
    if isinstance(fit, str):
        return Section(heading, answer, (*own, Paragraph(fit, "aside")), seed=seed)
    blocks = (
        *own,
        *part("The chosen model", *model_blocks(fit, own_columns(fit), " ".join(warnings))),
        *part("Residuals", *residual_blocks(fit, diagnosis)),
        *part("R's summary", Paragraph(_NAIVE, "aside"), *r_summaries({fit.formula: fit})),
    )
    return Section(heading, answer, blocks, {"chosen": fit}, seed)


def verdict_block(selection: Selection, caveat: str = "") -> Paragraph:
    verdict = selection.verdict
    long = (label for label in selection.frame.terms.labels if len(label) > _LONGEST_NAME)
    for label in sorted(long, key=len, reverse=True):  # an interaction before its parts
        verdict = verdict.replace(label, shorten(label, _LONGEST_NAME))
    return Paragraph(f"{shorten(verdict, 1500)} {caveat}".strip(), "verdict")


def step_section(search: Stepwise) -> Section:
    path = search.table
    frame = pd.DataFrame(
        {
            "step": ["Start", *path["Step"].iloc[1:]],
            "df_residual": path["Resid. Df"].astype(int),
            search.kind.deviance_key: path["Resid. Dev"],
            search.criterion: search.values,
        }
    )
    table = Table.from_frame(frame)
    table = replace(table, headers=(*table.headers[:-1], search.criterion_label))
    trace: list[Block] = [printout(str(search), 0.5)]
    if not np.allclose(search.values, path.iloc[:, -1]):
        trace.append(Paragraph("R's trace leaves a constant out of the criterion.", "aside"))
    own = part(
        "The path",
        *folded_table(Tabulation(table, "", {len(path) - 1: "chosen"}), 24, "step"),
        *gallery(*(search_charts.path_charts(search) if len(path) > 2 else ())),
        Fold("R's trace", tuple(trace), is_overflow=True),
    )
    return selection_section(search, own)


def subsets_section(search: BestSubsets) -> Section:
    table, criterion = search.table, search.criterion
    if is_long := len(table) > 25:
        table = table.sort_values("delta", kind="stable")
    keys = [
        "size",
        "terms",
        criterion,
        "delta",
        "weight",
        "adj_r_squared",
        "mallows_cp",
        "aic",
        "bic",
    ]
    frame = table[[key for key in dict.fromkeys(keys) if key in table]].dropna(axis=1, how="all")
    frame = frame.assign(
        terms=[shorten_sum(", ".join(t), 140, ", ") or "(none)" for t in frame["terms"]]
    )
    note = f"{'Best first. ' if is_long else ''}The marked row is the chosen subset."
    if "weight" in table:
        note += " Weights are shares of all the subsets, listed or not."
    listed = Tabulation(
        Table.from_frame(frame, criterion), note, {list(table.index).index(search.best): "chosen"}
    )
    charts = (
        *search_charts.subset_size_charts(search),
        *search_charts.subset_cp_charts(search),
        *search_charts.subset_grid_charts(search),
    )
    rows = folded_table(listed, 12 if is_long else 25, "subset")
    return selection_section(search, part("The subsets", *rows, *gallery(*charts)))


def _ranking(selection: Selection, note: str, placed: int) -> list[Block]:
    """Only the first `placed` have a rank on merit."""
    frame = selection.table.drop(columns="stage", errors="ignore")
    frame.insert(0, "rank", pd.Series(range(1, len(frame) + 1), frame.index, "Int64").head(placed))
    chosen = frame["feature"].isin(selection.selected)
    frame["feature"] = frame["feature"].map(shorten)
    table = Table.from_frame(frame.assign(selected=chosen))
    return folded_table(Tabulation(table, note), 15, "feature")


def mrmr_section(ranking: MrmrResult) -> Section:
    score = "over" if ranking.criterion == "miq" else "less"
    note = f"The score is relevance {score} redundancy. Numbers were cut into {ranking.bins} bins."
    if ranking.n_relevant < len(ranking.table):
        note += " Features of no relevance have no rank, and follow in random order."
    own = part(
        "The ranking",
        *_ranking(ranking, note, ranking.n_relevant),
        *gallery(*ranking_charts.relevance_charts(ranking)),
    )
    return selection_section(ranking, own, ranking.seed)


def vip_section(ranking: VipResult) -> Section:
    is_wide = len(ranking.ranked_terms) > marks.MOST_ROWS
    of_vip = ranking_charts.profile_charts if is_wide else ranking_charts.vip_charts
    charts = (*of_vip(ranking), *ranking_charts.component_charts(ranking))
    note = "Squared VIPs average 1, so some features pass 1 even if none predicts the response."
    return selection_section(
        ranking,
        part("The ranking", *_ranking(ranking, note, len(ranking.table)), *gallery(*charts)),
        ranking.seed,
    )


def outcome_section(outcome: Outcome) -> Section:
    answer = (
        Paragraph(shorten(outcome.verdict, 900), "verdict"),
        formula_line(outcome.formula),
        Paragraph(
            "This is from a pickled selector, which keeps no rows to plot or check.", "aside"
        ),
    )
    return Section(outcome.method, answer, (printout(str(outcome)),))
