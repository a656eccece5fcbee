"""Moved to ``documents``."""

from .documents import check_answer_order as check_answer_order
from .documents import check_same_order as check_same_order
