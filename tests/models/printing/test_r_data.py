"""A report's R code loads its own data."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import featreport as fr


def code_of(fit):
    return json.loads(fr.report(fit).to_json())["results"][0]["r_code"]


def test_only_an_unchanged_bundled_table_is_named_as_rs(mtcars):
    assert code_of(fr.lm("mpg ~ wt", mtcars)).startswith("data <- datasets::mtcars\n")
    for changed in (mtcars[1:], mtcars.assign(wt=mtcars["wt"] * 2)):
        assert 'read.csv("data.csv"' in code_of(fr.lm("mpg ~ wt", changed))


def test_a_file_is_named_without_its_folder(mtcars, tmp_path):
    mtcars.to_csv(tmp_path / 'my "cars".csv', index=False)
    table = fr.read_table(tmp_path / 'my "cars".csv').assign(one=1)
    code = code_of(fr.lm("mpg ~ wt", table))
    assert 'read.csv("my \\"cars\\".csv"' in code and str(tmp_path) not in code
    assert 'read.csv("data.csv"' in code_of(fr.lm("mpg ~ wt", table[1:]))


@pytest.mark.live_r
def test_the_code_runs_as_pasted(mtcars, tmp_path):
    own = mtcars.assign(
        size=pd.Categorical(np.where(mtcars["cyl"] > 4, "large", "small"), ["small", "large"]),
        manual=mtcars["am"] == 1,
        day=pd.date_range("2020-01-01", periods=32),
    ).rename(columns={"wt": "weight (t)"})
    own.to_csv(tmp_path / "data.csv", index=False)
    for fit in (fr.lm("mpg ~ wt", mtcars), fr.lm("mpg ~ `weight (t)` + size + manual + day", own)):
        script = f"{code_of(fit)}\nwriteLines(format(coef(fits[[1]]), digits = 15), 'coef')"
        (tmp_path / "run.R").write_text(script)
        subprocess.run(["Rscript", "run.R"], cwd=tmp_path, check=True, capture_output=True)
        np.testing.assert_allclose(np.loadtxt(tmp_path / "coef"), fit.coef, rtol=1e-9)
