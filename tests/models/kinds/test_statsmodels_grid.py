"""Every public member of `fit.statsmodels` and of its model, against statsmodels' own fit.

The native fit is made from a patsy formula, on the complete rows that have weight.
"""

import inspect
import io
import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from statsmodels.stats import diagnostic

import featreport as fr

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels.tools.sm_exceptions.ModelWarning",
    "ignore::FutureWarning",
    "ignore:.*did not converge",  # two sweeps of the elastic net are enough to compare
    "ignore::RuntimeWarning:statsmodels",
    "ignore:.*(weights|dispersion):UserWarning",
)
F, L = sm.families, sm.families.links


def simulate(seed, n):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(1, 3, n), "z": rng.normal(size=n)})
    data["g"], data["id"] = np.resize(["a", "b", "c"], n), np.arange(n) // 4
    data["t"], data["w"] = rng.uniform(1, 2, n), rng.integers(1, 4, n).astype(float)
    data["w0"], data["n"] = data["w"] * (np.arange(n) % 7 > 0), rng.integers(4, 9, n)
    data["gap"] = data["z"].mask(np.arange(n) % 9 == 2)
    mean = 2 + data["x"] + (data["g"] == "b")
    data["y"], data["count"] = rng.gamma(20, mean / 20), rng.poisson(2 * mean)
    data["event"], data["hits"] = rng.binomial(1, mean / 9), rng.binomial(data["n"], mean / 9)
    data["misses"] = data["n"] - data["hits"]
    return data.set_axis([f"row {k}" for k in range(n)])


DATA, NEW = simulate(1, 60), simulate(2, 9).dropna()


@dataclass
class Case:
    """`right` has the factor g first, where patsy puts it. Its native form has no aliased term."""

    left: str
    right: str = "g + x"
    family: str | None = None
    native_family: object = None
    native_left: str | None = None
    native_right: str | None = None
    weights: str | None = None
    offset: str | None = None  # a column, which `right` or `options` uses
    options: dict = field(default_factory=dict)

    def __str__(self):
        return f"{self.family or 'lm'} {self.left} ~ {self.right} {self.weights or ''}".strip()

    def ours(self, right=None, rows=DATA):
        formula, options = f"{self.left} ~ {right or self.right}", {"weights": self.weights}
        if self.family is None:
            return fr.lm(formula, rows, **options | self.options).statsmodels
        options |= {"epsilon": 1e-11 if "I(2" in self.right else 1e-15, "maxit": 99}
        return fr.glm(formula, rows, self.family, **options | self.options).statsmodels

    @property
    def rows(self):
        rows = DATA.dropna() if "gap" in self.right else DATA
        return rows[rows[self.weights] > 0] if self.weights else rows

    @property
    def fit_options(self):
        known = self.family is None or re.match("binomial|poisson", self.family)
        return {} if known else {"scale": "X2", "use_t": True}

    def native(self, right=None):
        rows = self.rows
        formula = f"{self.native_left or self.left} ~ {right or self.native_right or self.right}"
        weights, offset = (name and rows[name].to_numpy() for name in (self.weights, self.offset))
        if self.family is None:
            return (
                smf.wls(formula, rows, weights=weights) if self.weights else smf.ols(formula, rows)
            ).fit()
        model = smf.glm(
            formula, rows, family=self.native_family(), var_weights=weights, offset=offset
        )
        model.data.ynames = self.left  # its plots fail on the two names of a pair of counts
        return model.fit(tol=1e-13, tol_criterion="params", **self.fit_options)


def linked(family, link):
    return lambda: family(link(), check_link=False)


