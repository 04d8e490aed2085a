"""The classic data sets that ship with the package."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd

from featreport.errors import FeatreportError, suggestion

_FOLDER = files("featreport.fixtures") / "data"


@cache
def _index() -> dict[str, Any]:
    return dict(json.loads((_FOLDER / "index.json").read_bytes()))


def list_datasets() -> list[str]:
    """The names that `load_dataset` takes."""
    return sorted(_index(), key=str.casefold)


def load_dataset(name: str) -> pd.DataFrame:
    """A bundled data set as R has it: the same row names, factor levels and NAs."""
    if name not in _index():
        hint = suggestion(str(name), _index()) or f" They are: {', '.join(list_datasets())}."
        raise FeatreportError(f"No bundled data set is named {name!r}.{hint}")
    entry = _index()[name]
    factors = {
        column: pd.CategoricalDtype(factor["levels"], factor["ordered"])
        for column, factor in dict(entry["factors"]).items()
    }
    with (_FOLDER / f"{name}.csv").open("rb") as file:
        return pd.read_csv(
            file,
            index_col=0 if entry["row_names"] else None,
            dtype=factors,
            keep_default_na=False,
            na_values=["NA"],
            float_precision="round_trip",
        )
