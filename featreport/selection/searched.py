"""What the results of `step` and `best_subsets` share."""

from dataclasses import dataclass
from typing import Any, Self

from featreport.core.errors import warn
from featreport.core.glossary import statistic
from featreport.core.tables import format_statistic
from featreport.formula.language.terms import Terms
from featreport.models.cautions import overdispersed
from featreport.models.criteria import is_too_close
from featreport.models.kinds.kind import Kind
from featreport.selection.result import Selection, names_of


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Searched(Selection):
    kind: Kind
    criterion: str
    chosen_terms: Terms
    overdispersion: float | None = None  # Pearson's dispersion of the full model, if excessive
    # What the criterion's quasi form would choose, if the counts need that and did not get it.
    allowing: tuple[str, tuple[str, ...]] | None = None

    @property
    def model(self) -> Terms:
        return self.chosen_terms

    @property
    def dispersion_lead(self) -> str:
        """What a verdict must open with, and a space; or nothing."""
        if not self.overdispersion:
            return ""
        lead = overdispersed(self.kind.family, self.overdispersion)
        if self.allowing is None:
            return f"{lead} The search allows for that. "
        criterion, selected = self.allowing
        label, asked = statistic(criterion).label, statistic(self.criterion).label
        if set(selected) == set(self.selected):
            return f"{lead} {label}, which allows for that, makes the same choice as {asked}. "
        return (
            f'{lead} Allowing for that, by {label} (criterion="{criterion}"), the choice is '
            f"{names_of(selected)}. {asked} does not allow for it, and so keeps too much. "
        )

    def margin(self, rival: str, value: float, gap: float) -> str:
        """Say how far a rival is behind.

        Parameters
        ----------
        rival : str
            The subject of the sentence.
        value, gap : float
            The winner's criterion, and the rival's distance from it.

        Returns
        -------
        str
            A sentence, with a leading space.
        """
        text = format_statistic(self.criterion, gap)
        if is_too_close(self.criterion, value, gap, len(self.frame)):
            return f" {rival} is only {text} behind, which is too close to call."
        return f" {rival} is {text} behind."

    def raise_warnings(self) -> Self:
        if self.allowing:
            warn(self.dispersion_lead.strip())
        if not self.kind.family.is_linear:
            _ = self.fit  # which warns of such things as separation
        return super().raise_warnings()

    def _record(self) -> dict[str, Any]:
        return super()._record() | {
            "criterion": self.criterion,
            "overdispersion": self.overdispersion,
        }