AWKWARD = {"right": "g + x + I(2 * x) + gap", "native_right": "g + x + gap", "weights": "w0"}
OFFSET = {"right": "g + x + offset(t)", "native_right": "g + x", "offset": "t"}
COUNTS = {"left": "cbind(hits, misses)", "native_left": "hits + misses"}
CASES = [
    Case("y"),
    Case("y", "g * x"),
    Case("y", "g + log(x) + I(z^2) - 1", native_right="0 + g + np.log(x) + I(z**2)"),
    Case("y", native_right="C(g, Sum) + x", options={"contrasts": {"g": "contr.sum"}}),
    Case("y", weights="w"),
    Case("y", **AWKWARD),
    Case("y", **AWKWARD | {"weights": None}),
    Case("y", native_left="I(y - t)", **OFFSET),
    Case("y", native_left="I(y - t)", offset="t", weights="w0", options={"offset": "t"}),
    Case("y", family="gaussian", native_family=F.Gaussian, weights="w"),
    Case("y", family='gaussian("log")', native_family=linked(F.Gaussian, L.Log)),
    Case("y", family="Gamma", native_family=F.Gamma, **AWKWARD),
    Case("y", family='Gamma("identity")', native_family=linked(F.Gamma, L.Identity)),
    Case("y", family="inverse.gaussian", native_family=F.InverseGaussian),
    Case("y", family='quasi("log", "mu^2")', native_family=linked(F.Gamma, L.Log)),
    Case("count", family="poisson", native_family=F.Poisson, **OFFSET),
    Case("count", family="poisson", native_family=F.Poisson, **AWKWARD),
    Case("count", family='poisson("sqrt")', native_family=linked(F.Poisson, L.Sqrt)),
    Case("count", "g * x - 1", "quasipoisson", F.Poisson),
    Case("event", "g + log(x)", "binomial", F.Binomial, native_right="g + np.log(x)"),
    Case("event", family='binomial("probit")', native_family=linked(F.Binomial, L.Probit)),
    Case("event", family='binomial("cauchit")', native_family=linked(F.Binomial, L.Cauchy)),
    Case("event", family="quasibinomial", native_family=F.Binomial, weights="w"),
    Case(family="binomial", native_family=F.Binomial, **COUNTS, **AWKWARD),
    Case(family='binomial("cloglog")', native_family=linked(F.Binomial, L.CLogLog), **COUNTS),
]


@dataclass
class Side:
    """One of the two results, with what the calls below need."""

    case: Case
    is_ours: bool

    def __post_init__(self):
        self.results = self.fresh()
        self.model, self.params = self.results.model, np.asarray(self.results.params)
        self.last = np.eye(len(self.params))[-2:]
        self.factor = "g" if self.is_ours else self.info.term_names[self.has_intercept]

    def fresh(self, right=None, rows=DATA):
        return self.case.ours(right, rows) if self.is_ours else self.case.native(right)

    @property
    def info(self):
        return self.model.data.model_spec

    @property
    def has_intercept(self):
        return "Intercept" in self.info.term_names

    @property
    def smaller(self):
        return self.fresh(
            rows=self.case.rows,
            right="g + offset(t)" if self.is_ours and "offset" in self.case.right else "g",
        )

    @property
    def groups(self):
        """Ours takes the data's column as it is."""
        return DATA["id"] if self.is_ours else self.case.rows["id"].to_numpy()

    def offset(self, rows):
        """statsmodels has to be told a glm's offset."""
        needed = self.case.offset and self.case.family and not self.is_ours
        return {"offset": rows[self.case.offset].to_numpy()} if needed else {}

    def shift(self, rows):
        """And knows nothing of an lm's."""
        needed = self.case.offset and not self.case.family and not self.is_ours
        return rows[self.case.offset].to_numpy() if needed else 0

    def refit(self, method, /, *values, **named):
        if self.case.family and not self.is_ours and method != "fit_regularized":
            named = self.case.fit_options | named
        if self.case.family and "cov_type" not in named and method != "fit_regularized":
            named |= {"tol": 1e-13}
        elif self.case.family and method == "fit" and not self.is_ours:
            named |= {"tol": 1e-13, "tol_criterion": "params"}
        results = getattr(self.fresh().model, method)(*values, **named)
        if method == "fit_constrained" and not self.is_ours:  # which overlooks this option
            results._results.use_t = "use_t" in named
        return results

    def outline(self, results):
        predicted = results.predict(NEW, **self.offset(NEW)) + self.shift(NEW)
        return [predicted, *(getattr(results, name, None) for name in ("params", "bse", "pvalues"))]


def predictions(s):
    tables = []
    for new, rows in ((NEW, NEW), (None, s.case.rows)):
        table = s.results.get_prediction(new, **s.offset(rows)).summary_frame()
        assert table.index.equals(rows.index) or not s.is_ours
        tables += [table[name] + (0 if "_se" in name else s.shift(rows)) for name in table]
    for options in ({"which": "linear"}, {"which": "mean", "average": True}):
        if s.case.family:
            tables.append(s.results.get_prediction(NEW, **options, **s.offset(NEW)).summary_frame())
    return tables


def refits(s):
    options = [
        {},
        {"cov_type": "HC1"},
        {"cov_type": "cluster", "cov_kwds": {"groups": s.groups}},
        {"cov_type": "HAC", "cov_kwds": {"maxlags": 2}},
        {"method": "newton"} if s.case.family else {"method": "qr"},
    ]
    if s.case.family and "cbind" not in s.case.left:  # statsmodels' X2 forgets the trials
        options.append({"scale": "X2"})
    return [s.outline(s.refit("fit", **each)) for each in options]


def saved(s):
    if not s.is_ours:  # patsy cannot always rebuild a formula on loading
        return [s.outline(s.results)] * 2
    loaded = []
    for remove_data in (False, True):
        results, file = s.fresh(), io.BytesIO()
        s.outline(results)  # statsmodels keeps only the figures that it has worked out
        results.save(file, remove_data=remove_data)
        loaded.append(s.outline(results.load(io.BytesIO(file.getvalue()))))
    return loaded


