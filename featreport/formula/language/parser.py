"""Tokens to a syntax tree, with R's precedence."""

import math
from functools import lru_cache

from featreport.core.errors import FeatreportError
from featreport.formula.language.specials import INSTRUMENTS
from featreport.formula.language.syntax import (
    BINDING,
    COMPARE,
    CONSTANTS,
    POWER,
    PREFIX_BINDING,
    TILDE,
    Call,
    Chain,
    Constant,
    Group,
    Name,
    Node,
    Number,
    Prefix,
    Span,
    Text,
    children,
)
from featreport.formula.language.tokens import Token, tokenize

MAX_LENGTH = 500_000
MAX_DEPTH = 100
_TOO_DEEP = f"The formula is nested more than {MAX_DEPTH} levels deep."


def parse(source: str, argument: str = "formula") -> Node:
    """The tree of a formula or expression. `argument` names it in errors."""
    if not isinstance(source, str):
        raise FeatreportError(
            f'{argument} must be text, such as "y ~ x + z"; got {type(source).__name__}.'
        )
    if len(source) > MAX_LENGTH:
        raise FeatreportError(
            f"The {argument} has {len(source):,} characters; the limit is {MAX_LENGTH:,}. "
            "Write '.' for all the other columns."
        )
    if not source.strip():
        raise FeatreportError(f"The {argument} is empty.")
    return _parse(source)


@lru_cache(maxsize=256)
def _parse(source: str) -> Node:
    parser = _Parser(source)
    tree = parser.expression(TILDE)
    if parser.next.kind != "end":
        raise parser.unexpected()
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in children(node)]
        if not level:
            return tree
    raise level[0].error(_TOO_DEEP)


class _Parser:
    def __init__(self, source: str) -> None:
        self.source = source
        self.tokens = tokenize(source)
        self.last = self.next = next(self.tokens)
        self.depth = 0

    def advance(self) -> Token:
        self.last, self.next = self.next, next(self.tokens, self.next)
        return self.last

    def at(self, symbol: str) -> bool:
        return self.next.kind == "symbol" and self.next.value == symbol

    def binding(self) -> int:
        return BINDING.get(self.next.value, -1) if self.next.kind == "symbol" else -1

    def since(self, first: Token) -> Span:
        return Span(self.source, first.span.start, self.last.span.end)

    def unexpected(self) -> FeatreportError:
        token = self.next
        if token.kind == "end":
            return token.span.error("The formula ends too soon.")
        if token.kind != "symbol":
            return token.span.error(
                "An operator is missing before this. A name with spaces goes in backticks: `a b`."
            )
        advice = " Write '~' after the response, and '==' to compare." if token.value == "=" else ""
        if token.value == "~" and "|" in self.source[: token.span.start]:
            advice = f" {INSTRUMENTS} For fixed effects, write factor(g) in place of '| g'."
        return token.span.error(f"Unexpected {token.value!r}.{advice}")

    def expression(self, weakest: int) -> Node:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.next.span.error(_TOO_DEEP)
        first = self.next
        node = self.operand()
        while (level := self.binding()) >= weakest:
            operands, operators = [node], list[str]()
            while self.binding() == level:
                if operators and level in (TILDE, COMPARE):
                    raise self.unexpected()
                operators.append(self.advance().value)
                operands.append(self.expression(level if level == POWER else level + 1))
            node = Chain(tuple(operands), tuple(operators), span=self.since(first))
        self.depth -= 1
        return node

    def operand(self) -> Node:
        token = self.next
        if token.kind == "symbol" and token.value in PREFIX_BINDING:
            self.advance()
            operand = self.expression(PREFIX_BINDING[token.value] + 1)
            return Prefix(token.value, operand, span=self.since(token))
        if self.at("("):
            self.advance()
            inner = self.expression(TILDE)
            self.close(token)
            return Group(inner, span=self.since(token))
        if token.kind in ("symbol", "end"):
            raise self.unexpected()
        self.advance()
        if token.kind == "number":
            return _number(token)
        if token.kind == "text":
            return Text(token.value, span=token.span)
        if token.kind == "name" and token.value in CONSTANTS:
            return Constant(token.value, span=token.span)
        if token.kind == "name" and self.at("("):
            return self.call(token)
        return _name(token.value, token.span)

    def call(self, function: Token) -> Node:
        opening = self.advance()
        arguments: list[Node] = []
        keywords: list[str | None] = []
        while not self.at(")") and self.next.kind != "end":
            if arguments:
                if not self.at(","):
                    raise self.unexpected()
                self.advance()
            argument, keyword = self.argument(), None
            if self.at("=") and isinstance(argument, Name | Text):
                text = argument.name if isinstance(argument, Name) else argument.value
                keyword = _name(text, self.advance().span).name
                argument = self.argument()
            arguments.append(argument)
            keywords.append(keyword)
        self.close(opening)
        span = self.since(function)
        match function.value, arguments:
            case "Q", [Text(value=name)]:  # patsy's way to quote a name
                return _name(name, span)
        return Call(function.value, tuple(arguments), tuple(keywords), span=span)

    def argument(self) -> Node:
        is_empty = self.at(",") or self.at(")")
        return Constant("", span=self.next.span) if is_empty else self.expression(TILDE)

    def close(self, opening: Token) -> None:
        if self.next.kind == "end":
            raise opening.span.error("This parenthesis is never closed.")
        if not self.at(")"):
            raise self.unexpected()
        self.advance()


def _name(text: str, span: Span) -> Name:
    if not text:
        raise span.error("A name cannot be empty.")
    return Name(text, span=span)


def _number(token: Token) -> Node:
    digits = token.value.removesuffix("L")
    value = float(int(digits, 16)) if digits[:2] in ("0x", "0X") else float(digits)
    if math.isinf(value):
        return Constant("Inf", span=token.span)
    if digits.isdecimal() and 1e15 <= value < 1e40:  # an ID, which a float would round
        return Number(int(digits.lstrip("0")), span=token.span)
    integer = token.value.endswith("L") and value.is_integer() and value < 2**31
    return Number(value, integer, span=token.span)
