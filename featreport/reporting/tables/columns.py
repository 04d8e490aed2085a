"""A model's figures, ready to be laid out. Each equation of a model is a column."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, silenced
from featreport.models.broom import is_logarithmic
from featreport.models.cautions import trusted_tests
from featreport.models.criteria import fit_information
from featreport.models.fit import Fit
from featreport.models.frequencies import count_of_cases
from featreport.models.univariable import Univariable
from featreport.reporting.tables.rows import INTERCEPT, Row, compares_conditions, rows_of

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
    corrected_p: float = np.nan
    compares: bool = True


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    fits: tuple[Fit, ...]  # with the covariance that is shown; several if they are crude
    entries: tuple[Entry, ...]
    figures: dict[str, float]
    is_profiled: bool
    is_crude: bool

    @property
    def fit(self) -> Fit:
        return self.fits[0]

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
) -> list[Column]:
    """By default intervals are those of `tidy`, unless profiling them all would take too long.

    `whole` gives an entry to every level of every factor, however many.
    """
    parts = [_fits_of(model) if intervals == "profile" else _trusted(model) for _, model in models]
    if intervals is None:
        work = sum(_profiling_work(fit) for fits in parts for fit in fits if _can_profile(fit))
        intervals = "profile" if work <= _MOST_PROFILING else "wald"
    return [
        column
        for (name, model), fits in zip(models, parts, strict=True)
        for column in _columns(name, model, fits, labels, level, intervals == "profile", whole)
    ]


def _fits_of(model: Model) -> list[Fit]:
    return [model] if isinstance(model, Fit) else list(model.fits.values())


def _trusted(model: Model) -> list[Fit]:
    """What a crude model leaves to the other terms is no sign of overdispersion."""
    is_sound = isinstance(model, Univariable) and not model.adjusted.overdispersion
    return [fit if is_sound else fit.allowing_for_dispersion() for fit in _fits_of(model)]


def _can_profile(fit: Fit) -> bool:
    return fit.kind.profiles_intervals and not (
        fit.other_covariance or fit.was_searched or fit.frame.is_scanned
    )


def _profiling_work(fit: Fit) -> float:
    return 30 * fit.rank * (len(fit.frame) * (fit.rank**2 + 150) + 1e6)


def _intervals(fits: list[Fit], level: float, profile: bool) -> tuple[list[Floats], bool]:
    def wald(fit: Fit) -> Floats:
        return fit.covariance.intervals(fit.estimates, level)

    if profile and any(map(_can_profile, fits)):
        try:
            with silenced():
                ends = [
                    fit.confint(level).to_numpy() if _can_profile(fit) else wald(fit)
                    for fit in fits
                ]
            return ends, True
        except FeatreportError:  # a fit that had not converged
            pass
    return list(map(wald, fits)), False


def _columns(
    name: str,
    model: Model,
    fits: list[Fit],
    labels: Mapping[str, str],
    level: float,
    profile: bool,
    whole: bool,
) -> Iterator[Column]:
    first, is_crude = fits[0], isinstance(model, Univariable)
    ends, is_profiled = _intervals(fits, level, profile)
    figures = {"nobs": float(first.nobs)} if is_crude else fit_figures(first)
    if first.kind.estimates_shape:  # each model's deviance is then on a scale of its own
        figures = {k: value for k, value in figures.items() if k not in ("deviance", "r_squared")}
    if cases := count_of_cases(first.frame, first.response):
        figures = {"cases": float(cases)} | figures
    for equation in range(first.response.equations):
        entries = (
            entry
            for fit, own in zip(fits, ends, strict=True)
            for entry in _entries(
                fit, own, equation, fit.frame.data.variable_labels | dict(labels), whole
            )
            if not (is_crude and entry.row.term == INTERCEPT)
        )
        title = name
        if first.response.equations > 1:
            title = ": ".join(filter(None, (name, first.classes[equation + 1])))
        yield Column(
            title, tuple(fits), tuple(entries), {} if equation else figures, is_profiled, is_crude
        )


def _entries(
    fit: Fit, ends: Floats, equation: int, labels: Mapping[str, str], whole: bool
) -> Iterator[Entry]:
    corrected = trusted_tests(fit)[1] if fit.covariance.safer else np.full(len(ends), np.nan)
    figures = np.column_stack([fit.summary().table, ends, corrected])
    if fit.was_searched:
        figures[:, 2:] = np.nan
    compares = compares_conditions(fit)
    for row in rows_of(fit, labels, whole):
        if row.column is None:
            yield Entry(row)
        else:
            own = figures[equation * len(compares) + row.column].tolist()
            yield Entry(row, *own, compares=bool(compares[row.column]))  # type: ignore[misc]


def fit_figures(fit: Fit) -> dict[str, float]:
    """The figures of the whole model that suit its family."""
    summary, family = fit.summary(), fit.family
    figures = {"nobs": fit.nobs, "r_squared": summary.r_squared, **fit.kind.figures(summary)}
    if family.has_likelihood:
        figures |= {name: fit_information(name, fit) for name in ("aic", "bic")}
    return figures
