"""The command that checks against R."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import featreport as fr
from featreport.cli.group import DIFFERS, main
from featreport.cli.options import covariance_options, json_option, model_options
from featreport.cli.reading_options import reading_options
from featreport.cli.steps import (
    deliver,
    fit_model,
    load_data,
    refuse_overwriting,
)
from featreport.core.errors import check_number
from featreport.core.files import write_whole
lazy from featreport.rcheck.junit import junit_xml
lazy from featreport.rcheck.printed.check import check_script, load_printout
lazy from featreport.rcheck.printed.result import PrintedCheck


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="[FORMULA]...", nargs=-1)
@click.option("--record", metavar="FILE", help="Also add R's answers to this file.")
@click.option("--against", metavar="FILE", help="What R printed, or a record. Needs no R.")
@click.option("--junit", metavar="FILE", help="Also write the outcome as JUnit XML.")
@click.option("--tolerance", default=1e-8, show_default=True, help="The relative tolerance.")
@model_options
@covariance_options
@json_option
@reading_options
def check(
    data: str,
    formulas: tuple[str, ...],
    record: str | None,
    against: str | None,
    junit: str | None,
    tolerance: float,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Check models against R's printed output, a record, or R itself.

    With no formula, each model is taken from the calls in R's output. Exits with 1 on a
    difference, 2 on bad input, and 3 where R is missing.
    """
    refuse_overwriting(record, data)
    _check_junit_path(junit, data, against, record)
    try:
        if record and against:
            raise fr.FeatreportError("Give --record or --against, not both.")
        table = load_data(data, reading)
        if formulas:
            fits = [fit_model(formula, table, model) for formula in formulas]
            result = fr.check_against_r(*fits, tolerance=tolerance, record=record, against=against)
        else:
            result = _check_calls(table, against, model, tolerance)
    except fr.FeatreportError as error:
        _write_junit(junit, error)  # or CI would show the last run's
        raise
    result = _with_command(result, data, against, reading)
    _write_junit(junit, result)
    deliver(result, result, None, as_json)
    if not result.ok:
        raise SystemExit(DIFFERS)


def _check_calls(
    table: object, against: str | None, model: dict[str, Any], tolerance: float
) -> fr.RCheck:
    if against is None or (printout := load_printout(against)) is None:
        raise fr.FeatreportError("Give a formula, or R's printed output with --against.")
    given = {name: value for name, value in model.items() if value not in (None, ())}
    return check_script(printout, table, given, check_number("tolerance", tolerance, 0, 1))


def _with_command(
    result: fr.RCheck, data: str, against: str | None, reading: dict[str, Any]
) -> fr.RCheck:
    """So that advice can be given as a whole command."""
    if not (isinstance(result, PrintedCheck) and against):
        return result
    words = ["featreport", "check", data, "--against", against]
    for name, given in reading.items():
        flag = name.replace("_", "-")
        for value in given if isinstance(given, tuple) else [given]:
            switch = f"--{flag}" if value else f"--no-{flag}"
            words.append(switch if isinstance(value, bool) else f"--{flag}={value}")
    return replace(result, shell=shlex.join(words))


def _check_junit_path(
    junit: str | None, data: str, against: str | None, record: str | None
) -> None:
    if junit is None:
        return
    refuse_overwriting(junit, data, against)
    path = Path(junit).expanduser()
    is_record = record is not None and Path(record).expanduser().resolve() == path.resolve()
    if path.suffix.lower() != ".xml" or is_record:
        raise fr.FeatreportError(f"--junit needs a file of its own that ends in .xml; got {junit}.")
    if not path.parent.is_dir():
        raise fr.FeatreportError(f"Cannot write {junit}: there is no folder {path.parent}.")


def _write_junit(junit: str | None, outcome: fr.RCheck | Exception) -> None:
    try:
        if junit is not None:
            write_whole(Path(junit).expanduser(), junit_xml(outcome))
    except OSError as error:
        raise fr.FeatreportError(f"Cannot write {junit}: {error.strerror}.") from error
