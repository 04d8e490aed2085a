"""`fit.statsmodels`: statsmodels' own models and results, holding a fit's estimates.

The subclasses add what statsmodels cannot know: the formula, the offset and the rows left out.
They keep their parents' constructors, through which statsmodels builds variants of a model, and
their parents' names, which its summaries print.
"""

from collections.abc import Callable
from copy import copy
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from statsmodels.base import elastic_net
from statsmodels.genmod import generalized_linear_model as generalized
from statsmodels.genmod.families import Binomial, Poisson
from statsmodels.genmod.families.links import Link
from statsmodels.regression import linear_model as linear

from featreport.core.arrays import Floats
from featreport.core.errors import FeatreportError, warn
from featreport.models.kinds.glm.likelihood import has_fractional_counts
from featreport.models.kinds.statsmodels_data import FitData
lazy from featreport.models.fit import Fit

if TYPE_CHECKING:
    _Mixin = Any
else:
    _Mixin = object


def _results(fit: Fit, model: Any, constants: int) -> Any:
    """The results as statsmodels hands them out, with pandas labels."""
    model.estimates = fit.estimates[fit.solution.kept]
    model.normalized_cov_params = fit.solution.unscaled_covariance.copy()
    model.k_constant = model.data.k_constant
    # statsmodels' own rank is lower than R's where columns differ greatly in size.
    model.rank, model.df_resid = fit.rank, float(fit.df_residual)
    model.df_model = float(fit.rank - constants)
    model._data_attr.extend(FitData.ROW_DATA)
    results = model.fit()
    if fit.other_covariance:
        _take_covariance(results._results, fit)
    return results


def _take_covariance(results: Any, fit: Fit) -> None:
    """Set what statsmodels' own robust results set. Its sandwiches have other corrections."""
    covariance, recipe = fit.covariance, fit.covariance.recipe
    results.cov_params_default = covariance.matrix.copy()
    results.cov_kwds = {"description": f"Standard errors are {covariance.name}."}
    if not recipe:
        results.cov_type = "fixed scale"
        results.cov_kwds["scale"] = covariance.middle
    else:
        kind = "HAC" if recipe.type == "NeweyWest" else recipe.type
        results.cov_type = "cluster" if recipe.cluster else kind
    results.use_t = bool(np.isfinite(covariance.df))
    # A variance of zero or less gives no standard error, and too few clusters give no F.
    results._cache["bse"] = fit.standard_errors[fit.solution.kept]
    summary = fit.summary()
    if summary.fstatistic and summary.fstatistic[1] == results.df_model:
        results._cache |= {"fvalue": summary.fstatistic[0], "f_pvalue": summary.f_p_value}


def linear_result(fit: Fit) -> Any:
    data, weights = FitData.of(fit, fit.response.less_offset), fit.response.weights
    if weights is None:
        model = OLS(data.endog, data.exog, hasconst=False)
    else:
        model = WLS(data.endog, data.exog, weights[data.used], hasconst=False)
    model.data, model.triangle = data, fit.solution.in_order().triangle.copy()
    model.pinv_wexog = fit.solution.inverse @ (model.wexog @ fit.solution.inverse).T
    model.wexog_singular_values = np.linalg.svd(model.triangle, compute_uv=False)
    return _results(fit, model, data.k_constant)


def generalized_result(fit: Fit) -> Any:
    response, distribution = fit.response, fit.family
    y, weights, trials = response.y, response.weights, response.trials
    if trials is not None:
        weights = fit.frame.weights
    elif distribution.name == "binomial" and (y % 1).any() and not has_fractional_counts(response):
        trials, weights = weights, None  # R's other way to write counts
    data = FitData.of(fit, y if trials is None else np.column_stack([y, 1 - y]) * trials[:, None])

    family = _native(distribution.statsmodels)
    family.link = _native(family.link)
    family.safe_links = [Link]  # the fit has shown that this link serves
    # Kept on the family, which every variant of the model inherits.
    family.fit_defaults = (
        {"scale": "X2", "use_t": True} if distribution.estimates_dispersion else {}
    )
    weights = None if weights is None else weights[data.used]
    model = GLM(data.endog, data.exog, family, data.offset, var_weights=weights, hasconst=False)
    model.data, model.mu = data, fit.mu[data.used]
    model.weights = np.asarray(fit.working_weights)[data.used]
    model.outcome = fit.dispersion, fit.iterations, fit.converged
    return _results(fit, model, 1)


