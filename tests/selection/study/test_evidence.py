import numpy as np
import pytest
from scipy.stats import t

import featreport as fr

QUICK = {"folds": 3, "repeats": 1, "methods": "stepwise"}


def test_with_rows_to_spare_it_is_the_full_models_test_corrected(air):
    fit = fr.lm("Ozone ~ .", air)
    errors = np.sqrt(np.maximum(np.diag(fit.vcov), np.diag(fit.with_vcov("HC3").vcov)))[1:]
    evidence = fr.select("Ozone ~ .", air, **QUICK).evidence.loc[fit.coef.index[1:]]
    df, slopes = fit.df_residual, fit.coef.iloc[1:]
    expected = np.minimum(5 * 2 * t.sf(abs(slopes) / errors, df), 1)
    np.testing.assert_allclose(evidence["p_value"], expected, rtol=1e-7)
    np.testing.assert_allclose(evidence["conf_high"], slopes + t.isf(0.005, df) * errors, rtol=1e-7)


def test_an_included_term_pays_nothing_for_the_search(noise):
    data = noise(0, 200, 10)
    data["y"] += 0.4 * data["x0"]
    free, kept = (fr.select("y ~ .", data, include=k, **QUICK).evidence for k in (None, "x0"))
    assert free["p_value"]["x0"] == pytest.approx(10 * kept["p_value"]["x0"])
    assert kept["share"]["x0"] == 1


def test_on_wide_data_real_terms_stand_out_and_are_covered(signal):
    evidence = fr.select("y ~ .", signal(80, 200), **QUICK).evidence
    assert sorted(evidence.index[evidence["p_value"] < 0.05]) == ["x1", "x4"]
    assert evidence.at["x1", "conf_low"] < 2 < evidence.at["x1", "conf_high"]
    assert evidence["share"][["x1", "x4"]].min() > 0.9 > evidence["share"].iloc[2:].max()


def test_on_wide_noise_the_best_term_is_no_finding(noise):
    for seed in range(5):
        study = fr.select("y ~ .", noise(seed, 40, 150), rule=2, **QUICK)
        assert study.fit.tidy()["p_value"].iloc[1:].min() < 0.05
        assert study.evidence["p_value"].min() > 0.05
        assert "no single term stands out" in fr.report(study).markdown()


def test_counts_in_few_rows_are_tested_in_the_full_model():
    formula = "cbind(ncases, ncontrols) ~ agegp + alcgp + tobgp"
    study = fr.select(formula, fr.load_dataset("esoph"), family="binomial", **QUICK)
    assert (study.evidence["p_value"] < 0.05).all()  # R's drop1 has each below 0.0001


def test_terms_that_vary_only_between_few_groups_are_not_found_in_noise(noise):
    found = []
    for seed in range(12):
        data = noise(seed, 10, 5).loc[np.arange(200) % 10].assign(g=np.arange(200) % 10)
        data["y"] += noise(seed, 200, 1)["y"].to_numpy()
        study = fr.select("y ~ .", data, groups="g", **QUICK)
        found.append(study.established or (study.evidence["p_value"] < 0.05).any())
    assert sum(found) <= 1
