"""Each statistic's label, digits, direction and meaning, for every table and plot."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Statistic:
    label: str
    # Decimal places, "significant" for a figure in the data's own units, "p" for a p-value, or
    # "share" for a percentage.
    digits: int | Literal["significant", "p", "share"] = "significant"
    meaning: str = ""
    better: Literal["lower", "higher"] | None = None

    @property
    def in_sentence(self) -> str:
        """The label without a heading's capital. Names and abbreviations keep theirs."""
        keeps = self.label.startswith("Mallows") or not self.label[1:2].islower()
        return self.label if keeps else self.label[0].lower() + self.label[1:]


STATISTICS = {
    "nobs": Statistic("Rows", 0),
    "cases": Statistic("Cases", 0),
    "size": Statistic("Size", 0, "The number of terms (or columns) chosen, the intercept aside."),
    "df": Statistic("df", 0, "The number of estimated parameters, any dispersion included."),
    "df_residual": Statistic("Residual df", 0, "The number of rows less that of coefficients."),
    "df_term": Statistic("Df", 0, "The number of coefficients that the test is of."),
    "sum_of_squares": Statistic("Sum Sq", meaning="The variation that a term accounts for."),
    "mean_square": Statistic("Mean Sq", meaning="A sum of squares over its degrees of freedom."),
    "rss": Statistic("RSS", meaning="The sum of squared residuals.", better="lower"),
    "deviance": Statistic(
        "Deviance", meaning="The lack of fit, measured against a perfect model.", better="lower"
    ),
    "minus_two_loglik": Statistic(
        "-2 log-lik.", 3, "Lack of fit, on one scale whatever each model's theta.", "lower"
    ),
    "theta": Statistic(
        "Theta",
        meaning="The counts' variance is mean + mean² / theta; the larger, the more Poisson.",
    ),
    "accuracy": Statistic(
        "Accuracy", 3, "The share of held-out cases whose likeliest class is their own.", "higher"
    ),
    "r_squared": Statistic(
        "R²", 4, "The share of variation (for a glm, of deviance) that is explained.", "higher"
    ),
    "deviance_explained": Statistic(
        "Deviance explained", 4, "The share of the null deviance that the terms remove.", "higher"
    ),
    "leverage": Statistic(
        "Leverage",
        3,
        "How unusual a row's predictors are, from 0 to 1, and so its pull on the fit.",
    ),
    "cooks_distance": Statistic(
        "Cook's distance",
        meaning="How far the estimates move if the row is left out; above 0.5 is a lot.",
    ),
    "adj_r_squared": Statistic(
        "Adjusted R²", 4, "R² less a charge for each coefficient; higher is better.", "higher"
    ),
    "mallows_cp": Statistic(
        "Mallows' Cp",
        3,
        "Prediction error relative to the full model's noise; lower is better, and a model "
        "that omits nothing lies near its number of coefficients.",
        "lower",
    ),
    "cp": Statistic(
        "cp",
        3,
        "RSS / RSS(full) − N + 2p, a form found in R tutorials; it lies near 2p − N whatever "
        "the fit, so it cannot choose a model.",
    ),
    "aic": Statistic("AIC", 3, "Lack of fit plus 2 for each parameter; lower is better.", "lower"),
    "aicc": Statistic("AICc", 3, "AIC corrected for small samples; lower is better.", "lower"),
    "bic": Statistic(
        "BIC", 3, "Like AIC, but each parameter costs log(N), which favours small models.", "lower"
    ),
    "relative_aic": Statistic(
        "Relative AIC", 3, "AIC less a constant, as R's drop1 and add1 print it.", "lower"
    ),
    "qaic": Statistic("QAIC", 3, "AIC that allows for overdispersion; lower is better.", "lower"),
    "qaicc": Statistic("QAICc", 3, "QAIC corrected for small samples; lower is better.", "lower"),
    "qbic": Statistic("QBIC", 3, "BIC that allows for overdispersion; lower is better.", "lower"),
    "delta_se": Statistic(
        "SE of delta", meaning="The standard error of the distance from the best, row for row."
    ),
    "delta": Statistic("Delta", 3, "The distance from the best model on the chosen criterion."),
    "weight": Statistic(
        "Weight", 3, "Akaike weight: a model's share of the evidence among all that competed."
    ),
    "estimate": Statistic(
        "Estimate",
        meaning="The change in the response (for a glm, on the link's scale) for one unit of the "
        "column, with the others held fixed.",
    ),
    "std_error": Statistic(
        "Std. error", meaning="How much the estimate would vary from sample to sample."
    ),
    "adjusted_se": Statistic(
        "Adjusted SE",
        meaning="A standard error that includes the spread between models, widened for few rows.",
    ),
    "importance": Statistic("Importance", 3, "The summed weight of the models that hold the term."),
    "conf_low": Statistic("Lower"),
    "conf_high": Statistic("Upper"),
    "interval": Statistic(
        "95% interval", meaning="A range that would hold the true value in 95% of samples."
    ),
    "odds_ratio": Statistic(
        "Odds ratio", meaning="The factor by which one unit of the column multiplies the odds."
    ),
    "mean_ratio": Statistic(
        "Ratio", meaning="The factor by which one unit of the column multiplies the mean."
    ),
    "t_value": Statistic("t", 2, "The estimate divided by its standard error."),
    "z_value": Statistic("z", 2, "The estimate divided by its standard error."),
    "statistic": Statistic(
        "Statistic", 3, "The test's measure of the gain in fit; larger is stronger evidence."
    ),
    "sigma": Statistic(
        "Residual SE", meaning="The typical size of a residual, in the response's units."
    ),
    "dispersion": Statistic(
        "Dispersion", meaning="The factor by which the family's variance is scaled to fit the data."
    ),
    "p_value": Statistic(
        "p-value", "p", "The chance of an effect at least this large if there were truly none."
    ),
    "marginal_mean": Statistic(
        "Mean", meaning="The model's prediction, with other variables balanced or held fixed."
    ),
    "comparison": Statistic(
        "Difference or ratio", meaning="The first mean less the second, or over it."
    ),
    "average_effect": Statistic(
        "Average effect",
        meaning="The change in the prediction when one variable changes and the others keep "
        "their values, averaged over the rows.",
    ),
    "combination": Statistic("Value", meaning="An equation's left side, at the estimates."),
    "mse": Statistic("MSE", meaning="The mean squared error on held-out rows.", better="lower"),
    "rmse": Statistic(
        "RMSE", meaning="The root of the mean squared error on held-out rows.", better="lower"
    ),
    "mae": Statistic("MAE", meaning="The mean absolute error on held-out rows.", better="lower"),
    "auc": Statistic(
        "AUC", 3, "The chance that a held-out success is ranked above a failure.", "higher"
    ),
    "brier": Statistic(
        "Brier score", 4, "The mean squared error of held-out probabilities.", "lower"
    ),
    "cv_error": Statistic(
        "Held-out error",
        meaning="The mean squared error (for a glm, mean deviance) on rows that took no part "
        "in choosing or fitting the model.",
        better="lower",
    ),
    "cv_se": Statistic("± SE", meaning="The standard error of the held-out error."),
    "tuning_error": Statistic(
        "Error in the folds",
        meaning="The mean squared error (for a glm, mean deviance) on held-out rows. The same rows "
        "chose the model, so the lowest is too low on average.",
        better="lower",
    ),
    "tuning_se": Statistic("± SE", meaning="The standard error of the held-out error."),
    "lambda": Statistic("Lambda", meaning="The weight of the penalty; larger shrinks more."),
    "gamma": Statistic("Gamma", 2, "The share of the shrinkage that a relaxed lasso keeps."),
    "deviance_ratio": Statistic(
        "Explained", 4, "The share of the null deviance explained, on the rows that were fitted."
    ),
    "cv_r_squared": Statistic(
        "Held-out R²",
        3,
        "The share of the intercept-only model's held-out error that is removed; zero or less "
        "means no gain.",
        "higher",
    ),
    "predictive_r_squared": Statistic(
        "Predictive R²", 3, "One less the held-out MSE over the response's variance.", "higher"
    ),
    "stability": Statistic(
        "Stability", meaning="The share of training folds in which a method chose the term."
    ),
    "share": Statistic(
        "Chosen in", "share", "The share of random halves of the rows on which it was chosen."
    ),
    "searched_p_value": Statistic(
        "Adjusted p-value",
        "p",
        "A p-value that allows for the search and for the number of terms, given the other terms.",
    ),
    "searched_interval": Statistic(
        "Adjusted interval",
        meaning="A 95% interval for the unshrunken coefficient, which allows for the search.",
    ),
    "stand_ins": Statistic(
        "Stand-ins", meaning="Terms whose correlation with this one is at least 0.9."
    ),
    "relevance": Statistic(
        "Relevance", 4, "The mutual information with the response, in nats.", "higher"
    ),
    "redundancy": Statistic(
        "Redundancy", 4, "The mean mutual information with the features ranked above.", "lower"
    ),
    "score": Statistic("Score", 4, "Relevance set against redundancy when the feature was placed."),
    "vip": Statistic(
        "VIP", 3, "Importance in the PLS projection; above 1 is more than average.", "higher"
    ),
    "selectivity_ratio": Statistic(
        "Selectivity ratio",
        3,
        "A feature's variance along the predictive direction, over the rest of its variance.",
        "higher",
    ),
}


def statistic(key: str) -> Statistic:
    """The entry for a table's column; an unlisted column is labelled by its own name."""
    return STATISTICS.get(key) or Statistic(key[:1].upper() + key[1:].replace("_", " "))
