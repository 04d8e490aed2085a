import errno
import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

import featreport as fr
from featreport.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, **options: CliRunner().invoke(
        main, words, catch_exceptions=False, **options
    )


def test_demo_writes_the_report(run, tmp_path):
    assert "746.188" in run("demo").stdout
    assert "-106.994" in (tmp_path / "airquality-report.html").read_text("utf-8").replace("−", "-")


def test_fit_prints_the_summary_from_any_source(run, air):
    air.to_csv("air.csv", index=False)
    expected = f"{fr.lm('Temp ~ Ozone', air).summary()}\n"
    assert run("fit", "airquality", "Temp ~ Ozone").stdout == expected
    assert run("fit", "air.csv", "Temp ~ Ozone").stdout == expected
    assert run("fit", "-", "Temp ~ Ozone", input=air.to_csv(index=False)).stdout == expected


def test_model_options_reach_the_fit(run, mtcars):
    options = {"family": "poisson", "link": "sqrt", "weights": "gear", "subset": "cyl > 4"}
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed = run("fit", "mtcars", "carb ~ hp", *flags, "--json").stdout
    assert json.loads(printed) == fr.glm("carb ~ hp", mtcars, **options).to_dict()


def test_select_predicts_the_rows_of_another_file(run, tmp_path, mtcars):
    new = mtcars[["wt", "hp", "am"]].head(3).assign(am=[0, None, 1])
    new.to_csv(tmp_path / "new.csv", index=False)
    options = ("--include=am", "--rule=2", "--missing=drop", "--repeats=1", "--predict=new.csv")
    done = run("select", "mtcars", "mpg ~ wt + hp + am", *options)
    study = fr.select("mpg ~ wt + hp + am", mtcars, include="am", rule=2, repeats=1)
    first, _, last = study.predict(new)
    assert done.stdout.split() == ["prediction", repr(first), "NA", repr(last)]
    assert str(study) in done.stderr
    new.to_csv(tmp_path / "new.md")
    clash = run("select", "mtcars", "mpg ~ .", "--predict=new.md", "-o", "new.md")
    assert "input file" in clash.stderr


def test_compare_and_select_give_json_and_reports(run, tmp_path):
    compared = run(
        "compare", "mtcars", "mpg ~ wt", "mpg ~ wt + hp", "--folds=loo", "--json", "-o", "c.md"
    )
    assert json.loads(compared.stdout)["best"] == "mpg ~ wt + hp"
    selected = run("select", "cement", "y ~ .", "--method=stepwise", "--json", "-o", "s.html")
    assert list(json.loads(selected.stdout)["chosen"]) == [
        "stepwise",
        "pls",
        "ridge",
        "full",
        "intercept",
    ]
    assert (tmp_path / "c.md").exists()
    assert (tmp_path / "s.html").exists()


def test_warnings_go_to_stderr(run):
    result = run("fit", "iris", "Species ~ Petal.Length", "--family=binomial")
    assert result.exit_code == 0
    assert "Warning: separation" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("fit", "airquality", "Temp ~ Ozon"), "Did you mean 'Ozone'"),
        (("fit", "airqualty", "Temp ~ Ozone"), "Did you mean 'airquality'"),
        (("fit", "absent.csv", "y ~ x"), "absent.csv"),
        (("fit", "airquality", "Temp ~ log(Day - 1)"), "first in row 1."),
        (("fit", "cars", "dist ~ speed", "-o", "report.pdf"), ".html"),
        (("compare", "cars", "dist ~ speed", "--criterion", "aik"), "Did you mean 'aic'"),
        (("select", "cars", "dist ~ speed", "--folds", "1"), "at least 2"),
    ],
)
def test_bad_input_gives_a_message_and_code_2(run, words, message):
    result = run(*words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("words", [("fit", "-o"), ("check", "--record")])
def test_the_input_is_never_overwritten(run, air, tmp_path, words):
    air.to_csv("data.md", index=False)
    os.symlink("data.md", "link.md")
    before = (tmp_path / "data.md").read_bytes()
    assert (
        "is the input file" in run(words[0], "data.md", "Temp ~ Wind", words[1], "link.md").stderr
    )
    assert (tmp_path / "data.md").read_bytes() == before


def test_ctrl_c_ends_quietly(run, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(fr, "lm", interrupted)
    result = run("fit", "cars", "dist ~ speed")
    assert (result.exit_code, result.output) == (130, "")


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "featreport", "fit", "cars", "dist ~ speed"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "koi8-r"])
def test_any_terminal_gets_the_result_and_json_is_utf_8(air, tmp_path, encoding):
    air.rename(columns={"Wind": "風"}).to_csv(path := tmp_path / "air.csv", index=False)
    words = ["compare", str(path), "Temp ~ 風", "Temp ~ 1"]
    runner = CliRunner(charset=encoding)
    assert b"Temp ~ ? has the lowest AIC" in runner.invoke(main, words).stdout_bytes
    assert json.loads(runner.invoke(main, [*words, "--json"]).stdout_bytes)["best"] == "Temp ~ 風"


