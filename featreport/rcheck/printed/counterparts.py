"""Our own figures for each kind of R's output.

A print-out does not always show how it was asked for: `confint` and `confint.default` look alike.
So each function here yields the readings that it may have, the likeliest first.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError
from featreport.models.criteria import adjust_r_squared, fit_information
from featreport.models.fit import Fit
from featreport.models.inference.anova import anova
from featreport.models.inference.influence import residuals
from featreport.models.inference.single_terms import add1, drop1
from featreport.models.inference.term_tests import AnovaTable
from featreport.numerics.distributions import f_p, ratio, two_sided_p
from featreport.rcheck.live.session import distinctly_named
from featreport.rcheck.printed.names import pair_names
from featreport.rcheck.printed.reading.fits import QUARTILES
from featreport.rcheck.printed.reading.outputs import Output

type Values = Mapping[str, Mapping[str, float]]  # by column, then by row
# Our heading, and another that R's packages give the same column.
_SYNONYMS = (("Pr(Chi)", "Pr(>Chi)"), ("Pr(>Chi)", "Pr(Chi)"), ("F value", "F values"))
_TESTS = ("estimate", "std_error", "statistic", "p_value")


@dataclass(frozen=True)
class Counterpart:
    values: Values
    reading: str = ""  # how it departs from the usual one
    is_whole: bool = True  # whether R must show each of these rows
    excused: Mapping[str, str] = frozendict()  # columns not to compare, and why
    printed: Callable[[], str] | None = None  # as R prints it by default


def counterparts(output: Output, fits: Sequence[Fit]) -> Iterator[Counterpart]:
    if len(fits) > 1:
        return iter([_from_tests(anova(*fits, test=_test_of(output)))])
    found = _BY_KIND[output.kind](output, fits[0])
    if output.has_errors and _nnet_loses_errors(fits[0]):
        lost = [f.column for f in output.figures if f.column in _TESTS[1:] or f.is_interval]
        excused = dict.fromkeys(lost, "nnet's standard errors fail on such ill-conditioned columns")
        return (replace(each, excused={**each.excused, **excused}) for each in found)
    return found


def _nnet_loses_errors(fit: Fit) -> bool:
    """Its generalised inverse takes the Hessian's smallest directions for zero."""
    if not (fit.classes and fit.rank):
        return False
    sizes = np.linalg.svd(fit.solution.triangle, compute_uv=False) ** 2
    return bool(sizes[-1] < 1.01 * math.sqrt(np.finfo(float).eps) * sizes[0])


def coefficient_names(fit: Fit) -> list[str]:
    return list(distinctly_named([(name, None) for name in fit.coefficient_names]))


def _by_coefficient(fit: Fit, columns: Sequence[str], table: np.ndarray) -> Values:
    names = coefficient_names(fit)
    return {
        column: dict(zip(names, values, strict=True))
        for column, values in zip(columns, table.T.tolist(), strict=True)
    }


def _whole_model(figures: Mapping[str, float]) -> Values:
    return {name: {"": float(value)} for name, value in figures.items()}


def _fit(output: Output, fit: Fit) -> Iterator[Counterpart]:
    summary = fit.summary()
    f_statistic, df_model, _ = summary.fstatistic or (math.nan, math.nan, 0)
    figures = {
        "aliased": np.isnan(fit.estimates).sum(),
        "rank": fit.rank,
        "rows_dropped": fit.frame.dropped.count,
        "sigma": fit.sigma,
        "r_squared": summary.r_squared,
        "adj_r_squared": summary.adj_r_squared,
        "f_statistic": f_statistic,
        "f_p_value": summary.f_p_value,
        "df_model": df_model,
        "f_df_residual": fit.df_residual,
        "df_residual": fit.df_residual,
        "df_null": fit.df_null,
        "deviance": fit.deviance,
        "null_deviance": fit.null_deviance,
        "dispersion": fit.dispersion,
        "aic": summary.aic,
        "iterations": fit.iterations,
        "twice_loglik": 2 * fit.loglik,
    }
    if fit.theta is not None:
        figures |= dict.fromkeys(("theta", "family_theta"), fit.theta)
    if fit.kind.estimates_shape:
        figures["theta_std_error"] = fit.kind.glance(summary)["theta_se"]
    values = {**_by_coefficient(fit, _TESTS, summary.table), **_whole_model(figures)}
    if "residual" in output.columns:
        values["residual"] = _residuals(output, fit)
    excused = {}
    if not fit.frame.dropped.count:
        excused["rows_dropped"] = "this data has no incomplete rows"
    if fit.rank and not fit.iterations and output.value("iterations"):
        excused["iterations"] = "lm does not iterate"
    if fit.kind.estimates_shape:
        excused["iterations"] = "R counts only the iterations at its last theta"
    printed = fit.__str__ if output.kind == "print" else lambda: summary.printout
    yield Counterpart(values, excused=excused, printed=printed)
    if fit.response.offset is not None and summary.fstatistic:
        older = _whole_model(_r_squared_with_offset(fit))
        yield Counterpart(values | dict(older), "R² as before R 4.3", True, excused, printed)


