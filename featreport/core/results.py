"""What every result can do: print, give JSON, plot, and show itself in a notebook."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from featreport.core.pickles import CopiedWhole, with_version
lazy from featreport.reporting.document import notebook_html
lazy from featreport.reporting.plotting import plot_result


class Result(CopiedWhole):
    """Base of all results. Subclasses are `dataclass(frozen=True, eq=False, repr=False)`.

    They define `__str__` and `_record`, and hand out copies of their pandas objects.
    `plot` and `_repr_html_` are the only calls from a lower layer into `reporting`.
    """

    def __post_init__(self) -> None:
        # A frozen dataclass stops assignment, but not a change inside a dict that it holds.
        held = vars(self)
        held.update({name: frozendict(each) for name, each in held.items() if type(each) is dict})

    def _record(self) -> dict[str, Any]:
        """The content for JSON. It may hold pandas and NumPy objects and other results."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The result as plain lists, dicts, numbers and text. NA becomes None.

        Returns
        -------
        dict
        """
        return dict(_plain(self._record()))

    def to_json(self) -> str:
        """`to_dict()` as strict JSON. Infinities are the strings "Inf" and "-Inf".

        Returns
        -------
        str
        """
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False, allow_nan=False)

    def plot(self, kind: str | None = None) -> Figure:
        """One of the result's plots, as a matplotlib figure.

        Parameters
        ----------
        kind : str, optional
            The plot's name; the main plot by default. A wrong name gets a list of the right ones.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plot_result(self, kind)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def __repr__(self) -> str:
        return str(self)

    def _parts(self) -> list[object]:
        """What it is made of."""
        return [getattr(self, field.name) for field in fields(self)]  # type: ignore[arg-type]

    def _companions(self) -> list[object]:
        """What a pickle of it needs besides its fields."""
        return []

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return with_version(self._companions(), *super().__reduce_ex__(protocol))


def found_in[Part](held: object, *kinds: type[Part]) -> Iterator[Part]:
    """Everything of these kinds in some results, and in the results inside those."""
    if isinstance(held, kinds):
        yield held
    elif isinstance(held, Result):
        yield from found_in(held._parts(), *kinds)
    elif isinstance(held, list | tuple | Mapping):
        for item in held.values() if isinstance(held, Mapping) else held:
            yield from found_in(item, *kinds)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if math.isinf(value):
            return "Inf" if value > 0 else "-Inf"
        return None if math.isnan(value) else value
    if isinstance(value, str | int):
        return value
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, pd.DataFrame):
        rows = value if value.index.name is None else value.reset_index(allow_duplicates=True)
        return _plain(rows.to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return None if pd.isna(value) else str(value)
