"""What `select` found, in plain sentences. Whatever would change the reader's mind comes first."""

import numpy as np
import pandas as pd

from featreport.core.errors import FeatreportError, counted, silenced, spoken
from featreport.core.tables import format_column, format_statistic
from featreport.models.cautions import overdispersed
from featreport.selection.evidence.signal import drift_sentence
from featreport.selection.methods import BASELINE, BY_NAME
lazy from featreport.selection.study.result import Study

_MOST_NAMED = 12
_LEAST_ECHO = 0.2
_SMALL_GAIN, _OFTEN_IMPOSSIBLE = 0.05, 0.05


def verdict_of(study: Study) -> str:
    if study.recommended == BASELINE.name:
        body = [_nothing(study), _cost(study)]
    elif study.judgement.is_perfect:
        body = [_choice(study), _steadiness(study)]
    else:
        body = [_choice(study), _expectation(study), _neighbours(study), _grounds(study)]
        body += [_steadiness(study), _cost(study), _impossible(study)]
    sentences = (_events(study), _drift(study), _dispersion(study), _too_good(study))
    return " ".join(filter(None, (*sentences, *body, _wild(study))))


def baseline_of(study: Study) -> str:
    if study.include:
        return f"{spoken(study.include, 4)} alone"
    return "the intercept alone" if study.frame.terms.intercept else "the empty model"


def _test(study: Study) -> str:
    p = format_statistic("p_value", study.signal_p_value)
    return f"p {p if p.startswith('<') else '= ' + p}, allowing for the search"


def _events(study: Study) -> str:
    if (count := study.judgement.few_events) is None:
        return ""
    what = "event" if study.kind.family.mean_range[1] > 1 else "case"
    rare = "" if what == "event" else " apart from the commonest outcome"
    return f"The data has only {counted(count, what)}{rare}, too few to establish any model."


def _drift(study: Study) -> str:
    if not study.judgement.signal.is_spurious:
        return ""
    drift = drift_sentence(study.frame.terms.response)
    if not study.judgement.signal.goes_by_file:
        return drift
    return (
        f"{drift} So each stretch of rows was predicted from those before it. If the rows are in "
        "groups instead, give groups=; if their order means nothing, shuffle them."
    )


def _neighbours(study: Study) -> str:
    found = study.judgement
    if not found.signal.is_persistent or found.echo < _LEAST_ECHO or study.splits.times is not None:
        return ""
    return (
        "Neighbouring rows have similar errors, so that figure holds only for rows among these. "
        "For later times or new groups, give time= or groups=."
    )


def _dispersion(study: Study) -> str:
    if not study.kind.can_be_overdispersed(study.kind.read_response(study.frame)):
        return ""
    try:
        with silenced():
            dispersion = study.fit.overdispersion
    except FeatreportError:
        return ""
    if not dispersion:
        return ""
    return f"{overdispersed(study.kind.family, dispersion)} What follows allows for that."


def _nothing(study: Study) -> str:
    response, baseline = study.frame.terms.response, baseline_of(study)
    lead = f"Nothing beats {baseline.removesuffix(' alone') if not study.include else baseline}"
    if study.rule == len(study.include):
        return f"As asked, the model is {baseline}."
    if study.judgement.has_signal:
        return (
            f"Some term is related to {response} ({_test(study)}), but no small model was found "
            f"that predicts held-out rows better than {baseline}."
        )
    if study.better_yardstick:
        return f"No small model predicts {response} clearly better than {baseline}."
    return (
        f"{lead}: no model predicts {response} clearly better on held-out rows. That does not "
        "show that the terms have no effect."
    )


def _choice(study: Study) -> str:
    labels, bands = study.frame.terms.labels, study.stand_ins.bands
    count = f"{len(study.terms):,} of {counted(len(labels), 'term')}"
    source = f"from {BY_NAME[study.recommended].title}"
    if bands and len(study.terms) < len(labels):
        spans = [" to ".join(dict.fromkeys(labels[at] for at in band[[0, -1]])) for band in bands]
        where = f"in {counted(len(bands), 'band')}: {spoken(spans, _MOST_NAMED)}"
        model = f"{count}, {source}, {where}"
    elif len(labels) == 1:
        model = f"the one term, {labels[0]}"
    elif len(study.terms) == len(labels):
        every = "both" if len(labels) == 2 else f"all {len(labels):,}"
        model = f"{every} terms: {spoken(labels, _MOST_NAMED)}"
    else:
        model = f"{spoken(study.selected, _MOST_NAMED)} ({count}, {source})"
    if study.established:
        return f"{'Otherwise use' if _too_good(study) else 'Use'} {model}."
    if study.judgement.has_signal:
        return f"The best guess, which is not established, is {model}."
    return f"This could be luck, but the best guess is {model}."


