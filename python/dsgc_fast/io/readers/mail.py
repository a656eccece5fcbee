"""Mail, from ``.eml`` files and mailboxes: its decoded text, and its threads."""

import codecs
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import chain, count, pairwise
from typing import Any, NamedTuple

from ..streams import FilePath, name_of, open_binary
from .base import ReadOptions, encodable
from .markup import codec_for, html_text

MAX_MAIL_BYTES = 2**23
"""What is read of a mail. Its text comes first, and attachments fill the rest."""
MAX_MAIL_PARTS, MAX_MAIL_DEPTH = 10_000, 50
MAX_MAIL_HEADERS = 10_000

_MAX_HEADER_CHARS = 2**14
# "From " alone could start a sentence, since not every program escapes those. A header follows.
_MBOX_LINE = re.compile(rb"(?:\xef\xbb\xbf)?From (?:\S*+\s*+$|.*\d:\d\d)")
_HEADER_LINE = re.compile(rb"[\w-]+:")
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.IGNORECASE)


class Mail(NamedTuple):
    text: str
    """The subject, and then the body."""
    headers: tuple[str, str, str, str]
    """The subject, the sender, the recipients and the date."""
    message_id: str
    ancestors: list[str]
    """The ids of the mails that it answers, oldest first."""


class _TooComplexError(Exception):
    pass


class _Part(Message):
    """Stops the parser at the limits, since its time and memory grow with each."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._depth, self._parts = 0, count(1)

    def attach(self, payload: Any) -> None:
        payload._depth, payload._parts = self._depth + 1, self._parts
        if next(self._parts) > MAX_MAIL_PARTS or self._depth >= MAX_MAIL_DEPTH:
            raise _TooComplexError
        super().attach(payload)

    def set_raw(self, name: str, value: Any) -> None:
        if len(self) >= MAX_MAIL_HEADERS:
            raise _TooComplexError
        super().set_raw(name, value[:_MAX_HEADER_CHARS].strip())


class MailReader:
    """Decodes mail, and counts what it could not."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._place = options, ""
        self._faults: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def read(self, path: FilePath, *, mailbox: bool) -> Iterator[Mail]:
        for number, content in enumerate(_messages(path, mailbox), 1):
            self._place = name_of(path) + f", mail {number}" * mailbox
            if b"\0" in content[:64]:
                raise ValueError(
                    f"{self._place}: not a mail, as it holds NUL characters; "
                    "save it from the mail program as .eml or mbox"
                )
            if len(content) > MAX_MAIL_BYTES:
                self._count(f"mails read only up to the limit of {MAX_MAIL_BYTES:,} bytes")
            try:
                message = message_from_bytes(content.removeprefix(codecs.BOM_UTF8).lstrip(), _Part)
            except _TooComplexError:
                raise ValueError(
                    f"{self._place}: over the limit of {MAX_MAIL_PARTS:,} parts, "
                    f"{MAX_MAIL_DEPTH} levels of them or {MAX_MAIL_HEADERS:,} headers; remove it"
                ) from None
            yield self._mail(message)

    def warn(self) -> None:
        for fault, size in self._faults.items():
            warnings.warn(f"{fault}: {size:,}, such as {self._first[fault]}", stacklevel=2)

    def _count(self, fault: str) -> None:
        self._faults[fault] += 1
        self._first.setdefault(fault, self._place)

    def _mail(self, message: Message) -> Mail:
        raw = {name.lower(): value for name, value in message.raw_items()}
        subject, sender, to, date = (
            self._header(raw.get(name, "")) for name in ("subject", "from", "to", "date")
        )
        with suppress(ValueError, OverflowError):
            date = str(parsedate_to_datetime(date))
        if not (body := self._body(message).strip()):
            self._count("mails with no text outside attachments or encryption")
        own, references, parents = (
            _MESSAGE_ID.findall(encodable(raw.get(name, "")))
            for name in ("message-id", "references", "in-reply-to")
        )
        text = encodable(f"{subject}\n\n{body}".replace("\r\n", "\n"))
        return Mail(text, (subject, sender, to, date), "".join(own[:1]), references + parents[:1])

    def _header(self, raw: str) -> str:
        def decoded(words: re.Match[str]) -> str:
            try:
                return "".join(
                    part if isinstance(part, str) else self._decode(part, charset)
                    for part, charset in decode_header(words[0])
                )
            except (HeaderParseError, ValueError):
                return words[0]

        text = self._decode(raw.encode("ascii", "surrogateescape"), None)
        return encodable(" ".join(_ENCODED_WORDS.sub(decoded, text).split()))

    def _body(self, part: Message) -> str:
        """The text of the parts that are shown, and of one among alternatives."""
        if part.get_content_disposition() == "attachment":
            return ""
        payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
        if isinstance(payload, list):
            if part.get_content_subtype() != "alternative":
                return "\n\n".join(filter(None, map(self._body, payload)))
            payload = sorted(payload, key=lambda one: one.get_content_type() != "text/plain")
            return next(filter(str.strip, map(self._body, payload)), "")
        kind = part.get_content_type()
        # A multipart that has lost its boundaries is one piece of text.
        if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
            return ""
        assert isinstance(payload, bytes)
        text = self._decode(payload, part.get_content_charset())
        return html_text(text, self._place) if kind == "text/html" else text

    def _decode(self, content: bytes, charset: str | None) -> str:
        """By the mail's own charset. One that names none is in the encoding of the options."""
        codec = codec_for(charset) if charset and charset != "us-ascii" else None
        try:
            return content.decode(codec or self._options.encoding)
        except UnicodeError:
            option = self._options.names["encoding"]
            self._count(
                "mails with characters lost, as they are not in the charset that they name"
                if codec
                else f"mails with characters lost, as they name no charset (give it with {option})"
            )
            return content.decode(codec or self._options.encoding, "replace")


def _messages(path: FilePath, mailbox: bool) -> Iterator[bytes]:
    """Each mail's bytes, cut just past the limit. Unlike ``mailbox.mbox``, it takes any stream."""
    with open_binary(path) as stream:
        if not mailbox:
            yield stream.read(MAX_MAIL_BYTES + 1)
            return
        lines = iter(partial(stream.readline, MAX_MAIL_BYTES), b"")
        content: bytearray | None = None
        for line, following in pairwise(chain(lines, [b""])):
            if _MBOX_LINE.match(line) and _HEADER_LINE.match(following):
                if content:
                    yield bytes(content)
                content = bytearray()
            elif content is None:
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    raise ValueError(
                        f"{name_of(path)} does not start as a mailbox does, with a line 'From ...' "
                        "and then headers, each ended by LF or CRLF; name a single mail .eml"
                    )
            elif len(content) <= MAX_MAIL_BYTES:
                content += line[line.startswith(b">From ") :]
        if content:
            yield bytes(content)


def threads(chains: Sequence[Sequence[str]]) -> Iterable[str]:
    """For each chain of ids from a mail's ancestors to itself, the id that began its thread."""
    parent: dict[str, str] = {}

    def root(key: str) -> str:
        while (above := parent.get(key, key)) != key:
            parent[key] = parent.get(above, above)
            key = parent[key]
        return key

    for ids in chains:
        for earlier, later in pairwise(ids):
            parent[root(later)] = root(earlier)
    return (root(ids[0]) if ids else "" for ids in chains)