def test_a_full_disk_gives_a_message(run, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(fr, "lm", full)
    result = run("fit", "cars", "dist ~ speed")
    assert result.exit_code == 2
    assert "No space left" in result.stderr


def test_select_keeps_groups_whole(run, air):
    options = {"groups": "Month", "folds": 3, "repeats": 1}
    flags = [f"--{name}={value}" for name, value in options.items()]
    printed = run("select", "airquality", "Temp ~ Wind", *flags, "--json").stdout
    assert json.loads(printed) == fr.select("Temp ~ Wind", air, **options).to_dict()


def test_heavy_libraries_load_only_when_needed():
    code = """
import sys, featreport as fr, featreport.cli
assert not {"numpy", "pandas", "scipy"} & set(sys.modules)
fr.compare(["am ~ wt"], fr.load_dataset("mtcars"), family="binomial")
assert not {"numba", "matplotlib", "sklearn", "rpy2", "jinja2"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_plain_fit_imports_little_beyond_statsmodels(tmp_path):
    def imported(code):
        listing = "import atexit, sys; atexit.register(lambda: print(*filter(sys.modules.get, "
        listing += "sys.modules)))\n"
        printed = subprocess.check_output([sys.executable, "-c", listing + code], text=True)
        return set(printed.splitlines()[-1].split())

    fr.load_dataset("mtcars").to_csv(file := tmp_path / "cars.csv")
    ours = imported(f"from featreport.cli import main; main(['fit', {str(file)!r}, 'mpg ~ wt'])")
    floor = imported("import patsy, statsmodels.genmod.generalized_linear_model")
    packages = {name.partition(".")[0] for name in ours - floor} - sys.stdlib_module_names
    heavy = {name for name in packages if not name.startswith("_")}
    allowed = "featreport click psutil pyarrow python_calamine statsmodels threadpoolctl"
    assert heavy <= set(allowed.split())
    unwanted = ("formulaic", "polars", "pyarrow.dataset", "pyarrow.parquet")
    unwanted += tuple(f"featreport.{part}" for part in ("selection", "rcheck", "reporting"))
    assert not [name for name in ours if name.startswith(unwanted)]


def test_table(run, tmp_path):
    options = ("--family=binomial", "--crude", "--exponentiate", "--label=smoke=Smoked = yes")
    done = run("table", "birthwt", "low ~ smoke + ht", *options, "--title=Risks", "-o", "t.docx")
    fit = fr.glm("low ~ smoke + ht", fr.load_dataset("birthwt"), "binomial")
    labels = {"smoke": "Smoked = yes"}
    made = fr.table([fr.univariable(fit), fit], exponentiate=True, labels=labels, title="Risks")
    assert done.stdout == f"{made}\n"
    assert (tmp_path / "t.docx").read_bytes() == made.save(tmp_path / "own.docx").read_bytes()
    assert (
        "2 different names" in run("table", "cars", "dist ~ 1", "dist ~ speed", "--name=A").stderr
    )
    (tmp_path / "cars.csv").write_text("x,y\n1,2\n2,5\n3,5\n")
    assert "input file" in run("table", "cars.csv", "y ~ x", "-o", "cars.csv").stderr
