"""The user's call as a value that can be changed, refitted and written out."""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import reduce
from inspect import signature
from typing import Any

import pandas as pd

from featreport.core.errors import FeatreportError
from featreport.formula.columns import Columns
from featreport.formula.contrasts import Contrast
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import Node
from featreport.models.fit import Fit
from featreport.models.fitting import glm, lm
from featreport.models.inference.robust.sandwich import with_sandwich
from featreport.models.kinds.families import Family
from featreport.rcheck.printed.covariances import vcov_call
from featreport.rcheck.printed.names import plain, with_variables

_ON_COMMAND_LINE = ("family", "link", "event", "weights", "subset", "offset")


@dataclass(frozen=True)
class Edit:
    """A change to the data, and the Python that makes it."""

    code: str
    apply: Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Change:
    """One way in which R's model is not ours. A later change of the same subject replaces it."""

    subject: str
    reason: str
    arguments: Mapping[str, Any] = frozendict()  # None takes one away
    variable: str | None = None  # what to write for the variable that is the subject
    formula: str | None = None
    edit: Edit | None = None
    is_tuned: bool = False  # whether a number in it was chosen to meet one of R's figures
    is_plain: bool = True  # whether R's text allows no other reading


@dataclass(frozen=True)
class Port:
    formula: Node
    data: Columns
    arguments: Mapping[str, Any]
    edits: tuple[Edit, ...] = ()

    @classmethod
    def of(cls, fit: Fit) -> Port:
        options = fit.frame.options
        given = {part.name: getattr(options, part.name) for part in fields(options)}
        given |= fit.kind.arguments()
        defaults = signature(glm if "family" in given else lm).parameters
        arguments = {
            name: deparse(value, exact=True) if isinstance(value, Node) else value
            for name, value in given.items()
            if name == "family" or not _is_default(value, defaults[name].default)
        }
        if fit.covariance.recipe:
            arguments["vcov"] = fit.covariance.recipe
        return cls(fit.frame.terms.tree, fit.frame.data, arguments)

    def changed(self, changes: Iterable[Change]) -> Port:
        formula, arguments, edits = self.formula, dict(self.arguments), self.edits
        for change in sorted(changes, key=lambda change: change.formula is None):
            if change.formula:
                formula = parse(change.formula)
            if change.variable:
                formula = with_variables(formula, {change.subject: parse(change.variable)})
                contrasts = arguments.get("contrasts") or {}
                kept = {k: v for k, v in contrasts.items() if plain(k) != change.subject}
                arguments["contrasts"] = kept or None
            arguments |= change.arguments
            edits += (change.edit,) if change.edit else ()
        given = {name: value for name, value in arguments.items() if value is not None}
        return replace(self, formula=formula, arguments=given, edits=edits)

    @property
    def _function(self) -> Callable[..., Fit]:
        return glm if "family" in self.arguments else lm

    def fit(self) -> Fit:
        try:
            edited = reduce(lambda table, edit: edit.apply(table), self.edits, self.data.table)
        except (KeyError, TypeError) as error:  # as for a column whose name is a number
            raise FeatreportError(f"pandas cannot make this change: {error}") from error
        data = edited if self.edits else self.data
        fit = self._function(deparse(self.formula, exact=True), data, **self._usable)
        return with_sandwich(fit, self.arguments.get("vcov"))

    @property
    def _usable(self) -> dict[str, Any]:
        allowed = signature(self._function).parameters
        return {name: value for name, value in self.arguments.items() if name in allowed}

    @property
    def code(self) -> str:
        parts = [quoted(deparse(self.formula, exact=True)), "data"]
        parts += [f"{name}={_python(name, value)}" for name, value in self._usable.items()]
        call = f"fr.{self._function.__name__}({', '.join(parts)})"
        if sandwich := self.arguments.get("vcov"):
            call += f".{vcov_call(sandwich)}"
        return "\n".join([*(edit.code for edit in self.edits), call])

    @property
    def command(self) -> str:
        """Empty if the command line cannot say it all."""
        words = [deparse(self.formula, exact=True)]
        for name, value in self._usable.items():
            if name not in _ON_COMMAND_LINE or not isinstance(value, str | Family | int | float):
                return ""
            words += [f"--{name}", str(value)]
        if sandwich := self.arguments.get("vcov"):
            if sandwich.adjust or sandwich.order_by or not sandwich.prewhite:
                return ""
            words += ["--vcov", sandwich.type, *(f"--cluster={name}" for name in sandwich.cluster)]
            words += [] if sandwich.lag is None else ["--lag", str(sandwich.lag)]
        return "" if self.edits else shlex.join(words)


def quoted(text: str) -> str:
    """As Python takes it."""
    return repr(text) if '"' in text else json.dumps(text, ensure_ascii=False)


def _is_default(value: object, default: object) -> bool:
    if isinstance(value, Mapping):
        return not value
    return value is None or (isinstance(value, int | float | str) and value == default)


def _python(name: str, value: object) -> str:
    """An array or a function is called by the argument's name."""
    if isinstance(value, str | Family):
        return quoted(str(value))
    if isinstance(value, Contrast):
        return quoted(f"contr.{value.kind}") if not value.rows else repr([*map(list, value.rows)])
    if name == "contrasts" and isinstance(value, Mapping):
        return "{" + ", ".join(f"{quoted(k)}: {_python('', v)}" for k, v in value.items()) + "}"
    return repr(value) if isinstance(value, int | float | list) else name
