"""A model's files from the Hugging Face Hub. The network is used only for what is not on disk."""

import sys
from contextlib import nullcontext, suppress
from pathlib import Path

from ..errors import InputError
from ..validation.extras import require

_OTHER_FORMATS = ["onnx/*.json", "openvino/*", "coreml/*"]


def stop_telemetry() -> None:
    """The Hub's client reads HF_HUB_DISABLE_TELEMETRY on import, which may be past already."""
    vars(require("huggingface_hub.constants", extra="encoder"))["HF_HUB_DISABLE_TELEMETRY"] = True


def files(name: str, revision: str | None) -> set[str]:
    """The paths of all of a model's files, by the listing that a ``snapshot`` leaves on disk."""
    hub = require("huggingface_hub", extra="encoder")
    return {file.path for file in hub.get_cached_repo_tree(name, revision=revision)}


def snapshot(name: str, revision: str | None, patterns: tuple[str, ...], *, quiet: bool) -> Path:
    """The folder, named after its commit, that holds every file that fits the ``patterns``."""
    hub, errors, utils = (
        require(f"huggingface_hub{part}", extra="encoder") for part in ("", ".errors", ".utils")
    )
    stop_telemetry()
    wanted = {"revision": revision, "allow_patterns": [*patterns]}
    wanted["ignore_patterns"] = _OTHER_FORMATS
    try:
        with suppress(errors.LocalEntryNotFoundError, errors.CachedRepoTreeNotFoundError):
            # Without the listing, the client takes a part that another program left for the whole.
            files(name, revision)
            return Path(hub.snapshot_download(name, local_files_only=True, **wanted))
        with utils.disable_progress_bars():
            listed = hub.snapshot_download(name, dry_run=True, **wanted)
        if not quiet and (size := sum(file.file_size for file in listed if file.will_download)):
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
