"""Outlasting an outage."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import Any, NoReturn, TypeVar

import structlog

from application.ports import StoreUnavailableError

Answer = TypeVar("Answer")

log = structlog.get_logger()

_PAUSE = 0.5


async def until_stored(call: Callable[[], Awaitable[Answer]]) -> Answer:
    """Repeats a call that is safe to repeat, for as long as the database is away."""
    while True:
        try:
            return await call()
        except StoreUnavailableError:
            await asyncio.sleep(_PAUSE)


async def every(seconds: float, chore: Callable[[], Awaitable[None]]) -> NoReturn:
    """Runs a chore for ever: a round that fails is made up for by the next."""
    while True:
        try:
            await chore()
        except StoreUnavailableError:
            pass  # The catalog's refresh reports the outage, once.
        except Exception:
            log.exception("chore_failed", chore=chore.__qualname__)
        await asyncio.sleep(seconds)


async def reconnecting(session: Callable[[], Awaitable[None]], on_fault: Callable[[BaseException], None]) -> NoReturn:
    """Runs a session with a server again whenever it ends, after a pause, so that an outage never makes it spin."""
    while True:
        try:
            await session()
        except (Exception, asyncio.CancelledError) as error:
            # Client libraries cancel their own tasks when a connection drops. Only a cancel of ours is a stop.
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            on_fault(error)
        await asyncio.sleep(_PAUSE)


async def cancel_all(tasks: Collection[asyncio.Task[Any]], patience: float) -> None:
    """Cancels again after `patience`: a client's time-out can swallow a cancel that comes just as its reply does."""
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=patience)
    await asyncio.gather(*tasks, return_exceptions=True)
