"""What a report says of `select`."""

from typing import Any

from featreport.core.errors import counted
from featreport.core.glossary import statistic
from featreport.core.tables import Table
from featreport.models.fit import Fit
from featreport.reporting.charts import study_charts
from featreport.reporting.charts.study_charts import METHOD_LABELS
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
from featreport.reporting.sections.model_table import side_by_side_blocks
from featreport.reporting.sections.models import (
    facts,
    fit_warnings,
    formula_line,
    model_blocks,
    r_summaries,
    residual_blocks,
)
from featreport.selection.result import names_of
from featreport.selection.study.result import INTERCEPT, Study

_CUT = "The ranking is cut where the refitted model's BIC is lowest"
_ACCOUNTS = {
    "stepwise": "Changes one term at a time, for as long as {} improves.",
    "best_subsets": "Finds the best-fitting subset of each size, and picks among them by {}.",
    "mrmr": f"Ranks terms by what they tell of the response, against what they repeat. {_CUT}.",
    "pls_vip": f"Ranks terms by their weight in a partial least squares fit. {_CUT}, not at 1.",
}


def study_section(study: Study) -> Section:
    fit, fits = study.fits[study.recommended], distinct_fits(study)
    verdict = study.verdict
    for label in sorted(study.selected[:12], key=len, reverse=True):
        verdict = verdict.replace(label, shorten(label, 60))
    answer = (
        Paragraph(shorten(verdict, 1200), "verdict"),
        formula_line(study.formula),
        facts(fit, len(study.frame), study.frame.dropped),
        *_caution(study),
        *warning_blocks(fit_warnings(fit)),
    )
    several = side_by_side_blocks(list(fits.values()), list(fits)) if len(fits) > 1 else []
    rivals = list(fits.items())[1:]
    several += warning_blocks(f"{name}: {text}" for name, one in rivals for text in one.warnings)
    recommended = model_blocks(fit)
    blocks = (
        *part("How well each method predicts", *_methods(study)),
        *part("Which terms, and how steadily", *_terms(study)),
        *part("The recommended model", *recommended),
        *part("Its residuals", *(residual_blocks(fit) if study.terms else ())),
        *part("The models side by side", *several),
        *part("Inside each method", _method_accounts(study)),
        *part("R's summaries", *r_summaries(fits)),
    )
    heading = f"Which features predict {shorten(study.frame.terms.response, 60)}?"
    in_r = {method: study.fits[method] for method in _first_methods(study).values()}
    return Section(heading, answer, blocks, in_r, study.seed)


def _caution(study: Study) -> list[Paragraph]:
    """Which of the recommended terms its own method passed over in most folds."""
    if study.recommended not in (stability := study.stability):
        return []
    shares = stability.loc[study.selected, study.recommended]
    if not (shaky := list(shares.index[shares < 0.5])):
        return []
    return [
        Paragraph(
            f"The choice is unsteady: in most folds the same method left out {names_of(shaky)}. "
            "Other terms may serve as well."
        )
    ]


def _first_methods(study: Study) -> dict[str, str]:
    """For each distinct model, the names of the methods that chose it, and one of them.

    The recommended model comes first, and the bare intercept counts only if it is that.
    """
    chosen, groups = study.chosen, dict[frozenset[str], list[str]]()
    for method in dict.fromkeys([study.recommended, *(m for m in chosen if m != INTERCEPT)]):
        groups.setdefault(frozenset(chosen[method]), []).append(method)
    return {", ".join(METHOD_LABELS[m] for m in group): group[0] for group in groups.values()}


def distinct_fits(study: Study) -> dict[str, Fit]:
    fits = study.fits
    return {name: fits[method] for name, method in _first_methods(study).items()}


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
        method=table["method"].map(METHOD_LABELS),
        delta=table["cv_error"] - table["cv_error"].min(),
        terms=[_term_list(chosen[method], study.frame.terms.labels) for method in methods],
    )[["method", "size", "cv_error", "cv_se", "delta", "cv_r_squared", "terms"]]
    repeats = f", repeated {study.repeats} times" * (study.repeats > 1)
    how = (
        f"Each method chose afresh in each of {counted(study.n_folds, 'fold')}{repeats}, and "
        "was scored on unseen rows."
    )
    note = "The marked row is recommended. Size and terms are what the method chose on all rows."
    return [
        Paragraph(how),
        Tabulation(
            Table.from_frame(frame, "cv_error"), note, {methods.index(study.recommended): "chosen"}
        ),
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
    if study.agreed and not study.terms:
        agreement += " They share the same rows, so they can agree on noise too."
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


def _method_accounts(study: Study) -> Definitions:
    entries = []
    results: dict[str, Any] = study.results
    for method, result in results.items():
        account = _ACCOUNTS[method]
        if "{}" in account:
            account = account.format(statistic(result.criterion).in_sentence)
        entries.append((METHOD_LABELS[method], account))
    return Definitions(tuple(entries))
