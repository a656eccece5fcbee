"""The text that a reader of an HTML page sees."""

import codecs
import re
from collections.abc import Mapping

from ...errors import InputError

UNSEEN = frozenset(["script", "style", "template", "noscript", "iframe", "noframes", "datalist"])
VOID = frozenset(
    "area base br col embed hr img input link meta source track wbr".split()  # noqa: SIM905
)
# These can stand inside a word. Any other tag ends one.
INLINE = frozenset(
    "a abbr b bdi bdo big cite code del em font i ins kbd mark q s samp small span strike strong "  # noqa: SIM905
    "sub sup tt u var wbr".split()
)
# For each end tag, the parser may search all the open elements. This bounds depth × end tags.
_MAX_SEARCH_STEPS = 2**29
_BLOCK_END = "\0"  # The parser gives no NUL as text.
# These end a word in a browser even with no start tag, and the parser then drops them.
_LONE_END_TAG = re.compile(r"</(?:br|p)>", re.IGNORECASE)
_CHARSET = re.compile(
    rb"""<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE
)
# Names that Python does not know.
_ALIASES = {"iso-8859-8-i": "iso-8859-8", "windows-874": "cp874", "windows-31j": "cp932"}
# Mail and pages name these, and use the larger set that browsers read them as.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
}
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\w*+[.#][\w-]++")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_ZERO = re.compile(r"0[a-z%]*")
_PROPERTIES = re.compile(r"display|visibility|max-height", re.IGNORECASE)


def html_text(page: str, name: str) -> str:
    """The title and the visible text, with a line for each block, and entities decoded."""
    from lxml import etree

    target = _VisibleText(name, max_depth=_MAX_SEARCH_STEPS // (1 + page.count("</")))
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    return etree.fromstring(_LONE_END_TAG.sub(r" \g<0>", page).encode(errors="replace"), parser)


def declared_encoding(page: bytes) -> str | None:
    """The encoding that a page's byte-order mark, ``meta`` tag or XML declaration names."""
    if page.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    codec = codec_for(found[1].decode()) if (found := _CHARSET.search(page, 0, 2**14)) else None
    # A tag that could be read as ASCII is not in UTF-16.
    return None if codec and codec.startswith("utf-16") else codec


def codec_for(charset: str | None) -> str | None:
    """Python's codec for a charset of the web. ASCII, the default of most programs, is none."""
    name = (charset or "ascii").lower().removeprefix("x-")
    try:
        codec = codecs.lookup(_ALIASES.get(name, name)).name
        b"text".decode(codec, "replace")
    except (LookupError, ValueError):
        return None
    return None if codec == "ascii" else _SUPERSETS.get(codec, codec)


class _VisibleText:
    """A target for lxml's parser, which ends every element that it starts. No tree is built."""

    def __init__(self, name: str, max_depth: int) -> None:
        self._name, self._max_depth = name, max_depth
        self._pieces: list[str] = []
        self.data = self._pieces.append  # A hidden element's pieces are taken out at its end.
        self._styles = _Styles()
        self._depth = 0
        self._hidden_depth = 0  # That of the outermost hidden element, or 0 outside one.
        self._hidden_start = 0  # How many pieces come before it.
        self._is_sheet = False  # Whether it holds CSS for the screen.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > self._max_depth:
            raise InputError(
                f"{self._name}: its HTML is nested past the limit of {self._max_depth:,} levels "
                "for a page of its size; save it as plain text"
            )
        if self._hidden_depth:
            return
        # A page that hides its whole body shows it by a script, once it has loaded.
        can_hide = attributes and tag not in VOID and tag not in ("html", "body")
        if tag in UNSEEN or (can_hide and self._styles.hide(tag, attributes)):
            self._hidden_depth, self._hidden_start = self._depth, len(self._pieces)
            self._is_sheet = tag == "style" and attributes.get("media") in (None, "all", "screen")
        elif tag not in INLINE:
            self._pieces.append(_BLOCK_END)

    def end(self, tag: str) -> None:
        if self._hidden_depth == self._depth:
            self._hidden_depth = 0
            if self._is_sheet:
                self._styles.add("".join(self._pieces[self._hidden_start :]))
            del self._pieces[self._hidden_start :]
        elif not self._hidden_depth and tag not in INLINE:
            self._pieces.append(_BLOCK_END)
        self._depth -= 1

    def close(self) -> str:
        blocks = "".join(self._pieces).split(_BLOCK_END)
        return "\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


class _Styles:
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

    def hide(self, tag: str, attributes: Mapping[str, str]) -> bool:
        """Whether an element is out of sight."""
        inline = _hides(attributes.get("style", ""))
        if inline or "hidden" in attributes:
            return True
        if inline is not None or not self._hidden:
            return False
        names = [f".{name}" for name in attributes.get("class", "").split()]
        names.append(f"#{attributes.get('id', '')}")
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
