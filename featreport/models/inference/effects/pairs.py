"""Pairwise comparisons of marginal means, with p-values that allow for their number."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special
lazy from scipy.optimize import brentq
lazy from statsmodels.stats.multitest import multipletests

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice, counted, spoken
from featreport.core.formatting import format_number
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.scales import Scale, scale_of
from featreport.models.printing.effect_tables import print_grid, setting
from featreport.numerics.distributions import critical_value, f_p
from featreport.numerics.ranges import range_p

if TYPE_CHECKING:
    from featreport.models.inference.effects.means import MarginalMeans

# Each method's name in a sentence, and in statsmodels if it needs only the p-values.
_METHODS = {
    "tukey": ("Tukey's method", None),
    "holm": ("Holm's method", "holm"),
    "bonferroni": ("Bonferroni's method", "bonferroni"),
    "sidak": ("Šidák's method", "sidak"),
    "scheffe": ("Scheffé's method", None),
    "hochberg": ("Hochberg's method", "simes-hochberg"),
    "hommel": ("Hommel's method", "hommel"),
    "BH": ("Benjamini and Hochberg's false discovery rate", "fdr_bh"),
    "fdr": ("Benjamini and Hochberg's false discovery rate", "fdr_bh"),
    "BY": ("Benjamini and Yekutieli's false discovery rate", "fdr_by"),
    "none": ("", None),
}
_MOST_PAIRS = 20_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Pairs(Effects):
    """The result of `MarginalMeans.pairs`. `str()` is R's print-out.

    Attributes
    ----------
    table : DataFrame
        For each pair: contrast, any `by` variables, estimate, std_error, statistic and p_value.
    """

    means: MarginalMeans
    adjust: str
    group_size: int  # the means in each group of `by`

    def confint(self) -> pd.DataFrame:
        """Intervals that hold together within a group: Bonferroni's, for a stepwise method.

        Returns
        -------
        DataFrame
            Its columns are contrast, any `by` variables, estimate, std_error, df, conf_low and
            conf_high.
        """
        return self._labelled(self.figures.drop(columns=["statistic", "p_value"]))

    @property
    def row_names(self) -> list[str]:
        """Each row in a few words."""
        by = self.means.by
        return [
            f"{pair} ({', '.join(map(setting, by, group, strict=True))})" if by else str(pair)
            for pair, *group in zip(*self.labels.values(), strict=True)
        ]

    @property
    def null(self) -> int:
        """The value of a pair whose means are equal: 1 for ratios, and 0 for differences."""
        return int(self._back is not None)

    @property
    def subject(self) -> str:
        """What is estimated, as a heading names it."""
        fit = self.fit
        if (scale := scale_of(fit, self.means.type)) and self._back:
            return scale.ratio_name.replace(".", " ").capitalize()
        return f"Difference in {fit.family.scale_name(fit.frame.terms.response)}"

    @property
    def adjustment(self) -> str:
        """How the tests allow for their number, in a sentence."""
        if len(self.values) == 1:
            return ""
        by, method = self.means.by, _METHODS[self.adjust][0]
        if not method or self.group_size == 2:
            return "The tests take no account of how many they are."
        within = f" at each value of {spoken(by)}" if by else ""
        return f"The tests allow for the number of pairs{within}, by {method}."

    @property
    def _columns(self) -> tuple[str, ...]:
        return ("estimate", "std_error", "statistic", "p_value")

    @property
    def _back(self) -> Scale | None:
        return _ratios(self.means)

    def _families(self) -> Iterator[Ints]:
        """The rows of each group. Those that cannot be estimated do not count."""
        for rows in np.arange(len(self.values)).reshape(-1, math.comb(self.group_size, 2)):
            if self.is_estimable[rows].any():
                yield rows[self.is_estimable[rows]]

    def _p_values(self, statistics: Floats, dfs: Floats) -> Floats:
        p_values, rank = super()._p_values(statistics, dfs), self.group_size - 1
        for family in self._families():
            count, rows = len(family), family[~np.isnan(p_values[family])]
            if count == 1 or not rows.size:
                continue
            if self.adjust == "tukey":
                ranges = abs(statistics) * np.sqrt(2)
                found = [range_p(ranges[row], _means_behind(count), dfs[row]) for row in rows]
                # These bounds close in on the truth in the far tail, where the sum loses it.
                p_values[rows] = np.clip(found, p_values[rows], count * p_values[rows])
            elif self.adjust == "scheffe":
                p_values[rows] = f_p(statistics[rows] ** 2 / rank, rank, dfs[rows])
            elif method := _METHODS[self.adjust][1]:
                with np.errstate(divide="ignore"):
                    p_values[rows] = multipletests(p_values[rows], method=method)[1]
        return p_values

    def _critical_values(self, dfs: Floats) -> Floats:
        found = np.full(len(dfs), np.nan)
        for rows in self._families():
            found[rows] = [
                _critical_value(self.adjust, self.level, len(rows), self.group_size - 1, df)
                for df in dfs[rows].tolist()
            ]
        return found

    def _finding(self) -> str:
        figures = self.trusted_figures
        clear, count = self._is_clear(figures).to_numpy(), int(figures["p_value"].count())
        if not count:
            return ""
        if len(self.values) == 1:
            verb = "differ" if clear[0] else "show no difference"
            found = f"The two means, {self.row_names[0]}, {verb} {self._at_level}."
        elif not clear.any():
            found = f"No pair of means differs {self._at_level}."
        else:
            found = (
                f"The means differ {self._at_level} in {clear.sum():,} of "
                f"{counted(count, 'pair')}: {self._named(clear)}."
            )
        return " ".join(filter(None, [found, self.adjustment, self.means.interplay]))

    def _adjustment_line(self) -> list[str]:
        counts = {len(rows) for rows in self._families()}
        if self.adjust == "none" or self.group_size == 2 or not counts:
            return []
        count, varies = max(counts), len(counts) > 1
        about = "for varying numbers of tests" if varies else f"for {count} tests"
        if self.adjust == "tukey":
            size = format_number(round(_means_behind(count), 2))
            about = "for " + (
                "varying family sizes" if varies else f"comparing a family of {size} estimates"
            )
        elif self.adjust == "scheffe":
            about = f"with rank {self.group_size - 1 if self.is_estimable.all() else '(varies)'}"
        return [f"P value adjustment: {self.adjust} method {about}"]

    def __str__(self) -> str:
        figures, scale, ratios = self.figures, scale_of(self.fit, self.means.type), self._back
        headers = {"estimate": "estimate", "std_error": "SE", "df": "df"}
        notes = self.means.averaging_lines
        if scale and ratios:
            figures["null"] = 1.0
            headers |= {"estimate": scale.ratio_name, "null": "null"}
        elif scale and scale.ratios:
            notes.append(f"Results are given on the {scale.ratios.name} (not the response) scale.")
        elif scale:
            notes.append(f"Note: contrasts are still on the {scale.name} scale.")
        headers |= {"statistic": f"{'z' if self._prints_z else 't'}.ratio", "p_value": "p.value"}
        notes += self._adjustment_line()
        notes += [f"Tests are performed on the {ratios.name} scale"] if ratios else []
        notes += [*self.means.notes, *self._covariance]
        return print_grid(self.labels, self.means.by, figures, headers, notes)

    def _record(self) -> dict[str, Any]:
        return super()._record() | {"adjust": self.adjust, "intervals": self.confint()}


def _means_behind(pairs: int) -> float:
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


@lru_cache(maxsize=256)
def _critical_value(adjust: str, level: float, count: int, rank: int, df: float) -> float:
    alone = critical_value(level, df)
    if adjust == "none" or count == 1 or math.isnan(alone):
        return alone
    if adjust == "sidak":
        return critical_value(level ** (1 / count), df)
    if adjust == "scheffe":
        is_known = df == np.inf
        square = (
            special.chdtri(rank, 1 - level) if is_known else rank * special.fdtri(rank, df, level)
        )
        return math.sqrt(square)
    bound = critical_value(1 - (1 - level) / count, df)
    if adjust != "tukey":
        return bound
    means = _means_behind(count)
    return float(brentq(lambda t: range_p(t * 2**0.5, means, df) - 1 + level, alone / 2, 2 * bound))


def _ratios(means: MarginalMeans) -> Scale | None:
    scale = scale_of(means.fit, means.type)
    return scale.ratios if scale and means.type == "response" else None


def _has_words(levels: Sequence[str | float]) -> bool:
    return bool(pd.to_numeric(pd.Series(levels), errors="coerce").isna().any())


def _names(means: MarginalMeans, count: int) -> list[str]:
    """As emmeans has them: a level that reads as a number follows its variable's name."""
    parts = []
    for name in means.specs:
        given = means.labels[name][:count]
        texts = [each if isinstance(each, str) else format_number(each, 15) for each in given]
        parts.append(texts if _has_words(given) else [name + text for text in texts])
    joined = map(" ".join, zip(*parts, strict=True))
    return [f"({text})" if re.search(r"[-+*/]", text) else text for text in joined]


