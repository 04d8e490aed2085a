"""Fits of scanned data against the same fits in memory, which test_recorded_cases.py holds to R."""

import numpy as np
import pandas as pd
import pytest
from parity import recorded_cases, run_call, warnings_heard

import featreport as fr

CASES = recorded_cases()
# What a block cannot give exactly, and the words that refuse it.
REFUSED = {
    "cannot be row numbers or a list": (
        "mtcars_12 mtcars_56 mtcars_57 mtcars_58 everyday_32 everyday_33"
    ),
    r"reorder\(\) depends on other rows": "everyday_1 everyday_2 everyday_3 everyday_48",
    r"rank\(\) depends": "everyday_6 everyday_46 everyday_47",
    r"ave\(\) depends": "everyday_29 everyday_37 everyday_49",
    r"(c|duplicated)\(\) depends": "everyday_26 everyday_36",
    r"(seq|seq_along)\(\) depends": "everyday_30 everyday_31",
    r"(which|which.max)\(\) depends": "everyday_34 everyday_35",
}
# Rounding decides these: an exact fit, or separation, where each step magnifies the last one's.
ROUNDED = {
    "women_2": dict.fromkeys(("coefficients", "glance", "rows", "anova", "drop1"), np.inf),
    "glm_separation": {"rows": 1e-7},
    "mtcars_67": {"coefficients": 1e-7, "predict": 1e-7},
    "lm_nearalias": {"drop1": 1e-6},  # a cubic in the year, one rounding from being aliased
}


def scanned(data, folder, block_rows):
    """In row groups that the blocks do not divide."""
    data.to_parquet(path := folder / "rows.parquet", row_group_size=block_rows * 5 // 2 + 1)
    return fr.scan(path, block_rows=block_rows)


def figures(fit, data):
    new = data.iloc[:: len(data) // 3]
    summary, is_lm = fit.summary(), fit.kind.function == "lm"
    yield "coefficients", lambda: summary.table[:, :3]
    yield "glance", lambda: fit.glance().drop(columns="p_value", errors="ignore").astype(float)
    yield "counts", lambda: [fit.iterations, fit.overdispersion or 0, fit.null_deviance]
    yield "quartiles", lambda: fit.residual_quartiles
    yield "rows", lambda: fit.augment().iloc[:, -6:]
    yield "predict", lambda: fit.predict(new, se_fit=True)
    yield "terms", lambda: fit.predict(type="terms")
    if is_lm or len(fit.frame.terms.terms) < 3:
        yield "anova", lambda: fr.anova(fit).table.filter(regex="^[^P]").astype(float)
        yield "drop1", lambda: fr.drop1(fit).table.astype(float)


def outcome(work):
    try:
        return np.asarray(work(), float)
    except fr.FeatreportError as error:
        return str(error)


@pytest.mark.parametrize("number", range(len(CASES)), ids=[case["id"] for case in CASES])
def test_a_recorded_call_gives_the_same_in_blocks(number, tmp_path):
    case = CASES[number]
    data = case["data"].reset_index(drop=True)
    blocks = scanned(data, tmp_path, len(data) // (2 + number % 3) + number % 2 or 1)
    if words := next((k for k, v in REFUSED.items() if case["id"] in v.split()), None):
        with pytest.raises(fr.FeatreportError, match=words):
            run_call(case["call"], blocks)
        return
    with warnings_heard() as expected_warnings:
        whole = run_call(case["call"], data)
    with warnings_heard() as heard:
        fit = run_call(case["call"], blocks)
    assert fit.frame.is_scanned
    assert set(heard) == set(expected_warnings)
    assert fit.coefficient_names == whole.coefficient_names
    assert (fit.frame.dropped, fit.event) == (whole.frame.dropped, whole.event)
    allowed = ROUNDED.get(case["id"], {})
    with warnings_heard():
        for (name, ours), (_, theirs) in zip(figures(fit, data), figures(whole, data), strict=True):
            found, expected = outcome(ours), outcome(theirs)
            if isinstance(expected, str) or isinstance(found, str):
                assert str(found) == str(expected), name
            else:
                scale = np.nanmax(np.where(np.isfinite(expected), abs(expected), 0), 0, initial=0)
                with np.errstate(invalid="ignore"):
                    gaps = found - expected
                assert np.array_equal(np.isnan(found), np.isnan(expected)), name
                worst = np.nanmax((abs(gaps) - 1e-12) / np.maximum(scale, 1e-300), initial=0)
                assert worst <= allowed.get(name, 1e-9), name
        if case["id"] not in ROUNDED:
            pd.testing.assert_index_equal(fit.fitted.index, whole.fitted.index, exact=False)
