"""A fitted model. The work behind each method lives in a module of its own."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from featreport.core.arrays import Floats, Ints
from featreport.core.inputs import Data, PerRow
from featreport.core.results import Result
from featreport.formula.design.frame import ModelFrame
from featreport.formula.design.matrix import Design
from featreport.models import broom, prediction
from featreport.models.aliasing import Aliasing, aliasing_of
from featreport.models.cautions import cautions_of
from featreport.models.coefficients import coefficients_of
from featreport.models.inference import influence, intervals
from featreport.models.inference.collinearity import variance_inflation
from featreport.models.inference.covariance import Covariance, check_one_equation
from featreport.models.inference.robust import sandwich
from featreport.models.kinds.families import Family
from featreport.models.kinds.kind import Estimate, Kind
from featreport.models.summaries import Summary, summarise
from featreport.numerics.distributions import ratio
from featreport.numerics.levels.regression import leverages
lazy from featreport.models.diagnosis.diagnose import diagnose
lazy from featreport.models.diagnosis.result import Diagnosis
lazy from featreport.models.fitting import refit
lazy from featreport.models.inference.effects.means import MarginalMeans, marginal_means
lazy from featreport.models.inference.effects.slopes import AverageSlopes, average_slopes
lazy from featreport.models.inference.hypotheses.linear import Hypothesis, linear_hypothesis
lazy from featreport.models.pickled import companions


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimate, Result):
    """The result of `lm` or `glm`.

    Attributes
    ----------
    deviance : float
        For an lm, the residual sum of squares.
    dispersion : float
        The variance of the noise in an lm; 1 for the binomial and Poisson families.
    iterations : int
        How many the fit took.
    converged : bool
        Whether the iteration met its stopping rule.
    warnings : tuple of str
        About the fit itself: separation, no convergence, a boundary.
    """

    frame: ModelFrame
    design: Design
    other_covariance: Covariance | None = None  # in place of the model's own
    was_searched: bool = False  # whether these rows also chose the terms

    def __str__(self) -> str:
        return self.kind.print_fit(self)

    @property
    def kind(self) -> Kind:
        """The kind of model, with its settings."""
        return self.response.kind

    @property
    def family(self) -> Family:
        """The family, with its `.name` and `.link`."""
        return self.kind.family

    @property
    def event(self) -> str | None:
        """The class that a binomial model predicts."""
        return None if self.response.event is None else self.response.event.label

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes of a multinomial model, the baseline first."""
        return self.response.classes

    @property
    def theta(self) -> float | None:
        """A negative binomial model's variance is mu + mu² / theta. Infinity makes it Poisson."""
        return self.family.theta

    @property
    def coefficient_names(self) -> tuple[str, ...]:
        """R's name for each estimate. With an equation for each class, it is "class:column"."""
        if self.response.equations == 1:
            return self.design.columns
        return tuple(f"{k}:{name}" for k in self.classes[1:] for name in self.design.columns)

    @property
    def coefficient_terms(self) -> Ints:
        """The number of each estimate's term, or 0 for an intercept."""
        return np.tile(self.design.assign, self.response.equations)

    @property
    def formula(self) -> str:
        """The formula as text, with any dot written out."""
        return self.frame.terms.text

    @property
    def nobs(self) -> int:
        """The number of rows used, without those of zero weight."""
        return self.response.nobs

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.response.df - self.rank

    @property
    def df_null(self) -> int:
        """The degrees of freedom of the model with no terms."""
        return self.response.df - self.frame.terms.intercept * self.response.equations

    @property
    def df_dispersion(self) -> float:
        """The degrees of freedom of the dispersion: infinite where it is known."""
        return self.df_residual if self.family.estimates_dispersion else np.inf

    @cached_property
    def covariance(self) -> Covariance:
        """The covariance behind every test, interval and prediction."""
        own = Covariance(self.solution, self.dispersion, self.df_dispersion)
        return self.other_covariance or own

    @cached_property
    def overdispersion(self) -> float | None:
        """How many times as much as the family allows the counts vary, if that is clearly more."""
        return self.kind.spread_of_counts(self).excess

    def with_vcov(
        self,
        type: str | None = None,
        *,
        cluster: str | Sequence[str] | None = None,
        lag: int | None = None,
        prewhite: bool = True,
        adjust: bool = False,
        order_by: str | None = None,
    ) -> Fit:
        """This fit, with a robust covariance behind its every test, interval, table and report.

        The numbers and defaults are those of R's `sandwich` and `lmtest::coeftest`.

        Parameters
        ----------
        type : {"HC0", "HC1", "HC2", "HC3", "NeweyWest", "model"}, optional
            By default "HC3"; with clusters, "HC1" for `lm` and "HC0" for `glm`. "model" goes
            back to the model's own covariance.
        cluster : str or list of two str, optional
            The columns of the data within whose values rows may be correlated.
        lag : int, optional
            Newey-West's longest lag. By default it is chosen from the data.
        prewhite : bool, default True
            Whether Newey-West first removes a first-order autoregression.
        adjust : bool, default False
            Whether Newey-West is multiplied by N / (N - rank).
        order_by : str, optional
            The column of times for Newey-West. By default, the rows are taken to be in order.

        Returns
        -------
        Fit
        """
        chosen = sandwich.choose_sandwich(self, type, cluster, lag, prewhite, adjust, order_by)
        return sandwich.with_sandwich(self, chosen)

    @cached_property
    def trusted_covariance(self) -> Covariance:
        """What our verdicts go by: it allows for overdispersed counts and for few clusters."""
        covariance = self.allowing_for_dispersion().covariance
        return covariance.safer or covariance

    def allowing_for_dispersion(self) -> Fit:
        """This fit, with its quasi family's standard errors if the counts are overdispersed.

        Returns
        -------
        Fit
        """
        if self.other_covariance or not self.overdispersion:
            return self
        name = "corrected for overdispersion"
        scaled = Covariance(self.solution, self.overdispersion, self.df_residual, name)
        return replace(self, other_covariance=scaled)

    @cached_property
    def aliasing(self) -> Aliasing:
        """Why any columns have no estimate, and which estimates that makes arbitrary."""
        return aliasing_of(self)

    @property
    def cautions(self) -> tuple[str, ...]:
        """What a reader of R's print-out must know, and R does not say."""
        return cautions_of(self)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance of the model with no terms, but the same intercept and offset."""
        return self.kind.null_deviance(self.response, self.frame.terms.intercept, self.eta)

    @cached_property
    def loglik(self) -> float:
        """R's `logLik`. NaN for a quasi family."""
        return float(self.kind.log_likelihood(self.response, self.common_deviance, self.mu))

    @property
    def n_parameters(self) -> int:
        """The `df` of AIC: the rank, and the dispersion where a likelihood estimates it."""
        return int(self.kind.parameters(self.rank))

    @property
    def is_separated(self) -> bool:
        """Whether some rows are predicted perfectly, so that some estimates are really infinite."""
        return any(message.startswith("separation") for message in self.warnings)

    @property
    def has_diverged(self) -> bool:
        """Whether a better fit exists than the iteration found. Under separation none does."""
        ran_away = any("diverged" in message for message in self.warnings)
        return ran_away or not (self.converged or self.is_separated)

    @property
    def is_exact(self) -> bool:
        """Whether the noise that the fit estimates is nothing but rounding error."""
        floor = self.response.exact_deviance
        return self.family.estimates_dispersion and self.deviance <= floor

    @property
    def sigma(self) -> float:
        """The square root of the deviance per residual degree of freedom."""
        return float(np.sqrt(ratio(self.deviance, self.df_residual)))

    @property
    def standard_errors(self) -> Floats:
        """The coefficients' standard errors, as an array."""
        return self.covariance.standard_errors

    @property
    def coef(self) -> pd.Series:
        """The coefficients, under R's names. Aliased ones are NaN."""
        return pd.Series(self.estimates, list(self.design.columns), copy=True)

    @property
    def vcov(self) -> pd.DataFrame:
        """The coefficients' covariance matrix."""
        return self.by_coefficients(self.covariance.matrix)

    @property
    def fitted(self) -> pd.Series:
        """Each row's fitted mean, on the response's scale."""
        return self.by_row(self.mu)

    @property
    def residuals(self) -> pd.Series:
        """R's default: observed less fitted for an lm, deviance residuals for a glm."""
        return self.by_row(influence.residuals(self, self.kind.residual_type))

    @property
    def model_matrix(self) -> pd.DataFrame:
        """R's `model.matrix`."""
        return pd.DataFrame(self.design.matrix, self.frame.index, self.design.columns, copy=True)

    @cached_property
    def statsmodels(self) -> Any:
        """statsmodels' results, with this covariance and no aliased columns or zero weights."""
        self.solution.check_square()
        return self.kind.statsmodels(self)

    def summary(self) -> Summary:
        """R's `summary`.

        Returns
        -------
        Summary
            `str()` is R's print-out.
        """
        return summarise(self)

    def diagnose(self) -> Diagnosis:
        """Check what the model assumes, and say what to do about any failure.

        The checks are for curvature, unequal variance, overdispersion, excess zeros, collinearity,
        influence and serial correlation. Each is judged by its size as well as its p-value.

        Returns
        -------
        Diagnosis
            `.table` has a row for each check, `.problems` names those that fail, and `.tests` has
            every statistic as R gives it.
        """
        return diagnose(self)

    def tidy(
        self, *, conf_int: bool = False, level: float = 0.95, exponentiate: bool = False
    ) -> pd.DataFrame:
        """A row for each coefficient, as `broom::tidy` gives.

        Parameters
        ----------
        conf_int : bool, default False
            Whether to add the intervals of `confint`.
        level : float, default 0.95
            The confidence level.
        exponentiate : bool, default False
            Whether to give the estimates and intervals as ratios, such as odds ratios. As in
            broom, the standard errors and tests stay on the link's scale.

        Returns
        -------
        DataFrame
            Its columns are term, estimate, std_error, statistic and p_value; with `conf_int`, also
            conf_low and conf_high.
        """
        return broom.tidy(self, conf_int, level, exponentiate)

    def glance(self) -> pd.DataFrame:
        """Figures for the whole model, as `broom::glance` gives.

        Returns
        -------
        DataFrame
            One row.
        """
        return broom.glance(self)

    def augment(self) -> pd.DataFrame:
        """The rows used, with fitted values, residuals and influence.

        Returns
        -------
        DataFrame
            The model's columns, and .fitted, .resid, .hat, .sigma, .cooksd and .std_resid.
        """
        return broom.augment(self)

    @overload
    def predict(
        self,
        new: Data | None = None,
        *,
        type: Literal["link", "response"] | None = None,
        interval: Literal["none"] | None = None,
        level: float = 0.95,
        se_fit: Literal[False] = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.Series: ...
    @overload
    def predict(
        self,
        new: Data | None = None,
        *,
        type: Literal["terms"],
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        interval: Literal["confidence", "prediction"],
        level: float = 0.95,
        se_fit: bool = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: Literal[True],
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.Series | pd.DataFrame: ...
    def predict(
        self,
        new: Data | None = None,
        *,
        type: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
        se_fit: bool = False,
        offset: PerRow | None = None,
        weights: PerRow | float | None = None,
    ) -> pd.Series | pd.DataFrame:
        """Predict new rows, or the fit's own.

        Parameters
        ----------
        new : DataFrame, dict of columns, or Polars or Arrow table, optional
            A row with a missing predictor gets NaN.
        type : {"link", "response", "terms"}, default "link"
            As in R, a glm predicts on the link's scale unless asked for "response". "terms" gives
            each term's part of the linear predictor.
        interval : {"confidence", "prediction"}, optional
            For the mean (Wald's, in a glm), or for a new observation of a linear model.
        level : float, default 0.95
            The confidence level.
        se_fit : bool, default False
            Whether to add standard errors.
        offset : str or array-like, optional
            The new rows' offset, needed if the fit's was an array.
        weights : str, float or array-like, optional
            For a prediction interval: a new row's variance is the model's divided by its weight.

        Returns
        -------
        Series or DataFrame
            A Series of plain predictions. Otherwise a table with fit, lwr, upr and se_fit as asked
            for, or with a column for each term.
        """
        return prediction.predict(self, new, type, interval, level, se_fit, offset, weights)

    def confint(self, level: float = 0.95, *, method: str = "profile") -> pd.DataFrame:
        """Confidence intervals of the coefficients.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        method : {"profile", "wald"}, default "profile"
            R's `confint`, which profiles the likelihood of a glm, or R's `confint.default`.

        Returns
        -------
        DataFrame
            The two ends, for each coefficient.
        """
        return intervals.confidence_intervals(self, level, method)

    def hypothesis(self, *equations: str | Sequence[str], test: str | None = None) -> Hypothesis:
        """A joint Wald test of linear equations, as `car::linearHypothesis` gives.

        Parameters
        ----------
        *equations : str
            In the coefficients' names: "wt = hp", "2*wt + hp = 1", or just "wt" for "wt = 0".
        test : {"F", "Chisq"}, optional
            By default "F" for `lm` and "Chisq" for `glm`.

        Returns
        -------
        Hypothesis
            `str()` is R's print-out, `.table` its figures, and `.estimates` each left side.
        """
        return linear_hypothesis(self, equations, test)

    def emmeans(
        self,
        specs: str | Sequence[str],
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, object] | None = None,
        type: str = "link",
        level: float = 0.95,
    ) -> MarginalMeans:
        """Estimated marginal means, as `emmeans::emmeans` gives.

        The levels of other factors get equal weight, and other numbers are held at their means.
        In those, a row of grouped data counts as the cases that it stands for.

        Parameters
        ----------
        specs : str or list of str
            The columns of the data whose levels are compared.
        by : str or list of str, optional
            Those within whose levels they are compared.
        at : dict, optional
            Values for any variable, in place of its mean or its levels: {"wt": [2, 3]}.
        type : {"link", "response"}, default "link"
            "response" undoes the link, and a transformation of the response such as log(y + 1).
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        MarginalMeans
            `.table` has the figures, and `.pairs()` compares them.
        """
        return marginal_means(self, specs, by, at, type, level)

    def avg_slopes(
        self,
        variables: str | Sequence[str] | None = None,
        *,
        weights: PerRow | bool | None = None,
        level: float = 0.95,
    ) -> AverageSlopes:
        """Each variable's average effect on the response, as `marginaleffects::avg_slopes` gives.

        A number gets its slope through every term that it is in. A factor or a 0/1 column gets
        each level's difference from the first.

        Parameters
        ----------
        variables : str or list of str, optional
            Columns of the data; by default, all that the formula's right side uses.
        weights : bool, str or array-like, optional
            How much each row counts in the averages. By default, as the cases that it stands for:
            its binomial trials or its frequency, and otherwise one. False counts each row once,
            as `marginaleffects` does, and True takes the fit's weights. Or give a column's name,
            an R expression, or a value for each row.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        AverageSlopes
        """
        return average_slopes(self, variables, weights, level)

    def update(
        self, formula: str | None = None, data: Data | None = None, **changes: object
    ) -> Fit:
        """Refit with changes, as R's `update` does.

        Parameters
        ----------
        formula : str, optional
            A dot stands for that side of the present formula: ". ~ . - wt".
        data : DataFrame, dict of columns, or Polars or Arrow table, optional
            Other data.
        **changes
            Other arguments of `lm` or `glm`.

        Returns
        -------
        Fit
        """
        return refit(self, formula, data, changes)

    @overload
    def resid(self, type: Literal["response", "working", "pearson", "deviance"]) -> pd.Series: ...
    @overload
    def resid(self, type: Literal["partial"]) -> pd.DataFrame: ...
    @overload
    def resid(self, type: str) -> pd.Series | pd.DataFrame: ...
    def resid(self, type: str) -> pd.Series | pd.DataFrame:
        """Residuals of a given type.

        Parameters
        ----------
        type : {"response", "working", "pearson", "deviance", "partial"}
            As in R's `residuals`.

        Returns
        -------
        Series or DataFrame
            Partial residuals have a column for each term.
        """
        if type == "partial":
            return self.predict(type="terms") + self.resid("working").to_numpy()[:, None]
        return self.by_row(influence.residuals(self, type))

    @property
    def sample(self) -> Fit:
        """What plots and checks of residuals use: this fit, or if scanned a refit of a sample."""
        return self

    def total[Sum](
        self, work: Callable[[Fit], Sum], merge: Callable[[Sum, Sum], Sum] = operator.add
    ) -> Sum:
        """A figure that is a sum over the rows.

        Parameters
        ----------
        work : callable
            Of this fit; or if the data is scanned, of the fit's part in each block of rows.
        merge : callable, default addition
            Joins the answers of two blocks.

        Returns
        -------
        object
        """
        return work(self)

    @property
    def column_means(self) -> Floats:
        """Those of the model matrix, without weights."""
        return np.asarray(np.ones(len(self.eta)) @ self.design.stored / len(self.eta))

    @property
    def residual_quartiles(self) -> list[float]:
        """The least Pearson residual, the three quartiles, and the greatest."""
        ordered = np.sort(influence.residuals(self, "pearson"))  # quicker than np.quantile
        places = [divmod(quarter * (len(ordered) - 1), 4) for quarter in range(5)]
        return [
            ordered[low] + (ordered[low + 1] - ordered[low]) * part / 4 if part else ordered[low]
            for low, part in places
        ]

    @cached_property
    def leverages(self) -> Floats:
        """The diagonal of the hat matrix, as an array."""
        check_one_equation(self, "Leverage")
        values = leverages(self.solution, self.design.stored, self.working_weights)
        values[values > 1 - 1e-11] = 1  # the row alone sets a coefficient
        values.flags.writeable = False
        return values

    @property
    def influence(self) -> influence.Influence:
        """What the measures of influence are computed from."""
        # Kept here, it would form a cycle, and a dropped fit would hold its matrix until collected.
        return influence.Influence(self)

    @cached_property
    def working_rss(self) -> float:
        """The residual sum of squares of the last weighted regression."""
        if self.family.is_linear:
            return self.deviance
        return self.total(influence.working_rss)

    def hatvalues(self) -> pd.Series:
        """Each row's leverage.

        Returns
        -------
        Series
            By row, without rows of zero weight.
        """
        return self.influence.labelled(self.influence.leverage, fill=0)

    def cooks_distance(self) -> pd.Series:
        """Each row's Cook's distance.

        Returns
        -------
        Series
            By row, without rows of zero weight.
        """
        return self.influence.labelled(self.influence.cooks_distance())

    def rstandard(self, type: str = "pearson") -> pd.Series:
        """Standardised residuals.

        Parameters
        ----------
        type : {"pearson", "deviance"}, default "pearson"
            The residuals to standardise.

        Returns
        -------
        Series
            By row, without rows of zero weight.
        """
        return self.influence.labelled(self.influence.standardised(type))

    def rstudent(self) -> pd.Series:
        """Pearson residuals, studentised: any dispersion is estimated without the row.

        Returns
        -------
        Series
            By row, without rows of zero weight.
        """
        return self.influence.labelled(self.influence.studentised())

    def vif(self) -> pd.Series | pd.DataFrame:
        """Variance inflation, as `car::vif` gives.

        Returns
        -------
        Series or DataFrame
            By term. If any term has several columns, a table of GVIFs.
        """
        return variance_inflation(self)

    def vcov_hc(self, type: str = "HC3") -> pd.DataFrame:
        """A covariance robust to unequal variances, as `sandwich::vcovHC` gives.

        Parameters
        ----------
        type : {"HC0", "HC1", "HC2", "HC3"}, default "HC3"
            The correction for small samples.

        Returns
        -------
        DataFrame
        """
        return self.by_coefficients(sandwich.leverage_corrected(self, type).matrix)

    def by_row(self, values: Floats) -> pd.Series:
        """Label values as the fit's rows are.

        Parameters
        ----------
        values : ndarray
            One for each row.

        Returns
        -------
        Series
        """
        return pd.Series(*self.frame.padded(values), copy=False)

    def by_coefficients(self, matrix: Floats) -> pd.DataFrame:
        """Label a square matrix as the coefficients are.

        Parameters
        ----------
        matrix : ndarray
            Without the aliased coefficients, which get NaN.

        Returns
        -------
        DataFrame
        """
        names = list(self.coefficient_names)
        return pd.DataFrame(self.solution.spread(matrix), names, names, copy=True)

    def _companions(self) -> list[object]:
        recipe = self.other_covariance.recipe if self.other_covariance else None
        return companions([(self.frame, self.response)], recipe)

    def _record(self) -> dict[str, Any]:
        figures, shown = self.glance(), coefficients_of(self)
        return {
            "model": self.kind.function,
            "formula": self.formula,
            "family": self.family.name,
            "link": self.family.link,
            "event": self.event,
            "overdispersion": self.overdispersion,
            "covariance": self.covariance.name or None,
            **{name: figures[name].iloc[0] for name in figures.columns},
            "rows_dropped": self.frame.dropped.count,
            "coefficients": self.tidy(),
            "corrected": shown.frame() if shown.is_corrected else None,
            "warnings": self.frame.warnings + self.warnings,
            "cautions": self.cautions,
        }
