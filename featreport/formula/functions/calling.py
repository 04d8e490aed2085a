"""R's way of matching arguments, and readers for the constants among them.

A formula function takes its `CallSite` and then R's arguments, with `_` for the dots in their
names. An argument that is absent, empty or NULL is None. One annotated as `Node` arrives
unevaluated.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from featreport.core.errors import FeatreportError, check_integer, listing, suggestion
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import EMPTY, Call, Constant, Node
from featreport.formula.values import Factor, Value, as_factor, numbers
from featreport.formula.whole import Whole

type Function = Callable[..., Value]
_ODD_NAMES = {"boundary_knots": "Boundary.knots", "fun": "FUN", "ordered_result": "ordered_result"}


@dataclass(frozen=True)
class CallSite:
    node: Call
    evaluate: Callable[[Node], Value]
    state: dict[Node, Any]
    warnings: list[str]
    longest: int  # the most values that a call may make
    # An argument on all rows, which are more than the call sees if the data is scanned.
    whole: Callable[[Value], Whole]

    def learn[Learnt](self, compute: Callable[[], Learnt], topic: str = "") -> Learnt:
        """Compute something from the fitting data once, and reuse it on new data.

        A call that learns a second thing gives it a `topic`.
        """
        key = Call(topic, (self.node,), (None,)) if topic else self.node
        if key not in self.state:
            self.state[key] = compute()
        learnt: Learnt = self.state[key]
        return learnt

    def warn(self, message: str) -> None:
        self.warnings.append(f"In {deparse(self.node)}: {message}")


@cache
def _parameters(function: Function) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())[1:]


def _r_name(parameter: str) -> str:
    return _ODD_NAMES.get(parameter) or parameter.rstrip("_").replace("_", ".")


def call_function(function: Function, site: CallSite) -> Value:
    """Match by exact name, then by the start of a name, then by position, and call."""
    node, parameters = site.node, _parameters(function)
    named = {_r_name(p.name): p for p in parameters if p.kind != p.VAR_POSITIONAL}
    ordered = [name for name, p in named.items() if p.kind != p.KEYWORD_ONLY]
    has_dots = len(named) < len(parameters)
    bound: dict[str, Node] = {}
    unnamed = []
    for keyword, argument in zip(node.keywords, node.arguments, strict=True):
        if keyword is None or (has_dots and not named):
            unnamed.append(argument)
            continue
        starts = [keyword] if keyword in named else [n for n in named if n.startswith(keyword)]
        if len(starts) != 1:
            hint = suggestion(keyword, named) or f" It takes {', '.join(named)}."
            raise FeatreportError(f"{node.function}() has no argument {keyword!r}.{hint}")
        if starts[0] in bound:
            raise FeatreportError(f"{node.function}() got {starts[0]!r} twice.")
        bound[starts[0]] = argument
    free = [name for name in ordered if name not in bound]
    bound.update(zip(free, unnamed, strict=False))
    extra = unnamed[len(free) :]
    if extra and not has_dots:
        raise FeatreportError(f"Too many arguments: {node.function}() takes {', '.join(named)}.")

    values: dict[str, Any] = {}
    for name, parameter in named.items():
        given = bound.get(name)
        if given is None or given in (Constant("NULL"), EMPTY):
            if parameter.default is parameter.empty:
                raise FeatreportError(f"{node.function}() needs the argument {name!r}.")
            values[name] = None
        else:
            values[name] = given if parameter.annotation == Node | None else site.evaluate(given)
    positional = [values.pop(name) for name in ordered]
    keywords = {named[name].name: value for name, value in values.items()}
    return function(site, *positional, *map(site.evaluate, extra), **keywords)


def number(value: Value, name: str) -> float:
    array = numbers(value)
    if array.shape != (1,) or not np.isfinite(array[0]):
        raise FeatreportError(f"{name} must be a single finite number.")
    return float(array[0])


def whole(value: Value | None, name: str, default: int, low: int, high: int) -> int:
    if value is None:
        return default
    given = number(value, name)
    return check_integer(name, int(given) if given.is_integer() else given, low, high)


def flag(value: Value | None, name: str, default: bool = False) -> bool:
    return default if value is None else bool(number(value, name))


def strings(value: Value) -> list[str]:
    """A vector's elements as text, NAs left out."""
    return [text for text in as_factor(value).strings() if text is not None]


def string(value: Value, name: str) -> str:
    if not isinstance(value, Factor) or len(value.codes) != 1 or value.codes[0] < 0:
        raise FeatreportError(f"{name} must be one piece of text in quotes.")
    return strings(value)[0]


def level_position(level: Value, factor: Factor, first: int) -> int:
    """The position of a level given by name, or by its number counted from `first`."""
    if not isinstance(level, Factor):
        return whole(level, "The level's number", 0, first, len(factor.levels) + first - 1) - first
    name = string(level, "ref")
    if name not in factor.levels:
        raise FeatreportError(f"{name!r} is not among the levels: {listing(factor.levels)}.")
    return factor.levels.index(name)
