"""No command loses what a person typed, or harms a file that is not its own."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dsgc_fast.io.streams import replacing_with
from dsgc_fast.tables import reader, targets
from dsgc_fast.tables.output import write_table

OUTPUTS = [
    *(f"classify nodes.csv -o out.{end}" for end in ("csv", "tsv.gz", "xlsx", "jsonl", "parquet")),
    "classify nodes.csv --suspects out.csv",
    "suggest nodes.csv -o out.xlsx",
    "cluster nodes.csv -k 3 --summary out.xlsx",
    "report nodes.csv --map-size 0 -o out.html",
    "embed nodes.csv -d 4 -o out.npy",
    "ppmi nodes.csv -o out.tsv",
    "ppmi nodes.csv --dimensions 2 --save-vectors out.txt",
]
# With {} for the input and for the output, and the output's suffix.
OPTIONS = [
    ("classify {} -o {}", "csv"),
    ("classify {} --save {}", "dsgc"),
    ("classify {} --suspects {}", "csv"),
    ("suggest {} -o {}", "csv"),
    ("predict model.dsgc {} -o {}", "csv"),
    ("audit model.dsgc {} -o {}", "csv"),
    ("cluster {} -o {}", "csv"),
    ("cluster {} --summary {}", "csv"),
    ("cluster {} --page {}", "html"),
    ("cluster {} --save {}", "dsgc"),
    ("report {} -o {}", "html"),
    ("embed {} -o {}", "npy"),
    ("ppmi {} -o {}", "csv"),
    ("ppmi {} --save {}", "dsgc"),
    ("ppmi {} --save-vectors {}", "txt"),
]


def kept():
    return {path.name: path.read_bytes() for path in Path().glob("kept-*")}


def edit(name, mark=b"mine"):
    Path(name).write_bytes(content := Path(name).read_bytes() + mark)
    return content


@pytest.mark.parametrize("line", OUTPUTS)
def test_an_edited_output_is_kept_and_an_unedited_one_is_replaced(run, tickets, line):
    name = line.split()[-1]
    run(line)
    edited = edit(name)
    assert f"renamed to kept-1-{name}" in run(f"{line} -q").err
    assert Path(name).read_bytes() != edited
    assert "renamed" not in run(line).err
    assert kept() == {f"kept-1-{name}": edited}


def test_any_command_replaces_an_unedited_output_of_another(run, tickets):
    run("classify nodes.csv -o out.csv --save model.dsgc")
    run("audit model.dsgc nodes.csv -o out.csv")
    assert not kept()
    answers = edit("out.csv")
    run("predict model.dsgc nodes.csv -o out.csv")
    assert kept() == {"kept-1-out.csv": answers}


def test_the_newest_copy_has_the_highest_number_and_replaces_no_other(run, tickets):
    Path("kept-2-out.csv").write_bytes(b"older")
    Path("out.csv").write_bytes(b"never written by a command")
    run("suggest nodes.csv -o out.csv")
    edited = edit("out.csv")
    run("suggest nodes.csv -o out.csv")
    assert kept() == {
        "kept-2-out.csv": b"older",
        "kept-3-out.csv": b"never written by a command",
        "kept-4-out.csv": edited,
    }


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_with_no_record_only_the_same_content_is_replaced(run, tickets, monkeypatch, name):
    monkeypatch.setattr(targets, "_record", lambda _: Path("nodes.csv", "no folder"))
    Path(name).touch()
    for _ in range(2):
        run(f"classify nodes.csv -o {name} --save model.dsgc")
    assert not kept()
    first = Path(name).read_bytes()
    run(f"cluster nodes.csv -k 3 -o {name} --save model.dsgc")
    assert kept() == {f"kept-1-{name}": first}


def test_an_edit_during_the_fit_is_kept(run, tickets, monkeypatch):
    run("classify nodes.csv -o out.csv")
    read, edits = reader.read_documents, {}

    def read_and_edit(*args, **options):
        Path("model.dsgc").write_bytes(b"no model")
        edits.update({"kept-1-out.csv": edit("out.csv"), "kept-1-model.dsgc": b"no model"})
        return read(*args, **options)

    monkeypatch.setattr(reader, "read_documents", read_and_edit)
    run("classify nodes.csv -o out.csv --save model.dsgc")
    assert kept() == edits


def test_an_edited_file_behind_a_link_is_kept(run, tickets):
    Path("real.csv").write_bytes(b"mine")
    Path("link.csv").symlink_to("real.csv")
    run("suggest nodes.csv -o link.csv")
    assert kept() == {"kept-1-real.csv": b"mine"}
    assert Path("link.csv").is_symlink()


@pytest.mark.parametrize("failing", ["out.csv", ".partial"])
def test_a_failed_rename_leaves_the_edited_file_in_its_place(monkeypatch, failing):
    Path("out.csv").write_bytes(b"mine")
    rename = Path.replace

    def fail(path, target):
        if path.name.endswith(failing) and not path.name.startswith("kept"):
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(KeyboardInterrupt), replacing_with(targets.replace):
        write_table("out.csv", {"id": ["a"]})
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"out.csv": b"mine"}


def test_reading_a_fresh_output_says_where_the_edits_went(run, write, tickets):
    first, second = "classify nodes.csv -o out.csv", "classify nodes.csv --labels out.csv"
    run(first)
    assert "kept-" not in run(second).err
    write("out.csv", [{"id": "t20", "label": "login"}])
    run(first)
    assert "give kept-1-out.csv" in run(second).err
    write("out.csv", [{"id": "t21", "label": "login"}])
    assert "kept-" not in run(second).err


@pytest.mark.parametrize(
    "line",
    [
        "classify nodes.csv --save",
        "cluster nodes.csv --save",
        "ppmi nodes.csv --save",
        "ppmi nodes.csv --save-vectors",
    ],
)
@pytest.mark.parametrize("name", ["budget.xlsx", "notes.csv"])
def test_saving_onto_a_file_of_another_kind_is_refused(refused, tickets, line, name):
    write_table(name, {"id": ["a"]})
    before = Path(name).read_bytes()
    assert f"{name} exists, and is not a" in refused(f"{line} {name}")
    assert Path(name).read_bytes() == before


def test_a_file_that_was_saved_since_it_was_read_is_not_replaced():
    write_table("out.csv", {"id": ["old"]})
    first, second = targets.unless_changed("out.csv"), targets.unless_changed("out.csv")
    with first:
        write_table("out.csv", {"id": ["new"]})
    with pytest.raises(ValueError, match="was saved again"), second:
        write_table("out.csv", {"id": ["late"]})
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "id\nnew\n")


def test_a_model_of_an_earlier_release_is_replaced(run, tickets):
    shutil.copyfile(Path(__file__).parents[1] / "saved/v1/few-labels.dsgc", "model.dsgc")
    run("classify nodes.csv --save model.dsgc")
    assert "billing" in run("explain model.dsgc").out
    assert not kept()


@pytest.mark.parametrize(("line", "suffix"), OPTIONS)
def test_each_option_refuses_a_read_only_file_and_the_input_folder(refused, tickets, line, suffix):
    (target := Path(f"out.{suffix}")).touch(0o444)
    assert "read-only" in refused(line.format("nodes.csv", target))
    os.mkdir("in")
    assert "in the input folder" in refused(line.format("in", f"in/{target}"))


@pytest.mark.parametrize(
    "name",
    [
        "in/deep/a.csv",
        "far/../in/a.csv",
        "alias/a.csv",
        "far/a.csv",
        "to-in.csv",
        "in/to-out.csv",
        "out.csv",
    ],
)
def test_the_input_folder_is_known_under_any_name(refused, name):
    os.makedirs("in/deep")
    os.mkdir("far")
    links = {"alias": "in", "in/deep/far": "../../far", "in/deep/loop": ".."}
    for link, real in (links | {"to-in.csv": "in/a.csv", "in/to-out.csv": "../out.csv"}).items():
        Path(link).symlink_to(real)
    assert "in the input folder" in refused(f"classify in -o {name}")


def test_a_folder_named_as_an_options_value_is_no_input(run, tickets):
    os.mkdir("auto")
    run("classify nodes.csv --attribute-filter auto -o auto/out.csv")


def test_the_file_on_standard_input_is_an_input(tickets):
    command = [sys.executable, "-m", "dsgc_fast", *shlex.split("classify - -o nodes.csv")]
    with open("nodes.csv") as table:
        result = subprocess.run(command, stdin=table, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "nodes.csv is also an input" in result.stderr
