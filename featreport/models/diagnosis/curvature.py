"""Whether the response bends away from the model: along one predictor, or along the fit."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, spoken
from featreport.formula.language.syntax import Name
from featreport.models.diagnosis.finding import LEVEL, Evidence, Finding, among, share
from featreport.models.diagnosis.working import WorkingRegression, is_spent
from featreport.numerics.blocks import map_blocks
from featreport.numerics.distributions import chi_squared_p, f_p, ratio
from featreport.numerics.levels.matrix import with_column
lazy from featreport.models.fit import Fit

# A bend matters if it is this share of what the model leaves; or a tenth of that share, and
# yet as large as `_OF_EXPLAINED` of what the model explains.
_OF_RESIDUAL, _OF_EXPLAINED = 0.02, 0.1
_LEAST_GAIN = _OF_RESIDUAL / 10
_MOST_ROWS_IN_FULL, _BLOCK_ROWS = 20_000, 4_096
_CONFIRMING_LEVEL = 0.02
_BATCH_CELLS = 2**23
_FEWEST_DF = 3
_MOST_LEVELS = 4  # distinct values, for which a factor is as simple as a curve
_SHARE_FOR_LOG = 0.8  # of a bend's gain; a logarithm costs no further coefficient


class Bend(NamedTuple):
    term: str | None  # None along the fitted values
    as_in_r: Evidence
    evidence: Evidence  # allowing for any overdispersion
    gain: float  # the share of the squared residuals that it takes
    is_confirmed: bool = False  # by a test that allows for unequal variance and lone rows

    @property
    def p_value(self) -> float:
        return self.evidence.p_value


def check_curvature(working: WorkingRegression) -> Finding:
    fit = working.fit
    if fit.df_residual < _FEWEST_DF:
        return Finding("not tested", "There are too few rows to look for a curve.")
    bends = [*_bend_of_fit(working), *_bends_of_terms(working)]
    if not bends:
        return Finding("not tested", "The model has no straight line that could bend.")
    bends.sort(key=lambda bend: -bend.gain)
    others = tuple(bend.as_in_r for bend in bends if bend.term or not working.short_groups)
    beyond_chance = [bend for bend in bends if bend.p_value * len(bends) < LEVEL]
    real = [bend for bend in beyond_chance if bend.is_confirmed]
    explained = fit.kind.explained(fit) / working.total
    least = np.clip(_OF_EXPLAINED * explained, _LEAST_GAIN, _OF_RESIDUAL)
    if large := [bend for bend in real if bend.gain >= least]:
        lead = next((bend for bend in large if bend.term), large[0])
        account = _account(working, lead, large)
        return Finding("problem", *account, lead.evidence, lead.gain, others)
    lead = (real or beyond_chance or [min(bends, key=lambda bend: bend.p_value)])[0]
    where = lead.term or "the fitted values"
    if beyond_chance and lead.gain < least:
        text = f"Any bend along {where} is slight: {share(lead.gain)} of what is unexplained."
    elif beyond_chance:
        text = f"There is a hint of a bend along {where}, but it rests on a few noisy rows."
    elif lead.evidence.p_value < 0.05:
        text = f"No curve is clear. The strongest sign, along {where}, could well be chance"
        text += among(len(bends), lead.p_value)
    else:
        text = "No curve was found."
    return Finding("minor" if beyond_chance else "ok", text, "", lead.evidence, lead.gain, others)


def _account(working: WorkingRegression, lead: Bend, large: list[Bend]) -> tuple[str, str]:
    fit, terms = working.fit, working.fit.frame.terms
    taken = f"would take up {share(lead.gain)} of what the model leaves unexplained"
    if not fit.family.predicts_on_response_scale:
        rescale = "another link"
    elif fit.response.y.min() > 0 and isinstance(terms.left, Name):
        rescale = f"log({terms.response}) as the response"
    else:
        rescale = "another scale for the response"
    if lead.term is None:
        text = f"The residuals bend along the fitted values: a curve {taken}."
        if len(terms.terms) > 1:
            return text, f"Try an interaction between the strongest terms, or {rescale}."
        if terms.labels[0] in numeric_terms(fit):
            return text, f"{_curve_for(working, terms.labels[0], lead)}."
        return text, f"Try a more flexible term, or {rescale}."
    text = f"The effect of {lead.term} is curved: its square {taken}."
    if rest := [bend.term for bend in large if bend.term and bend is not lead]:
        text += f" There is also a bend along {spoken(rest, 4)}."
    advice = _curve_for(working, lead.term, lead)
    if large[0].term is None and large[0].gain > 1.5 * lead.gain and len(terms.terms) > 1:
        return text, f"{advice}. The fit as a whole bends more, so try an interaction or {rescale}."
    return text, f"{advice}."


def _curve_for(working: WorkingRegression, term: str, bend: Bend) -> str:
    """A change to the formula that these values allow. `poly` would refuse missing ones."""
    values = working.matrix[:, column := numeric_terms(working.fit)[term]]
    if len(np.unique(values)) <= _MOST_LEVELS:
        return f"Put factor({term}) in place of {term}"
    spline = f"ns({term}, 3) in place of {term}"
    if not isinstance(working.fit.frame.terms.variables[term], Name):
        return f"Put {spline}"
    if values.min() > 0 and _gain_of_log(working, column) > _SHARE_FOR_LOG * bend.gain:
        return f"Put log({term}) or {spline}"
    return f"Add I({term}^2), or put {spline}" if bend.term else f"Put {spline}"


def _gain_of_log(working: WorkingRegression, column: int) -> float:
    """The share of the squared residuals that goes if a column gives way to its logarithm."""
    fit, values = working.fit, working.matrix[:, column]
    logs = working.weighted(np.log(values))
    rest = working.unexplained(logs[None])[0]
    length = rest @ rest
    slope = ratio(rest @ working.residuals, length)
    # With both in the model, the column's estimate and its variance give the cost of dropping it.
    own = fit.solution.unscaled_covariances(np.array([column]))[0]
    overlap = own @ (working.weighted(logs) @ working.matrix)
    cost = (fit.estimates[column] - slope * overlap) ** 2 / (
        own[column] + ratio(overlap**2, length)
    )
    return float((slope**2 * length - cost) / working.total)


def numeric_terms(fit: Fit) -> dict[str, int]:
    """The column of each term that is a single number."""
    frame, starts = fit.frame, np.searchsorted(fit.design.assign, np.arange(len(fit.estimates)) + 1)
    return {
        term.label: int(start)
        for term, start in zip(frame.terms.terms, starts, strict=False)
        if isinstance(frame.values.get(term.label), np.ndarray)
        and len(term.variables) == 1
        and not np.isnan(fit.estimates[start])
    }


def _scaled(values: Floats, may_centre: bool) -> Floats:
    """Powers of the result add the same to the model, with less rounding error."""
    moved = values - values.mean() if may_centre else values
    return np.asarray(moved / (max(moved.max(), -moved.min()) or 1))


def _bend_of_fit(working: WorkingRegression) -> Iterator[Bend]:
    """Ramsey's RESET: the square and the cube of the linear predictor."""
    fit = working.fit
    if (
        fit.rank <= fit.frame.terms.intercept
        or np.ptp(working.eta) <= 1e-9 * abs(working.eta).max()
    ):
        return
    offset = 0 if fit.response.offset is None else fit.response.offset[working.rows]
    eta = working.eta - offset
    if working.short_groups:  # a level's estimate shares its few rows' noise
        eta = working.matrix[:, working.slopes] @ fit.estimates[working.slopes]
    eta = _scaled(eta, fit.frame.terms.intercept)
    square, cube = working.unexplained(working.weighted(np.array([eta * eta, eta * eta * eta])))
    rest = cube - square * np.nan_to_num(ratio(square @ cube, square @ square))
    columns = [each for each in (square, rest * ~is_spent(rest, cube)) if each.any()]
    if columns:
        yield _bend(working, None, np.array(columns))


