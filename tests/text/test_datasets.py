"""A ``datasets.Dataset``, played by a stand-in, since the tests do not install that library."""

import pytest

import dsgc_fast as dsgc

TEXTS = ["red apple", "green apple", "fast car", "slow car"]


class Dataset:
    """Like the real one, it yields a dict for each row, and has no ``columns``."""

    def __init__(self, **columns):
        self._columns, self.column_names = columns, list(columns)
        self.num_columns, self.shape = len(columns), (len(TEXTS), len(columns))

    def with_format(self, _):
        return self

    def select_columns(self, name):
        return Dataset(**{name: self[name]})

    def __getitem__(self, name):
        return self._columns[name]

    def __iter__(self):
        rows = zip(*self._columns.values(), strict=True)
        return (dict(zip(self.column_names, row, strict=True)) for row in rows)


DATA = Dataset(body=TEXTS, label=[0, 0, 1, 1])


def test_a_corpus_takes_the_named_column():
    found, expected = dsgc.ppmi_graph(DATA, text_column="body"), dsgc.ppmi_graph(TEXTS)
    assert list(found.vocabulary) == list(expected.vocabulary)
    with pytest.raises(ValueError, match="no column 'text'"):
        dsgc.ppmi_graph(DATA, text_column="text")
    with pytest.raises(TypeError, match="a whole Dataset"):
        dsgc.ppmi_graph(DATA)


def test_an_estimator_takes_one_of_a_single_column():
    model = dsgc.DSGCClassifier().fit(DATA.select_columns("body"), DATA["label"])
    assert model.predict(["apple", "car"]).tolist() == [0, 1]
    with pytest.raises(TypeError, match="a whole Dataset"):
        model.predict(DATA)