def _native(ours: Any) -> Any:
    """A copy of a family or link without R's limits, which break complex-step derivatives."""
    native = copy(ours)
    native.__class__ = next(c for c in type(ours).__mro__ if c.__module__.startswith("statsmodels"))
    return native


def _by_name(method: Callable[..., Any], values: tuple[Any, ...], named: Any) -> dict[str, Any]:
    """The arguments that are not None, by name."""
    accepted = signature(method)
    accepted.bind_partial(*values, **named)  # raises as the call would
    given = dict(zip(accepted.parameters, values, strict=False)) | named
    return {name: value for name, value in given.items() if value is not None}


class _Model(_Mixin):
    @property
    def _is_variant(self) -> bool:
        """Whether statsmodels built this model, from arrays of its own."""
        return not isinstance(self.data, FitData)

    def _adopted(self, results: Any) -> Any:
        """Results that statsmodels made, taught the formula."""
        inner = getattr(results, "_results", results)
        if not self._is_variant:
            inner.__class__ = _OUR_RESULTS.get(type(inner), type(inner))
        return results

    def _aligned(self, options: dict[str, Any]) -> dict[str, Any]:
        if self._is_variant or not options.get("cov_kwds"):
            return options
        return options | {"cov_kwds": self.data.aligned(options["cov_kwds"])}

    def fit_regularized(self, *values: Any, **named: Any) -> Any:
        return self._adopted(super().fit_regularized(*values, **named))


class _LinearModel(_Model):
    """Its `endog` is the response less any offset, which predictions put back."""

    def fit(self, *values: Any, **named: Any) -> Any:
        if self._is_variant:
            return super().fit(*values, **named)
        options = self._aligned(_by_name(super().fit, values, named))
        options.pop("method", None)
        kind = OLSResults if isinstance(self, OLS) else RegressionResults
        results = kind(self, self.estimates.copy(), self.normalized_cov_params.copy(), **options)
        return linear.RegressionResultsWrapper(results)

    def predict(self, params: Floats, exog: Any = None, offset: Any = None) -> Any:
        if exog is None and offset is None and not self._is_variant:
            offset = self.data.offset
        return super().predict(params, exog) + (0 if offset is None else np.asarray(offset))


class OLS(_LinearModel, linear.OLS):
    pass


class WLS(_LinearModel, linear.WLS):
    pass


class GLM(_Model, generalized.GLM):
    def fit(self, *values: Any, **named: Any) -> Any:
        given = self._aligned(_by_name(super().fit, values, named))
        options = getattr(self.family, "fit_defaults", {}) | given
        if self._is_variant:
            return super().fit(**options)
        if given.keys() - {"cov_type", "cov_kwds", "use_t"} or given.get("cov_type") == "eim":
            return self._adopted(super().fit(**{"start_params": self.estimates.copy()} | options))
        self.scaletype = options.pop("scale", None)
        self.scale, iterations, converged = self.outcome
        covariance = self.normalized_cov_params.copy()
        results = GLMResults(self, self.estimates.copy(), covariance, self.scale, **options)
        results.method, results.converged = "IRLS", converged
        results.mle_settings = {"wls_method": "qr", "optimizer": "IRLS"}
        results.fit_history = {"iteration": iterations}
        return generalized.GLMResultsWrapper(results)

    def fit_constrained(self, constraints: Any, start_params: Any = None, **options: Any) -> Any:
        constraints = constraints if self._is_variant else self.data.constraints(constraints)
        return super().fit_constrained(constraints, start_params, **self._aligned(options))

    def _estimate_x2_scale(self, mu: Floats) -> float:
        # statsmodels leaves a binomial's trials out of this sum, though not out of `pearson_chi2`.
        squares = (self.endog - mu) ** 2 / self.family.variance(mu)
        return np.sum(squares * self.iweights * self.n_trials) / self.df_resid


class _Predictions(_Mixin):
    def _coded(self, exog: Any, transform: bool, options: dict[str, Any]) -> tuple[Any, Any]:
        """A matrix, and options with its offset. One that the caller gives replaces the fit's."""
        data, needs_offset = self.model.data, not options.keys() & {"offset", "exposure"}
        if exog is None:
            offset = data.offset
        elif transform:
            exog, offset = data.code(exog, needs_offset)
        else:
            exog, offset = data.kept_columns(exog), None
        return exog, options | ({"offset": offset} if needs_offset and offset is not None else {})

    def predict(self, exog: Any = None, transform: bool = True, *values: Any, **named: Any) -> Any:
        options = _by_name(self.model.predict, (None, None, *values), named)
        exog, options = self._coded(exog, transform, options)
        return super().predict(exog, False, **options)


