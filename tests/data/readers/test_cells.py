"""What the cells of one column are read as."""

import re

import numpy as np
import pandas as pd
import pytest

from featreport import FeatreportError, FeatreportWarning, lm, read_table

pytestmark = pytest.mark.filterwarnings("error::featreport.FeatreportWarning")

FEB_1, MAR_13 = pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-13")


@pytest.fixture
def column(read):
    """Read cells, given with bars between them, as column x of a tab-separated file."""

    def read_cells(cells, whole=False, **options):
        lines = [f"{i}\t{cell}\n" for i, cell in enumerate(cells.split("|"))]
        table = read("i\tx\n" + "".join(lines), **options)
        return table if whole else table.x

    return read_cells


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ("1|+2|-3", "i", [1, 2, -3]),
        ("1|NA||N/A|NaN|#N/A", "f", [1, None, None, None, None, None]),
        ("1e3|.5|5.|Inf|-Inf", "f", [1000, 0.5, 5, np.inf, -np.inf]),
        ("1.234|2.345", "f", [1.234, 2.345]),
        ("1,234|2,5", "f", [1.234, 2.5]),
        ("0,123|1,234", "f", [0.123, 1.234]),
        ("1,234|1,234,567", "i", [1234, 1234567]),
        ("1,234.5|2,000|3.5", "f", [1234.5, 2000, 3.5]),
        ("1.234,5|2.000|3,5", "f", [1234.5, 2000, 3.5]),
        ("1 234,5|1\u202f000|1'000", "f", [1234.5, 1000, 1000]),
        ("12,34,567|1", "i", [1234567, 1]),
        ("−1.5|(2.5)|3.5-|\uff14\uff0e\uff15", "f", [-1.5, -2.5, -3.5, 4.5]),
        ("$1,200.50|-$3|$-4", "f", [1200.5, -3, -4]),
        ("1,50 €|2 €", "f", [1.5, 2]),
        ("9007199254740993|1", "i", [9007199254740993, 1]),
        ("9007199254740993|9007199254740992|", "i", [9007199254740993, 9007199254740992, None]),
        (f"{10**20}|{10**20 + 1}", "O", [str(10**20), str(10**20 + 1)]),
        ("0 days 12:00:00|NA", "m", [pd.Timedelta(hours=12), None]),
        ("007|7|NA", "O", ["007", "7", None]),
        ("01.5|02.5", "f", [1.5, 2.5]),
        ("0x1F|0x20", "O", ["0x1F", "0x20"]),
        ("None|null|NaN|N/A|NA|a", "O", ["None", "null", "NaN", "N/A", None, "a"]),
        ("0|1|2|3+", "O", ["0", "1", "2", "3+"]),
        ("a|b|c|1", "O", ["a", "b", "c", "1"]),
        ("5mg|10mg", "O", ["5mg", "10mg"]),
        ("TRUE|false|True", "b", [True, False, True]),
        ("T|F|NA", "b", [True, False, None]),
        ("F|F", "O", ["F", "F"]),
        ("yes|no", "O", ["yes", "no"]),
        ("NA|", "f", [None, None]),
        ("2024-02-01|NA|2024-03-13", "M", [FEB_1, None, MAR_13]),
        ("01/02/2024|13/03/2024", "M", [FEB_1, MAR_13]),
        ("2/1/24|3/13/24", "M", [FEB_1, MAR_13]),
        ("01.02.2024|2024/3/13", "M", [FEB_1, MAR_13]),
        ("1 Feb 2024|March 13, 2024|01-FEB-24|01feb2024", "M", [FEB_1, MAR_13, FEB_1, FEB_1]),
        ("2024-02-01T01:00:00+01:00|2024-03-13 00:00", "M", [FEB_1, MAR_13]),
        ("3/13/2024 12:00 AM|2/1/2024 1:30 pm", "M", [MAR_13, pd.Timestamp("2024-02-01 13:30")]),
        ("1.2.3|1.2.10", "O", ["1.2.3", "1.2.10"]),
    ],
)
def test_values(column, cells, kind, expected):
    values = column(cells)
    assert values.dtype.kind == kind
    assert [None if pd.isna(value) else value for value in values] == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        ("1|1O.5|3", "'1O.5' in row 3.*text=\"x\" / --text x", {"text": "x"}, ["1", "1O.5", "3"]),
        (
            "1|?|3",
            r"""'\?' in row 3.*na_values="\?" / --na-values '\?'""",
            {"na_values": "?"},
            [1, 3],
        ),
        ("?|?|?|1.5|2.5", r"'\?' in row 2", {"na_values": ["?"]}, [1.5, 2.5]),
        ("1.5|None|2", "'None' in row 3", {"na_values": "None"}, [1.5, 2]),
        ("5|1,234", "'1,234' in row 3.*decimal=\",\" / --decimal ,", {"decimal": ","}, [5, 1.234]),
        ("5|1,234", 'thousands="," / --thousands ,', {"thousands": ","}, [5, 1234]),
        ("1.5|2,345", "'2,345' in row 3", {"thousands": ","}, [1.5, 2345]),
        ("1.234|2,5", "'1.234' in row 2", {"thousands": "."}, [1234, 2.5]),
        ("1.5|2,5", "'2,5' in row 3", {"text": "x"}, ["1.5", "2,5"]),
        ("5%|0.5|6%", "'5%' in row 2", {"text": "x"}, ["5%", "0.5", "6%"]),
        ("TRUE|?|FALSE", r"'\?' in row 3", {"na_values": "?"}, [True, False]),
        (
            "01/02/2024",
            "'01/02/2024' in row 2.*dates=\"dmy\" / --dates dmy",
            {"dates": "dmy"},
            [FEB_1],
        ),
        (
            "24/02/01|24/03/13",
            "'24/02/01' in row 2.*--dates ymd",
            {"dates": "ymd"},
            [FEB_1, MAR_13],
        ),
        (
            "13/03/68|14/07/70",
            "'13/03/68' in row 2.*--years-from 1930",
            {"years_from": 1930},
            [pd.Timestamp("1968-03-13"), pd.Timestamp("1970-07-14")],
        ),
        ("05|10|15", r"'05' in row 2.*as.numeric", {"text": "x"}, ["05", "10", "15"]),
        ("02/01/2024", "--dates mdy", {"dates": "mdy"}, [FEB_1]),
        ("2024-02-01|2024-03-13|?", r"'\?' in row 4", {"na_values": "?"}, [FEB_1, MAR_13]),
        ("2024-02-01|2024-02-30", "'2024-02-30' in row 3", {"na_values": "2024-02-30"}, [FEB_1]),
    ],
)
def test_ambiguity_and_the_option_that_settles_it(
    column, question, cells, message, options, expected
):
    assert column(cells).tolist() == cells.split("|")
    assert re.match(f"Column 'x' .*{message}", question(column(cells, whole=True)))
    assert column(cells, **options).dropna().tolist() == expected


