"""Moved to ``tables.ids``."""

from ..tables.ids import Id as Id
from ..tables.ids import Ids as _Ids
from ..tables.ids import as_texts as as_texts

Ids = _Ids.from_column
