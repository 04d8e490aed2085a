"""The classic data sets that ship with the package."""

import csv
import json
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from featreport.core.errors import FeatreportError, suggestion
from featreport.core.files import note_input

_FOLDER = files("featreport.fixtures") / "data"


@cache
def _index() -> dict[str, Any]:
    return dict(json.loads((_FOLDER / "index.json").read_bytes()))


def list_datasets() -> list[str]:
    """The names that `load_dataset` takes.

    Returns
    -------
    list of str
        In alphabetical order.

    Examples
    --------
    >>> "mtcars" in list_datasets()
    True
    """
    return sorted(_index(), key=str.casefold)


def load_dataset(name: str) -> pd.DataFrame:
    """A bundled data set as R has it: the same row names, factor levels and NAs.

    Parameters
    ----------
    name : str
        One of `list_datasets()`.

    Returns
    -------
    pandas.DataFrame
        A new copy, with R's factors as categoricals.

    Examples
    --------
    >>> load_dataset("mtcars").shape
    (32, 11)
    """
    if name not in _index():
        hint = suggestion(str(name), _index()) or f" They are: {', '.join(list_datasets())}."
        raise FeatreportError(f"No bundled data set is named {name!r}.{hint}")
    entry = _index()[name]
    factors = {
        column: pd.CategoricalDtype(factor["levels"], factor["ordered"])
        for column, factor in dict(entry["factors"]).items()
    }
    index = 0 if entry["row_names"] else None
    kinds: dict[Any, Any] = factors if index is None else {index: str, **factors}
    note_input(str(_FOLDER / f"{name}.csv"))
    with (_FOLDER / f"{name}.csv").open("rb") as file:
        table = pd.read_csv(
            file, index_col=index, dtype=kinds, keep_default_na=False, na_values=["NA"]
        )
    return table.rename_axis(None)


@cache
def _header(name: str) -> list[str]:
    with (_FOLDER / f"{name}.csv").open(encoding="utf-8") as file:
        return next(csv.reader(file))[_index()[name]["row_names"] :]


def name_in_r(table: pd.DataFrame) -> str | None:
    """How R gets this table, if it is a bundled one unchanged."""
    columns = list(table.columns)
    for name, entry in _index().items():
        if _header(name) == columns and entry["source"] in ("datasets", "MASS"):
            own = load_dataset(name)
            if own.equals(table.set_axis(own.index) if len(table) == len(own) else table):
                return f"{entry['source']}::{name}"
    return None
