"""Charts of a fit's coefficients, of a comparison and of a cross-validation."""

from dataclasses import replace
from functools import partial

import numpy as np
lazy from matplotlib.axes import Axes

from featreport.comparison.comparability import share_deviance
from featreport.core.arrays import Bools, Floats, Ints
from featreport.core.errors import listing
from featreport.core.glossary import statistic
from featreport.core.tables import format_statistic
from featreport.models.coefficients import Coefficients
from featreport.models.frequencies import case_counts
from featreport.models.kinds.families import GAUSSIAN
from featreport.reporting.charts import marks
from featreport.reporting.charts.palette import ACCENT, MUTED
from featreport.reporting.charts.residual_charts import MOST_POINTS, Cloud
from featreport.reporting.content import Chart
from featreport.reporting.folding import shorten
from featreport.reporting.sections.model_table import short_names
from featreport.reporting.tables.columns import tables_of
from featreport.reporting.tables.rows import readable_names
lazy from featreport.comparison.cross_validation.cross_validate import CrossValidation
lazy from featreport.comparison.result import Comparison
lazy from featreport.models.fit import Fit


def _units(fit: Fit, columns: Ints) -> Floats:
    """Each column's standard deviation over the cases, or 1 for a dummy."""
    first = fit.sample.design.stored[:1]
    centres = np.array([first[:, column][0] for column in columns])
    cases, sums, squares, others = fit.total(partial(_moments, columns, centres))
    variances = (squares - sums**2 / cases) / np.maximum(cases - 1, 1)
    return np.where(others > 0, np.sqrt(variances), 1)


def _moments(columns: Ints, centres: Floats, fit: Fit) -> Floats:
    """About values of their own, which loses no digits; and a count of those not 0 or 1."""
    counts, found = case_counts(fit.response), []
    counts = np.ones(len(fit.eta)) if counts is None else counts
    for column, centre in zip(columns, centres, strict=True):
        gaps = (values := fit.design.stored[:, column]) - centre
        others = np.count_nonzero((values != 0) & (values != 1))
        found.append([counts.sum(), counts @ gaps, counts @ gaps**2, others])
    return np.transpose(found)


def coefficient_charts(fit: Fit) -> list[Chart]:
    [[table]] = tables_of([fit], 0.95, None)
    return slope_charts(table)


def slope_charts(table: Coefficients) -> list[Chart]:
    """Slopes per standard deviation, since raw ones in unlike units cannot share an axis."""
    fit, slopes = table.fit, np.flatnonzero(table.is_slope)
    if not slopes.size:
        return []
    slopes = slopes[np.argsort(-abs(table.statistic[slopes]), kind="stable")]
    shown = np.sort(slopes[: marks.MOST_ROWS])
    units = _units(fit, shown % len(fit.design.columns))
    centres, lows, highs = (
        each[shown] * units for each in (table.estimate, table.conf_low, table.conf_high)
    )

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=MUTED, lw=0.6, ls=":")
        marks.intervals(axes, centres, lows, highs, table.is_clear[shown])

    is_many = np.resize(fit.design.is_many_levels, len(table.estimate))
    infinite = np.flatnonzero(table.is_unbounded & (fit.coefficient_terms > 0) & ~is_many)
    unbounded = listing((shorten(fit.coefficient_names[j], 40) for j in infinite), 3)
    notes = [
        "Each is the change for one standard deviation of its column, or from 0 to 1 for an "
        "indicator, so that they share a scale."
        if (units != 1).any()
        else "",
        _about_intervals(table, shown),
        *(shorten(text, 300) for text in fit.aliasing.sentences[:1]),
        f"Left out, as separation leaves no finite estimate: {unbounded}." if unbounded else "",
        marks.top_of(len(shown), len(slopes), "coefficients, the strongest").strip(),
    ]
    names, scale = readable_names(fit), fit.family.scale_name(fit.frame.terms.response)
    if fit.classes:
        scale = f"the log odds against {fit.classes[0]}"
    apart = listing(shorten(names[j], 40) for j in slopes[table.is_clear[slopes]])
    return [
        Chart(
            "coefficients",
            "Coefficients" if fit.was_searched else "Coefficients, with 95% intervals",
            "A filled dot's interval excludes zero.",
            f"Intervals that exclude zero: {apart or 'none'}.",
            draw,
            f"Change in {scale}",
            rows=tuple(names[j] for j in shown),
            footnote=" ".join(filter(None, notes)),
        )
    ]


