"""Parquet as Spark writes it, its unusual columns, and damage."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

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
