"""The forms in which R's output comes. fixtures/record_printed.R made the files."""

import re

import pytest
from printed_study import STUDY, births, study_fits

import featreport as fr
from featreport.rcheck.printed.check import check_script, load_printout

KINDS = {"summary", "print", "anova", "drop1", "add1", "confint", "AIC", "coef", "coefficients"}

pytestmark = pytest.mark.filterwarnings("ignore::featreport.FeatreportWarning")


@pytest.fixture(scope="module")
def fits():
    return study_fits()


def text_of(name):
    return (STUDY / name).read_text("utf-8")


@pytest.mark.parametrize("name", ["console", "rscript", "narrow", "wide", "r-3.6", "knitr"])
def test_one_script_run_in_several_ways(fits, name):
    check = fr.check_against_r(*fits, against=STUDY / f"{name}.txt")
    assert check.ok, check
    assert not check.unchecked
    assert set(check.table["output"]) >= KINDS
    assert len(check.table) >= 302
    # The count of rows, a mean and the t test; with no commands, the bare BIC and AIC too.
    assert 2 <= len(check.unread) <= 3
    assert "data: bwt by smoke" in check.unread[-1]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: re.sub("(?m)^", "#> ", text).encode(),
        lambda text: text.replace("Call:", "\x1b[31mCall:\x1b[0m").replace("  ", " \xa0").encode(),
    ],
)
def test_what_windows_and_pasting_do_to_a_file(fits, encode, tmp_path):
    (path := tmp_path / "out").write_bytes(encode(text_of("rscript.txt")))
    check = fr.check_against_r(*fits, against=path)
    assert check.ok
    assert len(check.table) == 302


def test_a_level_in_windows_own_encoding(tmp_path):
    data = births().assign(race=lambda d: d["race"].cat.rename_categories({"black": "noiré"}))
    (path := tmp_path / "out").write_bytes(
        text_of("console.txt").replace("raceblack", "racenoiré").encode("cp1252")
    )
    check = fr.check_against_r(study_fits(data)[0], against=path)
    assert check.ok
    assert "estimate: racenoiré" in set(check.table["quantity"])


@pytest.mark.parametrize(("name", "count"), [("tidy.csv", 24), ("coefficients.csv", 16)])
def test_csv_files(name, count):
    fit = fr.glm("low ~ lwt + factor(race)", fr.load_dataset("birthwt"), "binomial")
    check = fr.check_against_r(fit, against=STUDY / name)
    assert check.ok
    assert len(check.table) == count
    assert "or a relative 1e-08" in check.verdict
    for figure in re.finditer(r"\d[.,]\d{5}(\d)", text := text_of(name)):
        if figure.start() % 3:  # a third of them, since each failure starts a search
            continue
        changed = f"{text[: figure.start(1)]}{(int(figure[1]) + 1) % 10}{text[figure.end(1) :]}"
        assert not fr.check_against_r(fit, against=changed).ok


def test_a_missing_row_is_a_difference():
    fit = fr.glm("low ~ lwt + factor(race)", fr.load_dataset("birthwt"), "binomial")
    lines = text_of("tidy.csv").splitlines()
    assert not fr.check_against_r(fit, against="\n".join(lines[:-1])).ok


@pytest.mark.parametrize("form", ["console", "rscript"])
def test_tibbles_data_frames_and_kable(form):
    fit = fr.glm("breaks ~ wool + tension", fr.load_dataset("warpbreaks"), "poisson")
    check = fr.check_against_r(fit, against=STUDY / f"lookalikes-{form}.txt")
    assert check.ok
    assert check.table["line"].nunique() == 3 * 4


def test_nothing_compared_is_never_a_pass(fits, mtcars):
    for text, words in [
        ("Hello\nworld\n", "Found no output"),
        ("> t.test(x)\nt = 2.5, df = 3\n", "Not understood: line 2"),
        ("> nobs(fit)\n[1] 189\n", "no figure to compare"),
    ]:
        with pytest.raises(fr.FeatreportError, match=words):
            fr.check_against_r(fits[0], against=text)
    with pytest.raises(fr.FeatreportError, match="no figure to compare with mpg ~ wt"):
        fr.check_against_r(fits[0], fr.lm("mpg ~ wt", mtcars), against=STUDY / "console.txt")


def test_the_verdict_counts_what_was_left_out(fits):
    check = fr.check_against_r(fits[0], against=STUDY / "console.txt")
    assert check.ok
    assert "2 other models there were not checked" in check.verdict
    assert "R's model large (low ~ lwt + race + smoke + age + age2 + ht)" in check.unchecked


@pytest.mark.parametrize("form", ["console", "rscript"])
def test_signif_and_names_that_a_tibble_cut_short(form):
    fit = fr.lm("Sepal.Length ~ Petal.Length * Species", fr.load_dataset("iris"))
    text = text_of(f"lookalikes-{form}.txt")
    assert text.count("Petal.Len…") > 1
    check = fr.check_against_r(fit, against=text)
    assert check.ok
    assert len(check.table) == 6 + 6 * 4
    assert not fr.check_against_r(fit, against=text.replace(" 4.20 ", " 4.30 ")).ok
    other = fit.update('. ~ Petal.Length * relevel(Species, "virginica")')
    assert not fr.check_against_r(other, against=text).ok


def test_tables_that_show_only_their_first_rows(air):
    text = text_of("lookalikes-console.txt")
    check = check_script(load_printout(text[text.index("> early <-") :]), air, {}, 1e-8)
    assert check.ok
    assert len(check.table) == (3 + 10) * 4
    assert [phrase.endswith("(rows that R did not print)") for phrase in check.unchecked] == [
        True
    ] * 2
    renamed = air.dropna().rename(columns={"Ozone": "ppb"})
    fit = fr.lm("Temp ~ poly(ppb, 2) + factor(Day)", renamed, subset="1:100")
    assert len(fr.check_against_r(fit, against=text).table.query("ok")) == len(check.table)


def test_signif_of_a_value_that_binary_cannot_hold(mtcars):
    """R's `signif(coef(lm(mpg ~ wt + disp, mtcars)), 2)`."""
    text = "(Intercept)          wt        disp \n     35.000      -3.400      -0.018 \n"
    assert fr.check_against_r(fr.lm("mpg ~ wt + disp", mtcars), against=text).ok
