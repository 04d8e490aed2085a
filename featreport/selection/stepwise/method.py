"""Stepwise search as `select` runs it."""

from featreport.selection.paths.method import Method
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import RIDGES, Training
from featreport.selection.result import Selection
from featreport.selection.stepwise.result import Stepwise
from featreport.selection.stepwise.step import step_frame

_MOST_STEPPED = 50


def _paths(training: Training) -> list[Path]:
    return [training.refit_heads(training.forward, ridge) for ridge in (0, *RIDGES)]


def _result(pool: Pool) -> Selection:
    training = Training(pool)
    frame = training.plain_frame(training.forward[:_MOST_STEPPED])
    forced = [term for term in frame.terms.terms if term.key in pool.forced_keys]
    criterion = "aic" if training.is_tall else "bic"
    criterion = criterion if pool.response.has_likelihood else "mallows_cp"
    return step_frame(frame, pool.kind, start=forced, lower=forced, criterion=criterion)


STEPWISE: Method = Method(
    name="stepwise",
    label="Stepwise",
    title="stepwise search",
    account="Adds the term that helps most, one at a time. Each size is fitted both plain "
    "and shrunken.",
    paths=_paths,
    result=_result,
    result_type=Stepwise,
    aliases=("step",),
)
