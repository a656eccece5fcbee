"""The folded table gives what the general path gives, whatever the batch and the threads."""

import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast import pipeline
from dsgc_fast.classify.folded import Folded
from dsgc_fast.classify.model import Guarantee, Model
from dsgc_fast.loading import load_model
from dsgc_fast.tables.documents import Documents
from dsgc_fast.tables.strings import Strings
from tests.saved.record import FOOTER, WORDS, texts
from tests.thesaurus import Thesaurus

TESTS = Path(__file__).parents[1]
FILES = [
    path
    for path in [*sorted(TESTS.glob("saved/**/*.dsgc")), TESTS / "classifier" / "auto-0.1.dsgc"]
    if not re.search("cluster|embedding|topics|numbers|perceptron|network", path.stem)
    # Its 12 words have a basis that is not angular, and so the general path.
    and path != TESTS / "saved" / "v1" / "options.dsgc"
]
TOPICS = [
    "bill refund Straße 退款申请 счёт возвратнаяплата कार्ड fee invoice",
    "login C++ reset 登录密码 ログインできない пароль ΚΩΔΙΚΌΣ locked internationalisation",
    "parcel late ﬁnd 包裹丢失 พัสดุหาย посылка 📦 café box_2 5G",
]
PIECES = [
    *" ".join(TOPICS).split(),
    *WORDS,
    *("the", "refunded", "pasword", "x" * 15, "y" * 16, "z" * 40, "c#", "a+", "42", "é", "e\u0301"),
    *("re-\nfund", "re-\r\nfund", "log\xad\rin", "-\n", "\r", "\n", "\r\n", "\0", "\x01", "\ud800"),
    *("<b>", "</b>", "<br>", "<p hidden>", "</p>", "&amp;", "&lt;", "&", "<", "&#98;ill", "\u200d"),
    FOOTER,
]
HARD = [
    *("", " ", None, float("nan"), "???", "unseen wordsx only", "bill\ud800refund", "Σ ΟΔΟΣ"),
    "<html><style>p {}</style><p>a <i>re</i>fund</p><div hidden>login reset</div></html>",
    "&lt;p&gt;my&nbsp;parcel&lt;/p&gt;",
    "a <div> tag and List<String> in my login",
    FOOTER,
    f"{FOOTER} bill{FOOTER} " + "unseen late " * 70 + FOOTER,
    "bill refund\n" * 3_000 + "parcel",
    " ".join(f"word{n} late" for n in range(20_000)),
    "a" * 1023 + " bill " + "退款" * 400,
]


def corpus(n, seed):
    rng = random.Random(seed)
    every = " ".join(TOPICS).split() + WORDS
    return [
        " ".join(rng.choices(TOPICS[row % 3].split(), k=4) + rng.choices(every, k=4))
        + f" only{seed}x{row}" * (row % 5 == 0)
        + FOOTER * (row % 4 == 0)
        for row in range(n)
    ]


def random_texts(n, seed):
    rng = random.Random(seed)
    sizes = rng.choices([1, 2, 5, 20, 70, 400], k=n)
    return [
        "".join(p + rng.choice("   .") * (rng.random() < 0.8) for p in rng.choices(PIECES, k=k))
        for k in sizes
    ]


FITTED = corpus(180, 0)
NEW = [*HARD, *FITTED[:12], *texts(8, 0), *corpus(20, 1), *random_texts(60, 0)]


def fit(n_classes=3, **options):
    y = [row % n_classes if row < 90 else None for row in range(len(FITTED))]
    if options.get("multilabel"):
        y = [None if one is None else [one, 2][: 1 + row % 2] for row, one in enumerate(y)]
    return dsgc.DSGCClassifier(**options).fit(FITTED, y).model_


@pytest.fixture(scope="module")
def model():
    return replace(fit(), guarantee=Guarantee(0.9, 0.7))


def predict(model, new, **options):
    return pipeline.predict(model, Documents(texts=new), **options)


