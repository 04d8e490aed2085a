"""`univariable`: each term's crude estimate, to set beside its adjusted one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, listing, warn
from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.formula.language.syntax import names_in
from featreport.formula.language.terms import Term
from featreport.models.fit import Fit
from featreport.models.fitting import check_fit, fit_like
from featreport.models.printing.printouts import shown_columns


@dataclass(frozen=True, eq=False, repr=False)
class Univariable(Result):
    """The result of `univariable`: a model for each variable. Give it to `table` as one model."""

    adjusted: Fit
    _fits: Mapping[str, Fit]

    @property
    def fits(self) -> dict[str, Fit]:
        """Each model, by its terms."""
        return dict(self._fits)

    @property
    def table(self) -> pd.DataFrame:
        """The rows of each model's `tidy(conf_int=True)`, without the intercepts."""
        parts = (fit.tidy(conf_int=True)[fit.coefficient_terms > 0] for fit in self._fits.values())
        return pd.concat(parts, ignore_index=True)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Each model's warnings, after its terms."""
        return tuple(f"{name}: {text}" for name, fit in self._fits.items() for text in fit.warnings)

    def __str__(self) -> str:
        lead = f"Each variable by itself, on the model's {self.adjusted.nobs:,} rows."
        cautions = (f"Warning: {text}" for text in self.warnings)
        parts, omissions = [], []
        for fit in self._fits.values():
            shown, lines = shown_columns(fit, True)
            is_shown = np.isin(np.arange(len(fit.estimates)) % len(fit.design.columns), shown)
            parts.append(is_shown[fit.coefficient_terms > 0])
            omissions += lines
        table = Table.from_frame(self.table[np.concatenate(parts)])
        return "\n".join([lead, *cautions, "", str(table), *omissions])

    def _record(self) -> dict[str, Any]:
        return {"nobs": self.adjusted.nobs, "warnings": self.warnings, "table": self.table}


def univariable(fit: Fit) -> Univariable:
    """Fit each of a model's variables by itself, for a column of crude estimates.

    Every model keeps the fit's rows, family, weights, offset and covariance. Terms of one variable,
    such as `x + I(x^2)`, stay together. Interactions have no crude estimate.

    Parameters
    ----------
    fit : Fit
        The adjusted model.

    Returns
    -------
    Univariable
        Give it to `table` beside the fit.

    Examples
    --------
    >>> import featreport as fr
    >>> fit = fr.lm("mpg ~ wt + hp", fr.load_dataset("mtcars"))
    >>> fr.univariable(fit).table["estimate"].round(3).tolist()
    [-5.344, -0.068]
    """
    frame = check_fit(fit, "univariable").frame
    by_source: dict[frozenset[str], list[Term]] = {}
    for term in (term for term in frame.terms.terms if len(term.variables) == 1):
        source = frozenset(names_in(frame.terms.variables[term.variables[0]]))
        by_source.setdefault(source, []).append(term)
    if not by_source:
        raise FeatreportError(f"univariable() needs main effects, and {fit.formula} has none.")
    fits = {}
    for terms in by_source.values():
        name = " + ".join(term.label for term in terms)
        fits[name] = fit_like(fit, frame.with_terms(terms), quiet=True)
    if troubled := [name for name, each in fits.items() if each.warnings]:
        warn(
            f"The crude model of {listing(troubled)} is not sound: {fits[troubled[0]].warnings[-1]}"
        )
    return Univariable(fit, fits)
