"""What a report says of a fit's checks, and of its slopes in their light."""

from dataclasses import replace

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import counted, listing, spoken
from featreport.core.tables import Table, format_statistic
from featreport.models.diagnosis.allowing import Allowance
from featreport.models.diagnosis.result import CHECKS, Diagnosis, evidence_text
from featreport.models.fit import Fit
from featreport.models.inference.hypotheses.wald import joint_p, values_of, zero_columns
from featreport.numerics.distributions import could_be_chance
from featreport.reporting.charts.residual_charts import diagnostic_charts
from featreport.reporting.content import (
    Block,
    Chart,
    Code,
    Paragraph,
    Section,
    Tabulation,
    gallery,
)
from featreport.reporting.folding import folded_table, shorten, shorten_sum

_LEVEL = 0.05
_LONGEST_FINDING = 600
# For a chart, the check that it illustrates, and what its caption calls that check's failing.
_SHOWN_BY = {
    "residuals": ("curvature", "bend"),
    "scale_location": ("unequal variance", "change in spread"),
}


def diagnosis_section(diagnosis: Diagnosis) -> Section:
    fit = diagnosis.fit
    answer = (Paragraph(diagnosis.verdict, "verdict"), Code(shorten_sum(fit.formula), "formula"))
    blocks = (*check_table(diagnosis), *gallery(*judged_charts(diagnosis)))
    heading = f"Checks of the model of {shorten(fit.frame.terms.response, 60)}"
    return Section(heading, answer, blocks, {"fit": fit})


def check_table(diagnosis: Diagnosis) -> list[Block]:
    """Checks that do not apply are only named."""
    if diagnosis.obstacle:
        return []
    rows, skipped = [], []
    for check, found in diagnosis.findings.items():
        if found.status == "not tested" and not found.advice:
            skipped.append(check)
            continue
        text = shorten(f"{found.text} {found.advice}".strip(), _LONGEST_FINDING)
        status = "OK" if found.status == "ok" else found.status.capitalize()
        evidence = evidence_text(found.evidence._replace(test=shorten(found.evidence.test)))
        rows.append((check.capitalize(), status, text, evidence))
    note = "Each is judged by its size as well as its p-value."
    if skipped:
        note += f" Not tested in this model: {spoken(skipped, 7)}."
    table = Table(("Check", "Result", "Finding", "Evidence"), tuple(rows), (False,) * 4)
    return [Tabulation(table, note)] if rows else []


def judged_charts(diagnosis: Diagnosis) -> list[Chart]:
    """The residual plots, each opening with what the checks make of it."""
    charts = []
    for chart in diagnostic_charts(diagnosis.cases or diagnosis.fit.sample):
        check, failing = _SHOWN_BY.get(chart.name, ("", ""))
        status = diagnosis.findings[check].status if check else ""
        opening = {
            "ok": f"The checks find no {failing}. ",
            "minor": f"Any {failing} is slight, or rests on a few rows. ",
            "problem": f"The checks find a {failing}. ",
            "allowed for": f"The standard errors allow for the {failing}. ",
        }.get(status, "")
        charts.append(replace(chart, caption=opening + chart.caption))
    return charts


def other_problems(diagnosis: Diagnosis, verdict: str) -> str:
    """The problems that the verdict has not yet named. An influential row is told in full."""
    named = {"overdispersion": "overdispersed", "influence": ""}
    influence = diagnosis.findings["influence"]
    is_news = influence.status == "problem" and "One row, " not in verdict
    row = f"{shorten(influence.text, _LONGEST_FINDING)} " if is_news else ""
    left = [
        CHECKS[check]
        for check in diagnosis.problems
        if named.get(check, f"for {CHECKS[check]}") not in verdict
    ]
    also = "also " if len(left) < len(diagnosis.problems) else ""
    return row + (f"The checks below {also}find {spoken(left, 7)}." if left else "")


def _slopes(fit: Fit) -> Bools:
    """A factor's many levels are not counted: by chance alone, some would differ from its first."""
    is_many = np.resize(fit.design.is_many_levels, len(fit.estimates))
    return np.asarray((fit.coefficient_terms > 0) & ~np.isnan(fit.estimates) & ~is_many)


def _turned(fit: Fit, before: Floats, after: Floats | None) -> Bools:
    after = before if after is None else after
    return np.asarray(_slopes(fit) & ((before < _LEVEL) != (after < _LEVEL)))


