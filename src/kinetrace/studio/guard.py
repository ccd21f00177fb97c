"""Lets in only the person who started the studio: not other users of the machine, and not other sites' pages."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, since an SSH tunnel may begin at another one.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """The token is the first part of every path. A cookie would also be sent to every other server on this machine."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return "The studio answers only at 127.0.0.1 or localhost. From another computer, use an SSH tunnel."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The studio answers only its own page."
        if not secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), self._token):
            return "Open the whole address that 'kinetrace studio' printed. It is new each time."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        await (self._app if refusal is None else PlainTextResponse(refusal, 403))(scope, receive, with_headers)
