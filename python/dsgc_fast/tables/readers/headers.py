"""Telling a table's header from a title above it, and from further headers below it."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from ...progress import warn
from .base import MAX_COLUMNS, ReadOptions, Row, name_key

MAX_TITLE_ROWS = 30

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
# A survey's column, what its row of questions holds there, and the tool that exports so.
_QUESTION_ROWS = (
    ("ResponseId", "response id", "Qualtrics"),
    ("StartDate", "start date", "Qualtrics"),
    ("V1", "responseid", "Qualtrics"),
    *((name, "", "SurveyMonkey") for name in ("Respondent ID", "RespondentID", "respondent_id")),
)


def n_expected(row: Sequence[str], expected: Collection[str]) -> int:
    """How many of the ``expected`` names a row holds."""
    keys = {name_key(cell) for cell in row[:MAX_COLUMNS] if len(cell) < 256} - {""}
    return len(keys & _keys(tuple(expected)))


@lru_cache(maxsize=1)
def _keys(names: tuple[str, ...]) -> set[str]:
    return set(map(name_key, names))


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The position of the row that holds an expected name and is fuller than all above it.

    Among several, the one with the most such names wins, so ``Description,March`` above the
    table is taken for a title. Failing any, a row of expected names alone need not be fuller,
    except among edges, which need no header and may join the words "from" and "to".
    """
    best, most, fullest, expected = None, 0, 0, options.expected
    for position, row in enumerate(rows):
        filled = [cell for cell in row[:MAX_COLUMNS] if cell.strip()]
        # pandas and R leave the first column nameless, and a row below is no fuller for that.
        size = len(filled) + (len(filled) > 1 and not row[0].strip() and bool(row[1].strip()))
        if size > fullest or (best is None and size > 1 and not options.comments):
            found = n_expected(filled, expected)
            if found > most and (size > fullest or found == size):
                best, most = position, found
        fullest = max(fullest, size)
    return best


def without_headers(header: Sequence[str], rows: Iterator[Row], name: str) -> Iterator[Row]:
    """Skip a survey's further header rows, and the header's repeats where files were joined.

    Each row must be as wide as ``header``.
    """
    head = list(islice(rows, 2))
    n_extra = skip_survey_headers(header, [row for _, row in head], name)
    is_repeat, repeats = repeat_test(header), []
    for row in chain(head[n_extra:], rows):
        if is_repeat(row[1]):
            repeats.append(row[0])
        else:
            yield row
    if repeats:
        warn_of_repeats(name, len(repeats), repeats[0])


def skip_survey_headers(header: Sequence[str], head: Sequence[Sequence[str]], name: str) -> int:
    """How many of the first two rows, ``head``, are further headers. It warns of them."""
    n_extra, tool = _survey_headers(header, head)
    if n_extra:
        warn(
            f"{name}: skipped the {'row' if n_extra == 1 else 'two rows'} under the header, "
            f"where {tool} describes the questions"
        )
    return n_extra


def repeat_test(header: Sequence[str]) -> Callable[[Sequence[str]], bool]:
    """What says whether a row is the header again. With one name, that could as well be a text."""
    names = _bare(header)
    last = max((at for at, cell in enumerate(names) if cell), default=0)
    return lambda row: (
        last > 0 and row[last].strip() == names[last] and _bare(row)[: len(names)] == names
    )


def warn_of_repeats(name: str, n_repeats: int, first: int) -> None:
    warn(f"{name}: skipped the rows that repeat the header: {n_repeats:,}, the first at {first}")


def _bare(row: Sequence[str]) -> list[str]:
    """A byte-order mark stays in the middle of joined files, and keeps a quote from opening."""
    return [cell.strip().strip('\ufeff"') for cell in row]


def _survey_headers(header: Sequence[str], head: Sequence[Sequence[str]]) -> tuple[int, str]:
    for at, row in enumerate(head):
        if any(map(_IMPORT_ID.match, row)):
            return at + 1, "Qualtrics"
    # In any language, the row of questions is the one whose id does not start as a response's.
    for at in (at for at, name in enumerate(header) if name.lower() == "responseid"):
        if [row[at].strip().startswith(("R_", "FS_")) for row in head] == [False, True]:
            return 1, "Qualtrics"
    first = dict(zip(header, head[0], strict=False)) if head else {}
    for column, description, tool in _QUESTION_ROWS:
        if column in first and name_key(first[column]) == description:
            return 1, tool
    return 0, ""
