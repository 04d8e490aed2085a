"""The array-level search against brute force, on problems built to be awkward."""

from itertools import combinations

import numpy as np
import pytest

from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets import search as subset_search
from featreport.numerics.subsets.drop_tree import DropTree
from featreport.numerics.subsets.leaders import Leaderboard, Units

KINDS = ["plain", "groups", "near", "collinear", "wide", "ties"]


def problem(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    count = int(rng.integers(4, 10))
    grouped = kind == "groups" or (kind != "plain" and seed % 2)
    widths = rng.integers(1, 4, count) if grouped else np.ones(count, int)
    owners = np.r_[-1, np.arange(count).repeat(widths)]
    rows = len(owners) - 2 if kind == "wide" else len(owners) + int(rng.integers(3, 40))
    x = rng.standard_normal((rows, len(owners))) + rng.standard_normal((rows, 1)) * (seed % 3)
    x[:, 0] = 1
    for _ in range(2 if kind in ("near", "collinear") else 0):
        a, b, c = rng.choice(np.arange(1, len(owners)), 3, replace=False)
        gap = 10 ** rng.uniform(-5, -2) * (kind == "near")
        x[:, a] = rng.integers(2) * x[:, b] + (seed % 5 > 0) * x[:, c]
        x[:, a] += gap * rng.standard_normal(rows)
    y = x @ (rng.standard_normal(len(owners)) * rng.integers(0, 2, len(owners)))
    y += rng.standard_normal(rows)
    if kind == "ties":
        x = np.linalg.qr(x)[0]
        y = x @ rng.integers(0, 3, len(owners)) + y - x @ (x.T @ y)
    needs = np.tril(rng.random((count, count)) < 0.2 * (seed % 4 > 1), -1)
    for unit in range(count):
        needs[unit] |= needs[needs[unit]].any(axis=0)
    max_size = int(rng.integers(1, 3)) if kind == "wide" else count - int(rng.integers(3))
    return x * 10 ** rng.uniform(-3, 3, len(owners)), y, Units(owners, needs, max_size)


def brute_force(x, y, units):
    x = x / np.maximum(np.linalg.norm(x, axis=0), 1e-300)
    for size in range(units.max_size + 1):
        for chosen in combinations(range(len(units)), size):
            if set(units.needs[list(chosen)].nonzero()[1]) <= set(chosen):
                u, lengths, _ = np.linalg.svd(x[:, units.columns(chosen)], full_matrices=False)
                basis = u[:, lengths > 1e-11]
                yield chosen, np.sum((y - basis @ (basis.T @ y)) ** 2), basis.shape[1]


def search(x, y, board):
    models = LinearSubmodels(np.linalg.qr(np.c_[x, y], mode="r"), 1e-7)
    return sum(subset_search.search_least_squares(models, board))


@pytest.fixture(params=["as shipped", "rotations only", "always split"])
def route(request, monkeypatch):
    if request.param == "rotations only":
        monkeypatch.setattr(DropTree, "if_stable", lambda branch: None)
    if request.param == "always split":
        monkeypatch.setattr(subset_search, "_FEWEST_TO_SPLIT", 0)
        monkeypatch.setattr(subset_search, "_is_quick_to_list", lambda branch: False)
    monkeypatch.setattr(subset_search, "_SLICE", 500)  # so that every walk pauses and resumes


@pytest.mark.parametrize("kind", KINDS)
def test_search_equals_brute_force(kind, route, seeds=range(12)):
    for seed in seeds:
        x, y, units = problem(kind, seed)
        everything, nbest, floor = list(brute_force(x, y, units)), 1 + seed % 3, 1e-18 * (y @ y)
        board = Leaderboard(units, nbest, floor)
        search(x, y, board)
        for size in range(units.max_size + 1):
            ranked = sorted(
                (float(f"{max(rss, floor):.9e}"), chosen)
                for chosen, rss, _ in everything
                if len(chosen) == size
            )[:nbest]
            found = [subset for subset in board.subsets if len(subset.units) == size]
            assert [max(subset.deviance, floor) for subset in found] == pytest.approx(
                [rss for rss, _ in ranked], rel=1e-7
            ), seed
            if kind in ("plain", "groups", "ties"):
                assert [subset.units for subset in found] == [chosen for _, chosen in ranked], seed

        def score(rss, rank, rows=len(y)):  # noqa: B008
            return rows * np.log(np.maximum(rss, floor)) + 3 * rank  # noqa: B023

        board = Leaderboard(units, nbest, floor, score)
        search(x, y, board)
        best = sorted(score(rss, rank) for _, rss, rank in everything)[:nbest]
        found = [score(subset.deviance, subset.rank) for subset in board.subsets]
        assert found == pytest.approx(best, abs=1e-6), seed
