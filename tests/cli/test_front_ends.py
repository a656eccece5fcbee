"""The command, the report and Dask use only what a user can, and give the same results."""

import ast
import re
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import pytest

import dsgc_fast as dsgc

PACKAGE = Path(dsgc.__file__).parent
# NamedTuple and Dask document these.
DOCUMENTED = {"_replace", "_asdict", "_fields", "_make", "_meta"}
PRIVATE = re.compile(r"_[^_]\w*")


def private_names(source):
    """Those that are imported, or read or set on anything but ``self`` and ``cls``."""
    names = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Attribute(value=ast.Name(id="self" | "cls")):
                pass
            case ast.Attribute(attr=name) | ast.alias(name=name) | ast.ImportFrom(module=str(name)):
                names += name.split(".")
            case ast.Call(
                func=ast.Name(id="getattr" | "setattr" | "hasattr"),
                args=[_, ast.Constant(value=name), *_],
            ):
                names.append(name)
    return set(filter(PRIVATE.fullmatch, names)) - DOCUMENTED


def test_each_way_to_a_private_name_is_seen():
    source = "from ._a import _b\nimport c._d\nm._e.f = self._g._h\ngetattr(m, '_i', m.__name__)"
    assert private_names(source) == {"_a", "_b", "_d", "_e", "_h", "_i"}


@pytest.mark.parametrize("folder", ["cli", "report", "distributed"])
def test_no_front_end_uses_a_private_name(folder):
    paths = [*(PACKAGE / folder).rglob("*.py"), *(PACKAGE / folder).rglob("*.html")]
    read = {path: path.read_text(encoding="utf-8") for path in paths}
    found = {
        path.name: private_names(text) if path.suffix == ".py" else re.findall(r"\._\w+", text)
        for path, text in read.items()
    }
    assert len(found) > 3
    assert {name: names for name, names in found.items() if names} == {}


@pytest.fixture
def audited(run, write, tickets):
    """A saved model that an audit has given a threshold, and new.csv, with some hard rows."""
    write("answers.csv", [{"id": row["id"], "label": row["truth"]} for row in tickets[9:]])
    run("classify nodes.csv --save model.dsgc")
    run("audit model.dsgc nodes.csv --answers answers.csv --precision 0.8")
    texts = [row["text"] for row in tickets[20:30]] + ["refund parcel", "zzz", "hello"]
    write("new.csv", [{"id": f"n{at}", "text": text} for at, text in enumerate(texts)])
    return dsgc.load("model.dsgc")


def test_the_library_the_command_and_dask_give_one_table(run, audited):
    documents = dsgc.read_documents("new.csv", fitted=audited, keep_columns=True)
    options = {"second_guess": True, "max_novelty": 0.99}
    expected = audited.to_frame(documents, **options)
    names = "id label confidence source second_guess novelty audit_decision"
    assert list(expected) == names.split()
    assert set(expected["audit_decision"]) == {"accept", "review"}
    assert set(expected["source"]) == {"predicted", "novel"}

    run("predict model.dsgc new.csv --keep-columns --max-novelty 0.99 -o command.csv")
    audited.predictions(documents).write("library.csv", documents, max_novelty=0.99)
    assert Path("library.csv").read_bytes() == Path("command.csv").read_bytes()
    written = pd.read_csv("command.csv").drop(columns=["text", "predicted_label"])
    pd.testing.assert_frame_equal(written, expected.round(4), check_dtype=False)

    texts = dd.from_pandas(pd.read_csv("new.csv")["text"], npartitions=3)
    found = dsgc.distributed.predict(audited, texts, **options).compute(scheduler="sync")
    plain = [frame.astype(object).fillna("") for frame in (found, expected.drop(columns="id"))]
    pd.testing.assert_frame_equal(*plain)


def test_the_reports_table_has_the_same_results(audited):
    report = dsgc.report.Report(
        audited.model_, dsgc.read_documents("nodes.csv"), map_size=0, paper_panels=False
    )
    table = report.to_html().split("least certain documents")[1].split("</table>")[0]
    shown = [re.findall(r"<td[^>]*>(.*?)</td>", row)[:-1] for row in table.split("<tr>")[2:]]
    rows = audited.to_frame(second_guess=True).iloc[report.uncertain_rows].itertuples()
    assert len(shown) == 25
    assert shown == [
        [r.id, r.label, f"{r.confidence:.0%}", r.second_guess, f"{r.novelty:.3f}", r.audit_decision]
        for r in rows
    ]
