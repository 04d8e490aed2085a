"""Average slopes and contrasts on the response's scale, as `marginaleffects::avg_slopes`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.errors import FeatreportError, check_number, counted, listing, warn
from featreport.core.inputs import PerRow
from featreport.core.tables import format_statistic
from featreport.formula.design.arguments import numeric_argument, row_argument
from featreport.formula.design.frame import check_signs
from featreport.formula.evaluation import Evaluator
from featreport.models.fit import Fit
from featreport.models.frequencies import case_counts, sd_over
from featreport.models.inference.covariance import check_one_equation
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.variables import Variables
from featreport.models.inference.hypotheses.wald import joint_p
from featreport.models.printing.effect_tables import print_slopes
from featreport.numerics.distributions import could_be_chance
from featreport.numerics.linear.least_squares import solve_in_order, triangular_factor

_SLOPE = "dY/dX"
_MOST_WORK = 10**10
_STEPS = 10.0 ** -np.arange(4, 13)  # as shares of the variable's range


class _Row(NamedTuple):
    term: str
    contrast: str
    value: float
    gradient: Floats
    unit: float = 1.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AverageSlopes(Effects):
    """The result of `Fit.avg_slopes`. `str()` is R's print-out.

    Attributes
    ----------
    table : DataFrame
        For each effect: term, contrast, estimate, std_error, statistic, p_value, conf_low and
        conf_high.
    """

    units: Floats  # a standard deviation of each slope's variable, and 1 for a contrast
    weights: Floats | None = None  # of the fit's rows in each average; None if each counts once
    counts_cases: bool = False  # whether those are the cases that each row stands for

    @property
    def averaging(self) -> str:
        """How the rows count in the averages, in a sentence; nothing if no weights are in play."""
        if self.weights is None:
            is_plain = self.fit.response.weights is None
            return "" if is_plain else "In the averages each row counts once, whatever its weight."
        if not self.counts_cases:
            return "The averages are weighted."
        cases, rows = counted(round(self.weights.sum()), "case"), counted(len(self.weights), "row")
        return f"The averages are over the {cases} in the {rows}."

    @property
    def row_names(self) -> list[str]:
        """Each row in a few words."""
        rows = zip(*self.labels.values(), strict=True)
        return [str(term) if how == _SLOPE else f"{term} {how}" for term, how in rows]

    @property
    def subject(self) -> str:
        """What the variables change, as a sentence names it."""
        response, event = self.fit.frame.terms.response, self.fit.event
        if not self.fit.family.is_binomial:
            return response
        return f"the probability of {response}" + (f" being {event}" if event else "")

    def _of_rows(self, is_kept: Sequence[bool]) -> Self:
        rows = np.flatnonzero(is_kept)
        labels = {name: tuple(own[row] for row in rows) for name, own in self.labels.items()}
        values, gradients, units = self.values[rows], self.gradients[rows], self.units[rows]
        return replace(self, labels=labels, values=values, gradients=gradients, units=units)

    def with_warning(self) -> Self:
        """Warn of any row without an estimate, and if R's print-out would mislead.

        Returns
        -------
        AverageSlopes
        """
        if not self.is_estimable.all():
            warn(" ".join(self._gaps()))
        return super().with_warning()

    @property
    def _columns(self) -> tuple[str, ...]:
        return ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")

    def _gaps(self) -> list[str]:
        if not (is_undefined := np.isnan(self.values)).any():
            return super()._gaps()
        cause = "the model changes with it in steps, or has no derivative in some row"
        return [f"There is no slope for {self._named(is_undefined)}: {cause}.", *super()._gaps()]

    def _finding(self) -> str:
        figures, names = self.trusted_figures, self.row_names
        clear, count = figures[self._is_clear(figures)], int(figures["p_value"].count())
        if not count:
            return ""
        if clear.empty:
            return f"No average effect on {self.subject} differs from zero {self._at_level}."
        sizes = (
            f"{names[row]} ({format_statistic('estimate', clear['estimate'][row])}"
            f"{' per unit' if self.labels['contrast'][row] == _SLOPE else ''})"
            for row in clear["statistic"].abs().sort_values(ascending=False, kind="stable").index
        )
        if count == 1:
            effect = f"The average effect of {next(sizes)} on {self.subject}"
            return f"{effect} differs from zero {self._at_level}."
        found = (
            f"Of {counted(count, 'average effect')} on {self.subject}, {len(clear):,} "
            f"{'differs' if len(clear) == 1 else 'differ'} from zero {self._at_level}: "
            f"{listing(sizes)}."
        )
        p_values, alpha = figures["p_value"].dropna(), 1 - self.level
        is_usual = could_be_chance(p_values.to_numpy(), alpha)
        if is_usual and not self._joint_p(p_values.index.to_numpy()) < alpha:
            found += " Among so many, chance alone would often give that."
        return found

    def _joint_p(self, rows: Ints) -> float:
        """Of the test that all these effects are zero, less any that follow from the rest."""
        whitened = self.fit.solution.whiten(self.gradients[rows]).T
        rows = rows[solve_in_order(triangular_factor(whitened, np.zeros(len(whitened)))).kept]
        return joint_p(self.fit.trusted_covariance, self.gradients[rows], self.values[rows])

    def __str__(self) -> str:
        notes = [*([] if self.weights is None else [self.averaging]), *self._covariance]
        return "\n".join([print_slopes(self.labels, self.figures, self.level), *notes])

    def _record(self) -> dict[str, Any]:
        over = "cases" if self.counts_cases else "rows" if self.weights is None else "weighted rows"
        return super()._record() | {"averaged_over": over}


class _Averages:
    """Means over the fit's rows, as one variable changes and the others keep their values."""

    def __init__(self, variables: Variables, name: str, weights: Floats | None) -> None:
        self.variables, self.name, self.fit = variables, name, variables.fit
        self.weights = np.ones(len(self.fit.eta)) if weights is None else weights
        self.columns = variables.columns_of(name)
        self.partners = {other: variables.rows[other] for other in variables.read_with(name)}
        self.coef = np.append(np.nan_to_num(self.fit.estimates[self.columns]), 1)

    def rows(self) -> Iterator[_Row]:
        variables, name = self.variables, self.name
        if not variables.is_category(name):
            numbers = variables.numbers(name)
            if set(np.unique(numbers).tolist()) != {0, 1}:
                yield self._slope(numbers)
                return
        levels, firsts = variables.levels(name)
        if (
            self.fit.design.coded
            and len(levels) * self.columns.sum() * len(self.fit.eta) > _MOST_WORK
        ):
            raise FeatreportError(
                f"{name} has {len(levels):,} levels, too many to set every row to each in turn. "
                'Name the variables that you want, as in avg_slopes("x").'
            )
        values, everyone = variables.rows[name], slice(None)
        own = self._design(values, everyone)
        settings = (
            self._design(values.iloc[np.full(len(own), first)], everyone)
            if self.partners
            else own[first]  # nothing else in these columns differs from row to row
            for first in firsts
        )
        (base, base_gradient), *others = (self._mean_after(each - own) for each in settings)
        for level, (mean, gradient) in zip(levels[1:], others, strict=True):
            yield _Row(name, f"{level} - {levels[0]}", mean - base, gradient - base_gradient)

    def _design(self, values: pd.Series, rows: Ints | slice) -> Floats:
        """The columns that depend on the variable, and last the offset."""
        columns = {name: column.array[rows] for name, column in self.partners.items()}
        table = pd.DataFrame(columns | {self.name: values.array}, copy=False)
        table.attrs = self.variables.rows.attrs
        return np.column_stack(self.variables.design(table, self.name))

    def _weighted(self, values: Floats) -> Floats:
        """Each row's part of the mean. A row of no weight has none, even if its value is NaN."""
        return np.where(self.weights > 0, values, 0) * self.weights / self.weights.sum()

    def _gradient(self, factors: Floats, slopes: Floats, extra: Floats) -> Floats:
        """The mean of the fit's own matrix times `factors`, plus for this variable's columns
        that of `extra` times `slopes`."""
        gradient = self._weighted(factors) @ self.fit.design.stored
        used = slice(None) if self.weights.all() else self.weights > 0
        gradient[self.columns] += (self._weighted(slopes)[used] @ extra[used])[:-1]
        return np.asarray(gradient)

    def _mean_after(self, change: Floats) -> tuple[float, Floats]:
        """The mean prediction after a change in this variable's columns, and its gradient."""
        eta, family = self.fit.eta + change @ self.coef, self.fit.family
        with np.errstate(all="ignore"):
            means = family.mean(eta)
            slopes = np.broadcast_to(family.slope(eta, means), eta.shape)
        return float(self._weighted(means).sum()), self._gradient(slopes, slopes, change)

    def _slope(self, numbers: Floats) -> _Row:
        fit, derivative = self.fit, self._derivative(numbers)
        rise = derivative @ self.coef if derivative.any() else np.full(len(numbers), np.nan)
        slopes = np.broadcast_to(fit.family.slope(fit.eta, fit.mu), rise.shape)
        gradient = self._gradient(fit.family.bend(fit.eta) * rise, slopes, derivative)
        unit = sd_over(numbers, case_counts(fit.response))
        return _Row(self.name, _SLOPE, float(self._weighted(slopes * rise).sum()), gradient, unit)

    def _derivative(self, numbers: Floats) -> Floats:
        """Central differences. A row's step shrinks until its answer settles, as log(x) needs.

        It is NaN in a row that never does.
        """
        span = float(np.nanmax(numbers) - np.nanmin(numbers)) or float(abs(numbers[0])) or 1.0
        found = np.zeros((len(numbers), len(self.coef)))
        pending, floor = np.flatnonzero(~np.isnan(numbers)), np.zeros(len(self.coef))
        found[pending] = np.nan
        for number, step in enumerate(_STEPS * span):
            ends = numbers[pending] - step / 2, numbers[pending] + step / 2
            try:
                low, high = (
                    self._design(self.variables.column(self.name, x), pending) for x in ends
                )
            except FeatreportError:
                if self.name not in self.variables.in_factors:
                    raise
                break  # the nudge made a new level, as in factor(pmin(x, 2)): rows sit on steps
            with np.errstate(all="ignore"):
                finer = (high - low) / (ends[1] - ends[0])[:, None]
                if not number:
                    floor = np.nan_to_num(abs(high), posinf=0).max(axis=0) / span
                is_settled = abs(finer - found[pending]) <= 1e-6 * (abs(finer) + floor)
            found[pending] = finer
            if not (pending := pending[~is_settled.all(axis=1)]).size:
                break
        found[pending] = np.nan
        return found


