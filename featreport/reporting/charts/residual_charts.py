"""R's four diagnostic plots of a fit, and binned residuals for a binomial one."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri
lazy from matplotlib.axes import Axes
lazy from statsmodels.nonparametric.smoothers_lowess import lowess

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import counted
from featreport.core.tables import format_statistic
from featreport.models.inference.influence import residuals
from featreport.reporting.charts.marks import binned_means, brief, segments
from featreport.reporting.charts.palette import ACCENT, ALERT, MUTED, PAPER
from featreport.reporting.content import Chart

if TYPE_CHECKING:
    from featreport.models.fit import Fit

MOST_POINTS = 900
_GRID = 40  # cells along each axis, of which each keeps a point when points are thinned
_NAMED = 3
_LETTER, _LINE, _GAP = 0.024, 0.08, 0.018  # as shares of the plot's width or height
_BACKING = {"facecolor": PAPER, "alpha": 0.75, "linewidth": 0, "pad": 0.5}
_MOST_BINS = 40


@dataclass(frozen=True)
class Cloud:
    """A point for each row of positive weight. Those that are not finite are passed over."""

    fit: Fit
    x: Floats
    y: Floats
    oddness: Floats  # the rows highest in this are named
    names_rightmost: bool = False

    @cached_property
    def usable(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.x) & np.isfinite(self.y))

    @cached_property
    def oddest(self) -> Ints:
        usable, frame = self.usable, self.fit.frame
        if frame.weights is not None:  # the cases of one cell share a point and a name
            cells = frame.rows[self.fit.influence.rows][usable]
            usable = usable[np.sort(np.unique(cells, return_index=True)[1])]
        rightmost = _largest(self.x[usable], 1)[: int(self.names_rightmost)]
        return usable[list(dict.fromkeys([*_largest(self.oddness[usable], _NAMED), *rightmost]))]

    @property
    def names(self) -> list[str]:
        positions = np.arange(len(self.fit.frame))[self.fit.influence.rows][self.oddest]
        return [brief(self.fit.frame.row_name(row), 18) for row in positions]

    @property
    def thinning(self) -> str:
        if (count := len(self.usable)) <= MOST_POINTS:
            return ""
        noun = "rows" if self.fit.frame.weights is None else "points"  # which may be cases
        return f" Dense parts are thinned, from {count:,} {noun}."

    def _outline(self) -> Ints:
        """A row from each occupied cell of a grid. A sample alone would lose the tails."""
        x, y = (
            ((values - values.min()) / (np.ptp(values) or 1) * (_GRID - 1)).round().astype(np.intp)
            for values in (self.x[self.usable], self.y[self.usable])
        )
        rows = np.full(_GRID**2, -1)
        np.maximum.at(rows, x * _GRID + y, self.usable)
        return rows[rows >= 0]

    def draw(self, axes: Axes, smooth: bool = True) -> None:
        shown = sample = usable = self.usable
        if len(usable) > MOST_POINTS:
            sample = np.random.default_rng(0).choice(usable, MOST_POINTS, replace=False)
            shown = np.unique(np.concatenate([sample, self.oddest, self._outline()]))
        size, alpha = (4, 0.6) if len(shown) < 300 else (2.8, 0.4)
        axes.plot(self.x[shown], self.y[shown], "o", color=ACCENT, ms=size, alpha=alpha)
        axes.margins(0.06, 0.1)
        if smooth:
            # As in R, a glm's line is not robust: that would pass over the rarer outcome.
            steps = 3 if self.fit.family.is_linear else 0
            axes.plot(*_trend(self.x[sample], self.y[sample], steps), color=ALERT, scaley=False)
        self._name_points(axes)

    def _name_points(self, axes: Axes) -> None:
        """Each name goes to the nearest free place, with a line to its point if that is far."""
        (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
        xs = (self.x[self.oddest] - left) / (right - left)
        ys = (self.y[self.oddest] - bottom) / (top - bottom)
        taken = [(x - _GAP / 2, x + _GAP / 2, y) for x, y in zip(xs, ys, strict=True)]
        for x, y, name in zip(xs, ys, self.names, strict=True):
            reach = _LETTER * len(name)
            sides = [("left", x + _GAP), ("right", x - _GAP - reach)][:: 1 if x < 0.5 else -1]
            places = (
                (side, start, y + _LINE * step)
                for step in (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7)
                for side, start in sides
                if start >= 0 and start + reach <= 1.04 and 0.03 <= y + _LINE * step <= 1.03
            )
            for side, start, height in places:
                if all(
                    abs(height - v) > 0.9 * _LINE or start > b or start + reach < a
                    for a, b, v in taken
                ):
                    taken.append((start, start + reach, height))
                    near = start if side == "left" else start + reach
                    style = {"size": 9, "color": MUTED, "ha": side, "va": "center_baseline"}
                    axes.text(near, height, name, style, transform=axes.transAxes, bbox=_BACKING)
                    if height != y:
                        line = {"color": MUTED, "lw": 0.5, "transform": axes.transAxes}
                        segments(axes, x, near, y, height, scalex=False, scaley=False, **line)
                    break


def _largest(values: Floats, count: int) -> Ints:
    """The positions of the largest values, the largest first."""
    count = min(count, len(values))
    found = np.argpartition(-values, count - 1)[:count]
    return found[np.argsort(-values[found], kind="stable")]


def _trend(x: Floats, y: Floats, steps: int) -> tuple[Floats, Floats]:
    """Lowess with R's settings; or, where x takes only a few values, the mean at each."""
    span = np.ptp(x) or 1
    _, first, groups = np.unique(((x - x.min()) / span).round(6), True, True)
    if len(first) < 10:
        return x[first], np.bincount(groups, y) / np.bincount(groups)
    with np.errstate(all="ignore"):
        curve = lowess(y, x, it=steps, delta=0.01 * span)
    return curve[:, 0], curve[:, 1]


