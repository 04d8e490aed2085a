"""What `average` returns."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from featreport.comparison.result import Comparison
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import check_choice, counted, spoken
from featreport.core.formatting import LINE_WIDTH
from featreport.core.glossary import statistic
from featreport.core.inputs import Data, PerRow
from featreport.core.results import Result
from featreport.core.tables import Table
from featreport.models.cautions import overdispersed, rows_used
from featreport.numerics.distributions import critical_value, ratio, two_sided_p
from featreport.selection.averaging.members import Members, Request, mixing_notes
from featreport.selection.subsets.result import BestSubsets

_NEGLIGIBLE = 1e-14  # the total weight of the models that a prediction passes over
_MOST_PRINTED_MODELS, _MOST_RECORDED_MODELS = 8, 1_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Average(Result):
    """The result of `average`.

    Attributes
    ----------
    criterion : str
        The one that gave the weights.
    dispersion : float or None
        What the likelihoods were divided by, and the variances multiplied by.
    """

    criterion: str
    delta: float | None
    dispersion: float | None
    level: float
    source: Comparison | BestSubsets
    members: Members
    kept: Ints  # the members' numbers, best first
    scores: Floats
    weights: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        for array in (self.kept, self.scores, self.weights):
            array.flags.writeable = False

    @property
    def coef(self) -> pd.Series:
        """The full average, in which a model without a column gives it 0."""
        full = self._tables[0]
        return pd.Series(full["estimate"].to_numpy(), full["term"].tolist(), copy=True)

    @property
    def table(self) -> pd.DataFrame:
        """The full average, with standard errors that include the spread between models."""
        return self._tables[0].copy()

    @property
    def conditional(self) -> pd.DataFrame:
        """As `table`, but each column is averaged over only the models that have it."""
        return self._tables[1].copy()

    @property
    def importance(self) -> pd.Series:
        """Each term's sum of weights, as `MuMIn::sw` gives; the largest first."""
        held = self.members.held[self.kept]
        sums = pd.Series(np.minimum(self.weights @ held, 1), list(self.members.terms))
        return sums.iloc[np.flatnonzero(held.any(axis=0))].sort_values(
            ascending=False, kind="stable"
        )

    @property
    def n_containing(self) -> pd.Series:
        """How many of the models hold each term, in the order of `importance`."""
        counts = pd.Series(self.members.held[self.kept].sum(axis=0), list(self.members.terms))
        return counts[self.importance.index]

    @property
    def n_models(self) -> int:
        """The number of models averaged."""
        return len(self.kept)

    @property
    def models(self) -> pd.DataFrame:
        """A row for each model, best first, with its criterion and weight."""
        return self.best_models(self.n_models)

    def best_models(self, count: int) -> pd.DataFrame:
        """The first rows of `models`, without the work of listing the rest.

        Parameters
        ----------
        count : int
            How many.

        Returns
        -------
        DataFrame
        """
        members, kept = self.members, self.kept[:count]
        terms = [tuple(compress(members.terms, row)) for row in members.held[kept].tolist()]
        named = {"model": [members.names[one] for one in kept]} if members.names else {}
        figures = {
            "terms": pd.Series(terms, dtype=object),
            "df": members.parameters[kept].astype(int),
            "loglik": members.loglik[kept],
            self.criterion: self.scores[:count],
            "delta": self.scores[:count] - self.scores[0],
            "weight": self.weights[:count],
        }
        return pd.DataFrame(named | figures)

    @property
    def event(self) -> str | None:
        """The class that the models predict, if they are binomial."""
        return event.label if (event := self.members.response.event) else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the coefficients must know."""
        members, kept = self.members, self.kept
        is_aliased = bool(members.is_aliased[kept].any())
        return mixing_notes(members.term_keys, members.held[kept], is_aliased)

    @cached_property
    def _not_estimable(self) -> tuple[frozenset[str], tuple[str, ...]]:
        """The columns that some model of the average cannot estimate, and the first such cause."""
        numbers = self.kept[self.members.is_aliased[self.kept]]
        names, causes = set[str](), tuple[str, ...]()
        for fit in self.members.fits_of(numbers) if len(numbers) else ():
            if (is_lost := fit.aliasing.is_arbitrary | fit.aliasing.is_absorbed).any():
                names.update(compress(fit.design.columns, is_lost))
                causes = causes or fit.aliasing.sentences
        return frozenset(names), causes

    @cached_property
    def _tables(self) -> tuple[pd.DataFrame, ...]:
        tables = self.as_in_r()
        for table in tables:
            table.loc[table["term"].isin(self._not_estimable[0]), "estimate":] = np.nan
            table.loc[table["term"].isin(self.members.untested), "std_error":] = np.nan
        return tables

    @cached_property
    def _inflation(self) -> Floats:
        """Of each member's variances."""
        return np.where(self.members.is_own_variance, self.dispersion or 1.0, 1.0)

    def as_in_r(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`table` and `conditional`, with the arbitrary figures of what is not estimable.

        Returns
        -------
        tuple of DataFrame
        """
        members, kept = self.members, self.kept
        variances = members.variances[kept] * self._inflation[kept, None]
        used = np.asarray((present := variances > 0).any(axis=0))
        coefs, variances, present = (
            members.coefs[kept][:, used],
            variances[:, used],
            present[:, used],
        )
        trusted, own_dfs = variances, members.df_residual[kept, None].astype(float)
        if correction := members.correction:
            trusted, own_dfs = correction.variances[kept][:, used], correction.dfs[kept][:, used]
        dfs, places = np.unique(own_dfs, return_inverse=True)
        normal = critical_value(self.level, np.inf)

        def widened(level: float) -> Floats:
            """Burnham and Anderson's adjustment, by which a normal interval stands for t's."""
            reaches = np.array([critical_value(level, df) for df in dfs])
            return np.asarray(
                (reaches / critical_value(level, np.inf))[places.reshape(own_dfs.shape)] ** 2
            )

        def table(weights: Floats) -> pd.DataFrame:
            estimate = np.einsum("mc,mc->c", weights, coefs)
            between = np.einsum("mc,mc->c", weights, (coefs - estimate) ** 2)
            within, guarded = weights * variances, weights * trusted
            adjusted, for_level = (
                np.sqrt((widened(x) * guarded).sum(axis=0) + between) for x in (0.95, self.level)
            )
            size = ratio(abs(estimate), adjusted)
            p_values = two_sided_p(size, np.inf)
            if correction:
                p_values = _dual_p(abs(estimate), guarded, between, own_dfs)
            return pd.DataFrame(
                {
                    "term": list(compress(members.columns, used)),
                    "estimate": estimate,
                    "std_error": np.sqrt(within.sum(axis=0) + between),
                    "adjusted_se": adjusted,
                    "statistic": size,
                    "p_value": p_values,
                    "conf_low": estimate - normal * for_level,
                    "conf_high": estimate + normal * for_level,
                }
            )

        # From each column's own best model, since a hopeless term's weights can all underflow.
        behind = np.where(present, self.scores[:, None], np.inf)
        evidence = np.exp((behind.min(axis=0) - behind) / 2)
        everywhere = np.broadcast_to(self.weights[:, None], coefs.shape)
        return table(everywhere), table(evidence / evidence.sum(axis=0))

    def predict(
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        se_fit: bool = False,
        offset: PerRow | None = None,
    ) -> pd.Series | pd.DataFrame:
        """The weighted mean of the models' predictions.

        Parameters
        ----------
        new : DataFrame, dict of columns, or Polars or Arrow table, optional
            By default the rows that were fitted. A row with a missing predictor gets NaN.
        type : {"link", "response"}, default "link"
            The scale on which the predictions are made and averaged.
        se_fit : bool, default False
            Whether to add standard errors, which include the spread between models.
        offset : str or array-like, optional
            The new rows' offset, needed if the models' was an array.

        Returns
        -------
        Series or DataFrame
            With `se_fit`, a table of fit and se_fit.
        """
        is_mean = check_choice("type", type or "link", ("link", "response")) == "response"
        weights = np.zeros(len(self.members.loglik))
        weights[self.kept] = self.weights
        numbers = self.kept[self.weights[::-1].cumsum()[::-1] > _NEGLIGIBLE]
        found = self.members.predict(numbers, Request(new, offset, is_mean, se_fit))
        best, (first, second) = None, np.zeros((2, len(found.index)))
        for batch, values, variances in found.batches:
            best = values[0] if best is None else best  # moments about it lose no digits
            gaps = values - best
            first += weights[batch] @ gaps
            if variances is not None:
                second += weights[batch] @ (gaps**2 + variances * self._inflation[batch, None])
        means = pd.Series(first + np.asarray(best), found.index.copy())
        return (
            pd.DataFrame({"fit": means, "se_fit": np.sqrt(second - first**2)}) if se_fit else means
        )

    @property
    def verdict(self) -> str:
        """The outcome in plain sentences."""
        label, family = statistic(self.criterion).label, self.members.response.family
        within = "" if self.delta is None else f" within {self.delta:g} of the best"
        best = f"{self.weights[0]:.0%}"
        best = {"0%": "under 1%", "100%": "over 99%"}.get(best, best)
        shares = f"; the best has {best} of the weight" if self.n_models > 1 else ""
        sentences = [f"This averages {counted(self.n_models, 'model')}{within} by {label}{shares}."]
        counts, name = self.members.counts, self.members.covariance
        errors = (
            [f"Standard errors are {name}. The weights take no account of that."] if name else []
        )
        if self.dispersion and self.dispersion > 1:
            is_found = counts and counts.spread.excess == self.dispersion
            taken = f"The dispersion is taken to be {self.dispersion:.3g}."
            lead = overdispersed(family, self.dispersion) if is_found else taken
            sentences.insert(0, f"{lead} The weights and standard errors allow for that.")
        elif counts and counts.spread.excess:
            lead = overdispersed(family, counts.spread.excess)
            if not name:
                return " ".join([f"{lead} As asked, nothing here allows for that.", *sentences])
            sentences.insert(0, f"{lead} As asked, the weights do not allow for that.")
        sentences += [*self._not_estimable[1], *self.members.cautions]
        slopes = self._tables[0].query("term != '(Intercept)'").dropna(subset="estimate")
        slopes = slopes.sort_values("p_value")
        clear = slopes["term"][(slopes["conf_low"] > 0) | (slopes["conf_high"] < 0)].tolist()
        interval = f"averaged {self.level * 100:g}% interval"
        if correction := self.members.correction:
            allowing = "The adjusted errors, tests and intervals allow for that."
            sentences.append(f"{correction.doubt} {allowing}")
        untested = slopes["term"][slopes["conf_low"].isna()].tolist()
        if clear:
            sentences.append(f"The {interval} excludes zero for {spoken(clear)}.")
        elif len(slopes) > len(untested):
            noun = "testable slope" if untested else "slope"
            sentences.append(f"Every {noun}'s {interval} includes zero.")
        if untested:
            cause = "Too few clusters are" if correction else "Too little is"
            sentences.append(f"{cause} left to test {spoken(untested)}.")
        sentences += errors
        return " ".join(sentences)

    def __str__(self) -> str:
        members, hidden = self.members, self.n_models - _MOST_PRINTED_MODELS
        terms = pd.DataFrame({"importance": self.importance, "models": self.n_containing})
        models = self.best_models(_MOST_PRINTED_MODELS).drop(columns="loglik")
        text = (self.verdict, rows_used(members.frame, members.response.event, members.dropped))
        return "\n".join(
            [
                *(fill(paragraph, LINE_WIDTH) for paragraph in (*text, *self.notes)),
                "\nFull average (a model without a term gives it 0):",
                str(Table.from_frame(self._tables[0].drop(columns="statistic"))),
                *([f"\n{Table.from_frame(terms.rename_axis('term'))}"] if len(terms) else []),
                f"\n{Table.from_frame(models.drop(columns='terms') if members.names else models)}",
                *([f"... and {hidden:,} more in .models"] if hidden > 0 else []),
            ]
        )

    def _record(self) -> dict[str, Any]:
        names = ("verdict", "criterion", "delta", "dispersion", "level", "event", "n_models")
        return {
            **{name: getattr(self, name) for name in names},
            "nobs": len(self.members.frame),
            "rows_dropped": self.members.dropped.count,
            "notes": self.notes,
            "table": self.table,
            "conditional": self.conditional,
            "importance": self.importance,
            "models": self.best_models(_MOST_RECORDED_MODELS),
        }


def _dual_p(sizes: Floats, within: Floats, between: Floats, dfs: Floats) -> Floats:
    """The level at which each interval reaches zero.

    With few degrees of freedom, the adjusted error stands for t only at the level that it is for.
    """
    low, high = np.zeros(len(sizes)), np.full(len(sizes), 30.0)  # as normal deviates
    for _ in range(50):
        middle = (low + high) / 2
        t = special.stdtrit(dfs, special.ndtr(-middle))
        with np.errstate(all="ignore"):
            is_clear = sizes**2 > (t**2 * within).sum(axis=0) + middle**2 * between
        low, high = np.where(is_clear, (middle, high), (low, middle))
    return np.where(np.isnan(within + dfs).any(axis=0), np.nan, two_sided_p(low, np.inf))
