import json
import re
from pathlib import Path
from urllib.parse import unquote

import pytest

import featreport as fr
from featreport.reporting.formats.saving import check_report_path


@pytest.fixture
def report(logistic):
    return fr.report(logistic)


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_suffix_picks_the_format(report, tmp_path):
    def saved(name):
        return report.save(str(tmp_path / name)).read_text(encoding="utf-8")

    assert saved("a.HTML") == report.html()
    assert saved("a.tex") == report.latex()
    assert json.loads(saved("a.json")) == report.to_dict()
    assert len(files_in(tmp_path)) == 3


def test_markdown_links_only_to_figures_that_it_wrote(report, mtcars, tmp_path):
    assert "![" not in report.markdown() and "Bins outside the band" in report.markdown()
    target = fr.report(fr.lm("mpg ~ wt", mtcars)).save(tmp_path / "my (1).md")
    own = tmp_path / "my (1)_figures" / "mine.svg"
    own.write_text("")
    text = report.save(target).read_text(encoding="utf-8")
    linked = {tmp_path / unquote(link) for link in re.findall(r"^!\[.*\]\((\S+)\)$", text, re.M)}
    assert len(linked) == 3
    assert set(tmp_path.rglob("*.svg")) == linked | {own}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.pdf", "must end in .html, .docx, .md, .json or .tex"),
        ("a", "must end in"),
        ("missing/a.html", "no folder"),
        ("taken.html", "it is a folder"),
    ],
)
def test_bad_paths_are_refused_early(name, message, report, tmp_path):
    (tmp_path / "taken.html").mkdir()
    for attempt in (check_report_path, report.save):
        with pytest.raises(fr.FeatreportError, match=message):
            attempt(tmp_path / name)


@pytest.mark.parametrize("is_overwriting", [False, True])
@pytest.mark.parametrize("writes_that_work", [0, 2, 3])
def test_a_failed_save_changes_nothing(
    writes_that_work, is_overwriting, report, mtcars, tmp_path, monkeypatch
):
    if is_overwriting:
        fr.report(fr.lm("mpg ~ wt", mtcars)).save(tmp_path / "a.md")
    before, write, done = files_in(tmp_path), Path.write_bytes, []

    def write_until_full(path, data):
        if len(done) == writes_that_work:
            write(path, data[:10])
            raise OSError("No space left on device")
        done.append(write(path, data))

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(fr.FeatreportError, match="No space left"):
        report.save(tmp_path / "a.md")
    assert files_in(tmp_path) == before


def test_a_folder_of_templates_overrides_some_and_keeps_the_rest(logistic, tmp_path):
    (tmp_path / "custom.css").write_text("h1 { color: teal }")
    (tmp_path / "report.html.j2").write_text(
        '{% extends "default/report.html.j2" %}'
        "{% block footer %}<p>Of {{ report.title }}</p>{% endblock %}"
    )
    report = fr.report(logistic, title="<T>", templates=tmp_path)
    html = report.html()
    assert "color: teal" in html and "<p>Of &lt;T&gt;</p>" in html and "Odds ratio" in html
    assert report.markdown() == fr.report(logistic, title="<T>").markdown()


@pytest.mark.parametrize(("text", "message"), [("\n{% if %}", "line 2"), ("{{ nope }}", "nope")])
def test_a_broken_template_is_named_and_saves_nothing(text, message, logistic, tmp_path):
    (tmp_path / "report.md.j2").write_text(text)
    with pytest.raises(fr.FeatreportError, match=message):
        fr.report(logistic, templates=tmp_path).save(tmp_path / "a.md")
    assert len(files_in(tmp_path)) == 1
