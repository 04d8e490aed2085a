"""A fit as tidy tables, with the columns of R's broom package in Python's spelling."""

import numpy as np
import pandas as pd

from featreport.core.errors import warn
from featreport.formula.language.syntax import Call, names_in
from featreport.models.criteria import fit_information
from featreport.models.inference.influence import residuals
lazy from featreport.models.fit import Fit


def tidy(fit: Fit, conf_int: bool, level: float, exponentiate: bool) -> pd.DataFrame:
    names = ("estimate", "std_error", "statistic", "p_value")
    columns = dict(zip(names, fit.summary().table.T, strict=True))
    if conf_int:
        columns["conf_low"], columns["conf_high"] = fit.confint(level).to_numpy().T
    if exponentiate:
        if not is_logarithmic(fit):
            warn(f"Under the {fit.family.link} link, exp(coef) is not a ratio of odds or means.")
        with np.errstate(over="ignore"):
            for name in columns.keys() & {"estimate", "conf_low", "conf_high"}:
                columns[name] = np.exp(columns[name])
    return pd.DataFrame({"term": list(fit.coefficient_names), **columns})


def is_logarithmic(fit: Fit) -> bool:
    """Whether coefficients are logarithms of ratios: of odds, means or geometric means."""
    left = fit.frame.terms.left
    is_logged = isinstance(left, Call) and left.function in ("log", "log1p", "np.log", "np.log1p")
    return bool(fit.family.ratio_key) or (is_logged and fit.family.predicts_on_response_scale)


def glance(fit: Fit) -> pd.DataFrame:
    summary = fit.summary()
    common = {
        "loglik": fit.loglik,
        "aic": summary.aic,
        "bic": fit_information("bic", fit),
        "deviance": fit.deviance,
        "df_residual": fit.df_residual,
        "nobs": fit.nobs,
    }
    named = {"covariance": fit.covariance.name} if fit.other_covariance else {}
    return pd.DataFrame([{**fit.kind.glance(summary), **common, **named}])


def augment(fit: Fit) -> pd.DataFrame:
    """As in broom, a glm's fitted values are on the link's scale, and its residuals deviance's."""
    frame, influence = fit.frame, fit.influence

    def on_all_rows(values: np.ndarray, fill: float) -> np.ndarray:
        full = np.full(len(frame), fill)
        full[influence.rows] = values
        return full

    added = {
        "fitted": fit.eta,
        "resid": residuals(fit, fit.kind.residual_type),
        "hat": on_all_rows(influence.leverage, 0.0),
        "sigma": on_all_rows(influence.deleted_sigma(), fit.sigma),
        "cooksd": on_all_rows(influence.cooks_distance(), 0.0),
        "std_resid": on_all_rows(influence.standardised("deviance"), np.nan),
    }
    used = set(names_in(frame.terms.tree))
    table = frame.data.pick([name for name in frame.data.names if name in used]).iloc[frame.rows]
    # The dot keeps broom's columns apart from the user's.
    return table.assign(**{f".{name}": values for name, values in added.items()})
