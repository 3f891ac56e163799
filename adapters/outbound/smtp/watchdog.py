"""How long a connection may stay silent."""

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Timeouts:
    reply: float
    final_reply: float
    idle: float
    goodbye: float = 1


class Watchdog:
    """A deadline that is cheap to move: a later one leaves the timer alone, to be set again when it rings."""

    def __init__(self, on_expiry: Callable[[], None]) -> None:
        self._on_expiry = on_expiry
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = self._rings_at = math.inf

    def allow(self, seconds: float) -> None:
        self._deadline = self._loop.time() + seconds
        if self._deadline < self._rings_at:
            self._set_timer()

    def stop(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._rings_at = math.inf

    def _set_timer(self) -> None:
        self.stop()
        self._rings_at = self._deadline
        self._timer = self._loop.call_at(self._deadline, self._ring)

    def _ring(self) -> None:
        if self._deadline > self._rings_at:
            self._set_timer()
        else:
            self._rings_at = math.inf
            self._on_expiry()
