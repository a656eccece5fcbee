"""Damaged and hostile saved files get a quick refusal, whatever they hold."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.io.archive import VERSION
from fuzz.corpus import SAVED, check_saved


def rewritten(path, change):
    with zipfile.ZipFile(SAVED[-1]) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, change(name, source.read(name)))
    return path


@pytest.mark.parametrize("original", SAVED, ids=lambda path: path.name)
def test_cut_files_are_refused_and_edited_ones_raise_only_value_errors(original, tmp_path):
    content, rng, path = original.read_bytes(), np.random.default_rng(0), tmp_path / "file"
    for length in (0, 30, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="damaged"):
            dsgc.load(path)
    for _ in range(100):
        check_saved(path, original, rng.bytes(3) + rng.choice(list(b'019-."[e')).tobytes()[:1])


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "pickle").write_bytes(pickle.dumps(Payload()))
    np.save(stream := io.BytesIO(), np.array([Payload()]))
    inside = rewritten(tmp_path / "zip", lambda n, c: stream.getvalue() if ".npy" in n else c)
    for path in (tmp_path / "pickle", inside):
        with pytest.raises(ValueError, match="not a file that dsgc-fast saved"):
            dsgc.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("header", "cause"),
    [({"version": VERSION + 1}, "upgrade dsgc-fast"), ({"padding": "x" * 2**24}, "over the limit")],
)
def test_a_newer_or_oversized_header(header, cause, tmp_path):
    def change(name, content):
        return json.dumps(json.loads(content) | header) if name == "header.json" else content

    with pytest.raises(ValueError, match=cause):
        dsgc.load(rewritten(tmp_path / "file", change))


def test_an_array_that_claims_a_trillion_entries(tmp_path):
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    path = rewritten(tmp_path / "file", lambda n, c: stream.getvalue() if ".npy" in n else c)
    with pytest.raises(ValueError, match="does not hold the numbers that it claims"):
        dsgc.load(path)
