"""From a model on the Hub or in a folder to its ``Encoder``, on the runtime that suits it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from ..errors import InputError
from ..io.listing import visible_files
from ..validation.extras import NotInstalledError, advice
from . import hub, runtime, transformer
from .cache import VectorCache, cache_file
from .encoder import CHUNK_BYTES, Encoder, Machine
from .settings import CARD, MODULES, Settings, UnsupportedError, read_prompt

_SETTINGS = (MODULES, CARD, "*config*.json")
# All that sentence-transformers reads but the weights. A model's code is never among it.
_WITHOUT_WEIGHTS = ("*.json", "*.txt", "*.model", "*_Dense/*.bin")
# Bytes of text × layers × width², for a chunk that takes a thread about two seconds.
_CHUNK_WORK = 10**11
_CHUNK_BYTES_ON_A_CARD = 1_000_000


@dataclass
class Model:
    """A model's files. Those on the Hub are downloaded as they are asked for."""

    name: str
    revision: str | None
    """On the Hub, ``None`` is the newest, until the first download settles it."""
    folder: Path | None = None
    """Of a model that is not on the Hub."""
    quiet: bool = True

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        if not any((folder / name).is_file() for name in (MODULES, "config.json")):
            raise InputError(
                f"{folder} is not a folder that holds a sentence-transformers model; "
                "give the encoder's folder or name"
            )
        stamps = tuple((file, file.stat().st_ctime_ns) for file in sorted(visible_files(folder)))
        return cls(str(folder), _digest(stamps), folder)

    def fetch(self, patterns: tuple[str, ...], *, small: bool = False) -> Path:
        """The folder, with these files in it. The download of ``small`` ones is not announced."""
        if self.folder:
            return self.folder
        folder = hub.snapshot(self.name, self.revision, patterns, quiet=self.quiet or small)
        self.revision = folder.name
        return folder

    def files(self) -> set[str]:
        """The paths of all its files, after a ``fetch`` of any."""
        if self.folder:
            return {file.relative_to(self.folder).as_posix() for file in visible_files(self.folder)}
        return hub.files(self.name, self.revision)

    def fetch_for_torch(self, reason: str) -> Path:
        """The folder for sentence-transformers. Without that, it is refused before the download."""
        if not transformer.is_installed():
            raise NotInstalledError(
                f"the encoder {self.name} {reason}, so it does not run without torch; "
                + advice("sentence_transformers", "transformers"),
                name="sentence_transformers",
            )
        folder = self.fetch((*_WITHOUT_WEIGHTS, "*.safetensors"))
        if any(folder.glob("*.safetensors")):
            return folder
        return self.fetch((*_WITHOUT_WEIGHTS, "pytorch_model*.bin"))

    def cache(self, variant: str) -> VectorCache:
        """``variant`` names all else that decides the vectors."""
        return VectorCache(cache_file(), f"{self.name}@{self.revision} {variant}")


def open_model(model: Model, machine: Machine) -> Encoder:
    """The weights are downloaded once the settings show that they can run, and loaded on use."""
    folder = model.fetch(_SETTINGS, small=True)
    files = model.files()
    if MODULES not in files:
        raise InputError(
            f"the encoder {model.name} has no {MODULES}, so nothing says how to pool its tokens; "
            "give a sentence-transformers model, or load this one yourself and pass the object"
        )
    with loading(folder):
        prompt = read_prompt(folder)
        try:
            settings, reason = Settings.read(folder, files, prompt), ""
        except UnsupportedError as part:
            settings, reason = None, f"has {part}"
    if settings is None or (machine.device and transformer.is_installed()):
        return _on_torch(model, model.fetch_for_torch(reason), prompt, machine)
    folder = model.fetch(settings.files)
    with loading(folder):
        return _on_runtime(model, folder, settings, prompt, machine)


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Each library has errors of its own for a damaged file."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise InputError(f"cannot load the encoder in {folder}: {cause[:300]}") from error


def _on_runtime(
    model: Model, folder: Path, settings: Settings, prompt: str, machine: Machine
) -> Encoder:
    def run(texts: list[str], int8: bool) -> np.ndarray:
        with loading(folder):
            loaded = runtime.load(folder, revision, settings, prompt)
            return loaded.encode(texts, machine.n_threads, int8=int8)

    revision = str(model.revision)
    exact = Encoder(model.name, revision, partial(run, int8=False), model.cache("float32"))
    return replace(
        exact,
        run=partial(run, int8=True),
        cache=model.cache("int8"),
        chunk_bytes=machine.n_threads * _CHUNK_WORK // (settings.n_layers * settings.width**2),
        unquantised=exact,
    )


def _on_torch(model: Model, folder: Path, prompt: str, machine: Machine) -> Encoder:
    def run(texts: list[str]) -> np.ndarray:
        with loading(folder):
            loaded = transformer.load(folder, revision, machine.device)
        return loaded.encode(texts, machine.n_threads, prompt)

    revision = str(model.revision)
    chunk_bytes = _CHUNK_BYTES_ON_A_CARD if machine.device else CHUNK_BYTES * machine.n_threads
    return Encoder(model.name, revision, run, model.cache("float32"), chunk_bytes)


@lru_cache(1)
def _digest(stamps: tuple[tuple[Path, int], ...]) -> str:
    """Of the files' contents. The stamps outdate it when one is written."""
    whole = hashlib.sha256()
    for file, _ in stamps:
        with open(file, "rb") as stream:
            whole.update(hashlib.file_digest(stream, "sha256").digest())
    return whole.hexdigest()
