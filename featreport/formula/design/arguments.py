"""The arguments beside a formula: weights, subset, offset, contrasts and functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice, suggestion
from featreport.core.inputs import Functions, PerRow
from featreport.formula.columns import Columns, read_column
from featreport.formula.contrasts import Contrast, resolve_contrast
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.deparse import quote_name
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Name, Node
from featreport.formula.language.terms import Terms
from featreport.formula.values import Factor, Logical, Matrix, Value, kind_of, numbers

# An R expression, or a value for each row of the data.
type RowArgument = Node | Value
# As the user gave them, or as an earlier frame holds them.
type GivenRows = PerRow | RowArgument
type GivenContrasts = Mapping[str, str | ArrayLike | Contrast]
_NO_ROWS = np.empty(0, np.intp)
NA_ACTIONS = ("omit", "exclude", "fail")


@dataclass(frozen=True, eq=False)
class FrameOptions:
    """The arguments in a form that later changes to the caller's objects cannot reach."""

    weights: RowArgument | None = None
    subset: RowArgument | None = None
    offset: RowArgument | None = None
    contrasts: Mapping[str, Contrast] = frozendict()
    functions: Functions = field(default_factory=dict)
    na_action: str = "omit"

    @classmethod
    def of(
        cls,
        data: Columns,
        weights: GivenRows | None,
        subset: GivenRows | None,
        offset: GivenRows | None,
        contrasts: GivenContrasts | None,
        functions: Functions | None,
        na_action: str = "omit",
    ) -> FrameOptions:
        for name, given in (("contrasts", contrasts), ("functions", functions)):
            if given is not None and not isinstance(given, Mapping):
                raise FeatreportError(f"{name} must be a dict by name; got {type(given).__name__}.")
        return cls(
            row_argument("weights", weights, data),
            row_argument("subset", subset, data),
            row_argument("offset", offset, data),
            {
                quote_name(name) if name in data else str(name): resolve_contrast(spec)
                for name, spec in (contrasts or {}).items()
            },
            dict(functions or {}),
            check_choice("na_action", _unprefixed(na_action), NA_ACTIONS),
        )

    def check_contrasts(self, terms: Terms, spare: Sequence[str]) -> None:
        for label in self.contrasts:
            if label not in terms.variables and label not in map(quote_name, spare):
                hint = suggestion(label, terms.variables)
                raise FeatreportError(f"contrasts names {label}, which the formula lacks.{hint}")


def _unprefixed(na_action: object) -> object:
    """R's own names, such as "na.exclude", serve too."""
    return na_action.removeprefix("na.") if isinstance(na_action, str) else na_action


def row_argument(name: str, given: GivenRows | None, data: Columns) -> RowArgument | None:
    if given is None or isinstance(given, Node | Logical):
        return given
    if isinstance(given, str):
        return Name(given) if given in data else parse(given, name)
    return read_column(per_row(name, given, data), name)


def per_row(name: str, given: Any, data: Columns) -> pd.Series:
    """A copy of the user's values in the order of the data. A Series is matched by its index."""
    index = data.index
    if isinstance(given, pd.Series) and not given.index.equals(index):
        if given.index.is_unique and index.isin(given.index).all():
            given = given.loc[index]
        elif not given.index.equals(pd.RangeIndex(len(index))):
            raise FeatreportError(
                f"The index of {name} does not match the data's. To go by position, pass an array."
            )
    if isinstance(given, list | tuple):
        given = pd.Series(given)  # NumPy refuses a ragged list in words of its own
    if np.ndim(given) != 1 or len(given) != len(index):
        got = f"{len(given):,} values" if np.ndim(given) == 1 else type(given).__name__
        raise FeatreportError(
            f"{name} needs a value for each of the data's {len(index):,} rows, or an R "
            f"expression as text; got {got}."
        )
    return pd.Series(given, copy=True)


def numeric_argument(name: str, given: RowArgument, evaluator: Evaluator) -> Floats:
    value = evaluator.variable(given) if isinstance(given, Node) else given
    if isinstance(value, Factor):
        value.settled()
    if isinstance(value, Factor) or (isinstance(value, Matrix) and len(value.names) > 1):
        raise FeatreportError(f"{name} must be numbers, not {kind_of(value)}.")
    return numbers(value)


def subset_rows(given: RowArgument, evaluator: Evaluator) -> tuple[Ints, Ints]:
    """The positions that a subset picks, and those where it is NA."""
    total = len(evaluator.columns)
    value = evaluator.evaluate(given) if isinstance(given, Node) else given
    if isinstance(value, Logical):
        if len(value.values) > total:
            raise FeatreportError(f"subset is longer than the data's {total:,} rows.")
        truth = np.tile(value.values, total // max(len(value.values), 1) + 1)[:total]
        return np.flatnonzero(truth == 1), np.flatnonzero(np.isnan(truth))
    if not isinstance(given, Node) or not isinstance(value, np.ndarray):
        raise FeatreportError(
            f"subset must be TRUE or FALSE for each row, or R's row numbers as text, such as "
            f'"1:20"; got {kind_of(value)}.'
        )
    if len(value) == total > 2 and np.isin(value, (0, 1)).all():
        raise given.error("R would read these 0s and 1s as row numbers. Compare them: x == 1.")
    if ((value >= 1) & (value <= total)).all():
        return value.astype(np.intp) - 1, _NO_ROWS
    if ((value <= -1) & (value >= -total)).all():
        return np.setdiff1d(np.arange(total), -value.astype(np.intp) - 1), _NO_ROWS
    raise given.error(f"Row numbers run from 1 to {total:,}; make all negative to leave rows out.")