def _about_intervals(table: Coefficients, shown: Ints) -> str:
    if table.fit.was_searched:
        return "These rows also chose the terms, so the usual intervals would be too narrow."
    name = table.fit.covariance.name
    sentences = [f"Standard errors are {name}."] if name else []
    if table.is_profiled:
        sentences = ["Intervals are from the profile likelihood."]
    elif (is_few := table.is_jackknifed[shown]).any():
        which = "Intervals" if is_few.all() else "Intervals that rest on few clusters"
        sentences = [f"{which} are from leaving out each cluster."]
    if np.isnan(table.conf_high - table.conf_low)[shown].any():
        sentences.append("An interval that lacks an end is not drawn.")
    return " ".join(sentences)


def error_chart(
    labels: list[str],
    errors: Floats,
    spreads: Floats,
    chosen: Bools,
    what: str,
    filled: str,
    footnote: str = "",
) -> Chart:
    """Held-out errors, each with the standard error of its distance from the lowest."""
    best = int(np.nanargmin(errors))
    # An error far above the rest would squeeze them into a corner, so it is written out instead.
    limit = 2 * np.sort(errors)[(len(errors) - 1) // 2]
    near = np.isfinite(errors) & ((errors <= limit) | chosen)

    def draw(axes: Axes) -> None:
        centres = np.where(near, errors, np.nan)
        axes.axvline(errors[best], color=MUTED, lw=0.6, ls=":")
        marks.intervals(axes, centres, np.maximum(centres - spreads, 0), centres + spreads, chosen)
        style = {"size": 8, "color": MUTED, "ha": "right", "va": "center_baseline"}
        for row in np.flatnonzero(~near).tolist():
            text = f"{format_statistic('cv_error', errors[row])} →"
            axes.text(1, row, text, style, transform=axes.get_yaxis_transform())

    lowest = format_statistic("cv_error", errors[best])
    return Chart(
        "error",
        "Held-out error",
        "Lower is better. A bar is one standard error of the distance from the lowest, so one that "
        f"crosses the dotted line is too close to call. The filled dot is {filled}",
        f"The lowest is {lowest}, for {shorten(labels[best])}.",
        draw,
        what,
        rows=tuple(labels),
        footnote=footnote,
    )


def size_chart(key: str, sizes: Floats, values: Floats, chosen: Bools, unit: str) -> Chart:
    """A criterion against size, with a line through the best of each size."""
    known = statistic(key)
    sign = -1 if known.better == "higher" else 1
    finite = np.isfinite(values)
    sizes, values, chosen = sizes[finite], values[finite], chosen[finite]
    steps = np.unique(sizes)
    frontier = np.array([sign * (sign * values[sizes == size]).min() for size in steps])

    def draw(axes: Axes) -> None:
        axes.plot(steps, frontier, color=MUTED, lw=0.8)
        marks.dots(axes, sizes, values, chosen)
        marks.whole_ticks(axes)
        axes.margins(0.06, 0.1)

    best = np.argmin(sign * values)
    return Chart(
        "criterion",
        f"{known.label} against size",
        f"{(known.better or 'lower').capitalize()} is better. The filled dot is the chosen model.",
        f"The best value is {format_statistic(key, values[best])}, at size {sizes[best]}.",
        draw,
        f"Number of {unit}",
        known.label,
    )


def cp_charts(ranks: Floats, values: Floats, chosen: Bools) -> list[Chart]:
    finite = np.isfinite(values)
    if finite.sum() < 2:
        return []
    # A few hopeless models would flatten the part of the plot that matters.
    ceiling = max(
        3 * ranks.max(), np.sort(values[finite])[finite.sum() // 2], *values[finite & chosen]
    )
    shown = finite & (values <= ceiling)

    def draw(axes: Axes) -> None:
        ends = [ranks[shown].min(), ranks[shown].max()]
        axes.plot(ends, ends, "--", color=MUTED, lw=0.8)
        marks.dots(axes, ranks[shown], values[shown], chosen[shown])
        marks.whole_ticks(axes)
        axes.margins(0.06, 0.1)

    best = np.nanargmin(values)
    return [
        Chart(
            "cp",
            "Mallows' Cp against p",
            "A model that omits nothing of use lies near or below the dashed line, Cp = p.",
            f"The lowest is {format_statistic('mallows_cp', values[best])}, at p = {ranks[best]}.",
            draw,
            "Number of coefficients, p",
            "Mallows' Cp",
            footnote=marks.top_of(int(shown.sum()), len(values), "models; the rest lie far above"),
        )
    ]


def _ranks_and_best(comparison: Comparison) -> tuple[Floats, Bools]:
    fits = comparison.fits
    ranks = np.array([fit.rank for fit in fits.values()])
    return ranks, np.array([name == comparison.recommended for name in fits])


def _about_choice(comparison: Comparison) -> str:
    if comparison.recommended == comparison.best:
        return ""
    label = statistic(comparison.criterion).in_sentence
    return f" The filled dot is the model that the verdict recommends, and not the best by {label}."


def comparison_size_charts(comparison: Comparison) -> list[Chart]:
    if comparison.best is None:
        return []
    ranks, best = _ranks_and_best(comparison)
    values = comparison.table[comparison.criterion].to_numpy()
    chart = size_chart(comparison.criterion, ranks, values, best, "coefficients")
    return [replace(chart, footnote=_about_choice(comparison))]


def comparison_cp_charts(comparison: Comparison) -> list[Chart]:
    ranks, best = _ranks_and_best(comparison)
    charts = cp_charts(ranks, comparison.table["mallows_cp"].to_numpy(), best)
    return [replace(each, footnote=each.footnote + _about_choice(comparison)) for each in charts]


def comparison_error_charts(comparison: Comparison) -> list[Chart]:
    table, fits = comparison.table, list(comparison.fits.values())
    if comparison.best is None or not np.isfinite(table.get("cv_error", np.nan)).any():
        return []
    errors, spreads = table["cv_error"].to_numpy(), np.array(comparison.gap_errors)
    shown = np.argsort(errors, kind="stable")[: marks.MOST_ROWS]
    labels, best = short_names(comparison.fits), _ranks_and_best(comparison)[1]
    what = (fits[0].family if share_deviance(fits) else GAUSSIAN).loss_name
    labels = [labels[row] for row in shown]
    filled, cut = "the chosen model.", marks.top_of(len(shown), len(errors), "models, the best")
    return [
        error_chart(
            labels,
            errors[shown],
            spreads[shown],
            best[shown],
            what,
            filled,
            cut + _about_choice(comparison),
        )
    ]


def prediction_charts(validation: CrossValidation) -> list[Chart]:
    fit = validation.scored
    x, y = validation.means.mean(axis=0)[fit.influence.rows], fit.response.y[fit.influence.rows]
    if fit.family.is_binomial or fit.classes:  # each class's probability counts as a prediction
        weights = fit.response.full_weights[fit.influence.rows].repeat(x.size // len(x))
        return [_calibration_chart(x.ravel(), y.ravel(), weights)]
    cloud = Cloud(fit, x, y, abs(y - x))

    def draw(axes: Axes) -> None:
        cloud.draw(axes, smooth=False)
        ends = axes.get_xlim()
        axes.plot(ends, ends, "--", color=MUTED, lw=0.8, scalex=False, scaley=False)

    return [
        Chart(
            "predictions",
            "Observed against held-out prediction",
            "A perfect prediction lies on the dashed line.",
            f"The largest errors are in rows {', '.join(cloud.names)}.",
            draw,
            "Held-out prediction",
            fit.frame.terms.response,
            footnote=cloud.thinning,
        )
    ]


def _calibration_chart(predicted: Floats, observed: Floats, weights: Floats) -> Chart:
    _, (x, y) = marks.binned_means(predicted, weights, 10, predicted, observed)

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=MUTED, lw=0.8)
        axes.plot(x, y, "o-", color=ACCENT, lw=0.8)

    return Chart(
        "predictions",
        "Calibration on held-out rows",
        "Rows are grouped by predicted probability. Honest probabilities follow the dashed line.",
        f"The widest gap between a group's prediction and its share is {abs(y - x).max():.2f}.",
        draw,
        "Mean held-out probability",
        "Observed share",
    )


def fold_charts(validation: CrossValidation) -> list[Chart]:
    fit = validation.scored
    key = validation.loss_key
    errors, overall = validation.table[key].to_numpy(), getattr(validation, key)
    if not np.isfinite(errors).any():
        return []
    step = -(-len(errors) // MOST_POINTS)

    def draw(axes: Axes) -> None:
        axes.update_datalim([(1, 0)])
        axes.plot(np.arange(1, len(errors) + 1)[::step], errors[::step], "o", color=ACCENT, ms=4.5)
        axes.axhline(overall, color=MUTED, lw=0.8, ls="--")
        marks.whole_ticks(axes)

    low, high = (format_statistic(key, pick(errors)) for pick in (np.nanmin, np.nanmax))
    return [
        Chart(
            "folds",
            "Held-out error by fold",
            "The dashed line is the error over all rows.",
            f"The folds' errors run from {low} to {high}.",
            draw,
            "Fold",
            fit.family.loss_name,
            footnote=marks.top_of(len(errors[::step]), len(errors), "folds"),
        )
    ]
