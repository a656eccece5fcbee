"""Mail, from ``.eml`` files and mailboxes: its decoded text, and its threads."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from email import errors, message_from_bytes
from email.header import decode_header
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from functools import partial
from itertools import chain, count, pairwise
from typing import Any, NamedTuple

from ...errors import InputError
from ...io.streams import FilePath, name_of, open_binary
from ...progress import warn
from .base import ReadOptions, as_list, encodable
from .rich_text import html_text
from .signatures import codec_for, declared_encoding

MAX_MAIL_BYTES = 2**23
"""What is read of a mail. Its text comes first, and attachments fill the rest."""
MAX_MAIL_PARTS, MAX_MAIL_DEPTH = 10_000, 50
MAX_MAIL_HEADERS = 10_000

_MAX_HEADER_CHARS = 2**14
# "From " alone could start a sentence, since not every program escapes those. A header follows.
_MBOX_LINE = re.compile(rb"(?:\xef\xbb\xbf)?From (?:\S*+\s*+$|.*\d:\d\d)")
# Where the first of those lines has a date, "From 9:00 to 17:00" is a sentence too.
_DATED_MBOX_LINE = re.compile(rb"(?:\xef\xbb\xbf)?From (?:-?\s*+$|(?=.*\d:\d\d).*\b\d{4}\b)")
_HEADER_LINE = re.compile(rb"[\w-]+:|>From ")
_HEADER_NAME = re.compile(rb"^([!-9;-~]++):", re.MULTILINE)
_EMPTY_LINE = re.compile(rb"\n\r?\n")
# A mailbox keeps a deleted or moved mail, with one of these headers, until it is compacted.
_DELETED = {
    "Status": re.compile(r"[RO]*D[RO]*"),
    "X-Status": re.compile(r"[AFT $]*D[AFT $]*"),  # mutt, Dovecot and Alpine
    "X-Mozilla-Status": re.compile(r"(?i)[\da-f]{3}[89a-f]"),  # Expunged, 0x0008
    "X-Mozilla-Status2": re.compile(r"(?i)[\da-f]{2}[2367abef][\da-f]{5}"),  # On IMAP, 0x200000
    "X-Evolution": re.compile(r"(?is)[\da-f]{8}-[\da-f]{3}[2367abef](?:;.*)?"),  # 0x0002
}
# Maildir's flag T, for "trashed", ends the file's name. Windows allows no colon there.
_TRASHED = re.compile(r"[:;!]2,[A-S]*T[U-Za-z]*$")
# After these, the parser gives headers or base64 as the text.
_DAMAGE = (
    errors.InvalidBase64LengthDefect,
    errors.MissingHeaderBodySeparatorDefect,
    errors.MultipartInvariantViolationDefect,
)
_MESSAGE_ID = re.compile(r"<([^<>\s]+)>")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.IGNORECASE)


class Mail(NamedTuple):
    text: str
    """The subject, and then the body."""
    headers: tuple[str, ...]
    """The subject, the sender, the recipients and the date."""
    others: list[str]
    """The further headers that were asked for."""
    message_id: str
    ancestors: list[str]
    """The ids of the mails that it answers, oldest first."""


class _TooComplexError(Exception):
    pass


class _Part(Message):
    """Stops the parser at the limits, since its time and memory grow with each.

    ``email.policy.default`` is nine times slower, and fails on headers that mail programs read.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._depth, self._parts = 0, count(1)

    def attach(self, payload: Any) -> None:
        payload._depth, payload._parts = self._depth + 1, self._parts
        if next(self._parts) > MAX_MAIL_PARTS or self._depth >= MAX_MAIL_DEPTH:
            raise _TooComplexError
        super().attach(payload)

    def get_param(self, param: str, failobj: Any = None, *args: Any, **options: Any) -> Any:
        """A parameter that breaks RFC 2231 is absent, so that one mail does not stop a mailbox."""
        try:
            value = super().get_param(param, failobj, *args, **options)
            return collapse_rfc2231_value(value) if isinstance(value, tuple) else value
        except (TypeError, ValueError):
            return failobj

    def set_raw(self, name: str, value: Any) -> None:
        if len(self) >= MAX_MAIL_HEADERS:
            raise _TooComplexError
        super().set_raw(name, value[:_MAX_HEADER_CHARS].strip())


