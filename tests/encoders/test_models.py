"""The real English model: from the Hub, from a folder, and with a network that fails."""

import json
import os
import shutil
import subprocess
import sys
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import dsgc_fast as dsgc
from benches.data import class_names, read_nodes
from benches.trials import Trials
from dsgc_fast.encoders import hub, version1
from dsgc_fast.encoders.choice import (
    E5,
    ENGLISH,
    MULTILINGUAL,
    PROBES,
    REVISIONS,
    Identity,
    Machine,
    choose,
)
from dsgc_fast.encoders.settings import WEIGHTS
from dsgc_fast.progress import Progress

TEXTS = ["I was charged twice", "my password expired", "refund the invoice", "cannot sign in"]
Y = ["billing", "login", None, None]
RIGHT = ["billing", "login"] * 2
FIT = f"""
import sys, dsgc_fast as dsgc
print(*dsgc.DSGCClassifier(encoder=sys.argv[1] or None).fit({TEXTS}, {Y}).transduction_)
print(*sorted({{"torch", "huggingface_hub"}} & set(sys.modules)))
"""


def vectors(option, device=None):
    encoder = choose(option, TEXTS, Machine(device, 2, True))
    return encoder.name, encoder.vectors([*TEXTS, "a longer text " * 90], Progress(False))


def python(*arguments, **variables):
    environment = os.environ | {"DSGC_VECTOR_CACHE": "off"} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def snapshot():
    return hub.snapshot(ENGLISH, REVISIONS[ENGLISH], ("*.json", "*.md", WEIGHTS), quiet=True)


@pytest.fixture
def folder(snapshot, tmp_path):
    return shutil.copytree(snapshot, tmp_path / "model")


def test_int8_agrees_with_the_same_model_on_a_card():
    (fast, ours), (full, theirs) = vectors("auto"), vectors("auto", "cpu:0")
    assert (fast, full, vectors("all-MiniLM-L6-v2")[0]) == (ENGLISH,) * 3
    assert (ours * theirs).sum(axis=1).min() > 0.995


def test_a_text_has_the_same_probabilities_alone_in_a_batch_and_from_the_cache(monkeypatch):
    texts = [f"{text} on day {day}" for day in range(60) for text in TEXTS]
    model = dsgc.DSGCClassifier(encoder="auto").fit(texts, Y + [None] * 236)
    cached = model.predict_proba(texts[20:30])
    monkeypatch.setenv("DSGC_VECTOR_CACHE", "off")
    alone = np.vstack([model.predict_proba([text]) for text in texts[20:30]])
    np.testing.assert_allclose(alone, cached, atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(texts[:60])[20:30], cached, atol=1e-5)


def test_a_model_of_release_0_2_keeps_its_export_and_its_three_passages(snapshot):
    probes = choose("auto", TEXTS, Machine(None, 1, True)).vectors(PROBES, Progress(False))
    saved = Identity("auto", version1.INT8, "751bff37182d3f1213fa05d7196b954e230abad9", probes, 1)
    long = "the start " * 70 + "a hidden refund " + "the rest " * 300
    for option in (None, snapshot):
        encoder = saved.reopen(option, Machine(None, 1, True))
        found = encoder.vectors([*PROBES, long, long.replace("refund", "parcel")], Progress(False))
        assert encoder.name == str(option or version1.INT8)
        assert (found[:2] * probes).sum(axis=1).min() > 0.97
        assert np.array_equal(found[2], found[3])


def test_the_default_runs_without_torch():
    done = python("-c", FIT, "auto")
    assert done.stdout.split() == [*RIGHT, "huggingface_hub"], done.stderr


def test_words_alone_load_no_client_of_the_hub():
    assert python("-c", FIT, "").stdout.splitlines()[1:] == [""]


def test_a_saved_model_loads_its_encoder_or_the_same_from_a_folder(tmp_path, folder):
    model = dsgc.DSGCClassifier(encoder=ENGLISH).fit(TEXTS, Y)
    assert f"{ENGLISH} (revision {REVISIONS[ENGLISH][:7]})" in model.summary_
    model.save(tmp_path / "saved")
    loaded = dsgc.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-6)
    assert loaded.set_params(encoder=folder).predict(TEXTS).tolist() == RIGHT


