"""Run a page's examples, and set what each prints beneath it.

A `python` block runs, and so does each line of an `sh` block that starts with `featreport`. A
`text` block straight after one is its output. If that ends with `...`, it shows only its head.
"""

import contextlib
import io
import re
import shlex
import tempfile
import warnings

import pandas as pd
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main

EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
CUT = "..."


def with_outputs(page: str) -> str:
    """The page with every output as the code gives it now. Its blocks share their names."""
    names: dict = {}

    def renew(example: re.Match) -> str:
        language, code, shown = example.group("language", "code", "shown")
        printed = _run_python(code, names) if language == "python" else _run_commands(code)
        if shown is None:
            return example[0]
        lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
        if shown.splitlines()[-1:] == [CUT]:
            lines = [*lines[: shown.count("\n") - 1], CUT]
        return "\n".join([f"```{language}\n{code}```", "", "```text", *lines, "```", ""])

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(action="ignore", category=fr.FeatreportWarning),
        pd.option_context("display.width", 100, "display.max_columns", 20),  # not the terminal's
    ):
        renewed = EXAMPLE.sub(renew, page)
        for name, test in names.items():
            if name.startswith("test_"):
                test()
    return renewed


def _run_python(code: str, names: dict) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def _run_commands(code: str) -> str:
    printed = ""
    for command in re.findall(r"^featreport (.*)", code.replace("\\\n", ""), re.MULTILINE):
        result = CliRunner().invoke(main, shlex.split(command, comments=True))
        assert result.exit_code == 0, f"featreport {command}\n{result.output}"
        printed += result.stdout
    return printed
