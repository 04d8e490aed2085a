"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_R = {"checking.md"}


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.live_r if page.name in NEEDS_R else ())
        for page in PAGES
    ],
)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text("utf-8"), {}
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        for command in (
            re.findall(r"^featreport (.*)", code, re.MULTILINE) if language == "sh" else ()
        ):
            result = CliRunner().invoke(main, shlex.split(command, comments=True))
            assert result.exit_code == 0, result.output
    for name, test in namespace.items():
        if name.startswith("test_"):
            test()
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in fr.__all__ if f"`{name}" not in reference] == []
    assert all(getattr(fr, name) for name in fr.__all__)
