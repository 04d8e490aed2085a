"""Optimality and invariance on random problems, and awkward data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import orth
from threadpoolctl import threadpool_limits

from featreport.core.errors import FeatreportError
from featreport.models.kinds.families import resolve_family
from featreport.numerics.penalised import (
    UNPENALISED,
    Problem,
    Settings,
    combine,
    fit_folds,
    fit_path,
    fit_paths,
    fold_products,
)

FAMILIES = ["gaussian", "binomial", "poisson", "binomial(cloglog)", "Gamma(log)"]
BINOMIAL = resolve_family("binomial")
TIGHT = 1e-16


def simulate(seed, n, p, name="gaussian"):
    rng, family = np.random.default_rng(seed), resolve_family(name)
    x = rng.normal(size=(n, p)) + rng.uniform(0, 2) * rng.normal(size=(n, 1))
    signal = x[:, :4] @ rng.normal(size=4)
    mu = family.mean(signal / signal.std())
    draw = {
        "gaussian": rng.normal,
        "binomial": lambda mu: rng.binomial(3, mu) / 3,
        "poisson": rng.poisson,
        "Gamma": lambda mu: rng.gamma(5, mu / 5),
    }
    return x * rng.uniform(0.1, 10, p) + rng.normal(size=p), draw[family.name](mu), family


def weighted_residuals(path, x, problem, family):
    eta, shares = path.predict(x, problem.offset).T, problem.weights / problem.weights.sum()
    mu = family.mean(eta)
    return (problem.y - mu) * family.slope(eta, mu) / family.variance(mu) * shares


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("alpha", [1, 0.5, 0])
@pytest.mark.parametrize(
    ("n", "p", "grouped"), [(90, 12, 0), (90, 16, 1), (40, 400, 0), (40, 500, 1)]
)
def test_every_model_meets_the_conditions_for_a_minimum(name, alpha, n, p, grouped):
    seed = [FAMILIES.index(name), int(10 * alpha), p]
    x, y, family = simulate(seed, n, p, name)
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, p // 2, p) if grouped else np.arange(p)
    groups[[1, 7]] = UNPENALISED
    weights, offset = rng.integers(0, 8, n) / 2, rng.normal(size=n) / 5
    problem = Problem(x, y, family, weights=weights, offset=offset, groups=groups)
    path = fit_path(problem, Settings(alpha, steps=25, tolerance=TIGHT))
    assert path.converged.all() and path.sizes[0] == 0 and path.sizes[1] > 0

    shares, first = weights / weights.sum(), int(alpha == 0)  # ridge starts from a convention
    residuals = weighted_residuals(path, x, problem, family)[first:]
    coef, lambdas = path.dense(p)[first:], path.lambdas[first:] * p / (p - 2)
    spread = np.sqrt(np.cov(y - offset, aweights=shares, ddof=0)) if name == "gaussian" else 1
    centred = x - shares @ x
    assert_allclose(residuals @ np.column_stack([np.ones(n), x[:, [1, 7]]]), 0, atol=1e-6)
    for group in set(groups) - {UNPENALISED}:
        columns = centred[:, groups == group]
        roots = np.sqrt(shares)[:, None]
        basis = columns @ np.linalg.lstsq(columns * roots, orth(columns * roots))[0]
        part = coef[:, groups == group] @ (columns.T * shares) @ basis
        size = np.linalg.norm(part, axis=1)
        pull = residuals @ basis - (1 - alpha) / spread * lambdas[:, None] * part
        limit, inside = lambdas * alpha * np.sqrt(basis.shape[1]), size > 0
        assert (np.linalg.norm(pull, axis=1) <= limit + 1e-6).all()
        assert_allclose(pull[inside], (part.T * limit)[:, inside].T / size[inside, None], atol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("p", [12, 600])
def test_refits_are_unpenalised_fits_of_the_active_groups(name, p):
    x, y, family = simulate(1, 120, p, name)
    problem = Problem(x, y, family, groups=np.arange(p) // 2 - 1)
    path = fit_path(problem, Settings(relax=True, max_groups=5, tolerance=TIGHT))
    active = path.dense(p) != 0
    assert_array_equal(path.refits.dense(p) != 0, active)
    assert_array_equal(active.sum(axis=1), 2 + 2 * path.sizes)
    assert 3 <= path.sizes.max() <= 5
    scores = weighted_residuals(path.refits, x, problem, family) @ x
    assert_allclose(scores[active], 0, atol=1e-6)


@pytest.mark.parametrize("name", ["gaussian", "binomial"])
def test_a_factors_coding_does_not_matter(name):
    x, y, family = simulate(2, 100, 4, name)
    dummies = np.eye(4)[np.argsort(np.argsort(y + x[:, 3])) // 25]
    predictions = []
    for coding in (dummies[:, 1:], dummies[:, :3], dummies, dummies.cumsum(axis=1)[:, :3] * 7):
        design = np.column_stack([x, coding])
        problem = Problem(design, y, family, groups=np.arange(design.shape[1]).clip(max=4))
        path = fit_path(problem, Settings(0.8, tolerance=TIGHT))
        assert 4 in path.columns
        predictions.append(path.predict(design))
    for other in predictions[1:]:
        assert_allclose(other, predictions[0], atol=1e-6)


@pytest.mark.parametrize("name", ["gaussian", "poisson"])
@pytest.mark.parametrize("p", [6, 300])
def test_origins_scales_constants_and_copies_change_nothing(name, p):
    x, y, family = simulate(3, 60, p, name)
    x, folds = np.round(x * 64), np.arange(60) % 4
    awkward = np.column_stack([x, np.full(60, 0.1), np.zeros(60), x[:, 0], 5 - 3 * x[:, 1]])
    awkward[:, :4] = x[:, :4] * [1, 1e200, 1e-200, 1e6] + [1.7e12, 0, 0, 1.7e15]
    settings = Settings(relax=True, max_groups=10, tolerance=TIGHT)
    plain, fits = (fit_folds(Problem(m, y, family), settings, folds) for m in (x, awkward))
    assert_array_equal(fits.path.columns, plain.path.columns)
    assert_allclose(fits.path.predict(awkward), plain.path.predict(x), atol=1e-6)
    assert_allclose(fits.held_out, plain.held_out, atol=1e-6)
    assert_allclose(fits.held_out_refits, plain.held_out_refits, atol=1e-6)


@pytest.mark.parametrize(("name", "p"), [("gaussian", 8), ("gaussian", 300), ("binomial", 8)])
def test_a_fold_is_predicted_as_if_its_rows_had_never_been_there(name, p):
    x, y, family = simulate(4, 80, p, name)
    folds, offset = np.arange(80) % 4, np.linspace(0, 1, 80)
    x[0, 0], x[:, 2] = 1e13, 0.3 + (folds == 0)  # an outlier, and a level that only fold 0 has
    settings = Settings(0.9, steps=30, tolerance=TIGHT)
    fits = fit_folds(Problem(x, y, family, offset=offset), settings, folds)
    out = folds == 0
    alone = fit_path(Problem(x[~out], y[~out], family, offset=offset[~out]), settings)
    expected = alone.at(fits.path.lambdas).predict(x[out], offset[out])
    assert_allclose(fits.held_out[out], expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("p", [8, 300])
@pytest.mark.parametrize("intercept", [True, False])
def test_repeated_rows_weights_and_cross_products_agree(p, intercept):
    x, y, _ = simulate(5, 50, p)
    rows, groups = np.random.default_rng(5).integers(0, 50, 50), np.arange(p) * 3 // 4 - 1
    problem = Problem(x, y, groups=groups, intercept=intercept)
    weighted = Problem(
        x, y, weights=np.bincount(rows, None, 50), groups=groups, intercept=intercept
    )
    products = combine([problem.cross_products(part) for part in (rows[:9], rows[9:])])
    settings = Settings(steps=20, tolerance=TIGHT)
    for path in fit_paths(problem, settings, [rows, products]):
        assert_allclose(path.predict(x), fit_path(weighted, settings).predict(x), atol=1e-6)


def test_combined_cross_products_are_the_covariance():
    x, y, _ = simulate(6, 50, 5)
    weights = np.arange(50.0)
    whole = combine(fold_products(Problem(x, y, weights=weights), np.arange(50) // 7))
    expected = np.cov(np.column_stack([x, y]).T, aweights=weights, ddof=0)
    assert whole.rows == 49
    assert_allclose(whole.sums / whole.weight, expected)


@pytest.mark.parametrize(
    ("name", "n", "p"), [("gaussian", 900, 90), ("gaussian", 60, 900), ("poisson", 3000, 20)]
)
def test_the_number_of_threads_changes_no_digit(name, n, p):
    x, y, family = simulate(7, n, p, name)
    answers = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            answers.append(fit_folds(Problem(x, y, family), Settings(steps=20), np.arange(n) % 4))
    assert_array_equal(answers[0].held_out, answers[1].held_out)


@pytest.mark.parametrize("include", [False, True])
@pytest.mark.parametrize("lambdas", [None, [0.1, 1e-9, 0]])
def test_separated_data_gives_finite_answers(include, lambdas):
    x = simulate(8, 40, 5)[0]
    y = (x[:, 0] > np.median(x[:, 0])) * 1.0
    problem = Problem(x, y, BINOMIAL, groups=np.arange(5) - include)
    fits = fit_folds(problem, Settings(lambdas=lambdas, relax=True), np.arange(40) % 4)
    assert np.isfinite(fits.held_out).all() and np.isfinite(fits.held_out_refits).all()
    assert_array_equal(fits.path.predict(x)[:, -1] > 0, y)


@pytest.mark.parametrize("name", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("p", [5, 300])
def test_a_constant_response_selects_nothing(name, p):
    x, family = simulate(9, 30, p)[0], resolve_family(name)
    for value in (0, 0.1, 1):
        path = fit_path(Problem(x, np.full(30, value), family), Settings(relax=True))
        assert path.lambdas.tolist() == [0] and not len(path.columns)
        assert path.deviance_ratio.tolist() == [0]
        assert_allclose(family.mean(path.predict(x)), value, atol=1e-9)


@pytest.mark.parametrize("p", [0, 3])
def test_without_penalised_columns_the_fit_is_least_squares(p):
    x, y, _ = simulate(10, 30, 4)
    x = x[:, [0, 1, 0][:p]]
    design = np.column_stack([np.ones(30), x])
    fits = fit_folds(Problem(x, y, groups=np.full(p, UNPENALISED)), Settings(), np.arange(30) % 3)
    assert_allclose(fits.path.predict(x)[:, 0], design @ np.linalg.lstsq(design, y)[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: Problem(x * np.nan, y), "predictors"),
        (lambda x, y: Problem(x, y[1:]), "response"),
        (lambda x, y: Problem(x, y, weights=-np.ones(20)), "negative"),
        (lambda x, y: Problem(x, y, groups=[0]), "groups"),
        (lambda x, y: Settings(alpha=2), "alpha"),
        (lambda x, y: Settings(lambdas=[1, -1]), "lambda"),
        (lambda x, y: fit_path(Problem(x, y), training=y > 99), "no rows"),
        (lambda x, y: fit_folds(Problem(x, y), Settings(), np.zeros(20, int)), "two folds"),
        (
            lambda x, y: fit_path(Problem(x, y**2, resolve_family("Gamma"), intercept=False)),
            "start",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(FeatreportError, match=message):
        call(*simulate(11, 20, 4)[:2])


@pytest.mark.parametrize("alpha", [0.5, 0])
def test_a_model_that_would_interpolate_is_not_refitted(alpha):
    x, y, _ = simulate(12, 20, 60)
    path = fit_path(Problem(x, y), Settings(alpha, relax=True))
    crowded = path.sizes > 17
    assert crowded.any()
    assert_array_equal(path.refits.coef[crowded], path.coef[crowded])
    assert (path.refits.deviance_ratio > path.deviance_ratio)[~crowded][1:].all()


def test_refits_of_aliased_columns_are_least_squares():
    x, y, _ = simulate(13, 50, 6)
    x = np.column_stack([x, x[:, :3], x[:, 0] + x[:, 1]])
    path = fit_path(Problem(x, y), Settings(0.3, relax=True))
    assert path.refits.converged.all() and path.sizes.max() > np.linalg.matrix_rank(x)
    for coef, fitted in zip(path.dense(10), path.refits.predict(x).T, strict=True):
        design = np.column_stack([np.ones(50), x[:, coef != 0]])
        assert_allclose(fitted, design @ np.linalg.lstsq(design, y)[0], atol=1e-7)


@pytest.mark.parametrize(("name", "n", "p"), [("binomial", 30_000, 40), ("gaussian", 700, 600)])
def test_the_default_tolerance_is_close_on_large_problems(name, n, p):
    x, y, family = simulate(14, n, p, name)
    problem = Problem(x, y, family)
    usual = fit_path(problem, Settings(steps=40))
    tight = fit_path(problem, Settings(lambdas=usual.lambdas, tolerance=TIGHT))
    scores = weighted_residuals(tight, x, problem, family) @ (x / x.std(axis=0))
    assert_allclose(abs(scores).max(axis=1), tight.lambdas, atol=1e-7)
    assert_allclose(usual.deviance_ratio, tight.deviance_ratio, atol=1e-3)


@pytest.mark.parametrize("seed", range(120))
def test_degenerate_little_problems_give_finite_answers(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([2, 3, 6, 15]), rng.choice([1, 2, 9, 260])
    family = resolve_family(FAMILIES[seed % 4])
    x = rng.random((n, p)) < rng.choice([0, 0.1, 0.5])
    groups = np.maximum(np.arange(p) // rng.choice([1, 3]) - rng.choice([0, 2]), UNPENALISED)
    problem = Problem(x, rng.integers(0, 2, n), family, groups=groups, intercept=seed % 5 > 0)
    lambdas = [0.1, 0] if seed % 7 == 0 else None
    settings = Settings(rng.choice([0, 0.5, 1]), lambdas, steps=12, relax=True)
    fits = fit_folds(problem, settings, np.arange(n) % 3)
    for values in (fits.held_out, fits.held_out_refits, fits.path.coef, fits.path.deviance_ratio):
        assert np.isfinite(values).all()


@pytest.mark.parametrize("name", ["gaussian", "binomial"])
def test_a_lone_lambda_gives_the_model_that_the_path_has_there(name):
    x, y, family = simulate(15, 60, 3000, name)
    problem = Problem(x, y, family)
    path = fit_path(problem, Settings(tolerance=1e-12))
    alone = fit_path(problem, Settings(lambdas=path.lambdas[-1:], max_groups=1, tolerance=1e-12))
    assert alone.sizes.tolist() == [path.sizes[-1]] == [len(alone.columns)]
    assert_allclose(alone.predict(x)[:, 0], path.predict(x)[:, -1], atol=1e-4)


def test_separated_refits_stop_once_they_fit():
    x, y, _ = simulate(16, 60, 1000)
    fits = fit_folds(
        Problem(x, y > np.median(y), BINOMIAL), Settings(relax=True), np.arange(60) % 5
    )
    assert fits.path.refits.deviance_ratio[-1] > 0.9999
    assert all(path.refits.converged.all() for path in fits.folds)
    assert abs(fits.held_out_refits).max() < 1e5
