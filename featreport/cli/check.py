"""The command that checks against R."""

from typing import Any

import click

import featreport as fr
from featreport.cli.group import DIFFERS, main
from featreport.cli.options import json_option, model_options
from featreport.cli.reading_options import reading_options
from featreport.cli.steps import (
    deliver,
    fit_model,
    load_data,
    refuse_overwriting,
)


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option("--record", metavar="FILE", help="Also add R's answers to this file.")
@click.option("--against", metavar="FILE", help="Take R's answers from this file; needs no R.")
@click.option("--tolerance", default=1e-8, show_default=True, help="The relative tolerance.")
@model_options
@json_option
@reading_options
def check(
    data: str,
    formulas: tuple[str, ...],
    record: str | None,
    against: str | None,
    tolerance: float,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Check featreport's arithmetic against R's, on the same data and call.

    Exits with 1 on a difference, 2 on bad input, and 3 where R is missing.
    """
    refuse_overwriting(record, data)
    table = load_data(data, reading)
    fits = [fit_model(formula, table, model) for formula in formulas]
    result = fr.check_against_r(*fits, tolerance=tolerance, record=record, against=against)
    deliver(result, result, None, as_json)
    if not result.ok:
        raise SystemExit(DIFFERS)
