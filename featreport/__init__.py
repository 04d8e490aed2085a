"""R's lm and glm in Python, with feature selection and reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from featreport.errors import FeatreportError, FeatreportWarning

__version__ = "0.1.0"

# Each name is imported on first use, so that `import featreport` and `--help` start at once.
_HOMES = {
    "AIC": "comparison.criteria",
    "AICc": "comparison.criteria",
    "BIC": "comparison.criteria",
    "add1": "models.single_terms",
    "anova": "models.deviance_tables",
    "assert_matches_r": "rcheck.checks",
    "best_subsets": "selection.subsets",
    "check_against_r": "rcheck.checks",
    "compare": "comparison.ranking",
    "cp": "comparison.criteria",
    "cross_validate": "comparison.validation",
    "drop1": "models.single_terms",
    "glm": "models.fitting",
    "list_datasets": "data.datasets",
    "lm": "models.fitting",
    "load_dataset": "data.datasets",
    "mallows_cp": "comparison.criteria",
    "mrmr": "selection.relevance",
    "mutual_information": "selection.relevance",
    "pls_vip": "selection.vip",
    "read_table": "data.reading",
    "report": "reporting.document",
    "select": "selection.study",
    "step": "selection.stepwise",
}

__all__ = ["FeatreportError", "FeatreportWarning", *_HOMES]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'featreport' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"featreport.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted(__all__)
