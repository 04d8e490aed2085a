"""Whether the models that a search found fit better than a search of noise would."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import build_design
from featreport.formula.language.terms import Term
from featreport.models.fitting import fit_frame
from featreport.models.inference.influence import residuals
from featreport.models.kinds.kind import Kind
from featreport.numerics.distributions import f_p, ratio
from featreport.numerics.linear.least_squares import solve_in_order, triangular_factor
from featreport.selection.study.cuts import screen


def signal_p_value(frame: ModelFrame, kind: Kind, models: Iterable[tuple[Term, ...]]) -> float:
    """The p-value of "no term matters", from these models and the best single term.

    Each gets the F test against the model with no terms; for a glm in its score form, which
    separation and overdispersion do not upset. Bonferroni's correction over every subset of the
    terms keeps the result valid however the models were found.
    """
    null = fit_frame(frame.with_terms(()), kind, quiet=True)
    target, weights = residuals(null, "working"), null.working_weights
    total = np.sum(target**2 * (1 if weights is None else weights))
    least = 1.0
    for terms in {*models, screen(frame, kind, 1).terms.terms}:
        matrix = build_design(frame.with_terms(terms)).matrix
        solution = solve_in_order(triangular_factor(matrix, target, weights), kind.rank_tolerance)
        df, df_residual = solution.rank - null.rank, null.nobs - solution.rank
        if df > 0 and df_residual > 0:
            statistic = ratio(max(total - solution.rss, 0) / df, solution.rss / df_residual)
            share = _share(len(terms), len(frame.terms.terms))
            least = np.fmin(least, ratio(f_p(statistic, df, df_residual), share))
    return float(least)


def _share(size: int, candidates: int) -> float:
    """A subset's part of the error rate. Over all subsets, the parts sum to 1.

    Size k gets 1 / (k (k + 1)), and the full model gets what is left.
    """
    if size == candidates:
        return 1 / candidates
    return float(1 / special.comb(candidates, size) / (size * (size + 1)))
