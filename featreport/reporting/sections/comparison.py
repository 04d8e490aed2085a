"""What a report says of several models: a comparison, or fits that were given together."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from featreport.comparison.compare import compare
from featreport.comparison.result import NO_TEST, Comparison
from featreport.core.errors import FeatreportError, counted, listing
from featreport.core.glossary import statistic
from featreport.core.tables import Table
from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.reporting.charts import model_charts
from featreport.reporting.content import (
    Block,
    Definitions,
    Paragraph,
    RowStyle,
    Section,
    Tabulation,
    gallery,
    part,
)
from featreport.reporting.folding import (
    folded_table,
    left_out,
    shorten,
    shorten_sum,
    warning_blocks,
)
from featreport.reporting.sections.diagnosis import caveat_of
from featreport.reporting.sections.model_table import (
    MOST_ABREAST,
    is_formula,
    short_names,
    side_by_side_blocks,
)
from featreport.reporting.sections.models import (
    facts,
    fit_warnings,
    formula_line,
    r_summaries,
    residual_blocks,
)

_TESTS = ["versus", "test", "statistic", "p_value"]
_LONGEST_NAME = 200
_LONGEST_INLINE = 60
_MOST_MODELS, _MOST_IN_FULL = 10, 60


def comparison_section(comparison: Comparison, with_residuals: bool = True) -> Section:
    fits, best = comparison.fits, comparison.best
    labels = dict(zip(fits, short_names(fits), strict=True))
    order = list(fits)
    if best is not None and len(fits) > MOST_ABREAST:  # the top is shown, so put the best there
        order = list(comparison.table.sort_values(["delta", "df"], kind="stable").index)

    chosen = None if comparison.recommended is None else fits[comparison.recommended]
    diagnosis = chosen.diagnose() if chosen else None
    answer = (
        *_verdict(comparison, labels, diagnosis),
        facts(chosen, comparison.nobs, comparison.dropped),
        *map(Paragraph, comparison.notes),
        *warning_blocks(comparison.warnings),
    )
    charts = model_charts.comparison_error_charts(comparison)
    if len(fits) > 2:
        charts += model_charts.comparison_size_charts(comparison)
        charts += model_charts.comparison_cp_charts(comparison)
    top = order[:_MOST_IN_FULL]
    rest = [left_out(counted(len(order) - len(top), "further model"))] if top != order else []
    coefficients = side_by_side_blocks([fits[n] for n in top], [labels[n] for n in top])
    summaries = r_summaries({_titled(labels[n], n): fits[n] for n in top})
    residuals = residual_blocks(chosen, diagnosis) if chosen and with_residuals else []
    blocks = (
        *part("Criteria", *_criteria(comparison, labels, order), *gallery(*charts)),
        *part("Tests of nested models", *_tests(comparison, labels)),
        *part("Coefficients", *coefficients, *rest),
        *part("Residuals of the chosen model", *residuals),
        *part("R's summaries", *summaries, *rest),
    )
    responses = dict.fromkeys(shorten(fit.frame.terms.response, 40) for fit in fits.values())
    return Section(
        f"Comparing models of {listing(responses, 3)}", answer, blocks, fits, comparison.seed
    )


def _verdict(
    comparison: Comparison, labels: Mapping[str, str], diagnosis: Diagnosis | None
) -> list[Block]:
    """The verdict, with unwieldy names given as numbers, and then the chosen model's formula."""
    fits, best = comparison.fits, comparison.recommended
    long = sorted((name for name in fits if len(name) > _LONGEST_INLINE), key=len, reverse=True)
    if best is None:
        return [Paragraph(shorten(comparison.verdict, 900), "verdict")]
    text = f"{comparison.verdict} {caveat_of(diagnosis, best)}".strip()
    for name in long:
        text = text.replace(name, f"Model {labels[name]}")
    formulas = tuple(name for name, fit in fits.items() if is_formula(name, fit))
    verdict = Paragraph(text, "verdict", formulas)
    is_spelt_out = best in formulas and best not in long
    return [verdict] if is_spelt_out else [verdict, formula_line(fits[best].formula)]


def _titled(label: str, name: str) -> str:
    return name if label == name else f"{label} {name}"