class _Results(_Predictions):
    def t_test(self, r_matrix: Any, *values: Any, **named: Any) -> Any:
        return super().t_test(self.model.data.constraints(r_matrix), *values, **named)

    def wald_test(self, r_matrix: Any, *values: Any, **named: Any) -> Any:
        return super().wald_test(self.model.data.constraints(r_matrix), *values, **named)

    def t_test_pairwise(self, term_name: str, *values: Any, **named: Any) -> Any:
        codings = self.model.data.model_spec.term_codings
        if not any(t.name() == term_name and c[0].contrast_matrices for t, c in codings.items()):
            raise FeatreportError(
                f"t_test_pairwise() needs a factor of the model with no aliased coefficient, "
                f"and {term_name!r} is not one."
            )
        return super().t_test_pairwise(term_name, *values, **named)

    def remove_data(self) -> None:
        self.model.data.leave_fit()
        super().remove_data()


class _LinearResults(_Results):
    @property
    def fittedvalues(self) -> Any:
        return self.model.predict(self.params)

    @property
    def effects(self) -> Floats:
        """Q'y. Without it `anova_lm` finds its own, and forgets the weights."""
        return np.asarray(self.model.triangle @ self.params)

    def compare_lm_test(self, restricted: Any, *values: Any, **named: Any) -> Any:
        if self.cov_type in ("cluster", "HAC") and not self.cov_kwds.keys() & {"groups", "maxlags"}:
            raise FeatreportError(
                "compare_lm_test() cannot use this fit's covariance. For a Wald test that does, "
                "give the two fits to featreport's anova()."
            )
        unlabelled = getattr(restricted, "_results", restricted)  # statsmodels fails on a Series
        return super().compare_lm_test(unlabelled, *values, **named)

    def get_robustcov_results(self, *values: Any, **named: Any) -> Any:
        return super().get_robustcov_results(*values, **self.model.data.aligned(named))

    def get_prediction(self, *values: Any, **named: Any) -> Any:
        options = _by_name(super().get_prediction, values, named)
        exog, transform = options.pop("exog", None), options.pop("transform", True)
        given = options.pop("pred_kwds", {})
        if "offset" in options:
            given = given | {"offset": options.pop("offset")}
        exog, given = self._coded(exog, transform, given)
        return super().get_prediction(exog, False, pred_kwds=given, **options)


class OLSResults(_LinearResults, linear.OLSResults):
    pass


class RegressionResults(_LinearResults, linear.RegressionResults):
    # statsmodels has these for OLS alone, so they are those of the weighted rows, as in R.

    def get_influence(self) -> Any:
        return self._as_ols().get_influence()

    def outlier_test(self, *values: Any, **named: Any) -> Any:
        return self._as_ols().outlier_test(*values, **named)

    def _as_ols(self) -> Any:
        model = self.model
        matrix = pd.DataFrame(model.wexog, model.data.row_labels, model.exog_names)
        return linear.OLS(model.wendog, matrix).fit(method="qr")


class GLMResults(_Results, generalized.GLMResults):
    def get_prediction(self, *values: Any, **named: Any) -> Any:
        options = _by_name(super().get_prediction, values, named)
        exog, transform = options.pop("exog", None), options.pop("transform", True)
        exog, options = self._coded(exog, transform, options)
        return super().get_prediction(exog, transform=False, **options)

    def get_distribution(self, *values: Any, **named: Any) -> Any:
        # statsmodels' own passes the offset on as an exposure.
        options = _by_name(super().get_distribution, values, named)
        exog, options = self._coded(options.pop("exog", None), True, options)
        if self.scale != 1 and isinstance(self.family, Binomial | Poisson):
            warn("The distribution has a dispersion of 1, and not that of the fit.")
        return self.model.get_distribution(self.params, self.scale, exog, **options)

    def remove_data(self) -> None:
        self.model.data.leave_fit()
        # In a subclass, statsmodels' method misses the residuals.
        self.__class__ = generalized.GLMResults
        try:
            self.remove_data()
        finally:
            self.__class__ = GLMResults


class RegularizedResults(_Predictions, elastic_net.RegularizedResults):
    pass


_OUR_RESULTS = {
    ours.__bases__[-1]: ours
    for ours in (OLSResults, RegressionResults, GLMResults, RegularizedResults)
}
