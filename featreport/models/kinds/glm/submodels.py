"""glm fits of some of a design's columns, many at a time.

Models that differ from a fitted one by a term have almost its weights. So they all take scoring
steps together with its information matrix, at two matrix products a step. Any that does not settle
quickly is fitted alone, as R would fit it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from featreport.core.arrays import Bools, Floats, Ints
from featreport.models.kinds.families import Family
from featreport.models.submodels import Submodel, Submodels
from featreport.numerics.linear.least_squares import solve_columns, triangular_factor
from featreport.numerics.linear.submodels import LinearSubmodels

_BATCH = 32
_BLOCK_CELLS = 2**15
_SETTLED = 1e-9  # the share of the deviance that a further step may still remove
_SLOWEST = 0.3  # each step must shrink that remainder to this share of the last
_WORST_INFLATION = 1e8


class GeneralizedSubmodels(Submodels):
    @property
    def family(self) -> Family:
        return self.response.family

    def fit_near(self, base: Submodel, column_sets: Sequence[Ints]) -> list[Submodel]:
        fits: list[Submodel] = []
        for first in range(0, len(column_sets), _BATCH):
            batch = column_sets[first : first + _BATCH]
            with np.errstate(all="ignore"):
                settled = self._settle(base, batch) if self.may_share and base.is_minimum else {}
            fits += [settled.get(at) or self.fit(columns) for at, columns in enumerate(batch)]
        return fits

    def _settle(self, base: Submodel, batch: Sequence[Ints]) -> dict[int, Submodel]:
        masks = np.zeros((len(batch), self.matrix.shape[1]), bool)
        for mask, columns in zip(masks, batch, strict=True):
            mask[columns] = True
        used = np.asarray(masks.any(axis=0))
        if not used.any():
            return {}
        matrix, masks = self.matrix if used.all() else self.matrix[:, used], masks[:, used]
        information, target = self._regression(matrix, self.predictor(base))
        self.work += 1_000_000 + len(batch) * (len(matrix) + 500) * (150 + 2 * len(base.columns))
        if not np.isfinite(information).all():
            return {}

        # Each model's inverse information, with zeros for the columns that it lacks.
        lengths = np.sqrt(np.maximum(information.diagonal(), 1e-300))
        masks = self._without_aliased(masks, used)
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
                settled[at] = Submodel(batch[at], float(deviance), int(masks[at].sum()), coef)
            going = ~done & (gains < _SLOWEST * remaining[active]) & np.isfinite(deviances)
            remaining[active] = gains
            active = active[going]
        return settled

    @cached_property
    def _dependencies(self) -> LinearSubmodels | None:
        """The design's own factor, if some columns are aliased."""
        response = self.response
        factor = triangular_factor(self.matrix, response.y, response.weights)
        design = LinearSubmodels(factor, response.kind.rank_tolerance)
        count = self.matrix.shape[1]
        return design if design.fit(np.arange(count)).rank < count else None

    def _without_aliased(self, masks: Bools, used: Bools) -> Bools:
        """Aliased columns would make each model's information singular, and so its fit slow."""
        if (design := self._dependencies) is None:
            return masks
        kept, columns = np.zeros_like(masks), used.nonzero()[0]
        for mask, own in zip(masks, kept, strict=True):
            solution = solve_columns(design.factor, columns[mask], design.tolerance)
            own[mask.nonzero()[0][solution.kept]] = True
        self.work += 200_000 * len(masks)
        return kept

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
            if not family.is_canonical:
                pull *= family.slope(eta, mu) / family.variance(mu)
                if not family.is_valid(eta, mu):
                    deviances[
                        [not family.is_valid(*pair) for pair in zip(eta, mu, strict=True)]
                    ] = np.nan
            if response.weights is not None:
                pull *= weights[rows]
            scores += pull @ matrix[rows]
        return scores, np.where(np.isfinite(deviances), deviances, np.nan)
