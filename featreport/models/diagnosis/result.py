"""What `fit.diagnose()` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from featreport.core.errors import silenced, spoken
from featreport.core.formatting import LINE_WIDTH
from featreport.core.results import Result
from featreport.core.tables import format_statistic
from featreport.models.diagnosis.curvature import refitted_squares
from featreport.models.diagnosis.finding import Evidence, Finding

if TYPE_CHECKING:
    from featreport.models.fit import Fit

# Each check, and what a sentence calls its failing.
CHECKS = {
    "curvature": "a missed curve",
    "unequal variance": "unequal variance",
    "overdispersion": "overdispersion",
    "excess zeros": "too many zeros",
    "collinearity": "collinearity",
    "influence": "an influential row",
    "serial correlation": "rows that are not independent",
}


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """The checks of a fit's assumptions, from `Fit.diagnose`."""

    fit: Fit
    _findings: Mapping[str, Finding]
    obstacle: str | None = None  # why nothing could be checked
    cases: Fit | None = (
        None  # with a row for each case of a table of frequencies, or a scan's sample
    )

    @property
    def findings(self) -> dict[str, Finding]:
        """Each check's finding, by name."""
        return dict(self._findings)

    @property
    def problems(self) -> list[str]:
        """The checks that the model fails."""
        return [check for check, found in self._findings.items() if found.status == "problem"]

    @property
    def table(self) -> pd.DataFrame:
        """By check: status, test, statistic, df, p_value, size, finding and advice."""
        rows = [
            {"status": found.status, **found.evidence._asdict(), "size": found.size}
            | {"finding": found.text, "advice": found.advice}
            for found in self._findings.values()
        ]
        return pd.DataFrame(rows, pd.Index(list(self._findings), name="check"))

    @property
    def tests(self) -> pd.DataFrame:
        """Every statistic as R has it. For a glm this refits with each term's square."""
        return pd.DataFrame(self._tests, columns=["check", *Evidence._fields])

    @cached_property
    def _tests(self) -> list[tuple[str | float, ...]]:
        fit, rows = self.fit, {check: [*found.others] for check, found in self._findings.items()}
        if rows["curvature"] and not fit.family.is_linear:
            rows["curvature"] += refitted_squares(fit.sample)
        terms = fit.frame.terms
        if not self.obstacle and len(terms.terms) > 1 and fit.rank == len(fit.estimates):
            with silenced():
                factors = pd.DataFrame(fit.vif()).iloc[:, 0]
            rows["collinearity"] += [Evidence(f"GVIF of {k}", v) for k, v in factors.items()]
        return [(check, *evidence) for check, each in rows.items() for evidence in each]

    @property
    def verdict(self) -> str:
        """The outcome in a sentence."""
        if self.obstacle:
            return f"Nothing could be checked. {self.obstacle}"
        checks = "The checks"
        if self.fit.frame.is_scanned:
            checks = f"On a sample of {len(self.fit.sample.frame):,} rows, the checks"
        if self.problems:
            return f"{checks} find {spoken([CHECKS[check] for check in self.problems], 7)}."
        left = (self.cases or self.fit).df_residual
        few = " With so few rows, only a gross one would show." if left < 30 else ""
        return f"{checks} find no problem.{few}"

    def __str__(self) -> str:
        lines = [fill(self.verdict, LINE_WIDTH), self.fit.formula]
        for check, found in () if self.obstacle else self._findings.items():
            status = found.status.upper() if found.status == "problem" else found.status
            evidence = f" ({text})" if (text := evidence_text(found.evidence)) else ""
            body = f"{found.text} {found.advice}".strip()
            lines += ["", f"{check.capitalize()}: {status}{evidence}"]
            lines.append(fill(body, LINE_WIDTH, initial_indent="  ", subsequent_indent="  "))
        return "\n".join(lines)

    def _record(self) -> dict[str, Any]:
        return {
            "formula": self.fit.formula,
            "verdict": self.verdict,
            "problems": self.problems,
            "table": self.table,
        }


def evidence_text(evidence: Evidence) -> str:
    if not evidence.test:
        return ""
    text = f"{evidence.test} = {evidence.statistic:z,.2f}"
    if pd.isna(evidence.p_value):
        return text
    p_value = format_statistic("p_value", evidence.p_value)
    return f"{text}, p {p_value if p_value.startswith('<') else f'= {p_value}'}"
