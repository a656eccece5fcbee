"""From the ``encoder`` option to an ``Encoder``, and back to the same one for new documents."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from ..errors import InputError, InputTypeError
from ..io.listing import visible_files
from ..progress import Progress
from ..validation.extras import NotInstalledError, advice, require
from ..validation.options import is_auto
from . import hub, onnx, transformer
from .cache import VectorCache, cache_file
from .encoder import Encoder

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_INT8 = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The English model is the better one for English, but is lost in any other language.
MAX_FOREIGN_SHARE = 0.15
_SAMPLE_TEXTS, _SAMPLE_CHARS = 500, 1000
# Names and product codes look a little like many languages, and stay below this.
_MIN_PROBABILITY = 0.9
_EM_ROUNDS = 30
_NO_LANGUAGE = "zxx"  # ISO 639's code for numbers, markup and the like.

# Two encoders are the same if their vectors for these are so near: to rounding, or to int8.
PROBES = ("Where is the parcel that I ordered last week?", "A study of rainfall in 1987")
SAME, SAME_IN_INT8 = 0.01, 0.25


@runtime_checkable
class Encodes(Protocol):
    def encode(self, texts: list[str], /) -> object: ...


EncoderOption: TypeAlias = str | os.PathLike[str] | Encodes


@dataclass(frozen=True)
class Machine:
    """Where an encoder runs."""

    device: str | None
    """A torch device, or ``None`` for the CPU."""
    n_threads: int
    quiet: bool


def choose(option: EncoderOption, texts: Sequence[str], machine: Machine) -> Encoder:
    """The encoder that ``option`` asks for, given the ``texts`` of a fit."""
    if is_auto(option):
        english = ENGLISH if machine.device and transformer.is_installed() else ENGLISH_INT8
        return _from_hub(english if is_english(texts) else MULTILINGUAL, None, machine)
    return _open(option, machine)


def is_english(texts: Sequence[str]) -> bool:
    """Whether few of the texts show another language."""
    shares = language_shares(texts)
    return sum(share for code, share in shares.items() if code != "en") <= MAX_FOREIGN_SHARE


def language_shares(texts: Sequence[str]) -> dict[str, float]:
    """By ISO 639 code, commonest first: the share of a sample that is surely in that language.

    A short text fits many languages, so each is judged with the collection's own mix of languages
    as its prior. Expectation-maximisation finds that mix.
    """
    sample = [text[:_SAMPLE_CHARS] for text in texts[:: 1 + len(texts) // _SAMPLE_TEXTS] if text]
    if not sample:
        return {}
    langid = require("py3langid.langid", extra="encoder")
    # The model takes 100 MB, so it is not kept.
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
    ranks = [dict(identifier.rank(text)) for text in sample]
    codes = list(ranks[0])
    likelihood = posterior = np.array([[rank[code] for code in codes] for rank in ranks])
    for _ in range(_EM_ROUNDS):
        posterior = likelihood * posterior.mean(axis=0)
        posterior /= posterior.sum(axis=1, keepdims=True)
    counts = Counter(codes[at] for at in np.nonzero(posterior > _MIN_PROBABILITY)[1])
    del counts[_NO_LANGUAGE]
    return {code: count / len(sample) for code, count in counts.most_common()}


@dataclass(frozen=True)
class Identity:
    """What a fitted model remembers of its encoder."""

    option: str | None
    """What was asked for, unless that was an object."""
    name: str
    revision: str
    probes: np.ndarray

    @classmethod
    def from_encoder(cls, option: EncoderOption, encoder: Encoder) -> Self:
        return cls(_text(option), encoder.name, encoder.revision, _probe(encoder))

    def reopen(self, option: EncoderOption | None, machine: Machine) -> Encoder:
        """The same encoder. An ``option`` other than the first says where it is now.

        It serves new documents, which may be a server's requests, so it adds nothing to the cache.
        """
        if option is not None and self._points_elsewhere(option):
            encoder = _open(option, machine)
        elif not self.revision:
            raise InputError(
                f"the model was fitted with an object as its encoder ({self.name}), which a file "
                "cannot hold; give it back with set_params(encoder=...)"
            )
        elif os.path.isabs(self.name):
            encoder = _from_folder(Path(self.name), machine)
        else:
            encoder = _from_hub(self.name, self.revision, machine)
        encoder = replace(encoder, cache=replace(encoder.cache, read_only=True))
        if not (self.revision and encoder.revision == self.revision) and self._differs(encoder):
            raise InputError(
                f"the model was fitted with the encoder {self}, but {encoder.name} gives other "
                "vectors; give that encoder, or fit again"
            )
        return encoder

    def _points_elsewhere(self, option: EncoderOption) -> bool:
        if not (path := _text(option)):
            return True
        if is_auto(path):
            return False
        # The same relative path names another folder once the first has moved.
        return path != self.option or (os.path.isdir(path) and not os.path.isdir(self.name))

    def _differs(self, encoder: Encoder) -> bool:
        probes = _probe(encoder)
        if probes.shape != self.probes.shape:
            return True
        most = SAME_IN_INT8 if ENGLISH_INT8 in (self.name, encoder.name) else SAME
        return np.linalg.norm(probes - self.probes, axis=1).max() > most

    def __str__(self) -> str:
        return f"{self.name} (revision {self.revision[:7]})" if self.revision else self.name


def _text(option: EncoderOption | None) -> str | None:
    return os.fspath(option) if isinstance(option, str | os.PathLike) else None


def _probe(encoder: Encoder) -> np.ndarray:
    return encoder.vectors(PROBES, Progress(False))


def _open(option: EncoderOption, machine: Machine) -> Encoder:
    if isinstance(option, str | os.PathLike):
        if isinstance(option, os.PathLike) or os.path.exists(option) or os.path.isabs(option):
            return _from_folder(Path(option).resolve(), machine)
        name = option if "/" in option else f"sentence-transformers/{option}"
        return _from_hub(name, None, machine)
    if not isinstance(option, Encodes):
        raise InputTypeError(
            "encoder must be None, 'auto', a model's name or folder, or an object with "
            f"encode(texts); got a {type(option).__name__}"
        )
    # Nothing says when an object's vectors change, so they are not cached.
    return Encoder(type(option).__name__, "", option.encode, VectorCache(None, ""))


def _from_hub(name: str, revision: str | None, machine: Machine) -> Encoder:
    if name == ENGLISH_INT8:
        folder = hub.snapshot(name, revision, onnx.FILES, quiet=machine.quiet)
    elif transformer.is_installed():
        folder = hub.sentence_transformer(name, revision, quiet=machine.quiet)
    else:  # Refused before the download, which may be large.
        raise NotInstalledError(
            f"the encoder is {name}, and only the English default runs without torch; "
            + advice("sentence_transformers", "transformers"),
            name="sentence_transformers",
        )
    return _encoder(name, folder.name, folder, machine)


def _from_folder(folder: Path, machine: Machine) -> Encoder:
    if not any((folder / name).is_file() for name in ("modules.json", "config.json")):
        raise InputError(
            f"{folder} is not a folder that holds a sentence-transformers model; "
            "give the encoder's folder or name"
        )
    stamps = tuple((file, file.stat().st_ctime_ns) for file in sorted(visible_files(folder)))
    return _encoder(str(folder), _digest(stamps), folder, machine)


@lru_cache(1)
def _digest(stamps: tuple[tuple[Path, int], ...]) -> str:
    """Of the files' contents. The stamps outdate it when one is written."""
    whole = hashlib.sha256()
    for file, _ in stamps:
        with open(file, "rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()


def _encoder(name: str, revision: str, folder: Path, machine: Machine) -> Encoder:
    def load() -> Callable[[Sequence[str], int], np.ndarray]:
        try:
            if name == ENGLISH_INT8:
                return onnx.load(folder).encode
            return transformer.load(folder, revision, machine.device).encode
        except (ImportError, MemoryError):
            raise
        except Exception as error:  # Each library has errors of its own for a damaged file.
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"cannot load the encoder in {folder}: {cause}") from error

    cache = VectorCache(cache_file(), f"{name}@{revision}")
    return Encoder(name, revision, lambda texts: load()(texts, machine.n_threads), cache)
