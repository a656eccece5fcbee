"""``EndpointTeacher``: a language model behind any OpenAI-compatible endpoint.

No request is sent twice if the first may have been paid for. So the client's own retries, which
follow time-outs too, are off, and only a request that the server turned away is repeated.
"""

import ipaddress
import json
import os
import random
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..encoders.passages import as_text
from ..errors import InputError, InputTypeError
from ..validation.extras import require
from ..validation.options import check_float, check_int
from .task import MALFORMED, Reply, Task, quoted

OPENAI_URL = "https://api.openai.com/v1"
# The seconds before each further try of a request, unless the server asks for others.
WAITS = (1, 2, 4, 8, 16, 32, 60, 60)
_LONGEST_WAIT = 300
_BUSY, _BAD_REQUEST = (429, 503, 529), (400, 413, 422)
# The client's causes of a failure that came before anything was sent.
_UNSENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError")
# Some models refuse these, and can do without.
_OPTIONAL = ("temperature", "response_format")
_PLAIN_HEADERS = (
    "host",
    "accept",
    "accept-encoding",
    "content-type",
    "content-length",
    "user-agent",
)


class EndpointTeacher:
    """A language model as the teacher of :func:`dsgc_fast.teach`. It needs the extra ``teacher``.

    Each call holds the classes, their descriptions and one document.

    Parameters
    ----------
    model
        Its name at the endpoint.
    url
        The endpoint, such as ``https://api.openai.com/v1`` or ``http://localhost:11434/v1``. The
        only default is ``OPENAI_BASE_URL``.
    key
        Without one, ``OPENAI_API_KEY`` is sent to the host of ``OPENAI_BASE_URL``, or if that is
        not set to OpenAI, and to no other host.
    concurrency, timeout
        How many calls run at once, and the seconds that one may take.
    max_characters
        A document is cut to this length.
    options
        More fields for each request, such as ``{"reasoning_effort": "low"}``.
    """

    def __init__(
        self,
        model: str,
        url: str | None = None,
        *,
        key: str | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        max_characters: int = 4000,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(model, str) or not model.strip():
            raise InputTypeError("model must be the name of a model at the endpoint")
        home = os.environ.get("OPENAI_BASE_URL")
        if not (url := url or home):
            raise InputError(
                f"say where the model {model!r} runs: give --teacher-url, or url=, such as "
                f"{OPENAI_URL} or http://localhost:11434/v1"
            )
        self.model, self.url = model, url.rstrip("/").removesuffix("/chat/completions")
        self.concurrency = check_int("concurrency", concurrency, maximum=1000)
        self.timeout = check_float("timeout", timeout, minimum=0.001)
        self.max_characters = check_int("max_characters", max_characters)
        self.options = dict(options or {})
        origin = _origin(url)
        self._is_home = False
        with suppress(InputError):
            self._is_home = origin == _origin(home or OPENAI_URL)
        if key is None and self._is_home:
            key = os.environ.get("OPENAI_API_KEY")
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("the key has a character that no key can have; copy it again")

    def __repr__(self) -> str:
        return f"EndpointTeacher({self.model!r}, {self.url!r})"

    def __str__(self) -> str:
        return f"{self.model} at {self.url}"

    def messages(self, task: Task, document: object) -> list[dict[str, str]]:
        """The whole prompt for one document."""
        return [
            {"role": "system", "content": task.instructions},
            {"role": "user", "content": quoted(as_text(document)[: self.max_characters])},
        ]

    def connect(self, task: Task) -> "Connection":
        openai = require("openai", extra="teacher")
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=not _is_loopback(_origin(self.url)[1]),  # No proxy for a local server.
            event_hooks={"request": [self._sign]},
        )
        client = openai.OpenAI(
            base_url=self.url, api_key="none", http_client=http, max_retries=0, timeout=self.timeout
        )
        return Connection(self, task, client, self._key)

    def _sign(self, request: Any) -> None:
        """The client adds an account's headers from the environment, whatever the host."""
        for name in list(request.headers):
            if name == "authorization" or not (self._is_home or name in _PLAIN_HEADERS):
                del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


