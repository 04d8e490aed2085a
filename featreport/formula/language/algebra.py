"""R's algebra of terms: what `+ - * : / ^ %in%` make of the right side of a formula."""

from featreport.formula.language.deparse import deparse
from featreport.formula.language.specials import misread_bar
from featreport.formula.language.syntax import (
    BINDING,
    COLON,
    POWER,
    PRODUCT,
    SUM,
    Chain,
    Constant,
    Group,
    Node,
    Number,
    Prefix,
    Text,
)

MAX_TERMS = 100_000
_MAX_STEPS = 1_000_000

# An ordered set of terms, each a set of variables' positions.
type TermSet = dict[frozenset[int], None]


def is_formula_operation(node: Chain) -> bool:
    """Whether a chain combines terms. Any other, such as `x > 0`, is one variable."""
    return BINDING[node.operators[0]] in (SUM, PRODUCT, COLON, POWER) or all(
        operator == "%in%" for operator in node.operators
    )


class Expansion:
    """Expands a right side, noting each variable in order of appearance, and the intercept."""

    def __init__(self) -> None:
        self.variables: dict[str, Node] = {}
        self.intercept = True
        self._positions: dict[str, int] = {}
        self._steps = 0

    def register(self, node: Node) -> int:
        label = deparse(node)
        self.variables.setdefault(label, node)
        return self._positions.setdefault(label, len(self._positions))

    def expand(self, node: Node, adding: bool = True) -> TermSet:
        match node:
            case Group():
                return self.expand(node.inner, adding)
            case Number(value=0 | 1) | Constant(word="TRUE" | "FALSE"):
                is_one = node.value == 1 if isinstance(node, Number) else node.word == "TRUE"
                self.intercept = is_one == adding
                return {}
            case Constant(word="NULL"):
                return {}
            case Text():
                raise node.error("Quoted text is not a term. Put a column's name in backticks.")
            case Number() | Constant():
                raise node.error("A constant is not a term. Put arithmetic inside I(): I(2 * x).")
            case Prefix(operator="+"):
                return self.expand(node.operand, adding)
            case Prefix(operator="-"):
                self.expand(node.operand, not adding)
                return {}
            case Prefix(operator="~") | Chain(operators=("~",)):
                raise node.error("A formula has only one '~'.")
            case Chain(operators=("|",), operands=(Number() | Chain(operands=(Number(), *_)), _)):
                raise misread_bar(node)
            case Chain(operators=("^",)):
                return self._power(node, adding)
            case Chain() if is_formula_operation(node):
                return self._chain(node, adding)
            case Chain() if "%in%" in node.operators:
                raise node.error("Put parentheses round the arithmetic beside %in%.")
        return {frozenset((self.register(node),)): None}

    def _chain(self, node: Chain, adding: bool) -> TermSet:
        left = self.expand(node.operands[0], adding)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.expand(operand, adding != (operator == "-"))
            if operator == "+":
                left.update(right)
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = self._cross(left, right, node)
            elif operator == "%in%":
                left = self._cross(left, {frozenset[int]().union(*right): None}, node)
            elif not left:
                pass  # R makes nothing of `1 * a` and `1 / a`
            elif operator == "*":
                left = left | right | self._cross(left, right, node)
            else:
                left |= self._cross({frozenset[int]().union(*left): None}, right, node)
            self._charge(len(right), len(left), node)
        return left

    def _power(self, node: Chain, adding: bool) -> TermSet:
        base_node, exponent = node.operands
        if not isinstance(exponent, Number) or exponent.value < 2:
            raise exponent.error(
                "In a formula '^' crosses terms, and takes a whole number of at least 2. "
                "For a power of a column write I(x^0.5)."
            )
        terms = base = self.expand(base_node, adding)
        for _ in range(min(int(exponent.value), len(base) + 1) - 1):
            terms = self._cross(base, terms, node)
        return terms

    def _cross(self, left: TermSet, right: TermSet, node: Node) -> TermSet:
        terms: TermSet = {}
        right_size = sum(map(len, right))
        for first in left:
            # A union costs more as terms grow, so long ones count as several steps.
            self._charge(len(right) + (right_size + len(first) * len(right)) // 8, len(terms), node)
            for second in right:
                terms[first | second] = None
        self._charge(0, len(terms), node)
        return terms

    def _charge(self, steps: int, terms: int, node: Node) -> None:
        self._steps += steps
        if terms > MAX_TERMS or self._steps > _MAX_STEPS:
            raise node.error(
                f"This expands to too many terms: the limit is {MAX_TERMS:,} terms, reached in "
                f"{_MAX_STEPS:,} steps. Use a lower power or fewer columns."
            )
