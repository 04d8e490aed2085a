"""PLS as `select` runs it: a ranking by VIP, and a yardstick."""

import numpy as np

from featreport.selection.paths.method import Method
from featreport.selection.paths.path import Path
from featreport.selection.paths.pool import Pool
from featreport.selection.paths.quadratic import Quadratic
from featreport.selection.paths.training import Training
from featreport.selection.pls.pls_vip import pls_vip_frame
from featreport.selection.pls.result import VipResult
from featreport.selection.result import Selection


def _vip_paths(training: Training) -> list[Path]:
    pool, model = training.pool, training.pls
    if not model.size:
        return [training.refit_heads([])]
    squares = np.bincount(pool.owners, model.squared_vip()) / np.maximum(pool.widths, 1)
    terms = training.searched
    return [training.refit_heads(terms[np.argsort(-squares[terms], kind="stable")].tolist())]


def _component_paths(training: Training) -> list[Path]:
    """The model's own fit to the first so many components, beside the forced terms."""
    model, forced = training.pls, training.forced_columns
    everything = np.arange(len(model.x_scales))
    directions = np.vstack([everything == forced[:, None], model.weights.T / model.x_scales])
    values = (directions @ training.prepared.columns).take(training.rows, axis=1)
    quadratic = Quadratic.of_rows(training.response, values, training.residual, training.intercept)
    order = np.arange(len(directions))
    path = training.fit(quadratic, order, order, np.arange(len(forced), len(order) + 1), 0)
    return [Path(everything, path.coef @ directions, path.level)]


def _result(pool: Pool) -> Selection:
    return pls_vip_frame(pool.complete_frame, pool.kind, seed=pool.seed)


PLS_VIP: Method = Method(
    name="pls_vip",
    label="PLS-VIP",
    title="PLS-VIP",
    account="Ranks terms by their weight in a partial least squares fit, and fits the first few.",
    paths=_vip_paths,
    result=_result,
    result_type=VipResult,
    aliases=("vip", "pls"),
)
PLS: Method = Method(
    name="pls",
    label="PLS",
    title="partial least squares",
    account="A yardstick that keeps every term, blended into a few components.",
    paths=_component_paths,
)
