"""The command that makes a table for a paper."""

from typing import Any

import click

import featreport as fr
from featreport.cli.group import main
from featreport.cli.options import covariance_options, json_option, model_options
from featreport.cli.reading_options import reading_options
from featreport.cli.steps import fit_model, load_data, refuse_overwriting


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option("--crude", is_flag=True, help="Put each variable's own estimate first.")
@click.option("--exponentiate", is_flag=True, help="Show odds, rate or risk ratios.")
@click.option(
    "--statistic", metavar="NAME", multiple=True, help="interval, std_error or p_value. Repeatable."
)
@click.option("--stars", is_flag=True, help="Mark p < 0.05, 0.01 and 0.001.")
@click.option("--uncorrected", is_flag=True, help="Keep R's errors, even where they are too small.")
@click.option("--name", "names", metavar="TEXT", multiple=True, help="Each model's, in order.")
@click.option("--label", "labels", metavar="NAME=TEXT", multiple=True, help="Repeatable.")
@click.option("--keep", metavar="TERM", multiple=True, help="Show these, in this order.")
@click.option("--drop", metavar="TERM", multiple=True, help="Leave these out.")
@click.option("--digits", type=int, help="Decimal places.")
@click.option("--title", metavar="TEXT", help="The caption.")
@click.option("--note", "notes", metavar="TEXT", multiple=True, help="Add to the note.")
@model_options
@covariance_options
@click.option("-o", "--output", metavar="FILE", help="Write .docx, .html, .md, .tex or .csv.")
@json_option
@reading_options
def table(
    data: str,
    formulas: tuple[str, ...],
    crude: bool,
    names: tuple[str, ...],
    labels: tuple[str, ...],
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Set models side by side, in a table for a paper."""
    refuse_overwriting(output, data)
    if names and len(set(names)) != len(formulas) + crude:
        raise fr.FeatreportError(
            f"--name needs {len(formulas) + crude} different names, one for each column."
        )
    if slips := [label for label in labels if "=" not in label]:
        raise fr.FeatreportError(f"Write --label as NAME=TEXT; got {slips[0]!r}.")
    own = ("exponentiate", "statistic", "stars", "keep", "drop", "digits", "title", "notes")
    looks = {name: value for name in own if (value := options.pop(name)) not in (None, ())}
    looks["corrected"] = not options.pop("uncorrected")
    rows = load_data(data, reading)
    fits = [fit_model(formula, rows, options) for formula in formulas]
    models: list[Any] = [fr.univariable(fits[-1]), *fits] if crude else fits
    given = dict(zip(names, models, strict=True)) if names else models
    made = fr.table(given, labels=dict(label.split("=", 1) for label in labels), **looks)
    if output is not None:
        made.save(output)
        click.echo(f"Wrote {output}", err=True)
    click.echo(made.to_json().encode() if as_json else str(made))