def _read_weights(fit: Fit, given: PerRow | bool | None) -> Floats | None:
    if given is None:
        return case_counts(fit.response)
    if isinstance(given, bool | np.bool):
        return fit.response.weights if given else None
    frame = fit.frame
    argument = row_argument("weights", given, frame.data)
    assert argument is not None
    evaluator = Evaluator(frame.data, frame.options.functions)
    weights = numeric_argument("weights", argument, evaluator)[frame.rows]
    if (unknown := ~np.isfinite(weights)).any():
        row = frame.row_name(int(unknown.argmax()))
        raise FeatreportError(f"weights needs a finite number for row {row}, which the fit uses.")
    check_signs(weights, frame.data.index, frame.rows)
    if not weights.any():
        raise FeatreportError("weights is zero in every row that the fit uses.")
    return weights


def average_slopes(
    fit: Fit, chosen: str | Sequence[str] | None, weights: PerRow | bool | None, level: float
) -> AverageSlopes:
    check_one_equation(fit, "avg_slopes()")
    level = check_number("level", level, 0, 1, strict=True)
    variables = Variables(fit, follows_offset=True)
    names = variables.names if chosen is None else variables.check("variables", chosen)
    shares = _read_weights(fit, weights)
    rows = [row for name in names for row in _Averages(variables, name, shares).rows()]
    if not rows:
        raise FeatreportError("avg_slopes() needs a variable of the model that varies.")
    terms, contrasts, values, gradients, units = zip(
        *sorted(rows, key=lambda r: r[:2]), strict=True
    )
    return AverageSlopes(
        fit=fit,
        labels={"term": terms, "contrast": contrasts},
        values=np.array(values),
        gradients=np.array(gradients),
        level=level,
        df=np.inf,
        units=np.array(units),
        weights=shares,
        counts_cases=weights is None and shares is not None,
    ).with_warning()
