"""Whether neighbouring rows have alike residuals, for a reason other than how they were sorted."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Bools, Floats
from featreport.core.errors import spoken, warn
from featreport.formula.language.deparse import quote_text
from featreport.formula.pickled import REMEDY, NotPickledError
from featreport.models.diagnosis.finding import LEVEL, Evidence, Finding, Status
from featreport.models.diagnosis.panels import column_of, likeness_within
from featreport.models.diagnosis.row_order import RowOrder, row_order
from featreport.models.diagnosis.working import WorkingRegression
from featreport.numerics.distributions import chi_squared_p, ratio

_LEAST_CORRELATION = 0.2  # which can make a standard error a fifth too small
_LEAST_INFLATION = 1.5  # of a variance, which is as much
_STRETCH = 25  # rows, over which the trend that sorting makes is nearly straight
_CONFIRMING_Z = 2.33
_FEWEST_CLUSTERS = 10
_FEWEST_DF = 8
_MOST_LEFT_OUT = 0.15  # of the correlation, by a covariance that is said to allow for it


@dataclass(frozen=True)
class Dependence(Finding):
    cluster: str | None = None  # the column whose groups are alike within, if that is the cause
    is_covered: bool = False  # by the fit's covariance


def check_serial(working: WorkingRegression) -> Finding:
    found = _dependence(working)
    if isinstance(found, Dependence) and found.advice:
        return replace(found, is_covered=_is_covered(working, found))
    return found


def _is_covered(working: WorkingRegression, found: Dependence) -> bool:
    """Groups must nest in the clusters. Otherwise the rows that are alike must be linked."""
    if not (recipe := working.fit.covariance.recipe):
        return False
    ways = recipe.linked_neighbours(working.fit)
    if found.cluster and recipe.cluster:
        breaks = row_order(working.fit, working.positions).group_breaks
        return any((linked | breaks).all() for linked in ways)
    products = working.residuals[1:] * working.residuals[:-1]
    return any(products[~linked].sum() / products.sum() < _MOST_LEFT_OUT for linked in ways)


def _dependence(working: WorkingRegression) -> Finding:
    if working.fit.df_residual < _FEWEST_DF:
        return Finding("not tested", "There are too few rows to compare neighbours.")
    if (within := _within_levels(working)) is not None:
        return within
    errors = working.residuals
    lagged = working.unexplained(np.append(0, errors[:-1])[None])[0]
    statistic = float(len(errors) * ratio((lagged @ errors) ** 2, lagged @ lagged) / working.total)
    evidence = Evidence("Breusch-Godfrey", statistic, 1, float(chi_squared_p(statistic, 1)))
    size = float(errors[1:] @ errors[:-1] / working.total)

    def found(status: Status, text: str, advice: str = "", cluster: str | None = None) -> Finding:
        return Dependence(status, text, advice, evidence, size, (evidence,), cluster)

    alike = f"Residuals of neighbouring rows have a correlation of {size:z.2f}"
    if not evidence.p_value < LEVEL:
        return found("ok", f"{alike}, which could be chance.")
    try:
        order = row_order(working.fit, working.positions)
    except NotPickledError:
        text = f"{alike}. Only the data's other columns can say why, and a pickle lacks them."
        warn(f"Serial correlation was not checked. {text} {REMEDY}")
        return Finding("not tested", text, REMEDY, evidence, size, (evidence,))
    is_clustered = order.groups >= _FEWEST_CLUSTERS
    if abs(size) < _LEAST_CORRELATION:
        if not (is_clustered and size > 0 and _adds_up(working, order)):
            return found("minor", f"{alike}, which is slight.")
    elif order.time is None and (reason := _why_only_order(working, order, size)):
        advice = "If the rows are a series in time, add a column of dates, and check again."
        return found("not tested", f"{alike}, but {reason}.", advice)
    if not (order.time or is_clustered or _outlasts_trend(errors, order.breaks)):
        text = f"{alike}, within runs of rows that share {spoken(order.in_runs, 3)}."
        advice = "If each run is one place or subject, name it in fit.with_vcov(cluster=...)."
        if order.breaks.sum() + 1 < _FEWEST_CLUSTERS or not _is_jagged(errors, order.breaks):
            return found("minor", text, advice)
        return found("problem", text, f'{advice} Otherwise use fit.with_vcov("NeweyWest").')
    if is_clustered:
        text = f"{alike}, and the rows come in {order.groups:,} groups, by {order.group}."
        advice = (
            f"Use fit.with_vcov(cluster={quote_text(str(order.group))}), which allows for that."
        )
        return found("problem", text, advice, order.group)
    advice = 'Use fit.with_vcov("NeweyWest"), whose tests and intervals allow for that.'
    if order.time:
        return found(
            "problem", f"{alike}, and neighbours follow each other in {order.time}.", advice
        )
    text = f"{alike}, which no sorting explains: they may be near in time or place."
    return found("problem", text, advice)


def _within_levels(working: WorkingRegression) -> Finding | None:
    """None unless the rows come in short runs that each have a coefficient of their own."""
    root = working.weighted(np.ones(len(working)))
    groups = working.short_groups
    if groups is None or not (found := likeness_within(groups, working.residuals, root)):
        return None
    z, size = found
    if np.isnan(z):
        return Finding("not tested", f"Each level of {groups.label} has too few rows to compare.")
    evidence = Evidence("Neighbours within levels", z * z, 1, float(chi_squared_p(z * z, 1)))
    where = f"Within levels of {groups.label}, neighbouring rows"
    if not evidence.p_value < LEVEL:
        return Dependence("ok", f"{where} are no more alike than chance.", "", evidence, size)
    text = f"{where} are {'more' if z > 0 else 'less'} alike than independent rows would be"
    if abs(size) < _LEAST_CORRELATION / 2:  # short runs hide about half of a correlation
        return Dependence("minor", f"{text}, but only slightly.", "", evidence, size)
    column = column_of(working.fit, groups)
    cluster = quote_text(column) if column else "..."
    advice = f"Use fit.with_vcov(cluster={cluster}), which allows for that."
    return Dependence("problem", f"{text}.", advice, evidence, size, (), column)


def _why_only_order(working: WorkingRegression, order: RowOrder, size: float) -> str | None:
    """Sorting independent rows gives their residuals a smooth trend, or a few steps. No more."""
    if order.by_response:
        return f"{order.by_response}, which alone can do that"
    if size < 0:
        return "rows that alternate by design do that, and no column says that these are a series"
    if order.groups >= _FEWEST_CLUSTERS and _is_jagged(working.residuals, order.group_breaks):
        return None
    breaks = order.breaks & (order.breaks.sum() + 1 < _FEWEST_CLUSTERS)
    if _outlasts_trend(working.residuals, breaks):
        return None
    if order.group:
        return f"that may be because the rows are grouped by {order.group}, which they vary with"
    return "only through a drift or step down the file, such as sorting gives"


def _adds_up(working: WorkingRegression, order: RowOrder) -> bool:
    """Whether groups are so large that a slight likeness within them widens a slope's error."""
    if order.by_response or not _is_jagged(working.residuals, order.group_breaks, least=0):
        return False
    pulls = working.pulls() * working.residuals[:, None]
    by_group = np.add.reduceat(pulls, np.flatnonzero(np.append(True, order.group_breaks)))
    inflation = ratio((by_group**2).sum(axis=0), (pulls**2).sum(axis=0))
    return bool((inflation > _LEAST_INFLATION).any())


