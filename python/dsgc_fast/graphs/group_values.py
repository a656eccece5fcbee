"""Moved to ``tables.group_values``."""

from ..tables.group_values import Memberships as Memberships
