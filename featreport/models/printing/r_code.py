"""The R call that refits a model, built from our syntax trees."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from featreport.core.arrays import Ints
from featreport.core.errors import FeatreportError
from featreport.formula.contrasts import Contrast
from featreport.formula.design.frame import ModelFrame, evaluate_frame
from featreport.formula.evaluation import FALLBACKS, Evaluator
from featreport.formula.functions.arithmetic import NUMPY_NAMES
from featreport.formula.language.deparse import deparse, quote_name
from featreport.formula.language.parser import parse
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
    joined,
    map_children,
    walk,
)
from featreport.formula.scanned.frame import ScannedFrame
from featreport.formula.values import Factor, Logical, Value, is_missing, take_rows
from featreport.models.kinds.events import Event
from featreport.models.printing.r_data import loading_lines
lazy from featreport.models.fit import Fit

_R_NAMES = {f"np.{theirs}": ours for theirs, ours in NUMPY_NAMES.items()}


def call(function: str, /, *arguments: Node, **named: Node | None) -> Call:
    given = {name: node for name, node in named.items() if node is not None}
    return Call(function, (*arguments, *given.values()), (None,) * len(arguments) + tuple(given))


def vector(values: Iterable[float]) -> Call:
    return call("c", *(Number(float(value)) for value in values))


def row_numbers(rows: Ints) -> Call:
    """R's numbers for these positions, with runs written as ranges."""
    runs = np.split(rows + 1.0, np.flatnonzero(np.diff(rows) != 1) + 1)
    ends = (dict.fromkeys((float(run[0]), float(run[-1]))) for run in runs)
    return call("c", *(joined(":", list(map(Number, each))) for each in ends))


