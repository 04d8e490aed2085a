"""No output replaces an input, and processes that share a record lose no answer."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from pyarrow import dataset

import featreport as fr
from featreport.cli import main

REFUSED = "is the input file"


@pytest.fixture(autouse=True)
def parts(tmp_path, monkeypatch, mtcars):
    monkeypatch.chdir(tmp_path)
    Path("parts").mkdir()
    for name in "ab":
        mtcars.to_csv(f"parts/{name}.csv", index=False)
    before = Path("parts/b.csv").read_bytes()
    yield
    assert Path("parts/b.csv").read_bytes() == before


def spelt(how):
    if how in ("symlink", "link"):
        getattr(os, how)(Path("parts/b.csv").absolute(), "other.csv")
    elif how == "folder":
        os.symlink("parts", "other")
    names = {"plain": "parts/b.csv", "dots": "parts/../parts/b.csv", "folder": "other/b.csv"}
    return names.get(how, "other.csv")


@pytest.mark.parametrize("how", ["plain", "dots", "symlink", "link", "folder"])
@pytest.mark.parametrize("data", ["parts/b.csv", "parts/*.csv", "parts", "p*/**/?.csv"])
def test_a_command_and_save_refuse_any_spelling(data, how):
    run = CliRunner().invoke(main, ["table", data, "mpg ~ wt", "-o", spelt(how)])
    assert run.exit_code == 2 and REFUSED in run.stderr


@pytest.mark.parametrize(
    "read",
    [
        lambda: fr.read_table("parts/b.csv"),
        lambda: fr.read_table("parts/b.csv").merge(fr.load_dataset("mtcars")),
        lambda: fr.scan("parts"),
        lambda: fr.scan("parts/*.csv", block_rows=10),
        lambda: dataset.dataset("parts", format="csv"),
    ],
)
def test_a_table_is_not_saved_over_the_data_of_any_of_its_fits(read, mtcars):
    made = fr.table([fr.lm("mpg ~ wt", mtcars), fr.lm("mpg ~ wt", read())])
    with pytest.raises(fr.FeatreportError, match=REFUSED):
        made.save(spelt("symlink"))
    made.save("parts/new.csv")
    made.save("parts/new.csv")


def test_an_input_is_one_after_a_move_or_an_edit_but_not_once_it_is_gone(mtcars):
    made = fr.table(fr.lm("mpg ~ wt", fr.read_table("parts/a.csv")))
    os.rename("parts/a.csv", "moved.csv")
    mtcars.to_csv("parts/a.csv")
    for name in ("moved.csv", "parts/a.csv"):
        with pytest.raises(fr.FeatreportError, match=REFUSED):
            made.save(name)
        os.remove(name)
        made.save(made.save(name))


@pytest.mark.parametrize("read", [fr.read_table, fr.scan])
def test_a_pickle_guards_its_inputs_in_another_process(read):
    fit = fr.lm("mpg ~ wt", read("parts/b.csv"))
    for result, name in ((fit, "fr.table(it)"), (fr.table(fit), "it")):
        script = (
            "import pickle, sys, featreport as fr; it = pickle.load(sys.stdin.buffer); "
            f"{name}.save('parts/b.csv')"
        )
        command = [sys.executable, "-c", script]
        run = subprocess.run(command, input=pickle.dumps(result), capture_output=True, check=False)
        assert REFUSED in run.stderr.decode()


def test_a_report_spares_rs_output_its_templates_and_data_among_its_figures(mtcars):
    fit = fr.lm("mpg ~ wt", mtcars)
    Path("r.md").write_text(str(fit.summary()))
    with pytest.raises(fr.FeatreportError, match=REFUSED):
        fr.report(fr.check_against_r(fit, against="r.md")).save("r.md")
    Path("report.html.j2").write_text('{% include "head.html" %}')
    Path("head.html").write_text("Ours")
    with pytest.raises(fr.FeatreportError, match=REFUSED):
        fr.report(fit, templates=".").save("head.html")
    Path("a_figures").mkdir()
    mtcars.to_csv(odd := Path("a_figures/data-0123456789.svg"))
    fr.report(fr.lm("mpg ~ wt", fr.read_table(odd))).save("a.md")
    assert odd.exists()


RECORDER = """
import sys
import featreport as fr
from featreport.rcheck import checks
from featreport.rcheck.live.session import Answer

checks.ask_r = lambda asked: [Answer({"aic": 1.0}, (), "4.5.0")] * len(asked)
cars = fr.load_dataset("mtcars")
fits = [fr.lm(f"mpg ~ I(wt + {sys.argv[1]}{k:02})", cars) for k in range(15)]
fr.check_against_r(fits[0])
print(flush=True)
sys.stdin.read()
for fit in fits:
    fr.check_against_r(fit, record=sys.argv[2])
"""


def test_processes_that_record_to_one_file_lose_no_answer():
    os.symlink("r.json", "link.json")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen([sys.executable, "-c", RECORDER, str(number), name], **pipes)
        for number, name in enumerate(("r.json", "r.json", "link.json"), 1)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:  # so that they start together
        process.stdin.close()
    for process in processes:
        with process:
            assert process.wait() == 0
    assert len(json.loads(Path("r.json").read_bytes())["checks"]) == 3 * 15 * 2
    assert sorted(os.listdir()) == ["link.json", "parts", "r.json"]


@pytest.mark.parametrize("read", [fr.read_table, fr.scan])
def test_a_pattern_with_brackets_guards_its_files(read, mtcars, tmp_path):
    (folder := tmp_path / "study [2024]").mkdir()
    mtcars.to_csv(part := folder / "a.csv", index=False)
    made, before = fr.table(fr.lm("mpg ~ wt", read(folder / "*.csv"))), part.read_bytes()
    with pytest.raises(fr.FeatreportError, match="is the input file"):
        made.save(part)
    assert part.read_bytes() == before
