"""Names in paths. A user id or a template key may hold a slash, which a caller writes as %2F.

ASGI servers decode a path before it is split, so it is encoded again for routing, and `{name:segment}` decodes.
"""

from urllib.parse import quote, unquote, unquote_to_bytes

from starlette.convertors import Convertor, register_url_convertor
from starlette.types import ASGIApp, Receive, Scope, Send


class _Segment(Convertor[str]):
    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("segment", _Segment())


class KeepSegments:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if b"%" in (written := scope["raw_path"]):
            scope["path"] = "/".join(quote(unquote_to_bytes(part), safe="") for part in written.split(b"/"))
        await self._app(scope, receive, send)
