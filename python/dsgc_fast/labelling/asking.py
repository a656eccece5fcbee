"""``Asker``: putting questions to a teacher, within a budget, and keeping each answer."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Self, TypeAlias

from ..errors import InputError, InputTypeError
from ..progress import Progress, count, warn
from ..tables.review_columns import TEACHER
from ..validation.documents import as_list
from ..validation.options import check_int
from .answers import Answer, AnswerLog, Question
from .endpoint import Connection, EndpointTeacher
from .task import Reply, Task

Teacher: TypeAlias = Callable[[list[Any]], Iterable[Any]] | EndpointTeacher
"""A function takes texts, and returns a label for each, or ``None``."""

BUDGET = 1000
# A function gets this many texts at most, which is all that a failure of it can lose.
BATCH = 32
# So many faults in a row end the run: before the teacher's first label, and after it.
FIRST_FAULTS, LATER_FAULTS = 3, 20
# A rule of thumb for English, by which a dry run counts.
BYTES_PER_TOKEN = 4

_log = logging.getLogger(__name__)


class Asker:
    """A context manager, and an ``Ask`` for ``run_teacher``. ``str()`` says what the calls gave."""

    def __init__(
        self,
        teacher: Teacher,
        task: Task,
        texts: Sequence[Any],
        log: AnswerLog,
        budget: int,
        progress: bool | None = None,
    ) -> None:
        self._teacher, self._task, self._texts, self._log = teacher, task, texts, log
        self._budget, self._bar, self._n_earlier = budget, Progress(progress), log.n_calls
        self._connection: Connection | None = None
        self._lock = threading.Lock()
        self._faults = Counter[str]()
        self._n_labels = self._n_tokens = self._streak = 0
        self._rejected: list[Answer] = []

    def __enter__(self) -> Self:
        if isinstance(teacher := self._teacher, EndpointTeacher):
            self._connection = teacher.connect(self._task)
            if self.n_left:
                _log.info(_destination(teacher, self.n_left))
        earlier = f" It has {self._n_earlier:,} already." * bool(self._n_earlier)
        _log.info(f"Each answer is kept in {self._log.name}, to resume from.{earlier}")
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        if self._connection is not None:
            self._connection.close()
        if self._faults:
            kinds = ", ".join(f"{n:,} {fault}" for fault, n in self._faults.most_common())
            warn(f"some calls gave no label ({kinds}); the model labels those rows")

    def __str__(self) -> str:
        tokens = f", which took {count(self._n_tokens, 'token')}" * bool(self._n_tokens)
        earlier = f"; earlier runs made {self._n_earlier:,}" * bool(self._n_earlier)
        calls = count(self._log.n_calls - self._n_earlier, "call")
        return f"This run made {calls}{tokens}{earlier}."

    @property
    def n_left(self) -> int:
        return max(self._budget - self._log.n_calls, 0)

    def __call__(self, questions: Sequence[Question]) -> None:
        """Each question that the budget covers gets an answer in the log, or there is an error."""
        questions = list(questions[: self.n_left])
        try:
            if self._connection is not None:
                self._ask_endpoint(self._connection, questions)
            else:
                for start in range(0, len(questions), BATCH):
                    self._ask_function(questions[start : start + BATCH])
        finally:
            self._bar.close()

    def _ask_function(self, questions: Sequence[Question]) -> None:
        assert callable(self._teacher)
        result = self._teacher([self._texts[question.row] for question in questions])
        is_list = isinstance(result, Iterable) and not isinstance(result, str | Mapping | set)
        values = as_list(result) if is_list else []
        if len(values) != len(questions):
            raise InputError(
                f"the teacher must return a label for each of the {len(questions):,} texts that it "
                f"is given, or None; it returned {values or result!r:.80}"
            )
        self._keep(questions, list(map(self._task.read_value, values)))

    def _ask_endpoint(self, connection: Connection, questions: list[Question]) -> None:
        assert isinstance(self._teacher, EndpointTeacher)
        stop = threading.Event()

        def ask(question: Question) -> None:
            try:
                if (reply := connection.ask(self._texts[question.row], stop)) is not None:
                    self._keep([question], [reply], is_last=question is questions[-1])
            except BaseException:
                stop.set()
                raise

        calls: list[Future[None]] = []
        with ThreadPoolExecutor(self._teacher.concurrency) as pool:
            try:
                for question in questions:
                    calls.append(pool.submit(ask, question))
                    if not self._n_labels:  # One at a time, until the teacher shows that it works.
                        _wait(calls[-1:])
                _wait(calls)
            except BaseException:
                # The calls under way are paid for. A wrapper, such as `timeout`, signals twice.
                while not all(call.done() for call in calls):
                    with suppress(KeyboardInterrupt, SystemExit):
                        stop.set()
                        _log.info("Stopping once the calls that are under way have answered.")
                        _wait(calls)
                raise
        for call in calls:
            call.result()

    def _keep(
        self, questions: Sequence[Question], replies: Sequence[Reply], *, is_last: bool = False
    ) -> None:
        """A rejection may be the whole setup's fault, so it counts only once a label follows."""
        with self._lock:
            answers: list[Answer] = []
            for question, reply in zip(questions, replies, strict=True):
                answer = Answer(question, reply.labels, TEACHER)
                (self._rejected if reply.rejected and not self._n_labels else answers).append(
                    answer
                )
                self._n_labels += bool(reply.labels)
                self._n_tokens += reply.n_tokens
                self._streak = 0 if reply.labels else self._streak + bool(reply.fault)
                if reply.fault:
                    self._faults[reply.fault], last = self._faults[reply.fault] + 1, reply
            if self._n_labels:
                answers, self._rejected = [*self._rejected, *answers], []
            self._log.add(answers)
            self._bar("Asking the teacher", self._log.n_calls, self._budget)
            is_stuck = self._streak >= (LATER_FAULTS if self._n_labels else FIRST_FAULTS)
            if any(reply.fault for reply in replies) and (is_stuck or (is_last and self._rejected)):
                self._faults.clear()
                raise InputError(
                    f"the teacher's last {count(self._streak, 'call')} gave no label (the last: "
                    f"{', '.join(filter(None, [last.fault, last.detail]))}); check the teacher and "
                    "the classes, and run again"
                )


