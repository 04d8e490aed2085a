"""Paths, refits and cross-validation against what fixtures/record_lasso.R recorded."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from parity import FIXTURES

from featreport.models.kinds.families import resolve_family
from featreport.numerics.penalised import UNPENALISED, Problem, Settings, fit_folds, fit_path

RECORDS = json.loads((FIXTURES / "expected/lasso.json").read_bytes())


def having(key):
    return [name for name, record in RECORDS.items() if key in record["answer"]]


def prepare(name):
    case = RECORDS[name]["case"]
    folder = "spectra" if case["data"] == "gasoline" else "data"
    data = pd.read_csv(FIXTURES / folder / f"{case['data']}.csv")[: case.get("rows")]
    names = case.get("x") or [
        column for column in data if column != case["y"].split()[0] and "Unnamed" not in column
    ]
    y, weights, offset = (
        data.eval(case[key]).to_numpy(float) if key in case else None
        for key in ("y", "weights", "offset")
    )
    include = np.atleast_1d(case.get("include", [])).tolist()
    x, family = data[names].to_numpy(float), resolve_family(case["family"], case.get("link"))
    problem = Problem(
        x,
        y,
        family,
        weights=weights,
        offset=offset,
        groups=[UNPENALISED if column in include else j for j, column in enumerate(names)],
        intercept=case["intercept"],
    )
    settings = Settings(case["alpha"], case.get("lambdas"), relax=case["relax"], tolerance=1e-18)
    return x, family, problem, settings, RECORDS[name]["answer"]


def assert_coefficients(path, x, steps, recorded):
    ours = np.column_stack([path.intercepts, path.dense(x.shape[1])])[steps]
    theirs = np.zeros(ours.shape)
    for row, sparse in zip(theirs, recorded, strict=True):
        row[sparse["at"]] = sparse["values"]
    scale = np.append(1, x.std(axis=0))
    assert_allclose(ours * scale, theirs * scale, rtol=1e-5, atol=1e-6 * abs(theirs * scale).max())


@pytest.mark.parametrize("name", RECORDS)
def test_path(name):
    x, _, problem, settings, answer = prepare(name)
    path, steps = fit_path(problem, settings), answer["steps"]
    assert len(path.lambdas) == answer["count"]
    assert path.converged.all()
    assert_allclose(path.lambdas[steps], answer["lambdas"], rtol=1e-7)
    assert_allclose(path.deviance_ratio[steps], answer["deviance_ratio"], atol=1e-7)
    assert_coefficients(path, x, steps, answer["coef"])


@pytest.mark.parametrize("name", having("relaxed"))
def test_refits(name):
    x, _, problem, settings, answer = prepare(name)
    steps = answer["steps"][: len(answer["relaxed"])]
    assert_coefficients(fit_path(problem, settings).blend(0), x, steps, answer["relaxed"])


@pytest.mark.parametrize("name", having("cv"))
def test_cross_validation(name):
    x, family, problem, settings, answer = prepare(name)
    folds = np.arange(len(x)) % 5
    fits = fit_folds(problem, settings, folds)
    totals = np.bincount(folds, problem.weights)
    for curve in answer["cv"]:
        eta, gamma = fits.held_out, curve["gamma"]
        if gamma < 1:
            gamma = max(gamma, 1e-5)  # glmnet's blend goes no nearer to the refits
            eta = gamma * eta + (1 - gamma) * fits.held_out_refits
        mu = family.mean(eta.T)
        if family.is_binomial:
            mu = mu.clip(1e-5, 1 - 1e-5)  # as cv.glmnet scores them
        losses = family.unit_deviance(problem.y, mu) * problem.weights
        by_fold = losses @ np.eye(5)[folds] / totals
        cvm = np.average(by_fold, axis=1, weights=totals)
        cvsd = np.sqrt(np.average((by_fold - cvm[:, None]) ** 2, axis=1, weights=totals) / 4)
        assert_allclose(cvm[answer["steps"]], curve["cvm"], rtol=1e-5)
        assert_allclose(cvsd[answer["steps"]], curve["cvsd"], rtol=1e-5)
    best, lambdas = cvm.argmin(), fits.path.lambdas  # the last curve is the lasso's own
    assert lambdas[best] == pytest.approx(answer["lambda_min"])
    assert lambdas[cvm <= cvm[best] + cvsd[best]][0] == pytest.approx(answer["lambda_1se"])
