"""Our fit of R's call. Its text goes through our parser, and is never run."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from featreport.core.errors import FeatreportError
from featreport.formula.columns import Columns
from featreport.formula.design.arguments import subset_rows
from featreport.formula.evaluation import Evaluator
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.parser import parse
from featreport.formula.language.syntax import (
    Call,
    Chain,
    Group,
    Name,
    Node,
    map_children,
    names_in,
)
from featreport.models.fit import Fit
from featreport.models.fitting import glm, lm
from featreport.rcheck.printed.names import plain
from featreport.rcheck.printed.reading.calls import (
    NAME,
    RCall,
    split_outside_brackets,
    unquoted,
    without_frames,
)

_FAMILIES = {"glm": "gaussian", "glm.nb": "negbin", "multinom": "multinomial"}
_MOST_DEFINITIONS = 30
_LEARNS = re.compile(r"\b(?:poly|ns|bs|scale|cut|mean|median|sd|quantile|rank)\(")
_COMPLETE = re.compile(rf"na\.omit\((?:{NAME})\)|({NAME})\[complete\.cases\(\1\), *\]")
_INDEXED = re.compile(rf"(?:{NAME})\[(.*)\]")


def fit_call(call: RCall, data: Columns, given: dict[str, Any]) -> Fit:
    """`given` are the user's arguments, which win over R's."""
    if call.formula is None:
        held = call.arguments.get("formula", "a variable")
        raise FeatreportError(f"R's call does not show its formula, which was in {held}.")
    arguments = arguments_of(call, data)
    if "family" in given:
        arguments.pop("link", None)
    arguments |= given
    vcov, cluster, lag = (arguments.pop(name, None) for name in ("vcov", "cluster", "lag"))
    function: Callable[..., Fit] = glm if arguments.keys() & {"family", "link", "event"} else lm
    formula = on_our_columns(call.formula, data, call.made)
    if "subset" not in given and (rows := filtered_first(call, data)):
        test = parse(rows)
        own = call.arguments.get("subset")
        arguments["subset"] = own and on_our_columns(without_frames(own), data, call.made)
        data = Columns(data.table.iloc[subset_rows(test, Evaluator(data, {}, {}))[0]])
    fit = function(formula, data, **arguments)
    is_robust = vcov or cluster or lag is not None
    return fit.with_vcov(vcov, cluster=cluster, lag=lag) if is_robust else fit


def filtered_first(call: RCall, data: Columns) -> str | None:
    """The condition in `data=`, where `subset=` will not do: knots and centres ignore a subset."""
    rows = _rows_of(call, data)
    if not (rows and _LEARNS.search(on_our_columns(call.formula or "", data, call.made))):
        return None
    return on_our_columns(without_frames(rows), data, call.made)


def arguments_of(call: RCall, data: Columns) -> dict[str, Any]:
    """The arguments of `lm` or `glm` that do what R's do."""
    given = call.arguments
    if control := RCall.read(given.get("control", "")):
        given = given | dict(control.named)
    arguments: dict[str, Any] = {}
    if call.function in _FAMILIES:
        arguments["family"] = _family(given.get("family", _FAMILIES[call.function]))
    if unquoted(given.get("link", "log")) != "log":  # glm.nb's
        arguments["link"] = unquoted(given["link"])
    rows = [text for text in (given.get("subset"), _rows_of(call, data)) if text]
    expressions = {
        "subset": " & ".join(f"({text})" for text in rows) if len(rows) > 1 else "".join(rows),
        "weights": given.get("weights"),
        "offset": given.get("offset"),
    }
    for name, text in expressions.items():
        if text and text != "NULL":
            arguments[name] = on_our_columns(without_frames(text), data, call.made)
    if contrasts := RCall.read(given.get("contrasts", "")):
        arguments["contrasts"] = {
            name: unquoted(spec).partition("(")[0] for name, spec in contrasts.named.items()
        }
    try:
        if call.function == "glm":
            settings = {"epsilon": float, "maxit": lambda text: int(float(text.rstrip("L")))}
            arguments |= {key: read(given[key]) for key, read in settings.items() if key in given}
            if (start := RCall.read(given.get("start", ""))) and start.function == "c":
                arguments["start"] = list(map(float, start.unnamed))
        elif "tol" in given:
            arguments["tol"] = float(given["tol"])
    except ValueError, OverflowError:
        pass  # a setting held in one of the script's variables; the default may do as well
    return arguments


def _family(text: str) -> str:
    return re.sub(r"^\w+::", "", unquoted(text))


def _rows_of(call: RCall, data: Columns) -> str | None:
    """The rows that `data=` picks, unless it does so by a variable of the script's."""
    if _COMPLETE.fullmatch(written := call.arguments.get("data", "")):
        return f"complete.cases({', '.join(quote_name(name) for name in data.names if name)})"
    text = _condition(written)
    try:
        names = names_in(parse(on_our_columns(without_frames(text or ""), data, call.made)))
    except FeatreportError:
        return None
    return text if all(name in data for name in names) else None


def _condition(data: str) -> str | None:
    """The condition in `subset(d, x > 1)`, `filter(d, x > 1)` or `d[d$x > 1, ]`."""
    if (call := RCall.read(data)) and call.function in ("subset", "filter"):
        tests = call.unnamed[1:] if call.function == "filter" else call.unnamed[1:2]
        return " & ".join(tests) or call.named.get("subset")
    if indexed := _INDEXED.fullmatch(data):
        rows, *columns = split_outside_brackets(indexed[1], ",")
        return rows if columns else None
    return None


def on_our_columns(text: str, data: Columns, made: Sequence[tuple[str, str]] = ()) -> str:
    """With the names that `read.csv` changed as the file has them.

    A column that the data lacks is written out as the script `made` it. One that the data has is
    left alone, since whether it is as R had it is the very question.
    """
    changed = {plain(quote_name(name)): name for name in data.names}
    budget = iter(range(_MOST_DEFINITIONS))

    def restored(node: Node, before: int, is_variable: bool) -> Node:
        if not isinstance(node, Name) or node.name in data:
            stays = is_variable and not isinstance(node, Call)
            return map_children(node, lambda child: restored(child, before, stays))
        places = [place for place in range(before) if made[place][0] == node.name]
        if node.name in changed or not places or next(budget, None) is None:
            return Name(changed.get(node.name, node.name))
        try:
            value = restored(parse(made[places[-1]][1]), places[-1], False)
        except FeatreportError:
            return node
        if isinstance(value, Name | Call):
            return value
        return Call("I", (value,), (None,)) if is_variable else Group(value)

    try:
        tree = parse(text)
    except FeatreportError:
        return text  # the fit will say what is wrong with it
    is_formula = isinstance(tree, Chain) and tree.operators == ("~",)
    return deparse(restored(tree, len(made), is_formula), exact=True)
