"""What a report says of one method of selection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from featreport.comparison.criteria import as_loss
from featreport.core.errors import FeatreportError, counted, listing
from featreport.core.glossary import CLEAR_MARGINS, statistic
from featreport.core.tables import Table, format_statistic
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
from featreport.reporting.sections.models import (
    AFTER_SELECTION,
    facts,
    fit_warnings,
    formula_line,
    model_blocks,
    r_summaries,
    residual_blocks,
)

if TYPE_CHECKING:
    from featreport.selection.mrmr.mrmr import MrmrResult
    from featreport.selection.pls.result import VipResult
    from featreport.selection.result import Selection
    from featreport.selection.stepwise.result import Stepwise
    from featreport.selection.subsets.result import BestSubsets


def chosen_fit(selection: "Selection") -> Fit | str:
    """The chosen model, or why there is none to show."""
    if len(selection.terms) >= len(selection.frame):
        return "There are too few rows to fit a model of all the selected terms."
    if selection.family is None and not isinstance(selection.frame.response, np.ndarray):
        return "No model is shown, because an lm or glm takes one numeric column or two classes."
    try:
        return selection.fit
    except FeatreportError as error:
        return f"The selected terms cannot be fitted. {error}"


def _section(
    selection: "Selection", verdict: str, own: Sequence[Block], seed: int | None = None
) -> Section:
    """The method's own blocks, between the answer and the model that it chose."""
    fit = chosen_fit(selection)
    model = fit if isinstance(fit, Fit) else None
    warnings = (*getattr(selection, "warnings", ()), *(fit_warnings(model) if model else ()))
    answer = (
        Paragraph(verdict, "verdict"),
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
        *part("The chosen model", AFTER_SELECTION, *model_blocks(fit)),
        *part("Residuals", *residual_blocks(fit)),
        *part("R's summary", *r_summaries({fit.formula: fit})),
    )
    return Section(heading, answer, blocks, {"chosen": fit}, seed)


def names_of(labels: Sequence[str]) -> str:
    return listing((shorten(label, 60) for label in labels), 8) or "no terms"


def _margin(criterion: str, rival: str, gap: float) -> str:
    text = format_statistic(criterion, gap)
    if gap < CLEAR_MARGINS[criterion]:
        return f" {rival} is only {text} behind, which is too close to call."
    return f" {rival} is {text} behind."


def step_section(search: "Stepwise") -> Section:
    path, label = search.table, search_charts.step_criterion(search)
    steps = f"after {counted(len(path) - 1, 'step')}" if len(path) > 1 else "where it started"
    by = label if search.k is not None else statistic(search.criterion).in_sentence
    verdict = f"Stepwise search by {by} ends {steps}, with {names_of(search.selected)}."
    verdict += _step_margin(search)

    measure = "rss" if search.family is None else "deviance"
    frame = path.iloc[:, [0, 3, 4, 5]].set_axis(
        ["step", "df_residual", measure, search.criterion], axis=1
    )
    frame = frame.assign(step=["Start", *frame["step"].iloc[1:]])
    table = Table.from_frame(frame.astype({"df_residual": int}))
    table = replace(table, headers=(*table.headers[:-1], label))
    note = ""
    if search.family is None and search.k is not None:
        note = (
            f"As in R's step(), an lm's {label} here omits a constant that {label[:3]}() includes."
        )
    own = part(
        "The path",
        *folded_table(Tabulation(table, note, {len(path) - 1: "chosen"}), 24, "step"),
        *gallery(*(search_charts.path_charts(search) if len(path) > 2 else ())),
        Fold("R's trace", (printout(str(search), 0.5),), is_overflow=True),
    )
    return _section(search, verdict, own)


def _step_margin(search: "Stepwise") -> str:
    """The nearest rival: a move that was weighed at the end, or the model one step back."""
    last, path = search.rounds[-1], search.table
    rivals = {}
    if len(path) > 1:
        sign, _, term = path["Step"].iloc[-1].partition(" ")
        rivals["-" if sign == "+" else "+", term] = path.iloc[-2, -1]
    for move, figures in zip(
        last.moves, () if last.figures is None else last.figures, strict=False
    ):
        sign, _, term = move.partition(" ")
        if term:
            rivals[sign, term] = figures[3]
    gaps = {
        move: np.diff(as_loss(search.criterion, [last.value, value]))[0]
        for move, value in rivals.items()
    }
    (sign, term), gap = min(gaps.items(), key=lambda pair: pair[1], default=(("", ""), np.nan))
    if not 0 <= gap < np.inf:
        return ""
    change = f"{'adds' if sign == '+' else 'drops'} {shorten(term, 60)}"
    return _margin(search.criterion, f"The runner-up, which {change},", gap)


