"""What the commands do alike: load the data, fit, and hand over the result."""

from inspect import signature
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

import featreport as fr
from featreport.core.files import note_input, refuse_input
lazy from featreport.core.results import Result
lazy from featreport.data.sources.scanning import is_for_scanning
lazy from featreport.reporting.formats.saving import check_report_path

COVARIANCE_OPTIONS = ("vcov", "cluster", "lag")


def _is_bundled(data: str) -> bool:
    if Path(data).is_file():
        return False
    return data in fr.list_datasets() or (data.isidentifier() and not Path(data).is_dir())


def load_data(data: str, reading: dict[str, Any]) -> pd.DataFrame | fr.Scan:
    """A file wins over a bundled data set of the same name. One too large to load is scanned."""
    reading = dict(reading)
    is_scanned = reading.pop("scan", None)
    if _is_bundled(data):
        try:
            table = fr.load_dataset(data)
        except fr.FeatreportError as error:
            raise fr.FeatreportError(f"There is no file {data!r}. {error}") from None
    elif is_scanned or (is_scanned is None and data != "-" and is_for_scanning(data)):
        if unread := [name for name in reading if name not in signature(fr.scan).parameters]:
            flag = unread[0].replace("_", "-")
            raise fr.FeatreportError(f"{data} is read a block at a time, so without --{flag}.")
        scanned = fr.scan(data, **reading)
        if not scanned.source.is_small:
            scanned.source.first_row = 1
            return scanned
        table = scanned.source.load()
    else:
        table = fr.read_table(data, **reading)
    # Messages name rows by their index, and a file's rows count from 1.
    if table.index.equals(pd.RangeIndex(len(table))):
        table.index += 1
    return table


def fit_model(formula: str, table: pd.DataFrame | fr.Scan, model: dict[str, Any]) -> fr.Fit:
    given = {name: value for name, value in model.items() if value not in (None, ())}
    vcov, cluster, lag = (given.pop(name, None) for name in COVARIANCE_OPTIONS)
    if "event" in given:
        given.setdefault("family", "binomial")
    function = fr.glm if given.keys() & {"family", "link", "variance"} else fr.lm
    fit = function(formula, table, **given)
    is_robust = vcov or cluster or lag is not None
    return fit.with_vcov(vcov, cluster=cluster, lag=lag) if is_robust else fit


def number_or_text(text: str | None) -> int | str | None:
    return int(text) if text and text.isdecimal() else text


def refuse_overwriting(output: str | None, *inputs: str | None) -> None:
    """Now, rather than after the work. A bundled data set wins over a folder of its name."""
    if output is not None:
        note_input(*(name for name in inputs if name and not _is_bundled(name)))
        refuse_input(output)


def check_output(output: str | None, *inputs: str | None) -> None:
    if output is not None:
        refuse_overwriting(output, *inputs)
        check_report_path(output)


def save_report(report: fr.Report, output: str) -> None:
    report.save(output)
    click.echo(f"Wrote {output}", err=True)


def deliver(result: Result, text: object, output: str | None, as_json: bool) -> None:
    """The report is saved first, so that a closed pipe cannot lose it."""
    if output is not None:
        save_report(fr.report(result), output)
    click.echo(result.to_json().encode() if as_json else str(text))
