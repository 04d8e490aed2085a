"""The split of rows into folds."""

from collections.abc import Sized
from numbers import Integral

import numpy as np
import pandas as pd

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError, check_integer, suggestion
from featreport.core.inputs import Folds, PerRow
from featreport.formula.design.arguments import per_row
from featreport.formula.design.frame import ModelFrame
from featreport.models.kinds.response import Response


def assign_folds(
    frame: ModelFrame, folds: Folds, seed: int, *, strata: Ints | None = None, repeat: int = 0
) -> Ints:
    """A fold from 0 for each row of the frame.

    `folds` is a number, "loo", a label for each row, or the name of a column of labels. A number
    deals the rows at random, each of the `strata` evenly; another `repeat` deals them anew.
    """
    seed = check_integer("seed", seed)
    if are_labels(folds):
        return fold_labels(frame, folds)[0]
    if isinstance(folds, str):
        return np.arange(len(frame))
    count = check_integer("folds", folds, 2)
    if count > len(frame):
        raise FeatreportError(f"folds is {count}, but there are only {len(frame):,} rows.")
    return deal(len(frame), count, np.random.default_rng([seed, repeat]), strata)


def plan_folds(
    frame: ModelFrame,
    response: Response,
    folds: Folds,
    repeats: int,
    groups: PerRow | None,
    seed: int,
) -> Ints:
    """A row of folds for each repeat. `groups` stay whole, or else classes stay in proportion."""
    repeats, seed = check_integer("repeats", repeats, 1, 1000), check_integer("seed", seed)
    if not isinstance(folds, Integral) and (repeats > 1 or groups is not None):
        raise FeatreportError("repeats and groups need random folds: give folds as a number.")
    if groups is None:
        strata = strata_of(response)
        plan = [assign_folds(frame, folds, seed, strata=strata, repeat=i) for i in range(repeats)]
        return np.array(plan)
    codes, names = fold_labels(frame, groups, "groups")
    if check_integer("folds", folds, 2) > len(names):
        raise FeatreportError(f"folds is {folds}, but there are only {len(names):,} groups.")
    streams = (np.random.default_rng([seed, repeat]) for repeat in range(repeats))
    return np.array([deal(len(names), folds, stream)[codes] for stream in streams])


def deal(rows: int, count: int, rng: np.random.Generator, strata: Ints | None = None) -> Ints:
    order = rng.permutation(rows)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    assigned = np.empty(rows, dtype=np.intp)
    assigned[order] = np.arange(rows) % count
    return assigned


def are_labels(folds: Folds) -> bool:
    """Whether `folds` gives or names a label for each row, rather than a number or "loo"."""
    return folds != "loo" if isinstance(folds, str) else isinstance(folds, Sized)


def fold_labels(frame: ModelFrame, given: Folds, argument: str = "folds") -> tuple[Ints, pd.Index]:
    """Each row's position among the user's labels, and those labels.

    There may be one for each row of the data, or for each row that the model uses.
    """
    if isinstance(given, str):
        if given not in frame.data:
            raise FeatreportError(
                f"{argument} names {given!r}, which is not a column of the data."
                + suggestion(given, (*frame.data.names, "loo"))
            )
        labels = frame.data.series(given).iloc[frame.rows]
    elif np.asarray(given, dtype=object).shape == (len(frame),) != (len(frame.data),):
        labels = pd.Series(given)
    else:
        labels = per_row(argument, given, frame.data).iloc[frame.rows]
    codes, names = pd.factorize(labels, sort=True)
    if codes.min() < 0:
        row = frame.row_name(int(codes.argmin()))
        raise FeatreportError(f"{argument} has no label for row {row}.")
    if len(names) < 2:
        raise FeatreportError(f"{argument} needs at least two different labels.")
    return codes, names


def strata_of(response: Response) -> Ints | None:
    """The classes that folds keep in proportion, if the response has any."""
    if response.classes:
        return np.asarray(response.y.argmax(axis=1))
    if not response.family.is_binomial:
        return None
    return (response.y > 0).astype(np.intp) + (response.y == 1)
