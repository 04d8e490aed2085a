"""`compare`: several models on the same rows, ranked where a ranking means something."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featreport.comparison.alignment import align_frames, conflicting_variable
from featreport.comparison.comparability import (
    caveats,
    has_terms_of,
    same_setting,
    share_deviance,
    spans,
    why_not_comparable,
)
from featreport.comparison.criteria import cp as tutorial_cp
from featreport.comparison.cross_validation.clusters import dependence_notes, split_for
from featreport.comparison.cross_validation.errors import mean_and_se, paired_se
from featreport.comparison.cross_validation.folds import are_labels, fold_labels, plan_folds
from featreport.comparison.cross_validation.held_out import hold_out, to_hold_out
from featreport.comparison.cross_validation.scanned import losses_by_lot
from featreport.comparison.result import Comparison
from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, warn
from featreport.core.glossary import statistic
from featreport.core.inputs import Contrasts, Data, Folds, Functions, PerRow
from featreport.formula.columns import Columns
from featreport.formula.design.frame import DroppedRows, model_frame
from featreport.models import criteria
from featreport.models.fit import Fit
from featreport.models.fitting import fit_frame, fit_like
from featreport.models.frequencies import is_table_of_frequencies
from featreport.models.inference.anova import nested_test
from featreport.models.inference.robust.lone_rows import LONE_ROW, rest_on_lone_rows
from featreport.models.inference.robust.sandwich import with_sandwich
from featreport.models.kinds.events import EventLabel
from featreport.models.kinds.linear import Linear
from featreport.models.kinds.registry import resolve_kind
from featreport.models.submodels import FullModel, Spread


def compare(
    models: Sequence[str | Fit] | Mapping[str, str | Fit],
    data: Data | None = None,
    *,
    family: str | None = None,
    link: str | None = None,
    variance: str | None = None,
    event: EventLabel | None = None,
    criterion: str | None = None,
    full: str | Fit | None = None,
    cp: bool = False,
    folds: Folds | None = None,
    seed: int = 0,
    weights: PerRow | None = None,
    subset: PerRow | None = None,
    offset: PerRow | None = None,
    contrasts: Contrasts | None = None,
    functions: Functions | None = None,
) -> Comparison:
    """Compare models on the rows that all of them can use.

    `family`, `weights` and the other arguments of `glm` apply to the models given as formulas.

    Parameters
    ----------
    models : list or dict of str or Fit
        Formulas or fits. A dict names them.
    data : DataFrame, dict of columns, or Polars or Arrow table, optional
        The data for the formulas.
    family, link, variance : str, optional
        As in `glm`. With none of them, and no `event`, the models are those of `lm`.
    event : str, bool or number, optional
        The class that a binomial model predicts.
    criterion : str, optional
        "aic", "aicc", "bic", "mallows_cp", "adj_r_squared", or for overdispersed counts "qaic",
        "qaicc" or "qbic". "cv" ranks by held-out error. By default AIC, or QAIC if the counts
        are overdispersed.
    full : str or Fit, optional
        The full model of Cp, as a name, formula or fit. By default it has every model's terms.
    cp : bool, default False
        Whether to add the tutorial form of Cp; see `cp`.
    folds : int, str or array-like, optional
        Adds held-out error. A number of folds, "loo" to leave out one row at a time, or each
        row's fold, as labels or a column's name. Random folds hold out whole clusters, if a fit
        has them.
    seed : int, default 0
        Of the random folds.
    weights : str or array-like, optional
        A column's name, an R expression such as "1 / x", or a value for each row.
    subset : str or array-like, optional
        The rows to use: an R expression such as "age > 18", or True or False for each row.
    offset : str or array-like, optional
        A term whose coefficient is fixed at 1: an R expression such as "log(exposure)", or a
        value for each row.
    contrasts : dict, optional
        By factor, its coding: a name such as "contr.sum", or a matrix.
    functions : dict, optional
        By name, more functions that the formula may call.

    Returns
    -------
    Comparison
        `.best` names the winner, `.verdict` says how clearly it wins, `.table` has a row for
        each model, and `.fits` has the fits.

    Examples
    --------
    >>> import featreport as fr
    >>> cars = fr.load_dataset("mtcars")
    >>> fr.compare({"weight": "mpg ~ wt", "both": "mpg ~ wt + hp"}, cars).best
    'both'
    """
    asked = None if criterion is None else criteria.check_criterion(criterion, also=("cv",))
    if asked == "cv":
        asked, folds = "cv_error", 10 if folds is None else folds
    named = _name_models(models)
    entries = list(named.values())
    if full is not None:
        entries.append(named.get(full, full) if isinstance(full, str) else _as_model(full))
    settings = {"family": family, "link": link, "variance": variance, "event": event}
    options: dict[str, object] = {"weights": weights, "subset": subset, "offset": offset}
    options |= {"contrasts": contrasts, "functions": functions}
    fits, dropped = _fit_on_common_rows(entries, data, settings, options)
    if len({bool(fit.classes) for fit in fits}) > 1:
        raise FeatreportError(
            "A multinomial model compares only with other multinomial models. That family takes "
            "two classes too."
        )
    given_full = fits.pop() if full is not None else None
    if data is None:  # the formulas take the first fit's covariance, as they do its other settings
        sandwich = next(entry for entry in entries if isinstance(entry, Fit)).covariance.recipe
        pairs = zip(fits, entries, strict=False)
        fits = [fit if isinstance(e, Fit) else with_sandwich(fit, sandwich) for fit, e in pairs]

    full_fit, notes = _full_model(fits, given_full)
    yardstick = None if full_fit is None else FullModel.of(full_fit)
    counts = _yardstick_of_counts(fits, yardstick)
    overdispersion = counts.spread.excess if counts else None
    criterion = asked or ("qaic" if overdispersion else "aic")
    table = pd.DataFrame(
        [_figures(fit, yardstick) for fit in fits], pd.Index(list(named), name="model")
    )
    quasi = criteria.QUASI_FORMS.get(criterion, criterion)
    if criterion in criteria.QUASI_CRITERIA or (overdispersion and quasi != criterion):
        if counts is None:
            raise FeatreportError(f"{statistic(quasi).label} is for binomial and Poisson models.")
        table[quasi] = [criteria.fit_information(quasi, fit, counts) for fit in fits]
    if cp:
        values = [tutorial_cp(fit, given_full or full_fit or fits[-1]) for fit in fits]
        table.insert(list(table).index("aic"), "cp", values)
        notes = (
            *notes,
            "The column cp is not Mallows' Cp: it is from R tutorials, and ranks nothing.",
        )
    held_out, fold_notes = ({}, []) if folds is None else _held_out_errors(fits, folds, seed)
    scores = np.array(held_out[criterion] if criterion in held_out else table[criterion])
    reason = why_not_comparable(fits, criterion) or _why_unscored(scores, list(named), criterion)
    table["delta"] = np.nan if reason else criteria.deltas(criterion, scores)
    is_weighed = not reason and criteria.uses_likelihood(criterion)
    table["weight"] = criteria.akaike_weights(table["delta"].to_numpy()) if is_weighed else np.nan
    gap_errors = held_out.pop("paired", None)
    if criterion == "cv_error":
        table["delta_se"] = gap_errors
    table = table.assign(**held_out, **_nested_tests(fits, list(named), counts))
    # Of models that tie, the first with the fewest parameters wins.
    best = None if reason else str(table["df"][table["delta"] == 0].idxmin())
    return Comparison(
        _fits=dict(zip(named, fits, strict=True)),
        _table=table,
        criterion=criterion,
        best=best,
        reason=reason,
        dropped=dropped,
        full=full_fit,
        seed=None if folds is None else seed,
        notes=(
            *notes,
            *_covariance_notes(fits),
            *fold_notes,
            *([] if reason else caveats(fits, folds is not None)),
        ),
        overdispersion=overdispersion,
        gap_errors=None if gap_errors is None else tuple(gap_errors),
        counts=counts,
    )


def _covariance_notes(fits: list[Fit]) -> list[str]:
    names = dict.fromkeys(fit.covariance.name for fit in fits if fit.other_covariance)
    if not names:
        return []
    doubts = dict.fromkeys(fit.covariance.safer.doubt for fit in fits if fit.covariance.safer)
    return [
        f"Standard errors are {'; '.join(names)}. Nested models get Wald tests that use them, "
        "but AIC and its kin take no account of them.",
        *(f"{doubt} Jackknife tests allow for that." for doubt in doubts),
        *([LONE_ROW] if any(rest_on_lone_rows(fit).any() for fit in fits) else []),
    ]


def _yardstick_of_counts(fits: list[Fit], full: FullModel | None) -> FullModel | None:
    """The model that measures overdispersion: the one that leaves the least to explain."""
    if not all(fit.family.has_quasi_form for fit in fits):
        return None
    if full and full.rank < fits[0].response.df:
        return full
    unsaturated = [fit for fit in fits if fit.df_residual] or fits
    tested = [FullModel.of(fit) for fit in unsaturated]
    # A saturated model measures nothing, and a smaller one's lack of fit is what is being asked.
    least = min(tested, key=lambda model: model.spread.pearson)
    return least if len(unsaturated) == len(fits) else least._replace(spread=Spread())


def _as_model(model: object) -> str | Fit:
    """A formula or a fit. A selection stands for the model that it chose."""
    if isinstance(model, str | Fit):
        return model
    if not isinstance(fit := getattr(model, "fit", None), Fit):
        raise FeatreportError(f"A model must be a formula or a fit; got {type(model).__name__}.")
    return fit


def _name_models(models: object) -> dict[str, str | Fit]:
    if isinstance(models, str) or not isinstance(models, Mapping | Sequence) or not models:
        raise FeatreportError('models must be a list or dict of formulas or fits: ["y ~ x", ...].')
    if isinstance(models, Mapping):
        if len(set(map(str, models))) < len(models):
            raise FeatreportError("The models' names must differ when written as text.")
        return {str(name): _as_model(model) for name, model in models.items()}
    named: dict[str, str | Fit] = {}
    for number, model in enumerate(map(_as_model, models), 1):
        name = model if isinstance(model, str) else model.formula
        named[f"{name} ({number})" if name in named else name] = model
    return named


def _fit_on_common_rows(
    entries: list[str | Fit],
    data: Data | Columns | None,
    settings: dict[str, Any],
    options: dict[str, Any],
) -> tuple[list[Fit], DroppedRows]:
    made = [entry for entry in entries if isinstance(entry, Fit)]
    given = [name for name, value in (settings | options).items() if value is not None]
    if len(made) == len(entries) and given:
        raise FeatreportError(f"{given[0]} applies to formulas, but every model is already a fit.")
    if data is None and not made:
        raise FeatreportError("compare() needs data to fit the formulas.")
    kind = resolve_kind(**settings)
    if data is None:  # formulas among fits are fitted as the first fit was
        data = made[0].frame.data
        kind = kind if any(value is not None for value in settings.values()) else made[0].kind
        options = {
            k: getattr(made[0].frame.options, k) if v is None else v for k, v in options.items()
        }
    columns = Columns.of(data)
    frames = [
        entry.frame
        if isinstance(entry, Fit)
        else model_frame(entry, columns, **options, spare_contrasts=True)
        for entry in entries
    ]
    aligned, dropped = align_frames(frames)
    fits = []
    for entry, frame in zip(entries, aligned, strict=True):
        if isinstance(entry, str):
            fits.append(fit_frame(frame, kind))
        else:
            fits.append(entry if frame is entry.frame else fit_like(entry, frame))
    if any(fit is not entry for fit, entry in zip(fits, entries, strict=True) if entry in made):
        warn(f"Fits were made again on the {len(aligned[0]):,} rows that all share. {dropped}")
    return fits, dropped


def _full_model(fits: list[Fit], given: Fit | None) -> tuple[Fit | None, tuple[str, ...]]:
    """The full model for Mallows' Cp, or a note that says why there is none."""
    if not all(same_setting(fit, given or fits[0]) for fit in fits):
        cause = "it needs one response, family, offset and set of weights for every model"
    elif (full := given or _union(fits)) is None:
        cause = "the model with all the terms cannot be fitted"
    elif full.is_exact or not full.dispersion > 0:
        cause = "the full model fits exactly, and leaves no estimate of the noise"
    elif all(has_terms_of(full, fit) or spans(full, fit) for fit in fits):
        return full, ()
    else:
        return full, ("Cp's full model does not contain every model, so Cp may mislead.",)
    return None, (f"Mallows' Cp is left out: {cause}.",)