def removed(s):
    results = s.fresh()
    results.remove_data()
    return [results.params, results.model.exog, results.model.endog]


def influence(s):
    results = s.fresh()._results
    if s.offset(NEW):  # statsmodels' own predictions for the fitted rows forget the offset
        results.get_prediction = partial(results.get_prediction, **s.offset(s.case.rows))
    # A Cauchy link's observed information can be negative.
    options = {"observed": False} if "cauchit" in str(s.case) else {}
    return results.get_influence(**options).summary_frame()


def margins(s):
    if s.case.offset:
        with pytest.raises(NotImplementedError):
            s.results.get_margeff()
        return []
    options = ({}, {"at": "mean", "method": "eydx"}, {"dummy": True})
    return [s.results.get_margeff(**each).summary_frame() for each in options]


def distribution(s):
    if s.is_ours:
        return s.results.get_distribution(NEW).stats()
    mu = s.results.predict(NEW, **s.offset(NEW))
    return s.model.family.get_distribution(mu, s.results.scale).stats()


def drawn(method):
    def points(s):
        axes = Figure().add_subplot()
        getattr(s.results, method)(len(s.params) - 1, ax=axes)
        return axes.lines[0].get_xydata()

    return points


def figures(summary):
    """The numbers of the table of coefficients."""
    table = summary.tables[1]
    rows = table.to_numpy() if isinstance(table, pd.DataFrame) else [r[1:] for r in table.data[1:]]
    return np.array(rows, dtype=float)


def contrast(test):
    return [test.statistic, test.pvalue]


def by_likelihood(s):
    """Empirical likelihood searches slowly, so these take a line through two columns."""
    return s.fresh("z") if s.case == CASES[0] else None


def at_params(name):
    return lambda s: getattr(s.model, name)(s.params * 1.01)


CALLS = {
    "compare_f_test": lambda s: s.results.compare_f_test(s.smaller),
    "compare_lm_test": lambda s: s.results.compare_lm_test(
        s.smaller if s.is_ours else s.smaller._results
    ),
    "compare_lr_test": lambda s: s.results.compare_lr_test(s.smaller),
    "conf_int": lambda s: s.results.conf_int(0.1),
    "conf_int_el": lambda s: (r := by_likelihood(s)) and r._results.conf_int_el(1),
    "cov_params": lambda s: s.results.cov_params(),
    "el_test": lambda s: s.results._results.el_test(s.params * 1.01, np.arange(len(s.params)))[:2],
    "f_test": lambda s: contrast(s.results.f_test(s.last)),
    "get_distribution": distribution,
    "get_hat_matrix_diag": lambda s: s.results.get_hat_matrix_diag(observed=False),
    "get_influence": influence,
    "get_margeff": margins,
    "get_prediction": predictions,
    "get_robustcov_results": lambda s: [
        s.outline(s.results.get_robustcov_results("HC3")),
        s.outline(s.results.get_robustcov_results("cluster", groups=s.groups)),
        s.outline(s.results.get_robustcov_results("hac-panel", groups=s.groups, maxlags=1)),
    ],
    "info_criteria": lambda s: s.results.info_criteria("bic", dk_params=1),
    "initialize": lambda s: [(r := s.fresh()).initialize(r.model, s.params), r.params],
    "llf_scaled": lambda s: s.results.llf_scaled(2.0),
    "load": lambda s: None,  # with `save`
    "outlier_test": lambda s: s.results.outlier_test(),
    "plot_added_variable": drawn("plot_added_variable"),
    "plot_ceres_residuals": drawn("plot_ceres_residuals"),
    "plot_partial_residuals": drawn("plot_partial_residuals"),
    "predict": lambda s: [s.outline(s.results), s.results.predict() + s.shift(s.case.rows)],
    "pseudo_rsquared": lambda s: [s.results.pseudo_rsquared(kind) for kind in ("cs", "mcf")],
    "remove_data": removed,
    "save": saved,
    "score_test": lambda s: s.results.score_test(s.case.rows[["t"]].to_numpy())[:2],
    "summary": lambda s: figures(s.results.summary()),
    "summary2": lambda s: figures(s.results.summary2()),
    "t_test": lambda s: s.results.t_test(s.last).summary_frame(),
    "t_test_pairwise": lambda s: s.results.t_test_pairwise(s.factor).result_frame,
    "wald_test": lambda s: contrast(s.results.wald_test(s.last, scalar=True)),
    "wald_test_terms": lambda s: s.results.wald_test_terms(scalar=True).table,
    "fittedvalues": lambda s: s.results.fittedvalues + s.shift(s.case.rows),
}
MODEL_CALLS = {
    "estimate_scale": lambda s: s.model.estimate_scale(s.results.mu),
    "estimate_tweedie_power": lambda s: (
        s.case.family == 'Gamma("identity")'
        and s.model.estimate_tweedie_power(s.results.mu, low=-9, high=9)
    ),
    "fit": refits,
    "fit_constrained": lambda s: s.outline(
        s.refit("fit_constrained", (s.last[:1], s.params[-2:-1]))
    ),
    "fit_regularized": lambda s: s.outline(
        s.refit("fit_regularized", alpha=0.01, start_params=s.params.copy(), maxiter=2)
    ),
    "from_formula": lambda s: s.model.from_formula("y ~ x", DATA).fit().params,
    "get_distribution": lambda s: s.model.get_distribution(s.params, 2.0).std(),
    "initialize": lambda s: [(m := s.fresh().model).initialize(), m.df_resid],
    "loglike_mu": lambda s: s.model.loglike_mu(s.results.mu),
    "predict": lambda s: s.model.predict(s.params) + s.shift(s.case.rows),
    "score_test": lambda s: s.model.score_test(s.params * 1.01, k_constraints=1),
    "whiten": lambda s: s.model.whiten(s.model.exog),
    **{
        name: at_params(name)
        for name in [
            "hessian",
            "hessian_factor",
            "information",
            "loglike",
            "score",
            "score_factor",
            "score_obs",
        ]
    },
    "family": lambda s: [type(s.model.family), type(s.model.family.link)],
}
CALLS["family"] = MODEL_CALLS["family"]
# Not figures: containers, names (ours are R's), and the record of statsmodels' own iteration.
UNCOMPARED = {"model", "data", "exog_names", "endog_names", "fit_history", "mle_settings"}
# With these statsmodels would pass the formula's text to `eval`.
ABSENT = {"formula"}


