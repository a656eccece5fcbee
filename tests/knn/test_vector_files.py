import bz2
import gzip
import pickle
import struct

import numpy as np
import pytest

from dsgc_fast.io import vectors as module
from dsgc_fast.io.vectors import read_vectors

CLEAN = "the 0.5 -1.25\ncafé 2.0 0.125\n是 -3.5 4.0\n"
WORDS = ["the", "café", "是"]
ROWS = [[0.5, -1.25], [2, 0.125], [-3.5, 4]]


def binary(words=WORDS, rows=ROWS, end=b""):
    keys = [word if isinstance(word, bytes) else word.encode() for word in words]
    records = (k + b" " + struct.pack("<2f", *r) + end for k, r in zip(keys, rows, strict=True))
    return b"%d 2\n" % len(keys) + b"".join(records)


@pytest.fixture
def read(tmp_path):
    def read(content, wanted=None, name="vectors.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        words, rows = read_vectors(tmp_path / name, wanted, **options)
        return words, rows.tolist()

    return read


FORMS = {
    "glove": CLEAN,
    "word2vec": "3 2\n" + CLEAN,
    "fasttext": "3 2\n" + CLEAN.replace("\n", " \n"),
    "windows": "\ufeff3 2\r\n" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "aligned": "  " + CLEAN.replace(" ", "   "),
    "blank lines": "\n3 2\n\n" + CLEAN + " \n\n",
    "no last newline": CLEAN.rstrip(),
    "exponents": CLEAN.replace("0.5", "+5E-01").replace("4.0", "4"),
    "gensim binary": binary(),
    "word2vec binary": binary(end=b"\n"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [3, 2**20])
def test_every_form_gives_the_same_rows(read, form, chunk, monkeypatch):
    monkeypatch.setattr(module, "CHUNK_BYTES", chunk)
    assert read(FORMS[form]) == (WORDS, ROWS)
    assert read(FORMS[form], ["是", "absent", "the"]) == (WORDS[::2], ROWS[::2])


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2)])
@pytest.mark.parametrize("content", [CLEAN.encode(), binary()])
def test_compressed_files(read, suffix, codec, content):
    assert read(codec.compress(content), name="v" + suffix) == (WORDS, ROWS)
    with pytest.raises(ValueError, match="cut short"):
        read(codec.compress(content)[:-12], name="v" + suffix)


@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_files_that_gensim_writes(tmp_path, options):
    keyed = pytest.importorskip("gensim.models").KeyedVectors(300)
    words = [f"wörd{number}" for number in range(400)]
    keyed.add_vectors(words, np.random.default_rng(0).standard_normal((400, 300), np.float32))
    keyed.save_word2vec_format(str(tmp_path / "v.gz"), **options)
    for source in (tmp_path / "v.gz", keyed):
        found, rows = read_vectors(source)
        assert found == words
        np.testing.assert_array_equal(rows, keyed.vectors)


@pytest.mark.parametrize("word", [". . .", "nan", "null", "inf", "1.5", "7", '"', "#", "a\xa0b"])
def test_odd_keys_stay_words_on_any_line(read, word):
    odd, plain = f"{word} 0.1 0.2\n", "the 1 2\n"
    vector = np.float32([0.1, 0.2]).tolist()
    assert read(odd + plain) == ([word, "the"], [vector, [1, 2]])
    assert read(plain + odd, [word]) == ([word], [vector])


def test_rows_without_a_usable_key_are_passed_over(read):
    assert read("2 2\n 1 2\nthe 3 4\n") == (["the"], [[3, 4]])
    cut_inside_a_character = ("是" * 33).encode()[:98]
    assert read(binary([cut_inside_a_character, "the"], ROWS[:2])) == (["the"], ROWS[1:2])


def test_a_word_prefers_its_own_spelling_and_then_the_first_like_it(read):
    pairs = [("The", 1), ("the", 2), ("Paris", 3), ("PARIS", 4), ("cafe\u0301", 5)]
    text = "".join(f"{word} {value}.0\n" for word, value in [*pairs, ("the", 6)])
    wanted, expected = ["the", "paris", "café"], [[2], [3], [5]]
    assert read(text, wanted) == (wanted, expected)
    words, rows = read_vectors({word: [value] for word, value in pairs}, wanted)
    assert (words, rows.tolist()) == (wanted, expected)


