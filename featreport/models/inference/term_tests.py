"""What `anova`, `drop1` and `add1` share: their table, its verdict, and the score test."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import check_choice, listing, warn
from featreport.core.results import Result
from featreport.core.unloaded import Unloaded, needs_memory
from featreport.models.cautions import overdispersed, remedy
from featreport.models.fit import Fit
from featreport.models.inference.hypotheses.validity import INFINITE
from featreport.models.kinds.kind import Estimate
from featreport.models.many_levels import cautions_of_levels
from featreport.models.printing.printouts import printed_names
from featreport.models.printing.starred_tables import Column, print_tests
from featreport.numerics.distributions import f_p, ratio
from featreport.numerics.levels.matrix import Matrix
from featreport.numerics.levels.regression import regress


@dataclass(frozen=True, eq=False, repr=False)
class AnovaTable(Result):
    """The result of `anova`, `drop1` or `add1`. `str()` is R's print-out."""

    heading: tuple[str, ...]
    row_names: tuple[str, ...]
    columns: Mapping[str, Column]
    model: Fit  # the largest, or the one whose terms are tested
    is_sequential: bool = False
    # Where the counts are overdispersed: by how much, and each row's p-value allowing for that.
    overdispersion: float | None = None
    corrected: Column | None = None  # also where clusters are few
    is_wald: bool = False  # if so, the tests use the model's `covariance`
    type: int | None = None  # 2 or 3, as in car
    withheld: str = ""  # why some rows have no `corrected` p-value, unless it is few clusters
    meaning: str = ""  # what the rows test, where readers are apt to mistake it

    @property
    def table(self) -> pd.DataFrame:
        """The figures, under R's row and column names."""
        columns = dict(self.columns)  # pandas takes one matrix in half the time of its columns
        figures = np.array(list(columns.values()), float).T
        return pd.DataFrame(figures, list(self.row_names), list(columns), copy=False)

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences. It is empty if the table has no test and no AIC."""
        if self.model.was_searched and self._p_values is not None:
            return "These rows also chose the model's terms, so its tests are no evidence for them."
        lead = [*cautions_of_levels(self.model), self.meaning]
        if self.is_wald and self.model.has_diverged:
            void = "Some of the model's estimates are not finite, so its Wald tests mean nothing."
            return " ".join([void, *lead[:-1]])
        if self.corrected is not None:
            found = self._significant(self.corrected)
            opening = "Apart from those," if self.withheld else "Allowing for that,"
            if not self.withheld or not np.isnan(np.array(self.corrected, float)).all():
                found = f"{opening} {found[0].lower()}{found[1:]}"
            return " ".join(filter(None, [*lead, self._doubt, found, self._covariance]))
        if self._p_values is not None:
            found = self._significant(self._p_values)
            return " ".join(filter(None, [*lead, found, self._covariance]))
        if (values := self.table.get("AIC")) is None or values.isna().all():
            return ""
        verb = "Dropping" if "deletion" in self.heading[0] else "Adding"
        if (lowest := values.idxmin()) == self.row_names[0]:
            return f"{verb} any one term would not lower AIC. {self._covariance}".strip()
        return f"{verb} {lowest} lowers AIC most. {self._covariance}".strip()

    def allowing_for_dispersion(
        self, largest: Estimate, gain: Floats, df: Floats, quiet: bool = False
    ) -> Self:
        """Add the quasi family's F tests, and warn, if the counts are overdispersed.

        Parameters
        ----------
        largest : Estimate
            The model that measures the dispersion.
        gain, df : ndarray
            Each row's fall in deviance, and its degrees of freedom.
        quiet : bool, default False
            Whether to leave the warning to the caller.

        Returns
        -------
        AnovaTable
        """
        if not (scale := largest.response.kind.spread_of_counts(largest).excess):
            return self
        left = largest.response.df - largest.solution.rank
        p_values = f_p(np.maximum(ratio(gain, df * scale), 0), abs(df), left)
        corrected = where(abs(df) > 0, p_values)
        table = replace(self, overdispersion=scale, corrected=corrected)
        return table if quiet else table.with_warning()

    def with_warning(self) -> Self:
        """Warn with the verdict, if R's print-out would mislead.

        Returns
        -------
        AnovaTable
        """
        if self.overdispersion:
            warn(f"{self.verdict} {remedy(self.model)}")
        elif self.corrected is not None or self.meaning:
            warn(self.verdict)
        return self

    @property
    def _doubt(self) -> str:
        if self.overdispersion:
            lead = overdispersed(self.model.family, self.overdispersion)
            return f"{lead} {self.withheld}".strip()
        if self.withheld:
            return self.withheld
        return self.model.trusted_covariance.doubt or "Some estimates rest on few clusters."

    @property
    def _covariance(self) -> str:
        """For the verdict. R's print-out has R's figures."""
        return self._errors(self.model.covariance.trusted_name)

    def _errors(self, name: str) -> str:
        if not self.model.covariance.recipe:
            return ""
        if self.is_wald:
            return f"Standard errors are {name}."
        return "AIC takes no account of the robust covariance; the tests of drop1() and add1() do."

    @property
    def _p_values(self) -> Column | None:
        return next((cells for name, cells in self.columns.items() if name.startswith("Pr(")), None)

    def _significant(self, p_values: Column) -> str:
        pairs = zip(self.row_names, p_values, strict=True)
        tested = {name: p for name, p in pairs if p is not None and not np.isnan(p)}
        tested.pop("(Intercept)", None)
        if not tested:
            return "Nothing in this table can be tested."
        named = [
            f"model {name}" if name.isdigit() else name for name in tested if tested[name] < 0.05
        ]
        verdict = "No test is significant at the 5% level."
        if named:
            verdict = f"Significant at the 5% level: {listing(named)}."
        pairs = zip(self.row_names, p_values, strict=True)
        if self.is_wald and (unknown := [n for n, p in pairs if p is not None and np.isnan(p)]):
            cause = "Too little is left" if self.withheld else "The clusters are too few"
            if self.withheld == INFINITE and self.model.other_covariance:
                verdict += f" There is no test of {listing(unknown)}."
            elif self.withheld == INFINITE:
                verdict += f" A likelihood-ratio test would hold for {listing(unknown)}."
            else:
                verdict += f" {cause} to test {listing(unknown)}."
        terms = self.model.frame.terms.terms
        crossed = [t.label for t in terms if t.label in named and any(t.key > u.key for u in terms)]
        if self.type and crossed:
            verdict += (
                f" With {listing(crossed, 3)} among them, each part's effect depends on the rest: "
                "see it with emmeans(by=)."
            )
        if self.is_sequential:
            verdict += " Each term is tested after those above it, so their order matters."
        return verdict

    def __str__(self) -> str:
        lines = [*self.heading, *print_tests(printed_names(self.row_names), self.columns)]
        return "\n".join([*lines, *filter(None, [self._errors(self.model.covariance.name)])])

    def _record(self) -> dict[str, Any]:
        return {
            "title": next(filter(None, self.heading)).rstrip(":"),
            "verdict": self.verdict,
            "event": self.model.event,
            "overdispersion": self.overdispersion,
            "covariance": (self.is_wald and self.model.covariance.name) or None,
            "table": self.table.rename_axis("term"),
        }


def where(condition: Bools | bool, values: Iterable[float]) -> list[float | None]:
    """A column that is NA wherever the condition fails."""
    cells = list(values)
    pairs = zip(np.broadcast_to(condition, len(cells)), cells, strict=True)
    return [float(value) if keep else None for keep, value in pairs]


def check_test(test: str | None, fit: Fit, default: str) -> str:
    """ "F", "Chisq", "Rao" or "none"."""
    chosen = check_choice("test", default if test is None else test, fit.kind.tests)
    return "Chisq" if chosen == "LRT" else chosen


def warn_unless_converged(converged: Iterable[bool]) -> None:
    if not all(converged):
        warn("glm.fit: algorithm did not converge for one of the table's models")


def score_statistic(smaller: Estimate, larger: Matrix, intercept: bool) -> float:
    """Rao's statistic: what the larger model's columns explain of the smaller's residuals."""
    response = smaller.response
    if isinstance(larger, Unloaded):
        raise needs_memory("Rao's test", 'Use test="Chisq".')
    working = (response.y - smaller.mu) / response.family.slope(smaller.eta, smaller.mu)
    solution = regress(larger, working, smaller.working_weights, response.kind.rank_tolerance)
    effects = solution.effects[intercept:]
    return float(effects @ effects)
