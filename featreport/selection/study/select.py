"""`select`: every method on the same rows and folds, each scored on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral

import numpy as np

from featreport.core.errors import FeatreportError, check_choice, check_integer, counted, spoken
from featreport.core.inputs import Contrasts, Data, Folds, Functions, PerRow, TermList
from featreport.formula.columns import Columns
from featreport.formula.design.frame import model_frame
from featreport.formula.language.terms import parse_formula
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.families import Family
from featreport.models.kinds.registry import resolve_kind
from featreport.selection.evidence.stand_ins import find_stand_ins
from featreport.selection.methods import BASELINE, BY_NAME, methods_named
from featreport.selection.origins import blind_to_origins
from featreport.selection.paths.method import Method
from featreport.selection.paths.pool import Pool
from featreport.selection.predictors import without_labels
from featreport.selection.roles import find_roles, read_candidates
from featreport.selection.study.choice import Pick, Rule, check_rule
from featreport.selection.study.judgement import Judgement, judge
from featreport.selection.study.predictor import Predictor
from featreport.selection.study.problem import (
    WAYS_WITH_GAPS,
    as_cases,
    check_rows,
    incomplete_rows,
    pool_of,
)
from featreport.selection.study.resampling import Resampling
from featreport.selection.study.result import Study
from featreport.selection.study.scanned import CondensedPool, condensed_problem
from featreport.selection.study.splits import Splits, in_time, plan_splits
from featreport.selection.study.standings import Standings
from featreport.selection.study.trials import run_trials

_PERIODS = 10
_CLEAR_COST, _LEAST_COST = 2, 0.05  # in paired standard errors, and as a share of the error


def select(
    formula: str,
    data: Data,
    *,
    family: str | Family | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    include: TermList | None = None,
    rule: str | int = "auto",
    missing: str = "auto",
    methods: str | Sequence[str] | None = None,
    folds: Folds = 10,
    repeats: int | None = None,
    groups: PerRow | None = None,
    time: PerRow | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
) -> Study:
    """Choose a small model that predicts well, and say how far it can be trusted.

    Every method offers models of each size, and all are scored on the same held-out rows.

    Parameters
    ----------
    formula : str
        The response and every candidate term. There may be more columns than rows. A dot leaves
        out IDs and names, and `.notes` says which.
    data : DataFrame, dict of columns, or Polars or Arrow table
        The rows to learn from.
    family, link, variance, event : optional
        As in `glm`. By default the model is linear.
    include : str or list of str, optional
        Terms that are in every model, unpenalised, such as a treatment or confounders.
    rule : {"auto", "1se", "min"} or int, default "auto"
        Take the smallest model within 0.75 standard errors of the best, or within one; the
        lowest error; or the best model with this many terms.
    missing : {"auto", "drop", "impute"}, default "auto"
        Drop the rows that lack a predictor, or fill each gap from the row's other predictors.
        "auto" drops them unless they are over a tenth of the rows.
    methods : str or list of str, optional
        Some of "lasso", "stepwise", "best_subsets", "mrmr" and "pls_vip". By default, all.
    folds : int, "loo", str or array, default 10
        A number of random folds, one for each row, or each row's fold as labels or a column's name.
    repeats : int, optional
        Rounds of random folds: by default 3, or 1 beyond 1,000 rows or 20 terms.
    groups : str or array, optional
        Labels, or a column's name, for rows that depend on each other, such as a patient's visits.
    time : str or array, optional
        Numbers or dates, or a column's name. Each period is predicted from the rows before it.
    seed : int, default 0
        Deals the rows into folds and resamples.
    n_jobs : int, optional
        joblib's number of processes. The result does not depend on it.
    weights, subset, offset, contrasts, functions : optional
        As in `lm`.

    Returns
    -------
    Study
        Print it for the verdict. `.predict` and `.coef` are the recommended predictor's,
        `.cv_error` is its error on new rows, and `.evidence` weighs each term.

    Examples
    --------
    >>> import featreport as fr
    >>> study = fr.select("Ozone ~ .", fr.load_dataset("airquality"))
    >>> study.selected, study.established
    (['Solar.R', 'Wind', 'Temp'], True)
    """
    wanted, rule, seed = methods_named(methods), check_rule(rule), check_integer("seed", seed)
    missing = check_choice("missing", missing, WAYS_WITH_GAPS)
    if n_jobs is not None and not check_integer("n_jobs", n_jobs, -1):
        raise FeatreportError("n_jobs must be a number of processes, or -1 for one on each core.")
    kind = resolve_kind(family, link, variance, event)
    columns = Columns.of(data)
    read = partial(
        model_frame,
        data=columns,
        subset=subset,
        offset=offset,
        contrasts=contrasts,
        functions=functions,
        keep_missing_predictors=missing != "drop",
    )
    terms = parse_formula(formula, columns.names)
    frame, crowded = read_candidates(partial(read, weights=weights), terms)
    is_random = isinstance(folds, Integral) and groups is None and time is None
    roles = find_roles(frame, kind, (folds, groups, time, include), is_random, crowded)
    if roles.weights:
        frame = read(frame.terms, weights=roles.weights)
    groups = roles.groups or groups
    frame = without_labels(frame, folds, groups, *roles.left_out)
    if frame.is_scanned and missing != "drop" and frame.dropped.by_variable.keys() & roles.left_out:
        frame = read(frame.terms, weights=weights)  # a gap in an ID must not cost its row
    pool = pool_of(frame, kind, include, missing, seed)
    pool = replace(pool, notes=(*roles.notes, *pool.notes))
    if not isinstance(rule, str) and rule < len(pool.forced):
        raise FeatreportError(
            f"rule asks for {counted(rule, 'term')}, but include has {len(pool.forced)}."
        )
    if is_random and groups is None:
        pool = as_cases(pool)
    check_rows(pool)
    if frame.is_scanned:
        pool, splits = condensed_problem(pool, folds, repeats, groups, time)
    else:
        splits = plan_splits(pool, folds, repeats, groups, time)
    standings = _compete(pool, splits, wanted, rule, n_jobs)
    found = judge(standings, splits)
    if found.signal.is_spurious and splits.times is None:
        # Random folds let each row be predicted from its neighbours, which new rows will lack.
        order = np.arange(pool.size)
        if isinstance(pool, CondensedPool):
            order = (pool := pool.in_order()).condensed.lots
        splits = in_time(order, _PERIODS)
        standings = _compete(pool, splits, wanted, rule, n_jobs)
        found = replace(judge(standings, splits), signal=found.signal, gains_clearly=False)
    return _study(standings, splits, found, n_jobs)


def _compete(
    pool: Pool, splits: Splits, wanted: list[Method], rule: Rule, n_jobs: int | None
) -> Standings:
    obstacles = {method.name: why for method in wanted if (why := method.obstacle(pool))}
    trials = run_trials(pool, splits, [m for m in wanted if m.name not in obstacles], n_jobs)
    failures = obstacles | trials.failures
    if BASELINE.name in failures or not any(run.method.selects for run in trials.runs):
        raise FeatreportError(failures.get(BASELINE.name) or next(iter(failures.values())))
    return Standings(pool, replace(trials, failures=failures), rule)


def _study(standings: Standings, splits: Splits, found: Judgement, n_jobs: int | None) -> Study:
    pool, chosen = standings.pool, standings.terms(found.pick.candidate)
    run, place = standings.trials.locate(found.pick.candidate)
    picks = standings.picks | {run.method.name: found.pick}
    runner, runner_place = standings.trials.locate(found.runner.candidate)
    resampling = Resampling.of(pool, splits, found.signal, runner, runner_place, chosen)
    table, problem = standings.table(picks), pool.whole.problem
    best = min(picks, key=lambda name: picks[name].error)
    return Study(
        frame=(pool.cells or pool).frame,
        kind=blind_to_origins(
            pool.kind, problem.origin, problem.columns.std(axis=1) * problem.unit
        ),
        terms=tuple(pool.terms[at] for at in chosen),
        _table=table,
        notes=_notes(standings),
        recommended=run.method.name,
        best=best,
        gap_ses=standings.contest.gap_ses(picks[best].candidate)[
            [p.candidate for p in picks.values()]
        ],
        rule=standings.rule,
        seed=pool.seed,
        judgement=found,
        splits=splits,
        better_yardstick=_better_yardstick(standings, found.pick),
        stand_ins=find_stand_ins(pool.real, chosen),
        _choices={name: standings.terms(pick.candidate) for name, pick in picks.items()},
        _curve=standings.curve,
        _stability=standings.stability(picks),
        _predictor=Predictor.of(pool, run.path.take(np.array([place])), chosen),
        _resampling=resampling,
        _n_jobs=n_jobs,
    )


def _better_yardstick(standings: Standings, pick: Pick) -> str | None:
    """One that keeps every term, and predicts clearly better for it."""
    if len(standings.terms(pick.candidate)) == len(standings.pool.terms):
        return None
    ses, clear = standings.contest.gap_ses(pick.candidate), {}
    for name, other in standings.picks.items():
        margin = max(_CLEAR_COST * ses[other.candidate], _LEAST_COST * pick.error)
        is_better = other.error < pick.error - margin - 1e-9 * standings.contest.baseline_error
        if is_better and not BY_NAME[name].selects and name != BASELINE.name:
            clear[name] = other.error
    return min(clear, key=clear.__getitem__, default=None)


def _notes(standings: Standings) -> tuple[str, ...]:
    pool, notes = standings.pool, [*standings.pool.notes]
    if pool.has_gaps:
        notes.append(
            f"{counted(incomplete_rows(pool.frame), 'row')} of {len(pool.frame):,} had gaps. "
            "Each fold filled them from the other predictors, and .predict does likewise. "
            ".fit uses only the rows that have all its terms."
        )
    if not pool.frame.terms.intercept:
        notes.append(
            "The formula has no intercept, so the row of that name is the empty model, and R² is "
            "measured from it. A term may be chosen only because it stands in for the mean."
        )
    failures = standings.trials.failures
    for why in dict.fromkeys(failures.values()):
        titles = [BY_NAME[name].title for name in failures if failures[name] == why]
        notes.append(f"Left out: {spoken(titles)}. {why}")
    return tuple(notes)
