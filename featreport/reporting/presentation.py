"""How each kind of result is shown: its section of a report, and its plots."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from featreport.comparison.cross_validation.cross_validate import CrossValidation
from featreport.comparison.result import Comparison
from featreport.core.errors import silenced
from featreport.core.results import Result
from featreport.models.diagnosis.diagnose import fit_of_cases
from featreport.models.diagnosis.result import Diagnosis
from featreport.models.fit import Fit
from featreport.models.identifiers import Identifiers
from featreport.models.inference.covariance import check_one_equation
from featreport.models.inference.effects.means import MarginalMeans
from featreport.models.inference.effects.pairs import Pairs
from featreport.models.inference.effects.slopes import AverageSlopes
from featreport.models.inference.hypotheses.linear import Hypothesis
from featreport.models.inference.term_tests import AnovaTable
from featreport.models.kinds.multinomial.fit import MultinomialFit
from featreport.models.summaries import Summary
from featreport.models.univariable import Univariable
from featreport.rcheck.result import RCheck
from featreport.reporting.charts import (
    effect_charts,
    lasso_charts,
    model_charts,
    ranking_charts,
    residual_charts,
    search_charts,
    study_charts,
)
from featreport.reporting.content import Chart, Section
from featreport.reporting.privacy import for_sharing, section_without
from featreport.reporting.sections import (
    averaging,
    comparison,
    diagnosis,
    effects,
    models,
    selections,
    study,
)
from featreport.reporting.sections.lasso import lasso_section
from featreport.reporting.sections.tables import table_section, univariable_section
from featreport.reporting.tables.table import ModelTable
from featreport.selection.averaging.result import Average
from featreport.selection.lasso.result import Lasso
from featreport.selection.methods import BY_NAME
from featreport.selection.mrmr.result import MrmrResult
from featreport.selection.outcome import Outcome
from featreport.selection.pls.result import VipResult
from featreport.selection.result import Selection
from featreport.selection.stepwise.result import Stepwise
from featreport.selection.study.result import Study
from featreport.selection.subsets.result import BestSubsets

type Plots = Mapping[str, Callable[[Any], list[Chart]]]


@dataclass(frozen=True)
class Presentation:
    section: Callable[[Any], Section]
    plots: Plots = field(default_factory=dict)  # the first is the main one
    is_printout: bool = False  # whether people ask for it to see R's text
    ids_pointed_out: int = 0  # how many rows of its main table may be named by IDs


def _of_residuals(charts: Callable[[Fit], list[Chart]], fit: Fit) -> list[Chart]:
    check_one_equation(fit, "A plot of residuals")
    rows = fit_of_cases(fit) or fit.sample
    drawn = charts(rows) if residual_charts.has_residuals(rows) else []
    return (
        [replace(chart, title=f"{chart.title} (a sample)") for chart in drawn]
        if fit.frame.is_scanned
        else drawn
    )


def _diagnostic(chart: Callable[[Fit], Chart]) -> Callable[[Fit], list[Chart]]:
    return partial(_of_residuals, lambda fit: [chart(fit)])


def _within(part: Callable[[Any], Result], plots: Plots) -> Plots:
    """The plots of a part of a result, which is not computed until one of them is drawn."""

    def draw(make: Callable[[Any], list[Chart]], result: Result) -> list[Chart]:
        return make(part(result))

    return {name: partial(draw, make) for name, make in plots.items()}


_FIT: Plots = {
    "diagnostics": partial(_of_residuals, residual_charts.diagnostic_charts),
    "coefficients": model_charts.coefficient_charts,
    "residuals": _diagnostic(residual_charts.residual_chart),
    "qq": _diagnostic(residual_charts.quantile_chart),
    "scale_location": _diagnostic(residual_charts.scale_chart),
    "leverage": _diagnostic(residual_charts.leverage_chart),
    "binned": partial(_of_residuals, residual_charts.binned_charts),
}
_ITS_FIT = _within(lambda result: result.fit, _FIT)
_COMPARISON: Plots = {
    "criterion": model_charts.comparison_size_charts,
    "cp": model_charts.comparison_cp_charts,
    "error": model_charts.comparison_error_charts,
}
_VALIDATION: Plots = {
    "predictions": model_charts.prediction_charts,
    "folds": model_charts.fold_charts,
}
_SUBSETS: Plots = {
    "criterion": search_charts.subset_size_charts,
    "cp": search_charts.subset_cp_charts,
    "subsets": search_charts.subset_grid_charts,
}
_VIP: Plots = {
    "vip": ranking_charts.vip_charts,
    "profile": ranking_charts.profile_charts,
    "components": ranking_charts.component_charts,
}
_STUDY: Plots = {
    "curve": study_charts.curve_charts,
    "error": study_charts.held_out_charts,
    "stability": study_charts.stability_charts,
    "terms": study_charts.term_charts,
}
# A class that is not listed is shown as its base class is, so a new method needs no entry.
PRESENTATIONS: dict[type, Presentation] = {
    Fit: Presentation(models.fit_section, _FIT),
    MultinomialFit: Presentation(models.fit_section, {"coefficients": _FIT["coefficients"]}),
    Summary: Presentation(models.summary_section, _ITS_FIT, is_printout=True),
    Diagnosis: Presentation(diagnosis.diagnosis_section, _ITS_FIT),
    Average: Presentation(averaging.average_section, {"importance": averaging.importance_charts}),
    AnovaTable: Presentation(models.anova_section, is_printout=True),
    Hypothesis: Presentation(effects.hypothesis_section, is_printout=True),
    MarginalMeans: Presentation(effects.means_section, {"means": effect_charts.mean_charts}),
    Pairs: Presentation(effects.pairs_section, {"pairs": effect_charts.pair_charts}),
    AverageSlopes: Presentation(effects.slopes_section, {"slopes": effect_charts.slope_charts}),
    CrossValidation: Presentation(models.validation_section, _VALIDATION),
    RCheck: Presentation(models.check_section, ids_pointed_out=5),
    ModelTable: Presentation(table_section),
    Univariable: Presentation(univariable_section),
    Comparison: Presentation(comparison.comparison_section, _COMPARISON),
    Outcome: Presentation(selections.outcome_section),
    Selection: Presentation(selections.selection_section),
    Stepwise: Presentation(selections.step_section, {"path": search_charts.path_charts}),
    BestSubsets: Presentation(selections.subsets_section, _SUBSETS),
    Lasso: Presentation(
        lasso_section, {"error": lasso_charts.error_charts, "path": lasso_charts.path_charts}
    ),
    MrmrResult: Presentation(
        selections.mrmr_section, {"relevance": ranking_charts.relevance_charts}
    ),
    VipResult: Presentation(selections.vip_section, _VIP),
    Study: Presentation(study.study_section, _STUDY),
}


def presentation_of(kind: type) -> Presentation | None:
    return next((PRESENTATIONS[base] for base in kind.__mro__ if base in PRESENTATIONS), None)


@silenced()  # a selection fits its model on first use, and the report holds what that warns of
def section_of(result: Result) -> Section:
    shown = presentation_of(type(result))
    assert shown is not None
    section, ids = shown.section(for_sharing(result)), Identifiers.of(result)
    return section_without(section, ids, shown.ids_pointed_out)


def plots_of(result: Result) -> dict[str, Callable[[], list[Chart]]]:
    """A result's own plots, then those of the methods and the model inside it."""
    shown = presentation_of(type(result))
    plots = dict(shown.plots if shown else {})
    own = dict(plots)
    for name in result.methods if isinstance(result, Study) else ():
        inner = presentation_of(BY_NAME[name].result_type)
        plots |= {
            **_within(partial(Study.result_of, method=name), inner.plots if inner else {}),
            **own,
        }
    if isinstance(result, Selection):
        plots |= _ITS_FIT
    return {name: partial(make, result) for name, make in plots.items()}
