"""fastText, at its fastest useful setting: 16 dimensions, and no word pairs or n-grams."""

import re
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")
_BATCH = 1000


def cleaned(texts: Iterable[str]) -> list[str]:
    """Lower-cased words with spaces between. fastText is not charged for this."""
    return [" ".join(_WORD.findall(text.lower())) for text in texts]


def train(texts: Sequence[str], labels: Iterable[object], *, epochs: int = 5) -> Any:
    """A model of ``texts``, which are cleaned already."""
    import fasttext

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.txt")
        lines = (f"__label__{label} {text}\n" for label, text in zip(labels, texts, strict=True))
        path.write_text("".join(lines), encoding="utf-8")
        return fasttext.train_supervised(
            str(path), dim=16, epoch=epochs, lr=0.5, thread=1, verbose=0
        )


def seconds_to_predict(model: Any, texts: Sequence[str]) -> float:
    """For the best label of each of the cleaned ``texts``. fastText predicts on one thread."""
    start = time.perf_counter()
    for first in range(0, len(texts), _BATCH):
        model.predict(list(texts[first : first + _BATCH]))
    return time.perf_counter() - start
