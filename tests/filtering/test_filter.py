import json
import os
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dsgc_fast as dsgc
from dsgc_fast.corpus.filtering import planning, thresholds
from tests.filtering.conftest import lines_of, rows_of, texts_about
from tests.mapping.conftest import as_lines, contents
from tests.thesaurus import Thesaurus

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LIKE = "filter in --like like.txt"


def test_the_kept_and_the_rest_are_the_lines_as_they_were(rows, run):
    with open("in/part-0.jsonl", "ab") as shard:
        shard.write(b'{ "text":"caf\\u00e9  %s", "n": 1.50 }\r\n' % rows[0]["text"].encode())
    said = run(f"{LIKE} --recall 0.9 -o kept --rest rest").err
    kept, every = lines_of("kept"), lines_of("in")
    assert kept == [line for line in every if line in kept]
    assert lines_of("rest") == [line for line in every if line not in kept]
    assert every[200] in kept
    topics = Counter(row.get("topic") for row in rows_of("kept"))
    assert topics[0] >= 54
    assert f"Kept {len(kept)} of 601 rows" in said
    assert len(kept) < 75
    assert "at least 92% with 95% confidence, if the 40 examples are a random" in said
    assert "Warning" not in said


def test_a_saved_filter_keeps_the_same_rows_and_predict_agrees(rows, run):
    run(f"{LIKE} --share 0.25 -o kept --save f.dsgc --sample-size 300")
    run("filter in --model f.dsgc -o again")
    assert contents("again") == contents("kept")
    kept = [row["id"] for row in rows_of("kept")]
    assert len(kept) == 150
    assert [int(x["id"]) for x in run("predict f.dsgc in").rows if x["label"] == "keep"] == kept
    model = dsgc.load("f.dsgc")
    assert model.classes_.tolist() == ["drop", "keep"]
    assert np.flatnonzero(model.predict([row["text"] for row in rows]) == "keep").tolist() == kept
    assert model.predict(["", "???"]).tolist() == ["drop", "drop"]
    assert model.model_.fitted is None


@pytest.mark.parametrize("goal", [{"recall": 0.9}, {"share": 0.5}])
def test_every_copy_of_an_unwanted_example_is_dropped(rows, goal):
    unwanted = rows[0]["text"]  # It is of the wanted topic, so its words score high.
    with open("in/part-1.jsonl", "ab") as shard:
        shard.write(as_lines([{"id": 600 + n, "text": unwanted.upper()} for n in range(20)]))
    report = dsgc.filter_corpus(
        "in", like="like.txt", unlike=[unwanted], output="kept", save="f.dsgc", **goal
    )
    assert not [row for row in rows_of("kept") if row["text"].lower() == unwanted]
    assert dsgc.load("f.dsgc").predict([unwanted, rows[10]["text"]]).tolist() == ["drop", "keep"]
    assert report.share == goal.get("share", report.share)


@pytest.mark.parametrize("share", [0.05, 0.1, 0.5])
def test_a_value_that_has_only_unwanted_copies_keeps_none(rows, share):
    warnings.simplefilter("ignore")  # Of the empty rows, and of the share that is missed.
    copy = {"text": rows[0]["text"], "metadata": {"lang": "xx"}}
    with open("in/part-1.jsonl", "ab") as shard:
        shard.write(as_lines([copy | {"id": 600 + n} for n in range(90)]))
        shard.write(as_lines([copy | {"id": 700 + n, "text": ""} for n in range(120)]))
    options = {"like": "like.txt", "unlike": [copy["text"]], "within": "metadata.lang"}
    report = dsgc.filter_corpus("in", share=share, output="kept", **options)
    assert copy["text"] not in [row["text"] for row in rows_of("kept")]
    assert copy["text"] not in report.above


def test_a_look_writes_nothing_and_shows_safe_texts(rows, run):
    marked = [row | {"text": f"\x1b[2J\u202e{row['text']}\r\n"} for row in rows]
    Path("marked.jsonl").write_bytes(as_lines(marked))
    before = contents(".")
    shown = run("filter marked.jsonl --like like.txt --share 0.1 --sample-size 400").out
    assert contents(".") == before
    assert "In a sample of the 600 rows, it would keep 40 of 400 rows (10.0%)" in shown
    assert shown.replace("\n", "").isprintable()
    assert shown.count("\n  [2J ") == 6


