"""Taking over from another consumer group.

Starting at that group's oldest pending entry would be simpler, but it would mail again all that the group has
acknowledged since, which the ledger has never seen. So we start where it stopped reading, and copy its pending list.
"""

from typing import Any

import structlog
from redis.asyncio import Redis

from postbridge_sdk.streams import ConsumerGroup, StartError

log = structlog.get_logger()

_PAGE = 1000
# The inherited entries count as abandoned, whatever the claim-idle time is.
_LONG_IDLE_MILLISECONDS = 86_400_000


async def create_as_heir(redis: Redis, group: ConsumerGroup, predecessor: str) -> str:
    """Creates `group` with what `predecessor` has not finished, or not at all. Gives the id that it reads after."""
    groups = {each["name"]: each for each in await redis.xinfo_groups(group.stream)}
    old = groups.get(predecessor.encode())
    if old is None:
        raise StartError(f"{group.stream} has no group {predecessor!r} to start after: see XINFO GROUPS.")
    after: str = old["last-delivered-id"].decode()

    pending, start = 0, "-"
    async with redis.pipeline(transaction=True) as transaction:
        transaction.xgroup_create(group.stream, group.group, after, entries_read=old.get("entries-read"))
        while page := await redis.xpending_range(group.stream, predecessor, start, after, _PAGE):
            ids: list[Any] = [each["message_id"] for each in page]
            transaction.xclaim(
                group.stream, group.group, group.consumer, 0, ids, idle=_LONG_IDLE_MILLISECONDS, force=True, justid=True
            )
            pending, start = pending + len(ids), f"({ids[-1].decode()}"
        _created, *claimed = await transaction.execute()
    if lost := pending - sum(map(len, claimed)):
        log.error("entries_trimmed_unrecorded", entries=lost, advice="Raise the producers' MAXLEN.")
    return after
