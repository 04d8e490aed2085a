"""The result of a check against what R printed."""

from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any, Self

from featreport.core.errors import counted, spoken
from featreport.core.tables import Table
from featreport.rcheck.result import RCheck

_MOST_PRINTED_ROWS = 12
_MOST_LISTED = 8


@dataclass(frozen=True)
class Cause:
    """Why a fit differs from R's, and what mends it."""

    model: str
    reasons: tuple[str, ...]
    is_confirmed: bool = False  # whether a refit with the change agrees in every figure
    code: str = ""  # the Python that makes that refit
    command: str = ""  # and its arguments on the command line, where there are such

    def __str__(self) -> str:
        lines = [
            fill(reason, 100, initial_indent="- ", subsequent_indent="  ")
            for reason in self.reasons
        ]
        if self.code:
            outcome = "every figure agrees" if self.is_confirmed else "some figures still differ"
            lines += [f"Refitted like this, {outcome}:", *_indented(self.code)]
        if self.command:
            lines += ["On the command line:", *_indented(self.command)]
        return "\n".join([f"Why {self.model} differs:", *lines])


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

    @property
    def left_out(self) -> tuple[str, ...]:
        """A phrase for each part that was not compared, or not understood."""
        return self.unchecked + self.unread

    def of_model(self, model: str) -> Self:
        causes = tuple(cause for cause in self.causes if cause.model == model)
        compared = tuple(each for each in self.compared if each.startswith(f"{model} with R's"))
        return replace(super().of_model(model), causes=causes, compared=compared, unread=())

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
            if self.widened:
                verdict += (
                    f", or for {len(self.widened):,} of them to a relative {max(self.widened):.2g}"
                    ", since R's iteration stops short of that precision"
                )
            verdict += "."
        if left := len(self.left_out):
            verdict += f" {counted(left, 'part')} of it {'was' if left == 1 else 'were'} left out."
        return verdict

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
        coverage = "\n".join(fill(text, 100, subsequent_indent="  ") for text in self.coverage)
        parts = [fill(self.verdict, 100), *map(str, self.causes), self._differences(), coverage]
        return "\n\n".join(filter(None, parts))

    def _differences(self) -> str:
        wrong = self._table[~self._table["ok"]]
        if wrong.empty:
            return ""
        models = wrong["model"].nunique()
        shown = wrong.groupby("model", sort=False).head(max(3, _MOST_PRINTED_ROWS // models))
        rows = [
            (str(line), quantity, printed or "absent", _like(ours, printed))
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


def _like(value: float, printed: str) -> str:
    """With a digit or two more than R shows."""
    digits = len(printed.partition("e")[0].replace(".", "").lstrip("<- 0"))
    return "absent" if value != value else f"{value:.{min(max(digits + 1, 5), 15)}g}"
