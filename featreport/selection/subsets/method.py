"""Best subsets as `select` runs it."""

import numpy as np
from scipy.linalg import lapack

from featreport.numerics.linear.submodels import LinearSubmodels
from featreport.numerics.subsets.leaders import Leaderboard, Units
from featreport.selection.paths.method import Method, unless_one_response
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.training import Training
from featreport.selection.result import Selection
from featreport.selection.subsets.best_subsets import search_subsets
from featreport.selection.subsets.limits import WORK_PER_SECOND, Allowance
from featreport.selection.subsets.result import BestSubsets
lazy from featreport.numerics.subsets.search import search_least_squares

MOST_TERMS, _MOST_SIZE, _MOST_COLUMNS = 20, 12, 200
_WORK = WORK_PER_SECOND / 20


def _leading(training: Training) -> list[int]:
    """Those that forward selection takes first, in the formula's order."""
    terms = np.array(training.forward[:MOST_TERMS], np.intp)
    return sorted(terms[training.pool.widths[terms].cumsum() <= _MOST_COLUMNS].tolist())


def _paths(training: Training) -> list[Path]:
    pool, quadratic, terms = training.pool, training.quadratic, _leading(training)
    columns = pool.columns_of([*pool.forced, *terms])
    order = np.searchsorted(training.columns, columns)
    cross = quadratic.cross[order]
    gram = np.block([[quadratic.gram[np.ix_(order, order)], cross], [cross.T, quadratic.total]])
    gram += np.diag(1e-7 * gram.diagonal() + 1e-300)  # so that aliased columns have a factor too
    owners = np.where(
        pool.is_forced[pool.owners[columns]], -1, np.searchsorted(terms, pool.owners[columns])
    )
    needs = np.array([np.isin(terms, pool.needs.get(term, ())) for term in terms], bool)
    units = Units(owners, needs.reshape(len(terms), len(terms)), min(len(terms), _MOST_SIZE))
    board = Leaderboard(units, 1, 1e-9 * quadratic.total + 1e-290)
    models = LinearSubmodels(lapack.dpotrf(gram, clean=True)[0], 1e-4)
    Allowance(None, _WORK, quiet=True).run(search_least_squares(models, board))
    return [training.refit([[terms[unit] for unit in subset.units] for subset in board.subsets])]


def _result(pool: Pool) -> Selection:
    training = Training(pool)
    return search_subsets(
        training.plain_frame(_leading(training)),
        pool.kind,
        criterion=None if pool.response.has_likelihood else "mallows_cp",
        include=pool.labels_of(pool.forced),
        budget=WORK_PER_SECOND,
    )


BEST_SUBSETS: Method = Method(
    name="best_subsets",
    label="Best subsets",
    title="best subsets",
    account=f"Finds the best-fitting subset of each size up to {_MOST_SIZE}, among the first "
    f"{MOST_TERMS} terms that stepwise search takes.",
    paths=_paths,
    result=_result,
    result_type=BestSubsets,
    aliases=("subsets",),
    obstacle=unless_one_response,
)
