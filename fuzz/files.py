"""Fuzz the readers of tables, edges, labels and matrices: only a ValueError may come out.

Needs atheris:  python -m fuzz.files -max_total_time=600 -timeout=10 -rss_limit_mb=2000
"""

import contextlib
import io
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from dsgc_fast import read_documents
from dsgc_fast.tables.matrices import is_matrix_file
from dsgc_fast.tables.output import write_table
from dsgc_fast.tables.readers.rich_text import visible_texts
from dsgc_fast.tables.rows import open_source
from dsgc_fast.tables.source import Source


def _saved(save: Callable[..., Any], value: Any) -> bytes:
    save(stream := io.BytesIO(), value)
    return stream.getvalue()


def _table(suffix: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"nodes{suffix}")
        write_table(path, {"id": [1, 2], "text": ["a b", "c"], "label": ["x", None]})
        return path.read_bytes()


SAMPLES = {
    "nodes.csv": b'Title\n\nid;text;label\n1;"a ""b""\nc";x\n2;\'=d;\n',
    "nodes.jsonl": b'{"id": 1, "text": "a\\ud83d", "label": [1.0]}\n{"id": "2", "text": null}\n',
    "nodes.tsv": b'id\ttext\tlabel\n1\t"a\n\tb"\tx\n3\t<p hidden>c</p> &amp; <b>`<i>`</b>\t\n',
    "nested.json": b'[{"text": "a", "label": 1, "meta": {"by": [{"name": "b"}]}}]',
    "nodes.json": b'[{"id": 1, "text": "a", "label": true}]',
    "nodes.parquet": _table(".parquet"),
    "nodes.xlsx": _table(".xlsx"),
    "nodes.txt": b"__label__x a b\nc __label__y __label__z\n",
    "tasks.json": b'[{"id": 1, "data": {"text": "a"}, "annotations": [{"result": [{"from_name": '
    b'"label", "value": {"choices": ["x"]}}]}]}]',
    "documents.html": b'<meta charset="latin1"><p a="b">caf\xe9 &amp;<!-- c --><script>d</script>'
    b"<style>.e{display:none}</style><li class=e>f<li>g",
    "documents.mbox": b"From a 1:23\nSubject: =?utf-8?b?w6k=?=\nDate: 1 Jan 2024 09:00 +0100\n"
    b"References: <a> <b>\nContent-Type: multipart/mixed; boundary*0=z\n\n--z\nContent-Type: "
    b"text/html; charset=utf-8\nContent-Transfer-Encoding: base64\n\nPHA+w6k=\n--z--\n",
    "labels.csv": b"id,label,source,predicted_label\n1,x,given,\n2,y,predicted,z\n",
    "edges.csv": b"source,target,weight\n1,2,0.5\n2,a,1\n",
    "edges.txt": b"# note\n1 2 3 # more\n% end\na  1 1e3\n",
    "a.npy": _saved(np.save, np.eye(2)),
    "a.npz": _saved(sparse.save_npz, sparse.csr_array(np.eye(2))),
    "a.mtx": b"%%MatrixMarket matrix coordinate real symmetric\n%\n2 2 2\n1 1 1.5\n2 1 3\n",
}


def read_file(path: Path) -> None:
    """Read a file in the role that its name gives."""
    if path.stem in ("edges", "labels"):
        (table := path.with_name("linked.csv")).write_text("id,text\n1,a\n2,b\na,c\n")
        read_documents(table, **{path.stem: path})
    elif is_matrix_file(path):
        read_documents(path)
    else:
        nested = open_source(Source(nodes=(str(path),))).on_request[-1:]
        list(visible_texts(read_documents(path, keep_columns=True, multi_label=True).texts))
        read_documents(path, text_column=list(nested), label_column="")


def main() -> None:
    import atheris

    for name, module in list(sys.modules.items()):
        if name.startswith(("dsgc_fast.io.", "dsgc_fast.tables.")):
            _instrument(vars(module).values(), name, atheris.instrument_func)
    warnings.simplefilter("ignore")
    names = list(SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        for at, name in enumerate(names):
            (corpus / name).write_bytes(bytes([at]) + SAMPLES[name])

        def run(data: bytes) -> None:
            """The first byte chooses the file's name, and the rest is its content."""
            path = Path(folder, names[sum(data[:1]) % len(names)])
            path.write_bytes(data[1:])
            with contextlib.suppress(ValueError):
                read_file(path)

        atheris.Setup([*sys.argv, str(corpus)], run)
        atheris.Fuzz()


def _instrument(members: Any, module: str, instrument: Callable[..., Any]) -> None:
    for member in members:
        if getattr(member, "__module__", None) != module:
            continue
        if isinstance(member, type):
            _instrument(vars(member).values(), module, instrument)
        elif hasattr(member, "__code__"):
            instrument(member)


if __name__ == "__main__":
    main()
