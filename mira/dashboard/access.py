"""Admitting only the person who started the dashboard, though any account can reach its port."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_REFUSAL = "Open the whole address that `mira dashboard` printed, with its token."


class TokenMiddleware:
    """Passes on the requests and websockets of a browser that has opened `/?token=TOKEN`.

    Args:
        app: The application to protect.
        token: The secret, which the browser then keeps in a cookie.
        port: Names that cookie, since all servers of a host share their cookies.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"mira-token-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one ASGI connection."""
        handler = self._app if scope["type"] == "lifespan" else self._handler(HTTPConnection(scope))
        await handler(scope, receive, send)

    def _handler(self, request: HTTPConnection) -> ASGIApp:
        is_http = request.scope["type"] == "http"
        if is_http and self._is_token(request.query_params.get("token", "")):
            response: Response = RedirectResponse("/")
            response.set_cookie(self._cookie, self._token, httponly=True)
            return response
        # The browser would send the cookie for a page from another port of this machine too.
        own = f"http://{request.headers.get('host')}"
        is_own_page = request.headers.get("origin", own) == own
        if is_own_page and self._is_token(request.cookies.get(self._cookie, "")):
            return self._app
        return PlainTextResponse(_REFUSAL, 403) if is_http else WebSocketClose()

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._token.encode())
