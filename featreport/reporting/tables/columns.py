"""A model's figures, ready to be laid out. Each equation of a model is a column."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from featreport.core.errors import FeatreportError
from featreport.models.broom import is_logarithmic
from featreport.models.coefficients import Coefficients, coefficients_of
from featreport.models.criteria import fit_information
from featreport.models.fit import Fit
from featreport.models.frequencies import count_of_cases
from featreport.models.univariable import Univariable
from featreport.reporting.tables.rows import (
    INTERCEPT,
    Row,
    compares_conditions,
    heading_of,
    rows_of,
)

type Model = Fit | Univariable
_MOST_PROFILING = 1e10  # multiply-adds, which take a second or two


@dataclass(frozen=True)
class Entry:
    """On the scale of the linear predictor. A baseline has no figures."""

    row: Row
    estimate: float = np.nan
    std_error: float = np.nan
    statistic: float = np.nan
    p_value: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    compares: bool = True
    is_estimable: bool = True  # unless a factor absorbs it, or a term that it is tied to


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    response: str  # as the reader sees it
    tables: tuple[Coefficients, ...]  # several if they are crude
    entries: tuple[Entry, ...]
    figures: dict[str, float]
    is_crude: bool

    @property
    def fits(self) -> list[Fit]:
        return [table.fit for table in self.tables]

    @property
    def is_profiled(self) -> bool:
        return any(table.is_profiled for table in self.tables)

    @property
    def fit(self) -> Fit:
        return self.tables[0].fit

    @property
    def ratio_name(self) -> str | None:
        """What its exponentiated coefficients are, if they are ratios."""
        if not is_logarithmic(self.fit):
            return None
        name = self.fit.family.ratio_name or "ratio of geometric means"
        response = self.fit.response
        is_risk = name == "rate ratio" and response.offset is None and response.is_binary
        return "risk ratio" if is_risk else name


def columns_of(
    models: Sequence[tuple[str, Model]],
    labels: Mapping[str, str],
    level: float,
    intervals: str | None,
    whole: bool = False,
    corrected: bool = True,
) -> list[Column]:
    """`whole` gives an entry to every level of every factor, however many."""
    parts = tables_of([model for _, model in models], level, intervals, corrected)
    return [
        column
        for (name, model), tables in zip(models, parts, strict=True)
        for column in _columns(name, isinstance(model, Univariable), tables, labels, whole)
    ]


def tables_of(
    models: Sequence[Model], level: float, intervals: str | None, corrected: bool = True
) -> list[list[Coefficients]]:
    """By default intervals are those of `tidy`, unless profiling them all would take too long."""
    parts = [_wald_tables(model, level, intervals, corrected) for model in models]
    if intervals is None:
        work = sum(_profiling_work(t.fit) for tables in parts for t in tables if t.can_profile)
        intervals = "profile" if work <= _MOST_PROFILING else "wald"
    return [_profiled(tables) for tables in parts] if intervals == "profile" else parts


def _wald_tables(
    model: Model, level: float, intervals: str | None, corrected: bool
) -> list[Coefficients]:
    # A profile cannot allow for overdispersion. Nor is it shown by what a crude model leaves to
    # the other terms.
    is_sound = isinstance(model, Univariable) and not model.adjusted.overdispersion
    keeps_dispersion = is_sound or intervals == "profile"
    tables = []
    for fit in [model] if isinstance(model, Fit) else model.fits.values():
        is_own = keeps_dispersion and not fit.other_covariance
        table = coefficients_of(fit, level, corrected=corrected and not is_own)
        tables.append(table.untested() if fit.was_searched else table)
    return tables


def _profiling_work(fit: Fit) -> float:
    return 30 * fit.rank * (len(fit.frame) * (fit.rank**2 + 150) + 1e6)


def _profiled(tables: list[Coefficients]) -> list[Coefficients]:
    with suppress(FeatreportError):  # a fit that had not converged
        return [table.profiled() if table.can_profile else table for table in tables]
    return tables


def _columns(
    name: str, is_crude: bool, tables: list[Coefficients], labels: Mapping[str, str], whole: bool
) -> Iterator[Column]:
    first = tables[0].fit
    labels = first.frame.data.variable_labels | dict(labels)
    response = heading_of(first.frame.terms.left, first.frame.terms.response, labels)
    figures = {"nobs": float(first.nobs)} if is_crude else fit_figures(first)
    if first.kind.estimates_shape:  # each model's deviance is then on a scale of its own
        figures = {k: value for k, value in figures.items() if k not in ("deviance", "r_squared")}
    if cases := count_of_cases(first.frame, first.response):
        figures = {"cases": float(cases)} | figures
    for equation in range(first.response.equations):
        entries = (
            entry
            for table in tables
            for entry in _entries(table, equation, labels, whole)
            if not (is_crude and entry.row.term == INTERCEPT)
        )
        title = name
        if first.response.equations > 1:
            title = ": ".join(filter(None, (name, first.classes[equation + 1])))
        own = {} if equation else figures
        yield Column(title, response, tuple(tables), tuple(entries), own, is_crude)


def _entries(
    table: Coefficients, equation: int, labels: Mapping[str, str], whole: bool
) -> Iterator[Entry]:
    fit = table.fit
    compares, is_lost = (
        compares_conditions(fit),
        fit.aliasing.is_absorbed | fit.aliasing.is_arbitrary,
    )
    for row in rows_of(fit, labels, whole):
        if row.column is None:
            yield Entry(row)
            continue
        at = equation * len(compares) + row.column
        yield Entry(
            row,
            table.estimate[at],
            table.std_error[at],
            table.statistic[at],
            table.p_value[at],
            table.conf_low[at],
            table.conf_high[at],
            bool(compares[row.column]),
            not is_lost[row.column],
        )


def fit_figures(fit: Fit) -> dict[str, float]:
    """The figures of the whole model that suit its family."""
    summary, family = fit.summary(), fit.family
    figures = {"nobs": fit.nobs, "r_squared": summary.r_squared, **fit.kind.figures(summary)}
    if family.has_likelihood:
        figures |= {name: fit_information(name, fit) for name in ("aic", "bic")}
    return figures
