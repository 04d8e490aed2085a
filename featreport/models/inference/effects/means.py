"""Estimated marginal means, as the emmeans package gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice, check_number, spoken, warn
from featreport.core.formatting import format_number
from featreport.core.tables import format_statistic
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import Call, Name, Node, names_in
from featreport.models.fit import Fit
from featreport.models.frequencies import case_counts
from featreport.models.inference.covariance import check_one_equation
from featreport.models.inference.effects.delta import Effects
from featreport.models.inference.effects.grid import (
    averaged_design,
    axis_of,
    crossed,
    mean_given_offset,
)
from featreport.models.inference.effects.pairs import Pairs, pairs_of
from featreport.models.inference.effects.scales import Scale, response_transformation, scale_of
from featreport.models.inference.effects.variables import Variables
from featreport.models.inference.hypotheses.wald import values_of
from featreport.models.printing.effect_tables import print_grid, setting


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MarginalMeans(Effects):
    """The result of `Fit.emmeans`. `str()` is R's print-out.

    Attributes
    ----------
    table : DataFrame
        For each mean: the variables, estimate, std_error, df, conf_low and conf_high.
    specs, by : tuple of str
        The variables that are compared, and those within which they are.
    grid : dict
        The values of every variable. Those in neither `specs` nor `by` are averaged over.
    """

    specs: tuple[str, ...]
    by: tuple[str, ...]
    grid: Mapping[str, tuple[str | float, ...]]
    at: tuple[str, ...]  # the variables whose values the user chose
    type: str
    partners: tuple[str, ...]  # the other variables that interact with `specs`
    follows_offset: bool = False  # whether `at` sets the `offset` argument
    at_means: tuple[str, ...] = ()  # the variables that are held at their means
    counts: Floats | None = None  # the cases in each row, if those means depend on them

    def pairs(self, adjust: str = "tukey") -> Pairs:
        """Every pairwise comparison, within each group of `by`.

        Parameters
        ----------
        adjust : str, default "tukey"
            How p-values allow for the number of pairs in a group: "tukey", "holm", "bonferroni",
            "sidak", "scheffe", "hochberg", "hommel", "BH" (or "fdr"), "BY" or "none".

        Returns
        -------
        Pairs
            Differences; or for type="response" on a log or logit scale, ratios or odds ratios.
        """
        return pairs_of(self, adjust).with_warning()

    @property
    def row_names(self) -> list[str]:
        """Each row in a few words."""
        rows = zip(*self.labels.values(), strict=True)
        return [", ".join(map(setting, self.labels, row, strict=True)) for row in rows]

    @property
    def subject(self) -> str:
        """What is estimated, as a sentence names it."""
        fit, response = self.fit, self.fit.frame.terms.response
        if self._back and self._back.steps:  # not the mean of the response itself
            return f"back-transformed mean of {response}"
        if fit.family.predicts_on_response_scale:
            return f"mean of {response}"
        what = f"mean of {response}"
        if fit.family.is_binomial:
            what = f"probability of {response}" + (f" being {fit.event}" if fit.event else "")
        return what if self._back else f"{what}, on the {fit.family.link} scale,"

    @property
    def averaged_over(self) -> list[str]:
        """The variables whose values get equal weight in each mean."""
        return [k for k, values in self.grid.items() if k not in self.labels and len(values) > 1]

    @property
    def conditions(self) -> str:
        """What was done with the other variables, in sentences."""
        held = [
            setting(name, values[0])
            for name, values in self.grid.items()
            if name not in self.labels and len(values) == 1
        ]
        over = self.averaged_over
        sentences = [f"The levels of {spoken(over)} get equal weight."] if over else []
        sentences += [f"Held fixed: {spoken(held)}."] if held else []
        if self._holds_offset:
            sentences.append("The offset is held at its mean.")
        return " ".join([*sentences, *self._counting])

    @property
    def notes(self) -> list[str]:
        """The lines that we add to emmeans' print-out."""
        return [*filter(None, [self.unreturned]), *self._counting]

    @property
    def unreturned(self) -> str:
        """A caution if type="response" could not undo all that was done to the response."""
        found = response_transformation(self.fit)
        if self.type != "response" or not found.is_stuck:
            return ""
        return f"{deparse(found.core)} cannot be turned back, so the figures are on its scale."

    @property
    def _units(self) -> str:
        core = response_transformation(self.fit).core
        is_other = self._back and self._back.steps and not isinstance(core, Name)
        return self.unreturned or (f"The units are those of {deparse(core)}." if is_other else "")

    def _gaps(self) -> list[str]:
        if not (scale := self._back) or not (beyond := scale.is_beyond(self.values)).any():
            return super()._gaps()
        edge = (
            f"At {self._named(beyond)} the model predicts a value that "
            f"{self.fit.frame.terms.response} cannot take, so the figure is only the nearest limit."
        )
        return [edge, *super()._gaps()]

    @property
    def _counting(self) -> list[str]:
        if self.counts is None:
            return []
        held = [*self.at_means, *(["the offset"] if self._holds_offset else [])]
        means = "mean of {} is" if len(held) == 1 else "means of {} are"
        cases = round(self.counts.sum())
        return [f"The {means.format(spoken(held))} over the {cases:,} cases, not the rows."]

    @property
    def _holds_offset(self) -> bool:
        return self.fit.frame.options.offset is not None and not self.follows_offset

    @property
    def _exposure(self) -> str:
        """The offsets that the means are for, since they scale every one."""
        frame = self.fit.frame
        names = [k for each in frame.terms.offsets for k in names_in(frame.terms.variables[each])]
        names += _read_by_given_offset(self.fit) if self.follows_offset else []
        parts = [
            setting(name, self.grid[name][0])
            if len(self.grid[name]) == 1
            else f"an average over {len(self.grid[name]):,} values of {name}"
            for name in dict.fromkeys(names)
            if name in self.grid and name not in self.labels
        ]
        if self._holds_offset:
            mean = mean_given_offset(frame, self.counts)
            match frame.options.offset:
                case Call(function="log", arguments=(Name(name=name),)):
                    parts.append(f"{setting(name, float(np.exp(mean)))} (its geometric mean)")
                case _:
                    parts.append(f"an offset of {mean:z.4g} (its mean)")
        return f"That is for {spoken(parts)}." if parts else ""

    @property
    def interplay(self) -> str:
        """A caution if the model lets the comparison vary with what the means pass over."""
        if not self.partners:
            return ""
        first = self.partners[0]
        more = " with values in at=" if len(self.grid[first]) == 1 else ""
        return (
            f"The model lets the effect of {spoken(self.specs)} vary with {spoken(self.partners)}, "
            f"which these figures hide; by={first!r}{more} shows it."
        )

    @property
    def averaging_lines(self) -> list[str]:
        """emmeans' line on what was averaged over, if anything was."""
        over = self.averaged_over
        return [f"Results are averaged over the levels of: {', '.join(over)}"] if over else []

    @property
    def _columns(self) -> tuple[str, ...]:
        return ("estimate", "std_error", "df", "conf_low", "conf_high")

    @property
    def _back(self) -> Scale | None:
        return scale_of(self.fit, self.type) if self.type == "response" else None

    def _finding(self) -> str:
        figures, names = self.trusted_figures, self.row_names

        def described(row: int) -> str:
            keys = ("estimate", "conf_low", "conf_high")
            value, low, high = (format_statistic("estimate", figures[key][row]) for key in keys)
            interval = f" ({100 * self.level:.4g}% interval {low} to {high})"
            return (
                f"{value}{'' if np.isnan(figures['conf_low'][row]) else interval} at {names[row]}"
            )

        low, high = (int(pick(figures["estimate"])) for pick in (np.nanargmin, np.nanargmax))
        found = f"The estimated {self.subject} runs from {described(low)} to {described(high)}."
        if low == high:
            found = f"The estimated {self.subject} is {described(low)}."
        return " ".join(filter(None, [found, self._units, self._exposure, self.interplay]))

    def __str__(self) -> str:
        figures, scale = self.figures, self._back
        name = "emmean"
        if scale:
            name = "response" if scale.steps else self.fit.family.mean_name
        low, high = ("asymp.LCL", "asymp.UCL") if self._prints_z else ("lower.CL", "upper.CL")
        headers = dict(zip(self._columns, (name, "SE", "df", low, high), strict=True))
        notes = self.averaging_lines
        if not scale and (link := scale_of(self.fit, self.type)):
            notes.append(f"Results are given on the {link.name} (not the response) scale.")
        notes.append(f"Confidence level used: {format_number(self.level)}")
        if scale:
            notes.append(f"Intervals are back-transformed from the {scale.name} scale")
        notes += [*self.notes, *self._covariance]
        return print_grid(self.labels, self.by, figures, headers, notes)

    def _record(self) -> dict[str, Any]:
        return super()._record() | {"type": self.type, "by": self.by, "grid": self.grid}


