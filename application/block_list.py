"""The port for what is known against an address, and reading its list."""

import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from typing import Protocol

from domain.consent import Category
from domain.reports import Report
from domain.suppression import Cause, Standing, Suppression

_STEP = 2000


@dataclass(frozen=True, slots=True)
class Subscription:
    """What an unsubscribe link stands for. It names nobody: `subscriber` is a keyed hash."""

    subscriber: str
    category: Category
    topic: str | None

    @property
    def scopes(self) -> tuple[str, ...]:
        """What it can switch off, the narrowest first."""
        return (self.topic, self.category.value) if self.topic else (self.category.value,)


class BlockList(Protocol):
    """Each service has its own. An address is the same in any letter case."""

    def subscriber(self, service: str, email: str) -> str: ...

    async def standing(self, subscriber: str) -> Standing: ...

    async def suppress(self, service: str, suppressions: Iterable[Suppression]) -> int:
        """Adds or renews all of them, or none if reading them raises. Gives their number."""

    async def heed(self, service: str, report: Report, suppression: Suppression) -> None:
        """Suppresses, and remembers for good that this report was the cause."""

    async def has_heeded(self, service: str, report: Report) -> bool: ...

    async def lift(self, service: str, email: str, cause: Cause | None = None) -> bool: ...

    async def page(
        self, service: str, now: float, *, starting: str = "", after: Suppression | None = None, limit: int = 100
    ) -> list[Suppression]:
        """Those in force whose address begins with `starting`, in the order of their addresses."""

    async def set_unsubscribed(self, subscriber: str, scope: str, *, unsubscribed: bool) -> None: ...

    def token(self, subscription: Subscription) -> str:
        """Safe in a URL's path, and good for ever, whatever becomes of the secret key."""

    def subscription(self, token: str) -> Subscription | None:
        """None unless `token` made it."""


async def in_force(block_list: BlockList, service: str) -> AsyncIterator[Suppression]:
    now, last = time.time(), None
    while page := await block_list.page(service, now, after=last, limit=_STEP):
        for last in page:
            yield last


async def page_in_force(
    block_list: BlockList, service: str, starting: str, after: str | None, limit: int
) -> tuple[list[Suppression], str | None]:
    """A page, and the `after` of the next one if there is one. Raises `ValueError` for any other `after`."""
    cause, _, email = (after or "").partition(":")
    last = Suppression(email, Cause(cause), 0) if after else None
    found = await block_list.page(service, time.time(), starting=starting, after=last, limit=limit + 1)
    return found[:limit], f"{found[limit - 1].cause}:{found[limit - 1].email}" if found[limit:] else None