def assert_same(ours, native, where, rtol=2e-5):
    if isinstance(native, dict):
        assert ours == native, where
    elif isinstance(native, list | tuple):
        assert len(ours) == len(native), where
        for position, pair in enumerate(zip(ours, native, strict=True)):
            assert_same(*pair, f"{where}[{position}]", rtol)
    elif native is None or isinstance(native, str | type):
        assert ours == native or str(ours).lower() == str(native).lower(), where
    else:
        is_pandas = pd.Series | pd.DataFrame
        assert isinstance(ours, is_pandas) or not isinstance(native, is_pandas), where
        ours, native = np.asarray(ours, dtype=float), np.asarray(native, dtype=float)
        assert ours.shape == native.shape, where
        floor = 1e-6 * np.abs(native[np.isfinite(native)]).max(initial=1e-6)
        np.testing.assert_allclose(ours, native, rtol=rtol, atol=floor, err_msg=where)


def compare_members(sides, part, calls):
    ours, native = sides
    names = {name for name in dir(getattr(native, part)) if not name.startswith("_")} - ABSENT
    assert names <= set(dir(getattr(ours, part)))
    for name in sorted(names - UNCOMPARED):
        if name in calls:
            try:
                expected = calls[name](native)
            except NotImplementedError:
                with pytest.raises(NotImplementedError):
                    calls[name](ours)
                continue
            assert_same(calls[name](ours), expected, name)
        else:
            expected = getattr(getattr(native, part), name)
            assert not inspect.isroutine(expected), f"{name} needs a call in this file"
            assert_same(getattr(getattr(ours, part), name), expected, name)


@pytest.fixture(params=CASES, ids=str)
def sides(request):
    return Side(request.param, True), Side(request.param, False)


def test_every_member_of_the_results(sides):
    compare_members(sides, "results", CALLS)


def test_every_member_of_the_model(sides):
    compare_members(sides, "model", MODEL_CALLS)


@pytest.mark.parametrize("case", [case for case in CASES if not case.family], ids=str)
def test_functions_that_take_a_linear_result(case):
    ours, native = case.ours(), case.native()
    # statsmodels' sequential table ignores weights, so test_statsmodels.py holds that one to R.
    for kind in (2, 3) if case.weights else (1, 2, 3):
        assert_same(*(sm.stats.anova_lm(r, typ=kind) for r in (ours, native)), f"anova {kind}")
    for name, call in {
        "reset": lambda r: contrast(
            diagnostic.linear_reset(r, 2, "exog" if case.offset else "fitted")
        ),
        "breusch_godfrey": lambda r: diagnostic.acorr_breusch_godfrey(r, 2)[:4],
        "rainbow": diagnostic.linear_rainbow,
        "breusch_pagan": lambda r: diagnostic.het_breuschpagan(
            r.resid, sm.add_constant(r.model.exog)
        ),
    }.items():
        assert_same(call(ours), call(native), name)
