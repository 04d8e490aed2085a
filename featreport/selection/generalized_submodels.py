"""glm fits of some of a design's columns, many at a time.

Models that differ from a fitted one by a term have almost its weights. So they all take scoring
steps together with its information matrix, at two matrix products a step. Any that does not settle
quickly is fitted alone, as R would fit it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featreport.core.arrays import Floats, Ints
from featreport.models.kinds.families import Family
from featreport.models.kinds.response import Response
from featreport.numerics.irls import Control

_BATCH = 32
_BLOCK_CELLS = 2**15
_SETTLED = 1e-9  # the share of the deviance that a further step may still remove
_SLOWEST = 0.3  # each step must shrink that remainder to this share of the last
_WORST_INFLATION = 1e8
# The deviance of one trial whose fitted probability has been driven to the wrong end of its range.
_RUNAWAY = 70
_CANONICAL = {("logit", "mu(1-mu)"), ("log", "mu")}


class GeneralizedSubmodel(NamedTuple):
    columns: Ints
    deviance: float
    rank: int
    coef: Floats
    sound: bool = True  # whether the deviance is a true minimum
    dispersion: float = np.nan  # known only for a model fitted alone


@dataclass(frozen=True, eq=False)
class GeneralizedSubmodels:
    response: Response
    matrix: Floats
    control: Control
    together: bool = True  # if not, every model is fitted alone

    @cached_property
    def family(self) -> Family:
        assert self.response.family is not None
        return self.response.family

    def fit(self, columns: Ints) -> GeneralizedSubmodel:
        """By R's iteration."""
        matrix, y, family = self.matrix[:, columns], self.response.y, self.family
        outcome = self.response.fit_somehow(matrix, self.control)
        rank, sound = outcome.solution.rank, outcome.converged and not outcome.halved
        if family.is_binomial:
            sound &= bool(family.unit_deviance(y, outcome.mu).max() < _RUNAWAY)
        dispersion = self.response.dispersion(outcome)
        return GeneralizedSubmodel(columns, outcome.deviance, rank, outcome.coef, sound, dispersion)

    def predictor(self, model: GeneralizedSubmodel) -> Floats:
        coef = np.zeros(self.matrix.shape[1])
        coef[model.columns] = model.coef
        return self.matrix @ coef + (0 if self.response.offset is None else self.response.offset)

    def fit_near(
        self, base: GeneralizedSubmodel, column_sets: Sequence[Ints]
    ) -> list[GeneralizedSubmodel]:
        """Models that are close to `base`."""
        fits: list[GeneralizedSubmodel] = []
        for first in range(0, len(column_sets), _BATCH):
            batch = column_sets[first : first + _BATCH]
            with np.errstate(all="ignore"):
                settled = self._settle(base, batch) if self.together and base.sound else {}
            fits += [settled.get(at) or self.fit(columns) for at, columns in enumerate(batch)]
        return fits

    def _settle(
        self, base: GeneralizedSubmodel, batch: Sequence[Ints]
    ) -> dict[int, GeneralizedSubmodel]:
        masks = np.zeros((len(batch), self.matrix.shape[1]), bool)
        for mask, columns in zip(masks, batch, strict=True):
            mask[columns] = True
        used = masks.any(axis=0)
        if not used.any():
            return {}
        matrix, masks = self.matrix if used.all() else self.matrix[:, used], masks[:, used]
        information, target = self._regression(matrix, self.predictor(base))
        if not np.isfinite(information).all():
            return {}

        # Each model's inverse information, with zeros for the columns that it lacks.
        lengths = np.sqrt(np.maximum(information.diagonal(), 1e-300))
        pairs, scales = masks[:, :, None] & masks[:, None, :], np.outer(lengths, lengths)
        padding = np.eye(len(lengths)) * np.where(masks, 1e-13, 1)[:, None, :]
        inverses = np.linalg.inv(information / scales * pairs + padding) * pairs
        active = (abs(inverses).max(axis=(1, 2)) < _WORST_INFLATION).nonzero()[0]
        inverses /= scales

        coefs, remaining = inverses @ target, np.full(len(batch), np.inf)
        places, settled = used.cumsum() - 1, {}
        while len(active):
            scores, deviances = self._evaluate(matrix, coefs[active])
            steps = np.einsum("mij,mj->mi", inverses[active], scores)
            gains = np.einsum("mi,mi->m", steps, scores)
            coefs[active] += steps
            done = gains < _SETTLED * deviances
            for at, deviance in zip(active[done], (deviances - gains)[done], strict=True):
                coef = coefs[at, places[batch[at]]]
                settled[at] = GeneralizedSubmodel(batch[at], float(deviance), len(coef), coef)
            going = ~done & (gains < _SLOWEST * remaining[active]) & np.isfinite(deviances)
            remaining[active] = gains
            active = active[going]
        return settled

    def _regression(self, matrix: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """X'WX and X'Wz of a scoring step from this linear predictor."""
        response, mu = self.response, self.family.mean(eta)
        slope = self.family.slope(eta, mu)
        root = np.sqrt(response.full_weights / self.family.variance(mu)) * slope
        working = eta + (response.y - mu) / slope
        if response.offset is not None:
            working -= response.offset
        weighted = matrix * root[:, None]
        return weighted.T @ weighted, (working * root) @ weighted

    def _evaluate(self, matrix: Floats, coefs: Floats) -> tuple[Floats, Floats]:
        """Each model's score vector and deviance, which is NaN if its means are not allowed."""
        response, family, weights = self.response, self.family, self.response.full_weights
        canonical = (family.link, family.variance_name) in _CANONICAL
        scores, deviances = np.zeros_like(coefs), np.zeros(len(coefs))
        block = _BLOCK_CELLS // len(coefs)
        for first in range(0, len(matrix), block):
            rows = slice(first, first + block)
            eta = coefs @ matrix[rows].T
            if response.offset is not None:
                eta += response.offset[rows]
            mu = family.mean(eta)
            deviances += family.unit_deviance(response.y[rows], mu) @ weights[rows]
            pull = response.y[rows] - mu
            if not canonical:
                pull *= family.slope(eta, mu) / family.variance(mu)
                if not family.is_valid(eta, mu):
                    deviances[
                        [not family.is_valid(*pair) for pair in zip(eta, mu, strict=True)]
                    ] = np.nan
            if response.weights is not None:
                pull *= weights[rows]
            scores += pull @ matrix[rows]
        return scores, np.where(np.isfinite(deviances), deviances, np.nan)