def pairs_of(means: MarginalMeans, adjust: str) -> Pairs:
    check_choice("adjust", adjust, _METHODS)
    if "contrast" in means.by:
        raise FeatreportError('A variable of by cannot be named "contrast". Rename that column.')
    size = math.prod(len(means.grid[name]) for name in means.specs)
    if size < 2:
        raise FeatreportError(
            f"There is only one mean, since {means.specs[0]} takes one value. Give it more, as in "
            f'at={{"{means.specs[0]}": [1, 2]}}, or use avg_slopes().'
        )
    if (count := len(means.values) * (size - 1) // 2) > _MOST_PAIRS:
        raise FeatreportError(
            f"These means make {count:,} pairs; the limit is {_MOST_PAIRS:,}. Choose some with "
            "at=, or compare within groups with by=."
        )
    starts = np.arange(0, len(means.values), size)[:, None]
    left, right = ((starts + each).ravel() for each in np.triu_indices(size, 1))
    names, sign = _names(means, size), "/" if _ratios(means) else "-"
    contrasts = (
        f"{names[i % size]} {sign} {names[j % size]}" for i, j in zip(left, right, strict=True)
    )
    return Pairs(
        fit=means.fit,
        labels={
            "contrast": tuple(contrasts),
            **{name: tuple(means.labels[name][i] for i in left) for name in means.by},
        },
        values=means.values[left] - means.values[right],
        gradients=means.gradients[left] - means.gradients[right],
        level=means.level,
        df=means.df,
        means=means,
        adjust=adjust,
        group_size=size,
    )