def test_labels_get_two_models_which_a_file_remembers_and_topics_get_one(tmp_path, folder):
    texts = [f"{text} on day {day}" for day in range(60) for text in TEXTS]
    model, new = dsgc.DSGCClassifier(encoder="auto").fit(texts, Y + [None] * 236), ["a volcano"]
    assert f"with {E5} (revision {REVISIONS[E5][:7]})" in model.summary_
    assert E5 not in dsgc.DSGCClustering(2, encoder="auto").fit(texts).summary_
    model.save(tmp_path / "saved")
    loaded = dsgc.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict_proba(new), model.predict_proba(new), atol=1e-5)
    assert loaded.novelty(new) == pytest.approx(model.novelty(new))
    assert loaded.novelty(new)[0] > 0.95
    with pytest.raises(dsgc.InputError, match="gives other vectors"):
        loaded.set_params(encoder=folder).predict(new)


def test_sentiment_is_learned_and_few_labels_do_not_undo_its_names(real_graph):
    texts, labels, _ = real_graph("mr")
    named = Trials(texts[::4], labels[::4], None, encoder="auto", classes=class_names("mr"))
    alone = named.accuracy(named.labels < 0)
    assert min(alone, named.without_names().mean_accuracy(20, 3)) > 0.78
    assert named.mean_accuracy(2) > alone - 0.02


def test_a_folder_that_has_changed_is_refused_and_its_old_vectors_are_not_used(tmp_path, folder):
    dsgc.DSGCClassifier(encoder=folder).fit(TEXTS, Y).save(tmp_path / "saved")
    assert dsgc.load(tmp_path / "saved").predict(TEXTS).tolist() == RIGHT
    pooling = {"word_embedding_dimension": 384, "pooling_mode_max_tokens": True}
    pooling["pooling_mode_mean_tokens"] = False
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    with pytest.raises(ValueError, match="gives other vectors"):
        dsgc.load(tmp_path / "saved").predict(TEXTS)


def test_a_folder_that_moves_with_its_model(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dsgc.DSGCClassifier(encoder=folder.name).fit(TEXTS, Y).save(tmp_path / "saved")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(elsewhere)
    assert dsgc.load(tmp_path / "saved").predict(TEXTS).tolist() == RIGHT
    folder.rename(folder.name)
    assert dsgc.load(tmp_path / "saved").predict(TEXTS).tolist() == RIGHT


@pytest.mark.parametrize("where", ["modules.json", "config.json"])
def test_a_models_own_code_is_never_run(folder, tmp_path, where):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    settings = json.loads((folder / where).read_text())
    if where == "modules.json":
        settings[1]["type"] = "own.Own"
    else:
        settings |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}
    (folder / where).write_text(json.dumps(settings))
    with pytest.raises(ValueError, match=r"cannot load the encoder.* code"):
        vectors(folder)
    assert not (tmp_path / "ran").exists()


def test_cut_weights_name_their_folder(folder):
    os.truncate(folder / "model.safetensors", 1000)
    with pytest.raises(ValueError, match=f"cannot load the encoder in {folder}"):
        vectors(folder)


