"""Serves the page and its JSON routes on loopback, to whoever has the printed address."""

import contextlib
import json
import secrets
import socket
import socketserver
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from sparring.core.errors import SparringError, UsageError
from sparring.play.web.session import PlaySession, RequestError

HOST = "127.0.0.1"
MOST_BYTES = 8192  # of a request's body, whose longest part is the name of a folder

_MOST_READS = 1024
_USE_FULL_URL = "Open the whole address that sparring play printed."
_FILES = {
    "/": ("index.html", "text/html"),
    "/play.css": ("play.css", "text/css"),
    "/boards.css": ("boards.css", "text/css"),
    "/play.js": ("play.js", "text/javascript"),
    "/board.js": ("board.js", "text/javascript"),
    "/pieces.js": ("pieces.js", "text/javascript"),
    "/reasons.js": ("reasons.js", "text/javascript"),
    "/dom.js": ("dom.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    turn: str


class _Move(_Request):
    action: int | None


class _Switch(_Request):
    level: str


class _New(_Switch):
    seat: int | None


_POST_ROUTES: dict[str, tuple[type[_Request], Callable[..., None]]] = {
    "/move": (_Move, PlaySession.move),
    "/hint": (_Request, PlaySession.hint),
    "/new": (_New, PlaySession.new),
    "/switch": (_Switch, PlaySession.switch),
}
_GET_ROUTES: dict[str, Callable[[PlaySession], Any]] = {
    "/state": PlaySession.state,
    "/levels": PlaySession.levels,
}


class PlayServer(socketserver.ThreadingTCPServer):
    """Binds its port at once, so that a port in use is reported before the game compiles."""

    daemon_threads = True  # a browser keeps idle connections open
    allow_reuse_address = sys.platform != "win32"  # where that would share a port in use
    request_queue_size = 32
    session: PlaySession

    def __init__(self, port: int) -> None:
        try:
            super().__init__((HOST, port), _Handler)
        except OSError as error:
            raise UsageError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another --port, or leave "
                "it out to take a free one."
            ) from None
        port = self.server_address[1]
        # Every account on the machine can reach loopback. A cookie would go to every other port.
        self.token = secrets.token_hex(16)
        self.url = f"http://{HOST}:{port}/{self.token}/"
        self.hosts = [name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")]
        self.lock = threading.Lock()
        self.error: Exception | None = None

    def serve(self, session: PlaySession) -> None:
        """Until `shutdown`, or until the game or its bot fails, whose error is then raised."""
        self.session = session
        self.serve_forever(0.1)
        if self.error:
            raise self.error

    def shutdown_request(self, request: Any) -> None:
        """Drain any unread body first: closing would reset the connection and lose the response."""
        with contextlib.suppress(OSError):
            request.shutdown(socket.SHUT_WR)
            request.settimeout(1)
            for _ in range(_MOST_READS):
                if not request.recv(2**16):
                    break
        self.close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab that was closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: PlayServer
    timeout = 30

    def do_GET(self) -> None:
        try:
            path = self._route()
            if path in _GET_ROUTES:
                with self.server.lock:
                    state = _GET_ROUTES[path](self.server.session)
                self._send_json(HTTPStatus.OK, state)
            elif path in _FILES:
                name, kind = _FILES[path]
                file = resources.files(__package__) / "page" / name
                self._send(HTTPStatus.OK, kind, file.read_bytes())
            else:
                raise RequestError(HTTPStatus.NOT_FOUND, f"Nothing is here. {_USE_FULL_URL}")
        except RequestError as error:
            self.send_error(error.status, str(error))

    def do_POST(self) -> None:
        try:
            state = self._post(self._route(), self._body())
        except RequestError as error:
            self.send_error(error.status, str(error))
            if error.status == HTTPStatus.INTERNAL_SERVER_ERROR:
                self.server.shutdown()
        else:
            self._send_json(HTTPStatus.OK, state)

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        self._send_json(code, {"error": message or HTTPStatus(code).phrase})

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _route(self) -> str:
        """The path after the token. No error message may quote the token."""
        # Another site's page has another Origin, or by DNS rebinding another Host.
        host = self.headers.get("Host", "").lower()
        if host not in self.server.hosts:
            raise RequestError(HTTPStatus.FORBIDDEN, f"That is not this server. {_USE_FULL_URL}")
        if self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise RequestError(HTTPStatus.FORBIDDEN, "Requests from other sites are refused.")
        token, slash, rest = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not (slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            raise RequestError(
                HTTPStatus.FORBIDDEN, f"The address lacks this server's token. {_USE_FULL_URL}"
            )
        return slash + rest

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdecimal()):
            raise RequestError(HTTPStatus.LENGTH_REQUIRED, "The request needs a Content-Length.")
        if len(length) > 9 or int(length) > MOST_BYTES:
            raise RequestError(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request has at most {MOST_BYTES} bytes."
            )
        return self.rfile.read(int(length))

    def _post(self, path: str, body: bytes) -> dict[str, Any]:
        if path not in _POST_ROUTES:
            raise RequestError(HTTPStatus.NOT_FOUND, "Nothing can be posted here.")
        # No other site's form can send this type, and its scripts would have to ask first.
        if self.headers.get_content_type() != "application/json":
            raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        schema, handler = _POST_ROUTES[path]
        try:
            request = schema.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise RequestError(
                HTTPStatus.BAD_REQUEST, f"The request is malformed. {cause}."
            ) from None
        with self.server.lock:
            try:
                handler(self.server.session, **request.model_dump())
                return self.server.session.state()
            except RequestError:
                raise
            except Exception as error:
                self.server.error = self.server.error or error
                cause = str(error) if isinstance(error, SparringError) else "See the terminal."
                raise RequestError(
                    HTTPStatus.INTERNAL_SERVER_ERROR, f"The game has stopped. {cause}"
                ) from None

    def _send_json(self, status: int, document: Any) -> None:
        self._send(status, "application/json", json.dumps(document).encode())

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (own | _HEADERS).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
