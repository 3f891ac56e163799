"""An OAuth token endpoint on a free loopback port. It gives out "access-token-1", "access-token-2" and so on."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer


class TokenEndpoint:
    def __init__(self):
        self.url = None
        self.forms = []
        self.expires_in = 3600
        # The arguments of a `web.Response`, to send in place of a token.
        self.reply = None
        self.answering = asyncio.Event()
        self.answering.set()

    async def handle(self, request):
        self.forms.append(dict(await request.post()))
        await self.answering.wait()
        if self.reply:
            return web.Response(**self.reply)
        return web.json_response({"access_token": f"access-token-{len(self.forms)}", "expires_in": self.expires_in})


@asynccontextmanager
async def token_server():
    endpoint = TokenEndpoint()
    async with RawTestServer(endpoint.handle, host="127.0.0.1") as server:
        endpoint.url = str(server.make_url("/token"))
        try:
            yield endpoint
        finally:
            endpoint.answering.set()
