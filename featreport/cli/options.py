"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

type _Command = Callable[..., Any]


def model_options(command: _Command) -> _Command:
    options = [
        click.option("--family", metavar="NAME", help="Fit a glm: binomial, poisson, negbin, ..."),
        click.option("--link", metavar="NAME", help="The glm's link: probit, log, ..."),
        click.option("--variance", metavar="NAME", help="The quasi family's variance: mu^2, ..."),
        click.option("--event", metavar="CLASS", help="The class that a binomial model predicts."),
        click.option("--weights", metavar="EXPR", help="A column, or an R expression."),
        click.option("--subset", metavar="EXPR", help='The rows to use: "cyl > 4".'),
        click.option("--offset", metavar="EXPR", help='An offset: "log(exposure)".'),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def covariance_options(command: _Command) -> _Command:
    options = [
        click.option("--vcov", metavar="TYPE", help="Robust errors: HC0 to HC3, or NeweyWest."),
        click.option(
            "--cluster", metavar="COLUMN", multiple=True, help="Cluster errors. Twice for two ways."
        ),
        click.option("--lag", type=int, help="NeweyWest's lag.  [default: from the data]"),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def output_option(default: str | None = None) -> Callable[[_Command], _Command]:
    text = "Write a report: .html, .docx, .md, .json or .tex."
    return click.option(
        "-o", "--output", metavar="FILE", default=default, show_default=True, help=text
    )


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed_option = click.option("--seed", default=0, show_default=True, help="Seed of the folds.")
