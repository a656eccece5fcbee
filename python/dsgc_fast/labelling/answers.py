"""``AnswerLog``: every answer of a person or a teacher, in the order that they came."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import Self

from ..errors import InputError
from ..io.listing import is_glob
from ..io.streams import FilePath, naming_errors, sync
from ..tables.answer_file import (
    HEADER,
    Answer,
    AnswerFile,
    Question,
    class_line,
    keep_latest,
    refuse_several,
    step_line,
    undo_line,
)
from ..tables.documents import Documents, Label
from ..tables.review_columns import GIVEN, TEACHER
from ..tables.targets import check_apart

__all__ = ["Answer", "AnswerLog", "Question", "default_path"]


class AnswerLog:
    """In memory; or from ``open``, also in a file. Any thread may call any method."""

    def __init__(self) -> None:
        self.classes: dict[Label, list[str]] = {}
        """The classes that were added while labelling, each with any descriptions."""
        self.name = ""
        """That of its file."""
        self.n_calls = 0
        """How many questions a teacher has had, with those whose answer was empty or overruled."""
        self.n_unplaced = 0
        """How many documents have an answer in the file, and are not among these."""
        self._steps: dict[int, Sequence[Answer]] = {}
        self._last_step = 0
        self._current: dict[int, Answer] = {}
        self._lock = threading.Lock()
        self._file: FileIO | None = None
        self._documents = Documents()

    @classmethod
    @contextmanager
    def open(cls, path: FilePath, documents: Documents, *, partial: bool = False) -> Iterator[Self]:
        """The log of ``documents`` in the file ``path``, which is created or resumed.

        A change is on the disk before its call returns. One that cannot be written raises
        ``OSError``, and is not made. ``partial`` is as for ``AnswerFile.steps_for``.
        """
        name = os.fsdecode(path)
        for source in documents.origin.paths:
            check_apart(Path(name), source)
        if name == "-" or (os.path.exists(name) and not os.path.isfile(name)):
            raise InputError(f"{name} is not a file, so it cannot keep the answers; name a file")
        with FileIO(name, "a+") as file:
            _lock_file(file, name)
            file.seek(0)
            found = AnswerFile.from_bytes(data := file.readall(), name)
            log = cls()
            log._steps.update(found.steps_for(documents, partial=partial))
            log.classes, log._last_step = found.classes, found.last_step
            log.name, log._file, log._documents = name, file, documents
            log._replay()
            log.n_calls, log.n_unplaced = found.n_calls, len(found.ids) - len(log._current)
            if documents.labels is not None and not documents.multilabel:
                refuse_several(log._current.values(), name)
            if found.n_bytes < len(data):
                file.truncate(found.n_bytes)
            if not data[: found.n_bytes].endswith(b"\n"):
                log._append(b"\n" if found.n_bytes else HEADER)
            try:
                yield log
            finally:
                with log._lock:
                    file.close()

    def add(self, answers: Sequence[Answer]) -> None:
        """One step, which ``undo`` takes back as a whole."""
        if not (answers := tuple(answers)):
            return
        with self._lock:
            number = self._last_step + 1
            if self._file is not None:
                self._append(step_line(number, answers, self._documents))
            self._steps[number], self._last_step = answers, number
            keep_latest(self._current, answers)
            self.n_calls += sum(answer.source == TEACHER for answer in answers)

    def add_class(self, name: Label, descriptions: Sequence[str] = ()) -> None:
        with self._lock:
            self._append(class_line(name, descriptions))
            # A new dict, since another thread may be reading the old one.
            self.classes = self.classes | {name: list(descriptions)}

    def undo(self) -> Sequence[Answer]:
        """Take back a person's last step, and return it; it is empty if there is none."""
        with self._lock:
            steps = self._steps
            number = next((at for at in reversed(steps) if steps[at][0].source == GIVEN), None)
            if number is None:
                return ()
            self._append(undo_line(number))
            step = steps.pop(number)
            self._replay()
            return step

    def current(self) -> dict[int, Answer]:
        """A copy of each row's last answer, oldest first. A person's label beats a teacher's."""
        with self._lock:
            return self._current.copy()

    def _replay(self) -> None:
        self._current = {}
        for step in self._steps.values():
            keep_latest(self._current, step)

    def _append(self, line: bytes) -> None:
        """All of it or none, so that a full disk leaves no broken line before the next."""
        if (file := self._file) is None:
            return
        end = file.seek(0, os.SEEK_END)
        with naming_errors(self.name):
            try:
                while line:
                    line = line[file.write(line) :]
                sync(file)
            except BaseException:
                file.truncate(end)
                raise


def default_path(nodes: Sequence[str], kind: str = "answers") -> str:
    """Beside a single file or folder, and named after it; or else in the working folder."""
    if len(nodes) != 1 or is_glob(nodes[0]) or not os.path.exists(nodes[0]):
        return f"{kind}.jsonl"
    path = Path(nodes[0])
    if not (path.is_file() or path.is_dir()):
        return f"{kind}.jsonl"
    path = path.resolve() if path.name in ("", "..") else path
    return str(path.with_name(f"{path.stem if path.is_file() else path.name}.{kind}.jsonl"))


def _lock_file(file: FileIO, name: str) -> None:
    """The system drops the lock when the file is closed, or the process is killed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            file.seek(2**31 - 2)  # A lock there bars readers too, so it lies past any content.
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise InputError(
            f"another run is writing its answers to {name}; end that run, or name another file"
        ) from None
