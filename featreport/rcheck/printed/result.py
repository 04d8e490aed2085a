"""The result of a check against what R printed."""

from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any, Literal, Self

from featreport.core.errors import counted, spoken
from featreport.core.tables import Table
from featreport.rcheck.result import RCheck

_MOST_PRINTED_ROWS = 8
_MOST_LISTED = 8


# Whether a refit agrees with R, and if so whether R printed enough to rule out luck.
type Outcome = Literal["confirmed", "possible", "unknown"]
_HEADINGS = {
    "confirmed": "Why {} differs:",
    "possible": "Why {} may differ (R printed too few figures to be sure):",
    "unknown": "No refit of {} agrees with R. What can be seen:",
}


@dataclass(frozen=True)
class Cause:
    """Why a fit differs from R's, and what mends it."""

    model: str
    reasons: tuple[str, ...]
    outcome: Outcome
    code: str = ""  # the Python for a refit that agrees
    command: str = ""  # and its arguments on the command line, where there are such

    @property
    def is_confirmed(self) -> bool:
        return self.outcome == "confirmed"

    def text(self, shell: str = "") -> str:
        """`shell` is the user's command, without the model."""
        lines = [_HEADINGS[self.outcome].format(self.model)]
        lines += [_filled(f"- {reason}") for reason in self.reasons]
        if self.code:
            lines += ["Refitted like this, every figure agrees:", *_indented(self.code)]
        if self.command and shell:
            lines += ["On the command line:", *_indented(f"{shell} {self.command}")]
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text()


def _filled(text: str, indent: str = "  ") -> str:
    return fill(text, 100, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False)


def _indented(text: str) -> list[str]:
    return [f"    {line}" for line in text.splitlines()]


@dataclass(frozen=True, eq=False, repr=False)
class PrintedCheck(RCheck):
    """A check against R's own output. Its table also has `output`, `printed` and `line`."""

    source: str = ""
    compared: tuple[str, ...] = ()  # for each fit, the outputs that it was set beside
    unread: tuple[str, ...] = ()  # the stretches with figures that were not understood
    notes: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    other_models: int = 0  # how many of R's were not checked
    unsettled: int = 0  # the figures whose last digits R's iteration leaves open
    is_capped: bool = False  # whether R printed more digits than the tolerance asks for
    shell: str = ""  # the command that asked for the check, without its models

    @property
    def left_out(self) -> tuple[str, ...]:
        """A phrase for each part that was not compared, or not understood."""
        return self.unchecked + self.unread

    def of_model(self, model: str) -> Self:
        causes = tuple(cause for cause in self.causes if cause.model == model)
        compared = tuple(each for each in self.compared if each.startswith(f"{model} with R's"))
        part = super().of_model(model)
        return replace(part, causes=causes, compared=compared, unread=(), other_models=0)

    @property
    def verdict(self) -> str:
        """What was found, and how much was left out."""
        total, wrong = len(self._table), int((~self._table["ok"]).sum())
        source = f"what {f'R {self.r_version}'.strip()} printed in {self.source}"
        if wrong:
            verb = "differs" if wrong == 1 else "differ"
            verdict = f"Of {counted(total, 'figure')}, {wrong:,} {verb} from {source}."
        else:
            subject = "The one figure compared agrees"
            subject = f"All {total:,} figures compared agree" if total > 1 else subject
            verdict = f"{subject} with {source}, to the digits printed"
            if self.is_capped:
                verdict += f" or a relative {self.tolerance:g}"
            if self.unsettled:
                verdict += (
                    f", but for the last digits of {self.unsettled:,}, which R's iteration stops "
                    "short of settling"
                )
            verdict += "."
        if count := self.other_models:
            verdict += f" {counted(count, 'other model')} there {_was(count)} not checked."
        if count := len(self.left_out) - self.other_models:
            verdict += f" {counted(count, 'part')} {_was(count)} left out."
        return verdict

    @property
    def gist(self) -> str:
        """The verdict, and the causes of a failure where those are known."""
        sure = (reason for cause in self.causes if cause.is_confirmed for reason in cause.reasons)
        return " ".join([self.verdict, *sure])

    @property
    def coverage(self) -> tuple[str, ...]:
        """Sentences on what was compared, and what was not."""
        lists = (("Not checked", self.unchecked), ("Not understood", self.unread))
        return (
            *(f"Compared {each}." for each in self.compared),
            *self.notes,
            *(f"{title}: {spoken(items, _MOST_LISTED)}." for title, items in lists if items),
        )

    def __str__(self) -> str:
        causes = (cause.text(self.shell) for cause in self.causes)
        coverage = "\n".join(map(_filled, self.coverage))
        parts = [_filled(self.verdict, ""), *causes, self._differences(), coverage]
        return "\n\n".join(filter(None, parts))

    def _differences(self) -> str:
        wrong = self._table[~self._table["ok"]]
        if wrong.empty:
            return ""
        models = wrong["model"].nunique()
        columns = wrong["quantity"].str.partition(": ")[0]
        telling = (columns != "estimate").astype(int) + (columns == "residual")
        ranked = wrong.loc[telling.sort_values(kind="stable").index]
        shown = ranked.groupby("model").head(max(3, _MOST_PRINTED_ROWS // models)).sort_index()
        rows = [
            (str(line) if printed else "", quantity, printed or "none", _like(ours, printed))
            for line, quantity, printed, ours in shown[
                ["line", "quantity", "printed", "ours"]
            ].values
        ]
        table = Table(("Line", "Figure", "R", "Ours"), tuple(rows), (True, False, True, True))
        hidden = len(wrong) - len(shown)
        return f"{table}\n... and {hidden:,} more" if hidden else str(table)

    def _record(self) -> dict[str, Any]:
        return super()._record() | {
            "source": self.source,
            "compared": self.compared,
            "unread": self.unread,
            "notes": self.notes,
            "causes": [vars(cause) for cause in self.causes],
        }


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _like(value: float, printed: str) -> str:
    """With a digit or two more than R shows."""
    digits = len(printed.partition("e")[0].replace(".", "").lstrip("<- 0"))
    return "none" if value != value else f"{value:.{min(max(digits + 1, 5), 15)}g}"
