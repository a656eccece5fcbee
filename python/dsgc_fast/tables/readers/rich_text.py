"""The text that a reader sees of an HTML page, or of a cell that may be HTML.

A cell may only speak of tags, as ``a <div> tag`` does. It is HTML if it uses a tag as an editor
would. Even then, whatever is no tag of HTML stays as it is written, such as ``List<String>``,
``<jo@example.org>`` and Markdown's code.
"""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from ..._native.text import may_be_markup
from ...errors import InputError

_UNSEEN = frozenset(["script", "style", "template", "noscript", "iframe", "noframes", "datalist"])
_VOID = frozenset(
    "area base br col embed hr img input link meta source track wbr".split()  # noqa: SIM905
)
# These can stand inside a word. Any other tag ends one.
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code del em font i ins kbd mark q s samp small span strike strong "  # noqa: SIM905
    "sub sup tt u var wbr".split()
)
# For each end tag, the parser may search all the open elements. This bounds depth × end tags.
_MAX_SEARCH_STEPS = 2**29
_BLOCK_END = "\0"  # The parser gives no NUL as text.
# These end a word in a browser even with no start tag, and the parser then drops them.
_LONE_END_TAG = re.compile(r"</(?:br|p)>", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_SIMPLE_SELECTOR = re.compile(r"\w*+[.#][\w-]++")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")
_ZERO = re.compile(r"0[a-z%]*")
_PROPERTIES = re.compile(r"display|visibility|max-height", re.IGNORECASE)

_BLOCKS = frozenset(
    "address article aside blockquote body button caption center colgroup details div dl "  # noqa: SIM905
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header html label legend main "
    "nav ol picture pre section select summary svg table tbody tfoot thead time ul video".split()
)
_ENDING_P = (
    "address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 h3 h4 "
    "h5 h6 header hr li main nav ol p pre section table td th tr ul"
)
# For each element that needs no end tag: the start tags that end it, unless they stand inside one
# of the second list. lxml knows only some of these rules of browsers.
_OPTIONAL_END = {
    tag: (frozenset(ending.split()), _UNSEEN.union(nesting.split()))
    for tags, ending, nesting in (
        ("p", _ENDING_P, "button object"),
        ("li", "li", "ul ol menu"),
        ("dd dt", "dd dt", "dl"),
        ("td th", "td th tr", "table"),
        ("tr", "tr", "table"),
        ("option", "option optgroup", ""),
    )
    for tag in tags.split()
}
# These take all that follows them, up to their end tag.
_SWALLOWING = _UNSEEN | {"textarea", "title"}
_ELEMENTS = _BLOCKS | _INLINE | _VOID | _SWALLOWING | set(_OPTIONAL_END)
_BREAKS = ("br", "hr", "img", "p", "li", "div")

# No branch but a comment's reads past the next "<", so the search takes linear time.
_MARKUP = (
    r"<(?P<end>/?)(?P<name>[A-Za-z][A-Za-z0-9]*+(?P<custom>[:-][A-Za-z][\w-]*+)?)"
    r"""(?P<attributes>\s(?:[^<>"]|"[^<"]*+")*+|/)?>"""
    r"|<!--.*?(?:-->|\Z)|<(?i:!doctype|!\[if|!\[endif|\?xml)[^<>]*+>"
)
_IN_PAGE = re.compile(_MARKUP, re.DOTALL)
_IN_MARKDOWN = re.compile(rf"```.*?(?:```|\Z)|`(?<!\w`)[^`\n]++`|{_MARKUP}", re.DOTALL)
_NAME = r"(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_BARE_AMPERSAND = re.compile(rf"&(?!{_NAME}|nbsp)")
_ENTITY_IN_USE = re.compile(rf"&(?:(?<=\w&){_NAME}|{_NAME}[\w&]|(?:amp|lt|gt); )")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")


def visible_text(text: str) -> str:
    """``text`` without its markup, its hidden elements and its entities, if it has any in use."""
    if not may_be_markup(text):
        return text
    if "<" not in text:
        if not _ENTITY_IN_USE.search(text) or _BARE_AMPERSAND.search(text):
            return text
        text = html.unescape(text)  # Some exports escape their HTML once more.
        if "<" not in text or not may_be_markup(text):
            return text
    is_page = text.lstrip().startswith("<") and text.rstrip().endswith(">")
    found = list((_IN_PAGE if is_page else _IN_MARKDOWN).finditer(text))
    pairs = _pairs([tag for tag in found if _is_html(tag)])
    paired = {tag.start() for pair in pairs for tag in pair}
    lone = [tag for tag in found if _is_html(tag) and tag.start() not in paired]
    if not (any(_encloses(*pair) for pair in pairs) or _has_breaks(lone)):
        return text
    pieces: list[str] = []
    done = 0
    for at, match in enumerate(found):
        if match[0].startswith("<!--"):  # In Markdown, people type their answers into comments.
            is_markup = match[0].endswith("-->") and (is_page or _is_beside_tag(found, at))
        else:
            is_markup = match.start() in paired or _is_markup_alone(match)
        if is_markup:
            pieces += _escaped(text[done : match.start()]), match[0]
            done = match.end()
    return html_text("".join([*pieces, _escaped(text[done:])]), "a text")


def visible_texts(documents: Iterable[Any]) -> Iterator[Any]:
    """Each string's visible text. Token lists, paths and missing texts pass as they are."""
    return (
        visible_text(one) if isinstance(one, str) and ("<" in one or "&" in one) else one
        for one in documents
    )


class VisibleTexts(Sequence[Any]):
    """The same for a sequence, of which only the rows that are asked for are converted."""

    def __init__(self, documents: Sequence[Any]) -> None:
        self._documents = documents

    def __len__(self) -> int:
        return len(self._documents)

    def __iter__(self) -> Iterator[Any]:
        return visible_texts(self._documents)

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            return VisibleTexts(self._documents[rows])
        return next(visible_texts([self._documents[rows]]))


def _is_html(match: re.Match[str]) -> bool:
    """``<Button>`` is a type or a component. ``<o:p>`` is an element of Word's."""
    name = match["name"] or ""
    return (name.islower() or name.isupper()) and bool(match["custom"] or name.lower() in _ELEMENTS)


def _pairs(tags: Iterable[re.Match[str]]) -> list[tuple[re.Match[str], re.Match[str]]]:
    """Each start tag that has an end tag, with that."""
    pairs = []
    started: dict[str, list[re.Match[str]]] = {}
    for tag in tags:
        same = started.setdefault(tag["name"].lower(), [])
        if not tag["end"]:
            same.append(tag)
        elif same:
            pairs.append((same.pop(), tag))
    return pairs


def _encloses(start: re.Match[str], end: re.Match[str]) -> bool:
    """Whether an element marks up its content, unlike those of "between <b> and </b>"."""
    text, name = start.string, start["name"].lower()
    if name in _SWALLOWING or (
        start.end() == end.start() and len(text) > end.end() - start.start()
    ):
        return False
    before = text[start.start() - 1 : start.start()]
    if before not in (" ", '"', "'", "(") or text.endswith("  ", 0, start.start()):
        return True
    if text[start.end()].isspace() and not start["attributes"]:
        return False
    # A block within a sentence is an example.
    return name in _INLINE or text.startswith("<", end.end()) or _ends_line(end)


def _has_breaks(lone: Sequence[re.Match[str]]) -> bool:
    """Whether tags with no end tag break the text, unlike those of "a <br> tag" and "List<P> x"."""
    spaced = []
    for tag in lone:
        if (name := tag["name"].lower()) in _BREAKS and not tag["end"]:
            before = tag.string[tag.start() - 1 : tag.start()]
            if _touches_next(tag) or (name in _VOID and before.strip(" \"'(")):
                return True
            if name == "br" and before == " ":
                spaced.append(tag[0])
    return len(set(spaced)) < len(spaced)


def _is_markup_alone(match: re.Match[str]) -> bool:
    """In a text that is HTML, whether a match that is none of a pair is markup too."""
    if not match["name"]:
        return match[0].startswith("<")
    if not _is_html(match) or (name := match["name"].lower()) in _SWALLOWING:
        return False
    if match["end"] or "=" in match[0] or match[0].endswith("/>"):
        return True
    return name in _VOID or name in _OPTIONAL_END or (name in _ELEMENTS and _touches_next(match))


def _is_beside_tag(found: Sequence[re.Match[str]], at: int) -> bool:
    return any(
        (_is_html(one) or _is_html(other)) and not one.string[one.end() : other.start()].strip()
        for one, other in pairwise(found[max(at - 1, 0) : at + 2])
    )


def _touches_next(tag: re.Match[str]) -> bool:
    after = tag.string[tag.end() : tag.end() + 1]
    return after.isalnum() or after in ("<", "&")


def _ends_line(tag: re.Match[str]) -> bool:
    return _LINE_END.match(tag.string, tag.end()) is not None


def _escaped(text: str) -> str:
    return _BARE_AMPERSAND.sub("&amp;", text).replace("<", "&lt;")


def html_text(page: str, name: str) -> str:
    """The title and the visible text, with a line for each block, and entities decoded."""
    from lxml import etree

    target = _VisibleText(name, max_depth=_MAX_SEARCH_STEPS // (1 + page.count("</")))
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)
    return etree.fromstring(_LONE_END_TAG.sub(r" \g<0>", page).encode(errors="replace"), parser)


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
        self._ending = self._nesting = frozenset[str]()  # Its entry in _OPTIONAL_END.
        self._n_nesting = 0  # How many elements of the second kind are open inside it.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > self._max_depth:
            raise InputError(
                f"{self._name}: its HTML is nested past the limit of {self._max_depth:,} levels "
                "for a page of its size; save it as plain text"
            )
        if self._hidden_depth:
            if self._n_nesting or tag not in self._ending:
                self._n_nesting += tag in self._nesting
                return
            self._end_hidden()
        # A page that hides its whole body shows it by a script, once it has loaded.
        can_hide = attributes and tag not in _VOID and tag not in ("html", "body")
        if tag in _UNSEEN or (can_hide and self._styles.hide(tag, attributes)):
            self._hidden_depth, self._hidden_start = self._depth, len(self._pieces)
            self._is_sheet = tag == "style" and attributes.get("media") in (None, "all", "screen")
            self._ending, self._nesting = _OPTIONAL_END.get(tag, (frozenset(), frozenset()))
        elif tag not in _INLINE:
            self._pieces.append(_BLOCK_END)

    def end(self, tag: str) -> None:
        if self._hidden_depth == self._depth:
            self._end_hidden()
        elif self._hidden_depth:
            self._n_nesting -= tag in self._nesting
        elif tag not in _INLINE:
            self._pieces.append(_BLOCK_END)
        self._depth -= 1

    def _end_hidden(self) -> None:
        self._hidden_depth = 0
        if self._is_sheet:
            self._styles.add("".join(self._pieces[self._hidden_start :]))
        del self._pieces[self._hidden_start :]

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
