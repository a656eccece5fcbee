"""Parquet as Spark writes it, its unusual columns, and damage."""

import datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dsgc_fast.tables.readers.base import ReadOptions
from dsgc_fast.tables.readers.parquet import open_parquet
from tests.reference.tables import column_batches, read_all


@pytest.mark.filterwarnings("error")
def test_a_spark_folder(file, tmp_path):
    for part, text in ("y=a%20b/part-10", "c"), ("y=a%20b/part-9", "b"), ("y=z/part-0", None):
        path = file("", f"set/{part}.snappy.parquet")
        pq.write_table(pa.table({"text": pa.array([text] if text else [], pa.string())}), path)
    for litter in "_SUCCESS", "y=z/.part-0.crc", "_temporary/part-0.parquet":
        file("", f"set/{litter}")
    assert read_all(tmp_path / "set") == [["text", "y"], ["b", "a b"], ["c", "a b"]]
    assert column_batches(tmp_path / "set", "y") == [["a b"], ["a b"]]
    file("", "set/notes.txt")
    with pytest.warns(UserWarning, match=r"left out: 1, such as 'notes\.txt'"):
        read_all(tmp_path / "set")
    file("", "set/_delta_log/0.json")
    with pytest.raises(ValueError, match="Delta Lake"):
        read_all(tmp_path / "set")


@pytest.mark.filterwarnings("error")
def test_hives_files_have_no_suffix(file, tmp_path):
    for part, text in ("000000_0", "a"), ("000001_0.parq", "b"), ("c.parquet.gzip", "c"):
        pq.write_table(pa.table({"text": [text]}), file("", f"set/y=1/{part}"))
    for litter in "y=1_$folder$", "_spark_metadata/0":
        file("v1", f"set/{litter}")
    assert read_all(tmp_path / "set")[1:] == [["a", "1"], ["b", "1"], ["c", "1"]]


@pytest.mark.parametrize(
    ("log", "name"),
    [("_delta_log/{}.json", "Delta Lake"), ("metadata/{}.metadata.json", "Iceberg")],
)
def test_a_log_that_outnumbers_the_data_is_still_named(file, tmp_path, log, name):
    pq.write_table(pa.table({"text": ["a"]}), file("", "set/t/0.parquet"))
    file("3", "set/t/metadata/version-hint.text")
    for version in range(3):
        file("{}", f"set/t/{log.format(version)}")
    with pytest.raises(ValueError, match=name):
        read_all(tmp_path / "set")


def test_a_file_that_lacks_a_column_draws_a_warning(file, tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), file("", "set/a.parquet"))
    pq.write_table(pa.table({"text": ["b"], "label": ["x"]}), file("", "set/b.parquet"))
    with pytest.warns(UserWarning, match=r"a\.parquet: it lacks the column 'label'"):
        assert read_all(tmp_path / "set")[1:] == [["a", ""], ["b", "x"]]


def test_an_index_that_pandas_stores_as_a_range_is_a_column(tmp_path):
    frame = pd.DataFrame({"text": list("abc")}, index=pd.RangeIndex(1, 7, 2, name="id"))
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=2)
    assert read_all(path) == [["text", "id"], ["a", "1"], ["b", "3"], ["c", "5"]]
    pq.write_table(pa.Table.from_pandas(frame).slice(1), path)
    assert read_all(path) == [["text"], ["b"], ["c"]]


def test_sparks_timestamps_past_the_year_2262(tmp_path):
    table = pa.table({"text": ["a"], "until": [datetime.datetime(9999, 12, 31)]})
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(table, path := tmp_path / "a.parquet", **options)
    assert read_all(path)[1] == ["a", "9999-12-31"]


def test_a_long_text_that_repeats_is_read_in_small_batches(tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 5000, ["a" * 2**16])
    pq.write_table(pa.table({"text": texts}), path := tmp_path / "a.parquet", store_schema=False)
    table = open_parquet(path, ReadOptions())
    assert next(table.read([0])).columns == [["a" * 2**16] * 1024]


def test_binary_and_zoned_columns_are_copied(tmp_path):
    noon = datetime.datetime(2024, 2, 1, 12, tzinfo=datetime.UTC)
    columns = {
        "text": [b"\xff\x00"],
        "known": pa.array([noon], pa.timestamp("ns", "+01:00")),
        "unknown": pa.array(
            [noon], pa.timestamp("us", "No/Data")
        ),  # As any zone may be on Windows.
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    with pytest.warns(UserWarning, match="'text' holds bytes"):
        row = read_all(path)[1]
    assert row == ["ff00", "2024-02-01 13:00:00+01:00", "2024-02-01 12:00:00+00:00"]


def test_a_failed_checksum_is_refused(tmp_path):
    options = {"write_page_checksum": True, "compression": "none", "write_statistics": False}
    pq.write_table(pa.table({"text": ["refund"]}), path := tmp_path / "a.parquet", **options)
    path.write_bytes(path.read_bytes().replace(b"refund", b"defund"))
    with pytest.raises(ValueError, match=r"cannot be read as Parquet.*checksum"):
        read_all(path)