def test_the_report_has_the_texts_nearest_the_threshold(rows):
    report = dsgc.filter_corpus("in", like="like.txt", share=0.2, output="kept", save="f.dsgc")
    texts = [row["text"] for row in rows]
    falling = np.argsort(-dsgc.load("f.dsgc").predict_proba(texts)[:, 1])
    assert report.above == [texts[row] for row in falling[119:116:-1]]
    assert report.below == [texts[row] for row in falling[120:123]]
    assert (report.n_kept, report.n_rows, report.share, report.complete) == (120, 600, 0.2, True)
    again = dsgc.filter_corpus("in", like="like.txt", min_score=report.min_score)
    assert (again.n_kept, again.recall) == (120, report.recall)


def test_a_share_holds_within_each_value_and_is_saved(rows, run, refused):
    options = "--share 0.2 --within metadata.lang --sample-size 300"
    assert "By 'metadata.lang'" in run(f"{LIKE} {options} -o kept --save f.dsgc").err
    every, kept = (Counter(x["metadata"]["lang"] for x in rows_of(at)) for at in ("in", "kept"))
    assert kept == {language: round(0.2 * n) for language, n in every.items()}
    run("filter in --model f.dsgc -o again")
    run("filter in --model f.dsgc --class drop -o others")
    assert contents("again") == contents("kept")
    assert sorted(lines_of("others") + lines_of("kept")) == sorted(lines_of("in"))
    Path("bare.csv").write_text("text\nhello\n")
    assert "--min-score 0.5" in refused("filter bare.csv --model f.dsgc")


def test_a_large_corpus_is_scored_in_part_for_its_threshold(rows, monkeypatch):
    monkeypatch.setattr(planning, "ROWS_BESIDE_THRESHOLD", 150)
    add, sizes = thresholds.ScoreCounts.add, []
    monkeypatch.setattr(
        thresholds.ScoreCounts, "add", lambda *x: [add(*x), sizes.append(len(x[1]))]
    )
    report = dsgc.filter_corpus("in", like="like.txt", share=0.5, sample_size=200, output="kept")
    assert sum(sizes) == pytest.approx(300, abs=40)
    assert report.n_kept == pytest.approx(300, abs=40)


def test_copies_go_together_and_a_missed_share_is_said(rows):
    Path("in/part-9.jsonl").write_bytes(as_lines([rows[0]] * 400))
    with pytest.warns(UserWarning, match="same score"):
        dsgc.filter_corpus("in", like="like.txt", share=0.3, output="kept")
    assert len(Path("kept/part-9.jsonl").read_bytes().splitlines()) == 400


def test_examples_may_come_in_any_form(rows):
    texts = [row["text"] for row in rows[:300:10]]
    Path("folder").mkdir()
    for number, text in enumerate(texts):
        Path(f"folder/{number:02}.txt").write_text(text)
    Path("lines.txt").write_text("\r\n\r\n".join(texts + texts), encoding="utf-8-sig")
    Path("rows.jsonl").write_bytes(as_lines(rows[:300:10]))
    pd.DataFrame({"id": 1, "wanted": texts}).to_csv("table.csv")
    forms = "folder", "lines.txt", Path("rows.jsonl"), pd.Series([*texts, None]), iter(texts)
    reports = [dsgc.filter_corpus("in", like=like, recall=0.9) for like in (texts, *forms)]
    reports.append(dsgc.filter_corpus("in", like="table.csv", examples_column="wanted", recall=0.9))
    assert all(report == reports[0] for report in reports)
    assert reports[0].recall.n_examples == 30


def test_examples_in_another_style_are_doubted(rows):
    like = [f"From the Gazette: {text}" for text in texts_about([0] * 40, 2)]
    with pytest.warns(UserWarning, match="'gazette'.*style of their source"):
        report = dsgc.filter_corpus("in", like=like, recall=0.9)
    assert "may be far lower" in str(report).replace("\n", " ")


