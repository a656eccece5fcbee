"""Finished measurements, kept on disk so that a stopped run resumes."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from typing import TypeVar

from ..data import CACHE
from ..release import ROOT

Result = TypeVar("Result")


@cache
def source_digest() -> str:
    """Names today's source, so that an edit to the package outdates its results."""
    files = sorted([*ROOT.glob("python/**/*.py"), *ROOT.glob("rust/*/src/**/*.rs")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]


def remembered(key: str, measure: Callable[[], Result]) -> Result:
    """The JSON value stored under ``key``, which is measured if there is none."""
    path = CACHE / "defaults" / f"{key}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        (partial := path.with_suffix(".partial")).write_text(json.dumps(measure()))
        partial.rename(path)
    return json.loads(path.read_text())
