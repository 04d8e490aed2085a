"""Type II and type III tables, as `car::Anova` gives them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import FeatreportError, check_choice, listing, spoken
from featreport.formula.design.coding import Coding
from featreport.formula.values import Factor, storage
from featreport.models.fit import Fit
from featreport.models.inference.covariance import Covariance, check_one_equation
from featreport.models.inference.hypotheses.wald import zero_columns, zero_together
from featreport.models.inference.hypotheses.wald_tables import (
    Restriction,
    to_zero,
    wald_columns,
    wald_table,
)
from featreport.models.inference.term_tests import AnovaTable, warn_unless_converged, where
from featreport.models.printing.starred_tables import Column
from featreport.numerics.distributions import chi_squared_p, f_p, ratio

# Each row's own columns, and those of the terms that are left out while it is tested.
type _Rows = dict[str, tuple[Bools, Bools]]


def anova_by_type(fit: Fit, type: int, test: str | None) -> AnovaTable:
    test, terms = _check_test(fit, test), fit.frame.terms
    if not terms.terms:
        raise FeatreportError("The model has no terms to test.")
    if not fit.df_residual and (fit.family.estimates_dispersion or test == "F"):
        raise FeatreportError("The model has a coefficient for every row, so it can test nothing.")
    if type == 3 and np.isnan(fit.estimates).any():
        raise FeatreportError(
            "Type III tests are undefined, since the model has aliased coefficients, as when some "
            "combination of levels has no rows. Use type=2."
        )
    assign, rows = fit.design.assign, {}
    if type == 3 and terms.intercept and (fit.kind.has_exact_tests or test == "Wald"):
        rows["(Intercept)"] = (assign == 0, assign < 0)
    for number, term in enumerate(terms.terms, 1):
        above = [n for n, other in enumerate(terms.terms, 1) if type == 2 and other.key > term.key]
        rows[term.label] = (assign == number, np.isin(assign, above))
    is_plain = fit.kind.has_exact_tests and test != "Wald"
    title = "Anova Table" if is_plain else "Analysis of Deviance Table"
    heading = (f"{title} (Type {'I' * type} tests)", "", f"Response: {terms.response}")
    if test == "Wald":
        table = _by_wald(fit, rows, heading)
    else:
        table = _by_refits(fit, rows, heading, test, type)
    return replace(table, type=type, meaning=_meaning(fit) if type == 3 else "").with_warning()


def _check_test(fit: Fit, test: str | None) -> str:
    """ "F", "LR" or "Wald"."""
    if fit.covariance.recipe:
        if test not in (None, "Wald", "F" if fit.kind.has_exact_tests else "Chisq"):
            raise FeatreportError(
                f"The fit's standard errors are {fit.covariance.name}, which only a Wald test can "
                f"use; got test={test!r}. Leave it out."
            )
        return "Wald"
    allowed = ("F",) if fit.kind.has_exact_tests else ("LR", "LRT", "Chisq", "Wald", "F")
    chosen = check_choice("test", allowed[0] if test is None else test, allowed)
    if chosen in ("Wald", "F"):
        check_one_equation(fit, f"test={chosen!r}")
        return chosen
    return "LR"


def _by_refits(fit: Fit, rows: _Rows, heading: tuple[str, ...], test: str, type: int) -> AnovaTable:
    held = fit.with_shape_held()  # as in car, every refit has this model's theta
    models = held.kind.submodels(held.response, fit.design.stored, held)
    whole = models.fit(np.arange(len(fit.design.assign)))
    pairs = [
        (
            models.fit(np.flatnonzero(~own & ~out)),
            models.fit(np.flatnonzero(~out)) if out.any() else whole,
        )
        for own, out in rows.values()
    ]
    warn_unless_converged(model.converged for pair in pairs for model in pair)
    df = np.array([larger.rank - smaller.rank for smaller, larger in pairs])
    gain = np.array([max(smaller.deviance - larger.deviance, 0) for smaller, larger in pairs])
    columns: dict[str, Column]
    if test == "LR":
        statistic = ratio(gain, fit.dispersion)
        columns = {
            "LR Chisq": where(df > 0, statistic),
            "Df": where(True, df),
            "Pr(>Chisq)": where(df > 0, chi_squared_p(statistic, df)),
        }
        table = AnovaTable(heading, tuple(rows), columns, fit)
        return table.allowing_for_dispersion(fit, gain, df, quiet=True)
    noise, name = float((fit.resid("pearson") ** 2).sum()), "F value"
    if not fit.kind.has_exact_tests:
        heading += ("Error estimate based on Pearson residuals ", "")
        name += "s" if type == 3 else ""  # car's spelling
    statistic = ratio(ratio(gain, df), noise / fit.df_residual)
    columns = {
        "Sum Sq": [*where(df > 0, gain), noise],
        "Df": where(True, [*df, fit.df_residual]),
        name: [*where(df > 0, statistic), None],
        "Pr(>F)": [*where(df > 0, f_p(statistic, df, fit.df_residual)), None],
    }
    return AnovaTable(heading, (*rows, "Residuals"), columns, fit)


def _by_wald(fit: Fit, rows: _Rows, heading: tuple[str, ...]) -> AnovaTable:
    def restrictions(covariance: Covariance) -> list[Restriction | None]:
        return [_given(fit, covariance, *row) for row in rows.values()]

    # Restrictions that were shaped by a covariance from few clusters would chase its noise.
    tests, steady = restrictions(fit.covariance), restrictions(Covariance(fit.solution, 1.0, 1))
    names, df = list(rows), [own[fit.solution.kept].sum() for own, _ in rows.values()]
    if fit.kind.has_exact_tests:
        names, df = [*names, "Residuals"], [*df, fit.df_residual]
        tests, steady = [*tests, None], [*steady, None]
    figures = wald_columns(tests, "F" if fit.kind.has_exact_tests else "Chisq")
    return wald_table(
        heading, names, {"Df": where(True, df), **figures}, steady, fit, may_cancel=False
    )


def _given(fit: Fit, covariance: Covariance, own: Bools, out: Bools) -> Restriction | None:
    """The term's coefficients, less what those of the terms left out predict of them."""
    if (own | out)[fit.solution.kept].sum() > covariance.most_tested:
        return None
    if not out[fit.solution.kept].any():
        return to_zero(fit, zero_together(fit, own))
    rows, others, middle = zero_columns(fit, own), zero_columns(fit, out), covariance.middle
    mine, theirs = fit.solution.whiten(rows), fit.solution.whiten(others)
    axes, triangle = np.linalg.qr(theirs.T)
    carried = axes * middle if isinstance(middle, float) else middle @ axes
    shares = np.linalg.lstsq(axes.T @ carried, (mine @ carried).T)[0]
    return to_zero(fit, rows - np.linalg.solve(triangle, shares).T @ others)


