"""Moved to ``labels``."""

from .labels import Descriptions, class_texts, plain_name, read_classes

__all__ = ["Descriptions", "class_texts", "plain_name", "read_classes"]
