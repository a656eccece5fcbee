"""The text that a reader of an HTML page sees."""

import codecs
import io
import re
from collections import Counter
from html.parser import HTMLParser

from ...errors import InputError
from .styles import Styles

MAX_TAG_CHARS = 2**18
"""Not counting quoted values, which can hold a whole picture. The parser's memory grows with it."""

_PIECE_CHARS = 2**19
_QUOTED = re.compile(r"""="[^"]*"?|='[^']*'?""")
UNSEEN = frozenset(["script", "style", "template", "noscript", "iframe", "noframes", "datalist"])
VOID = frozenset(
    "area base br col embed hr img input link meta source track wbr".split()  # noqa: SIM905
)
_ENDING_P = (
    "address article aside blockquote dd details div dl dt fieldset figure footer form h1 h2 h3 h4 "
    "h5 h6 header hr li main nav ol p pre section table td th tr ul"
)
OPTIONAL_END = {
    tag: (frozenset(enders.split()), nested.split())
    for tags, enders, nested in (
        ("p", _ENDING_P, ""),
        ("li", "li", "ul ol"),
        ("dd dt", "dd dt", "dl"),
        ("td th", "td th tr", "table"),
        ("tr", "tr", "table"),
        ("option", "option optgroup", ""),
    )
    for tag in tags.split()
}
"""The start tags that end each such element, unless they are inside one of the second list."""
# These can stand inside a word. Any other tag ends one.
INLINE = frozenset(
    "a abbr b bdi bdo big cite code del em font i ins kbd mark q s samp small span strike strong "  # noqa: SIM905
    "sub sup tt u var wbr".split()
)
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


def html_text(page: str, name: str) -> str:
    """The title and the visible text, with a line for each block, and entities decoded."""
    parser = _Text()
    # The last tag flushes the text. close() would do so too, in quadratic time on unclosed tags.
    page += "<br>"
    for start in range(0, len(page), _PIECE_CHARS):
        try:
            parser.feed(page[start : start + _PIECE_CHARS])
        except ValueError as error:
            raise InputError(
                f"{name}: a character's number, after &#, is too long; remove it"
            ) from error
        in_tag = parser.unseen not in UNSEEN and parser.rawdata[1:2].isalpha()
        if in_tag and len(_QUOTED.sub("=", parser.rawdata)) > MAX_TAG_CHARS:
            raise InputError(
                f"{name}: an HTML tag is over the limit of {MAX_TAG_CHARS:,} characters; "
                "close it, or save the page as plain text"
            )
    return parser.text.getvalue()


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


class _Text(HTMLParser):
    """Gathers text. It builds no tree, so depth costs nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.text = io.StringIO()
        self.unseen: str | None = None
        """The tag of the outermost hidden element that is open."""
        self._outside, self._inside = Counter[str](), Counter[str]()  # The other open elements.
        self._styles = Styles()
        self._sheet: list[str] | None = None
        self._gap = ""  # What goes before the next word.

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.unseen in OPTIONAL_END:
            enders, nested = OPTIONAL_END[self.unseen]
            if tag in enders and not any(self._inside[name] for name in nested):
                self.unseen = None
        if self.unseen:
            self._inside[tag] += tag not in VOID
        elif tag in UNSEEN or (attrs and self._is_hidden(tag, dict(attrs))):
            self.unseen = tag
            self._inside.clear()
            for_screen = tag == "style" and dict(attrs).get("media") in (None, "all", "screen")
            self._sheet = [] if for_screen else None
        else:
            self._outside[tag] += tag not in VOID
            self._gap = self._gap if tag in INLINE else "\n"

    def _is_hidden(self, tag: str, attributes: dict[str, str | None]) -> bool:
        # A page that hides its whole body shows it by a script, once it has loaded.
        return (
            tag not in VOID and tag not in ("html", "body") and self._styles.hide(tag, attributes)
        )

    def handle_endtag(self, tag: str) -> None:
        if self.unseen:
            if self._inside[tag]:
                self._inside[tag] -= 1
                return
            if tag == self.unseen:
                if self._sheet:
                    self._styles.add("".join(self._sheet))
                self.unseen = None
                return
            if not self._outside[tag] or self.unseen in UNSEEN:
                return
            self.unseen = None  # The end of an element around it ends it too.
        self._outside[tag] -= self._outside[tag] > 0
        self._gap = self._gap if tag in INLINE else "\n"

    def handle_data(self, data: str) -> None:
        if self.unseen:
            if self._sheet is not None:
                self._sheet.append(data)
            return
        gap = self._gap or " " * data[:1].isspace()
        if words := " ".join(data.split()):
            self.text.write(gap + words if self.text.tell() else words)
            gap = " " * data[-1].isspace()
        self._gap = gap

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """As a browser does. Older Pythons raise on a ``<![`` that they do not know."""
        return self.parse_bogus_comment(i)
