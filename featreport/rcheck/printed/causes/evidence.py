"""What R's output says of its model, beside the fit that is being tried."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtr

from featreport.core.errors import FeatreportError
from featreport.formula.language.terms import Terms
from featreport.formula.values import Value
from featreport.models.fit import Fit
from featreport.rcheck.printed.counterparts import coefficient_names
from featreport.rcheck.printed.names import (
    cut_short,
    pair_names,
    parts_of,
    plain,
    read_terms,
    stand_ins,
    variable_of,
)
from featreport.rcheck.printed.reading.calls import RCall
from featreport.rcheck.printed.reading.outputs import Figure, Output
from featreport.rcheck.printed.refitting import arguments_of, on_our_columns

_MOST_ROWS = 100_000  # whose count a p-value can show


@dataclass(frozen=True)
class Evidence:
    fit: Fit
    call: RCall | None
    outputs: Sequence[Output]  # the most telling first

    @property
    def main(self) -> Output:
        return self.outputs[0]

    @cached_property
    def terms(self) -> Terms | None:
        return read_terms(self.call.formula, self.fit) if self.call else None

    @cached_property
    def formula(self) -> str | None:
        """R's, on the columns of our data."""
        if not (self.call and self.call.formula):
            return None
        return on_our_columns(self.call.formula, self.fit.frame.data, self.call.made)

    @property
    def stand_ins(self) -> list[tuple[str, str]]:
        """Each variable of R's that is unknown, with ours in its place."""
        terms = read_terms(self.formula, self.fit)
        return list(stand_ins(terms, self.fit).items()) if terms else []

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """Those that R's call shows, or the family that its tables name."""
        if self.call:
            return arguments_of(self.call, self.fit.frame.data)
        for output in self.outputs:
            if named := re.search(r"Model: (\S+), link: (\S+)", output.heading):
                return {"family": named[1], "link": named[2]}
        return {}

    @cached_property
    def rows(self) -> int | None:
        """How many R used."""
        intercept = (self.terms or self.fit.frame.terms).intercept
        estimates = self.main.columns.get("estimate", ())
        rank = sum(math.isfinite(figure.value) for figure in estimates)
        counts = [
            count
            for output in self.outputs
            for count in (
                output.value("df_null") + intercept,
                output.value("df_residual") + rank if output is self.main else math.nan,
                output.value("Resid. Df", "NULL") + intercept,
                output.value("nobs"),
            )
        ]
        counts += [
            sum(figure.value for figure in output.columns.get("Df", ())) + intercept
            for output in self.outputs
            if output.kind in ("anova", "summary.aov") and "Residuals" in output.rows
        ]
        counts.append(_df_of_tests(self.main) + rank)
        return next((int(count) for count in counts if math.isfinite(count)), None)

    @cached_property
    def suffixes(self) -> dict[str, list[str]]:
        """For each of our variables, what follows it in R's names of coefficients."""
        ours = self.fit.frame.terms.predictors
        labels = [*ours, *(self.terms.predictors if self.terms else ())]
        rows: Sequence[str] = self.main.terms if self.main.has_coefficients else ()
        rows = () if any(map(cut_short, rows)) else rows
        found: dict[str, list[str]] = {}
        for part in dict.fromkeys(part for row in rows for part in parts_of(row)):
            if (label := variable_of(part, labels)) in ours:
                found.setdefault(label, []).append(part.removeprefix(plain(label)))
        if self.fit.classes:
            found[self.fit.frame.terms.response] = self.main.classes
        # Beside `age`, `age2` is another variable.
        return {label: [""] if "" in each else each for label, each in found.items()}

    @cached_property
    def _names(self) -> dict[str, str]:
        paired = pair_names(self.main.rows, coefficient_names(self.fit), self.fit)
        return {ours: theirs for theirs, ours in paired.items()}

    def pair(self, column: str, name: str) -> tuple[Figure, float] | None:
        """R's estimate or standard error of one of our coefficients, and ours."""
        figures = self.main.columns.get(column, ())
        theirs = next((each for each in figures if each.row == self._names.get(name)), None)
        if theirs is None:
            return None
        values = self.fit.estimates if column == "estimate" else self.fit.standard_errors
        ours = float(np.ravel(values)[coefficient_names(self.fit).index(name)])
        usable = all(math.isfinite(value) and value for value in (theirs.value, ours))
        return (theirs, ours) if usable else None

    def columns(self) -> Iterator[tuple[str, Value]]:
        """Those of the data that can be read, the model's own first."""
        data, used = self.fit.frame.data, self.fit.frame.terms.variables
        for name in sorted(data.names, key=lambda name: name not in used):
            try:
                if name:
                    yield name, data[name]
            except FeatreportError:
                continue


def _df_of_tests(output: Output) -> float:
    """A CSV file has no count of rows, but the many digits of its t tests give one away."""
    pairs = zip(*(output.columns.get(name, ()) for name in ("statistic", "p_value")), strict=False)
    df = np.arange(1.0, _MOST_ROWS)
    for statistic, p_value in pairs:
        if min(statistic.digits, p_value.digits) > 12 and 0 < p_value.value < 0.5:
            gaps = abs(2 * stdtr(df, -abs(statistic.value)) / p_value.value - 1)
            return float(df[gaps < 1e-11][0]) if (gaps < 1e-11).sum() == 1 else math.nan
    return math.nan
