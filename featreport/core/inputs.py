"""The types of what users pass, each named once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import pandas as pd
from numpy.typing import ArrayLike


class ArrowTable(Protocol):
    """A Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyTable(Protocol):
    """A `scan`, Dask DataFrame, Polars LazyFrame or DuckDB relation; or an Arrow dataset."""

    @property
    def columns(self) -> Any: ...


# Numbers, text, dates or categories: a value for each row.
type Column = ArrayLike | Sequence[object]
type Data = pd.DataFrame | Mapping[str, Column] | ArrowTable | LazyTable
# `weights`, `subset`, `offset` or `groups`: a column's name, an R expression, or the values.
type PerRow = str | Column
# A number of folds, "loo", or each row's fold.
type Folds = int | str | Column
# By factor: a name such as "contr.sum", or a matrix with a row for each level.
type Contrasts = Mapping[str, str | ArrayLike]
# By name: more functions that a formula may call.
type Functions = Mapping[str, Callable[..., Any]]
# A formula's right side, or a list of terms.
type TermList = str | Sequence[str]
