"""Moved to ``tables.graph``."""

from ..tables.graph import by_rows as by_rows
