"""Tables of Wald tests, the only kind that can use a robust covariance."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError
from featreport.formula.language.deparse import deparse_lines
from featreport.formula.language.terms import Term
from featreport.models.fit import Fit
from featreport.models.inference.hypotheses.validity import why_void
from featreport.models.inference.hypotheses.wald import (
    Rows,
    joint_p,
    nested_restrictions,
    restrictions_to,
    values_of,
    wald_statistic,
    zero_together,
)
from featreport.models.inference.robust.sandwich import Sandwich, with_sandwich
from featreport.models.inference.term_tests import AnovaTable, where
from featreport.models.printing.starred_tables import Column
from featreport.numerics.distributions import chi_squared_p, f_p, ratio

# A fit, combinations of its estimates, and how far those are from what the hypothesis says.
type Restriction = tuple[Fit, Rows, Floats]


def to_zero(fit: Fit, rows: Rows) -> Restriction:
    return fit, rows, values_of(fit, rows)


def wald_test_name(test: str | None, fit: Fit) -> str:
    """ "F" or "Chisq"; by default, the one that agrees with the coefficients' own tests."""
    if test is None:
        return "F" if fit.kind.has_exact_tests else "Chisq"
    if test not in ("F", "Chisq", "Wald"):
        raise FeatreportError(f'This is a Wald test, so test must be "F" or "Chisq"; got {test!r}.')
    return "F" if test == "F" else "Chisq"


def wald_columns(tests: Sequence[Restriction | None], name: str) -> dict[str, Column]:
    """The statistic and p-value of each row. None is a row with no test."""
    figures = np.full((len(tests), 3), np.nan)
    for row, test in enumerate(tests):
        if test and len(test[1]):
            fit, rows, gaps = test
            figures[row] = wald_statistic(fit.covariance, rows, gaps), len(rows), fit.df_residual
    statistic, df, left = figures.T
    is_tested = ~np.isnan(statistic)
    if name == "Chisq":
        p_values = chi_squared_p(statistic, df)
    else:
        statistic = ratio(statistic, df)
        p_values = f_p(statistic, df, left)
    return {name: where(is_tested, statistic), f"Pr(>{name})": where(is_tested, p_values)}


def wald_table(
    heading: Sequence[str],
    names: Sequence[str],
    columns: Mapping[str, Column],
    tests: Sequence[Restriction | None],
    model: Fit,
    may_cancel: bool = True,
) -> AnovaTable:
    """The table, with the p-values for its verdict if R's cannot be trusted.

    Unless `may_cancel`, any part of an infinite estimate voids a test. Type II gives such a part
    no weight, and so would pass over the very cells that differ most.
    """
    corrected = None
    if any(test and test[0].trusted_covariance is not test[0].covariance for test in tests):
        p_values = [
            joint_p(test[0].trusted_covariance, *test[1:]) if test else np.nan for test in tests
        ]
        corrected = where(np.array([bool(test and len(test[1])) for test in tests]), p_values)
    causes = [why_void(*test[:2], may_cancel) if test and len(test[1]) else "" for test in tests]
    if any(causes):
        [as_in_r] = (cells for name, cells in columns.items() if name.startswith("Pr("))
        pairs = zip(causes, corrected or as_in_r, strict=True)
        corrected = [np.nan if cause else p_value for cause, p_value in pairs]
    return AnovaTable(
        tuple(heading),
        tuple(names),
        columns,
        model,
        overdispersion=None if model.other_covariance else model.overdispersion,
        corrected=corrected,
        is_wald=True,
        withheld=next(filter(None, causes), ""),
    )


def shared_sandwich(fits: Sequence[Fit]) -> Sandwich | None:
    """The robust covariance that some of the fits have, if any."""
    chosen = {fit.covariance.recipe: fit.covariance.name for fit in fits if fit.covariance.recipe}
    if len(chosen) > 1:
        raise FeatreportError(
            f"The fits' standard errors differ ({'; '.join(chosen.values())}), so it is not clear "
            "which should test them. Give them the same with_vcov()."
        )
    return next(iter(chosen), None)


def nested_restriction(smaller: Fit, larger: Fit, sandwich: Sandwich) -> Restriction:
    if larger.covariance.recipe != sandwich:
        larger = with_sandwich(larger, sandwich)
    return to_zero(larger, nested_restrictions(smaller, larger))


def between_fits(fits: Sequence[Fit], sandwich: Sandwich, test: str | None) -> AnovaTable:
    """As `lmtest::waldtest`: each pair is tested with the larger model's covariance."""
    pairs = [sorted(pair, key=lambda fit: fit.rank) for pair in pairwise(fits)]
    tests = [nested_restriction(smaller, larger, sandwich) for smaller, larger in pairs]
    largest = max((test[0] for test in tests), key=lambda fit: fit.rank)
    left = np.array([fit.df_residual for fit in fits])
    columns = {
        "Res.Df": where(True, left),
        "Df": [None, *where(True, -np.diff(left))],
        **wald_columns([None, *tests], wald_test_name(test, largest)),
    }
    heading = ["Wald test", ""]
    for number, fit in enumerate(fits, 1):
        heading.append(f"Model {number}: " + "\n".join(deparse_lines(fit.frame.terms.tree)))
    names = [str(number + 1) for number in range(len(fits))]
    return wald_table(heading, names, columns, [None, *tests], largest).with_warning()


def without_columns(fit: Fit, is_dropped: np.ndarray) -> Restriction:
    """The test that these columns can go. Aliased ones may step in for them."""
    if fit.rank == len(fit.estimates):
        return to_zero(fit, zero_together(fit, is_dropped))
    rest = np.flatnonzero(~is_dropped)
    kept = fit.kind.submodels(fit.response, fit.design.stored, fit).estimate(rest).solution.kept
    return to_zero(fit, restrictions_to(fit, fit.design.stored[:, rest[kept]]))


def without_term(fit: Fit, term: Term) -> Restriction:
    keys = [each.key for each in fit.frame.terms.terms]
    return without_columns(fit, fit.design.assign == keys.index(term.key) + 1)


def single_terms(
    change: str, fit: Fit, by_term: Mapping[str, Restriction], test: str
) -> AnovaTable:
    """`change` is "deletions" or "additions"."""
    tests = list(by_term.values())
    columns = {
        "Df": where(True, [len(rows) for _, rows, _ in tests]),
        **wald_columns(tests, wald_test_name(test, fit)),
    }
    heading = (f"Single term {change} (Wald tests)", "", "Model:")
    lines = (*heading, *deparse_lines(fit.frame.terms.tree))
    return wald_table(lines, list(by_term), columns, tests, fit).with_warning()