def _meaning(fit: Fit) -> str:
    """A type III test of part of an interaction holds the other parts at their columns' zero."""
    found = []
    fixes: dict[str, None] = {}
    for term in fit.frame.terms.terms:
        partners = {
            part.label: part
            for coding in fit.design.codings
            if {part.label for part in coding} > term.key
            for part in coding
            if part.label not in term.key
        }
        places = dict(place for part in partners.values() for place in _off_centre(fit, part))
        if places:
            found.append(f"{term.label} only where {spoken(list(places))}")
            fixes |= dict.fromkeys(places.values())
    if not found:
        return ""
    if len(found) > 4:
        found[4:] = [f"and {len(found) - 4:,} more likewise"]
    shown = "; ".join(found)
    return (
        f"With this coding, type III tests {shown}. For overall effects use type=2, or refit with "
        f"{listing(fixes, 4)}."
    )


def _off_centre(fit: Fit, part: Coding) -> Iterator[tuple[str, str]]:
    """Where the variable's columns are zero, unless that is its centre; and how to move it."""
    value = fit.frame.values[part.label]
    if isinstance(value, Factor) and part.contrast:
        columns: Floats = part.contrast.matrix(part.size)
        zeros = np.flatnonzero(~columns.any(axis=1))
        place = value.levels[zeros[0]] if zeros.size else "at its contrasts' zero"
        fix = f'"contr.sum" for {part.label}'
    else:
        columns, place, fix = storage(value), "0", f"{part.label} centred"
    if (abs(columns.mean(axis=0)) > 1e-3 * columns.std(axis=0)).any():
        yield f"{part.label} is {place}", fix
