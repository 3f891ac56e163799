"""Keeping the queue moving past mail that waits."""

import asyncio
from itertools import count
from typing import NoReturn

from aiormq.abc import AbstractChannel, ConsumerCallback

from adapters.inbound.rabbitmq.acknowledging import Acknowledger
from adapters.inbound.rabbitmq.backlog import Backlog
from postbridge_sdk.send_email import QUEUE

# What one channel of ten connections can start on at once.
USUAL_PREFETCH = 150
MOST_UNSETTLED = 5_000

_LOOK_SECONDS = 0.25
_STUCK_SHARE = 0.9


class Subscription:
    """Unless it is given a prefetch, it subscribes anew whenever its own is full of messages that stand still.

    A message is unsettled for as long as its mail waits for a retry or a relay, so those of one service would soon
    shut out all the others. The broker counts the prefetch for each subscription, and cannot widen one; but what a
    cancelled one delivered stays with the channel.
    """

    def __init__(
        self,
        channel: AbstractChannel,
        prefetch: int | None,
        take: ConsumerCallback,
        acknowledger: Acknowledger,
        backlog: Backlog,
    ) -> None:
        self._channel = channel
        self._prefetch = prefetch or USUAL_PREFETCH
        self._most_unsettled = prefetch or MOST_UNSETTLED
        self._take = take
        self._acknowledger = acknowledger
        self._backlog = backlog
        self._names = (f"postbridge-{number}" for number in count(1))
        self._name: str | None = None
        self._began_after = 0
        self._changing = asyncio.Lock()

    async def start(self) -> None:
        await self._channel.basic_qos(prefetch_count=self._prefetch)
        await self._subscribe()

    async def keep_moving(self) -> NoReturn:
        while True:
            delivered_before = self._acknowledger.last_tag
            await asyncio.sleep(_LOOK_SECONDS)
            async with self._changing:
                if self._name and self._is_stuck(delivered_before):
                    await self._channel.basic_cancel(self._name)
                    await self._subscribe()

    async def stop(self) -> None:
        async with self._changing:
            name, self._name = self._name, None
            if name:
                await self._channel.basic_cancel(name)

    def _is_stuck(self, delivered_before: int) -> bool:
        unsettled = self._acknowledger.unsettled
        # Messages that wait for the database are still in memory whole, and more of them would help nobody.
        if len(unsettled) + self._prefetch > self._most_unsettled or not self._backlog.is_empty:
            return False
        return sum(self._began_after < tag <= delivered_before for tag in unsettled) >= _STUCK_SHARE * self._prefetch

    async def _subscribe(self) -> None:
        self._name, self._began_after = next(self._names), self._acknowledger.last_tag
        await self._channel.basic_consume(QUEUE, self._take, consumer_tag=self._name)
