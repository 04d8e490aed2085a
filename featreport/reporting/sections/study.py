"""What a report says of `select`."""

from featreport.core.errors import FeatreportError
from featreport.core.tables import Table
from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.reporting.charts import study_charts
from featreport.reporting.content import (
    Block,
    Definitions,
    Fold,
    Paragraph,
    Section,
    Tabulation,
    gallery,
    part,
)
from featreport.reporting.folding import folded_table, shorten, shorten_sum, warning_blocks
from featreport.reporting.sections.diagnosis import caveat_of
from featreport.reporting.sections.evidence import evidence_blocks, predictor_blocks
from featreport.reporting.sections.models import facts, formula_line, residual_blocks
from featreport.reporting.sections.selections import chosen_fit, verdict_block
from featreport.selection.methods import BASELINE, BY_NAME
from featreport.selection.result import names_of
from featreport.selection.study.result import Study


def study_section(study: Study) -> Section:
    found = chosen_fit(study)
    fit = found if isinstance(found, Fit) else None
    diagnosis = fit.diagnose() if fit and study.terms and not fit.warnings else None
    answer = (
        verdict_block(study, caveat_of(diagnosis, "a plain fit of those terms")),
        formula_line(study.formula),
        facts(fit, len(study.frame), study.frame.dropped),
        *(Paragraph(shorten(text, 900)) for text in study.notes),
        *warning_blocks(study.frame.warnings),
    )
    accounts = ((BY_NAME[name].label, BY_NAME[name].account) for name in study.table["method"])
    blocks = (
        *part("How many terms it takes", *gallery(*study_charts.curve_charts(study))),
        *part("The recommended model", *predictor_blocks(study)),
        *part("The evidence for each term", *evidence_blocks(study)),
        *part("How well each method predicts", *_methods(study)),
        *part("Where the methods agree", *_terms(study)),
        *part("Residuals of the plain refit", *_refit(study, found, diagnosis)),
        *part("Inside each method", Definitions(tuple(accounts))),
    )
    heading = f"Which features predict {shorten(study.frame.terms.response, 60)}?"
    return Section(heading, answer, blocks, {"refit": fit} if fit else {}, study.seed)


def _refit(study: Study, fit: Fit | str, diagnosis: Diagnosis | None) -> list[Block]:
    if not study.terms:
        return []
    if isinstance(fit, str):
        return [Paragraph(fit, "aside")]
    return warning_blocks(fit.warnings) if fit.warnings else residual_blocks(fit, diagnosis)


def distinct_fits(study: Study) -> dict[str, Fit]:
    """Each distinct plain refit, by the names of the methods that chose its terms.

    The recommended model comes first, and the baseline counts only if it is that.
    """
    chosen, groups = study.chosen, dict[frozenset[str], list[str]]()
    try:
        fits = study.fits
    except FeatreportError:  # no row has all of some model's terms
        return {}
    for method in dict.fromkeys([study.recommended, *(m for m in fits if m != BASELINE.name)]):
        groups.setdefault(frozenset(chosen[method]), []).append(method)
    return {", ".join(BY_NAME[m].label for m in group): fits[group[0]] for group in groups.values()}


def _term_list(chosen: list[str], candidates: list[str]) -> str:
    """The terms, or those left out where that is much shorter."""
    held = set(chosen)
    missing = [label for label in candidates if label not in held]
    if len(chosen) > 4 and len(missing) <= len(chosen) // 4:
        return shorten_sum(f"all but {', '.join(missing)}", 70, ", ") if missing else "all"
    return shorten_sum(", ".join(chosen), 70, ", ") or "(none)"


def _methods(study: Study) -> list[Block]:
    table, chosen = study.table, study.chosen
    methods = list(table["method"])
    frame = table.assign(
        method=study_charts.row_labels(study),
        terms=[_term_list(chosen[method], study.frame.terms.labels) for method in methods],
    ).drop(columns="formula")
    how = (
        f"Each method chose afresh in each of {study.splits.description}, and was scored on "
        "unseen rows. Its error allows for those rows having also set its size."
    )
    note = (
        "The marked row is recommended, and its error also allows for the choice among methods. "
        "Size and terms are what the method chose on all rows."
    )
    return [
        Paragraph(how),
        Tabulation(Table.from_frame(frame), note, {methods.index(study.recommended): "chosen"}),
        *gallery(*study_charts.held_out_charts(study)),
    ]


def _terms(study: Study) -> list[Block]:
    shares = study_charts.ordered_stability(study)
    if shares.empty or shares.shape[1] == 1:
        return []
    agreement = f"No {'other ' if study.include else ''}term was chosen by every method."
    if agreed := [label for label in study.agreed if label not in study.include]:
        agreement = (
            f"Every method chose {names_of(agreed)}. They share the same rows, so they can agree "
            "on noise too."
        )
    rows = tuple(
        (shorten(label), *(f"{share:.0%}" for share in row))
        for label, row in zip(shares.index, shares.to_numpy(), strict=True)
    )
    headers = ("Term", *(BY_NAME[method].label for method in shares.columns))
    table = Table(headers, rows, (False, *[True] * shares.shape[1]))
    note = "Terms that were never chosen are not listed."
    listed = folded_table(Tabulation(table, note, statistics=("stability",)), 50, "term")
    return [
        Paragraph(agreement),
        *gallery(*study_charts.term_charts(study), *study_charts.stability_charts(study)),
        Fold("Stability as a table", tuple(listed), is_overflow=True),
    ]