class MailReader:
    """Decodes mail, and counts what it could not."""

    def __init__(self, options: ReadOptions, others: Sequence[str]) -> None:
        self._options, self._others, self._place = options, others, ""
        self.unseen = set(others)
        """Those of the further headers that no mail has had."""
        self._faults: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def read(self, path: FilePath, *, mailbox: bool) -> Iterator[Mail]:
        for number, content in enumerate(_messages(path, mailbox), 1):
            self._place = name_of(path) + f", mail {number}" * mailbox
            if b"\0" in content[:64]:
                raise InputError(
                    f"{self._place}: not a mail, as it holds NUL characters; "
                    "save it from the mail program as .eml or mbox"
                )
            if len(content) > MAX_MAIL_BYTES:
                self._count(f"mails read only up to the limit of {MAX_MAIL_BYTES:,} bytes")
            try:
                message = message_from_bytes(content.removeprefix(codecs.BOM_UTF8).lstrip(), _Part)
            except _TooComplexError:
                raise InputError(
                    f"{self._place}: over the limit of {MAX_MAIL_PARTS:,} parts, "
                    f"{MAX_MAIL_DEPTH} levels of them or {MAX_MAIL_HEADERS:,} headers; remove it"
                ) from None
            if _is_deleted(message) if mailbox else _TRASHED.search(name_of(path)):
                self._count("mails left out, as their program marks them deleted or moved")
            # An IMAP server keeps a folder's own data in a first mail that it never shows.
            elif not (mailbox and number == 1 and "X-IMAP" in message):
                yield self._mail(message)

    def warn(self) -> None:
        for fault, size in self._faults.items():
            warn(f"{fault}: {size:,}, such as {self._first[fault]}")

    def _count(self, fault: str) -> None:
        self._faults[fault] += 1
        self._first.setdefault(fault, self._place)

    def _mail(self, message: Message) -> Mail:
        raw = {name.lower(): value for name, value in message.raw_items()}
        charset = next(filter(None, message.get_charsets()), None)
        subject, sender, to, date = (
            self._header(raw.get(name, ""), charset) for name in ("subject", "from", "to", "date")
        )
        with suppress(ValueError, OverflowError):
            date = str(parsedate_to_datetime(date))
        if not (body := self._body(message).strip()):
            self._count("mails with no text outside attachments or encryption")
        if any(isinstance(one, _DAMAGE) for part in message.walk() for one in part.defects):
            self._count("damaged mails, whose text may hold headers or stay encoded")
        ids, references, parents = (
            _MESSAGE_ID.findall(encodable(raw.get(name, "")))
            for name in ("message-id", "references", "in-reply-to")
        )
        text = encodable(f"{subject}\n\n{body}".replace("\r\n", "\n"))
        others = []
        for name in self._others:
            values = [value for key, value in message.raw_items() if key.lower() == name.lower()]
            others.append(as_list(filter(None, (self._header(one, charset) for one in values))))
            if values:
                self.unseen.discard(name)
        return Mail(
            text, (subject, sender, to, date), others, "".join(ids[:1]), references + parents[:1]
        )

    def _header(self, raw: str, body_charset: str | None) -> str:
        """Bytes outside RFC 2047's words are UTF-8, or else in the body's charset."""

        def decoded(words: re.Match[str]) -> str:
            try:
                return "".join(
                    part if isinstance(part, str) else self._decode(part, charset)
                    for part, charset in decode_header(words[0])
                )
            except (errors.HeaderParseError, ValueError):
                return words[0]

        content = raw.encode("ascii", "surrogateescape")
        text = content.decode(errors="replace")
        if "\ufffd" in text or "\x1b" in text:  # ISO 2022 is ASCII with escapes.
            text = self._decode(content, body_charset)
        return encodable(" ".join(_ENCODED_WORDS.sub(decoded, text).split()))

    def _body(self, part: Message) -> str:
        """The text of the parts that are shown, and of one among alternatives.

        ``get_body`` gives a single part, and would lose the text that follows an inline picture.
        """
        if part.get_content_disposition() == "attachment":
            return ""
        payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
        if isinstance(payload, list):
            if part.get_content_subtype() != "alternative":
                # Some programs attach a file as "inline", or with just its name.
                shown = payload[:1] + [one for one in payload[1:] if not one.get_filename()]
                return "\n\n".join(filter(None, map(self._body, shown)))
            payload = sorted(payload, key=lambda one: one.get_content_type() != "text/plain")
            return next(filter(str.strip, map(self._body, payload)), "")
        kind = part.get_content_type()
        # A multipart that has lost its boundaries is one piece of text.
        if kind not in ("text/plain", "text/html") and not kind.startswith("multipart/"):
            return ""
        assert isinstance(payload, bytes)
        charset = part.get_content_charset()
        if kind == "text/html":
            page = self._decode(payload, codec_for(charset) or declared_encoding(payload))
            return html_text(page, self._place)
        text = self._decode(payload, charset)
        # RFC 3676: with DelSp, a space ends a line that was wrapped, even inside a word.
        wrapped = str(part.get_param("delsp")).lower() == "yes"
        return re.sub(r"(?<!^--) \r?\n", "", text, flags=re.MULTILINE) if wrapped else text

    def _decode(self, content: bytes, charset: str | None) -> str:
        """By the mail's own charset. One that names none is in the encoding of the options."""
        codec = codec_for(charset)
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


