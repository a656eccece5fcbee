"""Fuzz the reader of corpora against the tokeniser's oracle, and the loader of saved files.

Needs atheris:  python -m fuzz.corpus -max_total_time=600 -timeout=10 -rss_limit_mb=2000
"""

import contextlib
import io
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

import dsgc_fast as dsgc
from dsgc_fast._native.text import tokenize
from dsgc_fast.io import archive

SAVED = sorted((Path(__file__).parents[1] / "tests").rglob("*.dsgc"))


def check_corpus(path: Path, content: bytes) -> None:
    """Blocks of 1 kB must give the tokens of the whole text, or bad UTF-8 an error."""
    path.write_bytes(content)
    try:
        expected = Counter(tokenize(content.decode()))
    except UnicodeDecodeError:
        expected = Counter()
    try:
        result = dsgc.cooccurrence(path, window=2, memory_limit=260_000)
    except ValueError as error:
        if expected and "memory_limit" not in str(error) and "zero bytes" not in str(error):
            raise
    else:
        assert dict(zip(result.vocabulary, result.word_counts, strict=True)) == expected


def check_saved(path: Path, original: Path, edits: bytes) -> None:
    """Edit bytes of a saved file's members under fresh checksums. Only a ValueError may come."""
    with zipfile.ZipFile(original) as source:
        members = {name: bytearray(source.read(name)) for name in source.namelist()}
    for which, high, low, value in zip(*[iter(edits[:24])] * 4, strict=False):
        member = list(members.values())[which % len(members) if which < 128 else -1]
        member[(high << 8 | low) % len(member)] = value
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as edited:
        for name, member in members.items():
            edited.writestr(name, bytes(member))
    path.write_bytes(stream.getvalue())
    with contextlib.suppress(ValueError):
        dsgc.load(path)


def check(path: Path, data: bytes) -> None:
    """The first byte chooses the reader, and the second the repeats or the saved file."""
    if len(data) > 2 and data[0] % 2:
        check_corpus(path, data[2:] * (1 + data[1] % 64))
    elif len(data) > 2:
        check_saved(path, SAVED[data[1] % len(SAVED)], data[2:])


def main() -> None:
    import atheris

    for function in (archive.read_archive, archive._Reader.unpack, archive._Reader.array):
        atheris.instrument_func(function)
    with tempfile.TemporaryDirectory() as folder:
        (seeds := Path(folder, "seeds")).mkdir()
        for at, seed in enumerate(
            ["\1\x20Σ.Σ e\u0301\u0323是のİ\r\n", "\1\x3fx_한😀,", "\0\0abcd"]
        ):
            (seeds / str(at)).write_bytes(seed.encode())
        atheris.Setup([*sys.argv, str(seeds)], lambda data: check(Path(folder, "input"), data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
