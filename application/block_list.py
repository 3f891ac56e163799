"""The port for what is known against an address."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from domain.consent import Category
from domain.suppression import Cause, Standing, Suppression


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
