"""A result's `.plot()`."""

lazy from matplotlib.figure import Figure

from featreport.core.errors import FeatreportError, check_choice
from featreport.core.results import Result
from featreport.reporting.presentation import plots_of
lazy from featreport.reporting.charts.canvas import draw

_WHY_NOT = {
    "binned": "it is for binomial models",
    "coefficients": "the model has no slope that can be estimated",
    "components": "the number of components was given, not cross-validated",
    "cp": "it needs two models with a Mallows' Cp",
    "criterion": "the models cannot be ranked",
    "error": "it needs models that can be ranked, and compare(..., folds=10); "
    "or for a lasso, two lambdas above 0",
    "path": "it needs two lambdas above 0, and a column that enters",
    "relevance": "no feature is relevant",
    **dict.fromkeys(("means", "pairs", "slopes"), "nothing in it can be estimated"),
    "folds": "no fold has a finite error",
    **dict.fromkeys(("stability", "subsets", "terms"), "no term was chosen"),
}


def plot_result(result: Result, kind: str | None = None) -> Figure:
    if not (plots := plots_of(result)):
        raise FeatreportError(f"This result ({type(result).__name__}) has no plots.")
    kind = next(iter(plots)) if kind is None else check_choice("kind", kind, plots)
    if not (charts := plots[kind]()):
        cause = _WHY_NOT.get(kind, "it needs a model of one equation that does not fit exactly")
        raise FeatreportError(f"There is no {kind!r} plot of this result: {cause}.")
    return draw(charts, with_footnotes=True)
