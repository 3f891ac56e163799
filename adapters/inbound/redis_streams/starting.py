"""Where a group that does not exist yet begins. It must never mail history by accident."""

import structlog

from application.ports import StreamPositions
from postbridge_sdk.streams import BEGINNING, ConsumerGroup, StartError, start_position

log = structlog.get_logger()


async def ensure_group(group: ConsumerGroup, positions: StreamPositions, choice: str | None) -> None:
    if await group.exists():
        return
    after, why = await _choose_start(group, positions, choice)
    # Saved first: were Redis to lose the group at once, the choice would otherwise be made again, later.
    await positions.save(group.stream, after)
    await group.create(after)
    log.info("redis_group_created", group=group.group, after=after, why=why)


async def _choose_start(group: ConsumerGroup, positions: StreamPositions, choice: str | None) -> tuple[str, str]:
    if saved := await positions.load(group.stream):
        # A group placed beyond the stream's end would skip entries from a Redis whose clock is behind.
        return min(saved, await group.last_entry_id(), key=_order), "the ledger's saved position"
    if await group.stream_is_empty():
        return BEGINNING, "the stream is empty"
    if choice:
        return await start_position(group, choice), "POSTBRIDGE_REDIS_START"
    raise StartError(
        f"{group.stream} already has entries, and the group {group.group!r} is new. Set POSTBRIDGE_REDIS_START to "
        "'new' (skip them), 'all' (mail them) or 'after:GROUP' (take over what that group has left)."
    )


def _order(entry_id: str) -> tuple[int, ...]:
    return tuple(map(int, entry_id.split("-")))
