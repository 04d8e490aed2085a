"""The commands that fit, compare and select."""

from collections.abc import Sequence
from typing import Any

import click

import featreport as fr
from featreport.cli.group import main
from featreport.cli.options import (
    covariance_options,
    json_option,
    model_options,
    output_option,
    seed_option,
)
from featreport.cli.reading_options import reading_for_new_rows, reading_options
from featreport.cli.steps import (
    COVARIANCE_OPTIONS,
    check_output,
    deliver,
    fit_model,
    load_data,
    number_or_text,
    save_report,
)
lazy from featreport.cli.demo import TITLE, airquality_study
lazy from featreport.core.tables import Table
lazy from featreport.models.printing.printouts import print_notes, shown_columns


@main.command()
@output_option("airquality-report.html")
@json_option
def demo(output: str, as_json: bool) -> None:
    """Report on R's airquality data."""
    check_output(output)
    study = airquality_study()
    report = fr.report(study, title=TITLE)
    save_report(report, output)
    sections = (f"{heading}\n\n{result}" for heading, result in study.items())
    click.echo(report.to_json().encode() if as_json else "\n\n\n".join(sections))


@main.command()
@click.argument("data")
@click.argument("formula")
@click.option("--exponentiate", is_flag=True, help="Also print ratios, such as odds ratios.")
@model_options
@covariance_options
@output_option()
@json_option
@reading_options
def fit(
    data: str,
    formula: str,
    exponentiate: bool,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Fit one model, and print R's summary."""
    if exponentiate and as_json:
        raise click.UsageError("--exponentiate adds to the printed summary, so not to --json.")
    check_output(output, data)
    result = fit_model(formula, load_data(data, reading), model)
    # The warnings have gone to stderr.
    text = result.summary().short_printout + print_notes(result.cautions)
    if exponentiate:
        ratios = result.tidy(conf_int=True, exponentiate=True)
        ratios = ratios.iloc[shown_columns(result, True)[0]] if not result.classes else ratios
        shown = Table.from_frame(ratios.drop(columns=["std_error", "statistic"]))
        text += f"\nExponentiated, with 95% intervals:\n{shown}"
    deliver(result, text, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option(
    "--criterion",
    metavar="NAME",
    help="aic, aicc, bic, qaic, qaicc, qbic, mallows_cp, adj_r_squared or cv.  "
    "[default: aic, or qaic for overdispersed counts]",
)
@click.option("--full", metavar="FORMULA", help="The full model of Cp.  [default: all the terms]")
@click.option("--folds", metavar="N", help="Cross-validate: a number, loo, or a column of labels.")
@seed_option
@model_options
@covariance_options
@output_option()
@json_option
@reading_options
def compare(
    data: str,
    formulas: tuple[str, ...],
    folds: str | None,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Compare models on the rows that all can use."""
    check_output(output, data)
    table = load_data(data, reading)
    models: Sequence[str] | dict[str, Any] = formulas
    model = {name: options.pop(name) for name in COVARIANCE_OPTIONS}
    if any(value not in (None, ()) for value in model.values()):
        shared = {k: v for k, v in options.items() if k not in ("criterion", "full", "seed")}
        models = {formula: fit_model(formula, table, shared | model) for formula in formulas}
        if options["full"] is None:  # no formula is left for these options to apply to
            options = {k: v for k, v in options.items() if k not in shared}
    result = fr.compare(models, table, folds=number_or_text(folds), **options)
    deliver(result, result, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formula")
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="lasso, stepwise, best_subsets, mrmr or pls_vip. Repeatable.  [default: all]",
)
@click.option(
    "--include", metavar="TERM", multiple=True, help="Keep it in every model. Repeatable."
)
@click.option(
    "--rule", default="auto", show_default=True, help="auto, min, 1se or a number of terms."
)
@click.option("--missing", default="auto", show_default=True, help="Gaps: auto, drop or impute.")
@click.option("--time", metavar="COLUMN", help="Predict each period from the rows before it.")
@click.option("--predict", "new", metavar="FILE", help="Print predictions for its rows, as CSV.")
@click.option("--folds", metavar="N", help="A number, loo, or a column of labels.  [default: 10]")
@click.option("--groups", metavar="COLUMN", help="Keep the rows of each group in one fold.")
@click.option("--repeats", type=int, help="Rounds of folds.  [default: 3, or 1 on large data]")
@click.option("--jobs", "n_jobs", type=int, help="Processes to use; -1 for one on each core.")
@seed_option
@model_options
@output_option()
@json_option
@reading_options
def select(
    data: str,
    formula: str,
    methods: tuple[str, ...],
    folds: str | None,
    rule: str,
    new: str | None,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Choose a small model that predicts well.

    Every method of selection is scored on the same held-out rows.
    """
    check_output(output, data, new)
    if new and as_json:
        raise fr.FeatreportError("--predict and --json both print. Use -o FILE.json for the JSON.")
    table = load_data(data, reading)
    new_rows = load_data(new, reading_for_new_rows(reading)) if new else None
    options |= {"rule": number_or_text(rule), "folds": number_or_text(folds or "10")}
    result = fr.select(formula, table, methods=methods or None, **options)
    if new_rows is None:
        return deliver(result, result, output, as_json)
    click.echo(result, err=True)
    predictions = result.predict(new_rows)
    header = ["prediction"] if predictions.ndim == 1 else True
    text = predictions.to_csv(header=header, index=False, na_rep="NA", lineterminator="\n")
    deliver(result, text.removesuffix("\n"), output, False)
