"""The searches prune by deviance and rank, which these two kinds measure in their own ways."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import featreport as fr

TERMS = ("a", "b", "c", "d", "g", "h")


@pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")
@pytest.mark.parametrize("family", ["negbin", "multinomial"])
@pytest.mark.parametrize("seed", range(3))
def test_best_subsets_finds_what_fitting_them_all_finds(family, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(150, 4)) + rng.normal(size=(150, 1)), columns=[*"abcd"])
    data = data.assign(g=rng.choice([*"uvw"], 150), h=rng.choice([*"pqrs"], 150))
    columns = np.column_stack([data[[*"abcd"]], 3 * (data["g"] == "u")])
    scores = columns @ (rng.normal(size=(5, 4)) * (rng.random((5, 1)) < 0.6)) / 4
    if family == "negbin":
        data["y"] = rng.poisson(np.exp(1 + scores[:, 0]) * rng.gamma(2, 0.5, 150))
    else:
        data["y"] = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    fits = {
        terms: fr.glm("y ~ " + " + ".join(("1", *terms)), data, family)
        for size in range(len(TERMS) + 1)
        for terms in combinations(TERMS, size)
    }
    for name, criterion in (("aic", fr.AIC), ("bic", fr.BIC)):
        ranked = sorted(fits, key=lambda terms: criterion(fits[terms]))
        options = {"family": family, "criterion": name}
        assert tuple(fr.best_subsets("y ~ .", data, **options).selected) == ranked[0]
        leaders = fr.best_subsets("y ~ .", data, best_only=True, nbest=4, **options)
        assert list(leaders.table["terms"]) == ranked[:4]
