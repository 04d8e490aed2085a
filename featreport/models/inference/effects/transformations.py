"""A transformed response, such as 2 * sqrt(y + 1), as a series of steps that can each be undone."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy import special

from featreport.core.arrays import Floats
from featreport.core.formatting import format_number
from featreport.formula.design.frame import ModelFrame
from featreport.formula.evaluation import Evaluator
from featreport.formula.functions.arithmetic import NUMPY_NAMES
from featreport.formula.language.deparse import deparse
from featreport.formula.language.syntax import (
    Call,
    Chain,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    map_children,
    names_in,
)
from featreport.formula.values import Dates, Factor, Logical, storage


class _Inverse(NamedTuple):
    """Functions of a value and of the step's constant."""

    back: Callable[[Floats, float], Floats]
    slope: Callable[[Floats, float], Floats]
    low: float = -math.inf  # of the values that the step can give
    high: float = math.inf


_RIGHT_ANGLE = math.pi / 2
_INVERSES = {
    "plus": _Inverse(lambda x, c: x - c, lambda x, c: np.ones_like(x)),
    "times": _Inverse(lambda x, c: x / c, lambda x, c: np.full_like(x, 1 / c)),
    "power": _Inverse(lambda x, c: x ** (1 / c), lambda x, c: x ** (1 / c - 1) / c, 0),
    "odd power": _Inverse(
        lambda x, c: np.sign(x) * abs(x) ** (1 / c), lambda x, c: abs(x) ** (1 / c - 1) / c
    ),
    "log": _Inverse(lambda x, c: c**x, lambda x, c: c**x * math.log(c)),
}
# R's functions of one argument that need no constant.
_FUNCTIONS = {
    "log1p": _Inverse(lambda x, _: np.expm1(x), lambda x, _: np.exp(x)),
    "exp": _Inverse(lambda x, _: np.log(x), lambda x, _: 1 / x, 0),
    "expm1": _Inverse(lambda x, _: np.log1p(x), lambda x, _: 1 / (1 + x), -1),
    "asin": _Inverse(lambda x, _: np.sin(x), lambda x, _: np.cos(x), -_RIGHT_ANGLE, _RIGHT_ANGLE),
    "asinh": _Inverse(lambda x, _: np.sinh(x), lambda x, _: np.cosh(x)),
    "atanh": _Inverse(lambda x, _: np.tanh(x), lambda x, _: np.cosh(x) ** -2),
    "qlogis": _Inverse(lambda x, _: special.expit(x), lambda x, _: np.cosh(x / 2) ** -2 / 4),
    "qnorm": _Inverse(
        lambda x, _: special.ndtr(x), lambda x, _: np.exp(-x * x / 2) / math.sqrt(math.tau)
    ),
}
_INVERSES |= _FUNCTIONS


class Step(NamedTuple):
    name: str
    constant: float = 0.0  # what is added, the multiple, the exponent or the base

    def clip(self, values: Floats) -> Floats:
        """A value that the step cannot give, such as a negative square root, goes to the edge."""
        return np.clip(values, *_INVERSES[self.name][2:])

    def back(self, values: Floats) -> Floats:
        return _INVERSES[self.name].back(self.clip(values), self.constant)

    def slope(self, values: Floats) -> Floats:
        """Of `back`."""
        return _INVERSES[self.name].slope(self.clip(values), self.constant)


_SAME_AS = {
    "sqrt": Step("power", 0.5),
    "log": Step("log", math.e),
    "logb": Step("log", math.e),
    "log2": Step("log", 2.0),
    "log10": Step("log", 10.0),
} | {name: Step(name) for name in _FUNCTIONS}


@dataclass(frozen=True)
class Transformation:
    steps: tuple[Step, ...]  # the outermost first
    core: Node  # what undoing them leads to
    name: str = ""  # as emmeans has it
    is_stuck: bool = False  # whether `core` is still some function of a column, as rank(y) is


