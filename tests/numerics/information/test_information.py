"""Mutual information against its definition, and the tested estimate against chance."""

import math
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featreport as fr
from featreport.numerics.information.bias import chance_moments
from featreport.numerics.information.binning import encode
from featreport.numerics.information.mutual import estimator, information_with_last


def by_definition(x, y):
    n, xs, ys = len(x), Counter(x), Counter(y)
    cells = Counter(zip(x, y, strict=True))
    return sum(k / n * math.log(k * n / (xs[a] * ys[b])) for (a, b), k in cells.items())


def labels(codes):
    return [f"level {code}" for code in codes]


@pytest.mark.parametrize(
    ("rows", "x_levels", "y_levels"),
    [(12, 2, 2), (50, 3, 7), (400, 40, 5), (2000, 700, 3), (2000, 700, 600)],
)
def test_plain_estimate_is_the_definition(rows, x_levels, y_levels):
    rng = np.random.default_rng(rows)
    x = rng.integers(x_levels, size=rows)
    x, y = labels(x), labels((x + rng.integers(3, size=rows)) % y_levels)
    assert fr.mutual_information(x, y, alpha=None) == pytest.approx(by_definition(x, y), abs=1e-12)

    gappy = [None if i % 7 == 0 else value for i, value in enumerate(x)]
    kept = [i for i in range(rows) if i % 7]
    expected = by_definition([x[i] for i in kept], [y[i] for i in kept])
    assert fr.mutual_information(gappy, y, alpha=None) == pytest.approx(expected, abs=1e-12)


def test_known_values_in_nats():
    assert fr.mutual_information([0, 0, 1, 1], [5, 5, 9, 9], alpha=None) == pytest.approx(np.log(2))
    assert fr.mutual_information([0, 0, 1, 1], [0, 1, 0, 1], alpha=None) == 0
    four = [0, 1, 2, 3] * 2
    assert fr.mutual_information(four, four, alpha=None) == pytest.approx(np.log(4))
    assert fr.mutual_information([1.0] * 50, range(50)) == 0


@pytest.mark.parametrize("seed", range(20))
def test_bins_follow_mid_ranks(seed):
    rng = np.random.default_rng(seed)
    rows, bins = int(rng.integers(40, 300)), int(rng.integers(2, 9))
    x = np.round(rng.lognormal(size=rows), int(rng.integers(1, 4))) * (rng.random(rows) < 0.8)
    position = (2 * stats.rankdata(x) - 1).astype(int) * bins
    expected, clear = position // (2 * rows), position % (2 * rows) > 0
    assert np.array_equal(encode([x], bins).bins(0)[clear], expected[clear])


@pytest.mark.parametrize("seed", range(10))
def test_symmetric_and_blind_to_monotone_changes(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(2 * int(rng.integers(30, 200)))
    y = x**2 + x + rng.standard_normal(len(x))
    value = fr.mutual_information(x, y)
    assert 0 < value < fr.mutual_information(x, y, alpha=None)
    for first, second in ((y, x), (np.exp(x), y * 1e200), (-x, y)):
        assert fr.mutual_information(first, second) == pytest.approx(value, rel=1e-10)


def test_few_distinct_numbers_are_classes():
    rng = np.random.default_rng(0)
    x = rng.integers(8, size=400)
    y = (x + rng.integers(2, size=400)) % 8
    as_text = fr.mutual_information(labels(x), labels(y))
    assert as_text > 1
    assert fr.mutual_information(x, y) == pytest.approx(as_text)


@pytest.mark.parametrize("correlation", [0.2, 0.5, 0.8])
def test_near_the_truth_for_a_normal_pair(correlation):
    rng = np.random.default_rng(1)
    x, y = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 50_000).T
    truth = -0.5 * math.log(1 - correlation**2)
    assert fr.mutual_information(x, y) == pytest.approx(truth, rel=0.08)


def test_finds_dependence_that_moves_no_mean():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    assert fr.mutual_information(np.cos(angle), np.sin(angle)) > 0.3


@pytest.mark.parametrize(
    ("view", "share"), [("trend", 0.3), ("bend", 0.2), ("class means", 0.5), ("class spreads", 0.3)]
)
def test_a_narrow_view_is_the_regression_of_normal_scores(view, share):
    rng, rows = np.random.default_rng(0), 1600
    x, noise = rng.standard_normal((2, rows))
    y = {
        "trend": 0.15 * x + noise,
        "bend": 0.12 * x**2 + noise,
        "class means": 0.2 * x + noise > 0,
        "class spreads": 0.25 * x**2 + noise > 0,
    }[view]

    def scores(values):  # 8 bins of 2 slices
        return stats.norm.ppf((pd.qcut(values, 16, labels=False) + 0.5) / 16)

    first = scores(x) ** (2 if view in ("bend", "class spreads") else 1)
    r = np.corrcoef(first, y if y.dtype == bool else scores(y))[0, 1]
    information, bias = -0.5 * np.log(1 - r**2), 0.5 * np.log((rows - 2) / (rows - 3))
    expected = min(information, fr.mutual_information(x, y, bins=8, alpha=None)) - bias
    alpha = stats.chi2.sf(information / bias, 1) / share
    assert fr.mutual_information(x, y, bins=8, alpha=alpha * 1.001) == pytest.approx(expected)
    assert fr.mutual_information(x, y, bins=8, alpha=alpha * 0.999) == 0


