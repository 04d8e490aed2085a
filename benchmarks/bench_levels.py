"""Factors with many levels, beside pyfixest and R's fixest, which report no level's estimate."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import Timing, correlated_data, print_timings, time_peer, time_python, time_r

import featreport as fr

_SLOPES = [f"x{j + 1}" for j in range(10)]
_RIGHT = " + ".join(_SLOPES)
_FIXEST = "library(fixest); setFixest_nthreads(0); setFixest_notes(FALSE)"


def measure() -> Iterator[Timing]:
    for family in ("gaussian", "poisson", "binomial"):  # so that no time includes an import
        list(_side_by_side("", {"g": 300, "h": 20}, family, rows=60_000))
    for levels in (300, 5_000, 100_000):
        yield from _side_by_side("lm", {"g": levels}, target=2)
    yield from _side_by_side("lm, clustered", {"g": 100_000}, cluster="g")
    yield from _side_by_side("lm", {"g": 100_000, "h": 20})
    yield from _side_by_side("lm", {"g": 100_000, "h": 1_000})
    yield from _side_by_side("Poisson glm", {"g": 5_000}, "poisson")
    yield from _side_by_side("Logistic glm", {"g": 5_000}, "binomial")


def _panel(factors: dict[str, int], family: str, rows: int) -> pd.DataFrame:
    """The factors are whole numbers, as IDs in a file are, and each shifts the first column."""
    data, random = correlated_data(rows, len(_SLOPES), family), np.random.default_rng(1)
    for name, levels in factors.items():
        data[name] = random.permutation(rows) % levels
        data["x1"] += random.normal(size=levels)[data[name]]
    return data


def _side_by_side(
    model: str,
    factors: dict[str, int],
    family: str = "gaussian",
    cluster: str | None = None,
    target: float | None = None,
    rows: int = 1_000_000,
) -> Iterator[Timing]:
    data, is_linear = _panel(factors, family, rows), family == "gaussian"
    work = f"{model}, {rows:,} x 10 and {' and '.join(f'{n:,}' for n in factors.values())} levels"
    formula = f"y ~ {_RIGHT} + " + " + ".join(f"factor({name})" for name in factors)
    absorbing = f"y ~ {_RIGHT} | {' + '.join(factors)}"

    def ours() -> pd.DataFrame:
        fit = fr.lm(formula, data) if is_linear else fr.glm(formula, data, family)
        return (fit.with_vcov(cluster=cluster) if cluster else fit).summary().coefficients

    our_seconds, table = time_python(ours, repeats=2)

    def check(theirs: object) -> None:
        # The peers iterate to a tolerance. Their clustered errors count no nested level as a
        # coefficient, where sandwich's do; and their glms' have a correction that R's lack.
        found, expected = table.loc[_SLOPES].to_numpy(), np.asarray(theirs)
        np.testing.assert_allclose(found[:, 0], expected[:, 0], atol=1e-6)
        nested = np.sqrt(1 - factors["g"] / rows) if cluster else 1
        np.testing.assert_allclose(
            found[:, 1] * nested, expected[:, 1], 1e-4 if is_linear else 1e-2
        )

    seconds, theirs = time_peer(
        "pyfixest_table",
        data,
        absorbing,
        family,
        cluster,
        repeats=2 if is_linear else 1,
        warm_up=_panel(dict.fromkeys(factors, 300), family, 60_000),
    )
    check(theirs)
    yield Timing(work, "pyfixest", seconds, our_seconds, target)
    call = f"feols({absorbing}, d" if is_linear else f"feglm({absorbing}, d, {family}"
    errors = f"~{cluster}" if cluster else '"iid"'
    seconds, theirs = time_r(
        f"coeftable({call}, vcov = {errors}))",
        data,
        answer="result[, 1:2]",
        setup=_FIXEST,
        repeats=2,
    )
    check(theirs)
    yield Timing(work, "R's fixest", seconds, our_seconds)


if __name__ == "__main__":
    print_timings(measure())