class _Layer(NamedTuple):
    node: Node
    steps: list[Step]
    inner: Node

    @property
    def is_linear(self) -> bool:
        """scale() does not count, since nobody thinks in its units."""
        is_scaled = isinstance(self.node, Call) and bool(self.steps)
        return not is_scaled and all(step.name in ("plus", "times") for step in self.steps)

    @property
    def is_reversal(self) -> bool:
        return any(step.name == "times" and step.constant < 0 for step in self.steps)

    @property
    def is_change_of_units(self) -> bool:
        return [(step.name, step.constant > 0) for step in self.steps] == [("times", True)]


_FOUND = WeakKeyDictionary[ModelFrame, Transformation]()


def transformation_of(frame: ModelFrame) -> Transformation:
    if frame not in _FOUND:
        _FOUND[frame] = _Reader(frame).read(frame.terms.left)
    return _FOUND[frame]


class _Reader:
    def __init__(self, frame: ModelFrame) -> None:
        self.frame = frame
        self.evaluator = Evaluator(frame.data, frame.options.functions, frame.state)

    def read(self, left: Node) -> Transformation:
        layers, core = list[_Layer](), left
        while layer := self._peel(core):
            layers.append(layer)
            core = layer.inner
        columns = [name for name in names_in(core) if name in self.frame.data]
        is_stuck = not isinstance(core, Name) and len(columns) == 1
        is_stuck = is_stuck and self._is_numeric(core) and self._is_numeric(Name(columns[0]))
        if not (layers := _to_undo(layers)):
            return Transformation((), left, is_stuck=is_stuck)
        steps = tuple(step for layer in layers for step in layer.steps)
        return Transformation(steps, layers[-1].inner, _name(layers), is_stuck)

    def _is_numeric(self, node: Node) -> bool:
        value = self.evaluator.evaluate(node)
        is_column = storage(value).size == len(self.frame.data)
        return is_column and not isinstance(value, Factor | Logical | Dates)

    def _constant(self, node: Node) -> float | None:
        """Its value if that is one number for all rows, as 1/3 and min(y) are."""
        value = self.evaluator.evaluate(node)
        is_number = storage(value).size == 1 and not isinstance(value, Factor)
        return float(storage(value).item()) if is_number else None

    def _peel(self, node: Node) -> _Layer | None:
        """The outermost operation, if it can be undone."""
        found: tuple[list[Step], Node] | None = None
        match node:
            case Group():
                found = [], node.inner
            case Prefix(operator="+" | "-"):
                found = [Step("times", -1.0)] if node.operator == "-" else [], node.operand
            case Chain(operators=("^",), operands=(base, exponent)):
                found = self._power(base, exponent)
            case Chain() if set(node.operators) <= {"+", "-"}:
                found = self._sum(node)
            case Chain() if set(node.operators) <= {"*", "/"}:
                found = self._product(node)
            case Call() if node.function not in self.frame.options.functions:
                found = self._call(node)
        return _Layer(node, *found) if found and self._is_numeric(found[1]) else None

    def _split(self, node: Chain, plain: str, inverse: str) -> tuple[Floats, Floats, Node, bool]:
        """The constants after each operator; the other operands as one; whether it is inverted."""
        operators = (plain, *node.operators)
        values = np.array([self._constant(each) for each in node.operands], float)
        is_plain, varies = np.array(operators) == plain, np.isnan(values)
        first, *others = np.flatnonzero(varies).tolist()
        rest = node.operands[first]
        if others:
            signs = tuple(plain if is_plain[at] == is_plain[first] else inverse for at in others)
            rest = Chain((rest, *(node.operands[at] for at in others)), signs)
        return values[is_plain & ~varies], values[~is_plain & ~varies], rest, not is_plain[first]

    def _sum(self, node: Chain) -> tuple[list[Step], Node] | None:
        added, taken, rest, is_negated = self._split(node, "+", "-")
        steps = [Step("plus", shift)] if (shift := float(added.sum() - taken.sum())) else []
        steps += [Step("times", -1.0)] if is_negated else []
        return None if rest == node else (steps, rest)

    def _product(self, node: Chain) -> tuple[list[Step], Node] | None:
        factors, divisors, rest, is_divisor = self._split(node, "*", "/")
        if rest == node or not (multiple := float(factors.prod() / divisors.prod())):
            return None
        steps = [Step("times", multiple)] if multiple != 1 else []
        if not is_divisor:
            return steps, rest
        reciprocal = self._power(rest, Number(-1))
        return reciprocal and (steps + reciprocal[0], rest)

    def _power(self, base: Node, exponent: Node) -> tuple[list[Step], Node] | None:
        if (power := self._constant(exponent)) is None:
            if not 0 < (given := self._constant(base) or 0) != 1:
                return None
            return [Step("exp"), Step("times", math.log(given))], exponent
        if power and storage(self.evaluator.evaluate(base))[self.frame.rows].min() >= 0:
            return [Step("power", power)], base
        # Where values are negative, y^2 has two roots, and 1 / y a pole among them.
        return ([Step("odd power", power)], base) if power > 0 and power % 2 == 1 else None

    def _call(self, node: Call) -> tuple[list[Step], Node] | None:
        function = _r_name(node.function)
        if not node.arguments or node.keywords[0] not in (None, "x", "p"):
            return None
        inner, *more = node.arguments
        match function, inner, more:
            case "I" | "as.numeric" | "as.double", _, []:
                return [], inner
            case "scale", _, _:
                centre, spread = (np.ravel(each)[0] for each in self.evaluator.state[node])
                return [Step("times", float(1 / spread)), Step("plus", float(-centre))], inner
            case "log", Chain(operands=(share, Group(inner=rest)), operators=("/",)), [] if (
                rest == Chain((Number(1), share), ("-",))
            ):
                return [Step("qlogis")], share
            case "log" | "logb", _, [base] if given := self._constant(base):
                return [Step("log", given)], inner
            case _, _, [] if function in _SAME_AS:
                return [_SAME_AS[function]], inner
        return None


