"""A formula as its response, its ordered terms, its intercept and its offsets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from featreport.core.errors import FeatreportError
from featreport.formula.language.algebra import Expansion, is_formula_operation
from featreport.formula.language.deparse import deparse
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import (
    BINDING,
    PREFIX_BINDING,
    SUM,
    Call,
    Chain,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    binding_of,
    joined,
    names_in,
)

_DOT = Name(".")


@dataclass(frozen=True, slots=True)
class Term:
    variables: tuple[str, ...]

    @property
    def label(self) -> str:
        return ":".join(self.variables)

    @property
    def key(self) -> frozenset[str]:
        """What identifies the term across formulas: `a:b` is `b:a`."""
        return frozenset(self.variables)


@dataclass(frozen=True, eq=False)
class Terms:
    left: Node
    right: Node  # with any '.' written out
    terms: tuple[Term, ...]  # by degree, then as written
    intercept: bool
    offsets: tuple[str, ...]
    # Every variable by label, the response first. As in R, it holds those of removed terms too.
    variables: Mapping[str, Node]
    response_on_right: bool = False
    written: Node | None = None  # the formula as typed, where that has a '.'

    @property
    def response(self) -> str:
        return next(iter(self.variables))

    @property
    def labels(self) -> list[str]:
        return [term.label for term in self.terms]

    @property
    def tree(self) -> Node:
        return Chain((self.left, self.right), ("~",))

    @cached_property
    def text(self) -> str:
        return deparse(self.tree, exact=True)

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The labels of the variables that the terms use."""
        return tuple(dict.fromkeys(label for term in self.terms for label in term.variables))

    def keep(self, terms: Iterable[Term]) -> Terms:
        """The formula of just these terms, with the same response, intercept and offsets."""
        return expand_terms(self.left, self._sum_of(terms))

    def update(self, change: str) -> Terms:
        """R's `update.formula`: in `change`, '.' stands for the same side of this formula."""
        left, right = _sides(parse(change))
        changed = expand_terms(
            self.left if left is None else _replace_dot(left, self.left, in_calls=True),
            _replace_dot(right, self.right),
        )
        return changed.keep(changed.terms)

    def union(self, others: Sequence[Terms]) -> Terms:
        """The formula with every term of this one and the others."""
        everyone = (self, *others)
        merged = replace(
            self,
            intercept=any(member.intercept for member in everyone),
            variables={k: node for member in everyone for k, node in member.variables.items()},
        )
        return merged.keep(dict.fromkeys(term for member in everyone for term in member.terms))

    def _sum_of(self, terms: Iterable[Term]) -> Node:
        parts = [joined(":", [self.variables[name] for name in term.variables]) for term in terms]
        parts += [self.variables[label] for label in self.offsets]
        # R leaves out these parentheses, and so prints a formula that means something else.
        parts = [Group(part) if binding_of(part) < SUM else part for part in parts] or [Number(1)]
        if self.intercept:
            return joined("+", parts)
        return Chain((*parts, Number(1)), ("+",) * (len(parts) - 1) + ("-",))


def parse_formula(formula: str, columns: Sequence[str]) -> Terms:
    """The terms of a formula. `columns` are the data's names, which '.' stands for."""
    parse(formula)  # refuses what is not text, before the cache hashes it
    return _parse_formula(formula, tuple(columns))


@lru_cache(maxsize=64)
def _parse_formula(formula: str, columns: tuple[str, ...]) -> Terms:
    tree = parse(formula)
    left, right = _sides(tree)
    if left is None:
        raise tree.error("The formula needs a response before '~', as in \"y ~ x\".")
    if "." in names_in(right):
        taken = set(names_in(left))
        others: list[Node] = [Name(name) for name in columns if name not in taken]
        if "" in columns or "." in columns:
            raise FeatreportError("'.' cannot be used while a column is unnamed, or named '.'.")
        right = _replace_dot(right, joined("+", others) if others else Number(1))
        return replace(expand_terms(left, right), written=tree)
    return expand_terms(left, right)


def expand_terms(left: Node, right: Node) -> Terms:
    expansion = Expansion()
    response = frozenset((expansion.register(left),))
    found = expansion.expand(right)
    labels = list(expansion.variables)
    offsets = [
        position
        for position, node in enumerate(expansion.variables.values())
        if isinstance(node, Call) and node.function == "offset" and position
    ]
    kept = (term for term in found if term != response and term.isdisjoint(offsets))
    return Terms(
        left=left,
        right=right,
        terms=tuple(
            Term(tuple(labels[position] for position in sorted(term)))
            for term in sorted(kept, key=len)
        ),
        intercept=expansion.intercept,
        offsets=tuple(labels[position] for position in offsets),
        variables=expansion.variables,
        response_on_right=response in found,
    )


def _sides(tree: Node) -> tuple[Node | None, Node]:
    match tree:
        case Chain(operators=("~",), operands=(left, right)):
            return left, right
        case Prefix(operator="~"):
            return None, tree.operand
    raise tree.error("A formula needs a '~' between the response and the terms, as in \"y ~ x\".")


def _replace_dot(node: Node, meaning: Node, in_calls: bool = False, floor: int = 0) -> Node:
    """Put `meaning` for each '.', in parentheses if it binds more weakly than `floor`."""
    match node:
        case Name() if node == _DOT:
            return Group(meaning) if binding_of(meaning) < floor else meaning
        case Group():
            return replace(node, inner=_replace_dot(node.inner, meaning, in_calls))
        case Prefix():
            floor = PREFIX_BINDING[node.operator]
            return replace(node, operand=_replace_dot(node.operand, meaning, in_calls, floor))
        case Chain() if in_calls or is_formula_operation(node):
            operands = (
                _replace_dot(operand, meaning, in_calls, BINDING[operator] + (operator != "+"))
                for operand, operator in zip(
                    node.operands, (node.operators[0], *node.operators), strict=True
                )
            )
            return replace(node, operands=tuple(operands))
        case Call() if in_calls:
            arguments = (_replace_dot(argument, meaning, True) for argument in node.arguments)
            return replace(node, arguments=tuple(arguments))
    return node
