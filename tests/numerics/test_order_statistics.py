from functools import partial, reduce

import numpy as np
import pytest

from featreport.numerics import order_statistics as module
from featreport.numerics.hashing import dealt
from featreport.numerics.order_statistics import order_statistics, quantiles

DRAWS = {
    "smooth": lambda rng, size: rng.normal(size=size),
    "sorted": lambda rng, size: np.sort(rng.exponential(size=size)),
    "tied": lambda rng, size: rng.poisson(1, size).astype(float),
    "constant": lambda rng, size: np.ones(size),
}


@pytest.mark.parametrize("draw", DRAWS)
@pytest.mark.parametrize("seed", range(10))
def test_quantiles_are_exact_however_poor_the_sample_and_small_the_memory(draw, seed, monkeypatch):
    monkeypatch.setattr(module, "_MOST_KEPT", 50)
    rng = np.random.default_rng(seed)
    values = DRAWS[draw](rng, int(rng.integers(1, 5_000)))
    blocks, shares = (
        np.array_split(values, rng.integers(1, 9)),
        np.append(rng.random(3), [0, 0.5, 1]),
    )
    sample = [values[:100], values[:0], rng.choice(values, 100) + 3][seed % 3]

    def run(tally, merge):
        return reduce(merge, map(tally, blocks))

    at_ranks = partial(order_statistics, run, len(values), sample=sample)
    found = quantiles(at_ranks, len(values), shares)
    np.testing.assert_allclose(found, np.quantile(values, shares), rtol=1e-12)


@pytest.mark.parametrize("period", [1, 2, 7, 10, 24, 200, 1024])
def test_lots_do_not_follow_a_period_in_the_rows(period):
    counts = np.bincount(dealt(np.arange(100_000) * period, 200, seed=period))
    assert 140 < np.sum((counts - 500) ** 2 / 500) < 270  # chi-squared on 199 degrees of freedom