def test_only_the_wanted_rows_are_parsed(read):
    assert read("a 1 2\nb nan oops\nc 5 6\n", ["c"]) == (["c"], [[5, 6]])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_other_encodings_are_named_or_refused(read, encoding):
    content = "2 2\nthe 1 2\ncafé 3 4\n".encode(encoding)
    assert read(content, encoding=encoding) == (["the", "café"], [[1, 2], [3, 4]])
    with pytest.raises(ValueError, match=r"vectors.txt(, line 3| is UTF-16).*encoding"):
        read(content)


def test_a_few_undecodable_keys_are_skipped_unless_they_are_wanted(read):
    assert read(binary([b"the", b"caf\xe9", "是"]), ["the", "是"]) == (WORDS[::2], ROWS[::2])
    with pytest.raises(ValueError, match="not UTF-8"):
        read(binary([b"the", b"caf\xe9", "是"]), ["café"])
    with pytest.raises(ValueError, match=r"line 21.*encoding"):
        read("".join(f"да{n} 1 2\n" for n in range(30)).encode("cp1251"), ["да1"])


BAD = {
    "holds no vectors": "\n",
    "line 2: 1 numbers where": "a 1 2\nb 3\n",
    "line 2: 3 numbers where": "a 0.1 0.2\nb 0.3 0.4 0.5\n",
    'line 2: "x" is not a number': "a 1 2\nb x 3\n",
    'line 1: "0,2" is not a number': "a 0,1 0,2\n",
    "with spaces or tabs between": "a,0.1,0.2\n",
    'line 2: the vector of "b" holds NaN': "a 1 2\nb nan 3\n",
    "holds inf": "a 1e99 2\n",
    "carriage return": CLEAN.replace("\n", "\r"),
    "promises 4 vectors, but there are 3": "4 2\n" + CLEAN,
    "promises 2 vectors, but there are 3": "2 2\n" + CLEAN,
    "promises 1000000000000 vectors": "1000000000000 2\n" + CLEAN,
    "binary vector 3: the file is cut short": binary()[:-1],
    "binary vector 1: .* holds NaN": binary(["a"], [[np.nan, 0]]),
    "gives 1000000000000 dimensions": "3 1000000000000\n" + CLEAN,
    "gives 0 dimensions": "3 0\n" + CLEAN,
    "limit of 65536 dimensions": "a" + " 1" * (2**16 + 1),
    "line 1: the word is over the limit": "a" * (2**16 + 1) + " 1 2\n",
    "vector 2: the word is over the limit": binary(["a", "a" * 2**17], ROWS[:2]),
    "over the limit of 4194304 bytes": " " * 2**23,
    "zip archive": b"PK\x03\x04...",
    "end its name with .gz": gzip.compress(b"a 1 2"),
    "pass the .vec file": struct.pack("<2i", 793712314, 12),
    "a pickle": pickle.dumps({"a": [1, 2]}),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files_are_refused_by_name(read, message):
    with pytest.raises(ValueError, match=f"vectors.txt.*{message}"):
        read(BAD[message])


def test_an_endless_line_is_refused_after_a_few_megabytes(monkeypatch):
    sizes = []

    def endless(*_):
        while True:
            sizes.append(2**20)
            yield b"a" * 2**20

    monkeypatch.setattr(module, "_chunks", endless)
    with pytest.raises(ValueError, match="over the limit"):
        read_vectors("endless.txt")
    assert sum(sizes) < 2**23


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.vec"):
        read_vectors(tmp_path / "absent.vec")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((3, 2)), "a mapping from word to vector"),
        ({"a": [1, 2], "b": [1]}, r"vectors\['b'\] has shape \(1,\)"),
        ({"a": [1, np.nan]}, r"vectors\['a'\] holds NaN"),
        ({1: [1, 2]}, "must be strings"),
    ],
)
def test_bad_mappings(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_vectors(source)