def has_residuals(fit: Fit) -> bool:
    """Whether there is any scatter to look at."""
    if fit.classes:
        return False
    return fit.df_residual > 0 and bool(np.isfinite(fit.influence.standardised()).any())


def _predictor(fit: Fit) -> tuple[Floats, str]:
    label = "Fitted value" if fit.family.predicts_on_response_scale else "Linear predictor"
    return fit.eta[fit.influence.rows], label


def residual_chart(fit: Fit) -> Chart:
    (x, x_label), y = _predictor(fit), residuals(fit, "pearson")[fit.influence.rows]
    cloud = Cloud(fit, x, y, abs(y))

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=MUTED, lw=0.6, ls=":")
        cloud.draw(axes)

    return Chart(
        "residuals",
        "Residuals against fitted values",
        "The line follows the residuals, and should be flat.",
        f"The largest residuals are in rows {', '.join(cloud.names)}.",
        draw,
        x_label,
        "Residual" if fit.family.is_linear and fit.response.weights is None else "Pearson residual",
        footnote=cloud.thinning,
    )


def quantile_chart(fit: Fit) -> Chart:
    """As in R, a glm's plot is half-normal, of the sizes of its deviance residuals."""
    is_half, values = not fit.family.is_linear, fit.influence.standardised("deviance")
    y = abs(values) if is_half else values
    order = np.argsort(y)[: np.isfinite(y).sum()]
    shift = 3 / 8 if len(order) <= 10 else 1 / 2  # R's ppoints

    def quantiles(shares: Floats) -> Floats:
        return np.asarray(ndtri((1 + shares) / 2 if is_half else shares))

    x = np.full(len(y), np.nan)
    x[order] = quantiles((np.arange(1, len(order) + 1) - shift) / (len(order) + 1 - 2 * shift))
    cloud = Cloud(fit, x, y, abs(y))

    def draw(axes: Axes) -> None:
        cloud.draw(axes, smooth=False)
        quartiles = np.array([0.25, 0.75])
        (x0, x1), (y0, y1) = quantiles(quartiles), np.quantile(y[order], quartiles)
        ends = x[order[[0, -1]]]
        axes.plot(
            ends, y0 + (ends - x0) * (y1 - y0) / (x1 - x0), "--", color=MUTED, lw=0.8, scaley=False
        )

    shape = "half-normal" if is_half else "normal"
    low, high = (format_statistic("t_value", value) for value in y[order[[0, -1]]])
    return Chart(
        "qq",
        f"{shape.capitalize()} Q-Q plot",
        "Points that leave the line show skew, heavy tails or outliers.",
        f"The standardised residuals run from {low} to {high}.",
        draw,
        f"Quantile of the {shape} distribution",
        "|Std. deviance residual|" if is_half else "Standardised residual",
        footnote=cloud.thinning,
    )


