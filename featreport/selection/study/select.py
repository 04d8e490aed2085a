"""`select`: every method on the same rows and folds, each scored on rows that it never saw."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.cross_validation.errors import mean_and_se
from featreport.comparison.cross_validation.folds import plan_folds
from featreport.core.errors import FeatreportError, check_choice, check_integer
from featreport.formula.design.frame import ModelFrame, model_frame
from featreport.formula.language.terms import Term
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.registry import resolve_kind
from featreport.models.kinds.response import Response
from featreport.numerics.distributions import ratio
from featreport.selection.result import Selection
from featreport.selection.searched import Searched
from featreport.selection.study.chance import signal_p_value
from featreport.selection.study.cuts import term_widths
from featreport.selection.study.folds import FoldOutcome, Problem, Trial, run_folds
from featreport.selection.study.methods import BASELINES, METHODS, Plan
from featreport.selection.study.result import (
    INTERCEPT,
    METHOD_TITLES,
    SIGNAL_LEVEL,
    Study,
    reach_of,
)

_FEWEST_ROWS = 10
# Folds are repeated where one round would be noisy, and more cost little.
_REPEATS, _MOST_REPEATED_ROWS, _MOST_REPEATED_TERMS = 3, 1_000, 20
_Terms = tuple[Term, ...]


def select(
    formula: str,
    data: Any,
    *,
    family: str | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    methods: str | Sequence[str] | None = None,
    folds: Any = 10,
    repeats: int | None = None,
    groups: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    contrasts: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Study:
    """Choose among a formula's terms by every method, and recommend one model.

    `methods` are some of "stepwise", "best_subsets", "mrmr" and "pls_vip". Each is run anew inside
    every fold, beside the full and the intercept-only model. The recommendation is the smallest
    model within one standard error of the lowest held-out error, or the intercept if a search of
    noise could have fitted as well. `folds`, `repeats` and `groups` are as in `cross_validate`,
    and `n_jobs` is joblib's.
    """
    names = _check_methods(methods)
    if n_jobs is not None and not check_integer("n_jobs", n_jobs, -1):
        raise FeatreportError("n_jobs must be a number of processes, or -1 for one on each core.")
    options = {"weights": weights, "subset": subset, "offset": offset, "contrasts": contrasts}
    frame = model_frame(formula, data, functions=functions, **options)
    response = resolve_kind(family, link, variance, event).read_response(frame)
    _check_problem(frame, response)
    if repeats is None:
        small = len(frame) <= _MOST_REPEATED_ROWS and len(frame.terms.terms) <= _MOST_REPEATED_TERMS
        repeats = _REPEATS if small and isinstance(folds, Integral) else 1
    assignments = plan_folds(frame, response, folds, repeats, groups, seed)
    held = max(np.bincount(each, response.full_weights > 0).max() for each in assignments)
    plan = Plan.of(frame, response, response.nobs - int(held), seed)

    chosen, results, failures = _run_on_all_rows(frame, plan, [*names, *BASELINES])
    outcomes = run_folds(Problem(frame, plan, tuple(chosen), assignments), n_jobs)
    trials = _gather_trials(outcomes, failures)
    if INTERCEPT in failures:
        raise FeatreportError(failures[INTERCEPT])
    chosen = {name: chosen[name] for name in trials}
    results = {name: result for name, result in results.items() if name in trials}
    table = _score(frame, response, assignments, chosen, trials)
    signal_p = signal_p_value(frame, response.kind, chosen.values())
    recommended = _smallest_in_reach(table, chosen, term_widths(frame))
    if signal_p > SIGNAL_LEVEL or not chosen[recommended]:
        recommended = INTERCEPT
    models = {terms: _model_of(frame, response, terms, table) for terms in chosen.values()}
    return Study(
        frame=frame,
        kind=response.kind,
        terms=chosen[recommended],
        _table=table,
        notes=(*plan.notes(list(results)), *_caveats(frame, results, trials, failures)),
        recommended=recommended,
        best=table["method"][table["cv_error"].idxmin()],
        signal_p_value=signal_p,
        n_folds=int(assignments.max()) + 1,
        repeats=len(assignments),
        seed=seed,
        _choices={name: models[terms] for name, terms in chosen.items()},
        _results=results,
        _stability=_stability(frame, {name: trials[name] for name in results}),
    )


def _check_methods(methods: Any) -> list[str]:
    if methods is None:
        return list(METHODS)
    given = [methods] if isinstance(methods, str) else methods
    if not isinstance(given, Sequence) or not given:
        raise FeatreportError(f"methods must list some of {', '.join(METHODS)}; got {methods!r}.")
    # The names of the functions, and the same with hyphens, are what users try first.
    aliases = {"step": "stepwise", "subsets": "best_subsets", "vip": "pls_vip", "pls": "pls_vip"}
    spelt = (str(name).lower().replace("-", "_") for name in given)
    wanted = {check_choice("A method", aliases.get(name, name), METHODS) for name in spelt}
    return [name for name in METHODS if name in wanted]


def _check_problem(frame: ModelFrame, response: Response) -> None:
    if not frame.terms.terms:
        raise FeatreportError(f"The formula {frame.terms.text} has no terms to choose among.")
    if response.nobs < _FEWEST_ROWS:
        raise FeatreportError(
            f"select() needs at least {_FEWEST_ROWS} usable rows to hold some out, and has "
            f"{response.nobs}. {frame.dropped}"
        )
    if np.ptp(response.y[response.full_weights > 0]) == 0:
        raise FeatreportError(f"The response {frame.terms.response} is the same in every row.")
    with np.errstate(over="ignore"):
        if not np.isfinite(np.sum(response.y**4)):  # the variance of squared errors
            raise FeatreportError(f"{frame.terms.response} is too large to square. Rescale it.")
    if response.family.is_linear and not response.kind.null_deviance(
        response, frame.terms.intercept
    ):
        raise FeatreportError(f"The offset leaves nothing of {frame.terms.response} to predict.")


def _run_on_all_rows(
    frame: ModelFrame, plan: Plan, names: list[str]
) -> tuple[dict[str, _Terms], dict[str, Selection], dict[str, str]]:
    chosen, results, failures = {}, {}, {}
    for name in names:
        try:
            chosen[name], result = (METHODS | BASELINES)[name](frame, plan, True)
        except FeatreportError as error:
            failures[name] = str(error)
            continue
        if result is not None:
            results[name] = result
    return chosen, results, failures


def _gather_trials(
    outcomes: Mapping[tuple[int, int], FoldOutcome], failures: dict[str, str]
) -> dict[str, dict[tuple[int, int], Trial]]:
    """The trials by method. A method that failed in any fold joins `failures` instead."""
    trials: dict[str, dict[tuple[int, int], Trial]] = {}
    for place, outcome in outcomes.items():
        for name, trial in outcome.items():
            if isinstance(trial, str):
                failures.setdefault(name, f"It failed in a fold. {trial}")
            else:
                trials.setdefault(name, {})[place] = trial
    return {name: each for name, each in trials.items() if name not in failures}


def _score(
    frame: ModelFrame,
    response: Response,
    assignments: np.ndarray,
    chosen: Mapping[str, _Terms],
    trials: Mapping[str, Mapping[tuple[int, int], Trial]],
) -> pd.DataFrame:
    rows = []
    for name, terms in chosen.items():
        means = np.empty(assignments.shape)
        for (repeat, fold), trial in trials[name].items():
            means[repeat, assignments[repeat] == fold] = trial.means
        error, se = mean_and_se(
            response.kind.losses(response, means), response.full_weights, assignments
        )
        rows.append((name, frame.terms.keep(terms).text, len(terms), error, se))
    table = pd.DataFrame(rows, columns=["method", "formula", "size", "cv_error", "cv_se"])
    errors = table["cv_error"].to_numpy()
    return table.assign(cv_r_squared=1 - ratio(errors, errors[list(chosen).index(INTERCEPT)]))


def _smallest_in_reach(
    table: pd.DataFrame, chosen: Mapping[str, _Terms], widths: Mapping[Term, int]
) -> str:
    errors = table.set_index("method")["cv_error"]

    def preference(name: str) -> tuple[Any, ...]:
        columns = sum(widths[term] for term in chosen[name])
        return len(chosen[name]), columns, name != INTERCEPT, errors[name]

    return min(errors.index[errors <= reach_of(table)], key=preference)


def _model_of(
    frame: ModelFrame, response: Response, terms: _Terms, table: pd.DataFrame
) -> Selection:
    """As a search's result, which finds its own start where R's leads nowhere."""
    return Searched(
        frame=frame,
        kind=response.kind,
        terms=terms,
        chosen_terms=frame.terms.keep(terms),
        criterion="cv_error",
        _table=table,
    )


def _caveats(
    frame: ModelFrame,
    results: Mapping[str, Selection],
    trials: Mapping[str, Mapping[tuple[int, int], Trial]],
    failures: Mapping[str, str],
) -> list[str]:
    notes = [f"Left out: {METHOD_TITLES[name]}. {why}" for name, why in failures.items()]
    if not frame.terms.intercept:
        notes.append(
            "The formula has no intercept, so the row of that name is the empty model, and R² is "
            "measured from it. A term may be chosen only because it stands in for the mean."
        )
    for name, result in results.items():
        if not (getattr(result, "proven", True) and all(t.proven for t in trials[name].values())):
            notes.append(
                "The search for best subsets reached its limit on work at least once, so its "
                "subsets are the best found, and not proven best."
            )
    return notes


def _stability(
    frame: ModelFrame, trials: Mapping[str, Mapping[tuple[int, int], Trial]]
) -> pd.DataFrame:
    shares = {}
    for name, each in trials.items():
        counts = Counter(term for trial in each.values() for term in trial.terms)
        shares[name] = [counts[term] / len(each) for term in frame.terms.terms]
    table = pd.DataFrame(shares, pd.Index(frame.terms.labels, name="term"))
    return table.iloc[np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")]
