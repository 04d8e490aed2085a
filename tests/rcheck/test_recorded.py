"""Checks against a file of format version 1, which every release must still read. It came from:

featreport check survey "Pulse ~ Sex * Age + Exer" --weights Height --record check-v1.json
"""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner
from parity import FIXTURES

import featreport as fr
from featreport.cli import main

RECORD = FIXTURES / "expected/check-v1.json"
FORMULA = "Pulse ~ Sex * Age + Exer"
COMMAND = ["check", "survey", FORMULA, "--weights", "Height"]


@pytest.fixture
def fit():
    return fr.lm(FORMULA, fr.load_dataset("survey"), weights="Height")


def edited(tmp_path, change):
    record = json.loads(RECORD.read_bytes())
    change(record)
    path = tmp_path / "edited.json"
    path.write_text(json.dumps(record))
    return str(path)


def test_version_1_opens_and_agrees(fit):
    check = fr.check_against_r(fit, against=RECORD)
    assert check.ok
    assert len(check.table) == 34
    assert CliRunner().invoke(main, [*COMMAND, "--against", str(RECORD)]).exit_code == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda values: values.update(aic=str(float(values["aic"]) + 1e-4)),
        lambda values: values.update(sigma="nan"),
        lambda values: values.pop("estimate: Age"),
        lambda values: values.update({"estimate: Age": values.pop("estimate: Age")}),
    ],
)
def test_a_difference_fails_the_check(fit, tmp_path, change):
    path = edited(tmp_path, lambda record: change(record["checks"][0]["values"]))
    with pytest.raises(AssertionError, match="differs"):
        fr.assert_matches_r(fit, against=path)
    assert CliRunner().invoke(main, [*COMMAND, "--against", path]).exit_code == 1


def test_a_record_of_something_else_is_refused(fit, tmp_path):
    data = fr.load_dataset("survey")
    data.loc[0, "Age"] += 1
    for result, path, message in [
        (fit.update(data=data), RECORD, "different data"),
        (fit.update(". ~ . - Exer"), RECORD, "no answer"),
        (fit, edited(tmp_path, lambda record: record.update(version=3)), "version 3"),
        (fit, FIXTURES / "cases.tsv", "not a file that"),
        (fit, tmp_path / "absent.json", "Cannot read"),
    ]:
        with pytest.raises(fr.FeatreportError, match=message):
            fr.check_against_r(result, against=path)


def test_without_r_the_command_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("R_HOME", str(tmp_path))
    result = CliRunner().invoke(main, COMMAND)
    assert result.exit_code == 3
    assert "Install R" in result.stderr


@pytest.mark.parametrize(
    "excuse",
    [
        {"warnings": ("separation: bogus",)},
        {"deviance": 0.0},
        {"iterations": 25},
        {"dispersion": 1e12},
    ],
)
def test_a_fault_cannot_widen_its_own_tolerance(fit, excuse):
    sound = fr.check_against_r(fit, against=RECORD).table
    faulty = replace(fit, estimates=fit.estimates * (1 + 1e-6), **excuse)
    table = fr.check_against_r(faulty, against=RECORD).table
    assert table["tolerance"].equals(sound["tolerance"])
    assert "estimate: Age" in table.query("not ok")["quantity"].tolist()


def test_the_verdict_says_how_closely_and_what_it_proves(fit):
    assert fr.check_against_r(fit, against=RECORD, tolerance=0.01).verdict == (
        "All 34 quantities compared agree with the recorded answers of R 4.5.3, to a relative "
        "tolerance of 0.01. This checks featreport's arithmetic on the same data and call, not "
        "how the data was read or whether the model suits it."
    )


def test_a_tolerance_that_rs_answer_widens_is_stated(fit, tmp_path):
    warned = {"warnings": ["glm.fit: algorithm did not converge"]}
    path = edited(tmp_path, lambda record: record["checks"][0].update(warned))
    assert "widened to at most 0.0001 for 32 of them" in str(fr.check_against_r(fit, against=path))


def test_rounding_error_is_not_counted_as_agreement(fit, tmp_path):
    """R's answer says that the fit is perfect. Ours does not, and that must still show."""
    path = edited(tmp_path, lambda record: record["checks"][0]["values"].update(deviance="1e-25"))
    check = fr.check_against_r(fit, against=path)
    assert len(check.table) == 6 + 3  # the estimates, the two counts and the deviance
    assert check.unchecked == (f"25 figures of {FORMULA} (lost in rounding error)",)
    assert check.table.query("not ok")["quantity"].tolist() == ["deviance"]


def test_a_result_that_r_cannot_repeat_is_no_pass(mtcars):
    result = fr.best_subsets("carb ~ factor(cyl) + wt", mtcars, family="poisson", unit="column")
    with pytest.raises(fr.FeatreportError, match="nothing to check"):
        fr.check_against_r(result, against=RECORD)


def test_a_first_release_record_of_a_glm_comparison_is_checked_whole():
    breaks, formulas = fr.load_dataset("warpbreaks"), ["breaks ~ wool", "breaks ~ wool + tension"]
    record = FIXTURES / "expected/check-v1-glm.json"
    check = fr.check_against_r(fr.compare(formulas, breaks, family="poisson"), against=record)
    assert check.ok
    assert {"mallows_cp", "nested p_value"} <= set(check.table["quantity"])


def test_diagnoses_that_0_2_0_recorded_under_r_4_5_still_agree(mtcars):
    """There a glm's studentised residual is the likelihood residual. Never record these again."""
    record = FIXTURES / "expected/check-v2-diagnose.json"
    births, quine, trees = map(fr.load_dataset, ("birthwt", "quine", "trees"))
    volume = "Volume ~ Girth + Height"
    fits = [
        fr.glm("low ~ age + lwt + factor(race)", births, "binomial"),
        *(fr.glm("Days ~ Eth + Age", quine, family) for family in ("poisson", "negbin")),
        *(fr.glm(volume, trees, family) for family in ("Gamma", "gaussian(log)", "gaussian")),
        fr.lm(volume, trees),
    ]
    cars = fr.lm("mpg ~ wt", mtcars.assign(g=mtcars["carb"].astype("category")))
    clustered = [cars.with_vcov(cluster=names) for names in ("g", ["g", "gear"])]
    check = fr.check_against_r(*(fit.diagnose() for fit in fits), *clustered, against=record)
    assert check.ok
    assert len(check.table) == 277
    assert check.table["quantity"].str.startswith("Largest studentised").sum() == len(fits)