def scale_chart(fit: Fit) -> Chart:
    (x, x_label), y = _predictor(fit), np.sqrt(abs(fit.influence.standardised("pearson")))
    cloud = Cloud(fit, x, y, y)

    def draw(axes: Axes) -> None:
        axes.update_datalim([(x[0], 0)])
        cloud.draw(axes)

    return Chart(
        "scale_location",
        "Scale and location",
        "The line follows the spread, and should be level.",
        f"The largest standardised residuals are in rows {', '.join(cloud.names)}.",
        draw,
        x_label,
        "√|Standardised residual|",
        footnote=cloud.thinning,
    )


def leverage_chart(fit: Fit) -> Chart:
    influence = fit.influence
    distances = np.nan_to_num(influence.cooks_distance())
    cloud = Cloud(
        fit,
        influence.leverage,
        influence.standardised("pearson"),
        distances,
        np.ptp(influence.leverage) > 1e-9,
    )

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=MUTED, lw=0.6, ls=":")
        axes.update_datalim([(0, 0)])
        cloud.draw(axes, smooth=False)
        right = min(axes.get_xlim()[1], 1)
        leverage = np.linspace(right / 100, right, 60)
        for level in (0.5, 1):
            bound = np.sqrt(level * fit.rank * (1 - leverage) / leverage)
            for side in (bound, -bound):
                axes.plot(leverage, side, "--", color=ALERT, lw=0.8, scalex=False, scaley=False)

    largest = format_statistic("cooks_distance", distances.max())
    finding = f"The largest Cook's distance is {largest}, in row {cloud.names[0]}."
    loose = ""
    if excess := fit.overdispersion:
        allowed = format_statistic("cooks_distance", distances.max() / excess)
        loose = f"Allowing for overdispersion, the largest Cook's distance is {allowed}."
    if alone := int((influence.leverage == 1).sum()):
        finding += f" {counted(alone, 'row')} of leverage 1 cannot be drawn."
    return Chart(
        "leverage",
        "Residuals against leverage",
        f"{finding} Dashed curves, if in range, mark 0.5 and 1.",
        f"{finding} {loose}".strip(),
        draw,
        "Leverage",
        "Standardised residual" if fit.family.is_linear else "Std. Pearson residual",
        statistics=("leverage", "cooks_distance"),
        footnote=loose + cloud.thinning,
    )


def binned_charts(fit: Fit) -> list[Chart]:
    if not fit.family.is_binomial:
        return []
    rows = fit.influence.rows
    mu, y, weights = fit.mu[rows], fit.response.y[rows], fit.response.full_weights[rows]
    count = int(np.clip(np.sqrt(len(mu)), 2, _MOST_BINS))
    totals, (x, gaps, variances) = binned_means(mu, weights, count, mu, y - mu, mu * (1 - mu))
    reach = 2 * np.sqrt(fit.dispersion * variances / totals)
    outside = abs(gaps) > reach

    def draw(axes: Axes) -> None:
        axes.fill_between(x, -reach, reach, color=MUTED, alpha=0.15, lw=0)
        axes.axhline(0, color=MUTED, lw=0.6, ls=":")
        axes.plot(x[~outside], gaps[~outside], "o", color=ACCENT)
        axes.plot(x[outside], gaps[outside], "D", color=ALERT)

    finding = f"Bins outside the band: {outside.sum()} of {len(x)}."
    return [
        Chart(
            "binned",
            "Binned residuals",
            "Rows are grouped by fitted probability. If the model is right, about 95% of the bins "
            f"lie within the band of two standard errors. {finding}",
            finding,
            draw,
            "Mean fitted probability",
            "Observed less fitted",
        )
    ]


def diagnostic_charts(fit: Fit) -> list[Chart]:
    if not has_residuals(fit):
        return []
    if fit.family.is_binomial:
        return [*binned_charts(fit), leverage_chart(fit)]
    return [residual_chart(fit), quantile_chart(fit), scale_chart(fit), leverage_chart(fit)]
