from .streams import atomic_write, naming_errors, partial_name, replacing_with

__all__ = ["atomic_write", "naming_errors", "partial_name", "replacing_with"]