def _residuals(output: Output, fit: Fit) -> dict[str, float]:
    values = np.sort(residuals(fit, "pearson" if "sigma" in output.columns else "deviance"))
    if output.columns["residual"][0].row in QUARTILES:
        return dict(zip(QUARTILES, np.quantile(values, np.linspace(0, 1, 5)), strict=True))
    return {f"no. {place}": value for place, value in enumerate(values, 1)}


def _r_squared_with_offset(fit: Fit) -> dict[str, float]:
    """Before 4.3, R counted the offset as explained."""
    weights, intercept = fit.response.full_weights, fit.frame.terms.intercept
    centre = np.average(fit.mu, weights=weights) if intercept else 0
    explained, df = weights @ (fit.mu - centre) ** 2, fit.rank - intercept
    r_squared = float(ratio(explained, explained + fit.deviance))
    statistic = float(ratio(explained / df, fit.dispersion))
    return {
        "r_squared": r_squared,
        "adj_r_squared": float(adjust_r_squared(r_squared, fit.df_null, fit.df_residual or np.nan)),
        "f_statistic": statistic,
        "f_p_value": float(f_p(statistic, df, fit.df_residual)),
    }


def _coefficients(output: Output, fit: Fit) -> Iterator[Counterpart]:
    yield Counterpart(_by_coefficient(fit, _TESTS, fit.summary().table))


def _coefficient_tests(output: Output, fit: Fit) -> Iterator[Counterpart]:
    """`coeftest` has z tests for every glm, and takes other degrees of freedom if asked."""
    table = fit.summary().table.copy()
    readings: dict[float, str] = {math.inf: ""}
    if output.heading == "t":
        fewer = fit.covariance.most_tested  # the clusters, less one
        readings = {fit.df_residual: ""} | ({fewer: f"df = {fewer}"} if fewer < math.inf else {})
    for df, reading in readings.items():
        table[:, 3] = two_sided_p(table[:, 2], df)
        yield Counterpart(_by_coefficient(fit, _TESTS, table), reading)


def _estimates(output: Output, fit: Fit) -> Iterator[Counterpart]:
    values = _by_coefficient(fit, ["estimate"], fit.estimates.reshape(-1, 1))
    yield from _also_as_ratios(Counterpart(values), ["estimate"])


def _also_as_ratios(plain: Counterpart, columns: Sequence[str]) -> Iterator[Counterpart]:
    yield plain
    with np.errstate(over="ignore"):
        ratios = {
            column: {row: float(np.exp(value)) for row, value in plain.values[column].items()}
            for column in columns
        }
    reading = ", ".join(filter(None, [plain.reading, "exponentiated"]))
    yield Counterpart({**plain.values, **ratios}, reading, plain.is_whole)


def _with_intervals(
    fit: Fit, values: Values, ends: Sequence[str], level: float, is_whole: bool
) -> Iterator[Counterpart]:
    for method, reading in (("profile", ""), ("wald", "Wald")):
        limits = _by_coefficient(fit, ends, fit.confint(level, method=method).to_numpy())
        found = Counterpart({**values, **limits}, reading, is_whole)
        yield from _also_as_ratios(found, ["estimate", *ends])