def _union(fits: list[Fit]) -> Fit | None:
    frames = [fit.frame for fit in fits]
    largest = max(fits, key=lambda fit: len(fit.frame.terms.terms))
    if conflicting_variable(frames):
        return None
    if all(has_terms_of(largest, fit) for fit in fits):
        return largest
    values = {label: value for frame in frames for label, value in frame.values.items()}
    state = {node: learnt for frame in frames for node, learnt in frame.state.items()}
    merged = replace(largest.frame, values=values, state=state)
    terms = largest.frame.terms.union([frame.terms for frame in frames])
    try:
        return fit_like(largest.with_vcov("model"), merged.with_terms(terms), quiet=True)
    except FeatreportError:
        return None


def _figures(fit: Fit, full: FullModel | None) -> dict[str, str | float]:
    summary = fit.summary()
    return {
        "formula": fit.formula,
        "nobs": fit.nobs,
        "df": fit.n_parameters,
        "r_squared": summary.r_squared,
        # Its charge is by the row, and a row of such a table is many cases.
        "adj_r_squared": np.nan
        if is_table_of_frequencies(fit.frame, fit.response)
        else summary.adj_r_squared,
        "mallows_cp": float(criteria.mallows(fit.common_deviance, fit.rank, full))
        if full
        else np.nan,
        **{name: criteria.fit_information(name, fit) for name in criteria.LIKELIHOOD_CRITERIA},
    }


