"""A model's files from the Hugging Face Hub. The network is used only for what is not on disk."""

import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from ..errors import InputError
from ..validation.extras import require

# Settings and weights, and never a model's code.
_SETTINGS = ("*.json", "*.txt", "*.model", "*_Dense/*.bin")
_OTHER_FORMATS = ["onnx/*.json", "openvino/*", "coreml/*"]


def stop_telemetry() -> None:
    """The Hub's client reads HF_HUB_DISABLE_TELEMETRY on import, which may be past already."""
    vars(require("huggingface_hub.constants", extra="encoder"))["HF_HUB_DISABLE_TELEMETRY"] = True


def sentence_transformer(name: str, revision: str | None, *, quiet: bool) -> Path:
    """The folder of a model for sentence-transformers."""
    folder = snapshot(name, revision, (*_SETTINGS, "*.safetensors"), quiet=quiet)
    if any(folder.glob("*.safetensors")):
        return folder
    return snapshot(name, revision, (*_SETTINGS, "pytorch_model*.bin"), quiet=quiet)


def snapshot(name: str, revision: str | None, files: tuple[str, ...], *, quiet: bool) -> Path:
    """The folder, named after its commit, that holds the ``files``, which are patterns."""
    hub, errors, utils = (
        require(f"huggingface_hub{part}", extra="encoder") for part in ("", ".errors", ".utils")
    )
    stop_telemetry()
    wanted = {"revision": revision, "allow_patterns": [*files], "ignore_patterns": _OTHER_FORMATS}
    try:
        with suppress(errors.LocalEntryNotFoundError):
            return Path(hub.snapshot_download(name, local_files_only=True, **wanted))
        with utils.disable_progress_bars():
            listed = hub.snapshot_download(name, dry_run=True, **wanted)
        if not quiet:
            size = sum(file.file_size for file in listed if file.will_download)
            print(f"Downloading the encoder {name} ({size / 1e6:,.0f} MB).", file=sys.stderr)
        with utils.disable_progress_bars() if quiet else nullcontext():
            return Path(hub.snapshot_download(name, **wanted))
    except errors.HFValidationError as error:
        raise InputError(f"encoder {name!r} is neither a folder nor a model's name") from error
    except Exception as error:  # The client's network errors share no narrower class.
        cause = " ".join(str(error.__cause__ or error).split())[:160]
        raise OSError(
            f"cannot download the encoder {name} ({cause}); check its name and try again, or run "
            "this once where there is a network, with HF_HOME set to a folder, and set HF_HOME "
            "here to a copy of that folder"
        ) from error