def _intervals(output: Output, fit: Fit) -> Iterator[Counterpart]:
    ends = [column for column in output.columns if column.endswith("%")]
    try:
        low, high = (float(end.removesuffix("%")) for end in ends)
    except ValueError:
        low = high = math.nan
    if not abs(low + high - 100) < 0.06:
        raise FeatreportError("its headings are not the ends of an interval")
    estimates = _by_coefficient(fit, ["estimate"], fit.estimates.reshape(-1, 1))
    yield from _with_intervals(fit, estimates, ends, 1 - low / 50, is_whole=False)


def _tidy(output: Output, fit: Fit) -> Iterator[Counterpart]:
    values = _by_coefficient(fit, _TESTS, fit.summary().table)
    if "conf_low" not in output.columns:
        yield from _also_as_ratios(Counterpart(values), ["estimate"])
        return
    for level in (0.95, 0.9, 0.99):
        yield from _with_intervals(fit, values, ["conf_low", "conf_high"], level, is_whole=True)


def _criteria(output: Output, fit: Fit) -> Iterator[Counterpart]:
    figures = {
        "AIC": fit_information("aic", fit),
        "BIC": fit_information("bic", fit),
        "logLik": fit.loglik,
        "df": fit.n_parameters,
        "deviance": fit.deviance,
        "nobs": fit.nobs,
    }
    yield Counterpart(_whole_model(figures))


def _test_of(output: Output) -> str:
    if any("Rao" in column for column in output.columns):
        return "Rao"
    if any(column.startswith(("Pr(>Chi", "Pr(Chi", "LR", "scaled")) for column in output.columns):
        return "Chisq"
    return "F" if "Pr(>F)" in output.columns else "none"


def _from_tests(tests: AnovaTable, reading: str = "", is_whole: bool = True) -> Counterpart:
    table: pd.DataFrame = tests.table
    values = {str(name): dict(cells) for name, cells in table.items()}
    values |= {theirs: values[ours] for ours, theirs in _SYNONYMS if ours in values}
    return Counterpart(values, reading, is_whole, printed=tests.__str__)


def _sequential(output: Output, fit: Fit) -> Iterator[Counterpart]:
    yield _from_tests(anova(fit, test=_test_of(output)))


def _single_terms(output: Output, fit: Fit) -> Iterator[Counterpart]:
    listed = [row for row in output.rows if row != "<none>"]
    if output.kind == "drop1":
        listed = list(pair_names(listed, fit.frame.terms.labels, fit).values())
        terms, is_lm = fit.frame.terms, "RSS" in output.columns
        if is_lm and len(terms.terms) == 1 and not terms.intercept and fit.frame.offset is not None:
            raise FeatreportError("R forgets the offset when it drops the only term")
    function = drop1 if output.kind == "drop1" else add1
    if "Deviance" in output.columns:  # R's own keep theta as it is, unlike MASS's `dropterm`
        fit = fit.with_shape_held()
    for k, reading in ((2, ""), (math.log(fit.nobs), "k = log(n)")):
        yield _from_tests(function(fit, listed, test=_test_of(output), k=k), reading)


def _by_type(output: Output, fit: Fit) -> Iterator[Counterpart]:
    test = "LR" if "LR Chisq" in output.columns else "Wald" if "Chisq" in output.columns else "F"
    number = 3 if "Type III" in output.heading else 2
    yield _from_tests(anova(fit, type=number, test=test))


_BY_KIND: dict[str, Callable[[Output, Fit], Iterator[Counterpart]]] = {
    **dict.fromkeys(("summary", "print"), _fit),
    **dict.fromkeys(("anova", "summary.aov"), _sequential),
    **dict.fromkeys(("drop1", "add1"), _single_terms),
    **dict.fromkeys(("AIC", "BIC", "logLik", "deviance", "nobs"), _criteria),
    "Anova": _by_type,
    "coef": _estimates,
    "coefficients": _coefficients,
    "coeftest": _coefficient_tests,
    "confint": _intervals,
    "tidy": _tidy,
}
