"""``teach``: fit a classifier on a teacher's answers about the documents that help the most."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from ..classify.model import ClassifierOptions, Model
from ..errors import InputError, InputTypeError
from ..io.streams import FilePath
from ..progress import warn
from ..tables.answer_file import HEADER, open_answer_file
from ..tables.documents import Data, Documents, Graph, Label, Labels
from ..tables.ids import Id
from .agreement import check_agreement
from .answers import Answer, AnswerLog
from .asking import BUDGET, Asker, Teacher, check_budget, check_teacher, preview
from .loop import Loop
from .task import Task
from .teaching import run_teacher

if TYPE_CHECKING:
    from ..classifier import DSGCClassifier

Classifier = TypeVar("Classifier", bound="DSGCClassifier")


def teach(
    model: Classifier,
    X: Data,
    teacher: Teacher,
    *,
    budget: int = BUDGET,
    y: Labels | None = None,
    adjacency: Graph = None,
    ids: Iterable[Id] | None = None,
    answers: FilePath | None = None,
    agreement: float | None = None,
) -> Classifier:
    """Fit ``model`` by asking ``teacher`` about the documents that help the most, and return it.

    Parameters
    ----------
    X, y, adjacency, ids
        As for ``fit``. A label in ``y`` is a person's, and its document is not asked about.
    teacher
        An :class:`EndpointTeacher`, or a function from a list of texts to a label for each, or
        ``None``. With ``multilabel``, a label may be a list. If ``model`` has ``classes``, any
        other label counts as no answer.
    budget
        The most documents to ask about, with those that ``answers`` has already.
    answers
        The file that keeps each answer as it comes, and that a later call resumes from. Without
        one, a call that fails or is interrupted leaves them in a file that its exception names.
    agreement
        The share of the labels, such as 0.95, that must be what the teacher would say. The rows
        that the model is too unsure of go to the teacher, as far as the budget allows.

    Examples
    --------
    >>> from dsgc_fast import DSGCClassifier
    >>> texts = ["refund my bill", "reset my password", "a wrong bill", "my password expired"]
    >>> def teacher(texts):
    ...     return ["billing" if "bill" in text else "login" for text in texts]
    >>> teach(DSGCClassifier(), texts, teacher, budget=3).transduction_.tolist()
    ['billing', 'login', 'billing', 'login']
    """
    if isinstance(model, type) or not hasattr(model, "from_model") or not hasattr(model, "audit"):
        raise InputTypeError(f"model must be a DSGCClassifier; got {model!r:.80}")
    options = model.options()
    documents = options.read(X, y, adjacency, ids=ids, min_classes=0)
    with _kept_on_failure(answers) as path:
        model.model_ = teach_model(documents, options, teacher, budget, path, agreement)
    return model


def teach_model(
    documents: Documents,
    options: ClassifierOptions,
    teacher: Teacher,
    budget: int | None,
    answers: FilePath,
    agreement: float | None = None,
) -> Model:
    """The model's summary ends with the report. ``documents`` may be a sample of a table."""
    budget = check_budget(budget)
    if agreement is not None:
        check_agreement(documents, agreement, budget)
    texts = check_teacher(teacher, task := _task(documents, options), documents.texts)
    with AnswerLog.open(answers, documents, partial=documents.n_left_out > 0) as log:
        if documents.n_left_out and log.n_unplaced:
            warn(
                f"{log.n_unplaced:,} of the answers in {os.fspath(answers)} are about rows outside "
                "the sample; to use them, give that file as --labels too"
            )
        task = _with_added_classes(task, log.classes, log.current().values())
        _refuse_other_classes(log, task)
        with Asker(teacher, task, texts, log, budget, options.progress) as ask:
            model, report = run_teacher(Loop(documents, options, log), ask, budget, agreement)
    remarks = model.summary.remarks.before(f"{report} {ask}")
    return replace(model, summary=replace(model.summary, remarks=remarks))


def preview_teaching(
    documents: Documents,
    options: ClassifierOptions,
    teacher: Teacher,
    budget: int | None,
    answers: str,
) -> str:
    """What ``teach_model`` would send. It writes nothing."""
    texts = check_teacher(teacher, task := _task(documents, options), documents.texts)
    done, n_calls = documents.labelled, 0
    if (file := open_answer_file(answers)) is not None:
        latest = file.latest(documents, partial=documents.n_left_out > 0)
        done[list(latest)] = True
        task, n_calls = _with_added_classes(task, file.classes, latest.values()), file.n_calls
    rows = (~done).nonzero()[0].tolist()
    return preview(teacher, task, [texts[row] for row in rows], check_budget(budget), n_calls)


def _with_added_classes(
    task: Task, added: Mapping[Label, list[str]], answers: Iterable[Answer]
) -> Task:
    """Those from the page that an answer has. The model lacks the others, which may be slips."""
    used = {label for answer in answers for label in answer.labels}
    classes = {name: about for name, about in added.items() if name in used}
    return replace(task, classes=classes | dict(task.classes))


def _refuse_other_classes(log: AnswerLog, task: Task) -> None:
    """A class that was renamed or dropped since an earlier run must not come back."""
    used = {label for answer in log.current().values() for label in answer.labels}
    if not task.is_open and (others := used - task.classes.keys()):
        raise InputError(
            f"{log.name} has answers with {min(others, key=str)!r}, which is none of the classes; "
            "list that class again, or name another file of answers to start afresh"
        )


def _task(documents: Documents, options: ClassifierOptions) -> Task:
    used = [] if documents.labels is None else documents.labels.classes.tolist()
    return Task(
        documents.classes or {label: [] for label in used},
        documents.multilabel,
        is_open=documents.classes is None,
        unlabelled=None if options.unlabelled in used else options.unlabelled,
    )


@contextmanager
def _kept_on_failure(answers: FilePath | None) -> Iterator[FilePath]:
    """``answers``, or else a temporary file that outlives a failure, since they were paid for."""
    if answers is not None:
        yield answers
        return
    handle, path = tempfile.mkstemp(".answers.jsonl", "dsgc-fast-")
    os.close(handle)
    try:
        yield path
    except BaseException as error:
        if os.path.getsize(path) > len(HEADER):
            error.add_note(f"The teacher's answers are kept. To go on, pass answers={path!r}.")
        else:
            os.remove(path)
        raise
    os.remove(path)