def test_other_columns_settle_the_decimal_mark(read, question):
    assert read("a;b\n1,234;2,5\n").a[0] == 1.234
    assert read("a;b\n1.234;2.5\n").a[0] == 1.234
    assert read("a;b\n1.234;1.000,5\n").a[0] == 1234
    assert read('"a";"b"\n1,234;2\n').a[0] == 1.234
    for text in ["a;b\n1.234;2\n", "a;b\n1.234;2,5\n", "a\tb\n1.234\t2,5\n", 'a,b\n"1,234",2\n']:
        assert "two ways" in question(read(text), "a")
    assert "'2.5' in row 2, which is no number" in question(
        read("a;b\n1,5;2.5\n", decimal=","), "b"
    )


@pytest.mark.parametrize("sep", ",;\t")
def test_lists_beside_decimal_points_settle_nothing(read, question, sep):
    text = 'pay|picks|more|y\n"2,500"|"3,4"|"1,2"|0.5\n"31,000"|"1,3"|"2,4"|1.25\n750|2|1|4\n'
    table = read(text.replace("|", sep))
    assert table.picks.tolist() == ["3,4", "1,3", "2"]
    assert table.y.tolist() == [0.5, 1.25, 4]
    assert "--thousands ," in question(table, "pay")
    table = read(text.replace("|", sep), thousands=",")
    assert table.pay.tolist() == [2500, 31000, 750]
    assert table.picks[0] == "3,4"


def test_stray_far_down_a_long_file(read, question):
    lines = [f"{i},{i}.5\n" for i in range(30_000)]
    lines[25_000] = "\n1,1O.5\n"
    assert "'1O.5' in row 25,004" in question(read("Title\ni,x\n" + "".join(lines)))


