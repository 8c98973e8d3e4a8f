"""The server behind a live page. It is for one user, on their own machine.

Any other page in their browser, and any other user of the machine, can reach a port. So a request must carry
the token, name this server as its host (a rebound domain does not), and come from no other origin. No request
names a file: it can only pick one of the jobs by its number.
"""

import hmac
import json
import secrets
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer

import bottle

from homolog.errors import HomologError, SettingsError
from homolog.live.session import Session

LOOPBACK = "127.0.0.1"
MOST_REQUEST_BYTES = 32 * 2**20  # enough to paint every vertex that a page can hold
OPEN_SESSIONS = 3

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Jobs:
    """What is served: a `session` for each of the `labels`, by its place among them, from `first` on."""

    session: Callable[[int], Session]
    labels: Callable[[], Sequence[str]] = lambda: [""]
    first: int = 0


class _Server(ThreadingMixIn, WSGIServer):
    """Browsers open connections that they may never use, so each gets a thread."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # where it would let a second program take the port


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        """The log would hold the token, and nothing that the user needs."""


@contextmanager
def listening(jobs: Jobs, *, port: int = 0) -> Iterator[str]:
    """Serve on loopback during the block, at the address that it is given. Port 0 takes any that is free."""
    token, lock = secrets.token_urlsafe(24), threading.Lock()
    session = lru_cache(OPEN_SESSIONS)(jobs.session)
    session(jobs.first)  # so that a bad file is reported by the command, and not in the browser
    try:
        server = _Server((LOOPBACK, port), _QuietHandler)
    except (OSError, OverflowError) as error:
        raise SettingsError(f"port {port} cannot be used ({error}); choose another, or none.") from error
    with server:
        server.set_app(_application(jobs, session, lock, token=token, port=server.server_port))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/{jobs.first}/?token={token}"
        finally:
            server.shutdown()
            with lock:  # a save that has begun is finished
                pass


def _application(
    jobs: Jobs, session: Callable[[int], Session], lock: threading.Lock, *, token: str, port: int
) -> bottle.Bottle:
    application = bottle.Bottle()
    application.add_hook("before_request", lambda: _check(bottle.request, token, port))
    application.add_hook("after_request", lambda: bottle.response.headers.update(_HEADERS))
    application.default_error_handler = _plain_error

    @contextmanager
    def opened(number: int) -> Iterator[Session]:
        if not 0 <= number < len(jobs.labels()):
            bottle.abort(404, "There is no such job.")
        try:
            with lock:
                yield session(number)
        except HomologError as error:
            bottle.abort(422, str(error))

    @application.get("/<number:int>/")
    def page(number: int) -> str:
        labels = jobs.labels()
        with opened(number) as job:
            return job.page({"labels": labels, "number": number} if any(labels) else None)

    @application.post("/<number:int>/<action:re:solve|save>")
    def act(number: int, action: str) -> dict[str, Any]:
        request = _content(bottle.request)
        with opened(number) as job:
            return (job.solve if action == "solve" else job.save)(request) | {"labels": jobs.labels()}

    return application


def _check(request: bottle.BaseRequest, token: str, port: int) -> None:
    host = request.environ.get("HTTP_HOST")
    if host not in (f"{LOOPBACK}:{port}", f"localhost:{port}"):
        bottle.abort(403, "This server answers only under its own address.")
    if request.environ.get("HTTP_ORIGIN", f"http://{host}") != f"http://{host}":
        bottle.abort(403, "This server answers only its own page.")
    in_header = request.environ.get("HTTP_AUTHORIZATION", "").removeprefix("Bearer ")
    given = request.query.get("token", "") if request.method == "GET" else in_header
    if not hmac.compare_digest(given.encode(), token.encode()):
        bottle.abort(403, "The token is missing or wrong; open the whole address that the command printed.")


def _content(request: bottle.BaseRequest) -> dict[str, Any]:
    try:
        if request.chunked or not 0 < request.content_length <= MOST_REQUEST_BYTES:
            bottle.abort(413, "The request is empty, or too large.")
        return dict(json.loads(request.environ["wsgi.input"].read(request.content_length)))
    except (ValueError, TypeError, RecursionError):
        raise bottle.HTTPError(400, "The request is not a JSON object.") from None


def _plain_error(error: bottle.HTTPError) -> bytes:
    bottle.response.content_type = "text/plain; charset=utf-8"
    text = "Homolog has a fault; the terminal has the details." if error.exception else str(error.body)
    return text.encode(errors="replace")
