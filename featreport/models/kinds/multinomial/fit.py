"""A multinomial fit, whose coefficients, means and predictions each have a part for every class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, check_choice
from featreport.core.inputs import Data, PerRow
from featreport.formula.language.syntax import names_in
from featreport.models import prediction
from featreport.models.fit import Fit
from featreport.models.inference.influence import residuals


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultinomialFit(Fit):
    """The result of `glm(..., "multinomial")`.

    `vcov` and `confint` name a coefficient by its class and its column, as "virginica:width".
    """

    @property
    def coef(self) -> pd.DataFrame:  # type: ignore[override]
        """The log odds against the first class, with a row for each of the others."""
        values = self.estimates.reshape(self.response.equations, -1)
        return pd.DataFrame(values, list(self.classes[1:]), list(self.design.columns), copy=True)

    def by_row(self, values: Floats) -> Any:
        if values.ndim == 1:
            return super().by_row(values)
        return pd.DataFrame(dict(zip(self.classes, map(super().by_row, values.T), strict=True)))

    def resid(self, type: str) -> Any:
        """Only type "response": each class's indicator less its probability."""
        return self.by_row(residuals(self, type))

    def tidy(self, **options: Any) -> pd.DataFrame:
        """As for any fit, with the class in a first column, y_level."""
        table = super().tidy(**options).assign(term=self.design.columns * self.response.equations)
        table.insert(0, "y_level", np.repeat(self.classes[1:], len(self.design.columns)))
        return table

    def augment(self) -> pd.DataFrame:
        """The rows used, with the likeliest class as .fitted, and each class's probability."""
        frame, used = self.frame, set(names_in(self.frame.terms.tree))
        table = frame.data.pick([name for name in frame.data.names if name in used]).iloc[
            frame.rows
        ]
        chances = {f".prob_{name}": self.mu[:, at] for at, name in enumerate(self.classes)}
        return table.assign(**{".fitted": self._likeliest(self.mu)}, **chances)

    def predict(  # type: ignore[override]
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.Series | pd.DataFrame:
        """As in R, the likeliest class. `type="probs"`, or "response", gives each class's
        probability, and "link" the log odds against the first class."""
        type = check_choice("type", type or "class", ("class", "probs", "response", "link"))
        if se_fit or interval not in (None, "none") or offset is not None or weights is not None:
            raise FeatreportError(
                "A multinomial model's predictions take no interval, se_fit, offset or weights."
            )
        rows, eta = prediction.linear_predictor(self, new, None, np.nan_to_num(self.estimates))
        values = eta if type == "link" else self.kind.means(eta)
        table = prediction.on_rows(dict(zip(self.classes, values.T, strict=True)), rows)
        if type == "class":
            return pd.Series(self._likeliest(table.to_numpy()), table.index)
        return table.iloc[:, 1:] if type == "link" else table

    def _likeliest(self, chances: Floats) -> Any:
        codes = np.where(np.isnan(chances).any(axis=1), -1, chances.argmax(axis=1))
        return pd.Categorical.from_codes(codes, pd.Index(self.classes))
