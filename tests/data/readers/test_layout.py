"""However a table is laid out in a text file, it reads the same or is refused."""

import csv
import io
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from featreport import FeatreportError, FeatreportWarning

pytestmark = pytest.mark.filterwarnings("error::featreport.FeatreportWarning")

CLEAN = "y,x,g\n1.5,2,a\n2.5,3,b\n4,5,a\n"
TABLE = pd.DataFrame({"y": [1.5, 2.5, 4], "x": [2, 3, 5], "g": ["a", "b", "a"]})
SPACED = CLEAN.replace(",", " ")
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligning tabs": "y\t\tx\tg\n1.5\t2\t\ta\n2.5\t3\t\tb\n4\t\t5\ta\n",
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": EUROPEAN,
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces and decimal commas": EUROPEAN.replace(";", " "),
    "quoted decimal commas": 'y,x,g\n"1,5",2,a\n"2,5",3,b\n4,5,a\n',
    "sep line": "sep=;\n" + EUROPEAN,
    "spaces": SPACED,
    "aligned": "    y  x g\n  1.5  2 a \n  2.5  3 b\n    4  5 a\n",
    "padded cells": CLEAN.replace(",", " , "),
    "padded quotes": 'y, x, "g"\n1.5, 2, "a" \n2.5, 3, "b"\n4, 5, "a"\n',
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "all quoted": '"y","x","g"\n"1.5","2","a"\n"2.5","3","b"\n"4","5","a"\n',
    "title": "Growth trial\n" + CLEAN,
    "title of three words": "My growth trial\n" + CLEAN,
    "title with a comma": "Growth, second trial\n" + CLEAN,
    "title with a year": "Growth, 2024\n" + CLEAN,
    "title with a quote": 'The 5" pots\n' + CLEAN,
    "padded title": "Growth trial,,\n,,\n" + CLEAN,
    "particulars": "Site:,north\nDate:,2024-01-01\n" + CLEAN,
    "comments": "# made by a, b, c\n# more\n" + CLEAN,
    "long preamble": "# a remark\n" * 300 + CLEAN,
    "several titles": "One\nTwo\nThree\nFour\nFive\nSix\n" + CLEAN,
    "title over spaces": "Growth trial of the spring\n" + SPACED,
    "title of two words over spaces": "Growth trial\n" + SPACED,
    "title with a comma over spaces": "Growth, of the spring\n" + SPACED,
    "title over semicolons": "Growth, spring\n" + EUROPEAN,
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n  \n",
    "empty columns": ",y,,x,g,\n,1.5,,2,a,\n,2.5,,3,b,\n,4,,5,a,\n",
    "trailing separator on data": "y,x,g\n1.5,2,a,\n2.5,3,b,\n4,5,a,\n",
    "trailing separator on some": "y,x,g\n1.5,2,a,\n2.5,3,b\n4,5,a,\n",
    "trailing separator on header": CLEAN.replace("g\n", "g,\n"),
    "several trailing separators": "y,x,g\n1.5,2,a,,,\n2.5,3,b,,,\n4,5,a,,,\n",
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_same_table(read, text):
    assert_frame_equal(read(text), TABLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Source: our own trial\n", "note in row 5"),
        (CLEAN + ",,\nMeasured in May,,\n", "note in row 6"),
        (CLEAN + "8,10,Total\n", "summing up other rows: row 5"),
        (CLEAN + "Total,10,\n", "summing up other rows: row 5"),
    ],
)
def test_rows_that_are_not_data(read, text, message):
    with pytest.warns(FeatreportWarning, match=message):
        assert_frame_equal(read(text), TABLE)
    assert len(read(text, keep_rows=True)) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,x,y\n1,2,3\n", "Columns 1 and 3 .* 'y' in row 1.*make_unique=True / --make-unique"),
        ("y,x,z\n1,2,3\n\n4,5\n6,7,8\n", "Row 4 has 2 cells.*'z'.*fill=True / --fill"),
        ("y,x,z\n1,2\n4,5\n6,7,8\n", "Row 2 has 2 cells"),
        ("y x z\n1 2 3\n4  6\n7 8 9\n", "Row 3 has 2 cells"),
        ("y,x\n1,2\n3,4,5\n6,7\n", "Row 3 has 3 cells.*'5'.*'x'.*--sep"),
        ("y,x\n1,2\n3,4\n6\n", "Row 4 has 1 cell"),
        ('y,g\n1,"a\n2,b\n3,c\n', "Row 2 .* opens a quote"),
        ('y,g\n1,"a\n2,"b"\n3,c\n', "Row 2 .* opens a quote"),
        ("y,g\n" + "1,a\n" * 500 + '1,"a\n2,b\n', "Row 502 .* opens a quote"),
        ("1,2\n3,4\n5,6\n", "Row 1 .* header=False / --no-header"),
        ("5.1,3.5,setosa\n4.9,3,setosa\n4.7,3,other\n", "Row 1 .* looks like data"),
        ("a,b\n1.5,2,3\n2.5,3,4\n", "2 names.*3 cells"),
        ("a,b\n1,2,3\n1,3,4\n", "2 names.*3 cells"),
        ("a,b\n7,1,234\n3,2,345\n", "2 names.*3 cells"),
        (CLEAN.replace("g\n", "g\nkg,cm,\n"), r"Row 2 \(kg, cm\) .*--drop-rows 2"),
        ("Growth, spring, north\n\n" + CLEAN, r"Row 3 \(y, x, g\) .*--skip 2"),
        ("g,a,b\np,LOD,LOD\nq,1,2\nr,4,3\n", "Row 2 .*--na-values LOD"),
        ("y,x\n", "no rows"),
        ("\n \n", "no rows"),
        ("", "nothing in"),
        ("y,g\n1,a\n2,é\n".encode("cp1252"), "Line 3 .*--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refused(read, text, message):
    with pytest.raises(FeatreportError, match=message):
        read(text)


def test_options_settle_the_layout(read):
    assert list(read("x,x,x.1\n1,2,3\n", make_unique=True)) == ["x", "x.2", "x.1"]
    assert read("y,x\n1,2\n3\n", fill=True).x.isna().tolist() == [False, True]
    assert read("Title\n1,2\n3,4\n", header=False).to_dict("list") == {"V1": [1, 3], "V2": [2, 4]}
    assert list(read("1,2\n3,4\n", header=True)) == ["1", "2"]
    assert_frame_equal(read("a,b,c\n9,9,9\n" + CLEAN, skip=2), TABLE)
    assert_frame_equal(
        read(CLEAN.replace("g\n", "g\nkg,cm\n") + "1,2,3,4", drop_rows=[2, 6]), TABLE
    )
    assert_frame_equal(read(CLEAN.replace(",", ":"), sep=":"), TABLE)
    assert_frame_equal(read(CLEAN.replace(",", "\t"), sep="tab"), TABLE)
    assert_frame_equal(read(CLEAN.encode("utf-16"), encoding="utf-16"), TABLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Our trial\na;b\np;q\nr;s\n", {"a": ["p", "r"], "b": ["q", "s"]}),
        ("y\n1.5\n2\n", {"y": [1.5, 2]}),
        ("y\n1,5\n2,5\n", {"y": [1.5, 2.5]}),
        ("body mass\n1\n2\n", {"body mass": [1, 2]}),
        ("city\nNew York\nRome\nSan Jose\n", {"city": ["New York", "Rome", "San Jose"]}),
        ("a b,c d\nx y,z w\n", {"a b": ["x y"], "c d": ["z w"]}),
        ("m, kg;h, m\n1,5;2,5\n3,5;4,5\n", {"m, kg": [1.5, 3.5], "h, m": [2.5, 4.5]}),
        ("y,tags\n1,a;b;c\n2,d;e;f\n", {"y": [1, 2], "tags": ["a;b;c", "d;e;f"]}),
        ("land,2019,2020\nA,1,2\nB,3,4\n", {"land": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        ('y,g\n1,"a\nb"\n2,c\n', {"y": [1, 2], "g": ["a\nb", "c"]}),
        ('y,g\n1,5" pot\n2,"C:\\"\n', {"y": [1, 2], "g": ['5" pot', "C:\\"]}),
        ('y,g\n1, "a, b"\n2, "c, d"\n', {"y": [1, 2], "g": ["a, b", "c, d"]}),
        ("y,1,2\n1.5,2,3\n2.5,3,4\n", {"y": [1.5, 2.5], "1": [2, 3], "2": [3, 4]}),
        ("y g\n1 'a b'\n2 'c d'\n3 it's\n", {"y": [1, 2, 3], "g": ["a b", "c d", "it's"]}),
        ("# sold,price,n\n1,2,3\n", {"# sold": [1], "price": [2], "n": [3]}),
        (" größe cm ,Solar.R\n1,2\n", {"größe cm": [1], "Solar.R": [2]}),
    ],
)
def test_awkward_tables(read, text, expected):
    assert read(text).to_dict("list") == expected


def test_first_row_of_data_is_not_lost(read):
    assert read("y,g,h\n\nNA,a,b\n1,c,d\n2,e,f\n").g.tolist() == ["a", "c", "e"]
    assert read("y,x\n1.5,2.5\n3.5,NA\n").y.tolist() == [1.5, 3.5]
    assert len(read("NA,NA\n1,2\n3,4\n", header=False)) == 3
    assert len(read("y,x\n1.5,2\nNA,NA\n,\n3.5,4\n")) == 3
    assert read("x,2\n1,2\n3,4\n", header=False).V1.tolist() == ["x", "1", "3"]
    assert len(read("g,a,b\np,LOD,LOD\nq,1,2\nr,4,3\n", na_values="LOD")) == 3


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\r\n"])
@pytest.mark.parametrize("missing", ["NaN", "N/A", "n.a.", "lost"])
@pytest.mark.parametrize("name", ["y", "y,1999"])
def test_the_first_row_is_the_header(read, gap, missing, name):
    more = "," in name
    rows = [f"arm,{name}", f"a,{missing}" + (",NaN" if more else "")]
    rows += [f"{arm},{y}" + (",7" if more else "") for arm, y in zip("abba", "3152", strict=True)]
    table = read(gap.join(rows))
    assert (",".join(table), len(table)) == (rows[0], 5)


def test_a_repeated_header(read, question):
    text = "y,x\n1,2\ny,x\n3,4\n5,7\n"
    assert "--drop-rows 3" in question(read(text))
    assert read(text, drop_rows=3).x.tolist() == [2, 4, 7]


def test_row_names(read):
    assert_frame_equal(read(TABLE.to_csv()), TABLE)
    assert list(read(pd.DataFrame(np.eye(3)).to_csv())) == ["0", "1", "2"]
    assert read("y x\n1 2.5 3\n2 3.5 4\n").y.to_dict() == {1: 2.5, 2: 3.5}
    assert read('"y"\n"1" 2.5\n"2" 3.5\n').y.to_dict() == {1: 2.5, 2: 3.5}
    assert read('"g"\n"1" "a"\n"2" "b"\n').g.to_dict() == {1: "a", 2: "b"}
    with pytest.warns(FeatreportWarning, match="one name short"):
        assert read("y,x\na,2,3\nb,3,4\n").y.to_dict() == {"a": 2, "b": 3}


def test_result_can_be_edited(read):
    table = read(CLEAN)
    table.loc[0] = [0.5, 1, "b"]
    assert table.y.tolist() == [0.5, 2.5, 4]


def test_rows_of_na_and_unnamed_columns_stay(read):
    assert len(read("y,x\n1,2\nNA,NA\n,\n3,4\n")) == 3
    with pytest.warns(FeatreportWarning, match="Column 2 has no name"):
        assert list(read("y,,x\n1,2,3\n")) == ["y", "V2", "x"]


@pytest.mark.parametrize("seed", range(300))
def test_random_tables_come_back(read, seed):
    rng = random.Random(seed)
    sep = rng.choice(",;\t| ")
    mark = rng.choice(".,")
    words = ["None", "null", "a b", "x,y", "p;q", "é", 'a"b', "two\nlines", "u|v", "w"]
    makers = [
        lambda: rng.randrange(1, 4000, 2) / 4 * rng.choice([-1, 1]),
        lambda: rng.randrange(-9, 5000),
        lambda: rng.choice(words),
    ]
    count = rng.choice([2, 3, 8, 300])
    names = rng.sample(["y", "body mass", "Solar.R", "m, kg", "größe", "x1"], rng.randint(2, 5))
    table = {}
    for name in names:
        make = rng.choice(makers)
        table[name] = [make() if i == 0 or rng.random() > 0.1 else None for i in range(count)]
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=sep, quoting=quoting)
    writer.writerow(names)
    for row in zip(*table.values(), strict=True):
        cells = [str(x).replace(".", mark) if isinstance(x, float) else x for x in row]
        writer.writerow(["NA" if cell is None else cell for cell in cells])
    assert_frame_equal(read(file.getvalue()), pd.DataFrame(table), check_exact=True)


def test_any_text_gives_a_table_or_a_message(read):
    warnings.simplefilter("ignore", FeatreportWarning)
    rng = random.Random(0)
    pieces = [
        *',,,;\t  \n\n\n\r"\\.-%$(#',
        "1",
        "23",
        "456",
        "007",
        "a",
        "NA",
        "T",
        "Total",
        "1/2/2020",
    ]
    tables = 0
    for _ in range(1000):
        options = rng.choice([{}, {}, {"fill": True}, {"header": False}, {"decimal": ","}])
        try:
            tables += not read("".join(rng.choices(pieces, k=rng.randrange(25))), **options).empty
        except FeatreportError:
            continue
    assert tables > 100
