"""Goes once its last importers use ``job.py``."""

from functools import partial
from types import SimpleNamespace

from ..job import Job, start_job

__all__ = ["Job", "Resources"]


def Resources(*arguments: object, **options: object) -> SimpleNamespace:
    return SimpleNamespace(job=partial(start_job, *arguments, **options))
