"""The cache of vectors gives the right vector or none, whatever happens to its file."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from dsgc_fast.encoders import cache as cache_module
from dsgc_fast.encoders.cache import VARIABLE, VectorCache, cache_file
from dsgc_fast.encoders.encoder import Encoder
from dsgc_fast.progress import Progress
from tests.thesaurus import Thesaurus, corpus

TEXTS = corpus(100)[0]


def encode(path, model=None, name="one", first=()):
    """The vectors, and how many texts the model saw."""
    model = model or Thesaurus()
    encoder = Encoder(name, "1", model.encode, VectorCache(path, name), chunk_bytes=300)
    vectors = encoder.vectors(TEXTS, Progress(False), first=first)
    return vectors, len(model.seen)


RIGHT = encode(None)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache" / "vectors.sqlite"


def test_a_second_run_encodes_nothing_and_another_model_everything(path):
    encode(path)
    vectors, n_seen = encode(path)
    assert (n_seen, vectors.tobytes()) == (0, RIGHT.tobytes())
    assert encode(path, name="other")[1] == 100
    assert TEXTS[0].encode() not in path.read_bytes()


def test_a_stopped_run_has_the_rows_that_matter_and_resumes(path):
    class Stops(Thesaurus):
        def encode(self, texts):
            if len(self.seen) >= 30:
                raise KeyboardInterrupt
            return super().encode(texts)

    with pytest.raises(KeyboardInterrupt):
        encode(path, stopped := Stops(), first=[7, 93])
    vectors, n_seen = encode(path)
    assert (n_seen + len(stopped.seen), vectors.tobytes()) == (100, RIGHT.tobytes())
    assert set(stopped.seen[:2]) == {TEXTS[7], TEXTS[93]}
    assert len(stopped.seen) <= 41


def test_runs_share_it(path):
    with ThreadPoolExecutor(4) as workers:
        assert all(np.array_equal(v, RIGHT) for v, _ in workers.map(encode, [path] * 4))
    assert encode(path)[1] == 0


def test_a_changed_vector_is_encoded_again(path):
    encode(path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE vectors SET vector = zeroblob(48) WHERE rowid <= 7")
    vectors, n_seen = encode(path)
    assert (n_seen, vectors.tobytes()) == (7, RIGHT.tobytes())
    assert encode(path)[1] == 0


@pytest.mark.parametrize("fault", ["cut", "junk", "no folder", "query_only=1", "max_page_count=3"])
def test_a_damaged_read_only_or_full_cache_costs_one_warning(path, fault, monkeypatch):
    encode(path, name="other")
    if fault in ("cut", "junk"):
        path.write_bytes(path.read_bytes()[:5000] if fault == "cut" else b"junk" * 5000)
    elif fault == "no folder":
        path = path / "below a file"
    else:

        def connect(*arguments, real=sqlite3.connect, **options):
            (database := real(*arguments, **options)).execute(f"PRAGMA {fault}")
            return database

        monkeypatch.setattr(sqlite3, "connect", connect)
    with pytest.warns(UserWarning, match=VARIABLE) as caught:
        assert np.array_equal(encode(path)[0], RIGHT)
    assert len(caught) == 1


def test_it_can_be_moved_or_turned_off(monkeypatch, tmp_path):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    assert cache_file().parent == tmp_path
    monkeypatch.setenv(VARIABLE, "off")
    assert cache_file() is None


def modes(*paths):
    return [path.stat().st_mode & 0o777 for path in paths]


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_only_its_owner_can_read_a_new_cache_or_an_old_one(path):
    encode(path)
    assert modes(path.parent, path) == [0o700, 0o600]
    (journal := path.with_name(path.name + "-journal")).touch()
    for each in (path.parent, path, journal):
        each.chmod(0o755)
    VectorCache(path, "one", read_only=True).read(TEXTS)
    assert modes(path.parent, path, journal) == [0o700] * 3


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_a_folder_with_other_files_keeps_its_permissions(path):
    path.parent.mkdir()
    path.parent.chmod(0o755)
    (path.parent / "notes.txt").touch()
    encode(path)
    assert modes(path.parent, path) == [0o755, 0o600]


def test_a_locked_cache_is_waited_for_once_and_never_for_new_documents(path, monkeypatch):
    def connect(*arguments, real=sqlite3.connect, timeout, **options):
        waits.append(timeout)
        return real(*arguments, timeout=timeout, **options)

    encode(path)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(cache_module, "WAIT_SECONDS", 0.01)
        monkeypatch.setattr(sqlite3, "connect", connect)
        waits = []
        assert not any(VectorCache(path, "one", read_only=True).read(TEXTS))
        for _ in range(2):
            with pytest.warns(UserWarning, match="locked"):
                assert np.array_equal(encode(path)[0], RIGHT)
    assert waits == [0, 0.01, 0]
    assert all(VectorCache(path, "one", read_only=True).read(TEXTS))