def assert_as_general(model, new):
    assert model.folded is not None
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Model, "new_views")
        found = predict(model, new)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Model, "folded", None)
        expected = predict(model, new)
    for name, values in vars(expected).items():
        if isinstance(values, np.ndarray) and name != "classes":
            np.testing.assert_allclose(vars(found)[name], values, atol=1e-4, rtol=0, err_msg=name)
        elif values is None:
            assert vars(found)[name] is None
    return found


def assert_same(one, other):
    for name in ("probabilities", "confidence", "novelty", "uninformed", "copies", "accepted"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), name)


def test_hard_texts_get_the_general_paths_results(model, instruction_set):
    assert len(model.space.texts.tfidf.passages.keys)
    found = assert_as_general(model, NEW)
    assert found.uninformed[:5].all()
    assert found.copies[len(HARD) :][:12].all()
    assert found.accepted.any()


@pytest.mark.parametrize("seed", range(1, 4))
def test_random_texts_get_the_general_paths_results(model, seed):
    assert_as_general(model, random_texts(200, seed))


@pytest.mark.parametrize(
    "options",
    [
        {"multilabel": True},
        {"n_classes": 18},
        {"features": dsgc.TextFeatures.paper(max_features=25)},
        {"features": dsgc.TextFeatures(sublinear_tf=False, normalize=False, use_idf=False)},
        {"attribute_filter": None, "encoder": Thesaurus(), "distil": 30},
    ],
    ids=lambda options: next(iter(options)),
)
def test_other_options_get_the_general_paths_results(options):
    assert_as_general(fit(**options), NEW)


def test_novelty_from_the_classes_centres_is_the_general_paths():
    links = np.array([np.arange(150), np.arange(150) + 3])
    linked = dsgc.DSGCClassifier().fit(FITTED, [0, 1, 2] * 10 + [None] * 150, links).model_
    light = pipeline.for_new_documents(linked, as_fitted=True)
    assert_as_general(light, NEW)
    survey = light.stored_survey
    both = replace(survey, as_fitted=False, novelty=replace(survey.novelty, centres=survey.centres))
    assert_as_general(replace(light, stored_survey=both), NEW)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_saved_files_get_the_general_paths_results(path):
    model = load_model(path)
    if (embeddings := model.space.texts.embeddings) is not None:
        sources = replace(model.space.texts, embeddings=replace(embeddings, anchors=None))
        model = replace(model, space=replace(model.space, texts=sources))
    assert_as_general(model, NEW[:13] + NEW[len(HARD) :])


def test_a_row_depends_on_neither_its_batch_nor_the_threads(model):
    def on(n_threads):
        return replace(model, options=replace(model.options, n_threads=n_threads))

    whole = predict(on(1), NEW)
    assert_same(predict(on(3), NEW), whole)
    assert_same(predict(model, NEW[::-1]).take(slice(None, None, -1)), whole)
    for row, text in enumerate(NEW):
        assert_same(predict(model, [text]), whole.take([row]))


def test_strings_are_read_as_a_list_is(model):
    strings = Strings.from_list(text for text in NEW if isinstance(text, str))[3:]
    assert_same(assert_as_general(model, strings), predict(model, strings.to_list()))


def test_token_lists_take_the_general_path(model):
    found = predict(model, ["bill refund", ["bill", "refund"]]).probabilities
    np.testing.assert_allclose(found, predict(model, ["bill refund"] * 2).probabilities, atol=1e-5)


def test_a_model_is_folded_once_for_all_its_copies_and_threads(model, monkeypatch):
    folds, from_stack = [], Folded.from_stack
    monkeypatch.setattr(Folded, "from_stack", lambda *a: folds.append(a) or from_stack(*a))
    sent = pickle.loads(pickle.dumps(pipeline.for_new_documents(model)))
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: predict(replace(sent), NEW[-50:]), range(8)))
    assert len(folds) == 1
    for found in results:
        assert_same(found, predict(model, NEW[-50:]))


def test_a_copy_with_another_head_has_its_own_table(model):
    before = predict(model, ["late bill"]).probabilities
    other = replace(
        model, head=replace(model.head, offsets=model.head.offsets + np.float32([3, 0, 0]))
    )
    assert predict(other, ["late bill"]).probabilities[0, 0] > before[0, 0]
    np.testing.assert_array_equal(predict(model, ["late bill"]).probabilities, before)
