"""R's lm and glm in Python, with feature selection and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from featreport.core.errors import FeatreportError, FeatreportWarning, RUnavailableError

__version__ = "0.1.0"

# Each name is imported on first use, so that `import featreport` and `--help` start at once.
_HOMES = {
    "AIC": "comparison.criteria",
    "AICc": "comparison.criteria",
    "BIC": "comparison.criteria",
    "add1": "models.inference.single_terms",
    "anova": "models.inference.anova",
    "assert_matches_r": "rcheck.checks",
    "best_subsets": "selection.subsets.best_subsets",
    "check_against_r": "rcheck.checks",
    "compare": "comparison.compare",
    "cp": "comparison.criteria",
    "cross_validate": "comparison.cross_validation.cross_validate",
    "drop1": "models.inference.single_terms",
    "glm": "models.fitting",
    "list_datasets": "data.datasets",
    "lm": "models.fitting",
    "load_dataset": "data.datasets",
    "mallows_cp": "comparison.criteria",
    "mrmr": "selection.mrmr.mrmr",
    "mutual_information": "selection.mrmr.mrmr",
    "pls_vip": "selection.pls.pls_vip",
    "read_table": "data.readers.reading",
    "report": "reporting.document",
    "select": "selection.study.select",
    "step": "selection.stepwise.step",
}

__all__ = [
    "AIC",
    "BIC",
    "AICc",
    "FeatreportError",
    "FeatreportWarning",
    "RUnavailableError",
    "add1",
    "anova",
    "assert_matches_r",
    "best_subsets",
    "check_against_r",
    "compare",
    "cp",
    "cross_validate",
    "drop1",
    "glm",
    "list_datasets",
    "lm",
    "load_dataset",
    "mallows_cp",
    "mrmr",
    "mutual_information",
    "pls_vip",
    "read_table",
    "report",
    "select",
    "step",
]

if TYPE_CHECKING:
    from featreport.comparison.compare import compare
    from featreport.comparison.criteria import AIC, BIC, AICc, cp, mallows_cp
    from featreport.comparison.cross_validation.cross_validate import cross_validate
    from featreport.data.datasets import list_datasets, load_dataset
    from featreport.data.readers.reading import read_table
    from featreport.models.fitting import glm, lm
    from featreport.models.inference.anova import anova
    from featreport.models.inference.single_terms import add1, drop1
    from featreport.rcheck.checks import assert_matches_r, check_against_r
    from featreport.reporting.document import report
    from featreport.selection.mrmr.mrmr import mrmr, mutual_information
    from featreport.selection.pls.pls_vip import pls_vip
    from featreport.selection.stepwise.step import step
    from featreport.selection.study.select import select
    from featreport.selection.subsets.best_subsets import best_subsets
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'featreport' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"featreport.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted(__all__)
