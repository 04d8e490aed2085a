"""Every method that `select` runs. A new one is a `Method`, and its place in this list."""

from collections.abc import Sequence

from featreport.core.errors import FeatreportError, check_choice
from featreport.selection.lasso.method import LASSO, RIDGE
from featreport.selection.mrmr.method import MRMR
from featreport.selection.paths.method import Method
from featreport.selection.paths.pool import Pool
from featreport.selection.pls.method import PLS, PLS_VIP
from featreport.selection.stepwise.method import STEPWISE
from featreport.selection.subsets.method import BEST_SUBSETS


def _too_wide(pool: Pool) -> str | None:
    columns, rows = len(pool.owners), pool.response.nobs
    if columns <= min(0.8 * rows, 2_000):
        return None
    return f"Its {columns:,} columns are too many for {rows:,} rows."


FULL = Method(
    name="full",
    label="Full model",
    title="the full model",
    account="A yardstick that keeps every term, with no shrinking.",
    paths=lambda training: [training.refit_all()],
    obstacle=_too_wide,
)
BASELINE = Method(
    name="intercept",
    label="Intercept only",
    title="the intercept alone",
    account="The yardstick that any model must beat.",
    paths=lambda training: [training.baseline],
)
METHODS = (LASSO, STEPWISE, BEST_SUBSETS, MRMR, PLS_VIP, PLS, RIDGE, FULL, BASELINE)
BY_NAME = {method.name: method for method in METHODS}


def methods_named(names: str | Sequence[str] | None) -> list[Method]:
    """Those methods, and the yardsticks. By default, all."""
    if names is None:
        return list(METHODS)
    choices = [method.name for method in METHODS if method.selects]
    given = [names] if isinstance(names, str) else names
    if not isinstance(given, Sequence) or not given:
        raise FeatreportError(f"methods must list some of {', '.join(choices)}; got {names!r}.")
    # The names of the functions, and the same with hyphens, are what users try first.
    aliases = {alias: method.name for method in METHODS for alias in method.aliases}
    spelt = (str(name).lower().replace("-", "_") for name in given)
    wanted = {check_choice("A method", aliases.get(name, name), choices) for name in spelt}
    return [method for method in METHODS if method.name in wanted or not method.selects]
