"""`anova` of several fits, as MASS and nnet lay it out."""

from dataclasses import dataclass

import numpy as np

from featreport.core.formatting import format_numbers, layout_matrix
from featreport.formula.language.deparse import deparse
from featreport.models.fit import Fit
from featreport.models.inference.term_tests import AnovaTable, where
from featreport.models.printing.starred_tables import Column
from featreport.numerics.distributions import chi_squared_p


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodRatios(AnovaTable):
    """Its print-out has two columns of text, which `table` leaves out."""

    right_sides: tuple[str, ...] = ()

    def __str__(self) -> str:
        cells = {"Model": list(self.right_sides)}
        for name, column in self.columns.items():
            if name.lower() == "df":
                cells["Test"] = ["", *(f"{at} vs {at + 1}" for at in range(1, len(column)))]
            texts = iter(format_numbers(value for value in column if value is not None))
            header = f"   {name}" if name.lower() in ("df", "2 x log-lik.") else name
            cells[header] = ["" if value is None else next(texts) for value in column]
        lines = layout_matrix(self.row_names, list(cells), list(cells.values()))
        return "\n".join([*self.heading, *lines])


def likelihood_ratios(fits: list[Fit], is_tested: bool) -> AnovaTable:
    """The models go from the smallest to the largest, whatever order they came in."""
    fits = sorted(fits, key=lambda fit: fit.rank)
    first, rows = fits[0], [fit.kind.nested_figures(fit) for fit in fits]
    columns: dict[str, Column] = {name: [row[name] for row in rows] for name in rows[0]}
    df = np.diff([fit.rank for fit in fits])
    gain = -np.diff([fit.common_deviance for fit in fits])
    if is_tested:
        columns[first.kind.headings.ratio_df] = [None, *where(True, df)]
        columns["LR stat."] = [None, *where(True, gain)]
        columns["Pr(Chi)"] = [None, *where(df > 0, chi_squared_p(np.maximum(gain, 0), df))]
    title = f"Likelihood ratio tests of {first.kind.headings.mass_name} Models"
    table = LikelihoodRatios(
        (title, "", f"Response: {first.frame.terms.response}"),
        tuple(str(number + 1) for number in range(len(fits))),
        columns,
        fits[-1],
        right_sides=tuple(deparse(fit.frame.terms.right) for fit in fits),
    )
    return table.allowing_for_dispersion(fits[-1], np.append(np.nan, gain), np.append(np.nan, df))