def _is_jagged(errors: Floats, breaks: Bools, least: float = _LEAST_CORRELATION / 2) -> bool:
    """Whether groups' means jump about, as those of clusters do, and do not follow a trend.

    The jumps must make `least` of the variance.
    """
    group = np.append(0, breaks.cumsum())
    sizes = np.bincount(group)
    means = np.bincount(group, errors) / sizes
    within = np.sum((errors - means[group]) ** 2) / (len(errors) - len(sizes))
    by_chance = within * np.convolve(1 / sizes, [1, 4, 1], "valid")
    kinks = np.diff(means, 2) ** 2
    is_clear = (kinks / by_chance).mean() > 1 + 2 * _CONFIRMING_Z / np.sqrt(len(kinks))
    between = np.average(kinks - by_chance, weights=1 / by_chance) / 6
    return bool(is_clear and between > least * errors.var())


def _outlasts_trend(errors: Floats, breaks: Bools) -> bool:
    """Whether neighbours are still alike once a line is taken out of each short stretch."""
    starts = np.flatnonzero(np.append(True, breaks))
    lengths = np.diff(starts, append=len(errors))
    place = np.arange(len(errors)) - starts.repeat(lengths)
    piece = place * np.ceil(lengths / _STRETCH).repeat(lengths) // lengths.repeat(lengths)
    is_first = np.append(True, breaks | (np.diff(piece) != 0))
    stretch = is_first.cumsum() - 1
    sizes = np.bincount(stretch)

    def centred(values: Floats) -> Floats:
        return np.asarray(values - (np.bincount(stretch, values) / sizes)[stretch])

    x, rest = centred(place.astype(float)), centred(errors)
    slopes = np.bincount(stretch, x * rest) / np.maximum(np.bincount(stretch, x * x), 1e-9)
    rest -= slopes[stretch] * x
    # Each stretch gets an equal say, so that the bend in a sorted file's tail cannot decide.
    used = sizes > 3
    if not used.any():
        return False
    products = np.bincount(stretch[1:], rest[1:] * rest[:-1] * ~is_first[1:], len(sizes))
    correlations = np.nan_to_num(ratio(products, np.bincount(stretch, rest * rest)))
    df = sizes[used] - 2
    mean = df @ (correlations[used] + 2 / sizes[used]) / df.sum()  # taking out a line costs 2 / n
    return bool(mean > max(_LEAST_CORRELATION / 2, _CONFIRMING_Z / np.sqrt(df.sum() + 4 * len(df))))
