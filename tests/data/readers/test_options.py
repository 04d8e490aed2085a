"""Arguments of `read_table`, and their twins on the command line."""

import inspect
import subprocess
import sys

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from featreport import FeatreportError, read_table
from featreport.cli.reading_options import reading_options


@click.command()
@click.argument("path")
@reading_options
@click.option("--show", is_flag=True)
def command(path, reading, show):
    click.echo(reading if show else read_table(path, **reading).to_dict("list"))


def run(*arguments, stdin=None):
    return (
        CliRunner().invoke(command, arguments, input=stdin, catch_exceptions=False).output.strip()
    )


def test_every_argument_has_an_option():
    flags = {parameter.opts[0] for parameter in command.params} - {"path", "--show", "--scan"}
    arguments = list(inspect.signature(read_table).parameters)[1:]
    assert flags == {"--" + name.replace("_", "-") for name in arguments}


def test_only_given_options_are_passed():
    assert run("-", "--show") == "{}"
    given = run("-", "--show", "--no-header", "--skip", "0", "--fill", "--na-values", "-9")
    assert given == str({"skip": 0, "header": False, "na_values": ("-9",), "fill": True})


def test_standard_input():
    assert run("-", "--decimal", ",", stdin="y;x\n1,234;2\n") == str({"y": [1.234], "x": [2]})
    assert run("-", stdin=pd.DataFrame({"y": [1]}).to_parquet()) == str({"y": [1]})


def test_closed_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)  # as Python leaves it after `<&-`
    with pytest.raises(FeatreportError, match="Standard input is closed"):
        read_table("-")


def test_options_import_no_heavy_library():
    code = "import sys, featreport.cli; print({'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sep": "::"}, "sep must be"),
        ({"decimal": ";"}, "decimal must be"),
        ({"decimal": ",", "thousands": ","}, "must differ"),
        ({"dates": "ydm"}, "dates must be"),
        ({"skip": -1}, "skip must be"),
        ({"skip": 9}, "no rows after the first 9"),
        ({"header": 0}, "header must be True or False"),
        ({"encoding": "klingon"}, "No text encoding"),
        ({"sheet": "a"}, "has no sheets"),
        ({"text": "Mass"}, "Did you mean 'mass'"),
        ({"na_values": {"y": 1}}, "not a dict"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(FeatreportError, match=message):
        read("y,mass\n1,2\n", **options)


def test_bad_sources(tmp_path):
    (tmp_path / "growth.csv").touch()
    with pytest.raises(FeatreportError, match=r"no file .* Did you mean 'growth.csv'"):
        read_table(tmp_path / "grwoth.csv")
    with pytest.raises(FeatreportError, match="Cannot read"):
        read_table(tmp_path)
    with pytest.raises(FeatreportError, match="must be a path"):
        read_table(pd.DataFrame())
