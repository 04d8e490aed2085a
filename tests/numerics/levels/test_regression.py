"""Eliminating the levels gives what the written-out matrix gives, on awkward random designs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from featreport.numerics.levels.matrix import Coded, LevelMatrix
from featreport.numerics.levels.regression import inestimable_rows, leverages, regress


def random_problem(seed):
    random = np.random.default_rng(seed)
    rows, count = random.integers(60, 400), random.integers(5, 60)
    g, year = random.integers(count, size=rows), random.integers(6, size=rows)
    x, born = random.normal(size=rows), random.integers(1940, 1960, count)[g]
    choices = [
        [random.normal(size=count)[g] + random.choice([0, 100])],
        [(random.random(count) < 0.3)[g] * 1.0],
        [(random.integers(7, size=count)[g], 7)],  # which g is nested in
        [(random.integers(50, size=rows), 50)],
        [(g % 4 * 3 + random.integers(3, size=rows), 12)],  # in four groups with no link
        [x, x + random.normal(size=count)[g]],
        [(year, 6), year + 1980.0 - born],
        [random.normal(size=rows) * 10.0 ** random.integers(-3, 4)],
    ]
    parts = [(g, count), *(p for k in random.integers(8, size=seed % 6) for p in choices[k])]
    parts = [np.ones(rows)] * bool(seed % 5) + [parts[k] for k in random.permutation(len(parts))]
    numbers, terms, width = {}, [], 0
    for part in parts:
        if isinstance(part, tuple):
            codes, size = part
            base = random.choice([0, size - 1, size, random.integers(size)])
            terms.append(Coded(codes, np.insert(np.arange(size) + width, base, -1)[:size]))
            width += len(terms[-1].columns)
        else:
            numbers[width], width = part, width + 1
    columns = np.reshape([*numbers.values()], (-1, rows)).T
    matrix = LevelMatrix(columns, np.array([*numbers], int), tuple(terms), width, "g")
    weights = random.uniform(0.1, 3, rows) * (random.random(rows) > random.choice([0, 0.2]))
    return matrix, random.normal(size=rows) + 3, weights if seed % 2 else None


@pytest.mark.parametrize("first", range(0, 300, 50))
def test_the_solution_is_the_dense_one(first):
    for seed in range(first, first + 50):
        matrix, y, weights = random_problem(seed)
        dense = matrix.expanded()
        ours, theirs = regress(matrix, y, weights), regress(dense, y, weights)
        assert_array_equal(ours.kept, theirs.kept)
        assert_array_equal(regress(matrix, y, weights, 1e-11).kept, theirs.kept)
        assert_allclose(ours.coef, theirs.coef, 1e-9, 1e-9 * abs(theirs.coef).max())
        assert_allclose(ours.unscaled_variances, theirs.unscaled_variances, 1e-9)
        assert_allclose(ours.rss, theirs.rss, 1e-9, 1e-12)
        assert_allclose(
            leverages(ours, matrix, weights), leverages(theirs, dense, weights), 1e-9, 1e-12
        )
        for columns in (*matrix.places, *(term.columns for term in matrix.terms)):
            own = np.isin(ours.kept, columns)
            assert_allclose(*(sum(each.effects[own] ** 2) for each in (ours, theirs)), 1e-9, 1e-9)
        assert_array_equal(
            inestimable_rows(matrix, weights, matrix), inestimable_rows(dense, weights, dense)
        )


def test_indexing_and_products_are_the_dense_ones():
    random = np.random.default_rng(0)
    for seed in range(20):
        matrix = random_problem(seed)[0]
        rows, columns = (random.random(size) < 0.7 for size in matrix.shape)
        part, dense = matrix[rows][:, columns], matrix.expanded()[rows][:, columns]
        right, left = random.normal(size=(columns.sum(), 2)), random.normal(size=(2, rows.sum()))
        assert_allclose(part @ right, dense @ right, atol=1e-9)
        assert_allclose(left @ part, left @ dense, atol=1e-8)
        assert_array_equal(part[:, 1], dense[:, 1])


@pytest.mark.parametrize(("noise", "rank"), [(1e-3, 41), (1e-11, 40)])
def test_a_column_that_barely_varies_within_levels_is_judged_by_rs_tolerance(noise, rank):
    random = np.random.default_rng(0)
    g = np.arange(400) % 40
    x = random.normal(size=40)[g] + noise * random.normal(size=400)
    term = Coded(g, np.append(-1, np.arange(2, 41)))
    matrix = LevelMatrix(np.array([np.ones(400), x]).T, np.arange(2), (term,), 41, "g")
    y = random.normal(size=400)
    assert regress(matrix, y, None).kept.tolist() == list(range(rank))
    assert regress(matrix.expanded(), y, None).kept.tolist() == list(range(rank))
