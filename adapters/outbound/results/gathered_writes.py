"""Writing many frames with one system call. The client would make one for each result, and wake the broker for each."""

import asyncio
from typing import Any, cast

from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory

_GATHERING_SECONDS = 0.01


class GatheringTransports(TransportFactory):
    async def create(self, url: Any, **kwargs: Any) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        usual = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, writer = await usual.create(url, **kwargs)
        return reader, cast(asyncio.StreamWriter, _GatheringWriter(writer))


class _GatheringWriter:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._gathered: list[bytes] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._writer, name)

    def write(self, data: bytes) -> None:
        if not self._gathered:
            asyncio.get_running_loop().call_later(_GATHERING_SECONDS, self._flush)
        self._gathered.append(data)

    async def drain(self) -> None:
        self._flush()
        await self._writer.drain()

    def _flush(self) -> None:
        gathered, self._gathered = self._gathered, []
        if gathered and not self._writer.is_closing():
            self._writer.write(b"".join(gathered))