def test_an_example_with_no_known_word_makes_it_keep_every_row(rows):
    Path("in/part-9.jsonl").write_text('{"text": ""}')
    with pytest.warns(match="no known word"), pytest.warns(match="only keeping every row"):
        report = dsgc.filter_corpus("in", like=[*texts_about([0] * 29, 2), "zzz"], recall=0.9)
    assert report.n_kept == 601


@pytest.mark.parametrize(
    ("like", "cause"), [([], "no text"), ([1], "must hold texts"), (["like.txt"], "names of files")]
)
def test_a_list_that_has_no_examples_is_refused(rows, like, cause):
    with pytest.raises(dsgc.InputError, match=cause):
        dsgc.filter_corpus("in", like=like, share=0.1)


def test_rows_that_lack_the_text_are_counted(rows, run):
    warnings.simplefilter("default")
    with open("in/part-1.jsonl", "ab") as shard:
        shard.write(as_lines({"content": row["text"]} for row in rows[:50]))
    said = run(f"{LIKE} --recall 0.9 --text-column text -o kept").err
    assert "Warning: no known word in 'text' in 50 of 650 rows" in said


def test_a_folder_is_refused_to_another_encoder_and_the_saved_filter_stays(rows):
    options = {"like": "like.txt", "share": 0.1, "output": "kept", "save": "f", "distil": 50}
    for _ in range(2):
        dsgc.filter_corpus("in", encoder=Thesaurus(0), **options)
    with pytest.raises(dsgc.InputError, match="settings"):
        dsgc.filter_corpus("in", encoder=Thesaurus(1), **options)
    Path("kept/part-0.jsonl").write_text("edited")
    before = Path("f").read_bytes()
    with pytest.raises(dsgc.InputError, match=r"part-0\.jsonl"):
        dsgc.filter_corpus("in", overwrite=True, **options | {"distil": "auto"})
    assert Path("f").read_bytes() == before


def test_a_reader_may_close_the_pipe(rows):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "dsgc_fast", *f"{LIKE} --share 0.5 --save f -o -".split()]
    assert subprocess.run(command, stdout=writing).returncode == 0
    os.close(writing)
    assert Path("f").exists()


def test_any_classifier_filters_by_class_score_or_share(rows):
    texts = [row["text"] for row in rows]
    model = dsgc.DSGCClassifier().fit(texts, [n % 10 if n < 30 else None for n in range(600)])
    chances, labels = model.predict_proba(texts)[:, 3], model.predict(texts)
    ways = {"class": labels == 3, "min_score": chances > 0.05}
    ways["share"] = chances > np.quantile(chances, 0.95)
    for way, expected in ways.items():
        goal = {} if way == "class" else {way: 0.05}
        dsgc.filter_corpus("in", model=model, keep_class=3, output=way, **goal)
        assert [row["id"] for row in rows_of(way)] == np.flatnonzero(expected).tolist()
    with pytest.raises(dsgc.InputError, match="no class 'keep'"):
        dsgc.filter_corpus("in", model=model)


def test_other_formats_keep_their_rows_and_types(rows, run):
    table = pd.DataFrame(rows)
    Path("tables").mkdir()
    table[:300].to_parquet("tables/a.parquet")
    table[300:].to_parquet("tables/b.parquet")
    table.to_csv("table.csv")
    run("filter tables --like like.txt --share 0.1 -o kept --save f.dsgc")
    kept = pd.read_parquet("kept")
    pd.testing.assert_frame_equal(kept, table.iloc[kept["id"]].reset_index(drop=True))
    assert [int(x["id"]) for x in run("filter table.csv --model f.dsgc -o -").rows] == [*kept["id"]]


