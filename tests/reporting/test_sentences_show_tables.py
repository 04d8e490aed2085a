"""The figures and names in each verdict, held to the result's public table."""

import re

import numpy as np
import pytest
from sections import column, verdict
from shuffled_models import FAMILIES, shuffled_data, shuffled_fit

import featreport as fr

pytestmark = [
    pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning"),
    pytest.mark.parametrize("seed", range(4)),
]

NUMBER = r"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"


def says(text, pattern, *values):
    """Each # in the pattern is a figure, which must be the value, rounded as it is."""
    found = re.search(pattern.replace("#", NUMBER), text)
    assert found, text
    for figure, value in zip(found.groups(), values, strict=True):
        digits, _, power = figure.replace(",", "").partition("e")
        unit = 10.0 ** (int(power or 0) - len(digits.partition(".")[2]))
        assert abs(float(figure.replace(",", "")) - value) <= 0.5001 * unit, text


def names(text, pattern):
    return set(re.split(", | and ", re.search(pattern + r"(.+?)(?:\. |\.$)", text)[1]))


@pytest.mark.parametrize("family", [*FAMILIES, "clustered"])
def test_a_fit(seed, family):
    fit, _ = shuffled_fit(seed, family.replace("clustered", "gaussian"))
    fit = fit.with_vcov(cluster="site") if family == "clustered" else fit
    table = fr.table(fit).table.set_index("term").iloc[1:]
    clear = set(table.index[table["conf_low"] * table["conf_high"] > 0])
    page = fr.report(fit).markdown()
    assert names(re.search("Intervals that exclude.*?\\.", page)[0], "zero: ") == (
        clear or {"none"}
    )
    if "change the conclusion" in page:  # the verdict then goes by a second table, on the page
        second = next(h for h in re.findall(r"\| ((?:Allowing for|Without row) [^|]+) \|", page))
        for term, cell in column(fit, second).items():
            is_clear = float(cell.lstrip("< ")) < 0.05
            assert is_clear != (term in clear)
            clear ^= {term} if second.startswith("Allowing") else set()
    says(verdict(fit), "# of # slopes", len(clear), len(table))
    assert names(verdict(fit), "5% level: ") == clear
    if not fit.overdispersion:
        says(verdict(fit), "explains #%", 100 * fit.summary().r_squared)
    else:
        says(verdict(fit), "vary # times", (fit.resid("pearson") ** 2).sum() / fit.df_residual)


@pytest.mark.parametrize("criterion", ["aic", "bic", "cv"])
def test_a_comparison(seed, criterion):
    data, formula = shuffled_data(seed)
    terms = formula.removeprefix("y ~ ").split(" + ")
    models = {
        f"M{name}": "y ~ " + " + ".join(terms[:n])
        for name, n in zip("abcd", (6, 4, 7, 5), strict=True)
    }
    found = fr.compare(models, data, criterion=criterion)
    values, text = found.table[found.criterion], verdict(found)
    says(text, f"{values.idxmin()} has the lowest [^,]+, #", values.min())
    rival = re.search(r"(M\w),? is (?:only )?\S+ behind", text)[1]
    says(text, "# behind", values[rival] - values.min())
    assert found.recommended == (re.findall(r"Use (M\w)", text) or [found.best])[0]
    assert found.recommended in (rival, found.best)


def test_a_cross_validation(seed):
    found = fr.cross_validate(shuffled_fit(seed)[0])
    says(verdict(found), "miss by # .* is #", found.rmse, found.r_squared)
    found = fr.cross_validate(shuffled_fit(seed, "binomial")[0])
    says(verdict(found), "AUC is #, .* is #", found.auc, found.brier)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_means_pairs_and_slopes(seed, family):
    fit, _ = shuffled_fit(seed, family)
    means = fit.emmeans("g", type="response")
    ordered = means.table.sort_values("estimate")
    for word, row in (("from", ordered.iloc[0]), ("to", ordered.iloc[-1])):
        pattern = rf"{word} # \(95% interval # to #\) at g = {row['g']}"
        says(verdict(means), pattern, row["estimate"], row["conf_low"], row["conf_high"])
    pairs = means.pairs()
    for row in pairs.table.itertuples():
        is_named = row.contrast in verdict(pairs) or "every" in verdict(pairs)
        assert is_named == (row.p_value < 0.05)
    slopes = fit.avg_slopes()
    clear = slopes.table.query("p_value < 0.05")
    says(verdict(slopes), "Of # average .*?, # differ", len(slopes.table), len(clear))
    for row in clear.query("contrast == 'dY/dX'").itertuples():
        says(verdict(slopes), rf"\b{row.term} \(# per unit", row.estimate)


def test_tests_of_terms(seed):
    fit, _ = shuffled_fit(seed)
    tests = fr.anova(fit, type=2)
    assert names(verdict(tests), "5% level: ") == set(
        tests.table.index[tests.table["Pr(>F)"] < 0.05]
    )
    test = fit.hypothesis("gq = gr")
    says(verdict(test), "estimate is #", test.estimates["estimate"].item())
    says(verdict(test), "p [=<] #", max(test.table["Pr(>F)"].iloc[1], 1e-4))


def test_searches(seed):
    fit, data = shuffled_fit(seed)
    path = fr.step(fit)
    assert names(verdict(path), ", with ") == set(path.selected)
    says(verdict(path), "after # step", len(path.table) - 1)
    subsets = fr.best_subsets(fit.formula, data)
    first, second = np.sort(subsets.table["bic"])[:2]
    says(verdict(subsets), r"BIC \(#\).* # behind", first, second - first)
    assert names(verdict(subsets), ", has ") == set(subsets.selected)
    mean = fr.average(subsets)
    says(
        verdict(mean),
        "averages # models .* has #%",
        len(mean.models),
        100 * mean.models["weight"].max(),
    )
    slopes = mean.table.iloc[1:]
    assert names(verdict(mean), "excludes zero for ") == set(
        slopes["term"][slopes["p_value"] < 0.05]
    )


def test_rankings_and_the_lasso(seed):
    data, formula = shuffled_data(seed, rows=600)
    found = fr.lasso(formula, data)
    chosen = found.choices.loc["min"]
    figures = (len(found.selected), chosen["lambda"], chosen["cv_error"])
    says(verdict(found), "keeps # of 7 terms, at lambda = # .* error is #,", *figures)
    vip = fr.pls_vip(formula, data)
    says(verdict(vip), "With # PLS .* for # of 7", vip.n_components, (vip.vip > 1).sum())
    assert names(verdict(vip), "features: ") == set(vip.vip.index[vip.vip > 1])
    ranking = fr.mrmr(formula, data, n_features=2)
    assert f"In rank order: {', '.join(ranking.table['feature'])}." in verdict(ranking)


def test_a_study(seed):
    data, formula = shuffled_data(seed)
    study = fr.select(formula, data, repeats=1)
    table, text = study.table.set_index("method"), verdict(study)
    own = table.loc[study.recommended]
    says(text, r"\(# of 7 terms", own["size"])
    figures = (
        own["cv_error"],
        own["cv_se"],
        table["cv_error"]["intercept"],
        own["cv_error"] ** 0.5,
    )
    says(text, r"error of # \(standard error #\), against # .* by # \(root", *figures)
