"""Each format version's files give the answers that they gave when they were written."""

import json
from pathlib import Path

import numpy as np
import pytest

import dsgc_fast as dsgc
from dsgc_fast.io.archive import VERSION
from tests.saved.record import N, answers, texts

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("*/*.dsgc"))


def test_every_version_has_its_files():
    assert {path.parent.name for path in FILES} == {f"v{n + 1}" for n in range(VERSION)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_answers_as_it_did_and_can_be_saved_again(path, tmp_path):
    expected = json.loads((path.parent / "answers.json").read_text())[path.stem]
    model = dsgc.load(path)
    model.save(tmp_path / "again")
    for each in (model, dsgc.load(tmp_path / "again")):
        np.testing.assert_allclose(answers(each), expected, atol=1e-4)


def test_a_first_version_model_explains_and_suggests():
    model = dsgc.load(HERE / "v1" / "many-labels.dsgc")
    assert model.explain(0, X=["refund fee"]).words[0][0] in ("refund", "fee")
    assert set(model.top_words(2)[2]) <= {"parcel", "late", "lost", "box"}
    assert sorted(model.suggest(6)) == list(range(54, 60))


def test_a_refit_names_the_option_that_the_first_version_left_out():
    model, y = dsgc.load(HERE / "v1" / "options.dsgc"), [0, 1, 2] * 3 + [-1] * (N - 9)
    with pytest.raises(ValueError, match=r"set_params\(class_weight="):
        model.fit(texts(N, 0), y)
    assert len(model.set_params(class_weight=None).fit(texts(N, 0), y).features_.idf_) == 12
