"""The syntax tree of R expressions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from featreport.core.errors import FeatreportError

# R's binding strengths, weakest first. Every %op% shares one level.
TILDE, OR, AND, NOT, COMPARE, SUM, PRODUCT, SPECIAL, COLON, SIGN, POWER, ATOM = range(12)
BINDING = {
    "~": TILDE,
    "|": OR,
    "&": AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), COMPARE),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("*", "/"), PRODUCT),
    **dict.fromkeys(("%in%", "%%", "%/%"), SPECIAL),
    ":": COLON,
    "^": POWER,
}
PREFIX_BINDING = {"~": TILDE, "!": NOT, "+": SIGN, "-": SIGN}
CONSTANTS = frozenset({"TRUE", "FALSE", "NA", "NULL", "Inf", "NaN"})


@dataclass(frozen=True, slots=True)
class Span:
    source: str
    start: int
    end: int

    def error(self, message: str) -> FeatreportError:
        """An error that shows the text with a mark under this span."""
        left, right = max(0, self.start - 50), min(len(self.source), self.start + 70)
        shown = "".join(char if char.isprintable() else " " for char in self.source[left:right])
        before, after = "..." if left else "", "..." if right < len(self.source) else ""
        marks = "^" * max(1, min(self.end, right) - self.start)
        indent = " " * (len(before) + self.start - left)
        return FeatreportError(f"{message}\n  {before}{shown}{after}\n  {indent}{marks}")


@dataclass(frozen=True, slots=True)
class Node:
    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)

    def error(self, message: str) -> FeatreportError:
        return self.span.error(message) if self.span else FeatreportError(message)


@dataclass(frozen=True, slots=True)
class Name(Node):
    name: str


@dataclass(frozen=True, slots=True)
class Constant(Node):
    word: str  # one of CONSTANTS, or nothing for an argument that is left empty


EMPTY = Constant("")


@dataclass(frozen=True, slots=True)
class Number(Node):
    value: float  # an int if it was written with 16 digits or more
    integer: bool = False  # written with an L


@dataclass(frozen=True, slots=True)
class Text(Node):
    value: str


@dataclass(frozen=True, slots=True)
class Group(Node):
    """Parentheses, which R keeps in labels."""

    inner: Node


@dataclass(frozen=True, slots=True)
class Prefix(Node):
    operator: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Chain(Node):
    """Operands joined left to right by operators of one strength.

    It is flat so that a sum of thousands of terms needs no deep recursion.
    """

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Call(Node):
    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str | None, ...]  # one for each argument


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Group():
            return (node.inner,)
        case Prefix():
            return (node.operand,)
        case Chain():
            return node.operands
        case Call():
            return node.arguments
    return ()


def map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    match node:
        case Group():
            return replace(node, inner=change(node.inner))
        case Prefix():
            return replace(node, operand=change(node.operand))
        case Chain():
            return replace(node, operands=tuple(map(change, node.operands)))
        case Call():
            return replace(node, arguments=tuple(map(change, node.arguments)))
    return node


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in the order written."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += reversed(children(current))


def names_in(node: Node) -> list[str]:
    return list(dict.fromkeys(part.name for part in walk(node) if isinstance(part, Name)))


def binding_of(node: Node) -> int:
    if isinstance(node, Chain):
        return BINDING[node.operators[0]]
    return PREFIX_BINDING[node.operator] if isinstance(node, Prefix) else ATOM


def joined(operator: str, operands: list[Node]) -> Node:
    """The operands under one operator, in parentheses where they would otherwise come apart."""
    if len(operands) == 1:
        return operands[0]
    safe = (Group(node) if binding_of(node) < BINDING[operator] else node for node in operands)
    return Chain(tuple(safe), (operator,) * (len(operands) - 1))