def _why_unscored(scores: np.ndarray, names: list[str], criterion: str) -> str | None:
    loss, label = criteria.as_loss(criterion, scores), statistic(criterion).in_sentence
    unscored = np.isnan(loss) | (loss == -np.inf) | np.isinf(loss).all()
    return f"{names[unscored.argmax()]} has no finite {label}." if unscored.any() else None


def _held_out_errors(
    fits: list[Fit], folds: Folds, seed: int
) -> tuple[dict[str, list[float]], list[str]]:
    """On shared folds: mean deviance, or squared error where the families' deviances differ."""
    clustered = (fit for fit in fits if fit.covariance.recipe and fit.covariance.recipe.cluster)
    leader = next(clustered, fits[0])
    folds, groups, cluster = split_for(leader, folds)
    if leader.frame.is_scanned:
        losses, each_weights, assigned = losses_by_lot(fits, folds, seed)
    else:
        losses, each_weights, assigned = _losses_by_row(fits, leader, folds, groups, seed)
    notes = [f"The folds hold out whole clusters of {cluster}."] if cluster else []
    notes += dict.fromkeys(note for fit in fits for note in dependence_notes(fit, folds, assigned))
    figures = (
        mean_and_se(loss[None], own, assigned[None])
        for loss, own in zip(losses, each_weights, strict=True)
    )
    (errors, spreads), weights = zip(*figures, strict=True), each_weights[0]
    # The user's own folds may hold rows that depend on each other.
    units = assigned if are_labels(folds) else np.arange(len(weights))
    if groups is not None:
        units = fold_labels(leader.frame, groups, "groups")[0]
    lowest = losses[int(np.argmin(np.nan_to_num(errors, nan=np.inf)))]
    paired = [paired_se(loss, lowest, weights, units) for loss in losses]
    return {"cv_error": list(errors), "cv_se": list(spreads), "paired": paired}, notes


