"""What a report says of a fit, a table of tests, a cross-validation and a check against R."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featreport.core.errors import counted, listing
from featreport.core.glossary import statistic
from featreport.core.tables import MISSING, Table, format_column, format_statistic
from featreport.formula.design.frame import DroppedRows
from featreport.models.cautions import cautions_of_estimates, overdispersed, remedy
from featreport.models.coefficients import coefficients_of
from featreport.models.diagnosis.allowing import Allowance, allow_for_findings
from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.models.frequencies import count_of_cases
from featreport.reporting.charts.model_charts import (
    fold_charts,
    prediction_charts,
    slope_charts,
)
from featreport.reporting.content import (
    Block,
    Code,
    Fold,
    Paragraph,
    Section,
    Tabulation,
    gallery,
    part,
)
from featreport.reporting.folding import (
    folded_table,
    printout,
    shorten,
    shorten_sum,
    warning_blocks,
)
from featreport.reporting.sections.diagnosis import (
    check_table,
    judged_charts,
    other_problems,
    tests_of_slopes,
    turned_note,
    turned_slopes,
)
from featreport.reporting.sections.model_table import coefficient_table
from featreport.reporting.tables.columns import Column, columns_of, fit_figures
from featreport.reporting.tables.layout import errors_name
lazy from featreport.comparison.cross_validation.cross_validate import CrossValidation
lazy from featreport.models.inference.term_tests import AnovaTable
lazy from featreport.models.summaries import Summary
lazy from featreport.rcheck.result import RCheck

_ANOVA_KEYS = {
    "Df": "df_term",
    "Res.Df": "df_residual",
    "Resid. Df": "df_residual",
    "Sum Sq": "sum_of_squares",
    "Sum of Sq": "sum_of_squares",
    "Mean Sq": "mean_square",
    "RSS": "rss",
    "Deviance": "deviance",
    "Resid. Dev": "deviance",
    "AIC": "aic",
    "LR stat.": "statistic",
    "Resid. df": "df_residual",
    "df": "df_term",
    "theta": "theta",
    **dict.fromkeys(
        ("F", "F value", "LRT", "Rao", "Rao score", "scaled dev.", "Chisq", "LR Chisq"), "statistic"
    ),
}


def facts(fit: Fit | None, count: int, dropped: DroppedRows) -> Paragraph:
    """The rows used and dropped, and whatever else is needed to know what was fitted."""
    sentences = [f"{counted(count, 'row')} used.", shorten(str(dropped), 600)]
    if fit is not None:
        family, event = fit.family, fit.response.event
        if event:
            sentences.append(shorten(event.sentence, 600))
        elif fit.classes:
            classes = listing((shorten(name, 40) for name in fit.classes), 8)
            sentences.append(f"The classes are {classes}; the first is the baseline.")
        elif not family.is_linear:
            name = family.title if family.theta else family.name
            sentences.append(f"The family is {name}, with the {family.link} link.")
        if cases := count_of_cases(fit.frame, fit.response):
            empty = len(fit.frame) - fit.nobs
            rest = f"; {empty:,} of the rows count none, which leaves {fit.nobs:,}" if empty else ""
            sentences.append(
                f"The rows are a table of frequencies, of {counted(cases, 'case')}{rest}."
            )
        elif fit.frame.weights is not None:
            idle = len(fit.frame) - fit.nobs
            sentences.append(f"Rows are weighted{f'; {idle:,} have no weight' if idle else ''}.")
        if isinstance(subset := fit.frame.options.subset, str):
            sentences.append(f"Only rows where {shorten(subset)} were considered.")
    return Paragraph(" ".join(sentences))


def formula_line(formula: str) -> Code:
    return Code(shorten_sum(formula), "formula")


def fit_warnings(fit: Fit) -> tuple[str, ...]:
    return fit.frame.warnings + fit.warnings


def _summary_text(fit: Fit) -> str:
    """With few residual degrees of freedom, R lists every row by name."""
    text = fit.summary().short_printout
    if not 0 < fit.df_residual <= 5 or isinstance(fit.frame.data.index, pd.RangeIndex):
        return text
    return re.sub(r"(?s)(?<=Residuals:\n).*?(?=\n\n)", "[Each row's is not shown]", text, count=1)


def r_summaries(fits: Mapping[str, Fit]) -> list[Block]:
    folds: list[Block] = [
        Fold(shorten_sum(name, 100), (printout(_summary_text(fit), 1 / len(fits)),))
        for name, fit in fits.items()
    ]
    if len(folds) <= 8:
        return folds
    return [*folds[:6], Fold(f"{len(folds) - 6:,} more models", tuple(folds[6:]), is_overflow=True)]


def figure_table(figures: Mapping[str, float]) -> Tabulation:
    return Tabulation(Table.from_frame(pd.DataFrame([figures])))


def own_columns(fit: Fit) -> list[Column]:
    return columns_of([("", fit)], {}, 0.95, None) if fit.design.columns else []


def model_blocks(
    fit: Fit, columns: Sequence[Column], said: str = "", allowance: Allowance | None = None
) -> list[Block]:
    """`said` is the verdict, whose cautions the table need not repeat."""
    charts = slope_charts(columns[0].tables[0]) if columns and not fit.was_searched else []
    blocks = coefficient_table(fit, columns, said)
    if allowance:
        blocks += turned_slopes(allowance)
        charts = [replace(c, footnote=c.footnote + turned_note(allowance)) for c in charts]
    return [*blocks, figure_table(fit_figures(fit)), *gallery(*charts)]


def residual_blocks(fit: Fit, diagnosis: Diagnosis | None = None) -> list[Block]:
    diagnosis = diagnosis or fit.diagnose()
    if not (charts := judged_charts(diagnosis)):
        return []
    index = fit.frame.data.index
    from_zero = isinstance(index, pd.RangeIndex) and index.start == 0
    note = "Rows are named by the table's index, which counts from 0 where R counts from 1."
    asides = [Paragraph(note, "aside")] if from_zero else []
    return [*sample_note(fit), *check_table(diagnosis), *gallery(*charts), *asides]


def sample_note(fit: Fit) -> list[Block]:
    if not fit.frame.is_scanned:
        return []
    rows = counted(len(fit.frame.sample), "row")
    return [
        Paragraph(
            f"This part refits the model to a sample of {rows}, in runs from all over the data.",
            "aside",
        )
    ]


def fit_section(fit: Fit) -> Section:
    response = shorten(fit.frame.terms.response, 60)
    diagnosis, columns = fit.diagnose(), own_columns(fit)
    table = columns[0].tables[0] if columns else coefficients_of(fit)
    allowance = allow_for_findings(diagnosis, table)
    verdict = _fit_verdict(fit, allowance)
    answer = (
        Paragraph(f"{verdict} {other_problems(diagnosis, verdict)}".strip(), "verdict"),
        formula_line(fit.formula),
        facts(fit, len(fit.frame), fit.frame.dropped),
        *warning_blocks(fit_warnings(fit)),
    )
    said = " ".join((verdict, *fit_warnings(fit)))
    blocks = (
        *part("Coefficients", *model_blocks(fit, columns, said, allowance)),
        *part("Residuals", *residual_blocks(fit, diagnosis)),
        *part("R's summary", *r_summaries({fit.formula: fit})),
    )
    name = fit.kind.title
    heading = f"{name[0].upper()}{name[1:]}: {response}"
    return Section(heading, answer, blocks, {"fit": fit})


def _fit_verdict(fit: Fit, allowance: Allowance) -> str:
    summary, response = fit.summary(), shorten(fit.frame.terms.response)
    subject, table = f"This {fit.kind.title}", allowance.usual
    if fit.has_diverged:
        return f"{subject} of {response} did not converge, so none of its figures can be trusted."
    if not fit.frame.terms.terms:
        return f"{subject} of {response} has no terms: it is a baseline for others."
    if not fit.df_residual:
        return f"{subject} has a coefficient for every row, so it fits exactly and tests nothing."
    if not np.isfinite(summary.r_squared) or not fit.response.varies:
        return f"{subject} has nothing to explain: {response} does not vary."
    what = "variation in" if fit.family.is_linear else "deviance of"
    about = "" if fit.frame.terms.intercept else ", measured from zero as there is no intercept"
    share = f"{subject} explains {percent(summary.r_squared)} of the {what} {response}{about}"
    if fit.rank > 1 and summary.r_squared > summary.adj_r_squared + 0.1 and fit.family.is_linear:
        fair = percent(max(summary.adj_r_squared, 0))
        share += f", but only {fair} once its {fit.rank:,} coefficients are allowed for"
    sentences = [
        *(shorten(text, 600) for text in cautions_of_estimates(fit)),
        f"{share}.",
        tests_of_slopes(fit, allowance),
    ]
    if fit.is_separated:
        sentences.insert(
            0, "Some rows are predicted perfectly, so some estimates are really infinite."
        )
    elif fit.overdispersion and not fit.other_covariance:
        sentences = [
            overdispersed(fit.family, fit.overdispersion),
            tests_of_slopes(fit, allowance, "that"),
            *sentences[:-1],
            remedy(fit),
        ]
    elif (safer := fit.covariance.safer) and (table.is_jackknifed & table.is_slope).any():
        sentences = [safer.doubt, tests_of_slopes(fit, allowance, "that"), *sentences[:-1]]
    if fit.covariance.recipe:
        sentences.append(f"Standard errors are {errors_name(table)}.")
    return " ".join(filter(None, sentences))


def percent(share: float) -> str:
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:z.1%}"


def summary_section(summary: Summary) -> Section:
    return fit_section(summary.fit)


def anova_section(anova: AnovaTable) -> Section:
    frame, notes = anova.table, []
    keys = [
        "p_value" if name.startswith("Pr(") else _ANOVA_KEYS.get(name, "") for name in frame.columns
    ]
    if "AIC" in frame and abs(frame["AIC"].iloc[0] - anova.model.summary().aic) > 1e-6:
        keys[list(frame).index("AIC")] = "relative_aic"
        frame = frame.rename(columns={"AIC": statistic("relative_aic").label})
    if anova.corrected is not None:
        keys.append("p_value")
        frame["Corrected p"] = np.array(anova.corrected, float)
        cause = "overdispersion" if anova.overdispersion else "few clusters"
        how = f"they are F tests that allow for {cause}"
        if anova.withheld:
            how = "a test that means nothing has none"
        notes.append(f"Go by the corrected p-values: {how}.")
    columns = [_anova_cells(key, frame[name]) for key, name in zip(keys, frame, strict=True)]
    table = Table(
        headers=("Model" if anova.row_names[0].isdigit() else "Term", *frame.columns),
        rows=tuple(zip(map(shorten, anova.row_names), *columns, strict=True)),
        numeric=(False, *[True] * len(keys)),
        keys=("", *keys),
    )
    title, *about = (line for line in "\n".join(anova.heading).splitlines() if line.strip())
    answer: list[Block] = (
        [Paragraph(shorten(anova.verdict, 900), "verdict")] if anova.verdict else []
    )
    if about:
        answer.append(printout("\n".join(about), 0.1))
    if event := anova.model.response.event:
        answer.append(Paragraph(shorten(event.sentence, 600)))
    blocks = (
        *folded_table(Tabulation(table, " ".join(notes)), 40),
        Fold("R's print-out", (printout(str(anova)),)),
    )
    return Section(title, tuple(answer), blocks)


def _anova_cells(key: str, column: pd.Series) -> list[str]:
    counts = column.astype("Int64") if str(column.name).endswith(("Df", "df")) else column
    return [cell.replace(MISSING, "") for cell in format_column(key, counts)]


def validation_section(validation: CrossValidation) -> Section:
    fit = validation.fit
    if fit.classes:
        totals = fit.response.full_weights @ fit.response.y
        verdict = (
            f"On held-out rows the likeliest class is right in "
            f"{percent(validation.overall['accuracy'])} of cases. Always naming the commonest "
            f"would be right in {percent(totals.max() / totals.sum())}."
        )
    elif fit.family.is_binomial:
        auc, brier = (format_statistic(key, getattr(validation, key)) for key in ("auc", "brier"))
        verdict = f"On held-out rows the AUC is {auc}, and the Brier score is {brier}."
    else:
        verdict = (
            f"On held-out rows, predictions of {shorten(fit.frame.terms.response)} miss by "
            f"{format_statistic('rmse', validation.rmse)} (root mean square), and R² is "
            f"{format_statistic('predictive_r_squared', validation.r_squared)}."
        )
    answer = (
        Paragraph(verdict, "verdict"),
        formula_line(fit.formula),
        facts(fit, len(fit.frame), fit.frame.dropped),
        *warning_blocks((*validation.notes, *fit_warnings(fit))),
    )
    names = {"r_squared": "predictive_r_squared", "deviance": "cv_error"}
    figures = {names.get(key, key): value for key, value in validation.overall.items()}
    charts = prediction_charts(validation)
    by_fold: list[Block] = []
    if validation.n_folds < len(
        validation.scored.frame
    ):  # a fold of one row has no figures of its own
        charts += fold_charts(validation)
        table = Tabulation(Table.from_frame(validation.table.rename(columns=names)))
        by_fold = [Fold("Each fold", tuple(folded_table(table, 50, "fold", share=0.2)))]
    note = Paragraph("The predictions shown are those of a sample.", "aside")
    sampled = [note] if fit.frame.is_scanned else []
    blocks = (figure_table(figures), *gallery(*charts), *sampled, *by_fold)
    return Section(validation.description, answer, blocks, {"fit": fit}, validation.seed)


def check_section(check: RCheck) -> Section:
    table = check.table
    failed, passed = table[~table["ok"]], table[table["ok"]]
    answer = (Paragraph(shorten(check.gist, 900), "verdict"),)
    blocks: list[Block] = []
    if len(failed):
        blocks += folded_table(_check_table(failed), 20, "difference")
    if len(passed):
        rows = folded_table(_check_table(passed), 100, "figure", share=0.5)
        blocks.append(Fold(f"In agreement: {counted(len(passed), 'figure')}", tuple(rows), True))
    return Section("Check against R", answer, tuple(blocks))


def _check_table(frame: pd.DataFrame) -> Tabulation:
    """With digits enough to show where two figures part."""

    def cell(value: object, layout: str) -> str:
        if pd.isna(value):
            return "NA"
        return format(value, layout) if isinstance(value, float) else shorten(str(value))

    rows = tuple(
        (
            shorten_sum(str(row.model), 80),
            shorten(str(row.quantity)),
            cell(row.ours, "z.12g"),
            cell(row.r, "z.12g"),
            cell(row.difference, "z.2g"),
        )
        for row in frame.itertuples()
    )
    headers = ("Model", "Quantity", "featreport", "R", "Difference")
    return Tabulation(Table(headers, rows, (False, False, True, True, True)))