def test_numbers_with_units_are_not_levels(column, question):
    assert "'0.5 kg' in row 2" in question(column("|".join(f"{i}.5 kg" for i in range(30)), True))


ENGINES = "y,w,x\n1,2,4\n3,1,6\n4,5,4\n2,7,rotary\n8,3,6\n5,5,8\n"


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        *(
            (f"y ~ {term}", {})
            for term in ("x", ".", "w:x", "I(x)", "log(x)", "I(x > 4)", "I(x == 4)")
        ),
        ("x ~ w", {}),
        ("y ~ w", {"weights": "x"}),
        ("y ~ x", {"subset": "x != 'rotary'"}),
    ],
)
def test_a_formula_that_uses_a_doubtful_column_asks(read, formula, options):
    with pytest.raises(FeatreportError, match="'rotary' in row 5"):
        lm(formula, read(ENGINES), **options)


def test_a_formula_that_settles_or_avoids_it_does_not(read):
    table = read(ENGINES)
    assert lm("y ~ . - x", table).coef.equals(lm("y ~ w", table).coef)
    assert len(lm("y ~ I(x == 'rotary')", table).coef) == 2
    for term in ("factor(x)", "as.factor(x)", "C(x)"):
        assert len(lm(f"y ~ {term}", table).coef) == 4
    for settled in (read(ENGINES, text="x"), table.astype({"x": "category"})):
        assert len(lm("y ~ x", settled).coef) == 4
    assert len(lm("y ~ x", table.assign(x=list("ababab"))).coef) == 2
    doses = read("x,y\n05,1\n05,3\n15,4\n")
    assert lm("y ~ as.numeric(x)", doses).coef.iloc[1] == pytest.approx(0.2)


def test_the_question_follows_the_column(read, question):
    table = read(ENGINES)
    assert "rotary" in question(table[table.x != "rotary"])
    assert "rotary" in question(table.rename(columns={"x": "engine"}), "engine")
    with pytest.raises(FeatreportError, match="'rotary' in row 5"):
        lm("y ~ x", {"y": [1, 2, 4], "x": [4, 6, 8]}).predict(table)


def test_numeric_missing_code_in_any_spelling(column):
    assert column("1.5|-999|-999.0", na_values=-999).dropna().tolist() == [1.5]


def test_warnings(column):
    table = column("Low dose|high|low  dose|high", whole=True)
    with pytest.warns(FeatreportWarning, match="'low  dose' and 'Low dose'"):
        assert len(lm("i ~ x", table).coef) == 3
    assert len(lm("i ~ factor(x)", table).coef) == 3
    with pytest.warns(FeatreportWarning, match="per cent"):
        assert column("5%|7.5 %").tolist() == [5, 7.5]


@pytest.mark.parametrize("mark", ".,")
def test_floats_are_correctly_rounded(column, mark):
    rng = np.random.default_rng(1)
    values = rng.standard_normal(3000) * 10.0 ** rng.integers(-300, 300, 3000)
    texts = [f"{x:.{digits}e}" for x in values for digits in (14, 16, 25)]
    texts += ["2.2250738585072011e-308", "9007199254740993.0000000001", "4.9e-324"]
    assert column("|".join(texts).replace(".", mark)).tolist() == [float(text) for text in texts]


@pytest.mark.parametrize("labels", [0, 3, 120])
def test_a_wide_file_reads_as_its_columns_do_alone(tmp_path, labels):
    numbers = (["1", "20", "-3"], ["1.5", "NA", "2"], ["4", "", "6"], ["9007199254740993"] * 3)
    others = (["a", "b", "c"], ["01", "2", "3"], ["TRUE", "FALSE", "TRUE"])
    kinds = [numbers[0]] * 70 + [numbers[j % 4] for j in range(130)]
    for j in range(labels):
        kinds.insert(140 + j, others[j % 3])

    def read(columns):
        cells = pd.DataFrame(dict(enumerate(columns)), ["r", "s", "t"]).add_prefix("x")
        cells.to_csv(file := tmp_path / "table.csv")
        return read_table(file, keep_rows=True)

    alone = {tuple(cells): read([cells])["x0"] for cells in (*numbers, *others)}
    expected = pd.DataFrame({f"x{j}": alone[tuple(cells)] for j, cells in enumerate(kinds)})
    pd.testing.assert_frame_equal(read(kinds), expected)
