"""Each cluster's share of the documents, by a category or by date."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from email.utils import parsedate
from typing import NamedTuple

import numpy as np

MAX_VALUES = 36
BLANK, OTHER = "(blank)", "(other)"
# The share of the filled cells that must be dates, for the rest to be taken as slips.
MOSTLY = 0.9

# The lookaheads leave out versions, such as 2019.1 and 1.2.10.
_YEAR_FIRST = re.compile(r"(?!\d+\.\d+$)(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?)(?!\d)|$)")
_YEAR_LAST = re.compile(
    r"(?!(?:\d\.\d+|\d+\.\d)\.\d\d(?!\d))(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d.])"
)
_PERIODS: tuple[Callable[[date], str], ...] = (
    date.isoformat,
    lambda day: f"week of {day - timedelta(day.weekday())}",
    lambda day: f"{day.year}-{day.month:02}",
    lambda day: f"{day.year} Q{(day.month + 2) // 3}",
    lambda day: f"{day.year}",
)


class Shares(NamedTuple):
    values: list[str]
    """Periods and numbers are in order, and other categories run from the commonest."""
    counts: np.ndarray
    """Clusters × values."""

    @property
    def shares(self) -> np.ndarray:
        """Each cluster's share of the documents that have the value."""
        return self.counts / self.counts.sum(axis=0)


def shares_by(column: Sequence[object], labels: np.ndarray, k: int) -> Shares:
    """Dates fall into the shortest periods of which there are at most ``MAX_VALUES``."""
    cells = ["" if cell is None or cell != cell else str(cell).strip() for cell in column]
    sizes = Counter(filter(None, cells))
    group = _periods(sizes) or _categories(sizes)
    found = [group.get(cell, OTHER if cell else BLANK) for cell in cells]
    values = [*dict.fromkeys([*group.values(), *sorted({OTHER, BLANK}.intersection(found))])]
    places = dict(zip(values, range(len(values)), strict=True))
    codes = np.array([places[value] for value in found])
    counts = np.bincount(labels * len(values) + codes, minlength=k * len(values))
    return Shares(values, counts.reshape(k, -1))


def _categories(sizes: Counter[str]) -> dict[str, str]:
    values = [value for value, _ in sizes.most_common(MAX_VALUES)]
    if all(re.fullmatch(r"-?\d+(\.\d+)?", value) for value in values):
        values.sort(key=float)
    return {value: value for value in values}


def _periods(cells: Counter[str]) -> dict[str, str]:
    """Each cell's period, earliest first; nothing if the cells are not dates."""
    day_first, month_first = ({c: d for c in cells if (d := _date(c, at))} for at in (0, 1))
    days = max(day_first, month_first, key=len)
    if not days or sum(map(cells.__getitem__, days)) < MOSTLY * cells.total():
        return {}
    if len(day_first) == len(month_first) and day_first != month_first:
        example = next(cell for cell in days if day_first[cell] != month_first.get(cell))
        warnings.warn(
            f"cannot tell the day from the month in {example!r}, so the dates count as "
            "categories; write them as year-month-day",
            stacklevel=3,
        )
        return {}
    if all(_YEAR_FIRST.fullmatch(cell) and len(cell) < 8 for cell in days):
        periods = _PERIODS[2:]
    else:
        periods = _PERIODS
    distinct = set(days.values())
    period = next((p for p in periods if len(set(map(p, distinct))) <= MAX_VALUES), periods[-1])
    return {cell: period(day) for cell, day in sorted(days.items(), key=lambda item: item[1])}


def _date(cell: str, day_at: int) -> date | None:
    """``day_at`` is the place of the day in 01/02/2024. With dots, it is always first."""
    if match := _YEAR_FIRST.match(cell):
        parts = int(match[1]), int(match[2]), int(match[3] or 1)
    elif match := _YEAR_LAST.match(cell):
        pair, year = (int(match[1]), int(match[3])), int(match[4])
        day_at *= match[2] != "."
        parts = year if year > 99 else 1969 + (year - 69) % 100, pair[1 - day_at], pair[day_at]
    elif ":" in cell and (mail := parsedate(cell)):
        parts = mail[:3]
    else:
        return None
    try:
        return date(*parts)
    except (ValueError, OverflowError):
        return None
