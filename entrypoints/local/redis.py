"""A throwaway Redis."""

import socket
from contextlib import suppress

from entrypoints.local.programs import REDIS, Source, locate
from entrypoints.local.server import HOST, Server


class Redis(Server):
    """Forgets everything when it ends, unless `persistence` turns on the append-only file."""

    def __init__(self, *, persistence: bool = False, port: int | None = None, source: Source | None = None) -> None:
        super().__init__(port=port, source=source)
        self._persistence = persistence

    @property
    def url(self) -> str:
        return f"redis://{HOST}:{self.port}/0"

    def _launch(self) -> None:
        program = locate(REDIS, self._source) / "redis-server"
        address = ["--bind", HOST, "--port", str(self.port)]
        storage = ["--save", "", "--appendonly", "yes" if self._persistence else "no"]
        self._spawn([program, *address, *storage], env={}).wait_until(self._answers_ping)

    def _answers_ping(self) -> bool:
        # An open port is not enough: Redis refuses commands while it loads its data.
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=1) as connection:
            connection.sendall(b"PING\r\n")
            return connection.recv(64).startswith(b"+PONG")
        return False
