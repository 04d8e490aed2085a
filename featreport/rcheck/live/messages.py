"""Trees and columns as the plain data that `answers.R` turns into R's objects.

No text is parsed in R: names and strings travel as values, and calls are put together from parts.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from featreport.core.arrays import Floats
from featreport.formula.language.syntax import (
    Call,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    Text,
    names_in,
    walk,
)
from featreport.formula.values import (
    Dates,
    Factor,
    Logical,
    LongIntegers,
    Matrix,
    Value,
    as_factor,
    storage,
)
from featreport.models.printing.r_code import Translation

_TO_LEVELS = (
    "factor",
    "as.factor",
    "ordered",
    "as.ordered",
    "interaction",
    "as.character",
    "paste",
)


def encode_numbers(values: Floats) -> bytes:
    numbers = np.asarray(values, dtype=float).ravel(order="F")
    return np.where(np.isnan(numbers), np.nan, numbers).tobytes()  # one bit pattern for all NaNs


def encode_tree(node: Node) -> list[Any]:
    match node:
        case Name():
            return ["name", node.name]
        case Number():
            return ["integer" if node.integer else "value", node.value]
        case Text():
            return ["value", node.value]
        case Constant():
            return ["constant", node.word]
        case Group():
            return ["call", "(", ("",), [encode_tree(node.inner)]]
        case Prefix():
            return ["call", node.operator, ("",), [encode_tree(node.operand)]]
        case Chain():
            return ["chain", node.operators, [encode_tree(operand) for operand in node.operands]]
    assert isinstance(node, Call)
    keywords = tuple(keyword or "" for keyword in node.keywords)
    return ["call", node.function, keywords, [encode_tree(argument) for argument in node.arguments]]


def encode_data(translation: Translation, trees: Iterable[Node]) -> dict[str, Any]:
    """The columns that the trees name, with all their rows."""
    data, extras = translation.frame.data, translation.extra_columns
    trees = list(trees)
    data.check()
    names = sorted({name for tree in trees for name in names_in(tree)})
    encoded = {}
    for name in filter(lambda name: name in extras or name in data, names):
        value = extras[name] if name in extras else data[name]
        # R has no long integers, but a factor holds them if they serve only as levels.
        if isinstance(value, LongIntegers) and _only_levels(Name(name), trees):
            value = as_factor(value)
        encoded[name] = _encode_column(value)
    return encoded


def _only_levels(column: Name, trees: list[Node]) -> bool:
    nodes = [node for tree in trees for node in walk(tree)]
    makers = [node for node in nodes if isinstance(node, Call) and node.function in _TO_LEVELS]
    return nodes.count(column) == sum(maker.arguments.count(column) for maker in makers)


def _encode_column(value: Value) -> dict[str, Any]:
    column: dict[str, Any] = {"values": encode_numbers(storage(value)), "kind": "numeric"}
    if isinstance(value, Factor):
        kind = "text" if value.is_text else "ordered" if value.ordered else "factor"
        return column | {"kind": kind, "labels": value.levels}
    if isinstance(value, Matrix):
        return column | {"kind": "matrix", "labels": value.names}
    if isinstance(value, Dates):
        return column | {"kind": "time" if value.unit == 1 else "date"}
    return column | {"kind": "logical"} if isinstance(value, Logical) else column


def fingerprint(message: Any) -> str:
    """The SHA-256 of encoded data. Recorded files hold it, so it must never change."""
    digest = hashlib.sha256()
    pending = [message]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [part for pair in item.items() for part in pair]
        elif isinstance(item, list | tuple):
            pending += item
        else:
            content = item if isinstance(item, bytes) else str(item).encode()
            digest.update(len(content).to_bytes(8, "little") + content)
    return digest.hexdigest()
