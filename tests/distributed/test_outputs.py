"""What ``classify --scheduler`` keeps: an edited folder, and the types of columns."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from benches.on_dask import write_folder
from tests.distributed.test_command import TABLE


def test_an_edited_folder_is_kept(run, cluster):
    write_folder(Path("in"), TABLE, 2)
    command = f"classify in --scheduler {cluster.scheduler.address}"
    run(f"{command} -o out")
    part = Path("out/labels-000000.parquet")
    pd.read_parquet(part).assign(label="mine").to_parquet(part)
    assert "renamed to kept-1-out" in run(f"{command} -o out").err
    assert "mine" in set(pd.read_parquet("kept-1-out")["label"]) - {
        *pd.read_parquet("out")["label"]
    }


@pytest.mark.parametrize("output", ["out", "out.parquet", "out.jsonl"])
def test_kept_columns_have_one_type_for_the_whole_folder(run, cluster, output):
    """The second file lacks one column, has a wider type for two, and another for the last."""
    fields = [
        {"tags": ["a"], "n": 1, "meta": {"x": 0.5}, "odd": 1},
        {"n": 2.5, "meta": {"x": None, "ok": True}, "odd": "one"},
    ]
    os.mkdir("in")
    for number, own in enumerate(fields):
        rows = TABLE[60 * number : 60 * number + 60]
        rows.assign(**{k: [v] * 60 for k, v in own.items()}).to_parquet(f"in/{number}.parquet")
    line = f"classify in --scheduler {cluster.scheduler.address} --keep-columns -o {output}"
    assert "'odd' fit no single type" in run(line).err
    if output.endswith("jsonl"):
        found = list(map(json.loads, Path(output).read_text().splitlines()))
    else:
        found = pq.read_table(output).to_pylist()
    assert [[found[row][name] for name in fields[0]] for row in (0, 60)] == [
        [["a"], 1, {"x": 0.5, "ok": None}, "1"],
        [None, 2.5, {"x": None, "ok": True}, "one"],
    ]
