"""A file of R's output as its models, each with what was printed of it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from featreport.rcheck.printed.reading import tables
from featreport.rcheck.printed.reading.calls import (
    NAME,
    SIGNATURES,
    RCall,
    columns_made,
    without_frames,
)
from featreport.rcheck.printed.reading.csv_tables import read_csv
from featreport.rcheck.printed.reading.fits import read_fit
from featreport.rcheck.printed.reading.grids import Cursor
from featreport.rcheck.printed.reading.outputs import NUMBER, Figure, Output, Printout, RModel
from featreport.rcheck.printed.reading.transcript import Line, exchanges

_READERS: tuple[Callable[[Cursor], list[Output]], ...] = (
    lambda cursor: [fit] if (fit := read_fit(cursor)) else [],
    tables.read_tests,
    tables.read_aov_summary,
    tables.read_likelihood_ratios,
    tables.read_coefficient_table,
    tables.read_intervals,
    tables.read_criteria,
    tables.read_estimates,
    tables.read_tidy,
)
# The functions whose call, if the file echoes it, names the model behind each kind of output.
_COMMANDS = {
    "confint": ("confint", "confint.default", "coefci"),
    "coef": ("coef", "coefficients"),
    "coefficients": ("summary", "coeftest"),
    "summary.aov": ("summary",),
    "drop1": ("drop1", "dropterm"),
    "add1": ("add1", "addterm"),
}
# Those that leave a table's figures recognisable.
_WRAPPERS = (
    *("print", "exp", "round", "signif", "cbind", "kable", "as.data.frame"),
    *("suppressMessages", "suppressWarnings"),
)
_SCALARS = ("AIC", "BIC", "deviance", "nobs")
_ASSIGNMENT = re.compile(rf"\(?\s*({NAME})\s*(?:<<?-|=(?!=))\s*(.*)", re.DOTALL)
_ASSIGNS = re.compile(r"[^(]*(?:<-|=)")
_PICKS_ROWS = re.compile(r"\]$|\b(?:head|tail|filter|slice)\(")
_VERSION = re.compile(r"R version (\d+\.\d+\.\d+)")
_HAS_FIGURE = re.compile(r"(?<![\w.])\d+\.\d+(?![.\d])|^\[1\] +-?\d")
_OTHER_HEADING = r"Fixed [Ee]ffects.*|Parameters:|.* model:|.*[Cc]oefficients.*|Error: \S+"
_CHATTER = re.compile(r"(?:initial|final|iter +\d+) +value|Signif\. codes|Platform:")


def read_printout(text: str, name: str) -> Printout:
    if table := read_csv(text, name):
        models = tuple(RModel(outputs=[output]) for output in table[0])
        return Printout(name, models, (), tuple(table[1]))
    workspace, unread = _Workspace(), list[str]()
    for exchange in exchanges(text):
        outputs, left = _read_outputs(exchange.output)
        commands = workspace.run(exchange.statements)
        scalars, left = _read_scalars(left, commands)
        picks = any(_PICKS_ROWS.search(s) and not _ASSIGNS.match(s) for s in exchange.statements)
        for output in sorted(outputs + scalars, key=lambda output: output.line):
            is_cut = picks and not output.call
            workspace.add(replace(output, is_partial=True) if is_cut else output, commands)
        if "proc.time()" not in exchange.statements:
            unread += _stretches(left)
    version = _VERSION.search(text)
    models, loose = workspace.sorted_out()
    return Printout(name, models, loose, tuple(unread), version[1] if version else "")


def _read_outputs(lines: Sequence[Line]) -> tuple[list[Output], list[Line]]:
    """The outputs, and the lines that are part of none."""
    outputs, left, place = list[Output](), list[Line](), 0
    while place < len(lines):
        for read in _READERS if lines[place].text else ():
            if found := read(cursor := Cursor(lines, place)):
                outputs += map(_with_rounded_zeros, found)
                place = cursor.place
                break
        else:
            # The tables in the summary of another kind of model would pass for bare ones.
            end = _end_of_other_model(lines, place)
            left += lines[place:end]
            place = end
    return outputs, left


def _with_rounded_zeros(output: Output) -> Output:
    """After `round`, `0e+00` stands for anything below the finest digit of its column."""

    def stated(figure: Figure) -> Figure:
        if figure.value or not figure.is_scientific:
            return figure
        units = (other.unit for other in output.columns[figure.column] if other.unit)
        return replace(figure, stated_unit=min(units, default=0.0))

    return replace(output, figures=tuple(map(stated, output.figures)))


def _end_of_other_model(lines: Sequence[Line], place: int) -> int:
    if re.fullmatch(_OTHER_HEADING, lines[place].text):
        while place < len(lines) and lines[place].text:
            place += 1
        return place
    return place + 1


def _stretches(lines: Sequence[Line]) -> Iterator[str]:
    """A phrase for each run of lines with figures in it."""
    runs: list[list[Line]] = []
    for line in lines:
        if not runs or line.number > runs[-1][-1].number + 1:
            runs.append([])
        runs[-1].append(line)
    for run in runs:
        shown = [line for line in run if line.text and not _CHATTER.match(line.text)]
        if figures := [line for line in shown if _HAS_FIGURE.search(line.text)]:
            above = [line for line in shown if line.number == figures[0].number - 1]
            first, last = (above or figures)[0], figures[-1]
            span = f"line {last.number}" if first is last else f"lines {first.number}-{last.number}"
            words = " ".join(first.text.split())
            yield f'{span} ("{words[:30]}{"..." if len(words) > 30 else ""}")'


# An echoed call, and the model that its first argument stood for at the time.
type _Command = tuple[RCall, RModel | None]


def _read_scalars(lines: list[Line], commands: list[_Command]) -> tuple[list[Output], list[Line]]:
    """A bare number has a meaning only if the commands before it account for every one."""
    asked = [
        call
        for call, _ in commands
        if call.function in _SCALARS and len(call.unnamed) == 1 and not call.named
    ]
    bare = [line for line in lines if line.text.startswith("[1] ")]
    if len(asked) != len(bare) or not all(re.fullmatch(NUMBER, b.text[4:]) for b in bare):
        return [], lines
    outputs = [
        Output(call.function, (Figure(call.function, "", text[4:], number),), number)
        for call, (number, text) in zip(asked, bare, strict=True)
    ]
    return outputs, [line for line in lines if not line.text.startswith("[1] ")]


class _Workspace:
    """Follows which model each of the script's names stands for."""

    def __init__(self) -> None:
        self.models: list[RModel] = []
        self.loose: list[Output] = []
        self._named: dict[str, RModel] = {}
        self._formulas: dict[str, str] = {}
        self._made: list[tuple[str, str]] = []

    def run(self, statements: Sequence[str]) -> list[_Command]:
        """Note the assignments, and return the commands that print."""
        commands: list[_Command] = []
        for statement in statements:
            self._made += columns_made(statement)
            if assigned := _ASSIGNMENT.fullmatch(statement):
                name, value = assigned.groups()
                self._formulas[name] = value
                self._made.append((name, without_frames(value)))
                self._named[name] = RModel(name, self._fitting(value))
            elif call := _unwrapped(statement):
                commands.append((call, self._subject(call)))
        return commands

    def _fitting(self, text: str) -> RCall | None:
        call = RCall.read(text)
        is_fit = call and call.function in SIGNATURES
        return call.resolved(self._formulas, self._made) if call and is_fit else None

    def _subject(self, call: RCall) -> RModel | None:
        first = call.unnamed[0] if call.unnamed else ""
        if re.fullmatch(NAME, first):
            return self._named.setdefault(first, RModel(first))
        return RModel(None, fitting) if (fitting := self._fitting(first)) else None

    def add(self, output: Output, commands: list[_Command]) -> None:
        if not output.figures:
            return
        model = self._named.get(output.subject or "")
        functions = _COMMANDS.get(output.kind, (output.kind,))
        for place, (command, subject) in enumerate(commands if not output.subject else ()):
            is_table = command.function in _SCALARS and len(command.unnamed) > 1
            if command.function in functions and not is_table:
                output, model = replace(output, command=command), subject
                del commands[place]
                break
        if output.call:
            output = replace(output, call=output.call.resolved(self._formulas, self._made))
            model = self._with_call(output, model)
        if model is None or len(output.formulas) > 1:
            self.loose.append(output)
            return
        if not model.outputs:
            self.models.append(model)
        model.outputs.append(output)

    def sorted_out(self) -> tuple[tuple[RModel, ...], tuple[Output, ...]]:
        """The models, and the loose outputs. A name with only an AIC says nothing of its model."""
        models, loose = [], list(self.loose)
        for model in self.models:
            if model.call or any(output.rows for output in model.outputs):
                models.append(model)
            else:
                loose += [replace(output, subject=model.name) for output in model.outputs]
        return tuple(models), tuple(sorted(loose, key=lambda output: output.line))

    def _with_call(self, output: Output, named: RModel | None) -> RModel:
        """The model that printed this. A loop may print one call for many models."""
        assert output.call
        same = (m for m in reversed(self.models) if m.call and m.call.text == output.call.text)
        model = named or next(same, RModel())
        if any(earlier.call and _conflict(earlier, output) for earlier in model.outputs):
            model = RModel()
        model.call = output.call
        return model


def _conflict(first: Output, second: Output) -> bool:
    assert first.call and second.call
    texts = ([figure.text for figure in output.figures] for output in (first, second))
    is_repeat = first.kind == second.kind
    return first.call.text != second.call.text or (is_repeat and next(texts) != next(texts))


def _unwrapped(statement: str) -> RCall | None:
    """The call that makes the figures: `confint(m)` in `round(exp(confint(m)), 2)`."""
    statement = statement.removesuffix("$coefficients").removesuffix("$coef")
    call = RCall.read(statement if not re.fullmatch(NAME, statement) else f"print({statement})")
    for _ in _WRAPPERS:
        if call is None or call.function not in (*_WRAPPERS, "coef"):
            break
        inner = [found for found in map(RCall.read, call.unnamed) if found]
        # These change a bare number beyond recognition, and a fit is printed as it is.
        if not inner or inner[-1].function in SIGNATURES:
            break
        if inner[-1].function in _SCALARS and call.function == "exp":
            break
        call = inner[-1]
    return call
