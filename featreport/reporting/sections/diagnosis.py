"""What a report says of a fit's checks, and of its slopes in their light."""

from dataclasses import replace

import numpy as np

from featreport.core.arrays import Bools, Ints
from featreport.core.errors import counted, listing, spoken
from featreport.core.tables import Table, format_statistic
from featreport.models.coefficients import Coefficients, coefficients_of
from featreport.models.diagnosis.allowing import Allowance, allow_for_findings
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
from featreport.reporting.tables.layout import errors_name
from featreport.reporting.tables.rows import readable_names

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
        charts.append(replace(chart, reading=opening + chart.reading))
    return charts


def other_problems(diagnosis: Diagnosis, verdict: str) -> str:
    """The problems that the verdict has not yet named. An influential row is told in full."""
    named = {"overdispersion": "overdispersed", "influence": ""}
    if aliasing := diagnosis.fit.aliasing.sentences:
        named["collinearity"] = aliasing[0]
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


def caveat_of(diagnosis: Diagnosis | None, model: str) -> str:
    """What must follow a recommendation, if the page's checks of that model find a problem."""
    if diagnosis is None or not diagnosis.problems:
        return ""
    problems = spoken([CHECKS[check] for check in diagnosis.problems], 7)
    return f"But in {model}, the checks find {problems}."


def _turned(before: Coefficients, after: Coefficients | None) -> Bools:
    """`after` may have Wald's intervals, so it must overturn Wald's test as well as the profile."""
    after = after or before
    return np.asarray(before.is_slope & (before.is_clear != after.is_clear) & ~before.is_disputed)


def tests_of_slopes(fit: Fit, allowance: Allowance, allowing_for: str = "") -> str:
    """Which slopes differ from zero. A finding is named only if it changes that."""
    causes, table = [allowing_for] if allowing_for else [], allowance.usual
    if fit.was_searched:
        return "These rows also chose its terms, so its own tests are no evidence for them."
    if fit.warnings or not table.is_slope.any():  # a troubled fit's tests are not worth a headline
        return ""
    if allowance.cause and _turned(table, allowance.allowed).any():
        causes, table = [*causes, allowance.cause], allowance.allowed
    opening = f"allowing for {' and for '.join(causes)}, " if causes else ""
    found = opening + _clear_slopes(table)
    tested = table.is_slope & ~np.isnan(table.p_value)
    clear = table.is_clear[tested].sum()
    is_luck = 0 < clear < tested.sum() and could_be_chance(table.p_value[tested], _LEVEL)
    if is_luck and not _are_clear(table.fit, tested):
        found += " Among so many, chance alone would often give that."
    if disputed := _names(table, np.flatnonzero(table.is_disputed & tested)):
        found += f" For {spoken(disputed, 4)} that goes by the interval; Wald's p-value disagrees."
    if allowance.without_row and _turned(table, allowance.without_row).any():
        row = shorten(str(allowance.row), 60)
        return (
            f"One row, {row}, changes the conclusions. With it, {found} "
            f"Without it, {_clear_slopes(allowance.without_row)}"
        )
    if tested.sum() > 1 and not clear and _are_clear(allowance.allowed.fit, tested):
        found += " Tested together, they do."
    found = found[0].upper() + found[1:]
    terms = np.unique(fit.design.assign[fit.design.is_many_levels])
    if many := [shorten(fit.frame.terms.labels[term - 1], 60) for term in terms]:
        found += f" The levels of {spoken(many, 4)} are in the model, but not counted as slopes."
    return found


def _names(table: Coefficients, places: Ints) -> list[str]:
    names = readable_names(table.fit)
    return [shorten(names[at], 60) for at in places]


def _are_clear(fit: Fit, slopes: Bools) -> bool:
    """Collinear slopes, or a factor's, can each be in doubt while they are clear as a whole."""
    rows = zero_columns(fit, slopes)
    return joint_p(fit.trusted_covariance, rows, values_of(fit, rows)) < _LEVEL


def _clear_slopes(table: Coefficients) -> str:
    slopes = np.flatnonzero(table.is_slope & ~np.isnan(table.p_value))
    sizes = abs(table.statistic[slopes])  # which order p-values that have underflowed
    ordered = slopes[np.lexsort((-sizes, table.p_value[slopes]))]
    clear = _names(table, ordered[table.is_clear[ordered]])
    noun = "slope" if table.fit.frame.terms.intercept else "coefficient"
    verb, level = "differs" if len(clear) == 1 else "differ", "from zero at the 5% level"
    if not slopes.size:
        reason = ": each rests on too few clusters" if table.is_jackknifed.any() else ""
        return f"no {noun} can be tested{reason}."
    is_many = np.resize(table.fit.design.is_many_levels, len(table.estimate))
    if len(slopes) < ((table.fit.coefficient_terms > 0) & ~is_many).sum():
        noun = f"testable {noun}"
    if len(slopes) == 1:
        subject = (
            f"its {noun}" if " " not in noun else f"its one {noun}, {_names(table, slopes)[0]},"
        )
        return f"{subject} {verb if clear else 'does not differ'} {level}."
    if len(clear) in (0, len(slopes)):
        return f"{'every' if clear else 'no'} {noun} differs {level}."
    return f"{len(clear):,} of {counted(len(slopes), noun)} {verb} {level}: {listing(clear)}."


def _overturned(allowance: Allowance) -> tuple[dict[str, Coefficients], Bools]:
    """The table and each that overturns it, by heading; and the slopes that they overturn."""
    usual = last = allowance.usual
    tables, turned = {"p-value above": usual}, np.zeros(len(usual.estimate), bool)
    if usual.fit.was_searched or usual.fit.warnings:
        return tables, turned
    if allowance.cause and (turned := _turned(usual, allowance.allowed)).any():
        tables[f"Allowing for {allowance.cause}"] = last = allowance.allowed
    if allowance.without_row and (by_row := _turned(last, allowance.without_row)).any():
        tables[f"Without row {shorten(str(allowance.row), 30)}"] = allowance.without_row
        turned = turned | by_row
    return tables, turned


def turned_slopes(allowance: Allowance) -> list[Block]:
    """The slopes whose tests in the table of coefficients a finding overturns."""
    tables, turned = _overturned(allowance)
    note = "The checks below change the conclusion for these slopes."
    if any(table is allowance.allowed for table in [*tables.values()][1:]):
        name = errors_name(allowance.allowed)
        note += f" The allowance is by standard errors that are {name}."
    places = np.flatnonzero(turned)
    rows = tuple(
        (name, *(format_statistic("p_value", table.p_value[at]) for table in tables.values()))
        for name, at in zip(_names(allowance.usual, places), places, strict=True)
    )
    listed = Table(("Term", *tables), rows, (False, *[True] * len(tables)))
    return folded_table(Tabulation(listed, note), 10, "slope", share=0.2) if rows else []


def overturning(fit: Fit) -> str:
    """For a format that has no verdict: what the checks make of the slopes, if that is news."""
    allowance = allow_for_findings(fit.diagnose(), coefficients_of(fit))
    if not _overturned(allowance)[1].any():
        return ""
    return f"The model's checks change the conclusions. {tests_of_slopes(fit, allowance)}"


def turned_note(allowance: Allowance) -> str:
    """For the chart, which shows the table of coefficients as it stands."""
    names = _names(allowance.usual, np.flatnonzero(_overturned(allowance)[1]))
    return f" The checks change the conclusion for {spoken(names, 4)}: see above." if names else ""