def _bends_of_terms(working: WorkingRegression) -> Iterator[Bend]:
    columns, intercept = numeric_terms(working.fit), working.fit.frame.terms.intercept
    slight = _slight_bends(working, columns) if len(working) > _MOST_ROWS_IN_FULL else {}
    yield from slight.values()
    terms = [pair for pair in columns.items() if pair[0] not in slight]
    size = max(1, _BATCH_CELLS // len(working))
    for first in range(0, len(terms), size):
        batch = terms[first : first + size]
        squares = np.array([_scaled(working.matrix[:, j], intercept) ** 2 for _, j in batch])
        rests = working.unexplained(working.weighted(squares))
        for (term, _), rest in zip(batch, rests, strict=True):
            if rest.any():
                yield _bend(working, term, rest[None])


def _slight_bends(working: WorkingRegression, columns: dict[str, int]) -> dict[str, Bend]:
    """Those too small to matter, which one pass of cross-products shows for every term at once."""
    fit, places = working.fit, np.array(list(columns.values()), np.intp)
    if not columns or not working.is_well_conditioned:
        return {}
    centres = working.matrix[:_MOST_ROWS_IN_FULL, places].mean(axis=0) * fit.frame.terms.intercept

    def products(rows: slice) -> Floats:
        block, root = working.matrix[rows], 1 if working.root is None else working.root[rows]
        squares = (block.T[places] - centres[:, None]) ** 2 * root
        own = (np.einsum("ji,ji->j", squares, squares), squares @ working.residuals[rows])
        return np.column_stack([*own, (squares * root) @ block])

    sums = np.sum(map_blocks(products, len(working), _BLOCK_ROWS), axis=0)
    lengths = sums[:, 0] - (fit.solution.whiten(sums[:, 2:]) ** 2).sum(axis=1)
    effects = sums[:, 1] / np.sqrt(lengths)
    is_slight = (lengths > 1e-3 * sums[:, 0]) & (effects**2 < _LEAST_GAIN * working.total)
    return {
        term: _tested(working, term, effect[None], working.total - effect**2)
        for term, effect in compress(zip(columns, effects, strict=True), is_slight)
    }


def _bend(working: WorkingRegression, term: str | None, columns: Floats) -> Bend:
    """The columns are orthogonal to each other and to the model."""
    basis = columns / np.sqrt(np.einsum("ji,ji->j", columns, columns))[:, None]
    effects = basis @ working.residuals
    left = working.residuals - effects @ basis
    bend = _tested(working, term, effects, float(left @ left))
    if bend.p_value >= LEVEL or bend.gain < _LEAST_GAIN:
        return bend
    # Wald's test with HC3. A cube rests on the outermost rows, so the square alone may confirm it.
    room = 1 - working.fit.influence.leverage - np.einsum("ji,ji->i", basis, basis)
    moves = basis * np.where(room > 1e-9, ratio(left, room), working.residuals)
    spread, count = moves @ moves.T, len(basis)
    df = working.fit.df_residual - count
    together = f_p(effects @ np.linalg.pinv(spread) @ effects / count, count, df)
    alone = f_p(ratio(effects[0] ** 2, spread[0, 0]), 1, df)
    return bend._replace(is_confirmed=bool(min(together, alone) < _CONFIRMING_LEVEL))


def _tested(working: WorkingRegression, term: str | None, effects: Floats, left: float) -> Bend:
    """`left` is the sum of the squared residuals that remains."""
    fit, count, gain = working.fit, len(effects), float(effects @ effects)
    df = fit.df_residual - count
    f_value = float(ratio(gain / count, left / df))
    p_value = float(f_p(f_value, count, df))
    reset = "RESET of the slopes" if working.short_groups else "RESET"
    name = reset if term is None else f"Square of {term}"
    is_t = term is not None
    statistic = np.copysign(f_value**0.5, effects[0]) if is_t else f_value
    scaled = Evidence(f"{name} ({'t' if is_t else 'F'})", float(statistic), count, p_value)
    taken = min(gain / working.total, 1.0)
    if fit.family.estimates_dispersion:
        return Bend(term, scaled, scaled, taken)
    score = Evidence(f"{name} (score)", gain, count, float(chi_squared_p(gain, count)))
    if not working.may_be_loose or score.p_value >= p_value:
        return Bend(term, score, score, taken)
    loose = scaled._replace(test=f"{scaled.test[:-1]}, allowing for dispersion)")
    return Bend(term, score, loose, taken)


def refitted_squares(fit: Fit) -> Iterator[Evidence]:
    """`car::residualPlots` of a glm: the fall in deviance when it is refitted with each square."""
    terms, count = numeric_terms(fit), len(fit.estimates)
    for term, column in terms.items():
        square = _scaled(fit.design.stored[:, column], fit.frame.terms.intercept) ** 2
        models = fit.kind.submodels(fit.response, with_column(fit.design.stored, square))
        try:
            smaller, larger = (models.fit(np.arange(size)) for size in (count, count + 1))
        except FeatreportError:
            continue  # the link allows no fit with this square
        if larger.rank > smaller.rank:
            fall = max(smaller.deviance - larger.deviance, 0)
            yield Evidence(f"Square of {term} (deviance)", fall, 1, float(chi_squared_p(fall, 1)))
