"""``predict --scheduler`` writes the bytes that one machine does."""

from benches.on_dask import losing_a_worker
from tests.mapping.conftest import contents, drafts, models, write_shards  # noqa: F401


def test_a_lost_worker_changes_no_byte(cluster, run, refused, models):  # noqa: F811
    write_shards("in", 6)
    alone = f"predict {models['one']} in --keep-columns year"
    shared = f"{alone} --scheduler {cluster.scheduler.address}"
    run(f"{alone} -o alone")
    with losing_a_worker(cluster, "map_shard", 3):
        run(f"{shared} -o out")
    assert contents("out") == contents("alone")
    assert not drafts()
    assert run(shared).out == run(alone).out
    with open("in/part-4.jsonl", "a") as file:
        file.write("oops\n")
    for output in "out", "out.csv":
        assert "part-4.jsonl, line 91" in refused(f"{shared} -o {output}")
