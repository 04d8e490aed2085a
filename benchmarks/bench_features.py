"""Every other feature beside R, on a small and a large table with mixed columns."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from harness import Timing, correlated_data, print_timings, time_each_in_r, time_python

import featreport as fr

SUM = " + ".join(f"x{j}" for j in range(1, 9))
MIXED = f"{SUM} + group"
FIFTY = [f"y ~ x{1 + k % 8} + x{1 + k // 8} + I(x1^{2 + k % 2}) + group" for k in range(50)]
_Work = Callable[[pd.DataFrame, Any], Any]


def mixed_data(rows: int) -> pd.DataFrame:
    rng, data = np.random.default_rng(1), correlated_data(rows, 8)
    mean = np.exp(0.2 * data["y"])
    return data.assign(
        group=rng.choice(list("abcde"), rows),
        town=[f"t{code}" for code in rng.permutation(rows) % min(300, rows // 20)],
        gappy=data["x1"].mask(rng.random(rows) < 0.1) ** 2,
        w=rng.uniform(0.5, 2, rows),
        hit=rng.binomial(1, mean / (1 + mean)),
        count=rng.poisson(3 * mean),
        size=rng.gamma(8, mean / 8),
    )


def _fit(formula: str, family: str = "", link: str = "", weights: str = "") -> tuple[_Work, str]:
    extra = f", weights = {weights}" * bool(weights)
    if not family:
        return (lambda d, _: fr.lm(formula, d, weights=weights or None)), f"lm({formula}, d{extra})"
    family += f'(link = "{link}")' * bool(link)
    return (lambda d, _: fr.glm(formula, d, family)), f"glm({formula}, {family}, d)"


def _summary(*model: str, **options: str) -> tuple[None, _Work, str]:
    ours, theirs = _fit(*model, **options)
    return None, lambda d, _: ours(d, None).summary().table[:, 1], f"coef(summary({theirs}))[, 2]"


LM, LOGIT = _fit(f"y ~ {MIXED}"), _fit(f"hit ~ {MIXED}", "binomial")
# For each piece of work: the fit that it starts from, our code, and R's.
WORK: dict[str, tuple[Any, _Work, str]] = {
    "lm, text with up to 300 levels": _summary("y ~ x1 + town"),
    "lm, interactions": _summary("y ~ (x1 + x2 + x3 + group)^3"),
    "lm, splines": _summary("y ~ ns(x1, 5) + bs(x2, 6) + poly(x3, 3)"),
    "lm, weights and NAs": _summary(f"y ~ {MIXED} + gappy", weights="w"),
    "glm, probit": _summary(f"hit ~ {MIXED}", "binomial", "probit"),
    "glm, Poisson": _summary(f"count ~ {MIXED}", "poisson"),
    "glm, quasi-Poisson": _summary(f"count ~ {MIXED}", "quasipoisson"),
    "glm, Gamma": _summary(f"size ~ {MIXED}", "Gamma", "log"),
    "glm, inverse Gaussian": _summary(f"size ~ {MIXED}", "inverse.gaussian", "log"),
    "glm, Gaussian": _summary(f"y ~ {MIXED}", "gaussian"),
    "anova, lm": (LM, lambda d, f: fr.anova(f).table["Sum Sq"], "anova(f)[[2]]"),
    "anova, glm": (LOGIT, lambda d, f: fr.anova(f).table["Resid. Dev"], "anova(f)[[4]]"),
    "drop1, lm": (LM, lambda d, f: fr.drop1(f).table["AIC"], "drop1(f)$AIC"),
    "drop1, glm": (LOGIT, lambda d, f: fr.drop1(f).table["AIC"], "drop1(f)$AIC"),
    "add1, lm": (LM, lambda d, f: fr.add1(f, "~ .^2").table["AIC"], "add1(f, ~ .^2)$AIC"),
    "confint, glm profile": (
        LOGIT,
        lambda d, f: f.confint().iloc[:, 0],
        "suppressMessages(confint(f))[, 1]",
    ),
    "predict with intervals": (
        LM,
        lambda d, f: f.predict(d, interval="prediction")["lwr"].to_numpy()[:9],
        'predict(f, d, interval = "prediction")[1:9, 2]',
    ),
    "Cook's distance": (
        LM,
        lambda d, f: _fresh(f).cooks_distance().to_numpy()[:9],
        "cooks.distance(f)[1:9]",
    ),
    "HC3 covariance": (LM, lambda d, f: np.diag(_fresh(f).vcov_hc()), "diag(sandwich::vcovHC(f))"),
    "VIF": (LM, lambda d, f: f.vif()["GVIF"], "car::vif(f)[, 1]"),
    "compare, 50 models": (
        None,
        lambda d, _: fr.compare(dict(enumerate(FIFTY)), d).table["aic"],
        f"sapply(c({', '.join(FIFTY)}), function(model) AIC(lm(model, d)))",
    ),
    "10-fold cross-validation, glm": (
        LOGIT,
        lambda d, f: fr.cross_validate(f, folds=np.arange(len(d)) % 10).mse,
        "k <- (seq_len(nrow(d)) - 1) %% 10; sum(sapply(0:9, function(i) sum((d$hit[k == i] - "
        'predict(update(f, data = d[k != i, ]), d[k == i, ], type = "response"))^2))) / nrow(d)',
    ),
}
_PRELOAD = 'for (p in c("car", "sandwich")) loadNamespace(p); library(splines)'


def _fresh(fit: Any) -> Any:
    """Forget the leverages, so that each repeat computes them."""
    fit.__dict__.pop("leverages", None)
    return fit


def measure(only: str = "") -> Iterator[Timing]:
    for rows, repeats in ((200, 20), (100_000, 2)):
        data = mixed_data(rows)
        works = {name: work for name, work in WORK.items() if only in name}
        for start in (None, LM, LOGIT):
            chosen = {name: work for name, work in works.items() if work[0] is start}
            setup = _PRELOAD + (f"; f <- {start[1]}" if start else "")
            codes = {name: work[2] for name, work in chosen.items()}
            theirs = time_each_in_r(codes, data, setup=setup, repeats=repeats) if chosen else {}
            fit = start and start[0](data, None)
            for name, (_, ours, _) in chosen.items():
                seconds, answer = time_python(partial(ours, data, fit), repeats)
                np.testing.assert_allclose(answer, theirs[name][1], rtol=1e-8, err_msg=name)
                yield Timing(f"{name}, {rows:,} rows", "R", theirs[name][0], seconds, 2)


if __name__ == "__main__":
    print_timings(measure(*sys.argv[1:]))