def _is_deleted(message: Message) -> bool:
    return any(mark.fullmatch(str(message.get(name, ""))) for name, mark in _DELETED.items())


def header_names(path: FilePath, *, mailbox: bool) -> Iterator[list[str]]:
    """For each mail, the names of its headers."""
    for content in _messages(path, mailbox):
        head = _EMPTY_LINE.split(content.lstrip(), maxsplit=1)[0]
        yield [name.decode() for name in _HEADER_NAME.findall(head)[:MAX_MAIL_HEADERS]]


def _messages(path: FilePath, mailbox: bool) -> Iterator[bytes]:
    """Each mail's bytes, cut just past the limit. Unlike ``mailbox.mbox``, it takes any stream."""
    with open_binary(path) as stream:
        if not mailbox:
            yield stream.read(MAX_MAIL_BYTES + 1)
            return
        lines = iter(partial(stream.readline, MAX_MAIL_BYTES), b"")
        content: bytearray | None = None
        separator = _MBOX_LINE
        for line, following in pairwise(chain(lines, [b""])):
            if separator.match(line) and _HEADER_LINE.match(following):
                if content:
                    yield bytes(content)
                elif _DATED_MBOX_LINE.match(line):
                    separator = _DATED_MBOX_LINE
                content = bytearray()
            elif content is None:
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    raise InputError(
                        f"{name_of(path)} does not start as a mailbox does, with a line 'From ...' "
                        "and then headers, each ended by LF or CRLF; name a single mail .eml"
                    )
            elif len(content) <= MAX_MAIL_BYTES:
                content += line[line.startswith(b">From ") :]
        if content:
            yield bytes(content)


def threads(chains: Sequence[Sequence[str]]) -> Iterable[str]:
    """For each chain of ids from a mail's ancestors to itself, the id that began its thread."""
    from scipy.cluster.hierarchy import DisjointSet

    joined, replies = DisjointSet(chain.from_iterable(chains)), set()
    for earlier, later in chain.from_iterable(map(pairwise, chains)):
        joined.merge(earlier, later)
        replies.add(later)
    first: dict[str, str] = {}
    for key in sorted(joined, key=replies.__contains__):
        first.setdefault(joined[key], key)
    return (first[joined[ids[0]]] if ids else "" for ids in chains)
