"""What the small files of a sentence-transformers model say, read before any weights are."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

from ..errors import InputError

MODULES, CARD = "modules.json", "README.md"
TOKENIZER, WEIGHTS = "tokenizer.json", "model.safetensors"

# The older spelling of each way to pool, in the order in which their results are joined.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_TANH, _IDENTITY = "torch.nn.modules.activation.Tanh", "torch.nn.modules.linear.Identity"
# For each file, the values of its options that the runtime implements. Absent and empty ones pass.
_NETWORK: dict[str, list[object]] = {
    "model_type": ["bert", "xlm-roberta"],
    "hidden_act": ["gelu"],
    "position_embedding_type": ["absolute"],
    "is_decoder": [],
    "auto_map": [],
    "quantization_config": [],
}
_READING: dict[str, list[object]] = {
    "transformer_task": ["feature-extraction"],
    "module_output_name": ["token_embeddings"],
    "processing_kwargs": [],
    "tokenizer_args": [],
    "config_args": [],
}
_DENSE: dict[str, list[object]] = {
    "activation_function": [_TANH, _IDENTITY],
    "module_input_name": ["sentence_embedding"],
    "module_output_name": ["sentence_embedding"],
    "use_residual": [],
}
# The e5 family gives its prompt only in this sentence of its cards.
_CARD_PROMPT = re.compile(r'Use "([^"\n]{1,40})" prefix if you want to use embeddings as features')


class UnsupportedError(Exception):
    """A part of a model that only sentence-transformers runs."""


@dataclass(frozen=True)
class Dense:
    weights: str
    tanh: bool


@dataclass(frozen=True)
class Settings:
    """A model of the BERT or XLM-R family. Paths are relative to its folder."""

    tokenizer: str
    weights: str
    n_layers: int
    width: int
    n_heads: int
    epsilon: float
    first_position: int
    max_tokens: int
    lower_case: bool
    pooling: tuple[str, ...]
    after_pooling: tuple[Dense | None, ...]
    """``None`` scales the vector to length 1."""

    @classmethod
    def read(cls, folder: Path, files: Collection[str], prompt: str) -> Self:
        """``files`` lists the whole model, of which ``folder`` need not hold the weights yet."""
        modules = _json(folder / MODULES)
        kinds = [re.sub(r"^sentence_transformers\..*\.", "", each["type"]) for each in modules]
        paths = [PurePosixPath(each["path"]) for each in modules]
        if kinds[:2] != ["Transformer", "Pooling"] or set(kinds[2:]) - {"Dense", "Normalize"}:
            raise UnsupportedError(f"the modules {', '.join(kinds)}")
        root = folder / paths[0]
        network = _checked(_json(root / "config.json"), _NETWORK)
        reading = _checked(_optional_json(root / "sentence_bert_config.json"), _READING)
        _checked(_whole_model(folder), {"truncate_dim": []})
        # XLM-R numbers its positions from just after the padding token's id.
        first = 0 if network["model_type"] == "bert" else network.get("pad_token_id", 1) + 1
        n_positions = network["max_position_embeddings"] - first
        usual = _optional_json(root / "tokenizer_config.json").get("model_max_length")
        settings = cls(
            tokenizer=str(paths[0] / TOKENIZER),
            weights=str(paths[0] / WEIGHTS),
            n_layers=network["num_hidden_layers"],
            width=network["hidden_size"],
            n_heads=network["num_attention_heads"],
            epsilon=network.get("layer_norm_eps", 1e-12),
            first_position=first,
            max_tokens=min(reading.get("max_seq_length") or usual or n_positions, n_positions),
            lower_case=bool(reading.get("do_lower_case")),
            pooling=_pooling(_json(folder / paths[1] / "config.json"), prompt),
            after_pooling=tuple(
                _dense(folder, path) if kind == "Dense" else None
                for kind, path in zip(kinds[2:], paths[2:], strict=True)
            ),
        )
        if missing := [name for name in settings.files if name not in files]:
            raise UnsupportedError(f"no {missing[0]}")
        return settings

    @property
    def files(self) -> tuple[str, ...]:
        """The large files that the runtime reads."""
        return self.tokenizer, self.weights, *(each.weights for each in self.after_pooling if each)


def read_prompt(folder: Path) -> str:
    """What goes before every text: the model's default prompt, or the one that its card gives."""
    model = _whole_model(folder)
    if name := model.get("default_prompt_name"):
        return model["prompts"][name]
    card = folder / CARD
    found = card.is_file() and _CARD_PROMPT.search(card.read_text("utf-8", errors="replace"))
    return found[1] if found else ""


def _pooling(options: dict[str, Any], prompt: str) -> tuple[str, ...]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if options.get(flag)]
    if not (modes := options.get("pooling_mode") or flagged):
        raise InputError("its pooling module names no way to pool")
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if others := set(modes) - {"cls", "max", "mean", "mean_sqrt_len_tokens"}:
        raise UnsupportedError(f"{min(others)} pooling")
    if prompt and not options.get("include_prompt", True):
        raise UnsupportedError("pooling that leaves out the prompt")
    return modes


def _dense(folder: Path, path: PurePosixPath) -> Dense:
    options = _checked(_json(folder / path / "config.json"), _DENSE)
    return Dense(str(path / WEIGHTS), options.get("activation_function", _TANH) == _TANH)


def _checked(options: dict[str, Any], allowed: dict[str, list[object]]) -> dict[str, Any]:
    for name, values in allowed.items():
        if options.get(name) and options[name] not in values:
            raise UnsupportedError(f"{name} {options[name]!r:.60}")
    return options


def _whole_model(folder: Path) -> dict[str, Any]:
    return _optional_json(folder / "config_sentence_transformers.json")


def _optional_json(path: Path) -> dict[str, Any]:
    return _json(path) if path.exists() else {}


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())
