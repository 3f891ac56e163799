"""Turning endings into XACKs and dead entries."""

import asyncio
from typing import NoReturn

from application.records import Outcome
from domain.deliveries import UNSUCCESSFUL
from postbridge_sdk.streams import ConsumerGroup, Entry

# While Redis is away, endings pile up to here. The rest stay pending, and are settled when they are next claimed.
_MOST_WAITING = 20_000


class Settler:
    def __init__(self, group: ConsumerGroup) -> None:
        self._group = group
        self._acks: list[str] = []
        self._dead: list[tuple[Entry, Outcome]] = []
        self._has_work = asyncio.Event()

    def settle(self, entry: Entry, outcome: Outcome | None) -> None:
        """`outcome` is None for a conflict."""
        if len(self._acks) + len(self._dead) >= _MOST_WAITING:
            return
        if outcome and outcome.ending.status in UNSUCCESSFUL:
            self._dead.append((entry, outcome))
        else:
            self._acks.append(entry.id)
        self._has_work.set()

    async def keep_flushing(self) -> NoReturn:
        while True:
            self._has_work.clear()
            await self.flush()
            await self._has_work.wait()

    async def flush(self) -> None:
        acks = self._acks[:]
        await self._group.ack(acks)
        del self._acks[: len(acks)]
        dead, self._dead = self._dead, []
        for entry, outcome in dead:
            failure = outcome.ending.failure
            reason = f"{failure.reason}: {failure.detail}" if failure else outcome.ending.status
            await self._group.dead_letter(entry, reason=reason, attempts=outcome.attempts)
