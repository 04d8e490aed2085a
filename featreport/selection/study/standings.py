"""What each method would choose, and what `select` recommends among them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from featreport.core.arrays import Bools, Floats, Ints
from featreport.numerics.distributions import ratio
from featreport.selection.methods import BASELINE
from featreport.selection.paths.method import Method
from featreport.selection.paths.pool import Pool
from featreport.selection.study.choice import Contest, Pick, Rule, bootstraps
from featreport.selection.study.trials import Trials

_ROWS_TO_SPARE = 5  # for each column
# Of the baseline's error. The ridge that keeps a fit finite leaves some where no class is missed.
_PERFECT, _PERFECT_CLASSES = 1e-10, 0.01
_WORST = 1e6  # times the baseline's whole loss. It stands in for an infinite one.


@dataclass(frozen=True, eq=False)
class Standings:
    pool: Pool
    trials: Trials
    rule: Rule

    @cached_property
    def methods(self) -> list[Method]:
        return list(dict.fromkeys(run.method for run in self.trials.runs))

    @cached_property
    def baseline(self) -> int:
        return int(self._of(BASELINE).argmax())

    @cached_property
    def contest(self) -> Contest:
        trials, sizes = self.trials, []
        for run in trials.runs:
            fixed = len(self.pool.forced if run.method is BASELINE else self.pool.terms)
            sizes.append(run.held.marks.sum(axis=1) if run.held else np.full(len(run.path), fixed))
        total = trials.losses[:, self.baseline].sum()
        baseline_error = float(total / trials.weights.sum())
        return Contest(
            numbers=np.arange(len(trials.owners)),
            losses=np.fmin(trials.losses, _WORST * total),
            weights=trials.weights,
            sizes=np.concatenate(sizes),
            is_steady=np.array([run.path.is_steady for run in trials.runs])[trials.owners],
            has_rows_to_spare=self.pool.informative_rows >= _ROWS_TO_SPARE * len(self.pool.owners),
            baseline=self.baseline,
            baseline_error=baseline_error,
            perfect=baseline_error * (_PERFECT_CLASSES if self._has_classes else _PERFECT),
        )

    @property
    def _has_classes(self) -> bool:
        response = self.pool.response
        return response.family.mean_range[1] == 1 and response.is_binary

    @cached_property
    def _has_terms(self) -> Bools:
        """The candidates that may be recommended, besides the baseline."""
        selects = self.trials.marks(lambda method: method.selects)
        return np.asarray(selects & (self.contest.sizes > len(self.pool.forced)))

    @cached_property
    def _bootstraps(self) -> Floats:
        return bootstraps(len(self.trials.weights), self.pool.seed)

    def _of(self, method: Method) -> Bools:
        return self.trials.marks(lambda other: other is method)

    def overall(self, with_baseline: bool = True) -> Pick:
        spare = self._of(BASELINE) & (with_baseline or not self._has_terms.any())
        return self.contest.among(self._has_terms | spare).pick(self.rule, self._bootstraps)

    @cached_property
    def picks(self) -> dict[str, Pick]:
        """Each method's own, by the same rule. A yardstick takes its lowest error."""
        picks = {}
        for method in self.methods:
            own = self._of(method)
            own = own & self._has_terms | self._of(BASELINE) if method.selects else own
            rule = self.rule if method.selects else "min"
            picks[method.name] = self.contest.among(own).pick(rule, self._bootstraps)
        return picks

    @property
    def best_method(self) -> Pick:
        """Of the methods' own picks, that with the lowest error."""
        own = (self.picks[method.name] for method in self.methods if method.selects)
        return min(own, key=lambda pick: pick.error)

    def terms(self, candidate: int) -> Ints:
        run, place = self.trials.locate(candidate)
        if run.held:
            return run.held.at(place)
        return self.pool.forced if run.method is BASELINE else np.arange(len(self.pool.terms))

    def table(self, picks: dict[str, Pick]) -> pd.DataFrame:
        rows = []
        for name, pick in picks.items():
            terms = [self.pool.terms[at] for at in self.terms(pick.candidate)]
            is_all = len(terms) == len(self.pool.terms)
            model = self.pool.frame.terms if is_all else self.pool.frame.terms.keep(terms)
            rows.append((name, model.text, len(terms), pick.error, pick.se))
        table = pd.DataFrame(rows, columns=["method", "formula", "size", "cv_error", "cv_se"])
        gains = 1 - ratio(table["cv_error"].to_numpy(), self.contest.baseline_error)
        return table.assign(cv_r_squared=gains)

    @property
    def curve(self) -> pd.DataFrame:
        """Each method's lowest error in the folds, at each size."""
        contest, runs = self.contest, self.trials.runs
        names = np.array([run.method.name for run in runs])[self.trials.owners]
        figures = {"size": contest.sizes, "cv_error": contest.errors, "cv_se": contest.ses}
        every = pd.DataFrame({"method": names, **figures}).sort_values(["size", "cv_error"])
        lowest = every.drop_duplicates(["method", "size"])
        ranks = {method.name: rank for rank, method in enumerate(self.methods)}
        return lowest.sort_values(
            "method", key=lambda names: names.map(ranks), kind="stable", ignore_index=True
        )

    def stability(self, picks: dict[str, Pick]) -> pd.DataFrame:
        shares = {}
        for method in (method for method in self.methods if method.selects):
            run, place = self.trials.locate(picks[method.name].candidate)
            chosen = [held.at(place) if held else self.pool.forced for held in run.in_folds]
            shares[method.name] = self.pool.shares(chosen)
        table = pd.DataFrame(shares, pd.Index(self.pool.frame.terms.labels, name="term"))
        return table.iloc[np.argsort(-table.to_numpy().sum(axis=1), kind="stable")]
