"""Which elements of a page its attributes and its CSS hide."""

import re
from collections.abc import Mapping

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\w*+[.#][\w-]++")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_ZERO = re.compile(r"0[a-z%]*")
_PROPERTIES = re.compile(r"display|visibility|max-height", re.IGNORECASE)


class Styles:
    """A page's rules for single classes and ids. One that any rule shows again counts as visible.

    That keeps the open tab among hidden ones, and what appears only on wide screens.
    """

    def __init__(self) -> None:
        self._hidden: set[str] = set()
        self._shown: set[str] = set()

    def add(self, sheet: str) -> None:
        """Take the content of a ``style`` element."""
        depth = 0
        for rule in _COMMENT.sub("", sheet).replace("<!--", "").split("}"):
            *heads, declarations = rule.split("{")
            depth += len(heads)
            if heads and (hides := _hides(declarations)) is not None:
                for selector in map(str.strip, heads[-1].rpartition(";")[2].split(",")):
                    if not hides:
                        self._shown.update(_CLASS_OR_ID.findall(selector.rpartition(" ")[2]))
                    elif depth == 1 and _SIMPLE_SELECTOR.fullmatch(selector):  # Not in @media.
                        self._hidden.add(selector)
            depth = max(depth - 1, 0)

    def hide(self, tag: str, attributes: Mapping[str, str | None]) -> bool:
        """Whether an element is out of sight."""
        inline = _hides(attributes.get("style") or "")
        if inline or "hidden" in attributes:
            return True
        if inline is not None or not self._hidden:
            return False
        names = [f".{name}" for name in (attributes.get("class") or "").split()]
        names.append(f"#{attributes.get('id') or ''}")
        hidden = any(name in self._hidden or tag + name in self._hidden for name in names)
        return hidden and self._shown.isdisjoint(names)


def _hides(declarations: str) -> bool | None:
    """``None`` if they do not say. A font size of 0 does not: mail layouts set it on wrappers."""
    if not _PROPERTIES.search(declarations):
        return None
    pairs = (one.partition(":") for one in _COMMENT.sub("", declarations).lower().split(";"))
    style = {name.strip(): value.partition("!")[0].strip() for name, _, value in pairs}
    clipped = _ZERO.fullmatch(style.get("max-height", "")) and style.get("overflow") == "hidden"
    if clipped or style.get("display") == "none":
        return True
    if style.get("visibility") in ("hidden", "collapse"):
        return True
    return False if style.keys() & {"display", "visibility", "max-height"} else None