def model_key(label: str, name: str, fit: Fit, with_family: bool) -> str:
    """A model's name and formula, as far as its label does not give them."""
    formula = shorten_sum(fit.formula, _LONGEST_NAME)
    text = formula if name == label or is_formula(name, fit) else f"{shorten(name, 80)}: {formula}"
    return f"{text} ({fit.kind.title})" if with_family else text


def _criteria(comparison: Comparison, labels: Mapping[str, str], order: list[str]) -> list[Block]:
    fits, criterion = comparison.fits, comparison.criterion
    frame = comparison.table.loc[order].drop(columns=["formula", "nobs", *_TESTS], errors="ignore")
    # What decides comes first, where a phone shows it without scrolling.
    first = [
        key
        for key in (criterion, "delta", "delta_se", "weight", "cp", "cv_error", "cv_se")
        if key in frame
    ]
    first = list(dict.fromkeys(first))
    frame = frame[[*first, *(key for key in frame if key not in first)]].dropna(axis=1, how="all")
    mixed = len({fit.family for fit in fits.values()}) > 1
    key = [(labels[name], model_key(labels[name], name, fits[name], mixed)) for name in order]
    # Beside many figures a long formula would wrap to a ribbon, so it goes in a key instead.
    is_inline = all(len(label + text) <= 165 - 12 * frame.shape[1] for label, text in key)
    joint = ": " if labels[order[0]] == order[0] else " "
    names = [joint.join(entry) if is_inline else entry[0] for entry in key]
    table = Table.from_frame(frame.set_axis(pd.Index(names, name="model")), criterion)
    label = statistic(criterion).in_sentence
    note = "" if comparison.best is None else f"The marked row is the best by {label}."
    if comparison.full is not None:
        note += f" The full model of Cp is {shorten_sum(comparison.full.formula, _LONGEST_NAME)}."
    if "cp" in frame:
        note += f" Here cp is {statistic('cp').meaning}"
    best = comparison.best
    styles: dict[int, RowStyle] = {} if best is None else {order.index(best): "chosen"}
    figures = folded_table(Tabulation(table, note.strip(), styles), _MOST_MODELS, "model")
    return figures if is_inline else [*figures, *_key(key)]


def _key(entries: Sequence[tuple[str, str]]) -> list[Block]:
    table = Table(("Model", "Formula"), tuple(entries), (False, False))
    return folded_table(Tabulation(table), _MOST_MODELS, "formula")


def _tests(comparison: Comparison, labels: Mapping[str, str]) -> list[Block]:
    if "versus" not in comparison.table:
        return []
    tests = comparison.table[_TESTS].dropna(subset="versus").rename(index=labels)
    tests["versus"] = tests["versus"].map(labels)
    note = "A small p-value says that the model fits better than the smaller one inside it."
    if comparison.overdispersion:
        note += " These F tests allow for overdispersion."
    if tests["p_value"].isna().any():
        note += f" {NO_TEST}"
    return folded_table(Tabulation(Table.from_frame(tests), note), 10, "test")


def _account(label: str, name: str, fit: Fit) -> str:
    rows = facts(fit, len(fit.frame), fit.frame.dropped)
    return f"{model_key(label, name, fit, with_family=True)}. {rows.text}"


def fits_section(fits: Mapping[str, Fit], with_residuals: bool) -> Section:
    """Fits as they were given: ranked if they share their rows, and else only set side by side."""
    first, *others = fits.values()
    cause = "They were fitted to different rows, so their criteria cannot rank them."
    if all(np.array_equal(fit.frame.rows, first.frame.rows) for fit in others):
        try:
            return comparison_section(compare(dict(fits)), with_residuals)
        except FeatreportError as error:
            cause = str(error)
    labels = short_names(fits)
    named = list(zip(labels, fits, fits.values(), strict=True))
    key = tuple((label, _account(label, name, fit)) for label, name, fit in named)
    warnings = (f"{label}: {text}" for label, _, fit in named for text in fit_warnings(fit))
    answer = (
        Paragraph(f"None of these {len(fits)} models is named best. {cause}", "verdict"),
        Paragraph("compare() refits models of one data set on the rows that they share."),
        *warning_blocks(warnings),
    )
    blocks = (
        *part("Coefficients", Definitions(key), *side_by_side_blocks(list(fits.values()), labels)),
        *part("R's summaries", *r_summaries({_titled(label, n): fit for label, n, fit in named})),
    )
    return Section("Models side by side", answer, blocks)
