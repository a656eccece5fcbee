"""What a call tells its user: progress bars and warnings."""

import os
import sys
import warnings
from typing import Any, Self

_PACKAGE = os.path.dirname(__file__) + os.sep


class Progress:
    """One bar on standard error that follows a job through its stages.

    Call it with ``(stage, done, total)``, as the native kernels do; a total of 0 means unknown.
    ``enabled=None`` shows the bar only on a terminal or in a notebook.
    """

    def __init__(self, enabled: bool | None = None) -> None:
        self.refused = enabled is False
        if enabled is None:
            enabled = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.enabled = enabled
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self.enabled:
            return
        if self._bar is None or self._bar.desc != stage:
            from tqdm.auto import tqdm

            self.close()
            self._bar = tqdm(
                desc=stage,
                total=total or None,
                unit="",
                unit_scale=not 0 < total < 10_000,
                leave=False,
            )
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        """Erase the bar."""
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def count(number: int, noun: str, plural: str | None = None) -> str:
    """``1 label``, ``1,200 labels``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's line, however deep in the package the cause was found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
