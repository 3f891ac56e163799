"""What operators do to deliveries in bulk."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass, replace

from application.ports import History
from application.records import DeliveryFilter
from domain.deliveries import UNSUCCESSFUL, Status

# Small enough that no step holds up the workers.
_STEP = 1000


@dataclass(frozen=True, slots=True)
class BulkAction:
    history: History
    matching: DeliveryFilter
    act: Callable[[Collection[str], float], Awaitable[int]]

    async def count(self) -> int:
        return await self.history.count(self.matching)

    async def steps(self) -> AsyncIterator[int]:
        """Acts, and yields how many each step changed. No delivery is met twice, even if it fails again meanwhile."""
        ids: list[str] = []
        async for delivery in self.history.find(self.matching, None):
            ids.append(delivery.id)
            if len(ids) == _STEP:
                yield await self.act(ids, time.time())
                ids = []
        if ids:
            yield await self.act(ids, time.time())


def replaying(history: History, matching: DeliveryFilter) -> BulkAction:
    """Declined and cancelled mail was stopped on purpose, so it is replayed only when asked for by id or status."""
    statuses = matching.statuses or (() if matching.ids else tuple(UNSUCCESSFUL))
    return BulkAction(history, replace(matching, statuses=statuses, replayable=True), history.replay)


def cancelling(history: History, matching: DeliveryFilter) -> BulkAction:
    return BulkAction(history, replace(matching, statuses=(Status.PENDING,)), history.cancel)