def test_classes_get_the_g_test_with_williams_correction():
    table = np.array([[30, 20, 15], [18, 25, 32]])
    x, y = (index.ravel().repeat(table.ravel()) for index in np.indices(table.shape))
    n, (g, _, df, _) = table.sum(), stats.chi2_contingency(table, lambda_="log-likelihood")
    q = 1 + math.prod(n * (1 / table.sum(axis)).sum() - 1 for axis in (0, 1)) / (6 * n * df)
    p = stats.chi2.sf(g / q, df)
    assert fr.mutual_information(x, y, alpha=p * 1.001) == pytest.approx((g - q * df) / (2 * n))
    assert fr.mutual_information(x, y, alpha=p * 0.999) == 0


def test_bias_is_the_mean_over_all_pairings():
    x, y = (0, 0, 0, 1, 1, 2, 3), (0, 0, 0, 0, 1, 1, 2)
    expected = np.mean([by_definition(x, shuffled) for shuffled in permutations(y)])
    mean, _ = chance_moments(np.bincount(x), np.bincount(y), 7)
    assert mean / 14 == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("x_sizes", "y_sizes"), [([16] * 2, [16] * 2), ([64] * 8, [64] * 8)])
def test_series_for_the_bias_is_close_where_it_takes_over(x_sizes, y_sizes):
    n, k = sum(x_sizes), np.arange(1, x_sizes[0] + 1)
    chances = stats.hypergeom.pmf(k, n, x_sizes[0], y_sizes[0])
    exact = chances @ (k * np.log(k / 8)) * len(x_sizes) * len(y_sizes) / n
    mean, _ = chance_moments(np.array(x_sizes), np.array(y_sizes), n)
    assert mean / (2 * n) == pytest.approx(exact, rel=0.01)


KINDS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "half zeros": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.55),
    "mostly zeros": lambda rng, n: rng.lognormal(size=n) * (rng.random(n) < 0.15),
    "gappy": lambda rng, n: np.where(rng.random(n) < 0.5, np.nan, rng.random(n)),
    "few values": lambda rng, n: rng.binomial(6, 0.3, size=n).astype(float),
    "two classes": lambda rng, n: rng.integers(2, size=n),
    "rare class": lambda rng, n: (rng.random(n) < 0.05).astype(int),
    "many classes": lambda rng, n: rng.integers(n // 4, size=n),
    "long tail": lambda rng, n: np.arange(n) * (rng.random(n) < 0.2),
    "uneven classes": lambda rng, n: np.minimum(rng.geometric(0.15, size=n), 30),
}


@pytest.mark.parametrize("rows", [30, 200])
@pytest.mark.parametrize("kind", KINDS)
def test_independent_columns_pass_about_as_often_as_alpha_at_most(kind, rows):
    rng = np.random.default_rng(rows)
    columns = [KINDS[kind](rng, rows) for _ in range(3000)]
    for name, other in KINDS.items():
        found = information_with_last(encode([*columns, other(rng, rows)]), estimator(rows, 0.02))
        assert np.mean(found > 0) < 0.04, name


@pytest.mark.parametrize("rows", [6, 60, 600])
def test_an_id_has_no_information(rows):
    rng = np.random.default_rng(rows)
    names = labels(range(rows))
    for other in (rng.standard_normal(rows), np.arange(rows) % 2, names):
        assert fr.mutual_information(names, other, alpha=0.5) == 0


def test_a_copy_of_a_factor_with_many_levels_keeps_its_information():
    x = labels(np.arange(200) % 50)
    assert fr.mutual_information(x, x) > 1


def test_series_are_matched_by_their_index():
    x = pd.Series(np.arange(100.0))
    assert fr.mutual_information(x, x.sample(frac=1, random_state=0)) == fr.mutual_information(x, x)


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [1, 2], {}, "same length"),
        (np.eye(3), [1, 2, 3], {}, "x must be one column"),
        ([1, 2], "ab", {}, "y must be one column"),
        ([[1], [1, 2]], [1, 2], {}, "holds list"),
        ({1, 2}, [1, 2], {}, "x must be one column"),
        ([], [], {}, "no row"),
        ([1, None], [None, 2], {}, "no row"),
        ([1, "a", 2], [1, 2, 3], {}, "mixes"),
        ([1, 2], [1, 2], {"bins": 1}, "bins must be"),
        ([1, 2], [1, 2], {"alpha": 0}, "alpha must be"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(fr.FeatreportError, match=message):
        fr.mutual_information(x, y, **options)
