"""Whether the recommended model is established, could be luck, or is the baseline."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.core.arrays import Floats
from featreport.models.kinds.response import Response
from featreport.selection.evidence.give_aways import GiveAway, find_give_away
from featreport.selection.evidence.row_order import autocorrelation
from featreport.selection.evidence.signal import SIGNAL_LEVEL, Signal, find_signal
from featreport.selection.evidence.wild_values import WildValue, find_wild_value
from featreport.selection.methods import BASELINE
from featreport.selection.paths.outputs import observed
from featreport.selection.paths.training import Training
from featreport.selection.study.choice import Pick
from featreport.selection.study.scanned import CondensedPool
from featreport.selection.study.splits import Splits
from featreport.selection.study.standings import Standings

FEWEST_EVENTS = 10
# In paired standard errors. Where rows depend on each other, the test of signal is rougher.
_LEAST_GAIN, _LEAST_GAIN_IF_DEPENDENT = 1, 2


@dataclass(frozen=True, eq=False)
class Judgement:
    pick: Pick
    runner: Pick  # the best model that has terms, whether or not it is recommended
    signal: Signal
    few_events: int | None  # their number, if they are too few to trust any test
    gains_clearly: bool = False
    wild_value: WildValue | None = None  # in a term that matters, or might
    give_away: GiveAway | None = None
    leaves_nothing: bool = False
    echo: float = 0  # the correlation of neighbouring rows' errors
    impossible: float = 0  # the share of rows whose prediction the response could never be

    @property
    def has_signal(self) -> bool:
        return self.signal.p_value <= SIGNAL_LEVEL and self.few_events is None

    @property
    def is_established(self) -> bool:
        return self.has_signal and self.gains_clearly

    @property
    def is_perfect(self) -> bool:
        return self.is_established and self.leaves_nothing


def judge(standings: Standings, splits: Splits) -> Judgement:
    pool, contest = standings.pool, standings.contest
    pick = standings.overall()
    runner = standings.overall(False) if pick.candidate == standings.baseline else pick
    training, rivals = Training(pool), []
    for method in standings.methods:
        terms = standings.terms(standings.picks[method.name].candidate)
        if method.selects or (training.is_tall and len(terms) <= len(training.searched)):
            rivals.append(terms)
    with np.errstate(all="ignore"):
        chosen = standings.terms(runner.candidate)
        if isinstance(pool, CondensedPool):
            signal = pool.signal(chosen, rivals, splits.groups)
        else:
            signal = find_signal(training, chosen, rivals, splits.groups, splits.times)
    events = pool.rarest_count if pool.response.family.is_bounded else FEWEST_EVENTS
    found = Judgement(pick, runner, signal, events if events < FEWEST_EVENTS else None)

    is_fallback = False
    if standings.rule in ("auto", "1se"):
        if found.has_signal and runner.error < contest.baseline_error:
            pick = runner  # "nothing" would be false
        elif found.has_signal and standings.best_method.error < contest.baseline_error:
            # The choice among all turns on a few rows, but the table shows a model that does gain.
            pick, is_fallback = standings.best_method, True
            found = replace(found, runner=pick)
        elif pick.error >= contest.baseline_error:
            pick = standings.picks[BASELINE.name]
    is_dependent = splits.groups is not None or splits.times is not None
    least = _LEAST_GAIN_IF_DEPENDENT if is_dependent else _LEAST_GAIN
    gain = contest.baseline_error - contest.errors[pick.candidate]
    is_clear = gain > least * contest.gap_ses(standings.baseline)[pick.candidate]
    is_clear = is_clear and pick.error < contest.baseline_error and not is_fallback
    found = replace(found, pick=pick, gains_clearly=bool(is_clear))
    chosen = standings.terms(pick.candidate)
    run, place = standings.trials.locate(pick.candidate)
    may_give_away = found.has_signal or signal.is_spurious
    found = replace(
        found,
        give_away=find_give_away(pool.real, chosen) if may_give_away else None,
        leaves_nothing=pick.error <= contest.perfect,
    )
    if pool.real is not pool:  # the rest speaks of every row, which a sample cannot show
        return replace(found, echo=signal.persistence)
    with np.errstate(all="ignore"):
        means = training.means(run.path.take(np.array([place])), training.rows)[0, 0]
        errors = observed(training.response)[0] - means
        errors /= np.sqrt(training.response.family.variance(means))
    wild = find_wild_value(pool, chosen if found.is_established else training.searched)
    if found.is_established and not wild:  # it may have kept a good term out
        by_row = np.full(len(pool.frame), np.nan)
        by_row[training.rows] = errors
        wild = find_wild_value(pool, np.setdiff1d(training.searched, chosen), by_row)
    return replace(
        found,
        wild_value=wild,
        echo=autocorrelation(errors),
        impossible=_share_impossible(training.response, means),
    )


def _share_impossible(response: Response, means: Floats) -> float:
    """Linear predictions below 0 if no value is, or past 1 if all values are 0 or 1."""
    y = response.y
    if not response.family.is_linear or y.min() < 0:
        return 0
    highest, rounding = 1 if np.isin(y, (0, 1)).all() else np.inf, 0.01 * y.std()
    return float(np.mean((means < -rounding) | (means > highest + rounding)))
