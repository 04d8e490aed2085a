"""R's lm and glm in Python, with feature selection and reports."""

# Each name is imported on first use, so that `import featreport` and `--help` start at once.
lazy from featreport.comparison.compare import compare
lazy from featreport.comparison.criteria import AIC, BIC, AICc, cp, mallows_cp
lazy from featreport.comparison.cross_validation.cross_validate import (
    CrossValidation,
    cross_validate,
)
lazy from featreport.comparison.result import Comparison
lazy from featreport.core.errors import FeatreportError, FeatreportWarning, RUnavailableError
lazy from featreport.data.datasets import list_datasets, load_dataset
lazy from featreport.data.readers.reading import read_table
lazy from featreport.data.sources.scanning import Scan, scan
lazy from featreport.models.diagnosis.result import Diagnosis
lazy from featreport.models.fit import Fit
lazy from featreport.models.fitting import glm, lm
lazy from featreport.models.inference.anova import anova
lazy from featreport.models.inference.effects.means import MarginalMeans
lazy from featreport.models.inference.effects.pairs import Pairs
lazy from featreport.models.inference.effects.slopes import AverageSlopes
lazy from featreport.models.inference.hypotheses.linear import Hypothesis
lazy from featreport.models.inference.single_terms import add1, drop1
lazy from featreport.models.inference.term_tests import AnovaTable
lazy from featreport.models.summaries import Summary
lazy from featreport.models.univariable import Univariable, univariable
lazy from featreport.rcheck.checks import assert_matches_r, check_against_r
lazy from featreport.rcheck.result import RCheck
lazy from featreport.reporting.document import Report, report
lazy from featreport.reporting.tables.table import ModelTable, table
lazy from featreport.selection.averaging.average import average
lazy from featreport.selection.averaging.result import Average
lazy from featreport.selection.lasso.lasso import lasso
lazy from featreport.selection.lasso.result import Lasso
lazy from featreport.selection.mrmr.mrmr import mrmr, mutual_information
lazy from featreport.selection.mrmr.result import MrmrResult
lazy from featreport.selection.pls.pls_vip import pls_vip
lazy from featreport.selection.pls.result import VipResult
lazy from featreport.selection.result import Selection
lazy from featreport.selection.stepwise.by_p_value import StepwiseByP
lazy from featreport.selection.stepwise.result import Stepwise
lazy from featreport.selection.stepwise.step import step
lazy from featreport.selection.study.result import Study
lazy from featreport.selection.study.select import select
lazy from featreport.selection.subsets.best_subsets import best_subsets
lazy from featreport.selection.subsets.result import BestSubsets

__version__ = "0.3.0.dev0"
__all__ = [
    "AIC",
    "BIC",
    "AICc",
    "AnovaTable",
    "Average",
    "AverageSlopes",
    "BestSubsets",
    "Comparison",
    "CrossValidation",
    "Diagnosis",
    "FeatreportError",
    "FeatreportWarning",
    "Fit",
    "Hypothesis",
    "Lasso",
    "MarginalMeans",
    "ModelTable",
    "MrmrResult",
    "Pairs",
    "RCheck",
    "RUnavailableError",
    "Report",
    "Scan",
    "Selection",
    "Stepwise",
    "StepwiseByP",
    "Study",
    "Summary",
    "Univariable",
    "VipResult",
    "add1",
    "anova",
    "assert_matches_r",
    "average",
    "best_subsets",
    "check_against_r",
    "compare",
    "cp",
    "cross_validate",
    "drop1",
    "glm",
    "lasso",
    "list_datasets",
    "lm",
    "load_dataset",
    "mallows_cp",
    "mrmr",
    "mutual_information",
    "pls_vip",
    "read_table",
    "report",
    "scan",
    "select",
    "step",
    "table",
    "univariable",
]
