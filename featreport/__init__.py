"""R's lm and glm in Python, with feature selection and reports."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Each name is imported on first use, so that `import featreport` and `--help` start at once.
# Type checkers and editors cannot follow that, so they get a list of their own.
if TYPE_CHECKING:
    from featreport.comparison.compare import compare as compare
    from featreport.comparison.criteria import AIC as AIC
    from featreport.comparison.criteria import BIC as BIC
    from featreport.comparison.criteria import AICc as AICc
    from featreport.comparison.criteria import cp as cp
    from featreport.comparison.criteria import mallows_cp as mallows_cp
    from featreport.comparison.cross_validation.cross_validate import (
        CrossValidation as CrossValidation,
    )
    from featreport.comparison.cross_validation.cross_validate import (
        cross_validate as cross_validate,
    )
    from featreport.comparison.result import Comparison as Comparison
    from featreport.core.errors import FeatreportError as FeatreportError
    from featreport.core.errors import FeatreportWarning as FeatreportWarning
    from featreport.core.errors import RUnavailableError as RUnavailableError
    from featreport.data.datasets import list_datasets as list_datasets
    from featreport.data.datasets import load_dataset as load_dataset
    from featreport.data.readers.reading import read_table as read_table
    from featreport.data.sources.scanning import Scan as Scan
    from featreport.data.sources.scanning import scan as scan
    from featreport.models.diagnosis.result import Diagnosis as Diagnosis
    from featreport.models.fit import Fit as Fit
    from featreport.models.fitting import glm as glm
    from featreport.models.fitting import lm as lm
    from featreport.models.inference.anova import anova as anova
    from featreport.models.inference.effects.means import MarginalMeans as MarginalMeans
    from featreport.models.inference.effects.pairs import Pairs as Pairs
    from featreport.models.inference.effects.slopes import AverageSlopes as AverageSlopes
    from featreport.models.inference.hypotheses.linear import Hypothesis as Hypothesis
    from featreport.models.inference.single_terms import add1 as add1
    from featreport.models.inference.single_terms import drop1 as drop1
    from featreport.models.inference.term_tests import AnovaTable as AnovaTable
    from featreport.models.summaries import Summary as Summary
    from featreport.models.univariable import Univariable as Univariable
    from featreport.models.univariable import univariable as univariable
    from featreport.rcheck.checks import assert_matches_r as assert_matches_r
    from featreport.rcheck.checks import check_against_r as check_against_r
    from featreport.rcheck.result import RCheck as RCheck
    from featreport.reporting.document import Report as Report
    from featreport.reporting.document import report as report
    from featreport.reporting.tables.table import ModelTable as ModelTable
    from featreport.reporting.tables.table import table as table
    from featreport.selection.averaging.average import average as average
    from featreport.selection.averaging.result import Average as Average
    from featreport.selection.lasso.lasso import lasso as lasso
    from featreport.selection.lasso.result import Lasso as Lasso
    from featreport.selection.mrmr.mrmr import mrmr as mrmr
    from featreport.selection.mrmr.mrmr import mutual_information as mutual_information
    from featreport.selection.mrmr.result import MrmrResult as MrmrResult
    from featreport.selection.pls.pls_vip import pls_vip as pls_vip
    from featreport.selection.pls.result import VipResult as VipResult
    from featreport.selection.result import Selection as Selection
    from featreport.selection.stepwise.by_p_value import StepwiseByP as StepwiseByP
    from featreport.selection.stepwise.result import Stepwise as Stepwise
    from featreport.selection.stepwise.step import step as step
    from featreport.selection.study.result import Study as Study
    from featreport.selection.study.select import select as select
    from featreport.selection.subsets.best_subsets import best_subsets as best_subsets
    from featreport.selection.subsets.result import BestSubsets as BestSubsets
else:
    _HOMES = {
        "AIC": "comparison.criteria",
        "AICc": "comparison.criteria",
        "AnovaTable": "models.inference.term_tests",
        "Average": "selection.averaging.result",
        "AverageSlopes": "models.inference.effects.slopes",
        "BIC": "comparison.criteria",
        "BestSubsets": "selection.subsets.result",
        "Comparison": "comparison.result",
        "CrossValidation": "comparison.cross_validation.cross_validate",
        "Diagnosis": "models.diagnosis.result",
        "FeatreportError": "core.errors",
        "FeatreportWarning": "core.errors",
        "Fit": "models.fit",
        "Hypothesis": "models.inference.hypotheses.linear",
        "Lasso": "selection.lasso.result",
        "MarginalMeans": "models.inference.effects.means",
        "ModelTable": "reporting.tables.table",
        "MrmrResult": "selection.mrmr.result",
        "Pairs": "models.inference.effects.pairs",
        "RCheck": "rcheck.result",
        "RUnavailableError": "core.errors",
        "Report": "reporting.document",
        "Selection": "selection.result",
        "Stepwise": "selection.stepwise.result",
        "StepwiseByP": "selection.stepwise.by_p_value",
        "Study": "selection.study.result",
        "Summary": "models.summaries",
        "Univariable": "models.univariable",
        "VipResult": "selection.pls.result",
        "add1": "models.inference.single_terms",
        "anova": "models.inference.anova",
        "assert_matches_r": "rcheck.checks",
        "average": "selection.averaging.average",
        "best_subsets": "selection.subsets.best_subsets",
        "check_against_r": "rcheck.checks",
        "compare": "comparison.compare",
        "cp": "comparison.criteria",
        "cross_validate": "comparison.cross_validation.cross_validate",
        "drop1": "models.inference.single_terms",
        "glm": "models.fitting",
        "lasso": "selection.lasso.lasso",
        "list_datasets": "data.datasets",
        "lm": "models.fitting",
        "load_dataset": "data.datasets",
        "mallows_cp": "comparison.criteria",
        "mrmr": "selection.mrmr.mrmr",
        "mutual_information": "selection.mrmr.mrmr",
        "pls_vip": "selection.pls.pls_vip",
        "read_table": "data.readers.reading",
        "scan": "data.sources.scanning",
        "Scan": "data.sources.scanning",
        "report": "reporting.document",
        "select": "selection.study.select",
        "step": "selection.stepwise.step",
        "table": "reporting.tables.table",
        "univariable": "models.univariable",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'featreport' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"featreport.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
