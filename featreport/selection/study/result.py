"""The result of `select`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import fill
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_choice, listing, silenced
from featreport.core.inputs import Data, PerRow
from featreport.models.fit import Fit
from featreport.models.kinds.kind import Kind
from featreport.selection.evidence.stand_ins import StandIns
from featreport.selection.methods import BASELINE, BY_NAME, FULL
from featreport.selection.paths.pool import Pool
from featreport.selection.result import Selection
from featreport.selection.study.choice import Rule
from featreport.selection.study.judgement import Judgement
from featreport.selection.study.predictor import Predictor
from featreport.selection.study.resampling import Resampling
from featreport.selection.study.splits import Splits
from featreport.selection.study.verdict import verdict_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Selection):
    """The recommended predictor, and every figure behind it.

    Attributes
    ----------
    selected, formula : list of str, and str
        The recommended terms.
    table : DataFrame
        What each method and yardstick chose on all rows, and its error on new rows: method,
        formula, size, cv_error, cv_se and cv_r_squared.
    fit : Fit
        The recommended terms refitted with no shrinking. Its p-values ignore the search.
    recommended, best : str
        The method whose model is recommended, and the row of `table` with the lowest error.
    """

    method: ClassVar[str] = "Feature selection"

    kind: Kind
    recommended: str
    best: str
    rule: Rule
    seed: int
    judgement: Judgement
    splits: Splits
    gap_ses: Floats  # for each row of `table`, of its distance from the lowest error
    better_yardstick: str | None
    stand_ins: StandIns
    _choices: Mapping[str, Ints]
    _curve: pd.DataFrame
    _stability: pd.DataFrame
    _predictor: Predictor
    _resampling: Resampling
    _n_jobs: int | None

    @cached_property
    def verdict(self) -> str:
        return verdict_of(self)

    @property
    def established(self) -> bool:
        """Whether the model's gain is beyond what luck and the search could explain."""
        return self.judgement.is_established

    @property
    def signal_p_value(self) -> float:
        """The p-value of "no term matters", allowing for the search."""
        return self.judgement.signal.p_value

    @property
    def cv_error(self) -> float:
        """The mean squared error or deviance to expect on new rows, allowing for the choice."""
        return self.judgement.pick.error

    @property
    def cv_se(self) -> float:
        """The standard error of `cv_error`."""
        return self.judgement.pick.se

    @property
    def coef(self) -> pd.Series | pd.DataFrame:
        """The recommended predictor's coefficients; if multinomial, a row for each later class."""
        table = self._predictor.coef
        return table if self._pool.response.classes else table.iloc[0].rename(None)

    @property
    def is_shrunken(self) -> bool:
        """Whether `coef` lies nearer to zero than `fit.coef`, on purpose."""
        return self.recommended != BASELINE.name and (
            self._predictor.path.is_shrunken or self.kind.family.is_bounded
        )

    def predict(
        self, new: Data | None = None, *, offset: PerRow | None = None
    ) -> pd.Series | pd.DataFrame:
        """Predict with the recommended predictor, the one that `cv_error` describes.

        Parameters
        ----------
        new : DataFrame, dict of columns, or Polars or Arrow table, optional
            It needs only the columns of the chosen terms and of any offset. By default, the rows
            that were used.
        offset : str or array, optional
            That of the new rows, if the model's was an array.

        Returns
        -------
        Series or DataFrame
            The mean, such as a probability; with over two classes, a column for each. A row that
            lacks a value gets NaN, unless gaps were imputed.
        """
        if new is None and offset is not None:
            raise FeatreportError("offset= goes with new data.")
        means = self._predictor.predict(new, offset)
        return means.iloc[:, 0].rename(None) if means.shape[1] == 1 else means

    @property
    def curve(self) -> pd.DataFrame:
        """Each method's lowest error in the folds at each size. The least of them is too low."""
        return self._curve.copy()

    @property
    def evidence(self) -> pd.DataFrame:
        """By term: the `share` of resamples that chose it, a `p_value`, and an interval.

        The last two allow for the search and for the number of terms. `stand_ins` are terms so
        like it that they could replace it. The resamples run on first use.
        """
        return self._evidence.copy()

    @cached_property
    def _evidence(self) -> pd.DataFrame:
        pool, (choices, tests) = self._pool, self._resamples
        table = tests.set_axis(pd.Index(self.frame.terms.labels, name="term"))
        table.insert(0, "selected", table.index.isin(self.selected))
        table.insert(1, "share", pool.shares(choices))
        others = (self.stand_ins.of.get(at, ()) for at in range(len(table)))
        table["stand_ins"] = [tuple(pool.labels_of(terms)) for terms in others]
        return table.sort_values(["selected", "share"], ascending=False, kind="stable")

    @property
    def bands(self) -> pd.DataFrame:
        """If the terms are a spectrum: the bands that the chosen ones lie in, and their `share`."""
        rows = [
            (
                *self._pool.labels_of(band[[0, -1]]),
                sum(term in self.stand_ins.of for term in band),
                np.mean([np.isin(band, chosen).any() for chosen in self._resamples[0]]),
            )
            for band in self.stand_ins.bands
        ]
        return pd.DataFrame(rows, columns=["first", "last", "size", "share"])

    @property
    def stability(self) -> pd.DataFrame:
        """For each term and method, the share of training folds in which the method chose it."""
        return self._stability.copy()

    @property
    def methods(self) -> list[str]:
        """The methods that ran, without the yardsticks."""
        return list(self._stability.columns)

    @property
    def include(self) -> list[str]:
        """The terms that were kept in every model."""
        return self._pool.labels_of(self._pool.forced)

    @property
    def chosen(self) -> dict[str, list[str]]:
        """The terms that each row of `table` chose on all rows."""
        return {name: self._pool.labels_of(terms) for name, terms in self._choices.items()}

    @property
    def agreed(self) -> list[str]:
        """The terms that every method chose on all rows."""
        shares = self._pool.shares([self._choices[name] for name in self.methods])
        return self._pool.labels_of(np.flatnonzero(shares == 1))

    @property
    def fits(self) -> dict[str, Fit]:
        """The plain refit of each method's terms, the full model and the baseline."""
        return dict(self._fits)

    @property
    def results(self) -> dict[str, Selection]:
        """Each method's own result on all rows, by its own criterion. They run on first use."""
        return {name: self.result_of(name) for name in self.methods}

    def result_of(self, method: str) -> Selection:
        """One of `results`, without running the others.

        Parameters
        ----------
        method : str
            As in `table`.

        Returns
        -------
        Selection
        """
        run = BY_NAME[check_choice("method", method, self.methods)].result
        assert run is not None
        if method not in self._results:
            self._results[method] = run(self._pool.released())
        return self._results[method]

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of `fit`, such as separation. They do not touch `predict`."""
        try:
            with silenced():
                return self.frame.warnings + self._refit_of(self.recommended).warnings
        except FeatreportError as error:  # such as no row that has every chosen term
            return (*self.frame.warnings, f"There is no .fit. {error}")

    @property
    def _pool(self) -> Pool:
        return self._predictor.pool

    @cached_property
    def _resamples(self) -> tuple[list[Ints], pd.DataFrame]:
        return replace(self._resampling, pool=self._resampling.pool.released()).run(self._n_jobs)

    @cached_property
    def _results(self) -> dict[str, Selection]:
        return {}

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        plain = [
            name for name in self._choices if name in (*self.methods, FULL.name, BASELINE.name)
        ]
        return {name: self._refit_of(name) for name in plain}

    def _refit_of(self, method: str) -> Fit:
        terms = tuple(self._pool.terms[at] for at in self._choices[method])
        return self.fit if terms == self.terms else self._refit(self.frame.terms.keep(terms))

    def _lead(self) -> str:
        cautions = (f"Warning for .fit, the plain refit: {text}" for text in self.warnings[-1:])
        paragraphs = (self.verdict, *cautions)
        return "\n".join(
            fill(each, 100, break_long_words=False, break_on_hyphens=False) for each in paragraphs
        )

    def _printed_table(self) -> pd.DataFrame:
        count = len(self.frame.terms.terms)
        terms = [
            "(all)" if len(labels) == count > 2 else listing(labels, 4) or "(none)"
            for labels in self.chosen.values()
        ]
        marks = np.where(self._table["method"] == self.recommended, "*", "")
        table = self._table.drop(columns="formula").assign(terms=terms)
        return table.set_axis(pd.Index(marks, name=""))

    def _record(self) -> dict[str, Any]:
        names = ["recommended", "best", "established", "signal_p_value", "cv_error", "cv_se"]
        names += ["coef", "include", "rule", "seed", "warnings", "chosen", "agreed", "stability"]
        record = super()._record() | {name: getattr(self, name) for name in names}
        folds = {"folds": self.splits.n_folds, "repeats": self.splits.repeats}
        return (
            record | folds | {"curve": self._curve, "evidence": self.evidence, "bands": self.bands}
        )