class Connection:
    """Any thread may ``ask``."""

    def __init__(self, teacher: EndpointTeacher, task: Task, client: Any, key: str) -> None:
        self._teacher, self._task, self._client, self._key = teacher, task, client, key
        schema = {"name": "answer", "strict": True, "schema": task.schema}
        shape = {"type": "json_schema", "json_schema": schema}
        self._fields = {"temperature": 0, "response_format": shape} | teacher.options
        self._has_replied = False

    def close(self) -> None:
        self._client.close()

    def ask(self, document: object, stop: threading.Event) -> Reply | None:
        """``None`` if ``stop`` was set first. An error means that no other question would fare
        better. In neither case was anything paid for."""
        messages, waits = self._teacher.messages(self._task, document), iter(WAITS)
        while not stop.is_set():
            try:
                if (reply := self._send(messages)) is not None:
                    return reply._replace(detail=self._masked(reply.detail))
            except _TurnedAwayError as error:
                cause, asked = error.args
                if (wait := next(waits, None)) is None or asked > _LONGEST_WAIT:
                    raise self._error(
                        f"{cause}; try again later, or lower the concurrency"
                    ) from None
                stop.wait(asked or wait * random.uniform(0.75, 1.25))
        return None

    def _send(self, messages: list[dict[str, str]]) -> Reply | None:
        """``None`` asks for another try, without a field that the model does not take."""
        import openai

        body = {"model": self._teacher.model, "messages": messages} | (fields := self._fields)
        try:
            content = self._client.post("/chat/completions", body=body, cast_to=bytes)
        except openai.APIStatusError as error:
            failed = error.response
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ not in _UNSENT:
                is_late = isinstance(error, openai.APITimeoutError)
                return Reply(fault="timed out" if is_late else "cut off")
            cause = f"cannot be reached ({error.__cause__})"
            if self._has_replied:
                raise _TurnedAwayError(cause, 0) from None
            raise self._error(f"{cause}; check the URL, and that the server runs") from None
        else:
            return self._read(content)
        return self._read_failure(failed, fields)

    def _read(self, body: bytes) -> Reply:
        try:
            found = json.loads(body)
        except (ValueError, RecursionError):
            found = None
        match found:
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                self._has_replied = True
            case _ if self._has_replied or (
                isinstance(found, dict) and found.keys() & {"choices", "error"}
            ):
                return Reply(fault=MALFORMED, detail=self._shown(body.decode(errors="replace")))
            case _:
                raise self._error("replied with no chat completion; check the URL")
        if message.get("refusal") or choice.get("finish_reason") == "content_filter":
            reply = Reply(fault="refused")
        else:
            reply = self._task.read_text(self._masked(str(message.get("content") or "")))
        match found:
            case {"usage": {"total_tokens": int(n_tokens)}}:
                return reply._replace(n_tokens=n_tokens)
        return reply

    def _read_failure(self, response: Any, sent: Mapping[str, Any]) -> Reply | None:
        status, text = response.status_code, response.text
        said = f"status {status}, {self._shown(text)}"
        if status == 401 or (status == 403 and not self._has_replied):
            # Its own words may quote a part of the key.
            fault = "refused the key" if self._key else "needs a key, and none was given for it"
            raise self._error(f"{fault} (status {status}); give one that is meant for this host")
        if status == 402 or (status == 429 and "insufficient_quota" in text):
            raise self._error(f"has no credit left for this key (status {status}); add some")
        if status in _BUSY:
            asked = 0.0
            with suppress(ValueError):
                asked = max(0.0, float(response.headers.get("retry-after", "")))
            raise _TurnedAwayError(f"keeps turning calls away ({said})", asked)
        if status in _BAD_REQUEST and (
            unwanted := {x for x in _OPTIONAL if x in sent and x in text}
        ):
            self._fields = {name: value for name, value in sent.items() if name not in unwanted}
            return None
        if status in (*_BAD_REQUEST, 403):
            return Reply(fault="rejected", detail=said, rejected=True)
        if status == 408 or (status >= 500 and status != 501):
            return Reply(fault="failed on the server", detail=said)
        raise self._error(
            f"does not serve that ({said}); check the model's name, and the URL, which mostly ends "
            "in /v1"
        )

    def _shown(self, text: str) -> str:
        return repr(" ".join(self._masked(text).split())[:200])

    def _masked(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    def _error(self, fault: str) -> InputError:
        return InputError(self._masked(f"the teacher {self._teacher} {fault}"))


class _TurnedAwayError(Exception):
    """The server did no work. It holds the cause, and any seconds that it asked to wait."""


def _origin(url: str) -> tuple[str, str, int]:
    """A message never quotes ``url``, which may hold a secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isprintable() and set(url).isdisjoint("@?# ")
        if parts.scheme in ("http", "https") and parts.hostname and is_plain:
            return parts.scheme, parts.hostname, parts.port or (80, 443)[parts.scheme == "https"]
    raise InputError(
        "the teacher's URL must look like https://HOST/v1 or http://localhost:PORT/v1, with no "
        "password and no query; give a key apart from it"
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
