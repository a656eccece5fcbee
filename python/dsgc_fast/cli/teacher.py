"""The options that name a teacher."""

import os
import runpy
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..errors import InputError
from .options import Decorator, Whole, gather, section

if TYPE_CHECKING:
    from ..labelling.asking import Teacher

_option = section("A teacher")


@dataclass(frozen=True, kw_only=True)
class TeacherOptions:
    teacher: str | None
    teacher_url: str | None
    teacher_key_env: str | None
    concurrency: int | None
    budget: int | None
    answers: str | None
    dry_run: bool
    agreement: float | None = None

    def load(self) -> "Teacher | None":
        """``None`` if no teacher is named."""
        given = [
            name for name, value in vars(self).items() if not (value is None or value is False)
        ]
        if self.teacher is None:
            _refuse(given, "needs --teacher")
            return None
        path, _, name = self.teacher.rpartition(":")
        if path.endswith(".py"):
            for_model = {"teacher_url", "teacher_key_env", "concurrency"}.intersection(given)
            _refuse(sorted(for_model), "applies to a model, and not to a function")
            return _load_function(path, name)
        if self.teacher.endswith(".py"):
            raise InputError(f"name the function too, as in --teacher {self.teacher}:FUNCTION")
        from ..labelling.endpoint import EndpointTeacher

        key = None if self.teacher_key_env is None else os.environ.get(self.teacher_key_env)
        if self.teacher_key_env is not None and not key:
            # It is not quoted, in case it is the key itself.
            raise InputError(
                "--teacher-key-env names no variable that is set; export the key, and give the "
                "variable's name"
            )
        at_once: dict[str, Any] = (
            {} if self.concurrency is None else {"concurrency": self.concurrency}
        )
        return EndpointTeacher(self.teacher, self.teacher_url, key=key, **at_once)


def _refuse(names: list[str], reason: str) -> None:
    if names:
        raise click.UsageError(f"--{names[0].replace('_', '-')} {reason}.")


def _load_function(path: str, name: str) -> "Teacher":
    """A failure in the user's code is reported as theirs, and not as a bug."""
    sys.path.insert(0, str(Path(path).resolve().parent))  # As for a script.
    found = _guarded(runpy.run_path, path)(path).get(name)
    if found is None:
        raise InputError(f"{path} has no function {name!r}; give --teacher FILE.py:FUNCTION")
    return _guarded(lambda texts: _listed(found(texts)), path, name) if callable(found) else found


def _listed(result: Any) -> Any:
    return list(result) if isinstance(result, Iterator) else result


def _guarded(function: Callable[[Any], Any], path: str, name: str = "") -> Callable[[Any], Any]:
    def call(argument: Any) -> Any:
        try:
            return function(argument)
        except Exception as error:
            raise InputError(
                f"the teacher in {path} failed with {error!r}; --debug shows where"
            ) from error

    call.__qualname__ = f"{path}:{name}"
    return call


def teacher_options(*, agreement: bool) -> Decorator:
    """Passed on as ``teaching``."""
    options = [
        _option(
            "--teacher",
            metavar="MODEL|FILE.py:FUNCTION",
            help="Ask a language model, or a function from texts to labels, about the rows that "
            "help the most.",
        ),
        _option(
            "--teacher-url",
            metavar="URL",
            help="The model's OpenAI-compatible endpoint, such as https://api.openai.com/v1. "
            "[default: $OPENAI_BASE_URL]",
        ),
        _option(
            "--teacher-key-env",
            metavar="NAME",
            help="The variable that holds its key. OPENAI_API_KEY goes only to its own host.",
        ),
        _option("--concurrency", type=Whole(1), help="Make N calls at once. [default: 8]"),
        _option(
            "--budget",
            type=Whole(0),
            help="Make at most N calls, with those of earlier runs. [default: 1000]",
        ),
        _option(
            "--answers",
            metavar="FILE",
            help="Where each answer is kept, to resume from. [default: a file beside NODES]",
        ),
        _option("--dry-run", is_flag=True, help="Show the prompt, the calls and the tokens."),
    ]
    if agreement:
        options.append(
            _option(
                "--agreement",
                metavar="X",
                type=float,
                help="Ask until this share of the labels, such as 0.95, would be the teacher's.",
            )
        )
    return gather("teaching", TeacherOptions, *options)
