import base64
import csv
import html
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from scipy import sparse
from scipy.stats import entropy
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

import dsgc_fast as dsgc
from benches.synthetic import Planted
from dsgc_fast import report as reports
from dsgc_fast.cli import main
from dsgc_fast.diagnostics import class_variance
from dsgc_fast.report import Report, explorer, maps, panels, tsne
from dsgc_fast.report.tsne import affinities, gradient, tsne_map
from tests.reference import filters as reference

NAMES = ["<script>alert(1)</script>", r"$\bad{$", "_日本語\x00", '"><img src=x>']
TEXTS, CLASSES, A = Planted(240, 30, 400, 3, 4, topical_words=0.3, same_class_edges=0.95).graph()


def labels(per_class, names=NAMES):
    y = np.full(len(CLASSES), None)
    for code, name in enumerate(names):
        y[np.flatnonzero(code == CLASSES)[:per_class]] = name
    return y


class Page(HTMLParser):
    """A page's tags, its text, and the text in its images."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.images, self.scripts = set(), "", [], []
        self.feed(source)
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.text += " " * (tag in ("td", "th"))
        for name, value in attributes:
            assert name != "href"
            if name == "src":
                svg = base64.b64decode(
                    value.removeprefix("data:image/svg+xml;base64,"), validate=True
                )
                self.images.append(" ".join(ElementTree.fromstring(svg).itertext()))

    def handle_data(self, data):
        if self.cdata_elem == "script":
            self.scripts.append(data)
        else:
            self.text += data

    @property
    def map(self):
        return json.loads(self.scripts[0])["data"]


@pytest.fixture(scope="module")
def model():
    return dsgc.DSGCClassifier().fit(TEXTS, labels(5), adjacency=A)


@pytest.fixture(scope="module")
def report(model):
    ids = [f"<b>{row}\ud800" for row in range(len(TEXTS))]
    return Report(
        model, TEXTS, adjacency=A, ids=ids, title="</title><i>", map_size=40, paper_panels=True
    )


def test_the_page_is_whole_and_users_text_stays_text(report, model, tmp_path):
    report.to_html(tmp_path / "page.html")
    source = (tmp_path / "page.html").read_text(encoding="utf-8")
    page = Page(source)
    assert not page.tags & {"i", "link", "iframe"}
    assert len(page.scripts) == 3
    assert "<" not in page.scripts[0]
    assert NAMES[0] in page.map["levels"][0]["names"]
    assert len(page.images) == 3
    for name in (NAMES[0], NAMES[1], NAMES[2][:-1], NAMES[3]):
        assert name in page.text
        assert name in page.images[1]
    row = report.uncertain_rows[0]
    assert f"<b>{row}" in page.text
    assert TEXTS[row][:100] in page.text
    assert " ".join(model.summary_.split()) in page.text
    assert ", ".join(model.top_words(10)[NAMES[0]]) in page.text
    assert html.escape(source) in report._repr_html_()


def test_the_page_opens_with_the_review_and_ends_with_the_paper(report):
    text = Page(report.to_html()).text
    parts = "Can I trust", "least certain", "The map", "model that was fitted", "paper's panels"
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "their character n-grams" in text


def test_the_review_shows_wrong_labels_novel_documents_and_the_audit():
    y = labels(12, "abc")
    y[wrong := np.flatnonzero(y == "a")[0]] = "b"
    model = dsgc.DSGCClassifier().fit(TEXTS, y)
    rows = model.audit_sample(150)
    model.audit(rows, np.array([*"abcd"])[CLASSES[rows]], precision=0.6)
    text = Page(Report(model, TEXTS, map_size=0).to_html()).text
    assert f" {wrong} b a {TEXTS[wrong][:30]}" in text.split("labels to check")[1]
    assert "{:.0%} to {:.0%}".format(*model.accuracy_interval_) in text
    assert TEXTS[model.novelty_.argmax()][:100] in text.split("fit no class")[1]
    assert f"{model.min_confidence_:.0%} sure or more, at a precision of 60%" in text
    assert "paper's panels" not in text


def test_several_labels_a_document():
    y = [[f"class {c}", "even"][: 2 - c % 2] if row < 80 else None for row, c in enumerate(CLASSES)]
    model = dsgc.DSGCClassifier(multilabel=True).fit(TEXTS, y)
    report = Report(model, TEXTS, map_size=20, paper_panels=True)
    text = Page(report.to_html()).text
    assert "class 0; even" in text or "class 2; even" in text
    given, predicted = (
        model.transduction_[part, -1].sum() for part in (slice(80), slice(80, None))
    )
    assert f"4 even {given} {predicted} " in text


def test_the_map_has_every_level_and_samples_a_large_collection(monkeypatch):
    monkeypatch.setattr(explorer, "MAX_SHOWN", 100)
    monkeypatch.setattr(maps, "LANDMARKS", 40)
    texts = [f"</script><!-- {TEXTS[0]}", *TEXTS[1:]]
    model = dsgc.DSGCClustering(4).fit(texts)
    model.names_ = list(NAMES)
    page = Page(Report(model, texts, by=CLASSES).to_html())
    rows = list(map(int, page.map["ids"]))
    assert len(rows) == 100
    assert page.map["texts"] == [texts[row] for row in rows]
    for level, codes in zip(page.map["levels"], model.levels_, strict=True):
        assert level["codes"] == codes[rows].tolist()
        assert level["sizes"] == np.bincount(codes).tolist()
    assert page.map["levels"][model.level_]["names"][0] == NAMES[0]
    places = np.column_stack([page.map["x"], page.map["y"]])
    nearest = dsgc.knn_search(places, 1, include_self=False)[0][:, 0]
    assert (model.labels_[rows][nearest] == model.labels_[rows]).mean() > 0.9
    assert "a sample of 100" in page.text
    assert "Each cluster's share" in page.text


def test_the_numbers_are_those_of_the_given_labels(report, model):
    assert [*report.variances] == [*report.maps] == [*report.accuracies] == ["X", "GX", "XF", "GXF"]
    Z = dsgc.convolve(model.features_.transform(TEXTS), node_filter=dsgc.filters.random_walk(A))
    expected = class_variance(Z, labels(5), unbiased=True)
    assert report.variances["GX"] == pytest.approx(expected, rel=1e-4)
    assert report.curve.ratios[2] == pytest.approx(report.variances["GXF"].ratio, rel=1e-3)
    confidence = model.confidence_
    assert confidence[report.uncertain_rows].tolist() == np.sort(confidence)[:25].tolist()


@pytest.mark.parametrize("name", reports.__all__[1:])
def test_each_plot_is_a_function(report, name):
    figure = getattr(reports, name)(report)
    assert isinstance(figure, Figure)
    assert all(axes.has_data() for axes in figure.axes)


@pytest.mark.parametrize(("across", "verdict"), [(0, "help"), (0.05, "hurt")])
def test_it_tells_good_links_from_bad(across, verdict):
    rng = np.random.default_rng(0)
    X = np.eye(4, 30)[CLASSES] * 2.5 + rng.normal(size=(240, 30))
    graph = reference.block_model(CLASSES, 0.05, across, rng)
    model = dsgc.DSGCClassifier().fit(X, labels(30), adjacency=graph)
    page = Page(Report(model, X, adjacency=graph, map_size=0, paper_panels=True).to_html())
    assert f"Links (G) {verdict} (" in page.text
    assert "Related words" not in page.text


def test_held_out_hits_equal_refitting_without_each_row():
    rng = np.random.default_rng(0)
    codes = np.arange(30) % 3
    rows = normalize(np.eye(3, 12)[codes] + rng.normal(size=(30, 12)))
    ridge, expected = Ridge(panels.PENALTY, fit_intercept=False), []
    for row, others in enumerate(~np.eye(30, dtype=bool)):
        ridge.fit(rows[others], np.eye(3)[codes[others]])
        expected.append(ridge.predict(rows[[row]]).argmax() == codes[row])
    assert panels.held_out_hits(rows, codes).tolist() == expected
    assert not panels.held_out_hits(np.eye(30), codes).any()


@pytest.mark.parametrize(
    ("per_class", "phrase"), [(1, "no class has two labels"), (60, "none was predicted")]
)
def test_one_label_a_class_or_all_of_them_and_no_links(per_class, phrase):
    model = dsgc.DSGCClassifier().fit(TEXTS, labels(per_class))
    report = Report(model, TEXTS, map_size=0, paper_panels=True)
    assert [*report.variances] == ["X", "XF"]
    assert phrase in Page(report.to_html()).text
    with pytest.raises(ValueError, match="needs links"):
        reports.plot_oversmoothing(report)


@pytest.mark.parametrize("kind", [dsgc.DSGCClassifier, dsgc.DSGCClustering])
def test_a_loaded_model_needs_its_documents(kind, tmp_path):
    model = kind().fit(TEXTS, labels(5, "abcd"), adjacency=A)
    model.save(tmp_path / "whole")
    pair = model, dsgc.load(tmp_path / "whole")
    fitted, loaded = (Report(one, TEXTS, adjacency=A, map_size=0) for one in pair)
    assert loaded.variances == fitted.variances
    assert loaded.uncertain_rows.tolist() == fitted.uncertain_rows.tolist()
    model.save(tmp_path / "bare", documents=False)
    with pytest.raises(ValueError, match="fit it again"):
        Report(dsgc.load(tmp_path / "bare"), TEXTS)


def test_more_classes_than_colours():
    X = sparse.eye_array(25, format="csr")[np.arange(50) % 25]
    model = dsgc.DSGCClassifier().fit(X, np.arange(50) % 25)
    assert "5 smaller ones" in Page(Report(model, X, paper_panels=True).to_html()).images[1]


def test_the_panels_are_measured_only_when_they_are_asked_for(model, report):
    plain = Report(model, TEXTS, adjacency=A, map_size=40)
    page = Page(plain.to_html())
    assert not page.images
    assert "panels" not in vars(plain)
    assert f" {np.sum(model.confidence_[~plain.outcome.given] >= 0.95)} 0%Documents" in page.text
    np.testing.assert_array_equal(plain.maps["GX"], report.maps["GX"])


def test_tsne_follows_the_gradient_of_its_definition(monkeypatch):
    monkeypatch.setattr(tsne, "_PAIRS", 1)
    rng = np.random.default_rng(0)
    rows, points = normalize(rng.normal(size=(90, 5))), rng.standard_normal((90, 2), np.float32)
    P = affinities(rows @ rows.T, 10)
    assert P.sum() == pytest.approx(1, 1e-5)
    # On a circle every row has the same neighbourhood, so P is its own conditional distribution.
    ring = affinities(np.cos(2 * np.pi / 90 * (np.arange(90) - np.arange(90)[:, None])), 10)
    assert np.exp(entropy(ring[[0]].data)) == pytest.approx(10, 0.01)
    gaps = points[:, None] - points
    w = 1 / (1 + np.square(gaps).sum(axis=2)) * (1 - np.eye(90))
    expected = 4 * np.einsum("ij,ijk->ik", (P.toarray() - w / w.sum()) * w, gaps)
    np.testing.assert_allclose(gradient(points, P), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.eye(3), np.ones((9, 2)), np.zeros((9, 2))])
def test_maps_of_next_to_nothing(rows):
    points = tsne_map(rows, 0)
    assert points.shape == (len(rows), 2)
    assert np.isfinite(points).all()


def test_other_inputs_than_the_models_are_refused(model):
    with pytest.raises(ValueError, match="fitted on 240"):
        Report(model, TEXTS[1:])
    with pytest.raises(ValueError, match="other columns"):
        Report(model, ["cat dog"] * 240, paper_panels=True)
    with pytest.raises(ValueError, match="ids has 2"):
        Report(model, TEXTS, ids=[1, 2])
    with pytest.raises(NotFittedError):
        Report(dsgc.DSGCClassifier(), TEXTS)
    with pytest.raises(TypeError, match="got a list"):
        Report(TEXTS, model)


@pytest.mark.parametrize(
    ("per_class", "options", "phrase"),
    [
        (5, [], "these labels?"),
        (5, ["--paper-panels"], "What helped?"),
        (0, [], "No labels were used"),
        (5, ["-k", "3"], "3clusters"),
    ],
)
def test_the_command(per_class, options, phrase, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {
        "nodes.csv": [("label", "text"), *zip(labels(per_class, "abcd"), TEXTS, strict=True)],
        "edges.csv": [("source", "target"), *zip(*A.nonzero(), strict=True)],
    }
    tables["nodes.csv"] = [(i - 1 if i else "id", *r) for i, r in enumerate(tables["nodes.csv"])]
    for name, rows in tables.items():
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows(rows)
    arguments = ["report", "nodes.csv", "--edges", "edges.csv", "--map-size", "4", *options]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    assert phrase in Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    assert CliRunner().invoke(main, [*arguments, "-o", "nodes.csv"]).exit_code == 2


def test_shares_by_numpy_times():
    times = np.array(["2024-01-02T10:00", "2024-01-03T11:00"], "datetime64[ns]")
    model, by = dsgc.DSGCClustering(4).fit(TEXTS), np.resize(times, len(TEXTS))
    report = Report(model, TEXTS, by=by, map_size=0)
    assert report.shares.values == ["2024-01-02", "2024-01-03"]
