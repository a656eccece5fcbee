"""Fuzz the Rust parsers and writers of JSON Lines and CSV against Python's ``json`` and ``csv``.

Needs atheris:  python -m fuzz.records -max_total_time=600 -timeout=10
"""

import contextlib
import csv
import io
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from dsgc_fast._native import records as native
from dsgc_fast.tables.chunks import OutputFormat, encode_table
from dsgc_fast.tables.fields import pick, to_json
from dsgc_fast.tables.readers.base import ReadOptions, Request, as_text
from dsgc_fast.tables.readers.records import open_json
from dsgc_fast.tables.readers.text_stream import SPAN
from dsgc_fast.tables.strings import Strings

KEYS = ["a", "b", "a.b", "b.a", "b.b.a"]
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?")
_OPEN_QUOTE = 2


def neutralise(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def check_json(content: bytes, folder: Path) -> None:
    """Each line is damaged, or has the cells and the values of ``json.loads``."""
    content = b'{"a": 0, "b": 0}\n' + content
    (path := folder / "records.jsonl").write_bytes(content)
    table, found = open_json(path, ReadOptions()), {}
    paths = {key: (key,) if key in table.columns else (*key.split("."),) for key in KEYS}
    table.columns[:] = KEYS
    assert table.cut
    for run in table.cut(Request(positions := range(len(KEYS)), positions)):
        cells, typed, faults = run.parse()
        written = bytes(encode_table({KEYS[at]: typed[at] for at in positions}, _JSONL).body)
        for row, line in enumerate(written.splitlines()):
            values = json.loads(line, parse_constant=_refuse).values()
            parsed = [cells[at][row] for at in positions], list(values)
            found[run.numbers[row]] = None if row in faults else parsed
    lines = enumerate(content.splitlines(), 1)
    filled = {number: line for number, line in lines if line.decode(errors="replace").strip()}
    assert found.keys() == filled.keys()
    for number, line in filled.items():
        record = None
        with contextlib.suppress(ValueError, RecursionError):
            record = json.loads(line.decode().rstrip(), object_pairs_hook=_without_repeats)
        if not isinstance(record, dict):
            assert found[number] is None, line
        elif line.count(b"[") + line.count(b"{") < 100 and _REPEAT not in repr(record):
            values = [record.get(key, pick(record, paths[key])) for key in KEYS]
            spelt = [_spelt_out(value) for value in values]
            assert found[number][0] == [as_text(value).strip() for value in spelt], line
            kept = [a if isinstance(a, str) else b for a, b in zip(spelt, values, strict=True)]
            assert to_json(found[number][1]) == to_json(kept), line


_JSONL, _REPEAT = OutputFormat(".jsonl"), "a key is repeated"


def _refuse(constant: str) -> None:
    raise AssertionError(f"{constant} is not strict JSON")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python drops all but a key's last value, whereas a copied object has them all."""
    return dict(pairs) if len(dict(pairs)) == len(pairs) else {_REPEAT: 0}


def _spelt_out(value: Any) -> Any:
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case list():
            return list(map(_spelt_out, value))
        case dict():
            return {_spelt_out(key): _spelt_out(item) for key, item in value.items()}
    return value


def check_delimited(content: str, separator: str, quotes: bool, step: int) -> None:
    """With ``step`` more bytes at a time, the rows are those of ``csv``, up to its first error."""
    quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    options: dict[str, Any] = {"quoting": quoting, "skipinitialspace": True, "strict": True}
    reader = csv.reader(io.StringIO(content, newline=""), delimiter=separator, **options)
    expected, line = list[tuple[int, list[str] | None]](), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                bare = [c[1:] if c[:1] == "'" and neutralise(c[1:]) == c else c for c in cells]
                expected.append((line, bare))
            line = reader.line_num + 1
    except csv.Error:
        expected.append((line, None))

    data, cutter = np.frombuffer(content.encode(), np.uint8), native.Cutter(1, separator, quotes)
    found, start, end = list[tuple[int, list[str] | None]](), 0, 0
    while start < len(data):
        piece = data[start : (end := end + step)]
        numbers, used = cutter.cut(piece, end >= len(data), 3, len(data))
        spans, start = numbers.view(SPAN), start + used
        width = int(spans["n_cells"].max(initial=0))
        pieces = piece, spans["start"], spans["end"]
        columns = native.parse_delimited(pieces, separator, quotes, range(width))[0]
        for row, span in enumerate(spans):
            cells = [Strings(*column)[row] for column in columns[: span["n_cells"]]]
            found.append((span["line"], None if span["note"] == _OPEN_QUOTE else cells))
    is_refused = expected and expected[-1][1] is None
    assert (found[: len(expected)] if is_refused else found) == expected, content


def check_writing(texts: list[str], numbers: list[float]) -> None:
    columns, rows = {"t": texts, "n": np.array(numbers)}, list(zip(texts, numbers, strict=True))
    lines = (json.dumps({"t": text, "n": number}, ensure_ascii=False) for text, number in rows)
    assert bytes(encode_table(columns, _JSONL).body).decode() == "".join(f"{x}\n" for x in lines)
    written = bytes(encode_table(columns, OutputFormat(".csv")).body).decode()
    found = list(csv.reader(io.StringIO(written, newline=""), strict=True))
    assert found == [[neutralise(text), repr(number)] for text, number in rows]


def main() -> None:
    import atheris

    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        (corpus / "json").write_bytes(b'{"a": [{"b": "\\u00e9"}, NaN], "b": {"a": {"b": -1.5e3}}}')
        (corpus / "csv").write_bytes(b'id,text\r\n1, "a ""b""\nc"\n\'=2,\n')

        def run(data: bytes) -> None:
            check_json(data, Path(folder))
            text = data.decode(errors="replace")
            check_delimited(text, ",", True, step=len(data) // 3 + 1)
            check_writing([text], [len(data) / 7])

        atheris.instrument_all()
        atheris.Setup([*sys.argv, str(corpus)], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
