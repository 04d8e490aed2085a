"""The plots that each kind of result has, for `.plot()`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from featreport.core.errors import FeatreportError, check_choice
from featreport.core.results import Result
from featreport.reporting.charts import (
    model_charts,
    ranking_charts,
    residual_charts,
    search_charts,
    study_charts,
)
from featreport.reporting.content import Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from featreport.models.fit import Fit

Maker = Callable[[Any], list[Chart]]


def _diagnostic(chart: Callable[["Fit"], Chart]) -> Maker:
    return lambda fit: [chart(fit)] if residual_charts.has_residuals(fit) else []


_OF_FITS: dict[str, Maker] = {
    "diagnostics": residual_charts.diagnostic_charts,
    "coefficients": model_charts.coefficient_charts,
    "residuals": _diagnostic(residual_charts.residual_chart),
    "qq": _diagnostic(residual_charts.quantile_chart),
    "scale_location": _diagnostic(residual_charts.scale_chart),
    "leverage": _diagnostic(residual_charts.leverage_chart),
    "binned": residual_charts.binned_charts,
}
# By the name of the class, since importing the selection methods would load numba. The first of
# each is the main plot.
_OWN: dict[str, dict[str, Maker]] = {
    "Fit": _OF_FITS,
    "Comparison": {
        "criterion": model_charts.comparison_size_charts,
        "cp": model_charts.comparison_cp_charts,
        "error": model_charts.comparison_error_charts,
    },
    "CrossValidation": {
        "predictions": model_charts.prediction_charts,
        "folds": model_charts.fold_charts,
    },
    "Stepwise": {"path": search_charts.path_charts},
    "BestSubsets": {
        "criterion": search_charts.subset_size_charts,
        "cp": search_charts.subset_cp_charts,
        "subsets": search_charts.subset_grid_charts,
    },
    "MrmrResult": {"relevance": ranking_charts.relevance_charts},
    "VipResult": {
        "vip": ranking_charts.vip_charts,
        "profile": ranking_charts.profile_charts,
        "components": ranking_charts.component_charts,
    },
    "Study": {
        "error": study_charts.held_out_charts,
        "stability": study_charts.stability_charts,
        "terms": study_charts.term_charts,
    },
}
_WHY_NOT = {
    "binned": "it is for binomial models",
    "coefficients": "the model has no slope with a standard error",
    "components": "the number of components was given, not cross-validated",
    "cp": "it needs two models with a Mallows' Cp, of a family whose dispersion is estimated",
    "criterion": "the models cannot be ranked",
    "error": "it needs models that can be ranked, and compare(..., folds=10)",
    "folds": "no fold has a finite error",
    **dict.fromkeys(("stability", "subsets", "terms"), "no term was chosen"),
}


def plots_of(result: Any) -> dict[str, Callable[[], list[Chart]]]:
    """A result's own plots, then those of the methods and the model inside it."""
    kind = type(result).__name__
    plots: dict[str, Callable[[], list[Chart]]] = {
        name: partial(make, result) for name, make in _OWN.get(kind, {}).items()
    }
    for method in result.results.values() if kind == "Study" else ():
        own = _OWN.get(type(method).__name__, {})
        plots |= {name: partial(make, method) for name, make in own.items()}
    if kind == "Summary" or (plots and kind not in ("Fit", "Comparison", "CrossValidation")):
        plots |= {name: partial(_of_fit, make, result) for name, make in _OF_FITS.items()}
    return plots


def _of_fit(make: Maker, result: Any) -> list[Chart]:
    return make(result.fit)


def plot_result(result: Result, kind: str | None = None) -> "Figure":
    if not (plots := plots_of(result)):
        raise FeatreportError(f"This result ({type(result).__name__}) has no plots.")
    kind = next(iter(plots)) if kind is None else check_choice("kind", kind, plots)
    if not (charts := plots[kind]()):
        cause = _WHY_NOT.get(kind, "the model fits exactly, and leaves no residuals")
        raise FeatreportError(f"There is no {kind!r} plot of this result: {cause}.")
    from featreport.reporting.charts.canvas import draw

    return draw(charts)