class Translation:
    """Turns a frame's trees into R's own language.

    patsy's habits become R's. What R cannot compute, namely arrays and the caller's functions,
    becomes a further column of the data, listed in `extra_columns`. With `pinned`, the rows are
    listed, so that they stay the same when R changes the formula.
    """

    def __init__(self, frame: ModelFrame, pinned: bool = False) -> None:
        self.frame, self.pinned = frame, pinned
        self.extra_columns: dict[str, Value] = {}
        self._evaluator = Evaluator(frame.sample.data, frame.options.functions, frame.state)

    def __call__(self, node: Node) -> Node:
        if isinstance(node, Name) and node.name not in self.frame.data:
            return node if node.name == "pi" else FALLBACKS.get(node.name, node)
        if not isinstance(node, Call):
            return map_children(node, self)
        if node.function in self.frame.options.functions:
            return self._column(deparse(node), self._evaluator.evaluate(node))
        if node.function == "C":
            return self._with_contrast(node)
        translated = map_children(node, self)
        assert isinstance(translated, Call)
        if node.function == "relevel" and node.keywords[0] in (None, "x"):
            factor = self._as_factor(node.arguments[0])
            return replace(translated, arguments=(factor, *translated.arguments[1:]))
        return replace(translated, function=_R_NAMES.get(node.function, node.function))

    def label(self, label: str) -> str:
        """R's label for one of the frame's variables."""
        return deparse(self(self.frame.terms.variables[label]))

    def formula(self, as_written: bool = False, as_factor: bool = True) -> Node:
        terms = self.frame.terms
        right = (
            terms.written.operands[1]
            if as_written and isinstance(terms.written, Chain)
            else terms.right
        )
        is_text = isinstance(self.frame.response, Factor) and self.frame.response.is_text
        left = self._as_factor(terms.left) if is_text and as_factor else self(terms.left)
        return Chain((left, self(right)), ("~",))

    def arguments(self) -> dict[str, Node | None]:
        options = self.frame.options
        # A column may bring contrasts of its own, which the data as R gets it could lack.
        stored = {
            label: value.contrast
            for label, value in self.frame.values.items()
            if isinstance(value, Factor) and value.contrast
            if not label.startswith("C(")
        }
        contrasts = {
            label: contrast
            for label, contrast in {**stored, **options.contrasts}.items()
            if label in self.frame.terms.predictors
        }
        listed = Call(
            "list",
            tuple(map(_contrast, contrasts.values())),
            tuple(self._frame_name(label) for label in contrasts),
        )
        return {
            "subset": self._subset(),
            "weights": self._row_argument("weights"),
            "offset": self._row_argument("offset"),
            "contrasts": listed if contrasts else None,
        }

    def _frame_name(self, label: str) -> str:
        node = self(self.frame.terms.variables[label])
        return node.name if isinstance(node, Name) else deparse(node)

    def _column(self, name: str, value: Value) -> Name:
        self.extra_columns[name] = value
        return Name(name)

    def _row_argument(self, name: str) -> Node | None:
        given = getattr(self.frame.options, name)
        if given is None:
            return None
        return self(given) if isinstance(given, Node) else self._column(f".{name}", given)

    def _as_factor(self, node: Node) -> Node:
        value = self._evaluator.evaluate(node)
        return (
            self(node)
            if isinstance(value, Factor) and not value.is_text
            else call("factor", self(node))
        )

    def _with_contrast(self, node: Call) -> Node:
        factor, contrast = self._as_factor(node.arguments[0]), self.frame.state.get(node)
        if contrast is None:
            return call("C", factor)
        if contrast.kind == "matrix":  # which only R's own spellings give
            return replace(node, arguments=(factor, *map(self, node.arguments[1:])))
        base = Number(contrast.base + 1.0) if contrast.base else None
        return call("C", factor, Name(f"contr.{contrast.kind}"), base=base)

    def _expression(self, label: str) -> Node | None:
        """The tree of a cause of dropped rows, if it is an expression on this data."""
        try:
            self._evaluator.variable(node := parse(label))
        except FeatreportError:
            return None
        return node

    def _rule(self, frame: ScannedFrame) -> Node | None:
        own = {*frame.terms.variables, "(weights)", "(offset)"}
        others = [self(frame.rule.needed[label]) for label in sorted(frame.gappy - own)]
        tests = [self(frame.rule.subset)] if frame.rule.subset else []
        tests += [call("complete.cases", *others)] if others else []
        return joined("&", tests) if tests else None

    def _subset(self) -> Node | None:
        """The user's subset, narrowed to the rows shared with other models where that is fewer."""
        frame = self.frame
        if self.pinned:
            return row_numbers(frame.rows)
        if isinstance(frame, ScannedFrame):
            return self._rule(frame)
        own = evaluate_frame(frame.terms, frame.data, frame.options).rows
        given = self._row_argument("subset")
        if np.array_equal(own, frame.rows):
            return given
        gaps = [
            Name(name) if name in frame.data else self._expression(name)
            for name in frame.dropped.by_variable
        ]
        tests = [node for node in gaps if node is not None]
        for node in tests:
            if isinstance(node, Name) and node.name in frame.data:
                own = own[~frame.data.gaps(node.name)[own]]
            else:
                own = own[~is_missing(take_rows(self._evaluator.variable(node), own))]
        chosen = frame.options.subset
        is_test = not isinstance(chosen, Node) or isinstance(
            self._evaluator.evaluate(chosen), Logical
        )
        if is_test and np.array_equal(own, frame.rows):
            return joined("&", [*filter(None, [given]), call("complete.cases", *map(self, tests))])
        return row_numbers(frame.rows)


def _contrast(contrast: Contrast) -> Node:
    if contrast.kind != "matrix":
        return Text(f"contr.{contrast.kind}")
    columns = tuple(map(vector, zip(*contrast.rows, strict=True)))
    return Call("cbind", columns, contrast.names or (None,) * len(columns))


def with_event(formula: Node, event: Event | None) -> Node:
    """The formula with a response whose event R would take to be the same."""
    if event is None or event.is_usual or not isinstance(formula, Chain):
        return formula
    left, right = formula.operands
    value = Number(float(event.label)) if event.is_number else Text(event.label)
    test = joined("==", [left if isinstance(left, Name | Call) else Group(left), value])
    return replace(formula, operands=(call("I", test), right))


