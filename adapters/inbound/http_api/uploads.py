"""Bodies that may be large. They share one budget, from their reading until they are recorded."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack

from starlette.requests import Request
from starlette.responses import Response

from adapters.inbound.http_api.bodies import chunks_of
from adapters.inbound.http_api.problems import ApiError
from application.slots import ByteBudget

SMALL_BYTES = 256 * 1024
BUDGET_BYTES = 48 * 1024 * 1024
LONGEST_WAIT_SECONDS = 20.0
# Whoever holds a part of the budget may fall no further than this behind the slowest rate, nor be silent for longer.
SLACK_SECONDS = 10.0
SLOWEST_BYTES_PER_SECOND = 100_000


class Uploads:
    def __init__(self) -> None:
        self._budget = ByteBudget(BUDGET_BYTES)

    async def handle(self, request: Request, limit: int, use: Callable[[bytes], Awaitable[Response]]) -> Response:
        """A body takes its share only once it has proved large, so an idle connection holds none."""
        chunks, parts, size = chunks_of(request, limit), [], 0
        async for chunk in chunks:
            parts.append(chunk)
            if (size := size + len(chunk)) > SMALL_BYTES:
                break
        else:
            return await use(b"".join(parts))
        is_chunked = "transfer-encoding" in request.headers
        share = limit if is_chunked else int(request.headers.get("content-length", limit))
        async with AsyncExitStack() as held:
            try:
                async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                    await held.enter_async_context(self._budget.holding(share))
            except TimeoutError:
                detail = "Too many large requests are under way. Repeat this one as it is."
                raise ApiError(503, "busy", detail, headers={"Retry-After": "5"}) from None
            return await use(b"".join(parts + await _promptly(chunks)))


async def _promptly(chunks: AsyncIterator[bytes]) -> list[bytes]:
    clock, parts = asyncio.get_running_loop().time, []
    until = clock() + SLACK_SECONDS
    try:
        async with asyncio.timeout_at(until) as timeout:
            async for chunk in chunks:
                parts.append(chunk)
                until = min(until + len(chunk) / SLOWEST_BYTES_PER_SECOND, clock() + SLACK_SECONDS)
                timeout.reschedule(until)
    except TimeoutError:
        detail = f"The body came at less than {SLOWEST_BYTES_PER_SECOND:,} bytes a second. Nothing was stored."
        raise ApiError(408, "too_slow", detail, headers={"Connection": "close"}) from None
    return parts
