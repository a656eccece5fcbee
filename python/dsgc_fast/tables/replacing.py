from .targets import replace, unless_changed

__all__ = ["Snapshot", "replace"]


class Snapshot:
    def __init__(self, path: str) -> None:
        block = unless_changed(path)
        self.unchanged = lambda: block
