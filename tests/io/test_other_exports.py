"""Other tools' files are read as those tools read them, or refused by name."""

import pytest

from tests.reference.tables import read_all


@pytest.mark.parametrize(
    ("line", "label"),
    [
        ("__label__billing, a text", "billing"),
        ("__label__billing; a text", "billing"),
        ("__label__1 , a text", "1"),
        ("a text __label__billing.", "billing"),
        ("__label__U.S. a text", "U.S."),
        ("__label__a,__label__b a text", '["a", "b"]'),
        ("__label__c++, __label__v1.2: a text", '["c++", "v1.2"]'),
    ],
)
def test_punctuation_after_a_fasttext_label(file, line, label):
    assert read_all(file(f"{line}\n", "train.txt")) == [["text", "label"], ["a text", label]]