def tests_of_slopes(fit: Fit, allowance: Allowance, allowing_for: str = "") -> str:
    """Which slopes differ from zero. A finding is named only if it changes that."""
    if fit.was_searched:
        return "These rows also chose its terms, so its own tests are no evidence for them."
    if fit.warnings or not _slopes(fit).any():  # a troubled fit's tests are not worth a headline
        return ""
    causes, p_values = [allowing_for] if allowing_for else [], allowance.usual
    judged = fit
    if allowance.cause and _turned(fit, p_values, allowance.allowed).any():
        causes, p_values = [*causes, allowance.cause], allowance.allowed
        judged = allowance.trusted
    opening = f"allowing for {' and for '.join(causes)}, " if causes else ""
    found = opening + _clear_slopes(fit, p_values)
    tested = _slopes(fit) & ~np.isnan(p_values)
    is_some = 0 < (p_values[tested] < _LEVEL).sum() < tested.sum()
    if is_some and could_be_chance(p_values[tested], _LEVEL) and not _are_clear(judged, tested):
        found += " Among so many, chance alone would often give that."
    if allowance.without_row is not None and _turned(fit, p_values, allowance.without_row).any():
        row = shorten(str(allowance.row), 60)
        return (
            f"One row, {row}, changes the conclusions. With it, {found} "
            f"Without it, {_clear_slopes(fit, allowance.without_row)}"
        )
    is_none = tested.sum() > 1 and not (p_values[tested] < _LEVEL).any()
    if is_none and _are_clear(allowance.trusted, tested):
        found += " Tested together, they do."
    found = found[0].upper() + found[1:]
    terms = np.unique(fit.design.assign[fit.design.is_many_levels])
    if many := [shorten(fit.frame.terms.labels[term - 1], 60) for term in terms]:
        found += f" The levels of {spoken(many, 4)} are in the model, but not counted as slopes."
    return found


def _are_clear(fit: Fit, slopes: Bools) -> bool:
    """Collinear slopes, or a factor's, can each be in doubt while they are clear as a whole."""
    rows = zero_columns(fit, slopes)
    return joint_p(fit.trusted_covariance, rows, values_of(fit, rows)) < _LEVEL


def _clear_slopes(fit: Fit, p_values: Floats) -> str:
    slopes = np.flatnonzero(_slopes(fit) & ~np.isnan(p_values))
    sizes = abs(fit.summary().table[slopes, 2])  # which order p-values that have underflowed
    ordered = slopes[np.lexsort((-sizes, p_values[slopes]))]
    clear = [shorten(fit.coefficient_names[j], 60) for j in ordered if p_values[j] < _LEVEL]
    noun = "slope" if fit.frame.terms.intercept else "coefficient"
    verb, level = "differs" if len(clear) == 1 else "differ", "from zero at the 5% level"
    if not slopes.size:
        reason = ": each rests on too few clusters" if fit.covariance.safer else ""
        return f"no {noun} can be tested{reason}."
    if len(slopes) < _slopes(fit).sum():
        noun = f"testable {noun}"
    if len(slopes) == 1:
        return f"its {noun} {verb if clear else 'does not differ'} {level}."
    if len(clear) in (0, len(slopes)):
        return f"{'every' if clear else 'no'} {noun} differs {level}."
    return f"{len(clear):,} of {counted(len(slopes), noun)} {verb} {level}: {listing(clear)}."


def turned_slopes(fit: Fit, allowance: Allowance) -> list[Block]:
    """The slopes whose tests in the table of coefficients a finding overturns."""
    if fit.was_searched or fit.warnings:
        return []
    columns, turned = {"p-value above": allowance.usual}, np.zeros(len(fit.estimates), bool)
    note = "The checks below change the conclusion for these slopes."
    if allowance.cause and (turned := _turned(fit, allowance.usual, allowance.allowed)).any():
        columns[f"Allowing for {allowance.cause}"] = allowance.allowed
        note += (
            f" The allowance is by standard errors that are {allowance.trusted.covariance.name}."
        )
    by_row = _turned(fit, [*columns.values()][-1], allowance.without_row)
    if allowance.without_row is not None and by_row.any():
        columns[f"Without row {shorten(str(allowance.row), 30)}"] = allowance.without_row
    rows = tuple(
        (
            shorten(fit.coefficient_names[j]),
            *(format_statistic("p_value", values[j]) for values in columns.values()),
        )
        for j in np.flatnonzero(turned | by_row)
    )
    table = Table(("Term", *columns), rows, (False, *[True] * len(columns)))
    return folded_table(Tabulation(table, note), 10, "slope", share=0.2) if rows else []
