"""A test of linear hypotheses, as `car::linearHypothesis` gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError, listing, spoken, warn
from featreport.core.formatting import format_number
from featreport.core.tables import format_statistic
from featreport.formula.language.deparse import deparse_lines
from featreport.models.fit import Fit
from featreport.models.inference.covariance import Covariance, check_one_equation
from featreport.models.inference.hypotheses.equations import (
    read_equations,
    write_as_car,
    write_sum,
)
from featreport.models.inference.hypotheses.validity import INFINITE
from featreport.models.inference.hypotheses.wald import values_of, wald_statistic
from featreport.models.inference.hypotheses.wald_tables import (
    wald_columns,
    wald_table,
    wald_test_name,
)
from featreport.models.inference.robust.lone_rows import rest_on_lone_rows
from featreport.models.inference.separation import is_infinite
from featreport.models.inference.term_tests import AnovaTable
from featreport.models.printing.starred_tables import Column


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Hypothesis(AnovaTable):
    """The result of `Fit.hypothesis`. `str()` is R's print-out."""

    rows: Floats  # the multiple of each coefficient, in each equation
    values: Floats  # what the equations say that those sums are

    @property
    def estimates(self) -> pd.DataFrame:
        """Each equation's left side: term, null, estimate, std_error, conf_low and conf_high."""
        return self._estimates(self.model.covariance)

    @property
    def trusted_estimates(self) -> pd.DataFrame:
        """Likewise, allowing for overdispersed counts or few clusters where the verdict does."""
        table = self._estimates(self.model.trusted_covariance)
        table.loc[[is_infinite(self.model, row[None]) for row in self.rows], "std_error":] = np.nan
        table.loc[rest_on_lone_rows(self.model, self.rows), "std_error":] = np.nan
        table.loc[self._is_arbitrary, "estimate":] = np.nan
        return table

    @cached_property
    def _is_arbitrary(self) -> Bools:
        """For each equation, whether its left side depends on which columns R left out."""
        fit = self.model
        found = np.asarray(self.rows[:, fit.aliasing.is_arbitrary].any(axis=1))
        if found.any():
            found &= fit.response.inestimable(fit.design.stored, self.rows, fit.kind.rank_tolerance)
        return found

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        if not self._is_arbitrary.any():
            return super().verdict
        sides = spoken(list(self.estimates["term"][self._is_arbitrary]), 4)
        causes = " ".join(self.model.aliasing.sentences)
        return f"The data do not determine {sides}, so R's test means nothing. {causes}"

    def _estimates(self, covariance: Covariance) -> pd.DataFrame:
        found, reach = values_of(self.model, self.rows), covariance.reaches(self.rows, 0.95)
        return pd.DataFrame(
            {
                "term": [write_sum(row, self.model.design.columns) for row in self.rows],
                "null": self.values,
                "estimate": found,
                "std_error": np.sqrt(covariance.variances(self.rows)),
                "conf_low": found - reach,
                "conf_high": found + reach,
            }
        )

    def _significant(self, p_values: Column) -> str:
        sides = self.estimates
        pairs = zip(sides["term"], self.values, strict=True)
        claim = spoken([f"{term} = {format_number(value)}" for term, value in pairs], 4)
        if (p := p_values[1]) is None or np.isnan(p):
            if self.withheld == INFINITE:
                return f"So there is no test that {claim}."
            return f"The standard errors rest on too little to test that {claim}."
        shown = format_statistic("p_value", p)
        found = (
            f"The data {'reject' if p < 0.05 else 'do not reject'} the hypothesis that {claim}, "
            f"at the 5% level (p {'' if shown.startswith('<') else '= '}{shown})."
        )
        if len(sides) > 1:
            return found
        return f"{found} The estimate is {format_statistic('estimate', sides['estimate'][0])}."

    def _record(self) -> dict[str, Any]:
        as_in_r, shown = self.estimates, self.trusted_estimates
        corrected = None if shown.equals(as_in_r) else shown
        return super()._record() | {"estimates": as_in_r, "corrected": corrected}


def linear_hypothesis(
    fit: Fit, hypotheses: Sequence[str | Sequence[str]], test: str | None
) -> Hypothesis:
    check_one_equation(fit, "hypothesis()")
    name, names = wald_test_name(test, fit), fit.design.columns
    texts = [t for each in hypotheses for t in (each if isinstance(each, list | tuple) else [each])]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise FeatreportError('hypothesis() needs equations as text, such as "wt = hp".')
    system = np.array([row for text in texts for row in read_equations(str(text), names)]) + 0.0
    rows, values = system[:, :-1], system[:, -1]
    _check_testable(fit, rows)
    restriction = (fit, rows, values_of(fit, rows) - values)
    columns: dict[str, Column] = {"Res.Df": [fit.df_residual + len(rows), fit.df_residual]}
    if fit.kind.has_exact_tests and not fit.other_covariance:
        gain = wald_statistic(Covariance(fit.solution, 1.0, 1), *restriction[1:])
        columns |= {"RSS": [fit.deviance + gain, fit.deviance], "Df": [None, len(rows)]}
        columns["Sum of Sq"] = [None, gain]
    columns |= {"Df": [None, len(rows)], **wald_columns([None, restriction], name)}
    heading = [
        *("", "Linear hypothesis test:"),
        *(write_as_car(row, value, names) for row, value in zip(rows, values, strict=True)),
        *("", "Model 1: restricted model"),
        *("Model 2: " + "\n".join(deparse_lines(fit.frame.terms.tree)), ""),
        *(["Note: Coefficient covariance matrix supplied.", ""] if fit.other_covariance else []),
    ]
    table = wald_table(heading, ("1", "2"), columns, [None, restriction], fit)
    found = Hypothesis(**vars(table), rows=rows, values=values)
    if found._is_arbitrary.any():
        warn(found.verdict)
        return found
    return found.with_warning()


def _check_testable(fit: Fit, rows: Floats) -> None:
    if not rows.any(axis=1).all():
        raise FeatreportError("Each equation needs a coefficient that does not cancel out.")
    if (aliased := np.flatnonzero(rows.any(axis=0) & np.isnan(fit.estimates))).size:
        names = listing(fit.design.columns[column] for column in aliased)
        raise FeatreportError(f"Aliased coefficients have no estimate to test: {names}.")
    used = rows[:, rows.any(axis=0)]
    used = used / abs(used).max(axis=0)
    if np.linalg.matrix_rank(used / abs(used).max(axis=1)[:, None]) < len(rows):
        raise FeatreportError("One equation follows from the others, or contradicts them.")
    if np.isnan(fit.dispersion):
        raise FeatreportError("The model has a coefficient for every row, so it can test nothing.")
