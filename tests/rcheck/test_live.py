"""Checks that need R and rpy2. Without them these fail; they never skip."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from parity import FIXTURES, recorded_cases, run_call
from random_models import compare_seeds

import featreport as fr
from featreport.cli import main
from featreport.models.printing.r_code import r_script
from featreport.rcheck.live.session import plain_environment

pytestmark = [
    pytest.mark.live_r,
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
]
AIR, CARS = fr.load_dataset("airquality"), fr.load_dataset("mtcars")


def test_every_recorded_case_passes_the_users_check():
    fr.assert_matches_r(*(run_call(case["call"], case["data"]) for case in recorded_cases()))


def test_random_models_agree_with_r():
    sound, found = compare_seeds(range(150))
    assert sound > 120
    assert not found


def test_terms_that_use_a_whole_column_raise_no_false_alarm_in_cross_validation():
    terms = ["I((wt - mean(wt))^2)", "rank(wt) + ns(hp, 2)", "poly(wt, 2) * C(am, sum)"]
    fits = [fr.lm(f"log(mpg) ~ {term}", CARS, weights="ave(hp, cyl)") for term in terms]
    fits.append(fr.lm("mpg ~ factor(cyl) - 1", CARS, contrasts={"factor(cyl)": "contr.sum"}))
    fits.append(fr.glm("cbind(carb, 8) ~ (wt > 3) + offset(qsec / sum(qsec))", CARS, "binomial"))
    fr.assert_matches_r(*(fr.cross_validate(fit, folds=4) for fit in fits))


def test_a_wrong_number_is_caught(monkeypatch):
    fit = fr.lm("mpg ~ wt + hp", CARS)
    monkeypatch.setitem(fit.__dict__, "estimates", fit.estimates * [1, 1 + 1e-6, 1])
    check = fr.check_against_r(fit)
    assert not check.ok
    assert "estimate: wt" in check.table.query("not ok")["quantity"].tolist()
    with pytest.raises(AssertionError, match="estimate: wt"):
        fr.assert_matches_r(fit)


def test_python_habits_and_kinds_of_column():
    rng = np.random.default_rng(1)
    data = CARS.assign(
        name=rng.choice(["b", "A", "a", "é", "_x"], 32),
        flag=pd.array(rng.choice([True, False, None], 32), "boolean"),
        day=pd.date_range("2020-01-01", periods=32, freq="3D"),
        moment=pd.date_range("2020-01-01", periods=32, freq="37h"),
        answer=rng.choice(["no", "yes"], 32),
    ).rename(columns={"qsec": "quarter mile"})
    halve = {"halve": lambda x, by=2: x / by}
    fr.assert_matches_r(
        fr.lm('np.log(mpg) ~ C(cyl) + Q("quarter mile") + I(wt**2) + C(gear, Sum)', data),
        fr.lm('mpg ~ C(name, Treatment("b")) + flag + day', data),
        fr.lm('mpg ~ relevel(name, "b") + moment', data, subset='day > "2020-01-09"'),
        fr.lm("mpg ~ halve(hp, by = 4) + name", data, functions=halve, weights=rng.random(32)),
        fr.lm("mpg ~ factor(cyl)", data, contrasts={"factor(cyl)": [[1, 0], [-1, 2], [3, 1]]}),
        fr.glm("answer ~ wt", data, "binomial", subset=data["hp"] < 300, offset=rng.random(32)),
    )


def test_users_text_never_runs_in_r(tmp_path):
    mark = tmp_path / "ran"
    code = f'file.create("{mark}")'
    names = [f"`);{code};(`", f'");{code};("', code]
    data = pd.DataFrame({names[0]: CARS["wt"], "y": CARS["mpg"], "g": (names * 11)[:32]})
    fit = fr.lm("y ~ .", data, subset=f"g != '{code}'")
    shadow = fr.lm(
        f"y ~ file.create('{mark}')", data, functions={"file.create": lambda _: CARS["hp"]}
    )
    assert fr.check_against_r(fit).ok
    fr.check_against_r(shadow)
    assert not mark.exists()


def test_comparisons_selections_and_validation():
    start = fr.lm("Ozone ~ Wind", AIR)
    birth = fr.load_dataset("birthwt")
    check = fr.check_against_r(
        fr.compare(["Temp ~ Ozone", "Temp ~ poly(Wind, 2)", "Temp ~ Ozone + Solar.R"], AIR),
        fr.step(start, scope="~ (Wind + Temp + Solar.R)^2"),
        fr.step(fr.glm("low ~ . - bwt", birth, "binomial"), criterion="bic"),
        fr.best_subsets("mpg ~ .", CARS, nbest=2, include=["hp"]),
        fr.best_subsets("mpg ~ factor(cyl) * wt + hp", CARS, unit="column", weights="carb"),
        fr.pls_vip("mpg ~ .", CARS, n_components=3),
        fr.pls_vip("cbind(mpg, qsec) ~ wt + hp + factor(gear)", CARS, n_components=2),
        fr.mrmr("mpg ~ .", CARS, n_features=3),
        fr.select("Ozone ~ .", AIR, repeats=1),
        fr.cross_validate(fr.lm("Ozone ~ ns(Wind, 3) + Temp", AIR), folds=5, repeats=2),
        fr.cross_validate(fr.lm("mpg ~ wt", CARS, weights="carb - 1"), folds="loo"),
        fr.cross_validate(fr.glm("low ~ lwt + smoke", birth, "binomial"), folds=4),
    )
    assert check.ok, check
    kinds = set(check.table["quantity"].str.partition(":")[0])
    assert "the choice of terms by mRMR" in check.unchecked
    assert {"mallows_cp", "nested p_value", "AIC", "rss", "vip", "mse"} <= kinds


def test_the_reports_r_code_refits_the_models(tmp_path):
    fits = fr.compare(["Temp ~ ns(Wind, 2)", "Temp ~ np.log(Ozone) + C(Month)"], AIR).fits
    script = tmp_path / "refit.R"
    script.write_text(f"data <- airquality\n{r_script(fits)}\ncat('\\n', sapply(fits, AIC))")
    printed = subprocess.run(["Rscript", script], capture_output=True, text=True, check=True).stdout
    theirs = [float(word) for word in printed.splitlines()[-1].split()]
    assert theirs == pytest.approx([fr.AIC(fit) for fit in fits.values()], rel=1e-6)


def test_the_command_records_what_it_can_check_later(tmp_path):
    record = tmp_path / "r.json"
    arguments = ["check", "mtcars", "am ~ wt", "am ~ hp", "--family", "binomial"]
    assert CliRunner().invoke(main, [*arguments, "--record", str(record)]).exit_code == 0
    assert json.loads(record.read_bytes())["r_version"].startswith("4.")
    assert CliRunner().invoke(main, [*arguments, "--against", str(record)]).exit_code == 0


def test_the_users_r_settings_change_nothing(tmp_path, monkeypatch):
    profile = """
        cat("Welcome\\n")
        options(contrasts = c("contr.sum", "contr.poly"), na.action = "na.fail", OutDec = ",",
                scipen = 99, digits = 3, warn = 2)
        lm <- function(...) stop("masked")
    """
    (tmp_path / ".Rprofile").write_text(profile)
    (tmp_path / ".Renviron").write_text("R_DEFAULT_PACKAGES=utils\nLC_ALL=C\nTZ=Asia/Tokyo\n")
    save = "glm <- function(...) stop('restored'); save.image()"
    subprocess.run(["Rscript", "--vanilla", "-e", save], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    for name, value in {"LC_ALL": "C", "TZ": "America/Lima", "R_PROFILE": ".Rprofile"}.items():
        monkeypatch.setenv(name, value)
    data = CARS.assign(
        città=["été", "Zoo", "eau", "Ärger"] * 8,
        moment=pd.date_range("2020-01-01", periods=32, freq="2h"),
    )
    fr.assert_matches_r(
        fr.lm("mpg ~ città + cut(wt, 3) + factor(am / 2)", data),
        fr.lm("mpg ~ wt", data, subset='moment > "2020-01-02"'),
        fr.glm("Ozone ~ factor(Month)", AIR, "poisson"),
        fr.best_subsets("mpg ~ wt + hp + qsec", CARS),
    )


def test_a_library_that_the_profile_adds_is_still_searched(tmp_path, monkeypatch):
    (tmp_path / "my library").mkdir()
    (tmp_path / ".Rprofile").write_text('.libPaths("my library")\n')
    monkeypatch.chdir(tmp_path)
    command = ["Rscript", "--vanilla", "-e", "cat(.libPaths()[1])"]
    first = subprocess.check_output(command, env=plain_environment(), text=True)
    assert first == str((tmp_path / "my library").resolve())


def test_separated_searches_and_folds_raise_no_false_alarm():
    fit = fr.glm("am ~ wt + qsec + hp", CARS, "binomial")
    fr.assert_matches_r(fr.step(fit), fr.cross_validate(fit.update(". ~ wt + hp"), folds=4))


def test_recording_into_a_version_1_file_keeps_its_answers(tmp_path):
    record = tmp_path / "r.json"
    record.write_bytes((FIXTURES / "expected/check-v1.json").read_bytes())
    old = fr.lm("Pulse ~ Sex * Age + Exer", fr.load_dataset("survey"), weights="Height")
    new = fr.glm("am ~ wt + qsec", CARS, "binomial")
    live = fr.check_against_r(new, record=record)
    assert fr.check_against_r(new, against=record).table.equals(live.table)
    fr.assert_matches_r(old, new, against=record)


def test_overdispersed_comparisons_and_events():
    breaks, formulas = fr.load_dataset("warpbreaks"), ["breaks ~ wool", "breaks ~ wool + tension"]
    iris = fr.load_dataset("iris").astype({"Species": str})
    fr.assert_matches_r(
        fr.compare(formulas, breaks, family="poisson"),
        fr.glm("Species ~ Sepal.Width", iris, "binomial", event="versicolor"),
        fr.glm("am ~ wt", fr.load_dataset("mtcars"), "binomial", event=0),
    )
