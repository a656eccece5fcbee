"""Moved to ``review_columns``."""

from .review_columns import TEXT_CHECK as TEXT_CHECK
