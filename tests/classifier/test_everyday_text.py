"""The kinds of text and labels that people bring, on small collections with a known answer."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import dsgc_fast as dsgc
from benches.messy import signed, uneven_labels, with_stock_answers
from benches.topics.matching import clustering_scores
from benches.trials import Trials
from dsgc_fast.classify.stacking import class_shares
from tests.reference.classifier import WORDS, planted

DATA = planted(900, on_topic=0.4)
CODES = np.arange(900) % 3


def fit(texts, y, adjacency=None):
    return dsgc.DSGCClassifier().fit(texts, [*y, *[None] * (len(texts) - len(y))], adjacency)


def accuracy(texts, truth, n_labels):
    return (fit(texts, truth[:n_labels]).transduction_ == truth)[n_labels:].mean()


def among_filler(marks, n_each=100):
    """Texts in which one mark stands among random words, and the number of each text's mark."""
    rng, truth = np.random.default_rng(0), np.arange(n_each * len(marks)) % len(marks)
    before, after = rng.choice(WORDS[:40], (2, len(truth), 2))
    texts = [" ".join([*a, marks[c], *b]) for a, c, b in zip(before, truth, after, strict=True)]
    return texts, truth


def lead_over_logistic_regression(seed):
    rng = np.random.default_rng(seed)
    pairs, truth = rng.permutation(list(combinations(WORDS[::19], 2)))[:80], np.arange(3200) % 80
    texts = [
        " ".join(rng.permutation([*pairs[c][rng.random(2) < 0.9], *rng.choice(WORDS[1::2], 2)]))
        for c in truth
    ]
    X = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    peer = LogisticRegression(C=10, max_iter=300).fit(X[:1600], truth[:1600])
    return accuracy(texts, truth, 1600) - peer.score(X[1600:], truth[1600:])


def test_many_close_classes_do_as_well_as_logistic_regression():
    assert lead_over_logistic_regression(0) + lead_over_logistic_regression(1) >= 0


@pytest.mark.parametrize(
    "marks",
    [
        ("bill", "fire", "interest"),
        ("not", "very"),
        ("C#", "C++", "C", "R"),
        ("5G", "4G", "404"),
        ("👍", "👎"),
    ],
    ids=" ".join,
)
def test_no_word_is_lost(marks):
    assert accuracy(*among_filler(marks), 8 * len(marks)) > 0.95


def test_forms_that_occur_once_count_through_their_shared_parts():
    texts, truth = among_filler(["password@", "доставк@", "INV2024@"])
    endings = np.random.default_rng(0).permutation(300)
    texts = [text.replace("@", str(ending)) for text, ending in zip(texts, endings, strict=True)]
    model = fit(texts, truth[:60])
    assert (model.transduction_ == truth)[60:].mean() > 0.95
    assert model.explain(0, X=["pasword"]).words[0][0] == "pasword"


@pytest.mark.parametrize(
    "topics",
    [
        ["หมอ ยา ไข้หวัด พยาบาล", "ฟุตบอล ประตู นักกีฬา สนาม", "ฝน พายุ อากาศ หนาว", "ฉัน เขา จะ แล้ว กับ"],
        [
            "くすり びょういん 医者 ねつ",
            "サッカー しあい 選手 ゴール",
            "あめ たいふう 天気 ゆき",
            "です から とても きょう",
        ],
    ],
    ids=["Thai", "Japanese"],
)
def test_scripts_with_no_spaces(topics):
    rng, truth = np.random.default_rng(0), np.arange(300) % 3
    *own, common = (topic.split() for topic in topics)
    rows = (rng.permutation([*rng.choice(own[c], 3), *rng.choice(common, 4)]) for c in truth)
    assert accuracy(["".join(row) for row in rows], truth, 15) > 0.95


def test_copies_of_the_labelled_texts_leave_the_estimate_as_it_was():
    data = planted(600, on_topic=0.2)
    once = fit(data.texts, data.y)
    thrice = fit(data.texts + data.texts[:15] * 2, [*data.y, *data.y[:15], *data.y[:15]])
    assert thrice.estimated_accuracy_ == pytest.approx(once.estimated_accuracy_, abs=1e-3)
    assert thrice.accuracy_interval_ == pytest.approx(once.accuracy_interval_, abs=1e-3)
    assert "Copies of a text count once (30 of the rows)" in thrice.summary_