def _read_by_given_offset(fit: Fit) -> list[str]:
    given = fit.frame.options.offset
    return [k for k in names_in(given) if k in fit.frame.data] if isinstance(given, Node) else []


def marginal_means(
    fit: Fit,
    specs: str | Sequence[str],
    by: str | Sequence[str] | None,
    at: Mapping[str, object] | None,
    type: str,
    level: float,
    counts_cases: bool = True,
) -> MarginalMeans:
    """Without `counts_cases`, a covariate's mean is that of the rows, as in emmeans."""
    check_one_equation(fit, "emmeans()")
    level = check_number("level", level, 0, 1, strict=True)
    check_choice("type", type, ("link", "response"))
    if at is not None and not isinstance(at, Mapping):
        raise FeatreportError(f'at must be a dict, such as {{"wt": [2, 3]}}; got {at!r}.')
    variables = Variables(fit, follows_offset=False)
    exposures = [name for name in at or {} if name in _read_by_given_offset(fit)]
    if exposures := [name for name in exposures if name not in variables.names]:
        variables = Variables(fit, follows_offset=True)
    groups = variables.check("by", by)
    compared = [name for name in variables.check("emmeans()", specs) if name not in groups]
    if not compared:
        raise FeatreportError("emmeans() needs a variable to compare, besides those of by.")
    chosen = {
        name if name in exposures else variables.check("at", name)[0]: values
        for name, values in (at or {}).items()
    }
    counts = case_counts(fit.response) if counts_cases else None
    counts = counts if counts is not None and np.ptp(counts) else None
    axes = {name: axis_of(variables, name, chosen.get(name), counts) for name in variables.needed}
    at_means = tuple(name for name, axis in axes.items() if axis.is_mean)
    holds_offset = fit.frame.options.offset is not None and not variables.follows_offset
    shown = [*compared, *groups]
    matrix, offset = averaged_design(variables, axes, shown, counts)
    terms = [coding for coding in variables.of_terms if set(coding) & set(compared)]
    partners = [
        name
        for name in variables.names
        if name not in shown and any(name in term for term in terms)
        if name not in chosen or len(axes[name].labels) > 1
    ]
    means = MarginalMeans(
        fit=fit,
        labels={k: tuple(axes[k].labels[i] for i in at) for k, at in crossed(axes, shown).items()},
        values=values_of(fit, matrix) + offset,
        gradients=matrix,
        level=level,
        df=fit.df_residual if fit.family.has_t_means else np.inf,
        specs=tuple(compared),
        by=tuple(groups),
        grid={name: axis.labels for name, axis in axes.items()},
        at=tuple(chosen),
        type=type,
        partners=tuple(partners),
        follows_offset=variables.follows_offset,
        at_means=at_means,
        counts=counts if at_means or holds_offset else None,
    )
    if not means.doubt:  # whose warning says these too
        for caution in filter(None, [means.unreturned, means.interplay]):
            warn(caution)
    return means.with_warning()
