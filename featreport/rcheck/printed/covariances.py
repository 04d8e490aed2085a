"""Which covariance is behind an output. `coeftest` does not say, so the usual ones are tried."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import pandas as pd

from featreport.core.errors import FeatreportError, silenced, spoken
from featreport.formula.values import Matrix, storage, take_rows
from featreport.models.fit import Fit
from featreport.models.inference.robust.sandwich import Sandwich, with_sandwich
from featreport.rcheck.printed.names import plain
from featreport.rcheck.printed.reading.calls import NAME
from featreport.rcheck.printed.reading.outputs import Output

_ALWAYS_PLAIN = ("summary", "print", "anova", "summary.aov", "drop1", "add1")
_MOST_LAG = 12
_MOST_CELLS = 200_000_000  # of all the tries together
_FEWEST_TRIES, _MOST_TRIES = 8, 150


def own_readings(fits: Sequence[Fit]) -> Iterator[tuple[Sequence[Fit], str]]:
    """The fits as they are, and with the count of clusters that R makes for the same call."""
    yield fits, ""
    fit, recipe = fits[0], fits[0].covariance.recipe
    if len(fits) == 1 and recipe and (unused := recipe.unused_levels(fit)):
        counting = replace(fit, other_covariance=recipe.of(fit, count_unused=True))
        yield [counting], f"where R counts the unused levels of {spoken(list(unused))} as clusters"


def covariance_readings(output: Output, fits: Sequence[Fit]) -> Iterator[tuple[Sequence[Fit], str]]:
    """The fits with each covariance that R may have used, and words for any but the usual."""
    plain_fits = [with_sandwich(fit, None) if fit.covariance.recipe else fit for fit in fits]
    if output.kind in _ALWAYS_PLAIN:
        yield plain_fits, ""
        return
    yield from own_readings(fits)
    (fit,) = fits
    if fit.covariance.recipe:
        yield plain_fits, ""
    if output.kind == "coeftest" or (output.command and output.command.function == "coefci"):
        for robust in with_usual_sandwiches(fit, output):
            for others, words in own_readings([robust]):
                yield others, ", ".join(filter(None, [vcov_call(robust.covariance.recipe), words]))


def with_usual_sandwiches(fit: Fit, output: Output) -> Iterator[Fit]:
    tries = min(max(_MOST_CELLS // (fit.design.matrix.size + 1), _FEWEST_TRIES), _MOST_TRIES)
    for sandwich in islice(_sandwiches(fit, output.command.text if output.command else ""), tries):
        try:
            with silenced():  # the user did not ask for this covariance
                robust = with_sandwich(fit, sandwich)
        except FeatreportError:
            continue
        yield robust


def _sandwiches(fit: Fit, command: str) -> Iterator[Sandwich]:
    """What R's command names comes first."""
    words, data = set(re.findall(NAME, command)), fit.frame.data
    named = tuple(name for name in data.names if plain(f"`{name}`") in words)
    if 0 < len(named) <= 2:
        yield from (Sandwich(kind, named) for kind in ("HC1", "HC0"))
    if lag := re.search(r"\blag *= *(\d{1,4})\b", command):
        yield from _newey_wests(fit, [int(lag[1])])
    yield from map(Sandwich, ("HC3", "HC1", "HC0", "HC2"))
    yield from _newey_wests(fit, [None])
    for name in data.names:
        if _could_cluster(fit, name):
            yield from (Sandwich(kind, (name,)) for kind in ("HC1", "HC0"))
    yield from _newey_wests(fit, range(1, _MOST_LAG + 1))


def _newey_wests(fit: Fit, lags: Sequence[int | None]) -> Iterator[Sandwich]:
    for lag, prewhite, adjust in product(lags, (True, False), (False, True)):
        if (lag or 0) <= fit.nobs - 3:
            yield Sandwich("NeweyWest", (), lag, prewhite, adjust)


def _could_cluster(fit: Fit, name: str) -> bool:
    try:
        value = take_rows(fit.frame.data[name], fit.frame.rows)
    except FeatreportError:
        return False
    return not isinstance(value, Matrix) and 1 < len(pd.unique(storage(value))) <= 0.75 * fit.nobs


def vcov_call(sandwich: Sandwich | None) -> str:
    """The call of a fit's method that gives it this covariance."""
    sandwich = sandwich or Sandwich("model")
    parts = [json.dumps(sandwich.type)]
    if names := sandwich.cluster:
        listed = json.dumps(names if len(names) > 1 else names[0], ensure_ascii=False)
        parts.append(f"cluster={listed}")
    usual = Sandwich(sandwich.type)
    for name in ("lag", "prewhite", "adjust", "order_by"):
        if (value := getattr(sandwich, name)) != getattr(usual, name):
            parts.append(f"{name}={value!r}")
    return f"with_vcov({', '.join(parts)})"