@pytest.mark.parametrize("form", ["Re: {text}", "{text} ticket {number}"])
def test_near_copies_of_the_labelled_texts_do_not_vouch_for_each_other(form):
    data = planted(600, on_topic=0.1)
    again = [form.format(text=data.texts[n % 15], number=n) for n in range(30)]
    model = fit(data.texts + again, [*data.y, *data.y[:15], *data.y[:15]])
    assert model.estimated_accuracy_ < data.accuracy(model.transduction_[:600]) + 0.15 < 0.8


@pytest.mark.parametrize("dense", [True, False])
def test_copies_among_the_rows_of_a_matrix_count_once(dense, tmp_path):
    data = planted(150, on_topic=0.2)
    X = dsgc.TextFeatures.paper().fit_transform(data.texts)
    X, rows = X.toarray() - 0.01 if dense else X, np.r_[:150, :15, :15]
    once = dsgc.DSGCClassifier().fit(X, data.y)
    thrice = dsgc.DSGCClassifier().fit(X[rows], np.array(data.y, object)[rows])
    assert thrice.estimated_accuracy_ == pytest.approx(once.estimated_accuracy_, abs=0.02)
    assert "Copies of a row count once (30 of the rows)" in thrice.summary_
    thrice.save(tmp_path / "model", documents=False)
    assert not dsgc.load(tmp_path / "model").novelty(X[:15]).any()


def test_a_copy_of_a_labelled_text_gets_its_label_or_that_of_most_copies():
    art, law = DATA.texts[300:302]
    y = [*DATA.y, None, "sea", "sea", "law"]
    y[300] = "sea"
    model = fit([*DATA.texts, art.upper(), law, law, law], y)
    assert model.transduction_[[900, 301]].tolist() == ["sea", "sea"]
    assert model.predict([f" {art}!"]).tolist() == ["sea"]


def test_links_outweigh_the_label_of_a_copy():
    data = planted(600, on_topic=0.15, same_class=1, degree=6, labels=20)
    texts = ["thanks" if row in (0, *range(100, 130)) else t for row, t in enumerate(data.texts)]
    found = fit(texts, data.y, data.adjacency).transduction_
    assert (found == data.truth)[100:130].mean() > 0.9


@pytest.mark.parametrize("share", [0.8, 1])
def test_links_decide_where_most_documents_have_one_placeholder_text(share):
    data = planted(300, same_class=1, degree=6, labels=3)
    blank = np.random.default_rng(0).random(300) < share
    texts = np.where(blank, "No abstract available", data.texts).tolist()
    model = fit(texts, data.y, data.adjacency)
    assert data.accuracy(model.transduction_) > 0.95
    assert model.estimated_accuracy_ > 0.8


def test_the_explanation_of_a_copy_names_the_labelled_one():
    y = [*DATA.y, None]
    y[300] = "sea"
    why = fit([*DATA.texts, DATA.texts[300]], y).explain(900)
    assert (why.label, why.documents[0][0]) == ("sea", 300)


def test_stock_answers_change_nothing_for_the_real_texts():
    texts = with_stock_answers(DATA.texts)
    clean, model = fit(DATA.texts, DATA.y), fit(texts, DATA.y)
    assert (model.transduction_[:900] == clean.transduction_).mean() > 0.97
    clusters = dsgc.DSGCClustering(3).fit(texts)
    alone = dsgc.DSGCClustering(3).fit_predict(DATA.texts)
    assert clustering_scores(alone, clusters.labels_[:900])[0] > 0.98
    assert clustering_scores(CODES, alone)[0] > 0.94
    first = dsgc.suggest(texts, n=40)
    for rows in (first, model.suggest(40), np.concatenate(clusters.typical_documents(400))):
        assert len({texts[row] for row in rows}) == len(rows)


def test_the_vectors_of_stock_answers_change_nothing_for_the_rest():
    rng, truth = np.random.default_rng(0), CODES[:300]
    real = rng.normal(size=(300, 32)) + rng.normal(size=(3, 32))[truth]
    X = np.r_[real, rng.normal(size=(2, 32))[np.arange(300) % 2]]
    clusters = dsgc.DSGCClustering(3).fit(X)
    assert clustering_scores(truth, clusters.labels_[:300])[0] > 0.95
    np.testing.assert_array_equal(clusters.predict(X), clusters.labels_)
    picks = dsgc.suggest(X, n=20), fit(X, truth[:9]).suggest(20)
    for rows in (*picks, np.concatenate(clusters.typical_documents(300))):
        assert len(np.unique(X[rows], axis=0)) == len(rows)


