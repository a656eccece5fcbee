"""From the ``encoder`` option to an ``Encoder``, and back to the same one for new documents."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self, TypeAlias, runtime_checkable

import numpy as np

from ..errors import InputError, InputTypeError
from ..progress import Progress
from ..validation.options import is_auto
from . import version1
from .cache import VectorCache
from .encoder import JOINER, Encoder, Ensemble, Machine
from .language import is_english
from .models import Model, open_model

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"
REVISIONS = {
    E5: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# For labels. MiniLM is the better on a text's subject, and e5 on its tone and intent. All of e5's
# vectors are close together, so its weight gives it about two thirds of the variance.
# Saved models depend on the weights.
PAIR_MODELS, PAIR_WEIGHTS = (ENGLISH, E5), (1, 3)
PAIR = JOINER.join(PAIR_MODELS)
# Of the way from a text to its vector: its passages, its prompt and the arithmetic.
VERSION = 2

# Two encoders are the same if their vectors for these are so near: to rounding.
PROBES = ("Where is the parcel that I ordered last week?", "A study of rainfall in 1987")
SAME = 0.01


@runtime_checkable
class Encodes(Protocol):
    def encode(self, texts: list[str], /) -> object: ...


EncoderOption: TypeAlias = str | os.PathLike[str] | Encodes


def choose(
    option: EncoderOption, texts: Sequence[str], machine: Machine, *, for_labels: bool = False
) -> Encoder | Ensemble:
    """The encoder that ``option`` asks for, given the ``texts`` of a fit and its task."""
    if is_auto(option):
        option = (PAIR if for_labels else ENGLISH) if is_english(texts) else MULTILINGUAL
    if _text(option) == PAIR:
        return _open_pair([REVISIONS[name] for name in PAIR_MODELS], machine)
    return _open(_find(option, machine), machine, VERSION)


@dataclass(frozen=True)
class Identity:
    """What a fitted model remembers of its encoder."""

    option: str | None
    """What was asked for, unless that was an object."""
    name: str
    revision: str
    probes: np.ndarray
    version: int = VERSION

    @classmethod
    def from_encoder(cls, option: EncoderOption, encoder: Encoder | Ensemble) -> Self:
        return cls(_text(option), encoder.name, encoder.revision, _probe(encoder))

    def reopen(self, option: EncoderOption | None, machine: Machine) -> Encoder | Ensemble:
        """The same encoder. An ``option`` other than the first says where it is now.

        It serves new documents, which may be a server's requests, so it adds nothing to the cache.
        """
        if option is not None and self._points_elsewhere(option):
            model = _find(option, machine)
        elif self.name == PAIR:
            return _open_pair(self.revision.split(JOINER), machine).read_only()
        elif not self.revision:
            raise InputError(
                f"the model was fitted with an object as its encoder ({self.name}), which a file "
                "cannot hold; give it back with set_params(encoder=...)"
            )
        elif os.path.isabs(self.name):
            model = Model.from_folder(Path(self.name))
        else:
            model = Model(self.name, self.revision, quiet=machine.quiet)
        encoder = _open(model, machine, self.version).read_only()
        if not (self.revision and encoder.revision == self.revision) and self._differs(encoder):
            fix = "name none, so that both load" if self.name == PAIR else "give that encoder"
            raise InputError(
                f"the model was fitted with the encoder {self}, but {encoder.name} gives other "
                f"vectors; {fix}, or fit again"
            )
        return encoder

    def _points_elsewhere(self, option: EncoderOption) -> bool:
        if not (path := _text(option)):
            return True
        if is_auto(path) or path == self.name == PAIR:
            return False
        # The same relative path names another folder once the first has moved.
        return path != self.option or (os.path.isdir(path) and not os.path.isdir(self.name))

    def _differs(self, encoder: Encoder | Ensemble) -> bool:
        probes = _probe(encoder)
        if probes.shape != self.probes.shape:
            return True
        most = version1.SAME_IN_INT8 if version1.INT8 in (self.name, encoder.name) else SAME
        return np.linalg.norm(probes - self.probes, axis=1).max() > most

    def __str__(self) -> str:
        if not self.revision:
            return self.name
        names = PAIR_MODELS if self.name == PAIR else [self.name]
        members = zip(names, self.revision.split(JOINER), strict=False)
        return " with ".join(f"{name} (revision {revision[:7]})" for name, revision in members)


def _text(option: EncoderOption | None) -> str | None:
    return os.fspath(option) if isinstance(option, str | os.PathLike) else None


def _probe(encoder: Encoder | Ensemble) -> np.ndarray:
    return (encoder.unquantised or encoder).vectors(PROBES, Progress(False))


def _find(option: EncoderOption, machine: Machine) -> Model | Encodes:
    if isinstance(option, str | os.PathLike):
        if isinstance(option, os.PathLike) or os.path.exists(option) or os.path.isabs(option):
            return Model.from_folder(Path(option).resolve())
        name = option if "/" in option else f"sentence-transformers/{option}"
        return Model(name, REVISIONS.get(name), quiet=machine.quiet)
    if not isinstance(option, Encodes):
        raise InputTypeError(
            "encoder must be None, 'auto', a model's name or folder, or an object with "
            f"encode(texts); got a {type(option).__name__}"
        )
    return option


def _open(model: Model | Encodes, machine: Machine, version: int) -> Encoder:
    if isinstance(model, Model):
        encoder = (version1.open_model if version == 1 else open_model)(model, machine)
    else:  # Nothing says when an object's vectors change, so they are not cached.
        encoder = Encoder(type(model).__name__, "", model.encode, VectorCache(None, ""))
    return replace(encoder, max_passages=version1.MAX_PASSAGES) if version == 1 else encoder


def _open_pair(revisions: Sequence[str], machine: Machine) -> Ensemble:
    named = zip(PAIR_MODELS, revisions, strict=False)
    models = [Model(name, revision, quiet=machine.quiet) for name, revision in named]
    return Ensemble([open_model(model, machine) for model in models], PAIR_WEIGHTS)
