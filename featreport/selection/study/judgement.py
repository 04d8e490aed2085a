"""Whether the recommended model is established, could be luck, or is the baseline."""

from dataclasses import dataclass, replace

import numpy as np

from featreport.selection.evidence.give_aways import GiveAway, find_give_away
from featreport.selection.evidence.signal import SIGNAL_LEVEL, Signal, find_signal
from featreport.selection.evidence.wild_values import WildValue, find_wild_value
from featreport.selection.methods import BASELINE
from featreport.selection.paths.path import Path
from featreport.selection.paths.training import Training
from featreport.selection.study.choice import Pick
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
    is_perfect: bool = False
    impossible: float = 0  # the share of rows whose prediction the response could never be

    @property
    def has_signal(self) -> bool:
        return self.signal.p_value <= SIGNAL_LEVEL and self.few_events is None

    @property
    def is_established(self) -> bool:
        return self.has_signal and self.gains_clearly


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
        signal = find_signal(training, chosen, rivals, splits.groups, splits.times)
    events = pool.rarest_count if pool.response.family.is_bounded else FEWEST_EVENTS
    found = Judgement(pick, runner, signal, events if events < FEWEST_EVENTS else None)

    if standings.rule in ("auto", "1se"):
        if found.has_signal and runner.error < contest.baseline_error:
            pick = runner  # "nothing" would be false
        elif pick.error >= contest.baseline_error:
            pick = standings.picks[BASELINE.name]
    is_dependent = splits.groups is not None or splits.times is not None
    least = _LEAST_GAIN_IF_DEPENDENT if is_dependent else _LEAST_GAIN
    gain = contest.baseline_error - contest.errors[pick.candidate]
    is_clear = gain > least * contest.gap_ses(standings.baseline)[pick.candidate]
    found = replace(
        found, pick=pick, gains_clearly=bool(is_clear and pick.error < contest.baseline_error)
    )
    chosen = standings.terms(pick.candidate)
    run, place = standings.trials.locate(pick.candidate)
    return replace(
        found,
        wild_value=find_wild_value(pool, chosen if found.is_established else training.searched),
        give_away=find_give_away(pool, chosen) if found.has_signal or signal.is_spurious else None,
        is_perfect=found.is_established and pick.error <= contest.perfect,
        impossible=_share_impossible(training, run.path.take(np.array([place]))),
    )


def _share_impossible(training: Training, model: Path) -> float:
    """Linear predictions below 0 if no value is, or past 1 if all values are 0 or 1."""
    y = training.response.y
    if not training.response.family.is_linear or y.min() < 0:
        return 0
    highest, rounding = 1 if np.isin(y, (0, 1)).all() else np.inf, 0.01 * y.std()
    means = training.means(model, training.rows)
    return float(np.mean((means < -rounding) | (means > highest + rounding)))