def test_answers_with_no_word_are_one_example():
    texts = DATA.texts[:90] + ["-", "", "???"] * 20
    examples = np.concatenate(dsgc.DSGCClustering("auto").fit(texts).typical_documents(9))
    assert np.count_nonzero(examples >= 90) == 1


def test_labels_and_clusters_follow_the_message_and_not_its_signature():
    texts = signed(DATA.texts)
    clean, model = fit(DATA.texts, DATA.y), fit(texts, DATA.y)
    assert DATA.accuracy(model.transduction_) > DATA.accuracy(clean.transduction_) - 0.03
    groups = [dsgc.DSGCClustering(3).fit_predict(each) for each in (DATA.texts, texts)]
    assert clustering_scores(*groups)[0] > 0.95
    quoted = model.summary_.split('"')[1].removesuffix("...")
    assert sum(quoted in text for text in texts) > 50
    assert (model.predict(texts[15:]) == model.transduction_[15:]).all()


def test_a_template_still_decides_where_it_is_all_that_there_is():
    templates = [" ".join(WORDS[start::7][:12]) for start in range(3)]
    texts = [f"{templates[row % 3]} {row}" for row in range(300)]
    assert accuracy(texts, CODES[:300], 9) == 1


def test_notices_that_differ_in_a_name_and_a_number_follow_their_template():
    rng, truth = np.random.default_rng(0), np.arange(600) % 6
    templates = [" ".join(WORDS[start::7][:14]) for start in range(6)]
    names = rng.choice(WORDS[6::7], 600)
    texts = [f"Dear {names[row]}, {templates[c]} #{row}" for row, c in enumerate(truth)]
    assert accuracy(texts, truth, 6) > 0.98
    assert clustering_scores(truth, dsgc.DSGCClustering(6).fit_predict(texts))[0] > 0.98


@pytest.mark.parametrize("documents", [True, False])
def test_a_file_without_the_documents_quotes_none(documents, tmp_path):
    texts = signed(DATA.texts)
    for model in (fit(texts, DATA.y), dsgc.DSGCClustering(3).fit(texts)):
        model.save(tmp_path / "model", documents=documents)
        summary = dsgc.load(tmp_path / "model").summary_
        assert "are discounted" in summary
        assert (model.summary_.split('"')[1] in summary) == documents
        dsgc.load(tmp_path / "model").save(tmp_path / "passed-on", documents=False)
        assert model.summary_.split('"')[1] not in dsgc.load(tmp_path / "passed-on").summary_


def test_words_that_one_document_has_and_a_given_word_graph_lacks_get_no_vector():
    texts = [*DATA.texts, "known", "unknown"]
    graph = dsgc.ppmi_graph([*DATA.texts, *[f"known {DATA.texts[0]}"] * 9])
    (own,) = Trials(texts, None, None, attribute_filter=graph).trainer.views.unsmoothed
    assert own[-2:].any(axis=1).tolist() == [True, False]


def test_a_document_whose_words_no_other_has_is_marked_as_a_guess():
    model = dsgc.DSGCClustering(3).fit([*DATA.texts, "zyx qwv"])
    assert np.flatnonzero(model.uninformed_).tolist() == [900]


def test_weak_scores_that_lean_to_the_most_labelled_class_do_not_give_it_everything():
    logits = np.random.default_rng(0).normal([0.1, 0, 0, 0], 0.3, (2000, 4))
    shares = class_shares(logits, 2000, np.array([50.0, 2, 2, 2]), rounds=3)[1]
    assert ((logits + np.log(shares)).argmax(axis=1) == 0).mean() < 0.75


def test_many_labels_of_one_class_do_not_wipe_out_the_others():
    trials = Trials(planted(3000, on_topic=0.3).texts, np.arange(3000) % 3, None)
    even, uneven = (
        [trials.accuracy(uneven_labels(trials.labels, [many, 2, 2], s) >= 0) for s in range(6)]
        for many in (2, 500)
    )
    assert np.mean(uneven) > np.mean(even) - 0.05
    assert min(uneven) > 0.75