def subsets_section(search: "BestSubsets") -> Section:
    table, criterion = search.table, search.criterion
    value = format_statistic(criterion, table.at[search.best, criterion])
    claim = (
        "The best subset" if search.proven else "The best subset found before the search stopped"
    )
    label = statistic(criterion).in_sentence
    verdict = f"{claim}, by {label} ({value}), has {names_of(search.selected)}."
    rivals = table.drop(index=search.best).dropna(subset="delta")
    if len(rivals):
        rival = rivals.loc[rivals["delta"].idxmin()]
        # Only the best of each size is listed, so an unlisted subset may be closer still.
        among = "" if search.nbest > 1 or search.best_only else " of those listed"
        change = _difference(search.selected, rival["terms"])
        verdict += _margin(criterion, f"The runner-up{among}, {change},", rival["delta"])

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
    note = "Best first. " * is_long + "The marked row is the chosen subset."
    listed = Tabulation(
        Table.from_frame(frame, criterion), note, {table.index.get_loc(search.best): "chosen"}
    )
    charts = (
        *search_charts.subset_size_charts(search),
        *search_charts.subset_cp_charts(search),
        *search_charts.subset_grid_charts(search),
    )
    rows = folded_table(listed, 12 if is_long else 25, "subset")
    return _section(search, verdict, part("The subsets", *rows, *gallery(*charts)))


def _difference(ours: Sequence[str], theirs: Sequence[str]) -> str:
    added, dropped = [t for t in theirs if t not in ours], [t for t in ours if t not in theirs]
    changes = (("adds", added), ("drops", dropped))
    return "which " + " and ".join(f"{verb} {names_of(terms)}" for verb, terms in changes if terms)


def _ranking(selection: "Selection", note: str = "") -> list[Block]:
    frame = selection.table.drop(columns="stage", errors="ignore")
    frame.insert(0, "rank", range(1, len(frame) + 1))
    chosen = frame["feature"].isin(selection.selected)
    frame["feature"] = frame["feature"].map(shorten)
    table = Table.from_frame(frame.assign(selected=chosen))
    return folded_table(Tabulation(table, note), 15, "feature")


def _kept(selection: "Selection") -> str:
    return f"{len(selection.terms):,} of {counted(len(selection.frame.terms.terms), 'feature')}"


def mrmr_section(ranking: "MrmrResult") -> Section:
    if not ranking.terms:
        verdict = "mRMR keeps no feature."
    elif ranking.n_features is None:
        verdict = (
            f"mRMR finds {_kept(ranking)} relevant. In rank order: {names_of(ranking.selected)}."
        )
    else:
        verdict = (
            f"mRMR keeps {_kept(ranking)}, as asked. In rank order: {names_of(ranking.selected)}."
        )
    score = "over" if ranking.criterion == "miq" else "less"
    note = f"The score is relevance {score} redundancy. Numbers were cut into {ranking.bins} bins."
    own = part(
        "The ranking", *_ranking(ranking, note), *gallery(*ranking_charts.relevance_charts(ranking))
    )
    return _section(ranking, verdict, own, ranking.seed)


def vip_section(ranking: "VipResult") -> Section:
    verdict = (
        f"With {counted(ranking.n_components, 'PLS component')}, VIP is above "
        f"{ranking.threshold:g} for {_kept(ranking)}"
        + (f": {names_of(ranking.selected)}." if ranking.terms else ".")
    )
    is_wide = len(ranking.ranked_terms) > marks.MOST_ROWS
    of_vip = ranking_charts.profile_charts if is_wide else ranking_charts.vip_charts
    charts = (*of_vip(ranking), *ranking_charts.component_charts(ranking))
    note = "Squared VIPs average 1, so some features pass 1 even if none predicts the response."
    return _section(
        ranking,
        verdict,
        part("The ranking", *_ranking(ranking, note), *gallery(*charts)),
        ranking.seed,
    )
