"""What a report says of a linear hypothesis, marginal means, their pairs and average slopes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from featreport.core.errors import spoken
from featreport.core.formatting import format_number
from featreport.core.glossary import statistic
from featreport.core.tables import MISSING, Table, format_column
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.means import MarginalMeans
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.models.inference.hypotheses.linear import Hypothesis
from featreport.reporting.charts.effect_charts import mean_charts, pair_charts, slope_charts
from featreport.reporting.content import Chart, Fold, Paragraph, Section, Tabulation, gallery
from featreport.reporting.folding import folded_table, printout, shorten, warning_blocks
from featreport.reporting.sections.models import anova_section, facts, fit_warnings, formula_line

_HEADERS = {"term": "Variable", "contrast": "Contrast"}


def _table(
    labels: Mapping[str, Sequence[str | float]],
    figures: pd.DataFrame,
    key: str,
    level: float,
    is_tested: bool,
) -> Table:
    """`key` is the estimate's entry in the glossary."""
    names = [
        [shorten(each) if isinstance(each, str) else format_number(each, 5) for each in column]
        for column in labels.values()
    ]
    estimates, errors, lows, highs = (
        format_column(key, figures[name], figures["estimate"])
        for name in ("estimate", "std_error", "conf_low", "conf_high")
    )
    ends = [
        low if low == MISSING else f"{low} to {high}" for low, high in zip(lows, highs, strict=True)
    ]
    columns = {key: estimates, "std_error": errors, "interval": ends}
    headers = [statistic(key).label, statistic("std_error").label, f"{100 * level:.4g}% interval"]
    if is_tested:
        columns["p_value"] = format_column("p_value", figures["p_value"])
        headers.append(statistic("p_value").label)
    keys = ("" if name == "interval" and level != 0.95 else name for name in columns)
    return Table(
        (*(_HEADERS.get(name, shorten(name)) for name in labels), *headers),
        tuple(zip(*names, *columns.values(), strict=True)),
        (False,) * len(labels) + (True,) * len(columns),
        (*[""] * len(labels), *keys),
    )


def _section(effects: Effects, heading: str, key: str, note: str, charts: list[Chart]) -> Section:
    fit, is_tested = effects.fit, "p_value" in effects.table
    if effects.doubt and not effects.are_void:
        note += " Errors, intervals and tests are corrected as above; R's own are in its print-out."
    table = _table(effects.labels, effects.trusted_figures, key, effects.level, is_tested)
    answer = (
        Paragraph(shorten(effects.verdict, 900), "verdict"),
        formula_line(fit.formula),
        facts(fit, len(fit.frame), fit.frame.dropped),
        *warning_blocks(fit_warnings(fit)),
    )
    blocks = (
        *folded_table(Tabulation(table, shorten(note.strip(), 900)), 30),
        *gallery(*charts),
        Fold("R's print-out", (printout(str(effects)),)),
    )
    return Section(shorten(heading), answer, blocks, {"fit": fit})


def means_section(means: MarginalMeans) -> Section:
    heading = f"Marginal means: {spoken([*means.specs, *means.by])}"
    return _section(means, heading, "marginal_mean", means.conditions, mean_charts(means))


def pairs_section(pairs: Pairs) -> Section:
    note = f"{pairs.subject}. {pairs.means.conditions}"
    heading = f"Pairs of means: {spoken(pairs.means.specs)}"
    return _section(pairs, heading, "comparison", note, pair_charts(pairs))


def slopes_section(slopes: AverageSlopes) -> Section:
    has_slope = "dY/dX" in slopes.labels["contrast"]
    note = "dY/dX is a slope, per unit of the variable. " * has_slope + slopes.averaging
    heading = f"Average effects: {slopes.fit.frame.terms.response}"
    return _section(slopes, heading, "average_effect", note, slope_charts(slopes))


def hypothesis_section(test: Hypothesis) -> Section:
    section, sides = anova_section(test), test.trusted_estimates
    labels = {"Left side": sides["term"].tolist(), "Hypothesis": sides["null"].tolist()}
    table = Tabulation(_table(labels, sides, "combination", 0.95, False))
    return replace(
        section,
        heading="Linear hypothesis",
        answer=(section.answer[0], formula_line(test.model.formula), *section.answer[2:]),
        blocks=(*folded_table(table), *section.blocks),
    )
