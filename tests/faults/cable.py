"""A connection to one of the tests' servers that can be cut, which is far quicker than restarting the server."""

import asyncio
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from anyio.from_thread import start_blocking_portal


class Cable:
    """`url` leads to the same place as the one given, through the cable."""

    def __init__(self, url):
        self._far_end = urlsplit(url)
        self._writers = set()
        self._is_cut = False

    def __enter__(self):
        self._exits = ExitStack()
        self._portal = self._exits.enter_context(start_blocking_portal())
        server = self._portal.call(asyncio.start_server, self._carry, "127.0.0.1", 0)
        self._exits.callback(self._portal.call, server.close)
        self._exits.callback(self.cut)
        self.url = self._far_end.geturl().replace(f":{self._far_end.port}", f":{server.sockets[0].getsockname()[1]}")
        return self

    def __exit__(self, *_error):
        self._exits.close()

    def cut(self):
        self._is_cut = True
        self._portal.call(lambda: [writer.transport.abort() for writer in self._writers])

    def mend(self):
        self._is_cut = False

    async def _carry(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._far_end.port)
        self._writers |= {to_client, to_server}
        await asyncio.gather(self._pass_on(from_client, to_server), self._pass_on(from_server, to_client))

    async def _pass_on(self, reader, writer):
        with suppress(OSError):
            while not self._is_cut and (data := await reader.read(1 << 16)):
                writer.write(data)
        writer.close()