def _r_name(function: str) -> str:
    bare = function.rpartition("::")[2]
    return NUMPY_NAMES[bare.removeprefix("np.")] if bare.startswith("np.") else bare


def _to_undo(layers: list[_Layer]) -> list[_Layer]:
    """As in emmeans, units that the user chose stay: log(y / 1000) goes back to y / 1000."""
    curved = [at for at, layer in enumerate(layers) if not layer.is_linear]
    if not curved:  # of linear responses, emmeans undoes only I(y + 5)
        steps = [(step.name, step.constant > 0) for layer in layers for step in layer.steps]
        return layers if steps == [("plus", True)] else []
    turned = [at for at, layer in enumerate(layers) if layer.is_reversal]
    inside = range(max(curved + turned) + 1, len(layers))
    return layers[: next((at for at in inside if layers[at].is_change_of_units), len(layers))]


def _name(layers: list[_Layer]) -> str:
    """The expression in terms of mu, or just `log` for log(mu)."""
    match [layer for layer in layers if layer.steps]:
        case [_Layer(node=Call(function="scale"), steps=[times, plus])]:
            figures = (0 - plus.constant, 1 / times.constant)
            return f"scale({', '.join(format_number(each, 3) for each in figures)})"
    shown: Node = Name("mu")
    for layer in reversed(layers):
        shown = _around(layer, shown)
    text = deparse(shown.inner if isinstance(shown, Group) else shown).replace(" * ", "*")
    return re.sub(r"^((?:[\d.]+\*)?\w+)\(mu\)$", r"\1", text)


def _around(layer: _Layer, inner: Node) -> Node:
    """The layer's own operation, on another operand."""
    node = layer.node
    if isinstance(node, Call):
        if not layer.steps:
            return inner
        node = Call(_r_name(node.function), node.arguments, node.keywords)

    def swapped(part: Node) -> Node:
        return inner if part == layer.inner else map_children(part, swapped)

    if (found := swapped(node)) != node or not isinstance(node, Chain):
        return found
    # Several operands vary, as in a + b + 1, so only the steps can be written.
    for step in reversed(layer.steps):
        sign = {"plus": "+", "times": "*", "power": "^"}[step.name]
        inner = Chain((inner, Number(step.constant)), (sign,))
    return inner
