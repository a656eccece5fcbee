"""The commands on a corpus that does not fit: a sample, and then a stream."""

import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.cli import audited, fitting
from dsgc_fast.corpus import auditing
from dsgc_fast.features import memory
from tests.reference.classifier import planted

DATA = planted(900, length=40)
ORDER = np.random.default_rng(0).permutation(900)
ROWS = [
    {
        "id": f"d{row}",
        "text": DATA.texts[row],
        "label": DATA.y[row],
        "n": int(row),
        "of": f"g{row % 3}",
    }
    for row in ORDER
]
TRUTH = {f"d{row}": label for row, label in enumerate(DATA.truth)}
GIVEN = {row["id"]: row["label"] for row in ROWS if row["label"]}


def write_shards(name, rows, without=()):
    Path(name).mkdir()
    for number, some in enumerate(np.array_split(rows, 3)):
        lines = (json.dumps({k: row[k] for k in row if k not in without}) + "\n" for row in some)
        Path(name, f"{number}.jsonl").write_text("".join(lines))


def read_shards(name):
    paths = sorted(Path(name).glob("*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def read(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def given(rows):
    return {row["id"]: row["label"] for row in rows if row["source"] == "given"}


@pytest.fixture(autouse=True)
def _shards(_in_scratch_folder):
    write_shards("in", ROWS)


@pytest.fixture
def tight(monkeypatch):
    """The option for a limit that about a third of the rows fit in."""
    monkeypatch.setattr(fitting, "MIN_SAMPLE", 50)
    monkeypatch.setattr(fitting, "SAMPLE_SIZE", 600)
    monkeypatch.setattr(memory, "WORD_COLUMNS", 200_000)  # A megabyte for each document.
    return "--memory-limit 720MB"


def test_past_the_limit_a_sample_stands_in_and_every_row_is_labelled(run, tight):
    result = run(f"classify in {tight} --save model.dsgc --suspects suspects.csv")
    assert "in is too large to hold" in result.err
    assert "a uniform sample of 300 of the 885 unlabelled" in result.err
    assert list(result.rows[0]) == ["id", "label", "confidence", "source", "novelty"]
    assert [row["id"] for row in result.rows] == [row["id"] for row in ROWS]
    assert given(result.rows) == GIVEN
    assert np.mean([row["label"] == TRUTH[row["id"]] for row in result.rows]) > 0.9
    assert len(dsgc.load("model.dsgc").ids_) == 315


def test_standard_input_is_sampled_as_its_file_is(run):
    line, content = "classify {} --sample-size 100", "".join(json.dumps(x) + "\n" for x in ROWS)
    Path("all.jsonl").write_text(content)
    assert run(line.format("-"), content).out == run(line.format("all.jsonl")).out


def test_with_no_limit_the_free_memory_decides(run, tight, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 700_000_000)
    assert "a uniform sample of 600 of" in run("classify in").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify in --link-by of", "cannot stand in, as the links of --link-by need every row"),
        ("classify in --label-column of", "keep fewer labels"),
        ("classify in -o out.xlsx", "a workbook needs the whole table"),
        ("classify in --link-by of --sample-size 9", "--sample-size fits on a sample, but"),
        ("embed in -d 60000", "transform each batch of iter_documents"),
    ],
)
def test_what_a_sample_cannot_do_is_refused(refused, tight, line, message):
    assert message in refused(f"{line} {tight}")


def test_the_other_commands_work_on_the_sample(run, tight):
    rows = run(f"suggest in {tight} -n 5").rows
    assert [row["text"] for row in rows] == [DATA.texts[int(row["id"][1:])] for row in rows]
    assert "kept 115 to fit on" in run("evaluate in --sample-size 100 --splits 2").err
    run("report in --sample-size 100 --map-size 0")
    assert "a sample of 115 of the 900 documents of in" in Path("report.html").read_text("utf-8")


def test_files_of_labels_name_rows_by_their_shard_and_number(run, write):
    write_shards("bare", ROWS, without=("id", "label"))
    labels = {
        f"{at // 300}.jsonl:{at % 300}": row["label"] for at, row in enumerate(ROWS) if row["label"]
    }
    labels[next(iter(labels))] = "art; sea"
    write("labels.csv", [{"id": key, "label": label} for key, label in labels.items()])
    assert (
        given(run("classify bare --labels labels.csv --multi-label --sample-size 60").rows)
        == labels
    )


def test_a_repeated_id_is_refused_where_it_is_looked_up(refused, write):
    write_shards("twice", [*ROWS, ROWS[0] | {"label": None}])
    write("labels.csv", [{"id": ROWS[0]["id"], "label": "art"}])
    assert "is on several rows" in refused("classify twice --labels labels.csv --sample-size 9")


