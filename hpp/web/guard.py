"""Who may read. Other users of this machine, and any page in a browser, can reach loopback."""

import hmac
import json
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hpp.errors import Refusal, refuse
from hpp.web.rendering import assets

# Any port, because an SSH tunnel may change it. A name that someone's DNS points here is refused.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_STATUS = {
    "bad-host": 403,
    "bad-origin": 403,
    "read-only": 405,
    "bad-token": 401,
    "bad-request": 400,
    "not-found": 404,
    "unknown-item": 404,
    "unknown-run": 404,
    "internal-error": 500,
}


def as_json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def status_of(refusal: Refusal) -> int:
    return _STATUS.get(refusal.codes[0], 409)


def refused(refusal: Refusal) -> Response:
    return as_json(refusal.as_json(), status_of(refusal))


class Guard:
    """The token is never a cookie, which a browser would also send to every other port."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._expected = app, f"Bearer {token}".encode()
        self._headers = {
            "Cache-Control": "no-store",
            "Content-Security-Policy": f"{assets()['policy']}; frame-ancestors 'none'",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        objection = self._objection(scope)
        app = refused(refuse(*objection, "hpp serve --help")) if objection else self._app
        await app(scope, receive, with_headers)

    def _objection(self, scope: Scope) -> tuple[str, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "bad-host", "only 127.0.0.1 and localhost are served"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "bad-origin", "pages of other origins may not read from hpp"
        if scope["method"] not in ("GET", "HEAD"):
            return "read-only", "nothing can be changed through HTTP"
        # The page at / is the same for every repository, and holds nothing of this one.
        given = headers.get("authorization", "").encode("latin-1")
        if scope["path"] != "/" and not hmac.compare_digest(given, self._expected):
            return "bad-token", "send the token that `hpp serve` printed as Authorization: Bearer"
        return None