def _wait(calls: Sequence[Future[None]]) -> None:
    while wait(calls, 0.2).not_done:  # On Windows, an endless wait hears no Ctrl-C.
        pass


def check_budget(budget: int | None) -> int:
    return BUDGET if budget is None else check_int("budget", budget, minimum=0)


def check_teacher(teacher: object, task: Task, texts: Sequence[Any] | None) -> Sequence[Any]:
    """Refuse what cannot be asked, before any work. Returns ``texts``."""
    if not (callable(teacher) or isinstance(teacher, EndpointTeacher)):
        raise InputTypeError(
            "teacher must be a function from texts to labels, or an EndpointTeacher; got a "
            f"{type(teacher).__name__}"
        )
    if texts is None:
        raise InputError("a teacher reads texts, and a matrix has none; give the texts too")
    if isinstance(teacher, EndpointTeacher) and len(task.classes) < 2:
        raise InputError("a language model must be told the classes; give --classes, or classes=")
    return texts


def name_of_teacher(teacher: Teacher) -> str:
    if isinstance(teacher, EndpointTeacher):
        return str(teacher)
    return str(getattr(teacher, "__qualname__", type(teacher).__qualname__))


def preview(teacher: Teacher, task: Task, texts: Sequence[Any], budget: int, n_earlier: int) -> str:
    """What a run would send, if ``texts`` are those that it might ask about."""
    n_calls = min(max(budget - n_earlier, 0), len(texts))
    earlier = f"Earlier runs made {count(n_earlier, 'call')} of the budget of {budget:,}."
    lines = [earlier] * bool(n_earlier)
    if not isinstance(teacher, EndpointTeacher):
        lines.append(
            f"The function {name_of_teacher(teacher)} would get up to {count(n_calls, 'text')}."
        )
    elif not n_calls:
        lines.append(f"No call would go to {teacher}.")
    else:
        prompts = [teacher.messages(task, text) for text in texts[:: 1 + len(texts) // 1000]]
        n_bytes = sum(len(part["content"].encode()) for prompt in prompts for part in prompt)
        each = round(n_bytes / len(prompts) / BYTES_PER_TOKEN)
        lines += [
            *(f"[{part['role']}]\n{part['content']}\n" for part in prompts[0]),
            _destination(teacher, n_calls),
            f"That is about {each * n_calls:,} tokens of prompts ({each:,} a call, at "
            f"{BYTES_PER_TOKEN} bytes a token), and a short answer to each, besides any reasoning.",
        ]
    return "\n".join([*lines, "This was a dry run: the teacher was not asked."])


def _destination(teacher: EndpointTeacher, n_calls: int) -> str:
    return (
        f"Up to {count(n_calls, 'call')} will go to {teacher}, each with the classes and the first "
        f"{teacher.max_characters:,} characters of a document."
    )
