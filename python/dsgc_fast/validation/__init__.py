"""Checks and conversions of what callers pass in."""