def _too_good(study: Study) -> str:
    found, response = study.judgement.give_away, study.frame.terms.response
    if found and found.how == "lookup" and study.splits.groups is None:
        (term,) = found.terms
        return (
            f"Rows that share {term} always share {response}, so a model can simply look it up. "
            f"To predict for new values of {term}, give that column as groups=."
        )
    if found and found.how == "copy":
        claim = f"{found.terms[0]} and {response} go together without exception."
    elif found and found.how == "formula":
        claim = f"{response} follows almost exactly from {spoken(found.terms, _MOST_NAMED)}."
    elif study.judgement.is_perfect:
        claim = f"{response} is predicted all but perfectly on held-out rows."
    else:
        return ""
    return (
        f"{claim} If a term was computed from {response}, or is not known before it, leave that "
        "term out and select again."
    )


def _expectation(study: Study) -> str:
    errors = study.table.set_index("method")["cv_error"]
    baseline, loss = errors[BASELINE.name], study.kind.family.loss_name.lower()
    figures = pd.Series([study.cv_error, study.cv_se, baseline])
    error, se, plain = format_column("cv_error", figures, figures[[0, 2]])
    rows = "new rows" if study.splits.groups is None else "the rows of new groups"
    rows = rows if study.splits.times is None else "later rows"
    expected = f"On {rows} expect a {loss} of {error} (standard error {se}), against {plain}"
    expected += f" for {baseline_of(study)}"
    if not study.kind.family.is_linear:
        return f"{expected}."
    miss = format_statistic("rmse", study.cv_error**0.5)
    response = study.frame.terms.response
    return f"{expected}. So this model misses {response} by {miss} (root mean square)."


def _grounds(study: Study) -> str:
    found = study.judgement
    if study.established:
        gain = study.table.set_index("method")["cv_r_squared"][study.recommended]
        size = f", but it is only {gain:.1%} of the error" if gain < _SMALL_GAIN else ""
        return f"The gain is established ({_test(study)}){size}."
    if found.has_signal:
        response = study.frame.terms.response
        return f"Some term is related to {response} ({_test(study)}), but the gain is uncertain."
    if found.few_events is not None:
        return ""
    noise = "unrelated series" if found.signal.is_serial else "noise"
    return f"A search of {noise} could have done as well ({_test(study)})."


def _steadiness(study: Study) -> str:
    if study.stand_ins.is_blurred:
        return "The columns are so alike that many other choices would serve as well."
    if study.stand_ins.bands:
        return "Within a band, neighbours stand in for each other, so no one column is essential."
    labels, shares = study.frame.terms.labels, study.stability[study.recommended]
    sentences = []
    if shaky := [label for label in study.selected if shares[label] < 0.5]:
        sentences.append(f"The choice is unsteady: most folds left out {spoken(shaky)}.")
    pairs = [
        f"{labels[others[0]]} for {labels[term]}"
        for term, alike in study.stand_ins.of.items()
        if (others := [other for other in alike if other not in study.stand_ins.of])
    ]
    if pairs:
        sentences.append(f"Closely correlated terms could stand in: {spoken(pairs, 3)}.")
    return " ".join(sentences)


def _cost(study: Study) -> str:
    if (name := study.better_yardstick) is None:
        return ""
    errors = study.table.set_index("method")["cv_error"]
    saved = 1 - errors[name] / study.cv_error
    less = f"{saved:.0%}" if saved < 0.99 else "over 99%"
    return (
        f"Selecting has a cost here: {BY_NAME[name].title}, which keeps every term, has "
        f"{less} less error."
    )


def _impossible(study: Study) -> str:
    if (share := study.judgement.impossible) < _OFTEN_IMPOSSIBLE:
        return ""
    y, response = study.kind.read_response(study.frame).y, study.frame.terms.response
    where, family = "below 0", 'family="quasipoisson"'
    if np.isin(y, (0, 1)).all():
        where, family = "outside 0 to 1", 'family="binomial"'
    elif y.min() > 0:
        family = 'family="Gamma" with link="log"'
    return (
        f"The predictions for {share:.0%} of the rows are {where}, which {response} never is. "
        f"To prevent that, give {family}."
    )


def _wild(study: Study) -> str:
    if (wild := study.judgement.wild_value) is None:
        return ""
    return (
        f"{wild.term} is {wild.value:g} in row {wild.row}, far beyond all its other values, which "
        "spoils any model that uses it. Correct that value, or transform the term."
    )
