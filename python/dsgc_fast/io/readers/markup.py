"""The text that a reader of an HTML page sees."""

import codecs
import io
import re
from html.parser import HTMLParser

MAX_TAG_CHARS = 2**18
"""Not counting quoted values, which can hold a whole picture. The parser's memory grows with it."""

_PIECE_CHARS = 2**19
_QUOTED = re.compile(r"""="[^"]*"?|='[^']*'?""")
_UNSEEN = frozenset(["script", "style", "template", "noscript"])
# These can stand inside a word. Any other tag ends one.
_INLINE = frozenset(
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
            raise ValueError(
                f"{name}: a character's number, after &#, is too long; remove it"
            ) from error
        in_tag = not parser.unseen and parser.rawdata[1:2].isalpha()
        if in_tag and len(_QUOTED.sub("=", parser.rawdata)) > MAX_TAG_CHARS:
            raise ValueError(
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
        self._gap = ""  # What goes before the next word.

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _UNSEEN:
            self.unseen = self.unseen or tag
        elif tag not in _INLINE:
            self._gap = "\n"

    def handle_endtag(self, tag: str) -> None:
        if tag == self.unseen:
            self.unseen = None
        elif tag not in _INLINE:
            self._gap = "\n"

    def handle_data(self, data: str) -> None:
        if self.unseen:
            return
        gap = self._gap or " " * data[:1].isspace()
        if words := " ".join(data.split()):
            self.text.write(gap + words if self.text.tell() else words)
            gap = " " * data[-1].isspace()
        self._gap = gap

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """As a browser does. Older Pythons raise on a ``<![`` that they do not know."""
        return self.parse_bogus_comment(i)
