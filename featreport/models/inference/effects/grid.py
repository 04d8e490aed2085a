"""The reference grid of marginal means: every factor at each level, and numbers at their means."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, listing, suggestion
from featreport.formula.columns import read_column
from featreport.formula.design.frame import ModelFrame
from featreport.formula.values import Dates, as_factor, storage
from featreport.models.frequencies import mean_over
from featreport.models.inference.effects.variables import Variables
from featreport.numerics.levels.matrix import column_totals, with_column

_MOST_CELLS = 50_000_000
_CELLS_AT_ONCE = 2**22


class Axis(NamedTuple):
    """The values that one variable takes in the grid."""

    labels: tuple[str | float, ...]
    values: pd.Series
    is_mean: bool = False


def axis_of(variables: Variables, name: str, chosen: object, counts: Floats | None) -> Axis:
    """In a mean, each row counts as `counts` cases."""
    is_number = variables.is_number(name)
    if chosen is not None:
        is_list = isinstance(chosen, Iterable) and not isinstance(chosen, str)
        chosen = pd.Series(list(chosen) if is_list else [chosen]).drop_duplicates()  # type: ignore[call-overload]
        if chosen.empty or chosen.isna().any():
            raise FeatreportError(f"at needs one or more values for {name}, none of them missing.")
    if is_number and not variables.is_category(name):
        if chosen is not None:
            return _of_numbers(variables, name, _read_numbers(variables, name, chosen))
        numbers = variables.numbers(name)
        distinct = np.unique(numbers[~np.isnan(numbers)])
        if len(distinct) > 2 and name not in variables.in_factors:  # an indicator keeps both
            mean = np.array([mean_over(numbers, counts)])
            return _of_numbers(variables, name, mean)._replace(is_mean=True)
        return _of_numbers(variables, name, distinct)
    levels, rows = variables.levels(name)
    if chosen is not None:
        wanted = list(map(str, as_factor(read_column(chosen, "at")).strings()))
        if unknown := [level for level in wanted if level not in levels]:
            raise FeatreportError(
                f"at gives {name} the level {unknown[0]!r}, which the fit never saw."
                f"{suggestion(unknown[0], levels)} Its levels are {listing(map(repr, levels))}."
            )
        levels, rows = wanted, rows[[levels.index(level) for level in wanted]]
    values = variables.rows[name].iloc[rows]
    is_plain = isinstance(variables.fit.frame.data[name], np.ndarray)
    return Axis(tuple(variables.numbers(name)[rows].tolist() if is_plain else levels), values)


def _read_numbers(variables: Variables, name: str, chosen: pd.Series) -> Floats:
    if isinstance(own := variables.fit.frame.data[name], Dates):
        moments = pd.to_datetime(chosen.astype(str), errors="coerce")
        if moments.isna().any():
            raise FeatreportError(f"at needs dates for {name}; got {chosen.tolist()!r}.")
        dates = read_column(moments, "at")
        assert isinstance(dates, Dates)
        return storage(dates) * dates.unit / own.unit
    if not all(isinstance(each, Real) and math.isfinite(each) for each in chosen.tolist()):
        raise FeatreportError(f"at needs finite numbers for {name}; got {chosen.tolist()!r}.")
    return np.asarray(chosen, float)


def _of_numbers(variables: Variables, name: str, numbers: Floats) -> Axis:
    values = variables.column(name, numbers)
    return Axis(tuple(map(str, values) if values.dtype.kind == "M" else numbers.tolist()), values)


def crossed(axes: Mapping[str, Axis], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Each variable's position in every combination. The first varies fastest."""
    sizes = [len(axes[name].labels) for name in names]
    strides, cells = np.cumprod([1, *sizes]), np.arange(math.prod(sizes))
    return {name: cells // strides[i] % sizes[i] for i, name in enumerate(names)}


def averaged_design(
    variables: Variables, axes: Mapping[str, Axis], shown: Sequence[str], cases: Floats | None
) -> tuple[Floats, Floats]:
    """The design and offset for each combination of `shown`, averaged over the other variables.

    Variables that share no term are averaged apart, so many factors never make one vast grid.
    """
    others = {name for name, axis in axes.items() if name not in shown and len(axis.labels) > 1}
    groups: list[set[str]] = []
    for names in (*variables.of_terms, *variables.of_offsets):
        if linked := others.intersection(names):
            linked = linked.union(*(group for group in groups if group & linked))
            groups = [*(group for group in groups if not group & linked), linked]

    grids = [[*shown, *sorted(group)] for group in (set(), *groups)]
    counts = [math.prod(len(axes[name].labels) for name in names) for names in grids]
    design = variables.fit.design
    width = int((~design.is_coded).sum()) + len(axes)
    for names, count in zip(grids, counts, strict=True):
        if max(count * width, counts[0] * len(design.columns)) > _MOST_CELLS:
            raise FeatreportError(
                f"{listing(names)} make {count:,} combinations, too many to average over. "
                "Choose some of their values with at=."
            )

    def means(part: slice) -> list[Floats]:
        """Several grids are coded as one table, since each table has a cost for every column."""
        ends = np.cumsum(counts[part])
        places = {name: np.zeros(ends[-1], int) for name in axes}
        for names, count, end in zip(grids[part], counts[part], ends, strict=True):
            for name, place in crossed(axes, names).items():
                places[name][end - count : end] = place
        columns = {name: axis.values.array[places[name]] for name, axis in axes.items()}
        found = variables.new_rows(pd.DataFrame(columns, range(ends[-1])))
        offset = np.zeros(len(found.stored)) if found.offset is None else found.offset
        # Each row goes to the mean for its grid and its combination of `shown`.
        cells = np.concatenate(
            [np.arange(n) % counts[0] + at * counts[0] for at, n in enumerate(counts[part])]
        )
        if (
            not found.complete.all()
            or not np.isfinite(
                sums := column_totals(with_column(found.stored, offset), cells)
            ).all()
        ):
            raise FeatreportError(
                "Some term of the model has no finite value on the grid. Choose others with at=."
            )
        return np.split(sums / np.bincount(cells)[:, None], len(ends))

    step = max(1, _CELLS_AT_ONCE // (max(counts) * max(width, 1)))
    base, *averaged = (m for at in range(0, len(grids), step) for m in means(slice(at, at + step)))
    both = base + sum(each - base for each in averaged)
    held = 0 if variables.follows_offset else mean_given_offset(variables.fit.frame, cases)
    return both[:, :-1], both[:, -1] + held


def mean_given_offset(frame: ModelFrame, counts: Floats | None) -> float:
    """As in emmeans, an `offset` argument stays at its mean."""
    if frame.options.offset is None or frame.offset is None:
        return 0.0
    in_formula = sum(storage(frame.values[label]) for label in frame.terms.offsets)
    return mean_over(frame.offset - in_formula, counts)
