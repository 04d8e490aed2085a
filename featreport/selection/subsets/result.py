"""What `best_subsets` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.glossary import statistic
from featreport.core.tables import format_statistic
from featreport.models.criteria import Scoring, uses_likelihood
from featreport.models.submodels import Submodels
from featreport.numerics.subsets.leaders import Units
from featreport.selection.result import names_of
from featreport.selection.searched import Searched
from featreport.selection.subsets.every_subset import every_subset


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BestSubsets(Searched):
    """The result of `best_subsets`.

    Attributes
    ----------
    best : int
        The winner's row of `table`.
    proven : bool
        False if the search was stopped early.
    """

    method: ClassVar[str] = "Best subsets"

    unit: str
    nbest: int
    max_size: int
    best_only: bool
    candidates: tuple[str, ...]  # every term or column, in the formula's order
    include: tuple[str, ...]  # those in every subset
    best: int
    proven: bool  # False if the search was stopped early
    space: tuple[Submodels, Units, Scoring]  # what was searched

    @property
    def selected(self) -> list[str]:
        return list(self._table["terms"].iloc[self.best])

    @property
    def which(self) -> pd.DataFrame:
        """For each row of `table`, whether it holds each candidate."""
        rows = map(frozenset, self._table["terms"])
        cells = [[label in held for label in self.candidates] for held in rows]
        return pd.DataFrame(cells, columns=list(self.candidates), dtype=bool)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each subset: size, terms, rss or deviance, coefficients, every criterion, and
        delta from the winner.

        They go by size and deviance, or best first if `best_only`. `weight` is a share of all
        subsets, listed or not, so it is absent if they are many.
        """
        if self._evidence is None:
            return self._table.copy()
        return self._table.assign(weight=np.exp(-self._table["delta"] / 2) / self._evidence)

    @cached_property
    def _evidence(self) -> float | None:
        """That of all the subsets together, where the winner's is 1."""
        models, units, scoring = self.space
        if not (self.proven and uses_likelihood(self.criterion)):
            return None
        lowest = float(self._table[self.criterion].iloc[self.best])
        optional = [label for label in self.candidates if label not in self.include]
        chosen = set(self.selected)
        left_out = [unit for unit, label in enumerate(optional) if label not in chosen]
        with models.threads():
            every = every_subset(models, units, left_out) if np.isfinite(lowest) else None
        if every is None or every.deviances.min() <= scoring.response.exact_deviance:
            return None
        values = scoring.score(self.criterion, every.deviances, every.ranks)
        return float(np.exp((lowest - values) / 2).sum())

    @property
    def verdict(self) -> str:
        table, label = self._table, statistic(self.criterion).in_sentence
        value = float(table[self.criterion].iloc[self.best])
        claim = (
            "The best subset" if self.proven else "The best subset found before the search stopped"
        )
        by = f"by {label} ({format_statistic(self.criterion, value)})"
        verdict = f"{self.dispersion_lead}{claim}, {by}, has {names_of(self.selected)}."
        rivals = (
            table.drop(index=self.best).dropna(subset="delta").sort_values("delta", kind="stable")
        )
        if rivals.empty:
            return verdict
        rival = rivals.iloc[0]
        # Only the best of each size is listed, so an unlisted subset may be closer still.
        among = "" if self.nbest > 1 or self.best_only else " of those listed"
        added = [term for term in rival["terms"] if term not in self.selected]
        dropped = [term for term in self.selected if term not in rival["terms"]]
        changes = (("adds", added), ("drops", dropped))
        change = " and ".join(f"{verb} {names_of(terms)}" for verb, terms in changes if terms)
        return verdict + self.margin(
            f"The runner-up{among}, which {change},", value, rival["delta"]
        )

    def _lead(self) -> str:
        found = "" if self.proven else ", of those found before the search stopped"
        lead = f"{self.method} by {statistic(self.criterion).label}{found}: {self.formula}"
        return f"{self.dispersion_lead.strip()}\n{lead}".strip()

    def _printed_table(self) -> pd.DataFrame:
        figures = ["size", self._table.columns[2], "adj_r_squared", "mallows_cp", "aic", "bic"]
        figures = [name for name in figures if name in self._table]
        shown = self._table[[*dict.fromkeys([*figures, self.criterion]), "terms"]]
        marks = ["*" if row == self.best else "" for row in shown.index]
        return shown.dropna(axis=1, how="all").set_axis(pd.Index(marks, name=""))

    def _record(self) -> dict[str, Any]:
        options = ("unit", "nbest", "max_size", "best_only", "include", "best", "proven")
        return super()._record() | {name: getattr(self, name) for name in (*options, "table")}
