"""Checks against a file of format version 2, which every release must still read. Live R wrote it:

fr.check_against_r(*results(fr.load_dataset("survey")), record="check-v2.json")
"""

import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parity import FIXTURES

import featreport as fr
from featreport.rcheck.checksums import checksums, differences
from featreport.rcheck.live.messages import encode_numbers
from featreport.rcheck.questions import tables as table_questions

RECORD = FIXTURES / "expected/check-v2.json"
FORMULA = "Pulse ~ Sex * Age + Exer"

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


def results(data):
    return [
        fr.lm(FORMULA, data, weights="Height"),
        fr.glm("Sex ~ Height + Wr.Hnd", data, "binomial"),
        fr.compare(["Height ~ Wr.Hnd", "Height ~ Wr.Hnd + Sex"], data),
        fr.step(fr.lm("Height ~ Wr.Hnd + Sex + Age", data)),
        fr.cross_validate(fr.lm("Age ~ Exer", data), folds=4),
    ]


@pytest.fixture
def survey():
    return fr.load_dataset("survey")


def test_it_holds_many_models_with_their_tables(survey):
    check = fr.check_against_r(*results(survey), against=RECORD)
    assert check.ok
    assert not check.unchecked
    for model in (FORMULA, "Sex ~ Height + Wr.Hnd"):
        columns = set(check.of_model(model).table["quantity"].str.partition(":")[0])
        assert {"estimate", "anova Df", "conf_low", "predicted", "predicted std_error"} <= columns


@pytest.mark.parametrize("method", ["confint", "predict", "anova"])
def test_a_fault_in_a_table_is_caught(survey, monkeypatch, method):
    fit = results(survey)[0]
    if method == "anova":
        table = fr.anova(fit)
        sums = [value * (1 + 1e-6) for value in table.columns["Sum Sq"]]
        faulty = replace(table, columns={**table.columns, "Sum Sq": sums})
        monkeypatch.setattr(table_questions, "anova", lambda _: faulty)
    else:
        sound = getattr(fr.Fit, method)
        monkeypatch.setattr(fr.Fit, method, lambda *a, **k: sound(*a, **k) * (1 + 1e-6))
    wrong = fr.check_against_r(fit, against=RECORD).table.query("not ok")["quantity"]
    assert len(wrong)
    assert wrong.str.startswith(method[:4]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_rows_may_come_in_any_order_and_differ_in_their_last_bits(survey, seed):
    data = survey.sample(frac=1, random_state=seed).reset_index(drop=True)
    sides = np.random.default_rng(seed).choice([-np.inf, np.inf], len(data))
    for name in ("Age", "Height", "Wr.Hnd"):
        data[name] = np.nextafter(data[name], sides)
    fr.assert_matches_r(*results(data)[:-1], against=RECORD)


def test_what_goes_by_position_fails_in_another_order_and_says_why(survey):
    check = fr.check_against_r(results(survey[::-1])[-1], against=RECORD)
    assert not check.ok
    assert "recorded in another order" in check.verdict
    with pytest.raises(fr.FeatreportError, match="the folds differ"):
        fr.check_against_r(
            fr.cross_validate(fr.lm("Age ~ Exer", survey), folds=4, seed=1), against=RECORD
        )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d.assign(Age=d["Age"].mask(d.index == d.index[7], 30)), "Age has other values"),
        (lambda d: d.assign(Age=d["Age"] * (1 + 1e-9)), "Age has other values"),
        (lambda d: d.assign(Pulse=d["Pulse"].fillna(70)), "Pulse has other values"),
        (lambda d: d.assign(Age=d["Age"].to_numpy()[::-1]), "Age has the same values, but in"),
        (lambda d: d.assign(Exer=d["Exer"].astype(str)), "Exer is text, not a factor"),
        (
            lambda d: d.assign(Sex=d["Sex"].cat.reorder_categories(["Male", "Female"])),
            "Sex has other levels",
        ),
        (lambda d: d[1:], "there are 236 rows, not 237"),
    ],
)
def test_other_data_is_an_error_that_names_the_column(survey, change, words):
    with pytest.raises(fr.FeatreportError, match=rf"different data for lm.*\): {words}[^,;]*[,.]"):
        fr.check_against_r(fr.lm(FORMULA, change(survey), weights="Height"), against=RECORD)


def test_a_record_without_the_tables_says_so(survey, tmp_path):
    record = json.loads(RECORD.read_bytes())
    record["checks"] = [each for each in record["checks"] if not each["title"].startswith("tables")]
    (path := tmp_path / "r.json").write_text(json.dumps(record))
    check = fr.check_against_r(results(survey)[0], against=path)
    assert check.ok
    assert "predictions of Pulse ~ Sex * Age + Exer (not in the record)" in check.verdict


@pytest.mark.parametrize(
    "damage",
    [
        lambda check: check.update(data=3),
        lambda check: check["data"][0].pop("rows"),
        lambda check: check["data"][0].update(order="x"),
        lambda check: check["data"][0]["columns"]["Age"].update(size=0),
        lambda check: check["data"][0]["columns"]["Age"].pop("sums"),
        lambda check: check["data"][0]["columns"]["Age"].update(sums=[]),
        lambda check: check.pop("data"),
    ],
)
def test_a_damaged_record_is_an_error(survey, tmp_path, damage):
    record = json.loads(RECORD.read_bytes())
    damage(record["checks"][0])
    (path := tmp_path / "r.json").write_text(json.dumps(record))
    with pytest.raises(fr.FeatreportError, match="not a file that"):
        fr.check_against_r(results(survey)[0], against=path)


def sums(table):
    return checksums({k: {"kind": "numeric", "values": encode_numbers(table[k])} for k in table})


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 500), st.integers(-200, 200), st.integers(0, 4))
def test_sums_survive_rs_csv_and_notice_one_value(seed, rows, power, centre):
    rng = np.random.default_rng(seed)
    values = (rng.standard_t(2, (rows, 3)) + 10.0**centre - 1) * 10.0**power
    table = pd.DataFrame(values, columns=list("abc"))
    text = table.sample(frac=1, random_state=seed).to_csv(index=False, float_format="%.15g")
    again = pd.read_csv(io.StringIO(text), dtype=str).map(float)
    assert differences(sums(table), sums(again)) == []
    again.loc[seed % rows, "b"] += 1e-3 * 10.0**power
    assert differences(sums(table), sums(again)) == ["b has other values"]