def model_call(fit: Fit, translation: Translation, as_written: bool = False) -> Call:
    event = fit.response.event
    formula = with_event(translation.formula(as_written, not event or event.is_usual), event)
    first, last = fit.kind.r_arguments()
    start = None if fit.start is None else vector(fit.start)
    arguments = {**first, "data": Name("data"), **translation.arguments(), "start": start, **last}
    if as_written and (action := fit.frame.options.na_action) != "omit":
        arguments["na.action"] = Name(f"na.{action}")
    if fit.covariance.recipe and fit.nobs < len(fit.frame) and not fit.frame.is_scanned:
        # sandwich counts rows of zero weight in some places and not in others.
        arguments["subset"] = row_numbers(fit.frame.rows[fit.influence.rows])
    if not fit.kind.takes_offset and (offset := arguments.pop("offset")):
        assert isinstance(formula, Chain)
        left, right = formula.operands
        formula = replace(formula, operands=(left, joined("+", [right, call("offset", offset)])))
    return call(fit.kind.function, formula, **arguments)


def covariance_call(fit: Fit, model: Node) -> Call | None:
    """The call of the sandwich package that gives the fit's covariance, for R's fit `model`."""
    if (chosen := fit.covariance.recipe) is None:
        return None
    if chosen.cluster:
        cluster: Node = Prefix("~", joined("+", [Name(name) for name in chosen.cluster]))
        if chosen.unused_levels(fit):
            rows = call("expand.model.frame", model, cluster, **{"na.expand": Constant("TRUE")})
            cluster = call("droplevels", call("model.frame", cluster, rows))
        return call("sandwich::vcovCL", model, cluster=cluster, type=Text(chosen.type))
    if chosen.type != "NeweyWest":
        return call("sandwich::vcovHC", model, type=Text(chosen.type))
    order = None
    if chosen.order_by:
        order = call(
            ".subset",  # `[`, under a name that can be written as a call
            call("getElement", Name("data"), Text(chosen.order_by)),
            row_numbers(fit.frame.rows[fit.influence.rows]),
        )
    return call(
        "sandwich::NeweyWest",
        model,
        lag=None if chosen.lag is None else Number(float(chosen.lag)),
        prewhite=Constant(str(chosen.prewhite).upper()),
        adjust=Constant(str(chosen.adjust).upper()),
        **{"order.by": order},
    )


def r_script(fits: Mapping[str, Fit]) -> str:
    """R code that loads the first model's table, and refits them all."""
    translations = [Translation(fit.frame) for fit in fits.values()]
    calls = [
        model_call(fit, translation, as_written=True)
        for fit, translation in zip(fits.values(), translations, strict=True)
    ]
    tables = list(dict.fromkeys(fit.frame.data for fit in fits.values()))
    lines = list(loading_lines([fit.frame for fit in fits.values()]))
    if any(not other.is_same_table(tables[0]) for other in tables[1:]):
        lines.append("# Some of these models were fitted to another table. Give each its own.")
    if extras := dict.fromkeys(name for each in translations for name in each.extra_columns):
        names = ", ".join(map(quote_name, extras))
        lines.append(f"# It also needs these columns, which came from Python: {names}")
    functions = {node.function for tree in calls for node in walk(tree) if isinstance(node, Call)}
    packages = dict.fromkeys(fit.kind.package for fit in fits.values())
    lines += [f"library({package})" for package in packages if package]
    if functions & {"ns", "bs"}:
        lines.append("library(splines)")
    entries = (
        f"  {quote_name(name or 'fit')} = {deparse(tree, exact=True)}"
        for name, tree in zip(fits, calls, strict=True)
    )
    lines += ["fits <- list(", ",\n".join(entries), ")", "lapply(fits, summary)"]
    for number, fit in enumerate(fits.values(), 1):
        if covariance := covariance_call(fit, Name("fit")):
            lines += [f"fit <- fits[[{number}]]", f"lmtest::coeftest(fit, {deparse(covariance)})"]
    return "\n".join(lines)