@pytest.mark.parametrize("command", ["classify in --max-novelty 0.99", "cluster in -k 3"])
def test_a_folder_resumes_with_the_same_bytes_and_takes_no_other_fit(run, refused, command):
    line = f"{command} --sample-size 200 --keep-columns n -o out --save m"
    run(f"{line} --threads 1")
    saved = Path("m").read_bytes()
    assert [row["n"] for row in read_shards("out")] == ORDER.tolist()
    first, lost = Path("out/0.jsonl").stat(), Path("out/1.jsonl").read_bytes()
    Path("out/1.jsonl").unlink()
    assert "another model or other settings" in refused(f"{line} --seed 1")
    assert Path("m").read_bytes() == saved
    run(f"{line} --threads 2")
    assert Path("out/1.jsonl").read_bytes() == lost
    assert Path("out/0.jsonl").stat().st_ino == first.st_ino


@pytest.mark.parametrize("command", ["classify", "cluster -k 3"])
def test_a_table_that_fits_keeps_its_links_in_a_folder(run, command):
    for output in "out", "out.jsonl":
        run(f"{command} in --link-by of --keep-columns n -o {output}")
    assert read_shards("out") == read_shards(".")


def test_the_topics_sizes_are_those_of_the_corpus(run):
    line = "cluster in -k 3 --sample-size 200 --min-cluster-size 210 --by of --summary topics.csv"
    rows, topics = (result := run(line)).rows, read("topics.csv")
    assert "a uniform sample of 200 of the 900 documents" in result.err
    assert "of" not in rows[0]
    assert {x["name"]: int(x["size"]) for x in topics} == Counter(x["topic_name"] for x in rows)
    assert sum(int(x["outliers"]) for x in topics) == sum(
        x["outlier"].lower() == "true" for x in rows
    )
    assert min(max(float(x[f"of=g{n}"]) for x in topics) for n in range(3)) > 0.9


class TestAudit:
    """The pool is a ninth of the corpus, in which one class is rare."""

    @pytest.fixture
    def sheet(self, run, write, monkeypatch):
        for module in auditing, audited:
            monkeypatch.setattr(module, "POOL_SIZE", 200)
        new = planted(2700, length=40, seed=1)
        rows = [
            {"id": f"n{at}", "text": text, "truth": truth}
            for at, (text, truth) in enumerate(zip(new.texts, new.truth, strict=True))
            if truth != "art" or at < 60
        ]
        write_shards("new", [*sorted(rows, key=lambda row: row["truth"]), ROWS[ORDER.argmin()]])
        self.truth = {row["id"]: row["truth"] for row in rows}
        run("classify in --save m")
        result = run("audit m new -n 120")
        assert "1,820 documents as new to the model, besides 1 whose" in result.err
        return [row | {"label": self.truth[row["id"]]} for row in result.rows]

    def test_the_figures_are_for_the_whole_corpus(self, run, refused, write, sheet):
        assert sum(row["label"] == "art" for row in sheet) > 15
        write("answers.csv", sheet)
        result = run("audit m new --answers answers.csv --precision 0.8 -o out")
        assert "Warning" not in result.err
        rows = read_shards("out")[:-1]
        printed = [line.split() for line in result.out.split("\n\n")[1].splitlines()[1:]]
        assert {x[-1]: int(x[0].replace(",", "")) for x in printed} == Counter(
            x["label"] for x in rows
        )
        accepted = [
            x["label"] == self.truth[x["id"]] for x in rows if x["audit_decision"] == "accept"
        ]
        assert len(accepted) > 1500
        assert np.mean(accepted) > 0.8
        saved = Path("m").read_bytes()
        assert "other settings" in refused(
            "audit m new --answers answers.csv --precision 0.7 -o out"
        )
        assert Path("m").read_bytes() == saved

    def test_a_spoiled_sheet_is_seen(self, run, refused, write, sheet):
        line = "audit m new --answers answers.csv --precision 0.8"
        others = [{**sheet[0], "id": key, "label": self.truth[key]} for key in self.truth]
        drawn = {row["id"] for row in sheet}
        write(
            "answers.csv",
            sheet[:40] + sheet[50:] + [x for x in others if x["id"] not in drawn][-5:],
        )
        messages = run(line).err
        assert "are gone count as mistakes" in messages
        assert "are left out" in messages
        write("answers.csv", others[::15])
        assert "is not a sample that" in refused(line)
        write("answers.csv", [{"id": x["id"], "label": x["label"]} for x in others[::15]])
        assert "from 122 random documents" in run(line).out
        write("answers.csv", [*sheet, {**sheet[0], "id": "d0"}])
        assert "was trained on 'd0'" in refused(line)
        assert "at most 200 rows" in refused("audit m new -n 201")
