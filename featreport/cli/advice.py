"""The commands that check a model, average several, and search stepwise."""

from typing import Any

import click

import featreport as fr
from featreport.cli.group import main
from featreport.cli.options import covariance_options, json_option, model_options, output_option
from featreport.cli.reading_options import reading_options
from featreport.cli.steps import check_output, deliver, fit_model, load_data


@main.command()
@click.argument("data")
@click.argument("formula")
@model_options
@covariance_options
@output_option()
@json_option
@reading_options
def diagnose(
    data: str,
    formula: str,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Check a model's assumptions, and say what to do."""
    check_output(output, data)
    result = fit_model(formula, load_data(data, reading), model).diagnose()
    deliver(result, result, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option(
    "--criterion",
    metavar="NAME",
    default="aicc",
    show_default=True,
    help="aic, aicc or bic. Overdispersed counts get its quasi form.",
)
@click.option("--delta", type=float, help="Keep only the models less than this behind the best.")
@model_options
@output_option()
@json_option
@reading_options
def average(
    data: str,
    formulas: tuple[str, ...],
    criterion: str,
    delta: float | None,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Average several models, or all the subsets of one."""
    check_output(output, data)
    table = load_data(data, reading)
    models = (
        fr.compare(formulas, table, **model)
        if len(formulas) > 1
        else fr.best_subsets(formulas[0], table, **model)
    )
    result = fr.average(models, criterion=criterion, delta=delta)
    deliver(result, result, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formula")
@click.option("--criterion", metavar="NAME", help="aic, aicc, bic or p.  [default: aic]")
@click.option("--p-enter", type=float, help="Search by p-value: a term enters below this.")
@click.option("--p-remove", type=float, help="Search by p-value: a term leaves above this.")
@click.option(
    "--direction",
    type=click.Choice(["both", "backward", "forward"]),
    help="[default: backward, or both with --p-enter]",
)
@model_options
@covariance_options
@output_option()
@json_option
@reading_options
def step(
    data: str,
    formula: str,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Choose terms stepwise, by a criterion or by p-value."""
    check_output(output, data)
    search = {name: model.pop(name) for name in ("criterion", "p_enter", "p_remove", "direction")}
    fit = fit_model(formula, load_data(data, reading), model)
    if search["direction"] == "forward":  # from no terms, on the rows that have them all
        fit, search["scope"] = fit.update(fit.frame.terms.keep([]).text), fit
    result = fr.step(fit, **search)
    deliver(result, result, output, as_json)
