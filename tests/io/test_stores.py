"""URLs, on a server of the test's own."""

import gzip
import re
import threading
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.registry import known_implementations

from dsgc_fast import DSGCClassifier, read_documents
from dsgc_fast.io.stores import StoreError, public_url
from dsgc_fast.tables.shards import find_shards
from dsgc_fast.validation.extras import NotInstalledError

ROWS = b'{"text": "a refund", "label": "x"}\n{"text": "a parcel", "label": "y"}\n'


class _Handler(SimpleHTTPRequestHandler):
    """Sends ranges of Parquet files, refuses ``private``, and hangs up in the middle of ``cut``."""

    def send_head(self):
        if "private" in self.path:
            return self.send_error(403)
        return super().send_head()

    def do_GET(self):
        if asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            assert ".parquet" in self.path
            data = Path(self.translate_path(self.path)).read_bytes()
            self.send_response(206)
            self.end_headers()
            self.wfile.write(data[int(asked[1]) : int(asked[2]) + 1])
        else:
            super().do_GET()

    def copyfile(self, source, outputfile):
        outputfile.write(source.read(len(ROWS) if "cut" in self.path else -1))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    for folder in "set/a b", "table", "mixed/private":
        (root / folder).mkdir(parents=True)
    for name in "set/0.jsonl.gz", "set/a b/0.jsonl.gz", "mixed/0.jsonl.gz":
        (root / name).write_bytes(gzip.compress(ROWS))
    (root / "set/README.md").write_text("About it")
    (root / "cut.jsonl").write_bytes(ROWS * 2)
    for at in 9, 10:
        rows = [f"{at} {row * 7919:x}" for row in range(20_000)]
        pq.write_table(pa.table({"text": rows}), root / f"table/{at}.parquet", row_group_size=9000)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=root)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize("path", ["set/", "set/**/*.gz"])
def test_a_folder_and_a_glob_on_a_server(server, path):
    documents = read_documents(f"{server}/{path}")
    assert list(documents.ids)[1:3] == ["0.jsonl.gz:1", "a b/0.jsonl.gz:0"]
    assert list(documents.texts) == ["a refund", "a parcel"] * 2
    assert all(shard.size and shard.stamp for shard in find_shards([f"{server}/{path}"]))


def test_parquet_is_read_by_ranges(server):
    documents = read_documents(f"{server}/table/")
    assert (documents.ids[20_001], documents.texts[20_001]) == ("20001", "10 1eef")
    assert len(documents) == 40_000


def test_a_store_that_lists_its_files():
    store = fsspec.filesystem("memory")
    for name in "k=1/a.jsonl", "k=2/a.jsonl", ".cache/a.jsonl", "_SUCCESS":
        store.pipe(f"/shards-test/{name}", ROWS)
    for url in "memory://shards-test", "memory://shards-test/*/a.jsonl":
        documents = read_documents(url, keep_columns="k")
        assert list(documents.columns["k"]) == ["1", "1", "2", "2"]
    store.rm("/shards-test", recursive=True)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("private.jsonl?sig=SECRET", "access is refused"),
        ("absent.jsonl?sig=SECRET", "no such file"),
        ("mixed/", "private/?: access is refused"),
        ("private/*.jsonl", "access is refused"),
        ("cut.jsonl?sig=SECRET", "the store failed"),
    ],
)
def test_a_failure_names_the_url_without_its_secrets(server, path, message):
    url = f"{server.replace('//', '//jo:SECRET@')}/{path}"
    with pytest.raises(StoreError, match=f"^{server}.*{message}") as caught:
        read_documents(url)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))


def test_no_secret_reaches_a_log_or_a_saved_model(server, tmp_path, caplog):
    url = f"{server.replace('//', '//jo:SECRET@')}/set/0.jsonl.gz?sig=SECRET"
    with caplog.at_level("INFO", "dsgc_fast"):
        documents = read_documents(url)
    DSGCClassifier().fit(documents).save(tmp_path / "model.dsgc")
    assert f"from {server}/set/0.jsonl.gz:" in caplog.text
    assert "SECRET" not in f"{caplog.text}{find_shards([url])}{vars(documents.origin)}"
    assert b"SECRET" not in (tmp_path / "model.dsgc").read_bytes()


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("s3://KEY:SE/C?R@ET@bucket/a.jsonl", "s3://bucket/a.jsonl"),
        ("https://TOKEN@host/a.csv#SECRET", "https://host/a.csv"),
        ("https://host?to=a@b&sig=SECRET", "https://host"),
        ("az://box/a.csv?sv=1&sig=SE/CRET", "az://box/a.csv"),
        ("http://host:80/a@b/c.csv", "http://host:80/a@b/c.csv"),
        ("s3://bucket/part-?/k=1/a.csv", "s3://bucket/part-?/k=1/a.csv"),
    ],
)
def test_public_urls(url, public):
    assert public_url(url) == public


def test_a_protocol_that_is_unknown_or_lacks_its_package(monkeypatch):
    with pytest.raises(StoreError, match="Protocol not known: nowhere"):
        read_documents("nowhere://bucket/a.jsonl")
    entry = {"class": "absent_package.Store", "err": "Install absent_package"}
    monkeypatch.setitem(known_implementations, "absent", entry)
    with pytest.raises(
        NotInstalledError, match=r"absent://bucket/a\.csv .* Install absent_package"
    ):
        read_documents("absent://bucket/a.csv")
