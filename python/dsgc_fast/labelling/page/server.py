"""The page's server: on loopback, for whoever has the token, with refits in the background."""

import asyncio
import secrets
import socket
import warnings
from collections.abc import Awaitable, Callable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple, NoReturn

from aiohttp import web

from ...classify.model import Model
from ...errors import InputError
from ...progress import warn
from ..loop import Loop
from .desk import Desk, Json

_LOOPBACK = "127.0.0.1"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Export(NamedTuple):
    """What one of the page's buttons writes."""

    path: str
    write: Callable[[Model], None]


class PageServer:
    """Serves one ``Loop`` on the socket that ``listen`` gave.

    ``exports`` has the "table" and the "model". ``explain`` puts an error into words for the page.
    """

    def __init__(
        self,
        loop: Loop,
        listener: socket.socket,
        title: str,
        exports: Mapping[str, Export],
        *,
        explain: Callable[[Exception], str],
    ) -> None:
        self._loop, self._desk, self._listener = loop, Desk(loop), listener
        self._title, self._exports, self._explain = title, exports, explain
        self._token = secrets.token_urlsafe(24)
        self._single_use: set[str] = set()
        self._fitting, self._stale = asyncio.Lock(), asyncio.Event()
        self._refit_fault = ""
        static = files(__package__) / "static"
        self._files = {file.name: file.read_bytes() for file in static.iterdir()}

    def link(self, *, single_use: bool = False) -> str:
        """The page's address; ``single_use`` for a browser's arguments, which others can see."""
        token = self._token
        if single_use:
            self._single_use.add(token := secrets.token_urlsafe(24))
        return f"http://{_LOOPBACK}:{self._listener.getsockname()[1]}/#{token}"

    def run(self) -> NoReturn:
        """Serve until Ctrl-C."""
        asyncio.run(self._serve())

    async def _serve(self) -> NoReturn:
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/{name:[^/]*}", self._file)
        app.router.add_post("/api/{action}", self._api)
        app.on_response_prepare.append(_add_headers)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, self._listener).start()
            while True:
                await self._refit()
        finally:
            await runner.cleanup()

    async def _refit(self) -> None:
        """Wait for a change. One refit takes in all those that came during the last."""
        await self._stale.wait()
        async with self._fitting:
            self._stale.clear()
            try:
                await asyncio.to_thread(self._loop.refit)
                self._refit_fault = ""
            except Exception as error:  # Answers are still worth taking.
                self._refit_fault = f"The guesses are out of date: {self._explain(error)}"

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Refuse other sites, even by a name that leads here. A tunnel may change the port."""
        host = request.headers.get("Host", "")
        is_own_origin = request.headers.get("Origin") in (None, f"http://{host}")
        if host.partition(":")[0] not in (_LOOPBACK, "localhost") or not is_own_origin:
            raise web.HTTPForbidden(text="This page serves only its own address.")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        """These hold nothing of the user's, and so need no token."""
        if (name := request.match_info["name"] or "index.html") not in self._files:
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")

    async def _api(self, request: web.Request) -> web.Response:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token in self._single_use:
            self._single_use.remove(token)
        elif not (token.isascii() and secrets.compare_digest(token, self._token)):
            raise web.HTTPForbidden(text="Open the whole link that dsgc-fast label printed.")
        try:
            body = await request.json()
        except ValueError:
            raise web.HTTPBadRequest(text="The request is no JSON.") from None
        try:
            reply = await self._act(request.match_info["action"], body)
        except Exception as error:
            kind = (
                web.HTTPBadRequest if isinstance(error, InputError) else web.HTTPInternalServerError
            )
            raise kind(text=self._explain(error)) from None
        progress = self._desk.progress() | {"fault": self._refit_fault}
        return web.json_response(reply | {"progress": progress})

    async def _act(self, action: str, body: Any) -> Json:
        """``shown`` is the row whose question the tab has."""
        desk = self._desk
        match action, body:
            case "start", {"shown": int() | None as shown}:
                return {
                    "token": self._token,
                    "title": self._title,
                    "multilabel": self._loop.documents.multilabel,
                    "paths": {name: export.path for name, export in self._exports.items()},
                    "question": desk.question(shown),
                }
            case "answer", {"rows": [*rows], "labels": [*labels], "shown": int() | None as shown}:
                desk.answer(rows, labels)
                self._stale.set()
                return {"question": desk.question(shown)}
            case "undo", {"shown": int() | None as shown}:
                undone, shown = desk.undo(shown)
                self._stale.set()
                return {"undone": undone, "question": desk.question(shown)}
            case "class", {"name": str(name), "description": str(description)}:
                return {"name": desk.add_class(name, description)}
            case "search", {"query": str(query), "last": [*last]}:
                return desk.search(query, last)
            case "export", {"what": str(what)} if what in self._exports:
                desk.check_enough()
                return {"warnings": await self._export(self._exports[what])}
            case "progress", _:
                return {}
        raise InputError(f"the page makes no such request as this {action!r:.40}")

    async def _export(self, export: Export) -> list[str]:
        """The warnings of the writing, such as that an edited file was renamed."""
        async with self._fitting:
            model = await asyncio.to_thread(self._loop.model)
            with warnings.catch_warnings(record=True, action="always") as caught:
                export.write(model)
        messages = [str(warning.message) for warning in caught]
        for message in messages:
            warn(message)
        return messages


def listen(port: int) -> socket.socket:
    """On loopback. With 0, the system picks a free port."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"cannot listen: {error.strerror}; give another --port") from error


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