def _losses_by_row(
    fits: list[Fit], leader: Fit, folds: Folds, groups: PerRow | None, seed: int
) -> tuple[list[Floats], list[Floats], Ints]:
    """`groups` are by the rows of the leader's data."""
    if groups is None and _share_cells(fits):
        fits = [to_hold_out(fit, folds, None, seed) for fit in fits]
        leader = fits[0]
    assigned, losses = plan_folds(leader.frame, leader.response, folds, 1, groups, seed)[0], []
    for fit in fits:
        means, own = hold_out(fit, assigned)
        losses.append(own if share_deviance(fits) else Linear().losses(fit.response, means))
    return losses, [fit.response.full_weights for fit in fits], assigned


def _share_cells(fits: list[Fit]) -> bool:
    first = fits[0].response.full_weights
    return all(
        is_table_of_frequencies(fit.frame, fit.response)
        and np.array_equal(fit.response.full_weights, first)
        for fit in fits
    )


def _nested_tests(
    fits: list[Fit], names: list[str], counts: FullModel | None
) -> dict[str, list[Any]]:
    """Test each model against the largest of the others that it contains."""
    if conflicting_variable([fit.frame for fit in fits]):
        return {}
    rows: list[tuple[Any, ...]] = []
    ranks = [fit.rank for fit in fits]
    largest_first = sorted(range(len(fits)), key=lambda i: (-ranks[i], fits[i].common_deviance))
    for position, fit in enumerate(fits):
        known = not fit.family.estimates_dispersion  # else the test needs a residual
        below = fit.rank if fit.rank < fit.response.df + known else 0
        nested = (
            i
            for i in largest_first
            if ranks[i] < below
            and (has_terms_of(fit, fits[i]) or (abs(i - position) == 1 and spans(fit, fits[i])))
            and same_setting(fit, fits[i])
            and not (fit.was_searched or fits[i].was_searched)  # the search has spent the test
        )
        if (other := next(nested, None)) is None:
            rows.append((None, None, np.nan, np.nan))
        else:
            # Beside models of other families, counts are judged by the larger of the pair.
            spread = counts or (FullModel.of(fit) if fit.family.has_quasi_form else None)
            rows.append((names[other], *nested_test(fits[other], fit, spread)))
    if all(row[0] is None for row in rows):
        return {}
    columns = map(list, zip(*rows, strict=True))
    return dict(zip(("versus", "test", "statistic", "p_value"), columns, strict=True))
