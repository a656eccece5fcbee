"""Moved to ``groups``."""

from .groups import HashedColumn, Memberships

__all__ = ["HashedColumn", "Memberships"]