def test_ranks_and_resumed_runs_use_the_stored_filter(rows, run, refused, monkeypatch):
    line = f"{LIKE} --share 0.1 --within metadata.lang --sample-size 300"
    calm = run(f"{line} -o calm --threads 1").err
    run(f"{line} -o kept --rank 1 --world 2")
    monkeypatch.delattr(planning, "draw_sample")
    monkeypatch.delattr(planning, "count_scores")
    run(f"{line} -o kept --rank 0 --world 2")
    assert contents("kept") == contents("calm")
    Path("kept/part-1.jsonl").unlink()
    assert calm[calm.index("Kept") : calm.index("Just above")] in run(f"{line} -o kept").err
    records = b"".join(contents(".kept.dsgc-fast").values())
    assert not any(row["text"][:30].encode() in records for row in rows)
    assert contents("kept") == contents("calm")
    assert "settings" in refused(f"{LIKE} --share 0.2 -o kept")
    Path("like.txt").write_text("\n".join(texts_about([1] * 40, 2)))
    assert "settings" in refused(f"{line} -o kept")


def test_dask_writes_the_same_bytes(rows):
    from distributed import Client

    options = {"like": "like.txt", "share": 0.1, "within": "metadata.lang", "sample_size": 300}
    here = dsgc.filter_corpus("in", output="here", **options)
    with Client(processes=False, n_workers=2, dashboard_address=None) as client:
        assert dsgc.filter_corpus("in", output="there", scheduler=client, **options) == here
    assert contents("there") == contents("here")


@pytest.mark.parametrize("within", [None, "metadata.lang"])
def test_a_datatrove_pipeline_keeps_the_same_documents(rows, within, tmp_path):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import JsonlWriter

    from dsgc_fast.corpus.datatrove import DSGCFilter

    dsgc.filter_corpus("in", like="like.txt", share=0.2, within=within, output="kept", save="f")
    kept, dropped = (JsonlWriter(f"{tmp_path}/{x}", compression=None) for x in ("theirs", "rest"))
    step = DSGCFilter("f", exclusion_writer=dropped, batch_size=64)
    steps = [JsonlReader(f"{tmp_path}/in"), step, kept]
    LocalPipelineExecutor(steps, logging_dir=f"{tmp_path}/logs").run()
    theirs, rest = (Path(x, "00000.jsonl").read_text().splitlines() for x in ("theirs", "rest"))
    assert [json.loads(line)["text"] for line in theirs] == [x["text"] for x in rows_of("kept")]
    assert len(theirs) + len(rest) == 600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("filter in --share 0.1", "say what is wanted"),
        (LIKE, "say how much"),
        (f"{LIKE} --recall 0.9 --share 0.1", "say how much"),
        (f"{LIKE} --recall 0.95 -o kept", "takes 59 different examples to show, and --like has 40"),
        (f"{LIKE} --share 10", "between 0 and 1"),
        (f"{LIKE} --share nan", "finite"),
        (f"{LIKE} --recall 0.9 --within topic", "give that with --share"),
        (f"{LIKE} --share 0.1 --within language", "no field 'language'"),
        (f"{LIKE} --share 0.1 --within id", "over 100 different values"),
        (f"{LIKE} --share 0.1 --unlike like.txt", "both"),
        (f"{LIKE} --share 0.1 --model f.dsgc", "--like does not apply"),
        (f"{LIKE} --share 0.1 --rest rest", "need an output"),
        (f"{LIKE} --share 0.1 -o in", "overlaps"),
        (f"{LIKE} --share 0.1 -o kept --save kept/f.dsgc", "kept"),
        (f"{LIKE} --share 0.1 --save like.txt", "also an input"),
        (f"{LIKE} --share 0.1 -o kept.csv", "cannot go to a .csv file"),
        ("filter in --about cats --recall 0.9", "measured on examples"),
        ("filter in --about qqq --share 0.1", "no word in common"),
        ("filter in --like in --share 0.1", "no text but the examples"),
        ("filter in --like missing.txt --share 0.1", "missing.txt"),
    ],
)
def test_refusals_write_nothing(rows, refused, monkeypatch, line, cause):
    monkeypatch.setattr(thresholds, "MAX_VALUES", 100)
    before = contents(".")
    assert cause in refused(line)
    assert contents(".") == before