class Hub(BaseHTTPRequestHandler):
    """Serves ``server.folder``. While ``server.cut`` is set, the weights never arrive."""

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        self.server.asked.append(self.path)
        folder, name = self.server.folder, self.path.partition("/resolve/")[2].partition("/")[2]
        if name:
            body = (folder / name).read_bytes()
        elif "/tree/" in self.path:
            paths = (path for path in folder.rglob("*") if path.is_file())
            sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
            files = [{"type": "file", "path": p, "size": n, "oid": "0"} for p, n in sizes.items()]
            body = json.dumps(files).encode()
        else:
            body = json.dumps({"id": ENGLISH, "sha": REVISIONS[ENGLISH]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", f"{zlib.crc32(body):040x}")
        self.send_header("X-Repo-Commit", REVISIONS[ENGLISH])
        self.end_headers()
        if self.command == "GET" and not (self.server.cut and name == WEIGHTS):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, home):
    """The server, and the variables that make it the Hub of a client with this ``home``."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.folder, server.cut = [], folder, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        variables |= {"HF_HOME": str(home), "HF_HUB_CACHE": str(home / "hub")}
        yield server, variables | {"NO_PROXY": "127.0.0.1", "HF_HUB_DISABLE_TELEMETRY": ""}
        server.shutdown()


def test_a_model_in_a_folder_asks_the_hub_nothing(folder, tmp_path):
    with serving(folder, tmp_path) as (server, variables):
        done = python("-c", FIT, folder, **variables)
    assert (done.stdout.split()[:4], server.asked) == (RIGHT, []), done.stderr


def test_a_model_that_cannot_run_is_refused_before_its_weights_are_fetched(folder, tmp_path):
    (folder / "config.json").write_text('{"model_type": "mpnet"}')
    without = "import sys; sys.modules['sentence_transformers'] = None"
    with serving(folder, tmp_path) as (server, variables):
        done = python("-c", without + FIT, "some/model", **variables)
    assert "has model_type 'mpnet', so it does not run without torch" in done.stderr
    assert not [path for path in server.asked if path.endswith((WEIGHTS, "tokenizer.json"))]


STUB_RUNTIME = """
import os
print("on import:", os.environ["ORT_DISABLE_TELEMETRY"])
def disable_telemetry_events(): print("events off")
def SessionOptions(): raise SystemExit
"""


@pytest.mark.parametrize(("first", "seen"), [("", ["1"]), ("import onnxruntime", [])])
def test_the_runtimes_telemetry_is_off_before_its_first_session(first, seen, tmp_path):
    (tmp_path / "onnxruntime.py").write_text(STUB_RUNTIME)
    search = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    done = python("-c", first + FIT, "auto", PYTHONPATH=search, ORT_DISABLE_TELEMETRY="")
    assert done.stdout.split() == ["on", "import:", *seen, "events", "off"], done.stderr


SERVER = f"""
import os, sys, dsgc_fast as dsgc
model = dsgc.DSGCClassifier(encoder="auto").fit({TEXTS}, {Y})
before = model.predict_proba(["warm up", "forgot my password"])[1]
if not os.fork():
    print(abs(model.predict_proba(["forgot my password"]) - before).max() < 1e-5)
    sys.exit()
print(os.wait()[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="servers fork on Linux")
def test_a_warmed_up_server_forks_and_its_worker_agrees_and_exits_cleanly():
    done = python("-c", SERVER)
    assert (done.stdout.split(), done.returncode) == (["True", "0"], 0), done.stderr


def test_new_documents_are_not_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("DSGC_VECTOR_CACHE", str(tmp_path))
    classifier = dsgc.DSGCClassifier(encoder="auto").fit(TEXTS, Y)
    embedding = dsgc.DSGCEmbedding(2, encoder="auto").fit(TEXTS)
    before = (file := tmp_path / "vectors.sqlite").read_bytes()
    classifier.predict(["my new request"]), embedding.transform(["another request"])
    assert file.read_bytes() == before
    file.unlink()
    classifier.explain(0, X=["a third request"])
    assert not list(tmp_path.iterdir())


def test_no_network_then_a_cut_download_then_a_whole_one_then_no_network(snapshot, tmp_path):
    rows = (f"{text},{label or ''}" for text, label in zip(TEXTS, Y, strict=True))
    (table := tmp_path / "nodes.csv").write_text("\n".join(["text,label", *rows]))
    # Another program has left a part of the model, which says nothing of its pooling.
    part = tmp_path / "hub" / snapshot.relative_to(snapshot.parents[2])
    part.mkdir(parents=True)
    shutil.copy(snapshot / "config.json", part)

    def classify(*, offline=False, cut=False):
        server.cut, variables["HF_HUB_OFFLINE"] = cut, str(int(offline))
        return python("-m", "dsgc_fast", "classify", table, "--encoder", ENGLISH, **variables)

    with serving(snapshot, tmp_path) as (server, variables):
        runs = [classify(offline=True), classify(cut=True), classify()]
        n_asked = len(server.asked)
        runs += [classify(offline=True), classify()]
    assert len(server.asked) == n_asked
    assert not [path for path in server.asked if ENGLISH not in path]
    for failed in runs[:2]:
        assert failed.returncode == 2
        assert "HF_HOME" in failed.stderr.splitlines()[-1]
    assert "(91 MB)" in runs[1].stderr
    for done in runs[2:]:
        assert [line.split(",")[1] for line in done.stdout.splitlines()[1:]] == RIGHT, done.stderr
    assert "Downloading" not in runs[3].stderr


@pytest.mark.parametrize(("name", "floors"), {"banking77": (80, 66), "hwu64": (77, 60)}.items())
def test_accuracy_at_five_labels_and_on_names_alone(real_graph, name, floors):
    graph = real_graph(name)
    named = Trials(*graph, encoder="auto", classes=class_names(name))
    found = Trials(*graph, encoder="auto").mean_accuracy(5, 3), named.accuracy(graph.labels < 0)
    assert (100 * np.array(found) > floors).all(), found


def test_topics_follow_the_subject_across_languages(data_dir, tmp_path):
    nodes = [node for node in read_nodes("debian_8lang") if node["label"] in ("fonts", "mail")]
    texts, sections = [node["text"][:60] for node in nodes], [node["label"] for node in nodes]
    model = dsgc.DSGCClustering(2, encoder="auto").fit(texts)
    assert MULTILINGUAL in model.summary_
    assert adjusted_rand_score(sections, model.labels_) > 0.7
    model.save(tmp_path / "topics")
    assert np.mean(dsgc.load(tmp_path / "topics").predict(texts) == model.labels_) > 0.95
