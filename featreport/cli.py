"""The command line: arguments in, calls to the public interface, results out."""

import io
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import featreport as fr
from featreport.data.options import reading_options

DIFFERS, BAD_INPUT, NO_R, INTERRUPTED = 1, 2, 3, 130
_Command = Callable[..., Any]


class _Commands(click.Group):
    """Turns errors into a message and an exit code, and warnings into plain lines."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # not every terminal has "²" or "‘"
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except fr.FeatreportError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(NO_R if isinstance(error, fr.RUnavailableError) else BAD_INPUT)
        except MemoryError:
            click.echo("Error: There is not enough memory for this data and model.", err=True)
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(fr.__version__, prog_name="featreport")
def main() -> None:
    """R's lm and glm, feature selection and reports.

    DATA is a file, - for standard input, or the name of a bundled data set such as airquality.
    A FORMULA is written as in R, in quotes: "Temp ~ Ozone + Wind".
    """


def _model_options(command: _Command) -> _Command:
    options = [
        click.option("--family", metavar="NAME", help="Fit a glm: binomial, poisson, Gamma, ..."),
        click.option("--link", metavar="NAME", help="The glm's link: probit, log, ..."),
        click.option("--variance", metavar="NAME", help="The quasi family's variance: mu^2, ..."),
        click.option("--weights", metavar="EXPR", help="A column, or an R expression."),
        click.option("--subset", metavar="EXPR", help='The rows to use: "cyl > 4".'),
        click.option("--offset", metavar="EXPR", help='An offset: "log(exposure)".'),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _output_option(default: str | None = None) -> Callable[[_Command], _Command]:
    text = "Write a report: .html, .md, .json or .tex."
    return click.option(
        "-o", "--output", metavar="FILE", default=default, show_default=True, help=text
    )


_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_seed_option = click.option("--seed", default=0, show_default=True, help="Seed of the folds.")


@main.command()
@_output_option("airquality-report.html")
@_json_option
def demo(output: str, as_json: bool) -> None:
    """Report on R's airquality data."""
    from featreport.demo import TITLE, airquality_study

    _check_output(output, None)
    study = airquality_study()
    report = fr.report(study, title=TITLE)
    _save(report, output)
    sections = (f"{heading}\n\n{result}" for heading, result in study.items())
    click.echo(report.to_json().encode() if as_json else "\n\n\n".join(sections))


@main.command()
@click.argument("data")
@click.argument("formula")
@_model_options
@_output_option()
@_json_option
@reading_options
def fit(
    data: str,
    formula: str,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **model: Any,
) -> None:
    """Fit one model, and print R's summary."""
    _check_output(output, data)
    result = _fit(formula, _load(data, reading), model)
    _deliver(result, result.summary().printout, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option(
    "--criterion",
    metavar="NAME",
    default="aic",
    show_default=True,
    help="aic, aicc, bic, mallows_cp, adj_r_squared or cv.",
)
@click.option("--full", metavar="FORMULA", help="The full model of Cp.  [default: all the terms]")
@click.option("--folds", metavar="N", help="Cross-validate: a number, loo, or a column of labels.")
@_seed_option
@_model_options
@_output_option()
@_json_option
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
    _check_output(output, data)
    result = fr.compare(formulas, _load(data, reading), folds=_folds(folds), **options)
    _deliver(result, result, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formula")
@click.option(
    "--method",
    "methods",
    metavar="NAME",
    multiple=True,
    help="stepwise, best_subsets, mrmr or pls_vip. Repeatable.  [default: all]",
)
@click.option("--folds", metavar="N", help="A number, loo, or a column of labels.  [default: 10]")
@click.option("--groups", metavar="COLUMN", help="Keep the rows of each group in one fold.")
@click.option("--repeats", type=int, help="Rounds of folds.  [default: 3, or 1 on large data]")
@click.option("--jobs", "n_jobs", type=int, help="Processes to use; -1 for one on each core.")
@_seed_option
@_model_options
@_output_option()
@_json_option
@reading_options
def select(
    data: str,
    formula: str,
    methods: tuple[str, ...],
    folds: str | None,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Run every selection method, score each on held-out rows, and recommend a model."""
    _check_output(output, data)
    options |= {} if folds is None else {"folds": _folds(folds)}
    result = fr.select(formula, _load(data, reading), methods=methods or None, **options)
    _deliver(result, result, output, as_json)


@main.command()
@click.argument("data")
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True)
@click.option("--record", metavar="FILE", help="Also store R's answers in this file.")
@click.option("--against", metavar="FILE", help="Take R's answers from this file; needs no R.")
@click.option("--tolerance", default=1e-8, show_default=True, help="The relative tolerance.")
@_model_options
@_json_option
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
    """Check fits against R.

    Exits with 1 on a difference, 2 on bad input, and 3 where R is missing.
    """
    _refuse_overwriting(record, data)
    table = _load(data, reading)
    fits = [_fit(formula, table, model) for formula in formulas]
    result = fr.check_against_r(*fits, tolerance=tolerance, record=record, against=against)
    _deliver(result, result, None, as_json)
    if not result.ok:
        raise SystemExit(DIFFERS)


def _load(data: str, reading: dict[str, Any]) -> Any:
    """A file wins over a bundled data set of the same name."""
    import pandas as pd

    is_name = data.isidentifier() or data in fr.list_datasets()
    if is_name and not Path(data).is_file():
        try:
            table = fr.load_dataset(data)
        except fr.FeatreportError as error:
            raise fr.FeatreportError(f"There is no file {data!r}. {error}") from None
    else:
        table = fr.read_table(data, **reading)
    # Messages name rows by their index, and a file's rows count from 1.
    if table.index.equals(pd.RangeIndex(len(table))):
        table.index += 1
    return table


def _fit(formula: str, table: Any, model: dict[str, Any]) -> Any:
    given = {name: value for name, value in model.items() if value is not None}
    function = fr.glm if given.keys() & {"family", "link", "variance"} else fr.lm
    return function(formula, table, **given)


def _folds(text: str | None) -> int | str | None:
    return int(text) if text and text.isdecimal() else text


def _refuse_overwriting(output: str | None, data: str | None) -> None:
    paths = [Path(name) for name in (output, data) if name and Path(name).exists()]
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise fr.FeatreportError(f"{output} is the input file. Choose another name for the output.")


def _check_output(output: str | None, data: str | None) -> None:
    if output is not None:
        from featreport.reporting.saving import check_report_path

        _refuse_overwriting(output, data)
        check_report_path(output)


def _save(report: Any, output: str) -> None:
    report.save(output)
    click.echo(f"Wrote {output}", err=True)


def _deliver(result: Any, text: Any, output: str | None, as_json: bool) -> None:
    """The report is saved first, so that a closed pipe cannot lose it."""
    if output is not None:
        _save(fr.report(result), output)
    click.echo(result.to_json().encode() if as_json else str(text))
