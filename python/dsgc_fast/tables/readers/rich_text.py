"""The visible text of a cell that may be HTML, or may only speak of tags, as ``a <div> tag`` does.

A text is HTML if it uses a tag as an editor would. Even then, whatever is no tag of HTML stays as
it is written, such as ``List<String>``, ``<jo@example.org>`` and Markdown's code.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from .markup import INLINE, UNSEEN, VOID, html_text

_BLOCKS = frozenset(
    "address article aside blockquote body button caption center colgroup details div dl "  # noqa: SIM905
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header html label legend main "
    "nav ol picture pre section select summary svg table tbody tfoot thead time ul video".split()
)
_OPTIONAL_END = frozenset(["p", "li", "dd", "dt", "td", "th", "tr", "option"])
# These take all that follows them, up to their end tag.
_SWALLOWING = UNSEEN | {"textarea", "title"}
_ELEMENTS = _BLOCKS | INLINE | VOID | _SWALLOWING | _OPTIONAL_END
_BREAKS = ("br", "hr", "img", "p", "li", "div")
# Any text that is HTML has an end tag or a break. Few others do, so this spares them the rest.
_END_TAG_OR_BREAK = re.compile(rf"<(?:/[A-Za-z]|(?i:{'|'.join(_BREAKS)})[\s/>])")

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
    if "<" not in text:
        if not _ENTITY_IN_USE.search(text) or _BARE_AMPERSAND.search(text):
            return text
        text = html.unescape(text)  # Some exports escape their HTML once more.
    # find and rfind skip most of a text many times faster than the pattern would.
    if not _END_TAG_OR_BREAK.search(text, text.find("<"), text.rfind("<") + len("<div>")):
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
    return name in INLINE or text.startswith("<", end.end()) or _ends_line(end)


def _has_breaks(lone: Sequence[re.Match[str]]) -> bool:
    """Whether tags with no end tag break the text, unlike those of "a <br> tag" and "List<P> x"."""
    spaced = []
    for tag in lone:
        if (name := tag["name"].lower()) in _BREAKS and not tag["end"]:
            before = tag.string[tag.start() - 1 : tag.start()]
            if _touches_next(tag) or (name in VOID and before.strip(" \"'(")):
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
    return name in VOID or name in _OPTIONAL_END or (name in _ELEMENTS and _touches_next(match))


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
