"""What a report says of `select`."""

from featreport.errors import counted
from featreport.models.fit import Fit
from featreport.reporting import study_charts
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
from featreport.reporting.folding import folded_table, shorten, shorten_sum, warning_blocks
from featreport.reporting.marks import MOST_ROWS
from featreport.reporting.model_sections import (
    AFTER_SELECTION,
    facts,
    fit_warnings,
    formula_line,
    model_blocks,
    r_summaries,
    residual_blocks,
)
from featreport.reporting.model_table import side_by_side_blocks
from featreport.reporting.plotting import plots_of
from featreport.reporting.selection_sections import names_of
from featreport.reporting.study_charts import METHOD_LABELS
from featreport.selection.study_result import INTERCEPT, Study
from featreport.tables import Table


def study_section(study: Study) -> Section:
    fit, fits = study.fit, distinct_fits(study)
    verdict = study.verdict
    for label in sorted(study.selected[:12], key=len, reverse=True):
        verdict = verdict.replace(label, shorten(label, 60))
    answer = (
        Paragraph(shorten(verdict, 1200), "verdict"),
        formula_line(study.formula),
        facts(fit, len(study.frame), study.frame.dropped),
        *warning_blocks(fit_warnings(fit)),
    )
    several = side_by_side_blocks(list(fits.values()), list(fits)) if len(fits) > 1 else []
    recommended = [AFTER_SELECTION] * bool(study.terms) + model_blocks(fit)
    blocks = (
        *part("How well each method predicts", *_methods(study)),
        *part("Which terms, and how steadily", *_terms(study)),
        *part("The recommended model", *recommended),
        *part("Its residuals", *(residual_blocks(fit) if study.terms else ())),
        *part("The models side by side", *several),
        *part("Inside each method", *gallery(*_method_charts(study))),
        *part("R's summaries", *r_summaries(fits)),
    )
    heading = f"Which features predict {shorten(study.frame.terms.response, 60)}?"
    return Section(heading, answer, blocks, fits, study.seed)


def distinct_fits(study: Study) -> dict[str, Fit]:
    """Each model once, named for the methods that chose it, with the recommended one first."""
    methods: dict[frozenset[str], list[str]] = {frozenset(study.selected): []}
    for method, terms in study.chosen.items():
        if method != INTERCEPT or method == study.recommended:
            methods.setdefault(frozenset(terms), []).append(method)
    fits = study.fits
    return {
        ", ".join(METHOD_LABELS[method] for method in group): fits[
            study.recommended if study.recommended in group else group[0]
        ]
        for group in methods.values()
    }


def _methods(study: Study) -> list[Block]:
    table, chosen = study.table, study.chosen
    methods = list(table["method"])
    terms = [shorten_sum(", ".join(chosen[method]), 70, ", ") or "(none)" for method in methods]
    frame = table[["method", "size", "cv_error", "cv_se", "cv_r_squared"]].assign(
        method=table["method"].map(METHOD_LABELS), terms=terms
    )
    repeats = f", repeated {study.repeats} times" * (study.repeats > 1)
    how = (
        f"Each method was run afresh in each of {counted(study.n_folds, 'fold')}{repeats}, and "
        "scored on the rows that it had not seen."
    )
    note = "The marked row is recommended. Size and terms are what the method chose on all rows."
    return [
        Paragraph(how),
        Tabulation(Table.from_frame(frame), note, {methods.index(study.recommended): "chosen"}),
        *(Paragraph(shorten(text, 900), "aside") for text in study.notes),
        *gallery(*study_charts.held_out_charts(study)),
    ]


def _terms(study: Study) -> list[Block]:
    shares = study_charts.ordered_stability(study)
    if shares.empty:
        return []
    agreement = (
        f"Every method chose {names_of(study.agreed)}."
        if study.agreed
        else "No term was chosen by every method."
    )
    rows = tuple(
        (shorten(label), *(f"{share:.0%}" for share in row))
        for label, row in zip(shares.index, shares.to_numpy(), strict=True)
    )
    headers = ("Term", *(METHOD_LABELS[method] for method in shares))
    table = Table(headers, rows, (False, *[True] * shares.shape[1]))
    note = "Terms that were never chosen are not listed."
    listed = folded_table(Tabulation(table, note, statistics=("stability",)), 50, "term")
    return [
        *[Paragraph(agreement)] * (shares.shape[1] > 1),
        *gallery(*study_charts.term_charts(study), *study_charts.stability_charts(study)),
        Fold("Stability as a table", tuple(listed), is_overflow=True),
    ]


def _method_charts(study: Study) -> list[Chart]:
    is_wide = len(study.frame.terms.terms) > 3 * MOST_ROWS
    kinds = {
        "best_subsets": ("criterion", "cp", "subsets"),
        "stepwise": ("path",),
        "mrmr": ("relevance",),
        "pls_vip": ("profile" if is_wide else "vip",),
    }
    results = study.results
    return [
        chart
        for method, wanted in kinds.items()
        if method in results
        for kind in wanted
        for chart in plots_of(results[method])[kind]()
    ]
