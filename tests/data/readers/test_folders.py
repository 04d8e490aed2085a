"""Which files a folder or a pattern stands for."""

import gzip

import pandas as pd
import pytest

import featreport as fr

TABLE = pd.DataFrame({"y": [1.0, 4, 2], "x": [1, 2, 4]})
either_reader = pytest.mark.parametrize("read", [fr.read_table, fr.scan])


def write(folder, *names):
    for name in names:
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        TABLE.to_parquet(file) if "parquet" in name else file.touch()


@either_reader
@pytest.mark.parametrize("given", ["", "data", "data/*.parquet", "**/*.parquet"])
@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("_delta_log/00000000000000000000.json", "is a Delta Lake table"),
        ("metadata/00001-a.metadata.json", "is an Iceberg table"),
        (".hoodie/hoodie.properties", "is a Hudi table"),
    ],
)
def test_a_table_with_a_log_is_refused(read, given, log, words, tmp_path):
    write(tmp_path, "data/a.parquet", "data/b.parquet", log)
    with pytest.raises(fr.FeatreportError, match=words):
        read(tmp_path / given)
    assert len(read(tmp_path / "data/a.parquet")) == 3


@either_reader
def test_what_writers_leave_behind_is_no_data(read, tmp_path):
    left = ["_SUCCESS", "_README.txt", ".a.parquet.crc", "._a.parquet", "_temporary/0/b.parquet"]
    write(tmp_path, "a.parquet", *left)
    TABLE.to_parquet(tmp_path / "_metadata")
    assert [len(read(tmp_path / given)) for given in ("", "*", "**/*.parquet")] == [3, 3, 3]


@either_reader
@pytest.mark.parametrize("name", ["_2024.parquet", "_old/b.parquet"])
def test_a_table_with_an_underscore_is_not_skipped_in_silence(read, name, tmp_path):
    write(tmp_path, "a.parquet", name)
    with pytest.raises(fr.FeatreportError, match=rf"{name}' may or may not be data.*\*\.parquet"):
        read(tmp_path)
    assert len(read(tmp_path / "**/*.parquet")) == 6


@either_reader
def test_partitions_with_an_underscore_and_linked_folders_are_read(read, tmp_path):
    write(tmp_path, "all/_year=2023/a.parquet", "elsewhere/a.parquet")
    (tmp_path / "all/_year=2024").symlink_to(tmp_path / "elsewhere")
    assert (len(table := read(tmp_path / "all")), table.columns[-1]) == (6, "_year")


def test_a_file_beside_its_packed_copy_is_refused(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress((tmp_path / "a.csv").read_bytes()))
    with pytest.raises(fr.FeatreportError, match=r"a\.csv' and 'a\.csv\.gz' look like copies"):
        fr.scan(tmp_path)
    assert len(fr.scan(tmp_path / "*.csv")) == 3


@either_reader
def test_brackets_in_a_pattern(read, tmp_path):
    write(tmp_path, "a/study [2024]/1.parquet", "a/study [2024]/2.parquet", "a/study 2/1.parquet")
    for pattern in ("a/study [2024]", "a/study [2024]/*.parquet", "*/study [2024]/*.parquet"):
        assert len(read(tmp_path / pattern)) == 6
    assert len(read(tmp_path / "a/study [2024]/[13].parquet")) == 3
